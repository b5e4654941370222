//! Mathematical functions.

use std::f64::consts::PI;

use num_integer::Integer;

use crate::function::Call;
use crate::function::registry::Registry;
use crate::scalar::numeric::Rounding;
use crate::scalar::{float, integer};
use crate::{Column, Error, Numeric, Result, Type};

pub fn register(r: &mut Registry) {
    floats(r);
    numerics(r);
    for ty in ["int4", "int8"] {
        r.scalar(&format!("gcd({ty}, {ty}) {ty}"), |c| on_wide(c, |a, b| a.gcd(&b)));
        r.scalar(&format!("lcm({ty}, {ty}) {ty}"), |c| on_wide(c, |a, b| a.lcm(&b)));
    }
    r.scalar("random() float8", |c| {
        c.each(|_| Ok((c.context.environment.random() >> 11) as f64 / (1u64 << 53) as f64))
    })
    .volatile();
}

fn on_wide(c: &Call, apply: fn(i128, i128) -> i128) -> Result<Column> {
    c.map2(|a: i64, b: i64| integer::check(c.result, apply(a.into(), b.into()).try_into().ok()))
}

fn plain(c: &Call, apply: fn(f64) -> f64) -> Result<Column> {
    c.map1(|x| Ok(apply(x)))
}

/// For a function that is zero or infinite only where its argument is.
fn scaling(c: &Call, apply: fn(f64) -> f64) -> Result<Column> {
    c.map1(|x: f64| float::check(c.result, apply(x), x.is_infinite(), x == 0.0))
}

/// For a function that is not defined everywhere.
fn partial(c: &Call, apply: fn(f64) -> f64) -> Result<Column> {
    c.map1(|x: f64| match apply(x) {
        y if y.is_nan() && !x.is_nan() => {
            bail!(NUMERIC_VALUE_OUT_OF_RANGE, "input is out of range")
        }
        y => Ok(y),
    })
}

fn floats(r: &mut Registry) {
    r.scalar("pi() float8", |c| c.each(|_| Ok(PI)));
    r.scalar("round(float8) float8", |c| plain(c, f64::round_ties_even));
    r.scalar("trunc(float8) float8", |c| plain(c, f64::trunc));
    r.scalar("floor(float8) float8", |c| plain(c, f64::floor));
    r.scalar("ceil ceiling(float8) float8", |c| plain(c, f64::ceil));
    r.scalar("sign(float8) float8", |c| {
        plain(c, |x| f64::from(i8::from(x > 0.0) - i8::from(x < 0.0)))
    });
    r.scalar("sqrt |/(float8) float8", |c| c.map1(float::sqrt));
    r.scalar("cbrt ||/(float8) float8", |c| plain(c, f64::cbrt));
    r.scalar("power pow ^(float8, float8) float8", |c| c.map2(float::power));
    r.scalar("exp(float8) float8", |c| {
        c.map1(|x: f64| float::check(c.result, x.exp(), x.is_infinite(), x.is_infinite()))
    });
    r.scalar("ln(float8) float8", |c| c.map1(|x| float::logarithm(x, f64::ln)));
    r.scalar("log log10(float8) float8", |c| c.map1(|x| float::logarithm(x, f64::log10)));
    r.scalar("degrees(float8) float8", |c| scaling(c, |x| x / (PI / 180.0)));
    r.scalar("radians(float8) float8", |c| scaling(c, |x| x * (PI / 180.0)));
    r.scalar("sin(float8) float8", |c| partial(c, f64::sin));
    r.scalar("cos(float8) float8", |c| partial(c, f64::cos));
    r.scalar("tan(float8) float8", |c| partial(c, f64::tan));
    r.scalar("cot(float8) float8", |c| partial(c, |x| x.tan().recip()));
    r.scalar("asin(float8) float8", |c| partial(c, f64::asin));
    r.scalar("acos(float8) float8", |c| partial(c, f64::acos));
    r.scalar("atan(float8) float8", |c| plain(c, f64::atan));
    r.scalar("atan2(float8, float8) float8", |c| c.map2(|y: f64, x| Ok(y.atan2(x))));
    r.scalar("sinh(float8) float8", |c| plain(c, f64::sinh));
    r.scalar("cosh(float8) float8", |c| plain(c, f64::cosh));
    r.scalar("tanh(float8) float8", |c| plain(c, f64::tanh));
}

fn whole(c: &Call, rounding: Rounding) -> Result<Column> {
    c.map1(|n: &Numeric| n.round(0, rounding))
}

fn to_scale(c: &Call, rounding: Rounding) -> Result<Column> {
    c.map2(|n: &Numeric, scale: i64| n.round(scale as i32, rounding))
}

fn numerics(r: &mut Registry) {
    r.scalar("round(numeric) numeric", |c| whole(c, Rounding::Nearest));
    r.scalar("trunc(numeric) numeric", |c| whole(c, Rounding::TowardZero));
    r.scalar("floor(numeric) numeric", |c| whole(c, Rounding::Floor));
    r.scalar("ceil ceiling(numeric) numeric", |c| whole(c, Rounding::Ceiling));
    r.scalar("round(numeric, int4) numeric", |c| to_scale(c, Rounding::Nearest));
    r.scalar("trunc(numeric, int4) numeric", |c| to_scale(c, Rounding::TowardZero));
    r.scalar("sign(numeric) numeric", |c| {
        c.map1(|n: &Numeric| Numeric::from_float(Type::Float8, n.proxy().clamp(-1.0, 1.0)))
    });
    r.scalar("div(numeric, numeric) numeric", |c| {
        c.map2(|a: &Numeric, b| a.div_to(b, 0, Rounding::TowardZero))
    });
    r.scalar("scale(numeric) int4", |c| {
        c.map1(|n: &Numeric| Ok(n.is_finite().then(|| i64::from(n.scale()))))
    });
    r.scalar("trim_scale(numeric) numeric", |c| c.map1(Numeric::trim_scale));
    r.scalar("sqrt(numeric) numeric", |c| c.map1(Numeric::sqrt));
    r.scalar("exp(numeric) numeric", |c| c.map1(Numeric::exp));
    r.scalar("ln(numeric) numeric", |c| c.map1(Numeric::ln));
    r.scalar("log log10(numeric) numeric", |c| c.map1(|n| Numeric::log(&10.into(), n)));
    r.scalar("log(numeric, numeric) numeric", |c| c.map2(Numeric::log));
    r.scalar("power pow ^(numeric, numeric) numeric", |c| c.map2(Numeric::power));
    r.scalar("width_bucket(numeric, numeric, numeric, int4) int4", |c| c.map4(width_bucket));
}

fn width_bucket(value: &Numeric, first: &Numeric, last: &Numeric, count: i64) -> Result<i64> {
    let refuse =
        |why| Err(Error::new(crate::SqlState::INVALID_ARGUMENT_FOR_WIDTH_BUCKET_FUNCTION, why));
    if count <= 0 {
        return refuse("count must be greater than zero");
    }
    if value.is_nan() || !first.is_finite() || !last.is_finite() || first == last {
        return refuse("the operand must be a number, and the bounds finite and different");
    }
    let position =
        value.sub(first)?.mul(&count.into())?.div_to(&last.sub(first)?, 0, Rounding::Floor)?;
    position.clamp((-1).into(), count.into()).add(&Numeric::ONE)?.to_int(Type::Int4)
}
