//! Mathematical functions.

use std::f64::consts::PI;

use num_bigint::BigInt;
use num_integer::Integer;

use crate::function::Call;
use crate::function::registry::Registry;
use crate::scalar::numeric::Rounding;
use crate::scalar::{float, integer};
use crate::{Column, Numeric, Result, Type};

/// The last whose digits fit in a `numeric`.
const MAX_FACTORIAL: i64 = 32_177;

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
pub fn partial(c: &Call, apply: fn(f64) -> f64) -> Result<Column> {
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
    r.scalar("width_bucket(float8, float8, float8, int4) int4", |c| c.map4(float_bucket));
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
    r.scalar("min_scale(numeric) int4", |c| {
        c.map1(|n: &Numeric| {
            n.is_finite().then(|| Ok(i64::from(n.trim_scale()?.scale()))).transpose()
        })
    });
    r.scalar("gcd(numeric, numeric) numeric", |c| on_coefficients(c, BigInt::gcd));
    r.scalar("lcm(numeric, numeric) numeric", |c| on_coefficients(c, BigInt::lcm));
    r.scalar("factorial(int8) numeric", |c| {
        c.map1(|n: i64| match n {
            0..=MAX_FACTORIAL => Numeric::new((1..=n).product(), 0),
            _ => {
                bail!(NUMERIC_VALUE_OUT_OF_RANGE, "the factorial of {n} is undefined or too large")
            }
        })
    });
    r.scalar("sqrt(numeric) numeric", |c| c.map1(Numeric::sqrt));
    r.scalar("exp(numeric) numeric", |c| c.map1(Numeric::exp));
    r.scalar("ln(numeric) numeric", |c| c.map1(Numeric::ln));
    r.scalar("log log10(numeric) numeric", |c| c.map1(|n| Numeric::log(&10.into(), n)));
    r.scalar("log(numeric, numeric) numeric", |c| c.map2(Numeric::log));
    r.scalar("power pow ^(numeric, numeric) numeric", |c| c.map2(Numeric::power));
    r.scalar("width_bucket(numeric, numeric, numeric, int4) int4", |c| c.map4(width_bucket));
}

fn on_coefficients(c: &Call, apply: fn(&BigInt, &BigInt) -> BigInt) -> Result<Column> {
    c.map2(|a: &Numeric, b: &Numeric| {
        if !a.is_finite() || !b.is_finite() {
            return Ok(Numeric::special(f64::NAN));
        }
        let scale = a.scale().max(b.scale());
        Numeric::new(apply(&a.coefficient_at(scale), &b.coefficient_at(scale)), scale)
    })
}

fn check_buckets(count: i64, are_bounded: bool) -> Result<()> {
    let why = match count {
        ..=0 => "count must be greater than zero",
        _ if are_bounded => return Ok(()),
        _ => "the operand must be a number, and the bounds finite and different",
    };
    bail!(INVALID_ARGUMENT_FOR_WIDTH_BUCKET_FUNCTION, "{why}")
}

fn float_bucket(value: f64, first: f64, last: f64, count: i64) -> Result<i64> {
    check_buckets(
        count,
        !value.is_nan() && first.is_finite() && last.is_finite() && first != last,
    )?;
    let position = (count as f64 * (value - first) / (last - first)).floor() as i64;
    let is_past = if first < last { value >= last } else { value <= last };
    let is_before = if first < last { value < first } else { value > first };
    let bucket = if is_past {
        count
    } else if is_before {
        -1
    } else {
        position.min(count)
    };
    integer::check(Type::Int4, Some(bucket + 1))
}

fn width_bucket(value: &Numeric, first: &Numeric, last: &Numeric, count: i64) -> Result<i64> {
    check_buckets(
        count,
        !value.is_nan() && first.is_finite() && last.is_finite() && first != last,
    )?;
    let position =
        value.sub(first)?.mul(&count.into())?.div_to(&last.sub(first)?, 0, Rounding::Floor)?;
    position.clamp((-1).into(), count.into()).add(&Numeric::ONE)?.to_int(Type::Int4)
}
