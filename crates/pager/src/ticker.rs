//! Joins the pager's queues to its shards, one tick at a time.

use std::sync::{Weak, atomic::Ordering::*};

use deadpan_store::{Error, Result};

use crate::{
    Commit, Cost, Devices, Keep, Load, PAGE, Pace, Pager, SchemeKind,
    batcher::{Batcher, Site},
    budget::Budget,
    front::Progress,
    shard::Batch,
};

/// The heads of this many fit the anchor.
const MAX_SHARDS: u32 = 32;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Bytes of trusted memory, for this layer and those above it.
    pub memory: u64,
    /// Bytes of pages to reserve room for.
    pub capacity: u64,
    /// Its batches are each shard's.
    pub pace: Pace,
    /// Fixed at creation. `None` is what the database has, or Ring for a new database.
    pub scheme: Option<SchemeKind>,
    /// Fixed at creation. `None` is what the database has, or one for a new database.
    pub shards: Option<u32>,
}

impl Settings {
    /// Finds mistakes before anything is created.
    pub fn check(self) -> Result<()> {
        self.budget(self.scheme.unwrap_or_default(), self.shards.unwrap_or(1)).map(drop)
    }

    /// With the capacity to reserve, in pages.
    fn budget(self, scheme: SchemeKind, shards: u32) -> Result<(Budget, u32)> {
        self.pace.check()?;
        if !(1..=MAX_SHARDS).contains(&shards) {
            return Err(Error::Setup(format!("--shards must be between 1 and {MAX_SHARDS}")));
        }
        let budget = Budget::new(self.memory, self.pace.top_gear().batch, scheme, shards)?;
        Ok((budget, budget.reserve(self.capacity.div_ceil(PAGE as u64))?))
    }
}

/// Dropping it stops service, as a crash would.
pub struct Ticker {
    pager: Pager,
    batcher: Batcher,
    budget: Budget,
    pace: Pace,
    /// The pages of all shards together, when the database was opened.
    capacity: u32,
    /// One for each shard.
    batches: Vec<Batch>,
    verifying: Option<Weak<Progress>>,
}

impl Ticker {
    /// Creates the database, or recovers it.
    pub fn open(devices: Devices, settings: Settings) -> Result<Ticker> {
        let site = Site::survey(devices, settings)?;
        let placement = site.placement();
        let (budget, reserved) = settings.budget(site.scheme(), placement.shards() as u32)?;
        let (batcher, recovered) = site.open(budget.goal(reserved))?;
        let capacity = budget.reserve(recovered.capacity.max(reserved).into())?;
        let pager = Pager::new(budget, placement, capacity, &recovered.committed);
        let undo = recovered.undo.into_iter().map(|(id, old)| (id, old, Keep::Briefly));
        let pages: Vec<_> = undo.collect();
        if !pages.is_empty() {
            pager.commit(Commit { pages, ..Commit::default() })?;
        }
        Ok(Ticker {
            pager,
            batcher,
            budget,
            pace: settings.pace,
            capacity: recovered.capacity,
            batches: (0..placement.shards()).map(|_| Batch::default()).collect(),
            verifying: None,
        })
    }

    pub fn pager(&self) -> &Pager {
        &self.pager
    }

    /// Runs shards on threads of their own, and syncs records while they evict. Ticks are then not
    /// deterministic in the order of their requests.
    pub fn overlap_syncs(&mut self) -> Result<()> {
        self.batcher.spawn_threads()
    }

    pub fn scheme(&self) -> SchemeKind {
        self.budget.scheme
    }

    pub fn shards(&self) -> u32 {
        self.batches.len() as u32
    }

    pub fn pace(&self) -> Pace {
        self.pace
    }

    /// Just after opening: enough accesses to take back any commit that a crash cut short.
    pub(crate) fn undo_bound(&self) -> u32 {
        let staged = self.budget.shares(self.capacity).staging_pages as u32;
        if self.batcher.is_unsaved() { staged } else { 0 }
    }

    /// What a tick in the top gear costs, at the size that the database had when opened.
    pub fn cost(&self) -> Cost {
        Cost::of_tick(self.scheme(), self.budget.goal(self.capacity), self.shards())
    }

    /// Runs one tick of `size` accesses on each shard. `on_time` is called once the tick is planned
    /// and before its first request, and should return at a moment that does not depend on the plan.
    pub fn tick(&mut self, size: u32, on_time: impl FnOnce()) -> Result<Load> {
        self.pager.check()?;
        let (goal, load) = self.pager.fill(&mut self.batches, size);
        let served = self.batcher.tick(&self.batches, goal, on_time);
        let served = served.inspect_err(|failure| self.pager.stop(failure.clone()))?;
        self.pager.finish(served.pages);
        Ok(Load { sync_bound: served.sync_bound, ..load })
    }

    /// Spends up to `slots` on a [`Pager::verify`] that is under way.
    pub fn verify(&mut self, slots: u32) -> Result<()> {
        self.advance_verification(slots).inspect_err(|failure| self.pager.stop(failure.clone()))
    }

    fn advance_verification(&mut self, slots: u32) -> Result<()> {
        let started = self.verifying.is_some();
        let current = self.verifying.take().or_else(|| self.pager.next_verification());
        let Some(request) = current else { return Ok(()) };
        // It counts as activity, or the database would fall asleep under it.
        self.pager.wake();
        let Some(progress) = request.upgrade() else { return Ok(()) };
        if !started {
            progress.total.store(self.batcher.start_verifying()?, Relaxed);
        }
        let left = self.batcher.verify(slots)?;
        progress.checked.store(progress.total.load(Relaxed) - left, Relaxed);
        progress.finished.store(left == 0, Release);
        self.verifying = (left > 0).then_some(request);
        Ok(())
    }

    /// Stops service and saves a checkpoint. Commits that are still queued are lost, unacknowledged.
    pub fn close(mut self) -> Result<()> {
        self.pager.check()?;
        self.pager.stop(Error::Closed);
        self.batcher.close()
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.pager.stop(Error::Internal("the tick thread stopped"));
    }
}
