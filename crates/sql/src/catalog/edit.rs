//! Changes the catalog within a transaction.
//!
//! # Invariant
//! Nothing is left depending on what is gone. Whoever adds a dependency locks its target's entry,
//! shared. Whoever takes something away locks the entry exclusively, then looks for dependents
//! that were committed after their snapshot.

use std::sync::Arc;

use deadpan_kv::{Isolation, LockMode, Tree, Txn, Wait};
use deadpan_types::{Error, Result, error};

use super::{Catalog, Object, Objects, Oid, Space, objects::Claim, stored};
use crate::{engine::Shared, error::IntoSql};

pub struct Editor<'a> {
    pub engine: &'a Shared,
    pub txn: &'a Txn,
    /// With the changes so far.
    pub catalog: Arc<Catalog>,
}

impl Editor<'_> {
    pub fn new_oid(&self) -> Result<Oid> {
        self.engine.catalogs.new_oid()
    }

    /// Creates or replaces an object. Fails if one of its names is taken.
    pub async fn save(&mut self, object: impl Into<Object>) -> Result<()> {
        let new: Object = object.into();
        let mut objects = Objects::clone(&self.catalog);
        objects.remove(new.oid);
        let claims = new.claims();
        for (i, claim @ &Claim { parent, space, name, .. }) in claims.iter().enumerate() {
            let is_repeated = claims[..i].iter().any(|own| (own.space, own.name) == (space, name));
            if is_repeated || objects.named(parent, space, name).is_some() {
                return Err(already_exists(claim.space, name));
            }
        }
        let old = self.catalog.get(new.oid);
        let known = old.map(Object::dependencies).unwrap_or_default();
        let mut added = new.dependencies();
        added.retain(|dependency| known.binary_search(dependency).is_err());
        let targets = added.iter().filter_map(|added| objects.holder(added.referenced.oid));
        self.lock(targets.map(|target| target.oid).collect(), LockMode::Shared).await?;
        stored::store(self.txn, new.oid, old, Some(&new)).await?;
        objects.put(new);
        self.adopt(objects)
    }

    /// Removes an object's entry, but neither its trees nor its dependents.
    pub async fn remove(&mut self, oid: Oid) -> Result<()> {
        stored::store(self.txn, oid, self.catalog.get(oid), None).await?;
        let mut objects = Objects::clone(&self.catalog);
        objects.remove(oid);
        self.adopt(objects)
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
