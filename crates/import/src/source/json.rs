//! The rows of JSON files: objects on a line each, spread over lines, or in one array.

use std::collections::HashMap;
use std::fmt;
use std::io::{BufRead, Read};

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::fields::is_code_fence;
use super::text::{Reader, TextFile, composed};
use super::{Heading, MAX_COLUMNS, MAX_ROW_BYTES, Origin, Row, Source, too_many_columns};
use crate::error::{Place, shown};
use crate::{Error, Options, Result};

/// Whether the file starts with an object, or with an array of them.
pub fn is_json(file: &TextFile) -> Result<bool> {
    let mut start = Vec::new();
    file.open()?.bytes.take(4096).read_to_end(&mut start)?;
    let start = String::from_utf8_lossy(&start);
    let lines = start.lines().skip_while(|line| line.trim().is_empty() || is_remark(line));
    let marks: String = lines.flat_map(str::chars).filter(|c| !c.is_whitespace()).take(2).collect();
    Ok(matches!(&*marks, "{\"" | "{}" | "[{" | "[]"))
}

fn is_remark(line: &str) -> bool {
    line.starts_with("//") || line.starts_with('#') || is_code_fence(line)
}

pub struct Objects<'a> {
    reader: Reader,
    options: &'a Options,
    note: Option<String>,
    line: u64,
    /// The last byte that was read, so that CR LF counts as one end of a line.
    previous: u8,
    is_in_array: bool,
    object: Vec<u8>,
    headings: Vec<Heading>,
    columns: HashMap<String, usize>,
}

impl<'a> Objects<'a> {
    pub fn open(file: &TextFile, options: &'a Options) -> Result<Self> {
        let (object, headings, columns) = Default::default();
        Ok(Objects {
            reader: file.open()?,
            options,
            note: file.note.clone(),
            line: 1,
            previous: 0,
            is_in_array: false,
            object,
            headings,
            columns,
        })
    }

    /// Moves bytes to `object` up to the first that passes the test, or up to the limit of a row.
    fn take_through(&mut self, mut is_last: impl FnMut(u8) -> bool) -> Result<()> {
        while let available @ [_, ..] = self.reader.bytes.fill_buf()?
            && self.object.len() <= MAX_ROW_BYTES
        {
            let last = available.iter().position(|&byte| {
                self.line += u64::from(byte == b'\r' || byte == b'\n' && self.previous != b'\r');
                self.previous = byte;
                is_last(byte)
            });
            let len = last.map_or(available.len(), |last| last + 1);
            self.object.extend_from_slice(&available[..len]);
            self.reader.bytes.consume(len);
            if last.is_some() {
                break;
            }
        }
        Ok(())
    }

    /// Skips what may stand between objects, and returns whether another follows.
    fn find_object(&mut self) -> Result<bool> {
        while let [first, ..] = *self.reader.bytes.fill_buf()? {
            self.object.clear();
            let place = Place::Line(self.line);
            let is_skipped = self.options.skip_lines.contains(&self.line);
            match first {
                b'{' if !is_skipped => return Ok(true),
                b'[' | b']' if self.is_in_array == (first == b']') => self.is_in_array ^= true,
                b',' | b' ' | b'\t' | b'\r' | b'\n' => {}
                _ => {
                    self.take_through(|byte| matches!(byte, b'\r' | b'\n'))?;
                    let line = String::from_utf8_lossy(&self.object);
                    if !is_skipped && !is_remark(&line) {
                        return Err(Error::new(format!(
                            "{} is not a JSON object",
                            shown(line.trim_end())
                        ))
                        .at(place));
                    }
                    continue;
                }
            }
            self.take_through(|_| true)?;
        }
        match self.is_in_array {
            true => Err(Error::new("the file ends within its array").at(Place::Line(self.line))),
            false => Ok(false),
        }
    }

    /// Reads as far as the brace that closes the object, or as a string that its line does not close.
    fn take_object(&mut self) -> Result<()> {
        let (mut depth, mut is_quoted, mut is_escaped) = (0usize, false, false);
        self.take_through(|byte| {
            match byte {
                _ if std::mem::take(&mut is_escaped) => {}
                b'\\' => is_escaped = is_quoted,
                b'"' => is_quoted ^= true,
                b'\n' if is_quoted => return true,
                b'{' if !is_quoted => depth += 1,
                b'}' if !is_quoted => depth -= 1,
                _ => {}
            }
            depth == 0
        })
    }

    fn read_members(&mut self, row: &mut Row) -> Result<()> {
        let mut parser = serde_json::Deserializer::from_str(self.reader.check(&self.object)?);
        let members = parser.deserialize_map(Members).map_err(|error| {
            match error.is_eof() && self.object.len() > MAX_ROW_BYTES {
                true => Error::new("the object is longer than 128 MiB"),
                false => invalid(&error),
            }
        })?;
        for (key, value) in members {
            let column = match self.columns.get(&key) {
                Some(&column) => column,
                None if self.headings.len() == MAX_COLUMNS => return Err(too_many_columns()),
                None => {
                    self.headings.push(Heading { text: key.clone(), declared: None });
                    *self.columns.entry(key.clone()).or_insert(self.headings.len() - 1)
                }
            };
            if row.get(column).is_some() {
                return Err(Error::new(format!("the key {} occurs twice", shown(&key))));
            }
            match value.get() {
                "null" => {}
                text if text.starts_with('"') => {
                    let text: String = serde_json::from_str(text)
                        .map_err(|error| invalid(&error).in_column(shown(&key)))?;
                    if !self.options.null.contains(&text) {
                        row.set(column, Origin::JsonString, &composed(&text));
                    }
                }
                text => row.set(column, Origin::Json, text),
            }
        }
        Ok(())
    }
}

fn invalid(error: &serde_json::Error) -> Error {
    let text = error.to_string();
    let problem = text.rsplit_once(" at line ").map_or(&*text, |(problem, _)| problem);
    match error.line() {
        1 => Error::new(format!(
            "the object is not valid JSON: {problem}, at its byte {}",
            error.column()
        )),
        line => Error::new(format!(
            "the object that starts here is not valid JSON: {problem}, in its line {line}"
        )),
    }
}

/// Keeps the order of an object's members.
struct Members;

impl<'a> Visitor<'a> for Members {
    type Value = Vec<(String, &'a RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

impl Source for Objects<'_> {
    fn next(&mut self, row: &mut Row) -> Result<bool> {
        if !self.find_object()? {
            return Ok(false);
        }
        row.start(Place::Line(self.line));
        self.take_object()?;
        self.read_members(row).map_err(|error| error.at(row.place))?;
        Ok(true)
    }

    fn headings(&self) -> &[Heading] {
        &self.headings
    }

    fn position(&self) -> u64 {
        self.reader.position()
    }

    fn notes(&self) -> Vec<String> {
        Vec::from_iter(self.note.clone())
    }
}
