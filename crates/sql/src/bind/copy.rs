//! COPY in both directions.

use std::sync::Arc;

use deadpan_syntax::ast::{self, CopyOption, Name};
use deadpan_types::{Result, bail};

use super::{Binder, scope::Scope};
use crate::{
    catalog::Table,
    change::NewRow,
    copy::{Format, Way},
    expr::{Expr, resolved},
    logical::{Field, Query, Rel},
};

pub struct CopyFrom {
    pub table: Arc<Table>,
    /// The positions of the columns that the data gives.
    pub columns: Vec<usize>,
    /// One for each of the table's columns, over the data.
    pub values: Vec<Expr>,
    /// Over the values, as are the conditions.
    pub row: NewRow,
    pub conditions: Vec<Expr>,
    pub format: Format,
}

impl Binder<'_> {
    pub fn copy_in(&mut self, copy: &ast::CopyFrom) -> Result<CopyFrom> {
        let (table, columns, mut row) = self.copy_from(&copy.table, &copy.columns)?;
        let format = table_format(&table, &columns, &copy.options, Way::In)?;
        let new = self.table_ref(&table);
        let scope = Scope::of(self.stored_table(&new, &table.name));
        let (conditions, _) =
            self.in_level(scope, new.first, Some("COPY FROM WHERE"), |binder| {
                binder.filter(copy.filter.as_ref())
            })?;
        if conditions.iter().any(Expr::has_subquery) {
            bail!(FEATURE_NOT_SUPPORTED, "cannot use subquery in COPY FROM WHERE condition");
        }
        let whole =
            resolved(new.columns().into_iter().map(|id| self.column(id)).collect(), &new.columns());
        let values = std::mem::replace(&mut row.values, whole);
        Ok(CopyFrom {
            table,
            columns,
            values,
            row,
            conditions: resolved(conditions, &new.columns()),
            format,
        })
    }

    pub fn copy_table_out(
        &mut self,
        name: &Name,
        columns: &[String],
        options: &[CopyOption],
    ) -> Result<(Query, Format)> {
        let (table, columns, _) = self.copy_from(name, columns)?;
        let format = table_format(&table, &columns, options, Way::Out)?;
        let table = self.table_ref(&table);
        let output = columns.into_iter().map(|at| table.column(at)).collect();
        Ok((Query { rel: Rel::Scan(table), output }, format))
    }
}

/// The format in which a statement's result is copied out.
pub fn result_format(fields: Option<Vec<Field>>, options: &[CopyOption]) -> Result<Format> {
    let Some(fields) = fields else {
        bail!(FEATURE_NOT_SUPPORTED, "COPY query must have a RETURNING clause");
    };
    Format::new(options, Way::Out, fields.into_iter().map(|field| field.name).collect(), |_| false)
}

fn table_format(
    table: &Table,
    columns: &[usize],
    options: &[CopyOption],
    way: Way,
) -> Result<Format> {
    let names = columns.iter().map(|&at| table.columns[at].name.clone()).collect();
    Format::new(options, way, names, |name| table.find_column(name).is_some())
}
