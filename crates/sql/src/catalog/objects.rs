//! One version of everything that is defined, with the maps that find it.

use std::{collections::BTreeSet, sync::Arc};

use deadpan_types::{Result, error};
use imbl::{OrdMap, OrdSet};

use super::*;
use crate::{DATABASE, SUPERUSER, system};

pub const ROLES: [(Oid, &str); 2] =
    [(SUPERUSER_OID, SUPERUSER), (DATABASE_OWNER, "pg_database_owner")];

/// Cheap to clone and then to change.
#[derive(Clone, Default)]
pub struct Objects {
    by_oid: OrdMap<Oid, Object>,
    /// By parent.
    names: OrdMap<(Oid, Space), OrdMap<String, Oid>>,
    /// The object that each index, constraint, default, rule and label is part of.
    holders: OrdMap<Oid, Oid>,
    /// With their schemas before and their tables after.
    constraint_names: OrdSet<(Oid, String, Oid)>,
    dependencies: OrdSet<Dependency>,
    pub system: system::Cache,
    pub(super) stored_bytes: usize,
    pub(super) verifiers: OrdMap<String, Vec<u8>>,
}

/// The names of one parent's children must differ within each of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Space {
    Database,
    Schema,
    Relation,
    /// Tables and views are here too, for their row types.
    Type,
}

/// A name that an object or an index takes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Claim<'a> {
    pub parent: Oid,
    pub space: Space,
    pub name: &'a str,
    pub oid: Oid,
}

impl Object {
    pub(super) fn claims(&self) -> Vec<Claim<'_>> {
        let own = |space| Claim { parent: self.parent, space, name: &self.name, oid: self.oid };
        let relation = own(Space::Relation);
        match self {
            Object::Database(_) => vec![own(Space::Database)],
            Object::Schema(_) => vec![own(Space::Schema)],
            Object::Enum(_) => vec![own(Space::Type)],
            Object::Sequence(_) => vec![relation],
            Object::View(_) => vec![relation, own(Space::Type)],
            Object::Table(table) => {
                let indexes = table.indexes.iter();
                let indexes = indexes.map(|i| Claim { name: &i.name, oid: i.oid, ..relation });
                [relation, own(Space::Type)].into_iter().chain(indexes).collect()
            }
        }
    }

    fn stored_bytes(&self) -> usize {
        borsh::object_length(self).unwrap_or_default()
    }

    /// Each with the object's own OID.
    fn parts(&self) -> Vec<(Oid, Oid)> {
        let parts = match self {
            Object::Table(table) => table.parts().collect(),
            Object::View(view) => vec![view.rule()],
            Object::Enum(ty) => ty.labels.iter().map(|label| label.oid).collect(),
            _ => Vec::new(),
        };
        parts.into_iter().map(|part| (part, self.oid)).collect()
    }

    fn constraint_names(&self) -> Vec<(Oid, &str, Oid)> {
        let Object::Table(table) = self else { return Vec::new() };
        table.constraints().map(|c| (table.parent, c.name(), table.oid)).collect()
    }
}

/// What only the old object has, then, marked true, what only the new one has.
fn differences<'a, T: Ord + Copy>(
    old: Option<&'a Object>,
    new: Option<&'a Object>,
    list: impl Fn(&'a Object) -> Vec<T>,
) -> Vec<(bool, T)> {
    let [old, new] =
        [old, new].map(|object| BTreeSet::from_iter(object.map(&list).unwrap_or_default()));
    let removed = old.difference(&new).map(|&item| (false, item));
    removed.chain(new.difference(&old).map(|&item| (true, item))).collect()
}

fn toggle<T: Ord + Clone>(set: &mut OrdSet<T>, item: T, is_added: bool) {
    _ = if is_added { set.insert(item) } else { set.remove(&item) };
}

impl Schema {
    pub fn public(oid: Oid, database: Oid) -> Schema {
        let (name, comment) = ("public".into(), Some("standard public schema".into()));
        Schema { header: Header { oid, parent: database, name, owner: DATABASE_OWNER, comment } }
    }
}

macro_rules! getters {
    ($($name:ident $kind:ident),+) => {$(
        pub fn $name(&self, oid: Oid) -> Option<&Arc<$kind>> {
            match self.get(oid)? {
                Object::$kind(object) => Some(object),
                _ => None,
            }
        }
    )+};
}

impl Objects {
    /// What exists before anything is stored.
    pub(super) fn built_in() -> Objects {
        let mut objects = Objects::default();
        let header = |oid, name: &str| Header {
            oid,
            parent: 0,
            name: name.into(),
            owner: SUPERUSER_OID,
            comment: None,
        };
        for (oid, name) in [(PG_CATALOG, "pg_catalog"), (INFORMATION_SCHEMA, "information_schema")]
        {
            objects.put(Schema { header: header(oid, name) }.into());
        }
        // Tools connect to `postgres` in order to create and drop the others.
        for (oid, name, public) in [(6, DATABASE, PUBLIC), (5, "postgres", PUBLIC + 2)] {
            objects.put(Database { header: header(oid, name), settings: Vec::new() }.into());
            objects.put(Schema::public(public, oid).into());
        }
        objects
    }

    /// Adds or replaces.
    pub(super) fn put(&mut self, object: Object) {
        let old = self.by_oid.insert(object.oid, object.clone());
        self.reindex(old.as_ref(), Some(&object));
    }

    pub(super) fn remove(&mut self, oid: Oid) {
        let old = self.by_oid.remove(&oid);
        self.reindex(old.as_ref(), None);
    }

    /// Touches only the entries that differ.
    fn reindex(&mut self, old: Option<&Object>, new: Option<&Object>) {
        self.system = system::Cache::default();
        self.stored_bytes += new.map_or(0, Object::stored_bytes);
        self.stored_bytes -= old.map_or(0, Object::stored_bytes);
        for (is_added, Claim { parent, space, name, oid }) in differences(old, new, Object::claims)
        {
            let names = self.names.entry((parent, space)).or_default();
            if is_added {
                names.insert(name.into(), oid);
            } else if names.get(name) == Some(&oid) {
                // Objects are loaded in any order, so another may have taken the name already.
                names.remove(name);
            }
            if names.is_empty() {
                self.names.remove(&(parent, space));
            }
        }
        for (is_added, (part, holder)) in differences(old, new, Object::parts) {
            _ = if is_added {
                self.holders.insert(part, holder)
            } else {
                self.holders.remove(&part)
            };
        }
        for (is_added, (schema, name, table)) in differences(old, new, Object::constraint_names) {
            toggle(&mut self.constraint_names, (schema, name.into(), table), is_added);
        }
        for (is_added, dependency) in differences(old, new, Object::dependencies) {
            toggle(&mut self.dependencies, dependency, is_added);
        }
    }

    pub(super) fn last_oid(&self) -> Oid {
        let object = self.by_oid.get_max().map_or(0, |(oid, _)| *oid);
        self.holders.get_max().map_or(object, |(part, _)| object.max(*part))
    }

    pub fn get(&self, oid: Oid) -> Option<&Object> {
        self.by_oid.get(&oid)
    }

    getters!(database Database, schema Schema, table_by_oid Table);
    getters!(view View, sequence Sequence, enumeration Enum);

    /// Of all databases, in order of OID.
    pub fn all(&self) -> impl Iterator<Item = &Object> {
        self.by_oid.values()
    }

    /// A schema's objects, or a database's schemas. Under 0 are the databases and system schemas.
    pub fn children(&self, parent: Oid) -> impl Iterator<Item = &Object> {
        let spaces = self.names.range((parent, Space::Database)..=(parent, Space::Type));
        spaces.flat_map(move |((_, space), names)| {
            let objects = names.values().filter_map(|&oid| self.get(oid));
            objects.filter(move |object| *space != Space::Type || matches!(object, Object::Enum(_)))
        })
    }

    pub fn named(&self, parent: Oid, space: Space, name: &str) -> Option<Oid> {
        if space == Space::Relation && matches!(parent, PG_CATALOG | INFORMATION_SCHEMA) {
            return system::relation(parent, name).map(|relation| relation.oid);
        }
        self.names.get(&(parent, space))?.get(name).copied()
    }

    pub fn find_database(&self, name: &str) -> Option<&Arc<Database>> {
        self.database(self.named(0, Space::Database, name)?)
    }

    /// The object itself, or the one that it is a part of.
    pub fn holder(&self, oid: Oid) -> Option<&Object> {
        self.get(self.holders.get(&oid).copied().unwrap_or(oid))
    }

    /// The table that has the index, constraint or default.
    pub fn table_of(&self, part: Oid) -> Option<&Arc<Table>> {
        self.table_by_oid(*self.holders.get(&part)?)
    }

    pub fn has_constraint_named(&self, schema: Oid, name: &str) -> bool {
        let range = (schema, name.to_owned(), 0)..=(schema, name.to_owned(), Oid::MAX);
        self.constraint_names.range(range).next().is_some()
    }

    /// What depends on the object or on its columns.
    pub fn dependents(&self, oid: Oid) -> impl Iterator<Item = &Dependency> {
        let first = |oid: Oid| Dependency {
            referenced: oid.into(),
            dependent: 0.into(),
            kind: DependencyKind::Normal,
        };
        self.dependencies.range(first(oid)..first(oid.saturating_add(1)))
    }

    /// The foreign keys that point at a table, with the tables that have them, oldest first.
    pub fn referencing(&self, table: Oid) -> Vec<(&Arc<Table>, &ForeignKey)> {
        let foreign_key = |known: &Dependency| {
            let child = self.table_of(known.dependent.oid)?;
            let key = child.foreign_keys.iter().find(|key| key.oid == known.dependent.oid)?;
            Some((child, key))
        };
        let normal = self.dependents(table).filter(|known| known.kind == DependencyKind::Normal);
        let mut keys: Vec<_> = normal.filter_map(foreign_key).collect();
        keys.sort_by_key(|(_, key)| key.oid);
        keys.dedup_by_key(|(_, key)| key.oid);
        keys
    }

    pub fn role(&self, name: &str) -> Result<Oid> {
        let found = ROLES.iter().find(|role| role.1 == name).map(|role| role.0);
        found.ok_or_else(|| error!(UNDEFINED_OBJECT, "role \"{name}\" does not exist"))
    }

    pub fn role_name(&self, oid: Oid) -> Option<&str> {
        ROLES.iter().find(|role| role.0 == oid).map(|role| role.1)
    }

    pub fn verifier(&self, role: &str) -> Option<&[u8]> {
        self.verifiers.get(role).map(Vec::as_slice)
    }
}
