//! Applies sorted changes to a tree, from the leaves up, without touching any existing page.
//!
//! One algorithm serves a small commit, which overwrites pages, and a large transaction, which
//! moves them: the [`Placement`] decides. Neighbours that are rewritten together are packed
//! together, and an empty node disappears.

use std::ops::Range;

use deadpan_pager::{Keep, PAGE, Page, PageId, PageSet};

use super::{
    Node, Value,
    descend::{Descent, Visit},
    node::{Cells, common_prefix},
    overflow,
};
use crate::Result;

/// A key's new value, or `None` to delete it.
pub(crate) struct Change<'a> {
    pub key: &'a [u8],
    pub value: Option<Value<&'a [u8]>>,
}

impl AsRef<[u8]> for Change<'_> {
    fn as_ref(&self) -> &[u8] {
        self.key
    }
}

pub(crate) trait Placement {
    fn may_overwrite(&self, id: PageId) -> bool;
    fn allocate(&mut self) -> Result<PageId>;
}

#[derive(Default)]
pub(crate) struct Rewrite {
    /// The root's new contents, if they changed.
    pub root: Option<Page>,
    pub written: Vec<(PageId, Page, Keep)>,
    /// Nodes and overflow pages that the tree no longer refers to.
    pub dropped: PageSet,
}

/// Replaces some neighbouring children of one node.
struct Edit {
    parent: usize,
    slots: Range<usize>,
    children: Vec<Child>,
}

struct Child {
    /// Unused for an edit's first child, which keeps the key of the first slot.
    key: Vec<u8>,
    id: [u8; 4],
    overflows: bool,
}

struct Rewriter<'a> {
    placement: &'a mut dyn Placement,
    result: Rewrite,
}

/// Applies the changes that `descent` covers.
pub(crate) fn rewrite(
    Descent(levels): &Descent,
    changes: &[Change<'_>],
    placement: &mut dyn Placement,
) -> Result<Rewrite> {
    let mut rewriter = Rewriter { placement, result: Rewrite::default() };
    let mut edits: Vec<Edit> = Vec::new();
    for (height, (depth, level)) in levels.iter().enumerate().rev().enumerate() {
        let mut cells = Cells::new(height);
        let mut edits_below = edits.chunk_by(|a, b| a.parent == b.parent);
        let touched: Vec<(usize, &[Edit])> = match height {
            0 => (0..level.len()).map(|index| (index, &[][..])).collect(),
            _ => edits_below.by_ref().map(|edits| (edits[0].parent, edits)).collect(),
        };
        let (mut edits_here, mut run_start) = (Vec::new(), None);
        for (position, &(index, edits)) in touched.iter().enumerate() {
            let visit = &level[index];
            let parent =
                depth.checked_sub(1).map(|above| Node::of(&levels[above][visit.parent].page));
            if height == 0 {
                let dropped = &mut rewriter.result.dropped;
                merge_leaf(
                    Node::of(&visit.page),
                    &changes[visit.keys.clone()],
                    &mut cells,
                    dropped,
                );
            } else {
                let first_key = parent.map(|parent| parent.key(visit.slot)).unwrap_or_default();
                merge_inner(Node::of(&visit.page), &first_key, edits, &mut cells);
            }
            let Some(parent) = parent else {
                rewriter.grow_root(cells)?;
                return Ok(rewriter.result);
            };

            let run = &level[*run_start.get_or_insert(index)..=index];
            let neighbour_follows = touched.get(position + 1).is_some_and(|(next, _)| {
                (level[*next].parent, level[*next].slot) == (visit.parent, visit.slot + 1)
            });
            if neighbour_follows && !(PAGE / 2..=PAGE).contains(&cells.size(0..cells.len())) {
                continue;
            }
            let at_end = is_last_of_level(levels, depth, visit);
            let children = rewriter.pack(&cells, run, at_end)?;
            let unchanged = matches!((run, &children[..]), ([old], [new])
                if new.id == old.id.to_le_bytes() && new.overflows == parent.cell(old.slot).1.overflows);
            if !unchanged {
                let slots = run[0].slot..visit.slot + 1;
                edits_here.push(Edit { parent: visit.parent, slots, children });
            }
            cells.clear();
            run_start = None;
        }
        if edits_here.is_empty() {
            break;
        }
        edits = edits_here;
    }
    Ok(rewriter.result)
}

fn is_last_of_level<'a>(levels: &'a [Vec<Visit>], depth: usize, mut visit: &'a Visit) -> bool {
    levels[..depth].iter().rev().all(|above| {
        let slot = visit.slot;
        visit = &above[visit.parent];
        slot + 1 == Node::of(&visit.page).len
    })
}

fn copy_cells(node: Node<'_>, indexes: Range<usize>, cells: &mut Cells) {
    for (suffix, value) in indexes.map(|index| node.cell(index)) {
        cells.push([node.prefix, suffix], value);
    }
}

fn merge_leaf(node: Node<'_>, changes: &[Change<'_>], cells: &mut Cells, dropped: &mut PageSet) {
    let mut next = 0;
    for change in changes {
        let found = if next < node.len { node.search(change.key) } else { Err(next) };
        let (Ok(at) | Err(at)) = found;
        copy_cells(node, next..at, cells);
        next = at;
        if found.is_ok() {
            overflow::collect_pages(node.cell(at).1, dropped);
            next += 1;
        }
        if let Some(value) = change.value {
            cells.push([change.key, &[]], value);
        }
    }
    copy_cells(node, next..node.len, cells);
}

fn merge_inner(node: Node<'_>, first_key: &[u8], edits: &[Edit], cells: &mut Cells) {
    let key = |slot| if slot == 0 { [first_key, &[]] } else { [node.prefix, node.cell(slot).0] };
    let mut next = 0;
    for edit in edits {
        (next..edit.slots.start).for_each(|slot| cells.push(key(slot), node.cell(slot).1));
        for (index, child) in edit.children.iter().enumerate() {
            let key = if index == 0 { key(edit.slots.start) } else { [&child.key[..], &[]] };
            cells.push(key, Value { bytes: &child.id, overflows: child.overflows });
        }
        next = edit.slots.end;
    }
    (next..node.len).for_each(|slot| cells.push(key(slot), node.cell(slot).1));
}

/// Fills nodes from the left. Unless keys are being appended to the tree, the last two are then
/// evened out, so that both have room for the next insert.
fn split(cells: &Cells, at_end: bool) -> Vec<Range<usize>> {
    let mut nodes: Vec<Range<usize>> = Vec::new();
    let mut start = 0;
    while start < cells.len() {
        let (mut fits, mut too_many) = (start + 1, cells.len().min(start + PAGE) + 1);
        while fits + 1 < too_many {
            let end = fits.midpoint(too_many);
            *(if cells.size(start..end) <= PAGE { &mut fits } else { &mut too_many }) = end;
        }
        nodes.push(start..fits);
        start = fits;
    }
    if let ([.., left, right], false) = (&mut nodes[..], at_end) {
        while left.len() > 1
            && cells.size(right.start - 1..right.end) <= cells.size(left.start..left.end - 1)
        {
            left.end -= 1;
            right.start -= 1;
        }
    }
    nodes
}

impl Rewriter<'_> {
    /// Writes the cells as nodes in the place of `old`.
    fn pack(&mut self, cells: &Cells, old: &[Visit], at_end: bool) -> Result<Vec<Child>> {
        let mut old = old.iter().map(|visit| visit.id);
        let mut children = Vec::new();
        for node in split(cells, at_end) {
            let id = match old.next() {
                Some(id) if self.placement.may_overwrite(id) => id,
                replaced => {
                    self.result.dropped.extend(replaced);
                    self.placement.allocate()?
                }
            };
            let key = match (node.start, cells.height) {
                (0, _) => &[],
                // Between leaves, the shortest key that tells them apart will do.
                (first, 0) => {
                    &cells.key(first)[..=common_prefix(cells.key(first - 1), cells.key(first))]
                }
                (first, _) => cells.key(first),
            };
            let overflows = cells.any_overflows(node.clone());
            children.push(Child { key: key.to_vec(), id: id.to_le_bytes(), overflows });
            self.result.written.push((id, cells.to_page(node), Node::keep(cells.height)));
        }
        self.result.dropped.extend(old);
        Ok(children)
    }

    /// Makes the cells the root, with as many new levels as they need.
    fn grow_root(&mut self, mut cells: Cells) -> Result<()> {
        while cells.size(0..cells.len()) > PAGE {
            let children = self.pack(&cells, &[], true)?;
            cells = Cells::new(cells.height + 1);
            for Child { key, id, overflows } in children {
                cells.push([&key, &[]], Value { bytes: &id, overflows });
            }
        }
        if cells.len() == 0 {
            cells.height = 0;
        }
        self.result.root = Some(cells.to_page(0..cells.len()));
        Ok(())
    }
}
