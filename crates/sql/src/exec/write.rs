//! Writes rows and keeps their indexes in step.
//!
//! A batch of old rows has the table's columns, then the rows' keys.

use std::{collections::BTreeMap, sync::Arc};

use deadpan_kv::{self as kv, Bytes, Columns, Write};
use deadpan_types::{Batch, Column, Error, Result, Type, ValueRef, error, key};
use futures_lite::StreamExt;

use super::{
    Env, Run,
    change::Key,
    constraint::{Watcher, violation},
    entries::{Indexed, describe, describe_key},
    spool::Spool,
};
use crate::{
    catalog::{Index, RowIds, Table},
    change::{Assignment, Rules},
    error::IntoSql,
};

/// The writes of one statement, or one part of it, to one table.
pub struct Writer<'a, 'r> {
    pub env: Env<'a, 'r>,
    pub table: &'a Table,
    pub rules: &'a Rules,
    /// The row of the last batch that a constraint refused.
    pub refused: Option<usize>,
    /// Whether the statement must remember which rows it has written.
    remembers: bool,
    watcher: Watcher<'a, 'r>,
    /// By position among the indexes: the keys that updates have yet to take, their values, and
    /// their columns. All old keys go first, so that rows may trade keys in any order.
    postponed: BTreeMap<usize, Spool<'a, 'r>>,
}

pub fn row_key(keys: &Column, row: usize) -> &[u8] {
    match keys.get(row) {
        ValueRef::Bytes(key) => key,
        _ => unreachable!("a stored row has a key"),
    }
}

impl Run {
    pub(super) async fn row_ids(&self, table: &Table) -> Result<Arc<RowIds>> {
        self.engine.catalogs.row_ids(table, &self.txn, &self.session.counters).await
    }
}

impl<'a, 'r> Writer<'a, 'r> {
    pub fn new(env: Env<'a, 'r>, table: &'a Table, rules: &'a Rules, remembers: bool) -> Self {
        let (watcher, postponed) = (Watcher::new(env, table), BTreeMap::new());
        Writer { env, table, rules, refused: None, remembers, watcher, postponed }
    }

    /// Computes new rows' generated columns, and checks what each row must meet by itself.
    pub async fn complete(&mut self, mut rows: Batch) -> Result<Batch> {
        let (env, table) = (self.env, self.table);
        for (at, expr) in &self.rules.generated {
            let (len, values) = (rows.len(), env.evaluate(expr, &rows).await?);
            let mut columns = rows.into_columns();
            columns[*at] = values;
            rows = Batch::new(columns, len);
        }
        for (column, values) in table.columns.iter().zip(rows.columns()) {
            if column.not_null && values.has_nulls() {
                let (column, table) = (&column.name, &table.name);
                let error = error!(
                    NOT_NULL_VIOLATION,
                    "null value in column \"{column}\" of relation \"{table}\" violates not-null constraint"
                );
                let row = values.rows_where(|value| value.is_null())[0];
                return Err(self.refuse(error.with_column(column), &rows, row as usize));
            }
        }
        for (check, condition) in table.checks.iter().zip(&self.rules.checks) {
            if let Some(&row) = env.evaluate(condition, &rows).await?.not().true_rows().first() {
                let (check, table) = (&check.name, &table.name);
                let error = error!(
                    CHECK_VIOLATION,
                    "new row for relation \"{table}\" violates check constraint \"{check}\""
                );
                return Err(self.refuse(error.with_constraint(check), &rows, row as usize));
            }
        }
        Ok(rows)
    }

    fn refuse(&mut self, error: Error, rows: &Batch, row: usize) -> Error {
        const SHOWN: usize = 64;
        self.refused = Some(row);
        let values = describe(rows, row, SHOWN, &self.env.context);
        violation(self.env, self.table, error)
            .with_detail(format!("Failing row contains ({values})."))
    }

    /// The rows are complete.
    pub async fn insert(&mut self, rows: &Batch) -> Result<()> {
        let (env, table) = (self.env, self.table);
        let stored = match table.primary() {
            Some(primary) => {
                table.encode_rows(rows, |row, out| primary.encode_columns(rows, row, out))
            }
            None => {
                let ids = env.row_ids(table).await?.assign(rows);
                table.encode_rows(rows, |row, out| key::encode_int(ids[row], out))
            }
        };
        self.remember(Key::Taken, (0..rows.len()).map(|row| stored.key(row)))?;
        let stored: Vec<_> = stored.into_bytes().collect();
        if table.primary().is_none() {
            let writes = stored.iter().cloned().map(|(key, value)| Write::Create { key, value });
            env.txn.write(table.rows(), writes.collect()).await.sql()?;
        }
        for (at, index) in table.indexes.iter().enumerate() {
            let indexed = self.indexed(at, rows).await?;
            let writes = match self.is_primary(at) {
                true => stored.iter().cloned().map(addition).collect(),
                false => indexed.entries(|row| &stored[row].0).into_bytes().map(addition).collect(),
            };
            match env.txn.write(table.tree(index), writes).await {
                Err(kv::Error::Duplicate(i)) => {
                    self.refused = Some(indexed.origin(i));
                    return Err(duplicate(env, table, index, &indexed.values(&[i as u32]), 0));
                }
                outcome => outcome.sql()?,
            }
        }
        self.watcher.inserted(rows).await
    }

    /// `source` starts with the old rows. Returns the new ones.
    pub async fn update(&mut self, assignment: &Assignment, source: &Batch) -> Result<Batch> {
        let (env, table, assigned) = (self.env, self.table, &assignment.assigned[..]);
        let new = self.complete(env.evaluate_rows(&assignment.values, source).await?).await?;
        if table.primary().is_none() && assigned.contains(&0) {
            env.row_ids(table).await?.first_column_changed();
        }
        self.watcher.updating(source, &new, assigned).await?;
        let (old_keys, rules) = (source.column(table.columns.len()), self.rules);
        let is_affected = |at: usize| rules.indexes[at].depend_on(&table.indexes[at], assigned);
        let rekeyed = table.primary().filter(|_| is_affected(0));
        let stored = table.encode_rows(&new, |row, out| match rekeyed {
            Some(primary) => primary.encode_columns(&new, row, out),
            None => out.extend_from_slice(row_key(old_keys, row)),
        });
        self.remember(Key::Old, (0..new.len()).map(|row| row_key(old_keys, row)))?;
        if rekeyed.is_some() {
            self.remember(Key::Taken, (0..new.len()).map(|row| stored.key(row)))?;
        }
        let (stored, changed) = (stored.into_bytes(), Columns::of(assigned.iter().copied()));
        let (stored, mut moved): (Vec<_>, Vec<u32>) = (stored.collect(), Vec::new());
        let writes =
            stored.iter().enumerate().map(|(row, (key, value))| match row_key(old_keys, row) {
                same if same == key => {
                    Write::Put { key: key.clone(), value: value.clone(), changed }
                }
                old_key => {
                    moved.push(row as u32);
                    Write::Delete { key: Bytes::copy_from_slice(old_key) }
                }
            });
        let writes = writes.collect();
        env.txn.write(table.rows(), writes).await.sql()?;
        if !moved.is_empty() {
            let values = self.indexed(0, &new).await?.values(&moved);
            let entries: Vec<_> = moved.iter().map(|&row| stored[row as usize].clone()).collect();
            Box::pin(self.postpone(0, &entries, values)).await?;
        }
        for at in 0..table.indexes.len() {
            if !self.is_primary(at) && (!moved.is_empty() || is_affected(at)) {
                Box::pin(self.replace_entries(at, source, &new, &stored, !moved.is_empty()))
                    .await?;
            }
        }
        Ok(new)
    }

    /// `stored` has the new rows' keys, which differ from the old ones' only if some `moved`.
    async fn replace_entries(
        &mut self,
        at: usize,
        old: &Batch,
        new: &Batch,
        stored: &[(Bytes, Bytes)],
        moved: bool,
    ) -> Result<()> {
        let (index, old_keys) = (&self.table.indexes[at], old.column(self.table.columns.len()));
        let (before, after) = (self.indexed(at, old).await?, self.indexed(at, new).await?);
        let mut removed = vec![None; old.len()];
        for (i, entry) in before.entries(|row| row_key(old_keys, row)).into_bytes().enumerate() {
            removed[before.origin(i)] = Some(entry);
        }
        let entries = (0..).zip(after.entries(|row| &stored[row].0).into_bytes());
        let differs = |(i, entry): &(u32, _)| {
            removed[after.origin(*i as usize)].take_if(|same| same == entry).is_none()
        };
        let (numbers, added): (Vec<u32>, Vec<_>) = entries.filter(differs).unzip();
        let mut writes: Vec<_> =
            removed.into_iter().flatten().map(|(key, _)| Write::Delete { key }).collect();
        if !index.is_unique() && !moved {
            writes.extend(added.into_iter().map(addition));
        } else if !added.is_empty() {
            self.postpone(at, &added, after.values(&numbers)).await?;
        }
        self.env.txn.write(self.table.tree(index), writes).await.sql()
    }

    pub async fn delete(&mut self, old: &Batch) -> Result<()> {
        let (env, table) = (self.env, self.table);
        if table.primary().is_none() {
            // A rollback can bring these rows back, so the counter must first have passed their ids.
            env.row_ids(table).await?;
        }
        self.watcher.deleting(old).await?;
        let keys = || (0..old.len()).map(|row| row_key(old.column(table.columns.len()), row));
        self.remember(Key::Old, keys())?;
        let writes = keys().map(|key| Write::Delete { key: Bytes::copy_from_slice(key) }).collect();
        env.txn.write(table.rows(), writes).await.sql()?;
        for (at, index) in table.indexes.iter().enumerate().filter(|(at, _)| !self.is_primary(*at))
        {
            let keys = old.column(table.columns.len());
            let entries = self.indexed(at, old).await?.entries(|row| row_key(keys, row));
            let writes = entries.into_bytes().map(|(key, _)| Write::Delete { key }).collect();
            env.txn.write(table.tree(index), writes).await.sql()?;
        }
        Ok(())
    }

    async fn postpone(
        &mut self,
        at: usize,
        entries: &[(Bytes, Bytes)],
        values: Batch,
    ) -> Result<()> {
        let column = |part: fn(&(Bytes, Bytes)) -> &Bytes| {
            Column::from_values(
                Type::Bytea,
                entries.iter().map(|entry| ValueRef::Bytes(part(entry))),
            )
        };
        let mut columns = vec![column(|entry| &entry.0), column(|entry| &entry.1)];
        columns.extend(values.into_columns());
        let spool = self.postponed.entry(at).or_insert_with(|| Spool::new(self.env));
        spool.push(Batch::new(columns, entries.len())).await
    }

    /// Gives the rows that have been updated their new keys.
    pub async fn take_new_keys(&mut self) -> Result<()> {
        let (env, table) = (self.env, self.table);
        while let Some((at, mut spool)) = self.postponed.pop_first() {
            let (index, mut batches) = (&table.indexes[at], spool.drain());
            while let Some(batch) = batches.try_next().await? {
                let part = |column, row| Bytes::copy_from_slice(row_key(batch.column(column), row));
                let writes = (0..batch.len()).map(|row| addition((part(0, row), part(1, row))));
                match Box::pin(env.txn.write(table.tree(index), writes.collect())).await {
                    Err(kv::Error::Duplicate(row)) => {
                        let values = Batch::new(batch.columns()[2..].to_vec(), batch.len());
                        return Err(duplicate(env, table, index, &values, row));
                    }
                    outcome => outcome.sql()?,
                }
                env.pause(batch.len()).await;
            }
        }
        Ok(())
    }

    /// Leaves what other rows must meet to the statement's end.
    pub async fn finish(mut self) -> Result<()> {
        self.take_new_keys().await?;
        self.watcher.finish();
        Ok(())
    }

    pub async fn indexed<'b>(&self, at: usize, rows: &'b Batch) -> Result<Indexed<'b>>
    where
        'a: 'b,
    {
        let table = self.table;
        Indexed::new(self.env, table, &table.indexes[at], &self.rules.indexes[at], rows).await
    }

    pub fn is_primary(&self, at: usize) -> bool {
        at == 0 && self.table.primary().is_some()
    }

    fn remember<'k>(&self, kind: Key, keys: impl Iterator<Item = &'k [u8]>) -> Result<()> {
        match self.remembers {
            true => self.env.state.changes.written.add(self.env, self.table, kind, keys),
            false => Ok(()),
        }
    }
}

/// An entry with no value has its row's key in its own, and so cannot collide. It is written
/// without being looked for, which saves a tick.
fn addition((key, value): (Bytes, Bytes)) -> Write {
    if value.is_empty() { Write::Create { key, value } } else { Write::Insert { key, value } }
}

/// `values` are the columns of the index's key.
pub fn duplicate(env: Env, table: &Table, index: &Index, values: &Batch, row: usize) -> Error {
    let (name, key) = (&index.name, describe_key(env, table, index, values, row));
    let error =
        error!(UNIQUE_VIOLATION, "duplicate key value violates unique constraint \"{name}\"");
    violation(env, table, error).with_detail(format!("{key} already exists.")).with_constraint(name)
}
