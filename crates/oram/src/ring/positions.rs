//! Where each page is.
//!
//! # Invariant
//! A page's tag is uniform and unknown to the store. Its high bits choose a bucket at each depth.
//! [`Positions::remap`] is the only way to turn a tag into a path that may be read, and it
//! replaces the tag as it does so.

use deadpan_store::planted::{self, Bug};

use crate::{PageId, coins::Coins};

const TAG_BITS: u32 = 26;
const DEPTH_BITS: u32 = 5;
const SLOT_BITS: u32 = 17;

/// A secret path. No `Debug`, so it cannot be logged.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Tag(u32);

impl Tag {
    fn draw(coins: &mut Coins) -> Tag {
        Tag(coins.word() >> (u32::BITS - TAG_BITS))
    }

    /// The lowest tag in a bucket. One past a level's last bucket is above all tags.
    pub fn first_in(depth: u8, index: usize) -> Tag {
        Tag((index as u32) << (TAG_BITS - u32::from(depth)))
    }

    pub fn bucket(self, depth: u8) -> usize {
        (self.0 >> (TAG_BITS - u32::from(depth))) as usize
    }

    /// How many evictions after number `next` this tag's bucket at `depth` has its turn.
    pub fn turns_after(self, next: u64, depth: u8) -> u32 {
        let turn = self.0.reverse_bits() >> (u32::BITS - TAG_BITS);
        turn.wrapping_sub(next as u32) & ((1 << depth) - 1)
    }
}

/// A path that the store may see.
#[derive(Clone, Copy)]
pub(super) struct Path(Tag);

impl Path {
    pub fn random(coins: &mut Coins) -> Path {
        Path(Tag::draw(coins))
    }

    /// Evictions go in reverse-lexicographic order, so each level is rewritten round robin.
    pub fn of_eviction(number: u64) -> Path {
        Path(Tag((number as u32).reverse_bits() >> (u32::BITS - TAG_BITS)))
    }

    pub fn bucket(self, depth: u8) -> usize {
        self.0.bucket(depth)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// Never accessed.
    Nowhere,
    Top,
    Bucket {
        depth: u8,
        slot: u32,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Position {
    pub tag: Tag,
    pub place: Place,
}

/// Six bytes a page: tag, depth and slot. Depth zero is `Nowhere` or `Top`.
#[derive(Default)]
pub(super) struct Positions(Vec<[u8; 6]>);

impl Positions {
    pub fn from_bytes(bytes: &[u8]) -> Positions {
        Positions(bytes.as_chunks().0.to_vec())
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_flattened()
    }

    pub fn grow_to(&mut self, capacity: u32) {
        let more = (capacity as usize).saturating_sub(self.0.len());
        self.0.reserve_exact(more);
        self.0.resize(self.0.len() + more, [0; 6]);
    }

    pub fn get(&self, page: PageId) -> Option<Position> {
        let [a, b, c, d, e, f] = *self.0.get(page as usize)?;
        let word = u64::from_le_bytes([a, b, c, d, e, f, 0, 0]);
        let slot = word as u32 & ((1 << SLOT_BITS) - 1);
        let place = match ((word >> SLOT_BITS) as u8 & ((1 << DEPTH_BITS) - 1), slot) {
            (0, 0) => Place::Nowhere,
            (0, _) => Place::Top,
            (depth, slot) => Place::Bucket { depth, slot },
        };
        Some(Position { tag: Tag((word >> (SLOT_BITS + DEPTH_BITS)) as u32), place })
    }

    /// `page` must be one that [`Positions::get`] has answered for.
    pub fn set(&mut self, page: PageId, Position { tag, place }: Position) {
        let (depth, slot) = match place {
            Place::Nowhere => (0, 0),
            Place::Top => (0, 1),
            Place::Bucket { depth, slot } => (depth, slot),
        };
        let word = (u64::from(tag.0) << DEPTH_BITS | u64::from(depth)) << SLOT_BITS;
        self.0[page as usize].copy_from_slice(&(word | u64::from(slot)).to_le_bytes()[..6]);
    }

    /// Moves the page to the top under a fresh tag. Returns the path to read, where the page was,
    /// and the new tag.
    ///
    /// Reveals: a uniform draw that the store has never seen and that is never used again.
    pub fn remap(&mut self, page: PageId, coins: &mut Coins) -> Option<(Path, Position, Tag)> {
        let old = self.get(page)?;
        let (mut path, mut tag) = (Path::random(coins), Tag::draw(coins));
        if old.place != Place::Nowhere {
            let cached = planted::has(Bug::TopAsCache) && old.place == Place::Top;
            if !cached {
                path = Path(old.tag);
            }
            if cached || planted::has(Bug::NoRemap) {
                tag = old.tag;
            }
        }
        self.set(page, Position { tag, place: Place::Top });
        Some((path, old, tag))
    }
}
