//! The buckets of one shape: where each is, and how a round reads and rewrites some of them.
//!
//! Each level is a log of its own, since its buckets all live about equally long. Trusted memory
//! has the position of every bucket, so a whole path is read in one round trip.
//!
//! # Leaks
//! Nothing but the paths. Which buckets have never been written, which are still in a log's tail
//! and which are copied forward all follow from the paths that the store has seen.

use std::{ops::Range, sync::Arc};

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_store::{Result, Slot};

use super::{
    positions::{TAGS, Tag},
    shape::{FAN_OUT_BITS, Shape},
};
use crate::{
    Buckets, PAGE, PageBytes, PageId, PageSlot, Span,
    log::{Log, Mark, Segments},
};

/// The buckets of each level whose age is checked for each path.
const CHECKS_PER_PATH: usize = 8;

#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Forest {
    pub shape: Shape,
    /// The tags that it serves: all, unless it is replacing another or being replaced.
    pub tags: Range<u64>,
    levels: Vec<Level>,
}

#[derive(BorshSerialize, BorshDeserialize)]
struct Level {
    /// A bucket that has never been written is empty, and is not read.
    marks: Vec<Mark>,
    log: Log,
    segment_slots: u32,
    /// A hand goes round the level. When it comes back, no bucket lies before `horizon` in the log.
    hand: u32,
    horizon: u64,
}

/// A page with its tag, while a round has it in hand.
pub(super) struct Block {
    pub tag: Tag,
    pub id: PageId,
    pub body: Body,
}

pub(super) enum Body {
    /// An index into the round's replies. Most pages go from there straight back into a log.
    Reply(usize),
    Held(Arc<PageBytes>),
}

impl Body {
    fn bytes<'a>(&'a self, replies: &'a [Slot]) -> &'a PageBytes {
        match self {
            Body::Reply(index) => replies[*index].page(),
            Body::Held(page) => page,
        }
    }

    pub fn hold(self, replies: &[Slot]) -> Arc<PageBytes> {
        match self {
            Body::Reply(index) => Arc::new(*replies[index].page()),
            Body::Held(page) => page,
        }
    }
}

pub(super) struct Bucket {
    pub index: u64,
    pub blocks: Vec<Block>,
}

/// The buckets of one level that a round reads and rewrites.
pub(super) struct Opened {
    /// In order, each once.
    pub on_paths: Vec<Bucket>,
    /// Those that are only copied forward.
    old: Vec<Bucket>,
}

impl Opened {
    pub fn on_path(&mut self, index: u64) -> &mut Vec<Block> {
        let at = self.on_paths.partition_point(|bucket| bucket.index < index);
        &mut self.on_paths[at].blocks
    }
}

impl Forest {
    pub fn new(shape: Shape, memory: u64, tags: Range<u64>) -> Forest {
        let levels = (0..=shape.height).map(|level| Level {
            marks: vec![Mark::NONE; shape.buckets(level) as usize],
            log: Log::new(shape.bucket_slots(level)),
            segment_slots: shape.segment_slots(level, memory),
            hand: 0,
            horizon: 0,
        });
        Forest { shape, tags, levels: levels.collect() }
    }

    pub fn leaf_of(&self, tag: Tag) -> u64 {
        tag.value() * self.shape.leaves() / TAGS
    }

    /// The bucket of `level` on the path to `leaf`.
    pub fn ancestor(&self, leaf: u64, level: u32) -> u64 {
        leaf >> ((self.shape.height - level) * FAN_OUT_BITS)
    }

    /// The buckets of `level` that serve any of `tags`.
    pub fn buckets_of(&self, level: u32, tags: &Range<u64>) -> Range<u64> {
        let bucket = |tag: u64| tag * self.shape.buckets(level) / TAGS;
        if tags.is_empty() { 0..0 } else { bucket(tags.start)..bucket(tags.end - 1) + 1 }
    }

    /// The tags of the pages that a bucket may hold.
    pub fn tags_of(&self, level: u32, index: u64) -> Range<u64> {
        let first = |index: u64| (index * TAGS).div_ceil(self.shape.buckets(level));
        let clip = |tag: u64| tag.clamp(self.tags.start, self.tags.end);
        clip(first(index))..clip(first(index + 1))
    }

    /// Chooses the buckets on the paths to `leaves`, and some that hold back their logs. Adds the
    /// reads that they need to `reads`.
    pub fn open(&mut self, mut leaves: Vec<u64>, reads: &mut Vec<Span>) -> Vec<Opened> {
        leaves.sort_unstable();
        let height = self.shape.height;
        let open = |depth: u32| {
            let mut on_paths: Vec<_> =
                leaves.iter().map(|leaf| self.ancestor(*leaf, depth)).collect();
            on_paths.dedup();
            let level = &mut self.levels[depth as usize];
            let old = level.find_old(&on_paths);
            let positions = on_paths.iter().chain(&old).filter_map(|index| level.position(*index));
            reads.extend(positions.filter_map(|position| level.log.span(position)));
            let empty = |index| Bucket { index, blocks: Vec::new() };
            Opened {
                on_paths: on_paths.into_iter().map(empty).collect(),
                old: old.into_iter().map(empty).collect(),
            }
        };
        (0..=height).map(open).collect()
    }

    /// Fills in the buckets from `replies`, starting at `next`. Those that needed no read are added
    /// to its end.
    pub fn load(&self, opened: &mut [Opened], replies: &mut Vec<Slot>, next: &mut usize) {
        for ((depth, level), Opened { on_paths, old }) in (0..).zip(&self.levels).zip(opened) {
            let slots = self.shape.bucket_slots(depth) as usize;
            for Bucket { index, blocks } in on_paths.iter_mut().chain(old) {
                let Some(position) = level.position(*index) else { continue };
                let header = match level.log.unflushed(position) {
                    Some(bucket) => {
                        replies.reserve_exact(slots);
                        replies.extend_from_slice(bucket);
                        replies.len() - slots
                    }
                    None => std::mem::replace(next, *next + slots),
                };
                let tags = replies[header].as_chunks().0.iter().map_while(|tag| Tag::decode(*tag));
                blocks.reserve_exact(slots - 1);
                blocks.extend((header + 1..header + slots).zip(tags).map(|(at, tag)| Block {
                    tag,
                    id: replies[at].page_id(),
                    body: Body::Reply(at),
                }));
            }
        }
    }

    /// Writes the buckets to the heads of their logs, and retires what is no longer needed.
    pub fn close(
        &mut self,
        opened: Vec<Opened>,
        replies: &[Slot],
        store: &mut Segments<'_>,
    ) -> Result<()> {
        for (depth, Opened { on_paths, old }) in (0..).zip(opened) {
            for Bucket { index, blocks } in on_paths.into_iter().chain(old) {
                let abandoned = self.tags_of(depth, index).is_empty();
                let Level { marks, log, segment_slots, .. } = &mut self.levels[depth as usize];
                marks[index as usize] = match abandoned {
                    true => Mark::NONE,
                    false => log.push(*segment_slots, store, |to| encode(&blocks, replies, to))?,
                };
            }
            self.levels[depth as usize].finish_lap(self.shape.log_slack(depth), store.buckets);
        }
        Ok(())
    }

    pub fn flush(&mut self, store: &mut Segments<'_>) -> Result<()> {
        self.levels.iter_mut().try_for_each(|level| level.log.flush(store))
    }

    pub fn retire(self, buckets: &mut dyn Buckets) {
        for mut level in self.levels {
            level.log.retire_before(u64::MAX, buckets);
        }
    }
}

impl Level {
    fn position(&self, index: u64) -> Option<u64> {
        self.log.position(self.marks[index as usize])
    }

    /// Moves the hand on. Returns the buckets that it found too old and that no path will rewrite:
    /// at most one for every two paths.
    fn find_old(&mut self, on_paths: &[u64]) -> Vec<u64> {
        let mut old = Vec::new();
        let end = self.marks.len().min(self.hand as usize + on_paths.len() * CHECKS_PER_PATH);
        while (self.hand as usize) < end && old.len() < on_paths.len().div_ceil(2) {
            let index = u64::from(self.hand);
            let is_old = self.position(index).is_some_and(|position| position < self.horizon);
            if is_old && on_paths.binary_search(&index).is_err() {
                old.push(index);
            }
            self.hand += 1;
        }
        old
    }

    fn finish_lap(&mut self, slack: u64, buckets: &mut dyn Buckets) {
        if self.hand as usize == self.marks.len() {
            self.log.retire_before(self.horizon, buckets);
            self.hand = 0;
            self.horizon = self.log.head().saturating_sub(slack * self.marks.len() as u64);
        }
    }
}

/// The header lists the tags, then zeros. Empty places are filled just as the others are.
fn encode(blocks: &[Block], replies: &[Slot], bucket: &mut [Slot]) {
    let [header, places @ ..] = bucket else { return };
    for (tag, block) in header.as_chunks_mut().0.iter_mut().zip(blocks) {
        *tag = block.tag.encode();
    }
    let pages = blocks.iter().map(|block| (block.id, block.body.bytes(replies)));
    let filler = std::iter::repeat((crate::NO_PAGE, &[0; PAGE]));
    for (place, (id, page)) in places.iter_mut().zip(pages.chain(filler)) {
        place.set_page(id, page);
    }
}
