//! Sends writes and deletes from threads of their own, so that a tick does not wait for them.
//!
//! # Leaks
//! Nothing new: what is queued, and when, is already public. A read waits for the part that it
//! needs instead of being served from here, so the requests do not depend on the store's speed.

use std::{
    collections::HashSet,
    sync::Arc,
    thread::{self, JoinHandle},
};

use deadpan_store::{Error, Result, claim_punctuality};
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::{
    link::Link,
    service::{Part, Slice},
};

/// The most bytes that wait to be acknowledged, over all shards.
const WINDOW: usize = 8 << 20;

pub(crate) struct Uploads {
    queue: Arc<Queue>,
    threads: Vec<JoinHandle<()>>,
}

#[derive(Default)]
struct Queue {
    state: Mutex<State>,
    work: Condvar,
    progress: Condvar,
}

#[derive(Default)]
struct State {
    puts: Vec<Part>,
    deletes: Vec<String>,
    /// The parts that are queued or on their way.
    pending: HashSet<String>,
    pending_bytes: usize,
    failure: Option<Error>,
    closing: bool,
}

impl Uploads {
    pub fn start(link: &Arc<Link>, threads: usize) -> Result<Uploads> {
        let mut uploads = Uploads { queue: Arc::default(), threads: Vec::new() };
        for _ in 0..threads {
            let (queue, link) = (uploads.queue.clone(), link.clone());
            let thread = thread::Builder::new().name("upload".into());
            let thread = thread.spawn(move || queue.serve(&link));
            let failed = |cause| Error::Io(format!("cannot start a thread: {cause}"));
            uploads.threads.push(thread.map_err(failed)?);
        }
        Ok(uploads)
    }

    pub fn put(&self, part: Part) -> Result<()> {
        let mut state = self.wait_while(|state| state.pending_bytes + part.bytes.len() > WINDOW)?;
        state.pending.insert(part.name.clone());
        state.pending_bytes += part.bytes.len();
        state.puts.push(part);
        self.queue.work.notify_one();
        Ok(())
    }

    pub fn delete(&self, names: impl IntoIterator<Item = String>) {
        self.queue.state.lock().deletes.extend(names);
        self.queue.work.notify_one();
    }

    /// Waits until the parts that these are of are durable.
    pub fn settle(&self, slices: &[Slice<'_>]) -> Result<()> {
        self.wait_while(|state| slices.iter().any(|s| state.pending.contains(&s.name))).map(drop)
    }

    pub fn settle_folder(&self, folder: &str) -> Result<()> {
        self.wait_while(|state| state.pending.iter().any(|name| name.starts_with(folder))).map(drop)
    }

    /// Sends what is queued, and ends the threads.
    pub fn finish(&mut self) {
        self.queue.state.lock().closing = true;
        self.queue.work.notify_all();
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
    }

    fn wait_while(&self, blocked: impl Fn(&State) -> bool) -> Result<MutexGuard<'_, State>> {
        let mut state = self.queue.state.lock();
        self.queue
            .progress
            .wait_while(&mut state, |state| state.failure.is_none() && blocked(state));
        state.failure.clone().map_or(Ok(state), Err)
    }
}

impl Drop for Uploads {
    fn drop(&mut self) {
        self.finish();
    }
}

impl Queue {
    fn serve(&self, link: &Link) {
        claim_punctuality();
        let mut state = self.state.lock();
        while state.failure.is_none() {
            let outcome = if !state.puts.is_empty() {
                let parts = std::mem::take(&mut state.puts);
                let outcome = MutexGuard::unlocked(&mut state, || link.put(&parts));
                for Part { name, bytes } in parts {
                    state.pending.remove(&name);
                    state.pending_bytes -= bytes.len();
                }
                outcome
            } else if !state.deletes.is_empty() {
                let names = std::mem::take(&mut state.deletes);
                MutexGuard::unlocked(&mut state, || link.insist(|service| service.delete(&names)))
            } else if state.closing {
                return;
            } else {
                self.work.wait(&mut state);
                continue;
            };
            state.failure = state.failure.take().or(outcome.err());
            self.progress.notify_all();
        }
    }
}
