//! Names for trees, ranges of keys, and sets of columns.

use std::ops::Bound;

use bytes::Bytes;

/// One ordered map. Both numbers are stable until the tree is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Tree {
    pub root: u32,
    /// The unit of table locks, shared by a table's row tree and its index trees.
    pub table: u32,
}

impl Tree {
    /// Exists from creation, empty.
    pub const CATALOG: Tree = Tree { root: 0, table: 0 };
    /// Also exists from creation. It is for what changes often, and must not count as a change to
    /// the catalog or wait for one.
    pub const COUNTERS: Tree = Tree { root: 1, table: 1 };
}

/// Which of a row's columns were read or changed, so that validation can ignore the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Columns(u64);

impl Columns {
    pub const ALL: Columns = Columns(u64::MAX);
    /// Changed by inserts and deletes only, and part of every read.
    const EXISTENCE: u64 = 1 << 63;

    /// Wide rows share bits, which can only add conflicts.
    pub fn of(positions: impl IntoIterator<Item = usize>) -> Columns {
        Columns(positions.into_iter().fold(0, |bits, position| bits | 1 << (position % 63)))
    }

    pub(crate) fn union(self, other: Columns) -> Columns {
        Columns(self.0 | other.0)
    }

    pub(crate) fn spoils_read_of(self, read: Columns) -> bool {
        self.0 & (read.0 | Columns::EXISTENCE) != 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

#[derive(Clone, Debug)]
pub struct KeyRange {
    pub start: Bound<Bytes>,
    pub end: Bound<Bytes>,
}

impl KeyRange {
    pub const ALL: KeyRange = KeyRange { start: Bound::Unbounded, end: Bound::Unbounded };

    pub fn prefix(prefix: Bytes) -> KeyRange {
        let end = prefix.iter().rposition(|byte| *byte < u8::MAX).map(|last| {
            let mut end = prefix[..=last].to_vec();
            end[last] += 1;
            Bytes::from(end)
        });
        KeyRange {
            start: Bound::Included(prefix),
            end: end.map_or(Bound::Unbounded, Bound::Excluded),
        }
    }
}

/// The keys from `start` up to but not including `end`.
#[derive(Clone, Default)]
pub(crate) struct Interval {
    pub start: Vec<u8>,
    pub end: Option<Vec<u8>>,
}

/// The key that comes directly after `key`.
pub(crate) fn successor(key: &[u8]) -> Vec<u8> {
    [key, &[0]].concat()
}

impl Interval {
    pub fn point(key: &[u8]) -> Interval {
        Interval { start: key.to_vec(), end: Some(successor(key)) }
    }

    pub fn is_empty(&self) -> bool {
        self.end.as_ref().is_some_and(|end| *end <= self.start)
    }

    pub fn bounds(&self) -> (Bound<&[u8]>, Bound<&[u8]>) {
        (
            Bound::Included(&self.start),
            self.end.as_deref().map_or(Bound::Unbounded, Bound::Excluded),
        )
    }

    /// Drops the part that a scan meets before `boundary`.
    pub fn resume_at(&mut self, boundary: Vec<u8>, direction: Direction) {
        match direction {
            Direction::Forward => self.start = boundary,
            Direction::Backward => self.end = Some(boundary),
        }
    }
}

impl From<KeyRange> for Interval {
    fn from(range: KeyRange) -> Interval {
        let start = match range.start {
            Bound::Included(key) => key.to_vec(),
            Bound::Excluded(key) => successor(&key),
            Bound::Unbounded => Vec::new(),
        };
        let end = match range.end {
            Bound::Included(key) => Some(successor(&key)),
            Bound::Excluded(key) => Some(key.to_vec()),
            Bound::Unbounded => None,
        };
        Interval { start, end }
    }
}
