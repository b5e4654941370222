//! The buffers behind a column.

use std::ops::{Index, Range};

use crate::ty::Layout;
use crate::{Interval, Numeric, ValueRef};

/// Values of varying length, end to end in one buffer.
#[derive(Clone, Debug)]
pub(crate) struct Packed<B> {
    pub buffer: B,
    /// Where each value starts, and then where the last one ends.
    offsets: Vec<usize>,
}

impl<B: Default + AsRef<[u8]> + Index<Range<usize>>> Packed<B> {
    pub fn with_capacity(capacity: usize) -> Self {
        let mut offsets = Vec::with_capacity(capacity + 1);
        offsets.push(0);
        Packed { buffer: B::default(), offsets }
    }

    /// Makes a value of what was added to the buffer since the last one.
    #[inline]
    pub fn seal(&mut self) {
        self.offsets.push(self.buffer.as_ref().len());
    }

    #[inline]
    pub fn get(&self, index: usize) -> &B::Output {
        &self.buffer[self.offsets[index]..self.offsets[index + 1]]
    }

    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn byte_size(&self) -> usize {
        self.buffer.as_ref().len() + size_of_val(&self.offsets[..])
    }
}

impl Packed<Vec<u8>> {
    pub fn clear(&mut self) {
        self.buffer.clear();
        self.offsets.truncate(1);
    }
}

/// One entry per row. That of a NULL row means nothing.
#[derive(Clone, Debug)]
pub(crate) enum Data {
    Bool(Vec<bool>),
    Int(Vec<i64>),
    Float(Vec<f64>),
    Numeric { values: Vec<Numeric>, heap: usize },
    Text(Packed<String>),
    Bytes(Packed<Vec<u8>>),
    Interval(Vec<Interval>),
}

impl Data {
    pub fn numerics(values: Vec<Numeric>) -> Data {
        Data::Numeric { heap: values.iter().map(Numeric::heap_size).sum(), values }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Vector {
    pub data: Data,
    /// May stop short of the last row, so that a vector without NULLs pays nothing.
    pub nulls: Vec<bool>,
}

impl Vector {
    pub fn with_capacity(layout: Layout, capacity: usize) -> Vector {
        let data = match layout {
            Layout::Bool => Data::Bool(Vec::with_capacity(capacity)),
            Layout::Int => Data::Int(Vec::with_capacity(capacity)),
            Layout::Float => Data::Float(Vec::with_capacity(capacity)),
            Layout::Numeric => Data::numerics(Vec::with_capacity(capacity)),
            Layout::Text => Data::Text(Packed::with_capacity(capacity)),
            Layout::Bytes => Data::Bytes(Packed::with_capacity(capacity)),
            Layout::Interval => Data::Interval(Vec::with_capacity(capacity)),
        };
        Vector { data, nulls: Vec::new() }
    }

    pub fn len(&self) -> usize {
        match &self.data {
            Data::Bool(values) => values.len(),
            Data::Int(values) => values.len(),
            Data::Float(values) => values.len(),
            Data::Numeric { values, .. } => values.len(),
            Data::Text(values) => values.len(),
            Data::Bytes(values) => values.len(),
            Data::Interval(values) => values.len(),
        }
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.get(row) == Some(&true)
    }

    #[inline]
    pub fn get(&self, row: usize) -> ValueRef<'_> {
        if self.is_null(row) {
            return ValueRef::Null;
        }
        match &self.data {
            Data::Bool(values) => ValueRef::Bool(values[row]),
            Data::Int(values) => ValueRef::Int(values[row]),
            Data::Float(values) => ValueRef::Float(values[row]),
            Data::Numeric { values, .. } => ValueRef::Numeric(&values[row]),
            Data::Text(values) => ValueRef::Text(values.get(row)),
            Data::Bytes(values) => ValueRef::Bytes(values.get(row)),
            Data::Interval(values) => ValueRef::Interval(values[row]),
        }
    }

    #[inline(always)]
    pub fn push(&mut self, value: ValueRef) {
        match (&mut self.data, value) {
            (Data::Bool(values), ValueRef::Bool(value)) => values.push(value),
            (Data::Int(values), ValueRef::Int(value)) => values.push(value),
            (Data::Float(values), ValueRef::Float(value)) => values.push(value),
            (Data::Numeric { values, heap }, ValueRef::Numeric(value)) => {
                *heap += value.heap_size();
                values.push(value.clone());
            }
            (Data::Text(values), ValueRef::Text(value)) => {
                values.buffer.push_str(value);
                values.seal();
            }
            (Data::Bytes(values), ValueRef::Bytes(value)) => {
                values.buffer.extend_from_slice(value);
                values.seal();
            }
            (Data::Interval(values), ValueRef::Interval(value)) => values.push(value),
            (_, ValueRef::Null) => self.push_null(),
            _ => panic!("a value does not have the representation of its column's type"),
        }
    }

    fn push_null(&mut self) {
        self.nulls.resize(self.len(), false);
        self.nulls.push(true);
        match &mut self.data {
            Data::Bool(values) => values.push(false),
            Data::Int(values) => values.push(0),
            Data::Float(values) => values.push(0.0),
            Data::Numeric { values, .. } => values.push(Numeric::ZERO),
            Data::Text(values) => values.seal(),
            Data::Bytes(values) => values.seal(),
            Data::Interval(values) => values.push(Interval::default()),
        }
    }

    /// Gives back unused room, so that [`byte_size`](Self::byte_size) is what the vector holds.
    pub fn shrink(&mut self) {
        match &mut self.data {
            Data::Bool(values) => values.shrink_to_fit(),
            Data::Int(values) => values.shrink_to_fit(),
            Data::Float(values) => values.shrink_to_fit(),
            Data::Numeric { values, .. } => values.shrink_to_fit(),
            Data::Text(Packed { buffer, offsets }) => {
                buffer.shrink_to_fit();
                offsets.shrink_to_fit();
            }
            Data::Bytes(Packed { buffer, offsets }) => {
                buffer.shrink_to_fit();
                offsets.shrink_to_fit();
            }
            Data::Interval(values) => values.shrink_to_fit(),
        }
    }

    pub fn take(&self, rows: &[u32]) -> Vector {
        fn gather<T: Clone>(values: &[T], rows: &[u32]) -> Vec<T> {
            rows.iter().map(|&row| values[row as usize].clone()).collect()
        }
        let data = match &self.data {
            Data::Bool(values) => Data::Bool(gather(values, rows)),
            Data::Int(values) => Data::Int(gather(values, rows)),
            Data::Float(values) => Data::Float(gather(values, rows)),
            Data::Numeric { values, .. } => Data::numerics(gather(values, rows)),
            Data::Interval(values) => Data::Interval(gather(values, rows)),
            Data::Text(_) | Data::Bytes(_) => {
                let is_text = matches!(self.data, Data::Text(_));
                let layout = if is_text { Layout::Text } else { Layout::Bytes };
                let mut taken = Vector::with_capacity(layout, rows.len());
                rows.iter().for_each(|&row| taken.push(self.get(row as usize)));
                return taken;
            }
        };
        let rows = if self.nulls.is_empty() { &[] } else { rows };
        Vector { data, nulls: rows.iter().map(|&row| self.is_null(row as usize)).collect() }
    }

    pub fn byte_size(&self) -> usize {
        let data = match &self.data {
            Data::Bool(values) => values.len(),
            Data::Int(values) => size_of_val(&values[..]),
            Data::Float(values) => size_of_val(&values[..]),
            Data::Numeric { values, heap } => size_of_val(&values[..]) + heap,
            Data::Text(values) => values.byte_size(),
            Data::Bytes(values) => values.byte_size(),
            Data::Interval(values) => size_of_val(&values[..]),
        };
        size_of::<Vector>() + data + self.nulls.len()
    }
}
