//! What a plan contains.

use super::{Access, Choice, Node, Plan, Span};
use crate::expr::{ColumnId, Expr};

impl Access {
    fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let span = match &self.span {
            Span::All => Vec::new(),
            Span::Between(bounds) => {
                bounds.iter().flatten().flat_map(|bound| &bound.values).collect()
            }
            Span::Like(pattern) => vec![pattern],
        };
        self.fixed.iter().flatten().filter_map(Choice::expr).chain(span)
    }
}

impl Node {
    pub fn inputs(&self) -> Vec<&Plan> {
        match self {
            Node::Scan(_)
            | Node::Values(_)
            | Node::Computed { .. }
            | Node::Common(_)
            | Node::WorkTable(_) => Vec::new(),
            Node::Expand { input, .. }
            | Node::Filter { input, .. }
            | Node::Gate { input, .. }
            | Node::Project { input, .. }
            | Node::Aggregate { input, .. }
            | Node::Sort { input, .. }
            | Node::Unique { input, .. }
            | Node::Limit { input, .. }
            | Node::Lock { input, .. } => vec![input],
            Node::Recursive(recursion) => vec![&recursion.initial, &recursion.step],
            Node::LookupJoin(join) => vec![&join.left],
            Node::HashJoin(join) => vec![&join.left, &join.right],
            Node::LateralJoin(join) => vec![&join.left, &join.right],
            Node::Window(window) => vec![&window.input],
            Node::Union(inputs) => inputs.iter().collect(),
        }
    }

    /// Those of this operator alone.
    pub fn exprs(&self) -> Vec<&Expr> {
        match self {
            Node::Scan(access) => access.exprs().collect(),
            Node::Values(rows) => rows.iter().flatten().collect(),
            Node::Expand { calls, .. } => calls.iter().flat_map(|call| &call.args).collect(),
            Node::Filter { conditions: exprs, .. }
            | Node::Gate { conditions: exprs, .. }
            | Node::Project { exprs, .. } => exprs.iter().collect(),
            Node::LookupJoin(join) => join.access.exprs().chain(&join.conditions).collect(),
            Node::HashJoin(join) => join.conditions.iter().collect(),
            Node::LateralJoin(join) => join.args.iter().chain(&join.conditions).collect(),
            Node::Window(window) => window.calls.iter().flat_map(|call| call.exprs()).collect(),
            Node::Aggregate { calls, .. } => {
                calls.iter().flat_map(|call| call.values().chain(&call.filter)).collect()
            }
            Node::Limit { limit, offset, .. } => limit.iter().chain(offset).collect(),
            _ => Vec::new(),
        }
    }

    pub(super) fn varies(&self) -> bool {
        matches!(self, Node::WorkTable(_))
            || self.inputs().iter().any(|input| input.varies)
            || self.has_varying_exprs()
    }

    fn has_varying_exprs(&self) -> bool {
        self.exprs().iter().any(|expr| expr.is_correlated() || expr.is_volatile())
    }
}

impl Plan {
    /// Whether a recursion's step varies by more than its own work table.
    pub(super) fn varies_beyond(&self, work_table: ColumnId) -> bool {
        let mut varies = false;
        self.walk(&mut |plan| {
            varies |= plan.node.has_varying_exprs()
                || matches!(plan.node, Node::WorkTable(id) if id != work_table);
        });
        varies
    }

    /// Visits this operator and all below it.
    pub fn walk<'p>(&'p self, visit: &mut impl FnMut(&'p Plan)) {
        visit(self);
        self.node.inputs().into_iter().for_each(|input| input.walk(visit));
    }
}
