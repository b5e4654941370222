//! The `deadpan` command.

mod control;
mod import;
mod options;
mod password;
mod serve;
mod session;
mod sql;
mod units;
mod verify;

use std::{io, process::ExitCode};

use clap::{CommandFactory, FromArgMatches, Parser};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A PostgreSQL-compatible database whose store learns neither the data nor what is done with it.
#[derive(Parser)]
#[command(name = "deadpan", version)]
enum Command {
    /// Serve the PostgreSQL protocol; creates the database on first use
    Serve(serve::Args),
    /// Run SQL with no server; an interactive shell if given neither -c nor -f
    Sql(sql::Args),
    /// Load CSV, TSV, JSON Lines or Parquet files, through the server if one is running
    Import(import::Args),
    /// Read and authenticate the whole store, through the server if one is running
    Verify(options::DatabaseOptions),
    /// Run a benchmark on temporary databases
    #[command(subcommand)]
    Bench(deadpan_bench::Benchmark),
}

fn main() -> ExitCode {
    tracing_subscriber::fmt().with_writer(io::stderr).with_target(false).init();
    run().unwrap_or_else(|error| {
        eprintln!("deadpan: {error:#}");
        ExitCode::FAILURE
    })
}

fn run() -> anyhow::Result<ExitCode> {
    let matches = Command::command().get_matches();
    match Command::from_arg_matches(&matches)? {
        Command::Serve(args) => serve::run(args)?,
        Command::Sql(args) => {
            return sql::run(args, matches.subcommand().map_or(&matches, |(_, matches)| matches));
        }
        Command::Import(args) => import::run(args)?,
        Command::Verify(options) => verify::run(options)?,
        Command::Bench(benchmark) => benchmark.run()?,
    }
    Ok(ExitCode::SUCCESS)
}

/// A database error that ends the command, with its SQLSTATE.
fn fatal(error: deadpan::Error) -> anyhow::Error {
    anyhow::anyhow!("{error} (SQLSTATE {})", error.code)
}
