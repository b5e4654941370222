//! Keys: byte strings that compare as their values do in SQL.
//!
//! Equal values give equal bytes and no field is a prefix of another, so a composite key is its
//! fields end to end. The first byte of a field is 0x00 or 0xFF for NULL, and in between for a
//! value. A descending field has its bytes inverted.

use borsh::{BorshDeserialize, BorshSerialize};

use super::malformed;
use crate::column::Packed;
use crate::scalar::datetime::DAY;
use crate::scalar::numeric::Repr;
use crate::scalar::text::unpad;
use crate::ty::Layout;
use crate::{Column, Numeric, Result, Type, ValueRef};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub struct SortOrder {
    pub descending: bool,
    pub nulls_first: bool,
}

impl SortOrder {
    pub const ASC: SortOrder = SortOrder { descending: false, nulls_first: false };
    pub const DESC: SortOrder = SortOrder { descending: true, nulls_first: true };
}

const NULL_FIRST: u8 = 0x00;
const NULL_LAST: u8 = 0xFF;
/// Starts a value whose own first byte could be taken for NULL.
const PRESENT: u8 = 0x01;
/// Ends a string, whose bytes are each raised by one: UTF-8 text has neither 0x00 nor 0xFE.
const TEXT_END: u8 = 0x01;

// An integer's first byte is the number itself if that is small. Outside that range, its distance
// from the range is the count of big-endian bytes that follow.
const SMALL_FIRST: u8 = 0x09;
const SMALL_LAST: u8 = 0xF6;

// A numeric's first byte.
const NEGATIVE_INFINITY: u8 = 1;
const NEGATIVE: u8 = 2;
const ZERO: u8 = 3;
const POSITIVE: u8 = 4;
const INFINITY: u8 = 5;
const NAN: u8 = 6;

/// Appends one field.
#[inline]
pub fn encode(ty: Type, value: ValueRef, order: SortOrder, out: &mut Vec<u8>) {
    let start = out.len();
    match value {
        ValueRef::Null => return out.push(if order.nulls_first { NULL_FIRST } else { NULL_LAST }),
        ValueRef::Bool(value) => encode_int(value.into(), out),
        ValueRef::Int(value) => encode_int(value, out),
        ValueRef::Float(value) => encode_float(value, out),
        ValueRef::Numeric(value) => encode_numeric(value, out),
        ValueRef::Text(_) | ValueRef::Bytes(_) if ty.is_compound() => {
            encode_bytes(ty, &ty.compound_key(value), out)
        }
        ValueRef::Text(text) => {
            let text = if ty == Type::Bpchar { unpad(text) } else { text };
            out.extend(text.bytes().map(|byte| byte + 1));
            out.push(TEXT_END);
        }
        ValueRef::Bytes(bytes) => encode_bytes(ty, bytes, out),
        ValueRef::Interval(value) => {
            encode_int(value.span().div_euclid(DAY.into()) as i64, out);
            encode_int(value.span().rem_euclid(DAY.into()) as i64, out);
        }
    }
    if order.descending {
        invert(&mut out[start..]);
    }
}

fn invert(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = !*byte);
}

/// Appends the ascending field of any integer type.
#[inline]
pub fn encode_int(value: i64, out: &mut Vec<u8>) {
    if (0..=i64::from(SMALL_LAST - SMALL_FIRST)).contains(&value) {
        return out.push(SMALL_FIRST + value as u8);
    }
    let magnitude = if value < 0 { !value } else { value };
    let width = (8 - magnitude.leading_zeros() as u8 / 8).max(1);
    out.push(if value < 0 { SMALL_FIRST - width } else { SMALL_LAST + width });
    // Copying all eight bytes and dropping the excess is faster than a copy of varying length.
    out.extend_from_slice(&(value << (64 - 8 * width)).to_be_bytes());
    out.truncate(out.len() - usize::from(8 - width));
}

/// The count of bytes after an integer's first.
fn int_width(first: u8) -> usize {
    (SMALL_FIRST.saturating_sub(first) + first.saturating_sub(SMALL_LAST)).into()
}

/// Reads the ascending integer at the front, and returns it with the remaining bytes.
pub fn decode_int(bytes: &[u8]) -> Result<(i64, &[u8])> {
    let [first @ 0x01..=0xFE, rest @ ..] = bytes else { return Err(malformed()) };
    let (digits, rest) = rest.split_at_checked(int_width(*first)).ok_or_else(malformed)?;
    let seed = match *first {
        ..SMALL_FIRST => -1,
        SMALL_FIRST..=SMALL_LAST => (first - SMALL_FIRST).into(),
        _ => 0,
    };
    Ok((digits.iter().fold(seed, |value, &byte| value << 8 | i64::from(byte)), rest))
}

fn encode_float(value: f64, out: &mut Vec<u8>) {
    // Adding zero turns -0 into 0.
    let bits = if value.is_nan() { i64::MAX } else { (value + 0.0).to_bits() as i64 };
    out.push(PRESENT);
    out.extend((if bits < 0 { !bits } else { bits ^ i64::MIN }).to_be_bytes());
}

/// A sign, a decimal exponent, and then pairs of digits, each with a bit that says more follow.
fn encode_numeric(value: &Numeric, out: &mut Vec<u8>) {
    match value.0 {
        Repr::NegativeInfinity => out.push(NEGATIVE_INFINITY),
        Repr::Small(0, _) => out.push(ZERO),
        Repr::Infinity => out.push(INFINITY),
        Repr::NaN => out.push(NAN),
        _ => value.with_digits(|digits| {
            out.push(if value.is_negative() { NEGATIVE } else { POSITIVE });
            let start = out.len();
            encode_int(digits.len() as i64 - i64::from(value.scale()), out);
            let mut pairs = digits.trim_end_matches('0').as_bytes().chunks(2);
            while let Some(pair) = pairs.next() {
                let pair = (pair[0] - b'0') * 10 + pair.get(1).map_or(0, |digit| digit - b'0');
                out.push(pair << 1 | u8::from(pairs.len() > 0));
            }
            if value.is_negative() {
                invert(&mut out[start..]);
            }
        }),
    }
}

/// A `bytea` has 0x00 written as 0x01 0x01 and 0x01 as 0x01 0x02, so that 0x00 can end it.
fn encode_bytes(ty: Type, bytes: &[u8], out: &mut Vec<u8>) {
    out.push(PRESENT);
    if ty == Type::Uuid {
        return out.extend_from_slice(bytes);
    }
    for &byte in bytes {
        if byte <= 1 { out.extend([1, byte + 1]) } else { out.push(byte) }
    }
    out.push(0);
}

/// The length of the field at the front of `bytes`.
pub fn field_len(ty: Type, order: SortOrder, bytes: &[u8]) -> Result<usize> {
    let mask = if order.descending { 0xFF } else { 0 };
    measure(ty, mask, bytes).filter(|&len| len <= bytes.len()).ok_or_else(malformed)
}

fn measure(ty: Type, mask: u8, bytes: &[u8]) -> Option<usize> {
    // Inverting an integer's first byte keeps its width.
    let int_end = |start: usize| Some(start + 1 + int_width(*bytes.get(start)?));
    let through = |end: u8| Some(memchr::memchr(end ^ mask, bytes)? + 1);
    let first = bytes.first()? ^ mask;
    match ty.layout() {
        _ if first == NULL_FIRST || first == NULL_LAST => Some(1),
        Layout::Bool | Layout::Int => int_end(0),
        Layout::Interval => int_end(int_end(0)?),
        Layout::Float => Some(9),
        Layout::Text if ty.is_compound() => through(0),
        Layout::Text => through(TEXT_END),
        Layout::Bytes if ty == Type::Uuid => Some(17),
        Layout::Bytes => through(0),
        Layout::Numeric if first == NEGATIVE || first == POSITIVE => {
            let last = (mask & 1) ^ u8::from(first == NEGATIVE);
            let start = int_end(1)?;
            Some(start + bytes.get(start..)?.iter().position(|pair| pair & 1 == last)? + 1)
        }
        Layout::Numeric => Some(1),
    }
}

/// The composite keys of many rows, in one reusable buffer.
#[derive(Clone, Debug)]
pub struct Keys(Packed<Vec<u8>>);

impl Default for Keys {
    fn default() -> Keys {
        Keys(Packed::with_capacity(1))
    }
}

impl Keys {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Appends one key per row: `prefix`, then each column's field.
    pub fn extend(&mut self, prefix: &[u8], columns: &[(&Column, SortOrder)], rows: usize) {
        self.0.buffer.reserve(rows * (prefix.len() + 9 * columns.len()));
        for row in 0..rows {
            self.0.buffer.extend_from_slice(prefix);
            for &(column, order) in columns {
                encode(column.ty(), column.get(row), order, &mut self.0.buffer);
            }
            self.0.seal();
        }
    }

    #[inline]
    pub fn get(&self, row: usize) -> &[u8] {
        self.0.get(row)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        (0..self.len()).map(|row| self.get(row))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn byte_size(&self) -> usize {
        self.0.byte_size()
    }
}
