//! Joins the pager's queues to its shard, one tick at a time.

use std::sync::{Weak, atomic::Ordering::*};

use deadpan_store::{Error, Result};

use crate::{
    Commit, Cost, Devices, Keep, Load, PAGE, Pace, Page, Pager,
    budget::{Budget, staging_pages},
    front::Progress,
    shard::{Batch, Shard, Sweep},
};

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Bytes of trusted memory, for this layer and those above it.
    pub memory: u64,
    /// Bytes of pages to reserve room for.
    pub capacity: u64,
    pub pace: Pace,
}

impl Settings {
    /// Finds mistakes before anything is created.
    pub fn check(self) -> Result<()> {
        self.budget().map(drop)
    }

    /// With the capacity to reserve, in pages.
    fn budget(self) -> Result<(Budget, u32)> {
        self.pace.check()?;
        let budget = Budget::new(self.memory, self.pace.top_gear().batch)?;
        Ok((budget, budget.reserve(self.capacity.div_ceil(PAGE as u64))?))
    }
}

/// Dropping it stops service, as a crash would.
pub struct Ticker {
    pager: Pager,
    shard: Shard,
    budget: Budget,
    pace: Pace,
    batch: Batch,
    verifying: Option<(Weak<Progress>, Sweep)>,
}

impl Ticker {
    /// Creates the database, or recovers it.
    pub fn open(devices: Devices, settings: Settings) -> Result<Ticker> {
        let (budget, reserved) = settings.budget()?;
        let shard = Shard::open(devices, budget.goal(reserved))?;
        let capacity = budget.reserve(shard.capacity().max(reserved).into())?;
        let pager = Pager::new(budget, capacity, &shard.committed_pages());
        let undo = shard.pages_to_undo().map(|(id, old)| (id, Page::new(old), Keep::Briefly));
        let pages: Vec<_> = undo.collect();
        if !pages.is_empty() {
            pager.commit(Commit { pages, ..Commit::default() })?;
        }
        Ok(Ticker {
            pager,
            shard,
            budget,
            pace: settings.pace,
            batch: Batch::default(),
            verifying: None,
        })
    }

    pub fn pager(&self) -> &Pager {
        &self.pager
    }

    /// Syncs records on a second thread, while this one evicts. Ticks are then not deterministic
    /// in the order of their requests.
    pub fn overlap_syncs(&mut self) -> Result<()> {
        self.shard.overlap_syncs()
    }

    pub fn pace(&self) -> Pace {
        self.pace
    }

    /// Just after opening: enough accesses to take back any commit that a crash cut short.
    pub(crate) fn undo_bound(&self) -> u32 {
        if self.shard.is_unsaved() { staging_pages(self.shard.capacity()) } else { 0 }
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
            self.shard
                .run(planned, &self.batch, &mut |id, page| fetched.push((id, Page::new(page))))
        });
        match &outcome {
            Ok(()) => self.pager.finish(fetched),
            Err(failure) => self.pager.stop(failure.clone()),
        }
        outcome.map(|()| Load { sync_bound: self.shard.is_sync_bound(), ..load })
    }

    /// Spends up to `slots` on a [`Pager::verify`] that is under way.
    pub fn verify(&mut self, slots: u32) -> Result<()> {
        let start = |request| (request, self.shard.start_verifying());
        let current = self.verifying.take().or_else(|| self.pager.next_verification().map(start));
        let Some((request, mut sweep)) = current else { return Ok(()) };
        // It counts as activity, or the database would fall asleep under it.
        self.pager.wake();
        let Some(progress) = request.upgrade() else { return Ok(()) };
        let total = progress.total.load(Relaxed).max(sweep.bytes_left());
        let outcome = self.shard.verify(&mut sweep, slots);
        outcome.inspect_err(|failure| self.pager.stop(failure.clone()))?;
        let left = sweep.bytes_left();
        progress.total.store(total, Relaxed);
        progress.checked.store(total - left, Relaxed);
        progress.finished.store(left == 0, Release);
        self.verifying = (left > 0).then_some((request, sweep));
        Ok(())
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
