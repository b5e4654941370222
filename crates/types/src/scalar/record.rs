//! Records. A value holds one as bytes, with the name and type of each field.

use std::cmp::Ordering;

use super::array::Array;
use super::text::{MAX_VALUE_BYTES, is_space};
use crate::encoding::malformed;
use crate::encoding::value::{Reader, put_counted, put_unsigned, put_value};
use crate::key::{self, SortOrder};
use crate::{Context, Result, Type, Value, ValueRef};

pub struct Field<'a> {
    pub name: &'a str,
    pub ty: Type,
    pub value: Value,
}

#[derive(Default)]
pub struct Record<'a> {
    pub fields: Vec<Field<'a>>,
}

/// The depth of nesting, then for each field its name, its type and whether it is there, and its value.
pub fn encode<'a>(fields: impl Iterator<Item = (&'a str, Type, ValueRef<'a>)>) -> Result<Vec<u8>> {
    let mut out = vec![1];
    for (name, ty, value) in fields {
        let ty = if ty == Type::Unknown { Type::Text } else { ty.require_existence()? };
        out[0] = out[0].max(1 + depth(ty, value));
        put_counted(name.as_bytes(), &mut out);
        put_unsigned(u64::from(ty.oid()) << 1 | u64::from(!value.is_null()), &mut out);
        put_value(ty.into(), value, &mut out);
        // Each level doubles the quotes of the text within it, so this bounds depth and size alike.
        if out.len() > (4 * MAX_VALUE_BYTES) >> out[0] {
            bail!(PROGRAM_LIMIT_EXCEEDED, "a record is too large for its depth of nesting");
        }
    }
    Ok(out)
}

fn depth(ty: Type, value: ValueRef) -> u8 {
    match value {
        ValueRef::Bytes([depth, ..]) if ty == Type::Record => *depth,
        ValueRef::Bytes(_) if ty.base() == Type::Record => {
            let elements = Array::of(ty, value).elements;
            1 + elements
                .iter()
                .map(|record| depth(Type::Record, record.as_ref()))
                .max()
                .unwrap_or(0)
        }
        _ => ty.element().is_some().into(),
    }
}

impl<'a> Record<'a> {
    pub fn decode(bytes: &'a [u8]) -> Result<Record<'a>> {
        let (mut reader, mut fields) = (Reader(bytes), Vec::new());
        reader.bytes(1)?;
        while !reader.0.is_empty() {
            let name = str::from_utf8(reader.counted()?).map_err(|_| malformed())?;
            let header = reader.unsigned()?;
            let ty = Type::from_oid((header >> 1) as u32).ok_or_else(malformed)?;
            let value = match header & 1 {
                0 => Value::Null,
                _ => reader.value(ty.into(), |value, _| value.to_value())?,
            };
            fields.push(Field { name, ty, value });
        }
        Ok(Record { fields })
    }

    /// Opens a value, whose bytes were either encoded here or checked when their row was decoded.
    pub fn of(value: ValueRef<'a>) -> Record<'a> {
        let decode = |bytes| Record::decode(bytes).expect("a record value is well formed");
        value.as_bytes().map(decode).unwrap_or_default()
    }

    /// Bytes in the order of records. Fields of unlike types are never equal.
    pub fn sort_key(&self) -> Vec<u8> {
        let mut out = Vec::new();
        for Field { ty, value, .. } in &self.fields {
            key::encode_int(ty.key_family().oid().into(), &mut out);
            key::encode(*ty, value.as_ref(), SortOrder::ASC, &mut out);
        }
        out
    }

    /// The order of two records, which must be alike as far as they have to be read.
    pub fn compare(&self, other: &Record) -> Result<Ordering> {
        for (number, (a, b)) in (1..).zip(self.fields.iter().zip(&other.fields)) {
            if a.ty != b.ty {
                bail!(
                    DATATYPE_MISMATCH,
                    "cannot compare dissimilar column types {} and {} at record column {number}",
                    a.ty,
                    b.ty
                );
            }
            let order = a.ty.require_order()?.compare(a.value.as_ref(), b.value.as_ref());
            if order.is_ne() {
                return Ok(order);
            }
        }
        if self.fields.len() != other.fields.len() {
            bail!(
                DATATYPE_MISMATCH,
                "cannot compare record types with different numbers of columns"
            );
        }
        Ok(Ordering::Equal)
    }

    pub fn write_text(&self, context: &Context, out: &mut Vec<u8>) {
        out.push(b'(');
        for (index, Field { ty, value, .. }) in self.fields.iter().enumerate() {
            out.extend((index > 0).then_some(b','));
            let text = ty.to_text(value.as_ref(), context);
            let is_special = |c| is_space(c) || "(),\"\\".contains(c);
            if text.is_empty() && !value.is_null() || text.contains(is_special) {
                let doubled = text.replace('\\', "\\\\").replace('"', "\"\"");
                out.extend(format!("\"{doubled}\"").bytes());
            } else {
                out.extend(text.bytes());
            }
        }
        out.push(b')');
    }

    pub fn write_binary(&self, context: &Context, out: &mut Vec<u8>) {
        out.extend((self.fields.len() as u32).to_be_bytes());
        for Field { ty, value, .. } in &self.fields {
            out.extend(ty.oid().to_be_bytes());
            ty.write_sized(value.as_ref(), context, out);
        }
    }
}
