//! The SET list of an update.

use std::sync::Arc;

use deadpan_syntax::ast::{self, Assigned};
use deadpan_types::{Error, Result, bail};

use super::Target;
use crate::{
    bind::Binder,
    catalog::{ColumnDefault, Table},
    change::Assignment,
    expr::Expr,
};

impl Binder<'_> {
    /// The new row's values still name columns by id.
    pub(super) fn assignment(
        &mut self,
        target: &Target,
        list: &[ast::Assignment],
    ) -> Result<Assignment> {
        let mut values: Vec<_> =
            target.stored.columns().into_iter().map(|id| self.column(id)).collect();
        let mut assigned = Vec::new();
        for assignment in list {
            let ast::Assignment::Value(Assigned { column: name, subscripts, .. }, value) =
                assignment
            else {
                return Err(Error::unsupported("assignment from a subquery"));
            };
            if !subscripts.is_empty() {
                return Err(Error::unsupported("assignment to part of a column"));
            }
            let at = target.position(name)?;
            if assigned.contains(&at) {
                bail!(SYNTAX_ERROR, "multiple assignments to same column \"{name}\"");
            }
            assigned.push(at);
            values[at] = self.assigned_value(value, target.column(at), None)?;
        }
        Ok(with_generated(&target.stored.table, values, assigned))
    }
}

/// Counts as assigned the generated columns that read an assigned one.
pub fn with_generated(
    table: &Arc<Table>,
    values: Vec<Expr>,
    mut assigned: Vec<usize>,
) -> Assignment {
    for (at, column) in table.columns.iter().enumerate() {
        if let ColumnDefault::Generated { value, .. } = &column.default
            && assigned.iter().any(|&other| value.reads(table.oid, table.columns[other].attnum))
        {
            assigned.push(at);
        }
    }
    Assignment { values, assigned }
}
