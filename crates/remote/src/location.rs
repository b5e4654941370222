//! Store URLs.
//!
//! # Invariant
//! No message repeats any of a URL that could be a secret. A malformed one is not repeated at all.

use std::fmt;

use deadpan_store::{Error, Result};
use percent_encoding::percent_decode_str;

use crate::{
    redis::{self, Redis},
    s3::{self, S3},
    service::Service,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Redis or Valkey, alone or as a cluster.
    Redis,
    S3,
}

/// Safeguards to lift. Each is named by an option of the command line.
#[derive(Clone, Copy, Debug, Default)]
pub struct Overrides {
    /// Accept a Redis that may drop acknowledged writes, or that hides its settings.
    pub allow_unsafe_redis: bool,
    /// Without AWS keys, ask the machine's or container's metadata service for credentials.
    pub aws_instance_credentials: bool,
    /// Use a store that is marked as in use with another state folder.
    pub take_over: bool,
}

/// A store's URL. It is displayed without its login.
pub struct Location {
    target: Target,
    shown: String,
}

enum Target {
    Redis(redis::Target),
    S3(s3::Target),
}

/// `SCHEME://[LOGIN@]HOSTS[/PATH][?QUERY]`. A cluster's list of hosts is not a standard URL.
pub(crate) struct Url<'a> {
    pub login: Option<&'a str>,
    pub hosts: &'a str,
    pub path: &'a str,
    pub query: Option<&'a str>,
}

impl Location {
    /// `None` for text that is not a URL, and so names a directory.
    pub fn parse(text: &str) -> Result<Option<Location>> {
        let Some((scheme, rest)) = text.split_once("://") else { return Ok(None) };
        // The last `@`, so that a password with unescaped characters is still taken for one.
        let (login, rest) = rest.rsplit_once('@').map_or((None, rest), |(a, b)| (Some(a), b));
        let (rest, query) = rest.split_once('?').map_or((rest, None), |(a, b)| (a, Some(b)));
        let (hosts, path) = rest.split_once('/').unwrap_or((rest, ""));
        let url = Url { login, hosts, path: path.trim_end_matches('/'), query };
        let redis = |tls, cluster| redis::Target::parse(&url, tls, cluster).map(Target::Redis);
        let target = match scheme {
            "redis" | "valkey" => redis(false, false),
            "rediss" | "valkeys" => redis(true, false),
            "redis+cluster" => redis(false, true),
            "rediss+cluster" => redis(true, true),
            "s3" => s3::Target::parse(&url).map(Target::S3),
            _ => Err("give a directory, or a URL that starts with redis://, rediss://, \
                      redis+cluster://, rediss+cluster:// or s3://"),
        };
        let target = target.map_err(|why| Error::Setup(format!("--store is not valid: {why}")))?;
        Ok(Some(Location { target, shown: format!("{scheme}://{rest}") }))
    }

    pub fn kind(&self) -> Kind {
        match self.target {
            Target::Redis(_) => Kind::Redis,
            Target::S3(_) => Kind::S3,
        }
    }

    /// Gives S3 these `AWS_*` settings in place of the environment's.
    pub fn with_variables(mut self, variables: Vec<(String, String)>) -> Location {
        if let Target::S3(target) = &mut self.target {
            target.variables = Some(variables);
        }
        self
    }

    /// Sends nothing yet.
    pub(crate) fn service(&self, overrides: Overrides) -> Result<Box<dyn Service>> {
        Ok(match &self.target {
            Target::Redis(target) => Box::new(Redis::new(target.clone(), overrides)),
            Target::S3(target) => Box::new(S3::new(target, overrides)?),
        })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.shown.fmt(f)
    }
}

pub(crate) fn unescape(text: &str) -> Result<String, &'static str> {
    let decoded = percent_decode_str(text).decode_utf8();
    decoded.map(String::from).map_err(|_| "a percent escape is not UTF-8")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_secret_is_shown() {
        for (url, shown) in [
            ("redis://:hunter2@db:6379/3?prefix=a", "redis://db:6379/3"),
            ("rediss://me:hunter2/@?@[::1]", "rediss://[::1]"),
            ("redis+cluster://hunter2@a:1,b:2", "redis+cluster://a:1,b:2"),
        ] {
            let location = Location::parse(url).unwrap().unwrap();
            assert_eq!(format!("{location} {location:?}"), format!("{shown} {shown:?}"));
        }
        for url in [
            "redis://me:hunter2",
            "redis://db?password=hunter2",
            "redis://db/hunter2",
            "redis://:hunter2@",
            "redis://:hunter2@a,b",
            "redis://:hunter2%ff@db",
            "redis+cluster://:hunter2@db/1",
            "s3://key:hunter2@bucket",
            "s3://bucket?secret=hunter2",
            "s3://bucket/a//hunter2",
            "hunter2://db",
        ] {
            let message = Location::parse(url).unwrap_err().to_string();
            assert!(message.contains("--store") && !message.contains("hunter2"), "{message}");
        }
        assert!(Location::parse("some/folder").unwrap().is_none());
    }
}
