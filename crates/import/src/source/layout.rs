//! Finds the separator and the header of delimited text, from its first rows.

use super::fields::Records;
use super::text::TextFile;
use super::{Heading, Row};
use crate::error::{Place, shown};
use crate::notation::moment::Moment;
use crate::notation::number::is_number;
use crate::{Error, Header, Options, Result};

/// Of those that fit equally well the last is taken, since commas also occur in text and numbers.
const SEPARATORS: [char; 4] = ['|', ',', ';', '\t'];
const SAMPLE_ROWS: usize = 200;
const SAMPLE_BYTES: usize = 4 << 20;

pub struct Layout {
    /// `None` in a file of one column.
    pub separator: Option<char>,
    pub headings: Vec<Heading>,
    /// The lines up to the end of the header.
    pub preamble: u64,
    pub notes: Vec<String>,
}

struct Record {
    row: Row,
    width: usize,
    last_line: u64,
}

/// The first records, and the error that cut them short.
struct Sample(Vec<Record>, Option<Error>);

impl Sample {
    fn read(
        file: &TextFile,
        separator: Option<char>,
        start: u64,
        options: &Options,
    ) -> Result<Sample> {
        let mut records = Records::open(file, separator, &options.skip_lines)?;
        while records.number < start && records.next_line()?.is_some() {}
        let (mut sample, mut bytes) = (Vec::new(), 0);
        while sample.len() < SAMPLE_ROWS && bytes < SAMPLE_BYTES {
            let mut row = Row::default();
            match records.next(&mut row) {
                Ok(Some(width)) => {
                    bytes += row.text.len();
                    sample.push(Record { row, width, last_line: records.number });
                }
                end => return Ok(Sample(sample, end.err())),
            }
        }
        Ok(Sample(sample, None))
    }

    /// The commonest number of fields, after how many records have it.
    fn usual_width(&self) -> (usize, usize) {
        let count = |width| self.0.iter().filter(|record| record.width == width).count();
        self.0.iter().map(|record| (count(record.width), record.width)).max().unwrap_or_default()
    }

    /// How well the separator fits, if it does at all: it must split the first line or most lines.
    fn fit(&self) -> Option<(bool, usize)> {
        let (count, width) = self.usual_width();
        let is_split = self.0.first().is_some_and(|first| first.width > 1);
        (width > 1 || is_split).then_some((width > 1, count))
    }

    fn header(&self) -> Result<&Record> {
        let filled = |record: &Record| record.row.filled().count();
        let fullest = self.0.iter().map(filled).max().unwrap_or(0);
        // Only a data frame's index, which comes first, usually lacks a name.
        let is_complete =
            |record: &Record| filled(record) + usize::from(record.row.get(0).is_none()) >= fullest;
        let is_comment = |record: &Record| {
            record.row.get(0).is_some_and(|(_, text)| text.starts_with("# "))
                && (record.width == 1 || record.width != self.usual_width().1)
        };
        let is_title = |record: &&Record| {
            is_comment(record) || 2 * filled(record) <= fullest && !is_complete(record)
        };
        let rows: Vec<_> = self.0.iter().skip_while(is_title).collect();
        let first = rows.first().copied().unwrap_or(&self.0[0]);
        // A title cannot be told from a header that has gaps, except by the data that follows.
        match rows.iter().position(|record| value_in(&record.row).is_some()) {
            Some(0) => {
                let above = self.0.iter().take_while(is_title).last();
                above
                    .filter(|above| above.width > 1 && filled(above) > 1)
                    .ok_or_else(|| not_a_header(&first.row))
            }
            Some(data) => {
                Ok(rows[..data].iter().copied().find(|record| is_complete(record)).unwrap_or(first))
            }
            None => Ok(first),
        }
    }
}

/// A cell that is a value rather than a name. Years in a row that starts with a word are names.
fn value_in(row: &Row) -> Option<&str> {
    let is_year = |text: &str| text.parse().is_ok_and(|year: u16| (1900..2100).contains(&year));
    let has_years = row.filled().filter(|&(at, _, text)| at > 0 && is_year(text)).count() > 1;
    let mut texts = row.filled().filter(|&(at, _, text)| !(has_years && at > 0 && is_year(text)));
    texts.find(|(.., text)| is_number(text) || Moment::read(text).is_some()).map(|(.., text)| text)
}

fn not_a_header(row: &Row) -> Error {
    let value = shown(value_in(row).unwrap_or_default());
    let remedy = "give the line of the column names with --header, or pass --no-header";
    Error::new(format!("{value} looks like data, not like the name of a column: {remedy}"))
        .at(row.place)
}

impl Layout {
    pub fn of(file: &TextFile, options: &Options) -> Result<Layout> {
        let declared = declared_separator(file)?;
        let start = match options.header {
            Header::Line(line) => line.saturating_sub(1),
            _ => declared.is_some().into(),
        };
        let separator = match options.separator.or(declared) {
            None => find_separator(file, start, options)?,
            known => known,
        };
        let mut sample = Sample::read(file, separator, start, options)?;
        if sample.0.is_empty() {
            return Err(sample.1.unwrap_or_else(|| Error::new("it has no header and no rows")));
        }
        let cut_short = sample.1.take();
        let header = match options.header {
            Header::Find => sample.header().map_err(|error| cut_short.unwrap_or(error))?,
            _ => &sample.0[0],
        };
        let is_named = options.header != Header::Absent;
        let heading = |column| {
            let text = header.row.get(column).filter(|_| is_named).map_or("", |(_, text)| text);
            Heading { text: text.into(), declared: None }
        };
        let mut notes = Vec::from_iter(file.note.clone());
        if let Place::Line(line) = header.row.place
            && header.row.place != sample.0[0].row.place
        {
            notes.push(format!("took line {line} for the header, and skipped what is above it"));
        }
        let headings = (0..header.width.min(super::MAX_COLUMNS)).map(heading).collect();
        Ok(Layout {
            separator,
            headings,
            preamble: if is_named { header.last_line } else { start },
            notes,
        })
    }
}

fn find_separator(file: &TextFile, start: u64, options: &Options) -> Result<Option<char>> {
    let (mut fits, mut failure) = (Vec::new(), None);
    for candidate in SEPARATORS {
        let sample = Sample::read(file, Some(candidate), start, options)?;
        fits.extend(sample.fit().zip(Some(candidate)));
        failure = failure.or(sample.1.filter(|_| sample.0.is_empty()));
    }
    match (fits.into_iter().max_by_key(|&(fit, _)| fit), failure) {
        // A first line that cannot be split is not thereby a single column.
        (None, Some(error)) => Err(error),
        (best, _) => Ok(best.map(|(_, separator)| separator)),
    }
}

/// Spreadsheets take their separator from a first line such as `sep=;`.
fn declared_separator(file: &TextFile) -> Result<Option<char>> {
    let mut records = Records::open(file, None, &[])?;
    let line = records.next_line()?.unwrap_or_default();
    Ok(line.trim_matches('"').strip_prefix("sep=").and_then(|separator| separator.parse().ok()))
}
