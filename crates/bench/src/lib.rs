//! The benchmarks behind the figures in the docs.

mod contest;
mod dataset;
mod installation;
mod oltp;
mod oram;
mod pgbench;
mod statements;

pub use installation::{Installation, Serving, files_under};

#[derive(clap::Subcommand)]
pub enum Benchmark {
    /// Durable page accesses, without SQL
    Oram(oram::Args),
    /// Real pgbench, on Deadpan and on PostgreSQL
    Pgbench(pgbench::Args),
    /// Common shapes of statement, one at a time, on cached data
    Statements(statements::Args),
    /// TPC-C's five transactions, at SERIALIZABLE
    Tpcc(oltp::Args<oltp::Tpcc>),
    /// SmallBank's six short transactions, at SERIALIZABLE
    Smallbank(oltp::Args<oltp::SmallBank>),
    /// The transactions of a health record system, at SERIALIZABLE
    Freehealth(oltp::Args<oltp::FreeHealth>),
    /// Seventeen statements of a review site, on each of several stores and schemes
    Epinions(oltp::stores::Args<oltp::Epinions>),
}

impl Benchmark {
    /// The running program must be `deadpan`: it is started again as the server.
    pub fn run(self) -> anyhow::Result<()> {
        if cfg!(debug_assertions) {
            eprintln!(
                "This is a debug build. For figures that mean something, build with --release."
            );
        }
        match self {
            Benchmark::Oram(args) => oram::run(&args),
            Benchmark::Pgbench(args) => pgbench::run(&args),
            Benchmark::Statements(args) => statements::run(&args),
            Benchmark::Tpcc(args) => oltp::run(args),
            Benchmark::Smallbank(args) => oltp::run(args),
            Benchmark::Freehealth(args) => oltp::run(args),
            Benchmark::Epinions(args) => oltp::stores::run(args),
        }
    }
}
