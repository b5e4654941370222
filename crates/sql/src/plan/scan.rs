//! Plans the reading of one table, through one path or several.

use deadpan_types::{Type, resolve_operator};

use super::{
    Node, Plan,
    access::{Path, Request},
    estimate::row_count,
    planner::{Goal, Planner},
    restriction::Test,
};
use crate::{
    expr::{ColumnSet, Expr, Op},
    logical::TableRef,
};

/// Each arm is tested against those before it, so a longer OR stays a filter.
const MAX_ARMS: usize = 16;

impl Planner {
    pub(super) fn scan(
        &mut self,
        table: &TableRef,
        filters: &[Expr],
        needed: &ColumnSet,
        goal: Goal,
    ) -> Plan {
        let conditions: Vec<_> = filters.iter().collect();
        let rows = row_count(self.size(&table.table).rows * self.selectivity(&conditions));
        let request = Request::new(table, &conditions, None);
        let path = self.best_path(&request, goal, rows);
        let plan = match wildcard_test(&request, &path) {
            Some(test) => {
                let other = Request::new(table, &conditions, None).without_unknown_patterns();
                let narrow =
                    self.follow(&request, &self.best_path(&request, Goal::NONE, rows), needed);
                let wide = self.follow(&other, &self.best_path(&other, Goal::NONE, rows), needed);
                let (cost, parts) = (
                    narrow.cost,
                    vec![narrow.gate(vec![test.clone().negate()]), wide.gate(vec![test])],
                );
                Plan { cost, ..self.append(parts, table, needed) }
            }
            None => match self.by_arms(table, filters, needed) {
                Some(parts)
                    if self.cost_for(goal, 0, parts.cost, rows)
                        < self.cost_for(goal, path.ordered, path.cost, rows) =>
                {
                    parts
                }
                _ => self.follow(&request, &path, needed),
            },
        };
        Plan { rows: rows.min(path.rows), ..plan }
    }

    fn follow(&mut self, request: &Request, path: &Path, needed: &ColumnSet) -> Plan {
        let (access, columns, rest) = request.follow(path, &[], needed);
        let scan = self.node(Node::Scan(access), columns, path.rows);
        self.filtered(Plan { ordered: path.ordered, cost: path.cost, ..scan }, rest)
    }

    /// Reads the rows of each arm of an OR through an index of its own.
    fn by_arms(&mut self, table: &TableRef, filters: &[Expr], needed: &ColumnSet) -> Option<Plan> {
        let is_divisible =
            |c: &&Expr| c.op == Op::Or && c.args.len() <= MAX_ARMS && !c.has_subquery();
        let mut splits = Vec::new();
        for or in filters.iter().filter(is_divisible).take(if table.table.indexes.is_empty() {
            0
        } else {
            MAX_ARMS
        }) {
            let others = || filters.iter().filter(|&other| !std::ptr::eq(other, or));
            let arm_cost = |arm: &Expr| {
                let conditions: Vec<_> = others().collect();
                let conditions = [arm.terms(), conditions].concat();
                let request = Request::new(table, &conditions, None).without_unknown_patterns();
                let path = self.best_path(&request, Goal::NONE, 1.0);
                request
                    .used(&path)
                    .any(|used| used.condition < arm.terms().len())
                    .then_some(path.cost)
            };
            splits.extend(or.args.iter().map(arm_cost).sum::<Option<f64>>().map(|cost| (cost, or)));
        }
        let (_, or) = splits.into_iter().min_by(|a, b| a.0.total_cmp(&b.0))?;
        let mut rest: Vec<_> =
            filters.iter().filter(|&other| !std::ptr::eq(other, or)).cloned().collect();
        let mut parts = Vec::new();
        for arm in &or.args {
            let conditions: Vec<_> = arm.terms().into_iter().chain(&rest).collect();
            let request = Request::new(table, &conditions, None).without_unknown_patterns();
            parts.push(self.follow(&request, &self.best_path(&request, Goal::NONE, 1.0), needed));
            rest.push(Expr::boolean(Op::Is(Some(true)), vec![arm.clone()]).negate());
        }
        Some(self.append(parts, table, needed))
    }

    fn append(&self, parts: Vec<Plan>, table: &TableRef, needed: &ColumnSet) -> Plan {
        let columns: Vec<_> = needed.range(table.first..=table.key()).copied().collect();
        let rows = parts.iter().map(|part| part.rows).sum();
        let parts = parts.into_iter().map(|part| self.project(part, columns.clone(), Vec::new()));
        self.node(Node::Union(parts.collect()), columns, rows)
    }
}

/// If the path relies on the start of a pattern that is not known yet: whether that is `%`.
fn wildcard_test(request: &Request, path: &Path) -> Option<Expr> {
    request.used(path).find_map(|restriction| match restriction.test {
        Test::Like(pattern) if pattern.as_constant().is_none() => {
            let like = resolve_operator("~~", Some(Type::Text), Type::Text).ok()?;
            Some(Expr::boolean(
                Op::Call(like),
                vec![pattern.clone(), Expr::constant("\\%%", Type::Text)],
            ))
        }
        _ => None,
    })
}
