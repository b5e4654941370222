//! COPY data to batches of typed columns.

use deadpan_kv::MAX_VALUE;
use deadpan_types::{Batch, CastContext, ColumnBuilder, ColumnType, Context, Error, Result, bail};
use memchr::memchr_iter;

use super::{
    END_MARKER, Forced, Format, Header, Lines,
    binary::{self, Frame},
};
use crate::exec::{BATCH_BYTES, BATCH_ROWS};

/// Room for the largest row as hexadecimal text.
const MAX_ROW: usize = 2 * MAX_VALUE;

pub struct Parser<'a> {
    format: &'a Format,
    table: &'a str,
    types: Vec<ColumnType>,
    context: &'a Context,
    stage: Stage,
    /// The last line that was read. In the binary format, each row counts as a line.
    line: u64,
    /// The line of each row of the last batch.
    lines: Vec<u64>,
    /// A field without its escapes or quotes.
    unescaped: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Header,
    Rows,
    /// Past the end marker or the trailer.
    Ended,
}

impl<'a> Parser<'a> {
    pub fn new(
        format: &'a Format,
        table: &'a str,
        types: Vec<ColumnType>,
        context: &'a Context,
    ) -> Self {
        let has_header = format.lines.as_ref().is_none_or(|lines| lines.header != Header::Absent);
        let stage = if has_header { Stage::Header } else { Stage::Rows };
        let (lines, unescaped) = Default::default();
        Parser { format, table, types, context, stage, line: 0, lines, unescaped }
    }

    /// Takes whole rows from the front of `data`. Once it has `ended`, nothing may be left over.
    pub fn next_batch(&mut self, data: &mut &[u8], ended: bool) -> Result<Option<Batch>> {
        let mut columns: Vec<_> = self.types.iter().map(|c| ColumnBuilder::new(c.ty, 64)).collect();
        self.lines.clear();
        let read = match &self.format.lines {
            Some(lines) => self.read_lines(lines, data, ended, &mut columns),
            None => self.read_binary(data, ended, &mut columns),
        };
        read.map_err(|error| self.located(error, self.line, None, None))?;
        if !self.lines.is_empty() {
            let columns = columns.into_iter().map(ColumnBuilder::finish).collect();
            return Ok(Some(Batch::new(columns, self.lines.len())));
        }
        if data.len() > MAX_ROW {
            bail!(PROGRAM_LIMIT_EXCEEDED, "a row of COPY data is longer than {MAX_ROW} bytes");
        }
        Ok(None)
    }

    /// Names, in the error, the line that gave a row of the last batch.
    pub fn blame(&self, error: Error, row: usize) -> Error {
        self.located(error, self.lines[row], None, None)
    }

    fn has_room(&self, columns: &[ColumnBuilder]) -> bool {
        let bytes = || columns.iter().map(ColumnBuilder::byte_size).sum::<usize>();
        self.lines.len() < BATCH_ROWS && (self.lines.len() % 16 != 1 || bytes() < BATCH_BYTES)
    }

    fn read_lines(
        &mut self,
        format: &Lines,
        data: &mut &[u8],
        ended: bool,
        columns: &mut [ColumnBuilder],
    ) -> Result<()> {
        while self.stage != Stage::Ended
            && self.has_room(columns)
            && let Some(line) = format.next_line(data, ended)
        {
            self.line += 1 + format.csv.map_or(0, |_| memchr_iter(b'\n', line).count() as u64);
            if line == END_MARKER {
                self.stage = Stage::Ended;
                break;
            }
            let line = format.encoding.decode(line)?;
            let read = match std::mem::replace(&mut self.stage, Stage::Rows) {
                Stage::Header if format.header == Header::Checked => {
                    self.match_header(format, &line)
                }
                Stage::Header => Ok(()),
                _ => self.read_line(format, &line, columns),
            };
            read.map_err(|error| self.located(error, self.line, None, Some(&line)))?;
        }
        if self.stage == Stage::Ended {
            *data = &[];
        }
        if ended && self.stage == Stage::Header && format.header == Header::Checked {
            self.line += 1;
            return self.match_header(format, "");
        }
        Ok(())
    }

    fn match_header(&mut self, format: &Lines, line: &str) -> Result<()> {
        let mut rest = Some(line);
        for (number, name) in (1..).zip(&self.format.names) {
            let Some(line) = rest else {
                bail!(BAD_COPY_FILE_FORMAT, "header line lacks column \"{name}\"");
            };
            let given;
            (given, rest) = format.first_field(line, Forced::default(), &mut self.unescaped)?;
            if given != Some(name) {
                bail!(
                    BAD_COPY_FILE_FORMAT,
                    "column name mismatch in header line field {number}: got \"{}\", expected \"{name}\"",
                    given.unwrap_or(&format.null)
                );
            }
        }
        check_no_more(rest)
    }

    fn read_line(&mut self, format: &Lines, line: &str, out: &mut [ColumnBuilder]) -> Result<()> {
        let mut rest = Some(line).filter(|line| !(line.is_empty() && out.is_empty()));
        for (at, out) in out.iter_mut().enumerate() {
            let Some(line) = rest else {
                bail!(
                    BAD_COPY_FILE_FORMAT,
                    "missing data for column \"{}\"",
                    self.format.names[at]
                );
            };
            let field;
            (field, rest) = format.first_field(line, format.forced[at], &mut self.unescaped)?;
            let Some(text) = field else {
                out.push_null();
                continue;
            };
            if let Err(error) = self.types[at].parse_into(text, self.context, out) {
                let text = text.to_owned();
                return Err(self.located(error, self.line, Some(at), Some(&text)));
            }
        }
        self.lines.push(self.line);
        check_no_more(rest)
    }

    fn read_binary(
        &mut self,
        data: &mut &[u8],
        ended: bool,
        out: &mut [ColumnBuilder],
    ) -> Result<()> {
        if self.stage == Stage::Header && binary::take_header(data)? {
            self.stage = Stage::Rows;
        }
        let mut fields = vec![None; out.len()];
        while self.stage == Stage::Rows {
            if !self.has_room(out) {
                return Ok(());
            }
            let frame = binary::take_row(data, &mut fields);
            match frame.map_err(|error| self.located(error, self.line + 1, None, None))? {
                Frame::Row => self.read_fields(&fields, out)?,
                Frame::Trailer => self.stage = Stage::Ended,
                Frame::Incomplete => break,
            }
        }
        if self.stage == Stage::Ended && !data.is_empty() {
            bail!(BAD_COPY_FILE_FORMAT, "received copy data after EOF marker");
        }
        if ended && (self.stage == Stage::Header || !data.is_empty()) {
            self.line += 1;
            bail!(BAD_COPY_FILE_FORMAT, "unexpected EOF in COPY data");
        }
        Ok(())
    }

    fn read_fields(&mut self, fields: &[Option<&[u8]>], out: &mut [ColumnBuilder]) -> Result<()> {
        self.line += 1;
        for (at, (field, out)) in fields.iter().zip(out).enumerate() {
            let Some(bytes) = field else {
                out.push_null();
                continue;
            };
            let column = self.types[at];
            let value = column.ty.parse_binary(bytes, self.context);
            let value = value.and_then(|value| column.coerce(value, CastContext::Assignment));
            out.push(value.map_err(|e| self.located(e, self.line, Some(at), None))?.as_ref());
        }
        self.lines.push(self.line);
        Ok(())
    }

    /// The first, and so the most exact, location stays.
    fn located(
        &self,
        mut error: Error,
        line: u64,
        column: Option<usize>,
        text: Option<&str>,
    ) -> Error {
        const SHOWN: usize = 100;
        let column = column.map(|at| format!(", column {}", self.format.names[at]));
        let text = text.map(|text| match text.len() {
            ..=SHOWN => format!(": \"{text}\""),
            _ => format!(": \"{}...\"", &text[..text.floor_char_boundary(SHOWN)]),
        });
        let (column, text) = (column.unwrap_or_default(), text.unwrap_or_default());
        error
            .context
            .get_or_insert_with(|| format!("COPY {}, line {line}{column}{text}", self.table));
        error
    }
}

fn check_no_more(rest: Option<&str>) -> Result<()> {
    match rest {
        Some(_) => bail!(BAD_COPY_FILE_FORMAT, "extra data after last expected column"),
        None => Ok(()),
    }
}
