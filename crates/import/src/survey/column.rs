//! What has been seen in one column, and the type that follows from it.

use deadpan_types::Type;

use super::readings::{Readings, Sample, Verdict};
use crate::error::Place;
use crate::notation::moment::{Clock, Moment};
use crate::notation::number::{self, Number};
use crate::notation::{is_boolean, is_uuid};
use crate::source::{Heading, Origin};
use crate::{DateOrder, Decimal, names};

/// Identifiers such as `123 456 789` are at least this long.
const GROUPED_CODE_LEN: usize = 11;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Text,
    /// Digits that a number would not keep.
    Code,
    Boolean,
    Number,
    /// A number with a unit or a currency.
    Measure,
    /// A date, with or without a time of day.
    Local,
    /// A date and time with an offset from UTC.
    Instant,
    /// A date whose century is unknown.
    ShortDate,
    Time,
    Uuid,
    Document,
}

#[derive(Debug)]
struct Tally {
    kind: Kind,
    count: u64,
    first: Sample,
}

#[derive(Debug, Default)]
pub struct Column {
    /// Among the file's columns.
    pub position: usize,
    pub name: String,
    pub heading: Heading,
    /// In the order of their first values.
    tallies: Vec<Tally>,
    pub(super) decimals: Readings,
    pub(super) orders: Readings,
    numbers: Numbers,
    has_clock: bool,
    has_real_date: bool,
}

#[derive(Debug, Default)]
struct Numbers {
    /// Whether any is more than doubtful, and any unlike a code of grouped digits.
    any_certain: bool,
    any_quantity: bool,
    first_len: Option<usize>,
    /// By each decimal mark, whether any has a fraction and whether any is not an integer.
    any_fraction: [bool; 2],
    any_non_integer: [bool; 2],
}

/// The type for a column.
pub enum Inference {
    /// It has no values.
    Unknown,
    Is(Type),
    /// `bigint` or `numeric`, by the decimal mark.
    Number,
    /// Text, for a reason that the user may want to remove.
    Spoiled(String),
}

impl Column {
    pub fn is_called(&self, name: &str) -> bool {
        self.heading.text == name || names::letters(&self.name) == names::letters(name)
    }

    pub fn is_empty(&self) -> bool {
        self.tallies.is_empty()
    }

    pub(super) fn starts_at(&self, place: Place) -> bool {
        self.tallies.first().is_some_and(|tally| tally.first.place == place)
    }

    /// Whether its first value is its only text, above several numbers or dates.
    pub(super) fn has_only_a_caption(&self) -> bool {
        use Kind::*;
        matches!(
            self.tallies[..],
            [
                Tally { kind: Text, count: 1, .. },
                Tally { kind: Number | Local | Instant, count: 2.., .. }
            ]
        )
    }

    pub(super) fn add(&mut self, origin: Origin, text: &str, place: Place) {
        let kind = match origin {
            Origin::Typed => Kind::Text,
            Origin::Json if text.starts_with(['[', '{']) => Kind::Document,
            Origin::Json if is_boolean(text) => Kind::Boolean,
            Origin::Json => {
                self.numbers.any_certain = true;
                self.numbers.any_quantity = true;
                self.numbers.any_non_integer[0] |=
                    !Number::read(text, Decimal::Point).is_some_and(|n| n.is_integer());
                Kind::Number
            }
            _ => match text.trim() {
                "" => return,
                text if text.starts_with(char::is_alphabetic) && self.is_surely_text() => {
                    Kind::Text
                }
                text if origin == Origin::Cell && is_boolean(text) => Kind::Boolean,
                // A string of digits stays a string, but may be bound for a column of numbers.
                text => match self.add_number(text, place) {
                    Some(kind) => {
                        if origin == Origin::Cell {
                            kind
                        } else {
                            Kind::Text
                        }
                    }
                    None => self.add_other(text, place),
                },
            },
        };
        match self.tallies.iter_mut().find(|tally| tally.kind == kind) {
            Some(tally) => tally.count += 1,
            None => self.tallies.push(Tally { kind, count: 1, first: Sample::new(text, place) }),
        }
    }

    /// Whether one more word, whatever it means, can change nothing.
    fn is_surely_text(&self) -> bool {
        self.tallies.iter().any(|tally| tally.kind == Kind::Text && tally.count > 1000)
    }

    fn add_number(&mut self, text: &str, place: Place) -> Option<Kind> {
        let plain = number::plain(text);
        let by_point = Number::read(&plain, Decimal::Point);
        let has_mark = plain.contains(['.', ',']);
        let by_comma = if has_mark { Number::read(&plain, Decimal::Comma) } else { by_point };
        let number = by_point.or(by_comma)?;
        self.decimals.add([by_point.is_some(), by_comma.is_some()], has_mark, text, place);
        let seen = &mut self.numbers;
        for (reading, number) in [by_point, by_comma].iter().enumerate() {
            seen.any_fraction[reading] |= number.is_some_and(|number| number.has_fraction());
            seen.any_non_integer[reading] |= number.is_some_and(|number| !number.is_integer());
        }
        seen.any_certain |= !number.is_doubtful;
        seen.any_quantity |= *seen.first_len.get_or_insert(text.len()) != text.len()
            || text.len() < GROUPED_CODE_LEN
            || number.has_fraction()
            || !text.contains([' ', '.']);
        Some(if number.is_code { Kind::Code } else { Kind::Number })
    }

    fn add_other(&mut self, text: &str, place: Place) -> Kind {
        let Some(moment) = Moment::read(text) else {
            let is_time = text.find(':') == Some(2)
                && Clock::read(text).is_some_and(|clock| clock.offset.is_none());
            return if is_time {
                Kind::Time
            } else if is_uuid(text) {
                Kind::Uuid
            } else if number::is_measure(text) {
                Kind::Measure
            } else {
                Kind::Text
            };
        };
        let dates = [DateOrder::DayFirst, DateOrder::MonthFirst].map(|order| moment.date(order));
        if moment.is_short {
            // With points, it is as likely the number of a version.
            return if dates == [None; 2] || text.contains('.') {
                Kind::Text
            } else {
                Kind::ShortDate
            };
        }
        self.orders.add(dates.map(|date| date.is_some()), dates[0] != dates[1], text, place);
        self.has_real_date |= dates != [None; 2];
        self.has_clock |= moment.clock.is_some();
        if moment.clock.is_some_and(|clock| clock.offset.is_some()) {
            Kind::Instant
        } else {
            Kind::Local
        }
    }

    /// Whether it is a column of numbers that clearly have this decimal mark.
    pub(super) fn shows(&self, decimal: Decimal) -> bool {
        matches!(self.infer(), Inference::Number)
            && self.numbers.any_fraction[decimal as usize]
            && matches!(self.decimals.verdict(None), Verdict::Settled(reading) if reading == decimal as usize)
    }

    /// Its first value, if that and its name suggest the days that a spreadsheet counts from 1900.
    pub fn likely_serial_date(&self) -> Option<&Sample> {
        let is_word = |word| ["date", "born", "dob", "birthday", "at", "on"].contains(&word);
        let first = &self.tallies.first()?.first;
        let days = first.text.split(['.', ',']).next()?.parse::<u32>().ok()?;
        (self.name.split('_').any(is_word) && (3_000..80_000).contains(&days)).then_some(first)
    }

    pub fn number_type(&self, decimal: Decimal) -> Type {
        let is_json = self.numbers.first_len.is_none();
        if self.numbers.any_non_integer[if is_json { 0 } else { decimal as usize }] {
            Type::Numeric
        } else {
            Type::Int8
        }
    }

    pub fn infer(&self) -> Inference {
        if let Some(declared) = self.heading.declared {
            return Inference::Is(declared);
        }
        let has = |kind| self.tallies.iter().any(|tally| tally.kind == kind);
        Inference::Is(match &self.tallies[..] {
            [] => return Inference::Unknown,
            _ if has(Kind::Document) => Type::Jsonb,
            [only] => match only.kind {
                Kind::Number if self.numbers.any_certain && self.numbers.any_quantity => {
                    return Inference::Number;
                }
                Kind::Local if self.has_real_date => {
                    if self.has_clock {
                        Type::Timestamp
                    } else {
                        Type::Date
                    }
                }
                Kind::Instant if self.has_real_date => Type::Timestamptz,
                Kind::ShortDate => {
                    return Inference::Spoiled(format!(
                        "the year of {} has no century",
                        only.first
                    ));
                }
                Kind::Measure => return Inference::Spoiled(format!("{} has a unit", only.first)),
                Kind::Boolean => Type::Bool,
                Kind::Time => Type::Time,
                Kind::Uuid => Type::Uuid,
                _ => Type::Text,
            },
            _ if has(Kind::Code) => Type::Text,
            _ => {
                return self
                    .explain_mixture()
                    .map_or(Inference::Is(Type::Text), Inference::Spoiled);
            }
        })
    }

    /// Names the first stray value, if most are of one kind.
    fn explain_mixture(&self) -> Option<String> {
        let all: u64 = self.tallies.iter().map(|tally| tally.count).sum();
        let usual = self.tallies.iter().find(|tally| {
            !matches!(tally.kind, Kind::Text | Kind::Measure) && 2 * tally.count > all
        })?;
        let stray = self.tallies.iter().find(|tally| tally.kind != usual.kind)?;
        let remedy = if stray.kind == Kind::Text {
            "; if that means no value, pass it to --null"
        } else {
            ""
        };
        Some(format!("{} is unlike {}{remedy}", stray.first, usual.first))
    }
}
