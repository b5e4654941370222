//! Why an import was refused, and where.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

use crate::Refusal;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A place in a file, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Line(u64),
    /// In a file that has no lines.
    Row(u64),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Place::Line(number) => write!(f, "line {number}"),
            Place::Row(number) => write!(f, "row {number}"),
        }
    }
}

#[derive(Debug)]
pub struct Error {
    message: String,
    file: Option<PathBuf>,
    place: Option<Place>,
    column: Option<String>,
}

/// Of several locations the first is kept, since the innermost is the most exact.
impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Error {
        Error { message: message.into(), file: None, place: None, column: None }
    }

    pub(crate) fn in_file(mut self, file: &Path) -> Error {
        self.file.get_or_insert_with(|| file.to_owned());
        self
    }

    pub(crate) fn at(mut self, place: Place) -> Error {
        self.place.get_or_insert(place);
        self
    }

    pub(crate) fn in_column(mut self, column: impl fmt::Display) -> Error {
        self.column.get_or_insert_with(|| column.to_string());
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let location = [
            self.file.as_ref().map(|file| file.display().to_string()),
            self.place.map(|place| place.to_string()),
            self.column.as_ref().map(|column| format!("column {column}")),
        ];
        match location.into_iter().flatten().collect::<Vec<_>>().join(", ").as_str() {
            "" => f.write_str(&self.message),
            location => write!(f, "{location}: {}", self.message),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        Error::new(format!("cannot read it: {error}"))
    }
}

impl From<Refusal> for Error {
    fn from(error: Refusal) -> Error {
        let detail = error.detail.as_ref().map(|detail| format!(". {detail}")).unwrap_or_default();
        Error::new(format!("{} (SQLSTATE {}){detail}", error.message, error.code))
    }
}

/// A value from a file as a message shows it: short, and with no control characters.
pub fn shown(text: &str) -> String {
    const LONGEST: usize = 60;
    let more = if text.len() > LONGEST { "..." } else { "" };
    format!("{:?}{more}", &text[..text.floor_char_boundary(LONGEST)])
}
