//! Hash aggregation. Once memory is full, the rows of further groups are sorted, and aggregated
//! a few groups at a time.

use deadpan_types::{Accumulator, Batch, Column, ColumnBuilder, Result};
use futures_lite::StreamExt;

use super::{
    Demand, Env, Output, Rows, generate,
    key_table::KeyTable,
    rows_per_batch,
    sightings::Sightings,
    sort::{KeyedRows, RowSorter, ascending, keys_of},
    subset,
};
use crate::{logical::AggregateCall, memory::Reservation, plan::Plan};

pub fn aggregate<'a>(
    env: Env<'a, '_>,
    plan: &'a Plan,
    keys: &'a [usize],
    calls: &'a [AggregateCall],
) -> Rows<'a> {
    let mut input = env.open(plan, Demand::ALL);
    generate(move |out| async move {
        let (mut groups, mut memory) = (Groups::new(env, plan, keys, calls), env.reservation());
        let mut overflow: Option<RowSorter> = None;
        while let Some(batch) = input.try_next().await? {
            if let Some(unplaced) = groups.add(env, batch, overflow.is_none()).await?
                && let Some(overflow) = &mut overflow
            {
                overflow.push(&unplaced).await?;
            }
            if !groups.fit(env, &mut memory).await? {
                if overflow.is_none() && !keys.is_empty() {
                    overflow = Some(RowSorter::new(env, &plan.types, ascending(keys), None));
                } else {
                    memory.require(groups.byte_size())?;
                }
            }
        }
        drop(input);
        groups.emit(&mut memory, &out).await?;
        let Some(overflow) = overflow else { return Ok(()) };
        memory.release();
        let mut sorted = KeyedRows::new(overflow.finish(), keys);
        while let Some(batch) = sorted.next(None).await? {
            let (mut groups, last) = (Groups::new(env, plan, keys, calls), sorted.last_key(&batch));
            groups.add(env, batch, true).await?;
            while let Some(batch) = sorted.next(Some(&last)).await? {
                groups.add(env, batch, true).await?;
                if !groups.fit(env, &mut memory).await? {
                    memory.require(groups.byte_size())?;
                }
            }
            groups.emit(&mut memory, &out).await?;
        }
        Ok(())
    })
}

struct Groups<'a, 'r> {
    keys: &'a [usize],
    calls: &'a [AggregateCall],
    numbers: KeyTable,
    key_values: Vec<ColumnBuilder>,
    /// For each call: its states, and for DISTINCT the groups and arguments that it has seen.
    states: Vec<(Box<dyn Accumulator>, Option<Sightings<'a, 'r>>)>,
}

impl<'a, 'r> Groups<'a, 'r> {
    fn new(env: Env, input: &Plan, keys: &'a [usize], calls: &'a [AggregateCall]) -> Self {
        let mut numbers = KeyTable::default();
        if keys.is_empty() {
            numbers.insert(&[]);
        }
        let key_values = keys.iter().map(|&at| ColumnBuilder::new(input.types[at], 0)).collect();
        let state = |call: &AggregateCall| {
            (
                call.function.accumulator(&env.context),
                call.distinct.then(|| Sightings::new(&call.args)),
            )
        };
        let states = calls.iter().map(state).collect();
        Groups { keys, calls, numbers, key_values, states }
    }

    fn byte_size(&self) -> usize {
        let states = self
            .states
            .iter()
            .map(|(state, seen)| state.byte_size() + seen.as_ref().map_or(0, Sightings::byte_size));
        let keys = self.key_values.iter().map(ColumnBuilder::byte_size);
        self.numbers.byte_size() + states.chain(keys).sum::<usize>()
    }

    /// Whether the groups fit, once the arguments of DISTINCT calls have spilled if need be.
    async fn fit(&mut self, env: Env<'a, 'r>, memory: &mut Reservation<'_>) -> Result<bool> {
        if memory.fits(self.byte_size()) {
            return Ok(true);
        }
        for (_, seen) in &mut self.states {
            if let Some(seen) = seen {
                seen.spill(env).await?;
            }
        }
        Ok(memory.fits(self.byte_size()))
    }

    /// Returns the rows that have no group, when it may not make new ones.
    async fn add(
        &mut self,
        env: Env<'_, '_>,
        batch: Batch,
        may_grow: bool,
    ) -> Result<Option<Batch>> {
        let (groups, placed, unplaced) = self.place(&batch, may_grow);
        let rest = (!unplaced.is_empty()).then(|| batch.take(&unplaced));
        let batch = if rest.is_some() { batch.take(&placed) } else { batch };
        for (call, (state, seen)) in self.calls.iter().zip(&mut self.states) {
            let (mut rows, mut groups) = (batch.clone(), std::borrow::Cow::from(&groups));
            if let Some(filter) = &call.filter {
                let kept = env.passing(std::slice::from_ref(filter), &rows).await?;
                (rows, groups) = (subset(rows, &kept), pick(&groups, &kept).into());
            }
            if rows.is_empty() {
                continue;
            }
            let mut args = env.evaluate_all(&call.args, &rows).await?;
            if let Some(seen) = seen {
                let kept = seen.add(&args, &groups).await?;
                (args, groups) = (subset(args, &kept), pick(&groups, &kept).into());
            }
            state.update(args.columns(), &groups, self.numbers.len())?;
        }
        Ok(rest)
    }

    /// The groups of the rows that have one, those rows, and the others.
    fn place(&mut self, batch: &Batch, may_grow: bool) -> (Vec<u32>, Vec<u32>, Vec<u32>) {
        if self.keys.is_empty() {
            return (vec![0; batch.len()], Vec::new(), Vec::new());
        }
        let (mut groups, mut placed, mut unplaced) =
            (Vec::with_capacity(batch.len()), Vec::new(), Vec::new());
        for (row, key) in keys_of(batch, self.keys).iter().enumerate() {
            if may_grow {
                let (group, is_new) = self.numbers.insert(key);
                if is_new {
                    let columns = self.key_values.iter_mut().zip(self.keys);
                    columns.for_each(|(values, &at)| values.push(batch.column(at).get(row)));
                }
                groups.push(group);
            } else if let Some(group) = self.numbers.find(key) {
                groups.push(group);
                placed.push(row as u32);
            } else {
                unplaced.push(row as u32);
            }
        }
        (groups, placed, unplaced)
    }

    async fn emit(mut self, memory: &mut Reservation<'_>, out: &Output) -> Result<()> {
        for call in 0..self.states.len() {
            let Some(seen) = self.states[call].1.take() else { continue };
            memory.fits(self.byte_size());
            let Some(mut put_off) = seen.finish().await? else { continue };
            while let Some((args, groups)) = put_off.next().await? {
                self.states[call].0.update(args.columns(), &groups, self.numbers.len())?;
                memory.require(self.byte_size())?;
            }
        }
        let (count, size) =
            (self.numbers.len(), rows_per_batch(self.byte_size(), self.numbers.len()));
        let keys: Vec<Column> = self.key_values.into_iter().map(ColumnBuilder::finish).collect();
        let states = self.states;
        for start in (0..count).step_by(size) {
            let groups = start..count.min(start + size);
            let keys = keys.iter().map(|column| Ok(column.slice(groups.clone())));
            let results = states.iter().map(|(state, _)| state.finish(groups.clone()));
            let columns = keys.chain(results).collect::<Result<_>>()?;
            out.emit(Batch::new(columns, groups.len())).await;
        }
        Ok(())
    }
}

fn pick(values: &[u32], rows: &[u32]) -> Vec<u32> {
    rows.iter().map(|&row| values[row as usize]).collect()
}
