//! The names that the catalog resolves: relations in FROM, and types.

use deadpan_syntax::ast::{Name, TypeName};
use deadpan_types::{ColumnType, Error, ObjectKind, Result, Type, bail};

use super::{Binder, scope::ScopeTable, stored::Pinning};
use crate::{
    catalog::{Relation, Space, View},
    logical::Rel,
    system,
};

impl<'a> Binder<'a> {
    fn relation(&self, name: &Name) -> Result<Relation<'a>> {
        let pinned =
            || self.context.names.find(ObjectKind::Relation, name.schema.as_deref(), &name.name);
        match self.pinning {
            Pinning::Live => self.catalog.relation(name),
            Pinning::Recording(..) => self.catalog.relation(name).and_then(|r| pinned().map(|_| r)),
            Pinning::Replaying(_) => pinned()?
                .and_then(|oid| self.catalog.relation_by_oid(oid))
                .ok_or_else(|| Error::internal("a view has outlasted what it reads")),
        }
    }

    /// A FROM item that is not a WITH query, before any alias.
    pub(super) fn catalog_item(&mut self, name: &Name) -> Result<(Rel, ScopeTable)> {
        let found =
            self.context.names.find(ObjectKind::Relation, name.schema.as_deref(), &name.name);
        if let Some(relation) = found.ok().flatten().and_then(system::relation_by_oid) {
            return self.system_item(relation);
        }
        match self.relation(name)? {
            Relation::Table(table) => {
                let row = self.table_ref(table);
                self.found.tables.push(table.clone());
                let mut scope = self.stored_table(&row, &name.name);
                let attnums = table.columns.iter().map(|column| column.attnum);
                self.pin_columns(table.oid, attnums, &mut scope);
                Ok((Rel::Scan(row), scope))
            }
            Relation::View(view) => self.view_item(view, &name.name),
            Relation::Sequence(sequence) => Ok(self.sequence_item(sequence, &name.name)),
            Relation::Index(..) => bail!(WRONG_OBJECT_TYPE, "\"{}\" is an index", name.name),
        }
    }

    fn view_item(&mut self, view: &View, name: &str) -> Result<(Rel, ScopeTable)> {
        if self.views.contains(&view.oid) {
            bail!(INVALID_OBJECT_DEFINITION, "view \"{}\" is defined by itself", view.name);
        }
        self.views.push(view.oid);
        let bound = self.replay(&view.query, |binder| binder.query(view.query.parsed()?, &[]));
        self.views.pop();
        let mut bound = bound?;
        for (field, column) in bound.fields.iter_mut().zip(&view.columns) {
            field.name.clone_from(&column.name);
        }
        let (rel, mut scope) = self.derived_item(bound, name, None)?;
        let mut table = scope.tables.remove(0);
        table.schema = self.catalog.schema(view.parent).map(|schema| schema.name.clone());
        self.pin_columns(view.oid, 1.., &mut table);
        Ok((rel, table))
    }

    pub fn column_type(&self, name: &TypeName) -> Result<ColumnType> {
        let schema = name.schema.as_deref();
        let built_in =
            schema.is_none_or(|schema| schema == "pg_catalog").then(|| Type::from_name(&name.name));
        let defined = |name| self.context.names.find(ObjectKind::Type, schema, name);
        let named = if let Some(Ok(ty)) = built_in {
            ty
        } else if let Some(oid) = defined(&name.name)? {
            Type::Enum(oid)
        } else if let Some(oid) = name.name.strip_prefix('_').map_or(Ok(None), defined)? {
            Type::Enum(oid).array_of()
        } else if self.catalog.search(Space::Type, schema, &name.name).is_some() {
            return Err(Error::unsupported("a table's row type"));
        } else {
            built_in.unwrap_or_else(|| {
                bail!(UNDEFINED_OBJECT, "type \"{}\" does not exist", name.name)
            })?
        };
        let ty = if name.is_array { named.array_of() } else { named };
        Ok(ColumnType::new(ty, ty.typmod(&name.modifiers)?))
    }
}
