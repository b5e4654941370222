//! The tree's public geometry: its levels, its bucket sizes, and the memory they need.
//!
//! Nothing here depends on a secret. A level of depth `d` has `2^d` buckets.

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_store::SLOT;

use crate::{BYTES_PER_HELD_PAGE, Goal, Traffic};

/// Accesses per eviction.
pub(super) const PERIOD: u64 = 128;
/// Leaves split when they would hold more pages than this.
const LEAF_PAGES: u64 = 6 * PERIOD;
/// Levels are 2 or 3 bits apart: a fan-out of 4 or 8.
const MIN_GAP: u8 = 2;
const MAX_GAP: u8 = 3;
/// Bucket sizes are multiples of this, so that freed places fit later buckets.
const SLOT_STEP: u64 = 16;

/// A position, and its copy in the checkpoint being written.
const BYTES_PER_PAGE: u64 = 12;
/// A bucket's key schedule, salt and bitmap, with their checkpoint copies.
const BYTES_PER_BUCKET: u64 = 1200;

/// The depths of the levels below the top, ascending. The last holds the leaves.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub(super) struct Shape(Vec<u8>);

impl Shape {
    /// The shape that growth from empty arrives at, with a first level no deeper than `top`.
    pub fn settled(pages: u32, top: u8) -> Shape {
        let mut shape = Shape(vec![1, 1 + MIN_GAP]);
        loop {
            let next = shape.step(pages, top);
            if next == shape {
                return shape;
            }
            shape = next;
        }
    }

    pub fn depths(&self) -> &[u8] {
        &self.0
    }

    pub fn leaf(&self) -> u8 {
        self.0[self.0.len() - 1]
    }

    /// A change that one eviction sweep can make: levels are split in two, added or dropped.
    /// No level lands on a depth that another held before, so a depth always names one level.
    pub fn step(&self, pages: u32, top: u8) -> Shape {
        let mut depths = self.0.clone();
        let last = depths.len() - 1;
        if u64::from(pages) > LEAF_PAGES << depths[last] {
            depths[last] += 1;
        }
        for below in (1..=last).rev() {
            if depths[below] - depths[below - 1] > MAX_GAP {
                if below > 1 || depths[0] < top {
                    depths[below - 1] += 1;
                } else {
                    depths.insert(1, depths[0] + MIN_GAP);
                }
            }
        }
        if depths != self.0 {
            return Shape(depths);
        }
        if depths[0] > top && depths[0] > MIN_GAP {
            depths.insert(0, top.clamp(depths[0].saturating_sub(MAX_GAP), depths[0] - MIN_GAP));
        } else if depths.len() > 2 && depths[1] <= top {
            depths.remove(0);
        } else if depths[0] < top && depths[1] - depths[0] > MIN_GAP {
            depths[0] += 1;
        }
        Shape(depths)
    }

    /// The slots of one path's buckets, in the steady state.
    fn path_slots(&self, goal: Goal) -> u64 {
        let inner = self.0.windows(2).map(|pair| {
            let waiting = PERIOD * ((1 << (pair[1] - pair[0])) - 1) / 2;
            bucket_slots(waiting, dummies(pair[0], goal.batch))
        });
        let leaf_pages = u64::from(goal.capacity) >> self.leaf();
        (inner.sum::<u32>() + bucket_slots(leaf_pages, dummies(self.leaf(), goal.batch))).into()
    }

    fn memory(&self, goal: Goal) -> u64 {
        let buckets = self.0.iter().map(|depth| 1 << depth).sum();
        let path = self.path_slots(goal) + PERIOD;
        let top = top_room((PERIOD << self.0[0]) / 2 + PERIOD + u64::from(goal.batch), buckets);
        u64::from(goal.capacity) * BYTES_PER_PAGE
            + buckets * BYTES_PER_BUCKET
            + 2 * path * SLOT as u64
            + u64::from(top) * BYTES_PER_HELD_PAGE
    }
}

/// The deepest first level that fits the goal's memory, since deeper means fewer levels to read.
/// If none fits, the one that comes closest.
pub(super) fn top_depth(goal: Goal) -> u8 {
    let excess =
        |top: &u8| Shape::settled(goal.capacity, *top).memory(goal).saturating_sub(goal.memory);
    (1..=Shape::settled(goal.capacity, 1).leaf() - MIN_GAP).rev().min_by_key(excess).unwrap_or(1)
}

/// The trusted memory used for `goal`. More than `goal.memory` if that is too little.
pub fn memory(goal: Goal) -> u64 {
    Shape::settled(goal.capacity, top_depth(goal)).memory(goal)
}

/// An access reads one slot from each level. Eviction reads its slots and then writes them.
pub fn traffic(goal: Goal) -> Traffic {
    let shape = Shape::settled(goal.capacity, top_depth(goal));
    let (levels, evicted) = (shape.0.len() as f64, shape.path_slots(goal) as f64 / PERIOD as f64);
    Traffic { slots_read: levels + evicted, slots_written: evicted, requests: levels }
}

/// A mean plus 3.5 standard deviations, exceeded a few times in ten thousand.
fn with_margin(mean: u64) -> u64 {
    mean + (mean * 49).isqrt().div_ceil(2)
}

/// How many reads a bucket can take. It lives for one sweep of its level, then serves while its
/// replacement is written, and evictions may lag by a batch.
pub(super) fn dummies(depth: u8, batch: u32) -> u32 {
    with_margin(PERIOD + ((PERIOD + u64::from(batch)) >> depth)) as u32
}

pub(super) fn bucket_slots(expected_pages: u64, dummies: u32) -> u32 {
    (with_margin(expected_pages) + u64::from(dummies)).next_multiple_of(SLOT_STEP) as u32
}

/// A bound on the pages in the top that fails with probability below 2^-64.
///
/// Pages that await their eviction are a sum of independent indicators, so Bernstein's inequality
/// puts them above `mean + 9.6 sqrt(mean) + 31` with probability under e^-46. Pages that did not
/// fit their buckets come on top; docs/security.md derives the allowance for them.
pub(super) fn top_room(mean: u64, buckets: u64) -> u32 {
    (mean + (mean * 93).isqrt() + 32 + 512 + buckets / 32) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_step_is_one_that_a_sweep_can_make() {
        let mut shape = Shape::settled(0, 1);
        let tops = [1, 9, 2, 20, 3, 1, 7, 5].into_iter().cycle();
        for (pages, top) in (10..28).flat_map(|bits| [1 << bits; 7]).zip(tops) {
            let next = shape.step(pages, top);
            let gaps = || next.0.windows(2).map(|pair| pair[1] - pair[0]);
            assert!(gaps().all(|gap| (MIN_GAP..=MAX_GAP).contains(&gap)), "{next:?}");
            assert!(next.0[0] >= 1 && next.leaf() - shape.leaf() <= 1, "{shape:?} to {next:?}");
            let kept = |depth: &u8| next.0.contains(depth) || next.0.contains(&(depth + 1));
            assert!(shape.0[1..].iter().all(kept), "{shape:?} to {next:?}");
            shape = next;
        }
    }

    #[test]
    fn less_memory_means_more_levels() {
        let levels = |memory| {
            let goal = Goal { capacity: 1 << 20, batch: 256, memory };
            assert!(super::memory(goal) <= memory);
            Shape::settled(goal.capacity, top_depth(goal)).0.len()
        };
        assert_eq!([levels(128 << 20), levels(32 << 20)], [2, 3]);
    }
}
