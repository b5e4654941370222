//! Guesses at how many rows pass conditions, and the prices of work.
//!
//! Costs are in ticks. A read that depends on another waits for one, and a tick brings many pages.

use std::borrow::Cow;

use deadpan_types::{Column, Comparison, Type, Value, ValueRef, Volatility};

use super::{
    planner::Planner,
    restriction::{Choice, Edge, Restriction, Test, literal_prefix, restrictions},
};
use crate::{
    catalog::Table,
    expr::{ColumnId, Expr, Op},
    logical::{Expansion, TableRef},
    statistics::ColumnStatistics,
};

pub const TICK: f64 = 1.0;
pub const PAGE: f64 = TICK / 16.0;
/// For one operator to handle one row.
pub const ROW: f64 = PAGE / 16.0;

// The shares of rows that pass a condition of which nothing is known.
const EQUAL: f64 = 0.005;
const ONE_BOUND: f64 = 0.3;
const TWO_BOUNDS: f64 = 0.01;
const PATTERN: f64 = 0.02;
const OTHER: f64 = 0.3;

#[derive(Clone, Copy)]
pub struct Size {
    pub rows: f64,
    pub pages: f64,
}

/// Keeps products of many estimates finite, and above nothing.
pub fn row_count(estimate: f64) -> f64 {
    estimate.clamp(1.0, 1e18)
}

impl Planner {
    /// A table has no statistics only where there is little to choose.
    pub(super) fn size(&self, table: &Table) -> Size {
        match self.facts.statistics.get(&table.oid) {
            Some(known) => Size { rows: known.rows.max(1.0), pages: known.pages.max(1.0) },
            None => Size { rows: 1e4, pages: 1e3 },
        }
    }

    /// The table that an expression is a plain column of, and its position there.
    pub(super) fn origin(&self, expr: &Expr) -> Option<(&TableRef, usize)> {
        let id = expr.unlabelled().as_column()?;
        let (_, table) = self.tables.range(..=id).next_back()?;
        Some((table, table.position(id)?))
    }

    fn statistics(&self, expr: &Expr) -> Option<&ColumnStatistics> {
        let (table, position) = self.origin(expr)?;
        self.facts.statistics.get(&table.table.oid)?.columns.get(position)
    }

    /// The value that an expression has now, if it needs no row and no parameter.
    fn value(&self, expr: &Expr) -> Option<Value> {
        let args =
            || expr.args.iter().map(|arg| Some(Column::constant(arg.ty, self.value(arg)?, 1)));
        let result = match &expr.op {
            Op::Constant(value) => return Some(value.clone()),
            Op::Cast(cast) => cast.apply(&args().next()??, &self.context),
            Op::Call(function) if function.volatility() != Volatility::Volatile => {
                function.call(&args().collect::<Option<Vec<_>>>()?, 1, &self.context)
            }
            _ => return None,
        };
        Some(result.ok()?.value(0))
    }

    fn nulls(&self, key: &Expr) -> f64 {
        self.statistics(key).map_or(EQUAL, |known| known.nulls)
    }

    fn equal(&self, key: &Expr, value: Option<&Expr>) -> f64 {
        match (self.statistics(key), value.and_then(|value| Some((value.ty, self.value(value)?)))) {
            (Some(known), Some((ty, value))) => known.equal_to(ty, value.as_ref()),
            (Some(known), None) => known.equal_to_any(),
            (None, _) if key.ty == Type::Bool => 0.5,
            (None, _) => EQUAL,
        }
    }

    fn between(&self, key: &Expr, lower: Option<&Edge>, upper: Option<&Edge>) -> f64 {
        let below = |edge: &Edge| {
            let (known, ty, value) =
                (self.statistics(key)?, edge.value.ty, self.value(&edge.value)?);
            let is_past = edge.inclusive != edge.is_lower;
            let equal = if is_past { known.equal_to(ty, value.as_ref()) } else { 0.0 };
            Some(known.below(ty, value.as_ref())? + equal)
        };
        match (lower.map_or(Some(0.0), below), upper.map_or(Some(1.0 - self.nulls(key)), below)) {
            (Some(start), Some(end)) => (end - start).max(self.equal(key, None)),
            _ if lower.is_some() && upper.is_some() => TWO_BOUNDS,
            _ => ONE_BOUND,
        }
    }

    fn like(&self, key: &Expr, pattern: &Expr) -> Option<f64> {
        let prefix = literal_prefix(self.value(pattern)?.as_str()?);
        let (known, last) = (self.statistics(key)?, format!("{prefix}{}", char::MAX));
        let below = |text| known.below(Type::Text, ValueRef::Text(text));
        let share = (below(&last)? - below(&prefix)?).max(known.equal_to_any());
        Some(share).filter(|_| !prefix.is_empty())
    }

    /// The share of rows that meet all the restrictions.
    pub(super) fn share(&self, restrictions: &[&Restriction]) -> f64 {
        let shares =
            restrictions.iter().enumerate().map(|(at, Restriction { key, test, .. })| match test {
                Test::Among(choices) => {
                    let share = |choice: &Choice<Cow<Expr>>| match choice {
                        Choice::Value(value) => self.equal(key, Some(value)),
                        Choice::Element(_) => 10.0 * self.equal(key, None),
                        Choice::Null => self.nulls(key).max(EQUAL),
                    };
                    choices.iter().map(share).sum()
                }
                Test::NotNull => 1.0 - self.nulls(key),
                Test::Like(pattern) => self.like(key, pattern).unwrap_or(PATTERN),
                // The first bound on a key accounts for the others.
                Test::Bound(_) => {
                    let is_bound = |other: &&&Restriction| {
                        matches!(other.test, Test::Bound(_)) && other.key == *key
                    };
                    let edge = |is_lower| {
                        restrictions[at..].iter().filter(is_bound).find_map(|r| r.edge(is_lower))
                    };
                    match restrictions[..at].iter().rev().find(is_bound) {
                        Some(_) => 1.0,
                        None => self.between(key, edge(true), edge(false)),
                    }
                }
            });
        shares.map(|share: f64| share.clamp(0.0, 1.0)).product()
    }

    /// The share of rows that pass all the conditions.
    pub(super) fn selectivity(&self, conditions: &[&Expr]) -> f64 {
        let found = restrictions(conditions, &|_| true);
        let (mut chosen, mut rest) = (Vec::new(), Vec::from_iter(conditions.iter().map(Some)));
        for of_one in found.chunk_by(|a, b| a.condition == b.condition) {
            // Those of a widened comparison come before its exact one, and have statistics.
            let is_whole = of_one[0].is_exact || !matches!(of_one[0].test, Test::Among(_));
            if is_whole {
                chosen.extend(of_one.iter().filter(|r| r.key == of_one[0].key));
                rest[of_one[0].condition] = None;
            }
        }
        self.share(&chosen)
            * rest.into_iter().flatten().map(|c| self.unrestricted(c)).product::<f64>()
    }

    fn unrestricted(&self, condition: &Expr) -> f64 {
        let of = |part: &Expr| self.selectivity(&part.terms());
        match (&condition.op, condition.as_comparison()) {
            (Op::Or, _) => 1.0 - condition.args.iter().map(|arm| 1.0 - of(arm)).product::<f64>(),
            (Op::Call(function), _) if function.name().starts_with("!~") => 1.0 - PATTERN,
            (Op::Not, _) => 1.0 - of(&condition.args[0]),
            (_, Some((a, comparison @ (Comparison::Eq | Comparison::Ne), b))) => {
                let equal = match b.reads_columns() {
                    true => self.equal(a, None).min(self.equal(b, None)),
                    false => self.equal(a, Some(b)),
                };
                if comparison == Comparison::Eq { equal } else { 1.0 - equal }
            }
            _ if condition.reads_columns() => OTHER,
            _ => 1.0,
        }
    }

    /// How many combinations of values the expressions have, and whether they are a table's key.
    fn combinations(&self, exprs: &[&Expr]) -> Option<(f64, bool)> {
        let origins: Vec<_> = exprs.iter().map(|expr| self.origin(expr)).collect::<Option<_>>()?;
        let &(table, _) = origins.first()?;
        let has = |&(at, _): &(usize, _)| {
            origins.iter().any(|&(t, own)| (t.first, own) == (table.first, at))
        };
        let mut unique =
            table.table.indexes.iter().filter(|index| index.is_unique() && index.is_plain());
        let (rows, is_one_table) =
            (self.size(&table.table).rows, origins.iter().all(|o| o.0.first == table.first));
        if is_one_table && unique.any(|index| index.columns.iter().all(has)) {
            return Some((rows, true));
        }
        let distinct = exprs.iter().map(|expr| Some(self.statistics(expr)?.distinct));
        let product = distinct.product::<Option<f64>>()?;
        Some((if is_one_table { product.min(rows) } else { product }, false))
    }

    /// How many results a call has, if that is plain to see.
    pub(super) fn result_count(&self, call: &Expansion) -> Option<f64> {
        match (call.function.name(), &call.args[..]) {
            ("generate_series", [first, last]) => {
                Some(self.value(last)?.as_int()? as f64 - self.value(first)?.as_int()? as f64 + 1.0)
            }
            _ => None,
        }
    }

    pub(super) fn group_count(&self, keys: &[&Expr], rows: f64) -> f64 {
        match keys {
            [] => 1.0,
            _ => self.combinations(keys).map_or(rows / 10.0, |(count, _)| count.min(rows)),
        }
    }

    /// The share of pairs that pass. One side has the columns that pass `is_own`, and `rows` rows.
    pub(super) fn join_selectivity(
        &self,
        conditions: &[&Expr],
        is_own: impl Fn(ColumnId) -> bool,
        rows: f64,
    ) -> f64 {
        let (mut own, mut other, mut rest) = (Vec::new(), Vec::new(), Vec::new());
        for &condition in conditions {
            match condition.as_join_key(&is_own) {
                Some((mine, theirs)) => {
                    own.push(mine);
                    other.push(theirs);
                }
                None => rest.push(condition),
            }
        }
        let combinations = match (self.combinations(&own), self.combinations(&other)) {
            _ if own.is_empty() => 1.0,
            (Some((count, true)), Some((_, false))) | (Some((_, false)), Some((count, true))) => {
                count
            }
            (own, other) => own.map_or(rows, |own| own.0).max(other.map_or(1.0, |other| other.0)),
        };
        self.selectivity(&rest) / combinations
    }
}
