//! Columns: the unit that the executor and every kernel work on.

mod batch;
mod builder;
mod map;
mod select;
mod vector;

use std::sync::Arc;

use crate::{Type, Value, ValueRef};
pub use batch::Batch;
pub use builder::ColumnBuilder;
pub(crate) use map::{Input, Output, map_rows};
pub use select::NULL_ROW;
pub(crate) use vector::Packed;
use vector::{Data, Vector};

/// An immutable vector of one type, or one value repeated. Cloning copies no data.
///
/// A column of one row is always a constant, so a point query allocates no vectors.
#[derive(Clone, Debug)]
pub struct Column {
    ty: Type,
    len: usize,
    repr: Repr,
}

#[derive(Clone, Debug)]
enum Repr {
    Constant(Value),
    Vector(Arc<Vector>),
}

impl Column {
    pub fn constant(ty: Type, value: Value, len: usize) -> Column {
        Column { ty, len, repr: Repr::Constant(value) }
    }

    pub fn nulls(ty: Type, len: usize) -> Column {
        Column::constant(ty, Value::Null, len)
    }

    pub fn from_values<'a>(ty: Type, values: impl IntoIterator<Item = ValueRef<'a>>) -> Column {
        let values = values.into_iter();
        let mut builder = ColumnBuilder::new(ty, values.size_hint().0);
        values.for_each(|value| builder.push(value));
        builder.finish()
    }

    pub fn from_ints(ty: Type, values: Vec<i64>) -> Column {
        Column::from_vector(ty, Vector { data: Data::Int(values), nulls: Vec::new() })
    }

    pub fn from_bools(values: Vec<bool>) -> Column {
        Column::from_vector(Type::Bool, Vector { data: Data::Bool(values), nulls: Vec::new() })
    }

    fn from_vector(ty: Type, mut vector: Vector) -> Column {
        match vector.len() {
            1 => Column::constant(ty, vector.get(0).to_value(), 1),
            len => {
                vector.shrink();
                Column { ty, len, repr: Repr::Vector(Arc::new(vector)) }
            }
        }
    }

    /// The same values under another type of the same representation.
    pub(crate) fn relabel(&self, ty: Type) -> Column {
        Column { ty, ..self.clone() }
    }

    #[inline]
    pub fn ty(&self) -> Type {
        self.ty
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn get(&self, row: usize) -> ValueRef<'_> {
        debug_assert!(row < self.len);
        match &self.repr {
            Repr::Constant(value) => value.as_ref(),
            Repr::Vector(vector) => vector.get(row),
        }
    }

    pub fn value(&self, row: usize) -> Value {
        match &self.repr {
            Repr::Constant(value) => value.clone(),
            Repr::Vector(vector) => vector.get(row).to_value(),
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = ValueRef<'_>> {
        (0..self.len).map(|row| self.get(row))
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        match &self.repr {
            Repr::Constant(value) => value.is_null(),
            Repr::Vector(vector) => vector.is_null(row),
        }
    }

    pub fn has_nulls(&self) -> bool {
        match &self.repr {
            Repr::Constant(value) => value.is_null() && self.len > 0,
            Repr::Vector(vector) => vector.nulls.contains(&true),
        }
    }

    #[inline]
    pub fn as_constant(&self) -> Option<&Value> {
        if let Repr::Constant(value) = &self.repr { Some(value) } else { None }
    }

    pub fn byte_size(&self) -> usize {
        size_of::<Column>()
            + match &self.repr {
                Repr::Constant(value) => value.heap_size(),
                Repr::Vector(vector) => vector.byte_size(),
            }
    }

    /// The rows of a boolean column that are TRUE.
    pub fn true_rows(&self) -> Vec<u32> {
        self.rows_where(|value| value == ValueRef::Bool(true))
    }

    pub fn rows_where(&self, test: impl Fn(ValueRef) -> bool) -> Vec<u32> {
        // Writing every row and advancing by the outcome avoids a branch that cannot be predicted.
        let mut rows = vec![0; self.len];
        let mut kept = 0;
        for (row, value) in self.iter().enumerate() {
            rows[kept] = row as u32;
            kept += usize::from(test(value));
        }
        rows.truncate(kept);
        rows
    }

    /// A boolean column without NULLs, for `IS NULL`, `IS TRUE` and the like.
    pub fn test(&self, test: impl Fn(ValueRef) -> bool) -> Column {
        match self.as_constant() {
            Some(value) => Column::constant(Type::Bool, test(value.as_ref()).into(), self.len),
            None => Column::from_bools(self.iter().map(test).collect()),
        }
    }

    /// Three-valued AND.
    pub fn and(&self, other: &Column) -> Column {
        self.logic(
            other,
            |a, b| if a == Some(false) || b == Some(false) { Some(false) } else { a.and(b) },
        )
    }

    /// Three-valued OR.
    pub fn or(&self, other: &Column) -> Column {
        self.logic(
            other,
            |a, b| if a == Some(true) || b == Some(true) { Some(true) } else { a.and(b) },
        )
    }

    pub fn not(&self) -> Column {
        self.logic(self, |a, _| a.map(|a| !a))
    }

    fn logic(
        &self,
        other: &Column,
        table: impl Fn(Option<bool>, Option<bool>) -> Option<bool>,
    ) -> Column {
        if let (Some(a), Some(b)) = (self.as_constant(), other.as_constant()) {
            return Column::constant(Type::Bool, table(a.as_bool(), b.as_bool()).into(), self.len);
        }
        let results = self.iter().zip(other.iter()).map(|(a, b)| table(a.as_bool(), b.as_bool()));
        Column::from_values(Type::Bool, results.map(|r| r.map_or(ValueRef::Null, ValueRef::Bool)))
    }
}
