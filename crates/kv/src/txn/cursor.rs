//! Scans ranges of a view, fetching leaves ahead in growing batches.

use std::{cmp::Ordering, collections::VecDeque, ops::Range, sync::atomic::Ordering::Relaxed};

use deadpan_pager::{Keep, PAGE, Page};

use super::{View, draft::Buffer};
use crate::{
    Columns, Direction, Entries, KeyRange, Result, Tree,
    keys::{Interval, successor},
    tree::{Node, Pending, Reader, survey},
};

const BATCH_BYTES: usize = 256 << 10;
/// A guess, for the size of the first fetch.
const ROWS_PER_LEAF: usize = 8;

pub struct Cursor {
    view: View,
    tree: Tree,
    direction: Direction,
    columns: Columns,
    /// What is left to return of each range, with the range's index in the request.
    unread: VecDeque<(usize, Interval)>,
    /// What is left to fetch: a suffix of `unread`.
    unplanned: VecDeque<Interval>,
    fetching: VecDeque<(Vec<bool>, Pending)>,
    /// Each leaf with whether it is the last of its range.
    leaves: VecDeque<(bool, Page)>,
    /// Leaves in the last fetch.
    window: usize,
    wants_keys: bool,
}

/// The batch being filled.
struct Output {
    entries: Entries,
    rows: usize,
    wants_keys: bool,
}

impl Output {
    fn is_full(&self) -> bool {
        self.entries.len() >= self.rows || self.entries.weight() >= BATCH_BYTES
    }

    /// Takes all the cells at once, if none overflows and there is then room for more.
    fn take_whole(&mut self, source: usize, leaf: Node, cells: Range<usize>) -> bool {
        let bytes = 2 * PAGE + cells.len() * leaf.prefix.len();
        let fits = !cells.is_empty()
            && self.entries.len() + cells.len() < self.rows
            && self.entries.weight() + bytes < BATCH_BYTES
            && !cells.clone().any(|index| leaf.overflows(index));
        if fits {
            self.entries.push_cells(source, leaf, cells, self.wants_keys);
        }
        fits
    }
}

impl Cursor {
    pub(super) fn new(
        view: View,
        tree: Tree,
        ranges: Vec<KeyRange>,
        direction: Direction,
        columns: Columns,
    ) -> Cursor {
        let intervals = ranges.into_iter().map(Interval::from).enumerate();
        let unread: VecDeque<_> = intervals.filter(|(_, interval)| !interval.is_empty()).collect();
        let unplanned = unread.iter().map(|(_, interval)| interval.clone()).collect();
        view.txn.db.scans.fetch_add(1, Relaxed);
        let (fetching, leaves) = Default::default();
        Cursor {
            view,
            tree,
            direction,
            columns,
            unread,
            unplanned,
            fetching,
            leaves,
            window: 0,
            wants_keys: true,
        }
    }

    /// Lets the entries' keys be empty, which is faster.
    pub fn without_keys(mut self) -> Cursor {
        self.wants_keys = false;
        self
    }

    /// Up to `rows` entries, or fewer if they are large; none only at the end. Read-ahead follows
    /// `rows`, and only what was returned counts as read, so ask for few under a small limit.
    pub async fn next(&mut self, rows: usize) -> Result<Entries> {
        let mut output =
            Output { entries: Entries::default(), rows: rows.max(1), wants_keys: self.wants_keys };
        let Some((_, from)) = self.unread.front() else { return Ok(output.entries) };
        let (mut from, mut read) = (from.clone(), Vec::new());
        let view = self.view.clone();
        let (reader, root) = view.root(self.tree).await?;

        while !output.is_full() && !self.unread.is_empty() {
            let Some((last, leaf)) = self.leaves.front() else {
                self.refill(&reader, &root, output.rows).await?;
                continue;
            };
            let (source, interval) = &mut self.unread[0];
            let stretch = Stretch { leaf: Node::of(leaf), last: *last, direction: self.direction };
            if !stretch.drain(view.buffer(self.tree), *source, interval, &mut output) {
                break;
            }
            if self.leaves.pop_front().is_some_and(|(last, _)| last) {
                self.unread.pop_front();
                let next = self.unread.front().map(|(_, interval)| interval.clone());
                read.push(std::mem::replace(&mut from, next.unwrap_or_default()));
            }
        }
        if let Some((_, rest)) = self.unread.front() {
            read.push(match self.direction {
                Direction::Forward => Interval { start: from.start, end: Some(rest.start.clone()) },
                Direction::Backward => match rest.end.clone() {
                    Some(start) => Interval { start, end: from.end },
                    None => Interval { start: Vec::new(), end: Some(Vec::new()) },
                },
            });
        }
        view.note(self.tree, read.into_iter(), self.columns);
        output.entries.resolve(&reader).await?;
        Ok(output.entries)
    }

    async fn refill(&mut self, reader: &Reader<'_>, root: &Page, rows: usize) -> Result<()> {
        if Node::of(root).height == 0 {
            self.leaves.extend(self.unplanned.drain(..).map(|_| (true, root.clone())));
            return Ok(());
        }
        // Once a scan has shown itself to be long, one fetch runs while another is consumed.
        let in_flight = if self.window * ROWS_PER_LEAF > rows { 2 } else { 1 };
        while self.fetching.len() < in_flight && !self.unplanned.is_empty() {
            let wanted =
                (rows / ROWS_PER_LEAF).max(rows.min(self.unplanned.len())).max(2 * self.window);
            self.window = if wanted > 8 { wanted.min(reader.db.window()) } else { wanted };
            let intervals = self.unplanned.make_contiguous();
            let plan =
                survey::itinerary(reader, root, intervals, self.direction, self.window).await?;
            let ends_range = |(at, (index, _)): (usize, &(usize, _))| {
                *index < plan.finished
                    && plan.leaves.get(at + 1).is_none_or(|next| next.0 != *index)
            };
            let lasts = plan.leaves.iter().enumerate().map(ends_range).collect();
            let ids = plan.leaves.iter().map(|(_, id)| *id).collect();
            self.fetching.push_back((lasts, reader.request(ids, Keep::Briefly)));
            self.unplanned.drain(..plan.finished);
            if let Some(boundary) = plan.resume {
                self.unplanned[0].resume_at(boundary, self.direction);
            }
        }
        if let Some((lasts, pending)) = self.fetching.pop_front() {
            self.leaves.extend(lasts.into_iter().zip(reader.receive(pending).await?));
        } else {
            // Only after an earlier call failed or was cancelled while it held the next leaves.
            return Err(crate::Error::Closed);
        }
        Ok(())
    }
}

impl Drop for Cursor {
    fn drop(&mut self) {
        self.view.txn.db.scans.fetch_sub(1, Relaxed);
    }
}

/// One leaf's part of a range.
struct Stretch<'a> {
    leaf: Node<'a>,
    /// Whether the range ends here, so that buffered keys beyond the leaf belong to it too.
    last: bool,
    direction: Direction,
}

impl Stretch<'_> {
    /// Merges the leaf and the buffer into `output`, and narrows `interval` to what is left. Says
    /// whether the leaf is used up.
    fn drain(
        &self,
        buffer: Option<&Buffer>,
        source: usize,
        interval: &mut Interval,
        output: &mut Output,
    ) -> bool {
        let (leaf, forward) = (self.leaf, self.direction == Direction::Forward);
        if interval.is_empty() {
            return true;
        }
        let end = interval.end.as_ref().map_or(leaf.len, |end| leaf.lower_bound(end));
        let mut cells = leaf.lower_bound(&interval.start)..end;
        if buffer.is_none() && forward && output.take_whole(source, leaf, cells.clone()) {
            // No later leaf has a key before this one's, so the interval can stay as it is.
            return true;
        }
        let mut own = buffer.map(|buffer| buffer.range::<_, [u8]>(interval.bounds()));
        let mut next_own =
            || own.as_mut().and_then(|own| if forward { own.next() } else { own.next_back() });

        let (mut buffered, mut passed) = (next_own(), None);
        let used_up = loop {
            let cell =
                (!cells.is_empty()).then(|| if forward { cells.start } else { cells.end - 1 });
            let order = match (cell, buffered) {
                (None, None) => break true,
                (None, Some(_)) if !self.last => break true,
                _ if output.is_full() => break false,
                (None, Some(_)) => Ordering::Greater,
                (Some(_), None) => Ordering::Less,
                (Some(cell), Some((key, _))) if forward => leaf.compare(cell, key),
                (Some(cell), Some((key, _))) => leaf.compare(cell, key).reverse(),
            };
            if order.is_le() {
                let _ = if forward { cells.next() } else { cells.next_back() };
            }
            let (key, value) = match (order, cell, buffered) {
                (Ordering::Less, Some(cell), _) => {
                    let (suffix, value) = leaf.cell(cell);
                    ([leaf.prefix, suffix], Some(value))
                }
                (_, _, Some((key, new))) => {
                    buffered = next_own();
                    ([&key[..], &[]], new.value.as_ref().map(|value| value.borrowed()))
                }
                _ => break true,
            };
            passed = Some(key);
            value.into_iter().for_each(|value| output.entries.push(source, key, value));
        };
        if let Some(key) = passed.map(|key| key.concat()) {
            drop(own);
            interval.resume_at(if forward { successor(&key) } else { key }, self.direction);
        }
        used_up
    }
}
