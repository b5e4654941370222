//! A shard: one ORAM with its own position map, top, log and checkpoints.
//!
//! It numbers its pages from zero, and knows nothing of other shards or of the anchor.

mod checkpoint;
mod local;
mod open;
mod record;
mod space;
mod staging;
mod storage;
mod verify;

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_oram::{Goal, PageId};
use deadpan_store::{Error, Pointer, Result};

use self::checkpoint::Checkpoint;
pub use self::local::Cost;
pub(crate) use self::{
    local::LocalShard,
    record::{Batch, FLIPS_PER_SLOT, Kind},
};
use crate::{Page, PageSet};

/// What the batcher asks of a shard, wherever that runs. All that passes is plain data, but for
/// the [`Vote`], which is one message back.
///
/// A tick is [`Shard::plan`], [`Shard::log`] and [`Shard::carry_out`], all with the same batch. No
/// shard is asked for a step until every shard has finished the step before.
pub(crate) trait Shard: Send {
    /// Does the work whose time could depend on what the batch holds. The store sees none of it.
    /// Returns the head that anchors the tick.
    fn plan(&mut self, batch: &Batch, goal: Goal) -> Result<Head>;

    /// Makes the tick's record durable, and then votes.
    fn log(&mut self, batch: &Batch, vote: Vote) -> Result<()>;

    /// Makes the tick's accesses, now that it is anchored.
    fn carry_out(&mut self, batch: &Batch) -> Result<Served>;

    /// Writes a whole checkpoint at once. A start from the returned head has nothing to replay.
    fn close(&mut self) -> Result<Head>;

    /// Frees what that checkpoint does not need, now that it is anchored.
    fn release(&mut self) -> Result<()>;

    /// Returns how many bytes there are to check.
    fn start_verifying(&mut self) -> Result<u64>;

    /// Checks up to `slots` more. Returns how many bytes are left.
    fn verify(&mut self, slots: u32) -> Result<u64>;

    /// Lets the shard sync its records while it evicts.
    fn overlap_syncs(&mut self) -> Result<()>;
}

/// Says that a shard's record is durable.
pub(crate) type Vote = Box<dyn FnOnce() -> Result<()> + Send>;

/// Where a shard's newest state is. It authenticates all that the shard has stored.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub(crate) struct Head {
    checkpoint: Checkpoint,
    /// Records ever logged.
    ticks: u64,
    newest: Pointer,
}

/// What a shard says of itself once it has recovered.
pub(crate) struct Recovered {
    pub capacity: u32,
    /// Whether any tick had run since its checkpoint's snapshot, as after a crash.
    pub replayed: bool,
    /// The pages that whole commits refer to.
    pub committed: PageSet,
    /// Pages to write back before anything else, because their commit was cut short.
    pub undo: Vec<(PageId, Page)>,
}

/// The outcome of a tick.
#[derive(Default)]
pub(crate) struct Served {
    pub pages: Vec<(PageId, Page)>,
    /// Whether the syncs took longer than the tick's share of eviction.
    pub sync_bound: bool,
}

pub(crate) fn encode(value: &impl BorshSerialize) -> Result<Vec<u8>> {
    borsh::to_vec(value).map_err(|_| Error::Internal("encoding failed"))
}

/// Only ever given authenticated or trusted bytes.
pub(crate) fn decode<T: BorshDeserialize>(bytes: &mut &[u8]) -> Result<T> {
    T::deserialize(bytes).map_err(|_| Error::Internal("stored metadata cannot be decoded"))
}
