//! The bytes of a node.
//!
//! ```text
//! height u16 | cells u16 | prefix length u16 | prefix | each cell's end u16 | cells
//! cell: suffix length (one byte, or 255 and one more) | key suffix | value
//! ```
//!
//! An inner cell's value is a child's page number, and its key is the least that may lie under that
//! child. The first inner cell has no key. The top bit of a cell's end says that its value
//! overflows or, for a child, that some value below it does.

use std::{cmp::Ordering, ops::Range};

use deadpan_pager::{Keep, PAGE, Page, PageBytes, PageId};

use super::Value;

const HEADER: usize = 6;
const OVERFLOWS: usize = 1 << 15;
const LONG_SUFFIX: usize = 255;

pub(crate) fn fits_in_leaf(key: usize, value: usize) -> bool {
    HEADER + cell_size(key, value) <= PAGE
}

fn cell_size(key: usize, value: usize) -> usize {
    3 + usize::from(key >= LONG_SUFFIX) + key + value
}

#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    page: &'a PageBytes,
    pub height: usize,
    pub len: usize,
    pub prefix: &'a [u8],
}

impl<'a> Node<'a> {
    pub fn of(page: &'a PageBytes) -> Node<'a> {
        let prefix = &page[HEADER..HEADER + word(page, 4)];
        Node { page, height: word(page, 0), len: word(page, 2), prefix }
    }

    /// How the cache should treat a node of this height.
    pub fn keep(height: usize) -> Keep {
        if height == 0 { Keep::Briefly } else { Keep::Longer }
    }

    #[inline]
    fn end_word(&self, index: usize) -> usize {
        word(self.page, HEADER + self.prefix.len() + 2 * index)
    }

    #[inline]
    pub fn end_of(&self, index: usize) -> usize {
        self.end_word(index) & !OVERFLOWS
    }

    #[inline]
    fn start_of(&self, index: usize) -> usize {
        if index == 0 { HEADER + self.prefix.len() + 2 * self.len } else { self.end_of(index - 1) }
    }

    /// Where some cells start in the page, and all their bytes.
    pub fn run(&self, cells: Range<usize>) -> (usize, &'a [u8]) {
        let start = self.start_of(cells.start);
        (start, &self.page[start..self.start_of(cells.end)])
    }

    pub fn overflows(&self, index: usize) -> bool {
        self.end_word(index) & OVERFLOWS != 0
    }

    /// A cell's key, less the prefix, and its value.
    #[inline]
    pub fn cell(&self, index: usize) -> (&'a [u8], Value<&'a [u8]>) {
        let cell = &self.page[self.start_of(index)..self.end_of(index)];
        let (suffix, bytes) = match usize::from(cell[0]) {
            LONG_SUFFIX => cell[2..].split_at(LONG_SUFFIX + usize::from(cell[1])),
            length => cell[1..].split_at(length),
        };
        (suffix, Value { bytes, overflows: self.overflows(index) })
    }

    pub fn key(&self, index: usize) -> Vec<u8> {
        [self.prefix, self.cell(index).0].concat()
    }

    pub fn child(&self, index: usize) -> PageId {
        self.cell(index).1.bytes.first_chunk().map_or(0, |bytes| PageId::from_le_bytes(*bytes))
    }

    /// The order of a cell's key against `key`.
    pub fn compare(&self, index: usize, key: &[u8]) -> Ordering {
        match key.strip_prefix(self.prefix) {
            Some(rest) => self.cell(index).0.cmp(rest),
            None => self.prefix.cmp(key),
        }
    }

    /// Like a slice's binary search, over the cells that have keys.
    pub fn search(&self, key: &[u8]) -> Result<usize, usize> {
        let (mut low, mut high) = (self.height.min(1), self.len);
        let Some(rest) = key.strip_prefix(self.prefix) else {
            return Err(if key < self.prefix { low } else { high });
        };
        while low < high {
            let middle = low.midpoint(high);
            match self.cell(middle).0.cmp(rest) {
                Ordering::Less => low = middle + 1,
                Ordering::Equal => return Ok(middle),
                Ordering::Greater => high = middle,
            }
        }
        Err(low)
    }

    /// The index of the first cell whose key is at least `key`.
    pub fn lower_bound(&self, key: &[u8]) -> usize {
        self.search(key).unwrap_or_else(|after| after)
    }

    /// The index of the child under which `key` belongs.
    pub fn route(&self, key: &[u8]) -> usize {
        self.search(key).unwrap_or_else(|after| after - 1)
    }
}

fn word(page: &PageBytes, at: usize) -> usize {
    u16::from_le_bytes([page[at], page[at + 1]]).into()
}

pub(super) fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// Cells of one height with whole keys, in order, on their way into nodes.
#[derive(Default)]
pub(super) struct Cells {
    pub height: usize,
    bytes: Vec<u8>,
    cells: Vec<Cell>,
}

struct Cell {
    key: Range<usize>,
    end: usize,
    overflows: bool,
    /// The sizes of this cell and all before it, with whole keys.
    total: usize,
}

impl Cells {
    pub fn new(height: usize) -> Cells {
        Cells { height, bytes: Vec::with_capacity(2 * PAGE), cells: Vec::with_capacity(32) }
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.cells.clear();
    }

    pub fn push(&mut self, key: [&[u8]; 2], value: Value<&[u8]>) {
        let start = self.bytes.len();
        key.iter().for_each(|part| self.bytes.extend_from_slice(part));
        let key = start..self.bytes.len();
        self.bytes.extend_from_slice(value.bytes);
        let total = self.total_before(self.len()) + cell_size(key.len(), value.bytes.len());
        self.cells.push(Cell { key, end: self.bytes.len(), overflows: value.overflows, total });
    }

    pub fn key(&self, index: usize) -> &[u8] {
        &self.bytes[self.cells[index].key.clone()]
    }

    pub fn any_overflows(&self, cells: Range<usize>) -> bool {
        self.cells[cells].iter().any(|cell| cell.overflows)
    }

    /// The bytes that these cells would take as one node.
    pub fn size(&self, cells: Range<usize>) -> usize {
        let keyed = self.keyed(cells.clone());
        let whole = self.total_before(cells.end) - self.total_before(cells.start);
        let keyless: usize = (cells.start..keyed.start).map(|index| self.key(index).len()).sum();
        HEADER + whole - keyless - self.prefix(keyed.clone()).len() * keyed.len().saturating_sub(1)
    }

    /// The cells must fit.
    pub fn to_page(&self, cells: Range<usize>) -> Page {
        let keyed = self.keyed(cells.clone());
        let prefix = self.prefix(keyed.clone());
        let mut page = [0; PAGE];
        let mut put = |at: usize, bytes: &[u8]| {
            page[at..at + bytes.len()].copy_from_slice(bytes);
            at + bytes.len()
        };
        let header =
            [self.height, cells.len(), prefix.len()].map(|word| (word as u16).to_le_bytes());
        put(0, header.as_flattened());
        let mut ends = put(HEADER, prefix);
        let mut at = ends + 2 * cells.len();
        for index in cells {
            let cell = &self.cells[index];
            let from =
                if index < keyed.start { cell.key.end } else { cell.key.start + prefix.len() };
            at = match (cell.key.end - from).checked_sub(LONG_SUFFIX) {
                Some(more) => put(at, &[LONG_SUFFIX as u8, more as u8]),
                None => put(at, &[(cell.key.end - from) as u8]),
            };
            at = put(at, &self.bytes[from..cell.end]);
            let end = if cell.overflows { at | OVERFLOWS } else { at };
            ends = put(ends, &(end as u16).to_le_bytes());
        }
        Page::new(&page)
    }

    fn total_before(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |last| self.cells[last].total)
    }

    fn keyed(&self, cells: Range<usize>) -> Range<usize> {
        cells.end.min(cells.start + self.height.min(1))..cells.end
    }

    fn prefix(&self, keyed: Range<usize>) -> &[u8] {
        if keyed.is_empty() {
            return &[];
        }
        let first = self.key(keyed.start);
        &first[..common_prefix(first, self.key(keyed.end - 1))]
    }
}
