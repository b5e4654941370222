//! Writes SQL values as JSON.

use std::iter::repeat_n;

use super::quote;
use crate::scalar::array::Array;
use crate::scalar::datetime::is_infinite;
use crate::scalar::record::{Field, Record};
use crate::{Context, Result, Type, ValueRef};

pub fn from_value(ty: Type, value: ValueRef, context: &Context) -> String {
    match value {
        ValueRef::Null => "null".into(),
        ValueRef::Bytes(_) if ty.element().is_some() => {
            let mut text = String::new();
            for (opening, element, closing) in Array::of(ty, value).nested() {
                text.extend(
                    (!text.is_empty()).then_some(',').into_iter().chain(repeat_n('[', opening)),
                );
                text += &from_value(ty.base(), element.as_ref(), context);
                text.extend(repeat_n(']', closing));
            }
            if text.is_empty() { "[]".into() } else { text }
        }
        ValueRef::Bytes(_) if ty == Type::Record => {
            format!("{{{}}}", members(value, context).join(","))
        }
        _ => {
            let is_bare = match value {
                ValueRef::Float(number) => number.is_finite(),
                ValueRef::Numeric(number) => number.is_finite(),
                _ => ty.is_integer() || matches!(ty, Type::Bool | Type::Json | Type::Jsonb),
            };
            let text = spell(ty, value, context);
            if is_bare { text } else { quote(&text) }
        }
    }
}

/// The fields of a record, each as the member of an object.
pub fn members(record: ValueRef, context: &Context) -> Vec<String> {
    let member = |Field { name, ty, value }| {
        format!("{}:{}", quote(name), from_value(ty, value.as_ref(), context))
    };
    Record::of(record).fields.into_iter().map(member).collect()
}

/// The text of a value as the key of an object.
pub fn key_from_value(ty: Type, value: ValueRef, context: &Context) -> Result<String> {
    if value.is_null() {
        bail!(INVALID_PARAMETER_VALUE, "the key of a JSON object must not be null");
    }
    if ty.element().is_some() || matches!(ty, Type::Json | Type::Jsonb | Type::Record) {
        bail!(INVALID_PARAMETER_VALUE, "key value must be scalar, not array, composite, or json");
    }
    Ok(spell(ty, value, context))
}

/// A value's text, with booleans spelled out and timestamps as XML Schema has them.
fn spell(ty: Type, value: ValueRef, context: &Context) -> String {
    let text = ty.to_text(value, context);
    match (ty, value) {
        (_, ValueRef::Bool(value)) => value.to_string(),
        (Type::Timestamp | Type::Timestamptz, ValueRef::Int(at)) if !is_infinite(ty, at) => {
            let (clock, era) = text.split_at(text.find(" BC").unwrap_or(text.len()));
            let lacks_minutes = clock[..clock.len() - 2].ends_with(['+', '-']);
            clock.replacen(' ', "T", 1) + if lacks_minutes { ":00" } else { "" } + era
        }
        _ => text,
    }
}
