//! The stored forms of values. They carry no version: that of the database's format covers them.

pub mod key;
pub mod row;
pub(crate) mod value;

use crate::Error;

/// Says nothing of the bytes, which may be a user's data.
#[cold]
pub(crate) fn malformed() -> Error {
    error!(DATA_CORRUPTED, "a stored value is malformed")
}
