//! The sessions that are logged in: how many there may be, and how a cancel request finds one.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use deadpan_sql::Canceller;
use deadpan_types::{Result, error};
use foldhash::HashMap;
use parking_lot::Mutex;

/// What a client must present to cancel its statement.
#[derive(Clone, Copy)]
pub struct CancelKey {
    pub id: u32,
    pub secret: u32,
}

pub struct Sessions {
    limit: usize,
    by_id: Mutex<HashMap<u32, (u32, Canceller)>>,
}

/// A session's place, given up on drop.
pub struct Seat<'a> {
    sessions: &'a Sessions,
    pub key: CancelKey,
}

impl Sessions {
    pub fn new(limit: usize) -> Sessions {
        Sessions { limit, by_id: Mutex::default() }
    }

    pub fn admit(&self, id: u32, canceller: Canceller) -> Result<Seat<'_>> {
        let mut by_id = self.by_id.lock();
        if by_id.len() >= self.limit {
            return Err(error!(TOO_MANY_CONNECTIONS, "sorry, too many clients already")
                .with_hint(format!("The limit is {}; --max-connections raises it.", self.limit)));
        }
        let key = CancelKey { id, secret: rand::random() };
        by_id.insert(id, (key.secret, canceller));
        Ok(Seat { sessions: self, key })
    }

    pub fn cancel(&self, key: CancelKey) {
        if let Some((secret, canceller)) = self.by_id.lock().get(&key.id)
            && verify_slices_are_equal(&secret.to_be_bytes(), &key.secret.to_be_bytes()).is_ok()
        {
            canceller.cancel();
        }
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        self.sessions.by_id.lock().remove(&self.key.id);
    }
}
