//! Batches of typed columns to COPY data.

use deadpan_types::{Batch, Column, Context, Result, Type};

use super::{END_MARKER, ESCAPES, Format, Header, Lines, Quoting, binary};

/// Whole messages for the client. Message `i` ends at `ends[i]`.
#[derive(Default)]
pub struct Printed {
    pub data: Vec<u8>,
    pub ends: Vec<usize>,
}

impl Printed {
    fn end_message(&mut self) {
        self.ends.push(self.data.len());
    }
}

pub struct Printer<'a> {
    format: &'a Format,
    context: &'a Context,
    /// Starts with the header, which goes out with the first rows.
    unsent: Printed,
}

impl<'a> Printer<'a> {
    pub fn new(format: &'a Format, context: &'a Context) -> Result<Self> {
        let mut unsent = Printed::default();
        match &format.lines {
            // Clients expect this in one message with the first row.
            None => binary::write_header(&mut unsent.data),
            Some(lines) if lines.header != Header::Absent => {
                let name = |name: &String| Column::constant(Type::Text, name.as_str().into(), 1);
                let names = Batch::new(format.names.iter().map(name).collect(), 1);
                lines.write(&names, true, context, &mut unsent)?;
            }
            Some(_) => {}
        }
        Ok(Printer { format, context, unsent })
    }

    /// A message for each row.
    pub fn print(&mut self, rows: &Batch) -> Result<Printed> {
        let mut out = std::mem::take(&mut self.unsent);
        match &self.format.lines {
            Some(lines) => lines.write(rows, false, self.context, &mut out)?,
            None => (0..rows.len()).for_each(|row| {
                binary::write_row(rows, row, self.context, &mut out.data);
                out.end_message();
            }),
        }
        Ok(out)
    }

    pub fn finish(mut self) -> Printed {
        if self.format.is_binary() {
            binary::write_trailer(&mut self.unsent.data);
            self.unsent.end_message();
        }
        self.unsent
    }
}

impl Lines {
    fn write(
        &self,
        rows: &Batch,
        is_header: bool,
        context: &Context,
        printed: &mut Printed,
    ) -> Result<()> {
        let mut text = Vec::new();
        for row in 0..rows.len() {
            let (start, out) = (printed.data.len(), &mut printed.data);
            for (i, (column, forced)) in rows.columns().iter().zip(&self.forced).enumerate() {
                if i > 0 {
                    out.push(self.delimiter);
                }
                text.clear();
                column.ty().write_text(column.get(row), context, &mut text);
                match self.csv {
                    _ if column.is_null(row) => out.extend_from_slice(self.null.as_bytes()),
                    Some(csv) => self.write_csv(csv, &text, forced.quote && !is_header, out),
                    None => self.write_escaped(&text, out),
                }
            }
            out.push(b'\n');
            self.encoding.encode(out, start)?;
            printed.end_message();
        }
        Ok(())
    }

    fn write_escaped(&self, text: &[u8], out: &mut Vec<u8>) {
        let is_special = |byte: u8| byte < b' ' || byte == b'\\' || byte == self.delimiter;
        if !text.iter().any(|&byte| is_special(byte)) {
            return out.extend_from_slice(text);
        }
        for &byte in text {
            match ESCAPES.iter().find(|escape| escape.1 == byte) {
                Some(&(letter, _)) => out.extend([b'\\', letter]),
                None if byte == b'\\' || byte == self.delimiter => out.extend([b'\\', byte]),
                None => out.push(byte),
            }
        }
    }

    fn write_csv(&self, csv: Quoting, text: &[u8], is_forced: bool, out: &mut Vec<u8>) {
        let needs_quotes = is_forced
            || text == self.null.as_bytes()
            || (self.forced.len() == 1 && text == END_MARKER)
            || text.iter().any(|byte| [self.delimiter, csv.quote, b'\r', b'\n'].contains(byte));
        if !needs_quotes {
            return out.extend_from_slice(text);
        }
        out.push(csv.quote);
        for &byte in text {
            if byte == csv.quote || byte == csv.escape {
                out.push(csv.escape);
            }
            out.push(byte);
        }
        out.push(csv.quote);
    }
}
