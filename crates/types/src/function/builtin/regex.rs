//! The regular expression operators and functions.
//!
//! A match starts and ends where PostgreSQL's does. Where it can be divided among the groups in
//! several ways, earlier alternatives win, whereas PostgreSQL prefers longer ones.

use std::cell::OnceCell;
use std::iter::successors;

use regex_automata::util::captures::Captures;
use regex_automata::{Anchored, Input, MatchKind, Span, meta};

use super::regex_syntax::{Flags, Translation, from_similar, invalid, translate};
use crate::function::registry::Registry;
use crate::function::{Call, Values};
use crate::scalar::array::{Array, MAX_ELEMENTS, check_count};
use crate::scalar::text::check_size;
use crate::{Column, Result, Type, Value};

pub fn register(r: &mut Registry) {
    for ty in ["text", "bpchar", "name"] {
        r.scalar(&format!("~({ty}, text) bool"), |c| test(c, "", true));
        r.scalar(&format!("!~({ty}, text) bool"), |c| test(c, "", false));
        r.scalar(&format!("~*({ty}, text) bool"), |c| test(c, "i", true));
        r.scalar(&format!("!~*({ty}, text) bool"), |c| test(c, "i", false));
    }
    r.scalar("similar_to_escape(text) text", |c| c.map1(|pattern| from_similar(pattern, "\\")));
    r.scalar("similar_to_escape(text, text) text", |c| c.map2(from_similar));
    r.scalar("substring(text, text) text", |c| {
        each_row(c, 2, |text, regex, _| Ok(regex.substring(text)))
    });
    r.scalar("substring(text, text, text) text", |c| {
        c.map3(|text, pattern, escape| {
            Ok(Regex::new(&from_similar(pattern, escape)?, "")?.substring(text))
        })
    });
    r.scalar("regexp_count(text, text) int4", |c| {
        each_row(c, 2, |text, regex, _| Ok(regex.matches(text).count() as i64))
    });
    for flags in ["", ", text"] {
        r.scalar(&format!("regexp_like(text, text{flags}) bool"), |c| {
            each_row(c, 2, |text, regex, _| Ok(regex.once()?.first.is_match(text)))
        });
        r.scalar(&format!("regexp_match(text, text{flags}) _text"), |c| {
            each_row(c, 2, |text, regex, _| {
                regex
                    .once()?
                    .matches(text)
                    .next()
                    .map(|span| regex.group_array(text, span))
                    .transpose()
            })
        });
        r.scalar(&format!("regexp_split_to_array(text, text{flags}) _text"), |c| {
            each_row(c, 2, |text, regex, _| Array::collect(Type::Text, regex.once()?.split(text)))
        });
        r.set(&format!("regexp_matches(text, text{flags}) _text"), |_, arguments, _| {
            set(arguments, |text, regex| {
                regex
                    .wanted(text)
                    .take(MAX_ELEMENTS + 1)
                    .map(|span| Ok(regex.group_array(text, span)?.into()))
                    .collect()
            })
        });
        r.set(&format!("regexp_split_to_table(text, text{flags}) text"), |_, arguments, _| {
            set(arguments, |text, regex| {
                Ok(regex.once()?.split(text).take(MAX_ELEMENTS + 1).map(Value::from).collect())
            })
        });
        r.scalar(&format!("regexp_replace(text, text, text{flags}) text"), |c| {
            each_row(c, 3, |text, regex, row| regex.replace(text, string(c, 2, row)))
        });
    }
}

fn set(arguments: &[Value], compute: fn(&str, &Regex) -> Result<Vec<Value>>) -> Result<Values> {
    let string = |at: usize| arguments.get(at).and_then(Value::as_str).unwrap_or("");
    let values = compute(string(0), &Regex::new(string(1), string(2))?)?;
    check_count(values.len())?;
    Ok(Box::new(values.into_iter().map(Ok)))
}

fn string<'a>(c: &Call<'a>, argument: usize, row: usize) -> &'a str {
    c.arguments.get(argument).and_then(|column| column.get(row).as_str()).unwrap_or("")
}

fn test(c: &Call, flags: &str, wanted: bool) -> Result<Column> {
    let mut last = Last::default();
    c.map2(|text: &str, pattern| Ok(last.regex(pattern, flags)?.first.is_match(text) == wanted))
}

/// Runs a function whose arguments are a text, a pattern and, perhaps, flags at `flags`.
fn each_row<'a, R: crate::column::Output>(
    c: &Call<'a>,
    flags: usize,
    compute: impl Fn(&'a str, &Regex, usize) -> Result<R>,
) -> Result<Column> {
    let mut last = Last::default();
    c.each(|row| {
        compute(string(c, 0, row), last.regex(string(c, 1, row), string(c, flags, row))?, row)
    })
}

/// The expression of the previous row, which is usually that of the next.
#[derive(Default)]
struct Last<'a>(Option<((&'a str, &'a str), Regex)>);

impl<'a> Last<'a> {
    fn regex(&mut self, pattern: &'a str, flags: &'a str) -> Result<&Regex> {
        let entry = match self.0.take() {
            Some(entry) if entry.0 == (pattern, flags) => entry,
            _ => ((pattern, flags), Regex::new(pattern, flags)?),
        };
        Ok(&self.0.insert(entry).1)
    }
}

struct Regex {
    translation: Translation,
    global: bool,
    /// Finds where a match starts.
    first: meta::Regex,
    /// Finds every place where it could end. Tests for a match never need it.
    all: OnceCell<meta::Regex>,
}

impl Regex {
    fn new(pattern: &str, flags: &str) -> Result<Regex> {
        let flags = Flags::default().with(flags)?;
        let translation = translate(pattern, flags)?;
        let first = meta::Regex::new(&translation.pattern).map_err(|cause| {
            invalid(if cause.size_limit().is_some() {
                "it is too complex"
            } else {
                "it is malformed"
            })
        })?;
        Ok(Regex { translation, global: flags.global, first, all: OnceCell::new() })
    }

    /// For the functions that look only for the first match.
    fn once(&self) -> Result<&Regex> {
        if self.global {
            bail!(INVALID_PARAMETER_VALUE, "this function does not support the \"global\" option");
        }
        Ok(self)
    }

    fn groups(&self) -> usize {
        self.first.captures_len() - 1
    }

    fn all(&self) -> &meta::Regex {
        self.all.get_or_init(|| {
            let config = meta::Config::new().match_kind(MatchKind::All).nfa_size_limit(None);
            let built = meta::Builder::new().configure(config).build(&self.translation.pattern);
            built.expect("the same pattern was compiled before")
        })
    }

    fn find(&self, text: &str, from: usize) -> Option<Span> {
        let start = self.first.find(Input::new(text).range(from..))?.start();
        let shortest = self.translation.longest == Some(false);
        let input = Input::new(text).range(start..).anchored(Anchored::Yes).earliest(shortest);
        Some(Span { start, end: self.all().search_half(&input)?.offset() })
    }

    fn matches(&self, text: &str) -> impl Iterator<Item = Span> {
        successors(self.find(text, 0), move |previous| {
            let step = if previous.is_empty() {
                text[previous.end..].chars().next()?.len_utf8()
            } else {
                0
            };
            self.find(text, previous.end + step)
        })
    }

    fn captures(&self, text: &str, span: Span) -> Captures {
        let mut captures = self.all().create_captures();
        self.all()
            .search_captures(&Input::new(text).span(span).anchored(Anchored::Yes), &mut captures);
        captures
    }

    /// The first group of the first match, or the whole if there are no groups.
    fn substring<'a>(&self, text: &'a str) -> Option<&'a str> {
        Some(&text[self.captures(text, self.find(text, 0)?).get_group(self.groups().min(1))?])
    }

    /// The first match or, with the flag `g`, all of them.
    fn wanted(&self, text: &str) -> impl Iterator<Item = Span> {
        self.matches(text).take(if self.global { usize::MAX } else { 1 })
    }

    /// A `text[]` of the groups of a match, or of the whole if there are none.
    fn group_array(&self, text: &str, span: Span) -> Result<Vec<u8>> {
        let captures = self.captures(text, span);
        Array::collect(
            Type::Text,
            captures.iter().skip(self.groups().min(1)).map(|group| group.map(|span| &text[span])),
        )
    }

    /// An empty match does not split at either end, or just after another match.
    fn split<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str> {
        let mut from = 0;
        self.matches(text).map(Some).chain([None]).filter_map(move |found| match found {
            Some(span) if span.start == text.len() || span.end <= from => None,
            Some(span) => Some(&text[std::mem::replace(&mut from, span.end)..span.start]),
            None => Some(&text[from..]),
        })
    }

    fn replace(&self, text: &str, replacement: &str) -> Result<String> {
        let mut result = String::new();
        let mut copied = 0;
        for span in self.wanted(text) {
            result += &text[copied..span.start];
            copied = span.end;
            let captures = OnceCell::new();
            let mut rest = replacement;
            while let Some((literal, escaped)) = rest.split_once('\\') {
                result += literal;
                let (piece, width) = match escaped.as_bytes().first() {
                    Some(digit @ b'1'..=b'9') => {
                        let captures = captures.get_or_init(|| self.captures(text, span));
                        (
                            captures
                                .get_group((digit - b'0').into())
                                .map_or("", |group| &text[group]),
                            1,
                        )
                    }
                    Some(b'&') => (&text[span], 1),
                    next => ("\\", usize::from(next == Some(&b'\\'))),
                };
                result += piece;
                check_size(result.len())?;
                rest = &escaped[width..];
            }
            result += rest;
            check_size(result.len())?;
        }
        Ok(result + &text[copied..])
    }
}
