//! Turns subqueries into joins, which read for a whole batch of rows at once and can spill.
//!
//! The join's search may still choose to run one for each row. A subquery that stays does so too.

use deadpan_types::{Routine, Type, Value, resolve_function, resolve_operator};

use super::{hash_join::outer_key, planner::Planner, simplify::substituted};
use crate::{
    expr::{ColumnId, Expr, Op, SubqueryTest},
    logical::{AggregateCall, JoinKind, Query, Rel},
};

/// Each join deepens the plan, so a long list of subqueries stays a list.
const MAX_JOINS_ADDED: usize = 8;
/// Past this size, the set that NOT IN tests might not fit in memory.
const LARGE_TABLE: f64 = 50_000.0;

/// What to join to an operator's input.
struct Join {
    kind: JoinKind,
    right: Rel,
    conditions: Vec<Expr>,
}

impl Planner {
    /// Rewrites only the topmost operator.
    pub(super) fn decorrelate(&mut self, rel: Rel, repeats: bool) -> Rel {
        let join_all = |input: Box<Rel>, joins: Vec<Join>| {
            joins
                .into_iter()
                .fold(*input, |left, join| left.join(join.kind, join.right, join.conditions))
        };
        let mut joins = Vec::new();
        match rel {
            Rel::Filter { input, conditions } if conditions.iter().any(Expr::has_subquery) => {
                let mut rest = Vec::new();
                for mut condition in conditions {
                    if joins.len() < MAX_JOINS_ADDED
                        && let Some(unsettled) =
                            self.test_as_join(&condition, &input, repeats, &mut joins)
                    {
                        rest.extend(unsettled);
                    } else {
                        self.values_as_joins(&mut condition, &mut joins);
                        rest.push(condition);
                    }
                }
                Rel::Filter { input: Box::new(join_all(input, joins)), conditions: rest }
            }
            Rel::Map { input, mut columns } if !is_sorted(&input) => {
                columns.iter_mut().for_each(|(_, expr)| self.values_as_joins(expr, &mut joins));
                Rel::Map { input: Box::new(join_all(input, joins)), columns }
            }
            Rel::Lateral { kind, left, right, args, conditions } => {
                match unnested(kind, &right, &args) {
                    Some((right, lifted, computed)) if kind == JoinKind::Inner => {
                        left.join(kind, right, lifted).map(computed).filter(conditions)
                    }
                    Some((right, lifted, _)) => {
                        left.join(kind, right, [lifted, conditions].concat())
                    }
                    None => Rel::Lateral { kind, left, right, args, conditions },
                }
            }
            other => other,
        }
    }

    /// A copy of the subquery, unless it is a join already: its columns can be in a plan once.
    fn joinable(&self, call: &Expr) -> Option<(usize, Query)> {
        let Op::Subquery { index, .. } = call.op else { return None };
        let mut query =
            Some(&self.subqueries[index]).filter(|known| !known.is_joined)?.query.clone();
        self.inline_common(&mut query.rel, true);
        Some((index, query))
    }

    /// For `[NOT] EXISTS` and `[NOT] IN` over `input`. Returns what the joins leave to be tested.
    fn test_as_join(
        &mut self,
        condition: &Expr,
        input: &Rel,
        repeats: bool,
        joins: &mut Vec<Join>,
    ) -> Option<Vec<Expr>> {
        let (kind, call) = match condition.op {
            Op::Not => (JoinKind::Anti, &condition.args[0]),
            _ => (JoinKind::Semi, condition),
        };
        let Op::Subquery { test, volatile, .. } = &call.op else { return None };
        // A job queue's `IN (SELECT ... FOR UPDATE)` runs once as a join too.
        let runs_once = kind == JoinKind::Semi && !repeats && !call.has_correlated_subquery();
        let is_volatile = *volatile && !runs_once || call.args.iter().any(Expr::is_volatile);
        if *test == SubqueryTest::Scalar || is_volatile {
            return None;
        }
        let (index, Query { rel, output }) = self.joinable(call)?;
        let (outer, tested) = call.args.split_at(call.args.len() - test.width());
        let mut values: Vec<_> = output.iter().map(|&id| Expr::column(id, self.ty(id))).collect();
        let (right, mut conditions) = lift(as_set(rel, &mut values), outer)?;
        let (own, mut unsettled) = (right.columns(), Vec::new());
        let is_key = |condition: &Expr| condition.as_join_key(|id| own.contains(&id)).is_some();
        if let SubqueryTest::Any { condition, .. } = test {
            values.iter_mut().for_each(|value| pass_in(value, outer));
            let (inputs, mut matches) = ([tested, &values].concat(), Expr::clone(condition));
            matches.replace(&mut |part| Some(inputs[part.as_input()?].clone()));
            let has_nulls = !tested.iter().all(|value| is_never_null(value, input))
                || !values.iter().all(|value| is_never_null(value, &right));
            // A NULL on either side makes NOT IN unknown, which rules the row out as a match does.
            if kind == JoinKind::Anti && has_nulls && !outer.is_empty() {
                matches = Expr::boolean(Op::Is(Some(false)), vec![matches]).negate();
            } else if kind == JoinKind::Anti && has_nulls {
                let ([tested], [value], true) = (tested, &values[..], is_key(&matches)) else {
                    return None;
                };
                unsettled.push(self.lacks_nulls(tested, value, &right, joins)?);
            }
            conditions.extend(matches.conjuncts());
        }
        if !conditions.iter().any(is_key) {
            return None;
        }
        self.subqueries[index].is_joined = true;
        joins.push(Join { kind, right, conditions });
        Some(unsettled)
    }

    /// For a large NOT IN, the condition that there are no rows, or no NULLs on either side.
    fn lacks_nulls(
        &mut self,
        tested: &Expr,
        value: &Expr,
        rows: &Rel,
        joins: &mut Vec<Join>,
    ) -> Option<Expr> {
        if !rows.any(
            &|rel| matches!(rel, Rel::Scan(table) if self.size(&table.table).rows > LARGE_TABLE),
        ) {
            return None;
        }
        let mut calls = Vec::new();
        for args in [vec![], vec![value.clone()]] {
            let types: Vec<_> = args.iter().map(|arg| arg.ty).collect();
            let Ok(Routine::Aggregate(count)) = resolve_function("count", &types) else {
                return None;
            };
            calls.push((self.new_column(Type::Int8), AggregateCall::new(count, args)));
        }
        let [all, present] = [calls[0].0, calls[1].0].map(|id| Expr::column(id, Type::Int8));
        let equals = resolve_operator("=", Some(Type::Int8), Type::Int8).ok()?;
        let is_all = |count| Expr::boolean(Op::Call(equals.clone()), vec![all.clone(), count]);
        let no_nulls =
            Expr::boolean(Op::And, vec![tested.clone().null_test().negate(), is_all(present)]);
        let right = rows.clone().aggregate(Vec::new(), calls);
        joins.push(Join { kind: JoinKind::Left, right, conditions: Vec::new() });
        Some(Expr::boolean(Op::Or, vec![is_all(Expr::constant(0, Type::Int8)), no_nulls]))
    }

    fn values_as_joins(&mut self, expr: &mut Expr, joins: &mut Vec<Join>) {
        expr.replace(&mut |part| {
            let is_scalar =
                matches!(part.op, Op::Subquery { test: SubqueryTest::Scalar, volatile: false, .. });
            if !is_scalar || part.args.is_empty() || joins.len() >= MAX_JOINS_ADDED {
                return None;
            }
            let (index, query) = self.joinable(part)?;
            let (join, value) = self.value_as_join(query, &part.args)?;
            self.subqueries[index].is_joined = true;
            joins.push(join);
            Some(value)
        });
    }

    /// For a scalar subquery that aggregates, or that finds a row by a unique key. The join works on
    /// rows that the subquery might never have seen, so nothing in it may be able to fail.
    fn value_as_join(
        &self,
        Query { mut rel, output }: Query,
        outer: &[Expr],
    ) -> Option<(Join, Expr)> {
        let mut value = Expr::column(output[0], self.ty(output[0]));
        while let Rel::Map { input, columns } = rel {
            (value, rel) = (substituted(&value, &columns)?, *input);
        }
        if rel.any_expr(|expr| !expr.cannot_fail()) || !outer.iter().all(Expr::cannot_fail) {
            return None;
        }
        let (right, conditions) = match rel {
            Rel::Aggregate { input, keys, calls } if keys.is_empty() => {
                let collects = |call: &AggregateCall| {
                    call.function.name().ends_with("_agg") || call.function.is_ordered_set()
                };
                if calls.iter().any(|call| collects(&call.1)) {
                    return None;
                }
                value.replace(&mut |part| {
                    let (_, call) = calls.iter().find(|call| Some(call.0) == part.as_column())?;
                    let of_none =
                        call.function.accumulator(&self.context).finish(0..1).ok()?.value(0);
                    let or_else = |of_none: Value| {
                        Expr::new(
                            Op::Coalesce,
                            vec![part.clone(), Expr::constant(of_none, part.ty)],
                            part.ty,
                        )
                    };
                    Some(of_none).filter(|of_none| !of_none.is_null()).map(or_else)
                });
                let mut conditions = Vec::new();
                let right = lift_groups(*input, keys, calls, &mut conditions)?;
                closed(right, conditions, outer).filter(|(_, conditions)| !conditions.is_empty())?
            }
            rel => {
                value.as_column()?;
                let Rel::Filter { input, conditions } = &rel else { return None };
                let Rel::Scan(table) = &**input else { return None };
                let fixed = conditions
                    .iter()
                    .filter_map(|c| c.args.get(1 - outer_key(c)?)?.unlabelled().as_column());
                let fixed: Vec<_> = fixed.filter_map(|id| table.position(id)).collect();
                let mut unique = table
                    .table
                    .indexes
                    .iter()
                    .filter(|index| index.is_unique() && index.is_plain());
                unique.find(|index| index.columns.iter().all(|(at, _)| fixed.contains(at)))?;
                lift(rel, outer)?
            }
        };
        pass_in(&mut value, outer);
        Some((Join { kind: JoinKind::Left, right, conditions }, value))
    }
}

/// Whether its rows come in an order that a join might lose.
fn is_sorted(rel: &Rel) -> bool {
    match rel {
        Rel::Sort { .. } => true,
        Rel::Aggregate { .. } | Rel::Join { .. } => false,
        _ => rel.inputs().into_iter().any(is_sorted),
    }
}

fn is_never_null(value: &Expr, rel: &Rel) -> bool {
    let Some(id) = value.unlabelled().as_column() else { return false };
    match rel {
        Rel::Scan(table) => table.position(id).is_some_and(|at| table.table.columns[at].not_null),
        Rel::Join { kind: JoinKind::Right | JoinKind::Full, .. } => false,
        Rel::Join { kind: JoinKind::Left, left, .. } | Rel::Lateral { left, .. } => {
            is_never_null(value, left)
        }
        _ => rel.inputs().into_iter().any(|input| is_never_null(value, input)),
    }
}

/// Drops what changes neither whether there are rows nor which `values` they have.
fn as_set(rel: Rel, values: &mut Vec<Expr>) -> Rel {
    let is_positive = |limit: &Expr| limit.as_constant().and_then(Value::as_int) > Some(0);
    let (input, definitions) = match &rel {
        Rel::Sort { input, .. } => (input, &[][..]),
        Rel::Limit { input, limit: Some(limit), offset: None, .. }
            if values.is_empty() && is_positive(limit) =>
        {
            (input, &[][..])
        }
        Rel::Map { input, columns } => (input, &columns[..]),
        Rel::Aggregate { input, keys, calls } if calls.is_empty() && !keys.is_empty() => {
            (input, &keys[..])
        }
        _ => return rel,
    };
    let Some(inner) = values.iter().map(|value| substituted(value, definitions)).collect() else {
        return rel;
    };
    *values = inner;
    as_set(Rel::clone(input), values)
}

type Columns = Vec<(ColumnId, Expr)>;

/// A lateral join's right side without its outer values, the conditions for joining it, and the
/// columns to compute afterwards.
fn unnested(kind: JoinKind, right: &Rel, args: &[Expr]) -> Option<(Rel, Vec<Expr>, Columns)> {
    let (mut right, mut computed) = match right.clone() {
        Rel::Map { input, columns } if kind == JoinKind::Inner => (*input, columns),
        other => (other, Vec::new()),
    };
    if right.is_volatile() || is_sorted(&right) {
        return None;
    }
    computed.iter_mut().for_each(|(_, expr)| pass_in(expr, args));
    let (right, conditions) = lift(right, args)?;
    let own = right.columns();
    let has_key =
        conditions.iter().any(|condition| condition.as_join_key(|id| own.contains(&id)).is_some());
    has_key.then_some((right, conditions, computed))
}

fn pass_in(expr: &mut Expr, outer: &[Expr]) {
    expr.replace(&mut |part| match part.op {
        Op::Outer(slot) => Some(outer[slot].clone()),
        _ => None,
    });
}

/// Splits off the conditions on outer values, if nothing else uses those.
fn lift(rel: Rel, outer: &[Expr]) -> Option<(Rel, Vec<Expr>)> {
    let mut lifted = Vec::new();
    closed(lift_conditions(rel, &mut lifted)?, lifted, outer)
}

fn closed(mut rel: Rel, mut lifted: Vec<Expr>, outer: &[Expr]) -> Option<(Rel, Vec<Expr>)> {
    // A join would compute its key even for the rows that a test of outer values alone rules out.
    let has_guard = lifted.iter().any(|condition| !condition.reads_columns());
    let can_fail = |key: &Expr| outer_key(key).is_some_and(|side| !key.args[side].cannot_fail());
    if has_guard && lifted.iter().any(can_fail) {
        return None;
    }
    lifted.iter_mut().for_each(|condition| pass_in(condition, outer));
    (!rel.any_expr(Expr::is_correlated)).then_some((rel, lifted))
}

fn lift_conditions(rel: Rel, lifted: &mut Vec<Expr>) -> Option<Rel> {
    let own = |mut conditions: Vec<Expr>, lifted: &mut Vec<Expr>| {
        lifted.extend(conditions.extract_if(.., |condition| condition.is_correlated()));
        conditions
    };
    Some(match rel {
        Rel::Filter { input, conditions } => {
            let is_safe = conditions.iter().all(|c| c.is_correlated() || c.cannot_fail());
            lift_past(*input, is_safe, lifted)?.filter(own(conditions, lifted))
        }
        Rel::Map { input, columns } => {
            let is_safe = columns.iter().all(|(_, expr)| expr.cannot_fail());
            lift_past(*input, is_safe, lifted)?.map(columns)
        }
        Rel::Join { kind: JoinKind::Inner, left, right, conditions } => {
            let (left, right) = (lift_conditions(*left, lifted)?, lift_conditions(*right, lifted)?);
            left.join(JoinKind::Inner, right, own(conditions, lifted))
        }
        Rel::Join { kind: JoinKind::Left, left, right, conditions } => {
            lift_conditions(*left, lifted)?.join(JoinKind::Left, *right, conditions)
        }
        Rel::Aggregate { input, keys, calls } if !keys.is_empty() => {
            lift_groups(*input, keys, calls, lifted)?
        }
        other => other,
    })
}

/// An operator sees more rows once its input's conditions are lifted, so it must be unable to fail.
fn lift_past(input: Rel, is_safe: bool, lifted: &mut Vec<Expr>) -> Option<Rel> {
    let earlier = lifted.len();
    lift_conditions(input, lifted).filter(|_| is_safe || lifted.len() == earlier)
}

/// Groups also by the columns that outer values must equal.
fn lift_groups(
    input: Rel,
    mut keys: Columns,
    calls: Vec<(ColumnId, AggregateCall)>,
    lifted: &mut Vec<Expr>,
) -> Option<Rel> {
    let earlier = lifted.len();
    let read = calls.iter().flat_map(|(_, call)| call.values().chain(&call.filter));
    let is_safe = read.chain(keys.iter().map(|key| &key.1)).all(Expr::cannot_fail);
    let input = lift_past(input, is_safe, lifted)?;
    for condition in &lifted[earlier..] {
        let column = condition.args[1 - outer_key(condition)?].unlabelled();
        let id = column.as_column()?;
        if keys.iter().all(|key| key.0 != id) {
            keys.push((id, column.clone()));
        }
    }
    Some(input.aggregate(keys, calls))
}
