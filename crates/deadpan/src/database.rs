use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use deadpan_kv::{Kv, Options};
use deadpan_sql::{Engine, Environment, SUPERUSER, Sleep, storage_error};
use deadpan_types::Result;
use futures_lite::future::block_on;

use crate::Connection;

/// An open database. Clones share it, and it closes when they and their connections are all dropped.
#[derive(Clone)]
pub struct Database {
    engine: Engine,
}

impl Database {
    /// Creates the database on first use, and recovers it after a crash.
    ///
    /// Fails if the key is wrong, if the store is damaged or stale, or if it is already open.
    pub fn open(options: &Options) -> Result<Database> {
        let kv = Kv::open(options).map_err(storage_error)?;
        Ok(Database { engine: Engine::new(kv, Arc::new(System)) })
    }

    /// A new session of the superuser. Whoever holds the key needs no password.
    pub fn connect(&self) -> Connection {
        Connection::new(self.engine.session(SUPERUSER))
    }

    /// Like [`connect`](Self::connect), in a database that `CREATE DATABASE` made.
    pub fn connect_to(&self, name: &str) -> Result<Connection> {
        block_on(self.engine.connect(SUPERUSER, name)).map(Connection::new)
    }

    /// Closes the database now, and reports what a drop could not. Connections then get `57P01`.
    pub fn close(self) -> Result<()> {
        self.engine.close()
    }

    /// The asynchronous engine beneath, which needs no particular runtime.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }
}

/// The real clock and randomness.
struct System;

/// As good as for ever, and short enough to add to an `Instant`.
const LONGEST_SLEEP: Duration = Duration::from_secs(u32::MAX as u64);

impl Environment for System {
    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    fn sleep(&self, duration: Duration) -> Sleep {
        Box::pin(futures_timer::Delay::new(duration.min(LONGEST_SLEEP)))
    }

    fn random(&self) -> u64 {
        rand::random()
    }
}
