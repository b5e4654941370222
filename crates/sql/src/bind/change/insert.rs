//! INSERT.

use deadpan_syntax::ast::{self, Body, Overriding};
use deadpan_types::{Result, bail};

use super::{BoundChange, Target};
use crate::{
    bind::{Binder, query::values_width},
    catalog::{ColumnDefault, Table, TableColumn},
    change::{Change, ChangeKind, Edit},
    expr::{Expr, Op, resolved},
    logical::{Query, Rel},
};

impl Binder<'_> {
    pub fn insert(&mut self, insert: &ast::Insert) -> Result<BoundChange> {
        self.with(&insert.with, |binder| binder.insert_body(insert))
    }

    fn insert_body(&mut self, insert: &ast::Insert) -> Result<BoundChange> {
        let (target, scope) = self.target(&insert.target)?;
        let (table, overriding) = (&target.stored.table, insert.overriding);
        let (source, given) = match &insert.source {
            None => (Query { rel: Rel::unit(), output: Vec::new() }, Vec::new()),
            // VALUES are cast one by one, so that each row may have its own types and DEFAULT.
            Some(query) if let Some(rows) = plain_values(query) => {
                let positions = target.filled(&insert.columns, values_width(rows)?)?;
                let bind =
                    |b: &mut Self, row| b.inserted_values(&target, &positions, row, overriding);
                let rows =
                    self.without_from("VALUES", |b| rows.iter().map(|row| bind(b, row)).collect())?;
                let column =
                    |&at: &usize| self.new_column(&target.column(at).name, target.column(at).ty.ty);
                let columns: Vec<_> = positions.iter().map(column).collect();
                let source = Query { output: columns.clone(), rel: Rel::Values { columns, rows } };
                (source, inputs(table, &positions))
            }
            Some(query) => self.selected_values(&target, insert, query)?,
        };
        let values = self.with_defaults(table, given)?;
        let on_conflict = insert.on_conflict.as_ref().map(|c| self.on_conflict(c, &insert.target));
        let on_conflict = on_conflict.transpose()?.map(Box::new);
        let (returning, fields) = self.returning(&insert.returning, scope, target.stored.first)?;
        let change = Change {
            table: table.clone(),
            rules: self.rules(table, true)?,
            source,
            kind: ChangeKind::Single(Edit::Insert { values, on_conflict }),
            returning: resolved(returning, &target.stored.columns()),
        };
        Ok((change, fields))
    }

    /// The query, and the values that its result gives to columns.
    fn selected_values(
        &mut self,
        target: &Target,
        insert: &ast::Insert,
        query: &ast::Query,
    ) -> Result<(Query, Vec<(usize, Expr)>)> {
        let named = target.positions(&insert.columns, target.leading_stored())?;
        let hints: Vec<_> = named.iter().map(|&at| target.column(at).ty.ty).collect();
        let (source, mut given) = (self.query(query, &hints)?.query, Vec::new());
        for (i, at) in target.filled(&insert.columns, source.output.len())?.into_iter().enumerate()
        {
            let value = Expr::leaf(Op::Input(i), self.column(source.output[i]).ty);
            given.push((at, self.given_value(value, target.column(at), insert.overriding)?));
        }
        Ok((source, given))
    }

    pub(super) fn inserted_values(
        &mut self,
        target: &Target,
        positions: &[usize],
        row: &[ast::Expr],
        overriding: Option<Overriding>,
    ) -> Result<Vec<Expr>> {
        let values = row.iter().zip(positions);
        values
            .map(|(value, &at)| self.assigned_value(value, target.column(at), overriding))
            .collect()
    }

    /// A value for each of the table's columns, from values for some.
    pub(in crate::bind) fn with_defaults(
        &mut self,
        table: &Table,
        given: Vec<(usize, Expr)>,
    ) -> Result<Vec<Expr>> {
        let mut values = vec![None; table.columns.len()];
        given.into_iter().for_each(|(at, value)| values[at] = Some(value));
        let values = values.into_iter().zip(&table.columns);
        values.map(|(value, column)| value.map_or_else(|| self.default_value(column), Ok)).collect()
    }

    pub(super) fn assigned_value(
        &mut self,
        value: &ast::Expr,
        column: &TableColumn,
        overriding: Option<Overriding>,
    ) -> Result<Expr> {
        match value {
            ast::Expr::Default => self.default_value(column),
            _ => self.expr(value).and_then(|value| self.given_value(value, column, overriding)),
        }
    }

    pub(super) fn given_value(
        &mut self,
        value: Expr,
        column: &TableColumn,
        overriding: Option<Overriding>,
    ) -> Result<Expr> {
        let value = self.assign(value, column)?;
        match (&column.default, overriding) {
            (ColumnDefault::Sequence { .. }, Some(Overriding::UserValue)) => {
                self.default_value(column)
            }
            (ColumnDefault::Sequence { always: true, .. }, None)
            | (ColumnDefault::Generated { .. }, _) => {
                bail!(GENERATED_ALWAYS, "column \"{}\" can only be set to DEFAULT", column.name)
            }
            _ => Ok(value),
        }
    }
}

impl Target {
    /// The columns that so many values go to.
    pub(super) fn filled(&self, names: &[String], values: usize) -> Result<Vec<usize>> {
        let positions = self.positions(names, values)?;
        if values > positions.len() {
            bail!(SYNTAX_ERROR, "INSERT has more expressions than target columns");
        } else if values < names.len() {
            bail!(SYNTAX_ERROR, "INSERT has more target columns than expressions");
        }
        Ok(positions)
    }
}

/// Gives the columns at these positions the source's, which have their types.
pub(in crate::bind) fn inputs(table: &Table, positions: &[usize]) -> Vec<(usize, Expr)> {
    let input = |(i, &at): (usize, &usize)| (at, Expr::leaf(Op::Input(i), table.columns[at].ty.ty));
    positions.iter().enumerate().map(input).collect()
}

fn plain_values(query: &ast::Query) -> Option<&[Vec<ast::Expr>]> {
    let ast::Query { body: Body::Values(rows), limit: None, offset: None, .. } = query else {
        return None;
    };
    (query.with.is_empty() && query.order_by.is_empty() && query.locking.is_empty()).then_some(rows)
}
