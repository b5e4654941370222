//! SQL over ordered keys: catalog, binder, planner, executor and sessions.
//!
//! A statement passes through `deadpan_syntax` (text to tree), `bind` (names and types), `plan`
//! (access paths and join order) and `exec` (streams of column batches). `session` wraps that in
//! PostgreSQL's transaction and protocol rules.
//!
//! # Leaks
//! None of its own. All storage, spills included, goes through `deadpan_kv`.
//!
//! # Driving a session
//! All futures are `Send` and need no runtime. Await each to its end, and use a [`Canceller`] to
//! stop one early. An `Err` from a [`Session`] has already had PostgreSQL's effect on the
//! transaction.
//!
//! ```no_run
//! # use deadpan_sql::{Session, Step, types::Result};
//! # async fn run(session: &mut Session) -> Result<()> {
//! let mut script = session.script("SELECT 1; SELECT 2").await?;
//! while let Some(mut portal) = session.next_statement(&mut script).await? {
//!     while let Step::Rows(batch) = session.step(&mut portal, usize::MAX).await? {
//!         println!("{} rows", batch.len());
//!     }
//! }
//! session.sync().await
//! # }
//! ```

mod backends;
mod bind;
mod catalog;
mod change;
mod copy;
mod engine;
mod error;
mod exec;
mod expr;
mod implication;
mod logical;
mod memory;
mod plan;
mod routines;
mod session;
mod settings;
mod stack;
mod statistics;
mod system;

pub use deadpan_syntax::MAX_STATEMENT_BYTES;
pub use deadpan_types as types;
pub use engine::{Engine, Environment, Sleep};
pub use error::{Notice, Severity, storage_error};
pub use logical::Field;
pub use session::{
    Canceller, Format, Formats, Named, Portal, Prepared, Script, Session, Status, Step, Tag,
};

/// The database's name.
pub const DATABASE: &str = "deadpan";
/// The name of the role that exists from creation.
pub const SUPERUSER: &str = "deadpan";
