//! Physical plans, and the planner that chooses them.

mod access;
mod common;
mod compile;
mod decorrelate;
mod explain;
mod join;
mod planner;
mod traverse;

use std::sync::Arc;

pub use compile::{Action, Compiled, compile};
use deadpan_kv::{Columns, Direction, LockMode, Wait};
use deadpan_types::{Type, key::SortOrder};

use crate::{
    catalog::{Index, Table},
    expr::{ColumnId, Expr},
    logical::{AggregateCall, Expansion, JoinKind, Source, WindowCall},
};

#[derive(Debug)]
pub struct Plan {
    pub node: Node,
    pub columns: Vec<ColumnId>,
    pub types: Vec<Type>,
    /// A guess at the number of rows.
    rows: f64,
    /// Whether the rows come in the order that the planner asked for.
    ordered: bool,
    /// Whether two runs within one statement may give different rows.
    varies: bool,
}

/// Expressions and keys name their inputs by position. A join's conditions see both sides' columns.
#[derive(Debug)]
pub enum Node {
    Scan(Access),
    Values(Vec<Vec<Expr>>),
    /// `wanted` are positions among the source's columns.
    Computed {
        source: Arc<dyn Source>,
        wanted: Vec<usize>,
    },
    Common(usize),
    Recursive(Box<Recursion>),
    WorkTable(ColumnId),
    /// A column after those of the calls is the ordinality.
    Expand {
        input: Box<Plan>,
        calls: Vec<Expansion>,
    },
    Filter {
        input: Box<Plan>,
        conditions: Vec<Expr>,
    },
    Project {
        input: Box<Plan>,
        exprs: Vec<Expr>,
    },
    LookupJoin(Box<LookupJoin>),
    HashJoin(Box<HashJoin>),
    LateralJoin(Box<LateralJoin>),
    Window(Box<Window>),
    Aggregate {
        input: Box<Plan>,
        keys: Vec<usize>,
        calls: Vec<AggregateCall>,
    },
    Sort {
        input: Box<Plan>,
        keys: Vec<(usize, SortOrder)>,
    },
    Unique {
        input: Box<Plan>,
        keys: Vec<usize>,
    },
    Limit {
        input: Box<Plan>,
        limit: Option<Expr>,
        offset: Option<Expr>,
        ties: Vec<usize>,
    },
    Union(Vec<Plan>),
    /// `tables` have the position of their row keys.
    Lock {
        input: Box<Plan>,
        tables: Vec<(Arc<Table>, usize)>,
        mode: LockMode,
        wait: Wait,
    },
}

/// Probes an index with a whole batch of left rows at once. Never a right or full join.
#[derive(Debug)]
pub struct LookupJoin {
    pub kind: JoinKind,
    pub left: Plan,
    pub access: Access,
    /// The left columns, then the table's.
    pub pair_columns: Vec<ColumnId>,
    pub conditions: Vec<Expr>,
}

/// With no keys, it tries every pair.
#[derive(Debug)]
pub struct HashJoin {
    pub kind: JoinKind,
    pub left: Plan,
    pub right: Plan,
    pub left_keys: Vec<usize>,
    pub right_keys: Vec<usize>,
    pub conditions: Vec<Expr>,
    /// The side to try first for the table.
    pub hashes_left: bool,
    /// Whether it runs many times with the same right side.
    pub keeps_right: bool,
}

#[derive(Debug)]
pub struct LateralJoin {
    pub kind: JoinKind,
    pub left: Plan,
    pub right: Plan,
    /// The right side's outer values.
    pub args: Vec<Expr>,
    pub conditions: Vec<Expr>,
    pub is_volatile: bool,
}

/// Its input is sorted by partition, and then by `order`.
#[derive(Debug)]
pub struct Window {
    pub input: Plan,
    pub partition: Vec<usize>,
    pub order: Vec<(usize, SortOrder)>,
    pub calls: Vec<WindowCall>,
}

#[derive(Debug)]
pub struct Recursion {
    pub id: ColumnId,
    pub initial: Plan,
    pub step: Plan,
    pub distinct: bool,
}

/// Which keys of which tree to read. In a join, the expressions read the left row.
#[derive(Debug)]
pub struct Access {
    pub table: Arc<Table>,
    /// A position among the table's indexes; `None` to read by row id.
    index: Option<usize>,
    /// The values allowed in each leading column of the index.
    pub equal: Vec<Vec<Expr>>,
    /// Bounds on the next column.
    pub lower: Option<Bound>,
    pub upper: Option<Bound>,
    pub direction: Direction,
    /// The table's columns that are returned.
    pub wanted: Vec<usize>,
    pub read: Columns,
    /// Whether each row's key is returned, after its columns.
    pub with_key: bool,
}

#[derive(Debug)]
pub struct Bound {
    pub value: Expr,
    pub inclusive: bool,
}

impl Access {
    pub fn index(&self) -> Option<&Index> {
        self.index.map(|position| &self.table.indexes[position])
    }

    /// Whether a value for one of the index's columns is an array of values for it.
    pub fn is_list(&self, column: usize, value: &Expr) -> bool {
        let is_scalar =
            |index: &Index| self.table.columns[index.columns[column].0].ty.ty.element().is_none();
        value.ty.element().is_some() && self.index().is_some_and(is_scalar)
    }

    /// Whether it names whole keys, rather than ranges.
    pub fn is_point(&self) -> bool {
        self.index()
            .is_some_and(|index| index.is_unique() && index.columns.len() == self.equal.len())
    }
}
