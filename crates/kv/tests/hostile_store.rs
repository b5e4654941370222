//! A real directory whose files are altered, cut, swapped, removed and rolled back.

use std::{collections::BTreeMap, fs, path::Path, thread, time::Duration};

use deadpan_kv::{
    Bytes, Columns, Direction, Error, Isolation, KeyRange, Kv, Options, Pace, Result, Tree, Write,
};
use deadpan_pager::SchemeKind;
use futures_lite::future::block_on;
use tempfile::TempDir;

const ROWS: u32 = 3000;

type Files = BTreeMap<String, Vec<u8>>;

fn options(folder: &Path) -> Options {
    let pace = Pace::Fixed { tick: Duration::from_millis(1), batch: 128 };
    let (state, store) = (folder.join("state"), folder.join("store"));
    Options { state, store, memory: 16 << 20, pace, ..Options::default() }
}

fn write_all(options: &Options, byte: u8) {
    let kv = Kv::open(options).unwrap();
    let txn = kv.begin(Isolation::Serializable);
    let put = |row: u32| Write::Put {
        key: Bytes::copy_from_slice(&row.to_be_bytes()),
        value: vec![byte; 900].into(),
        changed: Columns::ALL,
    };
    block_on(txn.write(Tree::CATALOG, (0..ROWS).map(put).collect())).unwrap();
    block_on(txn.commit()).unwrap();
    kv.close().unwrap();
}

/// Panics on a wrong answer.
fn read_all(options: &Options, byte: u8) -> Result<()> {
    let kv = Kv::open(options)?;
    let view = kv.begin(Isolation::Serializable).statement()?;
    let mut cursor =
        view.scan(Tree::CATALOG, vec![KeyRange::ALL], Direction::Forward, Columns::ALL);
    let mut rows = 0;
    while let entries = block_on(cursor.next(1024))?
        && !entries.is_empty()
    {
        assert!((0..entries.len()).all(|i| entries.value(i) == [byte; 900]));
        rows += entries.len();
    }
    assert_eq!(rows, ROWS as usize);
    Ok(())
}

fn verify(options: &Options) -> Result<()> {
    let kv = Kv::open(options)?;
    let verification = kv.verify();
    while !verification.is_finished()? {
        thread::sleep(Duration::from_millis(1));
    }
    let (checked, total) = verification.progress();
    assert!(checked == total && total > u64::from(ROWS) * 900);
    Ok(())
}

fn files(folder: &Path) -> Files {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries
        .map(|entry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap()))
        .collect()
}

fn put_back(folder: &Path, files: &Files) {
    fs::remove_dir_all(folder).unwrap();
    fs::create_dir(folder).unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(folder.join(name), bytes).unwrap());
}

#[test]
fn damage_is_an_error_and_never_a_wrong_answer() {
    let (folder, other) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let (other, options) = (options(other.path()), options(folder.path()));
    write_all(&other, 3);
    write_all(&options, 1);
    let stale = files(&options.store);
    write_all(&options, 2);
    let (store, foreign) = (files(&options.store), files(&other.store));

    let mut damaged =
        vec![("all rolled back".into(), stale.clone()), ("all removed".into(), Files::new())];
    damaged.push(("another database".into(), foreign));
    for name in ["checkpoints", "inner", "leaves"] {
        let mut with = |what: &str, damage: &dyn Fn(&mut Vec<u8>)| {
            let mut files = store.clone();
            damage(files.get_mut(name).unwrap());
            files.retain(|_, bytes| !bytes.is_empty());
            damaged.push((format!("{name} {what}"), files));
        };
        with("altered", &|bytes| bytes.iter_mut().step_by(50_021).for_each(|byte| *byte ^= 1));
        with("cut short", &|bytes| bytes.truncate(8192));
        with("shifted", &|bytes| bytes.rotate_left(1024));
        with("removed", &|bytes| bytes.clear());
        with("rolled back", &|bytes| bytes.clone_from(&stale[name]));
    }
    each_is_detected(&options, damaged);
}

/// The database must hold twos.
fn each_is_detected(options: &Options, damaged: Vec<(String, Files)>) {
    let (state, store) = (files(&options.state), files(&options.store));
    for (what, files) in damaged {
        for check in [&verify as &dyn Fn(&Options) -> _, &|options| read_all(options, 2)] {
            put_back(&options.state, &state);
            put_back(&options.store, &files);
            let outcome = check(options);
            assert!(matches!(outcome, Err(Error::Corrupt(_))), "{what}: {outcome:?}");
        }
    }

    put_back(&options.state, &state);
    put_back(&options.store, &store);
    verify(options).unwrap();
    read_all(options, 2).unwrap();
}

#[test]
fn shards_cannot_be_swapped_or_rolled_back_alone() {
    SchemeKind::ALL.into_iter().for_each(tamper_with_shards);
}

/// Ring's shards have objects of the same sizes in the same places, so only their keys differ.
fn tamper_with_shards(scheme: SchemeKind) {
    let folder = TempDir::new().unwrap();
    let options = Options {
        scheme: Some(scheme),
        shards: Some(3),
        memory: 24 << 20,
        ..options(folder.path())
    };
    write_all(&options, 1);
    let stale = files(&options.store);
    write_all(&options, 2);
    let store = files(&options.store);

    let mut all = vec!["log", "checkpoints", "inner", "leaves"];
    all.retain(|area| store.contains_key(*area));
    let copy = |from: &Files, areas: &[&str], moves: &[(&str, &str)]| {
        let mut files = store.clone();
        for (area, (source, target)) in areas.iter().flat_map(|a| moves.iter().map(move |m| (a, m)))
        {
            files.insert(format!("{area}{target}"), from[&format!("{area}{source}")].clone());
        }
        files
    };
    let mut without_last = store.clone();
    without_last.retain(|name, _| !name.ends_with(".2"));
    let damaged = [
        ("two shards swapped", copy(&store, &all, &[(".1", ".2"), (".2", ".1")])),
        ("the first shard's leaves in the last", copy(&store, &["leaves"], &[("", ".2")])),
        ("the first shard rolled back", copy(&stale, &all, &[("", "")])),
        ("the last shard rolled back", copy(&stale, &all, &[(".2", ".2")])),
        ("one shard's leaves rolled back", copy(&stale, &["leaves"], &[(".1", ".1")])),
        ("a shard removed", without_last),
    ];
    each_is_detected(
        &options,
        damaged.map(|(what, files)| (format!("{scheme}: {what}"), files)).into(),
    );
}

/// The failed run has logged and anchored ticks of its own, which recovery must replay.
#[test]
fn putting_the_true_data_back_restores_service() {
    let folder = TempDir::new().unwrap();
    let options = options(folder.path());
    write_all(&options, 1);
    let leaves = options.store.join("leaves");
    let truth = fs::read(&leaves).unwrap();
    fs::write(&leaves, vec![0; truth.len()]).unwrap();
    for _ in 0..2 {
        assert!(matches!(read_all(&options, 1), Err(Error::Corrupt(_))));
    }
    fs::write(&leaves, truth).unwrap();
    read_all(&options, 1).unwrap();
}

#[test]
fn a_link_in_the_store_is_not_written_through() {
    let folder = TempDir::new().unwrap();
    let options = options(folder.path());
    write_all(&options, 1);
    let (key, log) = (options.state.join("key"), options.store.join("log"));
    let before = fs::read(&key).unwrap();
    fs::remove_file(&log).unwrap();
    std::os::unix::fs::symlink(&key, &log).unwrap();
    assert!(read_all(&options, 1).is_err());
    assert_eq!(fs::read(&key).unwrap(), before);
}

#[test]
fn mistakes_at_opening_name_their_cause() {
    let (folder, other) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let (other, options) = (options(other.path()), options(folder.path()));
    write_all(&options, 1);
    drop(Kv::open(&other).unwrap());
    let refuses = |options: Options, cause: &str| {
        let message = Kv::open(&options).err().unwrap().to_string();
        assert!(message.contains(cause), "{message}");
    };
    let key = |key| Options { key: Some(key), ..options.clone() };
    refuses(key(other.state.join("key")), "not the one");
    refuses(key(other.state.join("lost")), "missing");
    refuses(key(other.state.join("anchor")), "not a Deadpan key");
    refuses(Options { state: folder.path().join("new"), ..options.clone() }, "already holds data");
    refuses(Options { state: options.store.join("state"), ..options.clone() }, "outside --store");
    refuses(Options { memory: 1 << 20, ..options.clone() }, "at least 16MB");
    refuses(Options { capacity: 1 << 40, ..options.clone() }, "raise --memory");

    let running = Kv::open(&options).unwrap();
    refuses(options.clone(), "in use");
    refuses(Options { state: other.state, ..options.clone() }, "in use");
    drop(running);
    read_all(&options, 1).unwrap();
}
