//! Learns about leaves from inner nodes alone, so that they can be fetched in one batch or not
//! at all.

use deadpan_pager::{Page, PageId, PageSet};

use super::{Node, Reader, overflow};
use crate::{Direction, Result, keys::Interval};

/// A guess at the least fan-out, which only limits how many inner nodes are read early.
const FAN_OUT_BITS: usize = 4;

/// The next leaves of a scan, in its order.
pub(crate) struct Itinerary {
    /// The index of each leaf's interval, and its page. Empty if the root is the only leaf.
    pub leaves: Vec<(usize, PageId)>,
    /// How many intervals end within these leaves.
    pub finished: usize,
    /// Where the next interval continues, if these leaves began it.
    pub resume: Option<Vec<u8>>,
}

/// Lists about `limit` leaves under an inner `root`, for intervals that are not empty.
pub(crate) async fn itinerary(
    reader: &Reader<'_>,
    root: &Page,
    intervals: &[Interval],
    direction: Direction,
    limit: usize,
) -> Result<Itinerary> {
    let count = intervals.len().min(limit);
    let mut plan = Itinerary { leaves: Vec::new(), finished: count, resume: None };
    let mut frontier: Vec<(usize, Page)> = (0..count).map(|index| (index, root.clone())).collect();
    for height in (0..Node::of(root).height).rev() {
        let per_interval = (limit >> (FAN_OUT_BITS * height).min(32)) + usize::from(height > 0);
        let (mut children, mut taken) = (Vec::<(usize, PageId)>::new(), 0);
        'level: for (index, page) in &frontier {
            if children.last().is_some_and(|(last, _)| last != index) {
                taken = 0;
                if children.len() >= limit {
                    (plan.finished, plan.resume) = (*index, None);
                    break;
                }
            }
            let (node, Interval { start, end }) = (Node::of(page), &intervals[*index]);
            let low = node.route(start);
            let high = end.as_ref().map_or(node.len, |end| node.lower_bound(end)).max(low + 1);
            for step in 0..high - low {
                let (slot, boundary) = match direction {
                    Direction::Forward => (low + step, low + step),
                    Direction::Backward => (high - 1 - step, high - step),
                };
                // Only between two children of one node is the boundary key at hand.
                if step > 0 && (taken >= per_interval || children.len() >= limit) {
                    (plan.finished, plan.resume) = (*index, Some(node.key(boundary)));
                    break 'level;
                }
                children.push((*index, node.child(slot)));
                taken += 1;
            }
        }
        if height == 0 {
            plan.leaves = children;
        } else {
            let (indexes, ids): (Vec<usize>, _) = children.into_iter().unzip();
            let pages = reader.pages(ids, Node::keep(height)).await?;
            frontier = indexes.into_iter().zip(pages).collect();
        }
    }
    Ok(plan)
}

/// Every page below `root`. Reads only the leaves that point to overflow pages.
pub(crate) async fn all_pages(reader: &Reader<'_>, root: &Page) -> Result<PageSet> {
    let (mut pages, mut unread) = (PageSet::new(), Vec::new());
    let mut note = |page: &Page, unread: &mut Vec<PageId>| {
        let node = Node::of(page);
        for index in 0..node.len {
            let value = node.cell(index).1;
            if node.height == 0 {
                overflow::collect_pages(value, &mut pages);
                continue;
            }
            pages.insert(node.child(index));
            if node.height > 1 || value.overflows {
                unread.push(node.child(index));
            }
        }
    };
    note(root, &mut unread);
    while !unread.is_empty() {
        let count = unread.len();
        let mut level = reader.stream(std::mem::take(&mut unread));
        for _ in 0..count {
            note(&level.next(reader).await?, &mut unread);
        }
    }
    Ok(pages)
}

/// Up to `limit` evenly spaced leaves, and how many there would be in all if the nodes that were
/// passed over were like those that were read.
pub(crate) async fn spread(
    reader: &Reader<'_>,
    root: Page,
    limit: usize,
) -> Result<(Vec<Page>, f64)> {
    let (mut level, mut width) = (vec![root], 1.0);
    for height in (0..Node::of(&level[0]).height).rev() {
        let nodes = level.iter().map(|page| Node::of(page));
        let children: Vec<_> =
            nodes.flat_map(|node| (0..node.len).map(move |at| node.child(at))).collect();
        width *= children.len() as f64 / level.len() as f64;
        let count = children.len().min(limit);
        let chosen = (0..count).map(|i| children[(2 * i + 1) * children.len() / (2 * count)]);
        level = reader.pages(chosen.collect(), Node::keep(height)).await?;
    }
    Ok((level, width))
}
