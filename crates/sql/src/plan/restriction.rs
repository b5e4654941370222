//! What conditions say about single columns or expressions, in the terms that an index works in.

use std::borrow::Cow;

use deadpan_types::{Cast, CastContext, Comparison, Type, Volatility, resolve_operator};

use crate::expr::{ArrayOp, ColumnId, Expr, Op};

/// The length that an array is taken to have.
const ARRAY_LENGTH: usize = 32;

pub struct Restriction<'a> {
    /// The position of its condition.
    pub condition: usize,
    /// Whether it says all that the condition does.
    pub is_exact: bool,
    pub key: &'a Expr,
    pub test: Test<'a>,
}

pub enum Test<'a> {
    Among(Vec<Choice<Cow<'a, Expr>>>),
    NotNull,
    Bound(Edge<'a>),
    /// It starts with what the pattern has before its first wildcard.
    Like(&'a Expr),
}

/// One thing that a key may be.
#[derive(Clone, Debug)]
pub enum Choice<E> {
    Value(E),
    /// Any element of an array.
    Element(E),
    Null,
}

pub struct Edge<'a> {
    pub is_lower: bool,
    pub inclusive: bool,
    pub value: Cow<'a, Expr>,
    /// Between rows: the further keys, each with its value, that decide a tie.
    pub ties: Vec<(&'a Expr, &'a Expr)>,
}

impl<E> Choice<E> {
    pub fn expr(&self) -> Option<&E> {
        match self {
            Choice::Value(expr) | Choice::Element(expr) => Some(expr),
            Choice::Null => None,
        }
    }

    pub fn map<T>(&self, convert: impl FnOnce(&E) -> T) -> Choice<T> {
        match self {
            Choice::Value(value) => Choice::Value(convert(value)),
            Choice::Element(array) => Choice::Element(convert(array)),
            Choice::Null => Choice::Null,
        }
    }
}

impl Restriction<'_> {
    /// How many values it allows, if it lists them.
    pub fn count(&self) -> Option<usize> {
        let Test::Among(choices) = &self.test else { return None };
        Some(
            choices.iter().map(|c| if let Choice::Element(_) = c { ARRAY_LENGTH } else { 1 }).sum(),
        )
    }

    /// Whether its count is a guess.
    pub fn has_array(&self) -> bool {
        let is_array = |choice: &Choice<_>| matches!(choice, Choice::Element(_));
        matches!(&self.test, Test::Among(choices) if choices.iter().any(is_array))
    }

    pub fn edge(&self, is_lower: bool) -> Option<&Edge<'_>> {
        match &self.test {
            Test::Bound(edge) if edge.is_lower == is_lower => Some(edge),
            _ => None,
        }
    }

    pub fn allows_null(&self) -> bool {
        matches!(&self.test, Test::Among(choices) if choices.iter().any(|c| c.expr().is_none()))
    }

    /// Whether its values come from the other side of a join.
    pub fn probes(&self) -> bool {
        match &self.test {
            Test::Among(choices) => {
                choices.iter().filter_map(Choice::expr).any(|value| value.reads_columns())
            }
            Test::NotNull => false,
            Test::Bound(edge) => edge.value.reads_columns(),
            Test::Like(pattern) => pattern.reads_columns(),
        }
    }
}

/// Keys are made of the columns that pass `is_own`, and values of any others.
pub fn restrictions<'a>(
    conditions: &[&'a Expr],
    is_own: &dyn Fn(ColumnId) -> bool,
) -> Vec<Restriction<'a>> {
    let mut finder = Finder { is_own, condition: 0, found: Vec::new() };
    for (at, condition) in conditions.iter().enumerate().filter(|(_, c)| !c.is_volatile()) {
        finder.condition = at;
        finder.examine(condition);
    }
    finder.found
}

struct Finder<'a, 'f> {
    is_own: &'f dyn Fn(ColumnId) -> bool,
    condition: usize,
    found: Vec<Restriction<'a>>,
}

impl<'a> Finder<'a, '_> {
    fn is_key(&self, expr: &Expr) -> bool {
        expr.reads_columns() && expr.reads_only(self.is_own)
    }

    fn is_value(&self, expr: &Expr) -> bool {
        expr.reads_only(|id| !(self.is_own)(id))
    }

    fn add(&mut self, key: &'a Expr, is_exact: bool, test: Test<'a>) {
        if self.is_key(key) {
            self.found.push(Restriction {
                condition: self.condition,
                is_exact,
                key: key.unlabelled(),
                test,
            });
        }
    }

    /// A comparison, with its key on the left.
    fn comparison(&self, condition: &'a Expr) -> Option<(&'a Expr, Comparison, &'a Expr)> {
        let (a, comparison, b) = condition.as_comparison()?;
        let mut ways = [(a, comparison, b), (b, comparison.flip(), a)].into_iter();
        ways.find(|(key, _, value)| self.is_key(key) && self.is_value(value))
    }

    fn examine(&mut self, condition: &'a Expr) {
        let one = |choice| Test::Among(vec![choice]);
        let truth = |truth: bool| one(Choice::Value(Cow::Owned(Expr::constant(truth, Type::Bool))));
        match (&condition.op, &condition.args[..]) {
            (Op::Column(_), _) => self.add(condition, true, truth(true)),
            (Op::Not, [test]) if test.op == Op::Is(None) => {
                self.add(&test.args[0], true, Test::NotNull)
            }
            (Op::Not, [key]) if key.as_column().is_some() => self.add(key, true, truth(false)),
            (&Op::Is(Some(value)), [key]) if key.as_column().is_some() => {
                self.add(key, true, truth(value))
            }
            (Op::Is(None), [key]) => self.add(key, true, one(Choice::Null)),
            (Op::In, [key, values @ ..]) => {
                let choices = values.iter().map(|value| Choice::Value(Cow::Borrowed(value)));
                self.add(key, true, Test::Among(choices.collect()));
            }
            (Op::Array(ArrayOp::Quantify { operator, all: false }), [key, array])
                if operator.comparison() == Some(Comparison::Eq) && self.is_value(array) =>
            {
                let is_list = array.op == Op::Array(ArrayOp::Construct)
                    && array.args.first().is_some_and(|item| item.ty != array.ty);
                let items = array.args.iter().map(|item| Choice::Value(Cow::Borrowed(item)));
                let test = match is_list {
                    true => Test::Among(items.collect()),
                    false => one(Choice::Element(Cow::Borrowed(array))),
                };
                self.add(key, true, test);
            }
            (Op::Call(function), [key, pattern])
                if function.name() == "~~"
                    && key.ty.shares_keys(Type::Text)
                    && self.is_value(pattern) =>
            {
                self.add(key, false, Test::Like(pattern));
            }
            (Op::Or, arms) => match self.row_bound(condition) {
                Some((key, edge)) => self.add(key, false, Test::Bound(edge)),
                None => self.alternatives(arms),
            },
            _ => {
                if let Some((key, comparison, value)) = self.comparison(condition) {
                    self.widened(key, comparison, value);
                    match Edge::new(comparison, value) {
                        Some(edge) => self.add(key, true, Test::Bound(edge)),
                        None if comparison == Comparison::Eq => {
                            self.add(key, true, one(Choice::Value(Cow::Borrowed(value))))
                        }
                        None => {}
                    }
                }
            }
        }
    }

    /// A key for which every arm of an OR lists values has one of those.
    fn alternatives(&mut self, arms: &'a [Expr]) {
        let mut merged: Option<Vec<Restriction<'a>>> = None;
        for arm in arms {
            let terms = arm.terms();
            let mut own = restrictions(&terms, self.is_own);
            own.retain(|restriction| matches!(restriction.test, Test::Among(_)));
            own.iter_mut().for_each(|restriction| restriction.is_exact &= terms.len() == 1);
            let Some(merged) = &mut merged else {
                merged = Some(own);
                continue;
            };
            merged.retain_mut(|all| {
                let Some(same) = own.iter().find(|restriction| restriction.key == all.key) else {
                    return false;
                };
                if let (Test::Among(choices), Test::Among(more)) = (&mut all.test, &same.test) {
                    choices.extend_from_slice(more);
                }
                all.is_exact &= same.is_exact;
                true
            });
            if merged.is_empty() {
                return;
            }
        }
        for Restriction { key, is_exact, test, .. } in merged.into_iter().flatten() {
            self.add(key, is_exact, test);
        }
    }

    /// Recognises `a > x OR (a = x AND b > y)`, which is also what `(a, b) > (x, y)` means.
    fn row_bound(&self, condition: &'a Expr) -> Option<(&'a Expr, Edge<'a>)> {
        let (Op::Or, [decisive, tied]) = (&condition.op, &condition.args[..]) else {
            let (key, comparison, value) = self.comparison(condition)?;
            return Some((key, Edge::new(comparison, value)?));
        };
        let (Op::And, [equal, rest]) = (&tied.op, &tied.args[..]) else { return None };
        let (key, comparison, value) = self.comparison(decisive)?;
        let mut edge = Edge::new(comparison, value).filter(|edge| !edge.inclusive)?;
        if self.comparison(equal)? != (key, Comparison::Eq, value) {
            return None;
        }
        edge.inclusive = true;
        if let Some((next, more)) = self.row_bound(rest)
            && let (true, Cow::Borrowed(value)) = (more.is_lower == edge.is_lower, more.value)
        {
            edge.ties = [vec![(next.unlabelled(), value)], more.ties].concat();
        }
        Some((key, edge))
    }

    /// A date or timestamp that is cast for a comparison lies near the value, cast back.
    fn widened(&mut self, key: &'a Expr, comparison: Comparison, value: &Expr) -> Option<()> {
        use {Comparison::*, Type::*};
        let (Op::Cast(cast), [inner]) = (&key.op, &key.args[..]) else { return None };
        if !matches!((inner.ty, key.ty), (Date, Timestamp | Timestamptz) | (Timestamp, Timestamptz))
            || cast.target() != key.ty.into()
        {
            return None;
        }
        for (is_lower, strict, loose) in [(true, Gt, Ge), (false, Lt, Le)] {
            if [Eq, strict, loose].contains(&comparison) {
                let mut value = value.clone();
                if cast.volatility() != Volatility::Immutable {
                    // No zone's offset has ever changed by more than a day.
                    value = moved_by_a_day(value, is_lower)?;
                }
                let back = Cast::find(key.ty, inner.ty, CastContext::Explicit)?;
                let value = Cow::Owned(Expr::new(Op::Cast(back), vec![value], inner.ty));
                self.add(
                    inner,
                    false,
                    Test::Bound(Edge { is_lower, inclusive: true, value, ties: Vec::new() }),
                );
            }
        }
        Some(())
    }
}

/// Near the end of the type's range, where that would overflow, it gives an infinity.
fn moved_by_a_day(time: Expr, is_earlier: bool) -> Option<Expr> {
    let ty = time.ty;
    let (shift, beyond, margin, end) = match is_earlier {
        true => ("-", "<", "4714-11-27 00:00+00 BC", "-infinity"),
        false => ("+", ">", "294276-12-29 00:00+00", "infinity"),
    };
    let literal = |text: &str, ty: Type| {
        let read = Cast::find(Type::Unknown, ty, CastContext::Implicit)?;
        Some(Expr::new(Op::Cast(read), vec![Expr::constant(text, Type::Unknown)], ty))
    };
    let apply = |name, right: Expr| {
        let operator = resolve_operator(name, Some(ty), right.ty).ok()?;
        let result = operator.result();
        Some(Expr::new(Op::Call(operator), vec![time.clone(), right], result))
    };
    let is_near_end = apply(beyond, literal(margin, ty)?)?;
    let moved = apply(shift, literal("24:00", Type::Interval)?)?;
    Some(Expr::new(Op::Case, vec![is_near_end, literal(end, ty)?, moved], ty))
}

impl<'a> Edge<'a> {
    fn new(comparison: Comparison, value: &'a Expr) -> Option<Edge<'a>> {
        let (is_lower, inclusive) = match comparison {
            Comparison::Gt => (true, false),
            Comparison::Ge => (true, true),
            Comparison::Lt => (false, false),
            Comparison::Le => (false, true),
            Comparison::Eq | Comparison::Ne => return None,
        };
        Some(Edge { is_lower, inclusive, value: Cow::Borrowed(value), ties: Vec::new() })
    }
}

/// What every match of a LIKE pattern starts with.
pub fn literal_prefix(pattern: &str) -> String {
    let mut letters = pattern.chars();
    let literal = || match letters.next()? {
        '%' | '_' => None,
        '\\' => letters.next(),
        letter => Some(letter),
    };
    std::iter::from_fn(literal).collect()
}
