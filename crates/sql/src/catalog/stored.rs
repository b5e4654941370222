//! The catalog's stored form, in `Tree::CATALOG`.
//!
//! | key | value |
//! | --- | --- |
//! | `o`, an OID | a version byte and a Borsh-encoded [`Entry`] |
//! | `u`, a role's name | the same |
//! | `~`, a parent's OID, a [`Space`](super::Space), a name | empty |
//!
//! The last is never read: two transactions that claim one name collide on its key.

use std::{collections::BTreeSet, ops::Bound};

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_kv::{self as kv, Bytes, Columns, Direction, KeyRange, Tree, Txn, View, Write};
use deadpan_types::{Error, Result, bail, error};

use super::{FIRST_USER_OID, Object, Objects, Oid, objects::Claim};
use crate::error::IntoSql;

const VERSION: u8 = 3;
const OBJECT: u8 = b'o';
const ROLE: u8 = b'u';
const NAME: u8 = b'~';

#[derive(BorshSerialize, BorshDeserialize)]
enum Entry {
    Object(Object),
    /// Hides a built-in object.
    Dropped(Oid),
    Role {
        name: String,
        verifier: Vec<u8>,
    },
}

fn key(namespace: u8, name: &[u8]) -> Bytes {
    [&[namespace], name].concat().into()
}

pub fn object_key(oid: Oid) -> Bytes {
    key(OBJECT, &oid.to_be_bytes())
}

fn name_key(claim: &Claim) -> Bytes {
    key(
        NAME,
        &[&claim.parent.to_be_bytes(), &[claim.space as u8][..], claim.name.as_bytes()].concat(),
    )
}

fn encode(entry: &Entry) -> Bytes {
    borsh::to_vec(&(VERSION, entry)).expect("writing to memory cannot fail").into()
}

fn put(key: Bytes, entry: &Entry) -> Write {
    Write::Put { key, value: encode(entry), changed: Columns::ALL }
}

fn malformed() -> Error {
    error!(DATA_CORRUPTED, "malformed catalog entry")
}

fn apply(objects: &mut Objects, value: &[u8]) -> Result<()> {
    let [VERSION, entry @ ..] = value else {
        bail!(FEATURE_NOT_SUPPORTED, "the catalog was written by another version of Deadpan");
    };
    match borsh::from_slice(entry).map_err(|_| malformed())? {
        Entry::Object(object) => objects.put(object),
        Entry::Dropped(oid) => objects.remove(oid),
        Entry::Role { name, verifier } => _ = objects.verifiers.insert(name, verifier),
    }
    Ok(())
}

pub async fn load(view: &View) -> Result<Objects> {
    let mut objects = Objects::built_in();
    let entries = KeyRange { start: Bound::Unbounded, end: Bound::Excluded(key(NAME, &[])) };
    let mut cursor =
        view.untracked().scan(Tree::CATALOG, vec![entries], Direction::Forward, Columns::ALL);
    loop {
        let entries = cursor.next(1024).await.sql()?;
        if entries.is_empty() {
            return Ok(objects);
        }
        (0..entries.len()).try_for_each(|i| apply(&mut objects, entries.value(i)))?;
    }
}

/// Reads the changed keys again.
pub async fn reload(view: &View, mut objects: Objects, mut keys: Vec<Bytes>) -> Result<Objects> {
    keys.retain(|key| key.first() != Some(&NAME));
    let built_in = Objects::built_in();
    for key in &keys {
        match &key[..] {
            [OBJECT, oid @ ..] => {
                let oid = Oid::from_be_bytes(oid.try_into().map_err(|_| malformed())?);
                objects.remove(oid);
                built_in.get(oid).cloned().into_iter().for_each(|object| objects.put(object));
            }
            [ROLE, name @ ..] => _ = objects.verifiers.remove(&*String::from_utf8_lossy(name)),
            _ => return Err(malformed()),
        }
    }
    let entries = view.untracked().get(Tree::CATALOG, &keys, Columns::ALL).await.sql()?;
    (0..entries.len()).try_for_each(|i| apply(&mut objects, entries.value(i)))?;
    Ok(objects)
}

pub async fn store_role(txn: &Txn, role: &str, verifier: &[u8]) -> Result<()> {
    let entry = Entry::Role { name: role.into(), verifier: verifier.into() };
    txn.write(Tree::CATALOG, vec![put(key(ROLE, role.as_bytes()), &entry)]).await.sql()
}

/// Writes what these objects have become, claiming and freeing names to match.
pub async fn store(txn: &Txn, changed: &BTreeSet<Oid>, old: &Objects, new: &Objects) -> Result<()> {
    let [old_names, new_names] = [old, new].map(|objects| -> BTreeSet<Bytes> {
        let claims = changed.iter().filter_map(|&oid| objects.get(oid)).flat_map(Object::claims);
        claims.map(|claim| name_key(&claim)).collect()
    });
    let entry = |&oid: &Oid| match new.get(oid) {
        Some(object) => put(object_key(oid), &Entry::Object(object.clone())),
        None if oid < FIRST_USER_OID => put(object_key(oid), &Entry::Dropped(oid)),
        None => Write::Delete { key: object_key(oid) },
    };
    let mut writes: Vec<_> = changed.iter().map(entry).collect();
    writes.extend(old_names.difference(&new_names).cloned().map(|key| Write::Delete { key }));
    let claimed = new_names.difference(&old_names).cloned();
    writes.extend(claimed.map(|key| Write::Insert { key, value: Bytes::new() }));
    match txn.write(Tree::CATALOG, writes).await {
        // The name was free in this statement's catalog, so a newer one will explain it.
        Err(kv::Error::Duplicate(_)) => Err(kv::Error::Conflict).sql(),
        result => result.sql(),
    }
}
