//! Statements on their way through a session, and what running them gives.

use std::{fmt, sync::Arc};

use bytes::Bytes;
use deadpan_kv::View;
use deadpan_syntax::ast::Statement;
use deadpan_types::{Batch, Type, Value};
use parking_lot::Mutex;

use super::{Session, cursor::Fetching, tape::Tape};
use crate::{
    Field, Sleep,
    exec::{Events, Inbox},
    plan::Compiled,
};

/// A command tag. It displays as PostgreSQL's does: `INSERT 0 1`, `SELECT 3`, `CREATE TABLE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag {
    pub command: &'static str,
    pub rows: Option<u64>,
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.command, self.rows) {
            ("INSERT", Some(rows)) => write!(f, "INSERT 0 {rows}"),
            (command, Some(rows)) => write!(f, "{command} {rows}"),
            (command, None) => f.write_str(command),
        }
    }
}

pub enum Step {
    /// Never empty, and never more rows than were asked for.
    Rows(Batch),
    /// Pass the data to `Session::copy_data`, then step again; or give up with `Session::fail`.
    CopyIn {
        columns: usize,
        binary: bool,
    },
    /// `CopyData` steps follow.
    CopyOut {
        columns: usize,
        binary: bool,
    },
    /// Whole messages, as a rule one for each row. Message `i` ends at `ends[i]`.
    CopyData {
        data: Bytes,
        ends: Vec<usize>,
    },
    Done(Tag),
    /// The prepared text held no statement.
    Empty,
}

/// The statements of a simple query that have yet to run.
pub struct Script {
    pub(super) statements: std::vec::IntoIter<deadpan_syntax::Result<Statement>>,
    /// For the positions of errors. Empty if every character of the text is one byte.
    pub(super) text: String,
}

impl Script {
    pub fn is_empty(&self) -> bool {
        self.statements.len() == 0
    }
}

/// A statement that is planned once, and again only when the catalog or a table's size changes.
#[derive(Clone)]
pub struct Prepared(pub(super) Arc<PreparedStatement>);

pub(super) struct PreparedStatement {
    pub statement: Option<Statement>,
    pub parameters: Vec<Type>,
    pub fields: Option<Arc<[Field]>>,
    pub compiled: Mutex<Option<Arc<Compiled>>>,
}

impl Prepared {
    pub fn parameters(&self) -> &[Type] {
        &self.0.parameters
    }

    /// `None` if it returns no rows.
    pub fn columns(&self) -> Option<&Arc<[Field]>> {
        self.0.fields.as_ref()
    }

    pub(super) fn statement(&self) -> Option<&Statement> {
        self.0.statement.as_ref()
    }
}

/// A statement with its arguments, perhaps partly run. It dies with its transaction.
pub struct Portal {
    /// How the client wants the columns.
    pub formats: Formats,
    pub(super) prepared: Prepared,
    pub(super) arguments: Arc<[Value]>,
    /// The transaction that it needs; `None` once it has ended that itself.
    pub(super) transaction: Option<u64>,
    pub(super) sync_follows: bool,
    /// The view to start on, if the statement has one already.
    pub(super) view: Option<View>,
    pub(super) stage: Stage,
    pub(super) tag: Tag,
    /// Rows beyond the last step's limit.
    pub(super) unsent: Option<Batch>,
    pub(super) inbox: Option<Arc<Mutex<Inbox>>>,
    pub(super) timeout: Option<Sleep>,
    /// Whether the client has seen anything that a second attempt could contradict.
    pub(super) seen: bool,
    pub(super) retries: u32,
    /// The last row handed over, from 1; one more once the end has been met.
    pub(super) position: u64,
    pub(super) scrolls: bool,
    /// Whether it outlives a commit.
    pub(super) holds: bool,
    /// How many statements had started in its transaction before it was made.
    pub(super) made_after: u64,
}

pub(super) enum Stage {
    Bound,
    /// Admitted, and due to start or to start again.
    Starting,
    Running(Events),
    Fetching(Fetching),
    Stored(Box<Tape>),
    Finished,
    Failed,
}

impl Session {
    pub(super) fn new_portal(&mut self, prepared: Prepared, arguments: Arc<[Value]>) -> Portal {
        Portal {
            formats: Formats::TEXT,
            prepared,
            arguments,
            transaction: Some(self.transaction_number),
            sync_follows: false,
            view: None,
            stage: Stage::Bound,
            tag: Tag { command: "", rows: None },
            unsent: None,
            inbox: None,
            timeout: None,
            seen: false,
            retries: 0,
            position: 0,
            scrolls: false,
            holds: false,
            made_after: self.transaction().statements,
        }
    }
}

impl Portal {
    pub fn columns(&self) -> Option<&Arc<[Field]>> {
        self.prepared.columns()
    }

    pub(super) fn abandon(&mut self) {
        (self.stage, self.view, self.unsent, self.inbox) = (Stage::Failed, None, None, None);
    }
}

/// How a value travels.
#[derive(Clone, Copy)]
pub enum Format {
    Text = 0,
    Binary = 1,
}

pub enum Formats {
    All(Format),
    Each(Vec<Format>),
}

impl Formats {
    pub const TEXT: Formats = Formats::All(Format::Text);

    pub fn get(&self, index: usize) -> Format {
        match self {
            Formats::All(format) => *format,
            Formats::Each(formats) => formats[index],
        }
    }
}
