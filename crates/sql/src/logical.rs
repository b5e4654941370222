//! What a query means, before any choice of how to run it.

use std::sync::Arc;

use deadpan_kv::{LockMode, Wait};
use deadpan_types::{Aggregate, SetFunction, Type, Typmod, key::SortOrder};

use crate::{
    catalog::Table,
    expr::{ColumnId, ColumnSet, Expr},
};

/// One column of a result.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub ty: Type,
    pub typmod: Typmod,
}

/// A relation, with the columns that are its result.
#[derive(Clone, Debug)]
pub struct Query {
    pub rel: Rel,
    pub output: Vec<ColumnId>,
}

/// All but `Aggregate`, `Union` and semi or anti joins pass their inputs' columns on.
#[derive(Clone, Debug)]
pub enum Rel {
    Scan(TableRef),
    Values {
        columns: Vec<ColumnId>,
        rows: Vec<Vec<Expr>>,
    },
    /// Repeats each row once for each result of the function.
    Expand {
        input: Box<Rel>,
        function: SetFunction,
        args: Vec<Expr>,
        column: ColumnId,
    },
    Filter {
        input: Box<Rel>,
        conditions: Vec<Expr>,
    },
    /// Adds computed columns.
    Map {
        input: Box<Rel>,
        columns: Vec<(ColumnId, Expr)>,
    },
    Join {
        kind: JoinKind,
        left: Box<Rel>,
        right: Box<Rel>,
        conditions: Vec<Expr>,
    },
    /// A key that is a plain column keeps that column's id.
    Aggregate {
        input: Box<Rel>,
        keys: Vec<(ColumnId, Expr)>,
        calls: Vec<(ColumnId, AggregateCall)>,
    },
    Sort {
        input: Box<Rel>,
        keys: Vec<(ColumnId, SortOrder)>,
    },
    /// The first of each run of rows with equal keys.
    Unique {
        input: Box<Rel>,
        keys: Vec<ColumnId>,
    },
    Limit {
        input: Box<Rel>,
        limit: Option<Expr>,
        offset: Option<Expr>,
    },
    Union {
        inputs: Vec<Query>,
        columns: Vec<ColumnId>,
    },
    Lock {
        input: Box<Rel>,
        tables: Vec<TableRef>,
        mode: LockMode,
        wait: Wait,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    /// The left rows that have a match.
    Semi,
    /// The left rows that have none.
    Anti,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AggregateCall {
    pub function: Aggregate,
    pub args: Vec<Expr>,
    pub distinct: bool,
    pub filter: Option<Expr>,
}

/// One use of a table. Its columns have consecutive ids, and the next id is the row's key.
#[derive(Clone, Debug)]
pub struct TableRef {
    pub table: Arc<Table>,
    pub first: ColumnId,
}

impl TableRef {
    pub fn column(&self, position: usize) -> ColumnId {
        ColumnId(self.first.0 + position as u32)
    }

    pub fn columns(&self) -> Vec<ColumnId> {
        (0..self.table.columns.len()).map(|position| self.column(position)).collect()
    }

    pub fn key(&self) -> ColumnId {
        self.column(self.table.columns.len())
    }

    pub fn position(&self, id: ColumnId) -> Option<usize> {
        (self.first..self.key()).contains(&id).then(|| (id.0 - self.first.0) as usize)
    }
}

impl AggregateCall {
    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.args.iter_mut().chain(&mut self.filter)
    }
}

impl Rel {
    /// One row with no columns: the input of a SELECT without FROM.
    pub fn unit() -> Rel {
        Rel::Values { columns: Vec::new(), rows: vec![Vec::new()] }
    }

    pub fn filter(self, conditions: Vec<Expr>) -> Rel {
        if conditions.is_empty() { self } else { Rel::Filter { input: Box::new(self), conditions } }
    }

    pub fn map(self, columns: Vec<(ColumnId, Expr)>) -> Rel {
        if columns.is_empty() { self } else { Rel::Map { input: Box::new(self), columns } }
    }

    pub fn join(self, kind: JoinKind, right: Rel, conditions: Vec<Expr>) -> Rel {
        Rel::Join { kind, left: Box::new(self), right: Box::new(right), conditions }
    }

    /// Sorts, and keeps the first row for each value of the first `distinct` keys.
    pub fn sort(self, keys: Vec<(ColumnId, SortOrder)>, distinct: usize) -> Rel {
        let unique: Vec<_> = keys[..distinct].iter().map(|key| key.0).collect();
        let sorted = if keys.is_empty() { self } else { Rel::Sort { input: Box::new(self), keys } };
        if distinct == 0 { sorted } else { Rel::Unique { input: Box::new(sorted), keys: unique } }
    }

    pub fn columns(&self) -> ColumnSet {
        let mut set = ColumnSet::new();
        self.add_columns_to(&mut set);
        set
    }

    fn add_columns_to(&self, set: &mut ColumnSet) {
        match self {
            Rel::Scan(table) => set.extend(table.columns().into_iter().chain([table.key()])),
            Rel::Values { columns, .. } | Rel::Union { columns, .. } => set.extend(columns),
            Rel::Aggregate { keys, calls, .. } => {
                set.extend(keys.iter().map(|key| key.0).chain(calls.iter().map(|call| call.0)));
            }
            Rel::Expand { input, column, .. } => {
                set.insert(*column);
                input.add_columns_to(set);
            }
            Rel::Map { input, columns } => {
                set.extend(columns.iter().map(|column| column.0));
                input.add_columns_to(set);
            }
            Rel::Join { kind: JoinKind::Semi | JoinKind::Anti, left, .. } => {
                left.add_columns_to(set)
            }
            Rel::Join { left, right, .. } => {
                left.add_columns_to(set);
                right.add_columns_to(set);
            }
            Rel::Filter { input, .. }
            | Rel::Sort { input, .. }
            | Rel::Unique { input, .. }
            | Rel::Limit { input, .. }
            | Rel::Lock { input, .. } => input.add_columns_to(set),
        }
    }

    /// Visits every expression here and below.
    pub fn for_each_expr(&mut self, visit: &mut impl FnMut(&mut Expr)) {
        match self {
            Rel::Scan(_) => {}
            Rel::Values { rows, .. } => rows.iter_mut().flatten().for_each(visit),
            Rel::Expand { input, args: exprs, .. } | Rel::Filter { input, conditions: exprs } => {
                input.for_each_expr(visit);
                exprs.iter_mut().for_each(visit);
            }
            Rel::Map { input, columns } => {
                input.for_each_expr(visit);
                columns.iter_mut().for_each(|(_, expr)| visit(expr));
            }
            Rel::Join { left, right, conditions, .. } => {
                left.for_each_expr(visit);
                right.for_each_expr(visit);
                conditions.iter_mut().for_each(visit);
            }
            Rel::Aggregate { input, keys, calls } => {
                input.for_each_expr(visit);
                keys.iter_mut().for_each(|(_, expr)| visit(expr));
                calls.iter_mut().flat_map(|(_, call)| call.exprs_mut()).for_each(visit);
            }
            Rel::Limit { input, limit, offset } => {
                input.for_each_expr(visit);
                limit.iter_mut().chain(offset).for_each(visit);
            }
            Rel::Union { inputs, .. } => inputs.iter_mut().for_each(|q| q.rel.for_each_expr(visit)),
            Rel::Sort { input, .. } | Rel::Unique { input, .. } | Rel::Lock { input, .. } => {
                input.for_each_expr(visit);
            }
        }
    }

    /// Whether any expression here or below passes the test.
    pub fn any_expr(&mut self, test: impl Fn(&Expr) -> bool) -> bool {
        let mut found = false;
        self.for_each_expr(&mut |expr| found |= test(expr));
        found
    }
}
