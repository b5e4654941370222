//! Commits whose pages lie on many shards.

use deadpan_pager::{Commit, Devices, Keep, PageSet, SchemeKind::Ring, Settings, Ticker};
use deadpan_store::{
    AnchorFile, Directory, Trace,
    planted::{self, Bug},
    simulated::{Fault, Machine},
};
use futures_lite::future::{block_on, poll_once};

use crate::{BATCH, add, open, overwrite, pages, read, settings, settle};

/// Crashes at each step of a commit that takes several ticks on three shards. It overwrites twelve
/// pages, releases four and claims five.
fn every_crash_leaves_all_or_nothing() -> Result<(), String> {
    let (machine, trace, settings) = (Machine::new(0), Trace::default(), settings(Ring, 3));
    let mut ticker = open(&machine, &trace, settings).unwrap();
    for step in 0.. {
        let (ids, setup) = add(&ticker, 16, 1);
        settle(&mut ticker, setup, BATCH).unwrap();
        let (kept, released) = ids.split_at(12);
        let before = ticker.pager().pages_in_use();
        add(&ticker, 5, 2);
        let released = PageSet::from_iter(released);
        let commit = Commit { pages: pages(kept, 2), released, ..Commit::default() };
        let commit = ticker.pager().commit(commit).unwrap();
        machine.fail_after(step, Fault::Crash);
        let acknowledged = settle(&mut ticker, commit, 2).is_ok();

        machine.restart();
        ticker = open(&machine, &trace, settings).map_err(|error| format!("recovery: {error}"))?;
        let found = (read(&mut ticker, kept), ticker.pager().pages_in_use());
        if found != (vec![2; 12], before + 1) && (acknowledged || found != (vec![1; 12], before)) {
            return Err(format!("atomicity: step {step} left {found:?}"));
        }
        if acknowledged {
            assert!(step > 30, "the commit took only {step} steps");
            break;
        }
    }
    Ok(())
}

#[test]
fn a_commit_across_shards_is_atomic() {
    assert_eq!(every_crash_leaves_all_or_nothing(), Ok(()));
    for (bug, check) in [(Bug::MarkOneShard, "atomicity"), (Bug::AnchorOnFirstVote, "recovery")] {
        let finding = planted::with(bug, every_crash_leaves_all_or_nothing).unwrap_err();
        assert!(finding.starts_with(check), "{bug:?}: {finding}");
    }
}

#[test]
fn a_run_of_pages_keeps_every_shard_busy() {
    let mut ticker = open(&Machine::new(0), &Trace::default(), settings(Ring, 4)).unwrap();
    let (_, commit) = add(&ticker, 4 * BATCH * 10, 1);
    // Each shard also logs which pages the commit claims.
    assert_eq!(settle(&mut ticker, commit, BATCH), Ok(11));
}

#[test]
fn neither_reads_nor_commits_starve_behind_the_other() {
    let mut ticker = open(&Machine::new(0), &Trace::default(), settings(Ring, 4)).unwrap();
    let (ids, setup) = add(&ticker, 4, 1);
    settle(&mut ticker, setup, BATCH).unwrap();
    let _scan = ticker.pager().fetch(&Vec::from_iter(5000..9000), Keep::Briefly);
    let small = overwrite(&ticker, &ids, 2).unwrap();
    assert!(settle(&mut ticker, small, 1).unwrap() <= 4);

    let (_, large) = add(&ticker, 2000, 1);
    let mut point = ticker.pager().fetch(&[9500], Keep::Briefly);
    (0..3).for_each(|_| _ = ticker.tick(1, || ()).unwrap());
    assert!(block_on(poll_once(&mut point)).is_some() && !ticker.pager().is_durable(large));
}

#[test]
fn shards_on_threads_grow_together_and_recover_from_real_files() {
    for (shards, count) in [(3, 14_000), (32, 2000)] {
        let folder = tempfile::tempdir().unwrap();
        let [state, key, store] = ["state", "key", "store"].map(|name| folder.path().join(name));
        let open = |settings: Settings| {
            let anchor = AnchorFile::open(&state).unwrap();
            let devices =
                Devices::new(anchor, &key, Box::new(Directory::open(&store).unwrap())).unwrap();
            let mut ticker = Ticker::open(devices, settings).unwrap();
            ticker.overlap_syncs().unwrap();
            ticker
        };
        let settings = settings(Ring, shards);
        let mut ticker = open(settings);
        let (ids, commit) = add(&ticker, count, 1);
        settle(&mut ticker, commit, BATCH).unwrap();
        drop(ticker);

        let size = |name: &str| store.join(name).metadata().unwrap().len();
        for area in ["log", "checkpoints", "inner", "leaves"] {
            assert!((1..shards).all(|shard| size(&format!("{area}.{shard}")) == size(area)));
        }
        let mut ticker = open(Settings { shards: None, ..settings });
        assert_eq!(ticker.pager().pages_in_use(), u64::from(count) + 2);
        assert!(read(&mut ticker, &ids).iter().all(|byte| *byte == 1));
        ticker.close().unwrap();
    }
}
