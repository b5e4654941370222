//! Takes all shards through each tick together, under one anchor.
//!
//! # Invariant
//! Every shard's record is durable, then the anchor names them all, and only then does any shard
//! read a path. A commit's mark is in every shard's record of the same tick, so after a crash all
//! shards agree on which commits are whole.
//!
//! # Leaks
//! The number of shards. All are given the same goal and batches of the same size.

mod crew;
mod head;
mod open;

use deadpan_oram::Goal;
use deadpan_store::Result;

pub(crate) use self::open::Site;
use self::{crew::Crew, head::Anchorage};
use crate::shard::{Batch, Served};

pub(crate) struct Batcher {
    crew: Crew,
    anchorage: Anchorage,
    /// Whether recovery would have any tick to replay.
    unsaved: bool,
}

impl Batcher {
    /// Whether any tick has run since the last checkpoints' snapshots, as after a crash.
    pub fn is_unsaved(&self) -> bool {
        self.unsaved
    }

    pub fn spawn_threads(&mut self) -> Result<()> {
        self.crew.each(|_, shard| shard.overlap_syncs())?;
        self.crew.spawn_threads()
    }

    /// Gives each shard its batch. Calls `on_time` just before the first request.
    pub fn tick(
        &mut self,
        batches: &[Batch],
        goal: Goal,
        on_time: impl FnOnce(),
    ) -> Result<Served> {
        let heads = self.crew.each(|index, shard| shard.plan(&batches[index], goal))?;
        let ballot = self.anchorage.propose(&heads)?;
        on_time();
        self.unsaved = true;
        self.crew.each(|index, shard| shard.log(&batches[index], ballot.clone().vote()))?;
        let parts = self.crew.each(|index, shard| shard.carry_out(&batches[index]))?;

        let (mut served, placement) = (Served::default(), self.anchorage.identity.placement);
        for (index, Served { pages, sync_bound }) in parts.into_iter().enumerate() {
            let pages = pages.into_iter().map(|(id, page)| (placement.global(index, id), page));
            served.pages.extend(pages);
            served.sync_bound |= sync_bound;
        }
        Ok(served)
    }

    /// Returns how many bytes there are to check.
    pub fn start_verifying(&mut self) -> Result<u64> {
        Ok(self.crew.each(|_, shard| shard.start_verifying())?.iter().sum())
    }

    /// Checks about `slots` more, evenly over the shards. Returns how many bytes are left.
    pub fn verify(&mut self, slots: u32) -> Result<u64> {
        let share = slots.div_ceil(self.anchorage.identity.placement.shards() as u32);
        Ok(self.crew.each(|_, shard| shard.verify(share))?.iter().sum())
    }

    /// Saves checkpoints, so that the next start has nothing to replay.
    pub fn close(&mut self) -> Result<()> {
        if self.unsaved {
            self.anchorage.save(&self.crew.each(|_, shard| shard.close())?)?;
            self.crew.each(|_, shard| shard.release())?;
        }
        Ok(())
    }
}
