//! COPY's text, CSV and binary formats.

mod binary;
mod encoding;
mod fields;
mod options;
mod parser;
mod printer;

use encoding::Encoding;
pub use options::Way;
pub use parser::Parser;
pub use printer::{Printed, Printer};

/// The letter after a backslash, and the control character that it stands for.
const ESCAPES: [(u8, u8); 6] =
    [(b'b', 0x08), (b'f', 0x0C), (b'n', b'\n'), (b'r', b'\r'), (b't', b'\t'), (b'v', 0x0B)];
/// On a line of its own, ends the data.
const END_MARKER: &[u8] = b"\\.";

pub struct Format {
    /// Of the columns that are copied.
    names: Vec<String>,
    /// `None` for the binary format.
    lines: Option<Lines>,
}

impl Format {
    pub fn columns(&self) -> usize {
        self.names.len()
    }

    pub fn is_binary(&self) -> bool {
        self.lines.is_none()
    }
}

/// The text or CSV format.
struct Lines {
    header: Header,
    delimiter: u8,
    null: String,
    /// `None` for the text format.
    csv: Option<Quoting>,
    /// One for each column.
    forced: Vec<Forced>,
    encoding: Encoding,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Header {
    Absent,
    Present,
    /// It must name the columns.
    Checked,
}

#[derive(Clone, Copy)]
struct Quoting {
    quote: u8,
    escape: u8,
}

/// The FORCE options that name a column.
#[derive(Clone, Copy, Default)]
struct Forced {
    quote: bool,
    null: bool,
    not_null: bool,
}
