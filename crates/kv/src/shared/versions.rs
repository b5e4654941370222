//! The old contents of overwritten pages, kept for the snapshots that still read them.
//!
//! They stay in memory up to a limit, and then move to fresh pages. Only when even their index
//! outgrows its limit do the oldest snapshots expire.

use std::collections::{VecDeque, hash_map::Entry};

use deadpan_pager::{Keep, PAGE, Page, PageId, PageSet, Pager, Purpose};
use foldhash::HashMap;

use super::Time;

const INDEX_BYTES: usize = 128;

#[derive(Clone)]
pub(crate) enum Old {
    Held(Page),
    Spilled(PageId),
}

#[derive(Default)]
pub(crate) struct Versions {
    /// Each page's versions, oldest first, with the time at which each was overwritten.
    pages: HashMap<PageId, VecDeque<(Time, Old)>>,
    /// All versions, oldest first. The first `spilled` of them are not in memory.
    order: VecDeque<(Time, PageId)>,
    spilled: usize,
    /// Snapshots from before this time have expired.
    pub horizon: Time,
}

impl Versions {
    pub fn as_of(&self, id: PageId, time: Time) -> Option<&Old> {
        let versions = self.pages.get(&id)?;
        versions.get(versions.partition_point(|(until, _)| *until <= time)).map(|(_, old)| old)
    }

    /// Keeps `old` unless every snapshot, up to `newest`, is served by an older version.
    pub fn keep(&mut self, id: PageId, old: Page, until: Time, newest: Time) {
        let versions = self.pages.entry(id).or_insert_with(|| VecDeque::with_capacity(1));
        if versions.back().is_none_or(|(since, _)| newest >= *since) {
            versions.push_back((until, Old::Held(old)));
            self.order.push_back((until, id));
        }
    }

    pub fn bytes(&self) -> usize {
        self.order.len() * INDEX_BYTES + (self.order.len() - self.spilled) * PAGE
    }

    /// Forgets the versions that only snapshots from before `time` could read.
    pub fn forget_until(&mut self, time: Time, pager: &Pager) {
        let mut freed = PageSet::new();
        while let Some((_, id)) = self.order.pop_front_if(|(until, _)| *until <= time) {
            let Entry::Occupied(mut versions) = self.pages.entry(id) else { continue };
            if let Some((_, Old::Spilled(copy))) = versions.get_mut().pop_front() {
                freed.insert(copy);
                self.spilled -= 1;
            }
            if versions.get().is_empty() {
                versions.remove();
            }
        }
        pager.free(&freed);
    }

    /// Gets down to `limit` bytes. Says whether that took writing pages.
    pub fn shrink_to(&mut self, limit: usize, pager: &Pager) -> bool {
        let mut wrote = false;
        while self.bytes() > limit {
            let crowded = self.order.len() * INDEX_BYTES > limit / 2;
            match if crowded { None } else { self.spill_one(pager) } {
                Some(true) => wrote = true,
                Some(false) => break,
                None => {
                    self.horizon = self.order.front().map_or(self.horizon, |(until, _)| *until);
                    self.forget_until(self.horizon, pager);
                }
            }
        }
        wrote
    }

    /// `None` if there is no page to spill to, and false if the oldest version must wait.
    fn spill_one(&mut self, pager: &Pager) -> Option<bool> {
        let &(until, id) = self.order.get(self.spilled)?;
        let versions = self.pages.get_mut(&id)?;
        let index = versions.partition_point(|(earlier, _)| *earlier < until);
        let (_, old) = versions.get_mut(index)?;
        let Old::Held(page) = old else { return None };
        // A copy read back from the store would no longer say which commit to wait for.
        if !pager.is_durable(pager.commit_of(page)) {
            return Some(false);
        }
        let copy = pager.allocate(1, 1, Purpose::Growing).ok()?[0].start;
        pager.write_fresh(copy, page.clone(), Keep::Briefly);
        *old = Old::Spilled(copy);
        self.spilled += 1;
        Some(true)
    }
}
