//! Changes the catalog within a transaction.
//!
//! # Invariant
//! Nothing is left depending on what is gone. Whoever adds a dependency locks its target's entry,
//! shared. Whoever takes something away locks the entry exclusively, then looks for dependents
//! that were committed after their snapshot.

use std::{collections::BTreeSet, sync::Arc};

use deadpan_kv::{Isolation, LockMode, Tree, Txn, Wait};
use deadpan_types::{Error, Result, error};

use super::{Catalog, Object, Objects, Oid, Space, objects::Claim, stored};
use crate::{engine::Shared, error::IntoSql};

/// The least that all definitions together may take as stored. In memory they take a few times more.
const LEAST_ROOM: usize = 8 << 20;

/// Gathers one statement's changes in memory, and writes them when it is finished.
pub struct Editor<'a> {
    pub engine: &'a Shared,
    pub txn: &'a Txn,
    /// With the changes so far.
    pub catalog: Arc<Catalog>,
    before: Arc<Catalog>,
    changed: BTreeSet<Oid>,
}

impl<'a> Editor<'a> {
    pub fn new(engine: &'a Shared, txn: &'a Txn, catalog: Arc<Catalog>) -> Self {
        Editor { engine, txn, before: catalog.clone(), catalog, changed: BTreeSet::new() }
    }

    pub fn new_oid(&self) -> Result<Oid> {
        self.engine.catalogs.new_oid()
    }

    /// Creates or replaces an object. Fails if one of its names is taken.
    pub fn save(&mut self, object: impl Into<Object>) -> Result<()> {
        let new: Object = object.into();
        let mut own = BTreeSet::new();
        for Claim { parent, space, name, .. } in new.claims() {
            let holder =
                self.catalog.named(parent, space, name).and_then(|oid| self.catalog.holder(oid));
            if !own.insert((space, name)) || holder.is_some_and(|holder| holder.oid != new.oid) {
                return Err(already_exists(space, name));
            }
        }
        let mut objects = Objects::clone(&self.catalog);
        self.changed.insert(new.oid);
        objects.put(new);
        self.adopt(objects)
    }

    /// Removes an object's entry, but neither its trees nor its dependents.
    pub fn remove(&mut self, oid: Oid) -> Result<()> {
        let mut objects = Objects::clone(&self.catalog);
        objects.remove(oid);
        self.changed.insert(oid);
        self.adopt(objects)
    }

    pub async fn finish(&self) -> Result<()> {
        let (old, new) = (&self.before, &self.catalog);
        let room = LEAST_ROOM.max(self.engine.kv.work_memory() / 8);
        if new.stored_bytes > room.max(old.stored_bytes) {
            return Err(error!(OUT_OF_MEMORY, "definitions take more than {room} bytes")
                .with_hint("Drop some objects, or restart with a larger --memory."));
        }
        for &oid in self.changed.iter().filter(|&&oid| old.sequence(oid).is_some()) {
            self.txn.lock_use(stored::object_key(oid), LockMode::Exclusive).await.sql()?;
        }
        let mut targets = Vec::new();
        for object in self.changed.iter().filter_map(|&oid| new.get(oid)) {
            let known = old.get(object.oid).map(Object::dependencies).unwrap_or_default();
            let mut added = object.dependencies();
            added.retain(|dependency| known.binary_search(dependency).is_err());
            targets.extend(
                added.iter().filter_map(|added| Some(old.holder(added.referenced.oid)?.oid)),
            );
        }
        targets.retain(|target| !self.changed.contains(target));
        self.lock(targets, LockMode::Shared).await?;
        stored::store(self.txn, &self.changed, old, new).await
    }

    /// Makes sure that the catalog shows all that depends on these objects and their parts, and
    /// that no more can come to.
    pub async fn freeze_dependents(&self, holders: Vec<Oid>) -> Result<()> {
        self.lock(holders.clone(), LockMode::Exclusive).await?;
        let newest = self.engine.kv.begin(Isolation::ReadCommitted).statement().sql()?;
        let newest = self.engine.catalogs.get(&newest).await?;
        // What depends on an index also depends on its table's columns.
        let dependents = holders.iter().flat_map(|&holder| newest.dependents(holder));
        let dependents = dependents.filter_map(|known| newest.holder(known.dependent.oid));
        self.lock(dependents.map(|dependent| dependent.oid).collect(), LockMode::Shared).await
    }

    /// Conflicts if one of the objects has changed since the snapshot.
    async fn lock(&self, mut oids: Vec<Oid>, mode: LockMode) -> Result<()> {
        if oids.is_empty() {
            return Ok(());
        }
        oids.sort_unstable();
        oids.dedup();
        let keys: Vec<_> = oids.into_iter().map(stored::object_key).collect();
        self.txn.lock_rows(Tree::CATALOG, &keys, mode, Wait::Block).await.sql().map(drop)
    }

    fn adopt(&mut self, objects: Objects) -> Result<()> {
        self.catalog = self.engine.catalogs.seen_with(Arc::new(objects), &self.catalog.settings)?;
        Ok(())
    }
}

pub fn already_exists(space: Space, name: &str) -> Error {
    match space {
        Space::Database => error!(DUPLICATE_DATABASE, "database \"{name}\" already exists"),
        Space::Schema => error!(DUPLICATE_SCHEMA, "schema \"{name}\" already exists"),
        Space::Relation => error!(DUPLICATE_TABLE, "relation \"{name}\" already exists"),
        Space::Type => error!(DUPLICATE_OBJECT, "type \"{name}\" already exists"),
    }
}
