//! `kill -9` under bank transfers. `DEADPAN_CRASH_ROUNDS` sets how many times.

use std::{
    collections::HashSet,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use postgres::{Client, error::SqlState};
use rand::{RngExt, SeedableRng, rngs::SmallRng};

use crate::support::*;

const ACCOUNTS: i32 = 2000;
const TELLERS: u64 = 8;
const OPTIONS: [&str; 2] = ["--memory", "16MB"];

#[test]
fn no_acknowledged_transfer_is_lost() {
    let rounds: u64 =
        std::env::var("DEADPAN_CRASH_ROUNDS").map_or(8, |rounds| rounds.parse().unwrap());
    let (files, mut server) = serve(&OPTIONS);
    open_bank(&server.url);

    let mut acknowledged = Vec::new();
    for round in 0..rounds {
        let (done, target) =
            (&AtomicUsize::new(0), SmallRng::seed_from_u64(round).random_range(1..600));
        let tellers: Vec<_> =
            (0..TELLERS).map(|teller| (connect(&server.url), round * TELLERS + teller)).collect();
        thread::scope(|scope| {
            let tellers = tellers.into_iter().map(|(client, seed)| {
                scope.spawn(move || transfer_until_killed(client, seed, done))
            });
            let tellers: Vec<_> = tellers.collect();
            let doomed = server;
            eventually("enough transfers are done", || done.load(Ordering::Relaxed) >= target);
            drop(doomed);
            acknowledged.extend(tellers.into_iter().flat_map(|teller| teller.join().unwrap()));
        });
        server = files.serve(&OPTIONS).unwrap();
        assert_eq!(audit(&mut connect(&server.url), &acknowledged), Ok(()), "round {round}");
    }

    // The controls: half of a commit is lost, and then all of it.
    let (mut client, id) = (connect(&server.url), acknowledged[0]);
    let row = client
        .query_one("SELECT payer, payee, amount FROM transfers WHERE id = $1", &[&id])
        .unwrap();
    let (payer, payee, amount): (i32, i32, i64) = (row.get(0), row.get(1), row.get(2));
    client.execute(ADD, &[&payer, &amount]).unwrap();
    assert_eq!(audit(&mut client, &acknowledged), Err(Finding::WrongBalance(payer)));
    client.execute(ADD, &[&payee, &-amount]).unwrap();
    client.execute("DELETE FROM transfers WHERE id = $1", &[&id]).unwrap();
    assert_eq!(audit(&mut client, &acknowledged), Err(Finding::LostTransfer(id)));
}

pub fn open_bank(url: &str) {
    let schema = format!(
        "CREATE TABLE accounts (id int PRIMARY KEY, balance bigint, filler text);
        CREATE TABLE transfers (id bigint PRIMARY KEY, payer int, payee int, amount bigint);
        INSERT INTO accounts SELECT n, 0, repeat('x', 300) FROM generate_series(0, {ACCOUNTS} - 1) n"
    );
    connect(url).batch_execute(&schema).unwrap();
}

const ADD: &str = "UPDATE accounts SET balance = balance + $2 WHERE id = $1";

/// Returns the ids of the transfers that the server acknowledged.
pub fn transfer_until_killed(mut client: Client, seed: u64, done: &AtomicUsize) -> Vec<i64> {
    let mut rng = SmallRng::seed_from_u64(seed);
    let mut acknowledged = Vec::new();
    loop {
        let (id, amount): (i64, i64) = (rng.random(), rng.random_range(1..1000));
        // A few accounts are hot, so that commits overlap.
        let (payer, payee) = (rng.random_range(0..ACCOUNTS), rng.random_range(0..4i32));
        let outcome = client.transaction().and_then(|mut transaction| {
            transaction.execute(ADD, &[&payer, &-amount])?;
            transaction.execute(ADD, &[&payee, &amount])?;
            transaction.execute(
                "INSERT INTO transfers VALUES ($1, $2, $3, $4)",
                &[&id, &payer, &payee, &amount],
            )?;
            transaction.commit()
        });
        match outcome.as_ref().map_err(postgres::Error::code) {
            Ok(()) => {
                acknowledged.push(id);
                done.fetch_add(1, Ordering::Relaxed);
            }
            Err(Some(&SqlState::T_R_SERIALIZATION_FAILURE | &SqlState::T_R_DEADLOCK_DETECTED)) => {}
            Err(Some(_)) => panic!("{outcome:?}"),
            Err(None) => return acknowledged,
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Finding {
    LostTransfer(i64),
    LostAccounts,
    WrongBalance(i32),
}

/// Every acknowledged transfer is recorded, and each balance is the sum of the recorded ones.
pub fn audit(client: &mut Client, acknowledged: &[i64]) -> Result<(), Finding> {
    let (mut recorded, mut balances) = (HashSet::new(), vec![0; ACCOUNTS as usize]);
    for row in client.query("SELECT id, payer, payee, amount FROM transfers", &[]).unwrap() {
        recorded.insert(row.get::<_, i64>(0));
        balances[row.get::<_, i32>(1) as usize] -= row.get::<_, i64>(3);
        balances[row.get::<_, i32>(2) as usize] += row.get::<_, i64>(3);
    }
    if let Some(&id) = acknowledged.iter().find(|id| !recorded.contains(id)) {
        return Err(Finding::LostTransfer(id));
    }
    let accounts = client.query("SELECT id, balance FROM accounts", &[]).unwrap();
    if accounts.len() != balances.len() {
        return Err(Finding::LostAccounts);
    }
    let wrong =
        accounts.iter().find(|row| row.get::<_, i64>(1) != balances[row.get::<_, i32>(0) as usize]);
    wrong.map_or(Ok(()), |row| Err(Finding::WrongBalance(row.get(0))))
}
