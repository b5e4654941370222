//! Transactions: snapshot reads, locked writes, and validation at commit.
//!
//! A serializable transaction takes effect at its commit, because all its reads are checked to
//! still hold then. One that wrote nothing takes effect at its snapshot. The same check lets a
//! transaction move its snapshot forward instead of aborting.

mod advisory;
mod catalog;
mod commit;
mod cursor;
mod draft;
mod locking;
mod lookup;
mod reads;
mod sample;
mod view;
mod write;

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use parking_lot::{Mutex, MutexGuard};

pub use self::{
    advisory::Owner,
    catalog::CatalogMark,
    cursor::Cursor,
    locking::{LockMode, Timer, Wait},
    lookup::Lookup,
    sample::Sample,
    view::View,
    write::Write,
};
use self::{draft::Draft, reads::Reads};
use crate::{
    Columns, Error, Result, Tree,
    keys::Interval,
    shared::{Db, Mode, Resource, Snapshot, Time, TxnId},
    tree::Reader,
};

/// A writer with more reads than this moves its snapshot only when it must.
const EAGER_READS: usize = 256;
const LOCK_BYTES: usize = 192;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isolation {
    ReadCommitted,
    RepeatableRead,
    Serializable,
}

/// Clones are handles on the same transaction; await one write at a time. It rolls back when the
/// last handle is dropped.
#[derive(Clone)]
pub struct Txn(Arc<Handle>);

/// Ends the transaction when dropped, which a [`View`] does not delay.
struct Handle(Arc<Inner>);

struct Inner {
    db: Arc<Db>,
    id: TxnId,
    /// The newest of the pager's commits that this transaction has seen anything of.
    seen: AtomicU64,
    /// Taken before the core.
    state: Mutex<State>,
}

struct State {
    isolation: Isolation,
    snapshot: Option<Arc<Snapshot>>,
    draft: Arc<Draft>,
    /// The draft as the running statement found it.
    before_statement: Arc<Draft>,
    reads: Reads,
    /// In the order taken.
    locks: Vec<(Resource, Mode)>,
    /// The tables among them that stand in for row locks.
    whole_tables: Vec<(u32, Mode)>,
    timer: Option<Timer>,
    /// Bytes that the cache has given up for this transaction.
    borrowed: usize,
    /// Whether the next statement should see what the last holder of a lock committed.
    wants_newest: bool,
    ended: bool,
}

pub struct Savepoint {
    draft: Arc<Draft>,
    locks: usize,
}

impl Txn {
    pub(crate) fn begin(db: Arc<Db>, id: TxnId, isolation: Isolation) -> Txn {
        let draft = Arc::<Draft>::default();
        let state = Mutex::new(State {
            isolation,
            snapshot: None,
            before_statement: draft.clone(),
            draft,
            reads: Reads::default(),
            locks: Vec::new(),
            whole_tables: Vec::new(),
            timer: None,
            borrowed: 0,
            wants_newest: false,
            ended: false,
        });

        Txn(Arc::new(Handle(Arc::new(Inner { db, id, seen: AtomicU64::new(0), state }))))
    }

    /// Allowed until the first statement.
    pub fn set_isolation(&self, isolation: Isolation) {
        self.state().isolation = isolation;
    }

    /// Each lock wait calls the timer, and fails when that future resolves.
    pub fn set_lock_timer(&self, timer: Option<Timer>) {
        self.state().timer = timer;
    }

    /// Starts a statement. Its view is the snapshot, moved forward if the level allows, with the
    /// writes of earlier statements but never its own.
    pub fn statement(&self) -> Result<View> {
        self.db().pager.check()?;
        let mut state = self.state();
        if state.ended {
            return Err(Error::Closed);
        }
        state.reads.end_statement();
        state.before_statement = state.draft.clone();
        // A writer that reads stale rows is bound to fail, so it reads the newest that it can.
        let writer = !state.draft.is_empty();
        let eager =
            std::mem::take(&mut state.wants_newest) || writer && state.reads.len() <= EAGER_READS;
        let forked = state.draft.trees.values().any(|tree| tree.fork.is_some());
        if state.isolation == Isolation::ReadCommitted || eager || forked {
            self.try_advance(&mut state);
        }
        Ok(self.view(&mut state))
    }

    /// After [`Error::Conflict`]: undoes the statement's reads and writes, keeps its locks, moves
    /// the snapshot to now, and returns the new view.
    pub fn restart_statement(&self) -> Result<View> {
        let mut state = self.state();
        state.reads.forget_statement();
        state.draft = state.before_statement.clone();
        self.inner().account(&mut state);
        if self.try_advance(&mut state) {
            Ok(self.view(&mut state))
        } else {
            Err(Error::Serialization)
        }
    }

    pub fn has_snapshot(&self) -> bool {
        self.state().snapshot.is_some()
    }

    /// Lets the next statement take the first snapshot. Nothing may rely on the present one.
    pub fn forget_snapshot(&self) {
        self.state().snapshot = None;
    }

    /// A view that includes the running statement's writes so far.
    pub fn latest(&self) -> View {
        self.view(&mut self.state())
    }

    /// Like [`Txn::latest`], but with every commit so far, whatever the snapshot. Its reads are not
    /// validated, so only locks keep them true.
    pub fn current(&self) -> View {
        let now = self.db().snapshot(&mut self.db().core.lock());
        View::new(self.inner().clone(), now, self.state().draft.clone(), Isolation::ReadCommitted)
    }

    /// Call before an error tells the client whether a key exists now. A serializable transaction's
    /// other reads must agree with that.
    pub fn reveal(&self, tree: Tree, key: &[u8]) -> Result<()> {
        let mut state = self.state();
        if state.isolation == Isolation::Serializable {
            if !self.try_advance(&mut state) {
                return Err(Error::Serialization);
            }
            let now = self.snapshot(&mut state);
            state.reads.note(tree, Interval::point(key), Columns::of([]), &now);
        }
        Ok(())
    }

    pub fn savepoint(&self) -> Savepoint {
        let state = self.state();
        Savepoint { draft: state.draft.clone(), locks: state.locks.len() }
    }

    /// Undoes later writes and releases later locks. The savepoint stays usable.
    pub fn rollback_to(&self, savepoint: &Savepoint) {
        let mut state = self.state();
        state.draft = savepoint.draft.clone();
        state.before_statement = savepoint.draft.clone();
        self.inner().release_locks(&mut state, savepoint.locks);
    }

    /// Releases locks at once, and resolves once all that the transaction saw is durable.
    pub async fn rollback(self) -> Result<()> {
        self.inner().end();
        Ok(self.db().pager.durable(self.inner().seen.load(Relaxed)).await?)
    }

    fn inner(&self) -> &Arc<Inner> {
        &self.0.0
    }

    fn db(&self) -> &Arc<Db> {
        &self.inner().db
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.inner().state.lock()
    }

    /// Takes the snapshot if there is none yet.
    fn snapshot(&self, state: &mut State) -> Arc<Snapshot> {
        let db = self.db();
        state.snapshot.get_or_insert_with(|| db.snapshot(&mut db.core.lock())).clone()
    }

    fn view(&self, state: &mut State) -> View {
        let snapshot = self.snapshot(state);
        self.inner().seen.fetch_max(snapshot.catalog.1, Relaxed);
        View::new(self.inner().clone(), snapshot, state.draft.clone(), state.isolation)
    }

    /// Moves the snapshot to now, if the level and the reads so far allow it.
    fn try_advance(&self, state: &mut State) -> bool {
        let db = self.db();
        if state.snapshot.as_ref().is_none_or(|old| old.time == db.now()) {
            return true;
        }
        let mut core = db.core.lock();
        if state.isolation == Isolation::RepeatableRead || !state.reads.hold(&core.changes) {
            return false;
        }
        let new = db.snapshot(&mut core);
        drop(core);
        state.reads.confirm(&new);
        state.snapshot = Some(new);
        true
    }
}

impl Inner {
    fn reader(&self, time: Time) -> Reader<'_> {
        Reader { db: &self.db, time, seen: &self.seen }
    }

    /// Borrows from the cache what the draft and the locks take. Returns that.
    fn account(&self, state: &mut State) -> usize {
        let bytes = state.draft.bytes() + state.locks.len() * LOCK_BYTES;
        let more = bytes.wrapping_sub(std::mem::replace(&mut state.borrowed, bytes));
        if more != 0 {
            self.db.drafted.fetch_add(more, Relaxed);
            self.db.pager.borrow_memory(more as isize);
        }
        bytes
    }

    fn release_locks(&self, state: &mut State, keep: usize) {
        if keep < state.locks.len() {
            let mut core = self.db.core.lock();
            for (resource, mode) in state.locks.drain(keep..) {
                if let Resource::Table(table) = resource {
                    state.whole_tables.retain(|held| *held != (table, mode));
                }
                core.locks.release(self.id, resource, mode);
            }
        }
        self.account(state);
    }

    fn end(&self) {
        let mut state = self.state.lock();
        if !std::mem::replace(&mut state.ended, true) {
            if !state.draft.is_empty() || !state.before_statement.is_empty() {
                state.draft = Arc::default();
                state.before_statement = state.draft.clone();
            }
            self.release_locks(&mut state, 0);
            (state.snapshot, state.reads) = (None, Reads::default());
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.0.end();
    }
}
