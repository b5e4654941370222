//! The regular expression operators and functions.

mod ambiguity;
mod matcher;
mod positional;
mod translate;

use crate::function::registry::Registry;
use crate::function::{Call, listed};
use crate::scalar::array::Array;
use crate::{Column, Result, Type};
use matcher::Regex;
use translate::from_similar;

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
        each_row(c, 2, |text, regex, _| regex.substring(text))
    });
    r.scalar("substring(text, text, text) text", |c| {
        c.map3(|text, pattern, escape| {
            Regex::new(&from_similar(pattern, escape)?, "")?.substring(text)
        })
    });
    positional::register(r);
    for flags in ["", ", text"] {
        r.scalar(&format!("regexp_like(text, text{flags}) bool"), |c| {
            each_row(c, 2, |text, regex, _| Ok(regex.once()?.is_match(text)))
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
        r.set(&format!("regexp_matches(text, text{flags}) _text"), |c| {
            let (text, regex) = (c.text(0), Regex::new(c.text(1), c.text(2))?);
            listed(regex.wanted(text).map(|span| Ok(regex.group_array(text, span)?.into())))
        });
        r.set(&format!("regexp_split_to_table(text, text{flags}) text"), |c| {
            let regex = Regex::new(c.text(1), c.text(2))?;
            listed(regex.once()?.split(c.text(0)).map(|part| Ok(part.into())))
        });
        r.scalar(&format!("regexp_replace(text, text, text{flags}) text"), |c| {
            each_row(c, 3, |text, regex, row| {
                regex.replace(text, regex.wanted(text), string(c, 2, row))
            })
        });
    }
}

fn string<'a>(c: &Call<'a>, argument: usize, row: usize) -> &'a str {
    c.text(argument, row).unwrap_or("")
}

fn test(c: &Call, flags: &str, wanted: bool) -> Result<Column> {
    let mut last = Last::default();
    c.map2(|text: &str, pattern| Ok(last.regex(pattern, flags)?.is_match(text) == wanted))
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
