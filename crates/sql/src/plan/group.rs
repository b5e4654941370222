//! Plans the operators that take rows together: sorts, aggregates and windows.

use deadpan_types::{Type, key::SortOrder};

use super::{
    Node, Plan, Window,
    estimate::ROW,
    planner::{Goal, Planner, with_columns},
};
use crate::{
    expr::{ColumnId, ColumnSet, Expr, position},
    logical::{AggregateCall, Rel, WindowCall},
};

impl Planner {
    fn order_of(&self, keys: &[(ColumnId, SortOrder)]) -> Vec<(Expr, SortOrder)> {
        keys.iter().map(|&(id, order)| (Expr::column(id, self.ty(id)), order)).collect()
    }

    pub(super) fn sort(
        &mut self,
        input: Rel,
        keys: &[(ColumnId, SortOrder)],
        filters: Vec<Expr>,
        needed: &ColumnSet,
        goal: Goal,
    ) -> Plan {
        let (needed, order) = (
            needed.iter().copied().chain(keys.iter().map(|key| key.0)).collect(),
            self.order_of(keys),
        );
        let ordered =
            order.iter().zip(goal.order).take_while(|(own, wanted)| own == wanted).count();
        let rows = if ordered == goal.order.len() { goal.rows } else { f64::INFINITY };
        let input = self.plan(input, filters, &needed, Goal { order: &order, rows });
        if input.ordered == keys.len() {
            return Plan { ordered, ..input };
        }
        let (presorted, input) = (input.ordered, self.extend(input, &needed, Vec::new()));
        let keys = keys.iter().map(|&(id, order)| (position(&input.columns, id), order)).collect();
        let cost = input.cost + 3.0 * input.rows * ROW;
        Plan { ordered, cost, ..input.wrap(|input| Node::Sort { input, keys, presorted }) }
    }

    pub(super) fn distinct(&self, input: Plan, keys: Vec<ColumnId>) -> Plan {
        let (positions, rows) =
            (keys.iter().map(|&id| position(&input.columns, id)).collect(), input.rows);
        self.node(
            Node::Aggregate { input: Box::new(input), keys: positions, calls: Vec::new() },
            keys,
            rows,
        )
    }

    pub(super) fn aggregate(
        &mut self,
        input: Rel,
        keys: Vec<(ColumnId, Expr)>,
        calls: Vec<(ColumnId, AggregateCall)>,
        filters: Vec<Expr>,
    ) -> Plan {
        let (results, mut calls): (Vec<_>, Vec<_>) = calls.into_iter().unzip();
        let key_ids: Vec<_> = keys.iter().map(|key| key.0).collect();
        let mut needed: ColumnSet = key_ids.iter().copied().collect();
        calls
            .iter_mut()
            .flat_map(AggregateCall::exprs_mut)
            .for_each(|e| e.add_columns_to(&mut needed));
        let extremes = if keys.is_empty() { self.extremes(&input, &calls, &needed) } else { None };
        let input = extremes.unwrap_or_else(|| {
            let computed = keys.iter().filter(|(id, key)| key.as_column() != Some(*id));
            self.plan(input.map(computed.cloned().collect()), filters, &needed, Goal::NONE)
        });
        for expr in calls.iter_mut().flat_map(AggregateCall::exprs_mut) {
            *expr = expr.clone().resolved(&input.columns);
        }
        let rows = self.group_count(&Vec::from_iter(keys.iter().map(|key| &key.1)), input.rows);
        let keys = key_ids.iter().map(|&id| position(&input.columns, id)).collect();
        let node = Node::Aggregate { input: Box::new(input), keys, calls };
        self.node(node, [key_ids, results].concat(), rows)
    }

    /// If every call is `min` or `max` of something that an index orders: the rows that have those.
    fn extremes(
        &mut self,
        input: &Rel,
        calls: &[AggregateCall],
        needed: &ColumnSet,
    ) -> Option<Plan> {
        let (table, filters) = match input {
            Rel::Filter { input, conditions } => (&**input, &conditions[..]),
            other => (other, &[][..]),
        };
        let Rel::Scan(table) = table else { return None };
        if calls.is_empty() || filters.iter().any(Expr::is_volatile) {
            return None;
        }
        let (columns, mut rows) = (Vec::from_iter(needed.iter().copied()), Vec::new());
        for AggregateCall { function, args, filter, .. } in calls {
            let order = match (function.name(), filter) {
                ("min", None) => SortOrder::ASC,
                ("max", None) => SortOrder::DESC,
                _ => return None,
            };
            let (key, mut filters) =
                (Some(&args[0]).filter(|key| !key.is_volatile())?, filters.to_vec());
            if !self.origin(key).is_some_and(|(_, at)| table.table.columns[at].not_null) {
                filters.push(key.clone().null_test().negate());
            }
            let scan = self.scan(
                table,
                &filters,
                needed,
                Goal { order: &[(key.clone(), order)], rows: 1.0 },
            );
            let scan = self.project(
                Some(scan).filter(|scan| scan.ordered == 1)?,
                columns.clone(),
                Vec::new(),
            );
            rows.push(self.limit(scan, Some(Expr::constant(1, Type::Int8)), None, &[]));
        }
        Some(if rows.len() == 1 {
            rows.remove(0)
        } else {
            self.node(Node::Union(rows), columns, 1.0)
        })
    }

    pub(super) fn window(
        &mut self,
        input: Rel,
        (partition, order): (Vec<ColumnId>, Vec<(ColumnId, SortOrder)>),
        calls: Vec<(ColumnId, WindowCall)>,
        filters: Vec<Expr>,
        needed: &ColumnSet,
        goal: Goal,
    ) -> Plan {
        let (results, mut calls): (Vec<_>, Vec<_>) = calls.into_iter().unzip();
        let read = with_columns(needed, calls.iter().flat_map(WindowCall::exprs));
        let keys = partition.iter().map(|&id| (id, SortOrder::ASC)).chain(order.iter().copied());
        let input = self.plan(
            input.sort(keys.collect(), 0),
            filters,
            &read,
            Goal { rows: f64::INFINITY, ..goal },
        );
        for expr in calls.iter_mut().flat_map(WindowCall::exprs_mut) {
            *expr = expr.clone().resolved(&input.columns);
        }
        let partition = partition.iter().map(|&id| position(&input.columns, id)).collect();
        let order =
            order.iter().map(|&(id, order)| (position(&input.columns, id), order)).collect();
        let (columns, rows, ordered) =
            ([&input.columns[..], &results].concat(), input.rows, input.ordered);
        let window = Window { input, partition, order, calls };
        Plan { ordered, ..self.node(Node::Window(Box::new(window)), columns, rows) }
    }
}
