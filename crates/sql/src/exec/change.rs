//! INSERT, UPDATE, DELETE and MERGE. The source never sees the statement's own writes.

use deadpan_types::{Batch, Result, bail};
use futures_lite::StreamExt;
use parking_lot::Mutex;

use super::{
    Demand, Env,
    constraint::Agenda,
    key_table::KeyTable,
    spool::Spool,
    subset,
    upsert::upsert,
    write::{Writer, row_key},
};
use crate::{
    catalog::Table,
    change::{Arm, Change, ChangeKind, Edit},
    memory::Reservation,
    plan::{Compiled, Plan},
};

/// What all the changes in one statement share.
#[derive(Default)]
pub struct Changes<'r> {
    /// From each writer that has finished.
    pub agendas: Mutex<Vec<Agenda>>,
    pub written: Written<'r>,
}

/// The keys of the rows that the statement has written, where it could meet one of them again.
#[derive(Default)]
pub struct Written<'r>(Mutex<Option<(KeyTable, Reservation<'r>)>>);

/// One row may take the key that another has yet to give up, so the two are kept apart.
#[derive(Clone, Copy)]
pub enum Key {
    /// Of a row that was updated or deleted.
    Old,
    /// By an insert, or by an update of the key.
    Taken,
}

impl<'r> Written<'r> {
    pub fn add<'k>(
        &self,
        env: Env<'_, 'r>,
        table: &Table,
        kind: Key,
        keys: impl Iterator<Item = &'k [u8]>,
    ) -> Result<()> {
        let mut written = self.0.lock();
        let (all, memory) = written.get_or_insert_with(|| (KeyTable::default(), env.reservation()));
        keys.for_each(|key| _ = all.insert(&Self::qualified(table, kind, key)));
        memory.require(all.byte_size())
    }

    pub fn has(&self, table: &Table, kind: Key, key: &[u8]) -> bool {
        self.0
            .lock()
            .as_ref()
            .is_some_and(|(all, _)| all.find(&Self::qualified(table, kind, key)).is_some())
    }

    fn qualified(table: &Table, kind: Key, key: &[u8]) -> Vec<u8> {
        [&table.number.to_le_bytes(), &[kind as u8][..], key].concat()
    }
}

/// Returns the number of rows changed, and leaves what they return in `returned`.
pub async fn change<'a>(
    env: Env<'a, '_>,
    change: &'a Change<Plan>,
    returned: &mut Spool<'_, '_>,
) -> Result<u64> {
    let (table, is_shared) = (&*change.table, is_changed_twice(&env.compiled, &change.table));
    let meets_own_rows = match &change.kind {
        ChangeKind::Single(Edit::Insert { on_conflict: Some(clause), .. }) => {
            clause.update.is_some()
        }
        ChangeKind::Single(_) => false,
        ChangeKind::Merge(_) => true,
    };
    let mut writer = Writer::new(env, table, &change.rules, is_shared || meets_own_rows);
    let (mut input, mut count) = (env.open(&change.source, Demand::ALL), 0);
    while let Some(mut source) = input.try_next().await? {
        let edit = match &change.kind {
            ChangeKind::Single(edit) => edit,
            ChangeKind::Merge(arms) => {
                count += Box::pin(merge(&mut writer, arms, source)).await?;
                continue;
            }
        };
        let has_old_rows = !matches!(edit, Edit::Insert { .. });
        if is_shared && has_old_rows {
            // Of two changes to one row, only the first takes place.
            let unwritten = unwritten(&writer, &source);
            source = subset(source, &unwritten);
        }
        let mut rows = apply(&mut writer, edit, &source).await?;
        count += rows.len() as u64;
        if !change.returning.is_empty() && !rows.is_empty() {
            if has_old_rows {
                source.into_columns().into_iter().for_each(|column| rows.push_column(column));
            }
            returned.push(env.evaluate_all(&change.returning, &rows).await?).await?;
        }
    }
    drop(input);
    writer.finish().await?;
    Ok(count)
}

fn is_changed_twice(compiled: &Compiled, table: &Table) -> bool {
    compiled.changes().filter(|change| change.table.oid == table.oid).count() > 1
}

/// Returns the rows that were written, or deleted.
pub async fn apply(writer: &mut Writer<'_, '_>, edit: &Edit, source: &Batch) -> Result<Batch> {
    match edit {
        _ if source.is_empty() => Ok(Batch::default()),
        Edit::Insert { values, on_conflict } => {
            let rows = writer.complete(writer.env.evaluate_rows(values, source).await?).await?;
            match on_conflict {
                None => writer.insert(&rows).await.map(|()| rows),
                Some(clause) => Box::pin(upsert(writer, clause, rows)).await,
            }
        }
        Edit::Update(assignment) => writer.update(assignment, source).await,
        Edit::Delete => {
            writer.delete(source).await?;
            Ok(Batch::new(source.columns()[..writer.table.columns.len()].to_vec(), source.len()))
        }
    }
}

async fn merge(writer: &mut Writer<'_, '_>, arms: &[Arm], mut source: Batch) -> Result<u64> {
    let mut count = 0;
    for Arm { conditions, edit } in arms {
        let chosen = writer.env.passing(conditions, &source).await?;
        let mut rest = vec![true; source.len()];
        chosen.iter().for_each(|&row| rest[row as usize] = false);
        let rows = source.take(&chosen);
        source = source.filter(&rest);
        let Some(edit) = edit else { continue };
        if !matches!(edit, Edit::Insert { .. }) && unwritten(writer, &rows).len() < rows.len() {
            bail!(CARDINALITY_VIOLATION, "MERGE command cannot affect row a second time");
        }
        count += apply(writer, edit, &rows).await?.len() as u64;
    }
    Ok(count)
}

/// The old rows that the statement has not written, each once.
fn unwritten(writer: &Writer, old: &Batch) -> Vec<u32> {
    let (table, written) = (writer.table, &writer.env.state.changes.written);
    let (keys, mut seen) = (old.column(table.columns.len()), KeyTable::default());
    let is_first = |&row: &u32| {
        let key = row_key(keys, row as usize);
        seen.insert(key).1 && !written.has(table, Key::Old, key)
    };
    (0..old.len() as u32).filter(is_first).collect()
}
