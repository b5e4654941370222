//! The store, anchor, entropy and key that a database is opened with.

use std::path::Path;

use deadpan_store::{
    Anchor, AnchorFile, Directory, Entropy, Error, MasterKey, Result, Store, SystemEntropy,
};

/// Everything that a database takes from the world, apart from time.
pub struct Devices {
    pub store: Box<dyn Store>,
    pub anchor: Box<dyn Anchor>,
    pub entropy: Box<dyn Entropy>,
    pub key: MasterKey,
}

impl Devices {
    /// A state folder and a store folder. Makes the key if there is no database yet.
    pub fn local(state: &Path, key: &Path, store: &Path) -> Result<Devices> {
        let mut anchor = AnchorFile::open(state)?;
        let directory = Directory::open(store)?;
        let exposed = |trusted: &Path| {
            let (trusted, store) = (trusted.canonicalize(), store.canonicalize());
            trusted.is_ok_and(|trusted| store.is_ok_and(|store| trusted.starts_with(store)))
        };
        if exposed(state) || key.parent().is_some_and(exposed) {
            let message = "--state and --key must be outside --store, which is not trusted";
            return Err(Error::Setup(message.into()));
        }
        let key = if key.exists() {
            MasterKey::load(key)?
        } else if anchor.load()?.is_some() {
            let message = format!("the key file {} is missing; give --key", key.display());
            return Err(Error::Setup(message));
        } else if directory.holds_data()? {
            return Err(occupied());
        } else {
            MasterKey::create(key, &mut SystemEntropy)?
        };
        let (store, anchor) = (Box::new(directory), Box::new(anchor));
        Ok(Devices { store, anchor, entropy: Box::new(SystemEntropy), key })
    }
}

pub(crate) fn occupied() -> Error {
    let message = "the store already holds data, but the state folder has no database; \
                   point --state at that database's state folder, or --store at an empty folder";
    Error::Setup(message.into())
}
