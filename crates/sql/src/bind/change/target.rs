//! What a statement names as the thing to change: a table, or a view that only picks from one.

use std::sync::Arc;

use deadpan_syntax::ast;
use deadpan_types::{Result, bail, error};
use hashbrown::HashMap;

use crate::{
    bind::{Binder, scope::Scope},
    catalog::{Relation, TableColumn},
    expr::{ColumnId, Expr},
    logical::{Rel, TableRef},
};

pub struct Target {
    pub stored: TableRef,
    /// What a view's rows meet.
    pub conditions: Vec<Expr>,
    name: String,
    /// Each with the stored column that it is, unless a view computes it.
    columns: Vec<(Arc<str>, Option<usize>)>,
}

/// A relation in terms of the one table that it reads.
#[derive(Default)]
struct Flattened {
    conditions: Vec<Expr>,
    computed: HashMap<ColumnId, Expr>,
}

impl Binder<'_> {
    pub(in crate::bind) fn target(&mut self, target: &ast::Target) -> Result<(Target, Scope)> {
        let name = target.table.name.clone();
        if let Relation::Sequence(_) = self.catalog.relation(&target.table)? {
            bail!(WRONG_OBJECT_TYPE, "cannot change sequence \"{name}\"");
        }
        let (read, mut flat) = (self.found.tables.len(), Flattened::default());
        let (rel, mut scope) = self.catalog_item(&target.table)?;
        let stored = flat.add(rel).ok_or_else(|| {
            error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "cannot change view \"{name}\"").with_detail(
                "Only a view that picks rows and columns from one table can be changed.",
            )
        })?;
        // An insert does not read it.
        self.found.tables.remove(read);
        if let Some(alias) = &target.alias {
            (scope.name, scope.schema) = (alias.clone(), None);
        }
        scope.columns.iter_mut().for_each(|column| flat.expand(&mut column.expr));
        let position = |expr: &Expr| stored.position(expr.as_column()?);
        let columns = scope.columns.iter().map(|c| (c.name.clone(), position(&c.expr))).collect();
        Ok((Target { stored, conditions: flat.conditions, name, columns }, Scope::of(scope)))
    }

    /// Whether each of a relation's columns can be assigned to. It is empty if no row can change.
    pub fn assignable_columns(&mut self, table: ast::Name) -> Vec<bool> {
        let target = self.target(&ast::Target { table, alias: None });
        let columns = target.into_iter().flat_map(|(target, _)| target.columns);
        columns.map(|(_, stored)| stored.is_some()).collect()
    }
}

impl Flattened {
    fn add(&mut self, rel: Rel) -> Option<TableRef> {
        match rel {
            Rel::Scan(table) => Some(table),
            Rel::Sort { input, .. } => self.add(*input),
            Rel::Filter { input, mut conditions } => {
                let table = self.add(*input)?;
                conditions.iter_mut().for_each(|condition| self.expand(condition));
                self.conditions.append(&mut conditions);
                Some(table)
            }
            Rel::Map { input, columns } => {
                let table = self.add(*input)?;
                for (id, mut expr) in columns {
                    self.expand(&mut expr);
                    self.computed.insert(id, expr);
                }
                Some(table)
            }
            _ => None,
        }
    }

    fn expand(&self, expr: &mut Expr) {
        expr.replace(&mut |part| self.computed.get(&part.as_column()?).cloned());
    }
}

impl Target {
    pub fn column(&self, position: usize) -> &TableColumn {
        &self.stored.table.columns[position]
    }

    pub fn position(&self, name: &str) -> Result<usize> {
        let relation = &self.name;
        match self.columns.iter().find(|column| *column.0 == *name) {
            Some(&(_, Some(position))) => Ok(position),
            Some(_) => bail!(
                FEATURE_NOT_SUPPORTED,
                "cannot change column \"{name}\" of view \"{relation}\""
            ),
            None => bail!(
                UNDEFINED_COLUMN,
                "column \"{name}\" of relation \"{relation}\" does not exist"
            ),
        }
    }

    /// The stored columns behind a list of names, or behind up to `most` columns if it is empty.
    pub fn positions(&self, names: &[String], most: usize) -> Result<Vec<usize>> {
        let (mut positions, mut is_named) =
            (Vec::new(), vec![false; self.stored.table.columns.len()]);
        let unlisted = self.columns.iter().take(if names.is_empty() { most } else { 0 });
        let unlisted = unlisted.map(|(name, position)| (&**name, *position));
        for (name, known) in names.iter().map(|name| (name.as_str(), None)).chain(unlisted) {
            let position = known.map_or_else(|| self.position(name), Ok)?;
            if std::mem::replace(&mut is_named[position], true) {
                bail!(DUPLICATE_COLUMN, "column \"{name}\" specified more than once");
            }
            positions.push(position);
        }
        Ok(positions)
    }

    /// How many of its first columns are stored ones.
    pub fn leading_stored(&self) -> usize {
        self.columns.iter().take_while(|column| column.1.is_some()).count()
    }
}
