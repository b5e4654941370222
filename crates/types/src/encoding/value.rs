//! The compact form of one value that is not NULL, as rows hold it.
//!
//! Integers are zigzag LEB128, and strings follow their length. A numeric is a varint of its kind
//! and scale, then its coefficient.

use num_bigint::BigInt;

use super::malformed;
use crate::scalar::array::Array;
use crate::scalar::network::Network;
use crate::scalar::numeric::Repr;
use crate::scalar::record::Record;
use crate::scalar::text::unpad;
use crate::scalar::{datetime, float};
use crate::ty::Layout;
use crate::{ColumnType, Interval, Numeric, Result, Type, ValueRef};

// The kinds of numeric, in the low two bits of its header.
const WORD: u64 = 0;
const LONG: u64 = 1;
const SPECIAL: u64 = 2;
const SPECIALS: [Repr; 3] = [Repr::NegativeInfinity, Repr::Infinity, Repr::NaN];

#[inline]
pub fn put_unsigned(mut value: u64, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

#[inline]
pub fn put_signed(value: i64, out: &mut Vec<u8>) {
    put_unsigned((value << 1 ^ value >> 63) as u64, out);
}

pub fn put_counted(bytes: &[u8], out: &mut Vec<u8>) {
    put_unsigned(bytes.len() as u64, out);
    out.extend_from_slice(bytes);
}

/// The width of a `char(n)`, whose padding is not stored.
#[inline]
fn padded_width(column: ColumnType) -> Option<usize> {
    column.typmod.length().filter(|_| column.ty == Type::Bpchar)
}

#[inline]
pub fn put_value(column: ColumnType, value: ValueRef, out: &mut Vec<u8>) {
    match value {
        ValueRef::Null => {}
        ValueRef::Int(value) => put_signed(value, out),
        ValueRef::Numeric(value) => put_numeric(value, out),
        ValueRef::Text(text) if padded_width(column).is_some() => {
            put_counted(unpad(text).as_bytes(), out)
        }
        ValueRef::Text(text) => put_counted(text.as_bytes(), out),
        ValueRef::Bytes(bytes) if column.ty != Type::Uuid => put_counted(bytes, out),
        ValueRef::Interval(Interval { months, days, micros }) => {
            [months.into(), days.into(), micros].into_iter().for_each(|part| put_signed(part, out));
        }
        ValueRef::Bool(value) => out.push(value.into()),
        ValueRef::Float(value) => float::write_binary(column.ty, value, out),
        ValueRef::Bytes(uuid) => out.extend_from_slice(uuid),
    }
}

fn put_numeric(value: &Numeric, out: &mut Vec<u8>) {
    let scale = (value.scale() as u64) << 2;
    match value.0 {
        Repr::Small(coefficient, _) if i64::try_from(coefficient).is_ok() => {
            put_unsigned(scale | WORD, out);
            put_signed(coefficient as i64, out);
        }
        Repr::Small(..) | Repr::Big(..) => {
            put_unsigned(scale | LONG, out);
            put_counted(&value.coefficient_at(value.scale()).to_signed_bytes_le(), out);
        }
        Repr::NegativeInfinity => put_unsigned(SPECIAL, out),
        Repr::Infinity => put_unsigned(1 << 2 | SPECIAL, out),
        Repr::NaN => put_unsigned(2 << 2 | SPECIAL, out),
    }
}

/// The bytes that are yet to be read.
#[derive(Clone)]
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline(always)]
    pub fn unsigned(&mut self) -> Result<u64> {
        let mut value = 0;
        for (index, &byte) in self.0.iter().enumerate().take(10) {
            value |= u64::from(byte & 0x7F) << (7 * index);
            if byte < 0x80 {
                self.0 = &self.0[index + 1..];
                return Ok(value);
            }
        }
        Err(malformed())
    }

    #[inline]
    pub fn signed(&mut self) -> Result<i64> {
        self.unsigned().map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    #[inline]
    pub fn bytes(&mut self, len: usize) -> Result<&'a [u8]> {
        self.0.split_off(..len).ok_or_else(malformed)
    }

    #[inline]
    fn fixed<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.bytes(N)?.try_into().map_err(|_| malformed())
    }

    #[inline]
    pub fn counted(&mut self) -> Result<&'a [u8]> {
        let len = self.unsigned()?;
        self.bytes(len as usize)
    }

    #[inline(always)]
    fn numeric(&mut self) -> Result<Numeric> {
        let header = self.unsigned()?;
        let scale = i32::try_from(header >> 2).map_err(|_| malformed())?;
        let value = match header & 3 {
            WORD => Numeric::small(self.signed()?.into(), scale),
            LONG => Numeric::new(BigInt::from_signed_bytes_le(self.counted()?), scale).ok(),
            _ => SPECIALS.get(scale as usize).cloned().map(Numeric),
        };
        value.ok_or_else(malformed)
    }

    /// Reads a value and lends it, with the number of blanks that were dropped from its end.
    #[inline(always)]
    pub fn value<R>(
        &mut self,
        column: ColumnType,
        visit: impl FnOnce(ValueRef, usize) -> R,
    ) -> Result<R> {
        let ty = column.ty;
        let numeric;
        let mut blanks = 0;
        let value = match ty.layout() {
            Layout::Int if ty.is_integer() => ValueRef::Int(self.signed()?),
            Layout::Int => {
                ValueRef::Int(datetime::check(ty, self.signed()?).map_err(|_| malformed())?)
            }
            Layout::Numeric => {
                numeric = self.numeric()?;
                ValueRef::Numeric(&numeric)
            }
            Layout::Text => {
                let text = str::from_utf8(self.counted()?).map_err(|_| malformed())?;
                blanks = padded_width(column)
                    .map_or(0, |width| width.saturating_sub(text.chars().count()));
                ValueRef::Text(text)
            }
            Layout::Bytes if ty == Type::Uuid => ValueRef::Bytes(self.bytes(16)?),
            Layout::Bytes => {
                let bytes = self.counted()?;
                let is_well_formed = match ty {
                    Type::Bytea => true,
                    Type::Record => Record::decode(bytes).is_ok(),
                    Type::Inet | Type::Cidr => Network::decode(bytes).is_some(),
                    _ => Array::decode(ty.base(), bytes).is_ok(),
                };
                ValueRef::Bytes(is_well_formed.then_some(bytes).ok_or_else(malformed)?)
            }
            Layout::Interval => {
                let (months, days) = (self.signed()? as i32, self.signed()? as i32);
                ValueRef::Interval(Interval { months, days, micros: self.signed()? })
            }
            Layout::Bool => ValueRef::Bool(self.fixed()? != [0]),
            Layout::Float if ty == Type::Float4 => {
                ValueRef::Float(f32::from_be_bytes(self.fixed()?).into())
            }
            Layout::Float => ValueRef::Float(f64::from_be_bytes(self.fixed()?)),
        };
        Ok(visit(value, blanks))
    }

    #[inline(always)]
    pub fn skip(&mut self, ty: Type) -> Result<()> {
        match ty.layout() {
            Layout::Int => self.unsigned().map(drop),
            Layout::Numeric => match self.unsigned()? & 3 {
                WORD => self.unsigned().map(drop),
                LONG => self.counted().map(drop),
                _ => Ok(()),
            },
            Layout::Interval => (0..3).try_for_each(|_| self.unsigned().map(drop)),
            Layout::Text | Layout::Bytes if ty != Type::Uuid => self.counted().map(drop),
            _ => self.bytes(ty.typlen() as usize).map(drop),
        }
    }
}
