//! A hash table of encoded keys, for grouping, joins and IN.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

/// Numbers distinct keys from zero, in order of arrival.
#[derive(Default)]
pub struct KeyTable {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    numbers: HashTable<u32>,
    hasher: DefaultHashBuilder,
}

fn key_at<'a>(bytes: &'a [u8], ends: &[usize], number: u32) -> &'a [u8] {
    let number = number as usize;
    &bytes[if number == 0 { 0 } else { ends[number - 1] }..ends[number]]
}

impl KeyTable {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn byte_size(&self) -> usize {
        self.bytes.len() + size_of_val(&self.ends[..]) + self.numbers.allocation_size()
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len() as u32).map(|number| key_at(&self.bytes, &self.ends, number))
    }

    pub fn find(&self, key: &[u8]) -> Option<u32> {
        let is_key = |&number: &u32| key_at(&self.bytes, &self.ends, number) == key;
        self.numbers.find(self.hasher.hash_one(key), is_key).copied()
    }

    /// The key's number, and whether it is new.
    pub fn insert(&mut self, key: &[u8]) -> (u32, bool) {
        let KeyTable { bytes, ends, numbers, hasher } = self;
        let next = ends.len() as u32;
        let entry = numbers.entry(
            hasher.hash_one(key),
            |&number| key_at(bytes, ends, number) == key,
            |&number| hasher.hash_one(key_at(bytes, ends, number)),
        );
        let number = *entry.or_insert(next).get();
        if number == next {
            bytes.extend_from_slice(key);
            ends.push(bytes.len());
        }
        (number, number == next)
    }
}
