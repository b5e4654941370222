//! Reaches the store that the options name.

use std::path::Path;

use deadpan_pager::{Devices, Error, Ladder, Result};
use deadpan_remote::{Kind, Location, Patience, Remote};
use deadpan_store::{AnchorFile, Directory, Meter, Store};

use crate::Options;

/// What stays in hand once the store itself belongs to the pager.
#[derive(Clone)]
pub(crate) struct Line {
    pub ladder: Ladder,
    pub patience: Patience,
    pub meter: Meter,
}

impl Default for Line {
    fn default() -> Line {
        Line { ladder: Ladder::DISK, patience: Patience::default(), meter: Meter::default() }
    }
}

impl Line {
    pub fn open(options: &Options) -> Result<(Devices, Line)> {
        let location = locate(&options.store)?;
        let key = options.key.clone().unwrap_or_else(|| options.state.join("key"));
        let anchor = AnchorFile::open(&options.state)?;
        let (store, line): (Box<dyn Store>, _) = match location {
            None => {
                let directory = Directory::open(&options.store)?;
                refuse_exposure(&options.state, &key, &options.store)?;
                let line = Line { meter: directory.meter(), ..Line::default() };
                (Box::new(directory), line)
            }
            Some(location) => {
                let remote = Remote::open(&location, options.overrides, anchor.folder_identity()?)?;
                let ladder = match location.kind() {
                    Kind::Redis => Ladder::redis(remote.measure_round_trip()?),
                    Kind::S3 => Ladder::s3(remote.measure_round_trip()?),
                };
                let line = Line { ladder, patience: remote.patience(), meter: remote.meter() };
                (Box::new(remote), line)
            }
        };
        Ok((Devices::new(anchor, &key, store)?, line))
    }
}

/// `None` for a directory.
pub(crate) fn locate(store: &Path) -> Result<Option<Location>> {
    Location::parse(&store.to_string_lossy())
}

fn refuse_exposure(state: &Path, key: &Path, store: &Path) -> Result<()> {
    let exposed = |trusted: &Path| {
        let (trusted, store) = (trusted.canonicalize(), store.canonicalize());
        trusted.is_ok_and(|trusted| store.is_ok_and(|store| trusted.starts_with(store)))
    };
    if exposed(state) || key.parent().is_some_and(exposed) {
        let message = "--state and --key must be outside --store, which is not trusted";
        return Err(Error::Setup(message.into()));
    }
    Ok(())
}
