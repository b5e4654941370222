//! What a statement that changes rows means. Expressions here name their inputs by position.

use std::sync::Arc;

use crate::{
    catalog::{Index, Table},
    expr::{Expr, Op},
};

/// An INSERT, UPDATE, DELETE or MERGE, over a source of type `S`: a query, then its plan.
///
/// But for an insert, the source gives the table's columns, then the row's key, then any others.
#[derive(Debug)]
pub struct Change<S> {
    pub table: Arc<Table>,
    pub rules: Rules,
    pub source: S,
    pub kind: ChangeKind,
    /// Over a new row, or a deleted one, followed by the source's columns.
    pub returning: Vec<Expr>,
}

#[derive(Debug)]
pub enum ChangeKind {
    Single(Edit),
    /// Each row of the source takes the first arm whose conditions hold.
    Merge(Vec<Arm>),
}

/// What is done with a row of the source.
#[derive(Debug)]
pub enum Edit {
    Insert {
        /// One for each of the table's columns.
        values: Vec<Expr>,
        on_conflict: Option<Box<OnConflict>>,
    },
    Update(Assignment),
    Delete,
}

#[derive(Debug)]
pub struct Arm {
    pub conditions: Vec<Expr>,
    /// `None` for DO NOTHING.
    pub edit: Option<Edit>,
}

#[derive(Debug)]
pub struct Assignment {
    /// One for each of the table's columns.
    pub values: Vec<Expr>,
    /// The columns that may change, generated ones too.
    pub assigned: Vec<usize>,
}

#[derive(Debug)]
pub struct OnConflict {
    /// Positions among the table's indexes.
    pub arbiters: Vec<usize>,
    /// Over the existing row, its key and the proposed row, with the conditions for updating.
    pub update: Option<(Assignment, Vec<Expr>)>,
}

/// What a table's definition computes from each row that is written.
#[derive(Debug, Default)]
pub struct Rules {
    /// With their positions.
    pub generated: Vec<(usize, Expr)>,
    /// One for each of the table's checks.
    pub checks: Vec<Expr>,
    /// One for each of the table's indexes.
    pub indexes: Vec<IndexRules>,
}

#[derive(Clone, Debug, Default)]
pub struct IndexRules {
    pub expressions: Vec<Expr>,
    pub predicate: Option<Expr>,
}

impl<S> Change<S> {
    pub fn map<T>(self, convert: impl FnOnce(S) -> T) -> Change<T> {
        let Change { table, rules, source, kind, returning } = self;
        Change { table, rules, source: convert(source), kind, returning }
    }

    pub fn command(&self) -> &'static str {
        match self.kind {
            ChangeKind::Single(Edit::Insert { .. }) => "INSERT",
            ChangeKind::Single(Edit::Update(_)) => "UPDATE",
            ChangeKind::Single(Edit::Delete) => "DELETE",
            ChangeKind::Merge(_) => "MERGE",
        }
    }
}

impl Edit {
    /// The new row's, unless it is a delete.
    pub fn values_mut(&mut self) -> Option<&mut Vec<Expr>> {
        match self {
            Edit::Insert { values, .. } | Edit::Update(Assignment { values, .. }) => Some(values),
            Edit::Delete => None,
        }
    }
}

impl Arm {
    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Vec<Expr>> {
        self.edit.as_mut().and_then(Edit::values_mut).into_iter().chain([&mut self.conditions])
    }
}

impl IndexRules {
    /// Whether a row's entry in the index can change with one of the columns.
    pub fn depend_on(&self, index: &Index, columns: &[usize]) -> bool {
        columns.iter().any(|&at| index.covers(at))
            || self.expressions.iter().chain(&self.predicate).any(|expr| reads_any(expr, columns))
    }
}

pub fn reads_any(expr: &Expr, columns: &[usize]) -> bool {
    expr.any(&mut |part| matches!(part.op, Op::Input(at) if columns.contains(&at)))
}
