//! Reads pages as they were at one moment.

use std::{
    collections::VecDeque,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use deadpan_pager::{Fetch, Keep, Page, PageId};

use crate::{
    Error, Result,
    shared::{Db, Old, Time},
};

pub(crate) struct Reader<'a> {
    pub db: &'a Db,
    pub time: Time,
    /// Raised to the newest commit that any page read here came from.
    pub seen: &'a AtomicU64,
}

/// Pages that have been asked for.
pub(crate) struct Pending {
    ids: Vec<PageId>,
    fetch: Fetch,
}

impl Reader<'_> {
    pub async fn page(&self, id: PageId, keep: Keep) -> Result<Page> {
        let mut page = [match self.db.pager.get(id) {
            Some(page) => page,
            None => self.db.pager.fetch(&[id], keep).await?.pop().ok_or(Error::Closed)?,
        }];
        self.rewind(&[id], &mut page).await?;
        let [page] = page;
        Ok(page)
    }

    pub async fn pages(&self, ids: Vec<PageId>, keep: Keep) -> Result<Vec<Page>> {
        match ids[..] {
            [id] => Ok(vec![self.page(id, keep).await?]),
            _ => self.receive(self.request(ids, keep)).await,
        }
    }

    pub fn request(&self, ids: Vec<PageId>, keep: Keep) -> Pending {
        Pending { fetch: self.db.pager.fetch(&ids, keep), ids }
    }

    pub async fn receive(&self, Pending { ids, fetch }: Pending) -> Result<Vec<Page>> {
        let mut pages = fetch.await?;
        self.rewind(&ids, &mut pages).await?;
        Ok(pages)
    }

    pub fn stream(&self, ids: Vec<PageId>) -> Stream {
        Stream { ids: ids.into_iter(), ready: VecDeque::new(), ahead: VecDeque::new() }
    }

    /// Replaces the pages that have changed since this reader's time by their old versions. A
    /// commit saves those before it shows its own pages, so checking afterwards misses none.
    async fn rewind(&self, ids: &[PageId], pages: &mut [Page]) -> Result<()> {
        if self.db.now() > self.time {
            let mut spilled = (Vec::new(), Vec::new());
            for (index, old) in self.db.old_versions(ids, self.time)? {
                match old {
                    Old::Held(page) => pages[index] = page,
                    Old::Spilled(id) => spilled.extend([(index, id)]),
                }
            }
            if !spilled.0.is_empty() {
                let fetched = self.db.pager.fetch(&spilled.1, Keep::Briefly).await?;
                spilled.0.into_iter().zip(fetched).for_each(|(index, page)| pages[index] = page);
                // The spilled pages may have been given up in the meantime.
                self.db.old_versions(&[], self.time)?;
            }
        }
        let newest = pages.iter().map(|page| self.db.pager.commit_of(page)).max();
        self.seen.fetch_max(newest.unwrap_or(0), Relaxed);
        Ok(())
    }
}

/// A long list of pages, read in order with two windows in flight.
pub(crate) struct Stream {
    ids: std::vec::IntoIter<PageId>,
    ready: VecDeque<Page>,
    ahead: VecDeque<Pending>,
}

impl Stream {
    /// Call once for each page in the list.
    pub async fn next(&mut self, reader: &Reader<'_>) -> Result<Page> {
        if self.ready.is_empty() {
            while self.ahead.len() < 2 && self.ids.len() > 0 {
                let window = self.ids.by_ref().take(reader.db.window()).collect();
                self.ahead.push_back(reader.request(window, Keep::Briefly));
            }
            if let Some(pending) = self.ahead.pop_front() {
                self.ready = reader.receive(pending).await?.into();
            }
        }
        self.ready.pop_front().ok_or(Error::Closed)
    }
}
