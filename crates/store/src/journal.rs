//! Makes a log record durable and then anchors it, while the caller does other work.
//!
//! # Invariant
//! The anchor never names a record that is not durable.

use std::{
    sync::{
        Arc,
        mpsc::{Receiver, SyncSender, sync_channel},
    },
    thread,
};

use parking_lot::Mutex;

use crate::{
    Anchor, Error, Result, Sealed, Store, Vault,
    planted::{self, Bug},
};

pub struct Journal {
    devices: Arc<Devices>,
    worker: Option<Worker>,
    waited: bool,
}

struct Devices {
    store: Arc<dyn Store>,
    anchor: Mutex<Box<dyn Anchor>>,
}

struct Worker {
    entries: SyncSender<(Sealed, Vec<u8>)>,
    outcomes: Receiver<Result<Sealed>>,
    thread: thread::JoinHandle<()>,
}

impl Devices {
    fn commit(&self, record: Sealed, anchor: &[u8]) -> Result<Sealed> {
        record.write_to(self.store.as_ref())?;
        if !planted::has(Bug::SkipLogSync) {
            self.store.sync(record.area)?;
        }
        self.anchor.lock().save(anchor)?;
        Ok(record)
    }
}

impl Journal {
    pub fn new(vault: &Vault, anchor: Box<dyn Anchor>) -> Journal {
        let devices = Devices { store: vault.store.clone(), anchor: Mutex::new(anchor) };
        Journal { devices: Arc::new(devices), worker: None, waited: false }
    }

    /// Lets [`Journal::commit`] overlap. The new thread has the caller's priority.
    pub fn spawn_worker(&mut self) -> Result<()> {
        let ((entries, inbox), (outbox, outcomes)) = (sync_channel(1), sync_channel(1));
        let devices = self.devices.clone();
        let work = move || {
            for (record, anchor) in inbox {
                let _ = outbox.send(devices.commit(record, Vec::as_slice(&anchor)));
            }
        };
        let thread = thread::Builder::new().name("journal".into()).spawn(work);
        let thread =
            thread.map_err(|cause| Error::Io(format!("cannot start a thread: {cause}")))?;
        self.worker = Some(Worker { entries, outcomes, thread });
        Ok(())
    }

    /// Whether the last overlapped commit outlasted the work done beside it.
    pub fn was_slower(&self) -> bool {
        self.waited
    }

    pub fn set_anchor(&mut self, anchor: &[u8]) -> Result<()> {
        self.devices.anchor.lock().save(anchor)
    }

    /// Writes and syncs the record, then saves `anchor`. Also runs `meanwhile`, at the same time if
    /// `overlap` says that it is long enough to repay waking a thread. Gives the record back.
    pub fn commit(
        &mut self,
        record: Sealed,
        anchor: Vec<u8>,
        overlap: bool,
        meanwhile: impl FnOnce() -> Result<()>,
    ) -> Result<Sealed> {
        let Some(worker) = self.worker.as_ref().filter(|_| overlap) else {
            meanwhile()?;
            return self.devices.commit(record, &anchor);
        };
        let stopped = Error::Internal("the journal's thread stopped");
        worker.entries.send((record, anchor)).map_err(|_| stopped.clone())?;
        let other = meanwhile();
        let early = worker.outcomes.try_recv();
        self.waited = early.is_err();
        other.and(early.or_else(|_| worker.outcomes.recv()).unwrap_or(Err(stopped)))
    }
}

impl Drop for Journal {
    /// The folders stay locked until the worker has let go of them.
    fn drop(&mut self) {
        if let Some(Worker { entries, thread, .. }) = self.worker.take() {
            drop(entries);
            let _ = thread.join();
        }
    }
}
