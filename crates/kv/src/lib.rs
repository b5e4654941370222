//! Ordered keys and transactions over the pager.
//!
//! - `tree` is a B+ tree, read and changed in batches because each dependent read costs a tick.
//! - `shared` is what transactions have in common: old page versions, recent changes and locks.
//! - `txn` is a transaction's private draft, its views, and its commit.
//!
//! Every future here is `Send`, needs no particular runtime, and may be dropped at any await point.
//! After that, or after an error, roll the transaction back, whole or to a savepoint.
//!
//! # Leaks
//! Nothing of its own: it reaches the store only by queueing pages for the pager's ticks.

mod entries;
mod error;
mod keys;
mod open;
mod options;
mod scratch;
mod shared;
mod store;
mod tree;
mod txn;

pub use bytes::Bytes;
pub use deadpan_pager::{Gear, Pace, SchemeKind, Verification};
pub use deadpan_remote::Overrides;
pub use deadpan_store::Traffic;
pub use entries::Entries;
pub use error::{Error, Result};
pub use keys::{Columns, Direction, KeyRange, Tree};
pub use open::Kv;
pub use options::Options;
pub use scratch::{ScratchReader, ScratchWriter};
pub use txn::{
    CatalogMark, Cursor, Isolation, LockMode, Lookup, Owner, Sample, Savepoint, Timer, Txn, View,
    Wait, Write,
};

/// The longest key: an inner node must hold two.
pub const MAX_KEY: usize = 400;
/// The longest value.
pub const MAX_VALUE: usize = 128 << 20;
