//! Each type's text and binary forms in the wire protocol and COPY.

use crate::scalar::array::Array;
use crate::scalar::datetime::{self, IntervalFields};
use crate::scalar::{boolean, bytea, float, integer, json, text, uuid};
use crate::{Context, Error, Interval, Numeric, Result, TimeZone, Type, Value, ValueRef};

const JSONB_VERSION: u8 = 1;

impl Type {
    pub fn parse_text(self, input: &str, context: &Context) -> Result<Value> {
        use Type::{Bool, Bpchar, Bytea, Date, Float4, Float8, Int2, Int4, Int8, Name, Oid};
        use Type::{Text, Time, Timestamp, Timestamptz, Unknown, Uuid, Varchar};
        let input = text::check_str(input)?;
        Ok(match self {
            Bool => boolean::parse(input)?.into(),
            Int2 | Int4 | Int8 | Oid => integer::parse(self, input)?.into(),
            Float4 | Float8 => float::parse(self, input)?.into(),
            Type::Numeric => input.parse::<Numeric>()?.into(),
            Unknown | Text | Varchar | Bpchar => input.into(),
            Name => text::clip_name(input).into(),
            Bytea => bytea::parse(input)?.into(),
            Uuid => uuid::parse(input)?[..].into(),
            Date | Time | Timestamp | Timestamptz => datetime::parse(self, input, context)?.into(),
            Type::Interval => Interval::parse(input, IntervalFields::ALL)?.into(),
            Type::Json | Type::Jsonb => json::parse(self, input)?.into(),
            Type::Array(_) => {
                Array::parse_text(self.base(), input, context)?.encode(self.base())?.into()
            }
        })
    }

    pub fn parse_binary(self, bytes: &[u8]) -> Result<Value> {
        Ok(match self {
            Type::Bool => (self.exactly(bytes)? != [0]).into(),
            Type::Int2 => i64::from(i16::from_be_bytes(self.exactly(bytes)?)).into(),
            Type::Int4 => i32::from_be_bytes(self.exactly(bytes)?).into(),
            Type::Int8 => i64::from_be_bytes(self.exactly(bytes)?).into(),
            Type::Oid => i64::from(u32::from_be_bytes(self.exactly(bytes)?)).into(),
            Type::Float4 => f64::from(f32::from_be_bytes(self.exactly(bytes)?)).into(),
            Type::Float8 => f64::from_be_bytes(self.exactly(bytes)?).into(),
            Type::Numeric => Numeric::parse_binary(bytes)?.into(),
            Type::Name if bytes.len() > text::MAX_NAME_BYTES => {
                bail!(NAME_TOO_LONG, "identifier too long")
            }
            Type::Unknown | Type::Text | Type::Varchar | Type::Bpchar | Type::Name => {
                text::check_text(bytes)?.into()
            }
            Type::Json => json::parse(self, text::check_text(bytes)?)?.into(),
            Type::Jsonb => {
                let document = bytes
                    .strip_prefix(&[JSONB_VERSION])
                    .ok_or_else(|| Error::invalid_binary(self))?;
                json::parse(self, text::check_text(document)?)?.into()
            }
            Type::Array(_) => Array::parse_binary(self.base(), bytes)?.encode(self.base())?.into(),
            Type::Bytea => bytes.into(),
            Type::Uuid => self.exactly::<16>(bytes)?[..].into(),
            Type::Date => {
                datetime::check(self, i32::from_be_bytes(self.exactly(bytes)?).into())?.into()
            }
            Type::Time | Type::Timestamp | Type::Timestamptz => {
                datetime::check(self, i64::from_be_bytes(self.exactly(bytes)?))?.into()
            }
            Type::Interval => Interval::from_be_bytes(self.exactly(bytes)?).into(),
        })
    }

    fn exactly<const N: usize>(self, bytes: &[u8]) -> Result<[u8; N]> {
        if bytes.len() < N {
            bail!(PROTOCOL_VIOLATION, "insufficient data left in message");
        }
        bytes.try_into().map_err(|_| Error::invalid_binary(self))
    }

    /// Appends the text form. NULL appends nothing.
    pub fn write_text(self, value: ValueRef, context: &Context, out: &mut Vec<u8>) {
        self.write_in_zone(value, &context.time_zone, out);
    }

    pub(crate) fn write_in_zone(self, value: ValueRef, zone: &TimeZone, out: &mut Vec<u8>) {
        match value {
            ValueRef::Null => {}
            ValueRef::Bool(value) => out.push(if value { b't' } else { b'f' }),
            ValueRef::Int(value) if self.category() == crate::Category::DateTime => {
                datetime::write(self, value, zone, out);
            }
            ValueRef::Int(value) => integer::write(value, out),
            ValueRef::Float(value) => float::write(self, value, out),
            ValueRef::Numeric(value) => value.write_text(out),
            ValueRef::Text(value) => out.extend_from_slice(value.as_bytes()),
            ValueRef::Bytes(value) if self == Type::Uuid => uuid::write(value, out),
            ValueRef::Bytes(_) if self.is_compound() => {
                Array::of(self, value).write_text(self.base(), zone, out)
            }
            ValueRef::Bytes(value) => bytea::write(value, out),
            ValueRef::Interval(value) => value.write_text(out),
        }
    }

    /// Appends the binary form, without its length. NULL appends nothing.
    pub fn write_binary(self, value: ValueRef, out: &mut Vec<u8>) {
        match value {
            ValueRef::Null => {}
            ValueRef::Bool(value) => out.push(value.into()),
            ValueRef::Int(value) => {
                out.extend_from_slice(&value.to_be_bytes()[8 - self.typlen() as usize..]);
            }
            ValueRef::Float(value) if self == Type::Float4 => {
                out.extend((value as f32).to_be_bytes());
            }
            ValueRef::Float(value) => out.extend(value.to_be_bytes()),
            ValueRef::Numeric(value) => value.write_binary(out),
            ValueRef::Text(value) if self == Type::Jsonb => {
                out.extend([JSONB_VERSION].iter().chain(value.as_bytes()))
            }
            ValueRef::Bytes(_) if self.is_compound() => {
                Array::of(self, value).write_binary(self.base(), out)
            }
            ValueRef::Text(value) => out.extend_from_slice(value.as_bytes()),
            ValueRef::Bytes(value) => out.extend_from_slice(value),
            ValueRef::Interval(value) => out.extend(value.to_be_bytes()),
        }
    }

    pub fn to_text(self, value: ValueRef, context: &Context) -> String {
        text::written(|out| self.write_text(value, context, out))
    }
}
