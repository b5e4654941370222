//! The result of a read.

use std::ops::Range;

use crate::{
    Result,
    tree::{Reader, Value, overflow::Overflow},
};

/// Keys with their values, in one buffer.
#[derive(Default)]
pub struct Entries {
    bytes: Vec<u8>,
    entries: Vec<Entry>,
    /// Entries whose value is still only a pointer to overflow pages.
    unresolved: Vec<(usize, Overflow)>,
    weight: usize,
}

struct Entry {
    key: Range<usize>,
    value: Range<usize>,
    source: usize,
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
        if value.overflows {
            let overflow = Overflow::decode(value.bytes);
            self.weight += overflow.length;
            self.unresolved.push((self.entries.len(), overflow));
        } else {
            self.bytes.extend_from_slice(value.bytes);
        }
        self.weight += self.bytes.len() - start;
        self.entries.push(Entry { key: start..middle, value: middle..self.bytes.len(), source });
    }

    /// Fetches the overflow pages of all entries together.
    pub(crate) async fn resolve(&mut self, reader: &Reader<'_>) -> Result<()> {
        if self.unresolved.is_empty() {
            return Ok(());
        }
        self.bytes.reserve_exact(self.weight - self.bytes.len());
        let unresolved = std::mem::take(&mut self.unresolved);
        let ids = unresolved.iter().flat_map(|(_, overflow)| overflow.pages()).collect();
        let mut pages = reader.stream(ids);
        for (index, overflow) in unresolved {
            let start = self.bytes.len();
            for _ in overflow.pages() {
                self.bytes.extend_from_slice(&*pages.next(reader).await?);
            }
            self.bytes.truncate(start + overflow.length - overflow.tail.len());
            self.bytes.extend_from_slice(&overflow.tail);
            self.entries[index].value = start..self.bytes.len();
        }
        Ok(())
    }

    pub(crate) fn sort_by_source(&mut self) {
        self.entries.sort_unstable_by_key(|entry| entry.source);
    }
}
