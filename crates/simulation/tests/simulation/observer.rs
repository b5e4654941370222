//! Checks what the store can see for itself.

use std::sync::{Arc, Mutex};

use deadpan_store::{Address, Area, Operation, PAYLOAD, Read, Request, Result, SLOT, Store};
use foldhash::HashSet;

use crate::Verdict;

/// The most single-slot reads in one tick.
const READS_PER_TICK: usize = 256 * 3;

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

/// Every path read that the store has seen, in order, with replays counted once.
#[derive(Default)]
pub struct PathReads(Vec<Request>);

impl PathReads {
    pub fn in_service(&mut self, requests: Vec<Request>) {
        self.0.extend(path_reads(requests));
    }

    /// Recovery may only repeat the latest reads, and finish the tick that was cut short.
    pub fn in_recovery(&mut self, requests: Vec<Request>) -> Verdict {
        let replayed: Vec<_> = path_reads(requests).collect();
        let repeats_from =
            |start: &usize| self.0[*start..].iter().zip(&replayed).all(|(a, b)| a == b);
        let start = (0..=self.0.len()).find(repeats_from).unwrap();
        let new = replayed.get(self.0.len() - start..).unwrap_or_default();
        if new.len() > READS_PER_TICK {
            return Err(format!("replay: {} reads were not repeats", new.len()));
        }
        self.0.extend(new);
        Ok(())
    }
}

fn path_reads(requests: Vec<Request>) -> impl Iterator<Item = Request> {
    requests.into_iter().filter(|request| {
        let in_tree = matches!(request.area, Area::Inner | Area::Leaves);
        request.operation == Operation::Read && in_tree && request.length == SLOT
    })
}
