//! Session settings: SET, RESET and SHOW.
//!
//! A value that would ask for behaviour that Deadpan lacks is refused.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use deadpan_kv::{Isolation, Pace};
use deadpan_types::{Error, Result, TimeZone, bail, error, quote_identifier};

use crate::engine::Shared;

pub const SERVER_VERSION: &str = concat!("15.0 (Deadpan ", env!("CARGO_PKG_VERSION"), ")");

/// The settings that clients are told of when they change.
pub const REPORTED: [&str; 13] = [
    "application_name",
    "client_encoding",
    "DateStyle",
    "default_transaction_read_only",
    "in_hot_standby",
    "integer_datetimes",
    "IntervalStyle",
    "is_superuser",
    "server_encoding",
    "server_version",
    "session_authorization",
    "standard_conforming_strings",
    "TimeZone",
];

const ISOLATION_LEVELS: &[&str] =
    &["serializable", "repeatable read", "read committed", "read uncommitted"];
const MESSAGE_LEVELS: &[&str] = &[
    "notice", "warning", "error", "log", "debug", "debug1", "debug2", "debug3", "debug4", "debug5",
    "info",
];
const TIME_UNITS: &[(&str, u64)] =
    &[("ms", 1), ("s", 1_000), ("min", 60_000), ("h", 3_600_000), ("d", 86_400_000)];
const MEMORY_UNITS: &[(&str, u64)] =
    &[("kB", 1), ("MB", 1 << 10), ("GB", 1 << 20), ("TB", 1 << 30)];

enum Kind {
    ReadOnly,
    Text,
    Bool,
    /// Any other value is invalid.
    Choice(&'static [&'static str]),
    /// Any other value is not supported.
    Only(&'static [&'static str]),
    Time,
    Memory,
    Encoding,
    DateStyle,
    TimeZone,
    SearchPath,
}

const DEFINITIONS: &[(&str, &str, Kind)] = &[
    ("application_name", "", Kind::Text),
    ("array_nulls", "on", Kind::Only(&["on"])),
    ("bytea_output", "hex", Kind::Only(&["hex"])),
    ("check_function_bodies", "on", Kind::Bool),
    ("client_encoding", "UTF8", Kind::Encoding),
    ("client_min_messages", "notice", Kind::Choice(MESSAGE_LEVELS)),
    ("DateStyle", "ISO, MDY", Kind::DateStyle),
    ("deadpan.hardened", "off", Kind::ReadOnly),
    ("deadpan.pace", "adaptive", Kind::ReadOnly),
    ("deadpan.scheme", "ring", Kind::ReadOnly),
    ("deadpan.shards", "1", Kind::ReadOnly),
    ("default_table_access_method", "heap", Kind::Only(&["heap"])),
    ("default_tablespace", "", Kind::Only(&[""])),
    ("default_transaction_deferrable", "off", Kind::Bool),
    ("default_transaction_isolation", "serializable", Kind::Choice(ISOLATION_LEVELS)),
    ("default_transaction_read_only", "off", Kind::Bool),
    ("escape_string_warning", "on", Kind::Bool),
    ("extra_float_digits", "1", Kind::Only(&["1", "2", "3"])),
    ("idle_in_transaction_session_timeout", "0", Kind::Time),
    ("in_hot_standby", "off", Kind::ReadOnly),
    ("integer_datetimes", "on", Kind::ReadOnly),
    ("IntervalStyle", "postgres", Kind::Only(&["postgres"])),
    ("is_superuser", "on", Kind::ReadOnly),
    ("jit", "off", Kind::Only(&["off"])),
    ("lc_collate", "C", Kind::ReadOnly),
    ("lc_ctype", "C", Kind::ReadOnly),
    ("lock_timeout", "0", Kind::Time),
    ("max_identifier_length", "63", Kind::ReadOnly),
    ("max_index_keys", "32", Kind::ReadOnly),
    ("max_prepared_transactions", "0", Kind::ReadOnly),
    ("password_encryption", "scram-sha-256", Kind::Only(&["scram-sha-256"])),
    ("quote_all_identifiers", "off", Kind::Only(&["off"])),
    ("role", "none", Kind::Only(&["none"])),
    ("session_replication_role", "origin", Kind::Only(&["origin"])),
    ("row_security", "on", Kind::Bool),
    ("search_path", "\"$user\", public", Kind::SearchPath),
    ("server_encoding", "UTF8", Kind::ReadOnly),
    ("server_version", SERVER_VERSION, Kind::ReadOnly),
    ("server_version_num", "150000", Kind::ReadOnly),
    ("session_authorization", "", Kind::ReadOnly),
    ("standard_conforming_strings", "on", Kind::Only(&["on"])),
    ("statement_timeout", "0", Kind::Time),
    // Every commit is durable, which keeps the promise of each of these.
    (
        "synchronous_commit",
        "on",
        Kind::Choice(&["on", "off", "local", "remote_write", "remote_apply"]),
    ),
    ("synchronize_seqscans", "off", Kind::Only(&["off"])),
    ("TimeZone", "UTC", Kind::TimeZone),
    ("work_mem", "", Kind::Memory),
    ("xmloption", "content", Kind::Choice(&["content", "document"])),
];

const TRANSACTION_MODES: &[(&str, Kind)] = &[
    ("transaction_deferrable", Kind::Bool),
    ("transaction_isolation", Kind::Choice(ISOLATION_LEVELS)),
    ("transaction_read_only", Kind::Bool),
];

/// A setting as `SHOW ALL` and `pg_settings` list it.
pub struct Shown {
    pub name: &'static str,
    /// As SHOW gives it.
    pub value: String,
    /// As a number of `unit`, if there is one. So is `initial`.
    pub setting: String,
    pub initial: String,
    pub unit: Option<&'static str>,
    pub ty: &'static str,
    pub read_only: bool,
}

/// A transaction's characteristics.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Modes {
    level: &'static str,
    pub read_only: bool,
    /// Has no effect: a read-only transaction never waits or fails to serialize.
    deferrable: bool,
}

impl Modes {
    pub fn isolation(self) -> Isolation {
        match self.level {
            "serializable" => Isolation::Serializable,
            "repeatable read" => Isolation::RepeatableRead,
            _ => Isolation::ReadCommitted,
        }
    }

    pub fn is_setting(name: &str) -> bool {
        TRANSACTION_MODES.iter().any(|(mode, _)| *mode == name)
    }

    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let flag = || parse_bool(value).ok_or_else(|| invalid(name, value));
        match name {
            "transaction_isolation" => {
                self.level = choose(ISOLATION_LEVELS, value).ok_or_else(|| invalid(name, value))?
            }
            "transaction_read_only" => self.read_only = flag()?,
            _ => self.deferrable = flag()?,
        }
        Ok(())
    }

    fn show(self, name: &str) -> &'static str {
        match name {
            "transaction_isolation" => self.level,
            "transaction_read_only" => on_off(self.read_only),
            _ => on_off(self.deferrable),
        }
    }
}

/// All values as text, and those that the engine acts on as it needs them.
#[derive(Clone)]
pub struct Settings {
    /// Those that differ from their definitions.
    values: BTreeMap<String, String>,
    /// What RESET returns to, unless that is these.
    initial: Option<Arc<Settings>>,
    pub user: Arc<str>,
    pub database: Arc<str>,
    /// The session's number.
    pub backend: u32,
    /// Unquoted, with `$user` and `pg_temp` as they were written.
    pub search_path: Arc<[String]>,
    pub time_zone: TimeZone,
    /// The value that `time_zone` was parsed from.
    pub time_zone_text: String,
    pub statement_timeout: Option<Duration>,
    pub lock_timeout: Option<Duration>,
    pub idle_timeout: Option<Duration>,
    /// Bytes.
    pub work_mem: usize,
    pub default_modes: Modes,
}

impl Settings {
    pub fn new(engine: &Shared, user: &str, database: &str, backend: u32) -> Settings {
        let work_mem = engine.memory.default_share();
        let pace =
            if matches!(engine.kv.pace(), Pace::Fixed { .. }) { "fixed" } else { "adaptive" };
        let values = [
            ("session_authorization", user.into()),
            ("deadpan.pace", pace.into()),
            ("deadpan.scheme", engine.kv.scheme().to_string()),
            ("deadpan.shards", engine.kv.shards().to_string()),
            ("work_mem", with_unit(work_mem as u64 >> 10, MEMORY_UNITS)),
        ];
        let settings = Settings {
            initial: None,
            user: user.into(),
            database: database.into(),
            backend,
            search_path: ["$user", "public"].map(String::from).into(),
            values: values.into_iter().map(|(name, value)| (name.into(), value)).collect(),
            time_zone: TimeZone::utc(),
            time_zone_text: "UTC".into(),
            statement_timeout: None,
            lock_timeout: None,
            idle_timeout: None,
            work_mem,
            default_modes: Modes { level: "serializable", read_only: false, deferrable: false },
        };
        settings.made_initial()
    }

    /// Makes the present values those that RESET returns to.
    pub fn made_initial(self) -> Settings {
        Settings { initial: Some(Arc::new(Settings { initial: None, ..self.clone() })), ..self }
    }

    pub fn initial(&self, name: &str) -> String {
        self.initial.as_deref().unwrap_or(self).get(name)
    }

    pub fn reset(&self) -> Settings {
        Settings {
            initial: self.initial.clone(),
            ..self.initial.as_deref().unwrap_or(self).clone()
        }
    }

    /// The value that `SET name TO a, b` gives.
    pub fn join(name: &str, items: &[String]) -> String {
        match name {
            "search_path" => {
                items.iter().map(|s| quote_identifier(s)).collect::<Vec<_>>().join(", ")
            }
            _ => items.join(", "),
        }
    }

    /// The setting's proper name, and its value.
    pub fn show(&self, name: &str, modes: Modes) -> Result<(String, String)> {
        let name = name.to_ascii_lowercase();
        if Modes::is_setting(&name) {
            let value = modes.show(&name).into();
            return Ok((name, value));
        }
        let (name, default) = match definition(&name)? {
            Some((name, default, _)) => (*name, Some(*default)),
            None => (&*name, None),
        };
        let value = self.values.get(name).map(String::as_str).or(default);
        Ok((name.into(), value.ok_or_else(|| unrecognized(name))?.into()))
    }

    /// Every setting but an application's own, by name.
    pub fn all(&self, modes: Modes) -> Vec<Shown> {
        let defined = DEFINITIONS.iter().map(|(name, _, kind)| (*name, kind));
        let of_transaction = TRANSACTION_MODES.iter().map(|(name, kind)| (*name, kind));
        let mut all: Vec<_> = defined
            .chain(of_transaction)
            .map(|(name, kind)| {
                let value = self.show(name, modes).map(|(_, value)| value).unwrap_or_default();
                let (ty, units) = match kind {
                    Kind::Bool => ("bool", &[][..]),
                    Kind::Choice(_) => ("enum", &[][..]),
                    Kind::Time => ("integer", TIME_UNITS),
                    Kind::Memory => ("integer", MEMORY_UNITS),
                    _ => ("string", &[][..]),
                };
                let unit = units.first().map(|(unit, _)| *unit);
                let plain = |value: &str| {
                    let quantity = unit.and_then(|_| parse_quantity(value, units));
                    quantity.map_or(value.into(), |quantity| quantity.to_string())
                };
                let (setting, initial) = (plain(&value), plain(&self.initial(name)));
                Shown {
                    name,
                    value,
                    setting,
                    initial,
                    unit,
                    ty,
                    read_only: matches!(kind, Kind::ReadOnly),
                }
            })
            .collect();
        all.sort_by_key(|shown| shown.name.to_ascii_lowercase());
        all
    }

    pub fn get(&self, name: &str) -> String {
        self.show(name, self.default_modes).map(|(_, value)| value).unwrap_or_default()
    }

    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let name = name.to_ascii_lowercase();
        let Some(&(name, _, ref kind)) = definition(&name)? else {
            self.values.insert(name, value.into());
            return Ok(());
        };
        let invalid = || invalid(name, value);
        let lacking = || Error::unsupported(format!("{name} = \"{value}\""));
        let mut list = value.split(',').map(|item| item.trim().trim_matches('"'));
        let shown = match kind {
            Kind::ReadOnly => {
                bail!(CANT_CHANGE_RUNTIME_PARAM, "parameter \"{name}\" cannot be changed")
            }
            Kind::Text => value.into(),
            Kind::Bool => on_off(parse_bool(value).ok_or_else(invalid)?).into(),
            Kind::Choice(choices) => choose(choices, value).ok_or_else(invalid)?.into(),
            Kind::Only(choices) => choose(choices, value).ok_or_else(lacking)?.into(),
            Kind::Encoding if is_utf8_name(value) => "UTF8".into(),
            Kind::Encoding => choose(&["SQL_ASCII"], value).ok_or_else(lacking)?.into(),
            Kind::DateStyle if list.all(|item| choose(&["ISO", "MDY", "US"], item).is_some()) => {
                "ISO, MDY".into()
            }
            Kind::DateStyle => return Err(lacking()),
            Kind::SearchPath => {
                self.search_path = identifiers(value).ok_or_else(invalid)?.into();
                value.into()
            }
            Kind::TimeZone => {
                self.time_zone = TimeZone::parse(value)?;
                self.time_zone_text = value.into();
                self.time_zone.name().into()
            }
            Kind::Memory => {
                let kilobytes =
                    parse_quantity(value, MEMORY_UNITS).filter(|&n| n >= 64).ok_or_else(invalid)?;
                self.work_mem = (kilobytes as usize) << 10;
                with_unit(kilobytes, MEMORY_UNITS)
            }
            Kind::Time => {
                let millis = parse_quantity(value, TIME_UNITS).ok_or_else(invalid)?;
                let timeout = match name {
                    "statement_timeout" => &mut self.statement_timeout,
                    "lock_timeout" => &mut self.lock_timeout,
                    _ => &mut self.idle_timeout,
                };
                *timeout = (millis > 0).then(|| Duration::from_millis(millis));
                with_unit(millis, TIME_UNITS)
            }
        };
        if let Some(mode) = name.strip_prefix("default_").filter(|mode| Modes::is_setting(mode)) {
            self.default_modes.set(mode, &shown)?;
        }
        self.values.insert(name.into(), shown);
        Ok(())
    }
}

/// `None` for an application's own setting, which has a dot in its name.
fn definition(name: &str) -> Result<Option<&'static (&'static str, &'static str, Kind)>> {
    const FOR_FLAT_TABLES: [&str; 4] =
        ["pad_rows", "select_algorithm", "join_algorithm", "allow_continuous"];
    match (
        DEFINITIONS.iter().find(|(known, ..)| known.eq_ignore_ascii_case(name)),
        name.split_once('.'),
    ) {
        (Some(definition), _) => Ok(Some(definition)),
        (None, Some(("deadpan", rest))) if FOR_FLAT_TABLES.contains(&rest) => {
            Err(Error::unsupported("flat storage"))
        }
        (None, None)
            if include_str!("unsupported.txt").split_whitespace().any(|known| known == name) =>
        {
            Err(Error::unsupported(format!("the setting \"{name}\"")))
        }
        (None, Some(("deadpan", _)) | None) => Err(unrecognized(name)),
        (None, Some(_)) => Ok(None),
    }
}

fn unrecognized(name: &str) -> Error {
    error!(UNDEFINED_OBJECT, "unrecognized configuration parameter \"{name}\"")
}

fn invalid(name: &str, value: &str) -> Error {
    error!(INVALID_PARAMETER_VALUE, "invalid value for parameter \"{name}\": \"{value}\"")
}

fn on_off(flag: bool) -> &'static str {
    if flag { "on" } else { "off" }
}

fn choose(choices: &[&'static str], value: &str) -> Option<&'static str> {
    let value = parse_bool(value)
        .filter(|_| choices.contains(&"on") || choices.contains(&"off"))
        .map_or(value, |flag| on_off(flag));
    choices.iter().copied().find(|choice| choice.eq_ignore_ascii_case(value))
}

pub fn parse_bool(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "on" | "true" | "yes" | "t" | "y" | "1" => Some(true),
        "off" | "false" | "no" | "f" | "n" | "0" => Some(false),
        _ => None,
    }
}

pub fn is_utf8_name(name: &str) -> bool {
    let letters: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    choose(&["utf8", "unicode"], &letters).is_some()
}

/// Reads a list of names, each quoted or else folded to lower case.
fn identifiers(list: &str) -> Option<Vec<String>> {
    let (mut names, mut rest) = (Vec::new(), list.trim());
    while !rest.is_empty() {
        let mut name = String::new();
        if rest.starts_with('"') {
            while let Some(quoted) = rest.strip_prefix('"') {
                let part;
                (part, rest) = quoted.split_once('"')?;
                name.extend([part, if rest.starts_with('"') { "\"" } else { "" }]);
            }
        } else {
            let word;
            (word, rest) = rest.split_at(rest.find([',', ' ']).unwrap_or(rest.len()));
            name = Some(word.to_ascii_lowercase()).filter(|word| !word.is_empty())?;
        }
        names.push(name);
        if !rest.is_empty() {
            rest = Some(rest.trim_start().strip_prefix(',')?.trim_start())
                .filter(|r| !r.is_empty())?;
        }
    }
    Some(names)
}

/// A number with an optional unit, in the first unit.
fn parse_quantity(text: &str, units: &[(&str, u64)]) -> Option<u64> {
    let number = text.trim().trim_end_matches(char::is_alphabetic);
    let scale = match &text.trim()[number.len()..] {
        "" => 1,
        unit => units.iter().find(|(name, _)| *name == unit)?.1,
    };
    let quantity = (number.trim().parse::<f64>().ok()? * scale as f64).round();
    (0.0..=i32::MAX.into()).contains(&quantity).then_some(quantity as u64)
}

/// In the largest unit that divides it.
fn with_unit(quantity: u64, units: &[(&str, u64)]) -> String {
    match units.iter().rfind(|(_, scale)| quantity > 0 && quantity.is_multiple_of(*scale)) {
        Some((unit, scale)) => format!("{}{unit}", quantity / scale),
        None => quantity.to_string(),
    }
}
