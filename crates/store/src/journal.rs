//! Makes a log record durable and then says so, while the caller does other work.
//!
//! # Invariant
//! Nobody hears of a record that is not durable, so the anchor never names one.

use std::{
    sync::{
        Arc,
        mpsc::{Receiver, SyncSender, sync_channel},
    },
    thread,
};

use crate::{
    Error, Result, Sealed, Store, Vault,
    planted::{self, Bug},
};

/// What to do once a record is durable.
type Durable = Box<dyn FnOnce() -> Result<()> + Send>;

pub struct Journal {
    store: Arc<dyn Store>,
    worker: Option<Worker>,
    waited: bool,
}

struct Worker {
    entries: SyncSender<(Sealed, Durable)>,
    outcomes: Receiver<Result<Sealed>>,
    thread: thread::JoinHandle<()>,
}

fn commit(store: &dyn Store, record: Sealed, durable: Durable) -> Result<Sealed> {
    record.write_to(store)?;
    if !planted::has(Bug::SkipLogSync) {
        store.sync(record.object.extent.area)?;
    }
    durable()?;
    Ok(record)
}

impl Journal {
    pub fn new(vault: &Vault) -> Journal {
        Journal { store: vault.store.clone(), worker: None, waited: false }
    }

    /// Lets [`Journal::commit`] overlap. The new thread has the caller's priority.
    pub fn spawn_worker(&mut self) -> Result<()> {
        let ((entries, inbox), (outbox, outcomes)) = (sync_channel(1), sync_channel(1));
        let store = self.store.clone();
        let work = move || {
            for (record, durable) in inbox {
                let _ = outbox.send(commit(store.as_ref(), record, durable));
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

    /// Writes and syncs the record, then calls `durable`. Also runs `meanwhile`, at the same time
    /// if `overlap` says that it is long enough to repay waking a thread, or if the store is
    /// distant. Gives the record back.
    pub fn commit(
        &mut self,
        record: Sealed,
        durable: Durable,
        overlap: bool,
        meanwhile: impl FnOnce() -> Result<()>,
    ) -> Result<Sealed> {
        let overlap = overlap || self.store.is_distant();
        let Some(worker) = self.worker.as_ref().filter(|_| overlap) else {
            meanwhile()?;
            return commit(self.store.as_ref(), record, durable);
        };
        let stopped = Error::Internal("the journal's thread stopped");
        worker.entries.send((record, durable)).map_err(|_| stopped.clone())?;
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
