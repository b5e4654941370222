//! Adds writes to a transaction's draft, and moves the draft into fresh pages when it grows.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use bytes::Bytes;
use deadpan_pager::{Keep, PAGE, Page, Purpose};
use foldhash::HashMap;

use super::{
    Isolation, LockMode, Txn, Wait,
    draft::{self, Buffer, Buffered, Fork, Moving},
};
use crate::{
    Columns, Error, MAX_KEY, MAX_VALUE, Result, Tree,
    shared::{Mode, Reach, Resource},
    tree::{
        Value,
        descend::descend,
        fits_in_leaf,
        overflow::{self, Overflow},
        rewrite::rewrite,
        survey,
    },
};

/// A transaction this small never takes a table's write lock to save memory.
const SMALL_DRAFT: usize = 64 << 10;
/// Ascending keys gain nothing from waiting, and a steady flow keeps the ticks full.
const STREAMED_DRAFT: usize = 256 << 10;
const LARGEST_DRAFT: usize = 16 << 20;

#[derive(Clone, Debug)]
pub enum Write {
    /// Fails with [`Error::Duplicate`] if the key exists now, whatever the snapshot shows.
    Insert {
        key: Bytes,
        value: Bytes,
    },
    /// For a key that no other transaction can have written: a new row id, or a key that has one.
    Create {
        key: Bytes,
        value: Bytes,
    },
    /// Creates or replaces, without reading. To create, `changed` must be [`Columns::ALL`].
    Put {
        key: Bytes,
        value: Bytes,
        changed: Columns,
    },
    Delete {
        key: Bytes,
    },
}

impl Write {
    fn key(&self) -> &Bytes {
        let (Write::Insert { key, .. }
        | Write::Create { key, .. }
        | Write::Put { key, .. }
        | Write::Delete { key }) = self;
        key
    }

    fn value(&self) -> Option<&Bytes> {
        match self {
            Write::Insert { value, .. }
            | Write::Create { value, .. }
            | Write::Put { value, .. } => Some(value),
            Write::Delete { .. } => None,
        }
    }

    fn is_insert(&self) -> bool {
        matches!(self, Write::Insert { .. })
    }
}

impl Txn {
    /// Locks the keys, waiting if need be, and applies the writes in order.
    ///
    /// There is no limit on the total. Past its share of memory the transaction takes the table's
    /// write lock and continues in fresh pages, fastest with ascending keys.
    pub async fn write(&self, tree: Tree, writes: Vec<Write>) -> Result<()> {
        for write in &writes {
            match (write.key().len(), write.value().map_or(0, Bytes::len)) {
                (key, _) if key > MAX_KEY => return Err(Error::KeyTooLong(key)),
                (_, value) if value > MAX_VALUE => return Err(Error::ValueTooLong(value)),
                _ => {}
            }
        }
        if writes.is_empty() {
            return Ok(());
        }
        let keys = writes.iter().map(Write::key);
        self.take_rows(tree, keys, Resource::Row, Mode::Exclusive, Wait::Block).await?;
        let replaces = |write: &&Write| matches!(write, Write::Put { .. } | Write::Delete { .. });
        self.check_unchanged(tree, writes.iter().filter(replaces).map(Write::key))?;
        if writes.iter().any(Write::is_insert) {
            self.check_absent(tree, &writes).await?;
        }

        let mut changes = Vec::with_capacity(writes.len());
        for write in writes {
            let (key, bytes, columns) = match write {
                Write::Insert { key, value } | Write::Create { key, value } => {
                    (key, Some(value), Columns::ALL)
                }
                Write::Put { key, value, changed } => (key, Some(value), changed),
                Write::Delete { key } => (key, None, Columns::ALL),
            };
            let value = match bytes {
                Some(bytes) if !fits_in_leaf(key.len(), bytes.len()) => {
                    Some(Value { bytes: self.write_overflow(&bytes).await?, overflows: true })
                }
                inline => inline.map(|bytes| Value { bytes, overflows: false }),
            };
            changes.push((key, Buffered { value, columns }));
        }
        let streaming = {
            let mut state = self.state();
            let draft = Arc::make_mut(&mut state.draft);
            if tree == Tree::CATALOG {
                let number = self.db().next_txn.fetch_add(1, Relaxed);
                draft.catalog_writes.extend(changes.iter().map(|(key, _)| (key.clone(), number)));
            }
            let draft = draft.put(tree, changes.into_iter());
            draft.fork.is_some() && !draft.unordered && draft.bytes > STREAMED_DRAFT
        };
        if streaming {
            self.spill(tree, false).await?;
        }
        while self.is_over_budget() {
            let draft = self.state().draft.clone();
            let largest = draft.trees.iter().max_by_key(|(_, draft)| draft.bytes);
            let largest =
                largest.filter(|(_, draft)| draft.bytes > SMALL_DRAFT / 4).map(|(tree, _)| *tree);
            drop(draft);
            let Some(tree) = largest else { break };
            self.spill(tree, false).await?;
        }
        Ok(())
    }

    /// A new empty tree, in the given table or else as a table of its own.
    pub fn create_tree(&self, table: Option<u32>) -> Result<Tree> {
        let (state, db) = (&mut *self.state(), self.db());
        let draft = Arc::make_mut(&mut state.draft);
        let root = draft.with_private_pages(&db.pager, |pages| pages.allocate(Purpose::Growing))?;
        let tree = Tree { root, table: table.unwrap_or(root) };
        let base = db.snapshot(&mut db.core.lock());
        let fork = Fork { root: Page::new(&[0; PAGE]), replaces: None, base };
        draft.trees.entry(tree).or_default().fork = Some(fork);
        if table.is_none() {
            // Nobody else can see the table, so this only spares its rows their own locks.
            let (locks, table) = (&mut db.core.lock().locks, Resource::Table(root));
            state.try_take(locks, self.inner().id, &table, Mode::Bulk, true);
        }
        Ok(tree)
    }

    /// Takes the table's exclusive lock and empties the tree.
    pub async fn clear_tree(&self, tree: Tree) -> Result<()> {
        self.lock_table(tree.table, LockMode::Exclusive).await?;
        let mut fork = self.fork(tree).await?;
        let mut pages = survey::all_pages(&self.inner().reader(fork.base.time), &fork.root).await?;
        fork.root = Page::new(&[0; PAGE]);

        let mut state = self.state();
        let draft = Arc::make_mut(&mut state.draft);
        let emptied = draft::TreeDraft { fork: Some(fork), ..Default::default() };
        let buffer = draft.trees.insert(tree, emptied).unwrap_or_default().buffer;
        for value in buffer.values().flat_map(|buffered| &buffered.value) {
            overflow::collect_pages(value.borrowed(), &mut pages);
        }
        draft.dropped |= pages;
        Ok(())
    }

    /// Takes the table's exclusive lock, and frees the tree's pages once the commit is durable.
    pub async fn drop_tree(&self, tree: Tree) -> Result<()> {
        self.clear_tree(tree).await?;
        let mut state = self.state();
        let draft = Arc::make_mut(&mut state.draft);
        draft.trees.remove(&tree);
        draft.dropped.insert(tree.root);
        Ok(())
    }

    pub(super) fn is_over_budget(&self) -> bool {
        let own = self.inner().account(&mut self.state());
        own > SMALL_DRAFT && {
            let cache = self.db().pager.shares().cache;
            own > LARGEST_DRAFT.min(cache / 6) || self.db().drafted.load(Relaxed) > cache / 3
        }
    }

    /// Fails on the first insert whose key exists. The keys are locked, so the answer will hold.
    async fn check_absent(&self, tree: Tree, writes: &[Write]) -> Result<()> {
        let inserts = || writes.iter().enumerate().filter(|(_, write)| write.is_insert());
        let keys: Vec<&Bytes> = inserts().map(|(_, write)| write.key()).collect();
        let view = self.current();
        let mut exists = vec![false; keys.len()];
        view.look_up(tree, &keys, &mut |index, _| exists[index] = true).await?;

        let mut duplicates = inserts().zip(exists).map(|((index, _), exists)| (index, exists));
        let duplicate = if writes.is_sorted_by(|a, b| a.key() < b.key()) {
            duplicates.find(|(_, exists)| *exists).map(|(index, _)| index)
        } else {
            // A key may repeat, and then the batch's own last word on it counts.
            let mut present = HashMap::default();
            writes.iter().position(|write| {
                let earlier = present.insert(write.key(), write.value().is_some());
                let stored = write.is_insert().then(|| duplicates.next()).flatten();
                stored.is_some_and(|(_, exists)| earlier.unwrap_or(exists))
            })
        };
        let Some(index) = duplicate else { return self.check_unseen(tree, keys).await };
        self.reveal(tree, writes[index].key())?;
        Err(Error::Duplicate(index))
    }

    /// Conflicts if the snapshot still shows a row under one of these absent keys. Later statements
    /// would otherwise see the old row's index entries lead to the new one.
    async fn check_unseen(&self, tree: Tree, mut keys: Vec<&Bytes>) -> Result<()> {
        let view = {
            let mut state = self.state();
            if state.isolation == Isolation::ReadCommitted {
                return Ok(());
            }
            let view = self.view(&mut state).untracked();
            let changes = &self.db().core.lock().changes;
            let any = changes.table_since(tree.table, Reach::SomeRows, view.commits());
            keys.retain(|key| any && changes.key_since(tree, key, view.commits()));
            view
        };
        let mut seen = false;
        if !keys.is_empty() {
            view.look_up(tree, &keys, &mut |_, _| seen = true).await?;
        }
        if seen { Err(Error::Conflict) } else { Ok(()) }
    }

    async fn write_overflow(&self, value: &[u8]) -> Result<Bytes> {
        let (pager, count) = (&self.db().pager, Overflow::pages_for(value.len()));
        let runs = Arc::make_mut(&mut self.state().draft).with_private_pages(pager, |pages| {
            pages.allocate_runs(count, overflow::MAX_RUNS, Purpose::Growing)
        })?;
        Ok(Overflow::write(pager, value, &runs).await?.into())
    }

    /// The tree's fork, or a new one of its newest state. The caller keeps other commits out.
    async fn fork(&self, tree: Tree) -> Result<Fork> {
        if let Some(fork) = self.state().draft.trees.get(&tree).and_then(|draft| draft.fork.clone())
        {
            return Ok(fork);
        }
        let base = self.db().snapshot(&mut self.db().core.lock());
        let root = self.inner().reader(base.time).page(tree.root, Keep::Longer).await?;
        Ok(Fork { replaces: Some(root.clone()), root, base })
    }

    /// Moves a tree's buffered changes into its fork.
    pub(super) async fn spill(&self, tree: Tree, urgent: bool) -> Result<()> {
        self.take(Resource::Table(tree.table), Mode::Bulk, urgent).await?;
        let mut fork = self.fork(tree).await?;
        let buffer: Buffer = {
            let mut state = self.state();
            let draft = Arc::make_mut(&mut state.draft).trees.entry(tree).or_default();
            (draft.fork, draft.bytes) = (Some(fork.clone()), 0);
            std::mem::take(&mut draft.buffer)
        };
        let (pager, reader) = (&self.db().pager, self.inner().reader(fork.base.time));
        let changes = draft::changes(&buffer);
        let (purpose, mut rest) = (draft::purpose(&changes), changes.as_slice());
        while !rest.is_empty() {
            pager.room().await?;
            let root = (tree.root, fork.root.clone());
            let descent = descend(&reader, root, rest, self.db().window()).await?;

            let mut state = self.state();
            let draft = Arc::make_mut(&mut state.draft);
            let rewritten = draft.with_private_pages(pager, |pages| {
                rewrite(&descent, rest, &mut Moving(pages, purpose))
            })?;
            for (id, page, keep) in rewritten.written {
                pager.write_fresh(id, page, keep);
            }
            draft.dropped |= rewritten.dropped;
            fork.root = rewritten.root.unwrap_or(fork.root);
            draft.trees.entry(tree).or_default().fork = Some(fork.clone());
            rest = &rest[descent.covered()..];
        }
        Ok(())
    }
}
