//! Operators and functions that read and build `json` and `jsonb`.

use std::borrow::Cow;

use crate::function::registry::Registry;
use crate::function::{Call, SetCall, Values, listed};
use crate::scalar::array::Array;
use crate::scalar::json::{self, Node};
use crate::{Column, Result, Type, Value, ValueRef};

pub fn register(r: &mut Registry) {
    for ty in ["json", "jsonb"] {
        for (result, arrow, suffix) in [(ty, ">", ""), ("text", ">>", "_text")] {
            r.scalar(&format!("-{arrow}({ty}, text) {result}"), |c| {
                c.map2(|document, key| found(c.result, member(&Node::open(document)?, key)))
            });
            r.scalar(&format!("-{arrow}({ty}, int4) {result}"), |c| {
                c.map2(|document: &str, index| match Node::open(document)? {
                    Node::Array(items) => {
                        found(c.result, position(index, items.len()).map(|at| items[at]))
                    }
                    // A scalar jsonb is stored as an array of one, and answers as one.
                    node => {
                        let is_only = node.is_scalar()
                            && c.ty(0) == Type::Jsonb
                            && position(index, 1).is_some();
                        found(c.result, is_only.then_some(document))
                    }
                })
            });
            r.scalar(&format!("#{arrow}({ty}, _text) {result}"), |c| {
                c.map2(|document, path| follow(c, document, &Array::of(c.ty(1), path).elements))
            });
            r.scalar(&format!("{ty}_extract_path{suffix}({ty}, text...) {result}"), extract_path);
            r.set(&format!("{ty}_array_elements{suffix}({ty}) (value {result})"), elements);
        }
        r.set(&format!("{ty}_object_keys({ty}) text"), keys);
        r.scalar(&format!("{ty}_typeof({ty}) text"), |c| {
            c.map1(|document| Ok(Node::open(document)?.kind()))
        });
        r.scalar(&format!("{ty}_array_length({ty}) int4"), |c| {
            c.map1(|document| match Node::open(document)? {
                Node::Array(items) => Ok(items.len() as i64),
                other => Err(other.refuse("get the array length of")),
            })
        });
        r.scalar(&format!("{ty}_strip_nulls({ty}) {ty}"), |c| {
            c.map1(|document| json::parse(c.result, &strip_nulls(document, 0)?))
        });
        r.scalar(&format!("{ty}_object(_text) {ty}"), object_of_texts);
        r.scalar(&format!("{ty}_object(_text, _text) {ty}"), object_of_texts);
        r.scalar(&format!("to_{ty}(anyelement) {ty}"), convert).stable();
        for parameters in ["", "any..."] {
            r.scalar(&format!("{ty}_build_array({parameters}) {ty}"), build_array)
                .stable()
                .lenient();
            r.scalar(&format!("{ty}_build_object({parameters}) {ty}"), build_object)
                .stable()
                .lenient();
        }
    }
    for (name, ty) in [("array_to_json", "anyarray"), ("row_to_json", "record")] {
        r.scalar(&format!("{name}({ty}) json"), convert).stable();
        r.scalar(&format!("{name}({ty}, bool) json"), convert_in_lines).stable();
    }
}

/// Where an index, which counts from the end if it is negative, falls in an array.
pub fn position(index: i64, len: usize) -> Option<usize> {
    usize::try_from(if index < 0 { index + len as i64 } else { index }).ok().filter(|&at| at < len)
}

/// A step of a path, as an index.
pub fn step_index(step: &str) -> Option<i64> {
    step.trim_ascii_start().parse::<i32>().ok().map(i64::from)
}

pub fn member<'a>(node: &Node<'a>, key: &str) -> Option<&'a str> {
    let Node::Object(members) = node else { return None };
    members.iter().rfind(|(name, _)| name == key).map(|&(_, value)| value)
}

/// A part of a document as the result's type. As text, a string loses its quotes and null is NULL.
pub fn found(ty: Type, part: Option<&str>) -> Result<Option<Cow<'_, str>>> {
    Ok(match part.map(str::trim_ascii) {
        Some("null") if ty == Type::Text => None,
        Some(part) if ty == Type::Text && part.starts_with('"') => match Node::open(part)? {
            Node::String(text) => Some(text.into()),
            _ => None,
        },
        part => part.map(Cow::from),
    })
}

fn follow<'a>(c: &Call, mut document: &'a str, path: &[Value]) -> Result<Option<Cow<'a, str>>> {
    for step in path {
        let child = match (Node::open(document)?, step.as_str()) {
            (Node::Array(items), Some(step)) => {
                step_index(step).and_then(|i| position(i, items.len())).map(|at| items[at])
            }
            (node, step) => step.and_then(|key| member(&node, key)),
        };
        let Some(child) = child else { return Ok(None) };
        document = child;
    }
    found(c.result, Some(document))
}

fn extract_path(c: &Call) -> Result<Column> {
    c.each(|row| {
        let path: Vec<_> = c.arguments[1..].iter().map(|step| step.value(row)).collect();
        follow(c, c.arguments[0].get(row).as_str().unwrap_or_default(), &path)
    })
}

fn elements(c: &SetCall) -> Result<Values> {
    match Node::open(c.text(0))? {
        Node::Array(items) => {
            listed(items.into_iter().map(|item| Ok(found(c.result, Some(item))?.as_deref().into())))
        }
        other => Err(other.refuse("extract elements from")),
    }
}

fn keys(c: &SetCall) -> Result<Values> {
    match Node::open(c.text(0))? {
        Node::Object(members) => listed(members.into_iter().map(|(key, _)| Ok(key.into()))),
        other => Err(other.refuse("list the keys of")),
    }
}

/// Converts an array or a record, and if asked starts a line for each of its outermost parts.
fn convert_in_lines(c: &Call) -> Result<Column> {
    c.map2(|value: ValueRef, in_lines: bool| {
        let document = json::from_value(c.ty(0), value, c.context);
        Ok(match Node::open(&document)? {
            Node::Array(items) if in_lines => format!("[{}]", items.join(",\n ")),
            _ if in_lines => format!("{{{}}}", json::members(value, c.context).join(",\n ")),
            _ => document,
        })
    })
}

fn written(c: &Call, column: &Column, row: usize) -> String {
    json::from_value(column.ty(), column.get(row), c.context)
}

fn convert(c: &Call) -> Result<Column> {
    c.map1(|value: ValueRef| json::parse(c.result, &json::from_value(c.ty(0), value, c.context)))
}

fn build_array(c: &Call) -> Result<Column> {
    c.each(|row| {
        json::parse(
            c.result,
            &json::array(c.arguments.iter().map(|column| written(c, column, row))),
        )
    })
}

fn build_object(c: &Call) -> Result<Column> {
    c.each(|row| {
        let (pairs, []) = c.arguments.as_chunks() else {
            bail!(INVALID_PARAMETER_VALUE, "argument list must have even number of elements");
        };
        let member = |[key, value]: &[Column; 2]| {
            let key = json::key_from_value(key.ty(), key.get(row), c.context)?;
            Ok(format!("{} : {}", json::quote(&key), written(c, value, row)))
        };
        json::parse(
            c.result,
            &json::enclose('{', pairs.iter().map(member).collect::<Result<Vec<_>>>()?, '}'),
        )
    })
}

/// An object from an array of keys and one of values, or from one array that has them in turn.
fn object_of_texts(c: &Call) -> Result<Column> {
    c.each(|row| {
        let array = |at: usize| Array::of(c.ty(at), c.arguments[at].get(row));
        let Array { dimensions, elements } = array(0);
        let pairs = match (c.arguments.len() == 2).then(|| array(1)) {
            None => {
                let is_paired = match dimensions[..] {
                    [_, row] => row.len == 2,
                    _ => dimensions.len() < 2 && elements.len().is_multiple_of(2),
                };
                is_paired.then(|| elements.as_chunks().0.to_vec())
            }
            Some(values) => {
                let is_flat = dimensions.len() < 2 && values.dimensions.len() < 2;
                (is_flat && elements.len() == values.elements.len())
                    .then(|| elements.into_iter().zip(values.elements).map(Into::into).collect())
            }
        };
        let pairs = pairs
            .ok_or_else(|| error!(ARRAY_SUBSCRIPT_ERROR, "the keys and values do not pair up"))?;
        let member = |[key, value]: [Value; 2]| match key.as_str() {
            Some(key) => Ok(format!(
                "{} : {}",
                json::quote(key),
                json::from_value(Type::Text, value.as_ref(), c.context)
            )),
            None => bail!(NULL_VALUE_NOT_ALLOWED, "null value not allowed for object key"),
        };
        json::parse(
            c.result,
            &json::enclose('{', pairs.into_iter().map(member).collect::<Result<Vec<_>>>()?, '}'),
        )
    })
}

/// Leaves out the members that are null, and all blanks.
fn strip_nulls(document: &str, depth: usize) -> Result<String> {
    let strip = |part| strip_nulls(part, json::descend(depth)?);
    Ok(match Node::open(document)? {
        Node::Array(items) => {
            format!("[{}]", items.into_iter().map(strip).collect::<Result<Vec<_>>>()?.join(","))
        }
        Node::Object(members) => {
            let kept = members.into_iter().filter(|&(_, value)| value != "null");
            let kept =
                kept.map(|(key, value)| Ok(format!("{}:{}", json::quote(&key), strip(value)?)));
            format!("{{{}}}", kept.collect::<Result<Vec<_>>>()?.join(","))
        }
        Node::String(text) => json::quote(&text),
        _ => document.trim_ascii().to_owned(),
    })
}
