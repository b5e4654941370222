//! Creates a shard, or recovers one from its anchor.
//!
//! # Invariant
//! Only the anchor says whether a database exists and how new it is. A store that lacks something
//! is damaged, never empty or older.

use std::path::Path;

use deadpan_oram::{Goal, Scheme, ring::Ring};
use deadpan_store::{
    Anchor, AnchorFile, Area, BLOCK_SLOTS, Directory, Entropy, Error, Extent, Fetch, Journal,
    MasterKey, Pointer, Result, SLOT, Store, SystemEntropy, Vault,
    planted::{self, Bug},
};

use super::{
    Checkpointing, Shard,
    checkpoint::{Loaded, Writer},
    do_shares,
    head::{self, Head, Identity},
    record,
    space::Space,
    staging::Staging,
    storage::Storage,
    sync_for_checkpoint,
};

/// Everything that a database takes from the world, apart from time.
pub struct Devices {
    pub store: Box<dyn Store>,
    pub anchor: Box<dyn Anchor>,
    pub entropy: Box<dyn Entropy>,
    pub key: MasterKey,
}

impl Devices {
    /// A state folder and a store folder. Makes the key if there is no database yet.
    pub fn local(state: &Path, key: &Path, store: &Path) -> Result<Devices> {
        let mut anchor = AnchorFile::open(state)?;
        let directory = Directory::open(store)?;
        let exposed = |trusted: &Path| {
            let (trusted, store) = (trusted.canonicalize(), store.canonicalize());
            trusted.is_ok_and(|trusted| store.is_ok_and(|store| trusted.starts_with(store)))
        };
        if exposed(state) || key.parent().is_some_and(exposed) {
            let message = "--state and --key must be outside --store, which is not trusted";
            return Err(Error::Setup(message.into()));
        }
        let key = if key.exists() {
            MasterKey::load(key)?
        } else if anchor.load()?.is_some() {
            let message = format!("the key file {} is missing; give --key", key.display());
            return Err(Error::Setup(message));
        } else if directory.holds_data()? {
            return Err(occupied());
        } else {
            MasterKey::create(key, &mut SystemEntropy)?
        };
        let (store, anchor) = (Box::new(directory), Box::new(anchor));
        Ok(Devices { store, anchor, entropy: Box::new(SystemEntropy), key })
    }
}

fn occupied() -> Error {
    let message = "the store already holds data, but the state folder has no database; \
                   point --state at that database's state folder, or --store at an empty folder";
    Error::Setup(message.into())
}

impl Shard {
    /// `goal` is used only if the database has to be created.
    pub fn open(devices: Devices, goal: Goal) -> Result<Shard> {
        let Devices { store, mut anchor, mut entropy, key } = devices;
        let key_fingerprint = key.fingerprint();
        let (identity, head) = match head::load(anchor.as_mut())? {
            Some(anchored) => anchored,
            None => (Identity { database: entropy.draw()?, key_fingerprint, label: None }, None),
        };
        if identity.key_fingerprint != key_fingerprint {
            let message = "the key is not the one that this database was created with; \
                           give the right file with --key";
            return Err(Error::Setup(message.into()));
        }
        let vault = Vault::new(store, entropy, key, identity.database);
        match head {
            Some(head) => Shard::recover(vault, anchor, identity, head),
            None => Shard::create(vault, anchor, identity, goal),
        }
    }

    fn create(
        mut vault: Vault,
        mut anchor: Box<dyn Anchor>,
        mut identity: Identity,
        goal: Goal,
    ) -> Result<Shard> {
        // The label lets a creation that was interrupted tell its own leftovers from a database.
        if !vault.holds_data()? {
            let mut label = vault.create(Extent { area: Area::Label, start: 0, blocks: 1 })?;
            vault.append(&mut label, &[&[0; SLOT]; BLOCK_SLOTS as usize])?;
            vault.sync(Area::Label)?;
            identity.label = Some(label.pointer());
            anchor.save(&head::value(identity, None)?)?;
        }
        let label = identity.label.ok_or_else(occupied)?;
        let object = &vault.open(label)?;
        match vault.fetch(&mut [Fetch { object, first: 0, into: &mut [[0; SLOT]] }]) {
            Err(Error::Corrupt(_)) => return Err(occupied()),
            outcome => outcome?,
        }

        let mut storage = Storage::new(vault, Space::default(), &[])?;
        let snapshot = Ring::create(goal, &mut storage)?.snapshot(&mut storage)?;
        let mut writer = Writer::start(0, goal, snapshot, &Staging::default(), &mut storage)?;
        writer.write_rest(&mut storage.vault)?;
        sync_for_checkpoint(&mut storage)?;
        let head = Head { checkpoint: writer.checkpoint, ticks: 0, newest: label };
        anchor.save(&head::value(identity, Some(head))?)?;
        Shard::recover(storage.vault, anchor, identity, head)
    }

    fn recover(
        mut vault: Vault,
        anchor: Box<dyn Anchor>,
        identity: Identity,
        head: Head,
    ) -> Result<Shard> {
        let Loaded { metadata, staging, top, scheme } = head.checkpoint.load(&mut vault)?;
        let scheme = Box::new(Ring::restore(&{ scheme }, top)?);
        // The snapshot of space was taken just before the checkpoint got its own place.
        let mut space = Space::restore(metadata.space);
        space.allocate(Area::Checkpoints, head.checkpoint.pointer.extent.slots());

        let (mut log, mut next) = (Vec::new(), head.newest);
        for _ in metadata.ticks..head.ticks {
            log.push(next);
            next = record::read_header(&mut vault, next)?.previous;
        }
        let mut shard = Shard {
            scheme,
            journal: Journal::new(&vault, anchor),
            storage: Storage::new(vault, space, &metadata.buckets)?,
            staging,
            identity,
            head: Head { ticks: metadata.ticks, ..head },
            goal: metadata.goal,
            checkpointing: Checkpointing::Written(head.checkpoint),
            restarted: true,
            unsaved: false,
            record: Vec::new(),
        };
        shard.storage.keep_for_recovery(head.checkpoint.pointer);
        shard.scheme.evict(&mut shard.storage)?;
        for pointer in log.into_iter().rev() {
            shard.replay(pointer)?;
        }
        Ok(shard)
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
        self.carry_out(&header, &batch, &mut |_, _| {})
    }
}
