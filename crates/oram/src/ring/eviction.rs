//! Moves pages down the tree, one path for every [`PERIOD`] accesses, in even shares.
//!
//! During a period the next path is read ([`Incoming`]) while the last is written ([`Outgoing`]).
//! Consecutive paths share no bucket. At the period's end, pages are assigned to new buckets in
//! memory. The old buckets serve dummy reads until the new ones are whole, so every access reads
//! the same number of slots.
//!
//! # Leaks
//! Nothing: which buckets are read and written, their sizes and the shares depend only on the
//! geometry and the count of accesses. Dummy slots are sealed exactly as pages are.

use std::sync::Arc;

use deadpan_store::{BLOCK_SLOTS, Result, SLOT, Slot};

use super::{
    Ring,
    levels::{self, Bucket, Level, Node},
    positions::{Path, Place, Position, Tag},
    shape::{self, PERIOD},
};
use crate::{BucketKind, Buckets, NO_PAGE, PAGE, PageSlot, Span, coins::Coins};

/// A bucket's depth, and its index in its level.
type Spot = (u8, usize);

/// The slots of `total` that should be done once `owed` accesses of the period have passed.
fn due(total: usize, owed: u64) -> usize {
    (total * owed.min(PERIOD) as usize / PERIOD as usize).next_multiple_of(BLOCK_SLOTS as usize)
}

/// The buckets of the next eviction, end to end.
#[derive(Default)]
pub(super) struct Incoming {
    buckets: Vec<(Spot, Span)>,
    slots: Vec<Slot>,
    total: usize,
    fetched: usize,
}

impl Incoming {
    pub fn read_share(&mut self, owed: u64, buckets: &mut dyn Buckets) -> Result<()> {
        let share = self.fetched..due(self.total, owed).max(self.fetched);
        self.fetched = share.end;
        let mut start = 0;
        let spans = self.buckets.iter().filter_map(|(_, whole)| {
            let end = start + whole.count as usize;
            let (from, to) = (share.start.max(start), share.end.min(end));
            let first = (from - std::mem::replace(&mut start, end)) as u32;
            (from < to).then(|| Span { bucket: whole.bucket, first, count: (to - from) as u32 })
        });
        let spans: Vec<_> = spans.collect();
        if spans.is_empty() { Ok(()) } else { buckets.fetch(&spans, &mut self.slots[share]) }
    }
}

/// The buckets of the last eviction, which are still being written.
#[derive(Default)]
pub(super) struct Outgoing {
    buckets: Vec<NewBucket>,
    replaced: Vec<Spot>,
    /// The path as it was read, followed by the pages taken from the top.
    slots: Vec<Slot>,
    path_slots: usize,
    written: usize,
}

struct NewBucket {
    spot: Spot,
    bucket: Bucket,
    /// For each slot, the index in [`Outgoing::slots`] of its page.
    sources: Vec<Option<u32>>,
}

impl Outgoing {
    /// The index of a page's slot, if its bucket has not reached the store yet.
    pub fn find(&self, tag: Tag, depth: u8, slot: u32) -> Option<usize> {
        let new = self.buckets.iter().find(|new| new.spot == (depth, tag.bucket(depth)))?;
        new.sources[slot as usize].map(|index| index as usize)
    }

    pub fn slot(&self, index: usize) -> &Slot {
        &self.slots[index]
    }

    pub fn write_share(&mut self, owed: u64, buckets: &mut dyn Buckets) -> Result<()> {
        let due = due(self.buckets.iter().map(|new| new.sources.len()).sum(), owed);
        let mut start = 0;
        for new in &self.buckets {
            let share = self.written..due.min(start + new.sources.len());
            if !share.is_empty() {
                // A dummy is a copy of some other slot, so that it costs what a page costs. No
                // position points to the copy, which is what makes it a dummy.
                let decoy = |at: usize| at.wrapping_mul(0x9e37_79b9) % self.path_slots;
                let source = |at: usize| new.sources[at - start].map_or(decoy(at), |i| i as usize);
                let slots: Vec<_> = share.clone().map(|at| &self.slots[source(at)]).collect();
                buckets.append(new.bucket.id, &slots)?;
                self.written = share.end;
            }
            start += new.sources.len();
        }
        Ok(())
    }
}

impl Ring {
    /// Writes each bucket of a new tree, in the order in which evictions will replace them.
    pub(super) fn format(&mut self, buckets: &mut dyn Buckets) -> Result<()> {
        grow(&mut self.outgoing.slots, 1);
        self.outgoing.path_slots = 1;
        // Empty buckets have nothing to shuffle, so these coins decide nothing.
        let coins = &mut Coins::new(&self.tree.coins, 0);
        for depth in self.tree.shape.depths().to_vec() {
            for number in 0..1 << depth {
                let spot = (depth, Path::of_eviction(number).bucket(depth));
                self.build_bucket(spot, &mut Vec::new(), coins, buckets)?;
                self.finish_eviction(buckets)?;
            }
        }
        self.aim_at_next_path();
        Ok(())
    }

    pub(super) fn aim_at_next_path(&mut self) {
        let path = Path::of_eviction(self.tree.evictions);
        let on_path = self.tree.levels.iter().filter_map(|level| {
            let index = path.bucket(level.depth);
            let bucket = level.nodes[index].bucket.as_ref()?;
            Some(((level.depth, index), Span { bucket: bucket.id, first: 0, count: bucket.slots }))
        });
        let incoming = &mut self.incoming;
        incoming.buckets = on_path.collect();
        incoming.total = incoming.buckets.iter().map(|(_, span)| span.count as usize).sum();
        incoming.fetched = 0;
        grow(&mut incoming.slots, incoming.total);
    }

    /// Completes the outgoing buckets and puts them in the place of those they replace.
    pub(super) fn finish_eviction(&mut self, buckets: &mut dyn Buckets) -> Result<()> {
        self.outgoing.write_share(PERIOD, buckets)?;
        self.outgoing.written = 0;
        let levels = &mut self.tree.levels;
        for spot in self.outgoing.replaced.drain(..) {
            if let Some(old) = node(levels, spot).bucket.take() {
                buckets.retire(old.id);
            }
        }
        for new in self.outgoing.buckets.drain(..) {
            node(levels, new.spot).bucket = Some(new.bucket);
        }
        Ok(())
    }

    /// Assigns the incoming path's pages, and the top's for that path, to new buckets.
    pub(super) fn start_eviction(&mut self, buckets: &mut dyn Buckets) -> Result<()> {
        self.reshape();
        let path = Path::of_eviction(self.tree.evictions);
        self.tree.evictions += 1;
        std::mem::swap(&mut self.incoming.slots, &mut self.outgoing.slots);
        self.outgoing.path_slots = self.incoming.total;
        self.outgoing.replaced = self.incoming.buckets.iter().map(|(spot, _)| *spot).collect();

        // Deepest first. A bucket one level above a new one is being split: both halves are written.
        let mut spots = Vec::new();
        for &depth in self.tree.shape.depths().iter().rev() {
            spots.push((depth, path.bucket(depth)));
            if self.outgoing.replaced.iter().any(|(old, _)| old + 1 == depth) {
                spots.push((depth, path.bucket(depth) ^ 1));
            }
        }
        for &spot in &self.outgoing.replaced {
            node(&mut self.tree.levels, spot).drained_at = 0;
        }

        let mut pages = self.live_incoming_pages();
        let first_depth = self.tree.shape.depths()[0];
        let first_level = spots.iter().filter(|(depth, _)| *depth == first_depth);
        self.take_from_top(first_level.copied(), &mut pages);

        let coins = &mut Coins::new(&self.tree.coins, self.tree.evictions);
        for spot in spots {
            self.build_bucket(spot, &mut pages, coins, buckets)?;
        }
        for (tag, index) in pages {
            let slot = &self.outgoing.slots[index as usize];
            self.positions.set(slot.page_id(), Position { tag, place: Place::Top });
            self.top.insert((tag, slot.page_id()), Arc::new(*slot.page()));
        }
        self.aim_at_next_path();
        Ok(())
    }

    /// Takes the next step towards the goal, once a whole sweep has carried out the last.
    fn reshape(&mut self) {
        let tree = &mut self.tree;
        if tree.evictions < tree.settled_at {
            return;
        }
        tree.levels.retain(|level| tree.shape.depths().contains(&level.depth));
        let shape = tree.shape.step(tree.load, shape::top_depth(tree.goal));
        let sweep = if shape == tree.shape { 8 } else { 1 << tree.shape.leaf() };
        tree.settled_at = tree.evictions + sweep;
        for &depth in shape.depths() {
            if let Err(at) = tree.levels.binary_search_by_key(&depth, |level| level.depth) {
                tree.levels.insert(at, Level::empty(depth));
            }
        }
        tree.shape = shape;
    }

    /// The tag and slot index of each page that has not been accessed since it was written.
    fn live_incoming_pages(&self) -> Vec<(Tag, u32)> {
        let mut pages = Vec::with_capacity(self.incoming.total);
        let mut index = 0;
        for &((depth, bucket), span) in &self.incoming.buckets {
            for slot in 0..span.count {
                let position = self.positions.get(self.outgoing.slots[index as usize].page_id());
                let live = position.filter(|Position { tag, place }| {
                    *place == Place::Bucket { depth, slot } && tag.bucket(depth) == bucket
                });
                pages.extend(live.map(|position| (position.tag, index)));
                index += 1;
            }
        }
        pages
    }

    fn take_from_top(&mut self, spots: impl Iterator<Item = Spot>, pages: &mut Vec<(Tag, u32)>) {
        let mut index = self.incoming.total;
        for (depth, bucket) in spots {
            let queue = (Tag::first_in(depth, bucket), 0)..(Tag::first_in(depth, bucket + 1), 0);
            for ((tag, id), page) in self.top.extract_if(queue, |_, _| true) {
                grow(&mut self.outgoing.slots, index + 1);
                self.outgoing.slots[index].set_page(id, &page);
                pages.push((tag, index as u32));
                index += 1;
            }
        }
    }

    /// Moves as many of `pages` as belong and fit into a new bucket, at random slots.
    fn build_bucket(
        &mut self,
        spot @ (depth, index): Spot,
        pages: &mut Vec<(Tag, u32)>,
        coins: &mut Coins,
        buckets: &mut dyn Buckets,
    ) -> Result<()> {
        let tree = &mut self.tree;
        let (kind, expected) = if depth == tree.shape.leaf() {
            (BucketKind::Leaf, u64::from(tree.load).div_ceil(1 << depth))
        } else {
            (BucketKind::Inner, levels::expected_waiting(&tree.levels, depth, index, tree.accesses))
        };
        node(&mut tree.levels, spot).drained_at = tree.accesses;
        let dummies = shape::dummies(depth, tree.goal.batch);
        let slots = shape::bucket_slots(expected, dummies);

        let mut order: Vec<u32> = (0..slots).collect();
        coins.shuffle(&mut order);
        let mut free = order[dummies as usize..].iter();
        let mut sources = vec![None; slots as usize];
        pages.retain(|&(tag, source)| {
            let fits = if tag.bucket(depth) == index { free.next() } else { None };
            let Some(&slot) = fits else { return true };
            sources[slot as usize] = Some(source);
            let id = self.outgoing.slots[source as usize].page_id();
            self.positions.set(id, Position { tag, place: Place::Bucket { depth, slot } });
            false
        });

        let bucket = Bucket::new(tree.next_bucket, dummies, sources.iter().map(Option::is_none));
        tree.next_bucket += 1;
        buckets.create(bucket.id, kind, slots)?;
        self.outgoing.buckets.push(NewBucket { spot, bucket, sources });
        Ok(())
    }
}

fn node(levels: &mut [Level], (depth, index): Spot) -> &mut Node {
    let level = levels.partition_point(|level| level.depth < depth);
    &mut levels[level].nodes[index]
}

/// Lengthens a buffer without the doubling that would overrun the memory budget.
fn grow(slots: &mut Vec<Slot>, length: usize) {
    if length > slots.len() {
        let mut dummy = [0; SLOT];
        dummy.set_page(NO_PAGE, &[0; PAGE]);
        slots.reserve_exact(length + 64 - slots.len());
        slots.resize(length + 64, dummy);
    }
}
