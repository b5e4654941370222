//! Advisory locks, on one `bigint` or two `integer`s.

use deadpan_kv::LockMode;
use deadpan_kv::{
    Bytes,
    LockMode::{Exclusive, Shared},
};
use deadpan_types::{
    Result,
    Type::{self, Bool, Int4, Int8, Void},
    Value, ValueRef, bail,
};

use super::{Pending, Routine};
use crate::{error::IntoSql, exec::Run};

/// Of one session, with its transaction's row locks.
const MAX_LOCKS: usize = 100_000;

pub const ON_ONE_KEY: &[Routine] = &on(&[Int8]);
pub const ON_TWO_KEYS: &[Routine] = &on(&[Int4, Int4]);
pub const ON_ALL: &[Routine] = &[Routine::new("pg_advisory_unlock_all", &[], Void, |run, _| {
    run.session.owner.unlock_all();
    Ok("".into())
})
.volatile()];

const fn on(key: &'static [Type]) -> [Routine; 10] {
    [
        Routine::waiting("pg_advisory_lock", key, Void, lock::<true, true, false>),
        Routine::waiting("pg_advisory_lock_shared", key, Void, lock::<true, true, true>),
        Routine::waiting("pg_advisory_xact_lock", key, Void, lock::<false, true, false>),
        Routine::waiting("pg_advisory_xact_lock_shared", key, Void, lock::<false, true, true>),
        Routine::waiting("pg_try_advisory_lock", key, Bool, lock::<true, false, false>),
        Routine::waiting("pg_try_advisory_lock_shared", key, Bool, lock::<true, false, true>),
        Routine::waiting("pg_try_advisory_xact_lock", key, Bool, lock::<false, false, false>),
        Routine::waiting("pg_try_advisory_xact_lock_shared", key, Bool, lock::<false, false, true>),
        Routine::new("pg_advisory_unlock", key, Bool, |run, key| unlock(run, key, Exclusive))
            .volatile(),
        Routine::new("pg_advisory_unlock_shared", key, Bool, |run, key| unlock(run, key, Shared))
            .volatile(),
    ]
}

fn lock<'a, const LASTS: bool, const WAITS: bool, const SHARED: bool>(
    run: &'a Run,
    arguments: &'a [ValueRef],
) -> Pending<'a> {
    Box::pin(async move {
        let (owner, key, mode) =
            (&run.session.owner, key(run, arguments), if SHARED { Shared } else { Exclusive });
        if owner.locks_held() + run.txn.locks_held() >= MAX_LOCKS {
            bail!(OUT_OF_MEMORY, "a session may hold at most {MAX_LOCKS} advisory locks");
        }
        let taken = match LASTS {
            true => owner.lock(&run.txn, key, mode, WAITS).await.sql()?,
            false => run.txn.lock_advisory(key, mode, WAITS).await.sql()?,
        };
        Ok(if WAITS { "".into() } else { taken.into() })
    })
}

fn unlock(run: &Run, arguments: &[ValueRef], mode: LockMode) -> Result<Value> {
    Ok(run.session.owner.unlock(key(run, arguments), mode).into())
}

/// Each database has its own locks.
fn key(run: &Run, arguments: &[ValueRef]) -> Bytes {
    let numbers = arguments.iter().filter_map(|argument| argument.as_int());
    numbers.chain([run.catalog.database.into()]).flat_map(i64::to_le_bytes).collect()
}
