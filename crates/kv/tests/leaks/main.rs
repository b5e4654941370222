//! What the store sees at a fixed pace, under workloads that it must not be able to tell apart.
//!
//! The checks use only the recorded requests. Each has a planted bug that it must catch.

mod logs;
mod ring;

use std::{
    ops::Range,
    pin::Pin,
    task::{Context, Waker},
    time::Duration,
};

use deadpan_kv::{Bytes, Columns, Direction, Isolation, KeyRange, Kv, Pace, Result, Tree, Write};
use deadpan_pager::{Devices, SchemeKind, Settings, Ticker};
use deadpan_store::{MasterKey, Recorder, Request, Trace, simulated::Machine};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const BATCH: u32 = 16;
const CAPACITY: u64 = 24 << 20;
/// A page each, and about twice what the cache holds.
const ROWS: u32 = 20_000;
const LOAD_TICKS: usize = 2400;
const TICKS: usize = 2048;
const TABLE: Tree = Tree::CATALOG;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Workload {
    Idle,
    HotRowReads,
    HotRowWrites,
    HotSetWrites,
    UniformReads,
    UniformWrites,
    Scans,
    AbortedLoads,
}

use Workload::*;

fn key(row: u32) -> Bytes {
    row.to_be_bytes().to_vec().into()
}

fn puts(rows: Range<u32>) -> Vec<Write> {
    let value = Bytes::from(vec![1; 900]);
    rows.map(|row| Write::Put { key: key(row), value: value.clone(), changed: Columns::ALL })
        .collect()
}

async fn client(kv: &Kv, workload: Workload, seed: u64) -> Result<()> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    loop {
        let txn = kv.begin(Isolation::ReadCommitted);
        let view = txn.statement()?;
        let row = match workload {
            HotRowReads | HotRowWrites => 7,
            HotSetWrites => rng.random_range(0..300),
            _ => rng.random_range(0..ROWS),
        };
        match workload {
            Idle => return Ok(()),
            HotRowReads | UniformReads => {
                assert_eq!(view.get(TABLE, &[key(row)], Columns::ALL).await?.len(), 1);
            }
            HotRowWrites | HotSetWrites | UniformWrites => {
                while txn.write(TABLE, puts(row..row + 1)).await.is_err() {
                    txn.restart_statement()?;
                }
            }
            Scans => {
                let mut cursor =
                    view.scan(TABLE, vec![KeyRange::ALL], Direction::Forward, Columns::ALL);
                while !cursor.next(1024).await?.is_empty() {}
            }
            AbortedLoads => {
                let tree = txn.create_tree(None)?;
                txn.write(tree, puts(0..2000)).await?;
                for _tick in 0..100 {
                    futures_lite::future::yield_now().await;
                }
                continue;
            }
        }
        txn.commit().await?;
        futures_lite::future::yield_now().await;
    }
}

/// The requests of each tick.
struct Observed {
    loading: Vec<Vec<Request>>,
    working: Vec<Vec<Request>>,
}

fn observe(scheme: SchemeKind, workload: Workload) -> Observed {
    let (machine, trace) = (Machine::new(workload as u64), Trace::default());
    let devices = Devices {
        store: Box::new(Recorder { store: Box::new(machine.clone()), trace: trace.clone() }),
        anchor: Box::new(machine.clone()),
        entropy: Box::new(machine),
        key: MasterKey::new(&[7; 32]),
    };
    let pace = Pace::Fixed { tick: Duration::from_millis(1), batch: BATCH };
    let settings =
        Settings { memory: 16 << 20, capacity: CAPACITY, pace, scheme: Some(scheme), shards: None };
    let mut ticker = Ticker::open(devices, settings).unwrap();
    let kv = &Kv::stepped_by(&ticker);
    let mut run = |mut tasks: Vec<Pin<Box<dyn Future<Output = Result<()>> + '_>>>, ticks| {
        let context = &mut Context::from_waker(Waker::noop());
        let requests = (0..ticks).map(|_| {
            tasks.retain_mut(|task| task.as_mut().poll(context).map(Result::unwrap).is_pending());
            ticker.tick(BATCH, || ()).unwrap();
            trace.take()
        });
        requests.collect()
    };
    let load = async {
        let txn = kv.begin(Isolation::Serializable);
        for first in (0..ROWS).step_by(1000) {
            txn.write(TABLE, puts(first..first + 1000)).await?;
        }
        txn.commit().await
    };
    let loading = run(vec![Box::pin(load)], LOAD_TICKS);
    assert_eq!(kv.commits(), 1);
    let clients = if workload == AbortedLoads { 1 } else { 24 };
    let working =
        run((0..clients).map(|seed| Box::pin(client(kv, workload, seed)) as _).collect(), TICKS);
    Observed { loading, working }
}
