//! One ORAM, made durable by a log of its inputs and by checkpoints.
//!
//! # Invariant
//! A tick's record is synced, then anchored, and only then are its paths read. Nothing that the
//! anchored checkpoint or a later record needs is overwritten.
//!
//! # Leaks
//! Every request follows from the batch sizes, the goals and the coins. None follows from what the
//! batches hold.
//!
//! # After a crash
//! The logged ticks run again through the same code. They send the same reads, so the store learns
//! nothing new, and rewrite the same buckets under new keys, so no nonce repeats.

mod checkpoint;
mod head;
mod open;
mod record;
mod space;
mod staging;
mod storage;
mod verify;

use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_oram::{Goal, PageBytes, PageId, Scheme};
use deadpan_store::{
    Area, Error, Journal, Pointer, Result, SLOT, Sealed, Seed, Slot,
    planted::{self, Bug},
};

pub use self::open::Devices;
use self::{
    checkpoint::{Checkpoint, Writer},
    head::{Head, Identity},
    record::Header,
    staging::Staging,
    storage::Storage,
};
pub(crate) use self::{
    record::{Batch, FLIPS_PER_SLOT, Kind},
    verify::Sweep,
};
use crate::PageSet;

/// The smallest batch whose shares take longer than waking the journal's thread.
const WORTH_A_THREAD: usize = 16;

pub(crate) struct Shard {
    scheme: Box<dyn Scheme>,
    storage: Storage,
    staging: Staging,
    journal: Journal,
    identity: Identity,
    head: Head,
    goal: Goal,
    checkpointing: Checkpointing,
    /// Whether this run has yet to log a record.
    restarted: bool,
    /// Whether recovery would have any tick to replay.
    unsaved: bool,
    record: Vec<Slot>,
}

enum Checkpointing {
    Idle,
    Writing(Box<Writer>),
    /// Durable. The next record anchors it, and frees what only the one before needed.
    Written(Checkpoint),
}

/// A tick that is planned and sealed, of which the store has seen nothing.
pub(crate) struct Planned {
    header: Header,
    pointer: Pointer,
    record: Sealed,
}

/// The store traffic of one tick, on average.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub bytes_read: f64,
    pub bytes_written: f64,
    pub requests: f64,
}

impl Cost {
    pub(crate) fn of_tick(goal: Goal) -> Cost {
        let (traffic, batch) = (deadpan_oram::ring::traffic(goal), f64::from(goal.batch));
        let record = f64::from((goal.batch + 1).next_multiple_of(4));
        let checkpoint = batch * f64::from(checkpoint::SLOTS_PER_FOUR_ACCESSES) / 4.0;
        Cost {
            bytes_read: batch * traffic.slots_read * SLOT as f64,
            bytes_written: (record + checkpoint + batch * traffic.slots_written) * SLOT as f64,
            // The record and its sync, and one each for the three shares.
            requests: batch * traffic.requests + 5.0,
        }
    }
}

impl Shard {
    pub fn capacity(&self) -> u32 {
        self.goal.capacity
    }

    /// Whether any tick has run since the last checkpoint's snapshot, as after a crash.
    pub fn is_unsaved(&self) -> bool {
        self.unsaved
    }

    pub fn committed_pages(&self) -> PageSet {
        self.staging.committed()
    }

    /// Pages to write back before anything else, because their commit was cut short.
    pub fn pages_to_undo(&self) -> impl Iterator<Item = (PageId, &Arc<PageBytes>)> {
        let undo = self.staging.undo.iter().map(|(id, page)| (*id, page));
        undo.filter(|_| !planted::has(Bug::SkipUndo))
    }

    /// Does the work whose time could depend on what the batch holds.
    pub fn plan(&mut self, batch: &Batch, goal: Goal) -> Result<Planned> {
        let coins = self.storage.vault.entropy()?;
        let header = Header {
            previous: self.head.newest,
            goal,
            coins,
            digest: self.choose_reads(batch, &coins, goal)?,
            restarted: std::mem::take(&mut self.restarted),
            checkpointed: matches!(self.checkpointing, Checkpointing::Written(_)),
        };
        let front = record::front(&header, batch)?;
        let slots: Vec<_> = front.iter().chain(&batch.slots).collect();
        let Storage { vault, space, .. } = &mut self.storage;
        let mut object = vault.create(space.allocate(Area::Log, slots.len() as u32))?;
        let record = object.seal(&slots, std::mem::take(&mut self.record))?;
        Ok(Planned { header, pointer: object.pointer(), record })
    }

    /// Makes the tick durable and carries it out. Gives `found` the pages that were read.
    pub fn run(
        &mut self,
        Planned { header, pointer, record }: Planned,
        batch: &Batch,
        found: &mut dyn FnMut(PageId, &PageBytes),
    ) -> Result<()> {
        self.head.ticks += 1;
        self.head.newest = pointer;
        self.storage.keep_for_recovery(pointer);
        if let Checkpointing::Written(checkpoint) = self.checkpointing {
            self.head.checkpoint = checkpoint;
        }
        let anchor = head::value(self.identity, Some(self.head))?;
        let shares =
            || do_shares(batch, self.scheme.as_mut(), &mut self.checkpointing, &mut self.storage);
        let overlap = batch.kinds.len() >= WORTH_A_THREAD;
        self.record = self.journal.commit(record, anchor, overlap, shares)?.into_buffer();
        self.carry_out(&header, batch, found)
    }

    /// Writes a whole checkpoint at once, so that the next start has nothing to replay.
    pub fn close(&mut self) -> Result<()> {
        if self.unsaved {
            if let Checkpointing::Writing(abandoned) = &self.checkpointing {
                self.storage.space.retire(abandoned.checkpoint.pointer.extent);
            }
            let mut writer = self.start_checkpoint()?;
            writer.write_rest(&mut self.storage.vault)?;
            sync_for_checkpoint(&mut self.storage)?;
            self.head.checkpoint = writer.checkpoint;
            self.journal.set_anchor(&head::value(self.identity, Some(self.head))?)?;
        }
        Ok(())
    }

    pub fn overlap_syncs(&mut self) -> Result<()> {
        self.journal.spawn_worker()
    }

    pub fn is_sync_bound(&self) -> bool {
        self.journal.was_slower()
    }

    pub fn start_verifying(&self) -> Sweep {
        Sweep::new(&self.storage)
    }

    pub fn verify(&mut self, sweep: &mut Sweep, slots: u32) -> Result<()> {
        sweep.advance(&mut self.storage, slots)
    }

    /// Returns a digest of the reads.
    fn choose_reads(&mut self, batch: &Batch, coins: &Seed, goal: Goal) -> Result<Seed> {
        let reads = self.scheme.plan(&batch.accesses(), coins, goal)?;
        let mut hash = Seed::default();
        hash.copy_from_slice(digest(&SHA256, &encode(&reads)?).as_ref());
        Ok(hash)
    }

    /// Everything that follows the anchor, in service and in recovery alike.
    fn carry_out(
        &mut self,
        header: &Header,
        batch: &Batch,
        found: &mut dyn FnMut(PageId, &PageBytes),
    ) -> Result<()> {
        (self.goal, self.unsaved) = (header.goal, true);
        if header.checkpointed {
            self.storage.release();
            self.checkpointing = Checkpointing::Idle;
        }
        let mut overwritten = Vec::new();
        self.scheme.exchange(
            &batch.accesses(),
            &mut self.storage,
            &mut |index, page| match batch.kinds[index] {
                Kind::Read => found(batch.page_id(index), page),
                Kind::Write if index >= batch.mark as usize => {
                    overwritten.push((batch.page_id(index), Arc::new(*page)));
                }
                _ => {}
            },
        )?;
        if header.restarted {
            self.staging.abandon();
        }
        self.staging.apply(batch, header.goal.capacity, overwritten);

        if matches!(self.checkpointing, Checkpointing::Idle) && self.scheme.at_rest() {
            self.checkpointing = Checkpointing::Writing(Box::new(self.start_checkpoint()?));
        }
        self.scheme.evict(&mut self.storage)
    }

    fn start_checkpoint(&mut self) -> Result<Writer> {
        let snapshot = self.scheme.snapshot(&mut self.storage)?;
        Writer::start(self.head.ticks, self.goal, snapshot, &self.staging, &mut self.storage)
    }
}

/// A tick's even shares of the checkpoint and of eviction. They depend on no secret, and write only
/// what replay would write again, so they need not wait for the record.
fn do_shares(
    batch: &Batch,
    scheme: &mut dyn Scheme,
    checkpointing: &mut Checkpointing,
    storage: &mut Storage,
) -> Result<()> {
    if let Checkpointing::Writing(writer) = checkpointing
        && writer.write_share(batch.kinds.len() as u32, &mut storage.vault)?
    {
        sync_for_checkpoint(storage)?;
        storage.keep_for_recovery(writer.checkpoint.pointer);
        *checkpointing = Checkpointing::Written(writer.checkpoint);
    }
    scheme.share(storage)
}

/// Buckets need no sync until a checkpoint names them: before that, replay writes them again.
fn sync_for_checkpoint(storage: &mut Storage) -> Result<()> {
    if !planted::has(Bug::SkipBucketSync) {
        storage.vault.sync(Area::Inner)?;
        storage.vault.sync(Area::Leaves)?;
    }
    storage.vault.sync(Area::Checkpoints)
}

fn encode(value: &impl BorshSerialize) -> Result<Vec<u8>> {
    borsh::to_vec(value).map_err(|_| Error::Internal("encoding failed"))
}

/// Only ever given authenticated or trusted bytes.
fn decode<T: BorshDeserialize>(bytes: &mut &[u8]) -> Result<T> {
    T::deserialize(bytes).map_err(|_| Error::Internal("stored metadata cannot be decoded"))
}
