//! The page cache.
//!
//! # Invariant
//! What it holds depends only on what was asked for and written, never on ORAM positions: it shares
//! no memory with the ORAM, and pages enter only at the end of a tick. A page that someone else
//! still holds is not evicted, which is what keeps unlogged pages here.

use std::{
    collections::VecDeque,
    ops::Deref,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

use deadpan_oram::{PageBytes, PageId};
use foldhash::HashMap;

use super::CommitNumber;

/// A page with its allocation, its table entry and its place in a queue.
pub(super) const BYTES_PER_PAGE: usize = 1024 + 64;

/// One immutable version of a page. Holding it keeps it in the cache.
#[derive(Clone)]
pub struct Page(Arc<Contents>);

/// With its reference counts, exactly 1 KiB: a byte more would cost allocators a quarter more.
struct Contents {
    /// The low half of the number of the commit that wrote it.
    commit: AtomicU32,
    bytes: PageBytes,
}

impl Page {
    pub fn new(bytes: &PageBytes) -> Page {
        Page(Arc::new(Contents { commit: AtomicU32::new(0), bytes: *bytes }))
    }

    /// After 2^32 commits the answer can be too new, which costs only a short wait.
    pub(super) fn commit(&self, newest: CommitNumber) -> CommitNumber {
        newest.saturating_sub((newest as u32).wrapping_sub(self.0.commit.load(Relaxed)).into())
    }

    pub(super) fn set_commit(&self, commit: CommitNumber) {
        self.0.commit.store(commit as u32, Relaxed);
    }
}

impl Deref for Page {
    type Target = PageBytes;

    fn deref(&self) -> &PageBytes {
        &self.0.bytes
    }
}

/// How much a page is worth keeping.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    Briefly,
    /// For a tree's inner nodes, which save a tick on many lookups. Scans do not push them out.
    Longer,
}

struct Entry {
    page: Page,
    keep: Keep,
    used: bool,
}

/// Second-chance replacement, with one queue for each [`Keep`]. Every entry is in one queue, once.
#[derive(Default)]
pub(super) struct Cache {
    entries: HashMap<PageId, Entry>,
    queues: [VecDeque<PageId>; 2],
}

impl Cache {
    pub fn get(&mut self, id: PageId) -> Option<Page> {
        let entry = self.entries.get_mut(&id)?;
        entry.used = true;
        Some(entry.page.clone())
    }

    pub fn put(&mut self, id: PageId, page: Page, keep: Keep) {
        if self.entries.insert(id, Entry { page, keep, used: false }).is_none() {
            self.queues[keep as usize].push_back(id);
        }
    }

    /// Evicts towards `capacity` pages. Gives up after a bounded number of tries, since this runs
    /// under the lock that ticks need.
    pub fn trim(&mut self, capacity: usize) {
        let excess = self.entries.len().saturating_sub(capacity);
        for _ in 0..(excess * 16).min(2048) {
            let [briefly, longer] = &self.queues;
            let crowded = longer.len() > capacity * 3 / 4 || briefly.is_empty();
            let queue = if crowded { Keep::Longer } else { Keep::Briefly };
            let Some(id) = self.queues[queue as usize].pop_front() else { return };
            let Some(entry) = self.entries.get_mut(&id) else { continue };
            let held = Arc::strong_count(&entry.page.0) > 1;
            if std::mem::take(&mut entry.used) || held || entry.keep != queue {
                self.queues[entry.keep as usize].push_back(id);
            } else if self.entries.remove(&id).is_some() && self.entries.len() <= capacity {
                return;
            }
        }
    }
}
