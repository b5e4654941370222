//! The rows of Parquet files.

mod values;

use std::cell::Cell;
use std::fs::File;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::{Arc, Once};

use deadpan_types::Type;
use parquet::basic::Repetition;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::record::reader::RowIter;
use parquet::schema::types::{ColumnDescPtr, Type as Schema};

use super::{Heading, MAX_COLUMNS, Origin, Row, Source, too_many_columns};
use crate::error::{Place, shown};
use crate::{Error, Result};

/// Few enough that a batch of large values takes little memory.
const BATCH_ROWS: usize = 128;

impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Error {
        Error::new(format!("cannot read it as Parquet: {error}"))
    }
}

/// A column of plain values, which is read directly. The library's rows would round its timestamps.
struct Flat {
    column: usize,
    leaf: usize,
    descriptor: ColumnDescPtr,
    ty: Type,
    reader: Option<ColumnReader>,
    batch: std::vec::IntoIter<Field>,
}

pub struct Parquet {
    file: SerializedFileReader<File>,
    size: u64,
    headings: Vec<Heading>,
    flat: Vec<Flat>,
    /// The columns of lists, maps and structures, and their values.
    nested: Option<(Vec<usize>, RowIter<'static>)>,
    next_group: usize,
    left_in_group: i64,
    rows: u64,
    text: String,
}

/// The library panics on some damaged files. That becomes an error, and is not printed.
fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |cause| {
            if !IS_GUARDED.get() {
                print(cause)
            }
        }));
    });
    IS_GUARDED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    IS_GUARDED.set(false);
    outcome.unwrap_or_else(|_| Err(damaged()))
}

fn damaged() -> Error {
    Error::new("the Parquet file is damaged")
}

impl Parquet {
    pub fn open(path: &Path, size: u64) -> Result<Parquet> {
        guarded(|| {
            let open = || Result::<_>::Ok(SerializedFileReader::new(File::open(path)?)?);
            let file = open()?;
            let schema = file.metadata().file_metadata().schema_descr_ptr();
            let fields = schema.root_schema().get_fields();
            if fields.len() > MAX_COLUMNS {
                return Err(too_many_columns());
            }
            let mut headings: Vec<_> = fields
                .iter()
                .map(|field| Heading { text: field.name().into(), declared: Some(Type::Jsonb) })
                .collect();
            let mut flat = Vec::new();
            for (leaf, descriptor) in schema.columns().iter().cloned().enumerate() {
                let column = schema.get_column_root_idx(leaf);
                let ty = values::type_of(&descriptor)
                    .map_err(|error| error.in_column(shown(fields[column].name())))?;
                if is_flat(&fields[column]) {
                    headings[column].declared = Some(ty);
                    flat.push(Flat {
                        column,
                        leaf,
                        descriptor,
                        ty,
                        reader: None,
                        batch: Vec::new().into_iter(),
                    });
                }
            }
            let others: Vec<_> =
                (0..fields.len()).filter(|&column| !is_flat(&fields[column])).collect();
            let mut nested = None;
            if !others.is_empty() {
                let wanted = others.iter().map(|&column| Arc::clone(&fields[column])).collect();
                let projection =
                    Schema::group_type_builder(schema.name()).with_fields(wanted).build()?;
                let rows = RowIter::from_file_into(Box::new(open()?)).project(Some(projection))?;
                nested = Some((others, rows.with_batch_size(BATCH_ROWS)));
            }
            Ok(Parquet {
                file,
                size,
                headings,
                flat,
                nested,
                next_group: 0,
                left_in_group: 0,
                rows: 0,
                text: String::new(),
            })
        })
    }

    fn read(&mut self, row: &mut Row) -> Result<bool> {
        while self.left_in_group <= 0 {
            if self.next_group == self.file.num_row_groups() {
                return Ok(false);
            }
            let group = self.file.get_row_group(self.next_group)?;
            for flat in &mut self.flat {
                flat.reader = Some(group.get_column_reader(flat.leaf)?);
                flat.batch = Vec::new().into_iter();
            }
            (self.next_group, self.left_in_group) =
                (self.next_group + 1, group.metadata().num_rows());
        }
        (self.rows, self.left_in_group) = (self.rows + 1, self.left_in_group - 1);
        row.start(Place::Row(self.rows));
        for flat in &mut self.flat {
            let (ty, column) = (flat.ty, flat.column);
            let value =
                flat.next().map_err(|error| error.in_column(shown(&self.headings[column].text)))?;
            if value != Field::Null {
                self.text.clear();
                values::write(&value, ty, &mut self.text).map_err(|error| {
                    error.at(row.place).in_column(shown(&self.headings[column].text))
                })?;
                row.set(
                    column,
                    if ty == Type::Text { Origin::String } else { Origin::Typed },
                    &self.text,
                );
            }
        }
        if let Some((columns, rows)) = &mut self.nested {
            let values = rows.next().ok_or_else(damaged)??.into_columns();
            for (&column, (_, value)) in
                columns.iter().zip(values).filter(|(_, (_, value))| *value != Field::Null)
            {
                self.text.clear();
                values::write_json(&value, &mut self.text).map_err(|error| error.at(row.place))?;
                row.set(column, Origin::Json, &self.text);
            }
        }
        Ok(true)
    }
}

fn is_flat(field: &Schema) -> bool {
    field.is_primitive() && field.get_basic_info().repetition() != Repetition::REPEATED
}

impl Flat {
    fn next(&mut self) -> Result<Field> {
        if self.batch.len() == 0 {
            let (column, ty) = (&self.descriptor, self.ty);
            let values = match self.reader.as_mut().ok_or_else(damaged)? {
                ColumnReader::BoolColumnReader(reader) => {
                    batch(reader, |value| Ok(Field::Bool(value)))
                }
                ColumnReader::Int32ColumnReader(reader) => {
                    batch(reader, |value| Ok(Field::convert_int32(column, value)))
                }
                ColumnReader::Int64ColumnReader(reader) => {
                    batch(reader, |value| Ok(values::from_int64(column, ty, value)))
                }
                ColumnReader::Int96ColumnReader(reader) => {
                    batch(reader, |value| Ok(Field::TimestampMicros(value.to_micros())))
                }
                ColumnReader::FloatColumnReader(reader) => {
                    batch(reader, |value| Ok(Field::Float(value)))
                }
                ColumnReader::DoubleColumnReader(reader) => {
                    batch(reader, |value| Ok(Field::Double(value)))
                }
                ColumnReader::ByteArrayColumnReader(reader) => {
                    batch(reader, |value| Field::convert_byte_array(column, value))
                }
                ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                    batch(reader, |value| Field::convert_byte_array(column, value.into()))
                }
            };
            self.batch = values?.into_iter();
        }
        self.batch.next().ok_or_else(damaged)
    }
}

fn batch<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    convert: impl Fn(T::T) -> Result<Field, ParquetError>,
) -> Result<Vec<Field>> {
    // A column that cannot be NULL has no levels.
    let (mut levels, mut values) = (Vec::new(), Vec::new());
    let (rows, ..) = reader.read_records(BATCH_ROWS, Some(&mut levels), None, &mut values)?;
    let mut values = values.into_iter();
    let value = |row| match levels.get(row) {
        Some(0) => Ok(Field::Null),
        _ => Ok(convert(values.next().ok_or_else(damaged)?)?),
    };
    (0..rows).map(value).collect()
}

impl Source for Parquet {
    fn next(&mut self, row: &mut Row) -> Result<bool> {
        guarded(|| self.read(row))
    }

    fn headings(&self) -> &[Heading] {
        &self.headings
    }

    fn position(&self) -> u64 {
        let rows = self.file.metadata().file_metadata().num_rows().max(1);
        (self.size as f64 * self.rows as f64 / rows as f64) as u64
    }
}
