//! Which temporary schemas belong to a session that is still there. Any other is an orphan, left by
//! a session that ended or by a crash.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use hashbrown::HashSet;
use parking_lot::Mutex;

use super::Oid;
use crate::engine::Shared;

#[derive(Default)]
pub struct TemporarySchemas {
    owned: Mutex<HashSet<Oid>>,
    /// Whether there is known to be no orphan that nobody is dropping.
    swept: AtomicBool,
}

impl TemporarySchemas {
    pub fn is_owned(&self, schema: Oid) -> bool {
        self.owned.lock().contains(&schema)
    }

    /// Whether it falls to the caller to look for orphans.
    pub fn begin_sweep(&self) -> bool {
        !self.swept.load(Relaxed) && !self.swept.swap(true, Relaxed)
    }

    pub fn request_sweep(&self) {
        self.swept.store(false, Relaxed);
    }
}

/// One session's.
#[derive(Default)]
pub struct Temporaries {
    schema: Mutex<Option<Ownership>>,
    acts_on_commit: AtomicBool,
}

struct Ownership(Arc<Shared>, Oid);

impl Temporaries {
    /// Replaces any earlier one, whose creation was rolled back.
    pub fn adopt(&self, engine: &Arc<Shared>, schema: Oid) {
        engine.catalogs.temporary_schemas.owned.lock().insert(schema);
        *self.schema.lock() = Some(Ownership(engine.clone(), schema));
    }

    pub fn act_on_commit(&self) {
        self.acts_on_commit.store(true, Relaxed);
    }

    /// Whether the session has ever had a table that ON COMMIT empties or drops.
    pub fn acts_on_commit(&self) -> bool {
        self.acts_on_commit.load(Relaxed)
    }
}

impl Drop for Ownership {
    fn drop(&mut self) {
        let schemas = &self.0.catalogs.temporary_schemas;
        schemas.owned.lock().remove(&self.1);
        schemas.request_sweep();
    }
}
