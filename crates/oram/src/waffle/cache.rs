//! The pages in trusted memory, in the order of their last use.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use deadpan_store::planted::{self, Bug};

use crate::{PageBytes, PageId};

#[derive(Default)]
pub(super) struct Cache {
    by_age: BTreeMap<u64, (PageId, Arc<PageBytes>)>,
    last_use: HashMap<PageId, u64>,
    uses: u64,
}

impl Cache {
    pub fn contains(&self, id: PageId) -> bool {
        self.last_use.contains_key(&id)
    }

    /// Adds a page that is not here, as the newest.
    pub fn insert(&mut self, id: PageId, page: Arc<PageBytes>) {
        self.uses += 1;
        self.last_use.insert(id, self.uses);
        self.by_age.insert(self.uses, (id, page));
    }

    pub fn remove(&mut self, id: PageId) -> Option<Arc<PageBytes>> {
        Some(self.by_age.remove(&self.last_use.remove(&id)?)?.1)
    }

    pub fn pop_oldest(&mut self) -> Option<(PageId, Arc<PageBytes>)> {
        let careless = planted::has(Bug::EvictNewest);
        let (_, (id, page)) =
            if careless { self.by_age.pop_last() } else { self.by_age.pop_first() }?;
        self.last_use.remove(&id);
        Some((id, page))
    }

    pub fn oldest_first(&self) -> Vec<(PageId, Arc<PageBytes>)> {
        self.by_age.values().cloned().collect()
    }
}
