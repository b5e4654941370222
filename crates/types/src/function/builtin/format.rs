//! Functions that write values of any type into text, and those that quote it.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::LazyLock;

use super::string::pad;
use crate::function::Call;
use crate::function::registry::Registry;
use crate::scalar::text::{self, check_size, split_while};
use crate::{Column, Error, Result};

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
    r.scalar("pg_size_pretty(int8) text", |c| c.map1(|bytes: i64| Ok(pretty_size(bytes.into()))));
    r.refuse("pg_size_pretty(numeric) text");
    r.scalar("to_hex(int4) text", |c| c.map1(|n: i64| Ok(format!("{:x}", n as i32))));
    r.scalar("to_hex(int8) text", |c| c.map1(|n: i64| Ok(format!("{n:x}"))));
}

/// Uses the smallest unit in which the size rounds to less than 10,240.
fn pretty_size(bytes: i128) -> String {
    let rounded = |power: usize| (2 * bytes / (1 << (10 * power)) + bytes.signum()) / 2;
    let power = (0..5).find(|&power| rounded(power).abs() < 10_240).unwrap_or(5);
    format!("{} {}", rounded(power), ["bytes", "kB", "MB", "GB", "TB", "PB"][power])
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
    c.each(|row| {
        let spelled = c.arguments[0].get(row).as_bool().map(|value| value.to_string());
        Ok(quote_literal(spelled.or_else(|| text_of(c, &c.arguments[0], row))))
    })
}

fn format(c: &Call) -> Result<Column> {
    c.each(|row| c.text(0, row).map(|template| fill(c, row, template)).transpose())
}

/// Expands each `%[position$][-][width]type` of a template.
fn fill(c: &Call, row: usize, mut template: &str) -> Result<String> {
    let number = |digits: &str| crate::scalar::integer::parse(crate::Type::Int4, digits);
    let mut result = String::new();
    let mut position = 0;
    while let Some((literal, specifier)) = template.split_once('%') {
        result += literal;
        if let Some(rest) = specifier.strip_prefix('%') {
            result.push('%');
            template = rest;
            continue;
        }
        let (digits, rest) = split_while(specifier, u8::is_ascii_digit);
        let explicit = rest.strip_prefix('$').filter(|_| !digits.is_empty());
        position = if explicit.is_some() { number(digits)? } else { position + 1 };
        let (flags, rest) = split_while(explicit.unwrap_or(specifier), |&byte| byte == b'-');
        let (width, rest) = split_while(rest, u8::is_ascii_digit);
        let argument = c.arguments.get(position as usize).filter(|_| position > 0);
        let argument = argument
            .ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "too few arguments for format()"))?;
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
            (Some(b'*'), _) => {
                return Err(Error::unsupported("a width from an argument of format()"));
            }
            _ => bail!(INVALID_PARAMETER_VALUE, "unrecognized format() type specifier"),
        };
        let width = if width.is_empty() { 0 } else { number(width)? };
        result += &pad(&text, width.max(text.chars().count() as i64), " ", flags.is_empty())?;
        check_size(result.len())?;
        template = &rest[1..];
    }
    Ok(result + template)
}
