//! Why storage failed. Each of these stops service.

use std::{io, path::Path};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The store returned something altered, missing, misplaced or stale.
    #[error(
        "the store is damaged, out of date or another database's: {0}; \
         put its true contents back and start again"
    )]
    Corrupt(String),
    #[error("the disk is full: {0}; free some space and start again, nothing committed is lost")]
    DiskFull(String),
    #[error("{0}")]
    Io(String),
    /// The database cannot be opened as asked.
    #[error("{0}")]
    Setup(String),
    #[error("internal error: {0}")]
    Internal(&'static str),
    #[error("the database is shut down")]
    Closed,
}

/// For `map_err`: names what was being done to which file.
pub(crate) fn failed<'a>(action: &'a str, path: &'a Path) -> impl FnOnce(io::Error) -> Error + 'a {
    move |cause| {
        let message = format!("cannot {action} {}: {cause}", path.display());
        match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Error::DiskFull(message),
            _ => Error::Io(message),
        }
    }
}
