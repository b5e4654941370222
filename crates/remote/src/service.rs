//! What a kind of server must do. Each call is one attempt, and can safely be repeated.

use bytes::Bytes;
use deadpan_store::Error;

pub(crate) type Attempt<T> = Result<T, Failure>;

pub(crate) enum Failure {
    /// The server is away, slow or busy.
    Outage(String),
    /// The server, or our login, is set up wrongly. Only its operator can help.
    Refusal(String),
    /// No retry could succeed.
    Fatal(Error),
}

impl Failure {
    pub fn missing(name: &str) -> Failure {
        Failure::Fatal(Error::Corrupt(format!("{name} is missing or too short")))
    }
}

/// A named value.
#[derive(Clone)]
pub(crate) struct Part {
    pub name: String,
    pub bytes: Bytes,
}

/// Some of a value's bytes, and where to put them. Never empty.
pub(crate) struct Slice<'a> {
    pub name: String,
    pub offset: usize,
    pub into: &'a mut [u8],
}

impl Slice<'_> {
    pub fn fill(&mut self, reply: &[u8]) -> Attempt<()> {
        if reply.len() != self.into.len() {
            return Err(Failure::missing(&self.name));
        }
        self.into.copy_from_slice(reply);
        Ok(())
    }
}

/// Names are relative to the database's prefix.
pub(crate) trait Service: Send + Sync {
    /// In one round trip.
    fn read(&self, slices: &mut [Slice<'_>]) -> Attempt<()>;

    /// In one round trip. The parts are durable when this succeeds.
    fn put(&self, parts: &[Part]) -> Attempt<()>;

    /// Writes the part unless its name is taken.
    fn put_if_absent(&self, part: &Part) -> Attempt<()>;

    fn get(&self, name: &str) -> Attempt<Option<Vec<u8>>>;

    fn delete(&self, names: &[String]) -> Attempt<()>;

    /// The names in `folder`, which is empty or ends with a slash. May stop once it has `enough`.
    fn list(&self, folder: &str, enough: usize) -> Attempt<Vec<String>>;
}
