//! Measures Deadpan and PostgreSQL in turn, each while the other is stopped, and prints both.
//! Each has its shipped defaults, so both are durable, and the same memory.

use std::{env, fmt, time::Instant};

use anyhow::Result;
use deadpan_oracle::Postgres;
use postgres::{Client, NoTls};

use crate::{Installation, dataset::Dataset};

/// Deadpan's default limit.
const MAX_CLIENTS: i64 = 500;
const MB: u64 = 1 << 20;
const MIN_MEMORY_MB: u64 = 16;

/// How hard and how long a throughput benchmark pushes.
#[derive(clap::Args)]
pub struct Load {
    /// Connections at once
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = clap::value_parser!(u32).range(1..=MAX_CLIENTS))]
    pub clients: u32,
    /// The length of each timed run
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    pub seconds: u32,
    /// The seconds of untimed work before each timed run
    #[arg(long, value_name = "N", default_value_t = 5)]
    pub warm_up: u32,
}

impl fmt::Display for Load {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} clients, {} s a run", self.clients, self.seconds)
    }
}

#[derive(clap::Args)]
pub struct Contest {
    /// Deadpan's --memory and PostgreSQL's shared_buffers [default: an eighth of the rows, at least 16MB]
    #[arg(long, value_name = "SIZE")]
    memory: Option<String>,
    /// Measure one system only
    #[arg(long, value_name = "SYSTEM")]
    only: Option<System>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum System {
    Deadpan,
    Postgres,
}

pub struct Figure {
    pub label: &'static str,
    value: f64,
    decimals: usize,
}

impl Figure {
    pub fn new(label: &'static str, value: f64, decimals: usize) -> Figure {
        Figure { label, value, decimals }
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:.*}", self.decimals, self.value)
    }
}

pub fn default_memory(dataset: &Dataset) -> String {
    format!("{}MB", (dataset.bytes / 8 / MB).max(MIN_MEMORY_MB))
}

impl Contest {
    /// Loads `dataset` into each system, and calls `measure` with its connection string.
    pub fn hold(
        &self,
        title: &str,
        dataset: &Dataset,
        measure: impl Fn(&str) -> Result<Vec<Figure>>,
    ) -> Result<()> {
        let eighth = default_memory(dataset);
        let memory = self.memory.as_ref().unwrap_or(&eighth);
        let size = |bytes: u64| {
            Figure::new("stored size / rows' size", bytes as f64 / dataset.bytes as f64, 2)
        };
        let mut columns = Vec::new();

        if self.only != Some(System::Postgres) {
            eprintln!("{title}: Deadpan");
            let installation = Installation::new(env::current_exe()?)?;
            let server = installation.serve(&["--memory", memory])?;
            let figures = load_and_measure(&server.url, dataset, &measure);
            let peak = server.peak_memory();
            // If the server failed, its own message says more than a client's.
            server.stop()?;
            let mut figures = figures?;
            figures.push(size(installation.store_size()?));
            figures.push(Figure::new("peak resident memory, MB", (peak? / MB) as f64, 0));
            columns.push(("Deadpan", figures));
        }
        if self.only != Some(System::Deadpan) {
            eprintln!("{title}: PostgreSQL");
            let server = Postgres::with_settings(&[
                ("shared_buffers", memory),
                ("max_connections", &(MAX_CLIENTS + 10).to_string()),
                // With the default, many serializable transactions at once run out of shared memory.
                ("max_pred_locks_per_transaction", "1024"),
            ])?;
            let mut figures = load_and_measure(server.url(), dataset, &measure)?;
            let row = Client::connect(server.url(), NoTls)?
                .query_one("SELECT pg_database_size('postgres')", &[])?;
            figures.push(size(row.try_get::<_, i64>(0)? as u64));
            columns.push(("PostgreSQL", figures));
        }
        self.print(
            &format!("{title}, {} MB of rows, {memory} of memory", dataset.bytes / MB),
            &columns,
        );
        Ok(())
    }

    /// The same on a server that is already running. The tables are dropped afterwards.
    pub fn visit(
        &self,
        url: &str,
        title: &str,
        dataset: &Dataset,
        measure: impl Fn(&str) -> Result<Vec<Figure>>,
    ) -> Result<()> {
        let mut client = Client::connect(url, NoTls)?;
        dataset.create(&mut client)?;
        let figures = timed_load(&mut client, dataset)
            .and_then(|load| Ok([load].into_iter().chain(measure(url)?).collect()));
        let removed = dataset.remove(&mut client);
        self.print(&format!("{title}, {} MB of rows", dataset.bytes / MB), &[("server", figures?)]);
        removed
    }

    /// Every column's figures are in the order of the first's, and may stop short.
    fn print(&self, title: &str, columns: &[(&str, Vec<Figure>)]) {
        println!("\n{title}");
        let names: String = columns.iter().map(|(name, _)| format!("{name:>12}")).collect();
        println!("{:<40}{names}{}", "", if columns.len() == 2 { "   ratio" } else { "" });
        for (row, Figure { label, .. }) in columns[0].1.iter().enumerate() {
            let figures: Vec<_> =
                columns.iter().filter_map(|(_, figures)| figures.get(row)).collect();
            let values: String = figures
                .iter()
                .map(|Figure { value, decimals, .. }| format!("{value:>12.decimals$}"))
                .collect();
            match figures[..] {
                [ours, theirs] if theirs.value > 0.0 => {
                    println!("{label:<40}{values}{:>8.2}", ours.value / theirs.value)
                }
                _ => println!("{label:<40}{values}"),
            }
        }
    }
}

fn load_and_measure(
    url: &str,
    dataset: &Dataset,
    measure: impl Fn(&str) -> Result<Vec<Figure>>,
) -> Result<Vec<Figure>> {
    let mut client = Client::connect(url, NoTls)?;
    dataset.create(&mut client)?;
    Ok([timed_load(&mut client, dataset)?].into_iter().chain(measure(url)?).collect())
}

pub fn timed_load(client: &mut Client, dataset: &Dataset) -> Result<Figure> {
    let start = Instant::now();
    dataset.load(client)?;
    let seconds = start.elapsed().as_secs_f64();
    eprintln!("  loaded in {seconds:.1} s");
    Ok(Figure::new("load and index, s", seconds, 2))
}
