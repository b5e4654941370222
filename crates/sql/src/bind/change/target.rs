//! What a statement names as the thing to change.

use deadpan_syntax::ast;
use deadpan_types::{Result, bail};

use crate::{
    bind::{Binder, scope::Scope},
    catalog::TableColumn,
    expr::Expr,
    logical::TableRef,
};

pub struct Target {
    pub stored: TableRef,
    /// What its rows meet.
    pub conditions: Vec<Expr>,
}

impl Binder<'_> {
    pub(in crate::bind) fn target(&mut self, target: &ast::Target) -> Result<(Target, Scope)> {
        let stored = self.table_ref(self.catalog.table(&target.table)?);
        let name = target.alias.as_ref().unwrap_or(&target.table.name);
        let scope = Scope::of(self.stored_table(&stored, name));
        Ok((Target { stored, conditions: Vec::new() }, scope))
    }
}

impl Target {
    pub fn column(&self, position: usize) -> &TableColumn {
        &self.stored.table.columns[position]
    }

    pub fn position(&self, name: &str) -> Result<usize> {
        self.stored.table.column(name)
    }

    /// The stored columns behind a list of names, or behind all the columns if it is empty.
    pub fn positions(&self, names: &[String]) -> Result<Vec<usize>> {
        if names.is_empty() {
            return Ok((0..self.stored.table.columns.len()).collect());
        }
        let mut positions = Vec::new();
        for name in names {
            let position = self.position(name)?;
            if positions.contains(&position) {
                bail!(DUPLICATE_COLUMN, "column \"{name}\" specified more than once");
            }
            positions.push(position);
        }
        Ok(positions)
    }
}
