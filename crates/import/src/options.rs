//! What the user may decide where a file leaves it open.

use encoding_rs::Encoding;

/// Whatever is left at its default is worked out from each file.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The one table for all files. Otherwise each goes to a table of its own name.
    pub table: Option<String>,
    pub encoding: Option<&'static Encoding>,
    pub separator: Option<char>,
    pub header: Header,
    pub date_order: Option<DateOrder>,
    pub decimal: Option<Decimal>,
    pub totals: Option<Totals>,
    /// What stands for NULL, besides an empty cell.
    pub null: Vec<String>,
    /// The columns of a new table that are text, whatever they hold.
    pub text: Vec<String>,
    pub skip_lines: Vec<u64>,
    /// Leaves out the columns that an existing table lacks, instead of refusing them.
    pub ignore_extra_columns: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Header {
    #[default]
    Find,
    Line(u64),
    Absent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum DateOrder {
    /// 31/01/2024
    #[value(alias = "dmy")]
    DayFirst,
    /// 01/31/2024
    #[value(alias = "mdy")]
    MonthFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Decimal {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

/// What to do with a last row that looks like the sum of the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Totals {
    Skip,
    Keep,
}
