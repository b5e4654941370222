//! What a statement computes once and shares, even among subqueries that run at the same time.

use std::sync::Arc;

use deadpan_types::Result;
use hashbrown::HashMap;

/// A value for each key.
pub struct Once<T>(parking_lot::Mutex<Option<HashMap<usize, Slot<T>>>>);

type Slot<T> = Arc<futures_util::lock::Mutex<Option<Arc<T>>>>;

impl<T> Default for Once<T> {
    fn default() -> Self {
        Once(None.into())
    }
}

impl<T> Once<T> {
    fn slot(&self, key: usize) -> (Slot<T>, bool) {
        let mut slots = self.0.lock();
        let slots = slots.get_or_insert_default();
        let is_new = !slots.contains_key(&key);
        (slots.entry(key).or_default().clone(), is_new)
    }

    /// Whether nothing has asked about the key before.
    pub fn is_first_use(&self, key: usize) -> bool {
        self.slot(key).1
    }

    pub async fn get<F>(&self, key: usize, compute: impl FnOnce() -> F) -> Result<Arc<T>>
    where
        F: Future<Output = Result<T>>,
    {
        let (slot, _) = self.slot(key);
        let mut slot = slot.lock().await;
        if let Some(value) = &*slot {
            return Ok(value.clone());
        }
        Ok(slot.insert(Arc::new(Box::pin(compute()).await?)).clone())
    }
}
