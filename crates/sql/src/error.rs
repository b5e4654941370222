//! Notices, and the errors of lower layers as SQL errors.

use deadpan_kv as kv;
use deadpan_syntax as syntax;
use deadpan_types::{Error, Result, SqlState, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Notice,
    Warning,
}

/// A message for the client that is not an error.
#[derive(Clone, Debug)]
pub struct Notice {
    pub severity: Severity,
    pub code: &'static str,
    pub message: String,
    pub detail: Option<String>,
}

impl Notice {
    pub(crate) fn new(severity: Severity, error: &Error) -> Notice {
        Notice {
            severity,
            code: error.code.as_str(),
            message: error.message.clone(),
            detail: error.detail.clone(),
        }
    }
}

const CONFLICT: &str = "could not serialize access due to concurrent update";

/// Whether running the statement again on a newer snapshot may cure the error.
pub fn is_conflict(error: &Error) -> bool {
    error.code == SqlState::SERIALIZATION_FAILURE && error.message == CONFLICT
}

/// Whether running the whole transaction again may cure the error.
pub fn is_transient(error: &Error) -> bool {
    error.code == SqlState::SERIALIZATION_FAILURE || error.code == SqlState::DEADLOCK_DETECTED
}

/// Gives a storage error its SQLSTATE.
pub fn storage_error(error: kv::Error) -> Error {
    use kv::Error::*;
    match error {
        Conflict => Error::new(SqlState::SERIALIZATION_FAILURE, CONFLICT),
        Serialization => error!(
            SERIALIZATION_FAILURE,
            "could not serialize access due to a concurrent transaction"
        )
        .with_hint("The transaction might succeed if retried."),
        Deadlock => error!(DEADLOCK_DETECTED, "deadlock detected"),
        LockUnavailable => error!(LOCK_NOT_AVAILABLE, "canceling statement due to lock timeout"),
        Duplicate(_) => error!(UNIQUE_VIOLATION, "duplicate key"),
        SnapshotTooOld => error!(SNAPSHOT_TOO_OLD, "snapshot too old"),
        KeyTooLong(size) => {
            error!(PROGRAM_LIMIT_EXCEEDED, "index row size {size} exceeds maximum {}", kv::MAX_KEY)
        }
        ValueTooLong(size) => {
            error!(PROGRAM_LIMIT_EXCEEDED, "row size {size} exceeds maximum {}", kv::MAX_VALUE)
        }
        TooManyTrees(_) => error!(PROGRAM_LIMIT_EXCEEDED, "{error}"),
        Full => error!(OUT_OF_MEMORY, "the database is as large as its memory allows")
            .with_hint("Delete rows, a few thousand at a time, or restart with a larger --memory."),
        DiskFull(message) => Error::new(SqlState::DISK_FULL, message),
        Corrupt(message) => Error::new(SqlState::DATA_CORRUPTED, message),
        Io(message) | Setup(message) => Error::new(SqlState::IO_ERROR, message),
        Internal(message) => Error::new(SqlState::INTERNAL_ERROR, message),
        Closed => error!(ADMIN_SHUTDOWN, "the database is shut down"),
    }
}

pub fn too_deep() -> Error {
    error!(STATEMENT_TOO_COMPLEX, "statement is nested more than {} levels deep", syntax::MAX_DEPTH)
}

/// Parses a client's text, and says where a syntax error is.
pub fn parse(sql: &str) -> Result<Vec<syntax::Result<syntax::ast::Statement>>> {
    let parsed = syntax::parse(sql);
    let position = parsed.as_ref().err().and_then(|error| syntax::locate(sql, error));
    parsed.sql().map_err(|mut error| {
        error.position = position.map(|offset| offset as u32 + 1);
        in_characters(error, sql)
    })
}

/// Turns a position in bytes of the text into the one that clients expect.
pub fn in_characters(mut error: Error, sql: &str) -> Error {
    if let Some(before) = error.position.and_then(|position| sql.get(..position as usize - 1)) {
        error.position = Some(before.chars().count() as u32 + 1);
    }
    error
}

/// Converts the result of a lower layer.
pub trait IntoSql<T> {
    fn sql(self) -> Result<T>;
}

impl<T> IntoSql<T> for kv::Result<T> {
    fn sql(self) -> Result<T> {
        self.map_err(storage_error)
    }
}

impl<T> IntoSql<T> for syntax::Result<T> {
    fn sql(self) -> Result<T> {
        self.map_err(|error| match error {
            syntax::Error::Syntax(message) => Error::new(SqlState::SYNTAX_ERROR, message),
            syntax::Error::Unsupported(feature) => Error::unsupported(feature),
            syntax::Error::TooDeep => too_deep(),
            syntax::Error::TooLong => error!(
                PROGRAM_LIMIT_EXCEEDED,
                "statement is longer than {} bytes or {} tokens",
                syntax::MAX_STATEMENT_BYTES,
                syntax::MAX_TOKENS
            ),
        })
    }
}
