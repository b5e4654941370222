//! A transaction's changes so far. A clone is a savepoint, and costs almost nothing.
//!
//! Changes start in a buffer. When buffers outgrow their memory, a tree is forked: the changes go
//! into copies of its pages, under a root that only this transaction knows.

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use deadpan_pager::{Page, PageId, PageSet, Pager, Purpose};
use imbl::OrdMap;
use parking_lot::Mutex;

use crate::{
    Columns, Result, Tree,
    shared::{CatalogWrites, Snapshot, Unclaimed},
    tree::{
        Value, overflow,
        rewrite::{Change, Placement},
    },
};

/// What a buffered change costs besides its key and value.
const ENTRY_BYTES: usize = 128;

#[derive(Clone)]
pub(super) struct Buffered {
    /// `None` deletes.
    pub value: Option<Value<Bytes>>,
    pub columns: Columns,
}

pub(super) type Buffer = OrdMap<Bytes, Buffered>;

pub(super) fn changes(buffer: &Buffer) -> Vec<Change<'_>> {
    let entries = buffer.iter();
    entries
        .map(|(key, new)| Change { key, value: new.value.as_ref().map(Value::borrowed) })
        .collect()
}

/// Whether applying the changes may use the last free pages.
pub(super) fn purpose(changes: &[Change<'_>]) -> Purpose {
    let deletes = changes.iter().all(|change| change.value.is_none());
    if deletes { Purpose::Shrinking } else { Purpose::Growing }
}

#[derive(Clone, Default)]
pub(super) struct TreeDraft {
    pub buffer: Buffer,
    pub bytes: usize,
    /// Whether any key came after a higher one.
    pub unordered: bool,
    pub fork: Option<Fork>,
}

#[derive(Clone)]
pub(super) struct Fork {
    pub root: Page,
    /// The shared root that `root` will replace. `None` for a new tree.
    pub replaces: Option<Page>,
    /// When the tree was forked. Nobody else has changed it since.
    pub base: Arc<Snapshot>,
}

#[derive(Clone, Default)]
pub(super) struct Draft {
    pub trees: BTreeMap<Tree, TreeDraft>,
    /// This transaction's fresh pages. Those that a view or savepoint shares must not change.
    layers: Vec<Arc<Mutex<Unclaimed>>>,
    /// Pages, shared or fresh, that the draft no longer refers to.
    pub dropped: PageSet,
    pub catalog_writes: CatalogWrites,
}

impl Draft {
    pub fn is_empty(&self) -> bool {
        self.trees.is_empty() && self.dropped.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.trees.values().map(|tree| tree.bytes).sum()
    }

    pub fn put(
        &mut self,
        tree: Tree,
        changes: impl Iterator<Item = (Bytes, Buffered)>,
    ) -> &TreeDraft {
        let draft = self.trees.entry(tree).or_default();
        for (key, mut new) in changes {
            let size = |buffered: &Buffered| {
                ENTRY_BYTES + key.len() + buffered.value.as_ref().map_or(0, |v| v.bytes.len())
            };
            draft.bytes += size(&new);
            let ascends = draft.buffer.get_max().is_none_or(|(highest, _)| *highest < key);
            draft.unordered |= !ascends;
            if !ascends && let Some(old) = draft.buffer.get(&key) {
                draft.bytes -= size(old);
                new.columns = new.columns.union(old.columns);
                old.value
                    .iter()
                    .for_each(|v| overflow::collect_pages(v.borrowed(), &mut self.dropped));
            }
            draft.buffer.insert(key, new);
        }
        draft
    }

    /// Lends `work` the fresh pages that only this draft can see, and so may change. First frees
    /// those of them that have been dropped.
    pub fn with_private_pages<T>(
        &mut self,
        pager: &Pager,
        work: impl FnOnce(&mut Unclaimed) -> T,
    ) -> T {
        let mut private = Unclaimed::new(pager.clone());
        for layer in self.layers.extract_if(.., |layer| Arc::strong_count(layer) == 1) {
            private.pages |= std::mem::take(&mut layer.lock().pages);
        }
        let garbage = &private.pages & &self.dropped;
        if !garbage.is_empty() {
            private.pages -= &garbage;
            self.dropped -= &garbage;
            pager.free(&garbage);
        }
        let outcome = work(&mut private);
        self.layers.push(Arc::new(Mutex::new(private)));
        outcome
    }

    /// The pages that committing would claim, and those that it would release.
    pub fn claims(&self) -> (PageSet, PageSet) {
        let fresh = self.layers.iter().fold(PageSet::new(), |all, layer| all | &layer.lock().pages);
        (&fresh - &self.dropped, &self.dropped - &fresh)
    }

    /// After the commit: from now on only the dropped pages are freed with their layers.
    pub fn hand_over(&self) {
        self.layers.iter().for_each(|layer| layer.lock().pages &= &self.dropped);
    }
}

/// Overwrites a fork's private pages, and moves all others.
pub(super) struct Moving<'a>(pub &'a mut Unclaimed, pub Purpose);

impl Placement for Moving<'_> {
    fn may_overwrite(&self, id: PageId) -> bool {
        self.0.pages.contains(id)
    }

    fn allocate(&mut self) -> Result<PageId> {
        self.0.allocate(self.1)
    }
}
