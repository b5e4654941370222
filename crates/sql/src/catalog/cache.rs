//! Loaded catalogs and row id counters, shared by all sessions.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use deadpan_kv::{Columns, Direction, KeyRange, Txn, View};
use deadpan_types::{Result, key};
use hashbrown::{HashMap, HashSet};
use parking_lot::{Mutex, RwLock};

use super::{Catalog, RowIds, Table, stored};
use crate::error::IntoSql;

/// Enough for transactions that began before the last few schema changes.
const VERSIONS_KEPT: usize = 3;

#[derive(Default)]
pub struct Catalogs {
    /// By committed version, the last loaded first.
    versions: RwLock<VecDeque<(u64, Arc<Catalog>)>>,
    last_id: AtomicU64,
    counters: Mutex<Counters>,
}

#[derive(Default)]
struct Counters {
    by_incarnation: HashMap<u64, Arc<RowIds>>,
    /// The incarnations in the newest catalog that has been loaded, and its version.
    committed: HashSet<u64>,
    pruned_at_version: u64,
}

impl Catalogs {
    pub async fn get(&self, view: &View) -> Result<Arc<Catalog>> {
        let version = view.catalog_version();
        if let Some(catalog) = Self::find(&self.versions.read(), version) {
            return Ok(catalog);
        }
        let id = self.last_id.fetch_add(1, Relaxed);
        let catalog = Arc::new(Box::pin(stored::load(view, id)).await?);
        if let Some(version) = version {
            let mut versions = self.versions.write();
            if let Some(loaded_meanwhile) = Self::find(&versions, Some(version)) {
                return Ok(loaded_meanwhile);
            }
            versions.push_front((version, catalog.clone()));
            versions.truncate(VERSIONS_KEPT);
            self.prune_counters(version, &catalog);
        }
        Ok(catalog)
    }

    fn find(versions: &VecDeque<(u64, Arc<Catalog>)>, wanted: Option<u64>) -> Option<Arc<Catalog>> {
        versions.iter().find(|(version, _)| Some(*version) == wanted).map(|(_, c)| c.clone())
    }

    /// Makes every prepared statement plan again, with tables' present sizes.
    pub fn forget(&self) {
        self.versions.write().clear();
    }

    /// Frees the counters of tables that were dropped or truncated.
    fn prune_counters(&self, version: u64, catalog: &Catalog) {
        let mut counters = self.counters.lock();
        if version > counters.pruned_at_version {
            let live: HashSet<u64> = catalog.tables.values().map(|t| t.incarnation).collect();
            let Counters { by_incarnation, committed, .. } = &mut *counters;
            committed.difference(&live).for_each(|gone| _ = by_incarnation.remove(gone));
            (counters.committed, counters.pruned_at_version) = (live, version);
        }
    }

    /// The counter of a table without a primary key. It must be called before any insert or
    /// delete: the first call then finds the last id in use, whatever its snapshot.
    pub async fn row_ids(&self, table: &Table, txn: &Txn) -> Result<Arc<RowIds>> {
        if let Some(counter) = self.counters.lock().by_incarnation.get(&table.incarnation) {
            return Ok(counter.clone());
        }
        let view = txn.latest().untracked();
        let mut cursor =
            view.scan(table.rows(), vec![KeyRange::ALL], Direction::Backward, Columns::ALL);
        let last = Box::pin(cursor.next(1)).await.sql()?;
        let last = if last.is_empty() { None } else { Some(key::decode_int(last.key(0))?.0) };
        let mut counters = self.counters.lock();
        let counter = counters.by_incarnation.entry(table.incarnation);
        Ok(counter.or_insert_with(|| Arc::new(RowIds::after(last))).clone())
    }
}
