//! Durable file creation and folder locks.

use std::{
    fs::{DirBuilder, File, TryLockError},
    io::Write,
    os::unix::fs::DirBuilderExt,
    path::Path,
};

use crate::{Error, Result, error::failed};

/// Makes the entries of `path`'s folder durable.
pub(crate) fn sync_parent(path: &Path) -> Result<()> {
    File::open(parent(path))
        .and_then(|folder| folder.sync_all())
        .map_err(failed("sync the folder of", path))
}

pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Creates `path` with mode 0600, whole or not at all, and never over another file.
pub(crate) fn create_whole(path: &Path, contents: &[u8]) -> Result<()> {
    let create = || {
        let mut file = tempfile::NamedTempFile::new_in(parent(path))?;
        file.write_all(contents)?;
        file.as_file().sync_all()?;
        file.persist_noclobber(path).map(drop).map_err(|failure| failure.error)
    };
    create().map_err(failed("create", path))?;
    sync_parent(path)
}

pub(crate) struct FolderLock(File);

impl Drop for FolderLock {
    /// Closing is not enough: a child process between fork and exec shares the lock.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// Creates the folder if it is missing, and holds it against other processes.
pub(crate) fn lock_folder(path: &Path, role: &str) -> Result<FolderLock> {
    if !path.is_dir() {
        let created = DirBuilder::new().recursive(true).mode(0o700).create(path);
        created.map_err(failed("create the folder", path))?;
        sync_parent(path)?;
    }
    let folder = File::open(path).map_err(failed("open", path))?;
    match folder.try_lock() {
        Ok(()) => Ok(FolderLock(folder)),
        Err(TryLockError::WouldBlock) => Err(Error::Setup(format!(
            "the {role} {} is in use; stop the other Deadpan process, or connect to it instead",
            path.display()
        ))),
        Err(TryLockError::Error(cause)) => Err(failed("lock", path)(cause)),
    }
}
