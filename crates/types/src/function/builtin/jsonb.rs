//! What only `jsonb` has: containment, existence, and edits.

use std::collections::HashSet;

use super::json::{position, step_index};
use crate::function::Call;
use crate::function::registry::Registry;
use crate::scalar::array::Array;
use crate::scalar::json::{self, Node};
use crate::scalar::text::check_size;
use crate::{Column, Result, Type, Value, ValueRef};

pub fn register(r: &mut Registry) {
    r.scalar("@> jsonb_contains(jsonb, jsonb) bool", |c| c.map2(contains_at_top));
    r.scalar("<@ jsonb_contained(jsonb, jsonb) bool", |c| {
        c.map2(|inner, outer| contains_at_top(outer, inner))
    });
    r.scalar("? jsonb_exists(jsonb, text) bool", |c| {
        c.map2(|document, key: &str| Ok(top_strings(document)?.contains(key)))
    });
    r.scalar("?| jsonb_exists_any(jsonb, _text) bool", |c| has_keys(c, false));
    r.scalar("?& jsonb_exists_all(jsonb, _text) bool", |c| has_keys(c, true));

    r.scalar("|| jsonb_concat(jsonb, jsonb) jsonb", |c| c.map2(concatenate));
    r.scalar("-(jsonb, text) jsonb", |c| {
        c.map2(|document, key: &str| without(document, &[key.into()]))
    });
    r.scalar("-(jsonb, _text) jsonb", |c| c.map2(|document, keys| without(document, &list(keys)?)));
    r.scalar("-(jsonb, int4) jsonb", |c| {
        c.map2(|document, index: i64| match Node::open(document)? {
            Node::Array(_) => edit(document, &[index.to_string().into()], Edit::Delete),
            other => Err(other.refuse("delete by index from")),
        })
    });
    r.scalar("#-(jsonb, _text) jsonb", |c| {
        c.map2(|document, path| edit_at_top(document, path, Edit::Delete))
    });
    r.scalar("jsonb_set(jsonb, _text, jsonb) jsonb", |c| {
        c.map3(|document, path, new| edit_at_top(document, path, Edit::Set { new, create: true }))
    });
    r.scalar("jsonb_set(jsonb, _text, jsonb, bool) jsonb", |c| {
        c.map4(|document, path, new, create| edit_at_top(document, path, Edit::Set { new, create }))
    });
    for options in ["", ", bool", ", bool, text"] {
        r.scalar(&format!("jsonb_set_lax(jsonb, _text, jsonb{options}) jsonb"), set_lax).lenient();
    }
    r.scalar("jsonb_insert(jsonb, _text, jsonb) jsonb", |c| {
        c.map3(|document, path, new| {
            edit_at_top(document, path, Edit::Insert { new, after: false })
        })
    });
    r.scalar("jsonb_insert(jsonb, _text, jsonb, bool) jsonb", |c| {
        c.map4(|document, path, new, after| {
            edit_at_top(document, path, Edit::Insert { new, after })
        })
    });
    r.scalar("jsonb_pretty(jsonb) text", |c| c.map1(|document| pretty(document, "\n")));
}

/// What to do where a path ends.
#[derive(Clone, Copy)]
enum Edit<'a> {
    Delete,
    Set { new: &'a str, create: bool },
    Insert { new: &'a str, after: bool },
}

impl<'a> Edit<'a> {
    /// What it puts there if nothing is there yet.
    fn creates(self) -> Option<&'a str> {
        match self {
            Edit::Set { new, create: true } | Edit::Insert { new, .. } => Some(new),
            _ => None,
        }
    }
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

fn edit_at_top(document: &str, path: ValueRef, how: Edit) -> Result<String> {
    let path = list(path)?;
    match Node::open(document)? {
        node if node.is_scalar() => Err(node.refuse("follow a path in")),
        _ if how.creates().is_none() && matches!(document, "[]" | "{}") => Ok(document.to_owned()),
        // Parsing again checks the depth of the result.
        _ => json::parse(Type::Jsonb, &edit(document, &path, how)?),
    }
}

fn edit(document: &str, path: &[Value], how: Edit) -> Result<String> {
    let Some((step, rest)) = path.split_first() else { return Ok(document.to_owned()) };
    let step =
        step.as_str().ok_or_else(|| error!(NULL_VALUE_NOT_ALLOWED, "a path element is null"))?;
    let created = how.creates().filter(|_| rest.is_empty());
    let replace = |old: &str| -> Result<Vec<String>> {
        Ok(match how {
            _ if !rest.is_empty() => vec![edit(old, rest, how)?],
            Edit::Delete => Vec::new(),
            Edit::Set { new, .. } => vec![new.into()],
            Edit::Insert { new, after: true } => vec![old.into(), new.into()],
            Edit::Insert { new, after: false } => vec![new.into(), old.into()],
        })
    };
    match Node::open(document)? {
        Node::Object(mut members) => {
            let old =
                members.iter().position(|(key, _)| key == step).map(|at| members.remove(at).1);
            let replacement = old.map(replace).transpose()?;
            let value = match replacement.as_deref() {
                Some([_, _]) => bail!(INVALID_PARAMETER_VALUE, "cannot replace existing key"),
                Some(values) => values.first().map(String::as_str),
                None => created,
            };
            members.extend(value.map(|value| (step.to_owned(), value)));
            Ok(json::object(members))
        }
        Node::Array(mut items) => {
            let index = step_index(step).ok_or_else(|| {
                error!(INVALID_TEXT_REPRESENTATION, "path element is not an integer: \"{step}\"")
            })?;
            if let Some(at) = position(index, items.len()) {
                let replacement = replace(items[at])?;
                items.splice(at..=at, replacement.iter().map(String::as_str));
                return Ok(json::array(items));
            }
            if let Some(created) = created {
                items.insert(if index < 0 { 0 } else { items.len() }, created);
            }
            Ok(json::array(items))
        }
        _ => Ok(document.to_owned()),
    }
}

/// `jsonb_set`, with a last argument that says what a NULL for the new value means.
fn set_lax(c: &Call) -> Result<Column> {
    c.each(|row| {
        let option =
            |at: usize, default| c.arguments.get(at).map_or(default, |column| column.get(row));
        let (path, create) = (c.arguments[1].get(row), option(3, ValueRef::Bool(true)).as_bool());
        let Some((document, create)) = c.text(0, row).zip(create).filter(|_| !path.is_null())
        else {
            return Ok(None);
        };
        let how = match (c.text(2, row), option(4, ValueRef::Text("use_json_null")).as_str()) {
            (Some(new), Some(_)) => Edit::Set { new, create },
            (_, Some("use_json_null")) => Edit::Set { new: "null", create },
            (_, Some("delete_key")) => Edit::Delete,
            (_, Some("return_target")) => return Ok(Some(document.to_owned())),
            (_, Some("raise_exception")) => {
                bail!(NULL_VALUE_NOT_ALLOWED, "JSON value must not be null")
            }
            _ => bail!(INVALID_PARAMETER_VALUE, "unrecognized null_value_treatment"),
        };
        edit_at_top(document, path, how).map(Some)
    })
}

/// Puts each part on a line of its own. `margin` starts a line at the document's depth.
fn pretty(document: &str, margin: &str) -> Result<String> {
    let inner = format!("{margin}    ");
    let (open, parts, close): (_, Vec<_>, _) = match Node::open(document)? {
        Node::Array(items) => {
            ('[', items.into_iter().map(|item| (String::new(), item)).collect(), ']')
        }
        Node::Object(members) => (
            '{',
            members.into_iter().map(|(key, value)| (json::quote(&key) + ": ", value)).collect(),
            '}',
        ),
        _ => return Ok(document.to_owned()),
    };
    let mut text = String::from(open);
    for (index, (label, part)) in parts.into_iter().enumerate() {
        text.extend([if index > 0 { "," } else { "" }, &inner, &label, &pretty(part, &inner)?]);
        check_size(text.len())?;
    }
    Ok(format!("{text}{margin}{close}"))
}
