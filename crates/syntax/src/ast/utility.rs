//! Statements that a session handles itself.

use super::*;

#[derive(Clone, Debug, PartialEq)]
pub enum Utility {
    /// `value` is `None` for `DEFAULT` and `RESET`.
    Set {
        name: String,
        value: Option<Vec<String>>,
        local: bool,
        reset: bool,
    },
    ResetAll,
    Show(String),
    Vacuum(Vec<Name>),
    Analyze(Vec<Name>),
    Declare(Declare),
    Fetch(Fetch),
    /// `None` for `ALL`, here and in `Deallocate`.
    Close(Option<String>),
    Prepare(Prepare),
    Execute {
        name: String,
        arguments: Vec<Expr>,
    },
    Deallocate(Option<String>),
    Discard(Discard),
    Lock {
        tables: Vec<Name>,
        mode: TableLock,
        no_wait: bool,
    },
    Unlisten,
    Checkpoint,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Declare {
    pub name: String,
    pub scroll: bool,
    pub hold: bool,
    pub query: Box<Query>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fetch {
    pub cursor: String,
    pub movement: Movement,
    pub is_move: bool,
}

/// Negative numbers go backward, or for `Absolute` count from the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Movement {
    /// Every row on the way.
    By(i64),
    Relative(i64),
    Absolute(i64),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Prepare {
    pub name: String,
    pub types: Vec<TypeName>,
    pub statement: Box<Statement>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Discard {
    All,
    Plans,
    Sequences,
    Temporary,
}

/// PostgreSQL's eight table locks, by whom they keep out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableLock {
    /// `ACCESS SHARE`.
    Read,
    /// `ROW SHARE` and `ROW EXCLUSIVE`.
    Write,
    Exclusive,
}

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExplainOptions {
    pub analyze: bool,
    pub costs: bool,
    pub verbose: bool,
    pub timing: bool,
    pub summary: bool,
}
