//! Locks whose meaning is the application's. They queue, time out and take part in deadlock
//! detection as row locks do, but can outlast a transaction.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use bytes::Bytes;
use parking_lot::Mutex;

use super::{Isolation, LockMode, Txn};
use crate::{
    Result,
    shared::{Db, Mode, Resource, TxnId},
};

/// Runs one transaction at a time, and holds locks between them. Dropping it releases those.
pub struct Owner {
    db: Arc<Db>,
    /// Also its transactions', so that it never waits for itself.
    id: TxnId,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    /// In the order taken.
    locks: Vec<(Resource, Mode)>,
    /// How many of them are from before the mark.
    marked: usize,
}

impl Owner {
    pub(crate) fn new(db: Arc<Db>) -> Owner {
        Owner { id: db.next_txn.fetch_add(1, Relaxed), db, held: Mutex::default() }
    }

    /// The last one must have ended.
    pub fn begin(&self, isolation: Isolation) -> Txn {
        Txn::begin(self.db.clone(), self.id, isolation)
    }

    /// Holds a lock until it has been unlocked as many times. `txn` is the owner's.
    pub async fn lock(&self, txn: &Txn, key: Bytes, mode: LockMode, wait: bool) -> Result<bool> {
        let (lock, before) =
            ((Resource::Advisory(key.clone()), mode.into()), txn.state().locks.len());
        if !txn.lock_advisory(key, mode, wait).await? {
            return Ok(false);
        }
        self.db.core.lock().locks.hold_again(self.id, &lock.0, lock.1);
        self.held.lock().locks.push(lock);
        txn.inner().release_locks(&mut txn.state(), before);
        Ok(true)
    }

    /// False if it was not held.
    pub fn unlock(&self, key: Bytes, mode: LockMode) -> bool {
        let (wanted, mut held) = ((Resource::Advisory(key), mode.into()), self.held.lock());
        let Some(position) = held.locks.iter().rposition(|lock| *lock == wanted) else {
            return false;
        };
        held.locks.remove(position);
        held.marked -= usize::from(position < held.marked);
        self.db.core.lock().locks.release(self.id, wanted.0, wanted.1);
        true
    }

    pub fn unlock_all(&self) {
        self.held.lock().marked = 0;
        self.unlock_since_mark();
    }

    pub fn mark(&self) {
        let mut held = self.held.lock();
        held.marked = held.locks.len();
    }

    pub fn unlock_since_mark(&self) {
        let Held { locks, marked } = &mut *self.held.lock();
        for (resource, mode) in locks.drain(*marked..) {
            self.db.core.lock().locks.release(self.id, resource, mode);
        }
    }

    pub fn locks_held(&self) -> usize {
        self.held.lock().locks.len()
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.unlock_all();
    }
}

impl Txn {
    /// Holds a lock until the transaction ends. False if it would have had to wait.
    pub async fn lock_advisory(&self, key: Bytes, mode: LockMode, wait: bool) -> Result<bool> {
        let (resource, mode, id) = (Resource::Advisory(key), mode.into(), self.inner().id);
        let before = self.state().locks.len();
        if wait {
            self.take(resource.clone(), mode, false).await?;
        }
        let mut state = self.state();
        {
            let locks = &mut self.db().core.lock().locks;
            if !wait && !state.try_take(locks, id, &resource, mode, false) {
                return Ok(false);
            }
            // If only the owner held it, that hold may end first.
            if state.locks.len() == before && !state.locks.contains(&(resource.clone(), mode)) {
                locks.hold_again(id, &resource, mode);
                state.locks.push((resource, mode));
            }
        }
        state.wants_newest = true;
        self.inner().account(&mut state);
        Ok(true)
    }

    pub fn locks_held(&self) -> usize {
        self.state().locks.len()
    }
}
