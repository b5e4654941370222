//! What a planner may learn of a tree. None of it is recorded as a read.

use super::{View, draft::Buffer};
use crate::{
    Entries, Result, Tree,
    tree::{Node, Value, overflow::Overflow, survey},
};

/// The most that a sample takes from one leaf, overflow pages included.
const BYTES_PER_LEAF: usize = 4 << 10;
/// How many of a transaction's own writes count as one leaf.
const WRITES_PER_LEAF: usize = 8;

pub struct Sample {
    /// Each one's source numbers its leaf, since neighbours resemble each other.
    pub entries: Entries,
    /// Estimates for the whole tree.
    pub keys: f64,
    pub leaves: f64,
}

impl View {
    /// A number that grows roughly as the number of keys does. It reads only the root.
    pub async fn magnitude(&self, tree: Tree) -> Result<f64> {
        const USUAL_FAN_OUT: f64 = 32.0;
        let (_, root) = self.untracked().root(tree).await?;
        let root = Node::of(&root);
        let buffered = self.buffer(tree).map_or(0, Buffer::len);
        Ok(root.len as f64 * USUAL_FAN_OUT.powi(root.height as i32) + buffered as f64)
    }

    /// The entries of up to `limit` evenly spaced leaves. It takes a batch for each level.
    pub async fn sample(&self, tree: Tree, limit: usize) -> Result<Sample> {
        let untracked = self.untracked();
        let (reader, root) = untracked.root(tree).await?;
        let (pages, leaves) = survey::spread(&reader, root, limit).await?;
        let (mut entries, mut keys) = (Entries::default(), 0);
        let mut push = |leaf: usize, room: &mut usize, value: Value<&[u8]>| {
            let overflow = if value.overflows { Overflow::decode(value.bytes).length } else { 0 };
            if let Some(left) = room.checked_sub(value.bytes.len() + overflow) {
                *room = left;
                entries.push(leaf, [&[], &[]], value);
            }
        };
        for (leaf, node) in pages.iter().map(|page| Node::of(page)).enumerate() {
            let mut room = BYTES_PER_LEAF;
            (0..node.len).for_each(|at| push(leaf, &mut room, node.cell(at).1));
            keys += node.len;
        }
        let mut keys = keys as f64 * leaves / pages.len() as f64;
        if let Some(buffer) = self.buffer(tree) {
            let values = buffer.values().filter_map(|write| write.value.as_ref());
            let every = buffer.len().div_ceil(limit * WRITES_PER_LEAF);
            for (i, value) in
                values.enumerate().filter(|(i, _)| (i / WRITES_PER_LEAF).is_multiple_of(every))
            {
                let mut room = BYTES_PER_LEAF / WRITES_PER_LEAF;
                push(limit + i / WRITES_PER_LEAF, &mut room, value.borrowed());
            }
            keys += buffer.len() as f64;
        }
        entries.resolve(&reader).await?;
        Ok(Sample { entries, keys, leaves })
    }
}
