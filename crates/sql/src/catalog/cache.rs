//! Loaded catalogs, and the counters that all sessions share.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use deadpan_kv::{CatalogMark, Columns, Direction, KeyRange, Txn, View};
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
    /// By table and incarnation.
    row_ids: Mutex<HashMap<(Oid, u64), Counter>>,
}

#[derive(Clone)]
struct Version {
    /// `None` if it has changes that are not committed.
    number: Option<u64>,
    mark: CatalogMark,
    objects: Arc<Objects>,
}

struct Counter {
    ids: Arc<RowIds>,
    /// The newest version that was seen to have the table.
    committed_in: Option<u64>,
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
        if let Some(number) = number {
            let mut versions = self.versions.write();
            if let Some(loaded_meanwhile) = find(&versions) {
                return Ok(loaded_meanwhile);
            }
            versions.push_front(version.clone());
            versions.truncate(VERSIONS_KEPT);
            self.prune_row_ids(number, &version.objects);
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

    /// Frees the counters of tables that were dropped or truncated.
    fn prune_row_ids(&self, version: u64, objects: &Objects) {
        self.row_ids.lock().retain(|&(oid, incarnation), Counter { committed_in, .. }| {
            if objects.table_by_oid(oid).is_some_and(|table| table.incarnation == incarnation) {
                *committed_in = Some(version).max(*committed_in);
            }
            committed_in.is_none_or(|seen| seen >= version)
        });
    }

    /// The counter of a table without a primary key. It must be called before any insert or
    /// delete: the first call then finds the last id in use, whatever its snapshot.
    pub async fn row_ids(&self, table: &Table, txn: &Txn) -> Result<Arc<RowIds>> {
        let name = (table.oid, table.incarnation);
        if let Some(counter) = self.row_ids.lock().get(&name) {
            return Ok(counter.ids.clone());
        }
        let view = txn.latest().untracked();
        let mut cursor =
            view.scan(table.rows(), vec![KeyRange::ALL], Direction::Backward, Columns::ALL);
        let last = Box::pin(cursor.next(1)).await.sql()?;
        let last = if last.is_empty() { None } else { Some(key::decode_int(last.key(0))?.0) };
        let (ids, committed_in) = (Arc::new(RowIds::after(last)), view.catalog_version());
        Ok(self.row_ids.lock().entry(name).or_insert(Counter { ids, committed_in }).ids.clone())
    }
}
