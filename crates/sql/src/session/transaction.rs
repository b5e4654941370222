//! Transaction blocks, implicit transactions and savepoints.

use std::{sync::Arc, time::Duration};

use deadpan_kv::{Savepoint, Timer, Txn, View};
use deadpan_syntax::ast::{self, Mode, Statement};
use deadpan_types::{Result, bail, error};

use super::Session;
use crate::{
    catalog::Catalog,
    error::IntoSql,
    exec::Deferred,
    settings::{Modes, Settings},
};

/// Each savepoint holds memory until its transaction ends.
const MAX_SAVEPOINTS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Outside any block, though perhaps in an implicit transaction.
    Idle,
    InTransaction,
    Failed,
}

pub struct Transaction {
    /// Begun when first needed, so that the isolation level can be set until then.
    pub txn: Option<Txn>,
    status: Status,
    pub modes: Modes,
    /// How many statements have started in it.
    pub statements: u64,
    pub lock_timeout: Option<Duration>,
    savepoints: Vec<Mark>,
    settings_before: Arc<Settings>,
    /// Without those from SET LOCAL.
    pub settings_after: Arc<Settings>,
}

/// What ROLLBACK TO restores.
struct Mark {
    name: String,
    savepoint: Savepoint,
    deferred: Deferred,
    statements: u64,
    modes: Modes,
    settings: Arc<Settings>,
    settings_after: Arc<Settings>,
}

impl Session {
    pub fn status(&self) -> Status {
        self.transaction.as_ref().map_or(Status::Idle, |transaction| transaction.status)
    }

    /// Has an error's effect, for one that the caller found itself. Calling it again does no harm.
    pub async fn fail(&mut self) {
        self.state.take_assigned();
        let Some(transaction) = &mut self.transaction else { return };
        // Locks go at once, as in PostgreSQL. The first error is the one to report.
        match (transaction.savepoints.last(), &transaction.txn) {
            (Some(mark), Some(txn)) => txn.rollback_to(&mark.savepoint),
            _ => _ = self.roll_back_writes().await,
        }
        match self.status() {
            Status::Idle => self.end_transaction(false),
            _ => self.transaction().status = Status::Failed,
        }
    }

    /// Checks that the statement may run now, and starts its clock and transaction.
    pub(super) fn admit(&mut self, statement: Option<&Statement>) -> Result<()> {
        self.check_not_failed(statement)?;
        self.context.statement_time = self.context.now();
        self.state.drawn.lock().begin_statement();
        self.transaction();
        Ok(())
    }

    pub(super) fn check_not_failed(&self, statement: Option<&Statement>) -> Result<()> {
        use ast::Transaction::*;
        let ends_failure = matches!(
            statement,
            None | Some(Statement::Transaction(Commit { .. } | Rollback { .. } | RollbackTo(_)))
        );
        if self.status() == Status::Failed && !ends_failure {
            bail!(
                IN_FAILED_SQL_TRANSACTION,
                "current transaction is aborted, commands ignored until end of transaction block"
            );
        }
        Ok(())
    }

    /// The open transaction; an implicit one if there was none.
    pub(super) fn transaction(&mut self) -> &mut Transaction {
        self.transaction.get_or_insert_with(|| {
            self.context.transaction_time = self.context.statement_time;
            Transaction {
                txn: None,
                status: Status::Idle,
                modes: self.settings.default_modes,
                statements: 0,
                lock_timeout: None,
                savepoints: Vec::new(),
                settings_before: self.settings.clone(),
                settings_after: self.settings.clone(),
            }
        })
    }

    pub(super) fn txn(&mut self) -> Txn {
        let (isolation, timeout) =
            (self.transaction().modes.isolation(), self.settings.lock_timeout);
        let txn = match &self.transaction().txn {
            Some(txn) => txn.clone(),
            None => {
                let txn = self.state.owner.begin(isolation);
                self.transaction().txn.insert(txn).clone()
            }
        };
        if std::mem::replace(&mut self.transaction().lock_timeout, timeout) != timeout {
            let environment = self.engine.environment.clone();
            txn.set_lock_timer(
                timeout.map(|timeout| Arc::new(move || environment.sleep(timeout)) as Timer),
            );
        }
        txn
    }

    pub(super) async fn catalog(&mut self, view: &View) -> Result<Arc<Catalog>> {
        let catalog = self.viewpoint.catalog(&self.engine.catalogs, view, &self.settings).await?;
        self.context.names = catalog.clone();
        Ok(catalog)
    }

    pub(super) async fn commit_writes(&mut self) -> Result<()> {
        if self.has_work_before_commit() {
            Box::pin(self.before_commit()).await?;
        }
        match self.take_txn() {
            Some(txn) => txn.commit().await.sql(),
            None => Ok(()),
        }
    }

    pub(super) async fn roll_back_writes(&mut self) -> Result<()> {
        match self.take_txn() {
            Some(txn) => txn.rollback().await.sql(),
            None => Ok(()),
        }
    }

    fn take_txn(&mut self) -> Option<Txn> {
        let transaction = self.transaction.as_mut()?;
        transaction.lock_timeout = None;
        transaction.savepoints.clear();
        *self.state.deferred.lock() = Deferred::default();
        transaction.txn.take()
    }

    pub(super) fn end_transaction(&mut self, committed: bool) {
        if let Some(ended) = self.transaction.take() {
            self.transaction_number += 1;
            self.state.counters.release();
            self.portals.retain(|portal| {
                let was_held = portal.transaction.take().is_none();
                portal.holds && (committed || was_held)
            });
            self.use_settings(if committed { ended.settings_after } else { ended.settings_before });
        }
    }

    pub(super) async fn commit(&mut self) -> Result<()> {
        let result = self.commit_writes().await;
        self.end_transaction(result.is_ok());
        result
    }

    /// Returns the command tag.
    pub(super) async fn control(&mut self, command: &ast::Transaction) -> Result<&'static str> {
        use ast::Transaction::*;
        Ok(match command {
            Begin { modes, start } => {
                if self.status() != Status::Idle {
                    self.warn(&error!(
                        ACTIVE_SQL_TRANSACTION,
                        "there is already a transaction in progress"
                    ));
                }
                self.transaction().status = Status::InTransaction;
                self.set_modes(modes)?;
                if *start { "START TRANSACTION" } else { "BEGIN" }
            }
            Commit { chain } => self.end_block(self.status() != Status::Failed, *chain).await?,
            Rollback { chain } => self.end_block(false, *chain).await?,
            Savepoint(name) => {
                self.add_savepoint(name)?;
                "SAVEPOINT"
            }
            Release(name) => {
                let position = self.find_savepoint(name, "RELEASE SAVEPOINT")?;
                let released = self.transaction().savepoints.split_off(position);
                self.state.deferred.lock().release(&released[0].deferred);
                "RELEASE"
            }
            RollbackTo(name) => {
                self.roll_back_to(name)?;
                "ROLLBACK"
            }
            SetModes(modes) => {
                self.set_modes(modes)?;
                "SET"
            }
            SetDefaultModes(modes) => {
                for Mode { setting, value } in modes {
                    self.set(&format!("default_{setting}"), value, false)?;
                }
                "SET"
            }
        })
    }

    async fn end_block(&mut self, commit: bool, chain: bool) -> Result<&'static str> {
        let command = if commit { "COMMIT" } else { "ROLLBACK" };
        if chain {
            self.require_block(&format!("{command} AND CHAIN"))?;
        } else if self.status() == Status::Idle {
            self.warn(&error!(NO_ACTIVE_SQL_TRANSACTION, "there is no transaction in progress"));
        }
        let modes = self.transaction().modes;
        let result =
            if commit { self.commit_writes().await } else { self.roll_back_writes().await };
        self.end_transaction(commit && result.is_ok());
        result?;
        if chain {
            let next = self.transaction();
            (next.status, next.modes) = (Status::InTransaction, modes);
        }
        Ok(command)
    }

    fn set_modes(&mut self, modes: &[Mode]) -> Result<()> {
        modes.iter().try_for_each(|mode| self.set_mode(&mode.setting, &mode.value))
    }

    pub(super) fn set_mode(&mut self, setting: &str, value: &str) -> Result<()> {
        let transaction = self.transaction();
        let (old, mut new) = (transaction.modes, transaction.modes);
        new.set(setting, value)?;
        if transaction.txn.is_some() && new.isolation() != old.isolation() {
            bail!(
                ACTIVE_SQL_TRANSACTION,
                "SET TRANSACTION ISOLATION LEVEL must be called before any query"
            );
        }
        if transaction.txn.is_some() && old.read_only && !new.read_only {
            bail!(
                ACTIVE_SQL_TRANSACTION,
                "transaction read-write mode must be set before any query"
            );
        }
        transaction.modes = new;
        Ok(())
    }

    pub(super) fn require_block(&self, command: &str) -> Result<()> {
        if self.status() == Status::Idle {
            bail!(NO_ACTIVE_SQL_TRANSACTION, "{command} can only be used in transaction blocks");
        }
        Ok(())
    }

    fn add_savepoint(&mut self, name: &str) -> Result<()> {
        self.require_block("SAVEPOINT")?;
        if self.transaction().savepoints.len() == MAX_SAVEPOINTS {
            bail!(PROGRAM_LIMIT_EXCEEDED, "cannot have more than {MAX_SAVEPOINTS} open savepoints");
        }
        let (savepoint, settings) = (self.txn().savepoint(), self.settings.clone());
        let deferred = self.state.deferred.lock().savepoint();
        let transaction = self.transaction();
        let (modes, settings_after) = (transaction.modes, transaction.settings_after.clone());
        transaction.savepoints.push(Mark {
            name: name.into(),
            savepoint,
            deferred,
            statements: transaction.statements,
            modes,
            settings,
            settings_after,
        });
        Ok(())
    }

    fn find_savepoint(&mut self, name: &str, command: &str) -> Result<usize> {
        self.require_block(command)?;
        let position = self.transaction().savepoints.iter().rposition(|mark| mark.name == name);
        position.ok_or_else(|| {
            error!(INVALID_SAVEPOINT_SPECIFICATION, "savepoint \"{name}\" does not exist")
        })
    }

    fn roll_back_to(&mut self, name: &str) -> Result<()> {
        let position = self.find_savepoint(name, "ROLLBACK TO SAVEPOINT")?;
        let (txn, state, transaction) = (self.txn(), self.state.clone(), self.transaction());
        let inner = transaction.savepoints.split_off(position + 1);
        let mark = &transaction.savepoints[position];
        state.deferred.lock().roll_back(&mark.deferred, inner.iter().map(|mark| &mark.deferred));
        txn.rollback_to(&mark.savepoint);
        (transaction.status, transaction.modes) = (Status::InTransaction, mark.modes);
        transaction.settings_after = mark.settings_after.clone();
        let (settings, statements) = (mark.settings.clone(), mark.statements);
        self.use_settings(settings);
        self.portals
            .retain(|portal| portal.transaction.is_none() || portal.made_after <= statements);
        Ok(())
    }
}
