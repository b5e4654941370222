//! An unchanging picture of the database, and point reads of it.

use std::sync::Arc;

use deadpan_pager::{Keep, PAGE, Page};

use super::{
    Cursor, Inner, Isolation, Lookup,
    draft::{Buffer, Draft, Fork},
};
use crate::{
    Columns, Direction, Entries, Error, KeyRange, Result, Tree,
    keys::Interval,
    shared::{Reach, Snapshot},
    tree::{Node, Reader, Value, descend::descend, survey},
};

/// A snapshot with a transaction's own writes over it. Cheap to clone.
#[derive(Clone)]
pub struct View {
    pub(super) txn: Arc<Inner>,
    pub(super) snapshot: Arc<Snapshot>,
    pub(super) draft: Arc<Draft>,
    /// Only `Serializable` records its reads.
    isolation: Isolation,
}

impl View {
    pub(super) fn new(
        txn: Arc<Inner>,
        snapshot: Arc<Snapshot>,
        draft: Arc<Draft>,
        isolation: Isolation,
    ) -> View {
        View { txn, snapshot, draft, isolation }
    }

    /// Equal for views that see the same catalog. `None` once this transaction has changed it.
    pub fn catalog_version(&self) -> Option<u64> {
        (!self.draft.trees.contains_key(&Tree::CATALOG)).then_some(self.snapshot.catalog.0)
    }

    /// How many commits since the database was opened this view includes.
    pub fn commits(&self) -> u64 {
        self.snapshot.time
    }

    /// The same picture, with its reads left out of validation.
    pub fn untracked(&self) -> View {
        View { isolation: Isolation::ReadCommitted, ..self.clone() }
    }

    /// The keys that exist, in request order. They are fetched together: a tick for each level of
    /// the tree that is not cached.
    pub async fn get<K: AsRef<[u8]> + Sync>(
        &self,
        tree: Tree,
        keys: &[K],
        columns: Columns,
    ) -> Result<Entries> {
        let mut entries = self.find(tree, keys, columns).await?.rest;
        entries.resolve(&self.reader(tree)).await?;
        Ok(entries)
    }

    /// Like [`View::get`], for values that may be too long to hold all at once.
    pub async fn find<K: AsRef<[u8]> + Sync>(
        &self,
        tree: Tree,
        keys: &[K],
        columns: Columns,
    ) -> Result<Lookup> {
        let mut entries = Entries::default();
        let mut found = |index: usize, value: Value<&[u8]>| {
            entries.push(index, [keys[index].as_ref(), &[]], value);
        };
        self.look_up(tree, keys, &mut found).await?;
        entries.sort_by_source();
        self.note(tree, keys.iter().map(|key| Interval::point(key.as_ref())), columns);
        Ok(Lookup { view: self.clone(), tree, rest: entries })
    }

    /// Reads the ranges one after another, each in `direction`, fetching ahead across all of them.
    pub fn scan(
        &self,
        tree: Tree,
        ranges: Vec<KeyRange>,
        direction: Direction,
        columns: Columns,
    ) -> Cursor {
        Cursor::new(self.clone(), tree, ranges, direction, columns)
    }

    /// The bytes in a tree's pages, as it is stored now. Reads its inner nodes.
    pub async fn size(&self, tree: Tree) -> Result<u64> {
        let untracked = self.untracked();
        let (reader, root) = untracked.root(tree).await?;
        Ok((survey::all_pages(&reader, &root).await?.len() + 1) * PAGE as u64)
    }

    /// Gives `found` the index and stored value of each key that exists, in any order.
    pub(super) async fn look_up<K: AsRef<[u8]> + Sync>(
        &self,
        tree: Tree,
        keys: &[K],
        found: &mut (dyn FnMut(usize, Value<&[u8]>) + Send),
    ) -> Result<()> {
        struct Probe<'k>(&'k [u8], usize);
        impl AsRef<[u8]> for Probe<'_> {
            fn as_ref(&self) -> &[u8] {
                self.0
            }
        }

        let buffer = self.buffer(tree);
        let mut probes = Vec::with_capacity(keys.len());
        for (index, key) in keys.iter().map(AsRef::as_ref).enumerate() {
            match buffer.and_then(|buffer| buffer.get(key)) {
                Some(own) => own.value.iter().for_each(|value| found(index, value.borrowed())),
                None => probes.push(Probe(key, index)),
            }
        }
        probes.sort_unstable_by_key(|probe| probe.0);

        let (reader, root) = self.root(tree).await?;
        let mut rest = probes.as_slice();
        while !rest.is_empty() {
            let window = if rest.len() > 8 { reader.db.window() } else { 8 };
            let descent = descend(&reader, (tree.root, root.clone()), rest, window).await?;
            for leaf in descent.leaves() {
                let node = Node::of(&leaf.page);
                for Probe(key, index) in &rest[leaf.keys.clone()] {
                    match node.search(key) {
                        Ok(at) => found(*index, node.cell(at).1),
                        Err(at) if at == node.len => break,
                        Err(_) => {}
                    }
                }
            }
            rest = &rest[descent.covered()..];
        }
        Ok(())
    }

    pub(super) fn buffer(&self, tree: Tree) -> Option<&Buffer> {
        self.draft.trees.get(&tree).map(|draft| &draft.buffer).filter(|buffer| !buffer.is_empty())
    }

    fn fork(&self, tree: Tree) -> Option<&Fork> {
        self.draft.trees.get(&tree)?.fork.as_ref()
    }

    pub(super) fn reader(&self, tree: Tree) -> Reader<'_> {
        self.txn.reader(self.fork(tree).map_or(&self.snapshot, |fork| &fork.base).time)
    }

    /// The tree's root, and a reader for the pages under it.
    pub(super) async fn root(&self, tree: Tree) -> Result<(Reader<'_>, Page)> {
        let reader = self.reader(tree);
        let Some(fork) = self.fork(tree) else {
            let root = reader.page(tree.root, Keep::Longer).await?;
            return Ok((reader, root));
        };
        // A fork holds all commits before it, so a snapshot that missed one cannot read it.
        if self.isolation != Isolation::ReadCommitted && fork.replaces.is_some() {
            let changes = &self.txn.db.core.lock().changes;
            if changes.table_since(tree.table, Reach::SomeRows, self.snapshot.time) {
                return Err(Error::Serialization);
            }
        }
        Ok((reader, fork.root.clone()))
    }

    /// Records reads, for a serializable transaction.
    pub(super) fn note(&self, tree: Tree, reads: impl Iterator<Item = Interval>, columns: Columns) {
        if self.isolation == Isolation::Serializable {
            let mut state = self.txn.state.lock();
            reads.for_each(|interval| state.reads.note(tree, interval, columns, &self.snapshot));
        }
    }
}
