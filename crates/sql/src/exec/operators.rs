//! The operators that hold at most one batch.

use std::sync::Arc;

use deadpan_kv::{self as kv, Bytes, LockMode, Wait};
use deadpan_types::{Batch, ColumnBuilder, Error, Result, SqlState, Type, bail};
use futures_lite::StreamExt;

use super::{
    BATCH_BYTES, BATCH_ROWS, Demand, Env, Rows, generate, sort::keys_of, subset, unit,
    write::row_key,
};
use crate::{
    catalog::Table,
    error::IntoSql,
    expr::{Expr, Op},
    logical::Source,
    plan::Plan,
};

pub fn values<'a>(env: Env<'a, '_>, rows: &'a [Vec<Expr>], types: &'a [Type]) -> Rows<'a> {
    generate(move |out| async move {
        let unit = unit();
        if let [row] = rows {
            out.emit(env.evaluate_all(row, &unit).await?).await;
            return Ok(());
        }
        for rows in rows.chunks(BATCH_ROWS) {
            let mut columns: Vec<_> =
                types.iter().map(|&ty| ColumnBuilder::new(ty, rows.len())).collect();
            for row in rows {
                for (column, expr) in columns.iter_mut().zip(row) {
                    column.push(env.evaluate(expr, &unit).await?.get(0));
                }
            }
            env.pause(rows.len()).await;
            out.emit(Batch::new(
                columns.into_iter().map(ColumnBuilder::finish).collect(),
                rows.len(),
            ))
            .await;
        }
        Ok(())
    })
}

pub fn computed<'a>(env: Env<'a, '_>, source: &'a dyn Source, wanted: &'a [usize]) -> Rows<'a> {
    generate(move |out| async move {
        let all = source.rows(env.state.run).await?;
        let rows = Batch::new(wanted.iter().map(|&at| all.column(at).clone()).collect(), all.len());
        for start in (0..rows.len()).step_by(BATCH_ROWS) {
            let batch = rows.slice(start..rows.len().min(start + BATCH_ROWS));
            env.pause(batch.len()).await;
            out.emit(batch).await;
        }
        Ok(())
    })
}

pub fn filter<'a>(
    env: Env<'a, '_>,
    input: &'a Plan,
    conditions: &'a [Expr],
    demand: Demand,
) -> Rows<'a> {
    let mut input = env.open(input, demand.at_least());
    generate(move |out| async move {
        while let Some(batch) = input.try_next().await? {
            out.emit(env.filter(conditions, batch).await?).await;
        }
        Ok(())
    })
}

pub fn gate<'a>(
    env: Env<'a, '_>,
    input: &'a Plan,
    conditions: &'a [Expr],
    demand: Demand,
) -> Rows<'a> {
    generate(move |out| async move {
        match env.passing(conditions, &unit()).await?.is_empty() {
            true => Ok(()),
            false => out.emit_all(env.open(input, demand)).await,
        }
    })
}

pub fn project<'a>(
    env: Env<'a, '_>,
    input: &'a Plan,
    exprs: &'a [Expr],
    demand: Demand,
) -> Rows<'a> {
    let mut input = env.open(input, demand);
    // Computed strings can be far larger than their inputs, so their size is learnt on a few rows.
    let may_grow =
        exprs.iter().any(|expr| expr.ty.typlen() < 0 && !matches!(expr.op, Op::Input(_)));
    let mut size = if may_grow { 1 } else { usize::MAX };
    let mut wanted = if demand.is_limit { demand.rows } else { usize::MAX };
    generate(move |out| async move {
        while let Some(batch) = input.try_next().await? {
            let mut start = 0;
            while start < batch.len() {
                // Rows past a LIMIT are not evaluated, since they might fail.
                let len = (batch.len() - start).min(size).min(wanted.max(1));
                let result = match len == batch.len() {
                    true => env.evaluate_rows(exprs, &batch).await?,
                    false => env.evaluate_rows(exprs, &batch.slice(start..start + len)).await?,
                };
                (start, wanted) = (start + len, wanted.saturating_sub(len));
                if may_grow {
                    size = (32 * size)
                        .min(4 * BATCH_BYTES * len / result.byte_size().max(1))
                        .clamp(1, BATCH_ROWS);
                    env.pause(len).await;
                }
                out.emit(result).await;
            }
        }
        Ok(())
    })
}

pub fn unique<'a>(env: Env<'a, '_>, input: &'a Plan, keys: &'a [usize]) -> Rows<'a> {
    let mut input = env.open(input, Demand::ALL);
    generate(move |out| async move {
        let mut previous = Vec::new();
        while let Some(batch) = input.try_next().await? {
            let keys = keys_of(&batch, keys);
            let differs = |&row: &u32| match row as usize {
                0 => keys.get(0) != previous,
                row => keys.get(row) != keys.get(row - 1),
            };
            let firsts: Vec<_> = (0..batch.len() as u32).filter(differs).collect();
            previous = keys.get(batch.len() - 1).to_vec();
            out.emit(subset(batch, &firsts)).await;
        }
        Ok(())
    })
}

pub fn limit<'a>(
    env: Env<'a, '_>,
    input: &'a Plan,
    limit: &'a Option<Expr>,
    offset: &'a Option<Expr>,
    ties: &'a [usize],
) -> Rows<'a> {
    async fn count(
        env: Env<'_, '_>,
        expr: &Option<Expr>,
        clause: &str,
        code: SqlState,
    ) -> Result<Option<usize>> {
        let Some(expr) = expr else { return Ok(None) };
        let count = env.evaluate(expr, &unit()).await?.get(0).as_int().map(usize::try_from);
        count.transpose().map_err(|_| Error::new(code, format!("{clause} must not be negative")))
    }
    generate(move |out| async move {
        let skip =
            count(env, offset, "OFFSET", SqlState::INVALID_ROW_COUNT_IN_RESULT_OFFSET_CLAUSE)
                .await?;
        let limit = count(env, limit, "LIMIT", SqlState::INVALID_ROW_COUNT_IN_LIMIT_CLAUSE).await?;
        out.emit_all(first_rows(env, input, skip.unwrap_or(0), limit, ties.to_vec())).await
    })
}

/// The rows after the skipped ones, up to the limit and then while they tie with the last.
pub fn first_rows<'a>(
    env: Env<'a, '_>,
    input: &'a Plan,
    mut skip: usize,
    limit: Option<usize>,
    ties: Vec<usize>,
) -> Rows<'a> {
    let (mut wanted, is_limit) = (limit.unwrap_or(usize::MAX), limit.is_some() && ties.is_empty());
    let mut input = env.open(input, Demand { rows: wanted.saturating_add(skip), is_limit });
    generate(move |out| async move {
        let mut last_key: Option<Vec<u8>> = None;
        while (wanted > 0 || last_key.is_some())
            && let Some(batch) = input.try_next().await?
        {
            let start = skip.min(batch.len());
            let mut end = start + (batch.len() - start).min(wanted);
            (skip, wanted) = (skip - start, wanted - (end - start));
            if wanted == 0 && !ties.is_empty() {
                let keys = keys_of(&batch, &ties);
                let last = last_key.take().unwrap_or_else(|| keys.get(end - 1).to_vec());
                end += keys.iter().skip(end).take_while(|&key| key == last).count();
                last_key = (end == batch.len()).then_some(last);
            }
            out.emit(if end - start == batch.len() { batch } else { batch.slice(start..end) })
                .await;
        }
        Ok(())
    })
}

pub fn union<'a>(env: Env<'a, '_>, inputs: &'a [Plan], demand: Demand) -> Rows<'a> {
    generate(move |out| async move {
        for input in inputs {
            out.emit_all(env.open(input, demand)).await?;
        }
        Ok(())
    })
}

/// Under a LIMIT, locks no more rows than are returned.
pub fn lock<'a>(
    env: Env<'a, '_>,
    input: &'a Plan,
    tables: &'a [(Arc<Table>, usize)],
    mode: LockMode,
    wait: Wait,
    demand: Demand,
) -> Rows<'a> {
    let mut input = env.open(input, if wait == Wait::Skip { demand.at_least() } else { demand });
    let mut wanted = demand.rows;
    generate(move |out| async move {
        while let Some(batch) = input.try_next().await? {
            let mut start = 0;
            while start < batch.len() {
                let end = start + (batch.len() - start).min(wanted.max(1));
                let mut rows = batch.slice(start..end);
                for (table, key) in tables {
                    let keys = (0..rows.len())
                        .map(|row| Bytes::copy_from_slice(row_key(rows.column(*key), row)));
                    let keys: Vec<_> = keys.collect();
                    let locked = env.txn.lock_rows(table.rows(), &keys, mode, wait).await;
                    if wait == Wait::Fail && matches!(locked, Err(kv::Error::LockUnavailable)) {
                        bail!(
                            LOCK_NOT_AVAILABLE,
                            "could not obtain lock on row in relation \"{}\"",
                            table.name
                        );
                    }
                    rows = rows.filter(&locked.sql()?);
                }
                (start, wanted) = (end, wanted.saturating_sub(rows.len()));
                out.emit(rows).await;
            }
        }
        Ok(())
    })
}
