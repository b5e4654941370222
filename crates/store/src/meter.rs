//! Counts what is asked of a store.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

/// Reads and writes, and a directory's syncs. A retry does not count again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub requests: u64,
    pub bytes_read: u64,
    pub bytes_written: u64,
}

/// Clones share the counts.
#[derive(Clone, Default)]
pub struct Meter(Arc<Counts>);

#[derive(Default)]
struct Counts {
    requests: AtomicU64,
    bytes_read: AtomicU64,
    bytes_written: AtomicU64,
}

impl Meter {
    pub fn count_reads(&self, lengths: impl ExactSizeIterator<Item = usize>) {
        self.count(&self.0.bytes_read, lengths);
    }

    pub fn count_writes(&self, lengths: impl ExactSizeIterator<Item = usize>) {
        self.count(&self.0.bytes_written, lengths);
    }

    fn count(&self, bytes: &AtomicU64, lengths: impl ExactSizeIterator<Item = usize>) {
        self.0.requests.fetch_add(lengths.len() as u64, Relaxed);
        bytes.fetch_add(lengths.sum::<usize>() as u64, Relaxed);
    }

    pub fn total(&self) -> Traffic {
        Traffic {
            requests: self.0.requests.load(Relaxed),
            bytes_read: self.0.bytes_read.load(Relaxed),
            bytes_written: self.0.bytes_written.load(Relaxed),
        }
    }
}
