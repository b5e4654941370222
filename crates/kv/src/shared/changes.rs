//! What recent commits changed, for checking older transactions against.
//!
//! Where detail is missing, because the commit was large or memory ran short, the whole table
//! counts as changed. That can cause a retry, but never hides a conflict.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use foldhash::HashMap;

use super::Time;
use crate::{Columns, Tree, keys::Interval};

const ENTRY_BYTES: usize = 160;

/// How much of a table a commit changed. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    SomeRows,
    AnyRow,
    Definition,
}

type Key = Arc<[u8]>;

#[derive(Default)]
pub(crate) struct Changes {
    /// For each table and [`Reach`], the last commit that went that far.
    tables: HashMap<u32, [Time; 3]>,
    keys: HashMap<Tree, BTreeMap<Key, VecDeque<(Time, Columns)>>>,
    order: VecDeque<(Time, Tree, Key)>,
    pub bytes: usize,
}

impl Changes {
    pub fn note_table(&mut self, table: u32, reach: Reach, time: Time) {
        for last in &mut self.tables.entry(table).or_default()[..=reach as usize] {
            *last = time.max(*last);
        }
    }

    pub fn note_key(&mut self, tree: Tree, key: &[u8], columns: Columns, time: Time) {
        let key = Key::from(key);
        self.bytes += ENTRY_BYTES + key.len();
        let keys = self.keys.entry(tree).or_default();
        keys.entry(key.clone()).or_default().push_back((time, columns));
        self.order.push_back((time, tree, key));
    }

    pub fn table_since(&self, table: u32, reach: Reach, time: Time) -> bool {
        self.tables.get(&table).is_some_and(|last| last[reach as usize] > time)
    }

    pub fn key_since(&self, tree: Tree, key: &[u8], time: Time) -> bool {
        let last = || self.keys.get(&tree)?.get(key)?.back();
        self.table_since(tree.table, Reach::AnyRow, time)
            || last().is_some_and(|(changed, _)| *changed > time)
    }

    /// Whether reading `columns` of the interval would now give another answer than at `time`.
    pub fn spoil(&self, tree: Tree, interval: &Interval, columns: Columns, time: Time) -> bool {
        if !self.table_since(tree.table, Reach::SomeRows, time) {
            return false;
        }
        let keys = self.keys.get(&tree).into_iter();
        let mut histories = keys.flat_map(|keys| keys.range::<[u8], _>(interval.bounds()));
        self.table_since(tree.table, Reach::AnyRow, time)
            || histories.any(|(_, history)| {
                let mut later = history.iter().rev().take_while(|(changed, _)| *changed > time);
                later.any(|(_, changed)| changed.spoils_read_of(columns))
            })
    }

    /// Forgets what only transactions from before `time` could ask about.
    pub fn forget_until(&mut self, time: Time) {
        while self.order.front().is_some_and(|(changed, _, _)| *changed <= time) {
            self.forget_oldest();
        }
        if self.tables.len() > 1024 {
            self.tables.retain(|_, last| last[Reach::SomeRows as usize] > time);
            self.keys.retain(|_, keys| !keys.is_empty());
        }
    }

    pub fn shrink_to(&mut self, limit: usize) {
        while self.bytes > limit
            && let Some((time, tree)) = self.forget_oldest()
        {
            self.note_table(tree.table, Reach::AnyRow, time);
        }
    }

    fn forget_oldest(&mut self) -> Option<(Time, Tree)> {
        let (time, tree, key) = self.order.pop_front()?;
        self.bytes -= ENTRY_BYTES + key.len();
        if let std::collections::btree_map::Entry::Occupied(mut history) =
            self.keys.get_mut(&tree)?.entry(key)
        {
            history.get_mut().pop_front();
            if history.get().is_empty() {
                history.remove();
            }
        }
        Some((time, tree))
    }
}
