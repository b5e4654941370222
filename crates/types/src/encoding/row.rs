//! Rows, as tables and spilled batches store them.
//!
//! A row starts with a varint: twice its number of columns, plus one if a bitmap of its NULLs
//! follows. Then come the other values. A row may have fewer columns than its table, so adding a
//! column rewrites nothing.

use std::sync::Arc;

use super::malformed;
use super::value::{Reader, put_unsigned, put_value};
use crate::{Batch, Column, ColumnBuilder, ColumnType, Result, Type, Value, ValueRef};

#[derive(Clone, Debug)]
struct Field {
    column: ColumnType,
    /// The value in rows that end before this column.
    missing: Value,
    /// Rows keep its place, but it has no position and is written as NULL.
    dropped: bool,
}

/// Encodes and decodes the rows of one table.
#[derive(Clone, Debug)]
pub struct RowCodec {
    fields: Arc<[Field]>,
}

impl RowCodec {
    pub fn new(columns: impl IntoIterator<Item = ColumnType>) -> RowCodec {
        let fields = columns.into_iter().map(|column| Field {
            column,
            missing: Value::Null,
            dropped: false,
        });
        RowCodec { fields: fields.collect() }
    }

    /// Sets what rows stored before `column` was added hold there, instead of NULL.
    #[must_use]
    pub fn with_missing(mut self, column: usize, value: Value) -> RowCodec {
        Arc::make_mut(&mut self.fields)[column].missing = value;
        self
    }

    /// Inserts the columns that were dropped, at their ascending places in a stored row. Call it last.
    #[must_use]
    pub fn with_dropped(self, dropped: impl IntoIterator<Item = (usize, ColumnType)>) -> RowCodec {
        let mut fields = self.fields.to_vec();
        for (place, column) in dropped {
            fields.insert(place, Field { column, missing: Value::Null, dropped: true });
        }
        RowCodec { fields: fields.into() }
    }

    /// Appends one row. There is a column for each of the table's, coerced to its modifier.
    pub fn encode(&self, columns: &[Column], row: usize, out: &mut Vec<u8>) {
        self.encode_row(columns.iter().map(|column| column.get(row)), out);
    }

    pub fn encode_values(&self, values: &[Value], out: &mut Vec<u8>) {
        self.encode_row(values.iter().map(Value::as_ref), out);
    }

    fn encode_row<'a>(
        &self,
        mut values: impl ExactSizeIterator<Item = ValueRef<'a>> + Clone,
        out: &mut Vec<u8>,
    ) {
        let has_nulls = values.len() < self.fields.len() || values.clone().any(ValueRef::is_null);
        put_unsigned((self.fields.len() as u64) << 1 | u64::from(has_nulls), out);
        let bitmap = out.len();
        if has_nulls {
            out.resize(bitmap + self.fields.len().div_ceil(8), 0);
        }
        for (index, field) in self.fields.iter().enumerate() {
            let value = if field.dropped { Some(ValueRef::Null) } else { values.next() };
            let value = value.expect("a row has all of its table's columns");
            if value.is_null() {
                out[bitmap + index / 8] |= 1 << (index % 8);
            }
            put_value(field.column, value, out);
        }
    }

    /// Decodes only the `wanted` columns, which are distinct, and gives them in that order.
    pub fn decode<'a>(
        &self,
        rows: impl IntoIterator<Item = &'a [u8]>,
        wanted: &[usize],
    ) -> Result<Batch> {
        let mut rows = rows.into_iter();
        let mut decoder = self.decoder(wanted, rows.size_hint().0);
        rows.try_for_each(|row| decoder.push(row))?;
        Ok(decoder.finish())
    }

    /// As [`decode`](Self::decode), a row at a time.
    pub fn decoder(&self, wanted: &[usize], capacity: usize) -> RowDecoder {
        let mut wanted: Vec<_> = wanted.iter().copied().enumerate().collect();
        wanted.sort_unstable_by_key(|&(_, column)| column);
        let live = self.fields.iter().enumerate().filter(|(_, field)| !field.dropped);
        let mut live = live.enumerate();
        let output = |(position, column)| {
            let (_, (index, field)) =
                live.find(|(at, _)| *at == column).expect("the columns exist and are distinct");
            Output {
                field: index,
                position,
                builder: ColumnBuilder::new(field.column.ty, capacity),
            }
        };
        let outputs = wanted.into_iter().map(output).collect();
        RowDecoder { fields: self.fields.clone(), outputs, len: 0 }
    }
}

/// Gathers stored rows into a batch. After an error it must be dropped.
#[derive(Debug)]
pub struct RowDecoder {
    fields: Arc<[Field]>,
    /// In the order of the row.
    outputs: Vec<Output>,
    len: usize,
}

#[derive(Debug)]
struct Output {
    field: usize,
    position: usize,
    builder: ColumnBuilder,
}

impl RowDecoder {
    pub fn push(&mut self, row: &[u8]) -> Result<()> {
        self.read(&mut Reader(row))
    }

    /// Reads as far as the last wanted column.
    fn read(&mut self, reader: &mut Reader) -> Result<()> {
        let header = reader.unsigned()?;
        let stored = (header >> 1) as usize;
        let bitmap = reader.bytes(if header & 1 == 1 { stored.div_ceil(8) } else { 0 })?;
        let is_null =
            |index: usize| bitmap.get(index / 8).is_some_and(|bits| bits >> (index % 8) & 1 == 1);
        let mut next = 0;
        for Output { field: index, builder, .. } in &mut self.outputs {
            for skipped in (next..stored.min(*index)).filter(|&skipped| !is_null(skipped)) {
                reader.skip(self.fields[skipped].column.ty)?;
            }
            next = *index + 1;
            let field = &self.fields[*index];
            if *index >= stored {
                builder.push(field.missing.as_ref());
            } else if is_null(*index) {
                builder.push_null();
            } else {
                reader.value(field.column, |value, blanks| match value {
                    ValueRef::Text(text) => builder.push_padded(text, blanks),
                    value => builder.push(value),
                })?;
            }
        }
        self.len += 1;
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn byte_size(&self) -> usize {
        self.outputs.iter().map(|output| output.builder.byte_size()).sum()
    }

    pub fn finish(mut self) -> Batch {
        self.outputs.sort_unstable_by_key(|output| output.position);
        Batch::new(
            self.outputs.into_iter().map(|output| output.builder.finish()).collect(),
            self.len,
        )
    }
}

/// Appends a whole batch with its types, for spilling.
pub fn encode_batch(batch: &Batch, out: &mut Vec<u8>) {
    put_unsigned(batch.columns().len() as u64, out);
    batch.columns().iter().for_each(|column| put_unsigned(column.ty().oid().into(), out));
    put_unsigned(batch.len() as u64, out);
    let codec = RowCodec::new(batch.columns().iter().map(|column| column.ty().into()));
    (0..batch.len()).for_each(|row| codec.encode(batch.columns(), row, out));
}

pub fn decode_batch(bytes: &[u8]) -> Result<Batch> {
    let mut reader = Reader(bytes);
    let mut types = Vec::new();
    for _ in 0..reader.unsigned()? {
        types.push(Type::from_oid(reader.unsigned()? as u32).ok_or_else(malformed)?.into());
    }
    let rows = reader.unsigned()? as usize;
    // A row takes a byte for its header, and at least a bit for each column.
    if rows > reader.0.len() / (1 + types.len() / 8) {
        return Err(malformed());
    }
    let all: Vec<usize> = (0..types.len()).collect();
    let mut decoder = RowCodec::new(types).decoder(&all, rows);
    (0..rows).try_for_each(|_| decoder.read(&mut reader))?;
    Ok(decoder.finish())
}
