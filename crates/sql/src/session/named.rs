//! A session's prepared statements, or its portals, by name.

use deadpan_types::{Error, Result, SqlState, bail};
use hashbrown::HashMap;

/// The most named statements, and the most named portals, of one connection.
const MAX_NAMED: usize = 10_000;

pub struct Named<T> {
    noun: &'static str,
    missing: SqlState,
    duplicate: SqlState,
    /// Kept apart, so that replacing it neither hashes nor allocates.
    unnamed: Option<T>,
    named: HashMap<String, T>,
}

impl<T> Named<T> {
    pub(super) fn new(noun: &'static str, missing: SqlState, duplicate: SqlState) -> Named<T> {
        Named { noun, missing, duplicate, unnamed: None, named: HashMap::default() }
    }

    pub fn get(&mut self, name: &str) -> Result<&mut T> {
        let found = if name.is_empty() { self.unnamed.as_mut() } else { self.named.get_mut(name) };
        found.ok_or_else(|| missing(self.missing, self.noun, name))
    }

    /// Lends one out, to be put back with `insert`.
    pub fn take(&mut self, name: &str) -> Result<T> {
        self.remove(name).ok_or_else(|| missing(self.missing, self.noun, name))
    }

    /// Prepares for `insert`: drops the unnamed one, or checks that the name is free.
    pub fn make_room(&mut self, name: &str) -> Result<()> {
        if name.is_empty() {
            self.unnamed = None;
        } else if self.named.contains_key(name) {
            return Err(Error::new(
                self.duplicate,
                format!("{} \"{name}\" already exists", self.noun),
            ));
        } else if self.named.len() >= MAX_NAMED {
            bail!(
                PROGRAM_LIMIT_EXCEEDED,
                "a connection may have at most {MAX_NAMED} {}s",
                self.noun
            );
        }
        Ok(())
    }

    pub fn insert(&mut self, name: &str, value: T) {
        if name.is_empty() {
            self.unnamed = Some(value);
        } else {
            self.named.insert(name.into(), value);
        }
    }

    pub fn remove(&mut self, name: &str) -> Option<T> {
        if name.is_empty() { self.unnamed.take() } else { self.named.remove(name) }
    }

    pub(super) fn retain(&mut self, mut keep: impl FnMut(&mut T) -> bool) {
        self.unnamed.take_if(|unnamed| !keep(unnamed));
        if !self.named.is_empty() {
            self.named.retain(|_, value| keep(value));
        }
    }

    /// Removes all that have a name.
    pub(super) fn clear(&mut self) {
        self.named.clear();
    }
}

fn missing(code: SqlState, noun: &str, name: &str) -> Error {
    Error::new(code, format!("{noun} \"{name}\" does not exist"))
}
