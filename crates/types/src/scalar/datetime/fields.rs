//! The units of `extract`, `date_trunc` and interval input.

use super::{
    DAY, Date, FIRST_DAY, HOUR, Interval, MINUTE, SECOND, TimeZone, UNIX_EPOCH, ZonedTime,
};
use super::{finite, is_infinite};
use crate::scalar::numeric::Repr;
use crate::{Error, Numeric, Result, Type};
use Unit::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Microsecond,
    Millisecond,
    Second,
    Minute,
    Hour,
    Day,
    Week,
    Month,
    Quarter,
    Year,
    Decade,
    Century,
    Millennium,
    DayOfWeek,
    IsoDayOfWeek,
    DayOfYear,
    IsoYear,
    Julian,
    Epoch,
    Offset,
    OffsetHour,
    OffsetMinute,
}

fn decimal(coefficient: impl Into<i128>, scale: u16) -> Numeric {
    Numeric(Repr::Small(coefficient.into(), scale))
}

impl Unit {
    /// The word must be in lower case. As in PostgreSQL, only its first ten letters count.
    pub fn find(word: &str) -> Option<Unit> {
        Some(match word.get(..10).unwrap_or(word) {
            "us" | "usec" | "usecs" | "usecond" | "useconds" | "microsecon" => Microsecond,
            "ms" | "msec" | "msecs" | "msecond" | "mseconds" | "millisecon" => Millisecond,
            "s" | "sec" | "secs" | "second" | "seconds" => Second,
            "m" | "min" | "mins" | "minute" | "minutes" => Minute,
            "h" | "hr" | "hrs" | "hour" | "hours" => Hour,
            "d" | "day" | "days" => Day,
            "w" | "week" | "weeks" => Week,
            "mon" | "mons" | "month" | "months" => Month,
            "qtr" | "quarter" => Quarter,
            "y" | "yr" | "yrs" | "year" | "years" => Year,
            "dec" | "decs" | "decade" | "decades" => Decade,
            "c" | "cent" | "century" | "centuries" => Century,
            "mil" | "mils" | "millennia" | "millennium" => Millennium,
            "dow" => DayOfWeek,
            "isodow" => IsoDayOfWeek,
            "doy" => DayOfYear,
            "isoyear" => IsoYear,
            "j" | "julian" => Julian,
            "epoch" => Epoch,
            "timezone" => Offset,
            "timezone_h" => OffsetHour,
            "timezone_m" => OffsetMinute,
            _ => return None,
        })
    }

    /// Runs an operation on the unit that a client named. It gives `None` if the type lacks that unit.
    pub fn with<R>(name: &str, ty: Type, operation: impl FnOnce(Unit) -> Option<R>) -> Result<R> {
        let unit = Unit::find(name).or_else(|| Unit::find(&name.to_ascii_lowercase()));
        let unit = unit.ok_or_else(|| {
            error!(INVALID_PARAMETER_VALUE, "unit \"{name}\" not recognized for type {ty}")
        })?;
        operation(unit)
            .ok_or_else(|| Error::unsupported(format_args!("unit \"{name}\" of type {ty}")))
    }

    /// The length of a day or of a smaller unit.
    pub(super) fn micros(self) -> Option<i64> {
        Some(match self {
            Microsecond => 1,
            Millisecond => 1000,
            Second => SECOND,
            Minute => MINUTE,
            Hour => HOUR,
            Day => DAY,
            _ => return None,
        })
    }

    /// The length of a month or of a larger unit.
    pub(super) fn months(self) -> Option<i64> {
        Some(match self {
            Month => 1,
            Quarter => 3,
            Year => 12,
            Decade => 120,
            Century => 1200,
            Millennium => 12_000,
            _ => return None,
        })
    }

    fn of_clock(self, micros: i64) -> Option<Numeric> {
        Some(match self {
            Microsecond => decimal(micros % MINUTE, 0),
            Millisecond => decimal(micros % MINUTE, 3),
            Second => decimal(micros % MINUTE, 6),
            Minute => (micros % HOUR / MINUTE).into(),
            Hour => (micros / HOUR).into(),
            _ => return None,
        })
    }

    fn of_date(self, date: Date) -> Option<Numeric> {
        let era_count =
            |years| (date.era_year().abs() + years - 1) / years * date.era_year().signum();
        Some(Numeric::from(match self {
            Day => date.day,
            Week => date.iso_week(),
            Month => date.month,
            Quarter => (date.month + 2) / 3,
            Year => date.era_year(),
            Decade => date.year.div_euclid(10),
            Century => era_count(100),
            Millennium => era_count(1000),
            DayOfWeek => date.iso_weekday() % 7,
            IsoDayOfWeek => date.iso_weekday(),
            DayOfYear => date.day_of_year(),
            IsoYear => date.iso_thursday().era_year(),
            Julian => date.days() - FIRST_DAY,
            Epoch => (date.days() - UNIX_EPOCH / DAY) * (DAY / SECOND),
            _ => return None,
        }))
    }

    /// The field of a date or time type. Of an infinity, the fields that cycle are NULL.
    pub fn extract(self, ty: Type, value: i64, zone: &TimeZone) -> Option<Option<Numeric>> {
        if is_infinite(ty, value) {
            let grows =
                matches!(self, Year | Decade | Century | Millennium | IsoYear | Julian | Epoch);
            let applies = ty != Type::Date || self.of_date(Date::from_days(0)).is_some();
            return applies.then(|| grows.then(|| Numeric::special(value as f64 * f64::INFINITY)));
        }
        let offset = match ty {
            Type::Timestamptz => zone.offset_at(value),
            Type::Timetz => ZonedTime::of(value).offset,
            _ => 0,
        };
        let field = match (ty, self) {
            (Type::Date, _) => self.of_date(Date::from_days(value)),
            (Type::Time, Epoch) => Some(decimal(value, 6)),
            (Type::Time, _) => self.of_clock(value),
            (Type::Timetz, Epoch) => Some(decimal(ZonedTime::of(value).utc(), 6)),
            (_, Epoch) => Some(decimal(i128::from(value) - i128::from(UNIX_EPOCH), 6)),
            (Type::Timestamptz | Type::Timetz, Offset) => Some((offset / SECOND).into()),
            (Type::Timestamptz | Type::Timetz, OffsetHour) => Some((offset / HOUR).into()),
            (Type::Timestamptz | Type::Timetz, OffsetMinute) => {
                Some((offset % HOUR / MINUTE).into())
            }
            (Type::Timetz, _) => self.of_clock(ZonedTime::of(value).time),
            (_, Julian) => {
                let (date, time) = Date::split(value + offset);
                Numeric::from(time).div(&DAY.into()).ok()?.add(&self.of_date(date)?).ok()
            }
            _ => {
                let (date, time) = Date::split(value + offset);
                self.of_clock(time).or_else(|| self.of_date(date))
            }
        };
        field.map(Some)
    }

    pub fn extract_interval(self, interval: Interval) -> Option<Numeric> {
        let (months, days, micros) = interval.parts();
        Some(match self {
            Day => days.into(),
            Month => (months % 12).into(),
            Quarter => (months % 12 / 3 + 1).into(),
            Year | Decade | Century | Millennium => (months / self.months()?).into(),
            Epoch => {
                // A year counts as 365.25 days.
                let quarter_days = 1461 * (months / 12) + 4 * (30 * (months % 12) + days);
                decimal(i128::from(quarter_days) * i128::from(DAY / 4) + micros, 6)
            }
            _ => self.of_clock(interval.micros)?,
        })
    }

    pub fn truncate(self, timestamp: i64, zone: Option<&TimeZone>) -> Option<Result<i64>> {
        if is_infinite(Type::Timestamp, timestamp) {
            return Some(Ok(timestamp));
        }
        let (date, time) = Date::split(zone.map_or(timestamp, |zone| zone.to_local(timestamp)));
        // Centuries and millennia start in their year 1, decades in their year 0.
        let period =
            |years, first| Date::new_year(date.year - i64::rem_euclid(date.year - first, years));
        let start = match self {
            Day => date,
            Week => Date::from_days(date.days() + 1 - date.iso_weekday()),
            Month => Date { day: 1, ..date },
            Quarter => Date { month: (date.month - 1) / 3 * 3 + 1, day: 1, ..date },
            Year => period(1, 0),
            Decade => period(10, 0),
            Century => period(100, 1),
            Millennium => period(1000, 1),
            // Within a day, the offset from UTC stays what it was.
            _ => return Some(finite(Type::Timestamp, Some(timestamp - time % self.micros()?))),
        };
        let start =
            start.at(0).and_then(|local| zone.map_or(Some(local), |zone| zone.to_utc(local)));
        Some(finite(Type::Timestamp, start))
    }

    pub fn truncate_interval(self, interval: Interval) -> Option<Interval> {
        Some(match self.months() {
            Some(step) => {
                Interval { months: interval.months / step as i32 * step as i32, days: 0, micros: 0 }
            }
            None if self == Day => Interval { micros: 0, ..interval },
            None => {
                Interval { micros: interval.micros - interval.micros % self.micros()?, ..interval }
            }
        })
    }
}
