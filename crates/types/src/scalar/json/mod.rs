//! `json` and `jsonb`.
//!
//! Both are held as text: `json` as it was given, and `jsonb` in the one spelling that PostgreSQL
//! prints. A part of such a text is again such a text, so both types share their accessors.

mod convert;

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::key::{self, SortOrder};
use crate::scalar::text::check_size;
use crate::{Error, Numeric, Result, Type, ValueRef};
pub use convert::{from_value, key_from_value, members};

/// The deepest nesting of a `jsonb`, which the functions here follow by recursion.
const MAX_DEPTH: usize = 100;

pub type Member<'a> = (String, &'a str);

/// The outermost level of a document. Its children are still text.
pub enum Node<'a> {
    Null,
    Bool(bool),
    Number(&'a str),
    String(String),
    Array(Vec<&'a str>),
    Object(Vec<Member<'a>>),
}

fn read<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text).map_err(|cause| {
        error!(INVALID_TEXT_REPRESENTATION, "invalid input syntax for type json")
            .with_detail(cause.to_string())
    })
}

/// An object's members in their order, with duplicates.
struct Members<'a>(Vec<Member<'a>>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry::<_, &RawValue>()? {
            self.0.push((key, value.get()));
        }
        Ok(self)
    }
}

fn check_string(text: &str) -> Result<()> {
    if text.contains('\0') {
        bail!(
            UNTRANSLATABLE_CHARACTER,
            "unsupported Unicode escape sequence: \\u0000 cannot be converted to text"
        );
    }
    Ok(())
}

impl<'a> Node<'a> {
    pub fn open(text: &'a str) -> Result<Node<'a>> {
        let node = match text.trim_ascii_start().as_bytes().first() {
            Some(b'{') => Node::Object(read::<Members>(text)?.0),
            Some(b'[') => {
                Node::Array(read::<Vec<&RawValue>>(text)?.into_iter().map(RawValue::get).collect())
            }
            Some(b'"') => Node::String(read(text)?),
            Some(b't' | b'f' | b'n') => read::<Option<bool>>(text)?.map_or(Node::Null, Node::Bool),
            _ => Node::Number(read::<&RawValue>(text)?.get()),
        };
        match &node {
            Node::String(text) => check_string(text)?,
            Node::Object(members) => members.iter().try_for_each(|(key, _)| check_string(key))?,
            _ => {}
        }
        Ok(node)
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Node::Null => "null",
            Node::Bool(_) => "boolean",
            Node::Number(_) => "number",
            Node::String(_) => "string",
            Node::Array(_) => "array",
            Node::Object(_) => "object",
        }
    }

    pub fn is_scalar(&self) -> bool {
        !matches!(self, Node::Array(_) | Node::Object(_))
    }

    pub fn refuse(&self, action: &str) -> Error {
        error!(INVALID_PARAMETER_VALUE, "cannot {action} a JSON {}", self.kind())
    }
}

pub fn quote(text: &str) -> String {
    serde_json::to_string(text).expect("a string can always be written")
}

pub fn array<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    enclose('[', items, ']')
}

pub fn enclose<T: AsRef<str>>(
    open: char,
    items: impl IntoIterator<Item = T>,
    close: char,
) -> String {
    let mut text = String::from(open);
    for (index, item) in items.into_iter().enumerate() {
        text.extend([if index > 0 { ", " } else { "" }, item.as_ref()]);
    }
    text.push(close);
    text
}

/// A `jsonb` object: shorter keys come first, and the last of equal keys wins.
pub fn object<T: AsRef<str>>(mut members: Vec<(String, T)>) -> String {
    members.reverse();
    members.sort_by(|(a, _), (b, _)| (a.len(), a).cmp(&(b.len(), b)));
    members.dedup_by(|(a, _), (b, _)| a == b);
    enclose(
        '{',
        members.iter().map(|(key, value)| format!("{}: {}", quote(key), value.as_ref())),
        '}',
    )
}

/// Checks a document and spells it as a value of `ty`.
pub fn parse(ty: Type, text: &str) -> Result<String> {
    if ty == Type::Jsonb {
        normalize(text, 0)
    } else {
        read::<&RawValue>(text).map(|_| text.to_owned())
    }
}

pub fn descend(depth: usize) -> Result<usize> {
    if depth >= MAX_DEPTH {
        bail!(STATEMENT_TOO_COMPLEX, "a jsonb value may be nested at most {MAX_DEPTH} levels deep");
    }
    Ok(depth + 1)
}

fn normalize(text: &str, depth: usize) -> Result<String> {
    // A number's exponent is written out, so a short document can grow without bound.
    let mut size = 0;
    let mut child = |text| {
        let child = normalize(text, descend(depth)?)?;
        size += child.len();
        check_size(size).map(|()| child)
    };
    Ok(match Node::open(text)? {
        Node::Null | Node::Bool(_) => text.trim_ascii().to_owned(),
        Node::Number(number) => number.parse::<Numeric>()?.to_string(),
        Node::String(string) => quote(&string),
        Node::Array(items) => array(items.into_iter().map(child).collect::<Result<Vec<_>>>()?),
        Node::Object(members) => object(
            members
                .into_iter()
                .map(|(key, value)| Ok((key, child(value)?)))
                .collect::<Result<_>>()?,
        ),
    })
}

/// Bytes in the order of `jsonb`: by kind, then by size, then by content.
pub fn sort_key(text: &str) -> Vec<u8> {
    let mut out = Vec::new();
    // PostgreSQL sorts an empty array, at the top only, before everything.
    if text != "[]" && append_key(text, 0, &mut out).is_err() {
        out.extend(text.bytes());
    }
    out
}

fn append_key(text: &str, depth: usize, out: &mut Vec<u8>) -> Result<()> {
    let ranked = |rank: u8, value: ValueRef, out: &mut Vec<u8>| {
        out.push(rank);
        key::encode(Type::Text, value, SortOrder::ASC, out);
    };
    match Node::open(text)? {
        Node::Null => out.push(0),
        Node::String(string) => ranked(1, ValueRef::Text(&string), out),
        Node::Number(number) => ranked(2, ValueRef::Numeric(&number.parse()?), out),
        Node::Bool(value) => ranked(3, ValueRef::Bool(value), out),
        Node::Array(items) => {
            ranked(4, ValueRef::Int(items.len() as i64), out);
            items.into_iter().try_for_each(|item| append_key(item, descend(depth)?, out))?;
        }
        Node::Object(members) => {
            ranked(5, ValueRef::Int(members.len() as i64), out);
            for (key, value) in members {
                ranked(1, ValueRef::Text(&key), out);
                append_key(value, descend(depth)?, out)?;
            }
        }
    }
    Ok(())
}
