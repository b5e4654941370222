//! A shard in this process: one ORAM, made durable by a log of its inputs and checkpoints.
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

use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use deadpan_oram::{Goal, PageId, Scheme, SchemeKind};
use deadpan_store::{
    Area, Error, Journal, Result, SLOT, Sealed, Seed, Slot,
    planted::{self, Bug},
};

use super::{
    Batch, Head, Kind, Served, Shard, Vote,
    checkpoint::{Checkpoint, Writer},
    encode,
    record::{self, Header},
    staging::Staging,
    storage::Storage,
    verify::Sweep,
};
use crate::Page;

const OUT_OF_TURN: Error = Error::Internal("a shard was asked for a step out of turn");
/// The smallest batch whose shares take longer than waking the journal's thread.
const WORTH_A_THREAD: usize = 16;

pub(crate) struct LocalShard {
    pub(super) kind: SchemeKind,
    pub(super) scheme: Box<dyn Scheme>,
    pub(super) storage: Storage,
    pub(super) staging: Staging,
    pub(super) journal: Journal,
    pub(super) head: Head,
    pub(super) goal: Goal,
    pub(super) checkpointing: Checkpointing,
    /// Whether this run has yet to log a record.
    pub(super) restarted: bool,
    pub(super) planned: Option<Planned>,
    pub(super) sweep: Option<Sweep>,
    pub(super) record: Vec<Slot>,
}

pub(super) enum Checkpointing {
    Idle,
    Writing(Box<Writer>),
    /// Durable. The next record anchors it, and frees what only the one before needed.
    Written(Checkpoint),
}

/// The tick that is under way.
pub(super) struct Planned {
    header: Header,
    /// Until it is logged.
    record: Option<Sealed>,
}

/// The store traffic of one tick, on average.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub bytes_read: f64,
    pub bytes_written: f64,
    pub requests: f64,
    /// The same on a store that takes objects whole and needs no syncs.
    pub remote_requests: f64,
}

impl Cost {
    pub(crate) fn of_tick(kind: SchemeKind, goal: Goal, shards: u32) -> Cost {
        let (traffic, batch, shards) =
            (kind.traffic(goal), f64::from(goal.batch), f64::from(shards));
        let record = f64::from((goal.batch + 1).next_multiple_of(4));
        let checkpoint = batch * f64::from(kind.checkpoint_slots_per_four_accesses()) / 4.0;
        let written = record + checkpoint + batch * traffic.slots_written;
        Cost {
            bytes_read: shards * batch * traffic.slots_read * SLOT as f64,
            bytes_written: shards * written * SLOT as f64,
            // The record and its sync, and one each for the three shares.
            requests: shards * (batch * traffic.requests + 5.0),
            // The record and eviction's read. About each half megabyte is one object more to put,
            // and one more cut in that read.
            remote_requests: shards * (batch * traffic.requests + 2.0 + written / 256.0),
        }
    }
}

impl Shard for LocalShard {
    fn plan(&mut self, batch: &Batch, goal: Goal) -> Result<Head> {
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
        self.planned = Some(Planned { header, record: Some(record) });
        self.head.ticks += 1;
        self.head.newest = object.pointer();
        self.storage.keep_for_recovery(object.pointer());
        if let Checkpointing::Written(checkpoint) = self.checkpointing {
            self.head.checkpoint = checkpoint;
        }
        Ok(self.head)
    }

    fn log(&mut self, batch: &Batch, vote: Vote) -> Result<()> {
        let record =
            self.planned.as_mut().and_then(|tick| tick.record.take()).ok_or(OUT_OF_TURN)?;
        let shares =
            || do_shares(batch, self.scheme.as_mut(), &mut self.checkpointing, &mut self.storage);
        let overlap = batch.kinds.len() >= WORTH_A_THREAD;
        self.record = self.journal.commit(record, vote, overlap, shares)?.into_buffer();
        Ok(())
    }

    fn carry_out(&mut self, batch: &Batch) -> Result<Served> {
        let logged = self.planned.take().filter(|tick| tick.record.is_none()).ok_or(OUT_OF_TURN)?;
        let pages = self.access(&logged.header, batch)?;
        Ok(Served { pages, sync_bound: self.journal.was_slower() })
    }

    fn close(&mut self) -> Result<Head> {
        if let Checkpointing::Writing(abandoned) = &self.checkpointing {
            self.storage.keep_for_recovery(abandoned.checkpoint.pointer);
        }
        let mut writer = self.start_checkpoint()?;
        writer.write_rest(&mut self.storage.vault)?;
        sync_for_checkpoint(&mut self.storage)?;
        Ok(Head { checkpoint: writer.checkpoint, ..self.head })
    }

    fn release(&mut self) -> Result<()> {
        self.storage.release();
        Ok(())
    }

    fn start_verifying(&mut self) -> Result<u64> {
        Ok(self.sweep.insert(Sweep::new(&self.storage)).bytes_left())
    }

    fn verify(&mut self, slots: u32) -> Result<u64> {
        let sweep = self.sweep.as_mut().ok_or(OUT_OF_TURN)?;
        sweep.advance(&mut self.storage, slots)?;
        Ok(sweep.bytes_left())
    }

    fn overlap_syncs(&mut self) -> Result<()> {
        self.journal.spawn_worker()
    }
}

impl LocalShard {
    /// Returns a digest of the reads.
    pub(super) fn choose_reads(&mut self, batch: &Batch, coins: &Seed, goal: Goal) -> Result<Seed> {
        let reads = self.scheme.plan(&batch.accesses(), coins, goal)?;
        let mut hash = Seed::default();
        hash.copy_from_slice(digest(&SHA256, &encode(&reads)?).as_ref());
        Ok(hash)
    }

    /// Everything that follows the anchor, in service and in recovery alike. Returns what was read.
    pub(super) fn access(&mut self, header: &Header, batch: &Batch) -> Result<Vec<(PageId, Page)>> {
        self.goal = header.goal;
        if header.checkpointed {
            self.storage.release();
            self.checkpointing = Checkpointing::Idle;
        }
        let (mut read, mut overwritten) = (Vec::new(), Vec::new());
        self.scheme.exchange(
            &batch.accesses(),
            &mut self.storage,
            &mut |index, page| match batch.kinds[index] {
                Kind::Read => read.push((batch.page_id(index), Page::new(page))),
                Kind::Write if batch.is_unmarked(index) => {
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
            if planted::has(Bug::DeleteEarly) {
                self.storage.release();
            }
        }
        self.scheme.evict(&mut self.storage)?;
        Ok(read)
    }

    fn start_checkpoint(&mut self) -> Result<Writer> {
        let snapshot = self.scheme.snapshot(&mut self.storage)?;
        Writer::start(
            self.head.ticks,
            self.goal,
            self.kind,
            snapshot,
            &self.staging,
            &mut self.storage,
        )
    }
}

/// A tick's even shares of the checkpoint and of eviction. They depend on no secret, and write only
/// what replay would write again, so they need not wait for the record.
pub(super) fn do_shares(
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
pub(super) fn sync_for_checkpoint(storage: &mut Storage) -> Result<()> {
    if !planted::has(Bug::SkipBucketSync) {
        storage.vault.sync(Area::Inner)?;
        storage.vault.sync(Area::Leaves)?;
    }
    storage.vault.sync(Area::Checkpoints)
}
