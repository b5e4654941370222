//! Rewrites a value from a file as its column's type reads it.

use std::fmt::Write;

use deadpan_types::Type;
use serde_json::value::RawValue;

use crate::error::shown;
use crate::notation::moment::Moment;
use crate::notation::number::{self, Number};
use crate::source::Origin;
use crate::survey::{Column, Survey};
use crate::{DateOrder, Decimal, Error, Result};

const MAX_ARRAY_DIMENSIONS: usize = 6;

/// What is in no notation known here is passed on, for the database to read or refuse.
#[derive(Clone, Copy)]
pub enum Conversion {
    String,
    Number { decimal: Decimal, is_integer: bool },
    Moment { order: DateOrder, ty: Type },
    Json,
    Array,
    Other,
}

impl Conversion {
    pub fn new(survey: &Survey, column: &Column, ty: Type) -> Result<Conversion> {
        use Type::*;
        Ok(match ty {
            Text | Varchar | Bpchar | Name | Enum(_) => Conversion::String,
            Int2 | Int4 | Int8 | Float4 | Float8 | Numeric => {
                Conversion::Number { decimal: survey.decimal(column)?, is_integer: ty.is_integer() }
            }
            Date | Timestamp | Timestamptz => {
                Conversion::Moment { order: survey.date_order(column)?, ty }
            }
            Json | Jsonb => Conversion::Json,
            Array(_) => Conversion::Array,
            _ => Conversion::Other,
        })
    }

    /// The value to load, which may be built in `buffer`, or `None` for NULL.
    pub fn apply<'a>(
        self,
        origin: Origin,
        text: &'a str,
        buffer: &'a mut String,
    ) -> Result<Option<&'a str>> {
        buffer.clear();
        match (self, text.trim()) {
            (Conversion::String, _) => return Ok(Some(text)),
            (Conversion::Json, _) if origin == Origin::JsonString => {
                _ = write!(buffer, "{}", serde_json::Value::from(text))
            }
            (_, "") => return Ok(None),
            (Conversion::Number { decimal, is_integer }, text) => {
                let decimal = if matches!(origin, Origin::Json | Origin::Typed) {
                    Decimal::Point
                } else {
                    decimal
                };
                match Number::read(&number::plain(text), decimal) {
                    Some(number) => number.write(is_integer, buffer),
                    None => return Ok(Some(text)),
                }
            }
            (Conversion::Moment { order, ty }, text) => match Moment::read(text) {
                Some(moment) => write_moment(&moment, order, ty, buffer)
                    .map_err(|problem| refuse(text, problem))?,
                None if starts_with_day_or_month(text) => {
                    return Err(refuse(
                        text,
                        "is not a date in a known form: write it as 2024-01-31",
                    ));
                }
                None => return Ok(Some(text)),
            },
            (Conversion::Array, text) if text.starts_with('[') && text.ends_with(']') => {
                write_array(text, 0, buffer)
                    .ok_or_else(|| refuse(text, "is not a JSON array of at most 6 dimensions"))?;
            }
            (_, text) => return Ok(Some(text)),
        }
        Ok(Some(buffer))
    }
}

fn refuse(text: &str, problem: &str) -> Error {
    Error::new(format!("{} {problem}", shown(text)))
}

/// The database would take its first number for the month.
fn starts_with_day_or_month(text: &str) -> bool {
    matches!(text.bytes().take_while(u8::is_ascii_digit).count(), 1 | 2)
}

fn write_moment(
    moment: &Moment,
    order: DateOrder,
    ty: Type,
    out: &mut String,
) -> Result<(), &'static str> {
    if moment.is_short {
        return Err("has a year without its century: write all four digits");
    }
    let date = moment.date(order).ok_or("is not a day of the calendar: correct it, or keep a new table's column as it is with --text")?;
    _ = write!(out, "{date}");
    match &moment.clock {
        Some(clock) if ty == Type::Date && !clock.is_midnight() => {
            return Err("has a time of day, which the table's date column would lose");
        }
        Some(clock) if ty == Type::Timestamp && clock.is_away_from_utc() => {
            return Err(
                "has an offset from UTC, which the table's column would lose: make it a timestamptz",
            );
        }
        Some(clock) => {
            out.push(' ');
            clock.write(out);
        }
        None => {}
    }
    Ok(())
}

/// Writes a JSON array as an SQL one.
fn write_array(json: &str, depth: usize, out: &mut String) -> Option<()> {
    let items: Vec<&RawValue> =
        serde_json::from_str(json).ok().filter(|_| depth < MAX_ARRAY_DIMENSIONS)?;
    out.push('{');
    for (index, item) in items.into_iter().map(RawValue::get).enumerate() {
        out.extend((index > 0).then_some(','));
        match item {
            "null" => *out += "NULL",
            _ if item.starts_with('[') => write_array(item, depth + 1, out)?,
            _ => {
                let text = serde_json::from_str(item).unwrap_or_else(|_| item.to_owned());
                _ = write!(out, "\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
            }
        }
    }
    out.push('}');
    Some(())
}
