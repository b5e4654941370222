//! Exact arithmetic, with PostgreSQL's choice of scale for each result.

use num_integer::Integer;
use num_traits::Signed;

use super::{MAX_SCALE, MAX_WHOLE_DIGITS, Numeric, Repr, shift_small, ten_to};
use crate::{Error, Result};

/// The significant digits that an inexact result has at least.
pub(super) const MIN_SIGNIFICANT_DIGITS: i32 = 16;
/// The largest scale that is chosen for an inexact result.
pub(super) const MAX_CHOSEN_SCALE: i32 = 1000;

#[derive(Clone, Copy)]
pub(crate) enum Rounding {
    /// Ties go away from zero.
    Nearest,
    TowardZero,
    Floor,
    Ceiling,
}

impl Rounding {
    pub(super) fn divide<T: Integer + Signed + Clone>(self, dividend: T, divisor: T) -> T {
        let (quotient, remainder) = dividend.div_rem(&divisor);
        let outward = remainder.signum() * divisor.signum();
        let go_outward = match self {
            Rounding::Nearest => remainder.abs() >= divisor.abs() - remainder.abs(),
            Rounding::TowardZero => false,
            Rounding::Floor => outward.is_negative(),
            Rounding::Ceiling => outward.is_positive(),
        };
        if go_outward { quotient + outward } else { quotient }
    }
}

impl Numeric {
    #[inline]
    pub(crate) fn add(&self, other: &Numeric) -> Result<Numeric> {
        let small =
            |(a, b, scale): (i128, _, _)| Some(Numeric(Repr::Small(a.checked_add(b)?, scale)));
        self.aligned(other).and_then(small).map_or_else(|| self.add_big(other), Ok)
    }

    fn add_big(&self, other: &Numeric) -> Result<Numeric> {
        if !self.is_finite() || !other.is_finite() {
            return Ok(Numeric::special(self.proxy() + other.proxy()));
        }
        let scale = self.scale().max(other.scale());
        Numeric::new(self.coefficient_at(scale) + other.coefficient_at(scale), scale)
    }

    #[inline]
    pub(crate) fn sub(&self, other: &Numeric) -> Result<Numeric> {
        self.add(&other.neg()?)
    }

    #[inline]
    pub(crate) fn neg(&self) -> Result<Numeric> {
        match self.0 {
            Repr::Small(value, scale) if value != i128::MIN => {
                Ok(Numeric(Repr::Small(-value, scale)))
            }
            _ => self.mul_big(&Numeric::from(-1)),
        }
    }

    pub(crate) fn abs(&self) -> Result<Numeric> {
        if self.is_negative() { self.neg() } else { Ok(self.clone()) }
    }

    #[inline]
    pub(crate) fn mul(&self, other: &Numeric) -> Result<Numeric> {
        if let (&Repr::Small(a, _), &Repr::Small(b, _)) = (&self.0, &other.0)
            && let Some(product) = a.checked_mul(b)
            && let Some(product) = Numeric::small(product, self.scale() + other.scale())
        {
            return Ok(product);
        }
        self.mul_big(other)
    }

    fn mul_big(&self, other: &Numeric) -> Result<Numeric> {
        if !self.is_finite() || !other.is_finite() {
            return Ok(Numeric::special(self.proxy() * other.proxy()));
        }
        let product = self.coefficient_at(self.scale()) * other.coefficient_at(other.scale());
        let exact = self.scale() + other.scale();
        let scale = exact.min(MAX_SCALE);
        Numeric::new(Rounding::Nearest.divide(product, ten_to(exact - scale)), scale)
    }

    pub(crate) fn div(&self, other: &Numeric) -> Result<Numeric> {
        let ((weight, leading), (other_weight, other_leading)) =
            (self.leading_group(), other.leading_group());
        let quotient_weight = weight - other_weight - i32::from(leading <= other_leading);
        let scale =
            (MIN_SIGNIFICANT_DIGITS - 4 * quotient_weight).max(self.scale()).max(other.scale());
        self.div_to(other, scale.min(MAX_CHOSEN_SCALE), Rounding::Nearest)
    }

    /// The position and value of the first digit in base 10,000, by which PostgreSQL estimates
    /// the size of a result.
    pub(super) fn leading_group(&self) -> (i32, u32) {
        self.with_digits(|digits| {
            if digits == "0" {
                return (0, 0);
            }
            let exponent = digits.len() as i32 - self.scale() - 1;
            let group = digits.bytes().chain([b'0'; 3]).take(exponent.rem_euclid(4) as usize + 1);
            (
                exponent.div_euclid(4),
                group.fold(0, |group, digit| group * 10 + u32::from(digit - b'0')),
            )
        })
    }

    /// The quotient, rounded to a given scale.
    pub(crate) fn div_to(
        &self,
        other: &Numeric,
        scale: i32,
        rounding: Rounding,
    ) -> Result<Numeric> {
        if other.is_zero() && !self.is_nan() {
            return Err(Error::division_by_zero());
        }
        if !self.is_finite() || !other.is_finite() {
            return Ok(Numeric::special(self.proxy() / other.proxy()));
        }
        let shift = scale + other.scale() - self.scale();
        let (up, down) = (shift.max(0), (-shift).max(0));
        if let (&Repr::Small(a, _), &Repr::Small(b, _)) = (&self.0, &other.0)
            && let (Some(a), Some(b)) = (shift_small(a, up), shift_small(b, down))
            && a != i128::MIN
            && b != i128::MIN
            && let Some(quotient) = Numeric::small(rounding.divide(a, b), scale)
        {
            return Ok(quotient);
        }
        let (a, b) =
            (self.coefficient_at(self.scale() + up), other.coefficient_at(other.scale() + down));
        Numeric::new(rounding.divide(a, b), scale)
    }

    pub(crate) fn rem(&self, other: &Numeric) -> Result<Numeric> {
        if self.is_finite() && other.proxy().is_infinite() {
            return Ok(self.clone());
        }
        self.sub(&self.div_to(other, 0, Rounding::TowardZero)?.mul(other)?)
    }

    /// Rounds to `scale` digits after the point, or before it if that is negative.
    pub(crate) fn round(&self, scale: i32, rounding: Rounding) -> Result<Numeric> {
        if scale == self.scale() {
            return Ok(self.clone());
        }
        self.div_to(&Numeric::ONE, scale.clamp(-MAX_WHOLE_DIGITS, MAX_SCALE), rounding)
    }

    /// Drops the zeros at the end of the fraction.
    pub(crate) fn trim_scale(&self) -> Result<Numeric> {
        let zeros = self.with_digits(|digits| digits.len() - digits.trim_end_matches('0').len());
        let scale = if self.is_zero() { 0 } else { (self.scale() - zeros as i32).max(0) };
        self.round(scale, Rounding::TowardZero)
    }
}
