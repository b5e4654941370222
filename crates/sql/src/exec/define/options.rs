//! Storage parameters.

use deadpan_syntax::ast::{Kind, Setting};
use deadpan_types::{Error, Result, bail};

/// Adds or replaces options in a list of `name=value`.
///
/// `fillfactor` and autovacuum deal with PostgreSQL's dead row versions, which Deadpan's pages
/// never hold. They are kept only to be shown.
pub fn set(mut options: Vec<String>, settings: &[Setting], kind: Kind) -> Result<Vec<String>> {
    reset(&mut options, settings);
    for Setting { name, value } in settings {
        let value = value.as_deref().unwrap_or("true");
        match (name.as_str(), value, kind) {
            ("fillfactor", ..) if value.parse().is_ok_and(|n: i32| (10..=100).contains(&n)) => {}
            ("autovacuum_enabled", "true" | "false" | "on" | "off", Kind::Table) => {}
            // These are defaults, and PostgreSQL would not read the first in a dump.
            ("storage", "indexed", Kind::Table) | ("oids", "false", Kind::Table) => continue,
            ("storage", "flat" | "both", Kind::Table) => {
                return Err(Error::unsupported("flat storage"));
            }
            ("fillfactor" | "storage", ..) => {
                bail!(INVALID_PARAMETER_VALUE, "invalid value for option \"{name}\": {value}");
            }
            _ => return Err(Error::unsupported(format!("the storage parameter \"{name}\""))),
        }
        options.push(format!("{name}={value}"));
    }
    Ok(options)
}

pub fn reset(options: &mut Vec<String>, settings: &[Setting]) {
    options.retain(|option| settings.iter().all(|s| option.split('=').next() != Some(&s.name)));
}
