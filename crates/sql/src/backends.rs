//! The sessions that are open, by number.

use std::{sync::Arc, time::Duration};

use deadpan_types::{Result, bail};
use hashbrown::HashMap;
use parking_lot::Mutex;

use crate::{Canceller, engine::Shared};

#[derive(Default)]
pub struct Backends(Mutex<Open>);

#[derive(Default)]
struct Open {
    last_number: u32,
    sessions: HashMap<u32, (Arc<str>, Canceller)>,
}

impl Backends {
    /// Clients take the number for a process id, so it is a positive `i32`.
    pub fn enter(&self, database: &str, canceller: Canceller) -> u32 {
        let open = &mut *self.0.lock();
        loop {
            open.last_number = open.last_number % i32::MAX as u32 + 1;
            if !open.sessions.contains_key(&open.last_number) {
                open.sessions.insert(open.last_number, (database.into(), canceller));
                return open.last_number;
            }
        }
    }

    pub fn leave(&self, backend: u32) {
        self.0.lock().sessions.remove(&backend);
    }

    pub fn find(&self, backend: u32) -> Option<Canceller> {
        self.0.lock().sessions.get(&backend).map(|(_, canceller)| canceller.clone())
    }

    fn using(&self, database: &str) -> Vec<Canceller> {
        let open = self.0.lock();
        let using = open.sessions.values().filter(|(name, _)| **name == *database);
        using.map(|(_, canceller)| canceller.clone()).collect()
    }
}

impl Shared {
    /// Waits a while, since a client often drops a database just after closing its connection.
    /// With `force`, ends the sessions.
    pub async fn require_unused(&self, database: &str, force: bool) -> Result<()> {
        for _ in 0..100 {
            let sessions = self.backends.using(database);
            if sessions.is_empty() {
                return Ok(());
            }
            sessions.iter().filter(|_| force).for_each(Canceller::terminate);
            self.environment.sleep(Duration::from_millis(50)).await;
        }
        bail!(OBJECT_IN_USE, "database \"{database}\" is being accessed by other users")
    }
}
