//! Builds hash joins, also to pick among rows that are the same in every run of a subquery.

use deadpan_types::Comparison;

use super::{
    HashJoin, Node, Plan,
    planner::{Planner, with_columns},
};
use crate::{
    expr::{ColumnSet, Expr, position, resolved},
    logical::JoinKind,
};

impl Planner {
    pub(super) fn hash_join(
        &mut self,
        kind: JoinKind,
        left: Plan,
        right: Plan,
        conditions: Vec<Expr>,
        needed: &ColumnSet,
    ) -> Plan {
        // A side that is the same in every run goes on the right, where its table can be kept.
        let swaps = kind == JoinKind::Inner && self.repeats && !left.varies && right.varies;
        let (left, right) = if swaps { (right, left) } else { (left, right) };
        let (mut left_keys, mut right_keys, mut rest) = (Vec::new(), Vec::new(), Vec::new());
        for condition in conditions {
            match condition.as_join_key(|id| left.columns.contains(&id)) {
                Some((on_left, on_right)) => {
                    left_keys.push(on_left.unlabelled().clone());
                    right_keys.push(on_right.unlabelled().clone());
                }
                None => rest.push(condition),
            }
        }
        let (needed, rows) = (with_columns(needed, &rest), left.rows.max(right.rows));
        let (left, left_keys) = self.keyed(left, left_keys, needed.clone());
        let (right, right_keys) = self.keyed(right, right_keys, needed);
        let conditions = resolved(rest, &[&left.columns[..], &right.columns].concat());
        let (hashes_left, keeps_right) = (left.rows < right.rows, self.repeats && !right.varies);
        let columns = kind.columns(&left.columns, &right.columns);
        let join = HashJoin {
            kind,
            left,
            right,
            left_keys,
            right_keys,
            conditions,
            hashes_left,
            keeps_right,
        };
        self.node(Node::HashJoin(Box::new(join)), columns, rows)
    }

    /// Filters, through a table that is hashed once if outer values pick among unchanging rows.
    pub(super) fn filtered(&mut self, input: Plan, mut conditions: Vec<Expr>) -> Plan {
        let is_safe_key = |condition: &Expr| {
            outer_key(condition).is_some_and(|side| condition.args[1 - side].cannot_fail())
        };
        // A key that can fail is hashed only for want of another, after the conditions before it.
        let has_safe_key = conditions.iter().any(is_safe_key);
        let first = conditions.iter().position(Expr::is_correlated);
        let first_key = first.filter(|&at| outer_key(&conditions[at]).is_some());
        let guards = if has_safe_key { Some(0) } else { first_key };
        let is_fixed =
            |&guards: &usize| !input.varies && !conditions[..guards].iter().any(Expr::is_volatile);
        let Some(guards) = guards.filter(is_fixed) else { return self.filter(input, conditions) };
        let rows = input.rows * self.selectivity(&Vec::from_iter(&conditions));
        // The rest see only the rows that are picked, in case they would fail on others.
        let mut fixed: Vec<_> = conditions.drain(..guards).collect();
        fixed.extend(conditions.extract_if(.., |c| !c.is_correlated() && c.cannot_fail()));
        let (input, mut columns, mut values) = (self.filter(input, fixed), Vec::new(), Vec::new());
        for condition in &mut conditions {
            if let Some(side) = outer_key(condition)
                && (is_safe_key(condition) || !has_safe_key && columns.is_empty())
            {
                let value = &mut condition.args[side];
                let id = self.new_column(value.ty);
                columns.push(id);
                values.push(std::mem::replace(value, Expr::column(id, value.ty)));
            }
        }
        let needed = input.columns.iter().copied().collect();
        let key = Plan { rows: 0.0, ..self.node(Node::Values(vec![values]), columns, 1.0) };
        Plan {
            rows: rows.max(1.0),
            ..self.hash_join(JoinKind::Inner, key, input, conditions, &needed)
        }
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

/// Which side of an equality between outer values and columns has the outer values.
pub fn outer_key(condition: &Expr) -> Option<usize> {
    let (a, Comparison::Eq, b) = condition.as_comparison()? else { return None };
    let is_key = |&(outer, own): &(&Expr, &Expr)| {
        outer.is_correlated()
            && !outer.reads_columns()
            && !own.is_correlated()
            && own.reads_columns()
    };
    [(a, b), (b, a)].iter().position(is_key).filter(|_| !condition.is_volatile())
}
