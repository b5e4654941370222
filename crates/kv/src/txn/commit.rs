//! Commits a transaction: rewrites its pages, validates its reads and queues it, in one step.
//!
//! Locks are released as soon as the commit is queued, and the client is answered once it is
//! durable. So a hot row takes many commits in one tick.

use std::{
    pin::pin,
    sync::atomic::Ordering::Relaxed,
    task::{Context, Poll, Waker},
};

use deadpan_pager::{Commit, CommitNumber, Keep, Page, PageId, Purpose};
use deadpan_store::planted::{self, Bug};

use super::{
    Txn,
    draft::{self, Buffer, Draft},
};
use crate::{
    Error, Result, Tree,
    shared::{Mode, Reach, Resource, Time, Unclaimed},
    tree::{
        descend::{Descent, descend},
        rewrite::{Change, Placement, rewrite},
    },
};

const CATALOG_COMMITS_KEPT: usize = 32;

/// What the transaction changed, as validation of others will see it.
struct Footprint {
    keys: Vec<(Tree, Buffer)>,
    /// Tables with changes too many to list.
    bulk: Vec<u32>,
}

/// A tree whose changes are applied to its shared pages.
type InPlace<'a> = (Tree, Vec<Change<'a>>);

enum Attempt {
    Queued {
        commit: CommitNumber,
        tidy: bool,
    },
    /// Some page is not in the cache.
    Missing,
    /// The changes overwrite more pages than recovery could take back.
    TooWide(Tree),
    /// Someone else has forked this table.
    Blocked(u32),
}

struct Overwriting<'a>(&'a mut Unclaimed, Purpose);

impl Placement for Overwriting<'_> {
    fn may_overwrite(&self, _: PageId) -> bool {
        true
    }

    fn allocate(&mut self) -> Result<PageId> {
        self.0.allocate(self.1)
    }
}

impl Txn {
    /// Resolves once all that the transaction wrote or saw is durable.
    pub async fn commit(self) -> Result<()> {
        let (ended, empty) = {
            let state = self.state();
            (state.ended, state.draft.is_empty())
        };
        if ended {
            return Err(Error::Closed);
        }
        let queued = if empty {
            self.check_one_snapshot().map(|()| false)
        } else {
            Box::pin(self.queue()).await
        };
        let db = self.db().clone();
        self.rollback().await?;
        if queued? {
            db.core.lock().collect(&db.pager);
            db.pager.room().await?;
        }
        Ok(())
    }

    /// A reader needs no validation, unless a cursor went on reading after its snapshot moved.
    fn check_one_snapshot(&self) -> Result<()> {
        let state = self.state();
        let time = state.snapshot.as_ref().map_or(0, |snapshot| snapshot.time);
        let sound = state.reads.are_as_of(time) || state.reads.hold(&self.db().core.lock().changes);
        if sound { Ok(()) } else { Err(Error::Serialization) }
    }

    /// Says whether the commit released pages or wrote old versions out.
    async fn queue(&self) -> Result<bool> {
        let (footprint, forked) = {
            let mut state = self.state();
            state.before_statement = Default::default();
            let trees = || state.draft.trees.iter();
            let forked: Vec<Tree> =
                trees().filter(|(_, d)| d.fork.is_some()).map(|(t, _)| *t).collect();
            let keys =
                trees().filter(|(_, d)| d.fork.is_none()).map(|(t, d)| (*t, d.buffer.clone()));
            let bulk = forked.iter().map(|tree| tree.table).collect();
            (Footprint { keys: keys.collect(), bulk }, forked)
        };
        for tree in forked {
            self.spill(tree, true).await?;
        }
        let changes = footprint.keys.iter().map(|(tree, buffer)| (*tree, draft::changes(buffer)));
        let mut in_place: Vec<InPlace<'_>> = changes.collect();
        let mut _cached = Vec::new();
        loop {
            match self.attempt(&in_place, &footprint)? {
                Attempt::Queued { commit, tidy } => {
                    self.inner().seen.fetch_max(commit, Relaxed);
                    return Ok(tidy);
                }
                Attempt::Missing => {
                    // Other commits go on meanwhile, so only a snapshot gives a sound descent.
                    let now = self.db().snapshot(&mut self.db().core.lock());
                    let descents = in_place.iter().map(|tree| self.descend(tree, now.time));
                    _cached = futures_util::future::try_join_all(descents).await?;
                }
                Attempt::TooWide(tree) => {
                    self.spill(tree, true).await?;
                    in_place.retain(|(other, _)| *other != tree);
                }
                Attempt::Blocked(table) => {
                    self.take(Resource::Table(table), Mode::Shared, true).await?
                }
            }
        }
    }

    async fn descend(&self, (tree, changes): &InPlace<'_>, time: Time) -> Result<Descent> {
        let reader = self.inner().reader(time);
        let root = (tree.root, reader.page(tree.root, Keep::Longer).await?);
        let most = if changes.len() > 16 { self.db().pager.shares().staging_pages } else { 16 };
        descend(&reader, root, changes, most).await
    }

    fn attempt(&self, in_place: &[InPlace<'_>], footprint: &Footprint) -> Result<Attempt> {
        let (db, id) = (self.db(), self.inner().id);
        let state = self.state();
        let shares = db.pager.shares();
        let _committing = db.committing.lock();

        let (mut commit, mut old_pages) = publish_forks(&state.draft);
        let mut descents = Vec::with_capacity(in_place.len());
        let mut width = old_pages.len();
        for tree in in_place {
            let descent =
                pin!(self.descend(tree, Time::MAX)).poll(&mut Context::from_waker(Waker::noop()));
            let Poll::Ready(descent) = descent else { return Ok(Attempt::Missing) };
            let descent = descents.push_mut(descent?);
            width += descent.visits().count();
            if descent.covered() < tree.1.len() {
                return Ok(Attempt::TooWide(tree.0));
            }
        }
        if width > shares.staging_pages {
            let widest = in_place.iter().zip(&descents).max_by_key(|(_, d)| d.visits().count());
            let too_many = Error::TooManyTrees(shares.staging_pages);
            return widest.map(|((tree, _), _)| Attempt::TooWide(*tree)).ok_or(too_many);
        }

        let mut new_pages = Unclaimed::new(db.pager.clone());
        for ((tree, changes), descent) in in_place.iter().zip(&descents) {
            let placement = &mut Overwriting(&mut new_pages, draft::purpose(changes));
            let mut rewritten = rewrite(descent, changes, placement)?;
            rewritten.written.extend(rewritten.root.map(|root| (tree.root, root, Keep::Longer)));
            rewritten.written.sort_unstable_by_key(|(id, _, _)| *id);
            let written =
                |id| rewritten.written.binary_search_by_key(&id, |(id, _, _)| *id).is_ok();
            let overwritten = descent.visits().filter(|visit| written(visit.id));
            old_pages.extend(overwritten.map(|visit| (visit.id, visit.page.clone())));
            commit.pages.append(&mut rewritten.written);
            commit.released |= rewritten.dropped;
        }
        commit.claimed |= &new_pages.pages;

        let core = &mut *db.core.lock();
        let mut tables = in_place.iter().map(|(tree, _)| tree.table);
        if let Some(table) =
            tables.find(|t| !core.locks.is_free(id, &Resource::Table(*t), Mode::Shared))
        {
            return Ok(Attempt::Blocked(table));
        }
        if !state.reads.hold(&core.changes) && !planted::has(Bug::SkipValidation) {
            return Err(Error::Serialization);
        }

        // A commit that the pager would refuse must not be counted.
        db.pager.check()?;
        let time = db.advance(core);
        if let Some(newest) = core.newest_snapshot() {
            old_pages.into_iter().for_each(|(id, old)| core.versions.keep(id, old, time, newest));
        }
        let released = commit.released.clone();
        let number = db.pager.commit(commit)?;
        new_pages.pages.clear();
        state.draft.hand_over();

        for (tree, buffer) in &footprint.keys {
            core.changes.note_table(tree.table, Reach::SomeRows, time);
            buffer
                .iter()
                .for_each(|(key, new)| core.changes.note_key(*tree, key, new.columns, time));
        }
        footprint
            .bulk
            .iter()
            .for_each(|table| core.changes.note_table(*table, Reach::AnyRow, time));
        for (table, _) in state.whole_tables.iter().filter(|(_, mode)| *mode == Mode::Exclusive) {
            core.changes.note_table(*table, Reach::Definition, time);
        }
        if state.draft.trees.contains_key(&Tree::CATALOG) {
            if core.catalog_commits.len() == CATALOG_COMMITS_KEPT {
                core.catalog_commits.pop_front();
            }
            core.catalog_commits.push_back((core.catalog.0, state.draft.catalog_writes.clone()));
            core.catalog = (time, number);
        }
        core.changes.shrink_to(shares.cache / 6);
        let tidy = core.versions.shrink_to(shares.cache / 3, &db.pager) || !released.is_empty();
        if !released.is_empty() {
            core.released.push_back((time, number, released));
        }
        Ok(Attempt::Queued { commit: number, tidy })
    }
}

/// The commit that makes the forks the shared trees, and the roots that it overwrites.
fn publish_forks(draft: &Draft) -> (Commit, Vec<(PageId, Page)>) {
    let (claimed, released) = draft.claims();
    let (mut pages, mut old_roots) = (Vec::new(), Vec::new());
    for (tree, fork) in draft.trees.iter().filter_map(|(tree, d)| Some((tree, d.fork.as_ref()?))) {
        // A copy, because committing stamps the page, and an unchanged root is also the old one.
        pages.push((tree.root, Page::new(&fork.root), Keep::Longer));
        old_roots.extend(fork.replaces.clone().map(|old| (tree.root, old)));
    }
    (Commit { pages, claimed, released }, old_roots)
}
