//! The comparison operators, `greatest` and `least`.

use std::cmp::Ordering;

use crate::column::Input;
use crate::function::registry::Registry;
use crate::function::{Call, Comparison, Volatility};
use crate::scalar::float;
use crate::scalar::record::Record;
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
    // The others have fewer operators, none, or those of a type that they are cast to.
    let is_listed = |ty: &Type| {
        use Type::*;
        let is_special =
            matches!(ty, Unknown | Varchar | Cidr | PgNodeTree | Xid | Aclitem | Array(_));
        !is_special && ty.is_ordered() && ty.referent().is_none()
    };
    let types = || Type::all().filter(is_listed);
    let pairs = types().flat_map(|left| {
        types()
            .filter(move |&right| left.shares_keys(right))
            .map(move |right| (left.name(), right.name(), &OPERATORS[..]))
    });
    let others = [
        ("anyarray", "anyarray", &OPERATORS[..]),
        ("anyenum", "anyenum", &OPERATORS),
        ("xid", "xid", &OPERATORS[..2]),
        ("xid", "int4", &OPERATORS[..2]),
        ("aclitem", "aclitem", &OPERATORS[..1]),
    ];
    for (left, right, operators) in pairs.chain(others) {
        for &(names, comparison) in operators {
            let overload = r.scalar(&format!("{names}({left}, {right}) bool"), compare);
            overload.comparison = Some(comparison);
            overload.volatility = Volatility::Immutable;
        }
    }
    // These compare bytes whatever the collation, as the others do in collation `C`.
    for (name, comparison) in &OPERATORS[2..] {
        for ty in ["text", "bpchar"] {
            r.scalar(&format!("~{name}~({ty}, {ty}) bool"), compare).comparison = Some(*comparison);
        }
    }
    r.scalar("greatest(anycompatible...) anycompatible", |c| extreme(c, Ordering::Greater))
        .lenient();
    r.scalar("least(anycompatible...) anycompatible", |c| extreme(c, Ordering::Less)).lenient();
}

fn comparison(c: &Call) -> Comparison {
    c.overload.comparison.expect("declared as a comparison")
}

fn compare(c: &Call) -> Result<Column> {
    fn by<'a, T: Input<'a>>(c: &Call<'a>, order: impl Fn(T, T) -> Ordering) -> Result<Column> {
        let comparison = comparison(c);
        c.map2(|a, b| Ok(comparison.holds(order(a, b))))
    }
    let ty = c.ty(0);
    match ty.layout() {
        Layout::Int => by(c, |a: i64, b| a.cmp(&b)),
        Layout::Float => by(c, float::compare),
        Layout::Numeric => by(c, Numeric::cmp),
        _ if ty == Type::Record => {
            c.map2(|a, b| Ok(comparison(c).holds(Record::of(a).compare(&Record::of(b))?)))
        }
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
