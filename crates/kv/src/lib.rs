//! Ordered keys and transactions over the pager. (Signatures only: the bodies land shortly.)
//!
//! Every future here is `Send`, needs no particular runtime, and may be dropped at any await point
//! (cancel, statement timeout); afterwards roll the transaction back, whole or to a savepoint.
#![allow(unused_variables, clippy::todo)]

use std::{future::Future, ops::Bound, path::PathBuf, pin::Pin, sync::Arc, time::Duration};

pub use bytes::Bytes;

/// The longest key. Longer ones get `Error::KeyTooLong`.
pub const MAX_KEY: usize = 400;
/// The longest value. Longer ones get `Error::ValueTooLong`.
pub const MAX_VALUE: usize = 128 << 20;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// What this statement wants to write changed after its snapshot. Call `Txn::restart_statement`
    /// and run it again. Never shown to a client.
    #[error("could not serialize access due to concurrent update")]
    Conflict,
    /// 40001.
    #[error("could not serialize access due to concurrent update")]
    Serialization,
    /// 40P01.
    #[error("deadlock detected")]
    Deadlock,
    /// 55P03, from `Wait::Fail` or when the lock timer fires.
    #[error("could not obtain lock")]
    LockUnavailable,
    /// 23505. The index of the `Write::Insert` whose key exists.
    #[error("duplicate key")]
    Duplicate(usize),
    /// 72000.
    #[error("snapshot too old")]
    SnapshotTooOld,
    /// 54000.
    #[error("key too long")]
    KeyTooLong(usize),
    /// 54000.
    #[error("value too long")]
    ValueTooLong(usize),
    /// 53200: the database is as large as `--memory` allows.
    #[error("out of memory")]
    Full,
    /// 53100: the store's disk is full.
    #[error("{0}")]
    DiskFull(String),
    /// XX001.
    #[error("{0}")]
    Corrupt(String),
    /// 58030.
    #[error("{0}")]
    Io(String),
    /// 57P01: the database has been closed.
    #[error("the database is shut down")]
    Closed,
    /// At open only: wrong key, store in use, unusable option and so on. Names cause and remedy.
    #[error("{0}")]
    Setup(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    Adaptive { hold: Duration },
    Fixed { tick: Duration, batch: u32 },
}

impl Pace {
    pub const DEFAULT_HOLD: Duration = Duration::from_secs(10);
    pub const DEFAULT_TICK: Duration = Duration::from_millis(2);
    pub const DEFAULT_BATCH: u32 = 16;
}

#[derive(Clone, Debug)]
pub struct Options {
    pub state: PathBuf,
    /// `key` in the state folder if `None`.
    pub key: Option<PathBuf>,
    pub store: PathBuf,
    /// Bytes.
    pub memory: u64,
    pub pace: Pace,
    /// Bytes; zero to grow from empty.
    pub capacity: u64,
}

impl Default for Options {
    fn default() -> Self { todo!() }
}

/// What the current gear costs in a day, for `serve` to print under a fixed pace.
#[derive(Clone, Copy, Debug)]
pub struct DailyCost { pub bytes_read: u64, pub bytes_written: u64, pub requests: u64 }

/// An open database. Clones share it; the last drop closes it.
#[derive(Clone)]
pub struct Kv(());

impl Kv {
    /// Creates or recovers the database, and starts its tick thread. Blocks.
    pub fn open(options: &Options) -> Result<Kv> { todo!() }
    /// Finishes queued commits, checkpoints and stops. Blocks. Later calls get `Error::Closed`.
    pub fn close(&self) -> Result<()> { todo!() }
    /// Resolves when service has stopped (tampering, failed fsync, full disk, or `close`).
    pub async fn stopped(&self) -> Error { todo!() }
    /// Must be called for every client statement, even `SELECT 1`: wakes a sleeping database.
    pub fn wake(&self) { todo!() }
    pub fn pace(&self) -> Pace { todo!() }
    pub fn daily_cost(&self) -> DailyCost { todo!() }
    /// The share of `--memory` for all operators, batches in flight and catalog caches together.
    pub fn work_memory(&self) -> usize { todo!() }
    pub fn begin(&self, isolation: Isolation) -> Txn { todo!() }
    /// A private, temporary byte stream in pages, for spilling. Its pages are freed on drop.
    pub fn scratch(&self) -> ScratchWriter { todo!() }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isolation { ReadCommitted, RepeatableRead, Serializable }

/// One ordered map. A table's row tree and its index trees share `table`, the unit of table locks.
/// Both numbers are stable until the tree is dropped; store them in the catalog.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Tree { pub root: u32, pub table: u32 }

impl Tree {
    /// Exists from creation, empty.
    pub const CATALOG: Tree = Tree { root: 0, table: 0 };
}

/// Which of a row's columns were read or changed, so that validation ignores the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Columns(u64);

impl Columns {
    pub const ALL: Columns = Columns(u64::MAX);
    pub fn of(positions: impl IntoIterator<Item = usize>) -> Columns { todo!() }
}

#[derive(Clone, Debug)]
pub enum Write {
    /// Fails with `Error::Duplicate` if the key exists (own earlier writes and this batch included).
    Insert { key: Bytes, value: Bytes },
    /// Creates or replaces, without reading.
    Put { key: Bytes, value: Bytes, changed: Columns },
    Delete { key: Bytes },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockMode { Shared, Exclusive }

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait { Block, Fail, Skip }

pub type Timer = Arc<dyn Fn() -> Pin<Box<dyn Future<Output = ()> + Send>> + Send + Sync>;

/// Rolls back on drop. Clones are handles on the same transaction; await one write at a time.
#[derive(Clone)]
pub struct Txn(());
pub struct Savepoint(());

impl Txn {
    /// Allowed until the first statement.
    pub fn set_isolation(&self, isolation: Isolation) { todo!() }
    /// `lock_timeout`: each lock wait calls the timer and fails when that future resolves.
    pub fn set_lock_timer(&self, timer: Option<Timer>) { todo!() }
    /// Starts a statement: takes the snapshot (or moves it forward, as the level allows), and returns
    /// the statement's view: the snapshot plus earlier statements' writes, never its own.
    pub fn statement(&self) -> Result<View> { todo!() }
    /// After `Error::Conflict`: undoes the statement's reads and writes, keeps its locks, moves the
    /// snapshot to now, and returns the new view. `Error::Serialization` if the snapshot cannot move.
    pub fn restart_statement(&self) -> Result<View> { todo!() }
    /// A view that includes the running statement's writes so far (ON CONFLICT, foreign keys).
    pub fn latest(&self) -> View { todo!() }
    /// Locks each key exclusively, waiting if need be, takes the table's shared lock, and buffers the
    /// writes in order. Any number of calls and any total size: past its memory share the transaction
    /// takes the table's write lock and continues in fresh pages, fastest with ascending keys.
    pub async fn write(&self, tree: Tree, writes: Vec<Write>) -> Result<()> { todo!() }
    /// Row locks (FOR UPDATE, FOR SHARE). Says for each key whether it was locked (`Wait::Skip`).
    /// `Error::Conflict` if one changed after the snapshot.
    pub async fn lock_rows(&self, tree: Tree, keys: &[Bytes], mode: LockMode, wait: Wait) -> Result<Vec<bool>> { todo!() }
    /// `Exclusive` is for DDL on the table: it waits for and keeps out writers (readers need no lock),
    /// and gives `Error::Conflict` if the table changed after the snapshot. Once it commits, writers
    /// with older snapshots get `Error::Conflict`, so they replan.
    pub async fn lock_table(&self, table: u32, mode: LockMode) -> Result<()> { todo!() }
    /// A new empty tree, in the given table or (`None`) as a new table of its own.
    pub fn create_tree(&self, table: Option<u32>) -> Result<Tree> { todo!() }
    /// Takes the table's exclusive lock and frees the tree's pages at commit.
    pub async fn drop_tree(&self, tree: Tree) -> Result<()> { todo!() }
    /// Takes the table's exclusive lock and empties the tree.
    pub async fn clear_tree(&self, tree: Tree) -> Result<()> { todo!() }
    pub fn savepoint(&self) -> Savepoint { todo!() }
    /// Undoes writes and releases locks since. The savepoint stays usable; drop it to release it.
    pub fn rollback_to(&self, savepoint: &Savepoint) { todo!() }
    /// Validates, releases locks, and resolves once all that it wrote or saw is durable.
    pub async fn commit(self) -> Result<()> { todo!() }
    /// Releases locks at once, and resolves once all that it saw is durable.
    pub async fn rollback(self) -> Result<()> { todo!() }
}

/// An immutable picture of the database. Cheap to clone. Reads are recorded for validation.
#[derive(Clone)]
pub struct View(());

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction { Forward, Backward }

#[derive(Clone, Debug)]
pub struct KeyRange { pub start: Bound<Bytes>, pub end: Bound<Bytes> }

impl KeyRange {
    pub const ALL: KeyRange = KeyRange { start: Bound::Unbounded, end: Bound::Unbounded };
    pub fn prefix(prefix: Bytes) -> KeyRange { todo!() }
}

/// Keys with their values, in one buffer.
#[derive(Default)]
pub struct Entries(());

impl Entries {
    pub fn len(&self) -> usize { todo!() }
    pub fn is_empty(&self) -> bool { todo!() }
    pub fn key(&self, i: usize) -> &[u8] { todo!() }
    pub fn value(&self, i: usize) -> &[u8] { todo!() }
    /// The index of the requested key or range that entry `i` answers.
    pub fn source(&self, i: usize) -> usize { todo!() }
}

impl View {
    /// Equal for views that see the same `Tree::CATALOG`; `None` once this transaction has changed it.
    pub fn catalog_version(&self) -> Option<u64> { todo!() }
    /// The same picture, with reads left out of validation (loading the catalog, seeding a row id).
    pub fn untracked(&self) -> View { todo!() }
    /// The keys that exist, in request order. All are fetched together: one tick per uncached level.
    pub async fn get<K: AsRef<[u8]> + Sync>(&self, tree: Tree, keys: &[K], columns: Columns) -> Result<Entries> { todo!() }
    /// Reads the ranges one after another, each in `direction`, fetching ahead across all of them.
    pub fn scan(&self, tree: Tree, ranges: Vec<KeyRange>, direction: Direction, columns: Columns) -> Cursor { todo!() }
    /// A rough row count for the planner, from one root-to-leaf descent. Not recorded as a read.
    pub async fn estimate(&self, tree: Tree) -> Result<u64> { todo!() }
}

pub struct Cursor(());

impl Cursor {
    /// Up to `rows` entries (fewer past about 256 KiB); empty only at the end. Read-ahead follows
    /// `rows`, and only what was returned counts as read, so ask for few under a small LIMIT.
    pub async fn next(&mut self, rows: usize) -> Result<Entries> { todo!() }
}

pub struct ScratchWriter(());
pub struct ScratchReader(());

impl ScratchWriter {
    pub async fn write(&mut self, bytes: &[u8]) -> Result<()> { todo!() }
    pub async fn finish(self) -> Result<ScratchReader> { todo!() }
}

impl ScratchReader {
    /// Appends the next `len` bytes to `out` (fewer at the end) and returns how many. Reads ahead by
    /// about as much again.
    pub async fn read(&mut self, len: usize, out: &mut Vec<u8>) -> Result<usize> { todo!() }
    pub fn rewind(&mut self) { todo!() }
}
