//! `smallint`, `integer`, `bigint` and `oid`, all held as `i64`.

use std::num::IntErrorKind::{NegOverflow, PosOverflow};

use super::text::trim_space;
use crate::{Error, Result, Type};

#[inline]
fn fits(ty: Type, value: i64) -> bool {
    match ty {
        Type::Int2 => i16::try_from(value).is_ok(),
        Type::Int4 => i32::try_from(value).is_ok(),
        Type::Oid => u32::try_from(value).is_ok(),
        _ => true,
    }
}

/// Checks a result, of which `None` overflowed, against the range of its type.
#[inline]
pub fn check(ty: Type, value: Option<i64>) -> Result<i64> {
    value.filter(|&value| fits(ty, value)).ok_or_else(|| out_of_range(ty))
}

#[cold]
fn out_of_range(ty: Type) -> Error {
    error!(NUMERIC_VALUE_OUT_OF_RANGE, "{ty} out of range")
}

pub fn parse(ty: Type, input: &str) -> Result<i64> {
    match trim_space(input).parse() {
        Ok(value) if fits(ty, value) => Ok(value),
        Ok(value) if ty == Type::Oid && fits(Type::Int4, value) => Ok((value as u32).into()),
        Err(error) if !matches!(error.kind(), PosOverflow | NegOverflow) => {
            Err(Error::invalid_input(ty, input))
        }
        _ => bail!(NUMERIC_VALUE_OUT_OF_RANGE, "value \"{input}\" is out of range for type {ty}"),
    }
}

pub fn write(value: i64, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// Rounds to the nearest integer, ties to even, unless that overflows.
pub fn from_float(value: f64) -> Option<i64> {
    let rounded = value.round_ties_even();
    (i64::MIN as f64..-(i64::MIN as f64)).contains(&rounded).then_some(rounded as i64)
}
