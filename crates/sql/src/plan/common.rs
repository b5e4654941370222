//! Plans the parts of a statement that its main query refers to: subqueries and WITH queries.

use super::{Node, Plan, planner::Planner};
use crate::{
    bind::Common,
    expr::Op,
    logical::{CommonTable, Query},
};

/// By index. One that became part of another plan, or that nothing uses, is `None`.
pub struct Parts {
    pub subqueries: Vec<Option<Plan>>,
    pub common: Vec<Option<CommonTable<Plan>>>,
}

/// A subquery, until it is planned.
pub struct Subquery {
    pub query: Query,
    /// Whether it became a join, and whether a plan calls it all the same.
    pub is_joined: bool,
    pub is_called: bool,
}

impl Planner {
    /// Plans something that may run many times.
    pub(super) fn repeated<T>(&mut self, plan: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.repeats, true);
        let planned = plan(self);
        self.repeats = outer;
        planned
    }

    /// Notes the parts that a finished plan refers to.
    pub(super) fn note_references(&mut self, plan: &Plan) {
        if self.subqueries.is_empty() && self.common.is_empty() {
            return;
        }
        plan.walk(&mut |plan| {
            if let Node::Common(index) = plan.node {
                self.common_reads.push(index);
            }
            for expr in plan.node.exprs() {
                expr.any(&mut |part| {
                    if let Op::Subquery { index, .. } = part.op {
                        self.subqueries[index].is_called = true;
                    }
                    false
                });
            }
        });
    }

    pub fn parts(&mut self) -> Parts {
        let mut subqueries: Vec<_> = self.subqueries.iter().map(|_| None).collect();
        let mut common: Vec<_> = self.common.iter().map(|_| None).collect();
        let is_change = |at: &usize| {
            matches!(self.common[*at], Some(Common { table: CommonTable::Change(_), .. }))
        };
        self.common_reads.extend(Vec::from_iter((0..common.len()).filter(is_change)));
        let mut is_settled = false;
        while !std::mem::replace(&mut is_settled, true) {
            while let Some(index) = self.common_reads.pop() {
                if common[index].is_none() {
                    common[index] = self.common_table(index);
                }
            }
            // An enclosing subquery comes later, and may absorb those within it.
            for (index, plan) in subqueries.iter_mut().enumerate().rev() {
                let Subquery { query, is_joined, is_called } = &self.subqueries[index];
                if plan.is_none() && (*is_called || !is_joined) {
                    let query = query.clone();
                    *plan = Some(self.repeated(|planner| planner.root(query)));
                    is_settled = false;
                }
            }
        }
        Parts { subqueries, common }
    }

    fn common_table(&mut self, index: usize) -> Option<CommonTable<Plan>> {
        Some(match self.common[index].take()?.table {
            CommonTable::Query(query) => CommonTable::Query(self.root(query)),
            CommonTable::Change(change) => {
                CommonTable::Change(change.map(|query| self.root(query)))
            }
        })
    }
}
