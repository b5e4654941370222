//! TRUNCATE.

use deadpan_kv::{Columns, Direction, KeyRange};
use deadpan_syntax::ast::{Kind, Name};
use deadpan_types::{Result, error};

use super::Definer;
use crate::{
    catalog::{Oid, Sequence, TableDefinition},
    error::IntoSql,
};

impl Definer<'_> {
    pub(super) async fn truncate(
        &mut self,
        names: &[Name],
        cascade: bool,
        restart: bool,
    ) -> Result<()> {
        let tables = names.iter().map(|name| self.require(Kind::Table, name));
        for oid in self.with_referencing(tables.collect::<Result<_>>()?, cascade)? {
            if self.empty(oid).await? && self.table(oid)?.primary().is_none() {
                self.editor
                    .save(TableDefinition { incarnation: self.random(), ..self.draft(oid)? })?;
            }
            for old in if restart { self.owned_sequences(oid) } else { Vec::new() } {
                self.editor.save(Sequence { counter: self.random(), first: old.start, ..old })?;
            }
        }
        Ok(())
    }

    /// Says whether there were rows. A commit can replace only so many trees, so empty ones stay.
    pub(super) async fn empty(&self, table: Oid) -> Result<bool> {
        let (table, view) = (self.take(table).await?, self.editor.txn.latest().untracked());
        let mut rows =
            view.scan(table.rows(), vec![KeyRange::ALL], Direction::Forward, Columns::ALL);
        if rows.next(1).await.sql()?.is_empty() {
            return Ok(false);
        }
        for tree in table.trees() {
            self.editor.txn.clear_tree(tree).await.sql()?;
        }
        Ok(true)
    }

    /// Adds the tables whose foreign keys would be left dangling, or refuses them.
    pub(super) fn with_referencing(&mut self, named: Vec<Oid>, cascade: bool) -> Result<Vec<Oid>> {
        let catalog = self.editor.catalog.clone();
        let mut tables: hashbrown::HashSet<_> = named.iter().copied().collect();
        let mut pending = std::collections::VecDeque::from(named);
        while let Some(parent) = pending.pop_front() {
            for (child, _) in catalog.referencing(parent) {
                if !tables.insert(child.oid) {
                    continue;
                }
                let (name, parent) = (&child.name, &self.table(parent)?.name);
                if !cascade {
                    return Err(error!(
                        FEATURE_NOT_SUPPORTED,
                        "cannot truncate a table referenced in a foreign key constraint"
                    )
                    .with_detail(format!("Table \"{name}\" references \"{parent}\"."))
                    .with_hint("Truncate both at once, or use TRUNCATE ... CASCADE."));
                }
                self.notify(format!("truncate cascades to table \"{name}\""));
                pending.push_back(child.oid);
            }
        }
        let mut tables = Vec::from_iter(tables);
        tables.sort_unstable();
        Ok(tables)
    }
}
