//! The counters of serial and identity columns. Like PostgreSQL's, they ignore rollbacks.
//!
//! # Invariant
//! A value is handed out only once a higher mark is durable, so a restart may skip values but
//! never repeats one. Marks are written by transactions of their own, in a tree of their own, so
//! that they do not change the catalog's version.

use std::ops::Range;

use deadpan_kv::{Bytes, Columns, Isolation, LockMode, Tree, Txn, Wait, Write};
use deadpan_types::{Result, key};
use hashbrown::HashMap;
use parking_lot::Mutex;

use super::stored;
use crate::{
    engine::Shared,
    error::{IntoSql, is_conflict},
};

/// How far a mark is set ahead. Moving it costs a tick.
const AHEAD: i64 = 256;

/// By sequence: from the next value up to the durable mark.
#[derive(Default)]
pub struct Sequences(Mutex<HashMap<u64, Range<i64>>>);

impl Sequences {
    /// The next `count` values.
    pub async fn take(&self, engine: &Shared, sequence: u64, count: i64) -> Result<Range<i64>> {
        loop {
            let next = match self.0.lock().get_mut(&sequence) {
                Some(free) if free.start + count <= free.end => {
                    free.start += count;
                    return Ok(free.start - count..free.start);
                }
                known => known.map(|free| free.start),
            };
            // The first round only learns the mark, lest concurrent first users skip values.
            let wanted = next.map_or(0, |next| next + count + AHEAD);
            let mark = match Box::pin(raise_mark(engine, sequence, wanted)).await {
                Err(error) if is_conflict(&error) => continue,
                mark => mark?,
            };
            let mut sequences = self.0.lock();
            let free = sequences.entry(sequence).or_insert(mark..mark);
            free.end = free.end.max(mark);
        }
    }
}

/// Returns the durable mark, which is then at least `wanted`.
async fn raise_mark(engine: &Shared, sequence: u64, wanted: i64) -> Result<i64> {
    let txn = engine.kv.begin(Isolation::ReadCommitted);
    let tree = match engine.catalogs.get(&txn.statement().sql()?).await?.sequence_marks {
        Some(tree) => tree,
        None => {
            let tree = txn.create_tree(None).sql()?;
            stored::store_sequence_marks(&txn, tree).await?;
            tree
        }
    };
    let keys = [mark_key(sequence)];
    txn.lock_rows(tree, &keys, LockMode::Exclusive, Wait::Block).await.sql()?;
    let stored = txn.latest().get(tree, &keys, Columns::ALL).await.sql()?;
    let old = if stored.is_empty() { 1 } else { key::decode_int(stored.value(0))?.0 };
    let (new, mut value) = (old.max(wanted), Vec::new());
    key::encode_int(new, &mut value);
    let [key] = keys;
    txn.write(tree, vec![Write::Put { key, value: value.into(), changed: Columns::ALL }])
        .await
        .sql()?;
    txn.commit().await.sql()?;
    Ok(new)
}

fn mark_key(sequence: u64) -> Bytes {
    Bytes::copy_from_slice(&sequence.to_be_bytes())
}
