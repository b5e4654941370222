//! Which shard holds a page, and under which number.
//!
//! Pages are cut into stripes with one page for each shard, and a keyed hash turns each stripe. So
//! all shards are equally large whichever pages are in use, a run of pages spreads evenly, and
//! nobody without the key can choose pages that share a shard.

use std::ops::RangeInclusive;

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_oram::PageId;
use deadpan_store::Seed;
use siphasher::sip::SipHasher24;

use crate::PageSet;

/// No `Debug`, so that the key cannot be logged.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub(crate) struct Placement {
    shards: u32,
    key: [u8; 16],
}

impl Placement {
    pub fn new(shards: u32, seed: &Seed) -> Placement {
        Placement { shards, key: seed.as_chunks().0[0] }
    }

    pub fn shards(&self) -> usize {
        self.shards as usize
    }

    pub fn shard_of(&self, page: PageId) -> usize {
        ((page % self.shards + self.turn(self.local(page))) % self.shards) as usize
    }

    /// The page's number in its shard, which is that of its stripe.
    pub fn local(&self, page: PageId) -> PageId {
        page / self.shards
    }

    pub fn global(&self, shard: usize, local: PageId) -> PageId {
        local * self.shards + self.offset(shard, self.turn(local))
    }

    pub fn globals(&self, shard: usize, locals: PageSet) -> PageSet {
        if self.shards == 1 {
            return locals;
        }
        locals.iter().map(|local| self.global(shard, local)).collect()
    }

    /// Each shard's part of a run of pages, in its own numbers, if it has one.
    pub fn split(
        &self,
        pages: RangeInclusive<PageId>,
    ) -> impl Iterator<Item = (usize, RangeInclusive<PageId>)> {
        let (start, end) = pages.into_inner();
        let (first, last) = (self.local(start), self.local(end));
        let (first_turn, last_turn) = (self.turn(first), self.turn(last));
        (0..self.shards()).filter_map(move |shard| {
            let from = first + u32::from(self.offset(shard, first_turn) < start % self.shards);
            let until = last + u32::from(self.offset(shard, last_turn) <= end % self.shards);
            (from < until).then(|| (shard, from..=until - 1))
        })
    }

    fn turn(&self, stripe: u32) -> u32 {
        if self.shards == 1 {
            return 0;
        }
        let hash = SipHasher24::new_with_key(&self.key).hash(&stripe.to_le_bytes());
        (hash % u64::from(self.shards)) as u32
    }

    /// Where in a stripe the shard's page is.
    fn offset(&self, shard: usize, turn: u32) -> u32 {
        (shard as u32 + self.shards - turn) % self.shards
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_page_has_a_place_of_its_own_and_runs_split_exactly() {
        for shards in [1, 2, 3, 7, 32] {
            let placement = Placement::new(shards, &[shards as u8; 32]);
            for page in (0..500).chain([(1 << 31) - 1]) {
                assert_eq!(placement.global(placement.shard_of(page), placement.local(page)), page);
            }
            for (start, end) in (0..70).flat_map(|start| (start..140).map(move |end| (start, end)))
            {
                let mut joined = PageSet::new();
                for (shard, part) in placement.split(start..=end) {
                    joined |= placement.globals(shard, part.collect());
                }
                assert_eq!(joined, (start..=end).collect(), "{shards} shards");
            }
        }
    }

    #[test]
    fn pages_a_stripe_apart_spread_evenly_and_by_the_key() {
        let shards_of = |key| {
            let placement = Placement::new(4, &[key; 32]);
            (0..4000).map(|stripe| placement.shard_of(stripe * 4)).collect::<Vec<_>>()
        };
        assert_ne!(shards_of(1), shards_of(2));
        for shard in 0..4 {
            let pages = shards_of(1).into_iter().filter(|at| *at == shard).count();
            assert!((850..1150).contains(&pages), "{pages} pages on shard {shard}");
        }
    }
}
