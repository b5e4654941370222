//! Input through a template, which is as lax about separators and missing fields as PostgreSQL's.

use std::collections::HashMap;

use super::calendar::{DAY_NAMES, MONTH_NAMES};
use super::template::{Field, Part, Template, refuse};
use super::{Date, HOUR, MINUTE, SECOND, round_seconds};
use crate::scalar::text::{is_space, split_sign, split_while};
use crate::{Error, Result};

struct Scanner<'a> {
    rest: &'a str,
    /// Separators of the input that were skipped, less those of the template that matched none.
    surplus: isize,
    /// The character that was skipped last.
    previous: Option<char>,
    values: HashMap<&'static str, i64>,
}

fn is_separator(c: char) -> bool {
    c.is_ascii_punctuation() || is_space(c)
}

/// The digits of each pattern that is read as a number without a sign.
fn width(pattern: &str) -> Option<usize> {
    Some(match pattern {
        "YYYY" | "IYYY" => 4,
        "DDD" | "MS" => 3,
        "YY" | "MM" | "DD" | "IW" | "HH" | "HH12" | "HH24" | "MI" | "SS" | "TZM" => 2,
        "ID" | "Q" => 1,
        "US" => 6,
        _ => pattern.strip_prefix("FF")?.parse().ok()?,
    })
}

fn invalid(pattern: &str) -> Error {
    error!(INVALID_DATETIME_FORMAT, "invalid or conflicting value for \"{pattern}\"")
}

impl Scanner<'_> {
    fn skip_one(&mut self, test: impl Fn(char) -> bool) -> bool {
        self.previous = self.rest.chars().next().filter(|&c| test(c));
        self.rest = &self.rest[self.previous.map_or(0, char::len_utf8)..];
        self.previous.is_some()
    }

    fn skip_spaces(&mut self) {
        while self.rest.starts_with(is_space) {
            self.surplus += isize::from(self.skip_one(is_space));
        }
    }

    fn word<'w>(&mut self, field: Field, words: impl IntoIterator<Item = &'w str>) -> Result<i64> {
        let starts = |word: &str| {
            self.rest.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
        };
        let (index, word) = (0..)
            .zip(words)
            .find(|(_, word)| starts(word))
            .ok_or_else(|| invalid(field.pattern))?;
        self.rest = &self.rest[word.len()..];
        Ok(index)
    }

    /// Reads a number and counts its characters. It must fill its width if another follows at once.
    fn number(&mut self, field: Field, is_delimited: bool) -> Result<(i64, usize)> {
        let width = match field.pattern {
            "TZH" => 2,
            pattern => width(pattern).ok_or_else(|| refuse(pattern))?,
        };
        let window = if is_delimited { Some(self.rest) } else { self.rest.get(..width) };
        let window = window.ok_or_else(|| invalid(field.pattern))?;
        let len = window.len() - split_while(split_sign(window).1, u8::is_ascii_digit).1.len();
        let (number, rest) = self.rest.split_at(len);
        if !number.ends_with(|c: char| c.is_ascii_digit()) || !is_delimited && len < width {
            return Err(invalid(field.pattern));
        }
        self.rest = rest;
        let value = number.parse::<i32>().map_err(|_| {
            error!(
                DATETIME_FIELD_OVERFLOW,
                "value for \"{}\" in source string is out of range", field.pattern
            )
        })?;
        if field.ordinal.is_some() {
            (0..2).for_each(|_| _ = self.skip_one(|_| true));
        }
        Ok((value.into(), len))
    }

    fn field(&mut self, field: Field, is_delimited: bool) -> Result<()> {
        let abbreviated = |name: &'static str| {
            if field.pattern.len() <= 3 && field.pattern != "DAY" { &name[..3] } else { name }
        };
        let (slot, value) = match field.pattern {
            "MONTH" | "MON" => ("MM", self.word(field, MONTH_NAMES.map(abbreviated))? + 1),
            "DAY" | "DY" => ("D", self.word(field, DAY_NAMES.map(abbreviated))?),
            "AM" | "PM" => ("PM", self.word(field, ["AM", "PM"])?),
            "A.M." | "P.M." => ("PM", self.word(field, ["A.M.", "P.M."])?),
            "AD" | "BC" => ("BC", self.word(field, ["AD", "BC"])?),
            "YY" => match self.number(field, is_delimited)? {
                (year @ ..70, ..4) | (year @ 100..520, ..4) => ("YYYY", year + 2000),
                (year @ ..100, ..4) => ("YYYY", year + 1900),
                (year, len) => ("YYYY", year + if len < 4 { 1000 } else { 0 }),
            },
            "HH" | "HH12" => {
                self.values.insert("HH12", 1);
                ("HH24", self.number(field, is_delimited)?.0)
            }
            "MS" | "US" | "FF1" | "FF2" | "FF3" | "FF4" | "FF5" | "FF6" => {
                let (slot, digits): (_, usize) =
                    if field.pattern == "MS" { ("MS", 3) } else { ("US", 6) };
                let (value, len) = self.number(field, is_delimited)?;
                let value = value * 10i64.pow(digits.saturating_sub(len) as u32);
                let kept = field.pattern.strip_prefix("FF").and_then(|kept| kept.parse().ok());
                (slot, round_seconds(value, kept.unwrap_or(6)))
            }
            "TZH" => {
                // A minus may already have been skipped as a separator.
                let skipped_minus = self.surplus > 0 && self.previous == Some('-');
                let has_sign = self.skip_one(|c| c == '+' || c == '-');
                let negative = if has_sign { self.previous == Some('-') } else { skipped_minus };
                self.values.insert("sign", if negative { -1 } else { 1 });
                ("TZH", self.number(field, is_delimited)?.0)
            }
            pattern => (pattern, self.number(field, is_delimited)?.0),
        };
        match self.values.insert(slot, value) {
            Some(earlier) if earlier != 0 && earlier != value => Err(invalid(field.pattern)),
            _ => Ok(()),
        }
    }
}

impl Template {
    /// Gives a date, a time of day and, if the template has one, an offset from UTC.
    pub fn parse(&self, input: &str) -> Result<(Date, i64, Option<i64>)> {
        let mut scanner =
            Scanner { rest: input, surplus: 0, previous: None, values: HashMap::new() };
        for (index, part) in self.0.iter().enumerate() {
            if scanner.rest.is_empty() {
                break;
            }
            if index == 0 || matches!(part, Part::Field(_)) {
                scanner.skip_spaces();
            }
            match *part {
                Part::Literal(c) if is_separator(c) => {
                    scanner.surplus += isize::from(scanner.skip_one(is_separator)) - 1;
                }
                Part::Literal(_) if scanner.surplus > 0 => scanner.surplus -= 1,
                Part::Literal(_) => _ = scanner.skip_one(|_| true),
                Part::Field(field) => {
                    let is_delimited = field.compact
                        || field.ordinal.is_some()
                        || !self.starts_with_digit(index + 1);
                    scanner.field(field, is_delimited)?;
                    scanner.surplus = 0;
                    scanner.skip_spaces();
                }
            }
        }
        assemble(&scanner.values)?.ok_or_else(|| {
            error!(DATETIME_FIELD_OVERFLOW, "date/time field value out of range: \"{input}\"")
        })
    }

    fn starts_with_digit(&self, index: usize) -> bool {
        match self.0.get(index) {
            Some(Part::Literal(c)) => c.is_ascii_digit(),
            Some(Part::Field(field)) => width(field.pattern).is_some(),
            None => false,
        }
    }
}

/// `None` if a field is out of range. A field that is zero counts as missing.
fn assemble(values: &HashMap<&str, i64>) -> Result<Option<(Date, i64, Option<i64>)>> {
    let get = |slot| values.get(slot).copied().unwrap_or(0);
    let mut hour = get("HH24");
    if values.contains_key("HH12") || values.contains_key("PM") {
        if !(1..=12).contains(&hour) {
            bail!(INVALID_DATETIME_FORMAT, "hour \"{hour}\" is invalid for the 12-hour clock");
        }
        hour = hour % 12 + 12 * get("PM");
    }
    let year = get("YYYY") * (1 - 2 * get("BC"));
    let from_one = |slot| if get(slot) == 0 { 1 } else { get(slot) };
    let mut date =
        Date { year: year + i64::from(year < 0), month: from_one("MM"), day: from_one("DD") };
    if get("DDD") != 0 {
        if year == 0 || date != Date::new_year(date.year) {
            return Err(refuse("DDD"));
        }
        let counted = Date::from_days(date.days() + get("DDD") - 1);
        date = if counted.year == date.year { counted } else { return Ok(None) };
    }
    if ["IYYY", "IW", "ID"].iter().any(|slot| values.contains_key(slot)) {
        if ["YYYY", "MM", "DD", "DDD", "D"].iter().any(|slot| values.contains_key(slot)) {
            bail!(INVALID_DATETIME_FORMAT, "invalid combination of date conventions");
        }
        if get("IYYY") <= 0
            || get("IW") == 0
            || get("BC") != 0
            || !(1..=7).contains(&from_one("ID"))
        {
            return Err(refuse("IW"));
        }
        // The fourth of January is always in the first week.
        let fourth = Date { year: get("IYYY"), month: 1, day: 4 };
        date = Date::from_days(
            fourth.days() - fourth.iso_weekday() + 7 * (get("IW") - 1) + from_one("ID"),
        );
    }
    let micros = 1000 * get("MS") + get("US");
    let limits = [(hour, 24), (get("MI"), 60), (get("SS"), 60), (micros, SECOND)];
    if !date.is_valid() || limits.iter().any(|&(value, limit)| !(0..limit).contains(&value)) {
        return Ok(None);
    }
    if !(0..16).contains(&get("TZH")) || !(0..60).contains(&get("TZM")) {
        bail!(INVALID_TIME_ZONE_DISPLACEMENT_VALUE, "time zone displacement out of range");
    }
    let has_offset = values.contains_key("TZH") || values.contains_key("TZM");
    let offset = has_offset.then(|| from_one("sign") * (get("TZH") * HOUR + get("TZM") * MINUTE));
    Ok(Some((date, hour * HOUR + get("MI") * MINUTE + get("SS") * SECOND + micros, offset)))
}
