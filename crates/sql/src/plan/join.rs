//! Orders joins greedily, and picks index lookups or a hash table for each.

use deadpan_types::Comparison;

use super::{
    HashJoin, LookupJoin, Node, Plan,
    access::{FETCH_COST, Path, access},
    planner::{Goal, Planner, SELECTIVITY, with_columns},
};
use crate::{
    expr::{ColumnId, ColumnSet, Expr, position, resolved},
    logical::{JoinKind, Rel, TableRef},
};

/// A join's right input, planned on its own.
struct Side {
    plan: Plan,
    cost: f64,
    /// If it is just a filtered table, it can be probed through an index instead.
    table: Option<(TableRef, Vec<Expr>)>,
}

impl Planner {
    pub(super) fn joins(
        &mut self,
        kind: JoinKind,
        left: Rel,
        right: Rel,
        mut conditions: Vec<Expr>,
        mut filters: Vec<Expr>,
        needed: &ColumnSet,
    ) -> Plan {
        let kind = match kind {
            JoinKind::Right => {
                return self.joins(JoinKind::Left, right, left, conditions, filters, needed);
            }
            JoinKind::Left if rejects_nulls(&filters, &right.columns()) => JoinKind::Inner,
            other => other,
        };
        if kind == JoinKind::Inner {
            let mut inputs = Vec::new();
            conditions.extend(filters);
            flatten(left, &mut inputs, &mut conditions);
            flatten(right, &mut inputs, &mut conditions);
            return self.inner_joins(inputs, conditions, needed);
        }
        let (left_filters, right_filters) = match kind {
            JoinKind::Full => Default::default(),
            _ => (
                take_within(&mut filters, &left.columns()),
                take_within(&mut conditions, &right.columns()),
            ),
        };
        let needed = with_columns(needed, &filters);
        let read = with_columns(&needed, &conditions);
        let left = self.plan(left, left_filters, &read, Goal::default());
        let right = self.side(right, right_filters, &read);
        self.join(kind, left, right, conditions, &needed).filter(filters)
    }

    fn inner_joins(
        &mut self,
        inputs: Vec<Rel>,
        mut conditions: Vec<Expr>,
        needed: &ColumnSet,
    ) -> Plan {
        let local: Vec<_> =
            inputs.iter().map(|i| take_within(&mut conditions, &i.columns())).collect();
        let read = with_columns(needed, &conditions);
        let mut sides: Vec<_> = inputs
            .into_iter()
            .zip(local)
            .map(|(input, filters)| self.side(input, filters, &read))
            .collect();
        let mut joined = sides.remove(least(sides.iter().map(|side| side.plan.rows))).plan;
        while !sides.is_empty() {
            let columns =
                |side: &Side| joined.columns.iter().chain(&side.plan.columns).copied().collect();
            let rows = sides.iter().map(|side| {
                let columns = columns(side);
                let usable: Vec<_> = conditions.iter().filter(|c| is_within(c, &columns)).collect();
                self.joined_rows(&joined, side, &usable)
            });
            let side = sides.remove(least(rows));
            let usable = take_within(&mut conditions, &columns(&side));
            joined = self.join(
                JoinKind::Inner,
                joined,
                side,
                usable,
                &with_columns(needed, &conditions),
            );
        }
        joined.filter(conditions)
    }

    fn side(&mut self, rel: Rel, mut filters: Vec<Expr>, needed: &ColumnSet) -> Side {
        match rel {
            Rel::Scan(table) => {
                let (plan, cost) = self.scan(&table, filters.clone(), needed, Goal::default());
                Side { plan, cost, table: Some((table, filters)) }
            }
            Rel::Filter { input, conditions } if is_simple(&conditions) => {
                filters.extend(conditions);
                self.side(*input, filters, needed)
            }
            Rel::Map { input, columns }
                if columns.iter().all(|(id, expr)| {
                    expr.as_constant().is_some() && !with_columns(needed, &filters).contains(id)
                }) =>
            {
                self.side(*input, filters, needed)
            }
            other => {
                let plan = self.plan(other, filters, needed, Goal::default());
                Side { cost: plan.rows, plan, table: None }
            }
        }
    }

    /// The best path into the right table that uses the left row. The join's conditions are
    /// numbered before the table's own.
    fn lookup(&self, left: &Plan, right: &Side, conditions: &[&Expr]) -> Option<Path> {
        let (table, filters) = right.table.as_ref()?;
        let all: Vec<_> = conditions.iter().copied().chain(filters).collect();
        let path = self.best_path(table, &all, &left.columns, Goal::default());
        let uses_left = path.uses().any(|i| i < conditions.len());
        uses_left.then_some(path)
    }

    fn joined_rows(&self, left: &Plan, right: &Side, conditions: &[&Expr]) -> f64 {
        let (left_rows, right_rows) = (left.rows, right.plan.rows);
        let has_key = conditions.iter().any(|c| hash_key(c, &left.columns).is_some());
        let rows = match conditions {
            [] => left_rows * right_rows,
            _ if has_key => left_rows.max(right_rows),
            _ => left_rows * right_rows * SELECTIVITY,
        };
        match (self.lookup(left, right, conditions), &right.table) {
            (Some(path), Some((table, _))) => {
                let kept = (right_rows / self.size(&table.table)).max(SELECTIVITY);
                rows.min(left_rows * path.rows * kept)
            }
            _ => rows,
        }
    }

    fn join(
        &mut self,
        kind: JoinKind,
        left: Plan,
        right: Side,
        conditions: Vec<Expr>,
        needed: &ColumnSet,
    ) -> Plan {
        let borrowed: Vec<_> = conditions.iter().collect();
        let rows = match kind {
            JoinKind::Inner => self.joined_rows(&left, &right, &borrowed),
            JoinKind::Semi | JoinKind::Anti => left.rows,
            _ => self.joined_rows(&left, &right, &borrowed).max(left.rows),
        };
        let has_key = conditions.iter().any(|c| hash_key(c, &left.columns).is_some());
        let lookup = self.lookup(&left, &right, &borrowed).filter(|path| {
            // Without statistics, a probe on part of a key is taken to find few rows.
            let cost = left.rows * (FETCH_COST + path.cost.min(10.0 * FETCH_COST));
            kind != JoinKind::Full && (!has_key || cost < right.cost + left.rows)
        });
        let (node, mut columns, left_width) = match (lookup, right.table) {
            (Some(path), Some((table, filters))) => {
                let all = conditions.into_iter().chain(filters).collect();
                let (access, columns, rest) = access(&table, &path, all, &left.columns, needed);
                let (width, columns) = (left.columns.len(), [&left.columns[..], &columns].concat());
                let (conditions, pair_columns) = (resolved(rest, &columns), columns.clone());
                let join = LookupJoin { kind, left, access, pair_columns, conditions };
                (Node::LookupJoin(Box::new(join)), columns, width)
            }
            _ => {
                let join = self.hash_join(kind, left, right.plan, conditions, needed);
                let columns = [&join.left.columns[..], &join.right.columns].concat();
                let width = join.left.columns.len();
                (Node::HashJoin(Box::new(join)), columns, width)
            }
        };
        if matches!(kind, JoinKind::Semi | JoinKind::Anti) {
            columns.truncate(left_width);
        }
        self.node(node, columns, rows)
    }

    fn hash_join(
        &mut self,
        kind: JoinKind,
        left: Plan,
        right: Plan,
        conditions: Vec<Expr>,
        needed: &ColumnSet,
    ) -> HashJoin {
        // A side that is the same in every run goes on the right, where its table can be kept.
        let (kind, left, right) = match kind {
            JoinKind::Inner if !left.varies && right.varies => (kind, right, left),
            _ => (kind, left, right),
        };
        let (hashes_left, keeps_right) = (left.rows < right.rows, self.repeats && !right.varies);
        let (mut left_keys, mut right_keys, mut rest) = (Vec::new(), Vec::new(), Vec::new());
        for condition in conditions {
            match hash_key(&condition, &left.columns) {
                Some((on_left, on_right)) => {
                    left_keys.push(on_left.unlabelled().clone());
                    right_keys.push(on_right.unlabelled().clone());
                }
                None => rest.push(condition),
            }
        }
        let needed = with_columns(needed, &rest);
        let (left, left_keys) = self.keyed(left, left_keys, needed.clone());
        let (right, right_keys) = self.keyed(right, right_keys, needed);
        let conditions = resolved(rest, &[&left.columns[..], &right.columns].concat());
        HashJoin { kind, left, right, left_keys, right_keys, conditions, hashes_left, keeps_right }
    }

    /// Rows that are the same in every run are hashed once, if outer values pick among them.
    pub(super) fn filtered(&mut self, input: Plan, conditions: Vec<Expr>) -> Plan {
        let is_key = |condition: &Expr| outer_key(condition).is_some();
        if input.varies || !conditions.iter().any(is_key) {
            return input.filter(conditions);
        }
        let (mut conditions, fixed): (Vec<_>, Vec<_>) = conditions
            .into_iter()
            .partition(|condition| condition.is_correlated() || condition.is_volatile());
        let (input, mut columns, mut values) = (input.filter(fixed), Vec::new(), Vec::new());
        for condition in &mut conditions {
            if let Some(side) = outer_key(condition) {
                let value = &mut condition.args[side];
                let id = self.new_column(value.ty);
                columns.push(id);
                values.push(std::mem::replace(value, Expr::column(id, value.ty)));
            }
        }
        let (rows, needed) = (input.rows * 0.01, input.columns.iter().copied().collect());
        let key = self.node(Node::Values(vec![values]), columns, 1.0);
        let join = HashJoin {
            hashes_left: true,
            ..self.hash_join(JoinKind::Inner, key, input, conditions, &needed)
        };
        let columns = [&join.left.columns[..], &join.right.columns].concat();
        self.node(Node::HashJoin(Box::new(join)), columns, rows)
    }

    /// The input with its needed columns and its keys, and the keys' positions.
    fn keyed(&mut self, input: Plan, keys: Vec<Expr>, mut needed: ColumnSet) -> (Plan, Vec<usize>) {
        let (mut ids, mut computed) = (Vec::new(), Vec::new());
        for key in keys {
            ids.push(key.as_column().unwrap_or_else(|| {
                let id = self.new_column(key.ty);
                computed.push((id, key));
                id
            }));
        }
        needed.extend(&ids);
        let input = self.extend(input, &needed, computed);
        let positions = ids.into_iter().map(|id| position(&input.columns, id)).collect();
        (input, positions)
    }
}

/// The inputs and conditions of a tree of inner joins.
fn flatten(rel: Rel, inputs: &mut Vec<Rel>, all: &mut Vec<Expr>) {
    match rel {
        Rel::Join { kind: JoinKind::Inner, left, right, conditions } => {
            flatten(*left, inputs, all);
            flatten(*right, inputs, all);
            all.extend(conditions);
        }
        Rel::Filter { input, conditions } if is_simple(&conditions) => {
            flatten(*input, inputs, all);
            all.extend(conditions);
        }
        other => inputs.push(other),
    }
}

/// Whether the conditions can move freely, and have no subquery that might become a join.
fn is_simple(conditions: &[Expr]) -> bool {
    conditions.iter().all(|condition| !condition.is_volatile() && !condition.has_subquery())
}

fn is_within(condition: &Expr, columns: &ColumnSet) -> bool {
    condition.reads_only(|id| columns.contains(&id)) && !condition.is_volatile()
}

/// Removes the conditions that can be tested on these columns alone.
fn take_within(conditions: &mut Vec<Expr>, columns: &ColumnSet) -> Vec<Expr> {
    conditions.extract_if(.., |condition| is_within(condition, columns)).collect()
}

/// Whether a filter fails wherever the columns are all NULL, which makes an outer join inner.
fn rejects_nulls(filters: &[Expr], columns: &ColumnSet) -> bool {
    let is_column =
        |side: &Expr| side.unlabelled().as_column().is_some_and(|id| columns.contains(&id));
    filters.iter().filter_map(Expr::as_comparison).any(|(a, _, b)| is_column(a) || is_column(b))
}

/// The left and right sides of an equality between the two inputs.
fn hash_key<'a>(condition: &'a Expr, left: &[ColumnId]) -> Option<(&'a Expr, &'a Expr)> {
    let (a, Comparison::Eq, b) = condition.as_comparison()? else { return None };
    let reads = |side: &Expr, on_left| {
        !side.reads_only(|_| false) && side.reads_only(|id| left.contains(&id) == on_left)
    };
    let mut sides = [(a, b), (b, a)].into_iter();
    sides.find(|(a, b)| reads(a, true) && reads(b, false) && !condition.is_volatile())
}

/// Which side of an equality between outer values and columns has the outer values.
fn outer_key(condition: &Expr) -> Option<usize> {
    let (a, Comparison::Eq, b) = condition.as_comparison()? else { return None };
    let is_key = |&(outer, own): &(&Expr, &Expr)| {
        outer.is_correlated()
            && outer.reads_only(|_| false)
            && !own.is_correlated()
            && !own.reads_only(|_| false)
    };
    [(a, b), (b, a)].iter().position(is_key).filter(|_| !condition.is_volatile())
}

fn least(costs: impl Iterator<Item = f64>) -> usize {
    costs.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(position, _)| position)
}
