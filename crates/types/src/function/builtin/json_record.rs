//! Functions that turn JSON objects into rows.

use super::json::{found, member};
use crate::function::registry::Registry;
use crate::function::{SetCall, Values, listed};
use crate::scalar::array::{Array, check_depth};
use crate::scalar::json::{self, Member, Node};
use crate::{CastContext, ColumnType, Context, Result, Type, Value};

pub fn register(r: &mut Registry) {
    for ty in ["json", "jsonb"] {
        r.set(&format!("{ty}_each({ty}) (key text, value {ty})"), each);
        r.set(&format!("{ty}_each_text({ty}) (key text, value text)"), each);
        r.set(&format!("{ty}_to_record({ty}) record"), |c| {
            listed([record(c, c.arguments[0].as_str().unwrap_or("{}"))])
        })
        .stable()
        .lenient();
        r.set(&format!("{ty}_to_recordset({ty}) record"), |c| match Node::open(c.text(0))? {
            Node::Array(items) => listed(items.into_iter().map(|item| record(c, item))),
            other => Err(other.refuse("make a set of records from")),
        })
        .stable();
    }
}

fn members(document: &str) -> Result<Vec<Member<'_>>> {
    match Node::open(document)? {
        Node::Object(members) => Ok(members),
        other => Err(other.refuse("take the members of")),
    }
}

fn each(c: &SetCall) -> Result<Values> {
    listed(members(c.text(0))?.into_iter().map(|(key, value)| {
        c.row([key.into(), found(c.columns[1].1.ty, Some(value))?.as_deref().into()])
    }))
}

fn record(c: &SetCall, document: &str) -> Result<Value> {
    if c.columns.is_empty() {
        bail!(FEATURE_NOT_SUPPORTED, "a function that returns a record needs a list of columns");
    }
    let object = Node::Object(members(document)?);
    let field = |(name, ty): &(String, ColumnType)| {
        convert(*ty, member(&object, name).unwrap_or("null"), c.context)
    };
    c.row(c.columns.iter().map(field).collect::<Result<Vec<_>>>()?)
}

/// A part of a document as a value of any type, by way of the type's text form.
fn convert(column: ColumnType, part: &str, context: &Context) -> Result<Value> {
    let Some(text) = found(Type::Text, Some(part))? else { return Ok(Value::Null) };
    let value = match column.ty {
        Type::Json | Type::Jsonb => json::parse(column.ty, part)?.into(),
        Type::Array(_) if !part.starts_with('"') => {
            array(column.ty.base(), part, 1, context)?.encode(column.ty.base())?.into()
        }
        _ => column.parse(&text, context)?,
    };
    column.coerce(value, CastContext::Assignment)
}

fn array(element: Type, part: &str, depth: usize, context: &Context) -> Result<Array> {
    check_depth(depth)?;
    let Node::Array(items) = Node::open(part)? else {
        bail!(INVALID_TEXT_REPRESENTATION, "expected JSON array");
    };
    if items.first().is_some_and(|item| item.starts_with('[')) {
        let rows = items.into_iter().map(|row| array(element, row, depth + 1, context));
        return Array::stack(rows.collect::<Result<Vec<_>>>()?.into_iter())
            .map_err(|_| error!(INVALID_TEXT_REPRESENTATION, "malformed JSON array"));
    }
    let elements = items.into_iter().map(|item| convert(element.into(), item, context));
    Ok(Array::list(elements.collect::<Result<_>>()?))
}
