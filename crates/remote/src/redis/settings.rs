//! Refuses a server that could drop a write that it has acknowledged. Every later access depends
//! on the lost one, so the whole database would be unreadable, not merely a second old.

use super::node::Node;
use crate::service::{Attempt, Failure};

const REQUIRED: [(&str, &str); 4] = [
    ("appendonly", "yes"),
    ("appendfsync", "always"),
    ("no-appendfsync-on-rewrite", "no"),
    ("maxmemory-policy", "noeviction"),
];

pub(super) fn check(node: &mut Node) -> Attempt<()> {
    // A login that is missing would otherwise pass for hidden settings.
    node.send(&[b"PING"])?;
    for (name, _) in REQUIRED {
        node.send(&[b"CONFIG", b"GET", name.as_bytes()])?;
    }
    node.reply::<()>()?;
    let mut changes = Vec::new();
    for (name, safe) in REQUIRED {
        match node.reply::<Vec<String>>() {
            Ok(pair) if pair.len() == 2 => {
                changes.extend((pair[1] != safe).then(|| format!("`{name} {safe}`")));
            }
            Ok(_) | Err(Failure::Refusal(_)) => {
                return Err(Failure::Refusal(format!(
                    "{} hides its settings, as managed services do, so it may drop acknowledged \
                     writes. If you know that it syncs every write and evicts nothing, give \
                     --allow-unsafe-redis",
                    node.host
                )));
            }
            Err(failure) => return Err(failure),
        }
    }
    if changes.is_empty() {
        return Ok(());
    }
    Err(Failure::Refusal(format!(
        "{} can drop acknowledged writes, which would lose the whole database. Set {} there, or \
         accept that risk with --allow-unsafe-redis",
        node.host,
        changes.join(" and ")
    )))
}
