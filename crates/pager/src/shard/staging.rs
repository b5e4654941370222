//! Makes commits atomic although their pages are logged over several ticks.
//!
//! Pages go into the ORAM as soon as they are logged. Each access brings back the page's old
//! contents anyway, and those wait here until a mark says that the commit is whole. If none comes,
//! the next run writes them back as an ordinary commit, so the store sees nothing special.

use std::{collections::BTreeMap, ops::RangeInclusive, sync::Arc};

use deadpan_oram::{PageBytes, PageId};

use super::record::{Batch, Kind};
use crate::PageSet;

#[derive(Default)]
pub(super) struct Staging {
    /// A bit for each page: whether logged data refers to it.
    pub used: Vec<u8>,
    /// The bits of `used` that have changed since the last mark.
    pub flipped: PageSet,
    /// What the pages overwritten since the last mark held.
    pub undo: BTreeMap<PageId, Arc<PageBytes>>,
}

impl Staging {
    /// `overwritten` has the old contents of the pages that the batch writes after its mark.
    pub fn apply(
        &mut self,
        batch: &Batch,
        capacity: u32,
        overwritten: Vec<(PageId, Arc<PageBytes>)>,
    ) {
        self.used.resize(capacity.div_ceil(8) as usize, 0);
        if batch.mark.is_some() {
            self.flipped.clear();
            self.undo.clear();
        }
        for (index, _) in batch.kinds.iter().enumerate().filter(|(_, kind)| **kind == Kind::Flips) {
            for range in batch.flips(index) {
                flip(&mut self.used, range.clone());
                if batch.is_unmarked(index) {
                    self.flipped.insert_range(range);
                }
            }
        }
        for (id, old) in overwritten {
            self.undo.entry(id).or_insert(old);
        }
    }

    /// Takes back the unmarked flips. The old pages stay until they have been written back.
    pub fn abandon(&mut self) {
        toggle(&mut self.used, &std::mem::take(&mut self.flipped));
    }

    /// `flipped` at a size that does not depend on what it holds.
    pub fn flipped_bits(&self) -> Vec<u8> {
        let mut bits = vec![0; self.used.len()];
        toggle(&mut bits, &self.flipped);
        bits
    }

    /// The pages that whole commits refer to.
    pub fn committed(&self) -> PageSet {
        PageSet::from_lsb0_bytes(0, &self.used) ^ &self.flipped
    }
}

fn toggle(bits: &mut [u8], pages: &PageSet) {
    let mut pages = pages.iter();
    while let Some(range) = pages.next_range() {
        flip(bits, range);
    }
}

fn flip(bits: &mut [u8], range: RangeInclusive<PageId>) {
    let (start, end) = (*range.start() as usize, *range.end() as usize);
    let Some(bytes) = bits.get_mut(start / 8..=end / 8) else { return };
    bytes.iter_mut().for_each(|byte| *byte = !*byte);
    bits[start / 8] ^= !(0xff << (start % 8));
    bits[end / 8] ^= 0xfe << (end % 8);
}
