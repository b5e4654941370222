//! What every store must do, and what every remote store must do besides.

use std::{
    thread,
    time::{Duration, Instant},
};

use deadpan_remote::Overrides;
use deadpan_servers::{DURABLE, Redis, Seaweed, StoreServer};
use deadpan_store::{Area, Directory, Error, Result, SLOT, Store};

use crate::support::*;

const DELAY: Duration = Duration::from_millis(40);

#[test]
fn directory() {
    let folder = tempfile::tempdir().unwrap();
    keeps_objects(|_| Ok(Box::new(Directory::open(folder.path())?)));
}

#[test]
fn redis() {
    conforms(&mut Redis::start(&DURABLE, DELAY).unwrap());
}

#[test]
fn redis_cluster() {
    let mut cluster = Redis::cluster(&DURABLE, DELAY, false).unwrap();
    conforms(&mut cluster);
    cluster.restart().unwrap();
    assert!((0..3).all(|node| cluster.run::<u32>(node, &["DBSIZE"]).unwrap() > 0));
}

#[test]
fn s3() {
    conforms(&mut Seaweed::start(DELAY).unwrap());
}

fn conforms(server: &mut dyn StoreServer) {
    keeps_objects(|folder| Ok(Box::new(open(server, "kept", folder, Overrides::default())?)));
    reads_a_batch_at_once(server);
    deletes_only_its_own_litter(server);
    survives_a_replaced_process(server);
    outlasts_an_outage(server);
}

fn keeps_objects(open: impl Fn(u8) -> Result<Box<dyn Store>>) {
    let store = open(1).unwrap();
    write(&*store, &object(Area::Label, 1, 0, 4)).unwrap();
    assert!(!store.holds_data().unwrap());

    let (shard, bucket) = (store.shard(1).unwrap(), object(Area::Leaves, 1, 0, 640));
    write(&*shard, &bucket).unwrap();
    check(&*shard, &[whole(bucket), (bucket, 639, 1)]).unwrap();
    assert!(store.holds_data().unwrap());
    assert!(matches!(check(&*store, &[(bucket, 0, 1)]), Err(Error::Corrupt(_))));

    // Longer than a part, and together than all that may wait to be written.
    let (record, long) = (object(Area::Log, 1, 0, 1400), object(Area::Checkpoints, 1, 0, 10_000));
    for object in [record, long] {
        write(&*store, &object).unwrap();
        store.sync(object.extent.area).unwrap();
    }
    assert_fails(open(2), "in use");
    drop((store, shard));

    let store = open(2).unwrap();
    check(&*store, &[whole(record), (long, 1275, 2), (long, 9999, 1), (long, 7, 4000)]).unwrap();
    let absent = object(Area::Log, 1, 9, 4);
    assert!(matches!(check(&*store, &[(long, 0, 1), whole(absent)]), Err(Error::Corrupt(_))));
}

fn reads_a_batch_at_once(server: &dyn StoreServer) {
    let store = open(server, "batch", 1, Overrides::default()).unwrap();
    assert!(store.measure_round_trip().unwrap() >= DELAY);
    let buckets: Vec<_> = (0..30).map(|version| object(Area::Inner, 1, version, 12)).collect();
    buckets.iter().for_each(|bucket| write(&store, bucket).unwrap());
    store.sync(Area::Inner).unwrap();
    let spans: Vec<_> = (0..360).map(|n| (buckets[n % 30], n as u32 / 30, 1)).collect();
    let start = Instant::now();
    check(&store, &spans).unwrap();
    assert!(start.elapsed() < DELAY * spans.len() as u32 / 2);

    let name = server.objects("batch").unwrap().into_keys().next().unwrap();
    server.tamper("batch", &name, Some(contents(&buckets[0])[..5 * SLOT].to_vec())).unwrap();
    check(&store, &[(buckets[0], 4, 1)]).unwrap();
    for cut_short in [(buckets[0], 4, 2), (buckets[0], 8, 1)] {
        assert!(matches!(check(&store, &[cut_short]), Err(Error::Corrupt(_))));
    }
}

fn deletes_only_its_own_litter(server: &dyn StoreServer) {
    let [litter, needed, retired, current, later] =
        [(1, 1), (1, 2), (2, 3), (2, 4), (3, 5)].map(|(run, n)| object(Area::Inner, run, n, 4));
    let unfinished = object(Area::Checkpoints, 2, 6, 2000);
    let neighbour = open(server, "swept2", 1, Overrides::default()).unwrap();
    let store = open(server, "swept", 1, Overrides::default()).unwrap();
    server.tamper("swept", "0/inner/notes", Some(vec![1])).unwrap();
    write(&neighbour, &litter).unwrap();
    for object in [litter, needed, retired, current, later] {
        write(&store, &object).unwrap();
    }
    store.write(&unfinished, 0, &vec![0; 1500 * SLOT]).unwrap();
    [Area::Inner, Area::Checkpoints].into_iter().for_each(|area| store.sync(area).unwrap());
    assert_eq!(server.objects("swept").unwrap().len(), 8);

    store.sweep(2, &[needed]).unwrap();
    store.delete(&[retired, unfinished]);
    drop(store);
    let left: Vec<_> = server.objects("swept").unwrap().into_keys().collect();
    let kept = [needed, current, later].map(|o| format!("0/inner/{}-{:032x}-0", o.run, o.version));
    assert_eq!(left, [&kept[..], &["0/inner/notes".into()]].concat());
    check(&neighbour, &[whole(litter)]).unwrap();
}

/// The old process writes to the same place as the new one, deletes there, sweeps and stops.
fn survives_a_replaced_process(server: &dyn StoreServer) {
    let old = open(server, "replaced", 1, Overrides::default()).unwrap();
    let take_over = Overrides { take_over: true, ..Overrides::default() };
    let new = open(server, "replaced", 2, take_over).unwrap();
    let (stale, fresh) = (object(Area::Log, 1, 0, 4), object(Area::Log, 2, 0, 4));
    write(&new, &fresh).unwrap();
    write(&old, &stale).unwrap();
    check(&new, &[whole(fresh)]).unwrap();
    old.delete(&[stale]);
    old.sweep(1, &[]).unwrap();
    drop(old);
    check(&new, &[whole(fresh)]).unwrap();
    assert_fails(open(server, "replaced", 1, Overrides::default()), "--take-over");
    // Whoever holds the same state folder knows that the mark is a crash's.
    open(server, "replaced", 2, Overrides::default()).unwrap();
}

/// Leaves the server dead.
fn outlasts_an_outage(server: &mut dyn StoreServer) {
    let store = open(server, "outage", 1, Overrides::default()).unwrap();
    let [before, during, lost] = [1, 2, 3].map(|n| object(Area::Leaves, 1, n, 400));
    write(&store, &before).unwrap();
    store.sync(Area::Leaves).unwrap();
    store.patience().wait_for_ever();
    server.kill();
    thread::scope(|scope| {
        let waiter = scope.spawn(|| {
            write(&store, &during)?;
            check(&store, &[whole(before), whole(during)])
        });
        thread::sleep(Duration::from_millis(500));
        assert!(!waiter.is_finished());
        server.restart().unwrap();
        waiter.join().unwrap().unwrap();
    });

    server.kill();
    write(&store, &lost).unwrap();
    store.patience().wait_briefly();
    assert_fails(store.sync(Area::Leaves), "cannot be reached");
}
