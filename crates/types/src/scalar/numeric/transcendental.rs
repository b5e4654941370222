//! Roots, logarithms and powers.
//!
//! The scale of each result follows PostgreSQL's estimate of its size. The value is computed in
//! decimal fixed point with guard digits, and then rounded once.

use std::f64::consts::LN_10;

use num_bigint::BigInt;
use num_traits::{ToPrimitive, Zero};

use super::arithmetic::{MAX_CHOSEN_SCALE, MIN_SIGNIFICANT_DIGITS};
use super::{MAX_WHOLE_DIGITS, Numeric, Rounding, overflow, ten_to};
use crate::scalar::float;
use crate::{Error, Result, Type};

/// With the digits that PostgreSQL has, which are part of its choice of scale.
#[expect(clippy::approx_constant)]
const LOG10_E: f64 = 0.434294481903252;
const GUARD_DIGITS: i32 = 30;
/// An integer power up to this size is computed exactly.
const MAX_EXACT_BITS: u64 = 1 << 20;
/// Bounds the time of one call, which cannot be cancelled.
const MAX_WORKING_DIGITS: i32 = 6000;
/// PostgreSQL's bound on the argument of `exp`.
const MAX_EXPONENT: f64 = 6000.0;

/// The scale for a result with about `weight` digits before the point.
fn choose_scale(weight: i32, inputs: &[&Numeric]) -> i32 {
    let scales = inputs.iter().map(|input| input.scale());
    scales.fold(MIN_SIGNIFICANT_DIGITS - weight, i32::max).min(MAX_CHOSEN_SCALE)
}

/// Arithmetic on integers that stand for themselves divided by `one`.
struct Fixed {
    digits: i32,
    one: BigInt,
}

impl Fixed {
    fn new(digits: i32) -> Result<Fixed> {
        if digits > MAX_WORKING_DIGITS {
            bail!(
                PROGRAM_LIMIT_EXCEEDED,
                "the result needs over {MAX_WORKING_DIGITS} digits of working precision"
            );
        }
        let digits = digits.max(0) + GUARD_DIGITS;
        Ok(Fixed { digits, one: ten_to(digits) })
    }

    fn of(&self, value: &Numeric) -> BigInt {
        value.coefficient_at(value.scale()) * &self.one / ten_to(value.scale())
    }

    fn round(&self, value: BigInt, scale: i32) -> Result<Numeric> {
        Numeric::new(Rounding::Nearest.divide(value, ten_to(self.digits - scale)), scale)
    }

    /// Sums the Taylor series for a halved argument, and squares the sum back up.
    fn exp(&self, x: BigInt) -> BigInt {
        let halvings = (x.bits() + 10).saturating_sub(self.one.bits());
        let x = x / (BigInt::from(1) << halvings);
        let (mut sum, mut term, mut n) = (self.one.clone(), x.clone(), 1u32);
        while !term.is_zero() {
            sum += &term;
            n += 1;
            term = term * &x / &self.one / n;
        }
        (0..halvings).fold(sum, |value, _| &value * &value / &self.one)
    }

    fn ln(&self, value: &Numeric) -> BigInt {
        let coefficient = value.coefficient_at(value.scale());
        let length = value.with_digits(str::len) as i32;
        let mantissa = coefficient * &self.one / ten_to(length - 1);
        self.ln_near_one(mantissa) + self.ln_near_one(&self.one * 10) * (length - 1 - value.scale())
    }

    /// Takes square roots until the series for `atanh` converges quickly.
    fn ln_near_one(&self, x: BigInt) -> BigInt {
        const ROOTS: u32 = 8;
        let x = (0..ROOTS).fold(x, |x, _| (x * &self.one).sqrt());
        let mut power = (&x - &self.one) * &self.one / (&x + &self.one);
        let square = &power * &power / &self.one;
        let (mut sum, mut n) = (BigInt::ZERO, 1u32);
        while !power.is_zero() {
            sum += &power / n;
            n += 2;
            power = power * &square / &self.one;
        }
        sum << (ROOTS + 1)
    }
}

impl Numeric {
    pub(crate) fn sqrt(&self) -> Result<Numeric> {
        self.sqrt_to(choose_scale(2 * self.leading_group().0 + 1, &[self]))
    }

    pub(crate) fn sqrt_to(&self, scale: i32) -> Result<Numeric> {
        let proxy = float::sqrt(self.proxy())?;
        if !self.is_finite() {
            return Ok(Numeric::special(proxy));
        }
        let fixed = Fixed::new(scale)?;
        let square = self.coefficient_at(self.scale()) * fixed.one.pow(2) / ten_to(self.scale());
        fixed.round(square.sqrt(), scale)
    }

    pub(crate) fn exp(&self) -> Result<Numeric> {
        if !self.is_finite() {
            return Ok(Numeric::special(self.proxy().exp()));
        }
        let estimate = self.to_f64();
        let weight = (estimate * LOG10_E).clamp(-2000.0, 2000.0) as i32;
        exp_to(estimate, choose_scale(weight, &[self]), |fixed| Ok(fixed.of(self)))
    }

    /// The power of ten of the first digit.
    fn exponent(&self) -> i32 {
        self.with_digits(str::len) as i32 - self.scale() - 1
    }

    /// The logarithm of a positive number's magnitude, to about the precision of a float.
    fn rough_ln(&self) -> f64 {
        match self.abs().and_then(|size| size.sub(&Numeric::ONE)).map(|excess| excess.to_f64()) {
            Ok(excess) if excess.abs() < 0.5 => excess.ln_1p(),
            _ => {
                let mantissa =
                    self.with_digits(|digits| format!("0.{digits:.17}").parse().unwrap_or(1.0));
                f64::ln(mantissa) + f64::from(self.exponent() + 1) * LN_10
            }
        }
    }

    /// About how many digits the logarithm has before the point.
    fn ln_weight(&self) -> Result<i32> {
        let excess = self.sub(&Numeric::ONE)?;
        Ok(if excess.is_zero() {
            0
        } else if excess.abs()?.mul(&10.into())? <= Numeric::ONE {
            excess.exponent()
        } else {
            self.rough_ln().abs().log10() as i32
        })
    }

    pub(crate) fn ln(&self) -> Result<Numeric> {
        let proxy = float::logarithm(self.proxy(), f64::ln)?;
        if !self.is_finite() {
            return Ok(Numeric::special(proxy));
        }
        let scale = choose_scale(self.ln_weight()?, &[self]);
        let fixed = Fixed::new(scale)?;
        fixed.round(fixed.ln(self), scale)
    }

    pub(crate) fn log(base: &Numeric, value: &Numeric) -> Result<Numeric> {
        if base.is_nan() || value.is_nan() {
            return Ok(Numeric::NAN);
        }
        let [below, above] = [base, value].map(|number| float::logarithm(number.proxy(), f64::ln));
        let proxy = above? / below?;
        if !base.is_finite() || !value.is_finite() {
            return Ok(Numeric::special(proxy));
        }
        let (base_weight, weight) = (base.ln_weight()?, value.ln_weight()?);
        let scale = choose_scale(weight - base_weight, &[base, value]);
        let fixed = Fixed::new(scale + 2 * (-base_weight).max(0))?;
        let divisor =
            Some(fixed.ln(base)).filter(|ln| !ln.is_zero()).ok_or_else(Error::division_by_zero)?;
        fixed.round(fixed.ln(value) * &fixed.one / divisor, scale)
    }

    pub(crate) fn power(&self, exponent: &Numeric) -> Result<Numeric> {
        let whole = exponent.round(0, Rounding::TowardZero)?;
        let is_whole = whole == *exponent;
        let is_odd = is_whole && whole.coefficient_at(0).bit(0);
        // Floats of the same kinds as the operands settle the errors and the special results.
        let size = match self.abs()?.cmp(&Numeric::ONE) {
            std::cmp::Ordering::Less => 0.5,
            order => 1.0 + f64::from(order as i8),
        };
        let kind = if is_odd {
            1.0
        } else if is_whole {
            2.0
        } else {
            0.5
        };
        let proxy = float::power(self.proxy() * size, exponent.proxy() * kind)?;
        if !self.is_finite() || !exponent.is_finite() {
            return Ok(if proxy == 1.0 { Numeric::ONE } else { Numeric::special(proxy) });
        }
        let count = whole.to_int(Type::Int4).ok().filter(|_| is_whole);
        if self.is_zero() {
            let scale = choose_scale(0, &[self][..usize::from(count.is_some())]);
            return Numeric::from(proxy as i64).round(scale, Rounding::Nearest);
        }
        let estimate = self.rough_ln() * exponent.to_f64();
        let magnitude = match count {
            Some(count) => {
                self.abs()?.integer_power(count, estimate * LOG10_E, choose_scale(0, &[self]))?
            }
            None => {
                // An exact power of ten lies on the edge between two scales, so the estimate must be rounded as PostgreSQL's is.
                let size = self.abs()?;
                let coarse = Fixed::new((8 - size.ln_weight()?).max(0))?;
                let digits = coarse.digits - GUARD_DIGITS;
                let product = coarse
                    .round(coarse.ln(&size), digits)?
                    .mul(exponent)?
                    .round(digits, Rounding::Nearest)?;
                let weight = (product.to_f64() * LOG10_E).clamp(-3000.0, 3000.0) as i32;
                exp_to(estimate, choose_scale(weight, &[self, exponent]), |fixed| {
                    let fine = Fixed::new(fixed.digits + exponent.exponent().max(0))?;
                    let ln = fine.ln(&size);
                    Ok(ln * fixed.of(exponent) / fine.one)
                })?
            }
        };
        if proxy < 0.0 { magnitude.neg() } else { Ok(magnitude) }
    }

    /// An integer power of a positive number, which has about `weight` digits before the point.
    fn integer_power(&self, count: i64, weight: f64, scale: i32) -> Result<Numeric> {
        if weight > MAX_WHOLE_DIGITS.into() {
            return Err(overflow());
        }
        if weight < f64::from(-scale - 1) {
            return Numeric::new(BigInt::ZERO, scale);
        }
        let (base, times) = (self.trim_scale()?, count.unsigned_abs());
        let bits = base.coefficient_at(base.scale()).bits().max(4 * base.scale() as u64);
        if times * bits <= MAX_EXACT_BITS {
            let above = base.coefficient_at(base.scale()).pow(times as u32);
            let below = ten_to(base.scale()).pow(times as u32);
            let (above, below) = if count < 0 { (below, above) } else { (above, below) };
            return Numeric::new(Rounding::Nearest.divide(above * ten_to(scale), below), scale);
        }
        let fixed = Fixed::new(scale + 2 * weight.abs() as i32)?;
        let base = fixed.of(self);
        let mut result = fixed.one.clone();
        for bit in (0..u64::BITS - times.leading_zeros()).rev() {
            result = &result * &result / &fixed.one;
            if times >> bit & 1 == 1 {
                result = result * &base / &fixed.one;
            }
        }
        fixed.round(if count < 0 { fixed.one.pow(2) / result } else { result }, scale)
    }
}

/// Raises e to a power that is near `estimate`.
fn exp_to(
    estimate: f64,
    scale: i32,
    power: impl FnOnce(&Fixed) -> Result<BigInt>,
) -> Result<Numeric> {
    if estimate >= MAX_EXPONENT {
        return Err(overflow());
    }
    if estimate <= -MAX_EXPONENT {
        return Numeric::new(BigInt::ZERO, scale);
    }
    let fixed = Fixed::new(scale + (estimate * LOG10_E).max(0.0).to_i32().unwrap_or(0))?;
    fixed.round(fixed.exp(power(&fixed)?), scale)
}
