//! Ring ORAM with its top in memory, wide buckets, and levels that are rewritten in order.
//!
//! # Invariant
//! Between ticks, each page that has ever been accessed is live in exactly one place: the top, or
//! one slot of a bucket on the path of its tag.
//!
//! # Leaks
//! The store learns the geometry and the number of accesses. Each access, real or dummy, reads one
//! uniformly chosen unread slot from every bucket on a uniformly random path. Evictions follow a
//! fixed order. Someone who watches this process's memory is outside its protection.

mod eviction;
mod levels;
mod positions;
mod shape;

use std::{collections::BTreeMap, sync::Arc};

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_store::{Error, Result, SLOT, Seed, Slot};

pub use self::shape::{memory, traffic};
use self::{
    eviction::{Incoming, Outgoing},
    levels::Level,
    positions::{Path, Place, Position, Positions, Tag},
    shape::{PERIOD, Shape},
};
use crate::{
    Access, BucketId, Buckets, Goal, PAGE, PageBytes, PageId, PageSlot, Scheme, Snapshot, Span,
    coins::Coins,
};

pub struct Ring {
    tree: Tree,
    positions: Positions,
    /// Ordered by tag, so the queue for any bucket is a range. It is also the stash.
    top: BTreeMap<(Tag, PageId), Arc<PageBytes>>,
    incoming: Incoming,
    outgoing: Outgoing,
    reads: Vec<Span>,
    replies: Vec<Slot>,
    moves: Vec<Move>,
}

/// The state that a snapshot stores as it is. Its encoded size is public.
#[derive(BorshSerialize, BorshDeserialize)]
struct Tree {
    goal: Goal,
    /// The levels that evictions write. `levels` also has those that they are replacing.
    shape: Shape,
    levels: Vec<Level>,
    /// The eviction from which the shape may change again.
    settled_at: u64,
    /// A public bound on the number of pages. It follows the capacity no faster than pages can.
    load: u32,
    accesses: u64,
    evictions: u64,
    next_bucket: BucketId,
    /// The latest tick's.
    coins: Seed,
}

/// A real access: where its page will be found, and the tag that it gets.
struct Move {
    access: usize,
    from: Source,
    tag: Tag,
}

enum Source {
    Nowhere,
    Top(Tag),
    Reply(usize),
    Outgoing(usize),
}

impl Ring {
    /// An empty ORAM. Writes every bucket once.
    pub fn create(goal: Goal, buckets: &mut dyn Buckets) -> Result<Ring> {
        let shape = Shape::settled(goal.capacity, shape::top_depth(goal));
        let tree = Tree {
            goal,
            levels: shape.depths().iter().copied().map(Level::empty).collect(),
            shape,
            settled_at: 0,
            load: goal.capacity,
            accesses: 0,
            evictions: 0,
            next_bucket: 0,
            coins: Seed::default(),
        };
        let mut ring = Ring::new(tree, Positions::default());
        ring.positions.grow_to(goal.capacity);
        ring.format(buckets)?;
        Ok(ring)
    }

    /// Rebuilds a snapshot. Call [`Scheme::evict`] before the next tick.
    pub fn restore(metadata: &[u8], pages: Vec<(PageId, Arc<PageBytes>)>) -> Result<Ring> {
        let unreadable = || Error::Internal("a checkpoint cannot be decoded");
        let mut rest = metadata;
        let tree = Tree::deserialize(&mut rest).map_err(|_| unreadable())?;
        let mut ring = Ring::new(tree, Positions::from_bytes(rest));
        for (id, page) in pages {
            ring.top.insert((ring.positions.get(id).ok_or_else(unreadable)?.tag, id), page);
        }
        ring.aim_at_next_path();
        Ok(ring)
    }

    fn new(tree: Tree, positions: Positions) -> Ring {
        Ring {
            tree,
            positions,
            top: BTreeMap::new(),
            incoming: Incoming::default(),
            outgoing: Outgoing::default(),
            reads: Vec::new(),
            replies: Vec::new(),
            moves: Vec::new(),
        }
    }

    /// Accesses since the last eviction started.
    fn owed(&self) -> u64 {
        self.tree.accesses - self.tree.evictions * PERIOD
    }

    /// Plans one read in each bucket of `path`. Returns the reply that will hold `wanted`.
    fn plan_path(
        &mut self,
        path: Path,
        wanted: Option<(u8, u32)>,
        replies: &mut usize,
        coins: &mut Coins,
    ) -> Option<usize> {
        let mut reply = None;
        for level in &mut self.tree.levels {
            let Some(bucket) = &mut level.nodes[path.bucket(level.depth)].bucket else { continue };
            let wanted = wanted.filter(|(depth, _)| *depth == level.depth).map(|(_, slot)| slot);
            let span = match bucket.choose(wanted, coins) {
                Some(first) => Span { bucket: bucket.id, first, count: 1 },
                None => Span { bucket: bucket.id, first: 0, count: bucket.slots },
            };
            let repeated = (span.count > 1).then(|| self.reads.iter().position(|s| *s == span));
            let start = match repeated.flatten() {
                Some(earlier) => self.reads[..earlier].iter().map(|s| s.count as usize).sum(),
                None => {
                    self.reads.push(span);
                    std::mem::replace(replies, *replies + span.count as usize)
                }
            };
            reply = reply.or(wanted.map(|slot| start + (slot - span.first) as usize));
        }
        reply
    }

    fn absorb(
        &mut self,
        accesses: &[Access<'_>],
        found: &mut dyn FnMut(usize, &PageBytes),
    ) -> Result<()> {
        let lost = || Error::Internal("a page is not where its position says");
        for Move { access, from, tag } in self.moves.drain(..) {
            let (Access::Read(id) | Access::Write(id, _)) = accesses[access] else { continue };
            let copy = |slot: &Slot| (slot.page_id() == id).then(|| Arc::new(*slot.page()));
            let page = match from {
                Source::Nowhere => Some(Arc::new([0; PAGE])),
                Source::Top(tag) => self.top.remove(&(tag, id)),
                Source::Reply(index) => copy(&self.replies[index]),
                Source::Outgoing(index) => copy(self.outgoing.slot(index)),
            };
            let mut page = page.ok_or_else(lost)?;
            found(access, &page);
            if let Access::Write(_, new) = accesses[access] {
                *Arc::make_mut(&mut page) = *new;
            }
            self.top.insert((tag, id), page);
        }
        Ok(())
    }
}

impl Scheme for Ring {
    fn plan(&mut self, accesses: &[Access<'_>], coins: &Seed, goal: Goal) -> Result<&[Span]> {
        let tree = &mut self.tree;
        (tree.goal, tree.coins) = (goal, *coins);
        tree.accesses += accesses.len() as u64;
        tree.load = goal.capacity.min(tree.load + accesses.len() as u32);
        self.positions.grow_to(goal.capacity);
        self.reads.clear();

        let coins = &mut Coins::new(coins, 0);
        let mut replies = 0;
        for (index, access) in accesses.iter().enumerate() {
            let (Access::Read(id) | Access::Write(id, _)) = *access else {
                self.plan_path(Path::random(coins), None, &mut replies, coins);
                continue;
            };
            let remapped = self.positions.remap(id, coins);
            let (path, Position { tag: old_tag, place }, tag) =
                remapped.ok_or(Error::Internal("a page number is past the capacity"))?;
            // A page in memory still reads its whole path, with dummies.
            let (in_memory, wanted) = match place {
                Place::Nowhere => (Some(Source::Nowhere), None),
                Place::Top => (Some(Source::Top(old_tag)), None),
                Place::Bucket { depth, slot } => match self.outgoing.find(old_tag, depth, slot) {
                    Some(index) => (Some(Source::Outgoing(index)), None),
                    None => (None, Some((depth, slot))),
                },
            };
            let reply = self.plan_path(path, wanted, &mut replies, coins).map(Source::Reply);
            let from = in_memory.or(reply).ok_or(Error::Internal("a page's bucket is gone"))?;
            self.moves.push(Move { access: index, from, tag });
        }
        self.replies.resize(replies, [0; SLOT]);
        // A bucket fetched whole should not hold on to its memory.
        self.replies.shrink_to(goal.batch as usize * self.tree.levels.len());
        Ok(&self.reads)
    }

    fn share(&mut self, buckets: &mut dyn Buckets) -> Result<()> {
        self.incoming.read_share(self.owed(), buckets)?;
        self.outgoing.write_share(self.owed(), buckets)
    }

    fn exchange(
        &mut self,
        accesses: &[Access<'_>],
        buckets: &mut dyn Buckets,
        found: &mut dyn FnMut(usize, &PageBytes),
    ) -> Result<()> {
        buckets.fetch(&self.reads, &mut self.replies)?;
        // Work that depends on how many accesses were real comes after the requests.
        self.absorb(accesses, found)
    }

    fn at_rest(&self) -> bool {
        self.owed() >= PERIOD
    }

    fn evict(&mut self, buckets: &mut dyn Buckets) -> Result<()> {
        while self.owed() >= PERIOD {
            self.incoming.read_share(PERIOD, buckets)?;
            self.finish_eviction(buckets)?;
            self.start_eviction(buckets)?;
        }
        Ok(())
    }

    fn snapshot(&mut self, buckets: &mut dyn Buckets) -> Result<Snapshot> {
        self.finish_eviction(buckets)?;
        let Tree { levels, accesses, evictions, .. } = &self.tree;
        let page_room = shape::top_room(
            levels::expected_waiting(levels, 0, 0, *accesses),
            levels.iter().map(|level| level.nodes.len() as u64).sum(),
        );
        if self.top.len() > page_room as usize {
            return Err(Error::Internal("the top of the ORAM overflowed"));
        }
        // In this order the checkpoint lets go of each page before eviction does.
        let mut pages: Vec<_> = self.top.iter().collect();
        pages.sort_by_key(|((tag, _), _)| tag.turns_after(*evictions, levels[0].depth));
        let pages = pages.into_iter().map(|((_, id), page)| (*id, page.clone())).collect();

        let tree = crate::encode(&self.tree)?;
        Ok(Snapshot { metadata: [&tree, self.positions.as_bytes()].concat(), pages, page_room })
    }
}
