//! Redis or Valkey, alone or as a cluster of three primaries.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Result, ensure};
use redis::{Client, Connection, FromRedisValue, ToRedisArgs};

use crate::{
    Daemon, StoreServer,
    daemon::{free_port, program},
    relay::Relay,
};

/// The settings with which Redis keeps every write that it acknowledges, and spends less on
/// rewriting its log of data that cannot be compressed.
pub const DURABLE: [(&str, &str); 4] = [
    ("appendonly", "yes"),
    ("appendfsync", "always"),
    ("rdbcompression", "no"),
    ("auto-aof-rewrite-percentage", "400"),
];

const PASSWORD: &str = "s3cret-for-tests";
const PRIMARIES: usize = 3;
const HASH_SLOTS: usize = 16384;

pub struct Redis {
    /// The primaries, then their replicas in the same order.
    nodes: Vec<Node>,
}

struct Node {
    daemon: Daemon,
    port: u16,
    relay: Relay,
}

impl Redis {
    /// It keeps nothing on disk unless `settings` say so. `delay` is added to each round trip.
    pub fn start(settings: &[(&str, &str)], delay: Duration) -> Result<Redis> {
        let mut redis = Redis { nodes: vec![Node::new(settings, delay)?] };
        redis.restart()?;
        Ok(redis)
    }

    /// If `replicated`, each primary has one replica.
    pub fn cluster(settings: &[(&str, &str)], delay: Duration, replicated: bool) -> Result<Redis> {
        let (mut nodes, mut buses) = (Vec::new(), Vec::new());
        for _ in 0..PRIMARIES << usize::from(replicated) {
            let (mut node, bus) = (Node::new(settings, delay)?, free_port()?.to_string());
            (node.daemon.command.args(["--cluster-enabled", "yes", "--cluster-port", &bus]))
                .args(["--cluster-announce-port", &node.relay.port.to_string()])
                .args(["--masterauth", PASSWORD, "--repl-diskless-sync-delay", "0"]);
            node.daemon.start()?;
            nodes.push(node);
            buses.push(bus);
        }
        for node in &nodes {
            node.daemon.await_success(|| node.run(&["PING"]))?;
        }
        for (index, node) in nodes.iter().enumerate() {
            if index < PRIMARIES {
                let slots = index * HASH_SLOTS / PRIMARIES..(index + 1) * HASH_SLOTS / PRIMARIES;
                node.run::<()>(("CLUSTER", "ADDSLOTS", Vec::from_iter(slots)))?;
            }
            for (other, bus) in nodes.iter().zip(&buses).take(index) {
                node.run::<()>(("CLUSTER", "MEET", "127.0.0.1", other.relay.port, bus))?;
            }
        }
        for (primary, replica) in nodes.iter().zip(&nodes[PRIMARIES..]) {
            let id: String = primary.run(&["CLUSTER", "MYID"])?;
            replica.daemon.await_success(|| replica.run(&["CLUSTER", "REPLICATE", &id]))?;
        }
        let redis = Redis { nodes };
        redis.await_ready()?;
        Ok(redis)
    }

    /// Runs a command on one node.
    pub fn run<T: FromRedisValue>(&self, node: usize, command: &[&str]) -> Result<T> {
        self.nodes[node].run(command)
    }

    fn is_cluster(&self) -> bool {
        self.nodes.len() > 1
    }
}

impl Node {
    fn new(settings: &[(&str, &str)], delay: Duration) -> Result<Node> {
        let remedy = "run `sudo apt-get install redis-server`";
        let mut daemon = Daemon::new(&program(&["redis-server", "valkey-server"], remedy)?)?;
        let port = free_port()?;
        daemon.command.args(["--bind", "127.0.0.1", "--port", &port.to_string()]);
        daemon.command.args(["--save", "", "--requirepass", PASSWORD]);
        for (name, value) in settings {
            daemon.command.arg(format!("--{name}")).arg(value);
        }
        Ok(Node { daemon, port, relay: Relay::new(port, delay)? })
    }

    fn connect(&self) -> Result<Connection> {
        Ok(Client::open(format!("redis://:{PASSWORD}@127.0.0.1:{}", self.port))?
            .get_connection()?)
    }

    fn run<T: FromRedisValue>(&self, command: impl ToRedisArgs) -> Result<T> {
        Ok(redis::Cmd::new().arg(command).query(&mut self.connect()?)?)
    }
}

impl StoreServer for Redis {
    fn url(&self, prefix: &str) -> String {
        let hosts = self.nodes.iter().map(|node| format!("127.0.0.1:{}", node.relay.port));
        let scheme = if self.is_cluster() { "redis+cluster" } else { "redis" };
        format!("{scheme}://:{PASSWORD}@{}?prefix={prefix}", Vec::from_iter(hosts).join(","))
    }

    fn daemons(&mut self) -> Vec<&mut Daemon> {
        self.nodes.iter_mut().map(|node| &mut node.daemon).collect()
    }

    fn await_ready(&self) -> Result<()> {
        self.nodes.iter().try_for_each(|node| {
            node.daemon.await_success(|| {
                node.run::<()>(&["DBSIZE"])?;
                if self.is_cluster() {
                    let state: String = node.run(&["CLUSTER", "INFO"])?;
                    ensure!(state.contains("cluster_state:ok"), "{state}");
                    let members: String = node.run(&["CLUSTER", "NODES"])?;
                    let replicas = members.matches("slave").count();
                    ensure!(replicas == self.nodes.len() - PRIMARIES, "{members}");
                }
                Ok(())
            })
        })
    }

    fn objects(&self, prefix: &str) -> Result<BTreeMap<String, u64>> {
        let mut objects = BTreeMap::new();
        for node in self.nodes.iter().take(PRIMARIES) {
            let keys: Vec<String> = node.run(&["KEYS", &format!("{prefix}:*")])?;
            let mut connection = node.connect()?;
            for key in keys {
                let length = redis::cmd("STRLEN").arg(&key).query(&mut connection)?;
                objects.insert(key[prefix.len() + 1..].to_owned(), length);
            }
        }
        Ok(objects)
    }

    fn tamper(&self, prefix: &str, name: &str, contents: Option<Vec<u8>>) -> Result<()> {
        let key = format!("{prefix}:{name}");
        let command = (if contents.is_some() { "SET" } else { "DEL" }, key, contents);
        ensure!(
            self.nodes.iter().any(|node| node.run::<()>(command.clone()).is_ok()),
            "no node took it"
        );
        Ok(())
    }
}
