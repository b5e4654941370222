//! Loads CSV, TSV, JSON Lines and Parquet files into tables: all of their rows, or none.
//!
//! Each file is read twice, a row at a time. The first pass settles its columns' types and
//! notations, and the second feeds `COPY`.
//!
//! | module | job |
//! | --- | --- |
//! | `source` | Recognises a file, and reads its rows. |
//! | `notation` | The ways in which people write numbers and dates. |
//! | `survey` | The first pass: what each column holds. |
//! | `table` | Finds or designs the table, and matches columns to it. |
//! | `load` | The second pass; `convert` rewrites each cell for it. |

mod convert;
mod error;
mod load;
mod names;
mod notation;
mod options;
mod session;
mod source;
mod survey;
mod table;

use std::io;
use std::path::{Path, PathBuf};

pub use encoding_rs::Encoding;
pub use error::{Error, Result};
pub use options::{DateOrder, Decimal, Header, Options, Totals};
pub use session::{Columns, Refusal, Session};
use survey::Survey;
use table::Table;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    Checking,
    Loading,
}

/// Is told how many of a file's bytes a pass has read, and how many there are.
pub type Progress<'a> = &'a (dyn Fn(Pass, &Path, u64, u64) + Sync);

/// What an import did to one table.
#[derive(Debug)]
pub struct Summary {
    /// As SQL spells it.
    pub table: String,
    /// The statement that created the table, if it was missing.
    pub definition: Option<String>,
    pub rows: u64,
    /// What was skipped or assumed.
    pub notes: Vec<String>,
}

/// Files that have been read once, and can be loaded.
pub struct Import<'a> {
    /// The files of each table.
    tables: Vec<(String, Vec<Survey<'a>>)>,
    progress: Progress<'a>,
}

impl<'a> Import<'a> {
    /// Makes the first pass, which needs no database.
    pub fn check(
        files: &'a [PathBuf],
        options: &'a Options,
        progress: Progress<'a>,
    ) -> Result<Self> {
        let mut tables: Vec<(String, Vec<Survey>)> = Vec::new();
        for path in files {
            let survey = Survey::of(path, options, progress)?;
            let name = names::table(options.table.as_deref(), path)?;
            match tables.iter_mut().find(|(known, _)| *known == name) {
                Some((_, surveys)) => surveys.push(survey),
                None => tables.push((name, vec![survey])),
            }
        }
        let columns = || tables.iter().flat_map(|(_, surveys)| surveys).flat_map(|s| &s.columns);
        match options.text.iter().find(|wanted| !columns().any(|column| column.is_called(wanted))) {
            Some(unknown) => Err(Error::new(format!("--text {unknown:?} names no column"))),
            None => Ok(Import { tables, progress }),
        }
    }

    /// Loads every file in one transaction, which is left to [`commit`]. After an error, drop the session.
    pub fn load(&self, session: &mut dyn Session) -> Result<Vec<Summary>> {
        let plan = |(name, surveys): &'_ (String, Vec<_>)| Table::plan(name, surveys, session);
        let tables = self.tables.iter().map(plan).collect::<Result<Vec<_>>>()?;
        // Nothing is read, so no stricter level would add anything but conflicts.
        session.execute("BEGIN ISOLATION LEVEL READ COMMITTED", &mut io::empty())?;
        let mut summaries = Vec::new();
        for (Table { name, definition, mappings, mut notes }, (_, surveys)) in
            tables.into_iter().zip(&self.tables)
        {
            if let Some(definition) = &definition {
                session.execute(definition, &mut io::empty())?;
            }
            for (survey, mapping) in surveys.iter().zip(&mappings) {
                load::copy(&name, survey, mapping, session, self.progress)?;
            }
            notes.splice(..0, surveys.iter().flat_map(|survey| survey.notes.clone()));
            let rows = surveys.iter().map(|survey| survey.rows).sum();
            summaries.push(Summary { table: name, definition, rows, notes });
        }
        Ok(summaries)
    }
}

pub fn commit(session: &mut dyn Session) -> Result<()> {
    session.execute("COMMIT", &mut io::empty())?;
    Ok(())
}
