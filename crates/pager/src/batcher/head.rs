//! What the anchor says: which database this is, and where each shard's newest state is.
//!
//! # Invariant
//! One value names the heads of all shards, so a tick has happened on all of them or on none.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::AcqRel},
};

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_oram::SchemeKind;
use deadpan_store::{
    Anchor, Error, Pointer, Result, Seed,
    planted::{self, Bug},
};
use parking_lot::Mutex;

use crate::{
    placement::Placement,
    shard::{Head, Vote, decode, encode},
};

/// Covers the anchor, records, checkpoints, buckets, and how replay derives choices from coins.
const FORMAT: u32 = 3;
const CIPHER_AES_256_GCM: u8 = 1;
const VERSIONS: (u32, u8) = (FORMAT, CIPHER_AES_256_GCM);

/// Which database this is, and which run of it.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub(super) struct Identity {
    pub database: Seed,
    pub key_fingerprint: Seed,
    pub scheme: SchemeKind,
    pub placement: Placement,
    pub label: Option<Pointer>,
    /// Rises at every start, and is anchored before the run writes to a shard.
    pub run: u32,
}

/// There are no heads while the database is being created.
pub(super) fn load(anchor: &mut dyn Anchor) -> Result<Option<(Identity, Vec<Head>)>> {
    let Some(value) = anchor.load()? else { return Ok(None) };
    let bytes = &mut value.as_slice();
    let (format, cipher) = decode(bytes)?;
    if (format, cipher) != VERSIONS {
        return Err(Error::Setup(format!(
            "this database has storage format {format} and cipher {cipher}, which this release \
             cannot read; upgrade Deadpan"
        )));
    }
    decode(bytes).map(Some)
}

/// Writes one database's anchor.
pub(super) struct Anchorage {
    pub identity: Identity,
    anchor: Arc<Mutex<Box<dyn Anchor>>>,
}

/// A value that is anchored once every shard has voted for it.
pub(super) struct Ballot {
    anchor: Arc<Mutex<Box<dyn Anchor>>>,
    value: Vec<u8>,
    missing: AtomicUsize,
}

impl Anchorage {
    pub fn new(identity: Identity, anchor: Box<dyn Anchor>) -> Anchorage {
        Anchorage { identity, anchor: Arc::new(Mutex::new(anchor)) }
    }

    pub fn save(&self, heads: &[Head]) -> Result<()> {
        self.anchor.lock().save(&self.value(heads)?)
    }

    pub fn propose(&self, heads: &[Head]) -> Result<Arc<Ballot>> {
        let needed = if planted::has(Bug::AnchorOnFirstVote) { 1 } else { heads.len() };
        let (anchor, value) = (self.anchor.clone(), self.value(heads)?);
        Ok(Arc::new(Ballot { anchor, value, missing: needed.into() }))
    }

    fn value(&self, heads: &[Head]) -> Result<Vec<u8>> {
        encode(&(VERSIONS, self.identity, heads))
    }
}

impl Ballot {
    /// Whoever casts the last vote saves the anchor, which spares a hop between threads.
    pub fn vote(self: Arc<Self>) -> Vote {
        Box::new(move || match self.missing.fetch_sub(1, AcqRel) {
            1 => self.anchor.lock().save(&self.value),
            _ => Ok(()),
        })
    }
}
