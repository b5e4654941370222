//! A whole statement, as a stream of events for its session.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use async_fn_stream::{TryStreamEmitter, try_fn_stream};
use bytes::Bytes;
use deadpan_kv::LockMode;
use deadpan_syntax::MAX_DEPTH;
use deadpan_types::{Batch, Column, Error, Result, Type, ValueRef};
use futures_lite::{Stream, StreamExt};
use parking_lot::Mutex;

use super::{BATCH_BYTES, Demand, Env, Rows, Run, State, change, define, spool::Spool, write};
use crate::{
    Notice,
    catalog::Table,
    copy::{Format, Parser},
    error::IntoSql,
    logical::NewRow,
    plan::{Action, Plan},
    stack,
};

pub enum Event {
    Rows(Batch),
    Notice(Notice),
    CopyIn {
        columns: usize,
        inbox: Arc<Mutex<Inbox>>,
    },
    /// Resume once the inbox holds as much as it wants, or has ended.
    AwaitingData,
    CopyOut {
        columns: usize,
    },
    CopyData {
        data: Bytes,
        ends: Vec<usize>,
    },
    /// All reads and writes are done, for this many rows. Only held-back rows may follow.
    Complete(u64),
}

/// COPY data on its way from the client.
pub struct Inbox {
    pub data: Vec<u8>,
    pub wanted: usize,
    pub ended: bool,
}

pub struct Events {
    stream: Pin<Box<dyn Stream<Item = Result<Event>> + Send>>,
    levels: usize,
}

impl Stream for Events {
    type Item = Result<Event>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Option<Self::Item>> {
        stack::with_room(self.levels, || self.stream.poll_next(cx))
    }
}

type Emitter = TryStreamEmitter<Event, Error>;

impl Run {
    pub fn start(self) -> Events {
        // Definitions bind their checks as they run.
        let defines = matches!(self.compiled.action, Action::Define(_));
        let levels = if defines { MAX_DEPTH } else { self.compiled.levels };
        let events = try_fn_stream(|out| async move {
            let state = State { run: &self, subqueries: Mutex::default(), work: 0.into() };
            let env = Env { state: &state, outer: &[] };
            match &self.compiled.action {
                Action::Query(plan) if !self.compiled.locks_rows => {
                    let count = emit_rows(env.open(plan, Demand::ALL), &out).await?;
                    out.emit(Event::Complete(count)).await;
                    Ok(())
                }
                // The rest are boxed, so that a plain query's future stays small.
                Action::Query(plan) => Box::pin(locking_query(env, plan, &out)).await,
                Action::Change(plan) => {
                    Box::pin(async {
                        let mut returned = Spool::new(env);
                        let count = change::change(env, plan, &mut returned).await?;
                        release(returned, count, &out).await
                    })
                    .await
                }
                other => Box::pin(other_action(env, other, &out)).await,
            }
        });
        Events { stream: Box::pin(events.fuse()), levels }
    }
}

async fn other_action<'a>(env: Env<'a, '_>, action: &'a Action<Plan>, out: &Emitter) -> Result<()> {
    let mut count = 0;
    match action {
        Action::CopyFrom { table, columns, row, format } => {
            count = copy_from(env, table, columns, row, format, out).await?;
        }
        Action::CopyTo { query, names, format } => {
            count = copy_to(env, query, names, format, out).await?
        }
        Action::Define(definition) => {
            for notice in define::define(env, definition).await? {
                out.emit(Event::Notice(notice)).await;
            }
        }
        Action::Explained(lines) => {
            let column =
                Column::from_values(Type::Text, lines.iter().map(|line| ValueRef::Text(line)));
            out.emit(Event::Rows(Batch::new(vec![column], lines.len()))).await;
        }
        Action::Query(_) | Action::Change(_) => unreachable!("handled by the caller"),
    }
    out.emit(Event::Complete(count)).await;
    Ok(())
}

async fn emit_rows(mut rows: Rows<'_>, out: &Emitter) -> Result<u64> {
    let mut count = 0;
    while let Some(batch) = rows.try_next().await? {
        count += batch.len() as u64;
        out.emit(Event::Rows(batch)).await;
    }
    Ok(count)
}

/// A conflict restarts the statement, so no row may leave before all are locked.
async fn locking_query<'a>(env: Env<'a, '_>, plan: &'a Plan, out: &Emitter) -> Result<()> {
    let (mut rows, mut held, mut count) = (env.open(plan, Demand::ALL), Spool::new(env), 0);
    while let Some(batch) = rows.try_next().await? {
        count += batch.len() as u64;
        held.push(batch).await?;
    }
    drop(rows);
    release(held, count, out).await
}

async fn release(mut held: Spool<'_, '_>, count: u64, out: &Emitter) -> Result<()> {
    out.emit(Event::Complete(count)).await;
    emit_rows(held.drain(), out).await.map(drop)
}

async fn copy_from(
    env: Env<'_, '_>,
    table: &Table,
    columns: &[usize],
    row: &NewRow,
    format: &Format,
    out: &Emitter,
) -> Result<u64> {
    // Data cannot be asked for twice, so a changed table must show itself first.
    env.txn.lock_table(table.number, LockMode::Shared).await.sql()?;
    let inbox = Arc::new(Mutex::new(Inbox { data: Vec::new(), wanted: BATCH_BYTES, ended: false }));
    out.emit(Event::CopyIn { columns: columns.len(), inbox: inbox.clone() }).await;
    let (mut parser, mut count) = (Parser::new(format, table, columns, &env.context), 0);
    loop {
        let (mut data, ended) = {
            let mut inbox = inbox.lock();
            (std::mem::take(&mut inbox.data), inbox.ended)
        };
        let mut rest = &data[..];
        while let Some(source) = parser.next_batch(&mut rest, ended)? {
            let rows = write::new_rows(env, table, row, &source).await?;
            write::insert(env, table, &rows).await?;
            count += rows.len() as u64;
            env.pause(rows.len()).await;
        }
        if ended {
            return Ok(count);
        }
        data.drain(..data.len() - rest.len());
        // Doubling keeps the rescanning of one long line linear.
        *inbox.lock() = Inbox { wanted: BATCH_BYTES.max(2 * data.len()), data, ended };
        out.emit(Event::AwaitingData).await;
    }
}

async fn copy_to<'a>(
    env: Env<'a, '_>,
    query: &'a Plan,
    names: &[String],
    format: &Format,
    out: &Emitter,
) -> Result<u64> {
    out.emit(Event::CopyOut { columns: names.len() }).await;
    let emit = |batch: &Batch| {
        let (data, ends) = format.write(batch, &env.context);
        out.emit(Event::CopyData { data: data.into(), ends })
    };
    if format.header {
        let names = names.iter().map(|name| Column::constant(Type::Text, name.as_str().into(), 1));
        let header = Batch::new(names.collect(), 1);
        emit(&header).await;
    }
    let (mut rows, mut count) = (env.open(query, Demand::ALL), 0);
    while let Some(batch) = rows.try_next().await? {
        count += batch.len() as u64;
        emit(&batch).await;
    }
    Ok(count)
}
