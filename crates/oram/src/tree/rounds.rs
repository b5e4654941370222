//! One tree ORAM, given the paths to read: rounds of accesses, and changes of shape.
//!
//! # Invariant
//! Between rounds, each page that has ever been accessed is in exactly one place: the top, or a
//! bucket on the path of its tag in the forest that serves that tag.
//!
//! To change shape, a second forest takes over the tags from the lowest up, a few with each access.

use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_store::{Error, Result, SLOT, Slot};

use super::{
    eviction::{self, Eviction, Top},
    forest::{Block, Forest, Opened},
    positions::{Remap, Request, TAGS, Tag},
    shape::{self, Allowance},
};
use crate::{Buckets, PAGE, PageBytes, PageId, Span, log::Segments};

/// The pages that change forests with each access. One change of shape may have to wait for
/// another, and a shape's headroom must outlast both.
const MOVES_PER_ACCESS: u64 = 20;

/// What rounds work with.
pub(super) struct Workspace<'a> {
    pub store: Segments<'a>,
    pub replies: &'a mut Vec<Slot>,
    /// The slots that one round trip may fetch.
    pub round_slots: u32,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Tree {
    eviction: Eviction,
    /// In the order of their tags: one, or the new and then the old.
    forests: Vec<Forest>,
    /// What the newest shape was chosen for.
    allowance: Allowance,
    /// A public bound on the number of pages. It follows the capacity no faster than pages can.
    load: u32,
    /// Scheduled evictions so far.
    evictions: u64,
    #[borsh(skip)]
    top: Top,
}

/// A round that has chosen its reads.
pub(super) struct Round {
    pub reads: Vec<Span>,
    requests: Vec<Request>,
    /// For each forest, for each level.
    opened: Vec<Vec<Opened>>,
}

impl Tree {
    pub fn new(eviction: Eviction, allowance: Allowance) -> Tree {
        let forests = vec![Forest::new(allowance.shape(), allowance.memory, 0..TAGS)];
        Tree {
            eviction,
            forests,
            allowance,
            load: allowance.capacity,
            evictions: 0,
            top: Top::new(),
        }
    }

    /// How many accesses fit in a round of `slots`.
    pub fn round_size(&self, slots: u32) -> usize {
        let path = self.forests.iter().map(|forest| forest.shape.path_slots()).fold(0, u32::max);
        (slots / self.eviction.slots_per_access(path)).max(1) as usize
    }

    pub fn begin(&mut self, requests: Vec<Request>) -> Round {
        let scheduled = requests.len() as u64 * self.eviction.scheduled_paths();
        let scheduled = self.evictions..self.evictions + scheduled;
        let mut reads = Vec::new();
        let opened = self.forests.iter_mut().map(|forest| {
            let paths =
                requests.iter().filter(|request| forest.tags.contains(&request.path.value()));
            let accessed = paths.map(|request| forest.leaf_of(request.path));
            let evicted = scheduled.clone().filter_map(|at| eviction::scheduled_leaf(forest, at));
            forest.open(accessed.chain(evicted).collect(), &mut reads)
        });
        Round { opened: opened.collect(), reads, requests }
    }

    /// Gives `visit` the index and the page of each real request, in order.
    pub fn finish(
        &mut self,
        mut round: Round,
        work: &mut Workspace<'_>,
        mut visit: impl FnMut(usize, &mut Arc<PageBytes>),
    ) -> Result<()> {
        self.fetch(&mut round, work)?;
        let Round { requests, mut opened, .. } = round;
        for (index, Request { path, remap }) in requests.into_iter().enumerate() {
            let mut page = match remap {
                Some(Remap { id, exists: true, .. }) => {
                    let page = self.take(path, id, &mut opened, work.replies);
                    page.ok_or(Error::Internal("a page is not on its path"))?
                }
                // A dummy makes a page too, so that it costs about as much.
                _ => std::hint::black_box(Arc::new([0; PAGE])),
            };
            if let Some(Remap { id, tag, .. }) = remap {
                visit(index, &mut page);
                self.top.insert((tag, id), page);
            }
            for _ in 0..self.eviction.scheduled_paths() {
                for (forest, levels) in self.forests.iter().zip(&mut opened) {
                    if let Some(leaf) = eviction::scheduled_leaf(forest, self.evictions) {
                        eviction::pass(forest, levels, &mut self.top, leaf, forest.shape.height);
                    }
                }
                self.evictions += 1;
            }
        }
        if self.eviction == Eviction::Path {
            self.refill(&mut opened, work.replies);
        }
        self.write(opened, work)
    }

    fn fetch(&self, round: &mut Round, work: &mut Workspace<'_>) -> Result<()> {
        let slots = round.reads.iter().map(|span| span.count as usize).sum();
        work.replies.reserve_exact(
            (work.round_slots as usize).max(slots).saturating_sub(work.replies.len()),
        );
        work.replies.resize(slots, [0; SLOT]);
        if slots > 0 {
            work.store.buckets.fetch(&round.reads, work.replies)?;
        }
        let mut next = 0;
        for (forest, levels) in self.forests.iter().zip(&mut round.opened) {
            forest.load(levels, work.replies, &mut next);
        }
        Ok(())
    }

    fn take(
        &mut self,
        tag: Tag,
        id: PageId,
        opened: &mut [Vec<Opened>],
        replies: &[Slot],
    ) -> Option<Arc<PageBytes>> {
        if let Some(page) = self.top.remove(&(tag, id)) {
            return Some(page);
        }
        let mut forests = self.forests.iter().zip(opened);
        let (forest, levels) = forests.find(|(forest, _)| forest.tags.contains(&tag.value()))?;
        let leaf = forest.leaf_of(tag);
        let (depth, block) = (0..).zip(levels.iter_mut()).find_map(|(depth, level)| {
            let blocks = level.on_path(forest.ancestor(leaf, depth));
            Some((depth, blocks.swap_remove(blocks.iter().position(|block| block.id == id)?)))
        })?;
        if self.eviction == Eviction::Circuit {
            eviction::pass(forest, levels, &mut self.top, leaf, depth);
        }
        Some(block.body.hold(replies))
    }

    fn refill(&mut self, opened: &mut [Vec<Opened>], replies: &[Slot]) {
        for Block { tag, id, body } in eviction::refill(&self.forests, opened, &mut self.top) {
            self.top.insert((tag, id), body.hold(replies));
        }
    }

    fn write(&mut self, opened: Vec<Vec<Opened>>, work: &mut Workspace<'_>) -> Result<()> {
        let mut forests = self.forests.iter_mut().zip(opened);
        forests.try_for_each(|(forest, levels)| forest.close(levels, work.replies, &mut work.store))
    }

    /// Ends a tick of `accesses` by moving the shape towards `wanted`.
    pub fn settle(
        &mut self,
        wanted: Allowance,
        accesses: u32,
        work: &mut Workspace<'_>,
    ) -> Result<()> {
        self.load = wanted.capacity.min(self.load + accesses);
        let mut moves = u64::from(accesses) * MOVES_PER_ACCESS;
        while moves > 0 {
            self.start_reshaping(wanted);
            let [new, old] = &self.forests[..] else { break };
            let pages = new.shape.pages().min(old.shape.pages());
            let slots = [new, old]
                .map(|forest| forest.shape.leaves() * u64::from(forest.shape.path_slots()));
            let fit =
                (u64::from(work.round_slots) * pages / (slots[0] + slots[1])).max(MOVES_PER_ACCESS);
            let step = moves.min(fit).min(pages);
            self.hand_over((step * TAGS).div_ceil(pages), work)?;
            moves -= step;
        }
        if self.top.len() > self.top_room() {
            return Err(Error::Internal("the top of the ORAM overflowed"));
        }
        Ok(())
    }

    fn start_reshaping(&mut self, wanted: Allowance) {
        let [forest] = &self.forests[..] else { return };
        let outgrown = shape::with_headroom(self.load) > forest.shape.pages();
        if outgrown || (self.load == wanted.capacity && wanted != self.allowance) {
            // Doubling at most, so that each page that moves has few new buckets written for it.
            let capacity = wanted.capacity.min(self.load.saturating_mul(2));
            self.allowance = Allowance { capacity, ..wanted };
            let shape = self.allowance.shape();
            if shape != forest.shape {
                self.forests.insert(0, Forest::new(shape, wanted.memory, 0..0));
            }
        }
    }

    /// Gives the old forest's lowest `count` tags to the new one, in one round.
    fn hand_over(&mut self, count: u64, work: &mut Workspace<'_>) -> Result<()> {
        let start = self.forests[0].tags.end;
        let tags = start..TAGS.min(start + count);
        (self.forests[0].tags.end, self.forests[1].tags.start) = (tags.end, tags.end);
        let mut reads = Vec::new();
        let opened = self.forests.iter_mut().map(|forest| {
            forest.open(forest.buckets_of(forest.shape.height, &tags).collect(), &mut reads)
        });
        let mut round = Round { opened: opened.collect(), reads, requests: Vec::new() };
        self.fetch(&mut round, work)?;
        self.refill(&mut round.opened, work.replies);
        self.write(round.opened, work)?;
        if let Some(old) = self.forests.pop_if(|old| old.tags.is_empty()) {
            old.retire(work.store.buckets);
        }
        Ok(())
    }

    fn top_room(&self) -> usize {
        let roots = self.forests.iter().map(|forest| forest.buckets_of(0, &forest.tags));
        shape::top_room(roots.map(|roots| roots.end - roots.start).sum()) as usize
    }

    /// Flushes the logs and adds the top's pages to `pages`. Returns their tags, padded with zeros.
    pub fn save(
        &mut self,
        store: &mut Segments<'_>,
        pages: &mut Vec<(PageId, Arc<PageBytes>)>,
    ) -> Result<Vec<[u8; 4]>> {
        self.forests.iter_mut().try_for_each(|forest| forest.flush(store))?;
        pages.extend(self.top.iter().map(|((_, id), page)| (*id, page.clone())));
        let mut tags: Vec<_> = self.top.keys().map(|(tag, _)| tag.encode()).collect();
        tags.resize(self.top_room(), [0; 4]);
        Ok(tags)
    }

    pub fn restore_top(
        &mut self,
        tags: Vec<[u8; 4]>,
        pages: impl Iterator<Item = (PageId, Arc<PageBytes>)>,
    ) {
        let tags = tags.into_iter().map_while(Tag::decode);
        self.top = tags.zip(pages).map(|(tag, (id, page))| ((tag, id), page)).collect();
    }

    pub fn retire(self, buckets: &mut dyn Buckets) {
        self.forests.into_iter().for_each(|forest| forest.retire(buckets));
    }
}
