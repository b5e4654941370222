//! What trusted memory knows about the buckets in the store.
//!
//! # Invariant
//! No slot is read on its own twice, and a dummy is drawn uniformly from the unread dummies. Pages
//! were placed by a uniform shuffle, so each read is uniform over the bucket's unread slots,
//! whether it finds a page or not.
//!
//! # Leaks
//! How often each bucket has been read, which the store knows anyway.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::{BucketId, coins::Coins};

#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Bucket {
    pub id: BucketId,
    pub slots: u32,
    /// Public: counts every read, of a page or of a dummy.
    reads_left: u32,
    /// Secret: a bit for each unread dummy, and their count, which is at least `reads_left`.
    spare: Vec<u64>,
    spares: u32,
}

impl Bucket {
    pub fn new(id: BucketId, reads: u32, is_dummy: impl ExactSizeIterator<Item = bool>) -> Bucket {
        let slots = is_dummy.len();
        let mut spare = vec![0; slots.div_ceil(64)];
        for (slot, dummy) in is_dummy.enumerate() {
            spare[slot / 64] |= u64::from(dummy) << (slot % 64);
        }
        let spares = spare.iter().map(|word| u64::count_ones(*word)).sum();
        Bucket { id, slots: slots as u32, reads_left: reads, spare, spares }
    }

    /// The slot to read: `wanted`, or else a dummy. `None` once the bucket has had all the reads
    /// that it was sized for; from then on it must be fetched whole.
    pub fn choose(&mut self, wanted: Option<u32>, coins: &mut Coins) -> Option<u32> {
        self.reads_left = self.reads_left.checked_sub(1)?;
        // The draw is made either way, so that both cases take the same time.
        let mut rank = coins.below(self.spares);
        self.spares -= u32::from(wanted.is_none());
        let (index, word) = self.spare.iter_mut().enumerate().find(|(_, word)| {
            rank.checked_sub(word.count_ones()).map(|rest| rank = rest).is_none()
        })?;
        let bit = (0..rank).fold(*word, |word, _| word & (word - 1)).trailing_zeros();
        *word &= !(u64::from(wanted.is_none()) << bit);
        Some(wanted.unwrap_or(index as u32 * 64 + bit))
    }
}

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub(super) struct Node {
    /// `None` where a level is still being added or is already being dropped.
    pub bucket: Option<Bucket>,
    /// The count of accesses when everything above that belonged here was last moved down.
    pub drained_at: u64,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Level {
    pub depth: u8,
    pub nodes: Vec<Node>,
}

impl Level {
    pub fn empty(depth: u8) -> Level {
        Level { depth, nodes: (0..1 << depth).map(|_| Node::default()).collect() }
    }
}

/// The most pages that can be expected to wait at `(depth, index)` for the levels below it: as
/// many as if every access since their last drain had been to a different page. Depth zero is the
/// top. This holds while levels are being split, added or dropped, and it is public.
pub(super) fn expected_waiting(levels: &[Level], depth: u8, index: usize, now: u64) -> u64 {
    /// In units of 2^-32 pages.
    fn waiting(below: &[Level], depth: u8, index: usize, age: u64, now: u64) -> u128 {
        let Some((level, rest)) = below.split_first() else {
            return u128::from(age) << (32 - depth);
        };
        let gap = level.depth - depth;
        let children = (index << gap..(index + 1) << gap).map(|child| {
            let age = age.min(now - level.nodes[child].drained_at);
            waiting(rest, level.depth, child, age, now)
        });
        children.sum()
    }
    let below = &levels[levels.partition_point(|level| level.depth <= depth)..];
    waiting(below, depth, index, now, now).div_ceil(1 << 32) as u64
}
