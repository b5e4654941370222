//! CASCADE, SET NULL and SET DEFAULT.

use std::{future::poll_fn, pin::pin};

use deadpan_types::Result;
use hashbrown::{HashMap, hash_map::Entry};

use super::{
    Duty, Task, check,
    link::{Children, Link},
};
use crate::{
    bind::Binder,
    catalog::{Constraint, KeyAction, Oid},
    change::{Edit, Rules},
    exec::{Env, change::apply, write::Writer},
    stack,
};

/// The actions that a statement has needed so far. Each is bound at its first use.
#[derive(Default)]
pub struct Actions(HashMap<(Oid, Duty), Action>);

struct Action {
    rules: Rules,
    /// Over a child's old row, followed by its parent's new key if there is one.
    edit: Edit,
    /// How deeply its expressions nest.
    levels: usize,
}

impl Actions {
    pub(super) async fn follow(&mut self, env: Env<'_, '_>, task: &Task) -> Result<()> {
        let Some((child, Constraint::Foreign(key))) = task.resolve(&env.catalog) else {
            return Ok(());
        };
        let (link, deleted) =
            (Link::of(&env.catalog, child, key)?, task.duty == Duty::FollowDelete);
        let action = match self.0.entry((task.constraint, task.duty)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let mut binder = Binder::new(&env.catalog, &env.context, None);
                let (rules, edit) = binder.key_action(child, key, link.parent, deleted)?;
                unknown.insert(Action { rules, edit, levels: binder.finish()?.1.levels() })
            }
        };
        let mut work = pin!(action.carry_out(env, &link, task));
        poll_fn(|cx| stack::with_room(action.levels, || work.as_mut().poll(cx))).await?;
        // A default may be the very key that has gone.
        match if deleted { key.on_delete } else { key.on_update } {
            KeyAction::SetDefault => check::check(env, task, Duty::FindNoOrphans).await,
            _ => Ok(()),
        }
    }
}

impl Action {
    async fn carry_out(&self, env: Env<'_, '_>, link: &Link<'_>, task: &Task) -> Result<()> {
        // One view for all the keys, lest a child follow its parent and then the next one too.
        let (view, mut backlog) = (env.txn.current(), task.keys.clone());
        let mut writer = Writer::new(env, link.child, &self.rules, false);
        while let batches @ [_, ..] = &backlog.take().await?[..] {
            for keys in batches {
                env.pause(keys.len()).await;
                let mut children = Children::new(env, link, view.clone(), keys);
                while let Some((mut rows, origins)) = children.next().await? {
                    let new_key = &keys.columns()[link.width()..];
                    new_key.iter().for_each(|column| rows.push_column(column.take(&origins)));
                    apply(&mut writer, &self.edit, &rows).await?;
                }
            }
        }
        writer.finish().await
    }
}
