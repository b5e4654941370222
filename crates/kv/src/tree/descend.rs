//! Finds the leaves for many sorted keys at once, one level at a time.

use std::ops::Range;

use deadpan_pager::{Page, PageId};

use super::{Node, Reader};
use crate::Result;

/// A node on the way to some of the keys.
pub(crate) struct Visit {
    pub id: PageId,
    pub page: Page,
    /// The index of its parent in the level above, and its own among that parent's children.
    pub parent: usize,
    pub slot: usize,
    pub keys: Range<usize>,
}

/// The visited nodes by level, the root's first. Holding it keeps them all in the cache.
pub(crate) struct Descent(pub Vec<Vec<Visit>>);

impl Descent {
    pub fn leaves(&self) -> &[Visit] {
        self.0.last().map_or(&[], Vec::as_slice)
    }

    /// How many of the keys, from the first, have their leaves here.
    pub fn covered(&self) -> usize {
        self.leaves().last().map_or(0, |leaf| leaf.keys.end)
    }

    pub fn visits(&self) -> impl Iterator<Item = &Visit> {
        self.0.iter().flatten()
    }
}

/// Stops short of the last keys rather than visit more than `max_leaves`.
pub(crate) async fn descend<K: AsRef<[u8]> + Sync>(
    reader: &Reader<'_>,
    (id, root): (PageId, Page),
    keys: &[K],
    max_leaves: usize,
) -> Result<Descent> {
    let height = Node::of(&root).height;
    let mut levels = Vec::with_capacity(height + 1);
    let mut level = vec![Visit { id, page: root, parent: 0, slot: 0, keys: 0..keys.len() }];
    for height in (0..height).rev() {
        let (mut ids, mut steps) = (Vec::new(), Vec::new());
        for (parent, visit) in level.iter().enumerate() {
            let node = Node::of(&visit.page);
            let Range { mut start, end } = visit.keys;
            while start < end && ids.len() < max_leaves {
                let slot = node.route(keys[start].as_ref());
                let under =
                    |key: &K| slot + 1 == node.len || node.compare(slot + 1, key.as_ref()).is_gt();
                let stop = start + 1 + keys[start + 1..end].partition_point(under);
                ids.push(node.child(slot));
                steps.push((node.child(slot), parent, slot, start..stop));
                start = stop;
            }
        }
        let pages = reader.pages(ids, Node::keep(height)).await?;
        let below = steps.into_iter().zip(pages);
        let below =
            below.map(|((id, parent, slot, keys), page)| Visit { id, page, parent, slot, keys });
        levels.push(std::mem::replace(&mut level, below.collect()));
    }
    levels.push(level);
    Ok(Descent(levels))
}
