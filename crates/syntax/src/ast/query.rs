//! Queries.

use super::*;

#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub with: Vec<Cte>,
    pub body: Body,
    pub order_by: Vec<(Expr, Order)>,
    pub limit: Option<Expr>,
    pub with_ties: bool,
    pub offset: Option<Expr>,
    pub locking: Vec<Locking>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Cte {
    pub alias: Alias,
    /// A query, INSERT, UPDATE or DELETE.
    pub statement: Statement,
    /// Whether its list says `RECURSIVE`.
    pub recursive: bool,
    pub materialized: Option<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    Select(Box<Select>),
    Values(Vec<Vec<Expr>>),
    SetOperation { operator: SetOperator, all: bool, left: Box<Query>, right: Box<Query> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetOperator {
    Union,
    Intersect,
    Except,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Select {
    pub distinct: bool,
    pub distinct_on: Vec<Expr>,
    pub items: Vec<SelectItem>,
    pub from: Vec<FromItem>,
    pub filter: Option<Expr>,
    pub group_by: Vec<Grouping>,
    /// `GROUP BY DISTINCT`.
    pub distinct_sets: bool,
    pub having: Option<Expr>,
    pub windows: Vec<(String, Window)>,
}

/// An item of GROUP BY.
#[derive(Clone, Debug, PartialEq)]
pub enum Grouping {
    Keys(Vec<Expr>),
    Rollup(Vec<Vec<Expr>>),
    Cube(Vec<Vec<Expr>>),
    Sets(Vec<Grouping>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum SelectItem {
    /// `*` or `table.*`.
    All(Option<Name>),
    Expr(Expr, Option<String>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Locking {
    pub exclusive: bool,
    /// Empty for all tables.
    pub tables: Vec<String>,
    pub wait: LockWait,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockWait {
    Block,
    NoWait,
    SkipLocked,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Alias {
    pub name: String,
    pub columns: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FromItem {
    Table { name: Name, alias: Option<Alias>, location: Location },
    Subquery { query: Box<Query>, alias: Alias, lateral: bool },
    Functions { functions: Vec<TableFunction>, ordinality: bool, alias: Option<Alias> },
    Join(Box<Join>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct TableFunction {
    /// A call, or something written like one, such as `COALESCE`.
    pub call: Expr,
    /// The column definition list.
    pub columns: Vec<(String, TypeName)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Join {
    pub kind: JoinKind,
    pub left: FromItem,
    pub right: FromItem,
    pub condition: JoinCondition,
    pub alias: Option<Alias>,
    /// `USING (...) AS name`.
    pub using_alias: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
}

#[derive(Clone, Debug, PartialEq)]
pub enum JoinCondition {
    On(Expr),
    /// Empty for a cross join.
    Using(Vec<String>),
    Natural,
}
