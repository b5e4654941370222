//! Hash aggregation. Once memory is full, the rows of further groups are sorted, and aggregated
//! a few groups at a time.

use deadpan_types::{Accumulator, Batch, Column, ColumnBuilder, Result, Type, key::SortOrder};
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
    states: Vec<CallState<'a, 'r>>,
}

/// One call's states, for all groups.
struct CallState<'a, 'r> {
    accumulator: Box<dyn Accumulator>,
    /// For DISTINCT, the groups and arguments that it has seen.
    seen: Option<Sightings<'a, 'r>>,
    /// For ORDER BY, the rows that wait for the end: their arguments, sort keys and group.
    waiting: Option<RowSorter<'a, 'r>>,
    waiting_bytes: usize,
}

impl<'a, 'r> CallState<'a, 'r> {
    fn new(env: Env<'a, 'r>, call: &AggregateCall) -> Self {
        let types: Vec<_> = call.values().map(|value| value.ty).collect();
        let waiting = (!call.order.is_empty()).then(|| {
            let order: Vec<(usize, SortOrder)> =
                (call.args.len()..).zip(call.order.iter().map(|key| key.1)).collect();
            RowSorter::new(env, &[&types[..], &[Type::Int8]].concat(), order, None)
        });
        CallState {
            accumulator: call.function.accumulator(&env.context),
            seen: call.distinct.then(|| Sightings::new(&types)),
            waiting,
            waiting_bytes: 0,
        }
    }

    /// `values` are the arguments, then the sort keys.
    async fn update(
        &mut self,
        mut values: Batch,
        groups: &[u32],
        group_count: usize,
    ) -> Result<()> {
        let Some(waiting) = &mut self.waiting else {
            return self.accumulator.update(values.columns(), groups, group_count);
        };
        self.waiting_bytes += values.byte_size();
        values
            .push_column(Column::from_ints(Type::Int8, groups.iter().map(|&g| g.into()).collect()));
        Box::pin(waiting.push(&values)).await
    }
}

impl<'a, 'r> Groups<'a, 'r> {
    fn new(env: Env<'a, 'r>, input: &Plan, keys: &'a [usize], calls: &'a [AggregateCall]) -> Self {
        let mut numbers = KeyTable::default();
        if keys.is_empty() {
            numbers.insert(&[]);
        }
        let key_values = keys.iter().map(|&at| ColumnBuilder::new(input.types[at], 0)).collect();
        let states = calls.iter().map(|call| CallState::new(env, call)).collect();
        Groups { keys, calls, numbers, key_values, states }
    }

    fn byte_size(&self) -> usize {
        let states = self.states.iter().map(|state| {
            state.accumulator.byte_size() + state.seen.as_ref().map_or(0, Sightings::byte_size)
        });
        let keys = self.key_values.iter().map(ColumnBuilder::byte_size);
        self.numbers.byte_size() + states.chain(keys).sum::<usize>()
    }

    /// Whether the groups fit, once the arguments of DISTINCT calls have spilled if need be.
    async fn fit(&mut self, env: Env<'a, 'r>, memory: &mut Reservation<'_>) -> Result<bool> {
        // Rows that wait will be in the states in the end.
        let waiting: usize = self.states.iter().map(|state| state.waiting_bytes).sum();
        if memory.fits(self.byte_size() + waiting) {
            return Ok(true);
        }
        for seen in self.states.iter_mut().filter_map(|state| state.seen.as_mut()) {
            seen.spill(env).await?;
        }
        Ok(memory.fits(self.byte_size() + waiting))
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
        for (call, state) in self.calls.iter().zip(&mut self.states) {
            let (mut rows, mut groups) = (batch.clone(), std::borrow::Cow::from(&groups));
            if let Some(filter) = &call.filter {
                let kept = env.passing(std::slice::from_ref(filter), &rows).await?;
                (rows, groups) = (subset(rows, &kept), pick(&groups, &kept).into());
            }
            if rows.is_empty() {
                continue;
            }
            let mut args = env.evaluate_all(&call.args, &rows).await?;
            for (key, _) in &call.order {
                args.push_column(env.evaluate(key, &rows).await?);
            }
            if let Some(seen) = &mut state.seen {
                let kept = seen.add(&args, &groups).await?;
                (args, groups) = (subset(args, &kept), pick(&groups, &kept).into());
            }
            state.update(args, &groups, self.numbers.len()).await?;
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

    /// Aggregates the rows of a call that had to wait.
    async fn catch_up(&mut self, call: usize, memory: &mut Reservation<'_>) -> Result<()> {
        let (seen, count) = (self.states[call].seen.take(), self.numbers.len());
        memory.fits(self.byte_size());
        if let Some(seen) = seen
            && let Some(mut put_off) = seen.finish().await?
        {
            while let Some((values, groups)) = put_off.next().await? {
                self.states[call].update(values, &groups, count).await?;
                memory.require(self.byte_size())?;
            }
        }
        let Some(waiting) = self.states[call].waiting.take() else { return Ok(()) };
        let mut sorted = waiting.finish();
        while let Some(batch) = sorted.try_next().await? {
            let groups = batch.column(batch.columns().len() - 1).iter();
            let groups: Vec<_> = groups.filter_map(|group| Some(group.as_int()? as u32)).collect();
            let args = &batch.columns()[..self.calls[call].args.len()];
            self.states[call].accumulator.update(args, &groups, count)?;
            memory.require(self.byte_size())?;
        }
        Ok(())
    }

    async fn emit(mut self, memory: &mut Reservation<'_>, out: &Output) -> Result<()> {
        for (at, call) in self.calls.iter().enumerate() {
            if call.distinct || !call.order.is_empty() {
                Box::pin(self.catch_up(at, memory)).await?;
            }
        }
        let (count, size) =
            (self.numbers.len(), rows_per_batch(self.byte_size(), self.numbers.len()));
        let keys: Vec<Column> = self.key_values.into_iter().map(ColumnBuilder::finish).collect();
        let states = self.states;
        for start in (0..count).step_by(size) {
            let groups = start..count.min(start + size);
            let keys = keys.iter().map(|column| Ok(column.slice(groups.clone())));
            let results = states.iter().map(|state| state.accumulator.finish(groups.clone()));
            let columns = keys.chain(results).collect::<Result<_>>()?;
            out.emit(Batch::new(columns, groups.len())).await;
        }
        Ok(())
    }
}

fn pick(values: &[u32], rows: &[u32]) -> Vec<u32> {
    rows.iter().map(|&row| values[row as usize]).collect()
}
