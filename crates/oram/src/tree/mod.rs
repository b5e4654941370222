//! Path ORAM and Circuit ORAM, which differ only in their [`Eviction`].
//!
//! A tick is one or more rounds, as memory allows. A round reads the union of its accesses' paths
//! and writes it back. With a recursive position map, a round in the map's tree comes before each.
//!
//! # Leaks
//! The store learns the geometry and the number of accesses. Each access, real or dummy, reads and
//! rewrites a uniformly random path of each tree, and every request follows from those paths.
//! Someone who watches this process's memory is outside its protection.
//!
//! # After a crash
//! Only the first round's reads are known when the tick is logged. The later ones follow from the
//! same logged coins and from authenticated slots, so replay repeats them too.

mod eviction;
mod forest;
mod positions;
mod rounds;
mod shape;

use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_store::{Error, Result, Seed, Slot};

pub(crate) use self::{
    eviction::Eviction,
    shape::{memory, traffic},
};
use self::{
    positions::{Lookup, Positions},
    rounds::{Round, Tree, Workspace},
    shape::Division,
};
use crate::{
    Access, BucketId, Buckets, Goal, PageBytes, PageId, Scheme, Snapshot, Span, coins::Coins,
    log::Segments,
};

pub(crate) struct TreeOram {
    trees: Trees,
    next_segment: BucketId,
    tick: Option<Tick>,
    replies: Vec<Slot>,
}

#[derive(BorshSerialize, BorshDeserialize)]
struct Trees {
    eviction: Eviction,
    pages: Tree,
    positions: Positions,
}

/// A tick that has been planned.
struct Tick {
    division: Division,
    coins: Coins,
    /// `None` for each dummy.
    pages: Vec<Option<PageId>>,
    round_size: usize,
    first: Begun,
}

/// A round whose first reads have been chosen, and the tree that they are in.
enum Begun {
    Positions(Round),
    Pages(Round),
}

impl TreeOram {
    /// Buckets are written when they are first accessed, so this needs no store.
    pub fn create(eviction: Eviction, goal: Goal) -> TreeOram {
        let pages = Tree::new(eviction, Division::of(goal, eviction).pages);
        TreeOram::new(Trees { eviction, pages, positions: Positions::default() }, 0)
    }

    pub fn restore(metadata: &[u8], pages: Vec<(PageId, Arc<PageBytes>)>) -> Result<TreeOram> {
        let (mut trees, next_segment, tags): (Trees, _, Vec<_>) = crate::decode(metadata)?;
        let mut pages = pages.into_iter();
        for (tree, tags) in trees.all().zip(tags) {
            tree.restore_top(tags, pages.by_ref());
        }
        Ok(TreeOram::new(trees, next_segment))
    }

    fn new(trees: Trees, next_segment: BucketId) -> TreeOram {
        TreeOram { trees, next_segment, tick: None, replies: Vec::new() }
    }
}

impl Trees {
    fn all(&mut self) -> impl Iterator<Item = &mut Tree> {
        std::iter::once(&mut self.pages).chain(self.positions.tree())
    }

    fn begin(&mut self, pages: &[Option<PageId>], coins: &mut Coins) -> Begun {
        match self.positions.begin(pages, coins) {
            Lookup::Known(requests) => Begun::Pages(self.pages.begin(requests)),
            Lookup::Reading(round) => Begun::Positions(round),
        }
    }
}

impl Scheme for TreeOram {
    fn plan(&mut self, accesses: &[Access<'_>], coins: &Seed, goal: Goal) -> Result<&[Span]> {
        let pages = accesses.iter().map(|access| access.page(goal)).collect::<Result<Vec<_>>>()?;
        let (trees, mut coins) = (&mut self.trees, Coins::new(coins, 0));
        let division = Division::of(goal, trees.eviction);
        trees.positions.grow(&division, trees.eviction);
        let sizes = trees.all().map(|tree| tree.round_size(division.round_slots));
        let round_size = sizes.fold(pages.len(), usize::min);
        let first = trees.begin(&pages[..round_size], &mut coins);
        let tick = self.tick.insert(Tick { division, coins, pages, round_size, first });
        let (Begun::Positions(round) | Begun::Pages(round)) = &tick.first;
        Ok(&round.reads)
    }

    fn exchange(
        &mut self,
        accesses: &[Access<'_>],
        buckets: &mut dyn Buckets,
        found: &mut dyn FnMut(usize, &PageBytes),
    ) -> Result<()> {
        let Tick { division, mut coins, pages, round_size, first } =
            self.tick.take().ok_or(Error::Internal("a tick was not planned"))?;
        let (trees, coins) = (&mut self.trees, &mut coins);
        let work = &mut Workspace {
            store: Segments { buckets, next: &mut self.next_segment },
            replies: &mut self.replies,
            round_slots: division.round_slots,
        };
        let (mut first, mut answers) = (Some(first), Vec::with_capacity(pages.len()));
        for (number, pages) in pages.chunks(round_size.max(1)).enumerate() {
            let round = match first.take().unwrap_or_else(|| trees.begin(pages, coins)) {
                Begun::Positions(round) => {
                    trees.pages.begin(trees.positions.finish(round, pages, coins, work)?)
                }
                Begun::Pages(round) => round,
            };
            trees.pages.finish(round, work, |index, page| {
                let index = number * round_size + index;
                answers.push((index, accesses[index].apply(page)));
            })?;
        }
        trees.pages.settle(division.pages, pages.len() as u32, work)?;
        trees.positions.settle(&division, pages.len() as u32, coins, work)?;
        // The caller's work depends on how many accesses were real, so it comes after the requests.
        answers.into_iter().for_each(|(index, page)| found(index, &page));
        Ok(())
    }

    fn snapshot(&mut self, buckets: &mut dyn Buckets) -> Result<Snapshot> {
        let (store, mut pages) =
            (&mut Segments { buckets, next: &mut self.next_segment }, Vec::new());
        let tags = self.trees.all().map(|tree| tree.save(store, &mut pages));
        let tags = tags.collect::<Result<Vec<_>>>()?;
        let page_room = tags.iter().map(|tags| tags.len() as u32).sum();
        let metadata = crate::encode(&(&self.trees, self.next_segment, tags))?;
        Ok(Snapshot { metadata, pages, page_room })
    }
}
