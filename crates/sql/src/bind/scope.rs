//! The names that an expression can see.

use std::sync::Arc;

use deadpan_types::{Error, Result, Typmod, bail, error};

use super::Binder;
use crate::{
    expr::{ColumnId, Expr},
    logical::{AggregateCall, TableRef},
};

#[derive(Clone)]
pub struct ScopeColumn {
    pub name: Arc<str>,
    pub expr: Expr,
    pub typmod: Typmod,
}

/// One FROM item.
pub struct ScopeTable {
    pub name: String,
    pub columns: Vec<ScopeColumn>,
    /// `None` unless it is a stored table.
    pub stored: Option<TableRef>,
    /// Whether an outer join may fill it with NULLs.
    pub nullable: bool,
}

#[derive(Default)]
pub struct Scope {
    pub tables: Vec<ScopeTable>,
    /// What `*` and unqualified names see. USING makes this differ from the tables' columns.
    pub columns: Vec<ScopeColumn>,
}

/// The state of one query while its expressions are bound.
pub struct Level {
    pub scope: Scope,
    /// Columns before this one belong to enclosing queries.
    pub first_column: ColumnId,
    /// Names the clause being bound, if aggregates are not allowed in it.
    pub clause: Option<&'static str>,
    pub aggregates: Vec<(ColumnId, AggregateCall)>,
    /// The set-returning call in the select list.
    pub expansion: Option<super::call::Expansion>,
}

impl Scope {
    pub fn of(table: ScopeTable) -> Scope {
        Scope { columns: table.columns.clone(), tables: vec![table] }
    }

    pub fn extend(&mut self, other: Scope) -> Result<()> {
        if let Some(twice) = other.tables.iter().find(|table| self.table(&table.name).is_some()) {
            bail!(DUPLICATE_ALIAS, "table name \"{}\" specified more than once", twice.name);
        }
        self.tables.extend(other.tables);
        self.columns.extend(other.columns);
        Ok(())
    }

    pub fn table(&self, name: &str) -> Option<&ScopeTable> {
        self.tables.iter().find(|table| table.name == name)
    }
}

pub fn find_column(columns: &[ScopeColumn], name: &str) -> Result<Option<usize>> {
    let mut found = (0..columns.len()).filter(|&i| *columns[i].name == *name);
    match (found.next(), found.next()) {
        (_, Some(_)) => bail!(AMBIGUOUS_COLUMN, "column reference \"{name}\" is ambiguous"),
        (first, None) => Ok(first),
    }
}

impl Binder<'_> {
    /// Binds something in a new innermost level, and hands the level back.
    pub(super) fn in_level<T>(
        &mut self,
        scope: Scope,
        first_column: ColumnId,
        clause: Option<&'static str>,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Level)> {
        self.levels.push(Level {
            scope,
            first_column,
            clause,
            aggregates: Vec::new(),
            expansion: None,
        });
        let bound = bind(self);
        let level = self.levels.pop().expect("pushed above");
        Ok((bound?, level))
    }

    /// Binds something that sees only enclosing queries.
    pub(super) fn without_from<T>(
        &mut self,
        clause: &'static str,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        Ok(self.in_level(Scope::default(), self.next_column(), Some(clause), bind)?.0)
    }

    pub(super) fn in_clause<T>(
        &mut self,
        clause: &'static str,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer = self.level().clause.replace(clause);
        let bound = bind(self);
        self.level().clause = outer;
        bound
    }

    pub(super) fn level(&mut self) -> &mut Level {
        self.levels.last_mut().expect("expressions are bound in a level")
    }

    pub(super) fn scope_table(&self, name: &str) -> Result<&ScopeTable> {
        let found = self.levels.iter().rev().find_map(|level| level.scope.table(name));
        found.ok_or_else(|| {
            error!(UNDEFINED_TABLE, "missing FROM-clause entry for table \"{name}\"")
        })
    }

    pub(super) fn scope_column(&self, table: Option<&str>, name: &str) -> Result<&ScopeColumn> {
        if let Some(table) = table {
            let columns = &self.scope_table(table)?.columns;
            let found = find_column(columns, name)?.map(|i| &columns[i]);
            return found.ok_or_else(|| no_column(name, &format!("{table}.{name}")));
        }
        for level in self.levels.iter().rev() {
            if let Some(i) = find_column(&level.scope.columns, name)? {
                return Ok(&level.scope.columns[i]);
            }
        }
        match self.scope_table(name) {
            Ok(_) => Err(Error::unsupported("a whole row as a value")),
            Err(_) => Err(no_column(name, &format!("\"{name}\""))),
        }
    }
}

fn no_column(name: &str, shown: &str) -> Error {
    if ["ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"].contains(&name) {
        return Error::unsupported(format!("the system column \"{name}\""));
    }
    error!(UNDEFINED_COLUMN, "column {shown} does not exist")
}
