//! The rows of CSV and TSV files.

use super::fields::Records;
use super::layout::Layout;
use super::text::TextFile;
use super::{Heading, Row, Source};
use crate::notation::number::is_number;
use crate::{Error, Options, Result, Totals};

const WORDS_FOR_TOTAL: [&str; 6] = ["total", "totals", "grand total", "sum", "summe", "gesamt"];

pub struct Delimited<'a> {
    records: Records<'a>,
    layout: &'a Layout,
    options: &'a Options,
    /// A record that was read to see whether the one before it was the last, and its width.
    ahead: Option<(Row, usize)>,
    repeated_headers: u64,
    notes: Vec<String>,
}

impl<'a> Delimited<'a> {
    pub fn open(file: &TextFile, layout: &'a Layout, options: &'a Options) -> Result<Self> {
        let mut records = Records::open(file, layout.separator, &options.skip_lines)?;
        while records.number < layout.preamble && records.next_line()?.is_some() {}
        Ok(Delimited {
            records,
            layout,
            options,
            ahead: None,
            repeated_headers: 0,
            notes: layout.notes.clone(),
        })
    }

    fn next_record(&mut self, row: &mut Row) -> Result<Option<usize>> {
        match self.ahead.take() {
            Some((ahead, width)) => {
                *row = ahead;
                Ok(Some(width))
            }
            None => self.records.next(row),
        }
    }

    fn is_at_end(&mut self) -> Result<bool> {
        let mut row = Row::default();
        self.ahead = self.records.next(&mut row)?.map(|width| (row, width));
        Ok(self.ahead.is_none())
    }

    /// Files that were joined end to end have a header each.
    fn is_header(&self, row: &Row) -> bool {
        let mut headings = self.layout.headings.iter().enumerate();
        headings.len() > 1
            && headings
                .all(|(at, heading)| row.get(at).map_or("", |(_, text)| text) == heading.text)
    }

    /// Only empty fields without a heading may be missing, or be too many.
    fn check_width(&self, row: &Row, width: usize) -> Result<()> {
        let headings = &self.layout.headings;
        let named = headings
            .iter()
            .rposition(|heading| !heading.text.is_empty())
            .map_or(headings.len(), |last| last + 1);
        let (column, remedy) = match width {
            _ if width < named => {
                (width + 1, "add the missing ones, or leave the line out with --skip-line")
            }
            _ if row.values.len() > headings.len() => {
                (headings.len() + 1, "put quotes around a value that has the separator in it")
            }
            _ => return Ok(()),
        };
        let error = Error::new(format!(
            "the row has {width} fields instead of {}: {remedy}",
            headings.len()
        ));
        let heading = headings.get(column - 1).map(|heading| crate::names::plain(&heading.text));
        Err(error
            .at(row.place)
            .in_column(heading.filter(|name| !name.is_empty()).unwrap_or(column.to_string())))
    }
}

fn is_total(row: &Row) -> bool {
    let mut texts = row.filled().map(|(.., text)| text);
    let is_label = |text: &str| {
        WORDS_FOR_TOTAL.iter().any(|word| text.trim_end_matches(':').eq_ignore_ascii_case(word))
    };
    texts.next().is_some_and(is_label)
        && texts.next().is_some_and(is_number)
        && texts.all(is_number)
}

impl Source for Delimited<'_> {
    fn next(&mut self, row: &mut Row) -> Result<bool> {
        while let Some(width) = self.next_record(row)? {
            if self.is_header(row) {
                self.repeated_headers += 1;
                continue;
            }
            if self.options.totals != Some(Totals::Keep) && is_total(row) && self.is_at_end()? {
                if self.options.totals.is_none() {
                    let problem = "this last row looks like totals: decide with --totals skip or --totals keep";
                    return Err(Error::new(problem).at(row.place));
                }
                self.notes.push(format!("skipped the totals on {}", row.place));
                break;
            }
            self.check_width(row, width)?;
            for null in &self.options.null {
                let Row { text, values, .. } = row;
                values
                    .iter_mut()
                    .for_each(|value| _ = value.take_if(|(_, range)| text[range.clone()] == *null));
            }
            return Ok(true);
        }
        Ok(false)
    }

    fn headings(&self) -> &[Heading] {
        &self.layout.headings
    }

    fn position(&self) -> u64 {
        self.records.reader.position()
    }

    fn notes(&self) -> Vec<String> {
        let repeats = (self.repeated_headers > 0).then(|| {
            format!("skipped the header where it is repeated ({} times)", self.repeated_headers)
        });
        self.notes.iter().cloned().chain(repeats).collect()
    }
}
