//! Many small records in a few large objects, each written once.
//!
//! A record that is rewritten goes to the head of a log, so nothing is ever overwritten. The log
//! reaches the store in segments, and space comes back when the oldest segment is retired. Every
//! segment has its own key, so a position names one version of one record and no other passes for it.
//!
//! # Leaks
//! Positions are public: the store sees where each record is written and read.

use std::collections::VecDeque;

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_store::{BLOCK_SLOTS, Result, SLOT, Slot};

use crate::{BucketId, BucketKind, Buckets, Span};

/// What the scheme and its host keep for each segment, with the copies in a checkpoint.
pub(crate) const BYTES_PER_SEGMENT: u64 = 300;

/// A position in a log that holds fewer than 2^32 records, or none.
#[derive(Clone, Copy, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub(crate) struct Mark(u32);

impl Mark {
    pub const NONE: Mark = Mark(u32::MAX);
    const MODULUS: u64 = u32::MAX as u64;

    fn of(position: u64) -> Mark {
        Mark((position % Mark::MODULUS) as u32)
    }
}

/// The store, and the counter from which all of a scheme's logs name their segments.
pub(crate) struct Segments<'a> {
    pub buckets: &'a mut dyn Buckets,
    pub next: &'a mut BucketId,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct Log {
    /// Slots in a record.
    width: u32,
    /// Each with the position of its first record.
    segments: VecDeque<(u64, BucketId)>,
    flushed: u64,
    /// The records that are in no segment yet. Flush before a snapshot.
    #[borsh(skip)]
    tail: Vec<Slot>,
}

impl Log {
    pub fn new(width: u32) -> Log {
        Log { width, segments: VecDeque::new(), flushed: 0, tail: Vec::new() }
    }

    /// The position of the next record.
    pub fn head(&self) -> u64 {
        self.flushed + self.tail.len() as u64 / u64::from(self.width)
    }

    pub fn position(&self, mark: Mark) -> Option<u64> {
        let start = self.segments.front().map_or(self.flushed, |(first, _)| *first);
        let ahead = u64::from(mark.0) + Mark::MODULUS - u64::from(Mark::of(start).0);
        (mark != Mark::NONE).then_some(start + ahead % Mark::MODULUS)
    }

    /// The record, if it has not reached the store yet.
    pub fn unflushed(&self, position: u64) -> Option<&[Slot]> {
        let index = position.checked_sub(self.flushed)?;
        self.tail.chunks(self.width as usize).nth(index as usize)
    }

    /// Where the record is, if it is in the store.
    pub fn span(&self, position: u64) -> Option<Span> {
        let index = self.segments.partition_point(|(first, _)| *first <= position);
        let (first, bucket) = self.segments[index.checked_sub(1)?];
        let first = (position < self.flushed).then(|| (position - first) as u32 * self.width)?;
        Some(Span { bucket, first, count: self.width })
    }

    /// Appends the record that `fill` writes, and flushes once there are `segment` slots.
    pub fn push(
        &mut self,
        segment: u32,
        store: &mut Segments<'_>,
        fill: impl FnOnce(&mut [Slot]),
    ) -> Result<Mark> {
        let (mark, start) = (Mark::of(self.head()), self.tail.len());
        let room = segment.next_multiple_of(self.width) as usize;
        self.tail.reserve_exact(room.saturating_sub(start));
        self.tail.resize(start + self.width as usize, [0; SLOT]);
        fill(&mut self.tail[start..]);
        if self.tail.len() >= segment as usize {
            self.flush(store)?;
        }
        Ok(mark)
    }

    pub fn flush(&mut self, store: &mut Segments<'_>) -> Result<()> {
        if self.tail.is_empty() {
            return Ok(());
        }
        let mut slots = Vec::from_iter(&self.tail);
        slots.resize(slots.len().next_multiple_of(BLOCK_SLOTS as usize), &[0; SLOT]);
        let id = std::mem::replace(store.next, *store.next + 1);
        store.buckets.create(id, BucketKind::Segment, slots.len() as u32)?;
        store.buckets.append(id, &slots)?;
        self.segments.push_back((self.flushed, id));
        self.flushed = self.head();
        self.tail.clear();
        Ok(())
    }

    /// No record before `position` will be read again.
    pub fn retire_before(&mut self, position: u64, buckets: &mut dyn Buckets) {
        while self.segments.get(1).map_or(self.flushed, |(next, _)| *next) <= position
            && let Some((_, id)) = self.segments.pop_front()
        {
            buckets.retire(id);
        }
    }
}

/// The slots in a segment of a log of about `slots`. Longer segments mean fewer objects to pay for
/// and to remember, but a longer tail in memory.
pub(crate) fn segment_slots(slots: u64, memory: u64) -> u32 {
    let least_memory = (slots * BYTES_PER_SEGMENT / SLOT as u64).isqrt();
    let affordable = (memory / 64 / SLOT as u64).min(2048).min(slots / 32);
    (least_memory.max(affordable).max(1) as u32).next_multiple_of(BLOCK_SLOTS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_survive_their_wrapping_around() {
        for start in [0, Mark::MODULUS - 2, Mark::MODULUS, 7 * Mark::MODULUS - 1] {
            let log = Log { flushed: start, ..Log::new(1) };
            for position in (start..start + 4).chain([start + Mark::MODULUS - 1]) {
                assert_eq!(log.position(Mark::of(position)), Some(position));
            }
            assert_eq!(log.position(Mark::NONE), None);
        }
    }
}
