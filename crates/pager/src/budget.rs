//! Divides `--memory`, and sets the coarse steps in which the database grows.
//!
//! Every figure here follows from the settings and the capacity, so all of them are public.

use deadpan_oram::{Goal, PAGE, ring};
use deadpan_store::{Error, Result, SLOT};

const MIN_MEMORY: u64 = 16 << 20;
const MIN_CAPACITY: u32 = 4096;
/// What the position map's tags can address.
const MAX_CAPACITY: u32 = 1 << 31;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    memory: u64,
    batch: u32,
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
    pub fn new(memory: u64, batch: u32) -> Result<Budget> {
        if memory < MIN_MEMORY {
            return Err(Error::Setup("--memory must be at least 16MB".into()));
        }
        let most = memory / (32 * SLOT as u64);
        if u64::from(batch) > most {
            let message = format!("this --memory allows a --batch of at most {most}");
            return Err(Error::Setup(message));
        }
        let budget = Budget { memory, batch, max_capacity: 0 };
        let fits = |capacity: &u32| ring::memory(budget.goal(*capacity)) <= memory * 13 / 16;
        let max_capacity = steps().take_while(fits).last().unwrap_or(MIN_CAPACITY);
        Ok(Budget { max_capacity, ..budget })
    }

    /// The first step of growth that holds `pages`, if memory allows it.
    pub fn capacity_for(&self, pages: u64) -> Option<u32> {
        steps().find(|step| u64::from(*step) >= pages).filter(|step| *step <= self.max_capacity)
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

    /// A larger top saves more than a larger cache would, so the ORAM may have most of the memory.
    pub fn goal(&self, capacity: u32) -> Goal {
        Goal { capacity, batch: self.batch, memory: self.memory * 11 / 16 }
    }

    pub fn shares(&self, capacity: u32) -> Shares {
        let work = self.memory / 8;
        // Pages pass between threads, and an allocator cannot reuse all of their memory at once.
        let slack = (self.memory - MIN_MEMORY) / 12;
        let cache = (self.memory - work - slack).saturating_sub(ring::memory(self.goal(capacity)));
        Shares {
            work: work as usize,
            cache: cache.max(self.memory / 16) as usize,
            staging_pages: staging_pages(capacity) as usize,
        }
    }
}

/// Capacities grow by a quarter, so the store learns the size to within that.
fn steps() -> impl Iterator<Item = u32> {
    std::iter::successors(Some(MIN_CAPACITY), |step| Some(step + step / 4))
        .take_while(|step| *step <= MAX_CAPACITY)
}

/// Room in a checkpoint for the old contents of a commit that is partly logged.
pub(crate) fn staging_pages(capacity: u32) -> u32 {
    (capacity / 512).max(384)
}
