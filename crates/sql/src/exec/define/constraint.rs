//! Adds, validates and renames constraints.

use deadpan_syntax::ast::{self, ConstraintKind, CreateIndex, IndexColumn, IndexKey, Name, Order};
use deadpan_types::{Error, Result, bail, error, key::SortOrder};

use super::{Definer, index::KeyKind, naming::choose_name, repeated};
use crate::{
    bind::Usage,
    catalog::{Check, Constraint, Deferral, Index, IndexKind, Oid, Space, Table, TableDefinition},
    error::IntoSql,
};

pub fn deferral(declared: ast::Deferral) -> Deferral {
    match declared {
        ast::Deferral { initially_deferred: true, .. } => Deferral::InitiallyDeferred,
        ast::Deferral { deferrable: true, .. } => Deferral::InitiallyImmediate,
        _ => Deferral::NotDeferrable,
    }
}

pub fn no_constraint(table: &TableDefinition, name: &str) -> Error {
    error!(UNDEFINED_OBJECT, "constraint \"{name}\" of relation \"{}\" does not exist", table.name)
}

fn require_free(table: &TableDefinition, name: &str) -> Result<()> {
    if table.constraint(name).is_some() {
        let table = &table.name;
        bail!(DUPLICATE_OBJECT, "constraint \"{name}\" for relation \"{table}\" already exists");
    }
    Ok(())
}

/// Each kind may rely on those before it.
pub fn in_order(constraints: impl IntoIterator<Item = ast::Constraint>) -> Vec<ast::Constraint> {
    let mut constraints = Vec::from_iter(constraints);
    constraints.sort_by_key(|constraint| match &constraint.kind {
        ConstraintKind::Check { .. } => 0,
        ConstraintKind::Key(key) if key.primary => 1,
        ConstraintKind::Key(_) | ConstraintKind::KeyOfIndex { .. } => 2,
        ConstraintKind::ForeignKey(_) => 3,
    });
    constraints
}

impl Definer<'_> {
    pub(super) async fn add_constraint(&mut self, oid: Oid, new: &ast::Constraint) -> Result<()> {
        let (table, name, deferral) =
            (self.lock(oid).await?, new.name.as_ref(), deferral(new.deferral));
        let is_index = |name: &&String| {
            matches!(new.kind, ConstraintKind::Key(_)) && self.has_relation(table.parent, name)
        };
        name.filter(|name| !is_index(name)).map(|name| require_free(&table, name)).transpose()?;
        match &new.kind {
            ConstraintKind::Key(key) => {
                let kind = KeyKind { primary: key.primary, deferral };
                let index = self.describe_index(&table, &key_index(&table, name, key)?)?;
                self.add_index(oid, index, Some(kind)).await
            }
            ConstraintKind::KeyOfIndex { primary, index } => {
                self.adopt_index(&table, name, index, KeyKind { primary: *primary, deferral }).await
            }
            ConstraintKind::Check { condition, no_inherit } => {
                let (_, condition) = self.store_expr(Some(&table), &condition.0, Usage::Check)?;
                // PostgreSQL names a check after its column, if it has just one.
                let read =
                    table.columns.iter().filter(|column| condition.reads(oid, column.attnum));
                let read: Vec<_> = read.map(|column| &column.name).collect();
                let columns = if read.len() == 1 { &read[..] } else { &[] };
                let check = Check {
                    oid: self.editor.new_oid()?,
                    name: self.constraint_name(&table, name, columns, "check"),
                    condition,
                    validated: !new.not_valid,
                    no_inherit: *no_inherit,
                    comment: None,
                };
                self.add_check(oid, check).await
            }
            ConstraintKind::ForeignKey(key) => self.add_foreign_key(&table, new, key).await,
        }
    }

    pub(super) async fn add_check(&mut self, oid: Oid, check: Check) -> Result<()> {
        let mut table = self.draft(oid)?;
        require_free(&table, &check.name)?;
        if check.validated {
            self.validate_check(&self.table(oid)?, &check).await?;
        }
        table.checks.push(check);
        table.sort_checks();
        self.editor.save(table)
    }

    pub(super) fn constraint_name(
        &self,
        table: &Table,
        given: Option<&String>,
        columns: &[impl AsRef<str>],
        label: &str,
    ) -> String {
        let is_taken = |name: &str| self.catalog().has_constraint_named(table.parent, name);
        given.cloned().unwrap_or_else(|| choose_name(&table.name, columns, label, is_taken))
    }

    /// The index is built again, because its layout may differ as a constraint's.
    async fn adopt_index(
        &mut self,
        table: &Table,
        name: Option<&String>,
        index: &str,
        kind: KeyKind,
    ) -> Result<()> {
        let Some(oid) = self.catalog().named(table.parent, Space::Relation, index) else {
            bail!(UNDEFINED_OBJECT, "index \"{index}\" does not exist");
        };
        let Some(old) = table.index(oid).filter(|old| !old.is_constraint()) else {
            bail!(
                OBJECT_NOT_IN_PREREQUISITE_STATE,
                "\"{index}\" is not an index of table \"{}\" that is free of constraints",
                table.name
            );
        };
        let is_ordinary = old.columns.iter().all(|&(_, order)| order == SortOrder::ASC)
            && old.classes.iter().all(Option::is_none);
        if old.kind != IndexKind::Unique || !old.is_plain() || !is_ordinary {
            bail!(
                WRONG_OBJECT_TYPE,
                "\"{index}\" is not a unique index on whole, ascending columns"
            );
        }
        if let Some(name) = name.filter(|&name| name != index) {
            self.notify(format!(
                "ALTER TABLE / ADD CONSTRAINT USING INDEX will rename index \"{index}\" to \"{name}\""
            ));
        }
        let mut referencing = self.catalog().referencing(table.oid).into_iter();
        if kind.deferral != Deferral::NotDeferrable
            && referencing.any(|(_, key)| key.referenced_index == oid)
        {
            return Err(Error::unsupported(
                "a deferrable constraint on an index that a foreign key uses",
            ));
        }
        let mut without = TableDefinition::clone(table);
        without.indexes.retain(|other| other.oid != oid);
        self.editor.txn.drop_tree(table.tree(old)).await.sql()?;
        let index = Index { name: name.unwrap_or(&old.name).clone(), ..old.clone() };
        self.install(&Table::new(without).into(), index, Some(kind)).await
    }

    pub(super) async fn validate_constraint(&mut self, oid: Oid, name: &str) -> Result<()> {
        let (old, mut table) = (self.table(oid)?, self.draft(oid)?);
        match old.constraint(name).ok_or_else(|| no_constraint(&old, name))? {
            Constraint::Check(check) if !check.validated => {
                self.validate_check(&old, check).await?
            }
            Constraint::Foreign(key) if !key.validated => {
                self.validate_foreign_key(&old, key).await?
            }
            Constraint::Check(_) | Constraint::Foreign(_) => return Ok(()),
            Constraint::Key(..) => {
                bail!(
                    WRONG_OBJECT_TYPE,
                    "constraint \"{name}\" is not a foreign key or check constraint"
                )
            }
        }
        table.checks.iter_mut().for_each(|check| check.validated |= check.name == name);
        table.foreign_keys.iter_mut().for_each(|key| key.validated |= key.name == name);
        self.editor.save(table)
    }

    pub(super) fn rename_constraint(&mut self, oid: Oid, from: &str, to: &str) -> Result<()> {
        let mut table = self.draft(oid)?;
        let missing = no_constraint(&table, from);
        match table.constraint(from).ok_or(missing)? {
            Constraint::Key(index, _) => return self.rename_index(index.oid, to),
            _ => require_free(&table, to)?,
        }
        table.constraint_mut(from).into_iter().for_each(|(name, _)| *name = to.into());
        table.sort_checks();
        self.editor.save(table)
    }

    pub(super) fn rename_index(&mut self, oid: Oid, to: &str) -> Result<()> {
        let (mut table, at) = self.index_draft(oid)?;
        self.require_free_name(table.parent, Space::Relation, to)?;
        if table.indexes[at].is_constraint() {
            require_free(&table, to)?;
        }
        table.indexes[at].name = to.into();
        self.editor.save(table)
    }
}

fn key_index(table: &Table, name: Option<&String>, key: &ast::Key) -> Result<CreateIndex> {
    if let Some(column) = repeated(&key.columns) {
        bail!(DUPLICATE_COLUMN, "column \"{column}\" appears twice in a constraint");
    }
    let column = |name: &String| IndexColumn {
        key: IndexKey::Column(name.clone()),
        class: None,
        order: Order::ASCENDING,
    };
    Ok(CreateIndex {
        name: name.cloned(),
        table: Name { schema: None, name: table.name.clone() },
        unique: true,
        if_not_exists: false,
        concurrently: false,
        columns: key.columns.iter().map(column).collect(),
        included: key.included.clone(),
        nulls_not_distinct: key.nulls_not_distinct,
        predicate: None,
        options: key.options.clone(),
    })
}
