//! Takes a transaction's locks, and waits for them.

use std::{future::poll_fn, pin::Pin, sync::Arc, task::Poll};

use bytes::Bytes;

use super::{State, Txn};
use crate::{
    Error, Result, Tree,
    shared::{Locks, Mode, Reach, Resource},
};

/// So many locks on keys' presence are never traded for one on their table.
const FEW_KEYS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockMode {
    Shared,
    Exclusive,
}

impl From<LockMode> for Mode {
    fn from(mode: LockMode) -> Mode {
        match mode {
            LockMode::Shared => Mode::Shared,
            LockMode::Exclusive => Mode::Exclusive,
        }
    }
}

/// What to do about a row that someone else has locked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    Block,
    Fail,
    Skip,
}

pub type Timer = Arc<dyn Fn() -> Pin<Box<dyn Future<Output = ()> + Send>> + Send + Sync>;

/// Leaves the lock's queue, also when the wait is cancelled.
struct Queued<'a>(&'a Txn);

impl Drop for Queued<'_> {
    fn drop(&mut self) {
        self.0.db().core.lock().locks.stop_waiting(self.0.inner().id);
    }
}

impl Txn {
    /// `Exclusive` is for changing a table's definition. It keeps writers out, and conflicts with
    /// any change since the snapshot. `Shared` conflicts with a change of definition.
    pub async fn lock_table(&self, table: u32, mode: LockMode) -> Result<()> {
        self.take(Resource::Table(table), mode.into(), false).await?;
        let reach = if mode == LockMode::Shared { Reach::Definition } else { Reach::SomeRows };
        let time = self.snapshot(&mut self.state()).time;
        let changed = self.db().core.lock().changes.table_since(table, reach, time);
        if changed { Err(Error::Conflict) } else { Ok(()) }
    }

    /// Says for each key whether it was locked. Conflicts if a locked one changed after the snapshot.
    pub async fn lock_rows(
        &self,
        tree: Tree,
        keys: &[Bytes],
        mode: LockMode,
        wait: Wait,
    ) -> Result<Vec<bool>> {
        let locked = self.take_rows(tree, keys.iter(), Resource::Row, mode.into(), wait).await?;
        let taken = keys.iter().zip(&locked).filter(|(_, locked)| **locked);
        self.check_unchanged(tree, taken.map(|(key, _)| key))?;
        if self.is_over_budget() {
            // Nobody else can hold this, as the rows were just locked, so urgency means no wait.
            self.take(Resource::Table(tree.table), Mode::Bulk, wait != Wait::Block).await?;
        }
        Ok(locked)
    }

    /// Locks the keys' presence: `Shared` to rely on it, `Exclusive` to change it. Writes neither
    /// take nor wait for these locks, so a row that is relied on can still be updated. It never
    /// conflicts; read the keys through [`Txn::current`].
    pub async fn lock_presence(&self, tree: Tree, keys: &[Bytes], mode: LockMode) -> Result<()> {
        let held = self.state().locks.len();
        self.take_rows(tree, keys.iter(), Resource::Presence, mode.into(), Wait::Block).await?;
        // Many transactions rely on the same few rows. A large draft is no reason to stop them.
        let is_here =
            |(lock, _): &&_| matches!(lock, Resource::Presence(at, _) if *at == tree.root);
        let has_grown = self.state().locks.len() > held;
        if has_grown
            && self.is_over_budget()
            && self.state().locks.iter().filter(is_here).count() > FEW_KEYS
        {
            self.take(Resource::Table(tree.table), Mode::Bulk, false).await?;
        }
        Ok(())
    }

    /// Locks the use of what a key in the catalog describes. It meets no other kind of lock, not
    /// even a bulk writer's, and never conflicts; read the key through [`Txn::current`].
    pub async fn lock_use(&self, key: Bytes, mode: LockMode) -> Result<()> {
        self.take(Resource::Presence(Tree::CATALOG.root, key), mode.into(), false).await
    }

    /// Conflicts if the table's definition, or one of the locked keys, changed after the snapshot.
    pub(super) fn check_unchanged<'k>(
        &self,
        tree: Tree,
        mut keys: impl Iterator<Item = &'k Bytes>,
    ) -> Result<()> {
        let mut state = self.state();
        let time = self.snapshot(&mut state).time;
        let own =
            |key| state.draft.trees.get(&tree).is_some_and(|own| own.buffer.contains_key(key));
        let changes = &self.db().core.lock().changes;
        let conflict = changes.table_since(tree.table, Reach::SomeRows, time)
            && (changes.table_since(tree.table, Reach::Definition, time)
                || keys.any(|key| changes.key_since(tree, key, time) && !own(key)));
        if conflict { Err(Error::Conflict) } else { Ok(()) }
    }

    pub(super) async fn take_rows<'k>(
        &self,
        tree: Tree,
        keys: impl Iterator<Item = &'k Bytes> + Send,
        resource: fn(u32, Bytes) -> Resource,
        mode: Mode,
        wait: Wait,
    ) -> Result<Vec<bool>> {
        let mut keys = keys.peekable();
        let mut locked = Vec::new();
        loop {
            let blocked = {
                let (state, id) = (&mut *self.state(), self.inner().id);
                let locks = &mut self.db().core.lock().locks;
                // Checked again after every wait: a bulk writer's rows have no locks of their own.
                let table = Resource::Table(tree.table);
                let mut blocked = (!state.try_take(locks, id, &table, Mode::Shared, false))
                    .then_some((table, Mode::Shared));
                let whole = state.whole_tables.iter().any(|(table, _)| *table == tree.table);
                if whole && locks.is_sole_holder(id, tree.table) {
                    locked.extend(keys.by_ref().map(|_| true));
                }
                while let (None, Some(key)) = (&blocked, keys.peek()) {
                    let row = resource(tree.root, (*key).clone());
                    let taken = whole && locks.is_free(id, &row, mode)
                        || state.try_take(locks, id, &row, mode, false);
                    if taken || wait == Wait::Skip {
                        locked.push(taken);
                        keys.next();
                    } else {
                        blocked = Some((row, mode));
                    }
                }
                blocked
            };
            match blocked {
                None => return Ok(locked),
                Some(_) if wait == Wait::Fail => return Err(Error::LockUnavailable),
                Some((resource, mode)) => self.take(resource, mode, false).await?,
            }
        }
    }

    /// An `urgent` request waits only for what it must, not out of fairness.
    pub(super) async fn take(&self, resource: Resource, mode: Mode, urgent: bool) -> Result<()> {
        let id = self.inner().id;
        let (mut queued, mut timeout) = (None, None);
        let mut stopped = std::pin::pin!(self.db().pager.stopped());
        poll_fn(|context| {
            let mut state = self.state();
            {
                let locks = &mut self.db().core.lock().locks;
                if state.try_take(locks, id, &resource, mode, urgent) {
                    locks.stop_waiting(id);
                    return Poll::Ready(Ok(()));
                }
                if !locks.wait(id, &resource, mode, urgent, context.waker()) {
                    locks.stop_waiting(id);
                    return Poll::Ready(Err(Error::Deadlock));
                }
            }
            if queued.is_none() {
                (queued, timeout) = (Some(Queued(self)), state.timer.as_ref().map(|timer| timer()));
            }
            if timeout.as_mut().is_some_and(|timeout| timeout.as_mut().poll(context).is_ready()) {
                return Poll::Ready(Err(Error::LockUnavailable));
            }
            stopped.as_mut().poll(context).map(|failure| Err(failure.into()))
        })
        .await
    }
}

impl State {
    pub(super) fn try_take(
        &mut self,
        locks: &mut Locks,
        txn: u64,
        resource: &Resource,
        mode: Mode,
        urgent: bool,
    ) -> bool {
        let taken = locks.try_take(txn, resource, mode, urgent);
        if taken == Some(true) {
            self.locks.push((resource.clone(), mode));
            if let (Resource::Table(table), Mode::Bulk | Mode::Exclusive) = (resource, mode) {
                self.whole_tables.push((*table, mode));
            }
        }
        taken.is_some()
    }
}
