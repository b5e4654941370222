//! The pager as the layers above see it: read pages, allocate them, commit them.
//!
//! # Leaks
//! Nothing here reaches the store by itself. Work waits in queues, and `fill` pads every
//! shard's batch to the size that it is asked for.

mod allocator;
mod cache;
mod reads;
mod verification;
mod writes;

use std::{
    collections::VecDeque,
    future::poll_fn,
    ops::Range,
    sync::{
        Arc, OnceLock, Weak,
        atomic::{AtomicBool, AtomicIsize, AtomicU64, Ordering::*},
    },
    task::{Poll, Waker},
};

use deadpan_oram::{Goal, PAGE, PageId};
use deadpan_store::{
    Error, Result,
    planted::{self, Bug},
};
use event_listener::Event;
use parking_lot::{Condvar, Mutex, MutexGuard};

pub(crate) use self::verification::Progress;
use self::{
    allocator::Allocator,
    cache::Cache,
    reads::{Lane, Reads},
    writes::Writes,
};
pub use self::{
    allocator::{Full, Purpose},
    cache::{Keep, Page},
    reads::Fetch,
    verification::Verification,
    writes::Commit,
};
use crate::{Load, PageSet, Shares, budget::Budget, placement::Placement, shard::Batch};

/// Rises with the order of commits. Zero is durable from the start.
pub type CommitNumber = u64;

/// A handle on the cache and the queues. Clones share them.
#[derive(Clone)]
pub struct Pager(Arc<Shared>);

struct Shared {
    state: Mutex<State>,
    /// Apart from the state, so that a long search for pages cannot delay a tick.
    allocator: Mutex<Allocator>,
    budget: Budget,
    queued: AtomicU64,
    durable: AtomicU64,
    borrowed: AtomicIsize,
    /// Whether anything has happened since the last tick.
    active: AtomicBool,
    woken: Condvar,
    failure: OnceLock<Error>,
    failed: Event,
}

struct State {
    cache: Cache,
    capacity: u32,
    shares: Shares,
    reads: Reads,
    writes: Writes,
    /// Tasks that wait for a commit to be durable, or (`None`) for fresh pages to drain.
    waiters: Vec<(Option<CommitNumber>, Waker)>,
    /// For each shard, the queue that had the last slot.
    turns: Vec<usize>,
    closing: bool,
    verifications: VecDeque<Weak<Progress>>,
}

impl State {
    /// Enough fresh pages to keep the largest ticks full.
    fn has_room(&self) -> bool {
        let most = 2048 * self.turns.len();
        self.writes.fresh_pages() < (self.shares.cache / 4 / PAGE).clamp(256, most)
    }

    /// Offers a slot of the shard's batch to its four queues in turn, so that none of them starves.
    fn offer_slot(&mut self, shard: usize, batches: &mut [Batch]) -> bool {
        let State { reads, writes, turns, .. } = self;
        (0..4).any(|_| {
            turns[shard] = (turns[shard] + 1) % 4;
            match turns[shard] {
                0 => reads.take(shard, Lane::Point, &mut batches[shard]),
                1 => reads.take(shard, Lane::Scan, &mut batches[shard]),
                2 => writes.take_committed(shard, batches),
                _ => writes.take_fresh(shard, &mut batches[shard]),
            }
        })
    }
}

impl Pager {
    pub(crate) fn new(
        budget: Budget,
        placement: Placement,
        capacity: u32,
        used: &PageSet,
    ) -> Pager {
        let state = State {
            cache: Cache::default(),
            capacity,
            shares: budget.shares(capacity),
            reads: Reads::new(placement),
            writes: Writes::new(placement),
            waiters: Vec::new(),
            turns: vec![0; placement.shards()],
            closing: false,
            verifications: VecDeque::new(),
        };
        Pager(Arc::new(Shared {
            state: Mutex::new(state),
            allocator: Mutex::new(Allocator::new(budget, capacity, used)),
            budget,
            queued: AtomicU64::new(0),
            durable: AtomicU64::new(0),
            borrowed: AtomicIsize::new(0),
            active: AtomicBool::new(false),
            woken: Condvar::new(),
            failure: OnceLock::new(),
            failed: Event::new(),
        }))
    }

    /// The page's newest contents, if they are cached.
    pub fn get(&self, id: PageId) -> Option<Page> {
        self.0.state.lock().cache.get(id)
    }

    /// The pages, each as it was at some moment before the result is ready. A page that has never
    /// been written holds zeros.
    pub fn fetch(&self, ids: &[PageId], keep: Keep) -> Fetch {
        let mut state = self.queues();
        if let Err(failure) = self.check() {
            return Fetch::failed(failure);
        }
        let pages = ids.iter().map(|id| state.cache.get(*id)).collect();
        state.reads.request(ids, pages, keep)
    }

    /// Pages in at most `max_runs` runs. Unless a commit claims them, they are free after a restart.
    pub fn allocate(
        &self,
        count: u32,
        max_runs: u32,
        purpose: Purpose,
    ) -> Result<Vec<Range<PageId>>, Full> {
        let mut allocator = self.0.allocator.lock();
        let before = allocator.capacity;
        let runs = allocator.allocate(count, max_runs, purpose);
        if allocator.capacity != before {
            let shares = self.0.budget.shares(allocator.capacity);
            let mut state = self.0.state.lock();
            (state.capacity, state.shares) = (allocator.capacity, shares);
        }
        runs
    }

    /// Frees pages that nobody will read again: never claimed, or durably released.
    pub fn free(&self, pages: &PageSet) {
        if !pages.is_empty() {
            self.0.state.lock().writes.forget_fresh(pages);
            self.0.allocator.lock().free(pages);
        }
    }

    /// Writes an allocated page that is not claimed yet. Await [`Pager::room`] between writes.
    pub fn write_fresh(&self, id: PageId, page: Page, keep: Keep) {
        let mut state = self.queues();
        state.writes.write_fresh(id, page.clone());
        state.cache.put(id, page, keep);
        self.trim(&mut state);
    }

    /// Waits until few enough fresh pages are queued.
    pub async fn room(&self) -> Result<()> {
        self.wait(None, State::has_room).await
    }

    /// Makes the pages visible at once, and queues them to become durable together.
    pub fn commit(&self, commit: Commit) -> Result<CommitNumber> {
        let mut state = self.queues();
        self.check()?;
        if state.closing {
            return Err(Error::Closed);
        }
        let staging_pages = state.shares.staging_pages;
        let number = state.writes.commit(&commit, staging_pages);
        self.0.queued.store(number, Release);
        for (id, page, keep) in commit.pages {
            state.cache.put(id, page, keep);
        }
        self.trim(&mut state);
        Ok(number)
    }

    /// The commit that must be durable before anything read from `page` is acknowledged.
    pub fn commit_of(&self, page: &Page) -> CommitNumber {
        page.commit(self.0.queued.load(Acquire))
    }

    pub fn is_durable(&self, commit: CommitNumber) -> bool {
        self.0.durable.load(Acquire) >= commit
    }

    pub async fn durable(&self, commit: CommitNumber) -> Result<()> {
        if self.is_durable(commit) {
            return Ok(());
        }
        self.wait(Some(commit), |_| self.is_durable(commit)).await
    }

    /// Notes that someone is active, which wakes a sleeping database.
    pub fn wake(&self) {
        if !self.0.active.load(Relaxed) {
            drop(self.queues());
        }
    }

    /// Fails once service has stopped.
    pub fn check(&self) -> Result<()> {
        self.0.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Resolves when service stops, with the reason.
    pub async fn stopped(&self) -> Error {
        loop {
            let listener = self.0.failed.listen();
            match self.check() {
                Ok(()) => listener.await,
                Err(failure) => return failure,
            }
        }
    }

    /// Starts to read and authenticate everything that the database needs from the store.
    pub fn verify(&self) -> Verification {
        let progress = Arc::<Progress>::default();
        self.queues().verifications.push_back(Arc::downgrade(&progress));
        Verification { pager: self.clone(), progress }
    }

    pub fn shares(&self) -> Shares {
        self.0.state.lock().shares
    }

    /// Shrinks the cache by `bytes`, or gives them back if negative.
    pub fn borrow_memory(&self, bytes: isize) {
        self.0.borrowed.fetch_add(bytes, Relaxed);
    }

    /// Pages that are allocated, the first two among them.
    pub fn pages_in_use(&self) -> u64 {
        self.0.allocator.lock().used()
    }

    /// Locks the state to add work. No tick can take the wake-up without finding the work too.
    fn queues(&self) -> MutexGuard<'_, State> {
        let state = self.0.state.lock();
        if !self.0.active.swap(true, Relaxed) {
            self.0.woken.notify_one();
        }
        state
    }

    async fn wait(&self, on: Option<CommitNumber>, done: impl Fn(&State) -> bool) -> Result<()> {
        poll_fn(|context| {
            let mut state = self.0.state.lock();
            if done(&state) {
                return Poll::Ready(Ok(()));
            }
            self.check()?;
            state.waiters.push((on, context.waker().clone()));
            Poll::Pending
        })
        .await
    }

    fn trim(&self, state: &mut State) {
        let bytes = state.shares.cache.saturating_sub_signed(self.0.borrowed.load(Relaxed));
        state.cache.trim(bytes.max(state.shares.cache / 8) / cache::BYTES_PER_PAGE);
    }
}

/// The side that the ticker uses.
impl Pager {
    /// Fills each shard's batch to `size` slots, with dummies where it has no work. What does not
    /// fit waits, whatever room other shards have. The load is a shard's on average.
    pub(crate) fn fill(&self, batches: &mut [Batch], size: u32) -> (Goal, Load) {
        let (size, shards) = (size as usize, batches.len() as u64);
        batches.iter_mut().for_each(Batch::clear);
        let mut state = self.0.state.lock();
        // One shard's slot can complete a group, and so give work to a shard that had none.
        let mut taken = true;
        while std::mem::take(&mut taken) {
            for shard in 0..batches.len() {
                taken |= batches[shard].kinds.len() < size && state.offer_slot(shard, batches);
            }
        }
        let carried = batches.iter().map(|batch| batch.kinds.len() as u64).sum::<u64>();
        let waiting = (state.reads.waiting() + state.writes.waiting()) as u64;
        let active = self.0.active.swap(waiting > 0, Relaxed) || carried > 0;
        let goal = self.0.budget.goal(state.capacity);
        drop(state);

        for batch in batches {
            let real = batch.kinds.len();
            let unpadded = planted::has(Bug::NoPadding)
                || (planted::has(Bug::NoPaddingPerShard) && real == 0 && carried > 0);
            (real..if unpadded { 1 } else { size }).for_each(|_| batch.push_dummy());
        }
        let (carried, waiting) = (carried.div_ceil(shards), waiting.div_ceil(shards));
        (goal, Load { active, carried, waiting, sync_bound: false })
    }

    /// Answers everyone whom the tick has served.
    pub(crate) fn finish(&self, fetched: Vec<(PageId, Page)>) {
        let mut wakers = Vec::new();
        let mut state = self.0.state.lock();
        for (id, fetched) in fetched {
            let Some(wanted) = state.reads.wanted.remove(&id) else { continue };
            // The page may have been written while its old contents were on their way.
            let page = state.cache.get(id).unwrap_or_else(|| {
                state.cache.put(id, fetched.clone(), wanted.keep);
                fetched
            });
            wanted.deliver(Ok(&page), &mut wakers);
        }
        if let Some(commit) = state.writes.logged() {
            self.0.durable.store(commit, Release);
        }
        self.trim(&mut state);
        let room = state.has_room();
        let served =
            state.waiters.extract_if(.., |(on, _)| on.map_or(room, |c| self.is_durable(c)));
        wakers.extend(served.map(|(_, waker)| waker));
        drop(state);
        wakers.into_iter().for_each(Waker::wake);
    }

    /// Stops service: everyone who waits, now or later, gets `failure`.
    pub(crate) fn stop(&self, failure: Error) {
        let mut state = self.0.state.lock();
        let failure = self.0.failure.get_or_init(|| failure);
        let mut wakers: Vec<_> = state.waiters.drain(..).map(|(_, waker)| waker).collect();
        for (_, wanted) in state.reads.wanted.drain() {
            wanted.deliver(Err(failure), &mut wakers);
        }
        drop(state);
        wakers.into_iter().for_each(Waker::wake);
        self.0.failed.notify(usize::MAX);
    }

    pub(crate) fn next_verification(&self) -> Option<Weak<Progress>> {
        self.0.state.lock().verifications.pop_front()
    }

    /// Refuses further commits.
    pub(crate) fn begin_closing(&self) {
        self.0.state.lock().closing = true;
        self.0.woken.notify_one();
    }

    /// Whether closing has begun and every commit has been logged.
    pub(crate) fn is_drained(&self) -> bool {
        let state = self.0.state.lock();
        state.closing && !state.writes.has_commits()
    }

    /// Blocks until someone is active or closing begins.
    pub(crate) fn sleep(&self) {
        let mut state = self.0.state.lock();
        self.0.woken.wait_while(&mut state, |state| !state.closing && !self.0.active.load(Relaxed));
    }
}
