//! Keeps a second process away from a store that is in use.
//!
//! A mark in the store names the state folder of the process that uses it. That folder is held by
//! `flock`, so whoever holds it next knows that the mark's writer is gone. This needs no lease, and
//! so no request while the database sleeps and no wait after a crash. The store can forge the mark,
//! so it guards only against mistakes.

use deadpan_store::{Entropy, Error, Result, Seed, SystemEntropy};

use crate::{link::Link, names::OWNER, service::Part};

pub(crate) struct Mark(Part);

impl Mark {
    pub fn claim(link: &Link, folder: Seed, take_over: bool) -> Result<Mark> {
        let bytes = [folder, SystemEntropy.draw()?].concat().into();
        let mark = Mark(Part { name: OWNER.into(), bytes });
        match link.insist(|service| service.get(OWNER))? {
            None => link.insist(|service| service.put_if_absent(&mark.0))?,
            Some(old) if take_over || old.starts_with(&folder) => {
                link.put(std::slice::from_ref(&mark.0))?
            }
            Some(_) => {}
        }
        if mark.stands(link)? {
            return Ok(mark);
        }
        Err(Error::Setup(format!(
            "the store {} is in use by a process with another state folder; stop that process, or \
             connect to it instead. If it crashed and this folder is its copy, give --take-over",
            link.place
        )))
    }

    pub fn stands(&self, link: &Link) -> Result<bool> {
        Ok(link.insist(|service| service.get(OWNER))?.is_some_and(|found| found == self.0.bytes))
    }

    pub fn withdraw(&self, link: &Link) -> Result<()> {
        if self.stands(link)? {
            link.insist(|service| service.delete(&[OWNER.into()]))?;
        }
        Ok(())
    }
}
