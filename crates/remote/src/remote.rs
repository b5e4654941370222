//! The store's contract, on a server that takes values only whole.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use deadpan_store::{Address, Area, Error, Meter, Read, Result, SLOT, Seed, Store};
use parking_lot::Mutex;

use crate::{
    Kind, Location, Overrides, Patience,
    link::Link,
    names::{self, LABEL, OWNER, PART_BYTES},
    owner::Mark,
    service::{Part, Slice},
    uploads::Uploads,
};

/// One shard's objects on a server.
pub struct Remote {
    connection: Arc<Connection>,
    shard: u8,
    /// The part that is being filled, of each unfinished object.
    open: Mutex<HashMap<Address, Vec<u8>>>,
}

/// What all shards share.
struct Connection {
    link: Arc<Link>,
    uploads: Uploads,
    mark: Mark,
}

impl Remote {
    /// What a shard holds of its unfinished objects, which are a bucket and a checkpoint.
    pub const BYTES_PER_SHARD: usize = 2 * PART_BYTES;

    /// Connects, checks the server's settings, and claims the store for the state folder with the
    /// identity `folder`, which the caller must hold.
    pub fn open(location: &Location, overrides: Overrides, folder: Seed) -> Result<Remote> {
        let link = Arc::new(Link::new(location.service(overrides)?, location.to_string()));
        // Each of Redis's batches costs it a sync, so fewer and larger ones are better there.
        let threads = if location.kind() == Kind::Redis { 2 } else { 4 };
        let uploads = Uploads::start(&link, threads)?;
        let mark = Mark::claim(&link, folder, overrides.take_over)?;
        let connection = Arc::new(Connection { link, uploads, mark });
        Ok(Remote { connection, shard: 0, open: Mutex::default() })
    }

    /// The best of a few small reads, before any client can affect them.
    pub fn measure_round_trip(&self) -> Result<Duration> {
        (0..5).try_fold(Duration::MAX, |best, _| {
            let start = Instant::now();
            self.connection.mark.stands(self.link())?;
            Ok(best.min(start.elapsed()))
        })
    }

    pub fn patience(&self) -> Patience {
        self.link().patience.clone()
    }

    pub fn meter(&self) -> Meter {
        self.link().meter.clone()
    }

    fn link(&self) -> &Link {
        &self.connection.link
    }

    /// Adds to the object's open part, and returns the parts that are now full.
    fn gather(&self, object: &Address, mut at: usize, mut bytes: &[u8]) -> Result<Vec<Part>> {
        let (mut open, mut full) = (self.open.lock(), Vec::new());
        while !bytes.is_empty() {
            let index = at / PART_BYTES;
            let length = names::length(object).saturating_sub(index * PART_BYTES).min(PART_BYTES);
            let mut part = open.remove(object).unwrap_or_else(|| Vec::with_capacity(length));
            if part.len() != at % PART_BYTES || part.len() >= length {
                return Err(Error::Internal("an object is not written from front to back"));
            }
            let (now, later) = bytes.split_at(bytes.len().min(length - part.len()));
            part.extend_from_slice(now);
            (at, bytes) = (at + now.len(), later);
            if part.len() == length {
                full.push(Part {
                    name: names::part(self.shard, object, index),
                    bytes: part.into(),
                });
            } else {
                open.insert(*object, part);
            }
        }
        Ok(full)
    }
}

impl Store for Remote {
    fn read(&self, reads: &mut [Read<'_>]) -> Result<()> {
        let mut slices = Vec::with_capacity(reads.len());
        for Read { object, first, into } in reads {
            let (mut at, mut rest) = (*first as usize * SLOT, &mut **into);
            while !rest.is_empty() {
                let (name, offset) =
                    (names::part(self.shard, object, at / PART_BYTES), at % PART_BYTES);
                let (into, later) = rest.split_at_mut(rest.len().min(PART_BYTES - offset));
                (at, rest) = (at + into.len(), later);
                slices.push(Slice { name, offset, into });
            }
        }
        self.connection.uploads.settle(&slices)?;
        self.link().read(&mut slices)
    }

    fn write(&self, object: &Address, first: u32, bytes: &[u8]) -> Result<()> {
        let parts = self.gather(object, first as usize * SLOT, bytes)?;
        match object.extent.area {
            // Their writer is about to wait for them, so they do not queue behind buckets.
            Area::Log | Area::Label if !parts.is_empty() => self.link().put(&parts),
            _ => parts.into_iter().try_for_each(|part| self.connection.uploads.put(part)),
        }
    }

    fn sync(&self, area: Area) -> Result<()> {
        self.connection.uploads.settle_folder(&(names::folder(self.shard) + area.name()))
    }

    fn delete(&self, objects: &[Address]) {
        self.open.lock().retain(|open, _| !objects.contains(open));
        let names = objects.iter().flat_map(|object| names::parts(self.shard, object));
        self.connection.uploads.delete(names);
    }

    fn sweep(&self, run: u32, needed: &[Address]) -> Result<()> {
        let needed: HashSet<_> = needed.iter().map(|object| (object.run, object.version)).collect();
        let folder = names::folder(self.shard);
        let mut litter = self.link().insist(|service| service.list(&folder, usize::MAX))?;
        litter.retain(|name| names::parse(name).is_some_and(|o| o.0 < run && !needed.contains(&o)));
        self.connection.uploads.delete(litter);
        Ok(())
    }

    fn holds_data(&self) -> Result<bool> {
        let names = self.link().insist(|service| service.list("", 3))?;
        Ok(names.iter().any(|name| name != LABEL && name != OWNER))
    }

    fn shard(&self, shard: u8) -> Result<Box<dyn Store>> {
        Ok(Box::new(Remote { connection: self.connection.clone(), shard, open: Mutex::default() }))
    }

    fn is_distant(&self) -> bool {
        true
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.link.patience.wait_briefly();
        self.uploads.finish();
        // A mark that stays is what a crash leaves, and the next start copes with that.
        let _ = self.mark.withdraw(&self.link);
    }
}
