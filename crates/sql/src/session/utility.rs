//! The statements that a session handles itself.

use std::{future::poll_fn, pin::pin, sync::Arc, time::Duration};

use deadpan_kv::{LockMode, Timer, Txn, View};
use deadpan_syntax::ast::{Cleared, Discard, Name, Statement, TableLock, Utility};
use deadpan_types::{Batch, Column, Error, Result, Type, Typmod, ValueRef, bail, error};

use super::{Portal, Session, Status, Tag, portal::Stage, state::Assigned};
use crate::{
    Field,
    catalog::Object,
    error::{IntoSql, is_conflict},
    settings::{Modes, Settings, Shown},
};

impl Session {
    /// Runs the statement, or sets the portal up to give its rows.
    pub(super) async fn utility(&mut self, portal: &mut Portal) -> Result<()> {
        let prepared = portal.prepared.clone();
        let command = match prepared.statement() {
            Some(Statement::Transaction(command)) => self.control(command).await?,
            Some(Statement::Utility(utility)) if self.columns_of(utility)? != prepared.0.fields => {
                bail!(FEATURE_NOT_SUPPORTED, "cached plan must not change result type")
            }
            Some(Statement::Utility(Utility::Execute { name, arguments })) => {
                return self.execute(portal, name, arguments).await;
            }
            Some(Statement::Utility(Utility::Fetch(fetch))) if !fetch.is_move => {
                portal.stage = Stage::Fetching(self.begin_fetch(fetch).await?);
                portal.tag = Tag { command: "FETCH", rows: Some(0) };
                return Ok(());
            }
            Some(Statement::Utility(utility)) => self.at_once(utility, portal).await?,
            _ => return Err(Error::internal("this statement needs a plan")),
        };
        (portal.tag.command, portal.stage, portal.transaction) = (command, Stage::Finished, None);
        Ok(())
    }

    /// `None` if it returns no rows.
    pub(super) fn columns_of(&mut self, utility: &Utility) -> Result<Option<Arc<[Field]>>> {
        match utility {
            Utility::Show(name) => Ok(Some(self.show(name)?.0)),
            Utility::Fetch(fetch) if !fetch.is_move => self.fetched_columns(&fetch.cursor),
            Utility::Execute { name, .. } => Ok(self.statements.get(name)?.columns().cloned()),
            _ => Ok(None),
        }
    }

    /// Returns the command's name.
    async fn at_once(&mut self, utility: &Utility, portal: &mut Portal) -> Result<&'static str> {
        Ok(match utility {
            Utility::Show(name) => {
                portal.unsent = Some(self.show(name)?.1);
                "SHOW"
            }
            Utility::Set { name, value, local, reset } => {
                if *local && self.is_alone(portal) {
                    self.warn(&error!(
                        NO_ACTIVE_SQL_TRANSACTION,
                        "SET LOCAL can only be used in transaction blocks"
                    ));
                }
                let value = value
                    .as_ref()
                    .map_or_else(|| self.settings.initial(name), |list| Settings::join(name, list));
                self.set(name, &value, *local)?;
                if *reset { "RESET" } else { "SET" }
            }
            Utility::ResetAll => {
                self.reset_settings();
                "RESET"
            }
            Utility::Vacuum(tables) => {
                self.refuse_block("VACUUM")?;
                self.analyze(tables).await.map(|()| "VACUUM")?
            }
            Utility::Analyze(tables) => self.analyze(tables).await.map(|()| "ANALYZE")?,
            Utility::Declare(declare) => {
                self.declare(declare, portal).await.map(|()| "DECLARE CURSOR")?
            }
            Utility::Fetch(fetch) => {
                let mut fetching = self.begin_fetch(fetch).await?;
                portal.tag.rows = Some(self.skip(&mut fetching).await?);
                "MOVE"
            }
            Utility::Close(Some(name)) => self.portals.take(name).map(|_| "CLOSE CURSOR")?,
            Utility::Close(None) => {
                self.portals.clear();
                "CLOSE CURSOR ALL"
            }
            Utility::Prepare(prepare) => self.prepare_named(prepare).await.map(|()| "PREPARE")?,
            Utility::Deallocate(Some(name)) => self.statements.take(name).map(|_| "DEALLOCATE")?,
            Utility::Deallocate(None) => {
                self.statements.clear();
                "DEALLOCATE ALL"
            }
            Utility::Discard(what) => self.discard(*what).await?,
            Utility::Lock { tables, mode, no_wait } => {
                if self.is_alone(portal) {
                    self.require_block("LOCK TABLE")?;
                }
                self.lock_tables(tables, *mode, *no_wait).await.map(|()| "LOCK TABLE")?
            }
            // No session can be listening, and every commit is durable already.
            Utility::Unlisten => "UNLISTEN",
            Utility::Checkpoint => "CHECKPOINT",
            Utility::Execute { .. } => return Err(Error::internal("EXECUTE gives rows")),
        })
    }

    pub(super) fn refuse_block(&self, command: &str) -> Result<()> {
        if self.status() != Status::Idle {
            bail!(ACTIVE_SQL_TRANSACTION, "{command} cannot run inside a transaction block");
        }
        Ok(())
    }

    async fn discard(&mut self, what: Discard) -> Result<&'static str> {
        Ok(match what {
            Discard::All => {
                self.refuse_block("DISCARD ALL")?;
                self.portals.clear();
                self.statements.clear();
                self.state.owner.unlock_all();
                self.reset_settings();
                *self.state.drawn.lock() = Default::default();
                self.clear_temporary(Cleared::Own).await.map(|()| "DISCARD ALL")?
            }
            Discard::Plans => {
                self.statements.retain(|prepared| {
                    *prepared.0.compiled.lock() = None;
                    true
                });
                "DISCARD PLANS"
            }
            Discard::Sequences => {
                *self.state.drawn.lock() = Default::default();
                "DISCARD SEQUENCES"
            }
            Discard::Temporary => {
                self.clear_temporary(Cleared::Own).await.map(|()| "DISCARD TEMP")?
            }
        })
    }

    /// It leaves no snapshot where there was none, so that a first query sees what it waited for.
    async fn lock_tables(&mut self, tables: &[Name], mode: TableLock, no_wait: bool) -> Result<()> {
        let txn = self.txn();
        if no_wait {
            let at_once: Timer = Arc::new(|| Box::pin(async {}));
            txn.set_lock_timer(Some(at_once));
            self.transaction().lock_timeout = Some(Duration::ZERO);
        }
        let (had_snapshot, mut view) = (txn.has_snapshot(), txn.statement().sql()?);
        loop {
            let locked = self.lock_each(&txn, &view, tables, mode).await;
            if !had_snapshot {
                txn.forget_snapshot();
            }
            match locked {
                Err(error) if is_conflict(&error) => view = txn.restart_statement().sql()?,
                outcome => return outcome,
            }
        }
    }

    /// A reader needs no lock, since its snapshot keeps the table as it was.
    async fn lock_each(
        &mut self,
        txn: &Txn,
        view: &View,
        tables: &[Name],
        mode: TableLock,
    ) -> Result<()> {
        let catalog = self.catalog(view).await?;
        for name in tables {
            let table = catalog.table(name)?.number;
            let mode = match mode {
                TableLock::Read => continue,
                TableLock::Write => LockMode::Shared,
                TableLock::Exclusive => LockMode::Exclusive,
            };
            self.cancellable(txn.lock_table(table, mode)).await?.sql()?;
        }
        Ok(())
    }

    /// Awaits the work, unless the statement is cancelled or times out first.
    pub(super) async fn cancellable<T>(&mut self, work: impl Future<Output = T>) -> Result<T> {
        let mut timeout = self.settings.statement_timeout.map(|t| self.engine.environment.sleep(t));
        let mut work = pin!(work);
        poll_fn(|cx| self.canceller.poll(&mut timeout, cx, |cx| work.as_mut().poll(cx).map(Ok)))
            .await
    }

    fn show(&mut self, name: &str) -> Result<(Arc<[Field]>, Batch)> {
        let field = |name: &str| Field { name: name.into(), ty: Type::Text, typmod: Typmod::NONE };
        let modes = self.transaction().modes;
        if name == "all" {
            let all = self.settings.all(modes);
            let column = |text: fn(&Shown) -> &str| {
                Column::from_values(Type::Text, all.iter().map(|shown| ValueRef::Text(text(shown))))
            };
            let columns = vec![column(|s| s.name), column(|s| &s.value), column(|_| "")];
            return Ok((
                ["name", "setting", "description"].map(field).into(),
                Batch::new(columns, all.len()),
            ));
        }
        let (name, value) = self.settings.show(name, modes)?;
        Ok((
            [field(&name)].into(),
            Batch::new(vec![Column::constant(Type::Text, value.into(), 1)], 1),
        ))
    }

    fn reset_settings(&mut self) {
        self.use_settings(Arc::new(self.settings.reset()));
        self.transaction().settings_after = self.settings.clone();
    }

    pub(super) fn set(&mut self, name: &str, value: &str, local: bool) -> Result<()> {
        if Modes::is_setting(name) {
            return self.set_mode(name, value);
        }
        let changed = |settings: &Settings| {
            let mut settings = settings.clone();
            settings.set(name, value).map(|()| Arc::new(settings))
        };
        self.use_settings(changed(&self.settings)?);
        if !local {
            let transaction = self.transaction();
            transaction.settings_after = changed(&transaction.settings_after)?;
        }
        Ok(())
    }

    /// Takes over what the running statement has passed to `set_config`.
    pub(super) fn adopt_assignments(&mut self) -> Result<()> {
        let Some(Assigned { settings, lasting }) = self.state.take_assigned() else {
            return Ok(());
        };
        self.use_settings(settings);
        let after = Arc::make_mut(&mut self.transaction().settings_after);
        lasting.iter().try_for_each(|(name, value)| after.set(name, value))
    }

    /// The next plan that needs statistics gathers them.
    async fn analyze(&mut self, tables: &[Name]) -> Result<()> {
        let view = self.txn().statement().sql()?;
        let catalog = self.catalog(&view).await?;
        for name in tables.iter().filter(|name| !catalog.is_system(name)) {
            catalog.table(name)?.statistics.forget();
        }
        for object in catalog.all().filter(|_| tables.is_empty()) {
            if let Object::Table(table) = object {
                table.statistics.forget();
            }
        }
        self.engine.catalogs.forget();
        Ok(())
    }
}
