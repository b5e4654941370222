//! CREATE, ALTER, DROP, COMMENT and TRUNCATE.
//!
//! Each step saves what it changed, so the next one finds it in the catalog. Steps therefore pass
//! OIDs to one another rather than definitions.

mod alter;
mod column;
mod comment;
mod constraint;
mod create_table;
mod database;
mod enumeration;
mod foreign_key;
mod index;
mod like;
mod naming;
mod options;
mod removal;
mod retype;
mod rows;
mod sequence;
mod temporary;
mod truncate;
mod view;

use std::sync::Arc;

use deadpan_kv::LockMode;
use deadpan_syntax::{
    ast::{self, Definition},
    parse_expression,
};
use deadpan_types::{
    Cast, CastContext, ColumnType, Context, Error, Result, SqlState, Type, Volatility,
};
use futures_lite::future::yield_now;

use super::Run;
use crate::{
    Notice, Severity,
    bind::{Binder, Usage, record},
    catalog::{Catalog, Editor, Oid, Pins, Stored, StoredExpr, Table, TableDefinition},
    error::IntoSql,
    expr::{Expr, Op},
};

struct Definer<'a> {
    /// Its catalog is the one from before the statement.
    statement: &'a Run,
    editor: Editor<'a>,
    notices: Vec<Notice>,
}

/// Returns the notices, and how many rows were loaded if any were to be.
pub async fn define(run: &Run, definition: &Definition) -> Result<(Vec<Notice>, Option<u64>)> {
    use Definition::*;
    let (mut definer, mut rows) = (Definer::new(run), None);
    match definition {
        CreateDatabase { name, options } => definer.create_database(name, options)?,
        SetInDatabase { database, name, value } => {
            definer.set_in_database(database, name.as_deref(), value.as_deref())?;
        }
        DropDatabase { name, if_exists, force } => {
            definer.drop_database(name, *if_exists, *force).await?;
        }
        CreateSchema { name, owner, if_not_exists } => {
            definer.create_schema(name.as_deref(), owner.as_ref(), *if_not_exists)?;
        }
        CreateTable(create) => definer.create_table(create).await?,
        CreateTableAs(create) => rows = definer.create_table_as(create).await?,
        CreateIndex(create) => definer.create_index(create).await?,
        CreateView(create) => definer.create_view(create).await?,
        CreateSequence { relation, options } => definer.create_sequence(relation, options).await?,
        CreateEnum { name, labels } => definer.create_enum(name, labels).await?,
        Alter { kind, name, if_exists, actions } => {
            definer.alter(*kind, name, *if_exists, actions).await?;
        }
        Drop { kind, names, if_exists, cascade, .. } => {
            definer.drop_named(*kind, names, *if_exists, *cascade).await?;
        }
        // Trees stay balanced and hold nothing dead, so there is nothing to rebuild.
        Reindex { kind, name } => definer.require(*kind, name).map(drop)?,
        Clear(what) => definer.clear(*what).await?,
        Comment { on, text } => definer.comment(on, text.clone())?,
        Truncate { names, cascade, restart_identity } => {
            definer.truncate(names, *cascade, *restart_identity).await?;
        }
    }
    definer.editor.finish().await?;
    Ok((definer.notices, rows))
}

impl<'a> Definer<'a> {
    fn new(run: &'a Run) -> Self {
        let editor = Editor::new(&run.engine, &run.txn, run.catalog.clone());
        Definer { statement: run, editor, notices: Vec::new() }
    }

    fn catalog(&self) -> &Catalog {
        &self.editor.catalog
    }

    fn context(&self) -> Context {
        Context { names: self.editor.catalog.clone(), ..self.statement.context.clone() }
    }

    /// What to read rows and evaluate expressions in: it sees the changes so far.
    fn run(&self) -> Run {
        let (catalog, view) = (self.editor.catalog.clone(), self.editor.txn.latest());
        Run { catalog, view, context: self.context(), ..self.statement.clone() }
    }

    fn random(&self) -> u64 {
        self.editor.engine.environment.random()
    }

    fn notify(&mut self, message: String) {
        let notice = Error::new(SqlState::SUCCESSFUL_COMPLETION, message);
        self.notices.push(Notice::new(Severity::Notice, &notice));
    }

    /// With IF EXISTS or IF NOT EXISTS, the error is only a notice.
    fn skip_or_fail(&mut self, skip: bool, mut error: Error) -> Result<()> {
        /// Their notices keep the code.
        const DUPLICATES: [SqlState; 4] = [
            SqlState::DUPLICATE_TABLE,
            SqlState::DUPLICATE_SCHEMA,
            SqlState::DUPLICATE_COLUMN,
            SqlState::DUPLICATE_OBJECT,
        ];
        if !skip {
            return Err(error);
        }
        error.message.push_str(", skipping");
        if !DUPLICATES.contains(&error.code) {
            error.code = SqlState::SUCCESSFUL_COMPLETION;
        }
        self.notices.push(Notice::new(Severity::Notice, &error));
        Ok(())
    }

    fn table(&self, oid: Oid) -> Result<Arc<Table>> {
        self.catalog().table_by_oid(oid).cloned().ok_or_else(vanished)
    }

    /// A copy to change and then save.
    fn draft(&self, table: Oid) -> Result<TableDefinition> {
        self.table(table).map(|table| TableDefinition::clone(&table))
    }

    /// Keeps writers out, and makes them plan again afterwards.
    async fn lock(&self, table: Oid) -> Result<Arc<Table>> {
        // Nearly every step comes this way, and a statement can be cancelled between them.
        yield_now().await;
        let table = self.table(table)?;
        self.editor.txn.lock_table(table.number, LockMode::Exclusive).await.sql()?;
        Ok(table)
    }

    /// Locks the table that the statement is about, which must have no constraint checks waiting.
    async fn take(&self, table: Oid) -> Result<Arc<Table>> {
        let (Run { session, compiled, .. }, table) = (self.statement, self.lock(table).await?);
        session.deferred.lock().require_none_for(self.catalog(), &table, compiled.command().0)?;
        Ok(table)
    }

    fn bind<T>(&self, bind: impl FnOnce(&mut Binder) -> Result<T>) -> Result<T> {
        bind(&mut Binder::new(self.catalog(), &self.context(), None))
    }

    fn column_type(&self, name: &ast::TypeName) -> Result<ColumnType> {
        self.bind(|binder| binder.column_type(name))
    }

    fn stored<T>(&self, text: &str, pins: Pins) -> Stored<T> {
        let Run { settings, context, .. } = self.statement;
        Stored::new(text, &settings.time_zone_text, context.transaction_time, pins)
    }

    /// Binds an expression for the first time.
    fn store_expr(
        &self,
        table: Option<&Arc<Table>>,
        text: &str,
        usage: Usage,
    ) -> Result<(Expr, StoredExpr)> {
        let expr = parse_expression(text).sql()?;
        let (bound, pins) =
            record(self.catalog(), &self.context(), |binder| binder.row_expr(table, &expr, usage))?;
        Ok((bound, self.stored(text, pins)))
    }
}

fn vanished() -> Error {
    Error::internal("an object has vanished from the catalog")
}

/// Whether the expression gives the same for the same row, always.
fn is_immutable(expr: &Expr) -> bool {
    !expr.any(&mut |part| match &part.op {
        // It is declared stable for the sake of those types whose text depends on settings.
        Op::Call(function) if function.name() == "||" && function.result() == Type::Text => {
            let to_text = |arg: &Expr| Cast::find(arg.ty, Type::Text, CastContext::Explicit);
            part.args
                .iter()
                .filter_map(to_text)
                .any(|cast| cast.volatility() != Volatility::Immutable)
        }
        Op::Call(function) => function.volatility() != Volatility::Immutable,
        Op::Cast(cast) => cast.volatility() != Volatility::Immutable,
        Op::Routine(routine) => routine.volatility != Volatility::Immutable,
        _ => false,
    })
}

/// The first item that equals an earlier one.
fn repeated<T: Ord + Copy>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut seen = std::collections::BTreeSet::new();
    items.into_iter().find(|item| !seen.insert(*item))
}
