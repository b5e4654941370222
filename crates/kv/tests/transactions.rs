//! Interleavings and limits that random histories rarely reach.

use std::{ops::Range, time::Duration};

use deadpan_kv::{
    Bytes, Columns, Direction, Error, Isolation, Isolation::*, KeyRange, Kv, Options, Pace, Result,
    Tree, Txn, View, Write,
};
use futures_lite::future::{block_on, zip};
use tempfile::TempDir;

struct Fixture {
    kv: Kv,
    options: Options,
    _folder: TempDir,
}

fn key(row: u32) -> Bytes {
    row.to_be_bytes().to_vec().into()
}

fn put(rows: Range<u32>, byte: u8, length: usize) -> Vec<Write> {
    let value = Bytes::from(vec![byte; length]);
    rows.map(|row| Write::Put { key: key(row), value: value.clone(), changed: Columns::ALL })
        .collect()
}

fn read(view: &View, tree: Tree, row: u32, columns: Columns) -> Result<Option<u8>> {
    let found = block_on(view.get(tree, &[key(row)], columns))?;
    Ok((!found.is_empty()).then(|| found.value(0)[0]))
}

impl Fixture {
    fn new() -> Fixture {
        let folder = TempDir::new().unwrap();
        let (state, store) = (folder.path().join("state"), folder.path().join("store"));
        let pace = Pace::Adaptive { hold: Duration::from_secs(60) };
        let options = Options { state, store, memory: 16 << 20, pace, ..Options::default() };
        Fixture { kv: Kv::open(&options).unwrap(), options, _folder: folder }
    }

    fn table(&self, writes: Vec<Write>) -> Tree {
        let txn = self.kv.begin(Serializable);
        let tree = txn.create_tree(None).unwrap();
        block_on(txn.write(tree, writes)).unwrap();
        block_on(txn.commit()).unwrap();
        tree
    }

    fn commit(&self, tree: Tree, writes: Vec<Write>) -> Result<()> {
        let (txn, _) = self.begin(ReadCommitted);
        block_on(txn.write(tree, writes))?;
        block_on(txn.commit())
    }

    fn begin(&self, isolation: Isolation) -> (Txn, View) {
        let txn = self.kv.begin(isolation);
        let view = txn.statement().unwrap();
        (txn, view)
    }
}

#[test]
fn validation_looks_only_at_the_columns_read() {
    let db = Fixture::new();
    let tree = db.table(put(0..2, 1, 1));
    for (column, commits) in [(0, true), (1, false)] {
        let (txn, view) = db.begin(Serializable);
        read(&view, tree, 0, Columns::of([column])).unwrap();
        let change = Write::Put { key: key(0), value: vec![2].into(), changed: Columns::of([1]) };
        db.commit(tree, vec![change]).unwrap();
        block_on(txn.write(tree, put(1..2, 3, 1))).unwrap();
        assert_eq!(block_on(txn.commit()).is_ok(), commits);
    }
}

#[test]
fn old_pages_spill_before_a_snapshot_expires_and_expiry_hides_no_conflict() {
    let db = Fixture::new();
    let (small, large) = (db.table(put(0..2, 1, 1)), db.table(put(0..30_000, 1, 900)));
    let (txn, view) = db.begin(Serializable);
    read(&view, small, 0, Columns::ALL).unwrap();
    block_on(txn.write(small, put(1..2, 2, 1))).unwrap();
    db.commit(small, put(0..1, 2, 1)).unwrap();

    let overwrite = |rows: Range<u32>| {
        rows.step_by(200)
            .for_each(|first| db.commit(large, put(first..first + 200, 2, 900)).unwrap());
    };
    // Over twice what memory holds of old pages.
    overwrite(0..4000);
    assert!(
        (0..4000).step_by(97).all(|row| read(&view, large, row, Columns::ALL).unwrap() == Some(1))
    );
    overwrite(4000..30_000);
    assert!(matches!(read(&view.untracked(), large, 0, Columns::ALL), Err(Error::SnapshotTooOld)));
    assert!(matches!(block_on(txn.commit()), Err(Error::Serialization)));
}

#[test]
fn a_key_that_the_snapshot_still_shows_cannot_be_inserted_again() {
    let db = Fixture::new();
    for (isolation, allowed) in [(ReadCommitted, true), (RepeatableRead, false)] {
        let tree = db.table(put(0..1, 1, 1));
        let (txn, _) = db.begin(isolation);
        db.commit(tree, vec![Write::Delete { key: key(0) }]).unwrap();
        let insert = Write::Insert { key: key(0), value: vec![2].into() };
        assert_eq!(block_on(txn.write(tree, vec![insert])).is_ok(), allowed);
    }
}

#[test]
fn a_reader_cannot_commit_having_seen_two_snapshots() {
    let db = Fixture::new();
    let tree = db.table(put(0..100, 1, 1));
    let (txn, view) = db.begin(Serializable);
    let mut cursor = view.scan(tree, vec![KeyRange::ALL], Direction::Forward, Columns::ALL);
    block_on(cursor.next(1)).unwrap();
    db.commit(tree, put(98..100, 2, 1)).unwrap();
    txn.statement().unwrap();
    assert_eq!(read(&txn.restart_statement().unwrap(), tree, 98, Columns::ALL).unwrap(), Some(2));
    assert_eq!(block_on(cursor.next(100)).unwrap().value(98), [1]);
    assert!(matches!(block_on(txn.commit()), Err(Error::Serialization)));
}

#[test]
fn two_loads_larger_than_memory_share_a_table() {
    let db = Fixture::new();
    let tree = db.table(Vec::new());
    let load = async |first: u32| {
        let (txn, _) = db.begin(ReadCommitted);
        for first in (first..).step_by(500).take(10) {
            let create = |row| Write::Create { key: key(row), value: vec![1; 900].into() };
            txn.write(tree, (first..first + 500).map(create).collect()).await?;
            futures_lite::future::yield_now().await;
        }
        txn.commit().await
    };
    let (first, second) = block_on(zip(load(0), load(5000)));
    first.and(second).unwrap();
    let keys: Vec<_> = (0..10_000).map(key).collect();
    assert_eq!(
        block_on(db.begin(Serializable).1.get(tree, &keys, Columns::ALL)).unwrap().len(),
        10_000
    );
}

#[test]
fn long_values_come_a_few_at_a_time() {
    let db = Fixture::new();
    let tree = db.table(put(0..8, 1, 700_000));
    let keys: Vec<_> = (0..8).rev().map(key).collect();
    let mut lookup = block_on(db.begin(Serializable).1.find(tree, &keys, Columns::ALL)).unwrap();
    for first in [0, 2, 4, 6] {
        let piece = block_on(lookup.next()).unwrap();
        assert_eq!((piece.len(), piece.source(0), piece.key(1)), (2, first, &keys[first + 1][..]));
        assert!(piece.value(1) == [1; 700_000]);
    }
    assert!(block_on(lookup.next()).unwrap().is_empty());
}

#[test]
fn a_full_database_still_reads_deletes_and_recovers() {
    let mut db = Fixture::new();
    let tree = db.table(Vec::new());
    let add = |db: &Fixture, row| db.commit(tree, put(row..row + 1, 1, 4 << 20));
    let rows = (0..).take_while(|row| add(&db, *row).is_ok()).count() as u32;
    assert!(matches!(add(&db, rows), Err(Error::Full)));
    assert!(rows * 4 >= 20 * 16, "16MB of memory holds only {} MB", rows * 4);

    db.kv.close().unwrap();
    db.kv = Kv::open(&db.options).unwrap();
    assert_eq!(read(&db.begin(Serializable).1, tree, 0, Columns::ALL).unwrap(), Some(1));
    db.commit(tree, vec![Write::Delete { key: key(0) }]).unwrap();
    add(&db, rows).unwrap();
}
