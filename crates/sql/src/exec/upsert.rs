//! INSERT ... ON CONFLICT.

use deadpan_kv::{Bytes, Columns, LockMode, MAX_KEY, Wait};
use deadpan_types::{Batch, Column, Result, Type, Value, bail};

use super::{Env, key_table::KeyTable, write};
use crate::{
    catalog::{Index, IndexKind, Table},
    change::OnConflict,
    error::IntoSql,
    memory::Reservation,
};

pub struct Upsert<'a, 'r> {
    env: Env<'a, 'r>,
    table: &'a Table,
    clause: &'a OnConflict,
    /// For DO UPDATE: the arbiter keys of the rows written so far.
    written: KeyTable,
    memory: Reservation<'r>,
}

impl<'a, 'r> Upsert<'a, 'r> {
    pub fn new(env: Env<'a, 'r>, table: &'a Table, clause: &'a OnConflict) -> Self {
        Upsert { env, table, clause, written: KeyTable::default(), memory: env.reservation() }
    }

    /// Returns the rows that were inserted or updated.
    pub async fn write(&mut self, rows: Batch) -> Result<Batch> {
        let (env, table) = (self.env, self.table);
        self.lock_keys(&rows).await?;
        let mut results = Vec::new();
        for row in 0..rows.len() {
            let proposed = rows.slice(row..row + 1);
            let result = match self.existing(&proposed).await? {
                None => write::insert(env, table, &proposed).await.map(|()| Some(proposed))?,
                Some(key) => self.update(key, proposed).await?,
            };
            if let Some(result) = result {
                self.remember(&result)?;
                results.push(result);
            }
            env.pause(64).await;
        }
        let types: Vec<_> = table.columns.iter().map(|column| column.ty.ty).collect();
        Ok(Batch::concat(&types, &results))
    }

    /// Keeps others from taking the keys of the rows that may be written, and brings the pages of
    /// all the keys in at once.
    async fn lock_keys(&self, rows: &Batch) -> Result<()> {
        let (env, table) = (self.env, self.table);
        let (mut wanted, mut skipped) = (Vec::new(), vec![false; rows.len()]);
        for &arbiter in &self.clause.arbiters {
            let index = &table.indexes[arbiter];
            let keyed =
                (0..rows.len()).filter_map(|row| Some((row, unique_key(index, rows, row)?)));
            let (owners, keys): (Vec<_>, Vec<_>) = keyed.unzip();
            let view = env.view.untracked();
            let found = view.get(table.tree(index), &keys, Columns::of([])).await.sql()?;
            if self.clause.update.is_none() {
                (0..found.len()).for_each(|i| skipped[owners[found.source(i)]] = true);
            }
            wanted.push((table.tree(index), owners, keys));
        }
        for (tree, owners, keys) in wanted {
            let written = owners.into_iter().zip(keys).filter(|&(row, _)| !skipped[row]);
            let keys: Vec<_> = written.map(|(_, key)| key).collect();
            if !keys.is_empty() {
                env.txn.lock_rows(tree, &keys, LockMode::Exclusive, Wait::Block).await.sql()?;
            }
        }
        Ok(())
    }

    /// The key of a row that the proposed one collides with.
    async fn existing(&self, proposed: &Batch) -> Result<Option<Bytes>> {
        for &arbiter in &self.clause.arbiters {
            let index = &self.table.indexes[arbiter];
            let Some(key) = unique_key(index, proposed, 0) else { continue };
            if self.written.find(&tagged(arbiter, &key)).is_some() {
                bail!(
                    CARDINALITY_VIOLATION,
                    "ON CONFLICT DO UPDATE command cannot affect row a second time"
                );
            }
            let view = self.env.txn.latest();
            let found = view.get(self.table.tree(index), &[&key], Columns::of([])).await.sql()?;
            if !found.is_empty() {
                let is_primary = index.kind == IndexKind::Primary;
                return Ok(Some(if is_primary {
                    key
                } else {
                    Bytes::copy_from_slice(found.value(0))
                }));
            }
        }
        Ok(None)
    }

    async fn update(&self, key: Bytes, proposed: Batch) -> Result<Option<Batch>> {
        let Some((assignment, conditions)) = &self.clause.update else { return Ok(None) };
        let (env, table, keys) = (self.env, self.table, [key]);
        env.txn.lock_rows(table.rows(), &keys, LockMode::Exclusive, Wait::Block).await.sql()?;
        let found = env.txn.latest().get(table.rows(), &keys, Columns::ALL).await.sql()?;
        let all: Vec<_> = (0..table.columns.len()).collect();
        let mut source = table.codec.decode((0..found.len()).map(|i| found.value(i)), &all)?;
        if source.is_empty() {
            bail!(DATA_CORRUPTED, "an index of \"{}\" points to a missing row", table.name);
        }
        source.push_column(Column::constant(Type::Bytea, Value::Bytes(keys[0][..].into()), 1));
        proposed.into_columns().into_iter().for_each(|column| source.push_column(column));
        if env.passing(conditions, &source).await?.is_empty() {
            return Ok(None);
        }
        let new = write::new_rows(env, table, &assignment.row, &source).await?;
        write::update(env, table, &source, &new, &assignment.assigned).await?;
        Ok(Some(new))
    }

    fn remember(&mut self, row: &Batch) -> Result<()> {
        if self.clause.update.is_some() {
            for &arbiter in &self.clause.arbiters {
                if let Some(key) = unique_key(&self.table.indexes[arbiter], row, 0) {
                    self.written.insert(&tagged(arbiter, &key));
                }
            }
        }
        self.memory.require(self.written.byte_size())
    }
}

/// `None` if nothing can collide with the row. A key that is too long fails when it is written.
fn unique_key(index: &Index, rows: &Batch, row: usize) -> Option<Bytes> {
    let mut key = Vec::new();
    index.encode_columns(rows, row, &mut key);
    (index.excludes_others(rows, row) && key.len() <= MAX_KEY).then(|| key.into())
}

fn tagged(arbiter: usize, key: &[u8]) -> Vec<u8> {
    [&(arbiter as u32).to_le_bytes(), key].concat()
}
