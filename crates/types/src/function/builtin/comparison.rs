//! The comparison operators, `greatest` and `least`.

use std::cmp::Ordering;

use crate::column::Input;
use crate::function::registry::Registry;
use crate::function::{Call, Comparison, Volatility};
use crate::scalar::float;
use crate::ty::Layout;
use crate::{Column, Numeric, Result, Type, ValueRef};

const OPERATORS: [(&str, Comparison); 6] = [
    ("=", Comparison::Eq),
    ("<> !=", Comparison::Ne),
    ("<", Comparison::Lt),
    ("<=", Comparison::Le),
    (">", Comparison::Gt),
    (">=", Comparison::Ge),
];

pub fn register(r: &mut Registry) {
    // A varchar is compared as text.
    let is_listed =
        |ty: &Type| !matches!(ty, Type::Unknown | Type::Varchar | Type::Json | Type::Array(_));
    let types = || Type::all().filter(is_listed);
    let pairs = types().flat_map(|left| {
        types()
            .filter(move |&right| left.shares_keys(right))
            .map(move |right| (left.name(), right.name()))
    });
    for (left, right) in pairs.chain([("anyarray", "anyarray")]) {
        for (names, comparison) in OPERATORS {
            let overload = r.scalar(&format!("{names}({left}, {right}) bool"), compare);
            overload.comparison = Some(comparison);
            overload.volatility = Volatility::Immutable;
        }
    }
    r.scalar("greatest(anycompatible...) anycompatible", |c| extreme(c, Ordering::Greater))
        .lenient();
    r.scalar("least(anycompatible...) anycompatible", |c| extreme(c, Ordering::Less)).lenient();
}

fn compare(c: &Call) -> Result<Column> {
    fn by<'a, T: Input<'a>>(c: &Call<'a>, order: impl Fn(T, T) -> Ordering) -> Result<Column> {
        let comparison = c.overload.comparison.expect("declared as a comparison");
        c.map2(|a, b| Ok(comparison.holds(order(a, b))))
    }
    let ty = c.ty(0);
    match ty.layout() {
        Layout::Int => by(c, |a: i64, b| a.cmp(&b)),
        Layout::Float => by(c, float::compare),
        Layout::Numeric => by(c, Numeric::cmp),
        _ if !ty.is_ordered() => c.each(|_| ty.require_order().map(|_| false)),
        _ => by(c, |a: ValueRef, b| ty.compare(a, b)),
    }
}

fn extreme(c: &Call, wanted: Ordering) -> Result<Column> {
    c.each(|row| {
        let values =
            c.arguments.iter().map(|column| column.get(row)).filter(|value| !value.is_null());
        Ok(values.reduce(
            |best, value| if c.result.compare(value, best) == wanted { value } else { best },
        ))
    })
}
