//! WITH queries: those that run once, and recursive ones.

use std::sync::Arc;

use deadpan_types::Result;
use futures_lite::StreamExt;

use super::{
    Demand, Env, Rows, change::change, generate, key_table::KeyTable, sort::keys_of, spool::Spool,
    subset, tape::Tape,
};
use crate::{
    expr::ColumnId,
    logical::CommonTable,
    plan::{Plan, Recursion},
};

/// The work tables of the recursions that are running, innermost first.
pub struct WorkTable<'a, 'r> {
    id: ColumnId,
    rows: &'a Tape<'r>,
    enclosing: Option<&'a WorkTable<'a, 'r>>,
}

impl<'r> Env<'_, 'r> {
    async fn common_rows(self, index: usize) -> Result<Arc<Tape<'r>>> {
        let env = Env::new(self.state);
        let table = self.state.run.compiled.common[index].as_ref();
        let fill = || async move {
            let mut returned = Spool::new(env);
            let (types, mut rows) = match table.expect("a WITH query in use is planned") {
                CommonTable::Query(plan) => (plan.types.clone(), env.open(plan, Demand::ALL)),
                CommonTable::Change(plan) => {
                    change(env, plan, &mut returned).await?;
                    (plan.returning.iter().map(|expr| expr.ty).collect(), returned.drain())
                }
            };
            let mut tape = Tape::new(env, &types);
            while let Some(batch) = rows.try_next().await? {
                tape.push(batch).await?;
            }
            tape.seal().await?;
            Ok(tape)
        };
        self.state.common.get(index, fill).await
    }

    /// Runs the changes in WITH that nothing has read.
    pub(super) async fn finish_common_changes(self) -> Result<()> {
        for (index, table) in self.compiled.common.iter().enumerate() {
            if let Some(CommonTable::Change(_)) = table {
                Box::pin(self.common_rows(index)).await?;
            }
        }
        Ok(())
    }
}

pub fn common<'a>(env: Env<'a, '_>, index: usize) -> Rows<'a> {
    generate(move |out| async move { env.common_rows(index).await?.play(env, &out).await })
}

pub fn work_table<'a>(env: Env<'a, '_>, id: ColumnId) -> Rows<'a> {
    let mut tables = std::iter::successors(env.work_table, |table| table.enclosing);
    let table = tables.find(|table| table.id == id).expect("it is read within its recursion");
    generate(move |out| async move { table.rows.play(env, &out).await })
}

/// Gives rows as it finds them, so that a LIMIT can end a recursion that has no end of its own.
pub fn recursive<'a>(env: Env<'a, '_>, recursion: &'a Recursion) -> Rows<'a> {
    let Recursion { id, initial, step, distinct } = recursion;
    generate(move |out| async move {
        let (mut seen, mut memory) = (KeyTable::default(), env.reservation());
        let (all, mut plan): (_, &Plan) = (Vec::from_iter(0..initial.types.len()), initial);
        let mut previous = Tape::new(env, &initial.types);
        loop {
            let mut added = Tape::new(env, &initial.types);
            let table = WorkTable { id: *id, rows: &previous, enclosing: env.work_table };
            let mut rows = Env { work_table: Some(&table), ..env }.open(plan, Demand::ALL);
            while let Some(mut batch) = rows.try_next().await? {
                if *distinct {
                    let keys = keys_of(&batch, &all);
                    let is_new = |&row: &u32| seen.insert(keys.get(row as usize)).1;
                    let new: Vec<_> = (0..batch.len() as u32).filter(is_new).collect();
                    memory.require(seen.byte_size())?;
                    batch = subset(batch, &new);
                }
                added.push(batch.clone()).await?;
                out.emit(batch).await;
            }
            drop(rows);
            added.seal().await?;
            if added.len() == 0 {
                return Ok(());
            }
            (previous, plan) = (added, step);
        }
    })
}
