//! The arithmetic and bitwise operators.

use crate::function::Call;
use crate::function::registry::Registry;
use crate::scalar::float;
use crate::scalar::integer::check;
use crate::{Column, Error, Numeric, Result};

pub fn register(r: &mut Registry) {
    integers(r);
    floats(r);
    r.scalar("+(numeric, numeric) numeric", |c| c.map2(Numeric::add));
    r.scalar("-(numeric, numeric) numeric", |c| c.map2(Numeric::sub));
    r.scalar("*(numeric, numeric) numeric", |c| c.map2(Numeric::mul));
    r.scalar("/(numeric, numeric) numeric", |c| c.map2(Numeric::div));
    r.scalar("% mod(numeric, numeric) numeric", |c| c.map2(Numeric::rem));
    r.scalar("-(numeric) numeric", |c| c.map1(Numeric::neg));
    r.scalar("abs @(numeric) numeric", |c| c.map1(Numeric::abs));
    for ty in ["int2", "int4", "int8", "float4", "float8", "numeric"] {
        r.scalar(&format!("+({ty}) {ty}"), |c| Ok(c.arguments[0].clone()));
    }
}

/// Each pair of the types, with the wider of the two. Their names sort by width.
fn pairs(types: &[&str]) -> Vec<String> {
    types
        .iter()
        .flat_map(|a| types.iter().map(move |b| format!("({a}, {b}) {}", a.max(b))))
        .collect()
}

fn divisor(value: i64) -> Result<i64> {
    if value == 0 { Err(Error::division_by_zero()) } else { Ok(value) }
}

fn integers(r: &mut Registry) {
    const TYPES: [&str; 3] = ["int2", "int4", "int8"];
    for pair in pairs(&TYPES) {
        r.scalar(&format!("+{pair}"), |c| c.map2(|a: i64, b| check(c.result, a.checked_add(b))));
        r.scalar(&format!("-{pair}"), |c| c.map2(|a: i64, b| check(c.result, a.checked_sub(b))));
        r.scalar(&format!("*{pair}"), |c| c.map2(|a: i64, b| check(c.result, a.checked_mul(b))));
        r.scalar(&format!("/{pair}"), |c| {
            c.map2(|a: i64, b| check(c.result, a.checked_div(divisor(b)?)))
        });
    }
    for ty in TYPES {
        let pair = format!("({ty}, {ty}) {ty}");
        r.scalar(&format!("% mod{pair}"), |c| c.map2(|a: i64, b| Ok(a.wrapping_rem(divisor(b)?))));
        r.scalar(&format!("&{pair}"), |c| c.map2(|a: i64, b: i64| Ok(a & b)));
        r.scalar(&format!("|{pair}"), |c| c.map2(|a: i64, b: i64| Ok(a | b)));
        r.scalar(&format!("#{pair}"), |c| c.map2(|a: i64, b: i64| Ok(a ^ b)));
        r.scalar(&format!("<<({ty}, int4) {ty}"), |c| shift(c, |value, by| value << by));
        r.scalar(&format!(">>({ty}, int4) {ty}"), |c| shift(c, |value, by| value >> by));
        r.scalar(&format!("~({ty}) {ty}"), |c| c.map1(|a: i64| Ok(!a)));
        r.scalar(&format!("-({ty}) {ty}"), |c| c.map1(|a: i64| check(c.result, a.checked_neg())));
        r.scalar(&format!("abs @({ty}) {ty}"), |c| {
            c.map1(|a: i64| check(c.result, a.checked_abs()))
        });
    }
}

/// Shifts as the processor does: the count wraps, and bits beyond the type's width are lost.
fn shift(c: &Call, apply: fn(i64, i64) -> i64) -> Result<Column> {
    let bits = 8 * i64::from(c.result.typlen());
    c.map2(|value: i64, by: i64| {
        Ok(apply(value, by & (bits.max(32) - 1)) << (64 - bits) >> (64 - bits))
    })
}

fn floats(r: &mut Registry) {
    const TYPES: [&str; 2] = ["float4", "float8"];
    for pair in pairs(&TYPES) {
        r.scalar(&format!("+{pair}"), |c| c.map2(|a, b| float::add(c.result, a, b)));
        r.scalar(&format!("-{pair}"), |c| c.map2(|a, b: f64| float::add(c.result, a, -b)));
        r.scalar(&format!("*{pair}"), |c| {
            c.map2(|a: f64, b: f64| {
                float::check(
                    c.result,
                    a * b,
                    a.is_infinite() || b.is_infinite(),
                    a == 0.0 || b == 0.0,
                )
            })
        });
        r.scalar(&format!("/{pair}"), |c| {
            c.map2(|a: f64, b: f64| {
                if b == 0.0 && !a.is_nan() {
                    return Err(Error::division_by_zero());
                }
                float::check(c.result, a / b, a.is_infinite(), a == 0.0 || b.is_infinite())
            })
        });
    }
    for ty in TYPES {
        r.scalar(&format!("-({ty}) {ty}"), |c| c.map1(|a: f64| Ok(-a)));
        r.scalar(&format!("abs @({ty}) {ty}"), |c| c.map1(|a: f64| Ok(a.abs())));
    }
}
