//! The statements that a session handles itself.

use std::sync::Arc;

use deadpan_syntax::ast::{Name, Statement};
use deadpan_types::{Batch, Column, Error, Result, Type, Typmod, bail, error};

use super::{Session, Status, state::Assigned};
use crate::{
    Field,
    error::IntoSql,
    settings::{Modes, Settings},
};

impl Session {
    /// Returns the command tag, and any rows.
    pub(super) async fn utility(
        &mut self,
        statement: &Statement,
        sync_follows: bool,
    ) -> Result<(&'static str, Option<Batch>)> {
        let is_alone =
            sync_follows && self.status() == Status::Idle && self.transaction().statements == 1;
        let command = match statement {
            Statement::Transaction(command) => self.control(command).await?,
            Statement::Show(name) => return Ok(("SHOW", Some(self.show(name)?.1))),
            Statement::Set { name, value, local, reset } => {
                if *local && is_alone {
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
            Statement::ResetAll => {
                self.use_settings(Arc::new(self.settings.reset()));
                self.transaction().settings_after = self.settings.clone();
                "RESET"
            }
            Statement::Vacuum(tables) => {
                if self.status() != Status::Idle {
                    bail!(ACTIVE_SQL_TRANSACTION, "VACUUM cannot run inside a transaction block");
                }
                self.analyze(tables).await.map(|()| "VACUUM")?
            }
            Statement::Analyze(tables) => self.analyze(tables).await.map(|()| "ANALYZE")?,
            _ => return Err(Error::internal("this statement needs a plan")),
        };
        Ok((command, None))
    }

    pub(super) fn show(&mut self, name: &str) -> Result<(Arc<[Field]>, Batch)> {
        if name == "all" {
            return Err(Error::unsupported("SHOW ALL"));
        }
        let modes = self.transaction().modes;
        let (name, value) = self.settings.show(name, modes)?;
        let field = Field { name, ty: Type::Text, typmod: Typmod::NONE };
        Ok(([field].into(), Batch::new(vec![Column::constant(Type::Text, value.into(), 1)], 1)))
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

    /// The planner reads tables' sizes as it plans, so fresh statistics are fresh plans.
    async fn analyze(&mut self, tables: &[Name]) -> Result<()> {
        let view = self.txn().statement().sql()?;
        let catalog = self.engine.catalogs.get(&view).await?;
        tables.iter().try_for_each(|table| catalog.table(table).map(drop))?;
        self.engine.catalogs.forget();
        Ok(())
    }
}
