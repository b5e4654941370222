//! Dates, with or without a time, and times alone.

use std::fmt::Write;

use jiff::civil::Date;

use super::split_digits;
use crate::DateOrder;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// What is shaped like a date, though there may be no such day.
#[derive(Debug)]
pub struct Moment<'a> {
    year: i16,
    /// The month and the day, or if `is_open` those two in either order.
    numbers: [i8; 2],
    is_open: bool,
    /// The year has two digits, which leave its century unknown.
    pub is_short: bool,
    pub clock: Option<Clock<'a>>,
}

#[derive(Debug)]
pub struct Clock<'a> {
    hour: i8,
    /// From the colon after the hour to the end of the seconds.
    rest: &'a str,
    /// From UTC, with its sign.
    pub offset: Option<&'a str>,
}

/// Splits after a number or a word.
fn split_part(text: &str) -> (&str, &str) {
    match split_digits(text) {
        ("", _) => text.split_at(text.bytes().take_while(u8::is_ascii_alphabetic).count()),
        number => number,
    }
}

fn month_named(word: &str) -> Option<i8> {
    let starts =
        |name: &&str| name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    MONTHS.iter().position(starts).filter(|_| word.len() >= 3).map(|index| index as i8 + 1)
}

fn small(digits: &str) -> Option<i8> {
    digits.parse().ok().filter(|_| digits.len() <= 2)
}

impl<'a> Moment<'a> {
    pub fn read(text: &'a str) -> Option<Moment<'a>> {
        let split_gap = |text: &'a str| {
            let rest = text.trim_start_matches(['-', '/', '.', ',', ' ']);
            (1..=2)
                .contains(&(text.len() - rest.len()))
                .then(|| text.split_at(text.len() - rest.len()))
        };
        let (first, rest) = split_part(text);
        let (gap, rest) = split_gap(rest)?;
        let (second, rest) = split_part(rest);
        let (other_gap, rest) = split_gap(rest)?;
        let (third, rest) = split_digits(rest);
        let is_numeric = gap == other_gap && matches!(gap, "-" | "/" | ".");
        let (year, numbers, is_open) = match (month_named(first), month_named(second)) {
            (Some(month), _) => (third, [month, small(second)?], false),
            (_, Some(month)) if first.len() == 4 => (first, [month, small(third)?], false),
            (_, Some(month)) => (third, [month, small(first)?], false),
            _ if !is_numeric => return None,
            _ if first.len() == 4 => (first, [small(second)?, small(third)?], false),
            _ => (third, [small(first)?, small(second)?], true),
        };
        let clock = match rest {
            "" => None,
            _ => Some(Clock::read(rest.strip_prefix(['T', ' ', ','])?.trim_start())?),
        };
        let is_short = year.len() == 2;
        let year = year.parse().ok().filter(|_| is_short || year.len() == 4)?;
        Some(Moment { year, numbers, is_open, is_short, clock })
    }

    /// `None` if there is no such day.
    pub fn date(&self, order: DateOrder) -> Option<Date> {
        let [month, day] = match (self.numbers, order) {
            ([day, month], DateOrder::DayFirst) if self.is_open => [month, day],
            (numbers, _) => numbers,
        };
        Date::new(self.year, month, day).ok().filter(|_| self.year > 0 || self.is_short)
    }
}

impl<'a> Clock<'a> {
    pub fn read(text: &'a str) -> Option<Clock<'a>> {
        let sixtieths = |text: &'a str| {
            let (digits, rest) = split_digits(text.strip_prefix(':')?);
            (digits.len() == 2 && digits < "60").then_some(rest)
        };
        let (hour, after_hour) = split_digits(text);
        let mut tail = sixtieths(after_hour)?;
        if let Some(rest) = sixtieths(tail) {
            tail = rest.strip_prefix(['.', ',']).map_or(rest, |fraction| split_digits(fraction).1);
        }
        let rest = &after_hour[..after_hour.len() - tail.len()];
        let (hour, tail) = (small(hour)?, tail.trim_start());
        let (hour, zone) = match tail.split_at_checked(2) {
            Some(("AM" | "am", zone)) if (1..=12).contains(&hour) => (hour % 12, zone),
            Some(("PM" | "pm", zone)) if (1..=12).contains(&hour) => (hour % 12 + 12, zone),
            _ => (hour, tail),
        };
        let offset = match zone.trim_start().as_bytes() {
            [] => None,
            b"Z" | b"z" | b"UTC" | b"GMT" => Some("+00"),
            [b'+' | b'-', digits @ ..] if is_offset(digits) => Some(zone.trim_start()),
            _ => return None,
        };
        (hour < 24).then_some(Clock { hour, rest, offset })
    }

    pub fn is_midnight(&self) -> bool {
        self.hour == 0 && is_zero(self.rest)
    }

    pub fn is_away_from_utc(&self) -> bool {
        self.offset.is_some_and(|offset| !is_zero(offset))
    }

    /// Writes it as SQL does.
    pub fn write(&self, out: &mut String) {
        _ = write!(out, "{:02}", self.hour);
        out.extend(self.rest.chars().map(|c| if c == ',' { '.' } else { c }));
        out.extend(self.offset);
    }
}

fn is_offset(text: &[u8]) -> bool {
    matches!(text, [_, _] | [_, _, _, _] | [_, _, b':', _, _])
        && text.iter().filter(|&&byte| byte != b':').all(u8::is_ascii_digit)
}

fn is_zero(text: &str) -> bool {
    !text.contains(|c| matches!(c, '1'..='9'))
}
