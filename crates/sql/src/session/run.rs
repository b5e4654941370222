//! Plans statements and drives them, restarting those that meet a concurrent change.

use std::{future::poll_fn, sync::Arc};

use deadpan_kv::View;
use deadpan_syntax::ast::{Statement, Utility};
use deadpan_types::{Batch, Error, Result, SqlState, Type, bail, error};
use futures_lite::StreamExt;

use super::{
    Portal, Prepared, Session, Status, Step, Tag, cursor,
    portal::{PreparedStatement, Stage},
};
use crate::{
    error::{IntoSql, is_conflict, is_transient},
    exec::{BATCH_BYTES, Event, Run},
    plan::{Action, compile},
};

/// How often a one-statement transaction is retried before its client hears of the failure.
const MAX_RETRIES: u32 = 50;

impl Session {
    /// Also returns the view that the statement was planned on.
    pub(super) async fn plan(
        &mut self,
        statement: Option<Statement>,
        parameters: Option<Vec<Type>>,
    ) -> Result<(Prepared, Option<View>)> {
        self.admit(statement.as_ref())?;
        let (parameters, fields, compiled, view) = match &statement {
            Some(statement) if statement.is_planned() => {
                let view = self.txn().statement().sql()?;
                let catalog = self.catalog(&view).await?;
                let compiled =
                    compile(statement, parameters.as_deref(), &catalog, &view, &self.context)
                        .await?;
                (
                    compiled.parameters.clone(),
                    compiled.fields.clone(),
                    Some(Arc::new(compiled)),
                    Some(view),
                )
            }
            Some(Statement::Utility(Utility::Declare(declare))) => {
                let query = Some(Statement::Query(declare.query.clone()));
                let parameters = match parameters {
                    None => Vec::new(),
                    given => Box::pin(self.plan(query, given)).await?.0.parameters().into(),
                };
                (parameters, None, None, None)
            }
            Some(Statement::Utility(utility)) => {
                (parameters.unwrap_or_default(), self.columns_of(utility)?, None, None)
            }
            _ => (parameters.unwrap_or_default(), None, None, None),
        };
        let prepared =
            PreparedStatement { statement, parameters, fields, compiled: compiled.into() };
        Ok((Prepared(Arc::new(prepared)), view))
    }

    pub(super) async fn advance(&mut self, portal: &mut Portal, max_rows: usize) -> Result<Step> {
        self.check_alive(portal)?;
        if matches!(portal.stage, Stage::Bound) {
            self.engine.kv.wake();
            self.canceller.reset();
            let Some(statement) = portal.prepared.statement() else { return Ok(Step::Empty) };
            self.admit(Some(statement))?;
            self.transaction().statements += 1;
            if matches!(statement, Statement::SetConstraints(_)) && self.is_alone(portal) {
                let message = "SET CONSTRAINTS can only be used in transaction blocks";
                self.warn(&Error::new(SqlState::NO_ACTIVE_SQL_TRANSACTION, message));
            }
            if statement.is_planned() {
                portal.stage = Stage::Starting;
            } else {
                Box::pin(self.utility(portal)).await?;
            }
        }
        if matches!(portal.stage, Stage::Fetching(_) | Stage::Stored(_)) {
            return Box::pin(self.advance_cursor(portal, max_rows)).await;
        }
        if let Some(rows) = portal.unsent.take() {
            return Ok(portal.hand_over(rows, max_rows));
        }
        if let Some(inbox) = portal.inbox.take() {
            inbox.lock().ended = true;
        }
        loop {
            return Ok(match self.next_event(portal).await? {
                Some(Event::Rows(rows)) => portal.hand_over(rows, max_rows),
                Some(Event::CopyIn { columns, binary, inbox }) => {
                    portal.inbox = Some(inbox);
                    Step::CopyIn { columns, binary }
                }
                Some(Event::CopyOut { columns, binary }) => Step::CopyOut { columns, binary },
                Some(Event::CopyData { data, ends }) => Step::CopyData { data, ends },
                Some(Event::Notice(notice)) => {
                    self.notify(notice);
                    continue;
                }
                Some(Event::Uncounted(command)) => {
                    portal.tag = Tag { command, rows: None };
                    continue;
                }
                Some(Event::AwaitingData | Event::Complete(_)) => continue,
                None => {
                    portal.position += u64::from(matches!(portal.stage, Stage::Running(_)));
                    (portal.stage, portal.timeout) = (Stage::Finished, None);
                    Step::Done(portal.tag)
                }
            });
        }
    }

    async fn advance_cursor(&mut self, portal: &mut Portal, max_rows: usize) -> Result<Step> {
        let rows = match &mut portal.stage {
            Stage::Fetching(fetching) => self.fetch(fetching, max_rows).await?,
            Stage::Stored(tape) => {
                cursor::step(tape, &mut portal.position, max_rows, false).await?
            }
            _ => None,
        };
        let Some(rows) = rows else { return Ok(Step::Done(portal.tag)) };
        portal.tag.rows = portal.tag.rows.map(|count| count + rows.len() as u64);
        Ok(Step::Rows(rows))
    }

    /// Gathers COPY data, and lets the statement at it when there is enough.
    pub(super) async fn feed(&mut self, portal: &mut Portal, data: &[u8]) -> Result<()> {
        self.check_alive(portal)?;
        for chunk in data.chunks(BATCH_BYTES) {
            let Some(inbox) = &portal.inbox else {
                bail!(PROTOCOL_VIOLATION, "no COPY is waiting for data")
            };
            let is_enough = {
                let mut inbox = inbox.lock();
                inbox.data.extend_from_slice(chunk);
                inbox.data.len() >= inbox.wanted
            };
            if is_enough {
                Box::pin(self.next_event(portal)).await?;
            }
        }
        Ok(())
    }

    fn check_alive(&self, portal: &Portal) -> Result<()> {
        match portal.transaction {
            Some(number) if number != self.transaction_number => {
                bail!(INVALID_CURSOR_NAME, "portal does not exist: its transaction has ended")
            }
            _ if matches!(portal.stage, Stage::Failed) => {
                bail!(OBJECT_NOT_IN_PREREQUISITE_STATE, "portal cannot be run after an error")
            }
            Some(_) => self.check_not_failed(portal.prepared.statement()),
            None => Ok(()),
        }
    }

    /// The statement's next event, after as many attempts as it takes.
    pub(super) async fn next_event(&mut self, portal: &mut Portal) -> Result<Option<Event>> {
        if portal.timeout.is_none() && portal.transaction.is_some() {
            portal.timeout =
                self.settings.statement_timeout.map(|limit| self.engine.environment.sleep(limit));
        }
        self.state.owner.mark();
        loop {
            match self.attempt(portal).await {
                Err(error) if !portal.seen => {
                    Box::pin(self.recover(portal, error)).await?;
                    // The next attempt takes its locks afresh.
                    self.state.owner.unlock_since_mark();
                    self.state.drawn.lock().begin_statement();
                }
                event => return event,
            }
        }
    }

    async fn attempt(&mut self, portal: &mut Portal) -> Result<Option<Event>> {
        if matches!(portal.stage, Stage::Starting) {
            self.start(portal).await?;
        }
        let Stage::Running(events) = &mut portal.stage else { return Ok(None) };
        let event = match portal.transaction {
            // What has committed cannot be cancelled.
            None => events.try_next().await?,
            Some(_) => {
                let (canceller, timeout) = (&self.canceller, &mut portal.timeout);
                poll_fn(|cx| {
                    canceller.poll(timeout, cx, |cx| events.poll_next(cx).map(Option::transpose))
                })
                .await?
            }
        };
        self.adopt_assignments()?;
        if let Some(Event::Complete(rows)) = event {
            portal.tag.rows = portal.tag.rows.map(|_| rows);
            if portal.sync_follows && self.status() == Status::Idle {
                self.commit_writes().await?;
                self.end_transaction(true);
                portal.transaction = None;
            }
        }
        portal.seen = true;
        Ok(event)
    }

    pub(super) async fn start(&mut self, portal: &mut Portal) -> Result<()> {
        let txn = self.txn();
        let view = match portal.view.take() {
            Some(view) => view,
            None => txn.statement().sql()?,
        };
        let (catalog, prepared) = (self.catalog(&view).await?, &*portal.prepared.0);
        let cached = prepared.compiled.lock().clone();
        let compiled = match (cached, &prepared.statement) {
            (Some(compiled), _) if compiled.suits(&catalog, &view).await? => compiled,
            (_, None) => return Err(Error::internal("an empty statement has no plan")),
            (_, Some(statement)) => {
                let compiled =
                    compile(statement, Some(&prepared.parameters), &catalog, &view, &self.context);
                let compiled = Arc::new(Box::pin(compiled).await?);
                if compiled.fields != prepared.fields {
                    let error =
                        error!(FEATURE_NOT_SUPPORTED, "cached plan must not change result type");
                    return Err(error.with_routine("RevalidateCachedQuery"));
                }
                prepared.compiled.lock().insert(compiled).clone()
            }
        };
        if let Action::Define(definition) = &compiled.action {
            definition.outside_block().map(|command| self.refuse_block(command)).transpose()?;
        }
        let ((command, counts), transaction) = (compiled.command(), self.transaction());
        if transaction.modes.read_only && compiled.writes() {
            let command = if command == "SELECT" { "a locking SELECT" } else { command };
            bail!(READ_ONLY_SQL_TRANSACTION, "cannot execute {command} in a read-only transaction");
        }
        portal.tag = Tag { command, rows: counts.then_some(0) };
        let run = Run {
            modes: transaction.modes,
            engine: self.engine.clone(),
            txn,
            view,
            catalog,
            compiled,
            arguments: portal.arguments.clone(),
            context: self.context.clone(),
            settings: self.settings.clone(),
            session: self.state.clone(),
        };
        portal.stage = Stage::Running(run.start());
        Ok(())
    }

    /// Whether the statement is a whole transaction.
    pub(super) fn is_alone(&mut self, portal: &Portal) -> bool {
        portal.sync_follows && self.status() == Status::Idle && self.transaction().statements == 1
    }

    /// Sets the statement up to run again, or gives the error back.
    async fn recover(&mut self, portal: &mut Portal, mut error: Error) -> Result<()> {
        portal.stage = Stage::Starting;
        if is_conflict(&error)
            && let Some(txn) = &self.transaction().txn
        {
            match txn.restart_statement().sql() {
                Ok(view) => {
                    portal.view = Some(view);
                    return Ok(());
                }
                Err(failure) => error = failure,
            }
        }
        if !self.is_alone(portal) || !is_transient(&error) || portal.retries == MAX_RETRIES {
            return Err(error);
        }
        portal.retries += 1;
        self.roll_back_writes().await
    }
}

impl Portal {
    fn hand_over(&mut self, rows: Batch, max_rows: usize) -> Step {
        if rows.len() >= max_rows {
            // The client pauses here, and the next Execute is timed afresh.
            self.timeout = None;
        }
        self.position += rows.len().min(max_rows) as u64;
        if rows.len() <= max_rows {
            return Step::Rows(rows);
        }
        self.unsent = Some(rows.slice(max_rows..rows.len()));
        Step::Rows(rows.slice(0..max_rows))
    }
}
