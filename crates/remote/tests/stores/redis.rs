//! Redis's settings, logins and replicas.

use std::{thread, time::Duration};

use deadpan_remote::{Location, Overrides, Remote};
use deadpan_servers::{DURABLE, Redis, StoreServer};
use deadpan_store::{Area, Error, Result};

use crate::support::*;

const AT_OWN_RISK: Overrides =
    Overrides { allow_unsafe_redis: true, aws_instance_credentials: false, take_over: false };

fn open_url(url: &str) -> Result<Remote> {
    Remote::open(&Location::parse(url)?.unwrap(), Overrides::default(), [0; 32])
}

#[test]
fn settings_that_can_lose_writes_are_refused() {
    let redis = Redis::start(&DURABLE, Duration::ZERO).unwrap();
    let set = |name, value| redis.run::<()>(0, &["CONFIG", "SET", name, value]).unwrap();
    for (name, unsafe_value, safe) in [
        ("appendfsync", "everysec", "always"),
        ("no-appendfsync-on-rewrite", "yes", "no"),
        ("maxmemory-policy", "allkeys-lru", "noeviction"),
        ("appendonly", "no", "yes"),
    ] {
        set(name, unsafe_value);
        let remedy = format!("Set `{name} {safe}` there, or accept that risk");
        assert_fails(open(&redis, "a", 1, Overrides::default()), &remedy);
        assert!(redis.objects("a").unwrap().is_empty());
        open(&redis, "a", 1, AT_OWN_RISK).unwrap();
        set(name, safe);
    }
    let store = open(&redis, "a", 1, Overrides::default()).unwrap();
    set("maxmemory", "1");
    assert!(matches!(write(&store, &object(Area::Log, 1, 1, 4)), Err(Error::DiskFull(_))));
}

#[test]
fn logins_and_database_numbers() {
    let redis = Redis::start(&DURABLE, Duration::ZERO).unwrap();
    let url = redis.url("a");
    let host = url.split(['@', '?']).nth(1).unwrap();
    // The commands that the docs list.
    let rights = "ACL SETUSER ann on >s3cret/@: ~deadpan:* +ping +select +getrange +get +mset \
                  +setnx +del +scan";
    redis.run::<()>(0, &Vec::from_iter(rights.split(' '))).unwrap();
    let ann = format!("redis://ann:s3cret%2F%40:@{host}/3");
    assert_fails(open_url(&ann), "hides its settings");
    redis.run::<()>(0, &["ACL", "SETUSER", "ann", "+config|get"]).unwrap();
    write(&open_url(&ann).unwrap(), &object(Area::Log, 1, 1, 4)).unwrap();
    let keyspace: String = redis.run(0, &["INFO", "keyspace"]).unwrap();
    assert!(keyspace.contains("db3:keys=1,") && !keyspace.contains("db0"), "{keyspace}");

    assert_fails(open_url(&format!("redis://ann:s3cret@{host}")), "refuses the login");
    assert_fails(open_url(&format!("redis://{host}")), "refuses the login");
    assert_fails(open_url(&url.replace("redis:", "redis+cluster:")), "cluster support disabled");
}

#[test]
fn a_cluster_write_waits_for_replicas_and_survives_a_failover() {
    let settings = [&DURABLE[..], &[("cluster-node-timeout", "5000")]].concat();
    let mut cluster = Redis::cluster(&settings, Duration::ZERO, true).unwrap();
    let store = open(&cluster, "a", 1, Overrides::default()).unwrap();
    store.patience().wait_for_ever();
    let records: Vec<_> = (0..20).map(|version| object(Area::Log, 1, version, 4)).collect();
    let write_all = || records.iter().try_for_each(|record| write(&store, record));
    write_all().unwrap();

    cluster.daemons()[3].freeze(true).unwrap();
    thread::scope(|scope| {
        let writer = scope.spawn(write_all);
        thread::sleep(Duration::from_secs(1));
        let waited = !writer.is_finished();
        cluster.daemons()[3].freeze(false).unwrap();
        writer.join().unwrap().unwrap();
        assert!(waited);
    });

    cluster.daemons()[0].kill();
    check(&store, &Vec::from_iter(records.iter().copied().map(whole))).unwrap();
    write_all().unwrap();
}
