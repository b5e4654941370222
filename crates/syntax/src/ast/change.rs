//! INSERT, UPDATE and DELETE.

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
    /// `None` for `DEFAULT VALUES`.
    pub source: Option<Query>,
    pub on_conflict: Option<OnConflict>,
    pub returning: Vec<SelectItem>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OnConflict {
    pub arbiter: Arbiter,
    /// Empty for `DO NOTHING`.
    pub assignments: Vec<(String, Expr)>,
    pub filter: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Arbiter {
    Any,
    Columns(Vec<String>),
    Constraint(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Update {
    pub with: Vec<Cte>,
    pub target: Target,
    pub assignments: Vec<(String, Expr)>,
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
