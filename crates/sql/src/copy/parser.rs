//! Lines of COPY data to batches of typed columns.

use deadpan_kv::MAX_VALUE;
use deadpan_types::{Batch, ColumnBuilder, Context, Error, Result, bail, check_text, error};
use memchr::{memchr, memchr2, memchr3};

use super::{END_MARKER, ESCAPES, Format, Quoting};
use crate::{
    catalog::{Table, TableColumn},
    exec::{BATCH_BYTES, BATCH_ROWS},
};

/// Room for the largest row as hexadecimal text.
const MAX_LINE: usize = 2 * MAX_VALUE;

pub struct Parser<'a> {
    format: &'a Format,
    table: &'a str,
    columns: Vec<&'a TableColumn>,
    context: &'a Context,
    line_number: u64,
    saw_end_marker: bool,
    /// A field without its escapes or quotes.
    unescaped: Vec<u8>,
}

impl<'a> Parser<'a> {
    pub fn new(
        format: &'a Format,
        table: &'a Table,
        columns: &[usize],
        context: &'a Context,
    ) -> Self {
        Parser {
            format,
            table: &table.name,
            columns: columns.iter().map(|&at| &table.columns[at]).collect(),
            context,
            line_number: 0,
            saw_end_marker: false,
            unescaped: Vec::new(),
        }
    }

    /// Takes whole lines from the front of `data`; once it has `ended`, a last unfinished one too.
    pub fn next_batch(&mut self, data: &mut &[u8], ended: bool) -> Result<Option<Batch>> {
        let mut columns: Vec<_> =
            self.columns.iter().map(|c| ColumnBuilder::new(c.ty.ty, 64)).collect();
        let mut rows = 0;
        while rows < BATCH_ROWS
            && (rows % 16 != 1
                || columns.iter().map(ColumnBuilder::byte_size).sum::<usize>() < BATCH_BYTES)
            && let Some(line) = self.next_line(data, ended)?
        {
            self.line_number += 1;
            if line == END_MARKER {
                self.saw_end_marker = true;
            } else if !(self.format.header && self.line_number == 1) {
                self.parse_line(line, &mut columns).map_err(|error| self.located(error, None))?;
                rows += 1;
            }
        }
        Ok((rows > 0)
            .then(|| Batch::new(columns.into_iter().map(ColumnBuilder::finish).collect(), rows)))
    }

    fn next_line<'d>(&self, data: &mut &'d [u8], ended: bool) -> Result<Option<&'d [u8]>> {
        if self.saw_end_marker {
            *data = &[];
        }
        let line = match self
            .format
            .csv
            .map_or_else(|| text_line_end(data), |csv| csv_line_end(csv, data))
        {
            Some(end) => &data.split_off(..=end).unwrap_or_default()[..end],
            None if data.len() > MAX_LINE => {
                bail!(PROGRAM_LIMIT_EXCEEDED, "a line of COPY data is longer than {MAX_LINE} bytes")
            }
            None if ended && !data.is_empty() => std::mem::take(data),
            None => return Ok(None),
        };
        let is_escaped = |line: &[u8]| self.format.csv.is_none() && ends_in_escape(line);
        Ok(Some(line.strip_suffix(b"\r").filter(|line| !is_escaped(line)).unwrap_or(line)))
    }

    fn parse_line(&mut self, line: &[u8], columns: &mut [ColumnBuilder]) -> Result<()> {
        let mut rest =
            Some(check_text(line)?).filter(|line| !(line.is_empty() && columns.is_empty()));
        for (column, out) in self.columns.iter().zip(columns) {
            let Some(line) = rest else {
                bail!(BAD_COPY_FILE_FORMAT, "missing data for column \"{}\"", column.name);
            };
            let (delimiter, special) =
                (self.format.delimiter, self.format.csv.map_or(b'\\', |csv| csv.quote));
            let plain = memchr3(delimiter, special, b'\r', line.as_bytes()).unwrap_or(line.len());
            let (end, text) = if line.as_bytes().get(plain).is_none_or(|&byte| byte == delimiter) {
                (plain, &line[..plain])
            } else {
                self.unescaped.clear();
                let end = match self.format.csv {
                    Some(csv) => unquote(line.as_bytes(), delimiter, csv, &mut self.unescaped)?,
                    None => unescape(line.as_bytes(), delimiter, &mut self.unescaped)?,
                };
                let is_null = line[..end] == self.format.null;
                (end, if is_null { "" } else { check_text(&self.unescaped)? })
            };
            if line[..end] == self.format.null {
                out.push_null();
            } else if let Err(error) = column.ty.parse_into(text, self.context, out) {
                return Err(self.located(error, Some(&column.name)));
            }
            rest = line.get(end + 1..);
        }
        match rest {
            Some(_) => bail!(BAD_COPY_FILE_FORMAT, "extra data after last expected column"),
            None => Ok(()),
        }
    }

    fn located(&self, mut error: Error, column: Option<&str>) -> Error {
        let column = column.map(|name| format!(", column {name}")).unwrap_or_default();
        error.context.get_or_insert_with(|| {
            format!("COPY {}, line {}{column}", self.table, self.line_number)
        });
        error
    }
}

fn ends_in_escape(text: &[u8]) -> bool {
    text.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

fn text_line_end(data: &[u8]) -> Option<usize> {
    let mut start = 0;
    loop {
        let end = start + memchr(b'\n', &data[start..])?;
        if !ends_in_escape(&data[start..end]) {
            return Some(end);
        }
        start = end + 1;
    }
}

fn csv_line_end(csv: Quoting, data: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += memchr2(b'\n', csv.quote, data.get(at..)?)?;
        if data[at] == b'\n' {
            return Some(at);
        }
        // Skips to the closing quote. A doubled quote closes and opens again.
        loop {
            at += 1 + memchr2(csv.quote, csv.escape, data.get(at + 1..)?)?;
            if data[at] == csv.quote {
                break;
            }
            at += usize::from([csv.quote, csv.escape].contains(data.get(at + 1)?));
        }
        at += 1;
    }
}

fn stray_return() -> Error {
    error!(BAD_COPY_FILE_FORMAT, "carriage return found in data").with_hint(
        "End lines with a newline, and escape or quote a carriage return within a field.",
    )
}

/// Decodes a text field, and returns its length in the line.
fn unescape(line: &[u8], delimiter: u8, out: &mut Vec<u8>) -> Result<usize> {
    let mut rest = line;
    loop {
        rest = match rest {
            [] => return Ok(line.len()),
            [byte, ..] if *byte == delimiter => return Ok(line.len() - rest.len()),
            [b'\r', ..] => return Err(stray_return()),
            [b'\\', b'.', ..] => bail!(BAD_COPY_FILE_FORMAT, "end-of-copy marker corrupt"),
            [b'\\', b'0'..=b'7', ..] => numeric_escape(&rest[1..], 8, 3, out),
            [b'\\', b'x', digit, ..] if digit.is_ascii_hexdigit() => {
                numeric_escape(&rest[2..], 16, 2, out)
            }
            [b'\\', letter, rest @ ..] => {
                out.push(
                    ESCAPES
                        .iter()
                        .find(|escape| escape.0 == *letter)
                        .map_or(*letter, |escape| escape.1),
                );
                rest
            }
            [b'\\'] => &[],
            [byte, rest @ ..] => {
                out.push(*byte);
                rest
            }
        };
    }
}

/// Decodes up to `max` digits as one byte, and returns what follows them.
fn numeric_escape<'a>(text: &'a [u8], radix: u32, max: usize, out: &mut Vec<u8>) -> &'a [u8] {
    let digits = text.iter().take(max).map_while(|&byte| char::from(byte).to_digit(radix));
    let (len, value) = digits.fold((0, 0), |(len, value), digit| (len + 1, value * radix + digit));
    out.push(value as u8);
    &text[len..]
}

/// Decodes a CSV field, and returns its length in the line.
fn unquote(line: &[u8], delimiter: u8, csv: Quoting, out: &mut Vec<u8>) -> Result<usize> {
    let (mut at, mut quoted) = (0, false);
    while let Some(&byte) = line.get(at) {
        match line.get(at + 1) {
            Some(&next)
                if quoted && byte == csv.escape && [csv.quote, csv.escape].contains(&next) =>
            {
                out.push(next);
                at += 1;
            }
            _ if byte == csv.quote => quoted = !quoted,
            _ if !quoted && byte == delimiter => break,
            _ if !quoted && byte == b'\r' => return Err(stray_return()),
            _ => out.push(byte),
        }
        at += 1;
    }
    if quoted {
        bail!(BAD_COPY_FILE_FORMAT, "unterminated CSV quoted field");
    }
    Ok(at)
}
