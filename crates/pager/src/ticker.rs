//! Joins the pager's queues to its shard, one tick at a time.

use deadpan_store::{Error, Result};

use crate::{
    Commit, Cost, Devices, Keep, Load, PAGE, Pace, Page, Pager,
    budget::Budget,
    shard::{Batch, Shard},
};

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Bytes of trusted memory, for this layer and those above it.
    pub memory: u64,
    /// Bytes of pages to reserve room for.
    pub capacity: u64,
    pub pace: Pace,
}

/// Dropping it stops service, as a crash would.
pub struct Ticker {
    pager: Pager,
    shard: Shard,
    budget: Budget,
    batch: Batch,
}

impl Ticker {
    /// Creates the database, or recovers it.
    pub fn open(devices: Devices, settings: Settings) -> Result<Ticker> {
        settings.pace.check()?;
        let budget = Budget::new(settings.memory, settings.pace.top_gear().batch)?;
        let reserved = budget.reserve(settings.capacity.div_ceil(PAGE as u64))?;
        let shard = Shard::open(devices, budget.goal(reserved))?;
        let capacity = budget.reserve(shard.capacity().max(reserved).into())?;
        let pager = Pager::new(budget, capacity, &shard.committed_pages());
        let undo = shard.pages_to_undo().map(|(id, old)| (id, Page::new(old), Keep::Briefly));
        let pages: Vec<_> = undo.collect();
        if !pages.is_empty() {
            pager.commit(Commit { pages, ..Commit::default() })?;
        }
        Ok(Ticker { pager, shard, budget, batch: Batch::default() })
    }

    pub fn pager(&self) -> &Pager {
        &self.pager
    }

    /// What a tick in the top gear costs at the database's present size.
    pub fn cost(&self) -> Cost {
        Cost::of_tick(self.budget.goal(self.shard.capacity()))
    }

    /// Runs one tick of `size` accesses. `on_time` is called once the tick is planned and before
    /// its first request, and should return at a moment that does not depend on the plan.
    pub fn tick(&mut self, size: u32, on_time: impl FnOnce()) -> Result<Load> {
        self.pager.check()?;
        let (goal, load) = self.pager.fill(&mut self.batch, size);
        let mut fetched = Vec::new();
        let outcome = self.shard.plan(&self.batch, goal).and_then(|planned| {
            on_time();
            self.shard.run(planned, &self.batch, &mut |id, page| fetched.push((id, Page::new(page))))
        });
        match &outcome {
            Ok(()) => self.pager.finish(fetched),
            Err(failure) => self.pager.stop(failure.clone()),
        }
        outcome.map(|()| load)
    }

    /// Stops service and saves a checkpoint. Commits that are still queued are lost, unacknowledged.
    pub fn close(mut self) -> Result<()> {
        self.pager.check()?;
        self.pager.stop(Error::Closed);
        self.shard.close()
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.pager.stop(Error::Internal("the tick thread stopped"));
    }
}
