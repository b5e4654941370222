//! What a Redis URL says. It has no `Debug`, since it holds the password.

use std::fmt;

use crate::location::{Url, unescape};

const DEFAULT_PORT: u16 = 6379;
const DEFAULT_PREFIX: &str = "deadpan";

#[derive(Clone)]
pub(crate) struct Target {
    /// Never empty.
    pub(super) hosts: Vec<Host>,
    pub(super) tls: bool,
    pub(super) cluster: bool,
    pub(super) user: Option<String>,
    pub(super) password: Option<String>,
    pub(super) database: u16,
    /// Ends with its only colon, so no database's prefix starts with another's.
    pub(super) prefix: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Host {
    pub name: String,
    pub port: u16,
}

impl Target {
    pub fn parse(url: &Url, tls: bool, cluster: bool) -> Result<Target, &'static str> {
        let hosts = url.hosts.split(',').map(Host::parse).collect::<Option<Vec<_>>>();
        let hosts = hosts.ok_or("write redis://[USER:PASSWORD@]HOST[:PORT][/DATABASE]")?;
        if hosts.len() > 1 && !cluster {
            return Err("several hosts need redis+cluster://");
        }
        let database = match url.path {
            "" => 0,
            number => number.parse().map_err(|_| "what follows the host is a database's number")?,
        };
        if cluster && database != 0 {
            return Err("a cluster has only database 0");
        }
        let prefix = url.query.map_or(Some(DEFAULT_PREFIX), |query| query.strip_prefix("prefix="));
        let prefix = prefix.ok_or("the only parameter is ?prefix=NAME")?;
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
        if prefix.is_empty() || !prefix.chars().all(allowed) {
            return Err("a prefix is made of letters, digits, hyphens, dots and underscores");
        }
        // As for redis-cli, a login without a colon is a password.
        let login = url.login.unwrap_or_default();
        let (user, password) = login.split_once(':').unwrap_or(("", login));
        let given = |text: &str| (!text.is_empty()).then(|| unescape(text)).transpose();
        let (user, password, prefix) = (given(user)?, given(password)?, format!("{prefix}:"));
        if user.is_some() && password.is_none() {
            return Err("a user needs a password");
        }
        Ok(Target { hosts, tls, cluster, user, password, database, prefix })
    }
}

impl Host {
    fn parse(text: &str) -> Option<Host> {
        let (name, port) = match text.strip_prefix('[') {
            Some(bracketed) => bracketed.split_once(']')?,
            None => text.split_at(text.find(':').unwrap_or(text.len())),
        };
        let port =
            if port.is_empty() { DEFAULT_PORT } else { port.strip_prefix(':')?.parse().ok()? };
        (!name.is_empty()).then(|| Host { name: name.into(), port })
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.name, self.port)
    }
}
