//! Recognises a file by its contents, and reads it a row at a time.

mod delimited;
mod fields;
mod json;
mod layout;
mod parquet;
mod text;

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use deadpan_types::Type;

use crate::error::Place;
use crate::{Error, Options, Result};
use layout::Layout;
use text::TextFile;

/// As in a table.
const MAX_COLUMNS: usize = 1600;
const MAX_ROW_BYTES: usize = 128 << 20;

fn too_many_columns() -> Error {
    Error::new(format!("there are more than {MAX_COLUMNS} columns, the most that a table can have"))
}

/// What a file says of a value's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Nothing: it is a cell of delimited text.
    Cell,
    JsonString,
    /// A number, a boolean, an array or an object.
    Json,
    /// A string in a column of strings.
    String,
    /// It has its column's type, and is written as SQL writes that.
    Typed,
}

/// One row. A column for which it has no value is NULL.
#[derive(Debug)]
pub struct Row {
    pub place: Place,
    text: String,
    values: Vec<Option<(Origin, Range<usize>)>>,
}

impl Default for Row {
    fn default() -> Row {
        Row { place: Place::Line(0), text: String::new(), values: Vec::new() }
    }
}

impl Row {
    fn start(&mut self, place: Place) {
        self.place = place;
        self.text.clear();
        self.values.clear();
    }

    fn set(&mut self, column: usize, origin: Origin, text: &str) {
        self.values.resize(self.values.len().max(column + 1), None);
        self.values[column] = Some((origin, self.text.len()..self.text.len() + text.len()));
        self.text += text;
    }

    pub fn get(&self, column: usize) -> Option<(Origin, &str)> {
        let (origin, range) = self.values.get(column)?.clone()?;
        Some((origin, &self.text[range]))
    }

    /// The values that are not NULL, with their columns.
    pub fn filled(&self) -> impl Iterator<Item = (usize, Origin, &str)> {
        (0..self.values.len())
            .filter_map(|at| self.get(at).map(|(origin, text)| (at, origin, text)))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Heading {
    /// As the file has it, and so perhaps empty.
    pub text: String,
    pub declared: Option<Type>,
}

pub trait Source {
    /// Fills `row`, unless the file has ended.
    fn next(&mut self, row: &mut Row) -> Result<bool>;

    /// The columns that are known so far.
    fn headings(&self) -> &[Heading];

    /// About how many of the file's bytes have been read.
    fn position(&self) -> u64;

    /// What has been skipped so far.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }
}

enum Format {
    Delimited(TextFile, Layout),
    Json(TextFile),
    Parquet,
}

/// A file whose format is known.
pub struct Input<'a> {
    pub path: &'a Path,
    pub size: u64,
    pub options: &'a Options,
    format: Format,
}

impl<'a> Input<'a> {
    pub fn recognise(path: &'a Path, options: &'a Options) -> Result<Input<'a>> {
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err(Error::new(
                "it is not a regular file, which is needed because it is read twice",
            ));
        }
        let mut start = Vec::new();
        File::open(path)?.take(text::START_BYTES).read_to_end(&mut start)?;
        let format = match start[..] {
            [b'P', b'A', b'R', b'1', ..] => Format::Parquet,
            [b'P', b'K', 3, 4, ..] | [0xD0, 0xCF, 0x11, 0xE0, ..] => {
                return Err(Error::new("it is a workbook or an archive: save or unpack it as CSV"));
            }
            [0x1F, 0x8B, ..] | [0x28, 0xB5, 0x2F, 0xFD, ..] | [0xFD, b'7', b'z', ..] => {
                return Err(Error::new("it is compressed: unpack it first"));
            }
            _ => match TextFile::recognise(path, &start, options.encoding)? {
                file if options.separator.is_none() && json::is_json(&file)? => Format::Json(file),
                file => Layout::of(&file, options).map(|layout| Format::Delimited(file, layout))?,
            },
        };
        Ok(Input { path, size: metadata.len(), options, format })
    }

    /// Starts at the first row.
    pub fn open(&self) -> Result<Box<dyn Source + '_>> {
        Ok(match &self.format {
            Format::Delimited(file, layout) => {
                Box::new(delimited::Delimited::open(file, layout, self.options)?)
            }
            Format::Json(file) => Box::new(json::Objects::open(file, self.options)?),
            Format::Parquet => Box::new(parquet::Parquet::open(self.path, self.size)?),
        })
    }

    /// Semicolons are what spreadsheets use where the comma is the decimal mark.
    pub fn has_semicolons(&self) -> bool {
        matches!(&self.format, Format::Delimited(_, layout) if layout.separator == Some(';'))
    }

    pub fn is_delimited(&self) -> bool {
        matches!(self.format, Format::Delimited(..))
    }
}
