//! The real binary on Redis, Redis Cluster and S3.

use std::{
    io::ErrorKind,
    net::TcpListener,
    process::Command,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use deadpan_bench::{Installation, Serving};
use deadpan_servers::{DURABLE, Redis, Seaweed, StoreServer, free_port};
use rustix::process::Signal;

use crate::{
    crash::{audit, open_bank, transfer_until_killed},
    support::*,
};

const PREFIX: &str = "bank";
const SMALL: [&str; 2] = ["--memory", "16MB"];
const COUNT: [&str; 2] = ["-c", "SELECT count(*) FROM accounts"];

fn installation_on(store: &dyn StoreServer) -> Installation {
    let mut files = installation();
    files.keep_on(store, PREFIX);
    files
}

fn redis() -> Redis {
    Redis::start(&DURABLE, Duration::ZERO).unwrap()
}

#[test]
fn redis_loses_nothing() {
    loses_nothing(&mut redis(), 4, &SMALL);
}

#[test]
fn redis_cluster_loses_nothing() {
    let mut cluster = Redis::cluster(&DURABLE, Duration::ZERO, false).unwrap();
    loses_nothing(&mut cluster, 2, &["--shards", "2", "--memory", "32MB"]);
}

#[test]
fn s3_loses_nothing() {
    loses_nothing(&mut Seaweed::start(Duration::ZERO).unwrap(), 1, &SMALL);
}

/// Kills the store under load, and then Deadpan.
fn loses_nothing(store: &mut dyn StoreServer, kills: u32, options: &[&str]) {
    let files = installation_on(store);
    let server = files.serve(options).unwrap();
    open_bank(&server.url);
    let acknowledged = under_load(server, |progress| {
        for _ in 0..kills {
            progress();
            store.kill();
            store.restart().unwrap();
        }
        progress();
    });

    let first_run = store.objects(PREFIX).unwrap();
    let server = files.serve(options).unwrap();
    assert_eq!(audit(&mut connect(&server.url), &acknowledged), Ok(()));
    assert!(server.peak_memory().unwrap() <= (32 + 96) << 20);
    server.stop().unwrap();
    assert_eq!(litter(store, &files), 0);

    // The control: an object of the first run comes back, as a late write would bring it.
    let (now, mut names) = (store.objects(PREFIX).unwrap(), first_run.keys());
    let late = names.find(|name| name.contains("log/") && !now.contains_key(*name)).unwrap();
    store.tamper(PREFIX, late, Some(vec![0; 1 << 20])).unwrap();
    assert_ne!(litter(store, &files), 0);
    assert_eq!(litter(store, &files), 0);

    assert_mentions(
        installation_on(store).command("sql").args(COUNT).fails(),
        "already holds data",
    );
    let (leaf, length) = now.iter().rfind(|(name, _)| name.contains("leaves/")).unwrap();
    for damage in [Some(vec![0; *length as usize]), None] {
        store.tamper(PREFIX, leaf, damage).unwrap();
        assert_mentions(files.command("verify").fails(), "XX001");
    }
}

/// Runs tellers while `events` happen, kills the server, and returns the acknowledged transfers.
/// `events` is given a way to wait for some more of those.
fn under_load(server: Serving, events: impl FnOnce(&dyn Fn())) -> Vec<i64> {
    let done = &AtomicUsize::new(0);
    thread::scope(|scope| {
        let server = server;
        let tellers = (0..8).map(|seed| (connect(&server.url), seed));
        let tellers: Vec<_> = tellers
            .map(|(client, seed)| scope.spawn(move || transfer_until_killed(client, seed, done)))
            .collect();
        events(&|| {
            let target = done.load(Relaxed) + 60;
            eventually("transfers are done", || done.load(Relaxed) >= target);
        });
        drop(server);
        tellers.into_iter().flat_map(|teller| teller.join().unwrap()).collect()
    })
}

/// How much more the store holds than the database needs, in whole units of 256 kB. `verify` rounds
/// its total, and leaves out the label. As any start does, it also sweeps.
fn litter(store: &dyn StoreServer, files: &Installation) -> i64 {
    let stored: u64 = store.objects(PREFIX).unwrap().values().sum();
    let report = files.command("verify").succeeds();
    let needed = report.split(' ').find_map(|word| word.parse::<f64>().ok()).unwrap();
    ((stored as f64 / f64::from(1 << 20) - needed) * 4.0) as i64
}

#[test]
fn a_redis_without_persistence_is_refused_and_its_loss_is_noticed() {
    let mut store = Redis::start(&[], Duration::ZERO).unwrap();
    let files = installation_on(&store);
    assert_mentions(files.command("serve").fails(), "--allow-unsafe-redis");
    let server = files.serve(&["--allow-unsafe-redis"]).unwrap();
    open_bank(&server.url);
    store.kill();
    store.restart().unwrap();
    // Ticks go on for the hold, and a login starts them again, so the server finds out by itself.
    let _ = postgres::Client::connect(&server.url, postgres::NoTls);
    assert_mentions(server.wait().unwrap().1, "XX001");
}

#[test]
fn a_frozen_store_is_waited_for_but_does_not_hold_up_a_stop() {
    let mut store = redis();
    let files = installation_on(&store);
    let server = files.serve(&SMALL).unwrap();
    let mut client = connect(&server.url);
    client.batch_execute("CREATE TABLE accounts (id int)").unwrap();
    let insert =
        |client: &mut postgres::Client| client.batch_execute("INSERT INTO accounts VALUES (1)");
    let store = store.daemons().remove(0);
    thread::scope(|scope| {
        store.freeze(true).unwrap();
        let waiter = scope.spawn(|| insert(&mut client));
        eventually("the outage is logged", || {
            server.log().unwrap().contains("waiting for the store")
        });
        assert!(!waiter.is_finished());
        store.freeze(false).unwrap();
        waiter.join().unwrap().unwrap();
    });
    thread::scope(|scope| {
        store.freeze(true).unwrap();
        let waiter = scope.spawn(|| insert(&mut client));
        let start = Instant::now();
        server.signal(Signal::TERM).unwrap();
        let (status, log) = server.wait().unwrap();
        assert!(start.elapsed() < Duration::from_secs(30) && !status.success());
        assert_mentions(&log, "58030");
        assert!(!log.contains("s3cret") && waiter.join().unwrap().is_err());
    });
    store.freeze(false).unwrap();
    assert_eq!(files.command("sql").arg("--csv").args(COUNT).succeeds(), "count\n1\n");
}

#[test]
fn a_copy_of_the_state_folder_is_refused_until_it_takes_over() {
    let store = redis();
    let (files, copy) = (installation_on(&store), installation_on(&store));
    let server = files.serve(&SMALL).unwrap();
    open_bank(&server.url);
    assert_mentions(copy.command("sql").args(COUNT).fails(), "in use");
    drop(server);
    Command::new("cp").arg("-rT").args([files.state(), copy.state()]).succeeds();
    assert_mentions(copy.command("sql").args(COUNT).fails(), "--take-over");
    assert_mentions(copy.command("sql").arg("--take-over").args(COUNT).succeeds(), "2000");
    assert!(!copy.command("sql").arg("--help").succeeds().contains("s3cret"));
}

#[test]
fn the_daily_cost_is_what_redis_sees() {
    let store = redis();
    let server_files = installation_on(&store);
    let server = server_files.serve(&["--pace", "fixed", "--capacity", "16MB"]).unwrap();
    assert_mentions(&server.banner, "32 accesses every 10ms");
    let line = server.banner.lines().find(|line| line.starts_with("A day costs")).unwrap();
    let promised: Vec<f64> = line.split(' ').filter_map(|word| word.parse().ok()).collect();

    // A busy machine makes ticks late, so the figures are compared per tick.
    let stat = |section: &str, name: &str| -> f64 {
        let info: String = store.run(0, &["INFO", section]).unwrap();
        info.split_once(name).unwrap().1.split([',', '\r']).next().unwrap().parse().unwrap()
    };
    let sample = || {
        let records = store.objects(PREFIX).unwrap();
        let record = records.iter().find(|(name, _)| name.contains("log/"));
        record.map(|_| {
            let bytes =
                ["total_net_output_bytes:", "total_net_input_bytes:"].map(|n| stat("stats", n));
            [bytes[0], bytes[1], stat("commandstats", "cmdstat_getrange:calls=")]
        })
    };
    eventually("a record is logged", || sample().is_some());
    let (before, metered) = (sample().unwrap(), server.traffic().unwrap());
    eventually("enough ticks pass", || {
        server.traffic().unwrap().requests > metered.requests + 30_000
    });
    let (after, requests) =
        (sample().unwrap(), server.traffic().unwrap().requests - metered.requests);
    let days = requests as f64 / promised[2];
    let units = [(1u64 << 40) as f64, (1u64 << 40) as f64, 1.0];
    for index in 0..3 {
        let ratio = (after[index] - before[index]) / units[index] / days / promised[index];
        assert!((0.85..1.15).contains(&ratio), "{ratio} for figure {index} of: {line}");
    }
}

#[test]
fn redis_over_tls_needs_a_trusted_certificate() {
    let files = installation();
    let [certificate, key] =
        ["crt", "key"].map(|end| format!("{}/redis.{end}", files.directory().display()));
    Command::new("openssl")
        .args(["req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"])
        .args(["-subj", "/CN=redis", "-addext", "subjectAltName=IP:127.0.0.1"])
        .args(["-addext", "basicConstraints=CA:FALSE", "-out", &certificate, "-keyout", &key])
        .succeeds();
    let port = free_port().unwrap().to_string();
    let tls = [("tls-port", &*port), ("tls-cert-file", &certificate), ("tls-key-file", &key)];
    let settings = [&DURABLE[..], &tls, &[("tls-auth-clients", "no")]].concat();
    let store = Redis::start(&settings, Duration::ZERO).unwrap();
    let login = store.url(PREFIX).split_once('@').unwrap().0.replace("redis:", "rediss:");
    let mut sql = files.command("sql");
    sql.args(["--store", &format!("{login}@127.0.0.1:{port}"), "-c", "CREATE TABLE t (id int)"]);
    assert_mentions(sql.fails(), "certificate");
    assert_mentions(sql.env("SSL_CERT_FILE", &certificate).succeeds(), "CREATE TABLE");
}

/// The listener stands in for both S3 and the metadata service, and answers nothing.
#[test]
fn s3_without_keys_asks_no_metadata_service_unless_told_to() {
    let (files, listener) = (installation(), TcpListener::bind("127.0.0.1:0").unwrap());
    listener.set_nonblocking(true).unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let mut serve = files.command("serve");
    serve.args(["--store", "s3://bucket/prefix"]);
    serve.env("AWS_ENDPOINT_URL", &address).env("AWS_METADATA_ENDPOINT", &address);
    assert_mentions(serve.fails(), "AWS_ACCESS_KEY_ID");
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);

    let mut asking = serve.arg("--aws-instance-credentials").spawn().unwrap();
    eventually("it is asked", || listener.accept().is_ok());
    asking.kill().unwrap();
    asking.wait().unwrap();
}

#[test]
fn each_scheme_recovers_on_redis_and_only_a_new_waffle_warns() {
    let store = redis();
    for scheme in ["path", "circuit", "waffle"] {
        let mut files = installation();
        files.keep_on(&store, scheme);
        let server =
            files.serve(&["--scheme", scheme, "--shards", "2", "--memory", "32MB"]).unwrap();
        let fill =
            "CREATE TABLE accounts AS SELECT n, repeat('x', 300) FROM generate_series(1, 500) n";
        connect(&server.url).batch_execute(fill).unwrap();
        assert_eq!(server.log().unwrap().contains("weaker"), scheme == "waffle");
        drop(server);

        let server = files.serve(&["--memory", "32MB"]).unwrap();
        assert_eq!(connect(&server.url).execute("SELECT * FROM accounts", &[]).unwrap(), 500);
        assert!(!server.log().unwrap().contains("weaker"));
        server.stop().unwrap();
        assert_mentions(files.command("verify").succeeds(), "whole");
        assert_mentions(files.command("sql").args(["--scheme", "ring"]).fails(), scheme);
    }
}
