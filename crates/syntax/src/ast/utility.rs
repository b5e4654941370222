//! Statements that a session handles itself.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Transaction {
    /// `start` is true for the spelling `START TRANSACTION`.
    Begin {
        modes: Vec<Mode>,
        start: bool,
    },
    Commit {
        chain: bool,
    },
    Rollback {
        chain: bool,
    },
    Savepoint(String),
    Release(String),
    RollbackTo(String),
    SetModes(Vec<Mode>),
    SetDefaultModes(Vec<Mode>),
}

/// A transaction mode, as the setting that it stands for, such as `transaction_isolation`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mode {
    pub setting: String,
    pub value: String,
}
