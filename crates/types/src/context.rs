//! What an expression may depend on besides its arguments.

use std::sync::Arc;

use crate::names::NoNames;
use crate::scalar::datetime::{DAY, UNIX_EPOCH};
use crate::{Names, TimeZone};

/// The clock and the source of randomness, passed in so that a simulation can seed them.
pub trait Environment: Send + Sync {
    fn unix_micros(&self) -> i64;
    fn random(&self) -> u64;
}

/// A session's settings and times. Times are `timestamptz` values.
#[derive(Clone)]
pub struct Context {
    pub time_zone: TimeZone,
    pub transaction_time: i64,
    pub statement_time: i64,
    pub environment: Arc<dyn Environment>,
    pub names: Arc<dyn Names>,
}

impl Context {
    /// UTC, with both times set to now, and no objects but those built in.
    pub fn new(environment: Arc<dyn Environment>) -> Context {
        let now = environment.unix_micros() + UNIX_EPOCH;
        let time_zone = TimeZone::utc();
        Context {
            time_zone,
            transaction_time: now,
            statement_time: now,
            environment,
            names: Arc::new(NoNames),
        }
    }

    /// The local time at which the transaction's day began.
    pub(crate) fn today(&self) -> i64 {
        self.time_zone.to_local(self.transaction_time).div_euclid(DAY) * DAY
    }

    /// The environment's clock as a `timestamptz` value.
    pub fn now(&self) -> i64 {
        self.environment.unix_micros() + UNIX_EPOCH
    }
}
