//! The superuser's password. It is set once: from `DEADPAN_PASSWORD` by the first command that has
//! it, or at random by the first `serve`. After that only `serve --reset-password` changes it.

use std::env::{self, VarError};

use anyhow::{Result, bail};
use deadpan::Database;
use deadpan_server::Verifier;
use deadpan_sql::SUPERUSER;
use futures_lite::future::block_on;
use rand::distr::{Alphanumeric, SampleString};

use crate::{fatal, options::DatabaseOptions};

/// About 143 bits.
const RANDOM_LEN: usize = 24;

/// `DEADPAN_PASSWORD`. It has no option, since other users can read a command line.
pub fn given() -> Result<Option<String>> {
    match env::var("DEADPAN_PASSWORD") {
        Ok(password) if password.is_empty() => {
            bail!("DEADPAN_PASSWORD is empty: give it a value, or unset it")
        }
        Ok(password) => Ok(Some(password)),
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => bail!("DEADPAN_PASSWORD is not valid UTF-8"),
    }
}

/// Opens the database, and gives it `DEADPAN_PASSWORD` if it has no password yet.
pub fn open_and_adopt(options: DatabaseOptions) -> Result<Database> {
    let given = given()?;
    let database = options.open()?;
    if let Some(given) = given
        && stored(&database)?.is_none()
    {
        store(&database, &given)?;
    }
    Ok(database)
}

pub fn random() -> String {
    Alphanumeric.sample_string(&mut rand::rng(), RANDOM_LEN)
}

pub fn stored(database: &Database) -> Result<Option<Verifier>> {
    let stored = block_on(database.engine().verifier(SUPERUSER)).map_err(fatal)?;
    stored.map(|stored| Verifier::decode(&stored)).transpose().map_err(fatal)
}

pub fn store(database: &Database, password: &str) -> Result<()> {
    block_on(database.engine().set_verifier(SUPERUSER, &Verifier::new(password)?.encode()))
        .map_err(fatal)
}
