//! INSERT, UPDATE, DELETE, MERGE and SET CONSTRAINTS.

use super::*;

/// The table that a statement changes.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub table: Name,
    pub alias: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Insert {
    pub with: Vec<Cte>,
    pub target: Target,
    pub columns: Vec<String>,
    pub overriding: Option<Overriding>,
    /// `None` for `DEFAULT VALUES`.
    pub source: Option<Query>,
    pub on_conflict: Option<OnConflict>,
    pub returning: Vec<SelectItem>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OnConflict {
    pub arbiter: Arbiter,
    /// Empty for `DO NOTHING`.
    pub assignments: Vec<Assignment>,
    pub filter: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Arbiter {
    Any,
    /// The columns and expressions of unique indexes, and what meets their predicates.
    Inferred {
        keys: Vec<Expr>,
        condition: Option<Expr>,
    },
    Constraint(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Update {
    pub with: Vec<Cte>,
    pub target: Target,
    pub assignments: Vec<Assignment>,
    pub from: Vec<FromItem>,
    pub filter: Option<Expr>,
    pub returning: Vec<SelectItem>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Delete {
    pub with: Vec<Cte>,
    pub target: Target,
    pub using: Vec<FromItem>,
    pub filter: Option<Expr>,
    pub returning: Vec<SelectItem>,
}

/// Whose value for an identity column gives way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overriding {
    SystemValue,
    UserValue,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Assignment {
    Value(Assigned, Expr),
    Subquery(Vec<Assigned>, Box<Query>),
}

/// A column, or a part of one.
#[derive(Clone, Debug, PartialEq)]
pub struct Assigned {
    pub column: String,
    pub subscripts: Vec<Subscript>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Subscript {
    Index(Expr),
    Slice(Option<Expr>, Option<Expr>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Merge {
    pub with: Vec<Cte>,
    pub target: Target,
    pub source: FromItem,
    pub condition: Expr,
    pub clauses: Vec<MergeClause>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MergeClause {
    pub matched: bool,
    pub condition: Option<Expr>,
    pub action: MergeAction,
}

#[derive(Clone, Debug, PartialEq)]
pub enum MergeAction {
    Nothing,
    /// There are no values for `DEFAULT VALUES`.
    Insert {
        columns: Vec<String>,
        overriding: Option<Overriding>,
        values: Vec<Expr>,
    },
    Update(Vec<Assignment>),
    Delete,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SetConstraints {
    /// Empty for `ALL`.
    pub names: Vec<Name>,
    pub deferred: bool,
}
