//! The functions that rank a row, or fetch a value from another.

use deadpan_types::{Batch, Column, ColumnBuilder, Result, Type, ValueRef, bail, key::SortOrder};

use super::{
    Layout,
    aggregate::{Aggregator, Arguments},
    frame::{Frame, Pieces},
    segment::{Place, Segment},
};
use crate::{
    exec::Env,
    logical::{WindowCall, WindowFunction},
    memory::Reservation,
    plan::Window,
};

/// A call, with its values as columns of the tape.
pub struct Function<'a> {
    kind: &'a WindowFunction,
    ty: Type,
    arguments: Arguments,
    frame: Frame,
}

/// A function on its way through one segment.
pub struct Cursor<'a, 'r> {
    function: &'a Function<'a>,
    frame: Frame,
    aggregator: Option<Aggregator<'a, 'r>>,
    memory: Reservation<'r>,
}

impl<'a> Function<'a> {
    pub async fn new(
        env: Env<'_, '_>,
        window: &Window,
        call: &'a WindowCall,
        ty: Type,
        layout: &mut Layout<'a>,
    ) -> Result<Function<'a>> {
        let arguments = Arguments {
            columns: call.args.iter().map(|arg| layout.position(arg)).collect(),
            filter: call.filter.as_ref().map(|filter| layout.position(filter)),
        };
        let order = window.order.first().map_or(SortOrder::ASC, |key| key.1);
        let frame = Frame::new(env, &call.frame, order, layout).await?;
        Ok(Function { kind: &call.function, ty, arguments, frame })
    }

    pub fn start<'r>(&'a self, env: Env<'_, 'r>) -> Cursor<'a, 'r> {
        let aggregator = match self.kind {
            WindowFunction::Aggregate(aggregate) => {
                Some(Aggregator::new(env, aggregate, &self.arguments))
            }
            _ => None,
        };
        Cursor { function: self, frame: self.frame.clone(), aggregator, memory: env.reservation() }
    }
}

impl Cursor<'_, '_> {
    /// The results for the next rows, which are those of `batch`.
    pub async fn results(
        &mut self,
        segment: &mut Segment<'_, '_>,
        places: &[Place],
        batch: &Batch,
    ) -> Result<Column> {
        use WindowFunction::*;
        let mut frames = Vec::new();
        if matches!(self.function.kind, FirstValue | LastValue | NthValue | Aggregate(_)) {
            for (row, place) in places.iter().enumerate() {
                frames.push(self.frame.next(segment, place, batch, row).await?);
            }
        }
        let mut results = ColumnBuilder::new(self.function.ty, places.len());
        match &mut self.aggregator {
            Some(aggregator) if self.frame.only_grows() => {
                aggregator.running(segment, &frames, &mut results).await?
            }
            Some(aggregator) => aggregator.sliding(segment, &frames, &mut results).await?,
            None => {
                for (row, place) in places.iter().enumerate() {
                    results.push(
                        self.function.value(segment, place, frames.get(row), batch, row).await?,
                    );
                    self.memory.require(results.byte_size())?;
                }
            }
        }
        Ok(results.finish())
    }
}

impl Function<'_> {
    async fn value<'v>(
        &self,
        segment: &'v mut Segment<'_, '_>,
        place: &Place,
        frame: Option<&Pieces>,
        batch: &'v Batch,
        row: usize,
    ) -> Result<ValueRef<'v>> {
        use WindowFunction::*;
        let (Place { partition, peers, .. }, columns) = (place, &self.arguments.columns);
        let (size, before) = (partition.len(), place.row - partition.start);
        let count = |count: usize| Ok(ValueRef::Int(count as i64));
        let share =
            |part: usize, whole: usize| Ok(ValueRef::Float(part as f64 / whole.max(1) as f64));
        let argument = |at: usize| batch.column(columns[at]).get(row);
        let mut in_frame = frame.into_iter().flatten().cloned().flatten();
        let source = match self.kind {
            RowNumber => return count(before + 1),
            Rank => return count(peers.start - partition.start + 1),
            DenseRank => return Ok(ValueRef::Int(place.group - place.first_group + 1)),
            PercentRank => return share(peers.start - partition.start, size - 1),
            CumeDist => return share(peers.end - partition.start, size),
            Ntile => match segment.get(partition.start, columns[0]).await?.as_int() {
                Some(tiles @ 1..) => return count(tile(before, size, tiles as usize)),
                Some(_) => bail!(
                    INVALID_ARGUMENT_FOR_NTILE_FUNCTION,
                    "argument of ntile must be greater than zero"
                ),
                None => None,
            },
            Lag | Lead => {
                let Some(offset) = argument(1).as_int() else { return Ok(ValueRef::Null) };
                let offset = if *self.kind == Lag { -offset } else { offset };
                match place.row.checked_add_signed(offset as isize) {
                    Some(other) if partition.contains(&other) => Some(other),
                    _ => return Ok(argument(2)),
                }
            }
            FirstValue => in_frame.next(),
            LastValue => in_frame.next_back(),
            NthValue => match argument(1).as_int() {
                Some(nth @ 1..) => in_frame.nth(nth as usize - 1),
                Some(_) => bail!(
                    INVALID_ARGUMENT_FOR_NTH_VALUE_FUNCTION,
                    "argument of nth_value must be greater than zero"
                ),
                None => None,
            },
            Aggregate(_) => unreachable!("it has an aggregator"),
        };
        match source {
            Some(source) => segment.get(source, columns[0]).await,
            None => Ok(ValueRef::Null),
        }
    }
}

/// The first tiles take one row more than the rest.
fn tile(row: usize, rows: usize, tiles: usize) -> usize {
    let (small, large_tiles) = (rows / tiles, rows % tiles);
    match row.checked_sub(large_tiles * (small + 1)) {
        Some(past) => large_tiles + past / small + 1,
        None => row / (small + 1) + 1,
    }
}
