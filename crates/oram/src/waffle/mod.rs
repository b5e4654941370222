//! Waffle: each object is written once and read once, and the oldest are read whether wanted or not.
//!
//! An object is a page or a dummy, and its label is its position in a log. A tick of R accesses
//! reads 2R objects: those it needs, and the oldest for the rest. They enter a cache, from which
//! the least recently used leave in shuffled segments. A new page takes the place of a dummy.
//!
//! # Invariant
//! Each object is in exactly one place: unread in the log, or in memory.
//!
//! # Leaks
//! More than an ORAM. The store sees how long ago each object that it serves was written, and so
//! how many of a tick's reads were wanted. It does not see which read a write stems from. [`bounds`]
//! gives the guarantee that remains.

mod cache;
mod unread;

use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_store::{Error, Result, SLOT, Seed, Slot};

use self::{cache::Cache, unread::Unread};
use crate::{
    Access, BYTES_PER_HELD_PAGE, BucketId, Buckets, Goal, NO_PAGE, PAGE, PageBytes, PageId,
    PageSlot, Scheme, Snapshot, Span, Traffic,
    coins::Coins,
    log::{self, Log, Mark, Segments},
};

const READS_PER_ACCESS: u32 = 2;
/// An access uses its own page, and each of its reads may bring in another.
const USES_PER_ACCESS: u32 = READS_PER_ACCESS + 1;
/// A mark and its bits in [`Unread`], with their copies in a checkpoint.
const BYTES_PER_PAGE: u64 = 9;

pub(crate) const TRAFFIC: Traffic = {
    let slots = READS_PER_ACCESS as f64;
    Traffic { slots_read: slots, slots_written: slots, requests: slots }
};

/// Waffle's guarantee, in ticks of `goal.batch` accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// An object is read at most this many ticks after it was written.
    pub alpha: u32,
    /// A page is written at least this many ticks after it was read.
    pub beta: u32,
}

pub fn bounds(goal: Goal) -> Bounds {
    let Sizes { objects, cache, .. } = Sizes::of(goal);
    Bounds {
        alpha: (objects - cache).div_ceil((READS_PER_ACCESS - 1) * goal.batch),
        beta: cache / (USES_PER_ACCESS * goal.batch),
    }
}

/// All public, and counted in objects.
#[derive(Clone, Copy)]
struct Sizes {
    objects: u32,
    /// The fewest in memory. There may be up to a segment more.
    cache: u32,
    segment: u32,
}

impl Sizes {
    fn of(Goal { capacity, batch, memory }: Goal) -> Sizes {
        let affordable = u64::from(capacity / 50).min(memory / 4 / BYTES_PER_HELD_PAGE) as u32;
        let cache = affordable.max(2 * USES_PER_ACCESS * batch);
        let segment = log::segment_slots(2 * u64::from(capacity), memory);
        Sizes {
            objects: capacity.max(cache + segment + 2 * READS_PER_ACCESS * batch),
            cache,
            segment,
        }
    }
}

pub(crate) fn memory(goal: Goal) -> u64 {
    let Sizes { objects, cache, segment } = Sizes::of(goal);
    // The cache and its excess, the log's tail, and a tick's replies, pages and answers.
    let held = cache + 2 * segment + (2 * READS_PER_ACCESS + 1) * goal.batch;
    u64::from(objects) * BYTES_PER_PAGE
        + u64::from(objects / segment * READS_PER_ACCESS) * log::BYTES_PER_SEGMENT
        + u64::from(held) * BYTES_PER_HELD_PAGE
}

pub(crate) struct Waffle {
    state: State,
    cache: Cache,
    tick: Option<Tick>,
    replies: Vec<Slot>,
}

/// What a snapshot stores as it is. Its encoded size is public.
#[derive(BorshSerialize, BorshDeserialize)]
struct State {
    /// Public. It follows the capacity no faster than pages can.
    objects: u32,
    /// Secret: the dummies in memory.
    spare_dummies: u32,
    /// For each page that is in the log, where.
    marks: Vec<Mark>,
    unread: Unread,
    log: Log,
    next_segment: BucketId,
}

/// A tick that has been planned.
struct Tick {
    goal: Goal,
    coins: Coins,
    positions: Vec<u64>,
    reads: Vec<Span>,
    /// How many of the reads fetch a dummy for a new page to replace.
    replaced: u32,
}

impl Waffle {
    /// Writes a dummy for every page.
    pub fn create(goal: Goal, buckets: &mut dyn Buckets) -> Result<Waffle> {
        let sizes = Sizes::of(goal);
        let mut waffle = Waffle::new(State {
            objects: sizes.objects,
            spare_dummies: sizes.objects,
            marks: Vec::new(),
            unread: Unread::default(),
            log: Log::new(1),
            next_segment: 0,
        });
        // Dummies have nothing to shuffle, so these coins decide nothing.
        waffle.write_excess(sizes, &mut Coins::new(&Seed::default(), 0), buckets)?;
        Ok(waffle)
    }

    pub fn restore(metadata: &[u8], pages: Vec<(PageId, Arc<PageBytes>)>) -> Result<Waffle> {
        let mut waffle = Waffle::new(crate::decode(metadata)?);
        pages.into_iter().for_each(|(id, page)| waffle.cache.insert(id, page));
        Ok(waffle)
    }

    fn new(state: State) -> Waffle {
        Waffle { state, cache: Cache::default(), tick: None, replies: Vec::new() }
    }

    /// Writes segments until less than one is in memory beyond the cache. Dummies go first, so a
    /// page leaves only when a cache's worth of other pages have been used since.
    fn write_excess(
        &mut self,
        sizes: Sizes,
        coins: &mut Coins,
        buckets: &mut dyn Buckets,
    ) -> Result<()> {
        let State { objects, spare_dummies, marks, unread, log, next_segment } = &mut self.state;
        let store = &mut Segments { buckets, next: next_segment };
        while *objects - unread.count >= sizes.cache + sizes.segment {
            let dummies = sizes.segment.min(*spare_dummies);
            *spare_dummies -= dummies;
            let mut leaving: Vec<_> =
                (dummies..sizes.segment).map(|_| self.cache.pop_oldest()).collect();
            leaving.resize(sizes.segment as usize, None);
            coins.shuffle(&mut leaving);
            for object in leaving {
                unread.push(log.head(), object.is_none());
                let (id, page) =
                    object.as_ref().map_or((NO_PAGE, &[0; PAGE]), |(id, page)| (*id, page));
                let mark = log.push(sizes.segment, store, |slot| slot[0].set_page(id, page))?;
                if object.is_some() {
                    marks[id as usize] = mark;
                }
            }
        }
        Ok(())
    }
}

impl Scheme for Waffle {
    fn plan(&mut self, accesses: &[Access<'_>], coins: &Seed, goal: Goal) -> Result<&[Span]> {
        let State { objects, spare_dummies, marks, unread, log, .. } = &mut self.state;
        let added = Sizes::of(goal).objects.saturating_sub(*objects).min(accesses.len() as u32);
        *objects += added;
        *spare_dummies += added;
        marks.reserve_exact((goal.capacity as usize).saturating_sub(marks.len()));
        marks.resize(marks.len().max(goal.capacity as usize), Mark::NONE);

        let (mut positions, mut replaced) = (Vec::new(), 0);
        for access in accesses {
            let Some(id) = access.page(goal)? else { continue };
            if let Some(position) = log.position(marks[id as usize]) {
                positions.extend(unread.take(position));
            } else if !self.cache.contains(id) {
                self.cache.insert(id, Arc::new([0; PAGE]));
                if *spare_dummies > 0 {
                    *spare_dummies -= 1;
                } else {
                    let dummy = unread.take_oldest_dummy();
                    positions.push(dummy.ok_or(Error::Internal("there is no dummy to replace"))?);
                    replaced += 1;
                }
            }
        }
        let fake = accesses.len() * READS_PER_ACCESS as usize - positions.len();
        positions.extend(std::iter::from_fn(|| unread.take_oldest()).take(fake));
        positions.sort_unstable();
        let reads = positions.iter().map(|position| log.span(*position)).collect::<Option<_>>();
        let reads = reads.ok_or(Error::Internal("an object is not in the log"))?;
        let coins = Coins::new(coins, 0);
        Ok(&self.tick.insert(Tick { goal, coins, positions, reads, replaced }).reads)
    }

    fn exchange(
        &mut self,
        accesses: &[Access<'_>],
        buckets: &mut dyn Buckets,
        found: &mut dyn FnMut(usize, &PageBytes),
    ) -> Result<()> {
        let Tick { goal, mut coins, positions, reads, replaced } =
            self.tick.take().ok_or(Error::Internal("a tick was not planned"))?;
        let lost = || Error::Internal("a page is not where its position says");
        self.replies.resize(reads.len(), [0; SLOT]);
        buckets.fetch(&reads, &mut self.replies)?;

        let State { spare_dummies, marks, unread, log, .. } = &mut self.state;
        for (slot, position) in self.replies.iter().zip(positions) {
            let page = Arc::new(*slot.page());
            match marks.get_mut(slot.page_id() as usize) {
                None => *spare_dummies += 1,
                Some(mark) if log.position(*mark) == Some(position) => {
                    *mark = Mark::NONE;
                    self.cache.insert(slot.page_id(), page);
                }
                Some(_) => return Err(lost()),
            }
        }
        *spare_dummies -= replaced;
        log.retire_before(unread.trim(), buckets);

        let mut answers = Vec::with_capacity(accesses.len());
        for (index, access) in accesses.iter().enumerate() {
            let Some(id) = access.page(goal)? else { continue };
            let mut page = self.cache.remove(id).ok_or_else(lost)?;
            answers.push((index, access.apply(&mut page)));
            self.cache.insert(id, page);
        }
        self.write_excess(Sizes::of(goal), &mut coins, buckets)?;
        answers.into_iter().for_each(|(index, page)| found(index, &page));
        Ok(())
    }

    fn snapshot(&mut self, _: &mut dyn Buckets) -> Result<Snapshot> {
        Ok(Snapshot {
            metadata: crate::encode(&self.state)?,
            pages: self.cache.oldest_first(),
            page_room: self.state.objects - self.state.unread.count,
        })
    }
}
