//! Flattens a tree of joins into inputs and conditions, which can be put together in any order.
//!
//! The right side of a left, semi or anti join is one input. It can be joined at any point once the
//! inputs that its own conditions read are there.

use deadpan_types::Comparison;
use hashbrown::HashMap;

use super::simplify::{is_movable, rejects_nulls, substituted};
use crate::{
    expr::{ColumnId, ColumnSet, Expr, Op},
    logical::{JoinKind, Rel},
};

#[derive(Default)]
pub struct Graph {
    pub inputs: Vec<(JoinKind, Rel)>,
    /// Those from deeper in the tree come first, since they may guard the others.
    pub conditions: Vec<Condition>,
    /// Columns to compute after the joins, the last first.
    pub computed: Vec<Vec<(ColumnId, Expr)>>,
}

pub struct Condition {
    pub expr: Expr,
    /// The input whose outer, semi or anti join it belongs to.
    pub owner: Option<usize>,
    /// Whether other conditions make it true already.
    pub is_implied: bool,
}

impl Graph {
    pub fn new(rel: Rel, filters: Vec<Expr>) -> Graph {
        let mut graph = Graph::default();
        graph.add_conditions(filters, None);
        graph.add(rel);
        graph
    }

    fn add_conditions(&mut self, exprs: Vec<Expr>, owner: Option<usize>) {
        let conditions = exprs.into_iter().map(|expr| Condition { expr, owner, is_implied: false });
        self.conditions.splice(0..0, conditions);
    }

    /// Whether rows in which the relation's columns are all NULL are filtered out.
    fn rejects(&self, rel: &Rel) -> bool {
        let columns = rel.columns();
        self.conditions.iter().any(|c| c.owner.is_none() && rejects_nulls(&c.expr, &columns))
    }

    fn add(&mut self, rel: Rel) {
        use JoinKind::*;
        match rel {
            Rel::Join { kind, left, right, conditions } => match kind {
                Right => self.add(right.join(Left, *left, conditions)),
                Left if self.rejects(&right) => self.add(left.join(Inner, *right, conditions)),
                Full if self.rejects(&left) => self.add(left.join(Left, *right, conditions)),
                Full if self.rejects(&right) => self.add(right.join(Left, *left, conditions)),
                Full => self.inputs.push((Inner, Rel::Join { kind, left, right, conditions })),
                Inner => {
                    self.add_conditions(conditions, None);
                    self.add(*left);
                    self.add(*right);
                }
                Left | Semi | Anti => {
                    self.inputs.push((kind, *right));
                    self.add_conditions(conditions, Some(self.inputs.len() - 1));
                    self.add(*left);
                }
            },
            Rel::Filter { input, conditions } if !conditions.iter().any(Expr::is_volatile) => {
                self.add_conditions(conditions, None);
                self.add(*input);
            }
            Rel::Map { input, columns } if self.lift(&columns) => {
                self.computed.push(columns);
                self.add(*input);
            }
            other => self.inputs.push((Inner, other)),
        }
    }

    /// Makes the conditions do without the columns, if it can.
    fn lift(&mut self, columns: &[(ColumnId, Expr)]) -> bool {
        let rewritten: Option<Vec<_>> =
            self.conditions.iter().map(|c| substituted(&c.expr, columns)).collect();
        let Some(rewritten) =
            rewritten.filter(|_| columns.iter().all(|column| is_movable(&column.1)))
        else {
            return false;
        };
        self.conditions
            .iter_mut()
            .zip(rewritten)
            .for_each(|(condition, expr)| condition.expr = expr);
        true
    }

    /// Adds conditions that follow from the others and read only one input. `columns` are the inputs'.
    pub fn infer(&mut self, columns: &[ColumnSet]) {
        self.spread_constants(columns);
        let mut inferred = Vec::new();
        for Condition { expr: or, owner, .. } in
            self.conditions.iter().filter(|c| c.expr.op == Op::Or)
        {
            for (input, own) in columns.iter().enumerate() {
                let is_own =
                    |expr: &Expr| expr.reads_columns() && expr.reads_only(|id| own.contains(&id));
                let own_terms = |arm: &Expr| {
                    let terms =
                        arm.terms().into_iter().filter(|term| is_own(term) && term.cannot_fail());
                    let mut terms: Vec<_> = terms.cloned().collect();
                    if terms.len() > 1 { Some(Expr::boolean(Op::And, terms)) } else { terms.pop() }
                };
                if owner.map_or(self.inputs[input].0 == JoinKind::Inner, |owner| owner == input)
                    && let Some(arms) = or.args.iter().map(own_terms).collect::<Option<_>>()
                    && !is_own(or)
                {
                    inferred.push(Condition {
                        expr: Expr::boolean(Op::Or, arms),
                        owner: *owner,
                        is_implied: false,
                    });
                }
            }
        }
        self.conditions.extend(inferred);
    }

    /// From `a = b` and `a = 5` follows `b = 5`.
    fn spread_constants(&mut self, columns: &[ColumnSet]) {
        let pin = |condition: &Condition| {
            let (a, Comparison::Eq, b) = condition.expr.as_comparison()? else { return None };
            let side = [(a, b), (b, a)].iter().position(|(column, value)| {
                column.unlabelled().as_column().is_some()
                    && !value.reads_columns()
                    && is_movable(value)
            });
            Some((condition.expr.clone(), side.filter(|_| condition.owner.is_none())?))
        };
        let column = |expr: &Expr| expr.unlabelled().as_column();
        let mut pins: Vec<_> = self.conditions.iter().filter_map(pin).collect();
        let mut pinned = ColumnSet::new();
        pins.retain(|(pin, side)| column(&pin.args[*side]).is_some_and(|id| pinned.insert(id)));
        let mut equalities: HashMap<ColumnId, Vec<usize>> = HashMap::new();
        for (at, condition) in self.conditions.iter().enumerate() {
            if let Some((a, Comparison::Eq, b)) = condition.expr.as_comparison()
                && let (Some(a), Some(b)) = (column(a), column(b))
            {
                [a, b].into_iter().for_each(|id| equalities.entry(id).or_default().push(at));
            }
        }
        while let Some((pin, side)) = pins.pop() {
            let mut inferred = Vec::new();
            let own = column(&pin.args[side]).and_then(|id| equalities.get(&id));
            for &at in own.into_iter().flatten() {
                let Condition { expr, owner, is_implied } = &mut self.conditions[at];
                let (a, b) = (&expr.args[0], &expr.args[1]);
                for (_, other) in
                    [(a, b), (b, a)].into_iter().filter(|(known, _)| **known == pin.args[side])
                {
                    let Some(id) = column(other) else { continue };
                    if other.ty != pin.args[side].ty
                        || owner.is_some_and(|owner| !columns[owner].contains(&id))
                    {
                        continue;
                    }
                    *is_implied = true;
                    if pinned.insert(id) {
                        let mut expr = pin.clone();
                        expr.args[side] = other.clone();
                        pins.extend(owner.is_none().then(|| (expr.clone(), side)));
                        inferred.push(Condition { expr, owner: *owner, is_implied: false });
                    }
                }
            }
            self.conditions.extend(inferred);
        }
    }
}
