//! Writes down what a store sees, for leak tests and benchmarks.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Address, Area, Read, Result, Store};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Read,
    Write,
    Sync,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    pub shard: u8,
    pub operation: Operation,
    pub area: Area,
    pub offset: u64,
    pub length: usize,
}

/// The requests seen so far. Clones share them.
#[derive(Clone, Default)]
pub struct Trace {
    requests: Arc<Mutex<Vec<Request>>>,
    /// Whose requests this handle notes.
    shard: u8,
}

impl Trace {
    /// Removes and returns the requests, oldest first.
    pub fn take(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock())
    }

    fn note(&self, operation: Operation, area: Area, offset: u64, length: usize) {
        self.requests.lock().push(Request { shard: self.shard, operation, area, offset, length });
    }
}

pub struct Recorder {
    pub store: Box<dyn Store>,
    pub trace: Trace,
}

impl Store for Recorder {
    fn read(&self, reads: &mut [Read<'_>]) -> Result<()> {
        for read in reads.iter() {
            self.trace.note(Operation::Read, read.area(), read.offset(), read.into.len());
        }
        self.store.read(reads)
    }

    fn write(&self, object: &Address, first: u32, bytes: &[u8]) -> Result<()> {
        let extent = object.extent;
        self.trace.note(Operation::Write, extent.area, extent.offset_of(first), bytes.len());
        self.store.write(object, first, bytes)
    }

    fn sync(&self, area: Area) -> Result<()> {
        self.trace.note(Operation::Sync, area, 0, 0);
        self.store.sync(area)
    }

    fn delete(&self, objects: &[Address]) {
        self.store.delete(objects);
    }

    fn sweep(&self, run: u32, needed: &[Address]) -> Result<()> {
        self.store.sweep(run, needed)
    }

    fn is_distant(&self) -> bool {
        self.store.is_distant()
    }

    fn holds_data(&self) -> Result<bool> {
        self.store.holds_data()
    }

    fn shard(&self, index: u8) -> Result<Box<dyn Store>> {
        let trace = Trace { shard: index, ..self.trace.clone() };
        Ok(Box::new(Recorder { store: self.store.shard(index)?, trace }))
    }
}
