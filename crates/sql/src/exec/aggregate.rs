//! Hash aggregation. Once memory is full, the rows of further groups are sorted, and aggregated
//! a few groups at a time.

use deadpan_types::{Accumulator, Batch, Column, ColumnBuilder, Result};
use futures_lite::StreamExt;

use super::{
    Demand, Env, Output, Rows, generate,
    key_table::KeyTable,
    rows_per_batch,
    sort::{KeyedRows, RowSorter, ascending, keys_of},
    subset,
};
use crate::{logical::AggregateCall, plan::Plan};

pub fn aggregate<'a>(
    env: Env<'a, '_>,
    plan: &'a Plan,
    keys: &'a [usize],
    calls: &'a [AggregateCall],
) -> Rows<'a> {
    let mut input = env.open(plan, Demand::ALL);
    generate(move |out| async move {
        let (mut groups, mut memory) = (Groups::new(plan, keys, calls), env.reservation());
        let mut overflow: Option<RowSorter> = None;
        while let Some(batch) = input.try_next().await? {
            if let Some(unplaced) = groups.add(env, batch, overflow.is_none()).await?
                && let Some(overflow) = &mut overflow
            {
                overflow.push(&unplaced).await?;
            }
            if !memory.fits(groups.byte_size()) {
                if overflow.is_none() && !keys.is_empty() {
                    overflow = Some(RowSorter::new(env, &plan.types, ascending(keys), None));
                } else {
                    memory.require(groups.byte_size())?;
                }
            }
        }
        drop(input);
        groups.emit(&out).await?;
        let Some(overflow) = overflow else { return Ok(()) };
        memory.release();
        let mut sorted = KeyedRows::new(overflow.finish(), keys);
        while let Some(batch) = sorted.next(None).await? {
            let (mut groups, last) = (Groups::new(plan, keys, calls), sorted.last_key(&batch));
            groups.add(env, batch, true).await?;
            while let Some(batch) = sorted.next(Some(&last)).await? {
                groups.add(env, batch, true).await?;
                memory.require(groups.byte_size())?;
            }
            groups.emit(&out).await?;
        }
        Ok(())
    })
}

struct Groups<'a> {
    keys: &'a [usize],
    calls: &'a [AggregateCall],
    numbers: KeyTable,
    key_values: Vec<ColumnBuilder>,
    /// For each call: its states, and for DISTINCT the groups and arguments that it has seen.
    states: Vec<(Box<dyn Accumulator>, KeyTable)>,
}

impl<'a> Groups<'a> {
    fn new(input: &Plan, keys: &'a [usize], calls: &'a [AggregateCall]) -> Self {
        let mut numbers = KeyTable::default();
        if keys.is_empty() {
            numbers.insert(&[]);
        }
        let key_values = keys.iter().map(|&at| ColumnBuilder::new(input.types[at], 0)).collect();
        let states =
            calls.iter().map(|call| (call.function.accumulator(), KeyTable::default())).collect();
        Groups { keys, calls, numbers, key_values, states }
    }

    fn byte_size(&self) -> usize {
        let states = self.states.iter().map(|(state, seen)| state.byte_size() + seen.byte_size());
        let keys = self.key_values.iter().map(ColumnBuilder::byte_size);
        self.numbers.byte_size() + states.chain(keys).sum::<usize>()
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
            if call.distinct {
                let kept = first_sightings(seen, &args, &groups);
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

    async fn emit(self, out: &Output) -> Result<()> {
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

/// The rows whose arguments are new to their group.
fn first_sightings(seen: &mut KeyTable, args: &Batch, groups: &[u32]) -> Vec<u32> {
    let keys = keys_of(args, &(0..args.columns().len()).collect::<Vec<_>>());
    let mut sighting = Vec::new();
    let is_first = |&row: &u32| {
        sighting.clear();
        sighting.extend(groups[row as usize].to_le_bytes());
        sighting.extend_from_slice(keys.get(row as usize));
        seen.insert(&sighting).1
    };
    (0..args.len() as u32).filter(is_first).collect()
}
