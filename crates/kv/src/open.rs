//! Opens and closes a database.

use std::{sync::Arc, time::Duration};

use deadpan_pager::{Cost, Driver, Pace, Pager, SchemeKind, Settings, Ticker, Verification};
use deadpan_remote::Remote;
use deadpan_store::Traffic;
use parking_lot::Mutex;

use crate::{
    Error, Isolation, Options, Owner, Result, ScratchWriter, Txn, shared::Db, store::Line,
};

/// An open database. Clones share it; the last drop closes it.
#[derive(Clone)]
pub struct Kv {
    db: Arc<Db>,
    service: Option<Arc<Service>>,
    line: Line,
    pace: Pace,
    scheme: SchemeKind,
    shards: u32,
    cost: Cost,
}

/// The tick thread, which must not outwait a store that is away when it is told to stop.
struct Service(Mutex<Driver>, Line);

impl Drop for Service {
    fn drop(&mut self) {
        self.1.patience.wait_briefly();
    }
}

impl Kv {
    /// Creates or recovers the database, and starts its tick thread. Blocks.
    pub fn open(options: &Options) -> Result<Kv> {
        let &Options { memory, pace, capacity, scheme, shards, .. } = options;
        let settings = Settings { memory, capacity, pace, scheme, shards };
        settings.check()?;
        let (devices, line) = Line::open(options)?;
        let ticker = Ticker::open(devices, settings)?;
        let kv = Kv::stepped_by(&ticker);
        if !line.ladder.round_trip.is_zero() {
            // The first shard's buffers are a fixed cost of the process, as a connection's are.
            let buffers = (kv.shards as usize - 1) * Remote::BYTES_PER_SHARD;
            kv.pager().borrow_memory(buffers as isize);
        }
        let driver = Driver::spawn(ticker, line.ladder)?;
        line.patience.wait_for_ever();
        let service = Some(Arc::new(Service(Mutex::new(driver), line.clone())));
        Ok(Kv { service, line, ..kv })
    }

    /// A database without a thread, whose ticks the caller runs.
    pub fn stepped_by(ticker: &Ticker) -> Kv {
        Kv {
            db: Arc::new(Db::new(ticker.pager().clone())),
            service: None,
            line: Line::default(),
            pace: ticker.pace(),
            scheme: ticker.scheme(),
            shards: ticker.shards(),
            cost: ticker.cost(),
        }
    }

    /// Finishes queued commits, checkpoints and stops. Blocks. Later calls get [`Error::Closed`].
    pub fn close(&self) -> Result<()> {
        self.stop_waiting_for_store();
        Ok(self.service.as_ref().map_or(Ok(()), |service| service.0.lock().close())?)
    }

    /// From now on, an outage of more than a few seconds stops service.
    pub fn stop_waiting_for_store(&self) {
        self.line.patience.wait_briefly();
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

    pub fn scheme(&self) -> SchemeKind {
        self.scheme
    }

    pub fn shards(&self) -> u32 {
        self.shards
    }

    /// The store traffic of a day in the top gear, at the size that the database had when opened.
    pub fn daily_cost(&self) -> Traffic {
        let ticks = 86_400.0 / self.pace.top_gear_on(&self.line.ladder).tick.as_secs_f64();
        let Cost { bytes_read, bytes_written, requests, remote_requests } = self.cost;
        let requests = if self.round_trip().is_zero() { requests } else { remote_requests };
        Traffic {
            bytes_read: (bytes_read * ticks) as u64,
            bytes_written: (bytes_written * ticks) as u64,
            requests: (requests * ticks) as u64,
        }
    }

    /// What has been asked of the store since it was opened.
    pub fn traffic(&self) -> Traffic {
        self.line.meter.total()
    }

    /// To the store, as measured when it was opened. Zero for a directory.
    pub fn round_trip(&self) -> Duration {
        self.line.ladder.round_trip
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
