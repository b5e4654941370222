//! Creates a database's shards, or recovers them from its anchor.
//!
//! # Invariant
//! Only the anchor says whether a database exists and how new it is. A store that lacks something
//! is damaged, never empty or older.

use deadpan_oram::{Goal, SchemeKind};
use deadpan_store::{Area, BLOCK_SLOTS, Error, Extent, Fetch, Pointer, Result, SLOT, Vault};

use super::{
    Batcher,
    crew::Crew,
    head::{self, Anchorage, Identity},
};
use crate::{
    Devices, PageSet, Settings,
    devices::occupied,
    placement::Placement,
    shard::{Head, LocalShard, Recovered, Shard},
};

/// A database as its anchor describes it, or as it would be created. The store is untouched.
pub(crate) struct Site {
    vault: Vault,
    anchorage: Anchorage,
    heads: Vec<Head>,
}

impl Site {
    /// Refuses a key or settings that contradict the anchor.
    pub fn survey(devices: Devices, settings: Settings) -> Result<Site> {
        let Devices { store, mut anchor, mut entropy, key } = devices;
        let key_fingerprint = key.fingerprint();
        let (mut identity, heads) = match head::load(anchor.as_mut())? {
            Some(anchored) => anchored,
            None => {
                let identity = Identity {
                    database: entropy.draw()?,
                    key_fingerprint,
                    scheme: settings.scheme.unwrap_or_default(),
                    placement: Placement::new(settings.shards.unwrap_or(1), &entropy.draw()?),
                    label: None,
                    run: 0,
                };
                (identity, Vec::new())
            }
        };
        if identity.key_fingerprint != key_fingerprint {
            let message = "the key is not the one that this database was created with; \
                           give the right file with --key";
            return Err(Error::Setup(message.into()));
        }
        unchanged("--scheme", identity.scheme, settings.scheme)?;
        unchanged("--shards", identity.placement.shards() as u32, settings.shards)?;
        identity.run += 1;
        let vault = Vault::new(store, entropy, key, identity.database, identity.run);
        Ok(Site { vault, anchorage: Anchorage::new(identity, anchor), heads })
    }

    pub fn scheme(&self) -> SchemeKind {
        self.anchorage.identity.scheme
    }

    pub fn placement(&self) -> Placement {
        self.anchorage.identity.placement
    }

    /// `goal` is each shard's, and is used only if the database has to be created. What is
    /// recovered is that of all shards together.
    pub fn open(mut self, goal: Goal) -> Result<(Batcher, Recovered)> {
        let (scheme, placement) = (self.scheme(), self.placement());
        let label = self.heads.is_empty().then(|| self.claim_store()).transpose()?;
        self.anchorage.save(&self.heads)?;
        let others = (1..placement.shards()).map(|index| self.vault.shard(index as u8));
        let mut vaults = others.collect::<Result<Vec<_>>>()?;
        vaults.insert(0, self.vault);
        if let Some(label) = label {
            let created =
                vaults.into_iter().map(|vault| LocalShard::create(vault, scheme, goal, label));
            (vaults, self.heads) = created.collect::<Result<_>>()?;
            self.anchorage.save(&self.heads)?;
        }

        let mut shards = Vec::<Box<dyn Shard>>::new();
        let mut all =
            Recovered { capacity: 0, replayed: false, committed: PageSet::new(), undo: Vec::new() };
        for (index, (vault, head)) in vaults.into_iter().zip(self.heads).enumerate() {
            let (shard, Recovered { capacity, replayed, committed, undo }) =
                LocalShard::recover(vault, scheme, head)?;
            shards.push(Box::new(shard));
            all.capacity += capacity;
            all.replayed |= replayed;
            all.committed |= placement.globals(index, committed);
            all.undo.extend(undo.into_iter().map(|(id, old)| (placement.global(index, id), old)));
        }
        let (crew, anchorage) = (Crew::new(shards), self.anchorage);
        Ok((Batcher { crew, anchorage, unsaved: all.replayed }, all))
    }

    /// The label lets a creation that was interrupted tell its own leftovers from a database.
    fn claim_store(&mut self) -> Result<Pointer> {
        let Site { vault, anchorage, .. } = self;
        if !vault.holds_data()? {
            let mut label = vault.create(Extent { area: Area::Label, start: 0, blocks: 1 })?;
            vault.append(&mut label, &[&[0; SLOT]; BLOCK_SLOTS as usize])?;
            vault.sync(Area::Label)?;
            anchorage.identity.label = Some(label.pointer());
        }
        let label = anchorage.identity.label.ok_or_else(occupied)?;
        let object = &vault.open(label)?;
        match vault.fetch(&mut [Fetch { object, first: 0, into: &mut [[0; SLOT]] }]) {
            Err(Error::Corrupt(_)) => Err(occupied()),
            outcome => outcome.map(|()| label),
        }
    }
}

fn unchanged<T: PartialEq + std::fmt::Display>(option: &str, was: T, now: Option<T>) -> Result<()> {
    match now.filter(|now| *now != was) {
        None => Ok(()),
        Some(now) => Err(Error::Setup(format!(
            "this database was created with {option} {was}, which cannot be changed to {now}; \
             leave {option} out, or load a dump into a new database"
        ))),
    }
}
