//! The names of tables and columns, from those of files and headings.

use std::collections::HashSet;
use std::path::Path;

use deadpan_types::{MAX_NAME_BYTES, quote_identifier, split_name};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::{Error, Result};

/// The names that no column of a table may have.
const SYSTEM_COLUMNS: [&str; 6] = ["cmax", "cmin", "ctid", "tableoid", "xmax", "xmin"];

/// `Patient Id` as `patient_id`.
pub fn plain(heading: &str) -> String {
    let heading = heading.nfkc().collect::<String>().to_lowercase();
    let words = heading.split(|c: char| !c.is_alphanumeric() && c != '_' && !is_combining_mark(c));
    clip(&words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_"), "")
}

/// What is left of a name without its case and punctuation, so that `patientId` finds `patient_id`.
pub fn letters(name: &str) -> String {
    plain(name).replace('_', "")
}

fn clip(name: &str, suffix: &str) -> String {
    format!("{}{suffix}", &name[..name.floor_char_boundary(MAX_NAME_BYTES - suffix.len())])
}

/// A distinct name for each heading. One that is repeated is numbered.
pub fn columns<'a>(headings: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut taken = HashSet::new();
    let name = |(heading, position): (&str, usize)| {
        let base = match plain(heading) {
            name if name.is_empty() => format!("column_{position}"),
            name if SYSTEM_COLUMNS.contains(&&*name) => name + "_",
            name => name,
        };
        let (mut name, mut copies) = (base.clone(), 1);
        while !taken.insert(name.clone()) {
            copies += 1;
            name = clip(&base, &format!("_{copies}"));
        }
        name
    };
    headings.zip(1..).map(name).collect()
}

/// The table for a file, as SQL must spell it. A given name is read as in SQL if it can be.
pub fn table(given: Option<&str>, file: &Path) -> Result<String> {
    let parts = match given {
        Some(name) => {
            split_name(name).filter(|parts| parts.len() <= 2).unwrap_or(vec![clip(name, "")])
        }
        None => vec![plain(&file.file_stem().unwrap_or_default().to_string_lossy())],
    };
    if parts.iter().any(String::is_empty) {
        return Err(Error::new("the table needs a name: give one with --table").in_file(file));
    }
    Ok(parts.iter().map(|part| quote_identifier(part)).collect::<Vec<_>>().join("."))
}
