//! The tasks that only read.

use deadpan_kv::{self as kv, Bytes, Columns, Direction, Isolation, KeyRange, LockMode, Wait};
use deadpan_types::{Batch, Error, Result, error};

use super::{
    Duty, Task, count_nulls,
    link::{Children, Link, prefix},
    violation,
};
use crate::{
    catalog::{Constraint, ForeignKey, Index, Table},
    error::{IntoSql, storage_error},
    exec::{
        BATCH_ROWS, Env,
        entries::describe,
        subset,
        write::{duplicate, row_key},
    },
};

/// Looks into the task's keys, as `duty` says.
pub async fn check(env: Env<'_, '_>, task: &Task, duty: Duty) -> Result<()> {
    let Some((table, constraint)) = task.resolve(&env.catalog) else { return Ok(()) };
    let mut backlog = task.keys.clone();
    while let batches @ [_, ..] = &backlog.take().await?[..] {
        for keys in batches {
            env.pause(keys.len()).await;
            match constraint {
                Constraint::Foreign(key) => {
                    let link = Link::of(&env.catalog, table, key)?;
                    check_link(env, &link, duty, super::select(keys, 0..link.width())).await?
                }
                Constraint::Key(index, _) => check_unique(env, table, index, keys).await?,
                Constraint::Check(_) => {}
            }
        }
    }
    Ok(())
}

async fn check_link(env: Env<'_, '_>, link: &Link<'_>, duty: Duty, mut keys: Batch) -> Result<()> {
    if duty != Duty::FindNoChildren {
        let unmatched = without_parents(env, link, duty, &keys).await?;
        keys = subset(keys, &unmatched);
    }
    let mut suspects = Suspects::default();
    while !keys.is_empty()
        && let Some((rows, origins)) =
            Children::new(env, link, env.txn.current(), &keys).next().await?
    {
        // The first in the order of writing is the one to report.
        let (first, row) =
            origins.iter().enumerate().min_by_key(|&(_, row)| row).unwrap_or((0, &0));
        let child = Bytes::copy_from_slice(row_key(rows.column(link.child.columns.len()), first));
        if !suspects.are_settled(env, link.child, vec![child.clone()]).await? {
            continue;
        }
        let row = *row as usize;
        return Err(if duty == Duty::FindParents {
            env.txn.reveal(link.parent_tree(), &link.parent_key(&keys, row)).sql()?;
            no_parent(env, link, &keys, row)
        } else {
            env.txn.reveal(link.child.rows(), &child).sql()?;
            still_referenced(env, link, &keys, row)
        });
    }
    Ok(())
}

async fn without_parents(
    env: Env<'_, '_>,
    link: &Link<'_>,
    duty: Duty,
    keys: &Batch,
) -> Result<Vec<u32>> {
    let encoded: Vec<_> = (0..keys.len()).map(|row| link.parent_key(keys, row)).collect();
    if duty != Duty::FindParents {
        return link.unmatched(&env.txn.current(), keys, &encoded).await;
    }
    env.txn.lock_presence(link.parent_tree(), &encoded, LockMode::Shared).await.sql()?;
    let (now, snapshot) = (env.txn.current(), env.txn.latest());
    let unmatched = link.unmatched(&now, keys, &encoded).await?;
    if env.modes.isolation() != Isolation::RepeatableRead || now.commits() == snapshot.commits() {
        return Ok(unmatched);
    }
    // This level never moves its snapshot, so the parent must be there too.
    let unseen = link.unmatched(&snapshot, keys, &encoded).await?;
    match unmatched.iter().all(|row| unseen.binary_search(row).is_ok()) {
        true => Ok(unseen),
        false => Err(storage_error(kv::Error::Serialization)),
    }
}

async fn check_unique(env: Env<'_, '_>, table: &Table, index: &Index, keys: &Batch) -> Result<()> {
    let (tree, columns): (_, Vec<_>) =
        (table.tree(index), index.columns.iter().map(|c| c.0).collect());
    let starts: Vec<_> =
        (0..keys.len()).map(|row| prefix(&index.columns, &columns, keys, row)).collect();
    // Of two transactions that add one key, the second to get here sees the other's row.
    env.txn.lock_presence(tree, &starts, LockMode::Exclusive).await.sql()?;
    let mut suspects = Suspects::default();
    while let Some((row, pair)) = first_duplicate(env, table, index, &starts).await? {
        if suspects.are_settled(env, table, pair.clone()).await? {
            pair.iter().try_for_each(|key| env.txn.reveal(table.rows(), key)).sql()?;
            return Err(duplicate(env, table, index, keys, row));
        }
    }
    Ok(())
}

/// Which of the `starts` two of the index's entries have, and the keys of their rows.
async fn first_duplicate(
    env: Env<'_, '_>,
    table: &Table,
    index: &Index,
    starts: &[Bytes],
) -> Result<Option<(usize, Vec<Bytes>)>> {
    let ranges = starts.iter().cloned().map(KeyRange::prefix).collect();
    let mut cursor =
        env.txn.current().scan(table.tree(index), ranges, Direction::Forward, Columns::ALL);
    let mut last = None;
    loop {
        let entries = cursor.next(BATCH_ROWS).await.sql()?;
        if entries.is_empty() {
            return Ok(None);
        }
        for i in 0..entries.len() {
            let (source, key) =
                (entries.source(i), table.row_key(index, entries.key(i), entries.value(i))?);
            let key = Bytes::copy_from_slice(key);
            if let Some((_, earlier)) =
                last.replace((source, key.clone())).filter(|last| last.0 == source)
            {
                return Ok(Some((source, vec![earlier, key])));
            }
        }
    }
}

/// The rows that were last found to break a constraint.
#[derive(Default)]
struct Suspects(Vec<Bytes>);

impl Suspects {
    /// Another transaction may be changing the rows. So the first time that they are found, this
    /// waits for it, and the caller must look again.
    async fn are_settled(
        &mut self,
        env: Env<'_, '_>,
        table: &Table,
        rows: Vec<Bytes>,
    ) -> Result<bool> {
        if self.0 == rows {
            return Ok(true);
        }
        self.0 = rows;
        match env.txn.lock_rows(table.rows(), &self.0, LockMode::Shared, Wait::Block).await {
            Ok(_) | Err(kv::Error::Conflict) => Ok(false),
            Err(error) => Err(storage_error(error)),
        }
    }
}

/// Checks a new foreign key against the rows that there are. The caller has locked both tables.
pub async fn validate(
    env: Env<'_, '_>,
    child: &Table,
    key: &ForeignKey,
    parent: &Table,
) -> Result<()> {
    let (link, view) = (Link::new(child, key, parent)?, env.txn.latest().untracked());
    let mut cursor = view.scan(child.rows(), vec![KeyRange::ALL], Direction::Forward, Columns::ALL);
    loop {
        let stored = cursor.next(4 * BATCH_ROWS).await.sql()?;
        if stored.is_empty() {
            return Ok(());
        }
        env.pause(stored.len()).await;
        let values =
            child.codec.decode((0..stored.len()).map(|i| stored.value(i)), &link.child_columns)?;
        let keys = link.wanted_keys(values, &env.context)?;
        let encoded: Vec<_> = (0..keys.len()).map(|row| link.parent_key(&keys, row)).collect();
        if let Some(&row) = link.unmatched(&view, &keys, &encoded).await?.first() {
            return Err(no_parent(env, &link, &keys, row as usize));
        }
    }
}

fn no_parent(env: Env, link: &Link, keys: &Batch, row: usize) -> Error {
    let (name, child, parent) = (&link.key.name, &link.child.name, &link.parent.name);
    let detail = match count_nulls(keys, row) {
        0 => {
            let key = describe_key(env, link.child, &link.child_columns, keys, row);
            format!("{key} is not present in table \"{parent}\".")
        }
        _ => "MATCH FULL does not allow mixing of null and nonnull key values.".to_owned(),
    };
    let error = error!(
        FOREIGN_KEY_VIOLATION,
        "insert or update on table \"{child}\" violates foreign key constraint \"{name}\""
    );
    violation(env, link.child, error).with_constraint(name).with_detail(detail)
}

fn still_referenced(env: Env, link: &Link, keys: &Batch, row: usize) -> Error {
    let (name, child, parent) = (&link.key.name, &link.child.name, &link.parent.name);
    let key = describe_key(env, link.parent, &link.parent_columns, keys, row);
    let error = error!(
        FOREIGN_KEY_VIOLATION,
        "update or delete on table \"{parent}\" violates foreign key constraint \"{name}\" on table \"{child}\""
    );
    let detail = format!("{key} is still referenced from table \"{child}\".");
    violation(env, link.child, error).with_constraint(name).with_detail(detail)
}

fn describe_key(env: Env, table: &Table, columns: &[usize], keys: &Batch, row: usize) -> String {
    let names: Vec<_> = columns.iter().map(|&at| &*table.columns[at].name).collect();
    format!("Key ({})=({})", names.join(", "), describe(keys, row, usize::MAX, &env.context))
}
