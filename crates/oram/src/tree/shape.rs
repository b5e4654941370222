//! The public geometry of the trees, and how memory is divided among them.
//!
//! The bucket sizes and [`top_room`] belong together: docs/schemes.md derives each from the others.
//! Only integers are used, so that replay chooses the same shape on any machine.

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_store::SLOT;

use super::{Eviction, positions::TAGS_PER_PAGE};
use crate::{BYTES_PER_HELD_PAGE, Goal, Traffic, log};

/// An inner bucket has four children.
pub(super) const FAN_OUT_BITS: u32 = 2;
const INNER_PAGES: u32 = 11;
/// The mean load of a leaf. The largest leaf's tags still fit in its header.
const LEAF_LOADS: std::ops::RangeInclusive<u64> = 6..=200;
/// Few enough that all have the same share of the tags, to within 0.4%.
const MAX_LEAVES: u64 = 1 << 24;
/// A bucket's mark and its copy in a checkpoint, also in the shape that is being replaced.
const BYTES_PER_BUCKET: u64 = 14;
/// A tag, and its copy in a checkpoint.
const BYTES_PER_TAG: u64 = 8;
/// A request takes about as long as moving this many slots.
const SLOTS_PER_REQUEST: u32 = 2;

/// `roots` trees side by side, each with `height` inner levels above its leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub(super) struct Shape {
    pub roots: u32,
    pub height: u32,
    leaf_load: u32,
}

impl Shape {
    /// The one with the least traffic that fits. If none fits, the one that comes closest.
    pub fn best(pages: u64, memory: u64) -> Shape {
        let shapes = (0..=MAX_LEAVES.ilog2() / FAN_OUT_BITS).flat_map(|height| {
            LEAF_LOADS.map(move |load| {
                let roots = pages.div_ceil(load << (height * FAN_OUT_BITS)).max(1) as u32;
                Shape { roots, height, leaf_load: load as u32 }
            })
        });
        let rank = |shape: &Shape| {
            let work = shape.path_slots() + shape.height * SLOTS_PER_REQUEST;
            (shape.memory(memory).saturating_sub(memory), work, shape.roots)
        };
        let best = shapes.filter(|shape| shape.leaves() <= MAX_LEAVES).min_by_key(rank);
        best.expect("the largest shape holds every page number")
    }

    /// The most pages that it is made for.
    pub fn pages(self) -> u64 {
        self.leaves() * u64::from(self.leaf_load)
    }

    pub fn leaves(self) -> u64 {
        self.buckets(self.height)
    }

    pub fn buckets(self, level: u32) -> u64 {
        u64::from(self.roots) << (level * FAN_OUT_BITS)
    }

    /// A header, then the places for pages.
    pub fn bucket_slots(self, level: u32) -> u32 {
        1 + if level < self.height { INNER_PAGES } else { 1 + (self.leaf_load * 5).div_ceil(4) }
    }

    pub fn path_slots(self) -> u32 {
        (0..=self.height).map(|level| self.bucket_slots(level)).sum()
    }

    /// A bucket is copied forward once its level's log has grown by this many times the level. The
    /// inner levels are small, so they can afford more.
    pub fn log_slack(self, level: u32) -> u64 {
        if level < self.height { 3 } else { 2 }
    }

    fn log_slots(self, level: u32) -> u64 {
        self.buckets(level) * u64::from(self.bucket_slots(level)) * (4 * self.log_slack(level) + 1)
            / 4
    }

    pub fn segment_slots(self, level: u32, memory: u64) -> u32 {
        log::segment_slots(self.log_slots(level), memory)
    }

    fn memory(self, allowed: u64) -> u64 {
        let levels = (0..=self.height).map(|level| {
            let segment = self.segment_slots(level, allowed).max(self.bucket_slots(level));
            self.buckets(level) * BYTES_PER_BUCKET
                + self.log_slots(level) / u64::from(segment) * log::BYTES_PER_SEGMENT
                + 2 * u64::from(segment) * SLOT as u64
        });
        levels.sum::<u64>() + top_room(self.roots.into()) * BYTES_PER_HELD_PAGE
    }
}

/// A bound on the pages that wait above `roots` trees. It fails with probability below 2^-64.
pub(super) fn top_room(roots: u64) -> u64 {
    roots * 5 / 2 + 128
}

/// A shape has an eighth to spare, for the pages that arrive while it is being replaced.
pub(super) fn with_headroom(pages: u32) -> u64 {
    u64::from(pages) * 9 / 8
}

/// What one tree should hold, and in how many bytes of trusted memory.
#[derive(Clone, Copy, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub(super) struct Allowance {
    pub capacity: u32,
    pub memory: u64,
}

impl Allowance {
    pub fn shape(self) -> Shape {
        Shape::best(with_headroom(self.capacity), self.memory)
    }
}

/// How a goal's memory is divided.
#[derive(Clone, Copy)]
pub(super) struct Division {
    pub pages: Allowance,
    /// For the tree that holds the position map, if there is one.
    pub positions: Allowance,
    pub recursive: bool,
    /// The slots that one round trip may fetch.
    pub round_slots: u32,
    /// Bytes for everything but the trees.
    rest: u64,
}

impl Division {
    pub fn of(goal: Goal, eviction: Eviction) -> Division {
        let flat_map = u64::from(goal.capacity) * BYTES_PER_TAG;
        let recursive = flat_map > goal.memory / 3;
        let map_pages = goal.capacity.div_ceil(TAGS_PER_PAGE as u32);
        let positions = Allowance { capacity: map_pages, memory: goal.memory / 8 };
        let whole_tick = u64::from(goal.batch * eviction.slots_per_access(64));
        let round_slots = whole_tick.min(goal.memory / 4 / SLOT as u64);
        let rest = round_slots * SLOT as u64
            + u64::from(goal.batch) * BYTES_PER_HELD_PAGE
            + if recursive { u64::from(map_pages) * BYTES_PER_TAG } else { flat_map };
        let others = rest + if recursive { positions.memory } else { 0 };
        let memory = goal.memory.saturating_sub(others);
        let pages = Allowance { capacity: goal.capacity, memory };
        Division { pages, positions, recursive, round_slots: round_slots as u32, rest }
    }

    fn trees(self) -> impl Iterator<Item = Allowance> {
        std::iter::once(self.pages).chain(self.recursive.then_some(self.positions))
    }
}

pub(crate) fn memory(goal: Goal, eviction: Eviction) -> u64 {
    let division = Division::of(goal, eviction);
    division.rest + division.trees().map(|tree| tree.shape().memory(tree.memory)).sum::<u64>()
}

/// Leaves out what merging a tick's paths saves.
pub(crate) fn traffic(goal: Goal, eviction: Eviction) -> Traffic {
    let (mut slots, mut requests) = (0.0, 0.0);
    for shape in Division::of(goal, eviction).trees().map(Allowance::shape) {
        for level in 0..=shape.height {
            // Scheduled evictions reach every bucket before it has to be copied forward.
            let buckets = match (eviction, shape.log_slack(level)) {
                (Eviction::Circuit, _) => 3.0,
                (Eviction::Path, 2) => 1.25,
                (Eviction::Path, _) => 1.06,
            };
            slots += buckets * f64::from(shape.bucket_slots(level));
            requests += buckets;
        }
    }
    Traffic { slots_read: slots, slots_written: slots, requests }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The recurrence of docs/schemes.md, with every leaf 0.4% over its share.
    #[test]
    fn the_top_overflows_with_a_chance_below_two_to_the_minus_64() {
        for leaf_load in LEAF_LOADS.map(|load| load as u32) {
            let shape = Shape { roots: 1, height: 12, leaf_load };
            let room = |level| 1.5_f64.powi(1 - shape.bucket_slots(level) as i32);
            let mut moment = 2.01 + room(shape.height) * (f64::from(leaf_load) * 0.502).exp();
            for level in (0..shape.height).rev() {
                assert!(moment < 2.7, "{moment} at level {level} of {shape:?}");
                moment = 2.01 + room(level) * moment.powi(1 << FAN_OUT_BITS);
            }
            assert!(shape.bucket_slots(shape.height) as usize <= 1 + TAGS_PER_PAGE);
        }
        for roots in [1, 1000, 1 << 24] {
            let chance = roots as f64 * 2.7_f64.log2() - top_room(roots) as f64 * 1.5_f64.log2();
            assert!(chance < -64.0, "2^{chance} with {roots} roots");
        }
    }

    #[test]
    fn there_is_a_shape_for_the_largest_database() {
        assert!(Allowance { capacity: 1 << 31, memory: 0 }.shape().pages() > 1 << 31);
    }
}
