//! Physical plans, and the planner that chooses them.

mod access;
mod common;
mod compile;
mod decorrelate;
mod estimate;
mod explain;
mod group;
mod hash_join;
mod join;
mod join_graph;
mod join_order;
mod planner;
mod restriction;
mod scan;
mod simplify;
mod traverse;

use std::sync::Arc;

pub use compile::{Action, Compiled, compile};
use deadpan_kv::{Columns, Direction, LockMode, Wait};
use deadpan_types::{Type, key::SortOrder};
pub use explain::{Explanation, Measurements};
pub use restriction::{Choice, literal_prefix};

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
    /// In ticks.
    cost: f64,
    /// How many of the sort keys that the planner asked for the rows are ordered by.
    ordered: usize,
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
    /// Runs its input only if the conditions, which read no column, hold.
    Gate {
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
        /// How many of the keys the input is ordered by already.
        presorted: usize,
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

/// Probes an index with a whole batch of left rows at once, and keeps their order. Never a right or full join.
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
    /// What the tree is ordered by, over the table's columns by id.
    pub key: Vec<(Expr, SortOrder)>,
    /// What each of the key's leading columns may be.
    pub fixed: Vec<Vec<Choice<Expr>>>,
    /// What the next may be.
    pub span: Span,
    /// Whether it names whole keys, rather than ranges.
    pub is_point: bool,
    pub direction: Direction,
    /// The table's columns that are returned.
    pub wanted: Vec<usize>,
    pub read: Columns,
    /// Whether each row's key is returned, after its columns.
    pub with_key: bool,
}

#[derive(Debug)]
pub enum Span {
    All,
    /// Not NULL, and within whichever of the lower and the upper bound there are.
    Between([Option<Bound>; 2]),
    /// It starts with the pattern's [`literal_prefix`].
    Like(Expr),
}

#[derive(Debug)]
pub struct Bound {
    /// For one column or several. Several are always inclusive, and end at the first NULL.
    pub values: Vec<Expr>,
    pub inclusive: bool,
}

impl Access {
    pub fn index(&self) -> Option<&Index> {
        self.index.map(|position| &self.table.indexes[position])
    }
}
