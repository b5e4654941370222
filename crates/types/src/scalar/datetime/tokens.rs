//! Splits the text of a date, time or interval into fields, as PostgreSQL does.

use super::calendar::{DAY_NAMES, MONTH_NAMES};
use super::{HOUR, MINUTE, SECOND};
use crate::scalar::text::{is_space, split_while};
use crate::{Error, Type};

const MAX_TOKENS: usize = 25;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// Digits, perhaps with a fraction.
    Number(&'a str),
    /// Digits and colons.
    Time(&'a str),
    /// Parts joined by `-`, `/` or `.`: a date, or the name of a zone.
    Joined(&'a str),
    /// A number, time or word after a sign, and whether that is a minus.
    Signed(bool, &'a str),
    Word(&'a str),
}

/// Why input was refused.
pub enum Refusal {
    Syntax,
    FieldRange,
    IntervalRange,
    OffsetRange,
    Other(Error),
}

pub type Parsed<T> = Result<T, Refusal>;

impl Refusal {
    pub fn explain(self, ty: Type, input: &str) -> Error {
        match self {
            Refusal::Syntax => {
                let name = if ty == Type::Timestamptz { &ty.to_string() } else { ty.name() };
                error!(INVALID_DATETIME_FORMAT, "invalid input syntax for type {name}: \"{input}\"")
            }
            Refusal::FieldRange if ty != Type::Interval => {
                error!(DATETIME_FIELD_OVERFLOW, "date/time field value out of range: \"{input}\"")
            }
            Refusal::FieldRange | Refusal::IntervalRange => {
                error!(INTERVAL_FIELD_OVERFLOW, "interval field value out of range: \"{input}\"")
            }
            Refusal::OffsetRange => error!(
                INVALID_TIME_ZONE_DISPLACEMENT_VALUE,
                "time zone displacement out of range: \"{input}\""
            ),
            Refusal::Other(error) => error,
        }
    }
}

/// The text must be in lower case.
pub fn tokenize(mut text: &str) -> Parsed<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    while let Some(&first) = text.as_bytes().first() {
        let (token, rest) = match first {
            b'0'..=b'9' | b'.' => numeric_token(text),
            b'a'..=b'z' => word_token(text),
            b'+' | b'-' => {
                let text = text[1..].trim_start_matches(is_space);
                let (body, rest) = match text.as_bytes().first() {
                    Some(b'0'..=b'9') => {
                        split_while(text, |b| b.is_ascii_digit() || b":.-".contains(b))
                    }
                    Some(b'a'..=b'z') => split_while(text, u8::is_ascii_alphabetic),
                    _ => return Err(Refusal::Syntax),
                };
                (Token::Signed(first == b'-', body), rest)
            }
            _ if first.is_ascii_punctuation() || is_space(first.into()) => {
                text = &text[1..];
                continue;
            }
            _ => return Err(Refusal::Syntax),
        };
        if tokens.len() == MAX_TOKENS {
            return Err(Refusal::Syntax);
        }
        tokens.push(token);
        text = rest;
    }
    Ok(tokens)
}

fn numeric_token(text: &str) -> (Token<'_>, &str) {
    let (digits, rest) = split_while(text, u8::is_ascii_digit);
    match *rest.as_bytes() {
        [b':', ..] => {
            let (time, rest) = split_while(text, |b| b.is_ascii_digit() || b":.".contains(b));
            (Token::Time(time), rest)
        }
        [joint @ (b'-' | b'/' | b'.'), ref after @ ..] => {
            let numeric = digits.is_empty() || after.first().is_some_and(u8::is_ascii_digit);
            let (all, rest) = split_while(text, |&b| {
                b == joint || b.is_ascii_digit() || !numeric && b.is_ascii_alphabetic()
            });
            let is_number = numeric && all.matches('.').count() == 1;
            (if is_number { Token::Number(all) } else { Token::Joined(all) }, rest)
        }
        _ => (Token::Number(digits), rest),
    }
}

fn word_token(text: &str) -> (Token<'_>, &str) {
    let (word, rest) = split_while(text, u8::is_ascii_alphabetic);
    const KEYWORDS: &str = "t j y m d h s am pm ad bc at on now today tomorrow yesterday epoch";
    let is_keyword = || {
        KEYWORDS.split(' ').any(|known| known == word) || month(word).is_some() || is_weekday(word)
    };
    match rest.as_bytes() {
        [b'+' | b'0'..=b'9', ..] if is_keyword() => (Token::Word(word), rest),
        [b'-' | b'/' | b'.' | b'+' | b'0'..=b'9', ..] => {
            let (all, rest) =
                split_while(text, |b| b.is_ascii_alphanumeric() || b"+-/_.:".contains(b));
            (Token::Joined(all), rest)
        }
        _ => (Token::Word(word), rest),
    }
}

/// Whether a word is a name, or its first three letters.
fn is_name(word: &str, name: &str) -> bool {
    word.eq_ignore_ascii_case(name) || word.eq_ignore_ascii_case(&name[..3])
}

pub fn is_weekday(word: &str) -> bool {
    matches!(word, "tues" | "weds" | "thur" | "thurs")
        || DAY_NAMES.iter().any(|name| is_name(word, name))
}

pub fn month(word: &str) -> Option<i64> {
    let word = if word == "sept" { "sep" } else { word };
    (1..).zip(MONTH_NAMES).find(|(_, name)| is_name(word, name)).map(|(month, _)| month)
}

/// Reads unsigned digits, of which there may be none.
pub fn digits(text: &str) -> Parsed<i64> {
    match text {
        "" => Ok(0),
        _ if !text.bytes().all(|byte| byte.is_ascii_digit()) => Err(Refusal::Syntax),
        _ => text.parse().map_err(|_| Refusal::FieldRange),
    }
}

/// Splits a number into its whole digits and its fraction.
pub fn split_fraction(text: &str) -> Parsed<(&str, f64)> {
    match text.split_at(text.find('.').unwrap_or(text.len())) {
        (whole, "" | ".") => Ok((whole, 0.0)),
        (whole, fraction) => Ok((whole, fraction.parse().map_err(|_| Refusal::Syntax)?)),
    }
}

pub fn fraction_micros(fraction: f64) -> i64 {
    (fraction * SECOND as f64).round_ties_even() as i64
}

/// Reads `h:m`, `h:m:s` or `m:s.f` as hours and the microseconds after them. With
/// `minutes_first`, two plain numbers are minutes and seconds.
pub fn clock(text: &str, minutes_first: bool) -> Parsed<(i64, i64)> {
    let (whole, fraction) = split_fraction(text)?;
    let mut parts = whole.splitn(3, ':').map(digits);
    let mut next = || parts.next().transpose();
    let (hours, minutes, seconds) = match (next()?, next()?, next()?) {
        (Some(hours), Some(minutes), Some(seconds)) => (hours, minutes, seconds),
        (Some(minutes), Some(seconds), _) if minutes_first || whole != text => {
            (0, minutes, seconds)
        }
        (Some(hours), Some(minutes), _) => (hours, minutes, 0),
        _ => return Err(Refusal::Syntax),
    };
    if minutes >= HOUR / MINUTE || seconds > 60 {
        return Err(Refusal::FieldRange);
    }
    Ok((hours, minutes * MINUTE + seconds * SECOND + fraction_micros(fraction)))
}
