//! Reads tables. All the keys or ranges for a batch of probing rows go to storage together.

use deadpan_kv::{Columns, Cursor, Entries, Lookup, Tree};
use deadpan_types::{Batch, Column, Result, Type, ValueRef, bail};

use super::{
    BATCH_ROWS, Demand, Env, Rows, generate,
    ranges::{prefixes, ranges},
    rows_per_batch, unit,
};
use crate::{catalog::IndexKind, error::IntoSql, plan::Access};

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
        let (requests, origins) = if access.is_point {
            let (keys, origins) = prefixes(env, access, left).await?;
            (Requests::Keys { keys, done: 0 }, origins)
        } else {
            let (ranges, origins) = ranges(env, access, left).await?;
            let (tree, columns) = first_tree(access);
            let cursor = env.view.scan(tree, ranges, access.direction, columns);
            let needs_keys = access.with_key || tree != access.table.rows();
            (Requests::Ranges(if needs_keys { cursor } else { cursor.without_keys() }), origins)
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
