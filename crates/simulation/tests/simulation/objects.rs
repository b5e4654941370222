//! A store of named objects, as Redis and S3 are.
//!
//! The bytes and the faults stay with the machine. This adds the names: an object can be read only
//! while its name exists, a crash leaves it whole or absent, and what a dead process had sent can
//! arrive during the next one's life.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, MutexGuard},
};

use deadpan_store::{Address, Area, Error, Read, Result, SLOT, Store};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::Verdict;

/// Shard, area, run and version.
type Name = (u8, Area, u32, u128);

enum Change {
    Put,
    Delete,
}

/// Clones share it.
#[derive(Clone)]
pub struct Server(Arc<Mutex<Names>>);

struct Names {
    rng: ChaCha8Rng,
    ever_used: BTreeSet<Name>,
    reused: bool,
    stored: BTreeSet<Name>,
    /// Whole, and sent, but not yet synced.
    unsynced: BTreeSet<Name>,
    /// Sent by this process, which does not wait for them.
    deletes: Vec<Name>,
    /// Sent by a process that has died.
    late: BTreeMap<Name, Change>,
    read: BTreeSet<Name>,
}

impl Server {
    pub fn new(seed: u64) -> Server {
        Server(Arc::new(Mutex::new(Names {
            rng: ChaCha8Rng::seed_from_u64(seed),
            ever_used: BTreeSet::new(),
            reused: false,
            stored: BTreeSet::new(),
            unsynced: BTreeSet::new(),
            deletes: Vec::new(),
            late: BTreeMap::new(),
            read: BTreeSet::new(),
        })))
    }

    pub fn connect(&self, bytes: Box<dyn Store>) -> Box<dyn Store> {
        Box::new(Objects { server: self.clone(), shard: 0, bytes })
    }

    /// Each request that the process has not waited for is done, lost or late.
    pub fn lose_the_process(&self) {
        let names = &mut *self.names();
        let puts = std::mem::take(&mut names.unsynced).into_iter().map(|name| (name, Change::Put));
        let deletes = std::mem::take(&mut names.deletes).into_iter();
        for (name, change) in puts.chain(deletes.map(|name| (name, Change::Delete))) {
            match names.rng.random_range(0..3) {
                0 => names.apply(name, change),
                1 => drop(names.late.insert(name, change)),
                _ => {}
            }
        }
    }

    /// Every request that is under way arrives.
    pub fn settle(&self) {
        self.names().deliver();
    }

    pub fn forget_reads(&self) {
        self.names().read.clear();
    }

    /// Whatever a verification has not read is of no use.
    pub fn check_after_verifying(&self) -> Verdict {
        let names = self.names();
        let unread = names.stored.difference(&names.read);
        match unread.filter(|(_, area, ..)| *area != Area::Label).count() {
            0 => Ok(()),
            count => Err(format!("litter: {count} objects are neither verified nor deleted")),
        }
    }

    pub fn check(&self) -> Verdict {
        if self.names().reused { Err("names: a name was used twice".into()) } else { Ok(()) }
    }

    fn names(&self) -> MutexGuard<'_, Names> {
        self.0.lock().unwrap()
    }
}

impl Names {
    fn apply(&mut self, name: Name, change: Change) {
        match change {
            Change::Put => self.stored.insert(name),
            Change::Delete => self.stored.remove(&name) | self.unsynced.remove(&name),
        };
    }

    fn deliver(&mut self) {
        let deletes = std::mem::take(&mut self.deletes).into_iter();
        let late = std::mem::take(&mut self.late).into_iter();
        for (name, change) in late.chain(deletes.map(|name| (name, Change::Delete))) {
            self.apply(name, change);
        }
    }
}

struct Objects {
    server: Server,
    shard: u8,
    bytes: Box<dyn Store>,
}

impl Objects {
    fn name(&self, object: &Address) -> Name {
        (self.shard, object.extent.area, object.run, object.version)
    }
}

impl Store for Objects {
    fn read(&self, reads: &mut [Read<'_>]) -> Result<()> {
        let mut names = self.server.names();
        if names.rng.random_ratio(1, 8) {
            names.deliver();
        }
        let exists = |name| names.stored.contains(&name) || names.unsynced.contains(&name);
        if !reads.iter().all(|read| exists(self.name(&read.object))) {
            return Err(Error::Corrupt("an object is missing".into()));
        }
        names.read.extend(reads.iter().map(|read| self.name(&read.object)));
        self.bytes.read(reads)
    }

    fn write(&self, object: &Address, first: u32, bytes: &[u8]) -> Result<()> {
        self.bytes.write(object, first, bytes)?;
        let (mut names, name) = (self.server.names(), self.name(object));
        if first as usize + bytes.len() / SLOT == object.extent.slots() as usize {
            names.reused |= !names.ever_used.insert(name);
            names.unsynced.insert(name);
        }
        Ok(())
    }

    fn sync(&self, area: Area) -> Result<()> {
        self.bytes.sync(area)?;
        let Names { stored, unsynced, .. } = &mut *self.server.names();
        stored.extend(unsynced.extract_if(.., |name| (name.0, name.1) == (self.shard, area)));
        Ok(())
    }

    fn delete(&self, objects: &[Address]) {
        self.server.names().deletes.extend(objects.iter().map(|object| self.name(object)));
    }

    fn sweep(&self, run: u32, needed: &[Address]) -> Result<()> {
        let needed: BTreeSet<_> = needed.iter().map(|object| self.name(object)).collect();
        let Names { stored, deletes, .. } = &mut *self.server.names();
        for name @ &(shard, area, written_in, _) in stored.difference(&needed) {
            if shard == self.shard && area != Area::Label && written_in < run {
                deletes.push(*name);
            }
        }
        Ok(())
    }

    fn is_distant(&self) -> bool {
        true
    }

    fn holds_data(&self) -> Result<bool> {
        self.bytes.holds_data()
    }

    fn shard(&self, shard: u8) -> Result<Box<dyn Store>> {
        let bytes = self.bytes.shard(shard)?;
        Ok(Box::new(Objects { server: self.server.clone(), shard, bytes }))
    }
}
