//! Turns the writes to one table into tasks.

use deadpan_kv::LockMode;
use deadpan_types::{Batch, Result, row::RowCodec};

use super::{Agenda, Duty, count_nulls, distinct, identities, link::Link, select};
use crate::{
    catalog::{Deferral, KeyAction, Oid, Table},
    error::IntoSql,
    exec::{Env, subset},
};

pub struct Watcher<'a, 'r> {
    env: Env<'a, 'r>,
    table: &'a Table,
    /// Comes first, since another row's children may follow it to a key that a delete has freed.
    after_deletes: Agenda,
    agenda: Agenda,
}

/// Rows that are written, after the rows that they replace.
#[derive(Clone, Copy)]
struct Update<'b> {
    old: &'b Batch,
    new: &'b Batch,
    assigned: &'b [usize],
}

impl<'a, 'r> Watcher<'a, 'r> {
    pub fn new(env: Env<'a, 'r>, table: &'a Table) -> Self {
        Watcher { env, table, after_deletes: Agenda::default(), agenda: Agenda::default() }
    }

    pub async fn inserted(&mut self, rows: &Batch) -> Result<()> {
        if self.has_own_keys() { Box::pin(self.keys_given(rows, None)).await } else { Ok(()) }
    }

    /// Comes before the write, so that a row is not locked while this waits for its children.
    pub async fn updating(&mut self, old: &Batch, new: &Batch, assigned: &[usize]) -> Result<()> {
        let (update, indexes) = (Update { old, new, assigned }, &self.table.indexes);
        if indexes
            .iter()
            .any(|index| index.is_unique() && assigned.iter().any(|&at| index.covers(at)))
        {
            Box::pin(self.keys_removed(old, Some(update))).await?;
        }
        if self.has_own_keys() {
            Box::pin(self.keys_given(new, Some(update))).await?;
        }
        Ok(())
    }

    /// Also comes before the write.
    pub async fn deleting(&mut self, old: &Batch) -> Result<()> {
        Box::pin(self.keys_removed(old, None)).await
    }

    pub fn finish(self) {
        for agenda in [self.after_deletes, self.agenda] {
            if !agenda.0.is_empty() {
                self.env.state.changes.agendas.lock().push(agenda);
            }
        }
    }

    fn has_own_keys(&self) -> bool {
        !self.table.foreign_keys.is_empty()
            || self.table.indexes.iter().any(|index| index.deferral() != Deferral::NotDeferrable)
    }

    /// The table as a child, and its deferrable keys.
    async fn keys_given(&mut self, rows: &Batch, update: Option<Update<'_>>) -> Result<()> {
        let (env, table) = (self.env, self.table);
        for key in &table.foreign_keys {
            let Some(given) = changed(rows, update, &table.positions(&key.columns)) else {
                continue;
            };
            let link = Link::of(&env.catalog, table, key)?;
            let values =
                link.wanted_keys(select(&given, link.child_columns.clone()), &env.context)?;
            if !values.is_empty() {
                env.txn.lock_table(link.parent.number, LockMode::Shared).await.sql()?;
                self.note(key.oid, Duty::FindParents, &values).await?;
            }
        }
        for index in
            table.indexes.iter().filter(|index| index.deferral() != Deferral::NotDeferrable)
        {
            let columns: Vec<_> = index.columns.iter().map(|&(at, _)| at).collect();
            if let Some((key, given)) =
                index.constraint.as_ref().zip(changed(rows, update, &columns))
            {
                let values = distinct(select(&given, columns), |values, row| {
                    index.nulls_not_distinct || count_nulls(values, row) == 0
                });
                self.note(key.oid, Duty::FindNoDuplicates, &values).await?;
            }
        }
        Ok(())
    }

    /// The table as a parent.
    async fn keys_removed(&mut self, old: &Batch, update: Option<Update<'_>>) -> Result<()> {
        let (env, table) = (self.env, self.table);
        for (child, key) in env.state.run.catalog.referencing(table.oid) {
            let link = Link::new(child, key, table)?;
            let mut values = select(old, link.parent_columns.clone());
            let mut rows = update.map_or_else(|| all(old), |u| u.rewritten(&link.parent_columns));
            rows.retain(|&row| count_nulls(&values, row as usize) == 0);
            if rows.is_empty() {
                continue;
            }
            let duty = match (update, update.map_or(key.on_delete, |_| key.on_update)) {
                (_, KeyAction::NoAction) => Duty::FindNoOrphans,
                (_, KeyAction::Restrict) => Duty::FindNoChildren,
                (None, _) => Duty::FollowDelete,
                (Some(Update { new, .. }), _) => {
                    link.parent_columns
                        .iter()
                        .for_each(|&at| values.push_column(new.column(at).clone()));
                    Duty::FollowUpdate
                }
            };
            let values = subset(values, &rows);
            let keys: Vec<_> = (0..values.len()).map(|row| link.parent_key(&values, row)).collect();
            env.txn.lock_table(child.number, LockMode::Shared).await.sql()?;
            env.txn.lock_presence(link.parent_tree(), &keys, LockMode::Exclusive).await.sql()?;
            let agenda = if update.is_some() { &mut self.agenda } else { &mut self.after_deletes };
            agenda.keys(key.oid, duty).push(&env.engine.kv, &values).await?;
        }
        Ok(())
    }

    async fn note(&mut self, constraint: Oid, duty: Duty, keys: &Batch) -> Result<()> {
        if keys.is_empty() {
            return Ok(());
        }
        self.agenda.keys(constraint, duty).push(&self.env.engine.kv, keys).await
    }
}

/// Conflicts now, and not after the rows have come, if a parent's definition has changed.
pub async fn lock_parents(env: Env<'_, '_>, table: &Table) -> Result<()> {
    for key in &table.foreign_keys {
        let parent = Link::of(&env.catalog, table, key)?.parent.number;
        env.txn.lock_table(parent, LockMode::Shared).await.sql()?;
    }
    Ok(())
}

impl Update<'_> {
    /// The rows that now have other values in the columns.
    fn changed(self, columns: &[usize]) -> Vec<u32> {
        if !columns.iter().any(|at| self.assigned.contains(at)) {
            return Vec::new();
        }
        let [old, new] =
            [self.old, self.new].map(|rows| identities(&select(rows, columns.to_vec())));
        (0..old.len() as u32)
            .filter(|&row| old.get(row as usize) != new.get(row as usize))
            .collect()
    }

    /// Those, and the rows that have equal values in another form, such as 1.00 for 1.0.
    fn rewritten(self, columns: &[usize]) -> Vec<u32> {
        if !columns.iter().any(|at| self.assigned.contains(at)) {
            return Vec::new();
        }
        let sides = [self.old, self.new].map(|rows| select(rows, columns.to_vec()));
        let codec = RowCodec::new(sides[0].columns().iter().map(|column| column.ty().into()));
        let (mut rows, mut forms) = (all(self.new), [Vec::new(), Vec::new()]);
        rows.retain(|&row| {
            for (side, form) in sides.iter().zip(&mut forms) {
                form.clear();
                codec.encode(side.columns(), row as usize, form);
            }
            forms[0] != forms[1]
        });
        rows
    }
}

/// The new rows whose values in the columns are new, if there are any.
fn changed(rows: &Batch, update: Option<Update>, columns: &[usize]) -> Option<Batch> {
    let changed = update.map_or_else(|| all(rows), |update| update.changed(columns));
    (!changed.is_empty()).then(|| subset(rows.clone(), &changed))
}

fn all(rows: &Batch) -> Vec<u32> {
    (0..rows.len() as u32).collect()
}
