//! Deadpan as a library: a SQL database in your process, whose store learns neither the data nor
//! what is done with it.
//!
//! ```
//! use deadpan::{Database, Options};
//!
//! # let folder = tempfile::tempdir()?;
//! # let (trusted, untrusted) = (folder.path().join("state"), folder.path().join("store"));
//! let database = Database::open(&Options { state: trusted, store: untrusted, ..Options::default() })?;
//! let mut connection = database.connect();
//!
//! connection.run("CREATE TABLE visits (id int PRIMARY KEY, ward text, day date)")?;
//! connection.execute("INSERT INTO visits VALUES ($1, $2, $3)", &[&41, &"oncology", &"2025-03-04"])?;
//!
//! let row = connection.query_one("SELECT ward, day FROM visits WHERE id = $1", &[&41])?;
//! assert_eq!(row.get::<String>("ward")?, "oncology");
//! database.close()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Every call blocks. A commit is durable when its call returns. Give each thread its own
//! [`Connection`]: their commits share ticks, so throughput grows with their number.

mod connection;
mod convert;
mod database;
mod handler;
mod row;

pub use connection::{Connection, Statement, ToStatement, Transaction};
pub use convert::{FromSql, ToSql};
pub use database::Database;
pub use deadpan_kv::{Gear, Options, Overrides, Pace, SchemeKind};
pub use deadpan_sql::{Canceller, Field, Notice, Severity, Status, Tag};
pub use deadpan_types::{
    Context, Error, Interval, Numeric, Result, SqlState, Type, Value, ValueRef,
};
pub use handler::Handler;
pub use row::{ColumnIndex, Row};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct Guide;
