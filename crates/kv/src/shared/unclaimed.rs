//! Pages that no commit refers to yet.

use std::ops::Range;

use deadpan_pager::{PageId, PageSet, Pager, Purpose};

use crate::Result;

/// Frees what is left in `pages` when dropped. After a crash, recovery does the same.
pub(crate) struct Unclaimed {
    pub pager: Pager,
    pub pages: PageSet,
}

impl Unclaimed {
    pub fn new(pager: Pager) -> Unclaimed {
        Unclaimed { pager, pages: PageSet::new() }
    }

    pub fn allocate(&mut self, purpose: Purpose) -> Result<PageId> {
        Ok(self.allocate_runs(1, 1, purpose)?[0].start)
    }

    pub fn allocate_runs(
        &mut self,
        count: u32,
        max_runs: u32,
        purpose: Purpose,
    ) -> Result<Vec<Range<PageId>>> {
        let runs = self.pager.allocate(count, max_runs, purpose)?;
        for run in &runs {
            self.pages.insert_range(run.clone());
        }
        Ok(runs)
    }
}

impl Drop for Unclaimed {
    fn drop(&mut self) {
        self.pager.free(&self.pages);
    }
}
