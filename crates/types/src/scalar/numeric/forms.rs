//! `numeric`'s text and binary forms.

use std::fmt;
use std::iter::{repeat, repeat_n};
use std::str::FromStr;

use num_bigint::BigInt;

use super::{MAX_SCALE, MAX_WHOLE_DIGITS, Numeric, Repr, overflow};
use crate::scalar::float::write_fixed;
use crate::scalar::text::{split_sign, split_while, trim_space, written};
use crate::{Error, Result, Type};

// The binary form's sign field.
const POSITIVE: u16 = 0;
const NEGATIVE: u16 = 0x4000;
const NAN: u16 = 0xC000;
const INFINITY: u16 = 0xD000;
const NEGATIVE_INFINITY: u16 = 0xF000;

impl FromStr for Numeric {
    type Err = Error;

    fn from_str(input: &str) -> Result<Numeric> {
        let invalid = || Error::invalid_input(Type::Numeric, input);
        let text = trim_space(input);
        let (negative, unsigned) = split_sign(text);
        let (whole, rest) = split_while(unsigned, u8::is_ascii_digit);
        let (fraction, rest) =
            rest.strip_prefix('.').map_or(("", rest), |rest| split_while(rest, u8::is_ascii_digit));
        if whole.is_empty() && fraction.is_empty() {
            let is_allowed = |value: &f64| !value.is_nan() || text == unsigned;
            return text.parse().ok().filter(is_allowed).map(Numeric::special).ok_or_else(invalid);
        }
        let exponent = match rest.strip_prefix(['e', 'E']) {
            Some(exponent) => exponent.parse::<i128>().map_err(|_| invalid())?,
            None if rest.is_empty() => 0,
            None => return Err(invalid()),
        };
        let scale = (fraction.len() as i128).saturating_sub(exponent);
        let digits = whole.bytes().chain(fraction.bytes()).map(|digit| digit - b'0');
        Numeric::from_digits(negative, digits, scale.try_into().map_err(|_| overflow())?)
    }
}

impl Numeric {
    fn from_digits(
        negative: bool,
        digits: impl Iterator<Item = u8> + Clone,
        scale: i32,
    ) -> Result<Numeric> {
        let sign = if negative { -1 } else { 1 };
        let digits = digits.skip_while(|&digit| digit == 0);
        let count = digits.clone().count();
        if count <= 38 {
            let value = digits.fold(0, |value, digit| value * 10 + i128::from(digit)) * sign;
            let scale = if value == 0 { scale.max(0) } else { scale };
            return Numeric::small(value, scale)
                .map_or_else(|| Numeric::new(value.into(), scale), Ok);
        }
        if count > (MAX_WHOLE_DIGITS + MAX_SCALE) as usize {
            return Err(overflow());
        }
        let value = BigInt::from_radix_be(num_bigint::Sign::Plus, &digits.collect::<Vec<_>>(), 10);
        Numeric::new(value.ok_or_else(overflow)? * sign, scale)
    }

    pub(crate) fn write_text(&self, out: &mut Vec<u8>) {
        if self.is_negative() {
            out.push(b'-');
        }
        match self.0 {
            Repr::NaN => out.extend_from_slice(b"NaN"),
            Repr::Infinity | Repr::NegativeInfinity => out.extend_from_slice(b"Infinity"),
            _ => self.with_digits(|digits| write_fixed(digits, self.scale() as usize, out)),
        }
    }

    /// Reads a count, a weight, a sign, a scale and then digits in base 10,000.
    pub(crate) fn parse_binary(bytes: &[u8]) -> Result<Numeric> {
        let invalid = || Error::invalid_binary(Type::Numeric);
        let (words, []) = bytes.as_chunks() else { return Err(invalid()) };
        let words: Vec<u16> = words.iter().copied().map(u16::from_be_bytes).collect();
        let [count, weight, sign, scale, ref groups @ ..] = words[..] else {
            return Err(invalid());
        };
        let scale = i32::from(scale);
        if usize::from(count) != groups.len()
            || scale > MAX_SCALE
            || groups.iter().any(|&g| g > 9999)
        {
            return Err(invalid());
        }
        let negative = match sign {
            POSITIVE | NEGATIVE => sign == NEGATIVE,
            NAN => return Ok(Numeric::NAN),
            INFINITY => return Ok(Numeric(Repr::Infinity)),
            NEGATIVE_INFINITY => return Ok(Numeric(Repr::NegativeInfinity)),
            _ => return Err(invalid()),
        };
        let digits = groups
            .iter()
            .flat_map(|group| [1000, 100, 10, 1].map(|unit| (group / unit % 10) as u8));
        let length = 4 * (i32::from(weight as i16) + 1) + scale;
        Numeric::from_digits(negative, digits.chain(repeat(0)).take(length.max(0) as usize), scale)
    }

    pub(crate) fn write_binary(&self, out: &mut Vec<u8>) {
        let (weight, _) = self.leading_group();
        let groups: Vec<u16> = self.with_digits(|digits| {
            let before = (4 * (weight + 1) - (digits.len() as i32 - self.scale())).max(0) as usize;
            let digits = digits.trim_end_matches('0');
            if digits.is_empty() {
                return Vec::new();
            }
            let padded: Vec<u8> =
                repeat_n(b'0', before).chain(digits.bytes()).chain([b'0'; 3]).collect();
            let group =
                |digits: &[u8]| digits.iter().fold(0, |sum, d| sum * 10 + u16::from(d - b'0'));
            padded.chunks_exact(4).map(group).collect()
        });
        // PostgreSQL sends an infinity with this scale, by an accident of its storage format.
        const INFINITE_SCALE: u16 = 32;
        let (sign, scale) = match self.0 {
            Repr::NaN => (NAN, 0),
            Repr::Infinity => (INFINITY, INFINITE_SCALE),
            Repr::NegativeInfinity => (NEGATIVE_INFINITY, INFINITE_SCALE),
            _ => (if self.is_negative() { NEGATIVE } else { POSITIVE }, self.scale() as u16),
        };
        let header = [groups.len() as u16, weight as u16, sign, scale];
        out.extend(header.iter().chain(&groups).flat_map(|word| word.to_be_bytes()));
    }
}

impl fmt::Display for Numeric {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&written(|out| self.write_text(out)))
    }
}
