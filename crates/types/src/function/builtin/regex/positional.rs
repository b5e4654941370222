//! The functions that start at a given character, and may pick one of the matches.

use regex_automata::Span;

use super::matcher::Regex;
use super::{each_row, string};
use crate::function::Call;
use crate::function::registry::Registry;
use crate::scalar::text::char_offset;
use crate::{Column, Result};

pub fn register(r: &mut Registry) {
    let mut with_optional =
        |name: &str, required: usize, parameters: &[&str], result: &str, kernel| {
            for count in required..=parameters.len() {
                r.scalar(&format!("{name}({}) {result}", parameters[..count].join(", ")), kernel);
            }
        };
    let (text, int) = ("text", "int4");
    with_optional("regexp_count", 2, &[text, text, int, text], int, count);
    with_optional("regexp_instr", 2, &[text, text, int, int, int, text, int], int, position);
    with_optional("regexp_substr", 2, &[text, text, int, int, text, int], text, substring);
    with_optional("regexp_replace", 4, &[text, text, text, int, int, text], text, replace);
}

/// An integer argument, which may be left out to mean the least that it can be.
fn at_least(c: &Call, argument: usize, row: usize, least: i64, name: &str) -> Result<usize> {
    match c.arguments.get(argument).and_then(|column| column.get(row).as_int()).unwrap_or(least) {
        value if value < least => {
            bail!(INVALID_PARAMETER_VALUE, "invalid value for parameter \"{name}\": {value}")
        }
        value => Ok(value as usize),
    }
}

/// The matches from the character on that the argument `start` gives.
fn matches(
    c: &Call,
    start: usize,
    row: usize,
    regex: &Regex,
) -> Result<impl Iterator<Item = Span>> {
    let (text, skipped) = (string(c, 0, row), at_least(c, start, row, 1, "start")? - 1);
    let is_within = skipped == 0 || text.chars().nth(skipped - 1).is_some();
    Ok(regex.matches_from(text, char_offset(text, skipped)).take_while(move |_| is_within))
}

/// The wanted group, of which the number is the argument `group`, of the wanted match.
fn chosen(c: &Call, group: usize, row: usize, regex: &Regex) -> Result<Option<Span>> {
    let (n, group) = (at_least(c, 3, row, 1, "n")?, at_least(c, group, row, 0, "subexpr")?);
    let found = matches(c, 2, row, regex.once()?)?.nth(n - 1);
    found.map_or(Ok(None), |span| regex.group(string(c, 0, row), span, group))
}

fn count(c: &Call) -> Result<Column> {
    each_row(c, 3, |_, regex, row| Ok(matches(c, 2, row, regex.once()?)?.count() as i64))
}

fn position(c: &Call) -> Result<Column> {
    each_row(c, 5, |text, regex, row| {
        let wants_end = match at_least(c, 4, row, 0, "endoption")? {
            option @ 2.. => bail!(
                INVALID_PARAMETER_VALUE,
                "invalid value for parameter \"endoption\": {option}"
            ),
            option => option == 1,
        };
        let offset =
            chosen(c, 6, row, regex)?.map(|span| if wants_end { span.end } else { span.start });
        Ok(offset.map_or(0, |offset| text[..offset].chars().count() as i64 + 1))
    })
}

fn substring(c: &Call) -> Result<Column> {
    each_row(c, 4, |text, regex, row| Ok(chosen(c, 5, row, regex)?.map(|span| &text[span])))
}

/// Replaces the first match, the one that is numbered or, for the number 0, all.
fn replace(c: &Call) -> Result<Column> {
    each_row(c, 5, |text, regex, row| {
        let n = if c.arguments.len() > 4 { at_least(c, 4, row, 0, "n")? } else { 1 };
        let spans = matches(c, 3, row, regex)?.skip(n.saturating_sub(1));
        regex.replace(text, spans.take(if n == 0 { usize::MAX } else { 1 }), string(c, 2, row))
    })
}
