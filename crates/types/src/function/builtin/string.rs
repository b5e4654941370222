//! String functions. Positions count characters from 1, and only ASCII letters have case.

use std::collections::HashMap;
use std::ops::Range;

use crate::cast::cast_to_text;
use crate::function::Call;
use crate::function::registry::Registry;
use crate::scalar::text::{char_offset, check_size, join, unpad};
use crate::{Column, Result, Type};

pub fn register(r: &mut Registry) {
    r.scalar("||(text, text) text", |c| c.map2(|a: &str, b: &str| Ok([a, b].concat())));
    r.scalar("||(text, anynonarray) text", concatenate_any).stable();
    r.scalar("||(anynonarray, text) text", concatenate_any).stable();

    r.scalar("length char_length character_length(text) int4", |c| c.map1(|s| Ok(length(s))));
    r.scalar("length char_length character_length(bpchar) int4", |c| {
        c.map1(|s| Ok(length(unpad(s))))
    });
    for ty in ["text", "bpchar"] {
        r.scalar(&format!("octet_length({ty}) int4"), |c| c.map1(|s: &str| Ok(s.len() as i64)));
    }
    r.scalar("bit_length(text) int4", |c| c.map1(|s: &str| Ok(8 * s.len() as i64)));

    r.scalar("lower(text) text", |c| c.map1(|s: &str| Ok(s.to_ascii_lowercase())));
    r.scalar("upper(text) text", |c| c.map1(|s: &str| Ok(s.to_ascii_uppercase())));
    r.scalar("initcap(text) text", |c| c.map1(|s| Ok(capitalize(s))));
    r.scalar("reverse(text) text", |c| c.map1(|s: &str| Ok(s.chars().rev().collect::<String>())));
    r.scalar("ascii(text) int4", |c| {
        c.map1(|s: &str| Ok(s.chars().next().map_or(0, |c| c as i64)))
    });
    r.scalar("chr(int4) text", |c| c.map1(character));

    r.scalar("substring substr(text, int4) text", |c| c.map2(|s, from| substring(s, from, None)));
    r.scalar("substring substr(text, int4, int4) text", |c| {
        c.map3(|s, from, n| substring(s, from, Some(n)))
    });
    r.scalar("left(text, int4) text", |c| c.map2(|s: &str, n: i64| Ok(cut(s, n, n < 0).0)));
    r.scalar("right(text, int4) text", |c| c.map2(|s: &str, n: i64| Ok(cut(s, n, n >= 0).1)));
    r.scalar("overlay(text, text, int4) text", |c| {
        c.map3(|s, new, at| overlay(s, new, at, length(new)))
    });
    r.scalar("overlay(text, text, int4, int4) text", |c| c.map4(overlay));
    r.scalar("position strpos(text, text) int4", |c| {
        c.map2(|s: &str, part: &str| Ok(s.find(part).map_or(0, |offset| length(&s[..offset]) + 1)))
    });
    r.scalar("starts_with ^@(text, text) bool", |c| {
        c.map2(|s: &str, start: &str| Ok(s.starts_with(start)))
    });
    r.scalar("split_part(text, text, int4) text", |c| c.map3(split_part));

    r.scalar("btrim(text) text", |c| c.map1(|s: &str| Ok(s.trim_matches(' '))));
    r.scalar("ltrim(text) text", |c| c.map1(|s: &str| Ok(s.trim_start_matches(' '))));
    r.scalar("rtrim(text) text", |c| c.map1(|s| Ok(unpad(s))));
    r.scalar("btrim(text, text) text", |c| {
        c.map2(|s: &str, set: &str| Ok(s.trim_matches(|c| set.contains(c))))
    });
    r.scalar("ltrim(text, text) text", |c| {
        c.map2(|s: &str, set: &str| Ok(s.trim_start_matches(|c| set.contains(c))))
    });
    r.scalar("rtrim(text, text) text", |c| {
        c.map2(|s: &str, set: &str| Ok(s.trim_end_matches(|c| set.contains(c))))
    });
    r.scalar("lpad(text, int4) text", |c| c.map2(|s, width| pad(s, width, " ", true)));
    r.scalar("rpad(text, int4) text", |c| c.map2(|s, width| pad(s, width, " ", false)));
    r.scalar("lpad(text, int4, text) text", |c| c.map3(|s, width, fill| pad(s, width, fill, true)));
    r.scalar("rpad(text, int4, text) text", |c| {
        c.map3(|s, width, fill| pad(s, width, fill, false))
    });

    r.scalar("repeat(text, int4) text", |c| {
        c.map2(|s, times: i64| repeat(s, times.max(0) as usize))
    });
    r.scalar("replace(text, text, text) text", |c| c.map3(|s, from, to| join(split(s, from), to)));
    r.scalar("translate(text, text, text) text", |c| {
        c.map3(|s, from, to| Ok(translate(s, from, to)))
    });
}

fn concatenate_any(c: &Call) -> Result<Column> {
    c.map2(|a, b| Ok(cast_to_text(c.ty(0), a, c.context) + &cast_to_text(c.ty(1), b, c.context)))
}

fn length(text: &str) -> i64 {
    text.chars().count() as i64
}

fn capitalize(text: &str) -> String {
    let mut in_word = false;
    let recase = |c: char| {
        let follows_word = std::mem::replace(&mut in_word, c.is_ascii_alphanumeric());
        if follows_word { c.to_ascii_lowercase() } else { c.to_ascii_uppercase() }
    };
    text.chars().map(recase).collect()
}

fn character(code: i64) -> Result<String> {
    if code < 0 {
        bail!(INVALID_PARAMETER_VALUE, "character number must be positive");
    }
    let found = char::from_u32(code as u32).filter(|&c| c != '\0').map(String::from);
    found.ok_or_else(|| error!(PROGRAM_LIMIT_EXCEEDED, "character {code} is not permitted in text"))
}

/// The positions, counted from 0, that `substring` asks for.
pub fn substring_range(from: i64, count: Option<i64>) -> Result<Range<usize>> {
    let end = match count {
        Some(..0) => bail!(SUBSTRING_ERROR, "negative substring length not allowed"),
        Some(count) => (from - 1 + count).max(0) as usize,
        None => usize::MAX,
    };
    Ok((from - 1).max(0) as usize..end)
}

fn substring(text: &str, from: i64, count: Option<i64>) -> Result<&str> {
    let range = substring_range(from, count)?;
    let rest = &text[char_offset(text, range.start)..];
    Ok(&rest[..char_offset(rest, range.len())])
}

/// Splits `count` characters, whatever its sign, from the start or from the end.
fn cut(text: &str, count: i64, from_end: bool) -> (&str, &str) {
    let chars = if from_end { (length(text) - count.abs()).max(0) } else { count.abs() };
    text.split_at(char_offset(text, chars as usize))
}

fn overlay(text: &str, new: &str, at: i64, count: i64) -> Result<String> {
    let before = substring(text, 1, Some(at - 1))?;
    let resume = crate::scalar::integer::check(Type::Int4, Some(at + count))?;
    Ok([before, new, substring(text, resume, None)?].concat())
}

/// Splits at a delimiter, of which an empty one is never found.
pub fn split<'a>(text: &'a str, delimiter: &'a str) -> impl Iterator<Item = &'a str> + Clone {
    text.splitn(if delimiter.is_empty() { 1 } else { usize::MAX }, delimiter)
}

fn split_part<'a>(text: &'a str, delimiter: &'a str, position: i64) -> Result<&'a str> {
    let mut parts = split(text, delimiter);
    let index = match position {
        0 => bail!(INVALID_PARAMETER_VALUE, "field position must not be zero"),
        1.. => position - 1,
        _ => parts.clone().count() as i64 + position,
    };
    Ok(index.try_into().ok().and_then(|index| parts.nth(index)).unwrap_or(""))
}

fn repeat(text: &str, times: usize) -> Result<String> {
    check_size(text.len().saturating_mul(times))?;
    Ok(text.repeat(times))
}

pub fn pad(text: &str, width: i64, fill: &str, left: bool) -> Result<String> {
    let kept = cut(text, width.max(0), false).0;
    let missing = (width - length(kept)).max(0);
    let padding = match length(fill) {
        0 => String::new(),
        each => repeat(fill, (missing / each) as usize)? + cut(fill, missing % each, false).0,
    };
    Ok(if left { padding + kept } else { [kept, &padding].concat() })
}

fn translate(text: &str, from: &str, to: &str) -> String {
    let mut targets = to.chars();
    let mut table = HashMap::new();
    for c in from.chars() {
        table.entry(c).or_insert(targets.next());
    }
    text.chars().filter_map(|c| table.get(&c).copied().unwrap_or(Some(c))).collect()
}
