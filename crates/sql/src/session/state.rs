//! What a session shares with its running statements, whose functions may change it.

use std::sync::Arc;

use deadpan_kv::Owner;
use deadpan_types::{Error, Result};
use parking_lot::Mutex;

use crate::{
    catalog::{Counters, Temporaries},
    exec::Deferred,
    routines::Drawn,
    settings::{Modes, Settings},
};

pub struct SessionState {
    /// Of its transactions and advisory locks.
    pub owner: Owner,
    /// By `set_config`. The session takes them over when the statement next pauses.
    assigned: Mutex<Option<Assigned>>,
    pub drawn: Mutex<Drawn>,
    pub deferred: Mutex<Deferred>,
    pub temporaries: Temporaries,
    /// Those that the open transaction has used.
    pub counters: Counters,
}

pub struct Assigned {
    /// With every assignment.
    pub settings: Arc<Settings>,
    /// Those that outlast the transaction.
    pub lasting: Vec<(String, String)>,
}

impl SessionState {
    pub(super) fn new(owner: Owner) -> SessionState {
        SessionState {
            owner,
            assigned: Mutex::default(),
            drawn: Mutex::default(),
            deferred: Mutex::default(),
            temporaries: Temporaries::default(),
            counters: Counters::default(),
        }
    }

    /// The statement's settings, with what it has assigned.
    pub fn settings_over(&self, at_start: &Arc<Settings>) -> Arc<Settings> {
        self.assigned.lock().as_ref().map_or(at_start, |assigned| &assigned.settings).clone()
    }

    /// `None` resets.
    pub fn assign(
        &self,
        at_start: &Arc<Settings>,
        name: &str,
        value: Option<&str>,
        local: bool,
    ) -> Result<()> {
        if Modes::is_setting(name) {
            return Err(Error::unsupported(format_args!("set_config of \"{name}\"")));
        }
        let mut assigned = self.assigned.lock();
        let Assigned { settings, lasting } = assigned
            .get_or_insert_with(|| Assigned { settings: at_start.clone(), lasting: Vec::new() });
        let value = value.map_or_else(|| settings.initial(name), String::from);
        Arc::make_mut(settings).set(name, &value)?;
        if !local {
            lasting.retain(|(earlier, _)| earlier != name);
            lasting.push((name.into(), value));
        }
        Ok(())
    }

    pub(super) fn take_assigned(&self) -> Option<Assigned> {
        self.assigned.lock().take()
    }
}
