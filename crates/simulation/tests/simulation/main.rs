//! The real engine on one thread, with its schedule, entropy and disks drawn from a seed.
//!
//! `SEEDS=first..end` chooses the seeds, so a failure replays with `SEEDS=17..18`. A seed also
//! chooses the scheme, the number of shards and the kind of store, unless `SCHEME`, `SHARDS` or
//! `OBJECTS` (true or false) does.

mod bank;
mod client;
mod layout;
mod model;
mod objects;
mod observer;
mod world;

use std::{ops::Range, panic::catch_unwind, sync::Mutex, thread};

use deadpan_pager::SchemeKind;
use deadpan_store::{
    planted::{self, Bug},
    simulated::Fault,
};
use layout::Layout;
use world::World;

/// What went wrong, starting with the name of the check that found it.
type Verdict<T = ()> = Result<T, String>;

/// One seed in four runs SQL. The others run random transactions against a model.
fn run(seed: u64, layout: Layout) -> Verdict {
    if seed % 4 == 3 {
        return bank::run(seed, layout);
    }
    let mut world = World::new(seed, layout);
    for _ in 0..4 {
        world.live_with_any_fault()?;
    }
    world.finish()
}

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("SEEDS") else { return 0..60 };
    let (first, end) = range.split_once("..").expect("SEEDS is first..end");
    first.parse().unwrap()..end.parse().unwrap()
}

/// On every core. A seed that fails is reported at once, and the others go on.
#[test]
fn random_histories_survive_random_faults() {
    let (seeds, failed) = (Mutex::new(seeds()), Mutex::new(Vec::new()));
    let next = || seeds.lock().unwrap().next();
    let work = || {
        while let Some(seed) = next() {
            let layout = Layout::of(seed);
            if let Err(finding) = catch_unwind(|| run(seed, layout)).unwrap_or(Err("panic".into()))
            {
                eprintln!("seed {seed}, {layout:?}: {finding}");
                failed.lock().unwrap().push(seed);
            }
        }
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| (0..cores).for_each(|_| _ = scope.spawn(work)));
    assert_eq!(failed.into_inner().unwrap(), [0_u64; 0], "these seeds failed");
}

/// The first life takes in creation, ticks, evictions and checkpoints; the second, recovery.
#[test]
fn a_crash_at_any_step_loses_nothing() {
    for life in 0..2 {
        let crash_at = |step| {
            let mut world = World::brief(Layout::of(0));
            if life == 1 {
                world.live(None).unwrap();
            }
            let crashed = world.live(Some((step, Fault::Crash)));
            assert_eq!(world.finish(), Ok(()), "life {life}, step {step}");
            crashed.unwrap()
        };
        let steps = (0..).take_while(|step| crash_at(*step)).count();
        assert!(steps > 100, "life {life} has only {steps} steps");
    }
}

#[test]
fn the_bank_notices_skipped_validation() {
    let overdrawn =
        |seed| bank::run(seed, Layout::DEFAULT).is_err_and(|finding| finding.contains("overdrawn"));
    assert!(planted::with(Bug::SkipValidation, || (0..200).any(overdrawn)));
}

/// The check must be the first to notice the bug, on some seed.
fn assert_caught(layout: Layout, bugs: &[(Bug, &str)]) {
    for &(bug, check) in bugs {
        let verdict = |seed| catch_unwind(|| run(seed, layout)).unwrap_or(Ok(()));
        let caught = |seed| verdict(seed).is_err_and(|finding| finding.starts_with(check));
        assert!(planted::with(bug, || (0..200).any(caught)), "{bug:?} was missed in {layout:?}");
    }
}

const STORAGE_BUGS: [(Bug, &str); 5] = [
    (Bug::SkipLogSync, "recovery"),
    (Bug::SkipBucketSync, "recovery"),
    (Bug::SkipUndo, "durability"),
    (Bug::ReplayWithOtherDummies, "replay"),
    (Bug::ConstantSalt, "nonce"),
];

#[test]
fn planted_bugs_are_caught() {
    assert_caught(Layout::DEFAULT, &STORAGE_BUGS);
    assert_caught(Layout::DEFAULT, &[(Bug::SkipValidation, "serializability")]);
}

#[test]
fn planted_bugs_are_caught_in_the_other_schemes() {
    for scheme in SchemeKind::ALL.into_iter().filter(|scheme| *scheme != SchemeKind::Ring) {
        assert_caught(Layout { scheme, ..Layout::DEFAULT }, &STORAGE_BUGS);
    }
}

#[test]
fn planted_bugs_are_caught_in_shards() {
    let layout = Layout { shards: 2, ..Layout::DEFAULT };
    assert_caught(layout, &STORAGE_BUGS);
    assert_caught(
        layout,
        &[(Bug::AnchorOnFirstVote, "recovery"), (Bug::MarkOneShard, "durability")],
    );
}

#[test]
fn planted_bugs_are_caught_in_named_objects() {
    let bugs =
        [(Bug::ConstantSalt, "names"), (Bug::SkipSweep, "litter"), (Bug::DeleteEarly, "recovery")];
    assert_caught(Layout { objects: true, ..Layout::DEFAULT }, &bugs);
}
