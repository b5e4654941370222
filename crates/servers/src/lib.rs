//! Temporary, real storage servers on 127.0.0.1, for tests and benchmarks. Each stops, and its files
//! go, when it is dropped or the process ends.

mod daemon;
mod redis;
mod relay;
mod seaweed;

use std::collections::BTreeMap;

use anyhow::Result;
pub use daemon::{Daemon, free_port};
pub use redis::{DURABLE, Redis};
pub use seaweed::Seaweed;

/// A server as its operator sees it. A database there is told apart by its `prefix`.
pub trait StoreServer: Send + Sync {
    /// For `--store`, with the login.
    fn url(&self, prefix: &str) -> String;

    /// The environment that a client needs.
    fn variables(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    fn daemons(&mut self) -> Vec<&mut Daemon>;

    /// Waits until it serves requests.
    fn await_ready(&self) -> Result<()>;

    /// The length of each of a database's objects, by name.
    fn objects(&self, prefix: &str) -> Result<BTreeMap<String, u64>>;

    /// Replaces or deletes an object behind the database's back.
    fn tamper(&self, prefix: &str, name: &str, contents: Option<Vec<u8>>) -> Result<()>;

    /// `kill -9`, for every process.
    fn kill(&mut self) {
        self.daemons().into_iter().for_each(Daemon::kill);
    }

    /// On the same ports and files.
    fn restart(&mut self) -> Result<()> {
        self.daemons().into_iter().try_for_each(Daemon::start)?;
        self.await_ready()
    }
}
