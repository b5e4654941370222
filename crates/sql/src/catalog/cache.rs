//! Loaded catalogs, and the counters that all sessions share.

use std::{
    collections::VecDeque,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use deadpan_kv::{CatalogMark, Columns, Direction, KeyRange, LockMode, Txn, View};
use deadpan_types::{Result, error, key};
use hashbrown::HashMap;
use parking_lot::{Mutex, RwLock};

use super::{
    Catalog, FIRST_USER_OID, Objects, Oid, RowIds, Table, stored, temporary::TemporarySchemas,
};
use crate::{error::IntoSql, settings::Settings};

/// Enough for transactions that began before the last few schema changes.
const VERSIONS_KEPT: usize = 8;
/// Leaves room after each OID for those that go with it.
const OID_STEP: u64 = 4;

#[derive(Default)]
pub struct Catalogs {
    /// Committed ones, the last loaded first.
    versions: RwLock<VecDeque<Version>>,
    last_id: AtomicU64,
    /// How many times all plans have been declared stale.
    epoch: AtomicU64,
    last_oid: AtomicU64,
    pub temporary_schemas: TemporarySchemas,
    row_ids: Counters,
}

#[derive(Clone)]
struct Version {
    /// `None` if it has changes that are not committed.
    number: Option<u64>,
    mark: CatalogMark,
    objects: Arc<Objects>,
}

/// Counters of row ids, by table and incarnation. A transaction keeps those that it has used, so
/// none is forgotten while a table's rows may still come or come back.
#[derive(Default)]
pub struct Counters(Mutex<HashMap<(Oid, u64), Counter>>);

/// Set once the last id in use has been read.
type Counter = Arc<OnceLock<Arc<RowIds>>>;

impl Counters {
    pub fn release(&self) {
        *self.0.lock() = HashMap::new();
    }
}

/// The catalog that a session last saw.
#[derive(Default)]
pub struct Viewpoint(Option<Seen>);

struct Seen {
    version: Version,
    epoch: u64,
    catalog: Arc<Catalog>,
}

impl Viewpoint {
    /// The same catalog as before, unless a name may now mean something else.
    pub async fn catalog(
        &mut self,
        catalogs: &Catalogs,
        view: &View,
        settings: &Arc<Settings>,
    ) -> Result<Arc<Catalog>> {
        let (number, epoch) = (view.catalog_version(), catalogs.epoch.load(Relaxed));
        let usable = self.0.as_ref().filter(|seen| {
            seen.epoch == epoch && seen.catalog.settings.search_path == settings.search_path
        });
        let version = match usable {
            Some(seen) if number.is_some() && seen.version.number == number => {
                return Ok(seen.catalog.clone());
            }
            _ if number.is_some() => Box::pin(catalogs.committed(view)).await?,
            _ => Box::pin(catalogs.load(view, self.0.as_ref().map(|seen| &seen.version))).await?,
        };
        let catalog = match usable {
            Some(seen) if Arc::ptr_eq(&seen.version.objects, &version.objects) => {
                seen.catalog.clone()
            }
            _ => catalogs.seen_with(version.objects.clone(), settings)?,
        };
        Ok(self.0.insert(Seen { version, epoch, catalog }).catalog.clone())
    }
}

impl Catalogs {
    pub async fn get(&self, view: &View) -> Result<Arc<Objects>> {
        Ok(Box::pin(self.committed(view)).await?.objects)
    }

    pub fn seen_with(
        &self,
        objects: Arc<Objects>,
        settings: &Arc<Settings>,
    ) -> Result<Arc<Catalog>> {
        let id = self.last_id.fetch_add(1, Relaxed);
        Catalog::new(id, objects, settings.clone(), &self.temporary_schemas).map(Arc::new)
    }

    /// The view's version, shared with other sessions if it is a committed one.
    async fn committed(&self, view: &View) -> Result<Version> {
        let number = view.catalog_version();
        let find = |versions: &VecDeque<Version>| {
            versions.iter().find(|version| version.number == number).cloned()
        };
        let newest = {
            let versions = self.versions.read();
            if let Some(version) = find(&versions) {
                return Ok(version);
            }
            versions.iter().max_by_key(|version| version.number).cloned()
        };
        let version = self.load(view, newest.as_ref()).await?;
        if number.is_some() {
            let mut versions = self.versions.write();
            if let Some(loaded_meanwhile) = find(&versions) {
                return Ok(loaded_meanwhile);
            }
            versions.push_front(version.clone());
            versions.truncate(VERSIONS_KEPT);
        }
        Ok(version)
    }

    /// Reads only what differs from `other`, if that is known.
    async fn load(&self, view: &View, other: Option<&Version>) -> Result<Version> {
        let changes = other.and_then(|other| Some((other, view.catalog_changes(&other.mark)?)));
        let objects = match changes {
            Some((other, keys)) if keys.is_empty() => other.objects.clone(),
            Some((other, keys)) => {
                Arc::new(stored::reload(view, Objects::clone(&other.objects), keys).await?)
            }
            None => Arc::new(stored::load(view).await?),
        };
        let last = u64::from(objects.last_oid()).max(u64::from(FIRST_USER_OID) - OID_STEP);
        self.last_oid.fetch_max(last - last % OID_STEP, Relaxed);
        Ok(Version { number: view.catalog_version(), mark: view.catalog_mark(), objects })
    }

    pub(super) fn new_oid(&self) -> Result<Oid> {
        // Clients read OIDs as signed.
        let oid = i32::try_from(self.last_oid.fetch_add(OID_STEP, Relaxed) + OID_STEP);
        oid.map(i32::cast_unsigned).map_err(|_| error!(PROGRAM_LIMIT_EXCEEDED, "out of OIDs"))
    }

    /// Makes every prepared statement plan again, with tables' present sizes.
    pub fn forget(&self) {
        self.epoch.fetch_add(1, Relaxed);
    }

    /// Finds or makes a counter. Before the map grows, it frees those of tables that are gone.
    fn counter(&self, name: (Oid, u64)) -> Counter {
        let mut counters = self.row_ids.0.lock();
        if counters.len() == counters.capacity()
            && !counters.contains_key(&name)
            && let Some(newest) = self.versions.read().iter().max_by_key(|version| version.number)
        {
            counters.retain(|&(oid, incarnation), counter| {
                let table = newest.objects.table_by_oid(oid);
                Arc::strong_count(counter) > 1
                    || table.is_some_and(|table| table.incarnation == incarnation)
            });
        }
        counters.entry(name).or_default().clone()
    }

    /// The counter of a table without a primary key. It must be called before any insert or
    /// delete, and `used` be kept until the transaction has ended.
    pub async fn row_ids(&self, table: &Table, txn: &Txn, used: &Counters) -> Result<Arc<RowIds>> {
        let name = (table.oid, table.incarnation);
        let counter = used.0.lock().entry(name).or_insert_with(|| self.counter(name)).clone();
        if let Some(ids) = counter.get() {
            return Ok(ids.clone());
        }
        let last = Box::pin(last_row_id(table, txn)).await?;
        Ok(counter.get_or_init(|| Arc::new(RowIds::after(last))).clone())
    }
}

/// The greatest that the transaction sees, or that has been committed since.
async fn last_row_id(table: &Table, txn: &Txn) -> Result<Option<i64>> {
    txn.lock_table(table.number, LockMode::Shared).await.sql()?;
    let mut last = None;
    for view in [txn.latest().untracked(), txn.current()] {
        let mut cursor =
            view.scan(table.rows(), vec![KeyRange::ALL], Direction::Backward, Columns::ALL);
        let rows = cursor.next(1).await.sql()?;
        if !rows.is_empty() {
            last = last.max(Some(key::decode_int(rows.key(0))?.0));
        }
    }
    Ok(last)
}
