//! Runs plans as streams of column batches.
//!
//! An operator is an async function that pulls from its inputs and emits batches. Stopping a
//! statement is dropping its stream, so operators need only [`Env::pause`] in long loops.

mod aggregate;
mod change;
mod common;
mod constraint;
mod copy;
mod define;
mod entries;
mod evaluate;
mod expand;
mod explain;
mod hash_join;
mod join;
mod key_table;
mod once;
mod operators;
mod ranges;
mod scan;
mod sightings;
mod sort;
mod sorter;
mod spool;
mod statement;
mod subquery;
mod tape;
mod upsert;
mod waves;
mod window;
mod write;

use std::{
    ops::Deref,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use async_fn_stream::{TryStreamEmitter, try_fn_stream};
pub use constraint::Deferred;
pub use copy::Inbox;
use deadpan_kv::{Txn, View};
use deadpan_types::{Batch, Context, Error, Result, Value};
use futures_lite::{Stream, StreamExt, future::yield_now};
pub use statement::{Event, Events};

use crate::{
    catalog::Catalog,
    engine::Shared,
    memory::Reservation,
    plan::{Compiled, Node, Plan},
    session::SessionState,
    settings::{Modes, Settings},
};

/// The most rows in a batch.
pub const BATCH_ROWS: usize = 1024;
/// The size that operators keep batches near, where they can choose.
pub const BATCH_BYTES: usize = 128 << 10;

/// One execution of one statement.
#[derive(Clone)]
pub struct Run {
    pub engine: Arc<Shared>,
    pub txn: Txn,
    pub view: View,
    pub catalog: Arc<Catalog>,
    pub compiled: Arc<Compiled>,
    pub arguments: Arc<[Value]>,
    pub context: Context,
    pub settings: Arc<Settings>,
    pub modes: Modes,
    pub session: Arc<SessionState>,
}

/// What changes during a run.
struct State<'a> {
    run: &'a Run,
    subqueries: subquery::Answers<'a>,
    /// The rows of WITH queries, by index.
    common: once::Once<tape::Tape<'a>>,
    /// By the address of their joins.
    tables: once::Once<hash_join::KeptTable<'a>>,
    changes: change::Changes<'a>,
    profile: explain::Profile,
    /// Rows handled so far.
    work: AtomicUsize,
}

impl<'r> State<'r> {
    fn new(run: &'r Run) -> Self {
        let (subqueries, common, tables, changes, work) = Default::default();
        let profile = run.compiled.explanation.as_ref().map(|_| Default::default());
        State { run, subqueries, common, tables, changes, profile, work }
    }
}

/// What an operator or expression runs in.
#[derive(Clone, Copy)]
struct Env<'a, 'r> {
    state: &'a State<'r>,
    /// In a subquery, the enclosing query's values.
    outer: &'a [Value],
    work_table: Option<&'a common::WorkTable<'a, 'r>>,
}

impl Deref for Env<'_, '_> {
    type Target = Run;

    fn deref(&self) -> &Run {
        self.state.run
    }
}

/// How many rows a consumer expects to take.
#[derive(Clone, Copy)]
struct Demand {
    rows: usize,
    /// Whether it will certainly take no more.
    is_limit: bool,
}

impl Demand {
    const ALL: Demand = Demand { rows: usize::MAX, is_limit: false };

    fn at_least(self) -> Demand {
        Demand { is_limit: false, ..self }
    }
}

/// Batches that are never empty.
type Rows<'a> = Pin<Box<dyn Stream<Item = Result<Batch>> + Send + 'a>>;

struct Output(TryStreamEmitter<Batch, Error>);

impl Output {
    async fn emit(&self, batch: Batch) {
        if !batch.is_empty() {
            self.0.emit(batch).await;
        }
    }

    async fn emit_all(&self, mut rows: Rows<'_>) -> Result<()> {
        while let Some(batch) = rows.try_next().await? {
            self.emit(batch).await;
        }
        Ok(())
    }
}

fn generate<'a, F>(operator: impl FnOnce(Output) -> F) -> Rows<'a>
where
    F: Future<Output = Result<()>> + Send + 'a,
{
    Box::pin(try_fn_stream(|emitter| operator(Output(emitter))).fuse())
}

/// One row with no columns, for expressions that read none.
fn unit() -> Batch {
    Batch::new(Vec::new(), 1)
}

/// How many rows like these make a batch.
fn rows_per_batch(bytes: usize, rows: usize) -> usize {
    (BATCH_BYTES * rows.max(1) / bytes.max(1)).clamp(1, BATCH_ROWS)
}

/// The chosen rows, which are distinct and in order.
fn subset(batch: Batch, rows: &[u32]) -> Batch {
    if rows.len() == batch.len() { batch } else { batch.take(rows) }
}

impl<'a, 'r> Env<'a, 'r> {
    fn new(state: &'a State<'r>) -> Self {
        Env { state, outer: &[], work_table: None }
    }

    fn open(self, plan: &'a Plan, demand: Demand) -> Rows<'a> {
        let rows = self.operator(plan, demand);
        match &self.state.profile {
            None => rows,
            Some(profile) => explain::measured(self, profile, plan, rows),
        }
    }

    fn operator(self, plan: &'a Plan, demand: Demand) -> Rows<'a> {
        match &plan.node {
            Node::Scan(access) => scan::scan(self, access, demand),
            Node::Values(rows) => operators::values(self, rows, &plan.types),
            Node::Computed { source, wanted } => operators::computed(self, &**source, wanted),
            Node::Common(index) => common::common(self, *index),
            Node::Recursive(recursion) => common::recursive(self, recursion),
            Node::WorkTable(id) => common::work_table(self, *id),
            Node::Expand { input, calls } => expand::expand(self, input, calls, &plan.types),
            Node::Filter { input, conditions } => {
                operators::filter(self, input, conditions, demand)
            }
            Node::Gate { input, conditions } => operators::gate(self, input, conditions, demand),
            Node::Project { input, exprs } => operators::project(self, input, exprs, demand),
            Node::LookupJoin(join) => join::lookup_join(self, join, &plan.types, demand),
            Node::HashJoin(join) => hash_join::hash_join(self, join, demand),
            Node::LateralJoin(join) => join::lateral_join(self, join, demand),
            Node::Window(node) => window::window(self, node, &plan.types),
            Node::Aggregate { input, keys, calls } => {
                aggregate::aggregate(self, input, keys, calls)
            }
            Node::Sort { input, keys, presorted } => {
                let limit = demand.is_limit.then_some(demand.rows);
                // No row past the limit and its ties in the presorted keys can come earlier.
                let rows = match Vec::from_iter(keys[..*presorted].iter().map(|key| key.0)) {
                    ties if ties.is_empty() => self.open(input, Demand::ALL),
                    ties => operators::first_rows(self, input, 0, limit, ties),
                };
                sort::sort(self, rows, &input.types, keys.clone(), limit)
            }
            Node::Unique { input, keys } => operators::unique(self, input, keys),
            Node::Limit { input, limit, offset, ties } => {
                operators::limit(self, input, limit, offset, ties)
            }
            Node::Union(inputs) => operators::union(self, inputs, demand),
            Node::Lock { input, tables, mode, wait } => {
                operators::lock(self, input, tables, *mode, *wait, demand)
            }
        }
    }

    fn reservation(self) -> Reservation<'r> {
        let run = self.state.run;
        run.engine.memory.reservation(run.settings.work_mem)
    }

    /// Counts work done, in rows, and now and then lets other tasks and a cancel request in.
    async fn pause(self, rows: usize) {
        const ROWS_PER_TURN: usize = 8 * BATCH_ROWS;
        let work = rows + 16;
        if self.state.work.fetch_add(work, Relaxed) % ROWS_PER_TURN + work >= ROWS_PER_TURN {
            yield_now().await;
        }
    }
}
