//! Reads tables. All the keys or ranges for a batch of probing rows go to storage together.

use std::ops::Bound::{Excluded, Included};

use deadpan_kv::{Columns, Cursor, Direction, Entries, KeyRange, Lookup, MAX_KEY, Tree};
use deadpan_types::{
    Batch, Column, Result, Type, ValueRef, array, bail,
    key::{self, SortOrder},
};

use super::{BATCH_ROWS, Demand, Env, Rows, generate, rows_per_batch, unit};
use crate::{
    catalog::IndexKind,
    error::IntoSql,
    plan::{Access, Bound},
};

/// How many rows are fetched by key before their size is known.
const FIRST_FETCH: usize = 256;

pub fn scan<'a>(env: Env<'a, '_>, access: &'a Access, demand: Demand) -> Rows<'a> {
    generate(move |out| async move {
        let mut probe = Probe::start(env, access, &unit(), demand).await?;
        while let Some((batch, _)) = probe.next().await? {
            out.emit(batch).await;
        }
        Ok(())
    })
}

/// The reading of a table for one batch of probing rows.
pub struct Probe<'a, 'r> {
    env: Env<'a, 'r>,
    access: &'a Access,
    requests: Requests,
    /// The probing row of each key or range.
    origins: Vec<u32>,
    /// Rows that have been looked up but not returned, and the origin of each key asked for.
    found: Option<(Lookup, Vec<u32>)>,
    batch_rows: usize,
}

enum Requests {
    Keys { keys: Vec<Vec<u8>>, done: usize },
    Ranges(Cursor),
}

impl<'a, 'r> Probe<'a, 'r> {
    pub async fn start(
        env: Env<'a, 'r>,
        access: &'a Access,
        left: &Batch,
        demand: Demand,
    ) -> Result<Self> {
        let (mut keys, mut origins) = prefixes(env, access, left).await?;
        let requests = if access.is_point() {
            Requests::Keys { keys, done: 0 }
        } else {
            let (lower, upper) =
                (bound(env, &access.lower, left).await?, bound(env, &access.upper, left).await?);
            let ranges = keys.drain(..).zip(origins).filter_map(|(prefix, row)| {
                Some((range(access, prefix, &lower, &upper, row as usize)?, row))
            });
            let ranges: (Vec<_>, Vec<_>) = ranges.unzip();
            origins = ranges.1;
            let (tree, columns) = first_tree(access);
            let cursor = env.view.scan(tree, ranges.0, access.direction, columns);
            let needs_keys = access.with_key || tree != access.table.rows();
            Requests::Ranges(if needs_keys { cursor } else { cursor.without_keys() })
        };
        Ok(Probe {
            env,
            access,
            requests,
            origins,
            found: None,
            batch_rows: demand.rows.clamp(1, FIRST_FETCH),
        })
    }

    /// Some rows, with the probing row that found each.
    pub async fn next(&mut self) -> Result<Option<(Batch, Vec<u32>)>> {
        let (rows, origins) = loop {
            match &mut self.found {
                Some((lookup, origins)) if lookup.remaining() > 0 => {
                    let rows = lookup.next().await.sql()?;
                    break Self::with_origins(rows, origins);
                }
                _ => self.found = None,
            }
            let (access, view) = (self.access, &self.env.view);
            let fetches_rows = access.with_key || !access.wanted.is_empty();
            let index =
                access.index().filter(|index| index.kind != IndexKind::Primary && fetches_rows);
            let batch_rows = self.batch_rows;
            self.batch_rows = BATCH_ROWS.min(4 * batch_rows);
            let (entries, origins) = match &mut self.requests {
                Requests::Keys { keys, done } if *done == keys.len() => return Ok(None),
                Requests::Keys { keys, done } => {
                    let (start, (tree, columns)) = (*done, first_tree(access));
                    *done = keys.len().min(start + batch_rows);
                    let (keys, origins) = (&keys[start..*done], &self.origins[start..*done]);
                    if index.is_none() {
                        self.found =
                            Some((view.find(tree, keys, columns).await.sql()?, origins.to_vec()));
                        continue;
                    }
                    Self::with_origins(view.get(tree, keys, columns).await.sql()?, origins)
                }
                Requests::Ranges(cursor) => match cursor.next(batch_rows).await.sql()? {
                    found if found.is_empty() => return Ok(None),
                    found => Self::with_origins(found, &self.origins),
                },
            };
            let Some(index) = index else { break (entries, origins) };
            let keys = (0..entries.len())
                .map(|i| access.table.row_key(index, entries.key(i), entries.value(i)));
            let keys = keys.collect::<Result<Vec<_>>>()?;
            let rows = view.find(access.table.rows(), &keys, access.read).await.sql()?;
            if rows.remaining() != keys.len() {
                bail!(DATA_CORRUPTED, "index \"{}\" points to a missing row", index.name);
            }
            self.found = Some((rows, origins));
        };

        let bytes = (0..rows.len()).map(|i| rows.value(i).len()).sum();
        self.batch_rows = self.batch_rows.min(rows_per_batch(bytes, rows.len()));
        self.env.pause(rows.len()).await;
        Ok(Some((decode(self.access, &rows)?, origins)))
    }

    fn with_origins(entries: Entries, by_request: &[u32]) -> (Entries, Vec<u32>) {
        let origins = (0..entries.len()).map(|i| by_request[entries.source(i)]).collect();
        (entries, origins)
    }
}

fn first_tree(access: &Access) -> (Tree, Columns) {
    match access.index() {
        Some(index) if index.kind != IndexKind::Primary => (access.table.tree(index), Columns::ALL),
        _ => (access.table.rows(), access.read),
    }
}

fn decode(access: &Access, rows: &Entries) -> Result<Batch> {
    let mut batch = match access.wanted[..] {
        [] => Batch::new(Vec::new(), rows.len()),
        _ => access.table.codec.decode((0..rows.len()).map(|i| rows.value(i)), &access.wanted)?,
    };
    if access.with_key {
        let keys = (0..rows.len()).map(|i| ValueRef::Bytes(rows.key(i)));
        batch.push_column(Column::from_values(Type::Bytea, keys));
    }
    Ok(batch)
}

/// The distinct encodings of the fixed columns, in the order of reading, with their probing rows.
async fn prefixes(
    env: Env<'_, '_>,
    access: &Access,
    left: &Batch,
) -> Result<(Vec<Vec<u8>>, Vec<u32>)> {
    let mut keys = vec![Vec::new(); left.len()];
    let mut origins: Vec<u32> = (0..left.len() as u32).collect();
    let orders = access.index().map_or(&[][..], |index| &index.columns);
    for (i, (alternatives, &(_, order))) in access.equal.iter().zip(orders).enumerate() {
        let values = env.evaluate_all(alternatives, left).await?;
        let mut longer = Vec::with_capacity(keys.len() * alternatives.len());
        for (prefix, row) in keys.drain(..).zip(origins.drain(..)) {
            let mut extend = |ty, value: ValueRef| {
                let mut key = Vec::with_capacity(prefix.len() + 16);
                key.extend_from_slice(&prefix);
                key::encode(ty, value, order, &mut key);
                if !value.is_null() && key.len() <= MAX_KEY {
                    longer.push((row, key));
                }
            };
            for (expr, column) in alternatives.iter().zip(values.columns()) {
                match column.get(row as usize) {
                    list if access.is_list(i, expr) => {
                        array::elements(expr.ty, list)
                            .iter()
                            .for_each(|value| extend(expr.ty.base(), value));
                    }
                    value => extend(expr.ty, value),
                }
            }
        }
        longer.sort_unstable();
        longer.dedup();
        for (row, key) in longer {
            origins.push(row);
            keys.push(key);
        }
    }
    if access.direction == Direction::Backward {
        keys.reverse();
        origins.reverse();
    }
    Ok((keys, origins))
}

type BoundValues = Option<(Column, bool)>;

async fn bound(env: Env<'_, '_>, bound: &Option<Bound>, left: &Batch) -> Result<BoundValues> {
    let Some(bound) = bound else { return Ok(None) };
    Ok(Some((env.evaluate(&bound.value, left).await?, bound.inclusive)))
}

/// `None` if no key can be in it.
fn range(
    access: &Access,
    prefix: Vec<u8>,
    lower: &BoundValues,
    upper: &BoundValues,
    row: usize,
) -> Option<KeyRange> {
    if lower.is_none() && upper.is_none() {
        return Some(if prefix.is_empty() {
            KeyRange::ALL
        } else {
            KeyRange::prefix(prefix.into())
        });
    }
    let order: SortOrder = access.index()?.columns[access.equal.len()].1;
    // Without a bound, `edge` stops at the NULLs.
    let limit = |bound: &BoundValues, edge: u8, past_if_inclusive: bool| {
        let mut key = prefix.clone();
        match bound {
            None => key.push(edge),
            Some((values, _)) if values.is_null(row) => return None,
            Some((values, inclusive)) => {
                key::encode(values.ty(), values.get(row), order, &mut key);
                if *inclusive == past_if_inclusive {
                    // The least key above all that start with this one.
                    while key.pop_if(|last| *last == 0xFF).is_some() {}
                    *key.last_mut()? += 1;
                }
            }
        }
        Some(key)
    };
    let (first, last) = if order.descending { (upper, lower) } else { (lower, upper) };
    let (start, end) = (limit(first, 0x01, false)?, limit(last, 0xFF, true)?);
    (start < end).then(|| KeyRange { start: Included(start.into()), end: Excluded(end.into()) })
}
