//! Commits and fresh pages that wait for a tick.
//!
//! Commits that arrive between two ticks merge into one group, so a hot page is written once for
//! all of them. Groups are logged in order, and each is atomic. No shard starts on a group until
//! all have been given the one before, so at most one group is ever partly logged.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::RangeInclusive,
};

use deadpan_oram::PageId;
use deadpan_store::planted::{self, Bug};

use super::{CommitNumber, Keep, Page};
use crate::{
    PageSet,
    placement::Placement,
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

type Pages = BTreeMap<PageId, Page>;

#[derive(Default)]
struct Group {
    number: CommitNumber,
    /// One for each shard.
    parts: Vec<Part>,
    flips: PageSet,
    /// Set once a tick has come to the group, after which nothing joins it.
    closed: bool,
    /// Kept in the cache, with their commit number, until the whole group is durable.
    logged: Vec<Page>,
}

/// What a group has yet to log on one shard.
#[derive(Clone, Default)]
struct Part {
    overwritten: Pages,
    fresh: Pages,
    /// In the shard's own numbers. Empty until the group is closed.
    flips: VecDeque<RangeInclusive<PageId>>,
}

impl Group {
    fn overwritten(&self) -> usize {
        self.parts.iter().map(|part| part.overwritten.len()).sum()
    }

    fn slots_left(&self) -> usize {
        let slots = |part: &Part| {
            part.overwritten.len() + part.fresh.len() + part.flips.len().div_ceil(FLIPS_PER_SLOT)
        };
        self.parts.iter().map(slots).sum::<usize>() + usize::from(!self.flips.is_empty())
    }

    fn close(&mut self, placement: &Placement) {
        self.closed = true;
        let flips = std::mem::take(&mut self.flips);
        let mut flips = flips.iter();
        while let Some(range) = flips.next_range() {
            placement
                .split(range)
                .for_each(|(shard, part)| self.parts[shard].flips.push_back(part));
        }
    }
}

pub(super) struct Writes {
    placement: Placement,
    groups: VecDeque<Group>,
    last_number: CommitNumber,
    /// For each shard: written, but claimed by no commit yet. Commits overtake them.
    fresh: Vec<Pages>,
    /// The pages of the current tick, which must stay cached until it ends.
    in_flight: Vec<Page>,
    marked: Option<CommitNumber>,
}

impl Writes {
    pub fn new(placement: Placement) -> Writes {
        Writes {
            placement,
            groups: VecDeque::new(),
            last_number: 0,
            fresh: vec![Pages::new(); placement.shards()],
            in_flight: Vec::new(),
            marked: None,
        }
    }

    pub fn write_fresh(&mut self, id: PageId, page: Page) {
        self.fresh[self.placement.shard_of(id)].insert(id, page);
    }

    pub fn forget_fresh(&mut self, pages: &PageSet) {
        self.fresh.iter_mut().for_each(|fresh| fresh.retain(|id, _| !pages.contains(*id)));
    }

    pub fn fresh_pages(&self) -> usize {
        self.fresh.iter().map(Pages::len).sum()
    }

    pub fn commit(&mut self, commit: &Commit, staging_pages: usize) -> CommitNumber {
        let joinable = |group: &Group| {
            !group.closed && group.overwritten() + commit.pages.len() <= staging_pages
        };
        let mut group = self.groups.pop_back_if(|group| joinable(group)).unwrap_or_else(|| {
            self.last_number += 1;
            let parts = vec![Part::default(); self.placement.shards()];
            Group { number: self.last_number, parts, ..Group::default() }
        });
        if !commit.claimed.is_empty() {
            for (part, fresh) in group.parts.iter_mut().zip(&mut self.fresh) {
                part.fresh.extend(fresh.extract_if(.., |id, _| commit.claimed.contains(*id)));
            }
        }
        for (id, page, _) in &commit.pages {
            page.set_commit(group.number);
            // Undoing the group frees the pages that it claimed, so nothing may be written back to them.
            let fresh = commit.claimed.contains(*id) || group.flips.contains(*id);
            let part = &mut group.parts[self.placement.shard_of(*id)];
            if fresh { &mut part.fresh } else { &mut part.overwritten }.insert(*id, page.clone());
        }
        for flips in [&commit.claimed, &commit.released].into_iter().filter(|set| !set.is_empty()) {
            group.flips ^= flips;
        }
        self.groups.push_back_mut(group).number
    }

    /// Fills one slot of the shard's batch from the oldest group, and marks every batch if that
    /// completes the group. Says whether it did either.
    pub fn take_committed(&mut self, shard: usize, batches: &mut [Batch]) -> bool {
        let Some(group) = self.groups.front_mut() else { return false };
        if !group.closed {
            group.close(&self.placement);
        }
        let (part, batch) = (&mut group.parts[shard], &mut batches[shard]);
        let fresh = part.fresh.pop_first().map(|page| (Kind::Fresh, page));
        match fresh.or_else(|| part.overwritten.pop_first().map(|page| (Kind::Write, page))) {
            Some((kind, (id, page))) => {
                batch.push(kind, self.placement.local(id), &page);
                group.logged.push(page);
            }
            None if !part.flips.is_empty() => {
                batch.push_flips(part.flips.drain(..part.flips.len().min(FLIPS_PER_SLOT)));
            }
            None if group.slots_left() > 0 => return false,
            None => {}
        }
        if let Some(mut group) = self.groups.pop_front_if(|group| group.slots_left() == 0) {
            let alone = planted::has(Bug::MarkOneShard);
            let marked = if alone { &mut batches[shard..=shard] } else { batches };
            marked.iter_mut().for_each(Batch::set_mark);
            self.marked = Some(group.number);
            self.in_flight.append(&mut group.logged);
        }
        true
    }

    pub fn take_fresh(&mut self, shard: usize, batch: &mut Batch) -> bool {
        let Some((id, page)) = self.fresh[shard].pop_first() else { return false };
        batch.push(Kind::Fresh, self.placement.local(id), &page);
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
        self.groups.iter().map(Group::slots_left).sum::<usize>() + self.fresh_pages()
    }
}
