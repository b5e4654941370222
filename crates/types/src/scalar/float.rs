//! `real` and `double precision`, both held as `f64`.

use std::cmp::Ordering;
use std::iter::repeat_n;

use num_traits::float::FloatCore;

use super::text::{append, trim_space};
use crate::{Error, Result, Type};

/// SQL order: the zeros are equal, and NaN is equal to itself and above all else.
#[inline]
pub fn compare(a: f64, b: f64) -> Ordering {
    a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
}

/// Rounds a result to its type, and refuses an infinity or zero that its operands do not explain.
#[inline]
pub fn check(ty: Type, value: f64, may_be_infinite: bool, may_be_zero: bool) -> Result<f64> {
    let value = if ty == Type::Float4 { (value as f32).into() } else { value };
    if value.is_infinite() && !may_be_infinite {
        bail!(NUMERIC_VALUE_OUT_OF_RANGE, "value out of range: overflow");
    }
    if value == 0.0 && !may_be_zero {
        bail!(NUMERIC_VALUE_OUT_OF_RANGE, "value out of range: underflow");
    }
    Ok(value)
}

#[inline]
pub fn add(ty: Type, a: f64, b: f64) -> Result<f64> {
    check(ty, a + b, a.is_infinite() || b.is_infinite(), true)
}

pub fn sqrt(value: f64) -> Result<f64> {
    if value < 0.0 {
        bail!(INVALID_ARGUMENT_FOR_POWER_FUNCTION, "cannot take square root of a negative number");
    }
    Ok(value.sqrt())
}

pub fn logarithm(value: f64, log: fn(f64) -> f64) -> Result<f64> {
    if value <= 0.0 {
        let what = if value == 0.0 { "zero" } else { "a negative number" };
        bail!(INVALID_ARGUMENT_FOR_LOGARITHM, "cannot take logarithm of {what}");
    }
    Ok(log(value))
}

pub fn power(base: f64, exponent: f64) -> Result<f64> {
    if base == 0.0 && exponent < 0.0 {
        bail!(INVALID_ARGUMENT_FOR_POWER_FUNCTION, "zero raised to a negative power is undefined");
    }
    if base < 0.0 && exponent.fract().abs() > 0.0 {
        bail!(
            INVALID_ARGUMENT_FOR_POWER_FUNCTION,
            "a negative number raised to a non-integer power yields a complex result"
        );
    }
    let infinite = base.is_infinite() || exponent.is_infinite();
    check(Type::Float8, base.powf(exponent), infinite, infinite || base == 0.0)
}

pub fn parse(ty: Type, input: &str) -> Result<f64> {
    let text = trim_space(input);
    let parsed = if ty == Type::Float4 { text.parse::<f32>().map(f64::from) } else { text.parse() };
    let value = parsed.map_err(|_| Error::invalid_input(ty, input))?;
    let mut mantissa = text.bytes().take_while(|byte| !matches!(byte, b'e' | b'E'));
    if (value.is_infinite() || value == 0.0) && mantissa.any(|byte| matches!(byte, b'1'..=b'9')) {
        bail!(NUMERIC_VALUE_OUT_OF_RANGE, "\"{input}\" is out of range for type {ty}");
    }
    Ok(value)
}

/// Writes the shortest decimal that reads back as the same value.
pub fn write(ty: Type, value: f64, out: &mut Vec<u8>) {
    if value.is_nan() {
        return out.extend_from_slice(b"NaN");
    }
    if value.is_sign_negative() {
        out.push(b'-');
    }
    if value.is_infinite() {
        return out.extend_from_slice(b"Infinity");
    }
    let (Decimal { digits, exponent }, plain_digits) = match ty {
        Type::Float4 => (Decimal::shortest(value.abs() as f32), f32::DIGITS),
        _ => (Decimal::shortest(value.abs()), f64::DIGITS),
    };
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(digits);
    let point = digits.len() as i32 + exponent;
    if !(-3..=plain_digits as i32).contains(&point) {
        let (first, rest) = digits.split_at(1);
        let dot = if rest.is_empty() { "" } else { "." };
        append(out, format_args!("{first}{dot}{rest}e{:+03}", point - 1));
    } else if exponent >= 0 {
        out.extend(digits.bytes().chain(repeat_n(b'0', exponent as usize)));
    } else {
        write_fixed(digits, -exponent as usize, out);
    }
}

/// Writes digits with a point before the last `scale` of them.
pub fn write_fixed(digits: &str, scale: usize, out: &mut Vec<u8>) {
    let (whole, fraction) = digits.as_bytes().split_at(digits.len().saturating_sub(scale));
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if scale > 0 {
        out.push(b'.');
        out.extend(repeat_n(b'0', scale - fraction.len()));
        out.extend_from_slice(fraction);
    }
}

/// `digits` times ten to the `exponent`.
#[derive(Clone, Copy)]
struct Decimal {
    digits: u64,
    exponent: i32,
}

impl Decimal {
    /// PostgreSQL never prints a decimal that lies exactly between two floats, since not every
    /// reader would round it to the even one. Ryu does, and then more digits are needed.
    fn shortest<F: ryu::Float + FloatCore + std::fmt::LowerExp>(value: F) -> Decimal {
        let mut decimal = Decimal::read(ryu::Buffer::new().format_finite(value));
        let mut precision = decimal.digits.checked_ilog10().unwrap_or(0) as usize;
        while decimal.is_midpoint(value) {
            precision += 1;
            decimal = Decimal::read(&format!("{value:.precision$e}"));
        }
        decimal
    }

    fn read(text: &str) -> Decimal {
        let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = whole.bytes().chain(fraction.bytes());
        let mut digits = all.fold(0, |digits, byte| digits * 10 + u64::from(byte - b'0'));
        if digits == 0 {
            return Decimal { digits, exponent: 0 };
        }
        let mut exponent = exponent.parse().unwrap_or(0) - fraction.len() as i32;
        while digits % 10 == 0 {
            digits /= 10;
            exponent += 1;
        }
        Decimal { digits, exponent }
    }

    fn is_midpoint(self, value: impl FloatCore) -> bool {
        let (mantissa, binary_exponent, _) = value.integer_decode();
        let twos = self.digits.trailing_zeros();
        let odd_part = || {
            let fives = 5u64.checked_pow(self.exponent.try_into().ok()?)?;
            fives.checked_mul(self.digits.checked_shr(twos)?)
        };
        twos as i32 + self.exponent == i32::from(binary_exponent) - 1
            && odd_part().is_some_and(|odd| odd.abs_diff(2 * mantissa) == 1)
    }
}

pub fn write_binary(ty: Type, value: f64, out: &mut Vec<u8>) {
    match ty {
        Type::Float4 => out.extend((value as f32).to_be_bytes()),
        _ => out.extend(value.to_be_bytes()),
    }
}
