//! INSERT, UPDATE and DELETE. The source never sees the statement's own writes.

use deadpan_kv::LockMode;
use deadpan_types::{Batch, Result};
use futures_lite::StreamExt;

use super::{Demand, Env, spool::Spool, upsert::Upsert, write};
use crate::{
    catalog::ColumnDefault,
    change::{Change, ChangeKind},
    error::IntoSql,
    plan::Plan,
};

/// Returns the number of rows changed, and leaves what they return in `returned`.
pub async fn change<'a>(
    env: Env<'a, '_>,
    change: &'a Change<Plan>,
    returned: &mut Spool<'_, '_>,
) -> Result<u64> {
    let (table, mut count) = (&*change.table, 0);
    if table.columns.iter().any(|column| matches!(column.default, ColumnDefault::Sequence { .. })) {
        // A sequence waits for DROP TABLE in a transaction of its own, where a deadlock with this
        // one would go unseen. So this one waits first.
        env.txn.lock_table(table.number, LockMode::Shared).await.sql()?;
    }
    let mut upsert = None;
    let mut input = env.open(&change.source, Demand::ALL);
    while let Some(source) = input.try_next().await? {
        let mut rows = match &change.kind {
            ChangeKind::Insert { row, on_conflict } => {
                let rows = write::new_rows(env, table, row, &source).await?;
                match on_conflict {
                    None => write::insert(env, table, &rows).await.map(|()| rows)?,
                    Some(clause) => {
                        let upsert =
                            upsert.get_or_insert_with(|| Box::new(Upsert::new(env, table, clause)));
                        Box::pin(upsert.write(rows)).await?
                    }
                }
            }
            ChangeKind::Update(assignment) => {
                let rows = write::new_rows(env, table, &assignment.row, &source).await?;
                write::update(env, table, &source, &rows, &assignment.assigned).await?;
                rows
            }
            ChangeKind::Delete => {
                write::delete(env, table, &source).await?;
                Batch::new(source.columns()[..table.columns.len()].to_vec(), source.len())
            }
        };
        count += rows.len() as u64;
        if !change.returning.is_empty() && !rows.is_empty() {
            if !matches!(change.kind, ChangeKind::Insert { .. }) {
                source.into_columns().into_iter().for_each(|column| rows.push_column(column));
            }
            returned.push(env.evaluate_all(&change.returning, &rows).await?).await?;
        }
    }
    Ok(count)
}
