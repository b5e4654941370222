//! Moves COPY data between the client and a table or a result.

use std::sync::Arc;

use deadpan_kv::LockMode;
use deadpan_types::Result;
use futures_lite::StreamExt;
use parking_lot::Mutex;

use super::{
    BATCH_BYTES, Env, Event, Rows,
    constraint::{lock_parents, settle},
    statement::Emitter,
    subset,
    write::Writer,
};
use crate::{
    bind::CopyFrom,
    copy::{Format, Parser, Printed, Printer},
    error::IntoSql,
};

/// COPY data on its way from the client.
pub struct Inbox {
    pub data: Vec<u8>,
    pub wanted: usize,
    pub ended: bool,
}

pub async fn copy_in(env: Env<'_, '_>, copy: &CopyFrom, out: &Emitter) -> Result<u64> {
    let CopyFrom { table, format, .. } = copy;
    // Data cannot be asked for twice, so a changed table must show itself first.
    env.txn.lock_table(table.number, LockMode::Shared).await.sql()?;
    lock_parents(env, table).await?;
    let mut writer = Writer::new(env, table, &copy.rules, false);
    let inbox = Arc::new(Mutex::new(Inbox { data: Vec::new(), wanted: BATCH_BYTES, ended: false }));
    let (columns, binary) = (format.columns(), format.is_binary());
    out.emit(Event::CopyIn { columns, binary, inbox: inbox.clone() }).await;
    let types = copy.columns.iter().map(|&at| table.columns[at].ty).collect();
    let (mut parser, mut count) = (Parser::new(format, &table.name, types, &env.context), 0);
    loop {
        let (mut data, ended) = {
            let mut inbox = inbox.lock();
            (std::mem::take(&mut inbox.data), inbox.ended)
        };
        let mut rest = &data[..];
        while let Some(source) = parser.next_batch(&mut rest, ended)? {
            let rows = env.evaluate_rows(&copy.values, &source).await?;
            let kept = env.passing(&copy.conditions, &rows).await?;
            count += kept.len() as u64;
            let written = async {
                let rows = writer.complete(subset(rows, &kept)).await?;
                writer.insert(&rows).await
            };
            written.await.map_err(|error| match writer.refused {
                Some(row) => parser.blame(error, kept[row] as usize),
                None => error,
            })?;
            env.pause(source.len()).await;
        }
        if ended {
            writer.finish().await?;
            return settle(env).await.map(|()| count);
        }
        data.drain(..data.len() - rest.len());
        // Doubling keeps the rescanning of one long row linear.
        *inbox.lock() = Inbox { wanted: BATCH_BYTES.max(2 * data.len()), data, ended };
        out.emit(Event::AwaitingData).await;
    }
}

pub async fn copy_out(
    env: Env<'_, '_>,
    mut rows: Rows<'_>,
    format: &Format,
    out: &Emitter,
) -> Result<u64> {
    let (mut printer, mut count) = (Printer::new(format, &env.context)?, 0);
    out.emit(Event::CopyOut { columns: format.columns(), binary: format.is_binary() }).await;
    let emit = |Printed { data, ends }| out.emit(Event::CopyData { data: data.into(), ends });
    while let Some(batch) = rows.try_next().await? {
        count += batch.len() as u64;
        emit(printer.print(&batch)?).await;
    }
    emit(printer.finish()).await;
    Ok(count)
}
