//! Building a column a value at a time.

use super::vector::{Data, Vector};
use crate::scalar::text::{padded, push_blanks};
use crate::{Column, Type, Value, ValueRef};

#[derive(Clone, Debug)]
pub struct ColumnBuilder {
    ty: Type,
    state: State,
}

/// A builder with room for one row allocates no vector unless it gets a second.
#[derive(Clone, Debug)]
enum State {
    Empty,
    One(Value),
    Many(Vector),
}

impl ColumnBuilder {
    pub fn new(ty: Type, capacity: usize) -> ColumnBuilder {
        let state = match capacity {
            0 | 1 => State::Empty,
            _ => State::Many(Vector::with_capacity(ty.layout(), capacity)),
        };
        ColumnBuilder { ty, state }
    }

    #[inline(always)]
    pub fn push(&mut self, value: ValueRef) {
        match &mut self.state {
            State::Many(vector) => vector.push(value),
            _ => self.push_early(value),
        }
    }

    fn push_early(&mut self, value: ValueRef) {
        self.state = match &self.state {
            State::One(first) => {
                let mut vector = Vector::with_capacity(self.ty.layout(), 8);
                for value in [first.as_ref(), value] {
                    vector.push(value);
                }
                State::Many(vector)
            }
            _ => State::One(value.to_value()),
        };
    }

    pub fn push_null(&mut self) {
        self.push(ValueRef::Null);
    }

    /// Pushes a string followed by blanks.
    #[inline]
    pub(crate) fn push_padded(&mut self, text: &str, blanks: usize) {
        match &mut self.state {
            _ if blanks == 0 => self.push(ValueRef::Text(text)),
            State::Many(Vector { data: Data::Text(values), .. }) => {
                values.buffer.push_str(text);
                push_blanks(&mut values.buffer, blanks);
                values.seal();
            }
            _ => self.push(ValueRef::Text(&padded(text, blanks))),
        }
    }

    pub fn append(&mut self, column: &Column) {
        column.iter().for_each(|value| self.push(value));
    }

    pub fn get(&self, row: usize) -> ValueRef<'_> {
        match &self.state {
            State::Many(vector) => vector.get(row),
            State::One(value) if row == 0 => value.as_ref(),
            _ => panic!("row {row} is out of range"),
        }
    }

    pub fn len(&self) -> usize {
        match &self.state {
            State::Empty => 0,
            State::One(_) => 1,
            State::Many(vector) => vector.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn byte_size(&self) -> usize {
        match &self.state {
            State::Empty => 0,
            State::One(value) => size_of::<Value>() + value.heap_size(),
            State::Many(vector) => vector.byte_size(),
        }
    }

    pub fn finish(self) -> Column {
        match self.state {
            State::Empty => Column::nulls(self.ty, 0),
            State::One(value) => Column::constant(self.ty, value, 1),
            State::Many(vector) => Column::from_vector(self.ty, vector),
        }
    }
}
