//! Row and table locks, with first-come queues and immediate deadlock detection.

use std::{collections::hash_map::Entry, task::Waker};

use bytes::Bytes;
use foldhash::{HashMap, HashSet};

pub(crate) type TxnId = u64;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Resource {
    Table(u32),
    /// A tree's root, and a key that need not exist.
    Row(u32, Bytes),
    /// Like a row, but apart from it: the fact that the tree has a key, or lacks it.
    Presence(u32, Bytes),
    Advisory(Bytes),
}

/// Only `Shared` goes with `Shared`. On a table, every writer holds at least that.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mode {
    Shared,
    /// Stands in for locks on all rows that nobody else has locked, and keeps other commits out
    /// of the table. It lets current writers finish first, unless that would be a deadlock.
    Bulk,
    Exclusive,
}

#[derive(Default)]
struct Lock {
    holders: Vec<(TxnId, Mode)>,
    queue: Vec<Waiter>,
}

struct Waiter {
    txn: TxnId,
    mode: Mode,
    /// Waits only for what it must, not out of fairness.
    urgent: bool,
    waker: Waker,
}

impl Lock {
    fn blockers(&self, txn: TxnId, mode: Mode, urgent: bool) -> impl Iterator<Item = TxnId> {
        let clashes = move |other: Mode| mode != Mode::Shared || other != Mode::Shared;
        let overtakes = move |other: Mode| urgent && mode == Mode::Bulk && other == Mode::Shared;
        let holders = self
            .holders
            .iter()
            .filter(move |(holder, held)| *holder != txn && clashes(*held) && !overtakes(*held));
        let skips_queue = urgent || self.holders.iter().any(|(holder, _)| *holder == txn);
        let ahead = self.queue.iter().take_while(move |waiter| !skips_queue && waiter.txn != txn);
        let ahead = ahead.filter(move |waiter| clashes(waiter.mode)).map(|waiter| waiter.txn);
        holders.map(|(holder, _)| *holder).chain(ahead)
    }

    fn admits(&self, txn: TxnId, mode: Mode, urgent: bool) -> bool {
        self.blockers(txn, mode, urgent).next().is_none()
    }
}

#[derive(Default)]
pub(crate) struct Locks {
    locks: HashMap<Resource, Lock>,
    waiting: HashMap<TxnId, Resource>,
}

impl Locks {
    /// Whether the lock could be taken now.
    pub fn is_free(&self, txn: TxnId, resource: &Resource, mode: Mode) -> bool {
        self.locks.get(resource).is_none_or(|lock| lock.admits(txn, mode, false))
    }

    /// Whether nobody else can have a lock on any of the table's rows.
    pub fn is_sole_holder(&self, txn: TxnId, table: u32) -> bool {
        let lock = self.locks.get(&Resource::Table(table));
        lock.is_some_and(|lock| lock.holders.iter().all(|(holder, _)| *holder == txn))
    }

    /// `None` if the caller must wait; otherwise whether this added a hold to release later.
    pub fn try_take(
        &mut self,
        txn: TxnId,
        resource: &Resource,
        mode: Mode,
        urgent: bool,
    ) -> Option<bool> {
        let lock = self.locks.entry(resource.clone()).or_default();
        let urgent = urgent || lock.queue.iter().any(|waiter| waiter.txn == txn && waiter.urgent);
        if !lock.admits(txn, mode, urgent) {
            return None;
        }
        let new = !lock.holders.iter().any(|(holder, held)| *holder == txn && *held >= mode);
        if new {
            lock.holders.push((txn, mode));
        }
        Some(new)
    }

    /// Joins the queue, or renews the waker. False if waiting would be a deadlock.
    pub fn wait(
        &mut self,
        txn: TxnId,
        resource: &Resource,
        mode: Mode,
        urgent: bool,
        waker: &Waker,
    ) -> bool {
        let lock = self.locks.entry(resource.clone()).or_default();
        match lock.queue.iter_mut().find(|waiter| waiter.txn == txn) {
            Some(waiter) => waiter.waker.clone_from(waker),
            None => lock.queue.push(Waiter { txn, mode, urgent, waker: waker.clone() }),
        }
        self.waiting.insert(txn, resource.clone());
        while let Some(cycle) = self.cycle_through(txn) {
            if !cycle.into_iter().any(|member| self.hurry(member)) {
                return false;
            }
        }
        true
    }

    pub fn stop_waiting(&mut self, txn: TxnId) {
        if let Some(resource) = self.waiting.remove(&txn) {
            self.change(resource, |lock| lock.queue.retain(|waiter| waiter.txn != txn));
        }
    }

    /// Adds a hold, to be released by itself, to a lock that `txn` holds at least as strongly.
    pub fn hold_again(&mut self, txn: TxnId, resource: &Resource, mode: Mode) {
        self.locks.entry(resource.clone()).or_default().holders.push((txn, mode));
    }

    pub fn release(&mut self, txn: TxnId, resource: Resource, mode: Mode) {
        self.change(resource, |lock| {
            if let Some(position) = lock.holders.iter().rposition(|hold| *hold == (txn, mode)) {
                lock.holders.swap_remove(position);
            }
        });
    }

    /// Wakes whoever can go on after `change`.
    fn change(&mut self, resource: Resource, change: impl FnOnce(&mut Lock)) {
        let Entry::Occupied(mut entry) = self.locks.entry(resource) else { return };
        change(entry.get_mut());
        let lock = entry.get();
        let admitted = lock.queue.iter().filter(|w| lock.admits(w.txn, w.mode, w.urgent));
        admitted.for_each(|waiter| waiter.waker.wake_by_ref());
        if lock.holders.is_empty() && lock.queue.is_empty() {
            entry.remove();
        }
    }

    fn waiter(&self, txn: TxnId) -> Option<(&Lock, usize)> {
        let lock = self.locks.get(self.waiting.get(&txn)?)?;
        Some((lock, lock.queue.iter().position(|waiter| waiter.txn == txn)?))
    }

    /// Lets `txn` go ahead, if it was waiting only out of fairness.
    fn hurry(&mut self, txn: TxnId) -> bool {
        let Some((lock, index)) = self.waiter(txn) else { return false };
        let waiter = &lock.queue[index];
        if waiter.urgent || !lock.admits(txn, waiter.mode, true) {
            return false;
        }
        self.change(self.waiting[&txn].clone(), |lock| lock.queue[index].urgent = true);
        true
    }

    fn cycle_through(&self, start: TxnId) -> Option<Vec<TxnId>> {
        // Each entry is a transaction and the index of the entry that waits for it.
        let (mut found, mut seen) = (vec![(start, 0)], HashSet::default());
        for next in 0.. {
            let Some((lock, index)) = self.waiter(found.get(next)?.0) else { continue };
            let Waiter { txn, mode, urgent, .. } = lock.queue[index];
            for blocker in lock.blockers(txn, mode, urgent) {
                if blocker == start {
                    let path =
                        std::iter::successors(Some(next), |at| (*at > 0).then(|| found[*at].1));
                    return Some(path.map(|at| found[at].0).collect());
                }
                if self.waiting.contains_key(&blocker) && seen.insert(blocker) {
                    found.push((blocker, next));
                }
            }
        }
        None
    }
}
