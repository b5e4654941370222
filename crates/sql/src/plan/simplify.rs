//! Rewrites a logical plan before it is planned, and says how expressions may be moved.

use super::planner::Planner;
use crate::{
    bind::Common,
    expr::{ColumnId, ColumnSet, Expr, Op},
    logical::{CommonTable, Rel},
};

/// Keeps an expression from growing exponentially as it moves down through computed columns.
const MAX_GROWTH: usize = 48;

/// Where in a plan a relation is.
#[derive(Clone, Copy, Default)]
pub struct Place {
    /// Whether it may run many times.
    pub repeats: bool,
    /// Whether only its first rows are read.
    pub is_limited: bool,
}

impl Planner {
    pub(super) fn simplify(&mut self, rel: &mut Rel, place: Place) {
        self.inline_common(rel, place.repeats);
        rel.rewrite(|rel| self.decorrelate(postponed(rel, place.is_limited), place.repeats));
        let is_limited = match rel {
            Rel::Scan(table) => return drop(self.tables.insert(table.first, table.clone())),
            Rel::Limit { limit, .. } => limit.is_some(),
            Rel::Lock { .. } => place.is_limited,
            _ => false,
        };
        let repeats_last = matches!(rel, Rel::Lateral { .. } | Rel::Recursive { .. });
        for (at, input) in rel.inputs_mut().into_iter().enumerate() {
            self.simplify(
                input,
                Place { repeats: place.repeats || repeats_last && at == 1, is_limited },
            );
        }
    }

    /// Puts a WITH query that has one use in the place of that use.
    pub(super) fn inline_common(&self, rel: &mut Rel, repeats: bool) {
        while let Rel::Common { index, columns } = rel
            && let Some(Common { table: CommonTable::Query(query), runs_once, uses: 1 }) =
                &self.common[*index]
            && !(*runs_once && repeats)
        {
            let renamed = columns.iter().zip(&query.output).filter(|(new, old)| new != old);
            let renamed = renamed.map(|(&new, &old)| (new, Expr::column(old, self.ty(old))));
            let body = query.rel.clone().map(renamed.collect());
            // No condition is pushed through a limit.
            *rel = if *runs_once { body.limit(None, None) } else { body };
        }
    }
}

/// As in PostgreSQL, volatile columns are computed in sorted order, and costly ones only for the
/// rows that a limit lets through.
fn postponed(rel: Rel, is_limited: bool) -> Rel {
    let Rel::Sort { mut input, keys } = rel else { return rel };
    let mut later = Vec::new();
    if let Rel::Map { columns, .. } = &mut *input {
        let waits = |(id, expr): &mut (ColumnId, Expr)| {
            keys.iter().all(|key| key.0 != *id)
                && (expr.is_volatile() || is_limited && expr.has_subquery())
        };
        later.extend(columns.extract_if(.., waits));
    }
    Rel::Sort { input, keys }.map(later)
}

/// Whether evaluating it elsewhere, or twice, changes no result and costs little.
pub fn is_movable(expr: &Expr) -> bool {
    !expr.is_volatile() && !expr.has_subquery()
}

/// The expression with the columns replaced by their definitions, unless that would be unwise.
pub fn substituted(expr: &Expr, columns: &[(ColumnId, Expr)]) -> Option<Expr> {
    let (mut result, mut grows, mut is_sound) = (expr.clone(), false, true);
    result.replace(&mut |part| {
        let id = part.as_column()?;
        let (_, definition) = columns.iter().find(|column| column.0 == id)?;
        grows |= !definition.args.is_empty();
        is_sound &= is_movable(definition);
        Some(definition.clone())
    });
    let mut size = 0;
    let is_large = grows
        && result.any(&mut |part| {
            size += usize::from(!part.args.is_empty());
            size > MAX_GROWTH
        });
    (is_sound && !is_large).then_some(result)
}

/// Whether a condition fails wherever the columns are all NULL.
pub fn rejects_nulls(condition: &Expr, columns: &ColumnSet) -> bool {
    match (&condition.op, &condition.args[..]) {
        (Op::And, terms) => terms.iter().any(|term| rejects_nulls(term, columns)),
        (Op::Or, arms) => arms.iter().all(|arm| rejects_nulls(arm, columns)),
        (Op::Not, [test]) if test.op == Op::Is(None) => is_null(&test.args[0], columns),
        _ => is_null(condition, columns),
    }
}

/// Whether a value is NULL wherever the columns all are.
fn is_null(value: &Expr, columns: &ColumnSet) -> bool {
    match &value.op {
        Op::Column(id) => columns.contains(id),
        Op::Call(function) if function.is_strict() => {
            value.args.iter().any(|arg| is_null(arg, columns))
        }
        Op::Cast(_) | Op::Not | Op::In => is_null(&value.args[0], columns),
        _ => false,
    }
}
