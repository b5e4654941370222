//! The catalog's stored form, in `Tree::CATALOG`.
//!
//! A key is a namespace byte and a name. Tables and indexes share a namespace, so two transactions
//! that claim one name collide on its key. A value is a version byte and a Borsh-encoded [`Entry`].

use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_kv::{self as kv, Bytes, Columns, Direction, KeyRange, Tree, Txn, View, Write};
use deadpan_types::{Result, bail, error};

use super::{Catalog, Table, TableDefinition};
use crate::error::IntoSql;

const VERSION: u8 = 2;
const RELATION: u8 = b'r';
const ROLE: u8 = b'u';
const SEQUENCE_MARKS: u8 = b's';

#[derive(BorshSerialize, BorshDeserialize)]
enum Entry {
    Table(TableDefinition),
    /// Only holds the name: the index is defined with its table.
    Index,
    Role {
        name: String,
        verifier: Vec<u8>,
    },
    SequenceMarks {
        root: u32,
        table: u32,
    },
}

fn key(namespace: u8, name: &str) -> Bytes {
    [&[namespace], name.as_bytes()].concat().into()
}

fn encode(entry: &Entry) -> Bytes {
    borsh::to_vec(&(VERSION, entry)).expect("writing to memory cannot fail").into()
}

fn decode(value: &[u8]) -> Result<Entry> {
    match value {
        [VERSION, entry @ ..] => {
            borsh::from_slice(entry).map_err(|_| error!(DATA_CORRUPTED, "malformed catalog entry"))
        }
        _ => bail!(FEATURE_NOT_SUPPORTED, "the catalog was written by another version of Deadpan"),
    }
}

pub async fn load(view: &View, id: u64) -> Result<Catalog> {
    let mut catalog = Catalog { id, ..Catalog::default() };
    let mut cursor =
        view.untracked().scan(Tree::CATALOG, vec![KeyRange::ALL], Direction::Forward, Columns::ALL);
    loop {
        let entries = cursor.next(1024).await.sql()?;
        if entries.is_empty() {
            return Ok(catalog);
        }
        for i in 0..entries.len() {
            match decode(entries.value(i))? {
                Entry::Table(table) => {
                    let indexes =
                        table.indexes.iter().map(|i| (i.name.clone(), table.name.clone()));
                    catalog.indexes.extend(indexes);
                    catalog.tables.insert(table.name.clone(), Arc::new(Table::new(table)));
                }
                Entry::Index => {}
                Entry::SequenceMarks { root, table } => {
                    catalog.sequence_marks = Some(Tree { root, table })
                }
                Entry::Role { name, verifier } => {
                    catalog.verifiers.insert(name, verifier);
                }
            }
        }
    }
}

pub async fn store_role(txn: &Txn, role: &str, verifier: &[u8]) -> Result<()> {
    let value = encode(&Entry::Role { name: role.into(), verifier: verifier.into() });
    let write = Write::Put { key: key(ROLE, role), value, changed: Columns::ALL };
    txn.write(Tree::CATALOG, vec![write]).await.sql()
}

pub async fn store_sequence_marks(txn: &Txn, Tree { root, table }: Tree) -> Result<()> {
    let (key, value) = (key(SEQUENCE_MARKS, ""), encode(&Entry::SequenceMarks { root, table }));
    claim(txn, vec![Write::Insert { key, value }]).await
}

/// Creates, alters or drops a table's entries, claiming and freeing names to match.
pub async fn store_table(
    txn: &Txn,
    old: Option<&TableDefinition>,
    new: Option<&TableDefinition>,
) -> Result<()> {
    fn names(table: Option<&TableDefinition>) -> Vec<&str> {
        let Some(table) = table else { return Vec::new() };
        [&*table.name].into_iter().chain(table.indexes.iter().map(|index| &*index.name)).collect()
    }
    let (old_names, new_names) = (names(old), names(new));
    let mut writes = Vec::new();
    for (i, name) in new_names.iter().enumerate() {
        let entry = new.filter(|_| i == 0).cloned().map_or(Entry::Index, Entry::Table);
        let (key, value) = (key(RELATION, name), encode(&entry));
        writes.push(match old_names.contains(name) {
            true => Write::Put { key, value, changed: Columns::ALL },
            false => Write::Insert { key, value },
        });
    }
    let freed = old_names.iter().filter(|name| !new_names.contains(name));
    writes.extend(freed.map(|name| Write::Delete { key: key(RELATION, name) }));
    claim(txn, writes).await
}

async fn claim(txn: &Txn, writes: Vec<Write>) -> Result<()> {
    match txn.write(Tree::CATALOG, writes).await {
        // The name was free in this statement's catalog, so a newer one will explain it.
        Err(kv::Error::Duplicate(_)) => Err(kv::Error::Conflict).sql(),
        result => result.sql(),
    }
}
