//! The one small trusted value that says which state of the store is the newest.

use std::{
    fs::File,
    os::unix::fs::{FileExt, MetadataExt},
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use aws_lc_rs::digest::{SHA256, SHA256_OUTPUT_LEN, digest};

use crate::{
    Error, Result, Seed,
    error::failed,
    files::{self, FolderLock},
};

pub trait Anchor: Send {
    /// The value last saved. Must be called before the first [`Anchor::save`].
    fn load(&mut self) -> Result<Option<Vec<u8>>>;

    /// Replaces the value, atomically and durably.
    fn save(&mut self, value: &[u8]) -> Result<()>;
}

const BLOCK: usize = 4096;

/// Two blocks written in turn, so that a torn write leaves the value before it.
pub struct AnchorFile {
    path: PathBuf,
    file: Option<File>,
    sequence: u64,
    _lock: FolderLock,
}

impl AnchorFile {
    /// Creates the state folder if it is missing, and holds it against other processes.
    pub fn open(state: &Path) -> Result<AnchorFile> {
        let _lock = files::lock_folder(state, "state folder")?;
        Ok(AnchorFile { path: state.join("anchor"), file: None, sequence: 0, _lock })
    }

    /// Tells the folder from any copy of it, and stays the same when it is renamed or remounted.
    pub fn folder_identity(&self) -> Result<Seed> {
        let folder = files::parent(&self.path);
        let metadata = folder.metadata().map_err(failed("look at", folder))?;
        let born = metadata.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let facts = [metadata.ino().into(), born.unwrap_or_default().as_nanos()];
        let mut identity = Seed::default();
        identity
            .copy_from_slice(digest(&SHA256, facts.map(u128::to_le_bytes).as_flattened()).as_ref());
        Ok(identity)
    }
}

impl Anchor for AnchorFile {
    fn load(&mut self) -> Result<Option<Vec<u8>>> {
        if !self.path.try_exists().map_err(failed("look for", &self.path))? {
            return Ok(None);
        }
        let mut blocks = [0; 2 * BLOCK];
        let mut read = || {
            let file = File::options().read(true).write(true).open(&self.path)?;
            file.read_exact_at(&mut blocks, 0)?;
            // A killed process may have left its last value unsynced, and we are about to act on it.
            file.sync_data()?;
            Ok(file)
        };
        self.file = Some(read().map_err(failed("read the anchor", &self.path))?);
        let (sequence, value) = blocks.chunks(BLOCK).filter_map(decode).max().ok_or_else(|| {
            Error::Setup(format!("the anchor {} is damaged; restore it", self.path.display()))
        })?;
        self.sequence = sequence;
        Ok(Some(value))
    }

    fn save(&mut self, value: &[u8]) -> Result<()> {
        let Some(file) = &self.file else {
            files::create_whole(&self.path, &[encode(0, value)?, [0; BLOCK]].concat())?;
            return self.load().map(drop);
        };
        self.sequence += 1;
        file.write_all_at(&encode(self.sequence, value)?, self.sequence % 2 * BLOCK as u64)
            .and_then(|()| file.sync_data())
            .map_err(failed("write the anchor", &self.path))
    }
}

fn encode(sequence: u64, value: &[u8]) -> Result<[u8; BLOCK]> {
    let mut block = [0; BLOCK];
    let (checksum, body) = block.split_at_mut(SHA256_OUTPUT_LEN);
    let mut rest = &mut *body;
    borsh::to_writer(&mut rest, &(sequence, value))
        .map_err(|_| Error::Internal("the anchor's value is too long"))?;
    let unused = rest.len();
    checksum.copy_from_slice(digest(&SHA256, &body[..body.len() - unused]).as_ref());
    Ok(block)
}

fn decode(block: &[u8]) -> Option<(u64, Vec<u8>)> {
    let (checksum, body) = block.split_at(SHA256_OUTPUT_LEN);
    let mut rest = body;
    let entry = borsh::BorshDeserialize::deserialize(&mut rest).ok()?;
    (checksum == digest(&SHA256, &body[..body.len() - rest.len()]).as_ref()).then_some(entry)
}
