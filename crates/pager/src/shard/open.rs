//! Creates a shard, or recovers one from its head.

use deadpan_oram::{Goal, SchemeKind};
use deadpan_store::{
    Area, Error, Journal, Pointer, Result, Vault,
    planted::{self, Bug},
};

use super::{
    Head, Recovered,
    checkpoint::{Loaded, Writer},
    local::{Checkpointing, LocalShard, do_shares, sync_for_checkpoint},
    record,
    space::Space,
    staging::Staging,
    storage::Storage,
};
use crate::Page;

impl LocalShard {
    /// Writes an empty shard, whose log will start from `label`.
    pub fn create(
        vault: Vault,
        kind: SchemeKind,
        goal: Goal,
        label: Pointer,
    ) -> Result<(Vault, Head)> {
        let mut storage = Storage::new(vault, Space::default(), kind, &[])?;
        let snapshot = kind.create(goal, &mut storage)?.snapshot(&mut storage)?;
        let mut writer = Writer::start(0, goal, kind, snapshot, &Staging::default(), &mut storage)?;
        writer.write_rest(&mut storage.vault)?;
        sync_for_checkpoint(&mut storage)?;
        Ok((storage.vault, Head { checkpoint: writer.checkpoint, ticks: 0, newest: label }))
    }

    pub fn recover(
        mut vault: Vault,
        kind: SchemeKind,
        head: Head,
    ) -> Result<(LocalShard, Recovered)> {
        let Loaded { metadata, staging, top, scheme } = head.checkpoint.load(&mut vault)?;
        let scheme = kind.restore(&{ scheme }, top)?;
        // The snapshot of space was taken just before the checkpoint got its own place.
        let mut space = Space::restore(metadata.space);
        space.allocate(Area::Checkpoints, head.checkpoint.pointer.extent.slots());

        let (mut log, mut next) = (Vec::new(), head.newest);
        for _ in metadata.ticks..head.ticks {
            log.push(next);
            next = record::read_header(&mut vault, next)?.previous;
        }
        // What a crashed run wrote after its checkpoint is about to be written again.
        let buckets = metadata.buckets.iter().map(|(_, pointer)| pointer);
        if !planted::has(Bug::SkipSweep) {
            vault.sweep(buckets.chain(&log).chain([&head.checkpoint.pointer]).copied())?;
        }
        let mut shard = LocalShard {
            kind,
            scheme,
            journal: Journal::new(&vault),
            storage: Storage::new(vault, space, kind, &metadata.buckets)?,
            staging,
            head: Head { ticks: metadata.ticks, ..head },
            goal: metadata.goal,
            checkpointing: Checkpointing::Written(head.checkpoint),
            restarted: true,
            planned: None,
            sweep: None,
            record: Vec::new(),
        };
        shard.storage.keep_for_recovery(head.checkpoint.pointer);
        shard.scheme.evict(&mut shard.storage)?;
        for pointer in log.into_iter().rev() {
            shard.replay(pointer)?;
        }
        let undo = shard.staging.undo.iter().filter(|_| !planted::has(Bug::SkipUndo));
        let recovered = Recovered {
            capacity: shard.goal.capacity,
            replayed: metadata.ticks < head.ticks,
            committed: shard.staging.committed(),
            undo: undo.map(|(id, old)| (*id, Page::new(old))).collect(),
        };
        Ok((shard, recovered))
    }

    fn replay(&mut self, pointer: Pointer) -> Result<()> {
        let (mut header, batch) = record::read(&mut self.storage.vault, pointer)?;
        let careless = planted::has(Bug::ReplayWithOtherDummies);
        if careless {
            header.coins = self.storage.vault.entropy()?;
        }
        // Other dummies would show the store which slot was the real one.
        let same_reads = self.choose_reads(&batch, &header.coins, header.goal)? == header.digest;
        let place = self.storage.space.allocate(Area::Log, pointer.extent.slots());
        if !careless && (!same_reads || place != pointer.extent) {
            return Err(Error::Internal("recovery would not repeat the logged requests"));
        }
        self.head.ticks += 1;
        self.storage.keep_for_recovery(pointer);
        do_shares(&batch, self.scheme.as_mut(), &mut self.checkpointing, &mut self.storage)?;
        self.access(&header, &batch).map(drop)
    }
}
