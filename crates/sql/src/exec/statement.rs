//! A whole statement, as a stream of events for its session.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use async_fn_stream::{TryStreamEmitter, try_fn_stream};
use bytes::Bytes;
use deadpan_syntax::MAX_DEPTH;
use deadpan_types::{Batch, Error, Result};
use futures_lite::{Stream, StreamExt};
use parking_lot::Mutex;

use super::{
    Demand, Env, Inbox, Rows, Run, State, change, constraint, copy, define, explain::explain,
    spool::Spool,
};
use crate::{
    Notice,
    plan::{Action, Plan},
    stack,
};

pub enum Event {
    Rows(Batch),
    Notice(Notice),
    CopyIn {
        columns: usize,
        binary: bool,
        inbox: Arc<Mutex<Inbox>>,
    },
    /// Resume once the inbox holds as much as it wants, or has ended.
    AwaitingData,
    CopyOut {
        columns: usize,
        binary: bool,
    },
    CopyData {
        data: Bytes,
        ends: Vec<usize>,
    },
    /// All reads and writes are done, for this many rows. Only what was held back may follow.
    Complete(u64),
    /// The tag of a statement that turns out to count no rows.
    Uncounted(&'static str),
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

pub(super) type Emitter = TryStreamEmitter<Event, Error>;

impl Run {
    pub fn start(self) -> Events {
        // Definitions bind their checks as they run.
        let defines = matches!(self.compiled.action, Action::Define(_));
        let levels = if defines { MAX_DEPTH } else { self.compiled.levels };
        let events = try_fn_stream(|out| async move {
            let state = State::new(&self);
            let env = Env::new(&state);
            match &self.compiled.action {
                action if let Some(explanation) = &self.compiled.explanation => {
                    let lines = Box::pin(explain(env, action, explanation)).await?;
                    out.emit(Event::Complete(0)).await;
                    out.emit(Event::Rows(lines)).await;
                    Ok(())
                }
                Action::Query(plan) if !self.compiled.writes() => {
                    let count = emit_rows(env.open(plan, Demand::ALL), &out).await?;
                    out.emit(Event::Complete(count)).await;
                    Ok(())
                }
                // The rest are boxed, so that a plain query's future stays small.
                action @ (Action::Query(_) | Action::Change(_)) => {
                    Box::pin(async {
                        let mut held = Spool::new(env);
                        let count = hold_result(env, action, &mut held).await?;
                        out.emit(Event::Complete(count)).await;
                        emit_rows(held.drain(), &out).await.map(drop)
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
        Action::CopyFrom(copy) => count = copy::copy_in(env, copy, out).await?,
        Action::CopyTo { source, format } => {
            let mut held = Spool::new(env);
            let rows = match &**source {
                Action::Query(plan) if !env.compiled.writes() => env.open(plan, Demand::ALL),
                _ => hold_result(env, source, &mut held).await.map(|_| held.drain())?,
            };
            count = copy::copy_out(env, rows, format, out).await?;
        }
        Action::SetConstraints(set) => constraint::set_constraints(env, set).await?,
        Action::Define(definition) => {
            let (notices, rows) = define::define(&env, definition).await?;
            // Until the client has seen something, a failed commit can be retried.
            out.emit(Event::Complete(rows.unwrap_or(0))).await;
            for notice in notices {
                out.emit(Event::Notice(notice)).await;
            }
            if rows.is_none() {
                out.emit(Event::Uncounted(definition.tag())).await;
            }
            return Ok(());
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

/// Runs a change or a locking query, and returns its row count. A conflict restarts the statement,
/// so no row may leave before the end.
pub(super) async fn hold_result<'a>(
    env: Env<'a, '_>,
    action: &'a Action<Plan>,
    held: &mut Spool<'_, '_>,
) -> Result<u64> {
    let mut count = 0;
    match action {
        Action::Change(plan) => count = change::change(env, plan, held).await?,
        Action::Query(plan) => {
            let mut rows = env.open(plan, Demand::ALL);
            while let Some(batch) = rows.try_next().await? {
                count += batch.len() as u64;
                held.push(batch).await?;
            }
        }
        _ => unreachable!("nothing else has a result"),
    }
    env.finish_common_changes().await?;
    constraint::settle(env).await?;
    Ok(count)
}
