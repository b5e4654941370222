//! Transaction benchmarks in plain SQL, for any server that speaks PostgreSQL's protocol.
//!
//! Clients run serializable transactions back to back, one prepared statement per round trip. One
//! that the server aborts is run again with the same inputs, and its latency includes the retries.

mod epinions;
mod freehealth;
mod session;
mod smallbank;
pub mod stores;
mod tpcc;

use std::{
    io,
    ops::Range,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use postgres::{Client, NoTls};
use rand::{RngExt, SeedableRng, rngs::SmallRng, seq::IndexedRandom};
use tokio::task::{JoinSet, LocalSet};
use tokio_postgres::error::SqlState;

use crate::{
    contest::{Contest, Figure, Load},
    dataset::{Dataset, check_equal},
};
pub use epinions::Epinions;
pub use freehealth::FreeHealth;
use session::Session;
pub use smallbank::SmallBank;
pub use tpcc::Tpcc;

/// A retry waits a random time below a limit that doubles from the first of these to the second.
const BACKOFF: (Duration, Duration) = (Duration::from_millis(2), Duration::from_millis(128));

#[derive(clap::Args)]
pub struct Args<W: clap::Args> {
    #[command(flatten)]
    workload: W,
    /// Run on this server instead (without TLS); its tables are created there, and dropped afterwards
    #[arg(long, conflicts_with_all = ["only", "memory"])]
    url: Option<String>,
    #[command(flatten)]
    load: Load,
    #[command(flatten)]
    contest: Contest,
}

/// How a transaction's script wants it to end.
pub enum End {
    /// With its change to the quantity that `Workload::conditions` accounts for.
    Commit(i64),
    Rollback,
}

pub trait Workload: clap::Args + Copy + 'static {
    type Kind: Copy + 'static;
    /// Each kind of transaction, with its share.
    const MIX: &[(Self::Kind, u32)];
    /// Whether each script is one statement, to be sent without BEGIN and COMMIT.
    const AUTOCOMMIT: bool = false;

    fn title(self) -> String;

    fn dataset(self) -> io::Result<Dataset>;

    /// The statements between BEGIN and the end. All inputs must come from `client` and `rng`.
    async fn script(
        self,
        kind: Self::Kind,
        client: u32,
        session: &mut Session,
        rng: &mut SmallRng,
    ) -> Result<End>;

    /// Pairs of queries that must agree afterwards, given the sum of all acknowledged changes.
    fn conditions(self, change: i64) -> Vec<(String, String)>;
}

#[derive(Default)]
struct Tally {
    /// Of the transactions that ended within the timed run.
    latencies: Vec<Duration>,
    aborts: u64,
    change: i64,
}

pub fn run<W: Workload>(Args { workload, url, load, contest }: Args<W>) -> Result<()> {
    let dataset = workload.dataset()?;
    let measure = |url: &str| {
        let warm_up = Duration::from_secs(load.warm_up.into());
        let length = Duration::from_secs(load.seconds.into());
        let tally = drive(workload, url, load.clients, warm_up, length)?;
        check(workload, url, tally.change)?;
        eprintln!("  the consistency conditions hold");
        figures(tally, length)
    };
    let title = format!("{}, {load}", workload.title());
    match url {
        Some(url) => contest.visit(&url, &title, &dataset, measure),
        None => contest.hold(&title, &dataset, measure),
    }
}

fn figures(Tally { mut latencies, aborts, .. }: Tally, length: Duration) -> Result<Vec<Figure>> {
    ensure!(!latencies.is_empty(), "no transaction ended within the run");
    latencies.sort_unstable();
    let percentile =
        |percent: usize| latencies[latencies.len() * percent / 100].as_secs_f64() * 1e3;
    let (ended, aborts) = (latencies.len() as f64, aborts as f64);
    Ok(vec![
        Figure::new("transactions per s", ended / length.as_secs_f64(), 0),
        Figure::new("median latency, ms", percentile(50), 1),
        Figure::new("99th percentile latency, ms", percentile(99), 1),
        Figure::new("attempts aborted, %", 100.0 * aborts / (ended + aborts), 2),
    ])
}

fn check(workload: impl Workload, url: &str, change: i64) -> Result<()> {
    let mut client = Client::connect(url, NoTls)?;
    workload
        .conditions(change)
        .iter()
        .try_for_each(|(left, right)| check_equal(&mut client, left, right))
}

/// Runs all clients on this thread, to leave the other cores to the server.
fn drive<W: Workload>(
    workload: W,
    url: &str,
    clients: u32,
    warm_up: Duration,
    length: Duration,
) -> Result<Tally> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    LocalSet::new().block_on(&runtime, async {
        let mut sessions = Vec::new();
        for _ in 0..clients {
            sessions.push(Session::connect(url).await?);
        }
        let start = Instant::now() + warm_up;
        let timed = start..start + length;
        let mut tasks = JoinSet::new();
        for (client, session) in (0..).zip(sessions) {
            tasks.spawn_local(run_client(workload, client, session, timed.clone()));
        }
        let mut total = Tally::default();
        while let Some(tally) = tasks.join_next().await {
            let Tally { latencies, aborts, change } = tally??;
            total.latencies.extend(latencies);
            total.aborts += aborts;
            total.change += change;
        }
        Ok(total)
    })
}

async fn run_client<W: Workload>(
    workload: W,
    client: u32,
    mut session: Session,
    timed: Range<Instant>,
) -> Result<Tally> {
    let mut rng = SmallRng::seed_from_u64(u64::MAX - u64::from(client));
    let mut tally = Tally::default();
    while Instant::now() < timed.end {
        let (kind, _) = *W::MIX.choose_weighted(&mut rng, |(_, share)| *share)?;
        let (seed, start, mut backoff) = (rng.random(), Instant::now(), BACKOFF.0);
        while Instant::now() < timed.end {
            let outcome = attempt(workload, kind, client, &mut session, seed).await;
            let counts = timed.contains(&Instant::now());
            match outcome {
                Ok(change) => {
                    tally.change += change;
                    tally.latencies.extend(counts.then(|| start.elapsed()));
                    break;
                }
                Err(error) if is_abort(&error) => tally.aborts += u64::from(counts),
                Err(error) => return Err(error).context("a transaction failed"),
            }
            tokio::time::sleep(backoff.mul_f64(rand::random())).await;
            backoff = (2 * backoff).min(BACKOFF.1);
        }
    }
    Ok(tally)
}

async fn attempt<W: Workload>(
    workload: W,
    kind: W::Kind,
    client: u32,
    session: &mut Session,
    seed: u64,
) -> Result<i64> {
    let rng = &mut SmallRng::seed_from_u64(seed);
    if W::AUTOCOMMIT {
        let end = workload.script(kind, client, session, rng).await?;
        return Ok(if let End::Commit(change) = end { change } else { 0 });
    }
    session.execute("BEGIN ISOLATION LEVEL SERIALIZABLE", &[]).await?;
    let end = workload.script(kind, client, session, rng).await;
    if let Ok(End::Commit(change)) = end {
        session.execute("COMMIT", &[]).await?;
        return Ok(change);
    }
    let rolled_back = session.execute("ROLLBACK", &[]).await;
    end.and(rolled_back.map_err(Into::into)).map(|_| 0)
}

fn is_abort(error: &anyhow::Error) -> bool {
    let code = error.downcast_ref().and_then(tokio_postgres::Error::code);
    code.is_some_and(|code| {
        [SqlState::T_R_SERIALIZATION_FAILURE, SqlState::T_R_DEADLOCK_DETECTED].contains(code)
    })
}

#[cfg(test)]
mod tests {
    use deadpan_oracle::Postgres;

    use super::*;

    /// The conditions hold after a run on PostgreSQL, and not after `damage`.
    fn conditions_catch<W: Workload>(workload: W, damage: &str) {
        let shares = W::MIX.iter().map(|(_, share)| share).sum::<u32>();
        assert_eq!(shares, if W::AUTOCOMMIT { 17 } else { 100 });
        let server = Postgres::start().unwrap();
        let mut client = Client::connect(server.url(), NoTls).unwrap();
        let dataset = workload.dataset().unwrap();
        dataset.create(&mut client).unwrap();
        dataset.load(&mut client).unwrap();

        let tally =
            drive(workload, server.url(), 4, Duration::ZERO, Duration::from_secs(2)).unwrap();
        check(workload, server.url(), tally.change).unwrap();
        assert!(
            check(workload, server.url(), tally.change + 1).is_err(),
            "a lost commit went unnoticed"
        );
        client.batch_execute(damage).unwrap();
        let error = check(workload, server.url(), tally.change).unwrap_err();
        assert!(error.to_string().contains("inconsistent"), "{error}");
    }

    #[test]
    fn tpcc_notices_a_missing_order_line() {
        let damage = "DELETE FROM order_line WHERE ol_d_id = 1 AND ol_o_id = 1 AND ol_number = 1";
        conditions_catch(Tpcc { warehouses: 1 }, damage);
    }

    #[test]
    fn epinions_notices_lost_trust() {
        conditions_catch(Epinions { scale: 1 }, "UPDATE trust SET trust = 1");
    }

    #[test]
    fn smallbank_notices_money_from_nowhere() {
        conditions_catch(
            SmallBank { accounts: 1000 },
            "UPDATE savings SET balance = balance + 1 WHERE customer = 1",
        );
    }

    #[test]
    fn freehealth_notices_an_episode_without_content() {
        conditions_catch(
            FreeHealth { patients: 200 },
            "UPDATE episode_contents SET episode = 0 WHERE episode = 1",
        );
    }
}
