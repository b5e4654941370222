//! Whether conditions make another true: a partial index serves only where its predicate holds.
//!
//! It knows a few rules, so "no" means only that it found no proof.

use std::cmp::Ordering::{Equal, Greater, Less};

use deadpan_types::{Comparison, Type, Value};

use crate::expr::{Expr, Op};

/// Whether `goal` is true of every row of which all the conditions are.
pub fn implies<'e>(conditions: impl IntoIterator<Item = &'e Expr> + Copy, goal: &Expr) -> bool {
    match goal.op {
        Op::Constant(Value::Bool(true)) => true,
        Op::And => goal.args.iter().all(|term| implies(conditions, term)),
        _ => conditions.into_iter().any(|condition| proves(condition, goal)),
    }
}

fn proves(fact: &Expr, goal: &Expr) -> bool {
    match (&fact.op, &goal.op) {
        _ if fact == goal => true,
        (_, Op::And) => goal.args.iter().all(|term| proves(fact, term)),
        (Op::Or, _) => fact.args.iter().all(|arm| proves(arm, goal)),
        (Op::And, _) if fact.args.iter().any(|term| proves(term, goal)) => true,
        (_, Op::Or) if goal.args.iter().any(|arm| proves(fact, arm)) => true,
        (_, Op::Not) if goal.args[0].op == Op::Is(None) => {
            rejects_null(fact, &goal.args[0].args[0])
        }
        _ => Bounds::of(fact).zip(Bounds::of(goal)).is_some_and(|(fact, goal)| fact.within(&goal)),
    }
}

fn rejects_null(fact: &Expr, value: &Expr) -> bool {
    let is_value = |side: &Expr| side.unlabelled() == value.unlabelled();
    fact.as_comparison().is_some_and(|(left, _, right)| is_value(left) || is_value(right))
        || Bounds::of(fact).is_some_and(|bounds| is_value(bounds.subject))
}

/// That an expression compares in some way with one of some constants.
struct Bounds<'e> {
    subject: &'e Expr,
    comparison: Comparison,
    ty: Type,
    constants: Vec<&'e Value>,
}

impl<'e> Bounds<'e> {
    fn of(condition: &'e Expr) -> Option<Bounds<'e>> {
        let constant = |expr: &'e Expr| expr.as_constant().filter(|value| !value.is_null());
        let truth = |subject, is_true| {
            let value = if is_true { &Value::Bool(true) } else { &Value::Bool(false) };
            Some((subject, Comparison::Eq, Type::Bool, vec![value]))
        };
        let (subject, comparison, ty, constants) = match (&condition.op, &condition.args[..]) {
            (Op::In, [subject, list @ ..]) => Some((
                subject,
                Comparison::Eq,
                subject.ty,
                list.iter().map(constant).collect::<Option<_>>()?,
            )),
            (Op::Column(_) | Op::Input(_), _) => truth(condition, true),
            (Op::Not, [subject]) => truth(subject, false),
            (&Op::Is(Some(is_true)), [subject]) => truth(subject, is_true),
            _ => {
                let (a, comparison, b) = condition.as_comparison()?;
                let sides = [(a, comparison, b), (b, comparison.flip(), a)];
                sides
                    .into_iter()
                    .find_map(|(a, comparison, b)| Some((a, comparison, b.ty, vec![constant(b)?])))
            }
        }?;
        let subject = subject.unlabelled();
        subject.ty.shares_keys(ty).then_some(Bounds { subject, comparison, ty, constants })
    }

    fn within(&self, goal: &Bounds) -> bool {
        use Comparison::*;
        let narrows = |own: &Value, other: &Value| {
            matches!(
                (self.comparison, self.ty.compare(own.as_ref(), other.as_ref()), goal.comparison),
                (Eq | Lt | Le, Less, Lt | Le | Ne)
                    | (Eq | Gt | Ge, Greater, Gt | Ge | Ne)
                    | (Eq, Equal, Eq | Le | Ge)
                    | (Lt, Equal, Lt | Le | Ne)
                    | (Gt, Equal, Gt | Ge | Ne)
                    | (Le, Equal, Le)
                    | (Ge, Equal, Ge)
                    | (Ne, Equal, Ne)
            )
        };
        self.subject == goal.subject
            && self
                .constants
                .iter()
                .all(|own| goal.constants.iter().any(|other| narrows(own, other)))
    }
}
