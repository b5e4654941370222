//! Results in psql's aligned and CSV formats.

use std::{
    fmt::Write as _,
    io::{self, Write},
};

use deadpan::{Field, Type};
use unicode_width::UnicodeWidthStr;

const TAB_STOP: usize = 8;

/// An aligned table, held until its widths are known.
pub struct Table {
    names: Vec<String>,
    right_aligned: Vec<bool>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(fields: &[Field]) -> Table {
        let is_number = |ty: Type| ty.category() == deadpan_types::Category::Numeric;
        Table {
            names: fields.iter().map(|field| printable(&field.name)).collect(),
            right_aligned: fields.iter().map(|field| is_number(field.ty)).collect(),
            rows: Vec::new(),
        }
    }

    pub fn push(&mut self, cells: &[String]) {
        self.rows.push(cells.iter().map(|cell| printable(cell)).collect());
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let width = |column: usize| {
            let cells = self.rows.iter().chain([&self.names]).map(|row| &row[column]);
            cells.flat_map(|cell| cell.split('\n')).map(str::width).max().unwrap_or(0)
        };
        let widths: Vec<_> = (0..self.names.len()).map(width).collect();
        write_row(out, &self.names, &widths, |_| Align::Centre)?;
        let rules: Vec<_> = widths.iter().map(|&width| "-".repeat(width)).collect();
        writeln!(out, "-{}-", rules.join("-+-"))?;
        for row in &self.rows {
            write_row(out, row, &widths, |column| {
                if self.right_aligned[column] { Align::Right } else { Align::Left }
            })?;
        }
        writeln!(out, "({} row{})\n", self.rows.len(), if self.rows.len() == 1 { "" } else { "s" })
    }
}

#[derive(PartialEq)]
enum Align {
    Left,
    Centre,
    Right,
}

/// A `+` after a cell says that it goes on in the next line.
fn write_row(
    out: &mut impl Write,
    cells: &[String],
    widths: &[usize],
    align: impl Fn(usize) -> Align,
) -> io::Result<()> {
    let mut cells: Vec<_> = cells.iter().map(|cell| cell.split('\n').peekable()).collect();
    while cells.iter_mut().any(|lines| lines.peek().is_some()) {
        for (column, lines) in cells.iter_mut().enumerate() {
            let (line, continues) = (lines.next(), lines.peek().is_some());
            let text = line.unwrap_or("");
            let spare = widths[column] - text.width();
            let before = match align(column) {
                _ if line.is_none() => 0,
                Align::Left => 0,
                Align::Centre => spare / 2,
                Align::Right => spare,
            };
            write!(out, "{}{}{text}", if column == 0 { " " } else { "| " }, " ".repeat(before))?;
            if continues || column + 1 < widths.len() || align(column) == Align::Centre {
                write!(out, "{}{}", " ".repeat(spare - before), if continues { '+' } else { ' ' })?;
            }
        }
        writeln!(out)?;
    }
    Ok(())
}

/// Expands tabs, and spells out the control characters that a terminal would obey.
fn printable(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    // Where the last tab or line ended.
    let mut stop = 0;
    for character in text.chars() {
        match character {
            '\t' => out.push_str(&" ".repeat(TAB_STOP - out[stop..].width() % TAB_STOP)),
            '\r' => out.push_str(r"\r"),
            _ if character == '\n' || !character.is_control() => out.push(character),
            _ if character.is_ascii() => _ = write!(out, r"\x{:02X}", character as u32),
            _ => _ = write!(out, r"\u{:04X}", character as u32),
        }
        if matches!(character, '\t' | '\n') {
            stop = out.len();
        }
    }
    out
}

pub fn write_csv<'a>(
    out: &mut impl Write,
    cells: impl IntoIterator<Item = &'a String>,
) -> io::Result<()> {
    for (column, cell) in cells.into_iter().enumerate() {
        let separator = if column == 0 { "" } else { "," };
        if cell.contains([',', '"', '\r', '\n']) || cell == r"\." {
            write!(out, "{separator}\"{}\"", cell.replace('"', "\"\""))?;
        } else {
            write!(out, "{separator}{cell}")?;
        }
    }
    writeln!(out)
}
