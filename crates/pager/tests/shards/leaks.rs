//! Every shard looks like every other, and like that of an idle server, however skewed the load.

use deadpan_pager::{Keep, SchemeKind};
use deadpan_store::{
    Area, Operation, Request, SLOT, Trace,
    planted::{self, Bug},
    simulated::Machine,
};

use crate::{BATCH, add, open, overwrite, settings, settle};

const SHARDS: u8 = 3;
const PAGES: u32 = 600;
const TICKS: u32 = 400;
/// No share of a Ring eviction is this long, so a longer read is of a bucket out of dummies.
const WHOLE_BUCKET: usize = 300 * SLOT;

#[derive(Clone, Copy, Debug)]
enum Workload {
    Idle,
    HotPage,
    /// More than the ticks can carry, so that work waits.
    Uniform,
    /// Reads of pages that would share a shard if the page number alone chose it.
    Strided,
}

/// What the store sees of one shard.
#[derive(Default)]
struct View {
    /// For each tick, the requests that no coin affects.
    scheduled: Vec<Vec<Request>>,
    /// The bytes that the other requests read and wrote in all.
    random: [usize; 2],
}

fn is_random(scheme: SchemeKind, request: &Request) -> bool {
    match (scheme, request.area) {
        (_, Area::Label | Area::Log) => false,
        (SchemeKind::Ring, Area::Checkpoints) => false,
        (SchemeKind::Ring, _) => {
            request.operation == Operation::Read
                && (request.length == SLOT || request.length > WHOLE_BUCKET)
        }
        _ => true,
    }
}

fn observe(scheme: SchemeKind, workload: Workload) -> Vec<View> {
    let (machine, trace) = (Machine::new(workload as u64), Trace::default());
    let mut ticker = open(&machine, &trace, settings(scheme, SHARDS.into())).unwrap();
    let (ids, commit) = add(&ticker, PAGES, 1);
    settle(&mut ticker, commit, BATCH).unwrap();
    trace.take();

    let (mut views, mut fetches) = (Vec::from_iter((0..SHARDS).map(|_| View::default())), vec![]);
    for tick in 0..TICKS {
        let scattered = |count| (tick * count..(tick + 1) * count).map(|n| n * 7919);
        let (writes, reads): (Vec<_>, Vec<_>) = match workload {
            Workload::Idle => (vec![], vec![]),
            Workload::HotPage => (vec![ids[7]], vec![]),
            Workload::Uniform => (
                scattered(30).map(|n| ids[(n % PAGES) as usize]).collect(),
                scattered(25).map(|n| 1000 + n % 11_000).collect(),
            ),
            Workload::Strided => {
                (vec![], scattered(8).map(|n| 1000 + n % 3500 * u32::from(SHARDS)).collect())
            }
        };
        if !writes.is_empty() {
            overwrite(&ticker, &writes, tick as u8).unwrap();
        }
        fetches.push(ticker.pager().fetch(&reads, Keep::Briefly));
        ticker.tick(BATCH, || ()).unwrap();

        views.iter_mut().for_each(|view| view.scheduled.push(Vec::new()));
        for request in trace.take() {
            let view = &mut views[request.shard as usize];
            if !is_random(scheme, &request) {
                view.scheduled[tick as usize].push(Request { shard: 0, ..request });
            } else if scheme != SchemeKind::Ring || request.length == SLOT {
                view.random[usize::from(request.operation == Operation::Write)] += request.length;
            }
        }
    }
    views
}

impl View {
    fn resembles(&self, other: &View) -> bool {
        let close = |(a, b): (&usize, usize)| a.abs_diff(b) <= b / 33;
        self.scheduled == other.scheduled && self.random.iter().zip(other.random).all(close)
    }
}

#[test]
fn every_shard_looks_idle_under_every_workload() {
    for scheme in SchemeKind::ALL {
        let idle = observe(scheme, Workload::Idle).remove(0);
        assert!(idle.random[0] > 0 && idle.scheduled.iter().all(|tick| !tick.is_empty()));
        for workload in [Workload::HotPage, Workload::Uniform, Workload::Strided] {
            for (shard, view) in observe(scheme, workload).iter().enumerate() {
                let totals = (view.random, idle.random);
                assert!(view.resembles(&idle), "{scheme}, {workload:?}, shard {shard}: {totals:?}");
            }
        }
    }
}

#[test]
fn padding_only_the_busy_shards_gives_the_hot_page_away() {
    let views =
        |workload| planted::with(Bug::NoPaddingPerShard, || observe(SchemeKind::Ring, workload));
    let (idle, hot) = (views(Workload::Idle), views(Workload::HotPage));
    assert!(idle.iter().all(|view| view.resembles(&idle[0])));
    let busy = hot.iter().filter(|view| view.random[0] > idle[0].random[0] / 2).count();
    assert!(busy == 1 && !hot.iter().all(|view| view.resembles(&idle[0])));
}
