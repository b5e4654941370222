//! What a statement that changes rows means.

use std::sync::Arc;

use crate::{catalog::Table, expr::Expr};

/// An INSERT, UPDATE, DELETE or COPY FROM, over a source of type `S`: a query, then its plan.
///
/// The source of an update or delete gives the table's columns, then the row's key, then any others.
#[derive(Debug)]
pub struct Change<S> {
    pub table: Arc<Table>,
    pub source: S,
    pub kind: ChangeKind,
    /// Over a new row, or a deleted one, followed by the source's columns.
    pub returning: Vec<Expr>,
}

impl<S> Change<S> {
    pub fn map<T>(self, convert: impl FnOnce(S) -> T) -> Change<T> {
        let Change { table, source, kind, returning } = self;
        Change { table, source: convert(source), kind, returning }
    }

    pub fn command(&self) -> &'static str {
        match self.kind {
            ChangeKind::Insert { .. } => "INSERT",
            ChangeKind::Update(_) => "UPDATE",
            ChangeKind::Delete => "DELETE",
        }
    }
}

/// Expressions here name their inputs by position.
#[derive(Debug)]
pub enum ChangeKind {
    Insert { row: NewRow, on_conflict: Option<Box<OnConflict>> },
    Update(Assignment),
    Delete,
}

#[derive(Debug)]
pub struct NewRow {
    /// One for each of the table's columns, over the source.
    pub values: Vec<Expr>,
    /// One for each of the table's checks, over the new row.
    pub checks: Vec<Expr>,
}

#[derive(Debug)]
pub struct Assignment {
    pub row: NewRow,
    pub assigned: Vec<usize>,
}

#[derive(Debug)]
pub struct OnConflict {
    /// Positions among the table's indexes.
    pub arbiters: Vec<usize>,
    /// Over the existing row, its key and the proposed row, with the conditions for updating.
    pub update: Option<(Assignment, Vec<Expr>)>,
}
