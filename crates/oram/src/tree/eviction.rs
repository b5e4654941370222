//! The two ways of moving pages down the buckets that a round has in hand.
//!
//! # Invariant
//! A bucket stops being full only when no page above it could take the free place. The bound on the
//! top rests on this.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use borsh::{BorshDeserialize, BorshSerialize};

use super::{
    forest::{Block, Body, Forest, Opened},
    positions::Tag,
    shape::FAN_OUT_BITS,
};
use crate::{PageBytes, PageId};

/// The pages above the roots: the stash, and the levels that are kept in memory. Ordered by tag, so
/// those that wait for one root are a range.
pub(super) type Top = BTreeMap<(Tag, PageId), Arc<PageBytes>>;

#[derive(Clone, Copy, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub(crate) enum Eviction {
    /// Refills the paths that were read, with every page as deep as it can go.
    Path,
    /// Makes one pass down each of two more paths, which are taken in a fixed order.
    Circuit,
}

impl Eviction {
    pub(super) fn scheduled_paths(self) -> u64 {
        match self {
            Eviction::Path => 0,
            Eviction::Circuit => 2,
        }
    }

    /// The slots to allow for an access, with the buckets that it may copy forward.
    pub(super) fn slots_per_access(self, path_slots: u32) -> u32 {
        match self {
            Eviction::Path => path_slots * 3 / 2,
            Eviction::Circuit => path_slots * 3,
        }
    }
}

fn keys(tags: Range<u64>) -> Range<(Tag, PageId)> {
    (Tag::bound(tags.start), 0)..(Tag::bound(tags.end), 0)
}

/// Path ORAM's eviction, on the union of the opened paths. Returns the pages that did not fit.
pub(super) fn refill(forests: &[Forest], opened: &mut [Vec<Opened>], top: &mut Top) -> Vec<Block> {
    let mut pool = Vec::new();
    for (forest, levels) in forests.iter().zip(opened.iter_mut()) {
        for root in &levels[0].on_paths {
            let waiting = top.extract_if(keys(forest.tags_of(0, root.index)), |_, _| true);
            pool.extend(waiting.map(|((tag, id), page)| Block { tag, id, body: Body::Held(page) }));
        }
        for bucket in levels.iter_mut().flat_map(|level| &mut level.on_paths) {
            pool.append(&mut bucket.blocks);
        }
    }
    pool.sort_unstable_by_key(|block| (block.tag, block.id));

    for (forest, levels) in forests.iter().zip(opened) {
        for (depth, level) in (0..forest.shape.height + 1).zip(levels).rev() {
            let places = forest.shape.bucket_slots(depth) as usize - 1;
            let mut rest = std::mem::take(&mut pool).into_iter().peekable();
            for bucket in &mut level.on_paths {
                let tags = forest.tags_of(depth, bucket.index);
                while let Some(block) = rest.next_if(|block| block.tag.value() < tags.end) {
                    let fits = block.tag.value() >= tags.start && bucket.blocks.len() < places;
                    if fits { &mut bucket.blocks } else { &mut pool }.push(block);
                }
            }
            pool.extend(rest);
        }
    }
    pool
}

/// The leaf of a scheduled eviction, if the forest serves it. The order is reverse-lexicographic,
/// so the buckets of every level take turns.
pub(super) fn scheduled_leaf(forest: &Forest, number: u64) -> Option<u64> {
    let (roots, bits) = (u64::from(forest.shape.roots), forest.shape.height * FAN_OUT_BITS);
    let below_root = (number / roots).reverse_bits().unbounded_shr(u64::BITS - bits);
    let leaf = (number % roots) << bits | below_root;
    (!forest.tags_of(forest.shape.height, leaf).is_empty()).then_some(leaf)
}

/// Circuit ORAM's eviction, on the path to `leaf` down to level `lowest`.
///
/// The deepest bucket with a free place takes the page from above that can go deepest. That frees a
/// place, and so on upwards. At most one page passes each level, so these are the moves that the
/// paper's two scans prepare and its one pass makes.
pub(super) fn pass(forest: &Forest, levels: &mut [Opened], top: &mut Top, leaf: u64, lowest: u32) {
    // Pages nearer to the leaf share more of its path.
    let distance = |tag: Tag| {
        (u64::BITS - (forest.leaf_of(tag) ^ leaf).leading_zeros()).div_ceil(FAN_OUT_BITS)
    };
    let waiting = keys(forest.tags_of(0, forest.ancestor(leaf, 0)));
    let mut next = Some(lowest);
    while let Some(depth) = next {
        next = depth.checked_sub(1);
        let (above, here) = levels.split_at_mut(depth as usize);
        let here = here[0].on_path(forest.ancestor(leaf, depth));
        if here.len() + 1 == forest.shape.bucket_slots(depth) as usize {
            continue;
        }
        let in_top = top.range(waiting.clone());
        let mut best = in_top.map(|(key, _)| (distance(key.0), Source::Top(*key))).min();
        for (upper, level) in (0..).zip(above.iter_mut()) {
            let blocks = level.on_path(forest.ancestor(leaf, upper)).iter().enumerate();
            let blocks = blocks.map(|(at, block)| (distance(block.tag), Source::Bucket(upper, at)));
            best = blocks.chain(best).min();
        }
        match best.filter(|(distance, _)| depth + distance <= forest.shape.height) {
            Some((_, Source::Top(key @ (tag, id)))) => {
                here.extend(top.remove(&key).map(|page| Block { tag, id, body: Body::Held(page) }));
                return;
            }
            Some((_, Source::Bucket(upper, at))) => {
                here.push(
                    above[upper as usize].on_path(forest.ancestor(leaf, upper)).swap_remove(at),
                );
                next = Some(upper);
            }
            None => {}
        }
    }
}

/// Of two pages that can go equally deep, the higher one moves.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Top((Tag, PageId)),
    Bucket(u32, usize),
}
