//! The constraints that a transaction has left to its commit.

use deadpan_syntax::ast::{SetConstraints, Statement};
use deadpan_types::Result;
use futures_lite::StreamExt;

use super::{
    Prepared, Session,
    portal::{PreparedStatement, Stage},
};

impl Session {
    /// Rolls the transaction back if one is broken.
    pub(super) async fn check_deferred(&mut self) -> Result<()> {
        let outcome = self.make_all_immediate().await;
        if outcome.is_err() {
            // The first error is the one to report.
            _ = self.roll_back_writes().await;
        }
        outcome
    }

    async fn make_all_immediate(&mut self) -> Result<()> {
        let all = SetConstraints { names: Vec::new(), deferred: false };
        let prepared = PreparedStatement {
            statement: Some(Statement::SetConstraints(all)),
            parameters: Vec::new(),
            fields: None,
            compiled: None.into(),
        };
        let mut portal = self.new_portal(Prepared(prepared.into()), [].into());
        self.start(&mut portal).await?;
        if let Stage::Running(events) = &mut portal.stage {
            self.cancellable(events.try_next()).await??;
        }
        Ok(())
    }
}
