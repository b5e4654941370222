//! Shows what statements produce, as psql does.

use std::io::{self, BufWriter, StdoutLock, Write};

use deadpan::{Error, Field, Handler, Notice, Row, Severity, Tag};

use super::{
    input::Input,
    table::{Table, write_csv},
};

/// COPY data is passed on in pieces of about this size.
const COPY_PIECE: usize = 64 << 10;

#[derive(Clone, Copy, clap::Args)]
pub struct Style {
    /// Print rows as CSV with a header
    #[arg(long)]
    csv: bool,
    /// Leave out command tags such as INSERT 0 1
    #[arg(short, long)]
    quiet: bool,
}

/// What the running statement has begun.
#[derive(Default)]
enum Activity {
    #[default]
    Nothing,
    Table(Table),
    Csv,
    CopyOut,
    CopyIn {
        ended: bool,
    },
}

pub struct Printer<'a> {
    style: Style,
    copy_source: &'a mut Input,
    out: BufWriter<StdoutLock<'static>>,
    activity: Activity,
}

impl Printer<'_> {
    pub fn new(style: Style, copy_source: &mut Input) -> Printer<'_> {
        Printer {
            style,
            copy_source,
            out: BufWriter::new(io::stdout().lock()),
            activity: Activity::Nothing,
        }
    }
}

impl Handler for Printer<'_> {
    fn columns(&mut self, fields: &[Field]) -> io::Result<()> {
        if self.style.csv {
            self.activity = Activity::Csv;
            return write_csv(&mut self.out, fields.iter().map(|field| &field.name));
        }
        self.activity = Activity::Table(Table::new(fields));
        Ok(())
    }

    fn row(&mut self, row: Row) -> io::Result<()> {
        let cells =
            (0..row.columns().len()).map(|column| row.get(column).map(Option::unwrap_or_default));
        let cells = cells.collect::<Result<Vec<String>, _>>().map_err(io::Error::other)?;
        match &mut self.activity {
            Activity::Table(table) => table.push(&cells),
            _ if cells.is_empty() => {}
            _ => write_csv(&mut self.out, &cells)?,
        }
        Ok(())
    }

    fn copy_in(&mut self, data: &mut Vec<u8>) -> io::Result<()> {
        let mut ended = matches!(self.activity, Activity::CopyIn { ended: true });
        while !ended && data.len() < COPY_PIECE {
            match self.copy_source.line(r"(data, or \. to end) >> ")? {
                Some(line) if line.trim_end_matches(['\r', '\n']) != r"\." => {
                    data.extend(line.as_bytes())
                }
                _ => ended = true,
            }
        }
        self.activity = Activity::CopyIn { ended };
        Ok(())
    }

    fn copy_out(&mut self, lines: &[u8]) -> io::Result<()> {
        self.activity = Activity::CopyOut;
        self.out.write_all(lines)
    }

    fn notice(&mut self, notice: Notice) -> io::Result<()> {
        let severity = if notice.severity == Severity::Warning { "WARNING" } else { "NOTICE" };
        writeln!(io::stderr(), "{severity}:  {}", notice.message)
    }

    fn done(&mut self, tag: Tag) -> io::Result<()> {
        let changed_rows = matches!(tag.command, "INSERT" | "UPDATE" | "DELETE");
        let shows_tag = match std::mem::take(&mut self.activity) {
            Activity::Table(table) => table.write(&mut self.out).map(|()| changed_rows)?,
            Activity::Csv => changed_rows,
            Activity::CopyOut => false,
            Activity::Nothing | Activity::CopyIn { .. } => true,
        };
        if shows_tag && !self.style.quiet {
            writeln!(self.out, "{tag}")?;
        }
        self.out.flush()
    }
}

/// The error with its SQLSTATE and its advice.
pub fn describe(error: &Error) -> String {
    let mut text = format!("ERROR:  {}: {error}", error.code);
    for (label, extra) in
        [("DETAIL", &error.detail), ("HINT", &error.hint), ("CONTEXT", &error.context)]
    {
        text.extend(extra.iter().map(|extra| format!("\n{label}:  {extra}")));
    }
    text
}
