//! Each type's text and binary forms in the wire protocol and COPY.

use crate::scalar::array::Array;
use crate::scalar::datetime::{self, IntervalFields, ZonedTime};
use crate::scalar::network::Network;
use crate::scalar::record::Record;
use crate::scalar::{
    boolean, bytea, enumeration, float, integer, internal, json, reference, text, uuid,
};
use crate::{Category, Context, Error, Interval, Numeric, Result, Type, Value, ValueRef};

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
            Date | Time | Type::Timetz | Timestamp | Timestamptz => {
                datetime::parse(self, input, context)?.into()
            }
            Type::Interval => Interval::parse(input, IntervalFields::ALL)?.into(),
            Type::Json | Type::Jsonb => json::parse(self, input)?.into(),
            Type::Array(_) => {
                Array::parse_text(self.base(), input, context)?.encode(self.base())?.into()
            }
            Type::Enum(_) => enumeration::parse(self, input, context)?.into(),
            Type::Inet | Type::Cidr => Network::parse(self, input)?.encode().into(),
            Type::Char => internal::parse_char(input).into(),
            Type::Int2Vector | Type::OidVector => internal::parse_vector(self, input)?.into(),
            Type::Tid => internal::parse_tid(input)?.into(),
            Type::Xid => integer::parse(Oid, input)?.into(),
            Type::Aclitem => internal::split_aclitem(input).map(|_| input)?.into(),
            Type::Void => "".into(),
            Type::Record | Type::PgNodeTree => return Err(self.has_no_input()),
            _ => reference::parse(self, input, context)?.into(),
        })
    }

    pub fn parse_binary(self, bytes: &[u8], context: &Context) -> Result<Value> {
        Ok(match self {
            Type::Bool => (self.exactly(bytes)? != [0]).into(),
            Type::Int2 => i64::from(i16::from_be_bytes(self.exactly(bytes)?)).into(),
            Type::Int4 => i32::from_be_bytes(self.exactly(bytes)?).into(),
            Type::Int8 => i64::from_be_bytes(self.exactly(bytes)?).into(),
            Type::Float4 => f64::from(f32::from_be_bytes(self.exactly(bytes)?)).into(),
            Type::Float8 => f64::from_be_bytes(self.exactly(bytes)?).into(),
            Type::Numeric => Numeric::parse_binary(bytes)?.into(),
            Type::Name if bytes.len() > text::MAX_NAME_BYTES => {
                bail!(NAME_TOO_LONG, "identifier too long")
            }
            Type::Unknown | Type::Text | Type::Varchar | Type::Bpchar | Type::Name => {
                text::check_text(bytes)?.into()
            }
            Type::Enum(_) | Type::Aclitem | Type::Void => {
                self.parse_text(text::check_text(bytes)?, context)?
            }
            Type::Json => json::parse(self, text::check_text(bytes)?)?.into(),
            Type::Jsonb => {
                let document = bytes
                    .strip_prefix(&[JSONB_VERSION])
                    .ok_or_else(|| Error::invalid_binary(self))?;
                json::parse(self, text::check_text(document)?)?.into()
            }
            Type::Array(_) => {
                Array::parse_binary(self.base(), bytes, context)?.encode(self.base())?.into()
            }
            Type::Bytea => bytes.into(),
            Type::Uuid => self.exactly::<16>(bytes)?[..].into(),
            Type::Date => {
                datetime::check(self, i32::from_be_bytes(self.exactly(bytes)?).into())?.into()
            }
            Type::Time | Type::Timestamp | Type::Timestamptz => {
                datetime::check(self, i64::from_be_bytes(self.exactly(bytes)?))?.into()
            }
            Type::Interval => Interval::from_be_bytes(self.exactly(bytes)?).into(),
            Type::Timetz => ZonedTime::from_be_bytes(self.exactly(bytes)?).value()?.into(),
            Type::Inet | Type::Cidr => Network::parse_binary(self, bytes)?.encode().into(),
            Type::Char => internal::char_from_byte(u8::from_be_bytes(self.exactly(bytes)?)).into(),
            Type::Int2Vector | Type::OidVector => {
                let elements = Array::parse_binary(self.base(), bytes, context)?.elements;
                if elements.iter().any(Value::is_null) {
                    return Err(Error::invalid_binary(self));
                }
                internal::as_vector(elements).encode(self.base())?.into()
            }
            Type::Tid => {
                let bytes = self.exactly::<6>(bytes)?;
                bytes.iter().fold(0, |tid, &byte| tid << 8 | i64::from(byte)).into()
            }
            Type::Record | Type::PgNodeTree => return Err(self.has_no_input()),
            // `oid`, `xid` and the `reg*` types.
            _ => u32::from_be_bytes(self.exactly(bytes)?).into(),
        })
    }

    fn has_no_input(self) -> Error {
        error!(FEATURE_NOT_SUPPORTED, "cannot accept a value of type {self}")
    }

    fn exactly<const N: usize>(self, bytes: &[u8]) -> Result<[u8; N]> {
        if bytes.len() < N {
            bail!(PROTOCOL_VIOLATION, "insufficient data left in message");
        }
        bytes.try_into().map_err(|_| Error::invalid_binary(self))
    }

    /// Appends the text form. NULL appends nothing.
    pub fn write_text(self, value: ValueRef, context: &Context, out: &mut Vec<u8>) {
        match value {
            ValueRef::Null => {}
            ValueRef::Bool(value) => out.push(if value { b't' } else { b'f' }),
            ValueRef::Int(value) => match self {
                Type::Int2 | Type::Int4 | Type::Int8 | Type::Oid | Type::Xid => {
                    integer::write(value, out)
                }
                Type::Timetz => ZonedTime::of(value).write_text(out),
                Type::Enum(_) => enumeration::write(self, value, context, out),
                Type::Tid => internal::write_tid(value, out),
                _ if self.category() == Category::DateTime => {
                    datetime::write(self, value, &context.time_zone, out)
                }
                _ => out.extend(reference::spell(self, value as u32, context).bytes()),
            },
            ValueRef::Float(value) => float::write(self, value, out),
            ValueRef::Numeric(value) => value.write_text(out),
            ValueRef::Text(value) if self == Type::Char => internal::write_char(value, out),
            ValueRef::Text(value) => out.extend_from_slice(value.as_bytes()),
            ValueRef::Bytes(bytes) => match self {
                Type::Uuid => uuid::write(bytes, out),
                Type::Array(_) => Array::of(self, value).write_text(self.base(), context, out),
                Type::Int2Vector | Type::OidVector => {
                    internal::write_vector(&Array::of(self, value), out)
                }
                Type::Record => Record::of(value).write_text(context, out),
                Type::Inet | Type::Cidr => out.extend(Network::of(bytes).spell(self).bytes()),
                _ => bytea::write(bytes, out),
            },
            ValueRef::Interval(value) => value.write_text(out),
        }
    }

    /// Appends the binary form, without its length. NULL appends nothing.
    pub fn write_binary(self, value: ValueRef, context: &Context, out: &mut Vec<u8>) {
        match value {
            ValueRef::Null => {}
            ValueRef::Bool(value) => out.push(value.into()),
            ValueRef::Int(value) => match self {
                Type::Timetz => ZonedTime::of(value).write_binary(out),
                Type::Enum(_) => enumeration::write(self, value, context, out),
                _ => out.extend_from_slice(&value.to_be_bytes()[8 - self.typlen() as usize..]),
            },
            ValueRef::Float(value) => float::write_binary(self, value, out),
            ValueRef::Numeric(value) => value.write_binary(out),
            ValueRef::Text(value) => match self {
                Type::Jsonb => out.extend([JSONB_VERSION].iter().chain(value.as_bytes())),
                Type::Char => out.push(internal::char_byte(value)),
                _ => out.extend_from_slice(value.as_bytes()),
            },
            ValueRef::Bytes(bytes) => match self {
                Type::Array(_) => Array::of(self, value).write_binary(self.base(), context, out),
                Type::Int2Vector | Type::OidVector => {
                    // Even an empty vector has its one dimension.
                    let vector = internal::as_vector(Array::of(self, value).elements);
                    vector.write_binary(self.base(), context, out);
                }
                Type::Record => Record::of(value).write_binary(context, out),
                Type::Inet | Type::Cidr => Network::of(bytes).write_binary(self, out),
                _ => out.extend_from_slice(bytes),
            },
            ValueRef::Interval(value) => out.extend(value.to_be_bytes()),
        }
    }

    /// Appends the binary form after its length, which is -1 for NULL.
    pub fn write_sized(self, value: ValueRef, context: &Context, out: &mut Vec<u8>) {
        out.extend((-1i32).to_be_bytes());
        let start = out.len();
        if !value.is_null() {
            self.write_binary(value, context, out);
            let len = (out.len() - start) as i32;
            out[start - 4..start].copy_from_slice(&len.to_be_bytes());
        }
    }

    pub fn to_text(self, value: ValueRef, context: &Context) -> String {
        text::written(|out| self.write_text(value, context, out))
    }
}
