//! COPY in both directions.

use std::sync::Arc;

use deadpan_syntax::ast::{self, CopyOption, Name};
use deadpan_types::{Result, bail};

use super::{
    Binder,
    change::{Target, inputs},
    scope::Scope,
};
use crate::{
    catalog::{ColumnDefault, Table},
    change::{Rules, reads_any},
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
    /// Over those values.
    pub conditions: Vec<Expr>,
    pub rules: Rules,
    pub format: Format,
}

impl Binder<'_> {
    pub fn copy_in(&mut self, copy: &ast::CopyFrom) -> Result<CopyFrom> {
        let (target, scope) = self.table_target(&copy.table)?;
        let (new, table) = (&target.stored, &target.stored.table);
        let (columns, format) = columns_and_format(&target, &copy.columns, &copy.options, Way::In)?;
        let (conditions, _) =
            self.in_level(scope, new.first, Some("COPY FROM WHERE"), |binder| {
                binder.filter(copy.filter.as_ref())
            })?;
        let conditions = resolved(conditions, &new.columns());
        if conditions.iter().any(Expr::has_subquery) {
            bail!(FEATURE_NOT_SUPPORTED, "cannot use subquery in COPY FROM WHERE condition");
        }
        let rules = self.rules(table, true)?;
        let generated: Vec<_> = rules.generated.iter().map(|&(at, _)| at).collect();
        if conditions.iter().any(|condition| reads_any(condition, &generated)) {
            bail!(INVALID_COLUMN_REFERENCE, "generated columns cannot be used in COPY FROM WHERE");
        }
        let values = self.with_defaults(table, inputs(table, &columns))?;
        Ok(CopyFrom { table: table.clone(), columns, values, conditions, rules, format })
    }

    pub fn copy_table_out(
        &mut self,
        name: &Name,
        columns: &[String],
        options: &[CopyOption],
    ) -> Result<(Query, Format)> {
        let (target, _) = self.table_target(name)?;
        let (columns, format) = columns_and_format(&target, columns, options, Way::Out)?;
        let output = columns.into_iter().map(|at| target.stored.column(at)).collect();
        Ok((Query { rel: Rel::Scan(target.stored), output }, format))
    }

    /// A table, and not a view.
    fn table_target(&mut self, name: &Name) -> Result<(Target, Scope)> {
        self.catalog.table(name)?;
        self.target(&ast::Target { table: name.clone(), alias: None })
    }
}

/// The format in which a statement's result is copied out.
pub fn result_format(fields: Option<Vec<Field>>, options: &[CopyOption]) -> Result<Format> {
    let Some(fields) = fields else {
        bail!(FEATURE_NOT_SUPPORTED, "COPY query must have a RETURNING clause");
    };
    Format::new(options, Way::Out, fields.into_iter().map(|field| field.name).collect(), |_| false)
}

/// Generated columns are not copied.
fn columns_and_format(
    target: &Target,
    names: &[String],
    options: &[CopyOption],
    way: Way,
) -> Result<(Vec<usize>, Format)> {
    let (generated, columns): (Vec<_>, Vec<_>) = (target.positions(names, usize::MAX)?.into_iter())
        .partition(|&at| matches!(target.column(at).default, ColumnDefault::Generated { .. }));
    if let Some(&at) = generated.first().filter(|_| !names.is_empty()) {
        bail!(
            INVALID_COLUMN_REFERENCE,
            "column \"{}\" is a generated column",
            target.column(at).name
        );
    }
    let names = columns.iter().map(|&at| target.column(at).name.clone()).collect();
    let format = Format::new(options, way, names, |name| target.position(name).is_ok())?;
    Ok((columns, format))
}
