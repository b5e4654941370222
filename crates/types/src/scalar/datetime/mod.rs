//! Dates, times, timestamps and intervals.
//!
//! Values are PostgreSQL's own counts from 2000-01-01, with the extremes of the integer standing
//! for the infinities. Their range is wider than `jiff`'s, so the calendar is computed here and
//! `jiff` answers only for time zones.

mod calendar;
mod fields;
mod interval;
mod interval_input;
mod parse;
mod template;
mod template_input;
mod tokens;
mod zone;
mod zoned_time;

use super::text::append;
use crate::{Error, Result, Type};
pub use calendar::Date;
pub use fields::Unit;
pub use interval::{Interval, IntervalFields};
pub use parse::parse;
pub use template::Template;
pub use zone::TimeZone;
pub use zoned_time::ZonedTime;

pub const SECOND: i64 = 1_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;
/// 1970-01-01.
pub const UNIX_EPOCH: i64 = -10_957 * DAY;
/// 4714-11-24 BC, from which Julian days count.
pub const FIRST_DAY: i64 = -2_451_545;
/// 5874898-01-01.
const DATE_END: i64 = 2_145_031_949;
/// 294277-01-01.
const TIMESTAMP_END: i64 = 106_751_983 * DAY;

/// The value `infinity` or `-infinity` of a date or timestamp type.
pub fn infinity(ty: Type, negative: bool) -> i64 {
    let positive = if ty == Type::Date { i32::MAX.into() } else { i64::MAX };
    if negative { !positive } else { positive }
}

pub fn is_infinite(ty: Type, value: i64) -> bool {
    value == infinity(ty, value < 0)
}

fn in_range(ty: Type, value: i64) -> bool {
    match ty {
        Type::Date => (FIRST_DAY..DATE_END).contains(&value),
        Type::Time => (0..=DAY).contains(&value),
        Type::Timestamp | Type::Timestamptz => (FIRST_DAY * DAY..TIMESTAMP_END).contains(&value),
        _ => true,
    }
}

pub fn out_of_range(ty: Type) -> Error {
    let name = if ty == Type::Timestamptz { "timestamp" } else { ty.name() };
    error!(DATETIME_FIELD_OVERFLOW, "{name} out of range")
}

/// Checks a computed value, of which `None` overflowed.
pub fn finite(ty: Type, value: Option<i64>) -> Result<i64> {
    value.filter(|&value| in_range(ty, value)).ok_or_else(|| out_of_range(ty))
}

/// Checks a value that comes from outside, and so may be infinite.
pub fn check(ty: Type, value: i64) -> Result<i64> {
    if ty != Type::Time && is_infinite(ty, value) { Ok(value) } else { finite(ty, Some(value)) }
}

/// Changes a timestamp, unless it is infinite.
pub fn adjust(value: i64, change: impl FnOnce(i64) -> Option<i64>) -> Result<i64> {
    if is_infinite(Type::Timestamp, value) {
        Ok(value)
    } else {
        finite(Type::Timestamp, change(value))
    }
}

/// Rounds microseconds to this many digits after the point, with ties away from zero.
pub fn round_seconds(micros: i64, digits: i32) -> i64 {
    let step = 10i64.pow(6 - digits.clamp(0, 6) as u32);
    micros.checked_add(step / 2 * micros.signum()).map_or(micros, |micros| micros / step * step)
}

/// Converts among the date and time types. There is no result for the time of an infinity.
pub fn convert(from: Type, to: Type, value: i64, zone: &TimeZone) -> Result<Option<i64>> {
    if is_infinite(from, value) {
        return Ok((to != Type::Time).then(|| infinity(to, value < 0)));
    }
    let local = match from {
        Type::Date => value.checked_mul(DAY).ok_or_else(|| out_of_range(to))?,
        Type::Timestamptz => zone.to_local(value),
        _ => value,
    };
    let converted = match to {
        Type::Date => Some(local.div_euclid(DAY)),
        Type::Time => Some(local.rem_euclid(DAY)),
        Type::Timestamptz => zone.to_utc(local),
        _ => Some(local),
    };
    finite(to, converted).map(Some)
}

/// Writes the ISO form.
pub fn write(ty: Type, value: i64, zone: &TimeZone, out: &mut Vec<u8>) {
    if ty == Type::Time {
        return write_clock(value.unsigned_abs(), out);
    }
    if is_infinite(ty, value) {
        return out.extend_from_slice(if value < 0 { b"-infinity" } else { b"infinity" });
    }
    let offset = if ty == Type::Timestamptz { zone.offset_at(value) } else { 0 };
    let local = value + offset;
    let date = Date::from_days(if ty == Type::Date { value } else { local.div_euclid(DAY) });
    write_padded(date.era_year().unsigned_abs(), 4, out);
    for part in [date.month, date.day] {
        out.push(b'-');
        write_padded(part as u64, 2, out);
    }
    if ty != Type::Date {
        out.push(b' ');
        write_clock(local.rem_euclid(DAY) as u64, out);
    }
    if ty == Type::Timestamptz {
        write_offset(offset, out);
    }
    if date.year <= 0 {
        out.extend_from_slice(b" BC");
    }
}

fn write_padded(value: u64, width: usize, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value);
    out.resize(out.len() + width.saturating_sub(digits.len()), b'0');
    out.extend_from_slice(digits.as_bytes());
}

fn write_clock(micros: u64, out: &mut Vec<u8>) {
    let (seconds, fraction) = (micros / SECOND as u64, micros % SECOND as u64);
    write_padded(seconds / 3600, 2, out);
    for part in [seconds / 60 % 60, seconds % 60] {
        out.push(b':');
        write_padded(part, 2, out);
    }
    if fraction > 0 {
        out.push(b'.');
        write_padded(fraction, 6, out);
        while out.pop_if(|digit| *digit == b'0').is_some() {}
    }
}

/// Writes an offset from UTC, leaving off seconds and minutes that are zero.
pub fn write_offset(offset: i64, out: &mut Vec<u8>) {
    let size = offset.abs();
    append(out, format_args!("{}{:02}", if offset < 0 { '-' } else { '+' }, size / HOUR));
    for (whole, part) in [(HOUR, MINUTE), (MINUTE, SECOND)] {
        if size % whole != 0 {
            append(out, format_args!(":{:02}", size % whole / part));
        }
    }
}
