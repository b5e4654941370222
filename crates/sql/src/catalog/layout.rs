//! How rows and index entries are laid out as keys and values.
//!
//! | tree | key | value |
//! | --- | --- | --- |
//! | rows | the row key: the primary key's columns, or else a row id | the whole row |
//! | unique index, with no NULL that is distinct | the columns | the row key |
//! | any other index entry | the columns, then the row key | empty |

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use deadpan_kv::Bytes;
use deadpan_types::{Batch, Result, key};
use parking_lot::Mutex;

use super::{Index, Table};

/// Keys and values, written into one buffer.
#[derive(Default)]
pub struct Pairs {
    buffer: Vec<u8>,
    /// Where each key ends, and where its value does.
    ends: Vec<(usize, usize)>,
}

impl Pairs {
    fn with_capacity(pairs: usize, bytes: usize) -> Pairs {
        Pairs { buffer: Vec::with_capacity(bytes), ends: Vec::with_capacity(pairs) }
    }

    fn push(&mut self, key: impl FnOnce(&mut Vec<u8>), value: impl FnOnce(&mut Vec<u8>)) {
        key(&mut self.buffer);
        let key_end = self.buffer.len();
        value(&mut self.buffer);
        self.ends.push((key_end, self.buffer.len()));
    }

    pub fn push_slices(&mut self, key: &[u8], value: &[u8]) {
        self.push(|out| out.extend_from_slice(key), |out| out.extend_from_slice(value));
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn byte_size(&self) -> usize {
        self.buffer.len()
    }

    pub fn key(&self, i: usize) -> &[u8] {
        let start = if i == 0 { 0 } else { self.ends[i - 1].1 };
        &self.buffer[start..self.ends[i].0]
    }

    pub fn value(&self, i: usize) -> &[u8] {
        &self.buffer[self.ends[i].0..self.ends[i].1]
    }

    pub fn into_bytes(self) -> impl ExactSizeIterator<Item = (Bytes, Bytes)> {
        let (buffer, mut start) = (Bytes::from(self.buffer), 0);
        self.ends.into_iter().map(move |(key_end, end)| {
            let key_start = std::mem::replace(&mut start, end);
            (buffer.slice(key_start..key_end), buffer.slice(key_end..end))
        })
    }
}

/// In the functions below, a batch's first columns are the table's, in order.
impl Table {
    /// The entries of the row tree. `key` writes each row's key.
    pub fn encode_rows(&self, rows: &Batch, mut key: impl FnMut(usize, &mut Vec<u8>)) -> Pairs {
        let columns = &rows.columns()[..self.columns.len()];
        let mut pairs = Pairs::with_capacity(rows.len(), rows.byte_size() + 16 * rows.len());
        for row in 0..rows.len() {
            pairs.push(|out| key(row, out), |out| self.codec.encode(columns, row, out));
        }
        pairs
    }

    /// The key of the row that an entry of a secondary index points to.
    pub fn row_key<'a>(&self, index: &Index, key: &'a [u8], value: &'a [u8]) -> Result<&'a [u8]> {
        if !value.is_empty() {
            return Ok(value);
        }
        index.columns.iter().try_fold(key, |rest, &(position, order)| {
            Ok(&rest[key::field_len(self.key_type(index, position), order, rest)?..])
        })
    }
}

/// Here the table's columns are followed by the index's expressions.
impl Index {
    pub fn encode_columns(&self, rows: &Batch, row: usize, out: &mut Vec<u8>) {
        for &(position, order) in &self.columns {
            let column = rows.column(position);
            key::encode(column.ty(), column.get(row), order, out);
        }
    }

    /// Whether no other row may have this row's values in the index's columns.
    pub fn excludes_others(&self, rows: &Batch, row: usize) -> bool {
        let is_null = |&(at, _): &(usize, _)| rows.column(at).is_null(row);
        self.is_unique() && (self.nulls_not_distinct || !self.columns.iter().any(is_null))
    }

    /// A secondary index's entry for each row.
    pub fn entries<'a>(&self, rows: &Batch, row_key: impl Fn(usize) -> &'a [u8]) -> Pairs {
        let mut pairs = Pairs::with_capacity(rows.len(), 32 * rows.len());
        for row in 0..rows.len() {
            let (in_key, in_value) = match self.excludes_others(rows, row) {
                true => (&[][..], row_key(row)),
                false => (row_key(row), &[][..]),
            };
            let key = |out: &mut Vec<u8>| {
                self.encode_columns(rows, row, out);
                out.extend_from_slice(in_key);
            };
            pairs.push(key, |out| out.extend_from_slice(in_value));
        }
        pairs
    }
}

/// The ascending keys of a table without a primary key.
pub struct RowIds {
    next: Mutex<i64>,
    /// Whether every row that the table has ever had took its id from its first column, and kept it.
    mirrored: AtomicBool,
}

impl RowIds {
    /// Leaves the counter room to go on after the largest id that a row can choose.
    const CHOSEN_BELOW: i64 = 1 << 62;

    pub fn after(last: Option<i64>) -> RowIds {
        RowIds {
            next: Mutex::new(last.map_or(0, |last| last + 1)),
            mirrored: last.is_none().into(),
        }
    }

    /// False also where that is merely not known.
    pub fn mirror_first_column(&self) -> bool {
        self.mirrored.load(Relaxed)
    }

    pub fn first_column_changed(&self) {
        self.mirrored.store(false, Relaxed);
    }

    /// A row whose first column is an unused integer takes that as its id. A table loaded in id
    /// order is then already clustered when its primary key is added.
    pub fn assign(&self, rows: &Batch) -> Vec<i64> {
        let first = rows.columns().first().filter(|column| column.ty().is_integer());
        let mut next = self.next.lock();
        let assign = |row| {
            let wanted = first.and_then(|column| column.get(row).as_int());
            let id = wanted.filter(|id| (*next..Self::CHOSEN_BELOW).contains(id)).unwrap_or(*next);
            if wanted != Some(id) {
                self.first_column_changed();
            }
            *next = id + 1;
            id
        };
        (0..rows.len()).map(assign).collect()
    }
}
