//! INSERT ... ON CONFLICT.
//!
//! Each row sees what those before it did. Rows that cannot affect one another go together.

use std::ops::Range;

use deadpan_kv::{Bytes, Columns, LockMode, MAX_KEY, Wait};
use deadpan_types::{Batch, Column, Result, Type, ValueRef, bail};
use hashbrown::HashSet;

use super::{change::Key, subset, write::Writer};
use crate::{
    change::{Assignment, OnConflict},
    error::IntoSql,
    expr::Expr,
};

/// A unique index, with each proposed row's key unless nothing can collide with that.
struct Arbiter {
    /// A position among the table's indexes.
    index: usize,
    keys: Vec<Option<Bytes>>,
}

/// Returns the rows that were inserted or updated. The proposed ones are complete.
pub async fn upsert(
    writer: &mut Writer<'_, '_>,
    clause: &OnConflict,
    rows: Batch,
) -> Result<Batch> {
    let mut arbiters = Vec::new();
    for &index in &clause.arbiters {
        let (indexed, mut keys) = (writer.indexed(index, &rows).await?, vec![None; rows.len()]);
        // A key that is too long fails when it is written.
        let short = indexed.unique_keys().filter(|(_, key)| key.len() <= MAX_KEY);
        short.for_each(|(row, key)| keys[row] = Some(key));
        arbiters.push(Arbiter { index, keys });
    }
    lock_keys(writer, clause, &arbiters, rows.len()).await?;
    let one_by_one = clause.update.as_ref().is_some_and(|(assignment, _)| {
        let mut indexes = writer.table.indexes.iter().zip(&writer.rules.indexes);
        arbiters.len() > 1
            || indexes.any(|(index, rules)| {
                index.is_unique() && rules.depend_on(index, &assignment.assigned)
            })
    });
    let (mut results, mut start) = (Vec::new(), 0);
    while start < rows.len() {
        let end = if one_by_one { start + 1 } else { first_repeat(&arbiters, start..rows.len()) };
        let existing = existing(writer, &arbiters, start..end).await?;
        results.push(write(writer, clause, rows.slice(start..end), existing).await?);
        writer.env.pause(end - start + 64).await;
        start = end;
    }
    results.retain(|rows| !rows.is_empty());
    let types: Vec<_> = rows.columns().iter().map(Column::ty).collect();
    Ok(Batch::concat(&types, &results))
}

impl Arbiter {
    /// Those of the rows that have keys, and the keys.
    fn keyed(&self, rows: impl Iterator<Item = usize>) -> (Vec<usize>, Vec<Bytes>) {
        rows.filter_map(|row| Some((row, self.keys[row].clone()?))).unzip()
    }
}

/// The first of the rows with a key that an earlier one has, or else their end.
fn first_repeat(arbiters: &[Arbiter], mut rows: Range<usize>) -> usize {
    let (mut seen, end) = (HashSet::new(), rows.end);
    let repeats = |&row: &usize| {
        arbiters
            .iter()
            .any(|a| a.keys[row].as_ref().is_some_and(|key| !seen.insert((a.index, key))))
    };
    rows.find(repeats).unwrap_or(end)
}

/// Keeps others from taking the keys of the rows that may be written, and brings the pages of all
/// the keys in at once.
async fn lock_keys(
    writer: &Writer<'_, '_>,
    clause: &OnConflict,
    arbiters: &[Arbiter],
    rows: usize,
) -> Result<()> {
    let (env, table, mut skipped) = (writer.env, writer.table, vec![false; rows]);
    let tree = |arbiter: &Arbiter| table.tree(&table.indexes[arbiter.index]);
    for arbiter in arbiters {
        let (owners, keys) = arbiter.keyed(0..rows);
        let found = env.view.untracked().find(tree(arbiter), &keys, Columns::of([])).await.sql()?;
        if clause.update.is_none() {
            found.sources().for_each(|i| skipped[owners[i]] = true);
        }
    }
    for arbiter in arbiters {
        let (_, keys) = arbiter.keyed((0..rows).filter(|&row| !skipped[row]));
        if !keys.is_empty() {
            env.txn
                .lock_rows(tree(arbiter), &keys, LockMode::Exclusive, Wait::Block)
                .await
                .sql()?;
        }
    }
    Ok(())
}

/// For each proposed row, the key of a stored one that it collides with.
async fn existing(
    writer: &Writer<'_, '_>,
    arbiters: &[Arbiter],
    rows: Range<usize>,
) -> Result<Vec<Option<Bytes>>> {
    let (table, view, mut existing) =
        (writer.table, writer.env.txn.latest(), vec![None; rows.len()]);
    for arbiter in arbiters {
        if !table.indexes[arbiter.index].is_unique() && existing.contains(&None) {
            bail!(
                OBJECT_NOT_IN_PREREQUISITE_STATE,
                "ON CONFLICT does not support deferrable unique constraints as arbiters"
            );
        }
        let open = rows.clone().filter(|row| existing[row - rows.start].is_none());
        let ((owners, keys), tree) =
            (arbiter.keyed(open), table.tree(&table.indexes[arbiter.index]));
        let mut found = view.find(tree, &keys, Columns::of([])).await.sql()?;
        let mut note = |i: usize, row_key| existing[owners[i] - rows.start] = Some(row_key);
        if writer.is_primary(arbiter.index) {
            found.sources().for_each(|i| note(i, keys[i].clone()));
            continue;
        }
        while found.remaining() > 0 {
            let entries = found.next().await.sql()?;
            (0..entries.len())
                .for_each(|i| note(entries.source(i), Bytes::copy_from_slice(entries.value(i))));
        }
    }
    Ok(existing)
}

/// Returns the rows that were written, in the order in which they were proposed.
async fn write(
    writer: &mut Writer<'_, '_>,
    clause: &OnConflict,
    proposed: Batch,
    existing: Vec<Option<Bytes>>,
) -> Result<Batch> {
    let (fresh, colliding): (Vec<u32>, Vec<u32>) =
        (0..proposed.len() as u32).partition(|&row| existing[row as usize].is_none());
    let mut parts = vec![(subset(proposed.clone(), &fresh), fresh)];
    if !parts[0].1.is_empty() {
        writer.insert(&parts[0].0).await?;
    }
    if let Some((assignment, conditions)) = clause.update.as_ref().filter(|_| !colliding.is_empty())
    {
        let keys: Vec<_> = existing.into_iter().flatten().collect();
        parts.extend(update(writer, assignment, conditions, &proposed, &colliding, &keys).await?);
    }
    let (batches, origins): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
    let mut picks = vec![None; proposed.len()];
    for (part, origins) in (0..).zip(origins) {
        (0..).zip(origins).for_each(|(i, row)| picks[row as usize] = Some((part, i)));
    }
    Ok(Batch::interleave(&batches, &picks.into_iter().flatten().collect::<Vec<_>>()))
}

/// Updates the rows under `keys`, which the `colliding` ones among the `proposed` met. Returns
/// batches of new rows, with the proposed row behind each.
async fn update(
    writer: &mut Writer<'_, '_>,
    assignment: &Assignment,
    conditions: &[Expr],
    proposed: &Batch,
    colliding: &[u32],
    keys: &[Bytes],
) -> Result<Vec<(Batch, Vec<u32>)>> {
    let (env, table, mut updated) = (writer.env, writer.table, Vec::new());
    let written = &env.state.changes.written;
    if keys
        .iter()
        .any(|key| written.has(table, Key::Old, key) || written.has(table, Key::Taken, key))
    {
        bail!(
            CARDINALITY_VIOLATION,
            "ON CONFLICT DO UPDATE command cannot affect row a second time"
        );
    }
    env.txn.lock_rows(table.rows(), keys, LockMode::Exclusive, Wait::Block).await.sql()?;
    let mut found = env.txn.latest().find(table.rows(), keys, Columns::ALL).await.sql()?;
    if found.remaining() != keys.len() {
        bail!(DATA_CORRUPTED, "an index of \"{}\" points to a missing row", table.name);
    }
    let all: Vec<_> = (0..table.columns.len()).collect();
    while found.remaining() > 0 {
        let stored = found.next().await.sql()?;
        let each = || 0..stored.len();
        let origins: Vec<_> = each().map(|i| colliding[stored.source(i)]).collect();
        let mut source = table.codec.decode(each().map(|i| stored.value(i)), &all)?;
        source.push_column(Column::from_values(
            Type::Bytea,
            each().map(|i| ValueRef::Bytes(stored.key(i))),
        ));
        proposed.columns().iter().for_each(|column| source.push_column(column.take(&origins)));
        let passing = env.passing(conditions, &source).await?;
        if !passing.is_empty() {
            let rows = writer.update(assignment, &subset(source, &passing)).await?;
            updated.push((rows, passing.iter().map(|&i| origins[i as usize]).collect()));
        }
    }
    writer.take_new_keys().await?;
    Ok(updated)
}
