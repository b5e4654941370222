//! `numeric`: exact decimals that remember their scale.
//!
//! A number is an integer coefficient and the count of its digits that lie after the point.
//! Coefficients that fit `i128`, which is nearly all, never touch the heap.

mod arithmetic;
mod forms;
mod transcendental;

use std::cmp::Ordering;
use std::sync::Arc;

use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive};

use crate::{Error, Result, Type};
pub(crate) use arithmetic::Rounding;

const MAX_WHOLE_DIGITS: i32 = 131_072;
const MAX_SCALE: i32 = 16_383;

/// Equality and order are SQL's: 1.0 equals 1.00, and NaN is above all else.
#[derive(Clone, Debug)]
pub struct Numeric(pub(crate) Repr);

#[derive(Clone, Debug)]
pub(crate) enum Repr {
    Small(i128, u16),
    /// Never a coefficient that fits `Small`.
    Big(Arc<BigInt>, u16),
    NegativeInfinity,
    Infinity,
    NaN,
}

const POWERS_OF_TEN: [i128; 39] = {
    let mut powers = [1; 39];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// Multiplies by a power of ten, unless that overflows.
#[inline]
fn shift_small(coefficient: i128, digits: i32) -> Option<i128> {
    match digits {
        0 => Some(coefficient),
        _ => coefficient.checked_mul(*POWERS_OF_TEN.get(digits as usize)?),
    }
}

fn ten_to(exponent: i32) -> BigInt {
    BigInt::from(10).pow(exponent.unsigned_abs())
}

fn overflow() -> Error {
    error!(NUMERIC_VALUE_OUT_OF_RANGE, "value overflows numeric format")
}

impl Numeric {
    pub const ZERO: Numeric = Numeric(Repr::Small(0, 0));
    pub(crate) const ONE: Numeric = Numeric(Repr::Small(1, 0));
    pub(crate) const NAN: Numeric = Numeric(Repr::NaN);

    #[inline]
    pub(crate) fn small(coefficient: i128, scale: i32) -> Option<Numeric> {
        (0..=MAX_SCALE).contains(&scale).then_some(Numeric(Repr::Small(coefficient, scale as u16)))
    }

    /// A negative scale multiplies the coefficient.
    pub(crate) fn new(coefficient: BigInt, scale: i32) -> Result<Numeric> {
        if !(-MAX_WHOLE_DIGITS..=MAX_SCALE).contains(&scale) {
            return Err(overflow());
        }
        if scale < 0 {
            return Numeric::new(coefficient * ten_to(scale), 0);
        }
        if let Some(small) = coefficient.to_i128() {
            return Ok(Numeric(Repr::Small(small, scale as u16)));
        }
        // A digit is over three bits, so most numbers pass without the costly comparison.
        let limit = MAX_WHOLE_DIGITS + scale;
        if coefficient.bits() > 3 * limit as u64 && coefficient.abs() >= ten_to(limit) {
            return Err(overflow());
        }
        Ok(Numeric(Repr::Big(Arc::new(coefficient), scale as u16)))
    }

    /// NaN or an infinity, or else zero. Operations on those follow the rules of floats.
    pub(crate) fn special(value: f64) -> Numeric {
        Numeric(match value {
            f64::INFINITY => Repr::Infinity,
            f64::NEG_INFINITY => Repr::NegativeInfinity,
            _ if value.is_nan() => Repr::NaN,
            _ => Repr::Small(0, 0),
        })
    }

    /// The float that stands for this number where NaN or an infinity takes part: itself, or its sign.
    pub(crate) fn proxy(&self) -> f64 {
        match &self.0 {
            Repr::Small(coefficient, _) => coefficient.signum() as f64,
            Repr::Big(coefficient, _) if coefficient.is_negative() => -1.0,
            Repr::Big(..) => 1.0,
            Repr::NegativeInfinity => f64::NEG_INFINITY,
            Repr::Infinity => f64::INFINITY,
            Repr::NaN => f64::NAN,
        }
    }

    #[inline]
    pub(crate) fn is_finite(&self) -> bool {
        matches!(self.0, Repr::Small(..) | Repr::Big(..))
    }

    pub(crate) fn is_nan(&self) -> bool {
        matches!(self.0, Repr::NaN)
    }

    pub(crate) fn is_zero(&self) -> bool {
        matches!(self.0, Repr::Small(0, _))
    }

    pub(crate) fn is_negative(&self) -> bool {
        self.proxy() < 0.0
    }

    /// The number of digits after the point.
    #[inline]
    pub fn scale(&self) -> i32 {
        if let Repr::Small(_, scale) | Repr::Big(_, scale) = self.0 { scale.into() } else { 0 }
    }

    /// The coefficient that a finite number has at a scale no smaller than its own.
    pub(crate) fn coefficient_at(&self, scale: i32) -> BigInt {
        let shift = ten_to(scale - self.scale());
        match &self.0 {
            Repr::Small(coefficient, _) => shift * coefficient,
            Repr::Big(coefficient, _) => shift * &**coefficient,
            _ => BigInt::ZERO,
        }
    }

    /// Both coefficients at the larger scale, if they are small there.
    #[inline]
    fn aligned(&self, other: &Numeric) -> Option<(i128, i128, u16)> {
        let (&Repr::Small(a, a_scale), &Repr::Small(b, b_scale)) = (&self.0, &other.0) else {
            return None;
        };
        let scale = a_scale.max(b_scale);
        Some((
            shift_small(a, (scale - a_scale).into())?,
            shift_small(b, (scale - b_scale).into())?,
            scale,
        ))
    }

    /// Lends the decimal digits of the coefficient, without a sign.
    pub(crate) fn with_digits<R>(&self, read: impl FnOnce(&str) -> R) -> R {
        match &self.0 {
            Repr::Small(coefficient, _) => {
                read(itoa::Buffer::new().format(coefficient.unsigned_abs()))
            }
            Repr::Big(coefficient, _) => read(&coefficient.magnitude().to_string()),
            _ => read("0"),
        }
    }

    #[inline]
    pub(crate) fn heap_size(&self) -> usize {
        if let Repr::Big(coefficient, _) = &self.0 {
            coefficient.bits() as usize / 8 + 48
        } else {
            0
        }
    }

    /// Rounds to `scale` and checks the result against `numeric(precision, scale)`.
    pub(crate) fn fit(&self, precision: i32, scale: i32) -> Result<Numeric> {
        let rounded = self.round(scale, Rounding::Nearest)?;
        let whole = precision - scale;
        let fits = match rounded.0 {
            Repr::NaN | Repr::Small(0, _) => true,
            Repr::Infinity | Repr::NegativeInfinity => false,
            _ => rounded.with_digits(|digits| digits.len() as i32 - rounded.scale() <= whole),
        };
        if fits {
            return Ok(rounded);
        }
        let rule = match whole {
            _ if !self.is_finite() => "cannot hold an infinite value".to_owned(),
            0 => "must round to an absolute value less than 1".to_owned(),
            _ => format!("must round to an absolute value less than 10^{whole}"),
        };
        Err(error!(NUMERIC_VALUE_OUT_OF_RANGE, "numeric field overflow")
            .with_detail(format!("A field with precision {precision}, scale {scale} {rule}.")))
    }

    /// Rounds to a value of an integer type.
    pub(crate) fn to_int(&self, ty: Type) -> Result<i64> {
        let value = match self.round(0, Rounding::Nearest)?.0 {
            Repr::Small(value, _) => value.try_into().ok(),
            Repr::Big(..) => None,
            Repr::NaN => bail!(FEATURE_NOT_SUPPORTED, "cannot convert NaN to {ty}"),
            _ => bail!(FEATURE_NOT_SUPPORTED, "cannot convert infinity to {ty}"),
        };
        super::integer::check(ty, value)
    }

    /// The nearest float, or an infinity.
    pub fn to_f64(&self) -> f64 {
        match self.0 {
            // Both operands are exact, so the division rounds once.
            Repr::Small(coefficient, scale @ ..=22) if coefficient.unsigned_abs() < 1 << 53 => {
                coefficient as i64 as f64 / POWERS_OF_TEN[usize::from(scale)] as f64
            }
            _ => self.to_string().parse().unwrap_or(f64::NAN),
        }
    }

    /// Keeps only the digits that a float of this type always gets right.
    pub(crate) fn from_float(ty: Type, value: f64) -> Result<Numeric> {
        let precision = if ty == Type::Float4 { f32::DIGITS } else { f64::DIGITS } as usize - 1;
        format!("{value:.precision$e}").parse::<Numeric>()?.trim_scale()
    }
}

impl Default for Numeric {
    fn default() -> Numeric {
        Numeric::ZERO
    }
}

impl From<i64> for Numeric {
    #[inline]
    fn from(value: i64) -> Numeric {
        Numeric(Repr::Small(value.into(), 0))
    }
}

impl Ord for Numeric {
    #[inline]
    fn cmp(&self, other: &Numeric) -> Ordering {
        if let Some((a, b, _)) = self.aligned(other) {
            return a.cmp(&b);
        }
        super::float::compare(self.proxy(), other.proxy()).then_with(|| {
            let scale = self.scale().max(other.scale());
            self.coefficient_at(scale).cmp(&other.coefficient_at(scale))
        })
    }
}

impl PartialOrd for Numeric {
    fn partial_cmp(&self, other: &Numeric) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Numeric {
    fn eq(&self, other: &Numeric) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Numeric {}
