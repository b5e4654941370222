//! Operators and functions on dates, times and intervals.

use crate::function::Call;
use crate::function::registry::Registry;
use crate::scalar::datetime::{self, DAY, Date, HOUR, MINUTE, SECOND, UNIX_EPOCH, Unit};
use crate::scalar::datetime::{adjust, finite, is_infinite};
use crate::scalar::integer::from_float;
use crate::{Column, Error, Interval, Numeric, Result, TimeZone, Type, Value, ValueRef};

pub fn register(r: &mut Registry) {
    clocks(r);
    dates(r);
    timestamps(r);
    intervals(r);
    constructors(r);
    for ty in ["time", "timestamp", "timestamptz"] {
        for (first, second) in
            [(ty, ty), (ty, "interval"), ("interval", ty), ("interval", "interval")]
        {
            r.scalar(&format!("overlaps({ty}, {first}, {ty}, {second}) bool"), overlaps).lenient();
        }
    }
    for ty in ["date", "time", "timetz", "timestamp", "timestamptz", "interval"] {
        r.scalar(&format!("extract(text, {ty}) numeric"), |c| {
            c.map2(|unit, value| extract(c, unit, c.ty(1), value))
        });
        r.scalar(&format!("date_part(text, {ty}) float8"), date_part);
    }
}

fn clocks(r: &mut Registry) {
    r.scalar("now transaction_timestamp() timestamptz", |c| {
        c.each(|_| Ok(c.context.transaction_time))
    });
    r.scalar("statement_timestamp() timestamptz", |c| c.each(|_| Ok(c.context.statement_time)));
    r.scalar("clock_timestamp() timestamptz", |c| c.each(|_| Ok(c.context.now()))).volatile();
}

fn add_days(date: i64, days: i64) -> Result<i64> {
    if is_infinite(Type::Date, date) { Ok(date) } else { finite(Type::Date, Some(date + days)) }
}

/// A date, or a timestamp already, as a timestamp.
fn as_timestamp(ty: Type, value: i64) -> Result<i64> {
    match ty {
        Type::Date if is_infinite(ty, value) => Ok(datetime::infinity(Type::Timestamp, value < 0)),
        Type::Date => finite(Type::Timestamp, value.checked_mul(DAY)),
        _ => Ok(value),
    }
}

/// A time of day, some microseconds later.
pub fn time_plus(time: i64, micros: i64) -> i64 {
    (time + micros % DAY).rem_euclid(DAY)
}

fn dates(r: &mut Registry) {
    r.scalar("+(date, int4) date", |c| c.map2(add_days));
    r.scalar("+(int4, date) date", |c| c.map2(|days, date| add_days(date, days)));
    r.scalar("-(date, int4) date", |c| c.map2(|date, days: i64| add_days(date, -days)));
    r.scalar("-(date, date) int4", |c| {
        c.map2(|a: i64, b: i64| {
            if is_infinite(Type::Date, a) || is_infinite(Type::Date, b) {
                bail!(DATETIME_FIELD_OVERFLOW, "cannot subtract infinite dates");
            }
            Ok(a - b)
        })
    });
    fn at_time(date: i64, time: i64) -> Result<i64> {
        adjust(as_timestamp(Type::Date, date)?, |midnight| midnight.checked_add(time))
    }
    r.scalar("+(date, time) timestamp", |c| c.map2(at_time));
    r.scalar("+(time, date) timestamp", |c| c.map2(|time, date| at_time(date, time)));

    r.scalar("+(time, interval) time", |c| {
        c.map2(|time, by: Interval| Ok(time_plus(time, by.micros)))
    });
    r.scalar("+(interval, time) time", |c| {
        c.map2(|by: Interval, time| Ok(time_plus(time, by.micros)))
    });
    r.scalar("-(time, interval) time", |c| {
        c.map2(|time, by: Interval| Ok(time_plus(time, -(by.micros % DAY))))
    });
    r.scalar("-(time, time) interval", |c| {
        c.map2(|a: i64, b: i64| Ok(Interval::from_micros(a - b)))
    });
}

fn timestamps(r: &mut Registry) {
    fn add(c: &Call, ty: Type, value: i64, interval: Interval) -> Result<i64> {
        interval.add_to(as_timestamp(ty, value)?, c.zone_for(ty))
    }
    for (ty, result) in
        [("date", "timestamp"), ("timestamp", "timestamp"), ("timestamptz", "timestamptz")]
    {
        r.scalar(&format!("+({ty}, interval) {result}"), |c| {
            c.map2(|at, by| add(c, c.ty(0), at, by))
        });
        r.scalar(&format!("+(interval, {ty}) {result}"), |c| {
            c.map2(|by, at| add(c, c.ty(1), at, by))
        });
        r.scalar(&format!("-({ty}, interval) {result}"), |c| {
            c.map2(|at, by: Interval| add(c, c.ty(0), at, by.neg()?))
        });
        r.scalar(&format!("isfinite({ty}) bool"), |c| c.map1(|at| Ok(!is_infinite(c.ty(0), at))));
    }
    for ty in ["timestamp", "timestamptz"] {
        r.scalar(&format!("-({ty}, {ty}) interval"), |c| c.map2(Interval::between));
        r.scalar(&format!("age({ty}, {ty}) interval"), |c| {
            c.map2(|end, start| Interval::age(local(c, end)?, local(c, start)?))
        });
        r.scalar(&format!("age({ty}) interval"), |c| {
            c.map1(|start| Interval::age(c.context.today(), local(c, start)?))
        })
        .stable();
        r.scalar(&format!("date_bin(interval, {ty}, {ty}) {ty}"), |c| c.map3(bin));
        r.scalar(&format!("date_trunc(text, {ty}) {ty}"), |c| {
            c.map2(|unit, at| {
                Unit::with(unit, c.result, |unit| unit.truncate(at, c.zone_for(c.result)))?
            })
        });
    }
    r.scalar("date_trunc(text, timestamptz, text) timestamptz", |c| {
        c.map3(|unit, at, zone| {
            let zone = TimeZone::find(zone)?;
            Unit::with(unit, c.result, |unit| unit.truncate(at, Some(&zone)))?
        })
    });
    for zone in ["text", "interval"] {
        r.scalar(&format!("timezone({zone}, timestamptz) timestamp"), at_time_zone);
        r.scalar(&format!("timezone({zone}, timestamp) timestamptz"), at_time_zone);
    }
}

/// The start of the stretch that holds a timestamp, when stretches of one length run from `origin`.
fn bin(stride: Interval, at: i64, origin: i64) -> Result<i64> {
    if is_infinite(Type::Timestamp, at) {
        return Ok(at);
    }
    let origin = finite(Type::Timestamp, Some(origin))?;
    if stride.months != 0 {
        return Err(Error::unsupported("a stride of months or years"));
    }
    let stride = i64::try_from(stride.span()).ok().filter(|&stride| stride > 0);
    let stride = stride.ok_or_else(|| {
        error!(DATETIME_FIELD_OVERFLOW, "the stride must be positive, and in range")
    })?;
    adjust(at, |at| at.checked_sub(at.checked_sub(origin)?.rem_euclid(stride)))
}

/// `(a, b) OVERLAPS (c, d)`: whether one period starts within the other, or both start together.
fn overlaps(c: &Call) -> Result<Column> {
    c.each(|row| {
        let [a, x] = [0, 2].map(|index| c.arguments[index].get(row).as_int());
        let end = |start: Option<i64>, index: usize| match (start, c.arguments[index].get(row)) {
            (Some(start), ValueRef::Interval(length)) if c.ty(0) == Type::Time => {
                Ok(Some(time_plus(start, length.micros)))
            }
            (Some(start), ValueRef::Interval(length)) => {
                length.add_to(start, c.zone_for(c.ty(0))).map(Some)
            }
            (_, end) => Ok(end.as_int()),
        };
        let (b, y) = (end(a, 1)?, end(x, 3)?);
        // A period with one NULL end starts at its other.
        let period = |a: Option<i64>, b: Option<i64>| match a.zip(b) {
            Some((a, b)) => Some((a.min(b), Some(a.max(b)))),
            None => a.or(b).map(|start| (start, None)),
        };
        let (Some(one), Some(other)) = (period(a, b), period(x, y)) else { return Ok(None) };
        let (earlier, later) = (one.min(other), one.max(other));
        Ok(match earlier.1 {
            Some(end) if later.0 < end && later.0 != earlier.0 => Some(true),
            end => end.and(later.1).map(|_| later.0 == earlier.0),
        })
    })
}

/// The reading on the session's clocks of a finite timestamp of the first argument's type.
fn local(c: &Call, value: i64) -> Result<i64> {
    let value = finite(Type::Timestamp, Some(value))?;
    Ok(c.zone_for(c.ty(0)).map_or(value, |zone| zone.to_local(value)))
}

fn at_time_zone(c: &Call) -> Result<Column> {
    c.map2(|zone: ValueRef, at: i64| {
        if is_infinite(c.result, at) {
            return Ok(Some(at));
        }
        datetime::convert(c.ty(1), c.result, at, &given_zone(zone)?)
    })
}

/// The zone that a name or an offset stands for.
pub fn given_zone(zone: ValueRef) -> Result<TimeZone> {
    let fixed = match zone {
        ValueRef::Text(name) => return TimeZone::find(name),
        ValueRef::Interval(Interval { months: 0, days: 0, micros }) => TimeZone::fixed(micros),
        _ => None,
    };
    fixed.ok_or_else(|| {
        error!(INVALID_PARAMETER_VALUE, "an interval time zone must be shorter than a day")
    })
}

fn intervals(r: &mut Registry) {
    r.scalar("+(interval, interval) interval", |c| c.map2(Interval::add));
    r.scalar("-(interval, interval) interval", |c| c.map2(Interval::sub));
    r.scalar("-(interval) interval", |c| c.map1(Interval::neg));
    r.scalar("*(interval, float8) interval", |c| {
        c.map2(|i: Interval, by: f64| i.scale(|part| part * by))
    });
    r.scalar("*(float8, interval) interval", |c| {
        c.map2(|by: f64, i: Interval| i.scale(|part| part * by))
    });
    r.scalar("/(interval, float8) interval", |c| {
        c.map2(
            |i: Interval, by: f64| {
                if by == 0.0 { Err(Error::division_by_zero()) } else { i.scale(|part| part / by) }
            },
        )
    });
    r.scalar("justify_hours(interval) interval", |c| c.map1(Interval::justify_hours));
    r.scalar("justify_days(interval) interval", |c| c.map1(Interval::justify_days));
    r.scalar("justify_interval(interval) interval", |c| c.map1(Interval::justify));
    r.scalar("isfinite(interval) bool", |c| c.each(|_| Ok(true)));
    r.scalar("date_trunc(text, interval) interval", |c| {
        c.map2(|unit, i| Unit::with(unit, c.result, |unit| unit.truncate_interval(i)))
    });
}

fn extract(c: &Call, unit: &str, ty: Type, value: ValueRef) -> Result<Option<Numeric>> {
    Unit::with(unit, ty, |unit| match value {
        ValueRef::Interval(interval) => unit.extract_interval(interval).map(Some),
        _ => unit.extract(ty, value.as_int()?, &c.context.time_zone),
    })
}

/// Unlike `extract`, this reads a date as the timestamp of its midnight. It adds up its floats in
/// PostgreSQL's order, which decides their last digit.
fn date_part(c: &Call) -> Result<Column> {
    c.map2(|name, value: ValueRef| {
        let (ty, value) = match (c.ty(1), value) {
            (Type::Date, ValueRef::Int(date)) => {
                (Type::Timestamp, ValueRef::Int(as_timestamp(Type::Date, date)?))
            }
            given => given,
        };
        let field = |name| Ok(extract(c, name, ty, value)?.map(|field| field.to_f64()));
        let in_units = |per_second: f64| {
            let split = |micros: f64| {
                (micros / 1e6).trunc() * per_second + micros % 1e6 / (1e6 / per_second)
            };
            field("us").map(|micros| micros.map(split))
        };
        match (Unit::with(name, ty, Some)?, value) {
            (Unit::Second, _) => in_units(1.0),
            (Unit::Millisecond, _) => in_units(1000.0),
            (Unit::Epoch, ValueRef::Interval(Interval { months, days, micros })) => {
                let days =
                    [365.25 * f64::from(months / 12), 30.0 * f64::from(months % 12), days.into()];
                Ok(Some(
                    days.iter()
                        .fold(micros as f64 / 1e6, |seconds, days| seconds + days * 86_400.0),
                ))
            }
            _ => field(name),
        }
    })
}

fn constructors(r: &mut Registry) {
    r.scalar("make_date(int4, int4, int4) date", |c| {
        c.map3(|year, month, day| finite(Type::Date, Some(make_date(year, month, day)?.days())))
    });
    r.scalar("make_time(int4, int4, float8) time", |c| c.map3(make_time));
    let fields = "int4, int4, int4, int4, int4, float8";
    r.scalar(&format!("make_timestamp({fields}) timestamp"), make_timestamp);
    r.scalar(&format!("make_timestamptz({fields}) timestamptz"), make_timestamp);
    r.scalar(&format!("make_timestamptz({fields}, text) timestamptz"), make_timestamp);
    let fields = ["int4", "int4", "int4", "int4", "int4", "int4", "float8"];
    for count in 0..=fields.len() {
        r.scalar(&format!("make_interval({}) interval", fields[..count].join(", ")), |c| {
            c.each(|row| {
                let ([years, months, weeks, days, hours, minutes], seconds) = counts(c, row);
                Interval::from_units(
                    12 * years + months,
                    7 * weeks + days,
                    60 * hours + minutes,
                    seconds,
                )
            })
        });
    }
    r.scalar("to_timestamp(float8) timestamptz", |c| {
        c.map1(|seconds: f64| {
            if seconds.is_infinite() {
                return Ok(datetime::infinity(c.result, seconds < 0.0));
            }
            finite(c.result, from_float((seconds + (UNIX_EPOCH / SECOND) as f64) * SECOND as f64))
        })
    });
}

/// A row's leading integers and the seconds after them, with zero for those not given.
fn counts<const N: usize>(c: &Call, row: usize) -> ([i64; N], f64) {
    let argument =
        |index: usize| c.arguments.get(index).map_or(Value::Null, |column| column.value(row));
    (
        std::array::from_fn(|index| argument(index).as_int().unwrap_or(0)),
        argument(N).as_float().unwrap_or(0.0),
    )
}

fn make_date(year: i64, month: i64, day: i64) -> Result<Date> {
    let date = Date { year: year + i64::from(year < 0), month, day };
    if year == 0 || !date.is_valid() {
        bail!(DATETIME_FIELD_OVERFLOW, "date field value out of range: {year}-{month:02}-{day:02}");
    }
    Ok(date)
}

fn make_time(hour: i64, minute: i64, seconds: f64) -> Result<i64> {
    let micros = from_float(seconds * SECOND as f64).filter(|micros| (0..=MINUTE).contains(micros));
    let micros = micros.filter(|_| (0..=24).contains(&hour) && (0..60).contains(&minute));
    let time =
        micros.map(|micros| hour * HOUR + minute * MINUTE + micros).filter(|&time| time <= DAY);
    time.ok_or_else(|| {
        error!(
            DATETIME_FIELD_OVERFLOW,
            "time field value out of range: {hour}:{minute:02}:{seconds:02}"
        )
    })
}

fn make_timestamp(c: &Call) -> Result<Column> {
    c.each(|row| {
        let ([year, month, day, hour, minute], seconds) = counts(c, row);
        let local = make_date(year, month, day)?.at(make_time(hour, minute, seconds)?);
        let named = c.text(6, row).map(TimeZone::find_in_value).transpose()?;
        finite(
            c.result,
            named.as_ref().or(c.zone_for(c.result)).map_or(local, |zone| zone.to_utc(local?)),
        )
    })
}
