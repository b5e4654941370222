//! Calls of aggregates, and the query that each belongs to.

use deadpan_syntax::ast;
use deadpan_types::{Aggregate, Result, Routine, Type, bail, key::SortOrder, resolve_function};

use super::{Binder, require_order, sort_order};
use crate::{
    expr::{ColumnId, ColumnSet, Expr},
    logical::AggregateCall,
};

impl Binder<'_> {
    pub(super) fn aggregate_call(&mut self, call: &ast::Call) -> Result<Expr> {
        let (args, filter, order) = self.in_clause("an aggregate's arguments", |binder| {
            let filter = call.filter.as_ref().map(|filter| binder.condition(filter, "FILTER"));
            let order = binder.sort_keys(&call.order_by)?;
            Ok((binder.exprs(&call.arguments)?, filter.transpose()?, order))
        })?;
        let mut bound = AggregateCall { filter, ..self.ordered_call(call, args, order)? };
        let mut read = ColumnSet::new();
        bound.exprs_mut().for_each(|expr| expr.add_columns_to(&mut read));
        let (depth, origin) = self.owner(&read, "aggregate functions")?;
        let aggregates = &self.levels[depth].aggregates;
        if aggregates.iter().any(|(id, _)| read.contains(id)) {
            bail!(GROUPING_ERROR, "aggregate function calls cannot be nested");
        }
        let known = aggregates.iter().find(|(_, known)| *known == bound).map(|known| known.0);
        let column = known.unwrap_or_else(|| {
            let column = self.new_column(bound.function.name(), bound.function.result());
            self.levels[depth].aggregates.push((column, bound));
            column
        });
        self.origins.extend(origin.map(|origin| (column, origin)));
        Ok(self.column(column))
    }

    /// The innermost level whose columns are read, and one of those if it is an enclosing level.
    pub(super) fn owner(&self, read: &ColumnSet, what: &str) -> Result<(usize, Option<ColumnId>)> {
        let (newest, innermost) =
            (read.iter().map(|&id| self.origin(id)).max(), self.levels.len() - 1);
        let depth = newest
            .and_then(|id| self.levels.iter().rposition(|level| level.first_column <= id))
            .unwrap_or(innermost);
        if let Some(clause) = self.levels[depth].clause {
            bail!(GROUPING_ERROR, "{what} are not allowed in {clause}");
        }
        Ok((depth, newest.filter(|_| depth < innermost)))
    }

    pub(super) fn sort_keys(
        &mut self,
        keys: &[(ast::Expr, ast::Order)],
    ) -> Result<Vec<(Expr, SortOrder)>> {
        let bind = |(key, order): &(ast::Expr, ast::Order)| {
            let key = self.expr(key).and_then(|key| self.typed(key))?;
            require_order(key.ty)?;
            Ok((key, sort_order(*order)))
        };
        keys.iter().map(bind).collect()
    }

    fn ordered_call(
        &mut self,
        call: &ast::Call,
        mut args: Vec<Expr>,
        mut order: Vec<(Expr, SortOrder)>,
    ) -> Result<AggregateCall> {
        if call.within_group {
            args.extend(order.iter().map(|key| key.0.clone()));
        }
        let given = args.clone();
        let (function, args) = self.resolve_aggregate(call, args)?;
        if call.distinct {
            if order.iter().any(|(key, _)| !given.contains(key)) {
                bail!(
                    INVALID_COLUMN_REFERENCE,
                    "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list"
                );
            }
            args.iter().try_for_each(|arg| require_order(arg.ty))?;
            // PostgreSQL removes repeats by sorting, and applications rely on the order that gives.
            if function.name().ends_with("_agg") {
                order.extend(args.iter().map(|arg| (arg.clone(), SortOrder::ASC)));
            }
        }
        Ok(AggregateCall { function, args, distinct: call.distinct, filter: None, order })
    }

    pub(super) fn resolve_aggregate(
        &mut self,
        call: &ast::Call,
        args: Vec<Expr>,
    ) -> Result<(Aggregate, Vec<Expr>)> {
        let (name, function) = (&call.name, aggregate(&call.name, &args)?);
        if !call.argument_names.is_empty() || call.variadic {
            bail!(UNDEFINED_FUNCTION, "aggregate {name} takes no named or VARIADIC arguments");
        }
        if args.is_empty() && !call.star {
            bail!(
                WRONG_OBJECT_TYPE,
                "{name}(*) must be used to call a parameterless aggregate function"
            );
        }
        match (function.is_ordered_set(), call.within_group) {
            (true, false) => {
                bail!(
                    WRONG_OBJECT_TYPE,
                    "WITHIN GROUP is required for ordered-set aggregate {name}"
                )
            }
            (false, true) => bail!(WRONG_OBJECT_TYPE, "{name} is not an ordered-set aggregate"),
            (true, true) if call.order_by.len() > 1 => {
                bail!(UNDEFINED_FUNCTION, "ordered-set aggregate {name} takes one ordering column")
            }
            _ => {}
        }
        let args = self.coerce_all(args, function.arguments())?;
        Ok((function, args))
    }
}

pub fn aggregate(name: &str, args: &[Expr]) -> Result<Aggregate> {
    match resolve_function(name, &args.iter().map(|arg| arg.ty).collect::<Vec<Type>>())? {
        Routine::Aggregate(function) => Ok(function),
        _ => bail!(WRONG_OBJECT_TYPE, "{name} is not an aggregate function"),
    }
}
