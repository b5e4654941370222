//! The names that an expression can see.

use std::sync::Arc;

use deadpan_syntax::ast::Name;
use deadpan_types::{Error, Result, Typmod, bail, error};

use super::{
    Binder,
    lock::Lockable,
    window::{Definition, Window},
};
use crate::{
    expr::{ColumnId, Expr},
    logical::{AggregateCall, Expansion, TableRef},
};

#[derive(Clone)]
pub struct ScopeColumn {
    pub name: Arc<str>,
    pub expr: Expr,
    pub typmod: Typmod,
}

/// One FROM item.
#[derive(Clone)]
pub struct ScopeTable {
    pub name: String,
    /// `None` unless it goes by the name of a relation.
    pub schema: Option<String>,
    pub columns: Vec<ScopeColumn>,
    /// Found by name, but not part of `*`.
    pub hidden: Vec<ScopeColumn>,
    /// `None` unless it is a stored table.
    pub stored: Option<TableRef>,
    /// A system table's primary key.
    pub key: Vec<ColumnId>,
    pub lockable: Lockable,
    /// If an outer join may fill it with NULLs, a column that is NULL only then.
    pub present: Option<ColumnId>,
    /// Whether it is a function whose whole row is its one value.
    pub is_scalar: bool,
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
    /// Names the clause being bound, if it allows aggregates but neither windows nor sets.
    plain_clause: Option<&'static str>,
    pub aggregates: Vec<(ColumnId, AggregateCall)>,
    /// The calls of `GROUPING`, with their arguments.
    pub groupings: Vec<(ColumnId, Vec<Expr>)>,
    pub named_windows: Vec<(String, Definition)>,
    pub windows: Vec<Window>,
    pub expansions: Vec<Expansion>,
}

impl Level {
    /// Names the clause being bound, if it allows neither windows nor sets.
    pub fn restriction(&self) -> Option<&'static str> {
        self.clause.or(self.plain_clause)
    }

    pub fn is_aggregate(&self, id: ColumnId) -> bool {
        self.aggregates.iter().any(|call| call.0 == id)
            || self.groupings.iter().any(|call| call.0 == id)
    }

    pub fn is_window(&self, id: ColumnId) -> bool {
        self.windows.iter().flat_map(|window| &window.calls).any(|call| call.0 == id)
    }
}

impl ScopeColumn {
    pub fn new(name: &str, expr: Expr) -> ScopeColumn {
        ScopeColumn { name: name.into(), expr, typmod: Typmod::NONE }
    }
}

impl ScopeTable {
    pub fn new(name: &str, columns: Vec<ScopeColumn>) -> ScopeTable {
        ScopeTable {
            name: name.into(),
            schema: None,
            columns,
            hidden: Vec::new(),
            stored: None,
            key: Vec::new(),
            lockable: Lockable::Nothing,
            present: None,
            is_scalar: false,
        }
    }

    /// Relations of one name can be told apart by their schemas.
    fn clashes_with(&self, other: &ScopeTable) -> bool {
        self.name == other.name
            && self.schema.as_ref().zip(other.schema.as_ref()).is_none_or(|(a, b)| a == b)
    }
}

impl Scope {
    pub fn of(table: ScopeTable) -> Scope {
        Scope { columns: table.columns.clone(), tables: vec![table] }
    }

    pub fn extend(&mut self, other: Scope) -> Result<()> {
        let clashes = |new: &&ScopeTable| self.tables.iter().any(|old| old.clashes_with(new));
        if let Some(twice) = other.tables.iter().find(clashes) {
            bail!(DUPLICATE_ALIAS, "table name \"{}\" specified more than once", twice.name);
        }
        self.tables.extend(other.tables);
        self.columns.extend(other.columns);
        Ok(())
    }

    fn table(&self, schema: Option<&str>, name: &str) -> Result<Option<&ScopeTable>> {
        let mut found = self.tables.iter().filter(|table| {
            table.name == name && (schema.is_none() || table.schema.as_deref() == schema)
        });
        match (found.next(), found.next()) {
            (_, Some(_)) => bail!(AMBIGUOUS_ALIAS, "table reference \"{name}\" is ambiguous"),
            (first, None) => Ok(first),
        }
    }

    fn column(&self, name: &str) -> Result<Option<ScopeColumn>> {
        let hidden = self.tables.iter().flat_map(|table| &table.hidden);
        only_named(self.columns.iter().chain(hidden), name)
    }
}

fn only_named<'a>(
    columns: impl Iterator<Item = &'a ScopeColumn>,
    name: &str,
) -> Result<Option<ScopeColumn>> {
    let named: Vec<_> = columns.filter(|column| *column.name == *name).cloned().collect();
    Ok(find_column(&named, name)?.and(named.into_iter().next()))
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
            plain_clause: None,
            aggregates: Vec::new(),
            groupings: Vec::new(),
            named_windows: Vec::new(),
            windows: Vec::new(),
            expansions: Vec::new(),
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

    /// Binds something that may have aggregates, but neither window functions nor sets.
    pub(super) fn without_windows<T>(
        &mut self,
        clause: &'static str,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer = self.level().plain_clause.replace(clause);
        let bound = bind(self);
        self.level().plain_clause = outer;
        bound
    }

    /// Places a column among the levels. An aggregate of an enclosing query is newer than its level.
    pub(super) fn origin(&self, id: ColumnId) -> ColumnId {
        self.origins.get(&id).copied().unwrap_or(id)
    }

    /// Whether the column belongs to a query around the one whose first column is `first`.
    pub(super) fn is_outer(&self, id: ColumnId, first: ColumnId) -> bool {
        self.origin(id) < first
    }

    pub(super) fn level(&mut self) -> &mut Level {
        self.levels.last_mut().expect("expressions are bound in a level")
    }

    fn find_table(&self, schema: Option<&str>, name: &str) -> Result<Option<&ScopeTable>> {
        let mut found = self.levels.iter().rev().map(|level| level.scope.table(schema, name));
        found.find_map(Result::transpose).transpose()
    }

    pub(super) fn scope_table(&self, name: &Name) -> Result<&ScopeTable> {
        self.find_table(name.schema.as_deref(), &name.name)?.ok_or_else(|| {
            error!(UNDEFINED_TABLE, "missing FROM-clause entry for table \"{}\"", name.name)
        })
    }

    /// `table.*`.
    pub(super) fn table_columns(&self, table: &Name) -> Result<Vec<ScopeColumn>> {
        Ok(self.use_columns(&self.scope_table(table)?.columns))
    }

    /// Every column that a statement picks from a scope passes through here.
    pub(super) fn use_columns(&self, columns: &[ScopeColumn]) -> Vec<ScopeColumn> {
        columns.iter().for_each(|column| self.note_use(&column.expr));
        columns.to_vec()
    }

    /// A name that no column has may be that of a table, and then stands for its whole row.
    pub(super) fn scope_column(&self, table: Option<&Name>, name: &str) -> Result<ScopeColumn> {
        let found = match table {
            Some(table) => {
                let ScopeTable { columns, hidden, .. } = self.scope_table(table)?;
                only_named(columns.iter().chain(hidden), name)?
            }
            None => {
                let mut found = self.levels.iter().rev().map(|level| level.scope.column(name));
                found.find_map(Result::transpose).transpose()?
            }
        };
        match (found, table) {
            (Some(column), _) => Ok(self.use_columns(&[column]).remove(0)),
            (None, Some(table)) => Err(no_column(name, &format!("{}.{name}", table.name))),
            (None, None) => match self.find_table(None, name)? {
                Some(table) => Ok(ScopeColumn::new(name, self.whole_row(table))),
                None => Err(no_column(name, &format!("\"{name}\""))),
            },
        }
    }
}

fn no_column(name: &str, shown: &str) -> Error {
    if ["ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"].contains(&name) {
        return Error::unsupported(format!("the system column \"{name}\""));
    }
    error!(UNDEFINED_COLUMN, "column {shown} does not exist")
}
