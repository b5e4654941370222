//! Which server holds which key.

use super::{
    node::Node,
    target::{Host, Target},
};
use crate::service::{Attempt, Failure};

const HASH_SLOTS: usize = 16384;

pub(super) struct Layout {
    /// Never empty.
    pub primaries: Vec<Primary>,
    /// The primary of each hash slot. Empty for a lone server.
    owners: Vec<u16>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Primary {
    pub host: Host,
    /// Those that the cluster has not declared failed.
    pub replicas: i64,
}

impl Layout {
    /// For a cluster, as the first host that answers sees it.
    pub fn of(target: &Target) -> Attempt<Layout> {
        if !target.cluster {
            let primaries = vec![Primary { host: target.hosts[0].clone(), replicas: 0 }];
            return Ok(Layout { primaries, owners: Vec::new() });
        }
        let ask = |host| {
            let mut node = Node::connect(target, host)?;
            node.send(&[b"CLUSTER", b"NODES"])?;
            Layout::parse(&node.reply::<String>()?, host)
                .ok_or_else(|| Failure::Outage(format!("{host} knows no server for some keys")))
        };
        let others = target.hosts[1..].iter();
        others.fold(ask(&target.hosts[0]), |found, host| found.or_else(|_| ask(host)))
    }

    /// Keys have no hash tags, so a database spreads over the whole cluster.
    pub fn primary_of(&self, key: &[u8]) -> usize {
        if self.owners.is_empty() {
            return 0;
        }
        let slot = usize::from(crc16::State::<crc16::XMODEM>::calculate(key)) % HASH_SLOTS;
        self.owners[slot].into()
    }

    /// Each line is `ID IP:PORT@BUS[,HOSTNAME] FLAGS PRIMARY PING PONG EPOCH LINK SLOTS...`.
    /// Unlike `CLUSTER SLOTS`, it also lists replicas that have not caught up.
    fn parse(text: &str, asked: &Host) -> Option<Layout> {
        let lines: Vec<Vec<_>> = text.lines().map(|line| line.split(' ').collect()).collect();
        let (mut primaries, mut owners) = (Vec::new(), vec![None; HASH_SLOTS]);
        for line in &lines {
            // A slot in brackets is one that is moving.
            let ranges = line.get(8..)?.iter().filter(|range| !range.starts_with('['));
            if ranges.clone().next().is_none() {
                continue;
            }
            for range in ranges {
                let (first, last) = range.split_once('-').unwrap_or((range, range));
                let slots = owners.get_mut(first.parse().ok()?..=last.parse().ok()?)?;
                slots.fill(u16::try_from(primaries.len()).ok());
            }
            let replicas = lines.iter().filter(|other| {
                other.get(3) == Some(&line[0]) && other[2].split(',').all(|flag| flag != "fail")
            });
            let replicas = replicas.count() as i64;
            primaries.push(Primary { host: announced(line[1], asked)?, replicas });
        }
        Some(Layout { primaries, owners: owners.into_iter().collect::<Option<_>>()? })
    }
}

/// A host name if there is one, since a certificate is likelier to have that. A node that has
/// never met another does not know its own address.
fn announced(address: &str, asked: &Host) -> Option<Host> {
    let (endpoint, rest) = address.split_once('@')?;
    let (ip, port) = endpoint.rsplit_once(':')?;
    let names = [rest.split(',').nth(1).unwrap_or_default(), ip, &asked.name];
    Some(Host {
        name: names.into_iter().find(|name| !name.is_empty())?.into(),
        port: port.parse().ok()?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const NODES: &str = "\
a :7000@17000 myself,master - 0 0 1 connected 0-12181 12183 [5->-b]
b 127.0.0.2:7001@17001,second master - 0 0 2 connected 12182 12184-16383
c 127.0.0.3:7002@17002 slave,fail? b 0 0 2 connected
d 127.0.0.4:7003@17003 slave,fail b 0 0 2 disconnected
";

    #[test]
    fn keys_go_to_their_primaries_and_failed_replicas_do_not_count() {
        let host = |name: &str, port| Host { name: name.into(), port };
        let layout = Layout::parse(NODES, &host("first", 1)).unwrap();
        let expected = [(host("first", 7000), 0), (host("second", 7001), 1)];
        assert_eq!(layout.primaries, expected.map(|(host, replicas)| Primary { host, replicas }));
        // Their hash slots are 12182 and 5061.
        assert_eq!([layout.primary_of(b"foo"), layout.primary_of(b"bar")], [1, 0]);
        for broken in [&NODES.replace("12183 ", ""), &NODES.replace("16383", "16384"), "", "a b"] {
            assert!(Layout::parse(broken, &host("first", 1)).is_none());
        }
    }
}
