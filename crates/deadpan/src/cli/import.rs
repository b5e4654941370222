//! `deadpan import`.

use std::{
    io::{self, Write},
    num::NonZeroU64,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use deadpan_import::{
    DateOrder, Decimal, Encoding, Header, Import, Options, Pass, Summary, Totals,
};
use deadpan_sql::DATABASE;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::{
    control, fatal,
    options::DatabaseOptions,
    password,
    session::{Local, Remote},
};

const NOTHING_LOADED: &str = "nothing was loaded";

#[derive(clap::Args)]
pub struct Args {
    /// CSV, TSV, JSON Lines or Parquet, whatever the extension
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The table for all files, created if it is missing [default: each file's name]
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    /// The database that has the table
    #[arg(long = "database", value_name = "NAME", default_value = DATABASE)]
    name: String,
    /// Leave out the columns that an existing table lacks
    #[arg(long)]
    ignore_extra_columns: bool,
    /// For dates such as 01/02/2024, where no other date in the column settles it
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// For numbers such as 1,234, where no other number in the file settles it
    #[arg(long, value_name = "MARK")]
    decimal: Option<Decimal>,
    /// What means NULL, besides an empty cell; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    null: Vec<String>,
    /// Make this column of a new table text, whatever it holds; may be repeated
    #[arg(long, value_name = "COLUMN")]
    text: Vec<String>,
    /// One character, or `tab` [default: recognised]
    #[arg(long, value_name = "CHAR", value_parser = parse_separator)]
    separator: Option<char>,
    /// Such as windows-1250 or shift_jis [default: UTF-8, UTF-16 or Windows-1252]
    #[arg(long, value_name = "NAME", value_parser = parse_encoding)]
    encoding: Option<&'static Encoding>,
    /// The line that has the names of the columns [default: recognised]
    #[arg(long, value_name = "LINE")]
    header: Option<NonZeroU64>,
    /// The first row is data, and columns go by position
    #[arg(long, conflicts_with = "header")]
    no_header: bool,
    /// Leave out the row that starts on this line; may be repeated
    #[arg(long, value_name = "LINE", value_delimiter = ',')]
    skip_line: Vec<u64>,
    /// What to do with a last row that looks like totals
    #[arg(long, value_name = "ACTION")]
    totals: Option<Totals>,
    #[command(flatten)]
    database: DatabaseOptions,
}

fn parse_separator(text: &str) -> Result<char, &'static str> {
    match text {
        "tab" | "\\t" => Ok('\t'),
        _ => text
            .parse()
            .ok()
            .filter(|&c| c != '"')
            .ok_or("give one character other than a quote, or `tab`"),
    }
}

fn parse_encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(name.as_bytes())
        .ok_or("give a name such as utf-8 or windows-1250")
}

pub fn run(args: Args) -> Result<()> {
    let options = Options {
        table: args.table,
        encoding: args.encoding,
        separator: args.separator,
        header: match args.header {
            Some(line) => Header::Line(line.get()),
            None if args.no_header => Header::Absent,
            None => Header::Find,
        },
        date_order: args.date_order,
        decimal: args.decimal,
        totals: args.totals,
        null: args.null,
        text: args.text,
        skip_lines: args.skip_line,
        ignore_extra_columns: args.ignore_extra_columns,
    };
    let summaries = import(&args.files, &options, &args.name, args.database)?;
    Ok(summaries.iter().try_for_each(report)?)
}

fn import(
    files: &[PathBuf],
    options: &Options,
    name: &str,
    database: DatabaseOptions,
) -> Result<Vec<Summary>> {
    let style =
        ProgressStyle::with_template("{msg} {wide_bar} {bytes} of {total_bytes}, {eta} left")?;
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    let progress = |pass, file: &Path, done, total| {
        let doing = if pass == Pass::Checking { "Checking" } else { "Loading" };
        let message = format!("{doing} {}", file.file_name().unwrap_or_default().display());
        if bar.message() != message {
            bar.reset();
            bar.set_message(message);
        }
        bar.set_length(total);
        bar.set_position(done);
    };
    let import = Import::check(files, options, &progress).context(NOTHING_LOADED)?;
    let finish = |session: &mut dyn deadpan_import::Session| -> Result<_> {
        let summaries = import.load(session).context(NOTHING_LOADED)?;
        bar.set_message("Committing");
        deadpan_import::commit(session).context("the commit was not confirmed")?;
        Ok(summaries)
    };
    if let Some(stream) = control::request_session(&database.state)? {
        return finish(&mut Remote::connect(stream, name).map_err(deadpan_import::Error::from)?);
    }
    let database = password::open_and_adopt(database)?;
    let summaries = database
        .connect_to(name)
        .map_err(fatal)
        .and_then(|connection| finish(&mut Local(connection)));
    let closed = database.close().map_err(fatal);
    summaries.and_then(|summaries| closed.map(|()| summaries))
}

fn report(Summary { table, definition, rows, notes }: &Summary) -> io::Result<()> {
    notes.iter().for_each(|note| eprintln!("Note: {note}."));
    let mut out = io::stdout().lock();
    if let Some(definition) = definition {
        writeln!(out, "{definition};")?;
    }
    writeln!(out, "Loaded {rows} {} into {table}.", if *rows == 1 { "row" } else { "rows" })
}
