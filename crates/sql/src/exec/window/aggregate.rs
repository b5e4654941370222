//! Aggregates over frames.
//!
//! A frame that only grows keeps one state. Any other is aggregated afresh: a long one mostly from
//! a tree of partial states, if the aggregate can merge them exactly.

use std::ops::Range;

use deadpan_types::{Accumulator, Aggregate, Batch, ColumnBuilder, Result, Value, ValueRef};

use super::{frame::Pieces, segment::Segment};
use crate::{
    exec::{BATCH_ROWS, Env},
    memory::Reservation,
};

/// How many rows, or states of the level below, one state of the tree covers.
const FAN_OUT: usize = 16;
/// Bounds the states that are filled at one time.
const ROWS_PER_ROUND: usize = 8 * BATCH_ROWS;

/// Columns of the tape.
pub struct Arguments {
    pub columns: Vec<usize>,
    pub filter: Option<usize>,
}

pub struct Aggregator<'a, 'r> {
    aggregate: &'a Aggregate,
    arguments: &'a Arguments,
    /// For a growing frame: its rows so far, their state, and its result.
    running: Option<(Range<usize>, States<'a>, Value)>,
    /// From the lowest level up. Empty until a frame needs it.
    tree: Vec<Box<dyn Accumulator>>,
    memory: Reservation<'r>,
}

/// Some groups' states, and rows of one batch that are yet to be added to them.
struct States<'a> {
    accumulator: Box<dyn Accumulator>,
    arguments: &'a Arguments,
    count: usize,
    source: (Range<usize>, Batch),
    rows: Vec<u32>,
    groups: Vec<u32>,
}

impl States<'_> {
    async fn add(
        &mut self,
        segment: &mut Segment<'_, '_>,
        mut rows: Range<usize>,
        group: usize,
    ) -> Result<()> {
        self.count = self.count.max(group + 1);
        while !rows.is_empty() {
            if !self.source.0.contains(&rows.start) {
                self.flush()?;
                self.source = segment.batch_with(rows.start).await?.clone();
            }
            let ((held, batch), filter) = (&self.source, self.arguments.filter);
            let end = held.end.min(rows.end);
            let passes = |&row: &usize| {
                filter.is_none_or(|at| batch.column(at).get(row) == ValueRef::Bool(true))
            };
            let within = rows.start - held.start..end - held.start;
            self.rows.extend(within.filter(passes).map(|row| row as u32));
            self.groups.resize(self.rows.len(), group as u32);
            if self.rows.len() >= BATCH_ROWS {
                self.flush()?;
                segment.env.pause(BATCH_ROWS).await;
            }
            rows.start = end;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if !self.rows.is_empty() {
            let columns =
                self.arguments.columns.iter().map(|&at| self.source.1.column(at).take(&self.rows));
            self.accumulator.update(&columns.collect::<Vec<_>>(), &self.groups, self.count)?;
            self.rows.clear();
            self.groups.clear();
        }
        Ok(())
    }
}

impl<'a, 'r> Aggregator<'a, 'r> {
    pub fn new(env: Env<'_, 'r>, aggregate: &'a Aggregate, arguments: &'a Arguments) -> Self {
        Aggregator {
            aggregate,
            arguments,
            running: None,
            tree: Vec::new(),
            memory: env.reservation(),
        }
    }

    fn states(&self, env: Env<'_, '_>) -> States<'a> {
        States {
            accumulator: self.aggregate.accumulator(&env.context),
            arguments: self.arguments,
            count: 0,
            source: Default::default(),
            rows: Vec::new(),
            groups: Vec::new(),
        }
    }

    fn reserve(&mut self, states: &States, results: &ColumnBuilder) -> Result<()> {
        let tree: usize = self.tree.iter().map(|level| level.byte_size()).sum();
        let needed = tree + states.accumulator.byte_size() + results.byte_size();
        self.memory.require(needed.next_multiple_of(1 << 12))
    }

    /// Adds rows a batch at a time, so that a state cannot outgrow the pool unnoticed.
    async fn add(
        &mut self,
        states: &mut States<'_>,
        segment: &mut Segment<'_, '_>,
        rows: Range<usize>,
        group: usize,
        results: &ColumnBuilder,
    ) -> Result<()> {
        for start in rows.clone().step_by(BATCH_ROWS) {
            states.add(segment, start..rows.end.min(start + BATCH_ROWS), group).await?;
            self.reserve(states, results)?;
        }
        Ok(())
    }

    /// For frames that start with their partitions.
    pub async fn running(
        &mut self,
        segment: &mut Segment<'_, '_>,
        frames: &[Pieces],
        results: &mut ColumnBuilder,
    ) -> Result<()> {
        for [frame, ..] in frames {
            let known = self.running.take().filter(|(rows, ..)| rows.start == frame.start);
            let (added, mut states, mut result) = match known {
                Some((rows, states, result)) => (rows.end..frame.end, states, Some(result)),
                None => (frame.clone(), self.states(segment.env), None),
            };
            if !added.is_empty() {
                self.add(&mut states, segment, added, 0, results).await?;
                states.flush()?;
                result = None;
            }
            let result = match result {
                Some(result) => result,
                None => states.accumulator.finish(0..1)?.value(0),
            };
            results.push(result.as_ref());
            self.reserve(&states, results)?;
            self.running = Some((frame.clone(), states, result));
        }
        Ok(())
    }

    pub async fn sliding(
        &mut self,
        segment: &mut Segment<'_, '_>,
        frames: &[Pieces],
        results: &mut ColumnBuilder,
    ) -> Result<()> {
        let mut runs = frames.chunk_by(|a, b| a == b).peekable();
        while runs.peek().is_some() {
            let (mut states, mut repeats, mut work) = (self.states(segment.env), Vec::new(), 0);
            let mut merges: Vec<Vec<(u32, u32)>> = Vec::new();
            while work < ROWS_PER_ROUND
                && let Some(run) = runs.next()
            {
                let group = repeats.len();
                repeats.push(run.len());
                for mut piece in run[0].clone() {
                    if piece.len() > 3 * FAN_OUT && states.accumulator.merges() {
                        self.grow_tree(segment, results).await?;
                        merges.resize(self.tree.len(), Vec::new());
                        let nodes = piece.start.div_ceil(FAN_OUT)..piece.end / FAN_OUT;
                        states.add(segment, piece.start..nodes.start * FAN_OUT, group).await?;
                        piece.start = nodes.end * FAN_OUT;
                        cover(nodes, group as u32, &mut merges);
                    }
                    work += piece.len();
                    self.add(&mut states, segment, piece, group, results).await?;
                }
            }
            states.flush()?;
            for (level, pairs) in self.tree.iter().zip(&merges) {
                states.accumulator.merge(&**level, pairs, repeats.len())?;
            }
            for (value, repeats) in states.accumulator.finish(0..repeats.len())?.iter().zip(repeats)
            {
                for _ in 0..repeats {
                    results.push(value);
                    self.reserve(&states, results)?;
                }
            }
            segment.env.pause(work).await;
        }
        Ok(())
    }

    async fn grow_tree(
        &mut self,
        segment: &mut Segment<'_, '_>,
        results: &ColumnBuilder,
    ) -> Result<()> {
        if !self.tree.is_empty() {
            return Ok(());
        }
        let (mut leaves, mut count) = (self.states(segment.env), segment.len() / FAN_OUT);
        for node in 0..count {
            self.add(&mut leaves, segment, node * FAN_OUT..(node + 1) * FAN_OUT, node, results)
                .await?;
        }
        leaves.flush()?;
        let mut level = leaves.accumulator;
        while count >= FAN_OUT {
            let mut above = self.aggregate.accumulator(&segment.env.context);
            let pairs: Vec<_> =
                (0..count as u32).map(|node| (node / FAN_OUT as u32, node)).collect();
            count = count.div_ceil(FAN_OUT);
            above.merge(&*level, &pairs, count)?;
            self.tree.push(std::mem::replace(&mut level, above));
        }
        self.tree.push(level);
        Ok(())
    }
}

/// Lists for each level of the tree the states to merge into a group, so that they cover `nodes`.
fn cover(nodes: Range<usize>, group: u32, levels: &mut [Vec<(u32, u32)>]) {
    let [level, above @ ..] = levels else { return };
    let whole = nodes.start.div_ceil(FAN_OUT)..nodes.end / FAN_OUT;
    let pair = |node| (group, node as u32);
    if whole.is_empty() || above.is_empty() {
        return level.extend(nodes.map(pair));
    }
    level.extend(
        (nodes.start..whole.start * FAN_OUT).chain(whole.end * FAN_OUT..nodes.end).map(pair),
    );
    cover(whole, group, above);
}
