//! Redis and Valkey, alone or as a cluster. The requests of a batch are pipelined.
//!
//! The library's cluster client is not used, because it pipelines to one hash slot only.

mod cluster;
mod node;
mod settings;
mod target;

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use ::redis::Value;
use parking_lot::Mutex;

pub(crate) use self::target::Target;
use self::{cluster::Layout, node::Node};
use crate::{
    Overrides,
    service::{Attempt, Failure, Part, Service, Slice},
};

/// How long a view of a cluster is used, if no error shows it to be stale. It may lack new replicas.
const LAYOUT_LIFE: Duration = Duration::from_secs(60);
const REPLICA_WAIT_MS: &[u8] = b"2000";
/// Commands are not left to pile up without limit in the server's buffers.
const DELETES_PER_TRIP: usize = 4096;

pub(crate) struct Redis {
    target: Target,
    check_settings: bool,
    /// A caller takes a session for itself, so that reads never queue behind a large write.
    idle: Mutex<Vec<Session>>,
}

/// A connection to each primary.
struct Session {
    nodes: Vec<Node>,
    layout: Layout,
    opened: Instant,
}

impl Redis {
    pub fn new(target: Target, overrides: Overrides) -> Redis {
        Redis { target, check_settings: !overrides.allow_unsafe_redis, idle: Mutex::default() }
    }

    fn connect(&self) -> Attempt<Session> {
        let layout = Layout::of(&self.target)?;
        let nodes = layout.primaries.iter().map(|primary| {
            let mut node = Node::connect(&self.target, &primary.host)?;
            // On every connection, since a restart or a failover can change them.
            if self.check_settings {
                settings::check(&mut node)?;
            }
            Ok(node)
        });
        Ok(Session { nodes: nodes.collect::<Attempt<_>>()?, layout, opened: Instant::now() })
    }

    fn with_session<T>(&self, work: impl FnOnce(&mut Session) -> Attempt<T>) -> Attempt<T> {
        let fresh = |idle: &Session| !self.target.cluster || idle.opened.elapsed() < LAYOUT_LIFE;
        let idle = self.idle.lock().pop().filter(fresh);
        let mut session = idle.map_or_else(|| self.connect(), Ok)?;
        let outcome = work(&mut session);
        match outcome {
            Ok(_) => self.idle.lock().push(session),
            // The others are likely to be broken too.
            Err(_) => self.idle.lock().clear(),
        }
        outcome
    }

    fn key(&self, name: &str) -> Vec<u8> {
        [self.target.prefix.as_bytes(), name.as_bytes()].concat()
    }
}

impl Session {
    /// Queues `COMMAND KEY ARGUMENTS` on the key's node, and returns which that is.
    fn send<const N: usize>(&mut self, words: [&[u8]; N]) -> Attempt<usize> {
        let node = self.layout.primary_of(words[1]);
        self.nodes[node].send(&words)?;
        Ok(node)
    }

    fn flush(&mut self) -> Attempt<()> {
        self.nodes.iter_mut().try_for_each(Node::flush)
    }

    /// Waits until each write that was sent is acknowledged, by its node's replicas too.
    fn confirm(&mut self) -> Attempt<()> {
        let mut written = Vec::new();
        for (node, primary) in self.nodes.iter_mut().zip(&self.layout.primaries) {
            if node.is_awaited() {
                if primary.replicas > 0 {
                    node.send(&[
                        b"WAIT",
                        primary.replicas.to_string().as_bytes(),
                        REPLICA_WAIT_MS,
                    ])?;
                }
                node.flush()?;
                written.push((node, primary.replicas));
            }
        }
        for (node, replicas) in written {
            let last = node.last_reply()?;
            if replicas > 0 && !matches!(last, Value::Int(count) if count >= replicas) {
                return Err(Failure::Outage(format!("a replica of {} is behind", node.host)));
            }
        }
        Ok(())
    }
}

impl Service for Redis {
    fn read(&self, slices: &mut [Slice<'_>]) -> Attempt<()> {
        self.with_session(|session| {
            let (mut first, mut last) = (itoa::Buffer::new(), itoa::Buffer::new());
            let nodes = slices.iter().map(|Slice { name, offset, into }| {
                let (first, last) = (first.format(*offset), last.format(offset + into.len() - 1));
                session.send([b"GETRANGE", &self.key(name), first.as_bytes(), last.as_bytes()])
            });
            let nodes = nodes.collect::<Attempt<Vec<_>>>()?;
            session.flush()?;
            slices.iter_mut().zip(nodes).try_for_each(|(slice, node)| {
                slice.fill(&session.nodes[node].reply::<Option<Vec<u8>>>()?.unwrap_or_default())
            })
        })
    }

    fn put(&self, parts: &[Part]) -> Attempt<()> {
        let keys: Vec<_> = parts.iter().map(|part| self.key(&part.name)).collect();
        let pairs = || keys.iter().zip(parts).map(|(key, part)| [&key[..], &part.bytes[..]]);
        self.with_session(|session| {
            if self.target.cluster {
                pairs()
                    .try_for_each(|[key, value]| session.send([b"MSET", key, value]).map(drop))?;
            } else {
                // As separate commands, large values would each cost the server a sync.
                let words: Vec<_> = [&b"MSET"[..]].into_iter().chain(pairs().flatten()).collect();
                session.nodes[0].send(&words)?;
            }
            session.confirm()
        })
    }

    fn put_if_absent(&self, part: &Part) -> Attempt<()> {
        self.with_session(|session| {
            session.send([b"SETNX", &self.key(&part.name), &part.bytes])?;
            session.confirm()
        })
    }

    fn get(&self, name: &str) -> Attempt<Option<Vec<u8>>> {
        self.with_session(|session| {
            let node = session.send([b"GET", &self.key(name)])?;
            session.nodes[node].reply()
        })
    }

    fn delete(&self, names: &[String]) -> Attempt<()> {
        self.with_session(|session| {
            names.chunks(DELETES_PER_TRIP).try_for_each(|names| {
                for name in names {
                    session.send([b"DEL", &self.key(name)])?;
                }
                session.confirm()
            })
        })
    }

    fn list(&self, folder: &str, enough: usize) -> Attempt<Vec<String>> {
        let pattern = self.key(&format!("{folder}*"));
        self.with_session(|session| {
            // A scan may give a key twice.
            let mut names = BTreeSet::new();
            for node in &mut session.nodes {
                let mut cursor = String::from("0");
                while names.len() < enough {
                    node.send(&[
                        b"SCAN",
                        cursor.as_bytes(),
                        b"MATCH",
                        &pattern,
                        b"COUNT",
                        b"4096",
                    ])?;
                    let keys: Vec<Vec<u8>>;
                    (cursor, keys) = node.reply()?;
                    let ours = keys.iter().filter_map(|key| key.get(self.target.prefix.len()..));
                    names.extend(ours.map(|name| String::from_utf8_lossy(name).into_owned()));
                    if cursor == "0" {
                        break;
                    }
                }
            }
            Ok(names.into_iter().collect())
        })
    }
}
