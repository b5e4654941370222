//! Turns IN and EXISTS in a WHERE clause into joins, which probe for many rows in one tick.

use deadpan_types::Comparison;

use super::planner::Planner;
use crate::{
    expr::{Expr, Op, SubqueryTest},
    logical::{JoinKind, Query, Rel},
};

/// Each join deepens the plan, so a long list of subqueries stays a list.
const MAX_JOINS_ADDED: usize = 8;

impl Planner {
    /// The input joined to the subqueries that allow it, and the remaining conditions.
    pub(super) fn decorrelate(
        &mut self,
        mut input: Rel,
        conditions: Vec<Expr>,
    ) -> (Rel, Vec<Expr>) {
        let (mut joins, mut rest) = (Vec::new(), Vec::new());
        for condition in conditions {
            match (joins.len() < MAX_JOINS_ADDED).then(|| self.as_join(&condition)).flatten() {
                Some(join) => joins.push(join),
                None => rest.push(condition),
            }
        }
        // Inner joins go first, to be ordered with those of the input.
        joins.sort_by_key(|(kind, ..)| *kind != JoinKind::Inner);
        for (kind, right, conditions) in joins {
            input = input.join(kind, right, conditions);
        }
        (input, rest)
    }

    fn as_join(&mut self, condition: &Expr) -> Option<(JoinKind, Rel, Vec<Expr>)> {
        let (kind, subquery) = match condition.op {
            Op::Not => (JoinKind::Anti, &condition.args[0]),
            _ => (JoinKind::Semi, condition),
        };
        let Op::Subquery { index, test, .. } = &subquery.op else { return None };
        if subquery.is_volatile() {
            return None;
        }
        if self.subqueries[*index].is_joined {
            return None;
        }
        let Query { mut rel, output } = self.subqueries[*index].query.clone();
        self.inline_common(&mut rel, true);
        let join = match test {
            SubqueryTest::Exists => {
                let (rel, conditions) = lift_correlation(without_maps(rel), &subquery.args)?;
                (kind, rel, conditions)
            }
            // NOT IN is not an anti join: a NULL on either side makes it unknown.
            SubqueryTest::Any { condition, width }
                if kind == JoinKind::Semi && test.is_equality() =>
            {
                let (outer, values) = subquery.args.split_at(subquery.args.len() - width);
                let columns: Vec<_> =
                    output.iter().map(|&id| Expr::column(id, self.ty(id))).collect();
                let (inputs, mut equal) = ([values, &columns].concat(), Expr::clone(condition));
                equal.replace(&mut |part| Some(inputs[part.as_input()?].clone()));
                if outer.is_empty() {
                    let keys = output.into_iter().zip(columns).collect();
                    (JoinKind::Inner, rel.aggregate(keys, Vec::new()), equal.conjuncts())
                } else {
                    let (rel, mut conditions) = lift_correlation(rel, outer)?;
                    conditions.extend(equal.conjuncts());
                    (kind, rel, conditions)
                }
            }
            _ => return None,
        };
        self.subqueries[*index].is_joined = true;
        Some(join)
    }
}

fn without_maps(rel: Rel) -> Rel {
    match rel {
        Rel::Map { input, .. } => without_maps(*input),
        other => other,
    }
}

/// Splits off the conditions on outer values, if the topmost filter has them all and one of them
/// is an equality.
fn lift_correlation(rel: Rel, outer: &[Expr]) -> Option<(Rel, Vec<Expr>)> {
    let is_correlated = Expr::is_correlated;
    let Rel::Filter { input, conditions } = rel else { return None };
    let (mut lifted, own): (Vec<_>, Vec<_>) = conditions.into_iter().partition(is_correlated);
    let mut rel = input.filter(own);
    let is_equality = |c: &Expr| matches!(c.as_comparison(), Some((_, Comparison::Eq, _)));
    if rel.any_expr(is_correlated) || !lifted.iter().any(is_equality) {
        return None;
    }
    for condition in &mut lifted {
        condition.replace(&mut |part| match part.op {
            Op::Outer(slot) => Some(outer[slot].clone()),
            _ => None,
        });
    }
    Some((rel, lifted))
}
