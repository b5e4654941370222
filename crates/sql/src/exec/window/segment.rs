//! Reads some whole partitions, and finds each row's place in them.

use std::ops::Range;

use deadpan_types::{Batch, Result, ValueRef};

use crate::exec::{Env, tape::Tape};

/// Enough for a row, both ends of its frame and the end of its partition, each at a batch's edge.
const BATCHES_AT_HAND: usize = 8;

pub struct Segment<'t, 'r> {
    pub env: Env<'t, 'r>,
    tape: &'t Tape<'r>,
    /// The most recently used first.
    recent: Vec<(Range<usize>, Batch)>,
}

impl<'t, 'r> Segment<'t, 'r> {
    pub fn new(env: Env<'t, 'r>, tape: &'t Tape<'r>) -> Self {
        Segment { env, tape, recent: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.tape.len()
    }

    pub async fn batch_with(&mut self, row: usize) -> Result<&(Range<usize>, Batch)> {
        match self.recent.iter().position(|(rows, _)| rows.contains(&row)) {
            Some(0) => {}
            Some(at) => self.recent[..=at].rotate_right(1),
            None => {
                self.recent.truncate(BATCHES_AT_HAND - 1);
                self.recent.insert(0, Box::pin(self.tape.batch_with(row)).await?);
                self.env.pause(self.recent[0].0.len()).await;
            }
        }
        Ok(&self.recent[0])
    }

    pub async fn get(&mut self, row: usize, column: usize) -> Result<ValueRef<'_>> {
        let (rows, batch) = self.batch_with(row).await?;
        Ok(batch.column(column).get(row - rows.start))
    }

    /// The first of the rows that fails the test, or else their end.
    pub async fn skip_while(
        &mut self,
        rows: Range<usize>,
        test: impl Fn(&Batch, usize) -> bool,
    ) -> Result<usize> {
        let mut row = rows.start;
        while row < rows.end {
            let (held, batch) = self.batch_with(row).await?;
            let end = held.end.min(rows.end);
            match (row..end).find(|row| !test(batch, row - held.start)) {
                Some(found) => return Ok(found),
                None => row = end,
            }
        }
        Ok(row)
    }

    /// The rows from this one that have its number, and that number.
    async fn run_from(
        &mut self,
        row: usize,
        number_of: fn(&Batch, usize) -> i64,
    ) -> Result<(Range<usize>, i64)> {
        let (rows, batch) = self.batch_with(row).await?;
        let number = number_of(batch, row - rows.start);
        let end = self.skip_while(row..self.len(), |batch, row| number_of(batch, row) == number);
        Ok((row..end.await?, number))
    }
}

fn number(batch: &Batch, from_end: usize, row: usize) -> i64 {
    batch.column(batch.columns().len() - from_end).get(row).as_int().unwrap_or_default()
}

/// Rises by one from each group of peers to the next.
pub fn group_number(batch: &Batch, row: usize) -> i64 {
    number(batch, 1, row)
}

#[derive(Clone, Default)]
pub struct Place {
    pub row: usize,
    pub partition: Range<usize>,
    pub peers: Range<usize>,
    pub group: i64,
    /// The partition's first group.
    pub first_group: i64,
}

/// Remembers the latest place.
#[derive(Default)]
pub struct Places(Place);

impl Places {
    /// The rows follow those of the call before.
    pub async fn of(
        &mut self,
        segment: &mut Segment<'_, '_>,
        rows: Range<usize>,
    ) -> Result<Vec<Place>> {
        let (place, mut places) = (&mut self.0, Vec::with_capacity(rows.len()));
        for row in rows {
            place.row = row;
            if row == place.peers.end {
                (place.peers, place.group) = segment.run_from(row, group_number).await?;
            }
            if row == place.partition.end {
                place.partition =
                    segment.run_from(row, |batch, row| number(batch, 2, row)).await?.0;
                place.first_group = place.group;
            }
            places.push(place.clone());
        }
        Ok(places)
    }
}
