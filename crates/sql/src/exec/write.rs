//! Writes rows and keeps their indexes in step.
//!
//! A batch of old rows has the table's columns, then the rows' keys.

use deadpan_kv::{self as kv, Bytes, Columns, Write};
use deadpan_types::{Batch, Column, Context, Error, Result, ValueRef, error, key};

use super::Env;
use crate::{
    catalog::{Index, Pairs, Table},
    change::NewRow,
    error::IntoSql,
};

pub fn row_key(keys: &Column, row: usize) -> &[u8] {
    match keys.get(row) {
        ValueRef::Bytes(key) => key,
        _ => unreachable!("a stored row has a key"),
    }
}

/// Computes new rows from their source, and checks their constraints.
pub async fn new_rows(
    env: Env<'_, '_>,
    table: &Table,
    row: &NewRow,
    source: &Batch,
) -> Result<Batch> {
    let rows = env.evaluate_all(&row.values, source).await?;
    let failing = |error: Error, row| {
        let values = describe(&rows, 0..table.columns.len(), row, &env.context);
        error.with_detail(format!("Failing row contains ({values}).")).with_table(&table.name)
    };
    for (column, values) in table.columns.iter().zip(rows.columns()) {
        if column.not_null && values.has_nulls() {
            let (column, table) = (&column.name, &table.name);
            let error = error!(
                NOT_NULL_VIOLATION,
                "null value in column \"{column}\" of relation \"{table}\" violates not-null constraint"
            );
            return Err(failing(
                error.with_column(column),
                values.rows_where(|v| v.is_null())[0] as usize,
            ));
        }
    }
    for (check, condition) in table.checks.iter().zip(&row.checks) {
        if let Some(&row) = env.evaluate(condition, &rows).await?.not().true_rows().first() {
            let (check, table) = (&check.name, &table.name);
            let error = error!(
                CHECK_VIOLATION,
                "new row for relation \"{table}\" violates check constraint \"{check}\""
            );
            return Err(failing(error.with_constraint(check), row as usize));
        }
    }
    Ok(rows)
}

pub async fn insert(env: Env<'_, '_>, table: &Table, rows: &Batch) -> Result<()> {
    let stored = match table.primary() {
        Some(primary) => table.encode_rows(rows, |row, out| primary.encode_columns(rows, row, out)),
        None => {
            let ids = env.engine.catalogs.row_ids(table, &env.txn).await?.assign(rows);
            table.encode_rows(rows, |row, out| key::encode_int(ids[row], out))
        }
    };
    let entries: Vec<_> =
        table.secondary().iter().map(|index| index.entries(rows, |row| stored.key(row))).collect();
    let is_unique = table.primary().is_some();
    let writes = stored.into_bytes().map(|(key, value)| addition(key, value, is_unique)).collect();
    apply(env, table, table.primary(), writes, rows, |write| write).await?;
    for (index, entries) in table.secondary().iter().zip(entries) {
        let writes = entries.into_bytes().map(|(key, value)| index_addition(key, value)).collect();
        apply(env, table, Some(index), writes, rows, |write| write).await?;
    }
    Ok(())
}

pub async fn update(
    env: Env<'_, '_>,
    table: &Table,
    old: &Batch,
    new: &Batch,
    assigned: &[usize],
) -> Result<()> {
    if table.primary().is_none() && assigned.contains(&0) {
        env.engine.catalogs.row_ids(table, &env.txn).await?.first_column_changed();
    }
    let old_keys = old.column(table.columns.len());
    let is_assigned = |index: &&Index| assigned.iter().any(|&at| index.covers(at));
    let moving = table.primary().filter(is_assigned);
    let stored = table.encode_rows(new, |row, out| match moving {
        Some(primary) => primary.encode_columns(new, row, out),
        None => out.extend_from_slice(row_key(old_keys, row)),
    });
    let touched = table.secondary().iter().filter(|index| moving.is_some() || is_assigned(index));
    let replace = |index| (index, Replacement::of_entries(index, old, old_keys, new, &stored));
    let indexes: Vec<_> = touched.map(replace).collect();
    let (mut rows, changed) = (Replacement::default(), Columns::of(assigned.iter().copied()));
    for (row, (key, value)) in stored.into_bytes().enumerate() {
        match row_key(old_keys, row) {
            same if same == key => rows.removals.push(Write::Put { key, value, changed }),
            old_key => {
                rows.push(row, Bytes::copy_from_slice(old_key), Write::Insert { key, value })
            }
        }
    }
    rows.apply(env, table, table.primary(), new).await?;
    for (index, replacement) in indexes {
        replacement.apply(env, table, Some(index), new).await?;
    }
    Ok(())
}

pub async fn delete(env: Env<'_, '_>, table: &Table, old: &Batch) -> Result<()> {
    if table.primary().is_none() {
        // A rollback can bring these rows back, so the counter must first have passed their ids.
        env.engine.catalogs.row_ids(table, &env.txn).await?;
    }
    let keys = old.column(table.columns.len());
    let writes =
        (0..old.len()).map(|row| Write::Delete { key: Bytes::copy_from_slice(row_key(keys, row)) });
    let writes = writes.collect();
    env.txn.write(table.rows(), writes).await.sql()?;
    for index in table.secondary() {
        let entries = index.entries(old, |row| row_key(keys, row)).into_bytes();
        let writes = entries.map(|(key, _)| Write::Delete { key }).collect();
        env.txn.write(table.tree(index), writes).await.sql()?;
    }
    Ok(())
}

/// The changes to one tree. All removals go first, so that rows may trade keys.
#[derive(Default)]
struct Replacement {
    /// Also the writes that keep their key.
    removals: Vec<Write>,
    additions: Vec<Write>,
    added_rows: Vec<usize>,
}

impl Replacement {
    fn of_entries(
        index: &Index,
        old: &Batch,
        old_keys: &Column,
        new: &Batch,
        stored: &Pairs,
    ) -> Self {
        let before = index.entries(old, |row| row_key(old_keys, row)).into_bytes();
        let after = index.entries(new, |row| stored.key(row)).into_bytes();
        let mut replacement = Replacement::default();
        for (row, (before, after)) in before.zip(after).enumerate().filter(|(_, (a, b))| a != b) {
            replacement.push(row, before.0, index_addition(after.0, after.1));
        }
        replacement
    }

    fn push(&mut self, row: usize, old_key: Bytes, addition: Write) {
        self.removals.push(Write::Delete { key: old_key });
        self.additions.push(addition);
        self.added_rows.push(row);
    }

    async fn apply(
        self,
        env: Env<'_, '_>,
        table: &Table,
        index: Option<&Index>,
        rows: &Batch,
    ) -> Result<()> {
        let Replacement { removals: mut writes, additions, added_rows } = self;
        let first_addition = writes.len();
        writes.extend(additions);
        apply(env, table, index, writes, rows, |write| added_rows[write - first_addition]).await
    }
}

/// A key that cannot collide is written without being looked for, which saves a tick.
fn addition(key: Bytes, value: Bytes, may_collide: bool) -> Write {
    if may_collide { Write::Insert { key, value } } else { Write::Create { key, value } }
}

fn index_addition(key: Bytes, value: Bytes) -> Write {
    let has_row_key = value.is_empty();
    addition(key, value, !has_row_key)
}

/// Writes to an index's tree, or else the rows'. `row_of` finds the row behind a duplicate.
async fn apply(
    env: Env<'_, '_>,
    table: &Table,
    index: Option<&Index>,
    writes: Vec<Write>,
    rows: &Batch,
    row_of: impl Fn(usize) -> usize,
) -> Result<()> {
    if writes.is_empty() {
        return Ok(());
    }
    let tree = index.map_or(table.rows(), |index| table.tree(index));
    match (env.txn.write(tree, writes).await, index) {
        (Err(kv::Error::Duplicate(write)), Some(index)) => {
            let key = describe_key(table, index, rows, row_of(write), &env.context);
            let error = error!(
                UNIQUE_VIOLATION,
                "duplicate key value violates unique constraint \"{}\"", index.name
            );
            Err(error
                .with_detail(format!("{key} already exists."))
                .with_table(&table.name)
                .with_constraint(&index.name))
        }
        (result, _) => result.sql(),
    }
}

pub fn describe_key(
    table: &Table,
    index: &Index,
    rows: &Batch,
    row: usize,
    context: &Context,
) -> String {
    let positions = || index.columns.iter().map(|&(at, _)| at);
    let names: Vec<_> = positions().map(|at| &*table.columns[at].name).collect();
    format!("Key ({})=({})", names.join(", "), describe(rows, positions(), row, context))
}

fn describe(
    rows: &Batch,
    positions: impl Iterator<Item = usize>,
    row: usize,
    context: &Context,
) -> String {
    const SHOWN: usize = 64;
    let text = |column: &Column| match column.ty().to_text(column.get(row), context) {
        _ if column.is_null(row) => "null".to_owned(),
        long if long.len() > SHOWN => format!("{}...", &long[..long.floor_char_boundary(SHOWN)]),
        short => short,
    };
    positions.map(|at| text(rows.column(at))).collect::<Vec<_>>().join(", ")
}
