//! Divides `--memory`, and sets the coarse steps in which the database grows.
//!
//! Every figure here follows from the settings and the capacity, so all of them are public.

use deadpan_oram::{Goal, PAGE, SchemeKind};
use deadpan_store::{Error, Result, SLOT};

const MIN_MEMORY: u64 = 16 << 20;
/// Of one shard.
const MIN_CAPACITY: u32 = 4096;
/// Of all shards together, so that page numbers stay well within 32 bits.
const MAX_CAPACITY: u32 = 1 << 31;
/// A shard's buffers for sealing, checkpoints and verification, and its threads' stacks.
const SHARD_BUFFERS: u64 = 1 << 20;

/// Its capacities are those of all shards together.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    memory: u64,
    batch: u32,
    pub scheme: SchemeKind,
    shards: u32,
    /// The most pages that this memory can keep track of.
    pub max_capacity: u32,
}

/// What the layers above the ORAM may use, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Shares {
    /// For query operators.
    pub work: usize,
    /// The page cache, less whatever transactions [borrow](crate::Pager::borrow_memory) from it.
    pub cache: usize,
    /// The most pages that one commit may overwrite in place.
    pub staging_pages: usize,
}

impl Budget {
    pub fn new(memory: u64, batch: u32, scheme: SchemeKind, shards: u32) -> Result<Budget> {
        if memory < MIN_MEMORY {
            return Err(Error::Setup("--memory must be at least 16MB".into()));
        }
        let most = memory / (32 * SLOT as u64);
        if u64::from(batch) > most {
            let message = format!("this --memory allows a --batch of at most {most}");
            return Err(Error::Setup(message));
        }
        let budget = Budget { memory, batch, scheme, shards, max_capacity: 0 };
        let fits = |capacity: &u32| budget.used(*capacity) <= memory * 13 / 16;
        let largest = budget.steps().take_while(fits).last();
        let Some(max_capacity) = largest.filter(|_| u64::from(batch * shards) <= most) else {
            return Err(Error::Setup(format!(
                "this --memory is too little for --scheme {scheme} and --shards {shards} with \
                 batches of {batch}; raise --memory"
            )));
        };
        Ok(Budget { max_capacity, ..budget })
    }

    /// The first step of growth that holds `pages`, if memory allows it.
    pub fn capacity_for(&self, pages: u64) -> Option<u32> {
        self.steps()
            .find(|step| u64::from(*step) >= pages)
            .filter(|step| *step <= self.max_capacity)
    }

    /// The same at start-up, where too little memory is a mistake in the settings.
    pub fn reserve(&self, pages: u64) -> Result<u32> {
        self.capacity_for(pages).ok_or_else(|| {
            let most = (u64::from(self.max_capacity) * PAGE as u64) >> 20;
            Error::Setup(format!(
                "this --memory allows a database of at most {most}MB; raise --memory"
            ))
        })
    }

    /// Each shard's goal. A larger top saves more than a larger cache would, so the ORAM may have
    /// most of the memory.
    pub fn goal(&self, capacity: u32) -> Goal {
        let memory = (self.memory * 11 / 16).saturating_sub(self.overhead(capacity))
            / u64::from(self.shards);
        Goal { capacity: capacity / self.shards, batch: self.batch, memory }
    }

    pub fn shares(&self, capacity: u32) -> Shares {
        let work = self.memory / 8;
        // Pages pass between threads, and an allocator cannot reuse all of their memory at once.
        let slack = (self.memory - MIN_MEMORY) / 12;
        let cache = (self.memory - work - slack).saturating_sub(self.used(capacity));
        Shares {
            work: work as usize,
            cache: cache.max(self.memory / 16) as usize,
            // All of a commit's pages may fall to one shard.
            staging_pages: staging_pages(self.scheme, capacity / self.shards) as usize,
        }
    }

    fn used(&self, capacity: u32) -> u64 {
        u64::from(self.shards) * self.scheme.memory(self.goal(capacity)) + self.overhead(capacity)
    }

    /// What the pager needs beside the schemes. For each page that is the bitmaps of the allocator
    /// and of staging, their copies in a checkpoint, and a share of the staged pages: too little to
    /// count beside a position map in memory, but most of what is left without one.
    fn overhead(&self, capacity: u32) -> u64 {
        self.buffers() + if self.scheme.is_recursive() { capacity.into() } else { 0 }
    }

    /// Those of the first shard are part of what the process needs anyway.
    fn buffers(&self) -> u64 {
        u64::from(self.shards - 1) * (SHARD_BUFFERS + 2 * u64::from(self.batch) * SLOT as u64)
    }

    /// Capacities grow by a quarter, so the store learns the size to within that.
    fn steps(&self) -> impl Iterator<Item = u32> {
        let most = self.scheme.max_capacity().min(MAX_CAPACITY / self.shards);
        std::iter::successors(Some(MIN_CAPACITY), |step| Some(step + step / 4))
            .take_while(move |step| *step <= most)
            .map(|step| step * self.shards)
    }
}

/// Room in a shard's checkpoint for the old contents of a commit that is partly logged.
pub(crate) fn staging_pages(scheme: SchemeKind, capacity: u32) -> u32 {
    // With a recursive position map, this room would otherwise be most of the memory.
    (capacity / if scheme.is_recursive() { 8192 } else { 512 }).max(384)
}
