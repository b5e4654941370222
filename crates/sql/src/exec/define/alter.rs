//! ALTER: the order of its actions, and those that apply to several kinds of object.

use deadpan_syntax::ast::{Alteration, ColumnAlteration, Kind, Name};
use deadpan_types::{Error, Result, bail};

use super::{
    Definer,
    column::{check_name, column_exists},
    constraint::{in_order, no_constraint},
    database::check_schema_name,
    naming::{Found, is_absence},
    options,
    removal::Behavior,
    vanished,
};
use crate::catalog::{self, Header, Object, Oid, Space, already_exists};

/// Actions run in these passes, whatever order they were written in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Pass {
    Drop,
    Retype,
    AddColumn,
    Column,
    AddConstraint,
    Other,
}

fn pass(action: &Alteration) -> Pass {
    use {Alteration::*, ColumnAlteration::*};
    match action {
        DropColumn { .. }
        | DropConstraint { .. }
        | Column(_, DropDefault | DropNotNull | DropIdentity { .. } | DropExpression { .. }) => {
            Pass::Drop
        }
        SetType(_) => Pass::Retype,
        AddColumn { .. } => Pass::AddColumn,
        Column(..) => Pass::Column,
        AddConstraint(_) => Pass::AddConstraint,
        _ => Pass::Other,
    }
}

impl Definer<'_> {
    pub(super) async fn alter(
        &mut self,
        kind: Kind,
        name: &Name,
        if_exists: bool,
        actions: &[Alteration],
    ) -> Result<()> {
        let found = match self.find(kind, name) {
            Ok(found) => found,
            Err(error) => return self.skip_or_fail(if_exists && is_absence(&error), error),
        };
        let renames = matches!(actions, [Alteration::Rename(_) | Alteration::RenameColumn { .. }]);
        if kind != Kind::Table && !(kind == Kind::Index && renames) {
            found.expect(kind, name)?;
        }
        if found.kind == Kind::Table {
            // Checks that are waiting know nothing by name.
            match renames
                || matches!(
                    actions,
                    [Alteration::RenameConstraint { .. } | Alteration::SetSchema(_)]
                ) {
                true => self.lock(found.oid).await?,
                false => self.take(found.oid).await?,
            };
        }
        let (mut retypes, mut constraints) = (Vec::new(), Vec::new());
        for current in [
            Pass::Drop,
            Pass::Retype,
            Pass::AddColumn,
            Pass::Column,
            Pass::AddConstraint,
            Pass::Other,
        ] {
            for action in actions.iter().filter(|action| pass(action) == current) {
                match (action, found.kind) {
                    (Alteration::SetType(retype), Kind::Table) => retypes.push(retype),
                    (Alteration::AddConstraint(new), Kind::Table) => constraints.push(new.clone()),
                    (
                        Alteration::AddColumn { column, constraints: own, if_not_exists },
                        Kind::Table,
                    ) => {
                        if self.add_column(found.oid, column, *if_not_exists).await? {
                            constraints.extend(own.iter().cloned());
                        }
                    }
                    _ => self.act(found, name, action).await?,
                }
            }
            if current == Pass::Retype && !retypes.is_empty() {
                self.retype(found.oid, &retypes).await?;
            }
            if current == Pass::AddConstraint {
                for constraint in in_order(constraints.drain(..)) {
                    self.add_constraint(found.oid, &constraint).await?;
                }
            }
        }
        Ok(())
    }

    async fn act(
        &mut self,
        Found { oid, kind }: Found,
        name: &Name,
        action: &Alteration,
    ) -> Result<()> {
        use Alteration::*;
        match (action, kind) {
            (Rename(to), Kind::Index) => self.rename_index(oid, to),
            (Rename(to), _) => self.rename(oid, to).await,
            (SetSchema(schema), _) if kind != Kind::Index => self.set_schema(oid, schema),
            // An index always has its table's owner.
            (SetOwner(role), Kind::Index) => self.role(role).map(drop),
            (SetOwner(role), _) => {
                let owner = self.role(role)?;
                self.change_headers(oid, |header| header.owner = owner)
            }
            (RenameColumn { from, to }, Kind::Table) => {
                let mut table = self.draft(oid)?;
                let at = table.column(from)?;
                check_name(to)?;
                if table.find_column(to).is_some() {
                    return Err(column_exists(&table.name, to));
                }
                table.columns[at].name.clone_from(to);
                self.editor.save(table)
            }
            (RenameColumn { from, to }, Kind::View) => {
                let (mut view, at) = self.view_column(oid, from)?;
                if view.columns.iter().any(|column| column.name == *to) {
                    return Err(column_exists(&view.name, to));
                }
                view.columns[at].name.clone_from(to);
                self.editor.save(view)
            }
            (RenameConstraint { from, to }, Kind::Table) => self.rename_constraint(oid, from, to),
            (DropColumn { name, if_exists, cascade }, Kind::Table) => {
                self.drop_column(oid, name, *if_exists, *cascade).await
            }
            (Column(name, action), Kind::Table) => self.alter_column(oid, name, action).await,
            (
                Column(_, ColumnAlteration::SetDefault(_) | ColumnAlteration::DropDefault),
                Kind::View,
            ) => Err(Error::unsupported("a default in a view")),
            (DropConstraint { name, if_exists, cascade }, Kind::Table) => {
                let table = self.table(oid)?;
                match table.constraint(name) {
                    Some(found) => {
                        self.drop(vec![found.oid().into()], Behavior::of(*cascade)).await
                    }
                    None => self.skip_or_fail(*if_exists, no_constraint(&table, name)),
                }
            }
            (ValidateConstraint(name), Kind::Table) => self.validate_constraint(oid, name).await,
            (SetDeferral(name, deferral), Kind::Table) => {
                self.set_deferral(oid, name, *deferral).await
            }
            (SetUnlogged(unlogged), Kind::Table) => self.set_unlogged(oid, *unlogged),
            (SetOptions(settings) | ResetOptions(settings), Kind::Table | Kind::Index) => {
                let (mut table, at) = match kind {
                    Kind::Index => self.index_draft(oid).map(|(table, at)| (table, Some(at)))?,
                    _ => (self.draft(oid)?, None),
                };
                let list = if let Some(at) = at {
                    &mut table.indexes[at].options
                } else {
                    &mut table.options
                };
                options::reset(list, settings);
                if matches!(action, SetOptions(_)) {
                    *list = options::set(std::mem::take(list), settings, kind)?;
                }
                self.editor.save(table)
            }
            (SetOptions(_) | ResetOptions(_), Kind::View) => {
                Err(Error::unsupported("an option of a view"))
            }
            (&SetUnlogged(unlogged), Kind::Sequence) => {
                self.editor.save(catalog::Sequence { unlogged, ..self.sequence_draft(oid)? })
            }
            (Sequence(options), Kind::Sequence) => self.alter_sequence(oid, options).await,
            (AddLabel { label, place, if_not_exists }, Kind::Type) => {
                self.add_label(oid, label, place.as_ref(), *if_not_exists)
            }
            (RenameLabel { from, to }, Kind::Type) => self.rename_label(oid, from, to),
            _ => bail!(
                WRONG_OBJECT_TYPE,
                "this ALTER action cannot be performed on {} \"{name}\"",
                kind.noun()
            ),
        }
    }

    pub(super) fn require_free_name(&self, parent: Oid, space: Space, name: &str) -> Result<()> {
        self.catalog()
            .named(parent, space, name)
            .map_or(Ok(()), |_| Err(already_exists(space, name)))
    }

    fn object(&self, oid: Oid) -> Result<Object> {
        self.catalog().get(oid).cloned().ok_or_else(vanished)
    }

    async fn rename(&mut self, oid: Oid, to: &str) -> Result<()> {
        let object = self.object(oid)?;
        let space = match &object {
            Object::Database(_) if oid == self.catalog().database => {
                bail!(FEATURE_NOT_SUPPORTED, "current database cannot be renamed")
            }
            Object::Database(database) => {
                let unused = self.statement.engine.require_unused(&database.name, false);
                unused.await.map(|()| Space::Database)?
            }
            Object::Schema(schema) => {
                self.require_user_schema(oid)?;
                [&*schema.name, to].into_iter().try_for_each(check_schema_name)?;
                self.require_free_name(0, Space::Schema, to).map(|()| Space::Schema)?
            }
            Object::Enum(_) => Space::Type,
            _ => Space::Relation,
        };
        self.require_free_name(object.parent, space, to)?;
        self.editor.save(object.with_header(Header { name: to.into(), ..Header::clone(&object) }))
    }

    fn set_schema(&mut self, oid: Oid, schema: &str) -> Result<()> {
        let (object, catalog) = (self.object(oid)?, self.catalog());
        if schema == "pg_temp"
            || [object.parent, catalog.require_schema(schema)?]
                .iter()
                .any(|&s| catalog.is_temporary(s))
        {
            bail!(FEATURE_NOT_SUPPORTED, "cannot move objects into or out of temporary schemas");
        }
        if matches!(&object, Object::Sequence(sequence) if sequence.owned_by.is_some()) {
            bail!(FEATURE_NOT_SUPPORTED, "cannot move an owned sequence into another schema");
        }
        let parent = self.require_user_schema(catalog.require_schema(schema)?)?;
        self.change_headers(oid, |header| header.parent = parent)
    }

    /// Changes an object, and the sequences that it owns.
    fn change_headers(&mut self, oid: Oid, change: impl Fn(&mut Header)) -> Result<()> {
        let sequences = self.owned_sequences(oid).into_iter().map(Object::from);
        for object in [self.object(oid)?].into_iter().chain(sequences) {
            let mut header = Header::clone(&object);
            change(&mut header);
            self.editor.save(object.with_header(header))?;
        }
        Ok(())
    }

    fn set_unlogged(&mut self, oid: Oid, unlogged: bool) -> Result<()> {
        let (mut table, catalog) = (self.draft(oid)?, self.catalog());
        let related: Vec<_> = match unlogged {
            true => catalog.referencing(oid).into_iter().map(|(child, _)| child).collect(),
            false => table
                .foreign_keys
                .iter()
                .filter_map(|key| catalog.table_by_oid(key.referenced_table))
                .collect(),
        };
        if catalog.is_temporary(table.parent)
            || related.iter().any(|other| other.oid != oid && other.unlogged != unlogged)
        {
            bail!(
                INVALID_TABLE_DEFINITION,
                "cannot change logged status of table \"{}\"",
                table.name
            );
        }
        table.unlogged = unlogged;
        for sequence in self.owned_sequences(oid) {
            self.editor.save(catalog::Sequence { unlogged, ..sequence })?;
        }
        self.editor.save(table)
    }
}
