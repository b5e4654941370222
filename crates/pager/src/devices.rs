//! The store, anchor, entropy and key that a database is opened with.

use std::path::Path;

use deadpan_store::{Anchor, AnchorFile, Entropy, Error, MasterKey, Result, Store, SystemEntropy};

/// Everything that a database takes from the world, apart from time.
pub struct Devices {
    pub store: Box<dyn Store>,
    pub anchor: Box<dyn Anchor>,
    pub entropy: Box<dyn Entropy>,
    pub key: MasterKey,
}

impl Devices {
    /// `anchor` holds the state folder. Makes the key file if there is no database yet.
    pub fn new(mut anchor: AnchorFile, key: &Path, store: Box<dyn Store>) -> Result<Devices> {
        let key = if key.exists() {
            MasterKey::load(key)?
        } else if anchor.load()?.is_some() {
            let message = format!("the key file {} is missing; give --key", key.display());
            return Err(Error::Setup(message));
        } else if store.holds_data()? {
            return Err(occupied());
        } else {
            MasterKey::create(key, &mut SystemEntropy)?
        };
        Ok(Devices { store, anchor: Box::new(anchor), entropy: Box::new(SystemEntropy), key })
    }
}

pub(crate) fn occupied() -> Error {
    let message = "the store already holds data, but the state folder has no database; \
                   point --state at that database's state folder, or --store at an empty place";
    Error::Setup(message.into())
}
