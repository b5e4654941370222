//! Operators and functions on `time with time zone`.

use super::datetime::{given_zone, time_plus};
use crate::function::registry::Registry;
use crate::scalar::datetime::{self, DAY, ZonedTime, finite, is_infinite};
use crate::{Interval, Result, Type};

pub fn register(r: &mut Registry) {
    r.scalar("+(timetz, interval) timetz", |c| {
        c.map2(|time, by: Interval| advance(time, by.micros))
    });
    r.scalar("+(interval, timetz) timetz", |c| {
        c.map2(|by: Interval, time| advance(time, by.micros))
    });
    r.scalar("-(timetz, interval) timetz", |c| {
        c.map2(|time, by: Interval| advance(time, -(by.micros % DAY)))
    });
    r.scalar("+(date, timetz) timestamptz", |c| c.map2(on_date));
    r.scalar("+(timetz, date) timestamptz", |c| c.map2(|time, date| on_date(date, time)));
    for zone in ["text", "interval"] {
        r.scalar(&format!("timezone({zone}, timetz) timetz"), |c| {
            c.map2(|zone, time| {
                let offset = given_zone(zone)?.offset_at(c.context.transaction_time);
                let utc = ZonedTime::of(time).utc();
                ZonedTime { time: time_plus(utc, offset), offset }.value()
            })
        })
        .stable();
    }
}

fn advance(time: i64, micros: i64) -> Result<i64> {
    let ZonedTime { time, offset } = ZonedTime::of(time);
    ZonedTime { time: time_plus(time, micros), offset }.value()
}

fn on_date(date: i64, time: i64) -> Result<i64> {
    if is_infinite(Type::Date, date) {
        return Ok(datetime::infinity(Type::Timestamptz, date < 0));
    }
    let at =
        date.checked_mul(DAY).and_then(|midnight| midnight.checked_add(ZonedTime::of(time).utc()));
    finite(Type::Timestamptz, at)
}
