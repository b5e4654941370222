//! One client's connection: PostgreSQL's simple and extended protocols, without the wire.

mod cancel;
mod cursor;
mod housekeeping;
mod named;
mod portal;
mod prepared;
mod run;
mod state;
mod tape;
mod transaction;
mod utility;

use std::{sync::Arc, time::Duration};

pub use cancel::Canceller;
use deadpan_types::{Context, Error, Result, SqlState, Type, Value, bail};
pub use named::Named;
pub use portal::{Format, Formats, Portal, Prepared, Script, Step, Tag};
pub use state::SessionState;
pub use transaction::Status;
use transaction::Transaction;

use crate::{
    Notice, Severity,
    catalog::Viewpoint,
    engine::{FunctionEnvironment, Shared},
    error::{IntoSql, in_characters, parse},
    settings::{REPORTED, Settings},
};

/// Dropping a session rolls its transaction back.
pub struct Session {
    /// Those of the protocol and of PREPARE.
    pub statements: Named<Prepared>,
    /// Those of the protocol and of DECLARE.
    pub portals: Named<Portal>,
    engine: Arc<Shared>,
    context: Context,
    viewpoint: Viewpoint,
    settings: Arc<Settings>,
    state: Arc<SessionState>,
    /// What the client was last told.
    reported_settings: Option<Arc<Settings>>,
    transaction: Option<Transaction>,
    /// How many transactions have ended. It names the present one.
    transaction_number: u64,
    notices: Vec<Notice>,
    canceller: Canceller,
}

impl Session {
    pub(crate) fn new(engine: Arc<Shared>, user: &str, database: &str) -> Session {
        let canceller = Canceller::default();
        let settings = Settings::new(
            &engine,
            user,
            database,
            engine.backends.enter(database, canceller.clone()),
        );
        Session {
            statements: Named::new(
                "prepared statement",
                SqlState::INVALID_SQL_STATEMENT_NAME,
                SqlState::DUPLICATE_PREPARED_STATEMENT,
            ),
            portals: Named::new(
                "cursor",
                SqlState::INVALID_CURSOR_NAME,
                SqlState::DUPLICATE_CURSOR,
            ),
            context: Context::new(Arc::new(FunctionEnvironment(engine.environment.clone()))),
            state: Arc::new(SessionState::new(engine.kv.owner())),
            engine,
            viewpoint: Viewpoint::default(),
            settings: Arc::new(settings),

            reported_settings: None,
            transaction: None,
            transaction_number: 0,
            notices: Vec::new(),
            canceller,
        }
    }

    /// Sets a start-up parameter, which is also what RESET returns to.
    pub fn configure(&mut self, name: &str, value: &str) -> Result<()> {
        let mut settings = Settings::clone(&self.settings);
        settings.set(name, value)?;
        self.use_settings(Arc::new(settings.made_initial()));
        Ok(())
    }

    /// Parses a simple query.
    pub async fn script(&mut self, sql: &str) -> Result<Script> {
        self.engine.kv.wake();
        self.sweep().await;
        let text = if sql.is_ascii() { String::new() } else { sql.into() };
        let script =
            parse(sql).map(|statements| Script { statements: statements.into_iter(), text });
        self.checked(script).await
    }

    /// Plans a script's next statement. The last commits an implicit transaction before it is done.
    pub async fn next_statement(&mut self, script: &mut Script) -> Result<Option<Portal>> {
        let Some(statement) = script.statements.next() else { return Ok(None) };
        let portal = async {
            let (prepared, view) = self.plan(Some(statement.sql()?), None).await?;
            let mut portal = self.new_portal(prepared, Arc::default());
            (portal.view, portal.sync_follows) = (view, script.is_empty());
            Ok(Some(portal))
        };
        let portal = portal.await.map_err(|error| in_characters(error, &script.text));
        self.checked(portal).await
    }

    /// Parse. `None`, or a list that is too short, leaves a parameter's type to inference.
    pub async fn prepare(&mut self, sql: &str, parameters: &[Option<Type>]) -> Result<Prepared> {
        self.engine.kv.wake();
        self.sweep().await;
        let prepared = async {
            let mut statements = parse(sql)?;
            if statements.len() > 1 {
                bail!(SYNTAX_ERROR, "cannot insert multiple commands into a prepared statement");
            }
            let parameters = parameters.iter().map(|ty| ty.unwrap_or(Type::Unknown)).collect();
            let planned = self.plan(statements.pop().transpose().sql()?, Some(parameters)).await;
            Ok(planned.map_err(|error| in_characters(error, sql))?.0)
        };
        let prepared = prepared.await;
        self.checked(prepared).await
    }

    /// Brings [`Session::context`] up to date for reading arguments, if they can name anything in
    /// the catalog.
    pub async fn before_arguments(&mut self, prepared: &Prepared) -> Result<()> {
        let is_name =
            |ty: &Type| matches!(ty.base(), Type::Enum(_)) || ty.base().name().starts_with("reg");
        if !prepared.parameters().iter().any(is_name) {
            return Ok(());
        }
        let loaded = Box::pin(async {
            self.admit(prepared.statement())?;
            let view = self.txn().statement().sql()?;
            self.catalog(&view).await.map(drop)
        })
        .await;
        self.checked(loaded).await
    }

    /// Bind. Each argument is NULL or has its parameter's type.
    pub async fn bind(&mut self, prepared: &Prepared, arguments: Vec<Value>) -> Result<Portal> {
        let portal = self.admit(prepared.statement()).and_then(|()| {
            let (given, wanted) = (arguments.len(), prepared.parameters().len());
            if given != wanted {
                bail!(
                    PROTOCOL_VIOLATION,
                    "{given} parameters given, but the statement requires {wanted}"
                );
            }
            Ok(self.new_portal(prepared.clone(), arguments.into()))
        });
        self.checked(portal).await
    }

    /// Says, before the first step, that Sync will come straight after the portal has run to its
    /// end. An implicit transaction then commits with it, and is retried if it fails to serialize.
    pub fn sync_follows(&mut self, portal: &mut Portal) {
        portal.sync_follows = true;
    }

    /// Execute: runs until there is something to hand over, of at most `max_rows` rows.
    pub async fn step(&mut self, portal: &mut Portal, max_rows: usize) -> Result<Step> {
        let step = self.advance(portal, max_rows.max(1)).await;
        self.checked_portal(portal, step).await
    }

    /// After [`Step::CopyIn`]: any chunk of the data, cut anywhere.
    pub async fn copy_data(&mut self, portal: &mut Portal, data: &[u8]) -> Result<()> {
        let result = self.feed(portal, data).await;
        self.checked_portal(portal, result).await
    }

    /// Sync, or the end of a simple query: commits an implicit transaction, if one is open.
    pub async fn sync(&mut self) -> Result<()> {
        if self.status() != Status::Idle {
            return Ok(());
        }
        let committed = if self.transaction.is_some() { self.commit().await } else { Ok(()) };
        // Such as the one that ended the transaction, and so was on loan then.
        self.portals.retain(|portal| portal.holds);
        committed
    }

    /// Notices since the last call. They come before the step or error that came with them.
    pub fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.notices)
    }

    /// For ParameterStatus: all reported settings on the first call, then those that changed.
    pub fn take_parameter_changes(&mut self) -> Vec<(&'static str, String)> {
        if self.reported_settings.as_ref().is_some_and(|old| Arc::ptr_eq(old, &self.settings)) {
            return Vec::new();
        }
        let old = self.reported_settings.replace(self.settings.clone());
        let values = REPORTED.into_iter().map(|name| (name, self.settings.get(name)));
        values
            .filter(|(name, value)| old.as_ref().is_none_or(|old| old.get(name) != *value))
            .collect()
    }

    /// How long the client may now stay silent. After that, send 25P03 and drop the session.
    pub fn idle_timeout(&self) -> Option<Duration> {
        self.settings.idle_timeout.filter(|_| self.status() != Status::Idle)
    }

    /// The session's number, as `pg_backend_pid()` gives it.
    pub fn backend(&self) -> u32 {
        self.settings.backend
    }

    pub fn canceller(&self) -> Canceller {
        self.canceller.clone()
    }

    /// What values are read from and written to text with.
    pub fn context(&self) -> &Context {
        &self.context
    }

    async fn checked<T>(&mut self, result: Result<T>) -> Result<T> {
        if result.is_err() {
            Box::pin(self.fail()).await;
        }
        result.map_err(|error| error.with_type_names(&*self.context.names))
    }

    async fn checked_portal<T>(&mut self, portal: &mut Portal, result: Result<T>) -> Result<T> {
        if result.is_err() {
            portal.abandon();
        }
        self.checked(result).await
    }

    fn use_settings(&mut self, settings: Arc<Settings>) {
        if !Arc::ptr_eq(&self.settings, &settings) {
            self.context.time_zone = settings.time_zone.clone();
            self.settings = settings;
        }
    }

    fn notify(&mut self, notice: Notice) {
        let hidden = match self.settings.get("client_min_messages").as_str() {
            "error" => true,
            "warning" => notice.severity == Severity::Notice,
            _ => false,
        };
        if !hidden {
            self.notices.push(notice);
        }
    }

    fn warn(&mut self, warning: &Error) {
        self.notify(Notice::new(Severity::Warning, warning));
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.engine.backends.leave(self.settings.backend);
    }
}
