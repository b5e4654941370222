//! PostgreSQL's own pgbench, with its built-in scripts, on rows that do not compress.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use postgres::{Client, NoTls};

use crate::{
    contest::{Contest, Figure, Load},
    dataset::{Dataset, NULL, check_equal, row, text},
};

const ACCOUNTS_PER_BRANCH: u32 = 100_000;
const TELLERS_PER_BRANCH: u32 = 10;

#[derive(clap::Args)]
pub struct Args {
    /// The sizes to run, each a multiple of 100k
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "1M,10M", value_parser = parse_accounts)]
    accounts: Vec<u32>,
    /// What to measure after loading
    #[arg(
        long,
        value_name = "PART,...",
        value_delimiter = ',',
        default_value = "select,latency,tpcb"
    )]
    parts: Vec<Part>,
    /// pgbench's threads
    #[arg(long, value_name = "N", default_value_t = 2)]
    threads: u32,
    #[command(flatten)]
    load: Load,
    #[command(flatten)]
    contest: Contest,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    /// Point reads by all clients
    Select,
    /// Point reads by one client, most of which miss the cache
    Latency,
    /// The TPC-B-like script, at each system's default isolation
    Tpcb,
}

fn parse_accounts(text: &str) -> Result<u32> {
    let accounts: u32 = text.replace(['k', 'K'], "000").replace('M', "000000").parse()?;
    ensure!(
        accounts > 0 && accounts.is_multiple_of(ACCOUNTS_PER_BRANCH),
        "write a multiple of 100k, such as 1M"
    );
    Ok(accounts)
}

pub fn run(args: &Args) -> Result<()> {
    deadpan_oracle::program("pgbench")?;
    args.accounts.iter().try_for_each(|&accounts| {
        args.contest.hold(
            &format!("pgbench, {accounts} accounts, {}", args.load),
            &dataset(accounts)?,
            |url| measure(args, url),
        )
    })
}

fn dataset(accounts: u32) -> Result<Dataset> {
    let branches = accounts / ACCOUNTS_PER_BRANCH;
    let mut dataset = Dataset::default();
    dataset
        .table(
            "pgbench_history",
            "tid int, bid int, aid int, delta int, mtime timestamp, filler char(22)",
            |_, _| Ok(()),
        )?
        .table("pgbench_branches", "bid int NOT NULL, bbalance int, filler char(88)", |out, _| {
            for branch in 1..=branches {
                row!(out, branch, 0, NULL);
            }
            Ok(())
        })?
        .late_primary_key("bid")
        .table(
            "pgbench_tellers",
            "tid int NOT NULL, bid int, tbalance int, filler char(84)",
            |out, _| {
                for teller in 1..=branches * TELLERS_PER_BRANCH {
                    row!(out, teller, teller.div_ceil(TELLERS_PER_BRANCH), 0, NULL);
                }
                Ok(())
            },
        )?
        .late_primary_key("tid")
        .table(
            "pgbench_accounts",
            "aid int NOT NULL, bid int, abalance int, filler char(84)",
            |out, rng| {
                for account in 1..=accounts {
                    row!(
                        out,
                        account,
                        account.div_ceil(ACCOUNTS_PER_BRANCH),
                        0,
                        text(rng, 84..=84)
                    );
                }
                Ok(())
            },
        )?
        .late_primary_key("aid");
    Ok(dataset)
}

fn measure(args: &Args, url: &str) -> Result<Vec<Figure>> {
    let Load { clients, seconds, warm_up } = args.load;
    let timed = |script, clients| {
        eprintln!("  {script}, {clients} connected");
        if warm_up > 0 {
            pgbench(url, script, clients, args.threads, warm_up)?;
        }
        pgbench(url, script, clients, args.threads, seconds)
    };
    let mut figures = Vec::new();
    for part in &args.parts {
        match part {
            Part::Select => figures.push(Figure::new(
                "select-only, per s",
                timed("select-only", clients)?.rate,
                0,
            )),
            Part::Latency => {
                figures.push(Figure::new(
                    "one client's random read, mean ms",
                    1e3 / timed("select-only", 1)?.rate,
                    3,
                ));
            }
            Part::Tpcb => {
                let Summary { rate, failed } = timed("tpcb-like", clients)?;
                figures.extend([
                    Figure::new("TPC-B, per s", rate, 0),
                    Figure::new("TPC-B, failed transactions", failed, 0),
                ]);
                check_balances(url)?;
            }
        }
    }
    Ok(figures)
}

fn check_balances(url: &str) -> Result<()> {
    let mut client = Client::connect(url, NoTls)?;
    [("abalance", "accounts"), ("tbalance", "tellers"), ("bbalance", "branches")]
        .iter()
        .try_for_each(|(balance, table)| {
            let total = format!("SELECT sum({balance}) FROM pgbench_{table}");
            check_equal(&mut client, &total, "SELECT sum(delta) FROM pgbench_history")
        })
}

struct Summary {
    rate: f64,
    failed: f64,
}

fn pgbench(url: &str, script: &str, clients: u32, threads: u32, seconds: u32) -> Result<Summary> {
    let output = Command::new(deadpan_oracle::program("pgbench")?)
        .env_clear()
        .env("PGDATABASE", url)
        .args(["--no-vacuum", "--protocol=prepared", "--random-seed=rand", "--builtin", script])
        .args([
            format!("--client={clients}"),
            format!("--jobs={threads}"),
            format!("--time={seconds}"),
        ])
        .output()?;
    ensure!(output.status.success(), "pgbench failed: {}", String::from_utf8_lossy(&output.stderr));
    let report = String::from_utf8(output.stdout)?;
    let number_after = |label: &str| {
        let number = report
            .lines()
            .find_map(|line| line.strip_prefix(label)?.split(' ').next()?.parse().ok());
        number.with_context(|| {
            format!("pgbench 15 or later is needed; this one printed no \"{label}\":\n{report}")
        })
    };
    Ok(Summary {
        rate: number_after("tps = ")?,
        failed: number_after("number of failed transactions: ")?,
    })
}
