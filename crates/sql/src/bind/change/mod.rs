//! INSERT, UPDATE, DELETE and MERGE.

mod assignment;
mod conflict;
mod insert;
mod merge;
mod rules;
mod target;

use deadpan_syntax::ast;
use deadpan_types::{Result, key::SortOrder};
pub(super) use insert::inputs;
pub(super) use target::Target;

use super::{Binder, scope::Scope};
use crate::{
    change::{Change, ChangeKind, Edit},
    expr::{ColumnId, ColumnSet, Expr, resolved},
    logical::{Field, Query, Rel, TableRef},
};

/// A change, with the description of what it returns.
pub type BoundChange = (Change<Query>, Vec<Field>);

impl Binder<'_> {
    pub fn update(&mut self, update: &ast::Update) -> Result<BoundChange> {
        let ast::Update { with, target, assignments, from, filter, returning } = update;
        self.with(with, |b| b.modify(target, from, filter.as_ref(), Some(assignments), returning))
    }

    pub fn delete(&mut self, delete: &ast::Delete) -> Result<BoundChange> {
        let ast::Delete { with, target, using, filter, returning } = delete;
        self.with(with, |binder| binder.modify(target, using, filter.as_ref(), None, returning))
    }

    fn modify(
        &mut self,
        target: &ast::Target,
        from: &[ast::FromItem],
        filter: Option<&ast::Expr>,
        assignments: Option<&[ast::Assignment]>,
        returning: &[ast::SelectItem],
    ) -> Result<BoundChange> {
        let (target, scope) = self.target(target)?;
        let (stored, first) = (&target.stored, target.stored.first);
        let rows = self.rows_of(&target);
        let (rel, scope) = self.join_items(Some((rows, scope)), from, first)?;
        let ((filter, assignment), level) = self.in_level(scope, first, Some("UPDATE"), |b| {
            Ok((
                b.filter(filter)?,
                assignments.map(|list| b.assignment(&target, list)).transpose()?,
            ))
        })?;
        let (returning, fields) = self.returning(returning, level.scope, first)?;
        let mut rel = rel.filter(filter);
        if !from.is_empty() {
            // A row that joins more than once is changed once.
            rel = rel.sort(vec![(stored.key(), SortOrder::ASC)], 1);
        }
        let output =
            old_rows_and(stored, assignment.iter().flat_map(|a| &a.values).chain(&returning));
        let mut edit = assignment.map_or(Edit::Delete, Edit::Update);
        edit.values_mut().into_iter().for_each(|values| resolve(values, &output));
        let change = Change {
            table: stored.table.clone(),
            rules: self.rules(&stored.table, !matches!(edit, Edit::Delete))?,
            returning: resolved(returning, &[&stored.columns(), &output[..]].concat()),
            source: Query { rel, output },
            kind: ChangeKind::Single(edit),
        };
        Ok((change, fields))
    }

    fn rows_of(&mut self, target: &Target) -> Rel {
        self.found.tables.push(target.stored.table.clone());
        Rel::Scan(target.stored.clone()).filter(target.conditions.clone())
    }

    fn returning(
        &mut self,
        items: &[ast::SelectItem],
        scope: Scope,
        first: ColumnId,
    ) -> Result<(Vec<Expr>, Vec<Field>)> {
        let (items, _) =
            self.in_level(scope, first, Some("RETURNING"), |b| b.select_list(items, &[], false))?;
        Ok(items.into_iter().map(|item| (item.expr.clone(), item.field())).unzip())
    }
}

/// The table's columns, the row's key, and whatever else the expressions read.
fn old_rows_and<'e>(table: &TableRef, exprs: impl Iterator<Item = &'e Expr>) -> Vec<ColumnId> {
    let (mut layout, mut read) = (table.columns(), ColumnSet::new());
    layout.push(table.key());
    exprs.for_each(|expr| expr.add_columns_to(&mut read));
    layout.extend(read.into_iter().filter(|id| !(table.first..=table.key()).contains(id)));
    layout
}

fn resolve(exprs: &mut Vec<Expr>, layout: &[ColumnId]) {
    *exprs = resolved(std::mem::take(exprs), layout);
}
