//! The first pass over a file: what each column holds, and how it is written.

mod column;
mod readings;

use std::path::Path;

use crate::error::Place;
use crate::source::{Input, Row};
use crate::{DateOrder, Decimal, Error, Options, Pass, Progress, Result, names};
pub use column::{Column, Inference};
use readings::Verdict;

const ROWS_PER_REPORT: u64 = 4096;

pub struct Survey<'a> {
    pub input: Input<'a>,
    /// Leaves out those that have neither a heading nor a value.
    pub columns: Vec<Column>,
    pub rows: u64,
    pub notes: Vec<String>,
}

impl<'a> Survey<'a> {
    pub fn of(path: &'a Path, options: &'a Options, progress: Progress) -> Result<Survey<'a>> {
        Survey::read(path, options, progress).map_err(|error| error.in_file(path))
    }

    fn read(path: &'a Path, options: &'a Options, progress: Progress) -> Result<Survey<'a>> {
        let input = Input::recognise(path, options)?;
        let mut source = input.open()?;
        let (mut columns, mut row, mut rows) = (Vec::new(), Row::default(), 0u64);
        let mut first = None;
        while source.next(&mut row)? {
            if rows.is_multiple_of(ROWS_PER_REPORT) {
                progress(Pass::Checking, path, source.position(), input.size);
            }
            rows += 1;
            first.get_or_insert(row.place);
            columns.resize_with(source.headings().len(), Column::default);
            row.filled().for_each(|(at, origin, text)| columns[at].add(origin, text, row.place));
        }
        let headings = source.headings();
        columns.resize_with(headings.len(), Column::default);
        let names = names::columns(headings.iter().map(|heading| &*heading.text));
        for (position, (column, name)) in columns.iter_mut().zip(names).enumerate() {
            (column.position, column.name, column.heading) =
                (position, name, headings[position].clone());
        }
        if options.header != crate::Header::Absent {
            columns.retain(|column| !column.heading.text.is_empty() || !column.is_empty());
        }
        if columns.is_empty() {
            return Err(Error::new("it has no columns"));
        }
        let notes =
            source.notes().iter().map(|note| format!("{}: {note}", path.display())).collect();
        drop(source);
        let survey = Survey { input, columns, rows, notes };
        first.map_or(Ok(()), |first| survey.refuse_units(first))?;
        Ok(survey)
    }

    /// Refuses a first row whose only values are words above columns of numbers or dates.
    fn refuse_units(&self, first: Place) -> Result<()> {
        let mut filled = self.columns.iter().filter(|column| column.starts_at(first)).peekable();
        let Some(column) = filled.peek().copied() else { return Ok(()) };
        let is_kept = |column: &Column| self.is_kept_as_text(column);
        match first {
            Place::Line(line)
                if self.input.is_delimited()
                    && self.columns.len() > 1
                    && filled.all(|column| column.has_only_a_caption() && !is_kept(column)) =>
            {
                let remedy =
                    format!("leave it out with --skip-line {line}, or pass --text {}", column.name);
                let problem = format!("this row looks like units or a second header: {remedy}");
                Err(Error::new(problem).at(first).in_column(&column.name))
            }
            _ => Ok(()),
        }
    }

    pub fn is_kept_as_text(&self, column: &Column) -> bool {
        self.input.options.text.iter().any(|name| column.is_called(name))
    }

    /// The decimal mark of a column that is to hold numbers.
    pub fn decimal(&self, column: &Column) -> Result<Decimal> {
        let both = [Decimal::Point, Decimal::Comma];
        let remedy = "decide with --decimal point or --decimal comma";
        match column.decimals.verdict(self.input.options.decimal.map(|given| given as usize)) {
            Verdict::Settled(reading) => Ok(both[reading]),
            Verdict::Excluded(sample) => Err(self.refuse(
                column,
                sample,
                "does not have the decimal mark that --decimal gave",
            )),
            Verdict::Conflict(later, earlier) => Err(self.refuse(
                column,
                later,
                &format!("has another decimal mark than {earlier}: correct one of them"),
            )),
            Verdict::Open(sample) => {
                let shown = |decimal| self.columns.iter().any(|other| other.shows(decimal));
                match both.map(shown) {
                    [true, false] => Ok(Decimal::Point),
                    [false, true] => Ok(Decimal::Comma),
                    [_, false] if sample.text.contains('.') && !self.input.has_semicolons() => {
                        Ok(Decimal::Point)
                    }
                    _ => Err(self.refuse(
                        column,
                        sample,
                        &format!("may have decimals or thousands: {remedy}"),
                    )),
                }
            }
        }
    }

    /// The order of day and month in a column that is to hold dates.
    pub fn date_order(&self, column: &Column) -> Result<DateOrder> {
        let problem = |sample, problem: &str| Err(self.refuse(column, sample, problem));
        match column.orders.verdict(self.input.options.date_order.map(|given| given as usize)) {
            Verdict::Settled(reading) => Ok([DateOrder::DayFirst, DateOrder::MonthFirst][reading]),
            Verdict::Excluded(sample) => {
                problem(sample, "is not a date in the order that --date-order gave")
            }
            Verdict::Conflict(later, earlier) => problem(
                later,
                &format!(
                    "has its day and month in another order than {earlier}: correct one of them"
                ),
            ),
            Verdict::Open(sample) => problem(
                sample,
                "may have its day or its month first, and no other date in the column settles it: \
                 decide with --date-order day-first or --date-order month-first",
            ),
        }
    }

    fn refuse(&self, column: &Column, sample: &readings::Sample, problem: &str) -> Error {
        let error = Error::new(format!("{} {problem}", crate::error::shown(&sample.text)));
        error.in_file(self.input.path).at(sample.place).in_column(&column.name)
    }
}
