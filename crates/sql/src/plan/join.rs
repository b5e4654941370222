//! Plans a tree of joins: each input on its own, then the order that the search finds.

use deadpan_types::Type;

use super::{
    LateralJoin, LookupJoin, Node, Plan,
    access::Request,
    estimate::{ROW, TICK},
    join_graph::{Condition, Graph},
    join_order::{Edge, Lateral, Method, Search, Side, Step},
    planner::{Goal, Planner, with_columns},
};
use crate::{
    expr::{ColumnId, ColumnSet, Expr, Op, resolved},
    logical::{JoinKind, Rel, TableRef},
};

/// An input that costs less is not worth planning a second way.
const WORTH_PROBING: f64 = 12.0 * TICK;

impl Planner {
    pub(super) fn joins(
        &mut self,
        rel: Rel,
        filters: Vec<Expr>,
        needed: &ColumnSet,
        goal: Goal,
    ) -> Plan {
        let mut graph = Graph::new(rel, filters);
        let (mut read, mut layers) = (needed.clone(), Vec::new());
        for mut columns in std::mem::take(&mut graph.computed) {
            columns.retain(|(id, _)| read.contains(id));
            let below = with_columns(&read, columns.iter().map(|column| &column.1));
            layers.push((std::mem::replace(&mut read, below), columns));
        }
        let joined = self.join_graph(graph, &read, goal);
        layers.into_iter().rev().fold(joined, |plan, (needed, columns)| match columns.is_empty() {
            true => plan,
            false => self.extend(plan, &needed, columns),
        })
    }

    fn join_graph(&mut self, mut graph: Graph, needed: &ColumnSet, goal: Goal) -> Plan {
        let columns: Vec<_> = graph.inputs.iter().map(|(_, rel)| rel.columns()).collect();
        graph.infer(&columns);
        let (mut local, mut edges, mut last) =
            (vec![Vec::new(); columns.len()], Vec::new(), Vec::new());
        for condition in graph.conditions {
            let (Condition { expr, owner, .. }, mut read) = (&condition, ColumnSet::new());
            expr.add_columns_to(&mut read);
            let is_read =
                |&input: &usize| *owner == Some(input) || !columns[input].is_disjoint(&read);
            let inputs: Vec<_> = (0..columns.len()).filter(is_read).collect();
            match (&inputs[..], owner) {
                (_, None) if inputs.is_empty() || expr.is_volatile() => last.push(condition.expr),
                // Joins can only leave a subquery fewer different values to run for.
                ([_], None) if expr.has_correlated_subquery() => last.push(condition.expr),
                (&[only], None) if graph.inputs[only].0 == JoinKind::Inner => {
                    local[only].push(condition.expr)
                }
                (&[only], Some(_)) if !expr.is_volatile() => local[only].push(condition.expr),
                _ => edges.push(Edge { condition, inputs }),
            }
        }
        let needed = with_columns(needed, &last);
        let read = with_columns(&needed, edges.iter().map(|edge| &edge.condition.expr));
        let mut sides = Vec::new();
        for (at, (((kind, rel), filters), columns)) in
            graph.inputs.into_iter().zip(local).zip(columns).enumerate()
        {
            let own = (0..edges.len()).filter(|&edge| edges[edge].inputs.contains(&at)).collect();
            let (rel, filters) = unwrapped(rel, filters, &read);
            let (table, other) = match &rel {
                Rel::Scan(table) => (Some((table.clone(), filters.clone())), None),
                other => {
                    (None, Some((other.clone(), filters.clone())).filter(|_| self.tries_lateral))
                }
            };
            let plan = match rel {
                Rel::Join { kind: JoinKind::Full, left, right, conditions } => {
                    self.full_join(*left, *right, conditions, filters, &read)
                }
                other => self.plan(other, filters, &read, Goal::NONE),
            };
            let mut side = Side { kind, columns, plan, table, lateral: None, edges: own };
            if let Some((rel, filters)) = other.filter(|_| side.plan.cost > WORTH_PROBING) {
                side.lateral = self.lateral(rel.filter(filters), &side, at, &edges, &read);
            }
            sides.push(side);
        }
        let steps = self.order(&mut sides, &edges, &read, goal);
        let joined = self.assemble(sides, edges, &steps, &needed);
        self.filtered(joined, last)
    }

    fn full_join(
        &mut self,
        left: Rel,
        right: Rel,
        conditions: Vec<Expr>,
        filters: Vec<Expr>,
        needed: &ColumnSet,
    ) -> Plan {
        let needed = with_columns(needed, &filters);
        let read = with_columns(&needed, &conditions);
        let [left, right] =
            [left, right].map(|side| self.plan(side, Vec::new(), &read, Goal::NONE));
        let rows = left.rows + right.rows;
        let joined = self.hash_join(JoinKind::Full, left, right, conditions, &needed);
        self.filtered(Plan { rows, ..joined }, filters)
    }

    /// Plans the input for given values of the columns that it is joined on.
    fn lateral(
        &mut self,
        mut rel: Rel,
        side: &Side,
        input: usize,
        edges: &[Edge],
        needed: &ColumnSet,
    ) -> Option<Lateral> {
        let is_own = |id| side.columns.contains(&id);
        let is_key = |&at: &usize| {
            let Condition { expr, owner, .. } = &edges[at].condition;
            *owner == (side.kind != JoinKind::Inner).then_some(input)
                && expr.as_join_key(is_own).is_some()
        };
        let mut used: Vec<_> = side.edges.iter().copied().filter(is_key).collect();
        let first = &edges[*used.first()?].inputs;
        used.retain(|&at| side.kind != JoinKind::Inner || edges[at].inputs == *first);
        if rel.is_volatile() || !rel.any(&|rel| matches!(rel, Rel::Scan(_))) {
            return None;
        }
        let (mut args, mut keys) = (Vec::new(), Vec::new());
        let mut pass_in = |value: &Expr| {
            args.push(value.clone());
            Expr::leaf(Op::Outer(args.len() - 1), value.ty)
        };
        rel.for_each_expr(&mut |expr| {
            expr.replace(&mut |part| matches!(part.op, Op::Outer(_)).then(|| pass_in(part)))
        });
        for &at in &used {
            let mut key = edges[at].condition.expr.clone();
            key.replace(&mut |part| match part.op {
                Op::Outer(_) => Some(pass_in(part)),
                Op::Column(id) if !is_own(id) => Some(pass_in(part)),
                _ => None,
            });
            keys.push(key);
        }
        let is_settled_by_one = side.kind != JoinKind::Inner
            && side.kind != JoinKind::Left
            && used.len() == side.edges.len();
        rel = rel.filter(keys);
        if is_settled_by_one {
            rel = rel.limit(Some(Expr::constant(1, Type::Int8)), None);
        }
        // Trying both ways at every level would take exponential time.
        self.tries_lateral = false;
        let plan = self.repeated(|planner| planner.plan(rel, Vec::new(), needed, Goal::NONE));
        self.tries_lateral = true;
        Some(Lateral { plan, args, edges: used })
    }

    /// May plan the first input again, so that it gives the wanted order.
    fn order(
        &mut self,
        sides: &mut [Side],
        edges: &[Edge],
        needed: &ColumnSet,
        goal: Goal,
    ) -> Vec<Step> {
        let start = |input, plan: &Plan| Step {
            input,
            method: Method::First,
            rows: plan.rows,
            cost: plan.cost,
        };
        let starts = sides.iter().enumerate().filter_map(|(input, side)| match side.kind {
            JoinKind::Inner => Some(start(input, &side.plan)),
            _ => {
                let cost = side.plan.cost + 3.0 * side.plan.rows * ROW;
                distinct_keys(side, edges).map(|_| Step { cost, ..start(input, &side.plan) })
            }
        });
        let search = Search { planner: self, sides, edges, streams: false };
        let mut best =
            search.best(&Vec::from_iter(starts)).expect("a hash join is always possible");
        let Step { rows, cost, .. } = best[best.len() - 1];
        if rows <= goal.rows && (goal.order.is_empty() || rows * ROW < TICK) {
            return best;
        }
        let (mut least, mut first) =
            (if goal.order.is_empty() { cost } else { self.cost_for(goal, 0, cost, rows) }, None);
        for (input, side) in
            sides.iter().enumerate().filter(|(_, side)| side.kind == JoinKind::Inner)
        {
            let Some((table, filters)) = &side.table else { continue };
            if goal.order.first().is_some_and(|(key, _)| !key.reads_only(|id| table.has(id))) {
                continue;
            }
            let plan = self.scan(
                table,
                filters,
                needed,
                Goal { rows: goal.rows * side.plan.rows / rows, ..goal },
            );
            let search = Search { planner: self, sides, edges, streams: true };
            let Some(steps) = search.best(&[start(input, &plan)]) else { continue };
            let cost = self.cost_for(goal, plan.ordered, steps[steps.len() - 1].cost, rows);
            if cost < least {
                (best, least, first) = (steps, cost, Some(plan));
            }
        }
        if let Some(first) = first {
            sides[best[0].input].plan = first;
        }
        best
    }

    fn assemble(
        &mut self,
        sides: Vec<Side>,
        edges: Vec<Edge>,
        steps: &[Step],
        needed: &ColumnSet,
    ) -> Plan {
        let (mut joined, mut is_pending) = (vec![false; sides.len()], vec![true; edges.len()]);
        let mut sides: Vec<_> = sides.into_iter().map(Some).collect();
        let mut plan: Option<Plan> = None;
        for &Step { input, method, rows, cost } in steps {
            let side = sides[input].take().expect("each input has one step");
            let Some(left) = plan.take() else {
                joined[input] = true;
                plan = Some(match distinct_keys(&side, &edges) {
                    Some(keys) => self.distinct(side.plan, keys),
                    None => side.plan,
                });
                continue;
            };
            let (mut on, after) =
                side.due_edges(input, &edges, &joined).expect("the search waited for them");
            joined[input] = true;
            on.iter().for_each(|&at| is_pending[at] = false);
            let pending = edges.iter().zip(&is_pending).filter(|(_, is_pending)| **is_pending);
            let needed = with_columns(needed, pending.map(|(edge, _)| &edge.condition.expr));
            after.iter().for_each(|&at| is_pending[at] = false);
            let exprs =
                |list: &[usize]| list.iter().map(|&at| edges[at].condition.expr.clone()).collect();
            let ordered = if method == Method::Hash { 0 } else { left.ordered };
            let next = match (method, side.table, side.lateral) {
                (Method::Lookup, Some((table, filters)), _) => self.lookup_join(
                    side.kind,
                    left,
                    &table,
                    [exprs(&on), filters].concat(),
                    &needed,
                ),
                (Method::Lateral, _, Some(lateral)) => {
                    on.retain(|edge| !lateral.edges.contains(edge));
                    self.lateral_join(
                        side.kind,
                        left,
                        lateral.plan,
                        lateral.args,
                        exprs(&on),
                        false,
                    )
                }
                _ => self.hash_join(side.kind, left, side.plan, exprs(&on), &needed),
            };
            plan =
                Some(Plan { rows, cost, ..self.filter(Plan { ordered, ..next }, exprs(&after)) });
        }
        plan.expect("a join has inputs")
    }

    fn lookup_join(
        &self,
        kind: JoinKind,
        left: Plan,
        table: &TableRef,
        conditions: Vec<Expr>,
        needed: &ColumnSet,
    ) -> Plan {
        let conditions: Vec<_> = conditions.iter().collect();
        let request = Request::new(table, &conditions, Some(left.rows)).without_unknown_patterns();
        let (access, own, rest) =
            request.follow(&self.best_path(&request, Goal::NONE, 1.0), &left.columns, needed);
        let (pair_columns, rows) = ([&left.columns[..], &own].concat(), left.rows);
        let (columns, conditions) =
            (kind.columns(&left.columns, &own), resolved(rest, &pair_columns));
        let join = LookupJoin { kind, left, access, pair_columns, conditions };
        self.node(Node::LookupJoin(Box::new(join)), columns, rows)
    }

    pub(super) fn lateral_join(
        &self,
        kind: JoinKind,
        left: Plan,
        right: Plan,
        args: Vec<Expr>,
        conditions: Vec<Expr>,
        is_volatile: bool,
    ) -> Plan {
        let (columns, pair_columns) = (
            kind.columns(&left.columns, &right.columns),
            [&left.columns[..], &right.columns].concat(),
        );
        let (rows, cost, ordered) =
            (left.rows * right.rows, left.cost + left.rows * right.cost, left.ordered);
        let (args, conditions) =
            (resolved(args, &left.columns), resolved(conditions, &pair_columns));
        let join = LateralJoin { kind, left, right, args, conditions, is_volatile };
        Plan { cost, ordered, ..self.node(Node::LateralJoin(Box::new(join)), columns, rows) }
    }
}

/// Looks through filters, and through computed columns that nothing needs.
fn unwrapped(rel: Rel, mut filters: Vec<Expr>, needed: &ColumnSet) -> (Rel, Vec<Expr>) {
    let is_idle = |(id, expr): &(ColumnId, Expr)| {
        !needed.contains(id)
            && !expr.is_volatile()
            && filters.iter().all(|filter| filter.reads_only(|read| read != *id))
    };
    match rel {
        Rel::Filter { input, conditions } if !conditions.iter().any(Expr::is_volatile) => {
            filters.splice(0..0, conditions);
            unwrapped(*input, filters, needed)
        }
        Rel::Map { input, columns } if columns.iter().all(is_idle) => {
            unwrapped(*input, filters, needed)
        }
        other => (other, filters),
    }
}

/// The columns of a semi join's right side, if it is joined only on equality with them. Without
/// repeats in those, it can come first, as in an inner join.
fn distinct_keys(side: &Side, edges: &[Edge]) -> Option<Vec<ColumnId>> {
    let key = |&at: &usize| {
        let (own, _) = edges[at].condition.expr.as_join_key(|id| side.columns.contains(&id))?;
        own.unlabelled().as_column()
    };
    let keys = (side.kind == JoinKind::Semi)
        .then(|| side.edges.iter().map(key).collect::<Option<ColumnSet>>())??;
    (!keys.is_empty()).then(|| keys.into_iter().collect())
}
