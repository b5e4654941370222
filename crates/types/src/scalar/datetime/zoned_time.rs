//! `time with time zone`.

use super::{DAY, HOUR, SECOND, TimeZone, write_clock, write_offset};
use crate::{Result, Type};

const OFFSET_BITS: u32 = 17;
const OFFSET_BIAS: i64 = 1 << (OFFSET_BITS - 1);

/// A time of day, and an offset east of UTC, both in microseconds.
#[derive(Clone, Copy, Debug)]
pub struct ZonedTime {
    pub time: i64,
    pub offset: i64,
}

impl ZonedTime {
    /// What the zone's clocks show at an instant.
    pub fn at(utc: i64, zone: &TimeZone) -> ZonedTime {
        ZonedTime { time: zone.to_local(utc).rem_euclid(DAY), offset: zone.offset_at(utc) }
    }

    /// A time on the zone's clocks, on the day that starts at the local time `midnight`.
    pub fn on_day(midnight: i64, time: i64, zone: &TimeZone) -> ZonedTime {
        let local = midnight + time;
        ZonedTime { time, offset: zone.to_utc(local).map_or(0, |utc| local - utc) }
    }

    pub fn of(value: i64) -> ZonedTime {
        let offset = (OFFSET_BIAS - (value & ((1 << OFFSET_BITS) - 1))) * SECOND;
        ZonedTime { time: (value >> OFFSET_BITS) + offset, offset }
    }

    /// The time in UTC, which may fall on the day before or after.
    pub fn utc(self) -> i64 {
        self.time - self.offset
    }

    /// The time in UTC above the seconds west, so that values compare as integers.
    pub fn value(self) -> Result<i64> {
        if self.offset.abs() >= 16 * HOUR {
            bail!(INVALID_TIME_ZONE_DISPLACEMENT_VALUE, "time zone displacement out of range");
        }
        super::finite(Type::Time, Some(self.time))?;
        Ok(self.utc() << OFFSET_BITS | (OFFSET_BIAS - self.offset / SECOND))
    }

    pub fn write_text(self, out: &mut Vec<u8>) {
        write_clock(self.time.unsigned_abs(), out);
        write_offset(self.offset, out);
    }

    pub fn from_be_bytes([time @ .., a, b, c, d]: [u8; 12]) -> ZonedTime {
        let west = i64::from(i32::from_be_bytes([a, b, c, d]));
        ZonedTime { time: i64::from_be_bytes(time), offset: -west * SECOND }
    }

    pub fn write_binary(self, out: &mut Vec<u8>) {
        out.extend(self.time.to_be_bytes());
        out.extend(((-self.offset / SECOND) as i32).to_be_bytes());
    }
}
