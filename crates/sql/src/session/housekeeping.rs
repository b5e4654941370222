//! The statements that a session runs of its own accord: around a commit, and to clear temporary
//! objects.

use std::sync::Arc;

use deadpan_syntax::ast::{Cleared, Definition, SetConstraints, Statement};
use deadpan_types::Result;
use futures_lite::StreamExt;

use super::{
    Prepared, Session,
    portal::{PreparedStatement, Stage},
};
use crate::settings::Settings;

impl Session {
    pub(super) fn has_work_before_commit(&self) -> bool {
        self.state.deferred.lock().has_checks() || self.state.temporaries.acts_on_commit()
    }

    /// Checks deferred constraints, then acts on ON COMMIT. Rolls the transaction back on an error.
    pub(super) async fn before_commit(&mut self) -> Result<()> {
        let outcome = async {
            if self.state.deferred.lock().has_checks() {
                let all = SetConstraints { names: Vec::new(), deferred: false };
                self.run_own(Statement::SetConstraints(all)).await?;
            }
            let has_begun = self.transaction.as_ref().is_some_and(|open| open.txn.is_some());
            if has_begun && self.state.temporaries.acts_on_commit() {
                self.clear_temporary(Cleared::OnCommit).await?;
            }
            Ok(())
        };
        let outcome = outcome.await;
        if outcome.is_err() {
            // The first error is the one to report.
            _ = self.roll_back_writes().await;
        }
        outcome
    }

    pub(super) async fn clear_temporary(&mut self, what: Cleared) -> Result<()> {
        self.run_own(Statement::Define(Definition::Clear(what))).await
    }

    /// Between transactions, drops what other sessions have left behind, if anything.
    pub(super) async fn sweep(&mut self) {
        if self.transaction.is_none() && self.engine.catalogs.temporary_schemas.begin_sweep() {
            Box::pin(self.drop_orphans()).await;
        }
    }

    /// This is not the client's work, so it neither waits for locks nor reports a failure.
    async fn drop_orphans(&mut self) {
        let outcome = async {
            self.admit(None)?;
            let mut impatient = Settings::clone(&self.settings);
            impatient.set("lock_timeout", "1ms")?;
            self.use_settings(Arc::new(impatient));
            self.clear_temporary(Cleared::Orphans).await?;
            self.commit().await
        };
        if outcome.await.is_err() {
            self.fail().await;
            self.engine.catalogs.temporary_schemas.request_sweep();
        }
    }

    async fn run_own(&mut self, statement: Statement) -> Result<()> {
        let prepared = PreparedStatement {
            statement: Some(statement),
            parameters: Vec::new(),
            fields: None,
            compiled: None.into(),
        };
        let mut portal = self.new_portal(Prepared(prepared.into()), [].into());
        Box::pin(self.start(&mut portal)).await?;
        if let Stage::Running(events) = &mut portal.stage {
            self.cancellable(events.try_next()).await??;
        }
        Ok(())
    }
}
