//! What a serializable transaction has read, absent keys and empty ranges included.

use std::sync::Arc;

use crate::{
    Columns, Tree,
    keys::Interval,
    shared::{Changes, Snapshot, Time},
};

/// Past this many, neighbouring reads merge. That can cause a retry, but never hides a conflict.
const MAX_READS: usize = 2048;

struct Read {
    tree: Tree,
    interval: Interval,
    columns: Columns,
    /// When it was last known to hold. A cursor can outlive its statement's snapshot.
    time: Time,
}

#[derive(Default)]
pub(super) struct Reads {
    earlier: Vec<Read>,
    /// The running statement's, which a restart forgets.
    current: Vec<Read>,
    /// Keeps the changes since the oldest read from being forgotten.
    oldest: Option<Arc<Snapshot>>,
}

impl Reads {
    pub fn note(
        &mut self,
        tree: Tree,
        interval: Interval,
        columns: Columns,
        snapshot: &Arc<Snapshot>,
    ) {
        let time = snapshot.time;
        if self.oldest.as_ref().is_none_or(|oldest| oldest.time > time) {
            self.oldest = Some(snapshot.clone());
        }
        if !interval.is_empty() {
            self.current.push(Read { tree, interval, columns, time });
            coarsen(&mut self.current);
        }
    }

    pub fn end_statement(&mut self) {
        self.earlier.append(&mut self.current);
        coarsen(&mut self.earlier);
    }

    pub fn forget_statement(&mut self) {
        self.current.clear();
    }

    pub fn len(&self) -> usize {
        self.earlier.len() + self.current.len()
    }

    /// Whether everything would read the same now.
    pub fn hold(&self, changes: &Changes) -> bool {
        let mut reads = self.earlier.iter().chain(&self.current);
        !reads.any(|read| changes.spoil(read.tree, &read.interval, read.columns, read.time))
    }

    /// Whether everything was read at `time`, or has been found to hold then.
    pub fn are_as_of(&self, time: Time) -> bool {
        self.oldest.as_ref().is_none_or(|oldest| oldest.time >= time)
    }

    /// The reads have been found to hold at `snapshot`.
    pub fn confirm(&mut self, snapshot: &Arc<Snapshot>) {
        self.earlier.iter_mut().chain(&mut self.current).for_each(|read| read.time = snapshot.time);
        self.oldest = Some(snapshot.clone());
    }
}

/// Halves a list that has reached the limit, by covering each pair of neighbours with one read.
fn coarsen(reads: &mut Vec<Read>) {
    if reads.len() < MAX_READS {
        return;
    }
    reads.sort_by(|a, b| (a.tree, &a.interval.start).cmp(&(b.tree, &b.interval.start)));
    let mut merged = false;
    reads.dedup_by(|next, kept| {
        merged = !merged && next.tree == kept.tree;
        if merged {
            let ends = kept.interval.end.take().zip(next.interval.end.take());
            kept.interval.end = ends.map(|(a, b)| a.max(b));
            kept.columns = kept.columns.union(next.columns);
            kept.time = kept.time.min(next.time);
        }
        merged
    });
}
