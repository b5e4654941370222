//! What a database is opened with.

use std::{
    fmt,
    path::{Path, PathBuf},
    time::Duration,
};

use deadpan_pager::{Gear, Pace, SchemeKind};
use deadpan_remote::{Kind, Overrides};

use crate::{Result, store::locate};

/// Its `Debug` output leaves out the store's login.
#[derive(Clone)]
pub struct Options {
    /// The trusted folder, for the key and the anchor.
    pub state: PathBuf,
    /// `key` in the state folder if `None`.
    pub key: Option<PathBuf>,
    /// Untrusted: a folder, or a `redis://`, `redis+cluster://` or `s3://` URL.
    pub store: PathBuf,
    /// Bytes of trusted memory.
    pub memory: u64,
    pub pace: Pace,
    /// Bytes to reserve room for; zero to grow from empty.
    pub capacity: u64,
    /// Fixed at creation. `None` is what the database has, or Ring for a new one. Waffle hides
    /// less than the others: see [`SchemeKind::warning`].
    pub scheme: Option<SchemeKind>,
    /// Fixed at creation. `None` is what the database has, or one for a new one.
    pub shards: Option<u32>,
    pub overrides: Overrides,
}

impl Options {
    /// A fixed pace that suits the latency and the price of such a store.
    pub fn fixed_gear_for(store: &Path) -> Result<Gear> {
        let (milliseconds, batch) = match locate(store)?.map(|location| location.kind()) {
            None => (2, 16),
            Some(Kind::Redis) => (10, 32),
            Some(Kind::S3) => (250, 8),
        };
        Ok(Gear { tick: Duration::from_millis(milliseconds), batch })
    }
}

impl Default for Options {
    fn default() -> Self {
        Options {
            state: "deadpan-state".into(),
            key: None,
            store: "deadpan-store".into(),
            memory: 1 << 30,
            pace: Pace::Adaptive { hold: Pace::DEFAULT_HOLD },
            capacity: 0,
            scheme: None,
            shards: None,
            overrides: Overrides::default(),
        }
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Options { state, key, store, memory, pace, capacity, scheme, shards, overrides } = self;
        let store = match locate(store) {
            Ok(None) => store.display().to_string(),
            Ok(Some(location)) => location.to_string(),
            Err(_) => "a malformed URL".into(),
        };
        f.debug_struct("Options")
            .field("state", state)
            .field("key", key)
            .field("store", &store)
            .field("memory", memory)
            .field("pace", pace)
            .field("capacity", capacity)
            .field("scheme", scheme)
            .field("shards", shards)
            .field("overrides", overrides)
            .finish()
    }
}
