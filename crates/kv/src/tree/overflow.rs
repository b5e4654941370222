//! Values too long for a leaf. Their pages are written once and never changed.
//!
//! ```text
//! length u32 | runs u32 | each run's first page u32 and end u32 | tail
//! ```

use std::ops::Range;

use deadpan_pager::{Keep, PAGE, Page, PageId, PageSet, Pager};

use crate::Result;

/// Few enough that the pointer fits in a leaf beside the longest key, so one batch fetches a value.
pub const MAX_RUNS: u32 = 32;
/// A last part this short stays in the leaf instead of taking a page.
const MAX_TAIL: usize = 256;

pub(crate) struct Overflow {
    pub length: usize,
    runs: Vec<Range<PageId>>,
    pub tail: Vec<u8>,
}

impl Overflow {
    pub fn pages_for(length: usize) -> u32 {
        (length - MAX_TAIL).div_ceil(PAGE) as u32
    }

    /// Writes `value` to `runs`, which have [`Overflow::pages_for`] pages, and returns the pointer.
    pub async fn write(pager: &Pager, value: &[u8], runs: &[Range<PageId>]) -> Result<Vec<u8>> {
        let mut parts = value.chunks(PAGE);
        for (id, part) in runs.iter().cloned().flatten().zip(&mut parts) {
            let mut page = [0; PAGE];
            page[..part.len()].copy_from_slice(part);
            pager.write_fresh(id, Page::new(&page), Keep::Briefly);
            pager.room().await?;
        }
        let words = [value.len() as u32, runs.len() as u32].into_iter();
        let words = words.chain(runs.iter().flat_map(|run| [run.start, run.end]));
        Ok(words.flat_map(u32::to_le_bytes).chain(parts.flatten().copied()).collect())
    }

    pub fn decode(pointer: &[u8]) -> Overflow {
        let word = |index: usize| u32::from_le_bytes(pointer.as_chunks().0[index]);
        let count = word(1) as usize;
        let runs = (1..=count).map(|run| word(2 * run)..word(2 * run + 1)).collect();
        Overflow { length: word(0) as usize, runs, tail: pointer[8 + 8 * count..].to_vec() }
    }

    pub fn pages(&self) -> impl Iterator<Item = PageId> + use<> {
        self.runs.clone().into_iter().flatten()
    }
}

/// Adds to `pages` those that `value` points to, if any.
pub(crate) fn collect_pages(value: super::Value<&[u8]>, pages: &mut PageSet) {
    if value.overflows {
        for run in Overflow::decode(value.bytes).runs {
            pages.insert_range(run);
        }
    }
}
