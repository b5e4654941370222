//! The rows found for some keys, handed out in pieces that fit in memory.

use super::View;
use crate::{Entries, Result, Tree};

/// Only rows with overflow pages can add up to this.
const PIECE_BYTES: usize = 1 << 20;

pub struct Lookup {
    pub(super) view: View,
    pub(super) tree: Tree,
    /// In request order, with long values not fetched yet.
    pub(super) rest: Entries,
}

impl Lookup {
    /// How many entries are still to come.
    pub fn remaining(&self) -> usize {
        self.rest.len()
    }

    /// The index of each requested key that is still to come.
    pub fn sources(&self) -> impl Iterator<Item = usize> {
        (0..self.rest.len()).map(|i| self.rest.source(i))
    }

    /// The next entries; none only at the end.
    pub async fn next(&mut self) -> Result<Entries> {
        let mut piece = self.rest.take_front(PIECE_BYTES);
        piece.resolve(&self.view.reader(self.tree)).await?;
        Ok(piece)
    }
}
