//! Hands out page numbers, and grows the capacity when they run out.
//!
//! # Leaks
//! The capacity: the high-water mark of pages in use, in coarse steps.

use std::ops::Range;

use deadpan_oram::PageId;

use crate::{PageSet, budget::Budget};

/// The database is as large as `--memory` allows.
#[derive(Clone, Copy, Debug)]
pub struct Full;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Growing,
    /// May use the last pages, so that a full database can still be emptied.
    Shrinking,
}

pub(super) struct Allocator {
    budget: Budget,
    pub capacity: u32,
    free: PageSet,
}

impl Allocator {
    /// The first two pages always belong to the layer above, as the start of everything else.
    pub fn new(budget: Budget, capacity: u32, used: &PageSet) -> Allocator {
        let mut free = PageSet::new();
        free.insert_range(2..capacity);
        Allocator { budget, capacity, free: free - used }
    }

    pub fn used(&self) -> u64 {
        u64::from(self.capacity) - self.free.len()
    }

    /// `count` pages in at most `max_runs` runs.
    pub fn allocate(
        &mut self,
        count: u32,
        max_runs: u32,
        purpose: Purpose,
    ) -> Result<Vec<Range<PageId>>, Full> {
        let max = u64::from(self.budget.max_capacity);
        let near_limit = self.capacity == self.budget.max_capacity || u64::from(count) > max / 8;
        if near_limit
            && purpose == Purpose::Growing
            && self.used() + u64::from(count) > max - max / 32
        {
            return Err(Full);
        }
        loop {
            if let Some(runs) = self.find(count, count.div_ceil(max_runs)) {
                for run in &runs {
                    self.free.remove_range(run.clone());
                }
                return Ok(runs);
            }
            let capacity = self.budget.capacity_for(u64::from(self.capacity) + 1).ok_or(Full)?;
            self.free.insert_range(self.capacity..capacity);
            self.capacity = capacity;
        }
    }

    fn find(&self, mut count: u32, shortest: u32) -> Option<Vec<Range<PageId>>> {
        if count == 1 {
            return self.free.min().map(|id| std::iter::once(id..id + 1).collect());
        }
        let (mut runs, mut free) = (Vec::new(), self.free.iter());
        while count > 0 {
            let hole = free.next_range()?;
            let length = count.min(hole.end() - hole.start() + 1);
            if length >= shortest.min(count) {
                runs.push(*hole.start()..hole.start() + length);
                count -= length;
            }
        }
        Some(runs)
    }

    pub fn free(&mut self, pages: &PageSet) {
        self.free |= pages;
    }
}
