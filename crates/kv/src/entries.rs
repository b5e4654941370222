//! The result of a read.

use std::ops::Range;

use deadpan_pager::PAGE;

use crate::{
    Result,
    tree::{Node, Reader, Value, overflow::Overflow},
};

/// Keys with their values, in one buffer.
#[derive(Default)]
pub struct Entries {
    bytes: Vec<u8>,
    entries: Vec<Entry>,

    weight: usize,
}

struct Entry {
    key: Range<usize>,
    value: Range<usize>,
    source: usize,
    /// Whether `value` is still only a pointer to overflow pages.
    unresolved: bool,
}

impl Entries {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn key(&self, i: usize) -> &[u8] {
        &self.bytes[self.entries[i].key.clone()]
    }

    pub fn value(&self, i: usize) -> &[u8] {
        &self.bytes[self.entries[i].value.clone()]
    }

    /// The index of the requested key or range that entry `i` answers.
    pub fn source(&self, i: usize) -> usize {
        self.entries[i].source
    }

    /// The bytes that the entries will take once resolved.
    pub(crate) fn weight(&self) -> usize {
        self.weight
    }

    pub(crate) fn push(&mut self, source: usize, key: [&[u8]; 2], value: Value<&[u8]>) {
        let start = self.bytes.len();
        key.iter().for_each(|part| self.bytes.extend_from_slice(part));
        let middle = self.bytes.len();
        self.bytes.extend_from_slice(value.bytes);
        let unresolved = value.overflows;
        self.weight += self.bytes.len() - start;
        self.weight += if unresolved { Overflow::decode(value.bytes).length } else { 0 };
        let (key, value) = (start..middle, middle..self.bytes.len());
        self.entries.push(Entry { key, value, source, unresolved });
    }

    /// Pushes some of a leaf's cells with one copy for all their values. None may overflow.
    /// Without `keys`, the entries' keys are empty.
    pub(crate) fn push_cells(
        &mut self,
        source: usize,
        leaf: Node,
        cells: Range<usize>,
        keys: bool,
    ) {
        let before = self.bytes.len();
        let (offset, bytes) = leaf.run(cells.clone());
        self.bytes.extend_from_slice(bytes);
        for index in cells {
            let (suffix, value) = leaf.cell(index);

            let (start, end) = (self.bytes.len(), before + leaf.end_of(index) - offset);
            if keys {
                self.bytes.extend_from_slice(leaf.prefix);
                self.bytes.extend_from_slice(suffix);
            }
            let (key, value) = (start..self.bytes.len(), end - value.bytes.len()..end);
            self.entries.push(Entry { key, value, source, unresolved: false });
        }
        self.weight += self.bytes.len() - before;
    }

    /// Removes the first entries, about `weight` of them.
    pub(crate) fn take_front(&mut self, weight: usize) -> Entries {
        if self.weight <= weight || self.weight == self.bytes.len() {
            return std::mem::take(self);
        }
        let mut front = Entries::default();
        while front.weight < weight && front.len() < self.len() {
            let i = front.len();
            let value = Value { bytes: self.value(i), overflows: self.entries[i].unresolved };
            front.push(self.source(i), [self.key(i), &[]], value);
        }
        self.entries.drain(..front.len());
        front
    }

    /// Fetches the overflow pages of all entries together.
    pub(crate) async fn resolve(&mut self, reader: &Reader<'_>) -> Result<()> {
        if self.weight == self.bytes.len() {
            return Ok(());
        }
        let unresolved = (0..self.len()).filter(|i| self.entries[*i].unresolved);
        let unresolved: Vec<_> = unresolved.map(|i| (i, Overflow::decode(self.value(i)))).collect();
        let length: usize = unresolved.iter().map(|(_, overflow)| overflow.length).sum();
        self.bytes.reserve_exact(length + PAGE);
        let ids = unresolved.iter().flat_map(|(_, overflow)| overflow.pages()).collect();
        let mut pages = reader.stream(ids);
        for (index, overflow) in unresolved {
            let start = self.bytes.len();
            for _ in overflow.pages() {
                self.bytes.extend_from_slice(&*pages.next(reader).await?);
            }
            self.bytes.truncate(start + overflow.length - overflow.tail.len());
            self.bytes.extend_from_slice(&overflow.tail);
            let entry = &mut self.entries[index];
            (entry.value, entry.unresolved) = (start..self.bytes.len(), false);
        }
        Ok(())
    }

    pub(crate) fn sort_by_source(&mut self) {
        self.entries.sort_unstable_by_key(|entry| entry.source);
    }
}
