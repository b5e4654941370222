//! What all transactions share.
//!
//! Time is the count of commits. The store holds each page's newest contents; a snapshot reads
//! older ones from [`versions`], and a transaction checks its reads against [`changes`].

mod changes;
mod locks;
mod unclaimed;
mod versions;

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{
        Arc,
        atomic::{AtomicU64, AtomicUsize, Ordering::*},
    },
};

use deadpan_pager::{CommitNumber, PAGE, PageId, PageSet, Pager};
use parking_lot::Mutex;

pub(crate) use self::{
    changes::{Changes, Reach},
    locks::{Locks, Mode, Resource, TxnId},
    unclaimed::Unclaimed,
    versions::{Old, Versions},
};
use crate::{Error, Result};

pub(crate) type Time = u64;

pub(crate) struct Db {
    pub pager: Pager,
    pub core: Mutex<Core>,
    /// Held while a commit rewrites pages, so that none changes under it. Taken before `core`.
    pub committing: Mutex<()>,
    now: AtomicU64,
    pub next_txn: AtomicU64,
    /// Bytes in all transactions' drafts and locks.
    pub drafted: AtomicUsize,
    /// Scans that are reading ahead.
    pub scans: AtomicUsize,
}

/// The catalog's keys that a transaction wrote, each with a number that no other write has.
pub(crate) type CatalogWrites = imbl::OrdMap<bytes::Bytes, u64>;

#[derive(Default)]
pub(crate) struct Core {
    pub locks: Locks,
    pub versions: Versions,
    pub changes: Changes,
    /// When the catalog last changed, and in which of the pager's commits.
    pub catalog: (Time, CommitNumber),
    /// Its last few changes, each with the time of the one before.
    pub catalog_commits: VecDeque<(Time, CatalogWrites)>,
    /// Pages that a commit gave up, which older snapshots and recovery may still need.
    pub released: VecDeque<(Time, CommitNumber, PageSet)>,
    /// How many snapshots there are of each time.
    snapshots: BTreeMap<Time, usize>,
    /// Bytes that the cache has given up for `versions` and `changes`.
    borrowed: usize,
}

/// Keeps the database as of one time readable.
pub(crate) struct Snapshot {
    db: Arc<Db>,
    pub time: Time,
    pub catalog: (Time, CommitNumber),
}

impl Db {
    pub fn new(pager: Pager) -> Db {
        Db {
            pager,
            core: Mutex::default(),
            committing: Mutex::new(()),
            now: AtomicU64::new(0),
            next_txn: AtomicU64::new(0),
            drafted: AtomicUsize::new(0),
            scans: AtomicUsize::new(0),
        }
    }

    pub fn now(&self) -> Time {
        self.now.load(SeqCst)
    }

    /// Call with the core locked, before the commit's pages become visible.
    pub fn advance(&self, _locked: &mut Core) -> Time {
        self.now.fetch_add(1, SeqCst) + 1
    }

    /// Dropping the result locks the core.
    pub fn snapshot(self: &Arc<Db>, core: &mut Core) -> Arc<Snapshot> {
        let time = self.now();
        *core.snapshots.entry(time).or_default() += 1;
        Arc::new(Snapshot { db: self.clone(), time, catalog: core.catalog })
    }

    /// The versions as of `time` of those pages that have changed since, by index in `ids`.
    pub fn old_versions(&self, ids: &[PageId], time: Time) -> Result<Vec<(usize, Old)>> {
        let core = self.core.lock();
        if time < core.versions.horizon {
            return Err(Error::SnapshotTooOld);
        }
        let old = ids.iter().map(|id| core.versions.as_of(*id, time));
        Ok(old.enumerate().filter_map(|(index, old)| Some((index, old?.clone()))).collect())
    }

    /// How many pages one reader may ask for at once.
    pub fn window(&self) -> usize {
        (self.pager.shares().cache / PAGE / 8 / self.scans.load(Relaxed).max(1)).clamp(8, 512)
    }
}

impl Core {
    pub fn newest_snapshot(&self) -> Option<Time> {
        self.snapshots.last_key_value().map(|(time, _)| *time)
    }

    /// Forgets what no snapshot needs.
    pub fn collect(&mut self, pager: &Pager) {
        let oldest = self.snapshots.first_key_value().map_or(Time::MAX, |(time, _)| *time);
        // An expired snapshot reads no more, but its transaction may still be validated.
        self.changes.forget_until(oldest);
        let oldest = oldest.max(self.versions.horizon);
        self.versions.forget_until(oldest, pager);
        let unneeded = |(time, commit, _): &mut _| *time <= oldest && pager.is_durable(*commit);
        while let Some((_, _, pages)) = self.released.pop_front_if(unneeded) {
            pager.free(&pages);
        }
        let bytes = self.versions.bytes() + self.changes.bytes;
        pager.borrow_memory(bytes as isize - std::mem::replace(&mut self.borrowed, bytes) as isize);
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        let mut core = self.db.core.lock();
        let count = core.snapshots.entry(self.time).or_insert(1);
        *count -= 1;
        if *count == 0 {
            core.snapshots.remove(&self.time);
            core.collect(&self.db.pager);
        }
    }
}
