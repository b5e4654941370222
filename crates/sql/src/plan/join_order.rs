//! Searches for the order in which to add inputs to a join, and the method for each.
//!
//! It keeps the cheapest way to join each set of inputs, and where there are many inputs, only the
//! cheapest few sets of each size.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use hashbrown::HashSet;

use super::{
    Plan,
    access::Request,
    estimate::{ROW, TICK, row_count},
    join_graph::Condition,
    planner::{Goal, Planner},
    restriction::Restriction,
};
use crate::{
    expr::{ColumnSet, Expr},
    logical::{JoinKind, TableRef},
};

const READ_BEFORE_SKIPPING: f64 = 256.0;

/// An input, planned on its own.
pub struct Side {
    pub kind: JoinKind,
    pub columns: ColumnSet,
    pub plan: Plan,
    /// If it is just a filtered table, it can be probed through an index instead.
    pub table: Option<(TableRef, Vec<Expr>)>,
    pub lateral: Option<Lateral>,
    /// The edges that read it.
    pub edges: Vec<usize>,
}

/// An input, planned to run for each probing row.
pub struct Lateral {
    pub plan: Plan,
    pub args: Vec<Expr>,
    /// The edges that it enforces.
    pub edges: Vec<usize>,
}

/// A condition that cannot be tested on one input alone.
pub struct Edge {
    pub condition: Condition,
    /// Those that it reads, and its owner.
    pub inputs: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    First,
    Hash,
    Lookup,
    Lateral,
}

/// The adding of one input, with estimates for all so far.
#[derive(Clone, Copy)]
pub struct Step {
    pub input: usize,
    pub method: Method,
    pub rows: f64,
    pub cost: f64,
}

#[derive(Clone)]
struct Partial {
    steps: Vec<Step>,
    joined: Vec<bool>,
    /// A hash of `joined`.
    set: u64,
}

pub struct Search<'a> {
    pub planner: &'a Planner,
    pub sides: &'a [Side],
    pub edges: &'a [Edge],
    /// Whether it may use only methods that pass rows on at once, and in order.
    pub streams: bool,
}

impl Side {
    /// The edges that come into play when it joins the others: those of the join, then those that
    /// filter its result. `None` if it must wait for more inputs.
    pub fn due_edges(
        &self,
        own: usize,
        edges: &[Edge],
        joined: &[bool],
    ) -> Option<(Vec<usize>, Vec<usize>)> {
        let (mut on, mut after) = (Vec::new(), Vec::new());
        for &at in &self.edges {
            let is_due = edges[at].inputs.iter().all(|&input| input == own || joined[input]);
            match (is_due, edges[at].condition.owner == Some(own)) {
                (false, true) => return None,
                (false, false) => {}
                (true, false) if self.kind != JoinKind::Inner => after.push(at),
                (true, _) => on.push(at),
            }
        }
        Some((on, after))
    }
}

impl Search<'_> {
    /// A greedy search is enough if what it finds costs less than a wider search would.
    pub fn best(&self, starts: &[Step]) -> Option<Vec<Step>> {
        let (count, greedy) = (self.sides.len(), self.beam(starts, 1));
        let cost = |steps: &Option<Vec<Step>>| {
            steps.as_ref().map_or(f64::INFINITY, |steps| steps[count - 1].cost)
        };
        if cost(&greedy) < 3.0 * TICK * count as f64 {
            return greedy;
        }
        let wide = self.beam(starts, (2048 / (count * count)).max(3));
        if cost(&wide) < cost(&greedy) { wide } else { greedy }
    }

    fn beam(&self, starts: &[Step], width: usize) -> Option<Vec<Step>> {
        let count = self.sides.len();
        let mut partials = vec![Partial { steps: Vec::new(), joined: vec![false; count], set: 0 }];
        let mut candidates: Vec<_> = starts.iter().map(|&step| (0, step)).collect();
        for _ in 0..count {
            let rank = |step: &Step| step.cost + 4.0 * step.rows * ROW;
            candidates.sort_by(|a, b| rank(&a.1).total_cmp(&rank(&b.1)));
            let mut sets = HashSet::new();
            let longer = |(from, step): (usize, Step)| {
                let set = partials[from].set
                    ^ BuildHasherDefault::<DefaultHasher>::new().hash_one(step.input);
                let mut partial =
                    sets.insert(set).then(|| Partial { set, ..partials[from].clone() })?;
                partial.joined[step.input] = true;
                partial.steps.push(step);
                Some(partial)
            };
            partials = candidates.drain(..).filter_map(longer).take(width).collect();
            for (from, partial) in partials.iter().enumerate() {
                candidates.extend(self.next_steps(partial).into_iter().map(|step| (from, step)));
            }
        }
        partials.pop().map(|best| best.steps)
    }

    /// An input that no condition ties to the others waits until no other is left, unless it has one row.
    fn next_steps(&self, partial: &Partial) -> Vec<Step> {
        let due = |(input, side): (usize, &Side)| {
            Some((
                input,
                (!partial.joined[input])
                    .then(|| side.due_edges(input, self.edges, &partial.joined))??,
            ))
        };
        let mut ready: Vec<_> = self.sides.iter().enumerate().filter_map(due).collect();
        let is_tied = |(_, (on, _)): &(usize, (Vec<usize>, _))| !on.is_empty();
        if ready.iter().any(is_tied) {
            ready.retain(|input| is_tied(input) || self.sides[input.0].plan.rows == 1.0);
        }
        let Some(&left) = partial.steps.last() else { return Vec::new() };
        ready
            .into_iter()
            .filter_map(|(input, (on, after))| self.step(left, input, &on, &after))
            .collect()
    }

    fn exprs(&self, edges: &[usize], with_implied: bool) -> Vec<&Expr> {
        let conditions = edges.iter().map(|&at| &self.edges[at].condition);
        conditions
            .filter(|c| with_implied || !c.is_implied)
            .map(|condition| &condition.expr)
            .collect()
    }

    fn step(&self, left: Step, input: usize, on: &[usize], after: &[usize]) -> Option<Step> {
        let (planner, side, conditions) = (self.planner, &self.sides[input], self.exprs(on, true));
        let (is_own, right) = (|id| side.columns.contains(&id), side.plan.rows);
        let matches = right * planner.join_selectivity(&self.exprs(on, false), is_own, right);
        let rows = left.rows
            * match side.kind {
                JoinKind::Inner => matches,
                JoinKind::Semi => matches.min(1.0),
                JoinKind::Anti => (1.0 - matches).max(0.1),
                _ => matches.max(1.0),
            };
        let hash = (!self.streams).then(|| {
            let has_key =
                conditions.iter().any(|condition| condition.as_join_key(is_own).is_some());
            let pairs = if has_key { left.rows * matches } else { left.rows * right };
            side.plan.cost + (left.rows + right + 2.0 * left.rows.min(right) + pairs) * ROW
        });
        let lookup = side.table.as_ref().and_then(|(table, filters)| {
            let all: Vec<_> = conditions.iter().copied().chain(filters).collect();
            let request = Request::new(table, &all, Some(left.rows)).without_unknown_patterns();
            let path = planner.best_path(&request, Goal::NONE, 1.0);
            // Where rows must stream, one that is the same for all of them may as well be probed for.
            let is_useful =
                request.used(&path).any(Restriction::probes) || self.streams && path.rows == 1.0;
            // A semi or anti join skips the rest of a long run once it has a match.
            let stops = matches!(side.kind, JoinKind::Semi | JoinKind::Anti);
            let share = if stops {
                (READ_BEFORE_SKIPPING / path.rows + 1.0 / matches).min(1.0)
            } else {
                1.0
            };
            is_useful.then_some(share * (path.cost + left.rows * path.rows * ROW))
        });
        let lateral = side
            .lateral
            .as_ref()
            .filter(|lateral| lateral.edges.iter().all(|edge| on.contains(edge)));
        let lateral = lateral.map(|lateral| left.rows * lateral.plan.cost);
        let priced = [(lookup, Method::Lookup), (hash, Method::Hash), (lateral, Method::Lateral)];
        let priced = priced.into_iter().filter_map(|(cost, method)| Some((cost?, method)));
        let (cost, method) = priced.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let rows = row_count(rows * planner.selectivity(&self.exprs(after, false)));
        Some(Step { input, method, rows, cost: left.cost + cost })
    }
}
