//! Time zones. Offsets are microseconds east of UTC.

use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::{self, AmbiguousOffset, Offset};

use super::calendar::CYCLE_DAYS;
use super::{DAY, HOUR, MINUTE, SECOND, UNIX_EPOCH, write_offset};
use crate::Result;
use crate::scalar::text::{split_sign, split_while, written};

/// Common abbreviations, with the offsets in minutes that PostgreSQL gives them by default.
#[rustfmt::skip]
const ABBREVIATIONS: [(&str, i64); 41] = [
    ("z", 0), ("zulu", 0), ("ut", 0), ("utc", 0), ("gmt", 0), ("wet", 0), ("bst", 60), ("cet", 60),
    ("met", 60), ("wat", 60), ("cest", 120), ("eet", 120), ("ist", 120), ("sast", 120),
    ("eest", 180), ("eat", 180), ("pkt", 300), ("hkt", 480), ("awst", 480), ("jst", 540),
    ("kst", 540), ("acst", 570), ("aest", 600), ("aedt", 660), ("nzst", 720), ("nzdt", 780),
    ("brt", -180), ("adt", -180), ("nst", -210), ("ast", -240), ("edt", -240), ("est", -300),
    ("cdt", -300), ("cst", -360), ("mdt", -360), ("mst", -420), ("pdt", -420), ("pst", -480),
    ("akdt", -480), ("akst", -540), ("hst", -600),
];

#[derive(Clone, Debug)]
pub struct TimeZone {
    name: Arc<str>,
    rules: tz::TimeZone,
}

impl TimeZone {
    pub fn utc() -> TimeZone {
        TimeZone { name: "UTC".into(), rules: tz::TimeZone::UTC }
    }

    /// Reads the value of `SET TIME ZONE`, where a bare number is hours east of UTC.
    pub fn parse(name: &str) -> Result<TimeZone> {
        let zone = match name.parse::<f64>() {
            Ok(hours) if hours.is_finite() => TimeZone::fixed((hours * HOUR as f64) as i64),
            _ => TimeZone::named(name),
        };
        zone.ok_or_else(|| {
            error!(INVALID_PARAMETER_VALUE, "invalid value for parameter \"TimeZone\": \"{name}\"")
        })
    }

    /// As `SHOW TimeZone` prints it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A zone written in a value or after `AT TIME ZONE`, where abbreviations come first.
    pub(crate) fn find(name: &str) -> Result<TimeZone> {
        let known = ABBREVIATIONS.iter().find(|(short, _)| short.eq_ignore_ascii_case(name));
        known
            .map_or_else(|| TimeZone::named(name), |(_, minutes)| TimeZone::fixed(minutes * MINUTE))
            .ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "time zone \"{name}\" not recognized"))
    }

    /// As [`find`](Self::find), but a bare offset counts east, as it does in a timestamp.
    pub(crate) fn find_in_value(name: &str) -> Result<TimeZone> {
        match name.split_at_checked(1) {
            Some(("+", clock)) => TimeZone::find(&format!("-{clock}")),
            Some(("-", clock)) => TimeZone::find(&format!("+{clock}")),
            Some((first, _)) if first.parse::<u8>().is_ok() => {
                bail!(INVALID_PARAMETER_VALUE, "a numeric time zone must start with \"-\" or \"+\"")
            }
            _ => TimeZone::find(name),
        }
    }

    pub(crate) fn fixed(offset: i64) -> Option<TimeZone> {
        let rules = fixed_rules(offset)?;
        let [east, west] = [offset, -offset].map(|offset| written(|out| write_offset(offset, out)));
        let west = if offset == 0 { "-00" } else { &west };
        Some(TimeZone { name: format!("<{east}>{west}").into(), rules })
    }

    /// A name from the IANA database, or a POSIX rule, whose offsets count west.
    fn named(name: &str) -> Option<TimeZone> {
        if let Some(rules) = tz::TimeZone::get(name).ok().filter(|rules| !rules.is_unknown()) {
            return Some(TimeZone { name: rules.iana_name().unwrap_or(name).into(), rules });
        }
        let name = name.to_ascii_uppercase();
        let rules = tz::TimeZone::posix(&name).ok().or_else(|| {
            let (negative, clock) = split_sign(split_while(&name, u8::is_ascii_alphabetic).1);
            let parts = clock.splitn(3, ':').zip([HOUR, MINUTE, SECOND]);
            let west = parts.map(|(part, unit)| Some(i64::from(part.parse::<u8>().ok()?) * unit));
            fixed_rules(west.sum::<Option<i64>>()? * if negative { 1 } else { -1 })
        })?;
        Some(TimeZone { name: name.into(), rules })
    }

    pub(crate) fn is_fixed(&self) -> bool {
        self.rules.following(Timestamp::MIN).next().is_none()
    }

    pub(crate) fn offset_at(&self, utc: i64) -> i64 {
        i64::from(self.rules.to_offset(instant(utc)).seconds()) * SECOND
    }

    pub(crate) fn abbreviation(&self, utc: i64) -> String {
        self.rules.to_offset_info(instant(utc)).abbreviation().to_owned()
    }

    pub(crate) fn to_local(&self, utc: i64) -> i64 {
        utc + self.offset_at(utc)
    }

    /// A skipped time is read with the offset before the change, a repeated one with that after.
    pub(crate) fn to_utc(&self, local: i64) -> Option<i64> {
        let clock = Offset::UTC.to_datetime(instant(local));
        let (AmbiguousOffset::Unambiguous { offset }
        | AmbiguousOffset::Gap { before: offset, .. }
        | AmbiguousOffset::Fold { after: offset, .. }) =
            self.rules.to_ambiguous_timestamp(clock).offset();
        local.checked_sub(i64::from(offset.seconds()) * SECOND)
    }
}

fn fixed_rules(offset: i64) -> Option<tz::TimeZone> {
    Some(tz::TimeZone::fixed(Offset::from_seconds((offset / SECOND).try_into().ok()?).ok()?))
}

/// An instant in `jiff`'s range at which every zone has the same offset as at this one.
fn instant(micros: i64) -> Timestamp {
    const CYCLE: i64 = CYCLE_DAYS * DAY;
    let micros = if micros > 2 * CYCLE { CYCLE + micros % CYCLE } else { micros.max(-CYCLE) };
    Timestamp::from_second((micros - UNIX_EPOCH).div_euclid(SECOND))
        .expect("years 1600 to 2800 are in range")
}
