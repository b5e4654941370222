//! Set-returning functions.

use deadpan_types::{Batch, Column, ColumnBuilder, Result, RowSet, Type, ValueRef};
use futures_lite::StreamExt;

use super::{BATCH_BYTES, Demand, Env, Rows, generate, rows_per_batch};
use crate::{logical::Expansion, plan::Plan};

/// The results so far for one batch of the input.
struct Results<'a> {
    /// Of the calls, then of the ordinality if there is one.
    types: &'a [Type],
    columns: Vec<ColumnBuilder>,
    /// The input row of each.
    origins: Vec<u32>,
}

impl<'a> Results<'a> {
    fn new(types: &'a [Type]) -> Self {
        let columns = types.iter().map(|&ty| ColumnBuilder::new(ty, 0)).collect();
        Results { types, columns, origins: Vec::new() }
    }

    /// Adds up to `limit` results for a row that has had `done`, and returns how many.
    fn add(
        &mut self,
        sets: &mut [Box<dyn RowSet>],
        row: usize,
        done: usize,
        limit: usize,
    ) -> Result<usize> {
        let (start, (results, ordinality)) =
            (self.origins.len(), self.columns.split_at_mut(sets.len()));
        let mut end = start;
        for (set, column) in sets.iter_mut().zip(&mut *results) {
            while column.len() < start + limit
                && let Some(more) = set.next_column(start + limit - column.len())?
            {
                column.append(&more);
            }
            end = end.max(column.len());
        }
        for column in results {
            (column.len()..end).for_each(|_| column.push_null());
        }
        for column in ordinality {
            (1..=end - start).for_each(|number| column.push(ValueRef::Int((done + number) as i64)));
        }
        self.origins.resize(end, row as u32);
        Ok(end - start)
    }

    fn is_full(&self, size: usize) -> bool {
        self.origins.len() >= size || self.columns.iter().any(|c| c.byte_size() >= 4 * BATCH_BYTES)
    }

    fn take(&mut self, input: &Batch) -> Batch {
        let Results { columns, origins, .. } = std::mem::replace(self, Results::new(self.types));
        let results = columns.into_iter().map(ColumnBuilder::finish);
        let columns: Vec<Column> =
            input.take(&origins).into_columns().into_iter().chain(results).collect();
        Batch::new(columns, origins.len())
    }
}

/// `types` are those of the result.
pub fn expand<'a>(
    env: Env<'a, '_>,
    input: &'a Plan,
    calls: &'a [Expansion],
    types: &'a [Type],
) -> Rows<'a> {
    let mut results = Results::new(&types[input.types.len()..]);
    let mut input = env.open(input, Demand::ALL);
    generate(move |out| async move {
        while let Some(batch) = input.try_next().await? {
            let mut args = Vec::new();
            for call in calls {
                args.push(env.evaluate_all(&call.args, &batch).await?);
            }
            let size = rows_per_batch(batch.byte_size(), batch.len());
            for row in 0..batch.len() {
                let start = |(call, args): (&Expansion, &Batch)| {
                    let values: Vec<_> = args.columns().iter().map(|arg| arg.value(row)).collect();
                    call.function.call(&values, &env.context)
                };
                let mut sets = calls.iter().zip(&args).map(start).collect::<Result<Vec<_>>>()?;
                let (mut done, mut has_more) = (0, true);
                while has_more {
                    let room = size - results.origins.len();
                    let added = results.add(&mut sets, row, done, room)?;
                    (done, has_more) = (done + added, added == room);
                    if results.is_full(size) {
                        env.pause(size).await;
                        out.emit(results.take(&batch)).await;
                    }
                }
            }
            out.emit(results.take(&batch)).await;
        }
        Ok(())
    })
}
