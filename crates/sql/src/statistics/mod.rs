//! What the planner knows of a table's contents, from a sample of its leaves.
//!
//! Statistics are gathered when a plan first needs them, and again after ANALYZE or once the table
//! has clearly changed size. They are never stored: sampling takes only a few ticks.

mod column;

use std::sync::Arc;

pub use column::ColumnStatistics;
use deadpan_kv::View;
use deadpan_types::Result;
use parking_lot::Mutex;

use crate::{catalog::Table, error::IntoSql};

const SAMPLED_LEAVES: usize = 256;
/// Statistics are stale once their table has grown or shrunk by this factor.
const DRIFT: f64 = 1.5;

#[derive(Debug)]
pub struct Statistics {
    pub rows: f64,
    /// What a full scan reads.
    pub pages: f64,
    /// By position.
    pub columns: Vec<ColumnStatistics>,
    magnitude: f64,
}

/// A table's latest statistics.
#[derive(Debug, Default)]
pub struct Cache(Mutex<Option<Arc<Statistics>>>);

/// A copy of a table is made to be changed, so it starts afresh.
impl Clone for Cache {
    fn clone(&self) -> Cache {
        Cache::default()
    }
}

impl Cache {
    pub fn forget(&self) {
        *self.0.lock() = None;
    }
}

impl Statistics {
    pub async fn of(table: &Table, view: &View) -> Result<Arc<Statistics>> {
        let magnitude = view.magnitude(table.rows()).await.sql()?;
        let known = table.statistics.0.lock().clone();
        if let Some(known) = known.filter(|known| known.suits(magnitude)) {
            return Ok(known);
        }
        let fresh = Arc::new(Box::pin(Statistics::gather(table, view, magnitude)).await?);
        Ok(table.statistics.0.lock().insert(fresh).clone())
    }

    /// Tables of a few rows all get the same plans.
    pub fn suits(&self, magnitude: f64) -> bool {
        const FEW: f64 = 16.0;
        (1.0 / DRIFT..=DRIFT).contains(&((magnitude + FEW) / (self.magnitude + FEW)))
    }

    async fn gather(table: &Table, view: &View, magnitude: f64) -> Result<Statistics> {
        let sample = view.sample(table.rows(), SAMPLED_LEAVES).await.sql()?;
        let (entries, wanted) = (&sample.entries, Vec::from_iter(0..table.columns.len()));
        let leaves: Vec<_> = (0..entries.len()).map(|i| entries.source(i)).collect();
        let rows = table.codec.decode((0..entries.len()).map(|i| entries.value(i)), &wanted)?;
        let summarise = |column| ColumnStatistics::new(column, &leaves, sample.keys);
        let columns = rows.columns().iter().map(summarise).collect();
        Ok(Statistics { rows: sample.keys, pages: sample.leaves, columns, magnitude })
    }
}
