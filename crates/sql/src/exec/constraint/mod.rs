//! Constraints that relate a row to others: foreign keys, and unique keys that can be deferred.
//!
//! Writes leave tasks, each a constraint with the keys to look into. They are carried out when the
//! statement ends, a batch of keys at a time, and an action leaves tasks for the next round. A
//! check asks only about the present ("has this key children and no parent?"), so a deferred one
//! needs no history.
//!
//! # Concurrency
//! Tasks read the newest commits, whatever the isolation level, and rely on locks. A check that
//! finds a parent shares the lock on its key's presence, which a write that removes the key must
//! have alone. Updates of the parent's other columns need no such lock.

mod action;
mod backlog;
mod check;
mod deferred;
mod link;
mod watcher;

use std::sync::Arc;

use backlog::Backlog;
pub use check::validate;
use deadpan_types::{Batch, Error, Result, bail, key::Keys, key::SortOrder};
pub use deferred::{Deferred, set_constraints};
pub use watcher::{Watcher, lock_parents};

use super::{Env, key_table::KeyTable, subset};
use crate::catalog::{Catalog, Constraint, Deferral, Oid, Table};

/// Updates of keys can cascade in a circle. Deletes come to an end with the rows.
const MAX_CASCADED_UPDATES: usize = 10_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Duty {
    /// Children were given these keys.
    FindParents,
    /// Parents gave these keys up, under NO ACTION.
    FindNoOrphans,
    /// The same under RESTRICT, where it does not help that another parent has taken the key.
    FindNoChildren,
    /// Parents with these keys were deleted, and their children must follow.
    FollowDelete,
    /// Parents' old keys, each with the new key after it.
    FollowUpdate,
    /// Rows were given these keys in a deferrable index.
    FindNoDuplicates,
}

#[derive(Clone)]
struct Task {
    constraint: Oid,
    duty: Duty,
    keys: Backlog,
}

/// Tasks in the order in which they arose.
#[derive(Clone, Default)]
pub struct Agenda(Vec<Task>);

impl Agenda {
    fn keys(&mut self, constraint: Oid, duty: Duty) -> &mut Backlog {
        let known =
            self.0.iter().position(|task| (task.constraint, task.duty) == (constraint, duty));
        match known {
            Some(at) => &mut self.0[at].keys,
            None => &mut self.0.push_mut(Task { constraint, duty, keys: Backlog::default() }).keys,
        }
    }

    async fn add(&mut self, env: Env<'_, '_>, task: Task) -> Result<()> {
        // The keys of one such task change all at once, which those of two updates did not.
        if task.duty == Duty::FollowUpdate {
            self.0.push(task);
            return Ok(());
        }
        self.keys(task.constraint, task.duty).append(&env.engine.kv, task.keys).await
    }
}

impl Task {
    /// The constraint and its table, unless it has been dropped.
    fn resolve<'a>(&self, catalog: &'a Catalog) -> Option<(&'a Arc<Table>, Constraint<'a>)> {
        let table = catalog.table_of(self.constraint)?;
        Some((table, table.constraints().find(|known| known.oid() == self.constraint)?))
    }
}

/// Ends a statement's writes: carries out their tasks, but for those that are deferred.
pub async fn settle(env: Env<'_, '_>) -> Result<()> {
    if env.state.changes.agendas.lock().is_empty() { Ok(()) } else { Box::pin(work(env)).await }
}

async fn work(env: Env<'_, '_>) -> Result<()> {
    // A copy, since the statement may yet fail and run again.
    let mut deferred = env.session.deferred.lock().clone();
    let (mut actions, mut updates) = (action::Actions::default(), 0);
    loop {
        let (mut round, left) =
            (Agenda::default(), std::mem::take(&mut *env.state.changes.agendas.lock()));
        if left.is_empty() {
            *env.session.deferred.lock() = deferred;
            return Ok(());
        }
        for task in left.into_iter().flat_map(|agenda| agenda.0) {
            round.add(env, task).await?;
        }
        for task in round.0 {
            updates += usize::from(task.duty == Duty::FollowUpdate);
            if updates > MAX_CASCADED_UPDATES {
                bail!(
                    STATEMENT_TOO_COMPLEX,
                    "updates cascade more than {MAX_CASCADED_UPDATES} times"
                );
            }
            match task.duty {
                Duty::FollowDelete | Duty::FollowUpdate => actions.follow(env, &task).await?,
                _ if deferred.defers(&env.catalog, &task) => {
                    deferred.pending.add(env, task).await?
                }
                duty => check::check(env, &task, duty).await?,
            }
        }
    }
}

fn deferral(constraint: Constraint) -> Deferral {
    match constraint {
        Constraint::Key(_, key) => key.deferral,
        Constraint::Foreign(key) => key.deferral,
        Constraint::Check(_) => Deferral::NotDeferrable,
    }
}

/// Names the table whose constraint was broken.
pub fn violation(env: Env, table: &Table, error: Error) -> Error {
    let error = error.with_table(&table.name);
    match env.catalog.schema(table.parent) {
        Some(schema) => error.with_schema(&schema.name),
        None => error,
    }
}

fn select(rows: &Batch, columns: impl IntoIterator<Item = usize>) -> Batch {
    Batch::new(columns.into_iter().map(|at| rows.column(at).clone()).collect(), rows.len())
}

/// Bytes for each row, which are the same where the rows are not distinct.
fn identities(rows: &Batch) -> Keys {
    let columns: Vec<_> = rows.columns().iter().map(|column| (column, SortOrder::ASC)).collect();
    let mut keys = Keys::default();
    keys.extend(&[], &columns, rows.len());
    keys
}

fn count_nulls(rows: &Batch, row: usize) -> usize {
    rows.columns().iter().filter(|column| column.is_null(row)).count()
}

/// The first of each value among the rows that matter.
fn distinct(values: Batch, matters: impl Fn(&Batch, usize) -> bool) -> Batch {
    let (keys, mut seen, mut rows) =
        (identities(&values), KeyTable::default(), (0..values.len() as u32).collect::<Vec<_>>());
    rows.retain(|&row| matters(&values, row as usize) && seen.insert(keys.get(row as usize)).1);
    subset(values, &rows)
}
