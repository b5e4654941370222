//! Why an operation failed.

use deadpan_pager::{Error as Storage, Full};

use crate::{MAX_KEY, MAX_VALUE};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// What the statement wants to write changed after its snapshot. Call
    /// [`Txn::restart_statement`](crate::Txn::restart_statement) and run it again.
    #[error("could not serialize access due to concurrent update")]
    Conflict,
    #[error("could not serialize access due to concurrent update")]
    Serialization,
    #[error("deadlock detected")]
    Deadlock,
    /// From [`Wait::Fail`](crate::Wait::Fail), or because the lock timer fired.
    #[error("could not obtain lock")]
    LockUnavailable,
    /// The index of the [`Write::Insert`](crate::Write::Insert) whose key exists.
    #[error("duplicate key")]
    Duplicate(usize),
    #[error("snapshot too old: it outlived the memory for old versions")]
    SnapshotTooOld,
    #[error("a key of {0} bytes is longer than the limit of {MAX_KEY}")]
    KeyTooLong(usize),
    #[error("a row of {0} bytes is longer than the limit of {MAX_VALUE}")]
    ValueTooLong(usize),
    #[error("one transaction can rewrite at most {0} existing tables and indexes")]
    TooManyTrees(usize),
    #[error("the database is as large as --memory allows; delete rows or raise --memory")]
    Full,
    #[error("{0}")]
    DiskFull(String),
    /// The store returned something altered, missing, misplaced or stale.
    #[error("{0}")]
    Corrupt(String),
    #[error("{0}")]
    Io(String),
    #[error("{0}")]
    Internal(String),
    #[error("the database is shut down")]
    Closed,
    /// The database cannot be opened as asked.
    #[error("{0}")]
    Setup(String),
}

impl From<Storage> for Error {
    fn from(error: Storage) -> Error {
        match error {
            Storage::Corrupt(_) => Error::Corrupt(error.to_string()),
            Storage::DiskFull(_) => Error::DiskFull(error.to_string()),
            Storage::Io(message) => Error::Io(message),
            Storage::Internal(_) => Error::Internal(error.to_string()),
            Storage::Setup(message) => Error::Setup(message),
            Storage::Closed => Error::Closed,
        }
    }
}

impl From<Full> for Error {
    fn from(_: Full) -> Error {
        Error::Full
    }
}
