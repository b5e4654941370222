//! Checks what the store can see for itself.

use std::sync::{Arc, Mutex};

use deadpan_pager::SchemeKind;
use deadpan_store::{Address, Area, Operation, PAYLOAD, Read, Request, Result, SLOT, Store};
use foldhash::HashSet;

use crate::{Verdict, layout::Layout};

/// Most slots are constant near their end, so one key and nonce used twice repeats ciphertext.
#[derive(Clone, Default)]
pub struct Keystreams(Arc<Mutex<(HashSet<[u8; 16]>, bool)>>);

impl Keystreams {
    pub fn check(&self) -> Verdict {
        if self.0.lock().unwrap().1 {
            Err("nonce: a keystream was used twice".into())
        } else {
            Ok(())
        }
    }
}

pub struct Watched(pub Box<dyn Store>, pub Keystreams);

impl Store for Watched {
    fn write(&self, object: &Address, first: u32, bytes: &[u8]) -> Result<()> {
        let (seen, repeated) = &mut *self.1.0.lock().unwrap();
        for slot in bytes.chunks(SLOT) {
            *repeated |= !seen.insert(slot[PAYLOAD - 32..][..16].try_into().unwrap());
        }
        self.0.write(object, first, bytes)
    }

    fn read(&self, reads: &mut [Read<'_>]) -> Result<()> {
        self.0.read(reads)
    }

    fn sync(&self, area: Area) -> Result<()> {
        self.0.sync(area)
    }

    fn holds_data(&self) -> Result<bool> {
        self.0.holds_data()
    }

    fn shard(&self, index: u8) -> Result<Box<dyn Store>> {
        Ok(Box::new(Watched(self.0.shard(index)?, self.1.clone())))
    }
}

/// Every path read that each shard has sent, in order, with replays counted once.
pub struct PathReads {
    scheme: SchemeKind,
    shards: Vec<Vec<Request>>,
    /// The size of the latest tick.
    accesses: usize,
}

impl PathReads {
    pub fn new(Layout { scheme, shards, .. }: Layout) -> PathReads {
        PathReads { scheme, shards: vec![Vec::new(); shards as usize], accesses: 0 }
    }

    pub fn in_tick(&mut self, accesses: u32, requests: Vec<Request>) {
        self.accesses = accesses as usize;
        for (shard, seen) in self.shards.iter_mut().enumerate() {
            seen.extend(path_reads(self.scheme, shard, &requests));
        }
    }

    /// Recovery may only repeat the latest reads, and finish the tick that was cut short.
    pub fn in_recovery(&mut self, requests: Vec<Request>) -> Verdict {
        let reads_per_access = if self.scheme == SchemeKind::Ring { 4 } else { 40 };
        for (shard, seen) in self.shards.iter_mut().enumerate() {
            let replayed: Vec<_> = path_reads(self.scheme, shard, &requests).collect();
            let repeats_from =
                |start: &usize| seen[*start..].iter().zip(&replayed).all(|(a, b)| a == b);
            let start = (0..=seen.len()).find(repeats_from).unwrap();
            let new = replayed.get(seen.len() - start..).unwrap_or_default();
            if new.len() > self.accesses * reads_per_access {
                return Err(format!("replay: {} reads were not repeats", new.len()));
            }
            seen.extend(new);
        }
        Ok(())
    }
}

/// Ring's longer reads are those of eviction, which do not wait for the anchor.
fn path_reads(
    scheme: SchemeKind,
    shard: usize,
    requests: &[Request],
) -> impl Iterator<Item = Request> {
    requests.iter().copied().filter(move |request| {
        let in_tree = !matches!(request.area, Area::Label | Area::Log | Area::Checkpoints);
        (usize::from(request.shard) == shard && request.operation == Operation::Read)
            && (in_tree && (scheme != SchemeKind::Ring || request.length == SLOT))
    })
}
