//! What the anchor says: which database this is, and where its newest state is.

use borsh::{BorshDeserialize, BorshSerialize};
use deadpan_store::{Anchor, Error, Pointer, Result, Seed};

use super::{checkpoint::Checkpoint, decode, encode};

/// Covers the anchor, records, checkpoints, buckets, and how replay derives choices from coins.
const FORMAT: u32 = 2;
const CIPHER_AES_256_GCM: u8 = 1;
const SCHEME_RING: u8 = 1;
const VERSIONS: (u32, u8, u8) = (FORMAT, CIPHER_AES_256_GCM, SCHEME_RING);

#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub(super) struct Identity {
    pub database: Seed,
    pub key_fingerprint: Seed,
    pub label: Option<Pointer>,
}

#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub(super) struct Head {
    pub checkpoint: Checkpoint,
    /// Records ever logged.
    pub ticks: u64,
    pub newest: Pointer,
}

/// The head is `None` while the database is being created.
pub(super) fn load(anchor: &mut dyn Anchor) -> Result<Option<(Identity, Option<Head>)>> {
    let Some(value) = anchor.load()? else { return Ok(None) };
    let bytes = &mut value.as_slice();
    let versions: (u32, u8, u8) = decode(bytes)?;
    if versions != VERSIONS {
        return Err(Error::Setup(format!(
            "this database has storage format {}, cipher {} and scheme {}, which this release \
             cannot read; upgrade Deadpan",
            versions.0, versions.1, versions.2
        )));
    }
    decode(bytes).map(Some)
}

pub(super) fn value(identity: Identity, head: Option<Head>) -> Result<Vec<u8>> {
    encode(&(VERSIONS, identity, head))
}
