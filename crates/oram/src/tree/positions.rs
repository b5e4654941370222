//! Each page's tag: in memory, or packed into the pages of a second, smaller tree.
//!
//! # Invariant
//! A tag is uniform and unknown to the store. [`Request::remap`] is the only way to turn one into
//! a path that may be read, and it replaces the tag as it does so.
//!
//! # Leaks
//! Whether there is a second tree, which follows from the goals. While there is, every access reads
//! a path in it, even if its tag is in memory.

use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_store::{
    Error, Result,
    planted::{self, Bug},
};

use super::{
    Eviction,
    rounds::{Round, Tree, Workspace},
    shape::Division,
};
use crate::{PAGE, PageId, coins::Coins};

/// Tags are below this.
pub(super) const TAGS: u64 = 1 << 32;
pub(super) const TAGS_PER_PAGE: usize = PAGE / size_of::<Entry>();

/// An encoded tag, or zeros for a page that has never been accessed.
type Entry = [u8; 4];

/// A secret path: each bucket serves a range of tags. No `Debug`, so it cannot be logged.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Tag(u64);

impl Tag {
    fn draw(coins: &mut Coins) -> Tag {
        Tag(coins.word().max(1).into())
    }

    /// One end of a range of tags.
    pub fn bound(value: u64) -> Tag {
        Tag(value)
    }

    pub fn value(self) -> u64 {
        self.0
    }

    pub fn encode(self) -> Entry {
        (self.0 as u32).to_le_bytes()
    }

    pub fn decode(entry: Entry) -> Option<Tag> {
        (entry != [0; 4]).then(|| Tag(u32::from_le_bytes(entry).into()))
    }
}

/// One access to a tree.
pub(super) struct Request {
    /// The store may see it.
    pub path: Tag,
    pub remap: Option<Remap>,
}

#[derive(Clone, Copy)]
pub(super) struct Remap {
    pub id: PageId,
    /// Whether the page is on the path, and not new.
    pub exists: bool,
    pub tag: Tag,
}

impl Request {
    fn dummy(coins: &mut Coins) -> Request {
        let (path, _) = (Tag::draw(coins), Tag::draw(coins));
        Request { path, remap: None }
    }

    /// Reveals: a uniform draw that the store has never seen and that is never used again.
    fn remap(id: PageId, entry: &mut Entry, coins: &mut Coins) -> Request {
        let (old, unused, fresh) = (Tag::decode(*entry), Tag::draw(coins), Tag::draw(coins));
        let tag = old.filter(|_| planted::has(Bug::NoRemap)).unwrap_or(fresh);
        *entry = tag.encode();
        Request {
            path: old.unwrap_or(unused),
            remap: Some(Remap { id, exists: old.is_some(), tag }),
        }
    }
}

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub(super) struct Positions {
    /// The first pages of the map. Without `outer`, all of them.
    resident: Vec<Entry>,
    outer: Option<Outer>,
}

/// The rest of the map. It is 251 times smaller than the data, so its own map always fits.
#[derive(BorshSerialize, BorshDeserialize)]
struct Outer {
    tree: Tree,
    entries: Vec<Entry>,
}

/// The first half of finding the tags of a round's pages.
pub(super) enum Lookup {
    Known(Vec<Request>),
    Reading(Round),
}

impl Positions {
    pub fn tree(&mut self) -> Option<&mut Tree> {
        self.outer.as_mut().map(|outer| &mut outer.tree)
    }

    pub fn grow(&mut self, division: &Division, eviction: Eviction) {
        if division.recursive && self.outer.is_none() {
            let tree = Tree::new(eviction, division.positions);
            self.outer = Some(Outer { tree, entries: Vec::new() });
        }
        let map_pages = division.positions.capacity as usize;
        let (entries, length) = match &mut self.outer {
            Some(outer) => (&mut outer.entries, map_pages),
            None => (&mut self.resident, map_pages * TAGS_PER_PAGE),
        };
        entries.reserve_exact(length.saturating_sub(entries.len()));
        entries.resize(length.max(entries.len()), [0; 4]);
    }

    /// `pages` has `None` for each dummy, and is within the capacity.
    pub fn begin(&mut self, pages: &[Option<PageId>], coins: &mut Coins) -> Lookup {
        let Some(Outer { tree, entries }) = &mut self.outer else {
            return Lookup::Known(pages.iter().map(|id| self.remap_resident(*id, coins)).collect());
        };
        let requests = pages.iter().map(|id| {
            match id.map(|id| id as usize).filter(|id| *id >= self.resident.len()) {
                Some(id) => {
                    let map_page = id / TAGS_PER_PAGE;
                    Request::remap(map_page as PageId, &mut entries[map_page], coins)
                }
                None => Request::dummy(coins),
            }
        });
        Lookup::Reading(tree.begin(requests.collect()))
    }

    /// Completes a [`Lookup::Reading`].
    pub fn finish(
        &mut self,
        round: Round,
        pages: &[Option<PageId>],
        coins: &mut Coins,
        work: &mut Workspace<'_>,
    ) -> Result<Vec<Request>> {
        let mut requests: Vec<_> = pages.iter().map(|id| self.remap_resident(*id, coins)).collect();
        let tree = self.tree().ok_or(Error::Internal("the position map's tree is gone"))?;
        tree.finish(round, work, |index, map_page| {
            let Some(id) = pages[index] else { return };
            let entries = Arc::make_mut(map_page).as_chunks_mut().0;
            requests[index] = Request::remap(id, &mut entries[id as usize % TAGS_PER_PAGE], coins);
        })?;
        Ok(requests)
    }

    /// A dummy unless the page's tag is in memory.
    fn remap_resident(&mut self, id: Option<PageId>, coins: &mut Coins) -> Request {
        match id.and_then(|id| Some((id, self.resident.get_mut(id as usize)?))) {
            Some((id, entry)) => Request::remap(id, entry, coins),
            None => Request::dummy(coins),
        }
    }

    /// Ends a tick by moving some of the map to where `division` wants it.
    pub fn settle(
        &mut self,
        division: &Division,
        accesses: u32,
        coins: &mut Coins,
        work: &mut Workspace<'_>,
    ) -> Result<()> {
        let Positions { resident, outer: Some(Outer { tree, entries }) } = self else {
            return Ok(());
        };
        let boundary = resident.len() / TAGS_PER_PAGE;
        let most = tree.round_size(work.round_slots).min(accesses as usize);
        let moving = match division.recursive {
            true => boundary.saturating_sub(most)..boundary,
            false => boundary..entries.len().min(boundary + most),
        };
        if !moving.is_empty() {
            let requests =
                moving.clone().map(|at| Request::remap(at as PageId, &mut entries[at], coins));
            let round = tree.begin(requests.collect());
            if division.recursive {
                let leaving = resident.split_off(moving.start * TAGS_PER_PAGE);
                let leaving = leaving.as_flattened().as_chunks().0;
                tree.finish(round, work, |index, page| *page = Arc::new(leaving[index]))?;
                if resident.len() <= resident.capacity() / 2 {
                    resident.shrink_to_fit();
                }
            } else {
                resident.reserve_exact(entries.len() * TAGS_PER_PAGE - resident.len());
                tree.finish(round, work, |_, page| resident.extend(page.as_chunks().0))?;
            }
        }
        tree.settle(division.positions, accesses + moving.len() as u32, work)?;
        let all_resident = !division.recursive && moving.end == entries.len();
        if let Some(outer) = self.outer.take_if(|_| all_resident) {
            outer.tree.retire(work.store.buckets);
        }
        Ok(())
    }
}
