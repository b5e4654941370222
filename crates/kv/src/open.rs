//! Opens and closes a database.

use std::{path::PathBuf, sync::Arc};

use deadpan_pager::{Cost, Devices, Driver, Pace, Pager, Settings, Ticker, Verification};
use parking_lot::Mutex;

use crate::{Error, Isolation, Owner, Result, ScratchWriter, Txn, shared::Db};

#[derive(Clone, Debug)]
pub struct Options {
    /// The trusted folder, for the key and the anchor.
    pub state: PathBuf,
    /// `key` in the state folder if `None`.
    pub key: Option<PathBuf>,
    /// The untrusted folder.
    pub store: PathBuf,
    /// Bytes of trusted memory.
    pub memory: u64,
    pub pace: Pace,
    /// Bytes to reserve room for; zero to grow from empty.
    pub capacity: u64,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            state: "deadpan-state".into(),
            key: None,
            store: "deadpan-store".into(),
            memory: 1 << 30,
            pace: Pace::Adaptive { hold: Pace::DEFAULT_HOLD },
            capacity: 0,
        }
    }
}

/// The store traffic of a day in the top gear, at the size that the database had when opened.
#[derive(Clone, Copy, Debug)]
pub struct DailyCost {
    pub bytes_read: u64,
    pub bytes_written: u64,
    pub requests: u64,
}

/// An open database. Clones share it; the last drop closes it.
#[derive(Clone)]
pub struct Kv {
    db: Arc<Db>,
    driver: Option<Arc<Mutex<Driver>>>,
    pace: Pace,
    cost: Cost,
}

impl Kv {
    /// Creates or recovers the database, and starts its tick thread. Blocks.
    pub fn open(options: &Options) -> Result<Kv> {
        let &Options { memory, pace, capacity, .. } = options;
        let key = options.key.clone().unwrap_or_else(|| options.state.join("key"));
        let settings = Settings { memory, capacity, pace, scheme: None, shards: None };
        settings.check()?;
        let ticker = Ticker::open(Devices::local(&options.state, &key, &options.store)?, settings)?;
        let kv = Kv::stepped_by(&ticker);
        Ok(Kv { driver: Some(Arc::new(Mutex::new(Driver::spawn(ticker)?))), ..kv })
    }

    /// A database without a thread, whose ticks the caller runs.
    pub fn stepped_by(ticker: &Ticker) -> Kv {
        let db = Arc::new(Db::new(ticker.pager().clone()));
        Kv { db, driver: None, pace: ticker.pace(), cost: ticker.cost() }
    }

    /// Finishes queued commits, checkpoints and stops. Blocks. Later calls get [`Error::Closed`].
    pub fn close(&self) -> Result<()> {
        Ok(self.driver.as_ref().map_or(Ok(()), |driver| driver.lock().close())?)
    }

    /// Resolves when service has stopped: by tampering, a failed write, or [`Kv::close`].
    pub async fn stopped(&self) -> Error {
        self.pager().stopped().await.into()
    }

    /// Must be called for every client statement, so that the store cannot tell cached ones apart.
    pub fn wake(&self) {
        self.pager().wake();
    }

    /// Starts to read and authenticate everything that the database needs from the store.
    pub fn verify(&self) -> Verification {
        self.pager().verify()
    }

    /// How many transactions have committed changes since the database was opened.
    pub fn commits(&self) -> u64 {
        self.db.now()
    }

    pub fn pace(&self) -> Pace {
        self.pace
    }

    pub fn daily_cost(&self) -> DailyCost {
        let ticks = 86_400.0 / self.pace.top_gear().tick.as_secs_f64();
        DailyCost {
            bytes_read: (self.cost.bytes_read * ticks) as u64,
            bytes_written: (self.cost.bytes_written * ticks) as u64,
            requests: (self.cost.requests * ticks) as u64,
        }
    }

    /// The bytes for all operators, batches in flight and catalog caches together.
    pub fn work_memory(&self) -> usize {
        self.pager().shares().work
    }

    pub fn begin(&self, isolation: Isolation) -> Txn {
        self.owner().begin(isolation)
    }

    pub fn owner(&self) -> Owner {
        Owner::new(self.db.clone())
    }

    /// A private, temporary byte stream in pages, for spilling. Its pages are freed on drop.
    pub fn scratch(&self) -> ScratchWriter {
        ScratchWriter::new(self.pager().clone())
    }

    fn pager(&self) -> &Pager {
        &self.db.pager
    }
}
