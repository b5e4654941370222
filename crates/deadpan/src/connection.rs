use std::{
    io::{self, Read, Write},
    ops::{Deref, DerefMut},
};

use deadpan_sql::{Canceller, Field, Portal, Prepared, Session, Status, Step};
use deadpan_types::{Error, Result, Type, bail, error};
use futures_lite::future::block_on;

use crate::{
    Handler, Row, ToSql, convert,
    handler::{CopyFrom, CopyTo},
};

/// A session, with its own settings and transaction. Dropping it rolls that back.
///
/// Outside a transaction, each call is one of its own.
pub struct Connection {
    session: Session,
}

/// A statement that is planned once. Any connection to the same database can run it.
#[derive(Clone)]
pub struct Statement(Prepared);

impl Statement {
    pub fn parameters(&self) -> &[Type] {
        self.0.parameters()
    }

    pub fn columns(&self) -> &[Field] {
        self.0.columns().map_or(&[], |fields| fields)
    }
}

/// SQL text, or a [`Statement`].
pub trait ToStatement {
    fn to_statement(&self, connection: &mut Connection) -> Result<Statement>;
}

impl ToStatement for Statement {
    fn to_statement(&self, _: &mut Connection) -> Result<Statement> {
        Ok(self.clone())
    }
}

impl<T: AsRef<str> + ?Sized> ToStatement for T {
    fn to_statement(&self, connection: &mut Connection) -> Result<Statement> {
        connection.prepare(self.as_ref())
    }
}

impl Connection {
    pub(crate) fn new(session: Session) -> Connection {
        Connection { session }
    }

    /// Runs any number of statements that have no parameters, and discards their rows.
    pub fn run(&mut self, sql: &str) -> Result<()> {
        self.run_with(sql, &mut ())
    }

    /// Like [`run`](Self::run), but passes everything that the statements produce to `handler`.
    pub fn run_with(&mut self, sql: &str, handler: &mut impl Handler) -> Result<()> {
        self.request(async |session| {
            let mut script = session.script(sql).await?;
            while let Some(portal) = session.next_statement(&mut script).await? {
                drive(session, portal, handler).await?;
            }
            Ok(())
        })
    }

    /// Plans one statement, whose parameters are `$1`, `$2` and so on.
    pub fn prepare(&mut self, sql: &str) -> Result<Statement> {
        self.request(async |session| session.prepare(sql, &[]).await.map(Statement))
    }

    /// Runs one statement, and returns how many rows it changed or gave.
    pub fn execute(
        &mut self,
        statement: &(impl ToStatement + ?Sized),
        arguments: &[&dyn ToSql],
    ) -> Result<u64> {
        self.execute_with(statement, arguments, &mut ())
    }

    /// Like [`execute`](Self::execute), but passes everything that the statement produces to `handler`.
    pub fn execute_with(
        &mut self,
        statement: &(impl ToStatement + ?Sized),
        arguments: &[&dyn ToSql],
        handler: &mut impl Handler,
    ) -> Result<u64> {
        let Statement(prepared) = statement.to_statement(self)?;
        self.request(async |session| {
            let (given, types) = (arguments.len(), prepared.parameters());
            if given != types.len() {
                bail!(SYNTAX_ERROR, "{given} arguments were given for {} parameters", types.len());
            }
            session.before_arguments(&prepared).await?;
            let values = arguments
                .iter()
                .zip(types)
                .map(|(given, ty)| convert::argument(*given, *ty, session.context()));
            let values = values.collect::<Result<_>>()?;
            let mut portal = session.bind(&prepared, values).await?;
            session.sync_follows(&mut portal);
            drive(session, portal, handler).await
        })
    }

    /// Runs one statement, and returns all its rows.
    pub fn query(
        &mut self,
        statement: &(impl ToStatement + ?Sized),
        arguments: &[&dyn ToSql],
    ) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        self.execute_with(statement, arguments, &mut rows)?;
        Ok(rows)
    }

    /// Runs one statement, and then fails unless it gave exactly one row.
    pub fn query_one(
        &mut self,
        statement: &(impl ToStatement + ?Sized),
        arguments: &[&dyn ToSql],
    ) -> Result<Row> {
        let [row] = self.query(statement, arguments)?.try_into().map_err(|rows: Vec<Row>| {
            error!(CARDINALITY_VIOLATION, "the statement gave {} rows instead of one", rows.len())
        })?;
        Ok(row)
    }

    /// Runs `COPY ... FROM STDIN` on `data`, and returns the number of rows. It loads all or none.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let (state, store) = (folder.path().join("state"), folder.path().join("store"));
    /// # let database = deadpan::Database::open(&deadpan::Options { state, store, ..Default::default() })?;
    /// # let mut connection = database.connect();
    /// connection.run("CREATE TABLE wards (id int PRIMARY KEY, name text)")?;
    /// let csv = "1,oncology\n2,maternity\n";
    /// assert_eq!(connection.copy_in("COPY wards FROM STDIN (FORMAT csv)", csv.as_bytes())?, 2);
    ///
    /// let mut text = Vec::new();
    /// connection.copy_out("COPY wards TO STDOUT", &mut text)?;
    /// assert_eq!(text, b"1\toncology\n2\tmaternity\n");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn copy_in(&mut self, sql: &str, data: impl Read) -> Result<u64> {
        self.execute_with(sql, &[], &mut CopyFrom(data))
    }

    /// Runs `COPY ... TO STDOUT` into `out`, and returns the number of rows.
    pub fn copy_out(&mut self, sql: &str, out: impl Write) -> Result<u64> {
        self.execute_with(sql, &[], &mut CopyTo(out))
    }

    /// Begins a transaction, which rolls back unless it is committed. Run it again if it fails with
    /// [`SERIALIZATION_FAILURE`](crate::SqlState::SERIALIZATION_FAILURE) or
    /// [`DEADLOCK_DETECTED`](crate::SqlState::DEADLOCK_DETECTED).
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let (state, store) = (folder.path().join("state"), folder.path().join("store"));
    /// # let database = deadpan::Database::open(&deadpan::Options { state, store, ..Default::default() })?;
    /// # let mut connection = database.connect();
    /// connection.run("CREATE TABLE accounts (id int PRIMARY KEY, balance bigint)")?;
    /// connection.run("INSERT INTO accounts VALUES (1, 100), (2, 0)")?;
    /// let add = connection.prepare("UPDATE accounts SET balance = balance + $1 WHERE id = $2")?;
    ///
    /// let mut transfer = connection.transaction()?;
    /// transfer.execute(&add, &[&-30, &1])?;
    /// transfer.execute(&add, &[&30, &2])?;
    /// transfer.commit()?;
    ///
    /// let mut abandoned = connection.transaction()?;
    /// abandoned.execute(&add, &[&1000, &2])?;
    /// drop(abandoned);
    ///
    /// let row = connection.query_one("SELECT balance FROM accounts WHERE id = 2", &[])?;
    /// assert_eq!(row.get::<i64>(0)?, 30);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn transaction(&mut self) -> Result<Transaction<'_>> {
        if self.status() != Status::Idle {
            bail!(
                ACTIVE_SQL_TRANSACTION,
                "there is already a transaction in progress; use SAVEPOINT to nest"
            );
        }
        self.run("BEGIN")?;
        Ok(Transaction(self))
    }

    pub fn status(&self) -> Status {
        self.session.status()
    }

    /// A handle with which another thread can stop the running statement.
    pub fn canceller(&self) -> Canceller {
        self.session.canceller()
    }

    /// Does `work`, and ends the implicit transaction around it.
    fn request<T>(&mut self, work: impl AsyncFnOnce(&mut Session) -> Result<T>) -> Result<T> {
        let session = &mut self.session;
        block_on(async {
            let outcome = work(session).await;
            if outcome.is_err() {
                session.fail().await;
            }
            let synced = session.sync().await;
            outcome.and_then(|value| synced.map(|()| value))
        })
    }
}

/// Runs a statement to its end, and returns its row count.
async fn drive(
    session: &mut Session,
    mut portal: Portal,
    handler: &mut impl Handler,
) -> Result<u64> {
    let fields = portal.columns().cloned();
    if let Some(fields) = &fields {
        handler.columns(fields).map_err(handler_error)?;
    }
    let fields = fields.unwrap_or_default();
    loop {
        let step = session.step(&mut portal, usize::MAX).await;
        session
            .take_notices()
            .into_iter()
            .try_for_each(|notice| handler.notice(notice))
            .map_err(handler_error)?;
        match step? {
            Step::Rows(batch) => Row::all_of(batch, fields.clone(), session.context().clone())
                .try_for_each(|row| handler.row(row))
                .map_err(handler_error)?,
            Step::CopyIn { .. } => {
                let mut data = Vec::new();
                while handler
                    .copy_in(&mut data)
                    .map(|()| !data.is_empty())
                    .map_err(handler_error)?
                {
                    session.copy_data(&mut portal, &data).await?;
                    data.clear();
                }
            }
            Step::CopyOut { .. } => handler.copy_out(&[]).map_err(handler_error)?,
            Step::CopyData { data, .. } => handler.copy_out(&data).map_err(handler_error)?,
            Step::Done(tag) => {
                return handler.done(tag).map(|()| tag.rows.unwrap_or(0)).map_err(handler_error);
            }
            Step::Empty => return Ok(0),
        }
    }
}

fn handler_error(error: io::Error) -> Error {
    error!(QUERY_CANCELED, "{error}")
}

/// An open transaction. It has all the methods of its [`Connection`].
pub struct Transaction<'a>(&'a mut Connection);

impl Transaction<'_> {
    /// Fails, and rolls back, if any statement in the transaction failed.
    pub fn commit(self) -> Result<()> {
        if self.status() == Status::Failed {
            bail!(
                IN_FAILED_SQL_TRANSACTION,
                "the transaction was rolled back, because a statement in it failed"
            );
        }
        self.0.run("COMMIT")
    }

    pub fn rollback(self) -> Result<()> {
        self.0.run("ROLLBACK")
    }
}

impl Deref for Transaction<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.0
    }
}

impl DerefMut for Transaction<'_> {
    fn deref_mut(&mut self) -> &mut Connection {
        self.0
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        if self.status() != Status::Idle {
            // It fails only if the database has stopped, which the next call reports.
            let _ = self.0.run("ROLLBACK");
        }
    }
}
