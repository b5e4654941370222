//! Splits delimited text into records and fields.
//!
//! General CSV readers let a quote that is not closed swallow the rows after it. This one refuses.

use std::io::BufRead;

use super::text::{Reader, TextFile, composed};
use super::{MAX_COLUMNS, MAX_ROW_BYTES, Origin, Row, too_many_columns};
use crate::error::Place;
use crate::{Error, Result};

pub struct Records<'a> {
    pub reader: Reader,
    separator: Option<char>,
    skipped_lines: &'a [u64],
    /// The line that was read last, and its number.
    line: String,
    pub number: u64,
    bytes: Vec<u8>,
    quoted: String,
}

impl<'a> Records<'a> {
    pub fn open(
        file: &TextFile,
        separator: Option<char>,
        skipped_lines: &'a [u64],
    ) -> Result<Self> {
        let (line, bytes, quoted) = Default::default();
        Ok(Records {
            reader: file.open()?,
            separator,
            skipped_lines,
            line,
            number: 0,
            bytes,
            quoted,
        })
    }

    /// Reads a line, which may end in any of the three usual ways.
    pub fn next_line(&mut self) -> Result<Option<&str>> {
        let input = &mut self.reader.bytes;
        if input.fill_buf()?.is_empty() {
            return Ok(None);
        }
        self.number += 1;
        self.bytes.clear();
        while let available @ [_, ..] = input.fill_buf()? {
            let len = memchr::memchr2(b'\r', b'\n', available).unwrap_or(available.len());
            let ending = available.get(len).copied();
            self.bytes.extend_from_slice(&available[..len]);
            input.consume(len + usize::from(ending.is_some()));
            if ending == Some(b'\r') && input.fill_buf()?.starts_with(b"\n") {
                input.consume(1);
            }
            if self.bytes.len() > MAX_ROW_BYTES {
                return Err(
                    Error::new("the line is longer than 128 MiB").at(Place::Line(self.number))
                );
            }
            if ending.is_some() {
                break;
            }
        }
        let line =
            self.reader.check(&self.bytes).map_err(|error| error.at(Place::Line(self.number)))?;
        // Files that were joined end to end have a byte-order mark each.
        line.trim_start_matches('\u{FEFF}').clone_into(&mut self.line);
        Ok(Some(&self.line))
    }

    /// Reads the next record that has any value, and returns its number of fields.
    pub fn next(&mut self, row: &mut Row) -> Result<Option<usize>> {
        while let Some(line) = self.next_line()? {
            if is_code_fence(line) || self.skipped_lines.contains(&self.number) {
                continue;
            }
            row.start(Place::Line(self.number));
            let (mut width, mut next) = (0, Some(0));
            while let Some(start) = next {
                next = self
                    .field(start, width, row)
                    .map_err(|error| error.at(row.place).in_column(width + 1))?;
                width += 1;
            }
            if !row.values.is_empty() {
                return Ok(Some(width));
            }
        }
        Ok(None)
    }

    /// Where the field ends that has no more quotes from `start` on, and where the next begins.
    fn end(&self, start: usize) -> (usize, Option<usize>) {
        let found = self
            .separator
            .and_then(|separator| Some((self.line[start..].find(separator)?, separator)));
        found.map_or((self.line.len(), None), |(len, separator)| {
            (start + len, Some(start + len + separator.len_utf8()))
        })
    }

    /// Reads the field at `start` of the line, and returns where the next begins.
    fn field(&mut self, start: usize, column: usize, row: &mut Row) -> Result<Option<usize>> {
        let (end, mut next) = self.end(start);
        let bare = self.line[start..end].trim_start();
        let mut value = bare.trim_end();
        if bare.starts_with('"') {
            let (first_line, opening) = (self.number, end - bare.len());
            let closed = self.unquote(opening + 1)?;
            let is_within = self.number == first_line && closed <= end;
            let after;
            (after, next) = self.end(closed);
            value = match self.line[closed..after].trim() {
                "" => &self.quoted,
                // The quotes are part of the text, as in `"Yes" she said`.
                _ if is_within => self.line[opening..end].trim_end(),
                _ => return Err(misquoted()),
            };
        }
        if !value.is_empty() {
            if column >= MAX_COLUMNS {
                return Err(too_many_columns());
            }
            row.set(column, Origin::Cell, &composed(value));
        }
        Ok(next)
    }

    /// Reads from after an opening quote, perhaps over several lines, to just after the closing one.
    fn unquote(&mut self, mut at: usize) -> Result<usize> {
        self.quoted.clear();
        loop {
            let Some((text, rest)) = self.line[at..].split_once('"') else {
                self.quoted.extend([&self.line[at..], "\n"]);
                if self.quoted.len() > MAX_ROW_BYTES || self.next_line()?.is_none() {
                    return Err(misquoted());
                }
                at = 0;
                continue;
            };
            self.quoted += text;
            at += text.len() + 1;
            if !rest.starts_with('"') {
                return Ok(at);
            }
            self.quoted.push('"');
            at += 1;
        }
    }
}

/// What surrounds a table that was copied from Markdown.
pub fn is_code_fence(line: &str) -> bool {
    line.strip_prefix("```")
        .is_some_and(|language| language.trim_end().chars().all(char::is_alphanumeric))
}

fn misquoted() -> Error {
    Error::new(
        "the quote that opens this field does not close at its end: write a quote inside quotes as \"\"",
    )
}
