//! Repeats requests until the server answers them.
//!
//! # Leaks
//! Nothing: a retry is the whole of the same batch, whatever failed and whatever it holds.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use deadpan_store::{Error, Meter, Result};

use crate::service::{Attempt, Failure, Part, Service, Slice};

/// How long an outage may last while a database opens or closes.
const BRIEF: Duration = Duration::from_secs(5);
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// How long to wait for a store that does not answer: a few seconds at first. Clones share it.
#[derive(Clone, Default)]
pub struct Patience(Arc<AtomicBool>);

impl Patience {
    /// For a database in service.
    pub fn wait_for_ever(&self) {
        self.0.store(true, Relaxed);
    }

    /// Also ends a wait that is under way.
    pub fn wait_briefly(&self) {
        self.0.store(false, Relaxed);
    }

    fn is_endless(&self) -> bool {
        self.0.load(Relaxed)
    }
}

pub(crate) struct Link {
    service: Box<dyn Service>,
    /// The store's URL, without secrets.
    pub place: String,
    pub patience: Patience,
    pub meter: Meter,
    /// Why we gave up on an outage. Later calls then fail at once.
    abandoned: OnceLock<Error>,
    /// So that an outage is logged once, however many threads meet it.
    down: AtomicBool,
}

impl Link {
    pub fn new(service: Box<dyn Service>, place: String) -> Link {
        Link {
            service,
            place,
            patience: Patience::default(),
            meter: Meter::default(),
            abandoned: OnceLock::new(),
            down: AtomicBool::new(false),
        }
    }

    pub fn read(&self, slices: &mut [Slice<'_>]) -> Result<()> {
        self.meter.count_reads(slices.iter().map(|slice| slice.into.len()));
        self.insist(|service| service.read(slices))
    }

    pub fn put(&self, parts: &[Part]) -> Result<()> {
        self.meter.count_writes(parts.iter().map(|part| part.bytes.len()));
        self.insist(|service| service.put(parts))
    }

    pub fn insist<T>(&self, mut attempt: impl FnMut(&dyn Service) -> Attempt<T>) -> Result<T> {
        let (place, start, mut pause) = (&self.place, Instant::now(), Duration::ZERO);
        loop {
            if let Some(error) = self.abandoned.get() {
                return Err(error.clone());
            }
            let cause = match attempt(self.service.as_ref()) {
                Ok(value) => {
                    if !pause.is_zero() && self.down.swap(false, Relaxed) {
                        tracing::info!("the store {place} answers again");
                    }
                    return Ok(value);
                }
                Err(Failure::Fatal(error)) => return Err(error),
                Err(Failure::Refusal(cause)) if !self.patience.is_endless() => {
                    return Err(Error::Setup(format!("cannot use the store {place}: {cause}")));
                }
                Err(Failure::Outage(cause) | Failure::Refusal(cause)) => cause,
            };
            if !self.patience.is_endless() && start.elapsed() >= BRIEF {
                let message = format!(
                    "the store {place} cannot be reached: {cause}; start again once it is back, \
                     nothing committed is lost"
                );
                return Err(self.abandoned.get_or_init(|| Error::Io(message)).clone());
            }
            // The first failure may be no more than an idle connection that was closed.
            if !pause.is_zero() && !self.down.swap(true, Relaxed) {
                tracing::warn!("waiting for the store {place}: {cause}");
            }
            thread::sleep(pause);
            pause = (2 * pause).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        }
    }
}
