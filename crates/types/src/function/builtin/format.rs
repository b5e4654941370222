//! Functions that write values of any type into text, and those that quote it.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::LazyLock;

use super::string::pad;
use crate::cast::cast_to_text;
use crate::function::Call;
use crate::function::registry::Registry;
use crate::scalar::array::Array;
use crate::scalar::integer;
use crate::scalar::reference::identifier;
use crate::scalar::text::{self, check_size, split_while};
use crate::{Column, Result, Type, ValueRef};

/// Each keyword of PostgreSQL's grammar, its class, and whether it can name a column without `AS`.
/// The file has the class after a colon unless it is `U`, for unreserved, and `!` if it cannot.
pub fn keywords() -> impl Iterator<Item = (&'static str, &'static str, bool)> {
    include_str!("keywords.txt").split_whitespace().map(|entry| {
        let (word, class) = entry.split_once(':').unwrap_or((entry, "U"));
        (word, class.trim_end_matches('!'), !class.ends_with('!'))
    })
}

/// The keywords that cannot be used as every kind of name.
static RESERVED: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    keywords().filter(|&(_, class, _)| class != "U").map(|(word, ..)| word).collect()
});

pub fn register(r: &mut Registry) {
    r.scalar("concat(any...) text", |c| c.each(|row| join(c, row, 0, ""))).stable().lenient();
    r.scalar("concat_ws(text, any...) text", |c| {
        c.each(|row| c.text(0, row).map(|separator| join(c, row, 1, separator)).transpose())
    })
    .stable()
    .lenient();
    r.scalar("format(text) text", format).stable();
    r.scalar("format(text, any...) text", format).stable().lenient();
    r.scalar("quote_ident(text) text", |c| c.map1(|name| Ok(quote_identifier(name))));
    for ty in ["text", "anyelement"] {
        r.scalar(&format!("quote_literal({ty}) text"), quote_value).stable();
        r.scalar(&format!("quote_nullable({ty}) text"), quote_value).stable().lenient();
    }
    r.scalar("num_nulls(any...) int4", |c| count_arguments(c, true)).lenient();
    r.scalar("num_nonnulls(any...) int4", |c| count_arguments(c, false)).lenient();
    r.scalar("parse_ident(text) _text", |c| c.map1(|name| parse_identifier(name, true)));
    r.scalar("parse_ident(text, bool) _text", |c| c.map2(parse_identifier));
    r.scalar("to_hex(int4) text", |c| c.map1(|n: i64| Ok(format!("{:x}", n as i32))));
    r.scalar("to_hex(int8) text", |c| c.map1(|n: i64| Ok(format!("{n:x}"))));
}

/// Splits a dotted name. Unless `strict`, anything may follow it.
fn parse_identifier(input: &str, strict: bool) -> Result<Vec<u8>> {
    let invalid =
        || error!(INVALID_PARAMETER_VALUE, "string is not a valid identifier: \"{input}\"");
    let ends = |c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && !"_$".contains(c);
    let (mut parts, mut text) = (Vec::new(), input);
    loop {
        let starts_well = !text.trim_start().starts_with(|c: char| c.is_ascii_digit() || c == '$');
        let (part, rest) =
            identifier::next(text, ends).filter(|_| starts_well).ok_or_else(invalid)?;
        parts.push(part);
        match rest.strip_prefix('.') {
            Some(rest) => text = rest,
            None if strict && !rest.is_empty() => return Err(invalid()),
            None => return Array::collect(Type::Text, parts.into_iter()),
        }
    }
}

fn count_arguments(c: &Call, null: bool) -> Result<Column> {
    c.each(|row| Ok(c.arguments.iter().filter(|column| column.is_null(row) == null).count() as i64))
}

fn text_of(c: &Call, column: &Column, row: usize) -> Option<String> {
    (!column.is_null(row)).then(|| column.ty().to_text(column.get(row), c.context))
}

fn join(c: &Call, row: usize, skip: usize, separator: &str) -> Result<String> {
    text::join(c.arguments[skip..].iter().filter_map(|column| text_of(c, column, row)), separator)
}

/// A name as SQL must spell it: in quotes, unless it reads the same without them.
pub fn quote_identifier(name: &str) -> Cow<'_, str> {
    let is_plain = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
        && !RESERVED.contains(name);
    if is_plain { name.into() } else { format!("\"{}\"", name.replace('"', "\"\"")).into() }
}

fn quote_literal(text: Option<String>) -> String {
    text.map_or("NULL".into(), |text| {
        let prefix = if text.contains('\\') { "E" } else { "" };
        format!("{prefix}'{}'", text.replace('\'', "''").replace('\\', "\\\\"))
    })
}

fn quote_value(c: &Call) -> Result<Column> {
    c.map1(|value: ValueRef| {
        Ok(quote_literal((!value.is_null()).then(|| cast_to_text(c.ty(0), value, c.context))))
    })
}

fn format(c: &Call) -> Result<Column> {
    c.each(|row| c.text(0, row).map(|template| fill(c, row, template)).transpose())
}

fn number(digits: &str) -> Result<i64> {
    integer::parse(Type::Int4, digits)
}

/// Splits off the position of an argument, as in `2$`.
fn numbered(text: &str) -> Result<(Option<i64>, &str)> {
    let (digits, rest) = split_while(text, u8::is_ascii_digit);
    match rest.strip_prefix('$').filter(|_| !digits.is_empty()) {
        Some(rest) => Ok((Some(number(digits)?), rest)),
        None => Ok((None, text)),
    }
}

/// Expands each `%[position$][-][width]type` of a template.
fn fill(c: &Call, row: usize, mut template: &str) -> Result<String> {
    let mut result = String::new();
    let mut position = 0;
    let mut take = |explicit: Option<i64>| {
        position = explicit.unwrap_or(position + 1);
        let argument = c.arguments.get(position as usize).filter(|_| position > 0);
        argument.ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "too few arguments for format()"))
    };
    while let Some((literal, specifier)) = template.split_once('%') {
        result += literal;
        if let Some(rest) = specifier.strip_prefix('%') {
            result.push('%');
            template = rest;
            continue;
        }
        let (explicit, rest) = numbered(specifier)?;
        let (flags, rest) = split_while(rest, |&byte| byte == b'-');
        let (width, rest) = match rest.strip_prefix('*') {
            Some(rest) => {
                let (explicit, rest) = numbered(rest)?;
                (text_of(c, take(explicit)?, row).map_or(Ok(0), |width| number(&width))?, rest)
            }
            None => {
                let (digits, rest) = split_while(rest, u8::is_ascii_digit);
                (if digits.is_empty() { 0 } else { number(digits)? }, rest)
            }
        };
        let argument = take(explicit)?;
        let text = match (rest.as_bytes().first(), text_of(c, argument, row)) {
            (Some(b's'), text) => text.unwrap_or_default(),
            (Some(b'L'), text) => quote_literal(text),
            (Some(b'I'), Some(name)) => quote_identifier(&name).into_owned(),
            (Some(b'I'), None) => {
                bail!(
                    NULL_VALUE_NOT_ALLOWED,
                    "null values cannot be formatted as an SQL identifier"
                )
            }
            _ => bail!(INVALID_PARAMETER_VALUE, "unrecognized format() type specifier"),
        };
        let pads_left = flags.is_empty() && width >= 0;
        result += &pad(&text, width.abs().max(text.chars().count() as i64), " ", pads_left)?;
        check_size(result.len())?;
        template = &rest[1..];
    }
    Ok(result + template)
}
