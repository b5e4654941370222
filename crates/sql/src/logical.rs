//! What a query means, before any choice of how to run it.

mod traverse;
mod window;

use std::{fmt::Debug, pin::Pin, sync::Arc};

use deadpan_kv::{LockMode, Wait};
use deadpan_types::{Aggregate, Batch, Result, SetFunction, Type, Typmod, key::SortOrder};
pub use window::{Exclusion, Frame, FrameBound, FrameUnit, WindowCall, WindowFunction};

use crate::{
    catalog::Table,
    change::Change,
    exec::Run,
    expr::{ColumnId, Expr},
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

/// All but `Aggregate`, `Union`, `Recursive` and semi or anti joins pass their inputs' columns on.
#[derive(Clone, Debug)]
pub enum Rel {
    Scan(TableRef),
    Values {
        columns: Vec<ColumnId>,
        rows: Vec<Vec<Expr>>,
    },
    Computed {
        source: Arc<dyn Source>,
        columns: Vec<ColumnId>,
    },
    /// The rows of one of the statement's [`CommonTable`]s.
    Common {
        index: usize,
        columns: Vec<ColumnId>,
    },
    /// The rows of `initial`, then those of `step` until it gives no more.
    Recursive {
        /// Names its work table.
        id: ColumnId,
        initial: Box<Query>,
        step: Box<Query>,
        distinct: bool,
        columns: Vec<ColumnId>,
    },
    /// In a step of a recursion, the rows that the step before added.
    WorkTable {
        id: ColumnId,
        columns: Vec<ColumnId>,
    },
    /// Repeats each row until all the calls have run out of results.
    Expand {
        input: Box<Rel>,
        calls: Vec<Expansion>,
        /// Numbers each row's repeats.
        ordinality: Option<ColumnId>,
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
    /// An inner or left join. The right side has outer values of its own, from each left row.
    Lateral {
        kind: JoinKind,
        left: Box<Rel>,
        right: Box<Rel>,
        args: Vec<Expr>,
        conditions: Vec<Expr>,
    },
    /// Adds the calls' results.
    Window {
        input: Box<Rel>,
        partition: Vec<ColumnId>,
        order: Vec<(ColumnId, SortOrder)>,
        calls: Vec<(ColumnId, WindowCall)>,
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
        /// If there are any, rows that equal the last in these columns are kept too.
        ties: Vec<ColumnId>,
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

impl JoinKind {
    /// The columns of its result.
    pub fn columns(self, left: &[ColumnId], right: &[ColumnId]) -> Vec<ColumnId> {
        [left, if matches!(self, JoinKind::Semi | JoinKind::Anti) { &[] } else { right }].concat()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct AggregateCall {
    pub function: Aggregate,
    pub args: Vec<Expr>,
    pub distinct: bool,
    pub filter: Option<Expr>,
    /// The order in which it must see each group's rows.
    pub order: Vec<(Expr, SortOrder)>,
}

/// A call of a set-returning function.
#[derive(Clone, Debug, PartialEq)]
pub struct Expansion {
    pub function: SetFunction,
    pub args: Vec<Expr>,
    pub column: ColumnId,
}

/// Rows that are computed when they are read, such as those of a system catalog.
pub trait Source: Debug + Send + Sync {
    fn name(&self) -> &str;

    /// A guess at the number of rows.
    fn estimate(&self) -> f64;

    fn rows<'a>(&'a self, run: &'a Run)
    -> Pin<Box<dyn Future<Output = Result<Batch>> + Send + 'a>>;
}

/// A WITH query that runs at most once, however often it is read. `S` is as in [`Change`].
#[derive(Debug)]
pub enum CommonTable<S> {
    Query(S),
    /// It runs even if nothing reads it.
    Change(Change<S>),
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

    /// Whether it is one of the columns, or the key.
    pub fn has(&self, id: ColumnId) -> bool {
        (self.first..=self.key()).contains(&id)
    }

    pub fn position(&self, id: ColumnId) -> Option<usize> {
        (self.first..self.key()).contains(&id).then(|| (id.0 - self.first.0) as usize)
    }
}

impl AggregateCall {
    pub fn new(function: Aggregate, args: Vec<Expr>) -> AggregateCall {
        AggregateCall { function, args, distinct: false, filter: None, order: Vec::new() }
    }

    /// The arguments, then the sort keys.
    pub fn values(&self) -> impl Iterator<Item = &Expr> {
        self.args.iter().chain(self.order.iter().map(|key| &key.0))
    }

    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let keys = self.order.iter_mut().map(|key| &mut key.0);
        self.args.iter_mut().chain(&mut self.filter).chain(keys)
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

    pub fn limit(self, limit: Option<Expr>, offset: Option<Expr>) -> Rel {
        Rel::Limit { input: Box::new(self), limit, offset, ties: Vec::new() }
    }

    pub fn aggregate(
        self,
        keys: Vec<(ColumnId, Expr)>,
        calls: Vec<(ColumnId, AggregateCall)>,
    ) -> Rel {
        Rel::Aggregate { input: Box::new(self), keys, calls }
    }

    /// Changes it in place, by a function that consumes it.
    pub fn rewrite(&mut self, rewrite: impl FnOnce(Rel) -> Rel) {
        *self = rewrite(std::mem::replace(self, Rel::unit()));
    }
}
