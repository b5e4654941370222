//! What all sessions of one database share.

use std::{
    pin::Pin,
    sync::Arc,
    time::{Duration, SystemTime},
};

use deadpan_kv::{Isolation, Kv};
use deadpan_types::{Result, bail};

use crate::{
    DATABASE, Session,
    backends::Backends,
    catalog::{self, Catalogs, Objects, Sequences},
    error::IntoSql,
    memory::Pool,
};

pub type Sleep = Pin<Box<dyn Future<Output = ()> + Send>>;

/// The clock and randomness, passed in so that a simulation can seed them.
pub trait Environment: Send + Sync + 'static {
    fn now(&self) -> SystemTime;
    /// Called only for `pg_sleep` and for timeouts that are set.
    fn sleep(&self, duration: Duration) -> Sleep;
    /// Feeds `random()` and the like.
    fn random(&self) -> u64;
}

/// A database that speaks SQL. Clones share it.
#[derive(Clone)]
pub struct Engine(Arc<Shared>);

pub(crate) struct Shared {
    pub kv: Kv,
    pub environment: Arc<dyn Environment>,
    pub catalogs: Catalogs,
    pub sequences: Sequences,
    pub memory: Pool,
    pub backends: Backends,
}

impl Engine {
    pub fn new(kv: Kv, environment: Arc<dyn Environment>) -> Engine {
        let memory = Pool::new(kv.work_memory());
        Engine(Arc::new(Shared {
            kv,
            environment,
            catalogs: Catalogs::default(),
            sequences: Sequences::default(),
            memory,
            backends: Backends::default(),
        }))
    }

    pub fn kv(&self) -> &Kv {
        &self.0.kv
    }

    /// Stops cleanly, so that sequences go on where they stand. Blocks.
    pub fn close(&self) -> Result<()> {
        self.0.kv.wake();
        // If this fails, they only skip some values.
        _ = futures_lite::future::block_on(self.0.sequences.save(&self.0));
        self.0.kv.close().sql()
    }

    /// The role's opaque login verifier, if one has been set.
    pub async fn verifier(&self, role: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.objects().await?.verifier(role).map(<[u8]>::to_vec))
    }

    /// Stores the role's login verifier durably.
    pub async fn set_verifier(&self, role: &str, verifier: &[u8]) -> Result<()> {
        self.0.kv.wake();
        let txn = self.0.kv.begin(Isolation::ReadCommitted);
        txn.statement().sql()?;
        catalog::store_role(&txn, role, verifier).await?;
        txn.commit().await.sql()
    }

    /// A session in the first database, for a user who has already logged in.
    pub fn session(&self, user: &str) -> Session {
        Session::new(self.0.clone(), user, DATABASE)
    }

    /// A session in any database, with that database's settings.
    pub async fn connect(&self, user: &str, database: &str) -> Result<Session> {
        // Entered first, so that DROP DATABASE either sees the session or is seen by it.
        let mut session = Session::new(self.0.clone(), user, database);
        let objects = self.objects().await?;
        let Some(database) = objects.find_database(database) else {
            bail!(INVALID_CATALOG_NAME, "database \"{database}\" does not exist")
        };
        database.settings.iter().try_for_each(|(name, value)| session.configure(name, value))?;
        Ok(session)
    }

    async fn objects(&self) -> Result<Arc<Objects>> {
        self.0.kv.wake();
        let txn = self.0.kv.begin(Isolation::ReadCommitted);
        let objects = self.0.catalogs.get(&txn.statement().sql()?).await?;
        txn.commit().await.sql()?;
        Ok(objects)
    }
}

/// An [`Environment`] as functions see it.
pub(crate) struct FunctionEnvironment(pub Arc<dyn Environment>);

impl deadpan_types::Environment for FunctionEnvironment {
    fn unix_micros(&self) -> i64 {
        let elapsed = self.0.now().duration_since(SystemTime::UNIX_EPOCH);
        elapsed.map_or(0, |elapsed| elapsed.as_micros() as i64)
    }

    fn random(&self) -> u64 {
        self.0.random()
    }
}
