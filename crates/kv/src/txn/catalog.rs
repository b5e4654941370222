//! Tells which of the catalog's keys differ between two views, so that it need not be read again.

use bytes::Bytes;
use imbl::ordmap::DiffItem;

use super::View;
use crate::shared::{CatalogWrites, Time};

/// Names the state of the catalog that a view sees, without keeping any pages alive.
#[derive(Clone)]
pub struct CatalogMark {
    committed: Time,
    own: CatalogWrites,
}

impl View {
    pub fn catalog_mark(&self) -> CatalogMark {
        CatalogMark { committed: self.snapshot.catalog.0, own: self.draft.catalog_writes.clone() }
    }

    /// The keys that may differ from the mark's, in order. `None` if that has been forgotten.
    pub fn catalog_changes(&self, mark: &CatalogMark) -> Option<Vec<Bytes>> {
        let now = self.catalog_mark();
        let own = mark.own.diff(&now.own).map(|item| match item {
            DiffItem::Add(key, _) | DiffItem::Remove(key, _) => key.clone(),
            DiffItem::Update { new: (key, _), .. } => key.clone(),
        });
        let mut keys: Vec<Bytes> = own.collect();
        if mark.committed != now.committed {
            let (older, newer) =
                (mark.committed.min(now.committed), mark.committed.max(now.committed));
            let commits = self.txn.db.core.lock().catalog_commits.clone();
            let first = commits.iter().position(|(replaced, _)| *replaced == older)?;
            let between = commits.range(first..).take_while(|(replaced, _)| *replaced < newer);
            keys.extend(between.flat_map(|(_, writes)| writes.keys().cloned()));
        }
        keys.sort_unstable();
        keys.dedup();
        Some(keys)
    }
}
