//! Commits and fresh pages that wait for a tick.
//!
//! Commits that arrive between two ticks merge into one group, so a hot page is written once for
//! all of them. Groups are logged in order, and each is atomic.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::RangeInclusive,
};

use deadpan_oram::PageId;

use super::{CommitNumber, Keep, Page};
use crate::{
    PageSet,
    shard::{Batch, FLIPS_PER_SLOT, Kind},
};

/// Changes that become durable together.
#[derive(Default)]
pub struct Commit {
    /// New contents. At most [`staging_pages`](crate::Shares) of them may be outside `claimed`.
    pub pages: Vec<(PageId, Page, Keep)>,
    /// Allocated pages that committed data refers to from now on. All have been written.
    pub claimed: PageSet,
    /// Pages that it no longer refers to. Free them once this commit is durable.
    pub released: PageSet,
}

#[derive(Default)]
struct Group {
    number: CommitNumber,
    overwritten: BTreeMap<PageId, Page>,
    fresh: BTreeMap<PageId, Page>,
    flips: PageSet,
    /// Set once a tick has taken from the group, after which nothing joins it.
    flip_ranges: Option<VecDeque<RangeInclusive<PageId>>>,
    /// Kept in the cache, with their commit number, until the whole group is durable.
    logged: Vec<Page>,
}

impl Group {
    fn slots_left(&self) -> usize {
        let flips = match &self.flip_ranges {
            Some(ranges) => ranges.len().div_ceil(FLIPS_PER_SLOT),
            None => usize::from(!self.flips.is_empty()),
        };
        self.overwritten.len() + self.fresh.len() + flips
    }
}

#[derive(Default)]
pub(super) struct Writes {
    groups: VecDeque<Group>,
    last_number: CommitNumber,
    /// Written, but claimed by no commit yet. Commits overtake them.
    pub fresh: BTreeMap<PageId, Page>,
    /// The pages of the current tick, which must stay cached until it ends.
    in_flight: Vec<Page>,
    marked: Option<CommitNumber>,
}

impl Writes {
    pub fn commit(&mut self, commit: &Commit, staging_pages: usize) -> CommitNumber {
        let joinable = |group: &Group| {
            group.flip_ranges.is_none()
                && group.overwritten.len() + commit.pages.len() <= staging_pages
        };
        let mut group = self.groups.pop_back_if(|group| joinable(group)).unwrap_or_else(|| {
            self.last_number += 1;
            Group { number: self.last_number, ..Group::default() }
        });
        if !commit.claimed.is_empty() {
            group.fresh.extend(self.fresh.extract_if(.., |id, _| commit.claimed.contains(*id)));
        }
        for (id, page, _) in &commit.pages {
            page.set_commit(group.number);
            // Undoing the group frees the pages that it claimed, so nothing may be written back to them.
            let fresh = commit.claimed.contains(*id) || group.flips.contains(*id);
            if fresh { &mut group.fresh } else { &mut group.overwritten }.insert(*id, page.clone());
        }
        for flips in [&commit.claimed, &commit.released].into_iter().filter(|set| !set.is_empty()) {
            group.flips ^= flips;
        }
        self.groups.push_back_mut(group).number
    }

    /// Fills one slot from the oldest group, and marks the batch if that completes it.
    pub fn take_committed(&mut self, batch: &mut Batch) -> bool {
        let Some(group) = self.groups.front_mut() else { return false };
        let ranges = group.flip_ranges.get_or_insert_with(|| {
            let mut flips = group.flips.iter();
            std::iter::from_fn(|| flips.next_range()).collect()
        });
        let fresh = group.fresh.pop_first().map(|page| (Kind::Fresh, page));
        match fresh.or_else(|| group.overwritten.pop_first().map(|page| (Kind::Write, page))) {
            Some((kind, (id, page))) => {
                batch.push(kind, id, &page);
                group.logged.push(page);
            }
            None => batch.push_flips(ranges.drain(..ranges.len().min(FLIPS_PER_SLOT))),
        }
        if let Some(mut group) = self.groups.pop_front_if(|group| group.slots_left() == 0) {
            batch.mark = batch.kinds.len() as u32;
            self.marked = Some(group.number);
            self.in_flight.append(&mut group.logged);
        }
        true
    }

    pub fn take_fresh(&mut self, batch: &mut Batch) -> bool {
        let Some((id, page)) = self.fresh.pop_first() else { return false };
        batch.push(Kind::Fresh, id, &page);
        self.in_flight.push(page);
        true
    }

    /// Ends a tick. Returns the newest commit that it made durable.
    pub fn logged(&mut self) -> Option<CommitNumber> {
        self.in_flight.clear();
        self.marked.take()
    }

    pub fn has_commits(&self) -> bool {
        !self.groups.is_empty()
    }

    pub fn waiting(&self) -> usize {
        self.groups.iter().map(Group::slots_left).sum::<usize>() + self.fresh.len()
    }
}
