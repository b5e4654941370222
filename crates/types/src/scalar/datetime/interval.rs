//! `interval`, and arithmetic between it and timestamps.

use super::tokens::fraction_micros;
use super::{DAY, Date, HOUR, MINUTE, TimeZone, adjust, finite, is_infinite, out_of_range};
use super::{round_seconds, write_clock};
use crate::scalar::integer::from_float;
use crate::scalar::text::append;
use crate::{Result, Type};

/// How long a month is where intervals are compared or divided.
pub(super) const MONTH_DAYS: i64 = 30;

/// Three counts that the calendar does not let us merge. Equality is structural.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Interval {
    pub months: i32,
    pub days: i32,
    pub micros: i64,
}

/// The fields of `interval day to second` and the like, as the parser's bit mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntervalFields(pub i32);

impl IntervalFields {
    pub const ALL: IntervalFields = IntervalFields(0x7FFF);
    pub(super) const MONTH: i32 = 1 << 1;
    pub(super) const YEAR: i32 = 1 << 2;
    pub(super) const DAY: i32 = 1 << 3;
    pub(super) const HOUR: i32 = 1 << 10;
    pub(super) const MINUTE: i32 = 1 << 11;
    pub(super) const SECOND: i32 = 1 << 12;

    /// What follows `interval` in the type's name, if the mask is one that the grammar makes.
    pub fn name(self) -> Option<String> {
        let names = [
            (Self::YEAR, "year"),
            (Self::MONTH, "month"),
            (Self::DAY, "day"),
            (Self::HOUR, "hour"),
            (Self::MINUTE, "minute"),
            (Self::SECOND, "second"),
        ];
        let present: Vec<_> = names.into_iter().filter(|(bit, _)| self.0 & bit != 0).collect();
        match present[..] {
            _ if self == Self::ALL => Some(String::new()),
            _ if present.iter().map(|(bit, _)| bit).sum::<i32>() != self.0 => None,
            [] => None,
            [(_, only)] => Some(format!(" {only}")),
            [(_, first), .., (_, last)] => Some(format!(" {first} to {last}")),
        }
    }

    /// The smallest field.
    pub(super) fn last(self) -> super::Unit {
        use super::Unit::*;
        let units = [
            (Self::SECOND, Second),
            (Self::MINUTE, Minute),
            (Self::HOUR, Hour),
            (Self::DAY, Day),
            (Self::MONTH, Month),
        ];
        units.into_iter().find(|(bit, _)| self.0 & bit != 0).map_or(Year, |(_, unit)| unit)
    }
}

impl Interval {
    pub(crate) fn new(months: i64, days: i64, micros: i128) -> Result<Interval> {
        match (months.try_into(), days.try_into(), micros.try_into()) {
            (Ok(months), Ok(days), Ok(micros)) => Ok(Interval { months, days, micros }),
            _ => Err(out_of_range(Type::Interval)),
        }
    }

    pub(crate) fn from_micros(micros: i64) -> Interval {
        Interval { micros, ..Interval::default() }
    }

    /// The parts, widened so that adding two cannot overflow.
    pub(crate) fn parts(self) -> (i64, i64, i128) {
        (self.months.into(), self.days.into(), self.micros.into())
    }

    /// The length by which intervals are ordered.
    pub(crate) fn span(self) -> i128 {
        let (months, days, micros) = self.parts();
        i128::from(months * MONTH_DAYS + days) * i128::from(DAY) + micros
    }

    pub(crate) fn from_be_bytes(bytes: [u8; 16]) -> Interval {
        let bits = i128::from_be_bytes(bytes);
        Interval { micros: (bits >> 64) as i64, days: (bits >> 32) as i32, months: bits as i32 }
    }

    pub(crate) fn to_be_bytes(self) -> [u8; 16] {
        let low = i128::from(self.days as u32) << 32 | i128::from(self.months as u32);
        (i128::from(self.micros) << 64 | low).to_be_bytes()
    }

    /// Drops what is smaller than the last field, and rounds the seconds.
    pub(crate) fn fit(self, fields: IntervalFields, digits: Option<i32>) -> Interval {
        let kept = match fields.last() {
            super::Unit::Second => self,
            unit => unit.truncate_interval(self).unwrap_or(self),
        };
        Interval { micros: round_seconds(kept.micros, digits.unwrap_or(6)), ..kept }
    }

    pub(crate) fn add(self, other: Interval) -> Result<Interval> {
        let (a, b) = (self.parts(), other.parts());
        Interval::new(a.0 + b.0, a.1 + b.1, a.2 + b.2)
    }

    pub(crate) fn sub(self, other: Interval) -> Result<Interval> {
        let (a, b) = (self.parts(), other.parts());
        Interval::new(a.0 - b.0, a.1 - b.1, a.2 - b.2)
    }

    pub(crate) fn neg(self) -> Result<Interval> {
        Interval::default().sub(self)
    }

    /// Multiplies or divides each part, and passes fractions of months and days downward.
    pub(crate) fn scale(self, apply: impl Fn(f64) -> f64) -> Result<Interval> {
        let round = |value: f64| (value * 1e6).round_ties_even() / 1e6;
        let (months, days) = (apply(self.months.into()), apply(self.days.into()));
        let month_days = round(months.fract() * MONTH_DAYS as f64);
        let seconds = round((days.fract() + month_days - month_days.trunc()) * 86_400.0);
        let carried = (seconds / 86_400.0).trunc();
        let micros = apply(self.micros as f64) + (seconds - carried * 86_400.0) * 1e6;
        let whole = |value: f64| from_float(value).ok_or_else(|| out_of_range(Type::Interval));
        let days = days.trunc() + month_days.trunc() + carried;
        Interval::new(whole(months.trunc())?, whole(days)?, whole(micros)?.into())
    }

    /// Turns each 24 hours into a day, and gives days and time the same sign.
    pub(crate) fn justify_hours(self) -> Result<Interval> {
        let span = Interval { months: 0, ..self }.span();
        Interval::new(self.months.into(), (span / i128::from(DAY)) as i64, span % i128::from(DAY))
    }

    /// Turns each 30 days into a month, and gives months and days the same sign.
    pub(crate) fn justify_days(self) -> Result<Interval> {
        let (months, days, micros) = self.parts();
        let days = months * MONTH_DAYS + days;
        Interval::new(days / MONTH_DAYS, days % MONTH_DAYS, micros)
    }

    pub(crate) fn justify(self) -> Result<Interval> {
        let days = (self.span() / i128::from(DAY)) as i64;
        Interval::new(days / MONTH_DAYS, days % MONTH_DAYS, self.span() % i128::from(DAY))
    }

    pub(crate) fn from_units(
        months: i64,
        days: i64,
        minutes: i64,
        seconds: f64,
    ) -> Result<Interval> {
        let whole = from_float(seconds.trunc()).ok_or_else(|| out_of_range(Type::Interval))?;
        let micros = i128::from(whole) * 1_000_000 + i128::from(fraction_micros(seconds.fract()));
        Interval::new(months, days, i128::from(minutes) * i128::from(MINUTE) + micros)
    }

    /// Adds months and then days on the clocks of a zone, and then the rest as elapsed time.
    pub(crate) fn add_to(self, timestamp: i64, zone: Option<&TimeZone>) -> Result<i64> {
        let on_clock = |value: i64, change: &dyn Fn(i64) -> Option<i64>| {
            adjust(value, |value| match zone {
                Some(zone) => zone.to_utc(change(zone.to_local(value))?),
                None => change(value),
            })
        };
        let mut value = timestamp;
        if self.months != 0 {
            value = on_clock(value, &|local| {
                let (date, time) = Date::split(local);
                date.add_months(self.months.into()).at(time)
            })?;
        }
        if self.days != 0 {
            value =
                on_clock(value, &|local| local.checked_add(DAY.checked_mul(self.days.into())?))?;
        }
        adjust(value, |value| value.checked_add(self.micros))
    }

    pub(crate) fn between(end: i64, start: i64) -> Result<Interval> {
        if is_infinite(Type::Timestamp, end) || is_infinite(Type::Timestamp, start) {
            bail!(DATETIME_FIELD_OVERFLOW, "cannot subtract infinite timestamps");
        }
        Interval::from_micros(finite(Type::Interval, end.checked_sub(start))?).justify_hours()
    }

    /// The difference between two local timestamps, field by field.
    pub(crate) fn age(end: i64, start: i64) -> Result<Interval> {
        if end < start {
            return Interval::age(start, end)?.neg();
        }
        let ((end, end_time), (start, start_time)) = (Date::split(end), Date::split(start));
        let micros = end_time - start_time;
        let days = end.day - start.day - i64::from(micros < 0);
        let months = (end.year - start.year) * 12 + end.month - start.month - i64::from(days < 0);
        let days = if days < 0 { days + start.days_in_month() } else { days };
        Interval::new(months, days, micros.rem_euclid(24 * HOUR).into())
    }

    /// Writes the style that PostgreSQL calls `postgres`.
    pub(crate) fn write_text(self, out: &mut Vec<u8>) {
        let (mut separator, mut plus) = ("", "");
        for (count, unit) in
            [(self.months / 12, "year"), (self.months % 12, "mon"), (self.days, "day")]
        {
            if count != 0 {
                let sign = if count > 0 { plus } else { "" };
                let plural = if count == 1 { "" } else { "s" };
                append(out, format_args!("{separator}{sign}{count} {unit}{plural}"));
                (separator, plus) = (" ", if count < 0 { "+" } else { "" });
            }
        }
        if self.micros != 0 || separator.is_empty() {
            append(out, format_args!("{separator}{}", if self.micros < 0 { "-" } else { plus }));
            write_clock(self.micros.unsigned_abs(), out);
        }
    }
}
