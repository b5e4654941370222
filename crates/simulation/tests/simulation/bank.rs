//! A bank in SQL, through real sessions with a simulated clock, under the same faults.

use std::{
    cell::RefCell,
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use deadpan_kv::Kv;
use deadpan_pager::Ticker;
use deadpan_sql::{Engine, Environment, SUPERUSER, Session, Sleep, Step, types::Result};
use deadpan_store::Error as StoreError;
use futures_lite::future::{poll_once, yield_now};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{
    Verdict,
    layout::Layout,
    world::{Task, World},
};

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS accounts (id int PRIMARY KEY, balance bigint NOT NULL, note text);
    CREATE TABLE IF NOT EXISTS ledger (id serial PRIMARY KEY, account int, amount bigint);
    CREATE INDEX IF NOT EXISTS by_account ON ledger (account);
    INSERT INTO accounts SELECT n, 0, repeat('x', 300) FROM generate_series(0, 7) n
        ON CONFLICT DO NOTHING";

/// Each must find nothing. Accounts are in pairs, which together may be 100 overdrawn.
const AUDITS: [(&str, &str); 4] = [
    ("durability: money was made or lost", "SELECT 1 FROM accounts HAVING sum(balance) <> 0"),
    (
        "durability: a balance disagrees with the ledger",
        "SELECT 1 FROM accounts a
         WHERE balance <> (SELECT coalesce(sum(amount), 0) FROM ledger WHERE account = a.id)",
    ),
    (
        "durability: an index disagrees with its table",
        "SELECT 1 WHERE (SELECT count(*) FROM accounts WHERE balance BETWEEN -9999 AND 9999) <> 8",
    ),
    (
        "serializability: a pair is overdrawn",
        "SELECT 1 FROM accounts GROUP BY id / 2 HAVING sum(balance) < -100",
    ),
];

/// Serialization failure, deadlock, lock timeout, and an index created twice at once.
const RETRYABLE: [&str; 5] = ["40001", "40P01", "55P03", "42P07", "23505"];
const STORE_FAILURES: [&str; 3] = ["XX001", "58030", "53100"];

/// Time passes as it is looked at, and a sleep lasts one turn for each millisecond.
struct Simulated(Mutex<(ChaCha8Rng, SystemTime)>);

impl Environment for Simulated {
    fn now(&self) -> SystemTime {
        let (_, now) = &mut *self.0.lock().unwrap();
        *now += Duration::from_millis(1);
        *now
    }

    fn sleep(&self, duration: Duration) -> Sleep {
        Box::pin(async move {
            for _ in 0..duration.as_millis() {
                yield_now().await;
            }
        })
    }

    fn random(&self) -> u64 {
        self.0.lock().unwrap().0.random()
    }
}

/// The first column of the rows, as integers.
async fn query(session: &mut Session, sql: &str) -> Result<Vec<i64>> {
    yield_now().await;
    let (mut script, mut values) = (session.script(sql).await?, Vec::new());
    while let Some(mut portal) = session.next_statement(&mut script).await? {
        while let Step::Rows(rows) = session.step(&mut portal, usize::MAX).await? {
            values.extend((0..rows.len()).filter_map(|row| rows.column(0).get(row).as_int()));
        }
    }
    session.sync().await.map(|()| values)
}

/// Returns the ledger's new ids.
async fn transfer(session: &mut Session, rng: &mut ChaCha8Rng) -> Result<Vec<i64>> {
    let (payer, payee) = (rng.random_range(0..8), rng.random_range(0..8));
    let amount: i64 = rng.random_range(1..100);
    query(session, "BEGIN; SET LOCAL lock_timeout = 200").await?;
    let pair = format!("SELECT balance FROM accounts WHERE id IN ({payer}, {})", payer ^ 1);
    let mut ids = Vec::new();
    if query(session, &pair).await?.iter().sum::<i64>() - amount >= -100 {
        for (account, amount) in [(payer, -amount), (payee, amount)] {
            let change = format!(
                "UPDATE accounts SET balance = balance + {amount} WHERE id = {account};
                 INSERT INTO ledger (account, amount) VALUES ({account}, {amount}) RETURNING id"
            );
            ids.extend(query(session, &change).await?);
        }
    }
    query(session, "COMMIT").await.map(|_| ids)
}

async fn audit(session: &mut Session, acknowledged: &RefCell<Vec<i64>>) -> Result<Verdict> {
    let expected = acknowledged.borrow().clone();
    for (finding, sql) in AUDITS {
        if !query(session, sql).await?.is_empty() {
            return Ok(Err(finding.into()));
        }
    }
    let ids = query(session, "SELECT id FROM ledger").await?;
    let kept = expected.iter().all(|id| ids.contains(id));
    Ok(if kept { Ok(()) } else { Err("durability: an acknowledged transfer is gone".into()) })
}

/// Steps 0 to 3 are the schema, an audit, and making and dropping an index. The rest are transfers.
async fn client(
    engine: &Engine,
    seed: u64,
    steps: &[u32],
    acknowledged: &RefCell<Vec<i64>>,
) -> Verdict {
    let (session, rng) = (&mut engine.session(SUPERUSER), &mut ChaCha8Rng::seed_from_u64(seed));
    for step in steps {
        let outcome = match step {
            0 => query(session, SCHEMA).await.map(|_| Ok(())),
            1 => audit(session, acknowledged).await,
            2 => query(session, "CREATE INDEX by_balance ON accounts (balance)")
                .await
                .map(|_| Ok(())),
            3 => query(session, "DROP INDEX IF EXISTS by_balance").await.map(|_| Ok(())),
            _ => transfer(session, rng).await.map(|ids| {
                acknowledged.borrow_mut().extend(ids);
                Ok(())
            }),
        };
        match outcome {
            Ok(verdict) => verdict?,
            Err(error)
                if STORE_FAILURES.contains(&error.code.as_str())
                    && poll_once(engine.kv().stopped()).await.is_some() =>
            {
                break;
            }
            Err(error) if RETRYABLE.contains(&error.code.as_str()) => {
                session.fail().await;
                let _ = query(session, "ROLLBACK").await;
            }
            Err(error) => return Err(format!("unexpected: {error}")),
        }
    }
    Ok(())
}

fn serve(
    world: &mut World,
    mut ticker: Ticker,
    acknowledged: &RefCell<Vec<i64>>,
) -> Verdict<Result<(), StoreError>> {
    let environment = (ChaCha8Rng::seed_from_u64(world.rng.random()), SystemTime::UNIX_EPOCH);
    let engine = Engine::new(Kv::stepped_by(&ticker), Arc::new(Simulated(environment.into())));
    world.run(&mut ticker, vec![Box::pin(client(&engine, 0, &[0, 1], acknowledged))])?;
    let plans: [(u64, [u32; 10]); 4] = std::array::from_fn(|_| {
        (world.rng.random(), std::array::from_fn(|_| world.rng.random_range(1..16)))
    });
    let clients = plans
        .iter()
        .map(|(seed, steps)| Box::pin(client(&engine, *seed, steps, acknowledged)) as Task<'_, _>);
    world.run(&mut ticker, clients.collect())?;
    Ok(ticker.pager().check())
}

pub fn run(seed: u64, layout: Layout) -> Verdict {
    let (mut world, acknowledged) = (World::new(seed, layout), RefCell::default());
    for life in 0..4 {
        let fault = (life < 3).then(|| world.any_fault());
        world.live_as(fault, |world, ticker| serve(world, ticker, &acknowledged))?;
    }
    if acknowledged.borrow().is_empty() {
        Err("liveness: no transfer was made".into())
    } else {
        Ok(())
    }
}
