//! What only `jsonb` has: containment, existence, and edits.

use std::collections::HashSet;

use super::json::{position, step_index};
use crate::function::Call;
use crate::function::registry::Registry;
use crate::scalar::array::Array;
use crate::scalar::json::{self, Node};
use crate::{Column, Result, Type, Value, ValueRef};

pub fn register(r: &mut Registry) {
    r.scalar("@>(jsonb, jsonb) bool", |c| c.map2(contains_at_top));
    r.scalar("<@(jsonb, jsonb) bool", |c| c.map2(|inner, outer| contains_at_top(outer, inner)));
    r.scalar("?(jsonb, text) bool", |c| {
        c.map2(|document, key: &str| Ok(top_strings(document)?.contains(key)))
    });
    r.scalar("?|(jsonb, _text) bool", |c| has_keys(c, false));
    r.scalar("?&(jsonb, _text) bool", |c| has_keys(c, true));

    r.scalar("||(jsonb, jsonb) jsonb", |c| c.map2(concatenate));
    r.scalar("-(jsonb, text) jsonb", |c| {
        c.map2(|document, key: &str| without(document, &[key.into()]))
    });
    r.scalar("-(jsonb, _text) jsonb", |c| c.map2(|document, keys| without(document, &list(keys)?)));
    r.scalar("-(jsonb, int4) jsonb", |c| {
        c.map2(|document, index: i64| match Node::open(document)? {
            Node::Array(_) => edit(document, &[index.to_string().into()], None, false),
            other => Err(other.refuse("delete by index from")),
        })
    });
    r.scalar("#-(jsonb, _text) jsonb", |c| {
        c.map2(|document, path| edit_at_top(document, path, None, false))
    });
    r.scalar("jsonb_set(jsonb, _text, jsonb) jsonb", |c| {
        c.map3(|document, path, new| edit_at_top(document, path, Some(new), true))
    });
    r.scalar("jsonb_set(jsonb, _text, jsonb, bool) jsonb", |c| {
        c.map4(|document, path, new, create| edit_at_top(document, path, Some(new), create))
    });
    r.scalar("jsonb_strip_nulls(jsonb) jsonb", |c| c.map1(strip_nulls));
}

/// The elements of a `text[]` of keys or steps.
fn list(strings: ValueRef) -> Result<Vec<Value>> {
    let array = Array::of(Type::Text.array_of(), strings);
    if array.dimensions.len() > 1 {
        bail!(ARRAY_SUBSCRIPT_ERROR, "wrong number of array subscripts");
    }
    Ok(array.elements)
}

/// At the top only, an array also contains its scalars.
fn contains_at_top(outer: &str, inner: &str) -> Result<bool> {
    let wrap = outer.starts_with('[') && Node::open(inner)?.is_scalar();
    if wrap { contains(outer, &json::array([inner])) } else { contains(outer, inner) }
}

/// Stops at the first outcome that is false or an error.
fn all(mut outcomes: impl Iterator<Item = Result<bool>>) -> Result<bool> {
    outcomes.find(|outcome| *outcome != Ok(true)).unwrap_or(Ok(true))
}

fn contains(outer: &str, inner: &str) -> Result<bool> {
    match (Node::open(outer)?, Node::open(inner)?) {
        (Node::Object(have), Node::Object(wanted)) => all(wanted.iter().map(|(key, part)| {
            let found =
                have.binary_search_by(|(name, _)| (name.len(), name).cmp(&(key.len(), key)));
            found.map_or(Ok(false), |at| contains(have[at].1, part))
        })),
        (Node::Array(have), Node::Array(wanted)) => all(wanted.iter().map(|part| {
            let mut outcomes = have.iter().map(|item| contains(item, part));
            outcomes.find(|outcome| *outcome != Ok(false)).unwrap_or(Ok(false))
        })),
        (Node::Number(_), Node::Number(_)) => Ok(json::sort_key(outer) == json::sort_key(inner)),
        _ => Ok(outer == inner),
    }
}

fn string(item: &str) -> Option<String> {
    if let Ok(Node::String(text)) = Node::open(item) { Some(text) } else { None }
}

/// What `?` looks among: an object's keys, an array's strings, or a string itself.
fn top_strings(document: &str) -> Result<HashSet<String>> {
    Ok(match Node::open(document)? {
        Node::Object(members) => members.into_iter().map(|(key, _)| key).collect(),
        Node::Array(items) => items.into_iter().filter_map(string).collect(),
        _ => string(document).into_iter().collect(),
    })
}

fn has_keys(c: &Call, all: bool) -> Result<Column> {
    c.map2(|document, keys| {
        let (present, keys) = (top_strings(document)?, Array::of(c.ty(1), keys).elements);
        Ok(keys.iter().filter_map(Value::as_str).any(|key| present.contains(key) != all) != all)
    })
}

fn concatenate(left: &str, right: &str) -> Result<String> {
    let items = |node, text| if let Node::Array(items) = node { items } else { vec![text] };
    match (Node::open(left)?, Node::open(right)?) {
        (Node::Object(first), Node::Object(second)) => Ok(json::object([first, second].concat())),
        (first, second) => json::parse(
            Type::Jsonb,
            &json::array([items(first, left), items(second, right)].concat()),
        ),
    }
}

fn without(document: &str, keys: &[Value]) -> Result<String> {
    let keys: HashSet<_> = keys.iter().filter_map(Value::as_str).collect();
    match Node::open(document)? {
        Node::Object(mut members) => {
            members.retain(|(key, _)| !keys.contains(&**key));
            Ok(json::object(members))
        }
        Node::Array(mut items) => {
            items.retain(|item| !string(item).is_some_and(|text| keys.contains(&*text)));
            Ok(json::array(items))
        }
        other => Err(other.refuse("delete from")),
    }
}

fn edit_at_top(document: &str, path: ValueRef, new: Option<&str>, create: bool) -> Result<String> {
    let path = list(path)?;
    match Node::open(document)? {
        node if node.is_scalar() => Err(node.refuse("follow a path in")),
        _ if !create && matches!(document, "[]" | "{}") => Ok(document.to_owned()),
        // Parsing again checks the depth of the result.
        _ => json::parse(Type::Jsonb, &edit(document, &path, new, create)?),
    }
}

/// Replaces what a path leads to, or deletes it if there is nothing `new`. With `create`, the
/// last step may be missing.
fn edit(document: &str, path: &[Value], new: Option<&str>, create: bool) -> Result<String> {
    let Some((step, rest)) = path.split_first() else { return Ok(document.to_owned()) };
    let step =
        step.as_str().ok_or_else(|| error!(NULL_VALUE_NOT_ALLOWED, "a path element is null"))?;
    let added = new.filter(|_| create && rest.is_empty());
    let replace = |old| match rest {
        [] => Ok(new.map(str::to_owned)),
        _ => edit(old, rest, new, create).map(Some),
    };
    let replacement;
    match Node::open(document)? {
        Node::Object(mut members) => {
            let old =
                members.iter().position(|(key, _)| key == step).map(|at| members.remove(at).1);
            replacement = old.map_or(Ok(added.map(str::to_owned)), replace)?;
            members.extend(replacement.as_deref().map(|value| (step.to_owned(), value)));
            Ok(json::object(members))
        }
        Node::Array(mut items) => {
            let index = step_index(step).ok_or_else(|| {
                error!(INVALID_TEXT_REPRESENTATION, "path element is not an integer: \"{step}\"")
            })?;
            if let Some(at) = position(index, items.len()) {
                replacement = replace(items[at])?;
                items.splice(at..=at, replacement.as_deref());
            } else if let Some(added) = added {
                items.insert(if index < 0 { 0 } else { items.len() }, added);
            }
            Ok(json::array(items))
        }
        _ => Ok(document.to_owned()),
    }
}

fn strip_nulls(document: &str) -> Result<String> {
    Ok(match Node::open(document)? {
        Node::Array(items) => {
            json::array(items.into_iter().map(strip_nulls).collect::<Result<Vec<_>>>()?)
        }
        Node::Object(members) => {
            let kept = members.into_iter().filter(|&(_, value)| value != "null");
            json::object(
                kept.map(|(key, value)| Ok((key, strip_nulls(value)?))).collect::<Result<_>>()?,
            )
        }
        _ => document.to_owned(),
    })
}
