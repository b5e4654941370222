//! Finds the rows in each row's frame.

use std::{cmp::Ordering, ops::Range};

use deadpan_types::{
    Batch, Cast, CastContext, Result, Type, Value, ValueRef, bail, key::SortOrder,
};

use super::{
    Layout,
    segment::{Place, Segment, group_number},
};
use crate::{
    exec::{Env, unit},
    expr::Expr,
    logical::{self, Exclusion, FrameBound, FrameUnit},
};

/// A frame's rows, in order. An exclusion can cut it in two, and leave the current row between.
pub type Pieces = [Range<usize>; 3];

/// Starts before any row, and is then asked about each in turn.
#[derive(Clone)]
pub struct Frame {
    start: Edge,
    end: Edge,
    exclusion: Option<Exclusion>,
}

#[derive(Clone)]
struct Edge {
    bound: Bound,
    is_end: bool,
    /// Where it was for the row before.
    position: usize,
}

/// Distances are negative for what precedes the row.
#[derive(Clone, Copy)]
enum Bound {
    Partition,
    Peers,
    Rows(i64),
    Groups(i64),
    /// The columns of the sort key, and of the value where the frame starts or ends.
    Range {
        key: usize,
        moved: usize,
        order: SortOrder,
    },
}

impl Frame {
    pub async fn new<'a>(
        env: Env<'_, '_>,
        frame: &'a logical::Frame,
        order: SortOrder,
        layout: &mut Layout<'a>,
    ) -> Result<Frame> {
        let mut edges = Vec::new();
        for (bound, is_end) in [(&frame.start, false), (&frame.end, true)] {
            let bound = match bound {
                FrameBound::Unbounded => Bound::Partition,
                FrameBound::CurrentRow if frame.unit == FrameUnit::Rows => Bound::Rows(0),
                FrameBound::CurrentRow => Bound::Peers,
                FrameBound::Offset { offset, following, range } => {
                    let size = checked_offset(env, offset).await?.as_int().unwrap_or_default();
                    let distance = if *following { size } else { -size };
                    match (&range[..], frame.unit) {
                        ([key, moved], _) => Bound::Range {
                            key: layout.position(key),
                            moved: layout.position(moved),
                            order,
                        },
                        (_, FrameUnit::Rows) => Bound::Rows(distance),
                        _ => Bound::Groups(distance),
                    }
                }
            };
            edges.push(Edge { bound, is_end, position: 0 });
        }
        Ok(Frame { start: edges.remove(0), end: edges.remove(0), exclusion: frame.exclusion })
    }

    /// Whether each row's frame holds that of the row before it in its partition, and then more.
    pub fn only_grows(&self) -> bool {
        matches!(self.start.bound, Bound::Partition) && self.exclusion.is_none()
    }

    /// The frame of the next row, which is `row` of `batch`.
    pub async fn next(
        &mut self,
        segment: &mut Segment<'_, '_>,
        place: &Place,
        batch: &Batch,
        row: usize,
    ) -> Result<Pieces> {
        let start = self.start.advance(segment, place, batch, row).await?;
        let end = self.end.advance(segment, place, batch, row).await?.max(start);
        let current = place.row..place.row + 1;
        let (gap, kept) = match self.exclusion {
            None => return Ok([start..end, 0..0, 0..0]),
            Some(Exclusion::CurrentRow) => (current, 0..0),
            Some(Exclusion::Group) => (place.peers.clone(), 0..0),
            Some(Exclusion::Ties) => (place.peers.clone(), current),
        };
        let within = |rows: Range<usize>| rows.start.clamp(start, end)..rows.end.clamp(start, end);
        Ok([start..gap.start, kept, gap.end..end].map(within))
    }
}

impl Edge {
    async fn advance(
        &mut self,
        segment: &mut Segment<'_, '_>,
        place: &Place,
        batch: &Batch,
        row: usize,
    ) -> Result<usize> {
        let (is_end, Range { start: first, end: last }) = (self.is_end, place.partition.clone());
        let edge_of = |rows: &Range<usize>| if is_end { rows.end } else { rows.start };
        let is_passed = |order: Ordering| order.is_lt() || is_end && order.is_eq();
        let ahead = self.position.max(first)..last;
        self.position = match self.bound {
            Bound::Partition => edge_of(&place.partition),
            Bound::Peers => edge_of(&place.peers),
            Bound::Rows(distance) => {
                let own = place.row + usize::from(is_end);
                own.saturating_add_signed(distance as isize).clamp(first, last)
            }
            Bound::Groups(distance) => {
                let group = place.group.saturating_add(distance);
                segment
                    .skip_while(ahead, |b, row| is_passed(group_number(b, row).cmp(&group)))
                    .await?
            }
            Bound::Range { key, .. } if batch.column(key).is_null(row) => edge_of(&place.peers),
            Bound::Range { key, moved, order } => {
                let (ty, limit) = (batch.column(key).ty(), batch.column(moved).get(row));
                let is_before = |batch: &Batch, row| match batch.column(key).get(row) {
                    ValueRef::Null => order.nulls_first,
                    value if order.descending => is_passed(ty.compare(limit, value)),
                    value => is_passed(ty.compare(value, limit)),
                };
                segment.skip_while(ahead, is_before).await?
            }
        };
        Ok(self.position)
    }
}

async fn checked_offset(env: Env<'_, '_>, offset: &Expr) -> Result<Value> {
    let (ty, value) = (offset.ty, env.evaluate(offset, &unit()).await?.value(0));
    if value.is_null() {
        bail!(NULL_VALUE_NOT_ALLOWED, "frame offset must not be null");
    }
    let literal = Cast::find(Type::Unknown, ty, CastContext::Implicit);
    let compare = |text| {
        let other = literal.as_ref()?.apply_value(ValueRef::Text(text), &env.context).ok()?;
        Some(ty.compare(value.as_ref(), other.as_ref()))
    };
    if compare("0") == Some(Ordering::Less) || compare("NaN") == Some(Ordering::Equal) {
        bail!(INVALID_PRECEDING_OR_FOLLOWING_SIZE, "frame offset must not be negative");
    }
    Ok(value)
}
