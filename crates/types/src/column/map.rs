//! Runs a function of plain Rust values over whole columns.
//!
//! Representations are looked at once per column, so the loop over rows has no dispatch.

use std::borrow::Cow;
use std::slice;

use super::Repr;
use super::vector::{Data, Vector};
use crate::scalar::text::check_size;
use crate::{Column, ColumnBuilder, Interval, Numeric, Result, Type, Value, ValueRef};

/// A kernel's argument.
pub(crate) trait Input<'a>: Sized {
    /// Reads the column's rows, none of which may be NULL.
    fn reader(column: &'a Column) -> impl Fn(usize) -> Self;
}

macro_rules! fixed_inputs {
    ($($input:ty: $variant:ident, $data:pat => $values:ident $(, $deref:tt)?;)+) => {$(
        impl<'a> Input<'a> for $input {
            fn reader(column: &'a Column) -> impl Fn(usize) -> Self {
                // The mask sends every row of a constant to its one value.
                let (values, mask): (&[_], usize) = match &column.repr {
                    Repr::Constant(Value::$variant(value)) => (slice::from_ref(value), 0),
                    Repr::Constant(_) => (&[], 0),
                    Repr::Vector(vector) => match &vector.data {
                        $data => ($values, usize::MAX),
                        _ => (&[], 0),
                    },
                };
                move |row| $($deref)? &values[row & mask]
            }
        }
    )+};
}

fixed_inputs! {
    bool: Bool, Data::Bool(values) => values, *;
    i64: Int, Data::Int(values) => values, *;
    f64: Float, Data::Float(values) => values, *;
    Interval: Interval, Data::Interval(values) => values, *;
    &'a Numeric: Numeric, Data::Numeric { values, .. } => values;
}

impl<'a> Input<'a> for &'a str {
    fn reader(column: &'a Column) -> impl Fn(usize) -> Self {
        |row| column.get(row).as_str().expect("the argument is a string")
    }
}

impl<'a> Input<'a> for &'a [u8] {
    fn reader(column: &'a Column) -> impl Fn(usize) -> Self {
        |row| column.get(row).as_bytes().expect("the argument is bytes")
    }
}

impl<'a> Input<'a> for ValueRef<'a> {
    fn reader(column: &'a Column) -> impl Fn(usize) -> Self {
        |row| column.get(row)
    }
}

/// A kernel's result.
pub(crate) trait Output: Sized {
    fn as_value(&self) -> ValueRef<'_>;

    /// Computes the rows that `nulls` does not mark.
    fn collect(
        ty: Type,
        rows: usize,
        nulls: Vec<bool>,
        mut compute: impl FnMut(usize) -> Result<Self>,
    ) -> Result<Column> {
        let mut builder = ColumnBuilder::new(ty, rows);
        for row in 0..rows {
            if nulls.get(row) == Some(&true) {
                builder.push_null();
            } else {
                push_computed(&mut builder, compute(row)?.as_value())?;
            }
        }
        Ok(builder.finish())
    }
}

/// The most that one kernel call may produce, since the executor can count it only afterwards.
const MAX_COLUMN_BYTES: usize = 256 << 20;

fn push_computed(builder: &mut ColumnBuilder, value: ValueRef) -> Result<()> {
    builder.push(checked(value)?);
    if builder.byte_size() > MAX_COLUMN_BYTES {
        bail!(OUT_OF_MEMORY, "an expression's results for one batch of rows exceed 256 MB");
    }
    Ok(())
}

fn checked(value: ValueRef) -> Result<ValueRef> {
    match value {
        ValueRef::Text(text) => check_size(text.len())?,
        ValueRef::Bytes(bytes) => check_size(bytes.len())?,
        _ => {}
    }
    Ok(value)
}

macro_rules! fixed_outputs {
    ($($output:ty: |$this:ident| $value:expr, $data:expr;)+) => {$(
        impl Output for $output {
            fn as_value(&self) -> ValueRef<'_> {
                let $this = self;
                $value
            }

            fn collect(
                ty: Type,
                rows: usize,
                nulls: Vec<bool>,
                mut compute: impl FnMut(usize) -> Result<Self>,
            ) -> Result<Column> {
                let mut values = vec![Self::default(); rows];
                for (row, value) in values.iter_mut().enumerate() {
                    if nulls.get(row) != Some(&true) {
                        *value = compute(row)?;
                    }
                }
                Ok(Column::from_vector(ty, Vector { data: $data(values), nulls }))
            }
        }
    )+};
}

fixed_outputs! {
    bool: |value| ValueRef::Bool(*value), Data::Bool;
    i64: |value| ValueRef::Int(*value), Data::Int;
    f64: |value| ValueRef::Float(*value), Data::Float;
    Numeric: |value| ValueRef::Numeric(value), Data::numerics;
}

macro_rules! outputs {
    ($($output:ty: |$this:ident| $value:expr;)+) => {$(
        impl Output for $output {
            fn as_value(&self) -> ValueRef<'_> {
                let $this = self;
                $value
            }
        }
    )+};
}

outputs! {
    Interval: |value| ValueRef::Interval(*value);
    &str: |value| ValueRef::Text(value);
    String: |value| ValueRef::Text(value);
    Cow<'_, str>: |value| ValueRef::Text(value);
    &[u8]: |value| ValueRef::Bytes(value);
    Vec<u8>: |value| ValueRef::Bytes(value);
    Value: |value| value.as_ref();
    ValueRef<'_>: |value| *value;
}

impl<T: Output> Output for Option<T> {
    fn as_value(&self) -> ValueRef<'_> {
        self.as_ref().map_or(ValueRef::Null, T::as_value)
    }
}

/// Computes a column of type `ty`. A row is NULL, and not computed, where one of `strict` is NULL.
/// If `uniform`, all rows are alike and only the first is computed.
pub(crate) fn map_rows<R: Output>(
    ty: Type,
    rows: usize,
    strict: &[Column],
    uniform: bool,
    mut compute: impl FnMut(usize) -> Result<R>,
) -> Result<Column> {
    match null_rows(strict, rows) {
        None => Ok(Column::nulls(ty, rows)),
        Some(_) if uniform => {
            Ok(Column::constant(ty, checked(compute(0)?.as_value())?.to_value(), rows))
        }
        Some(nulls) => R::collect(ty, rows, nulls, compute),
    }
}

/// Marks the rows where any column is NULL, or gives `None` if nothing is left to compute.
fn null_rows(columns: &[Column], rows: usize) -> Option<Vec<bool>> {
    let mut nulls = Vec::new();
    for column in columns {
        match &column.repr {
            Repr::Constant(Value::Null) => return None,
            Repr::Vector(vector) if !vector.nulls.is_empty() => {
                nulls.resize(rows, false);
                nulls.iter_mut().zip(&vector.nulls).for_each(|(any, null)| *any |= null);
            }
            _ => {}
        }
    }
    (rows > 0).then_some(nulls)
}
