//! The arguments that a DISTINCT aggregate has met in each group.
//!
//! While they fit in memory, each is aggregated when first met. After a spill, new ones are put
//! off and sorted, and memory only weeds out recent repeats.

use deadpan_types::{Batch, Result, Type, row::RowCodec};

use super::{
    Env,
    key_table::KeyTable,
    sort::keys_of,
    sorter::{Sorted, Sorter},
};

/// Starts the value of a sighting that is not yet aggregated. The others have no value.
const PUT_OFF: u8 = 1;

pub struct Sightings<'a, 'r> {
    /// A sighting is a group's number, then the arguments' key.
    seen: KeyTable,
    spilled: Option<Sorter<'a, 'r>>,
    codec: RowCodec,
    columns: Vec<usize>,
}

impl<'a, 'r> Sightings<'a, 'r> {
    pub fn new(types: &[Type]) -> Self {
        let codec = RowCodec::new(types.iter().map(|&ty| ty.into()));
        let columns = (0..types.len()).collect();
        Sightings { seen: KeyTable::default(), spilled: None, codec, columns }
    }

    pub fn byte_size(&self) -> usize {
        self.seen.byte_size()
    }

    /// Returns the rows to aggregate now.
    pub async fn add(&mut self, args: &Batch, groups: &[u32]) -> Result<Vec<u32>> {
        let (mut firsts, mut sighting) = (Vec::new(), Vec::new());
        for (row, key) in keys_of(args, &self.columns).iter().enumerate() {
            sighting.clear();
            sighting.extend(groups[row].to_le_bytes());
            sighting.extend_from_slice(key);
            match (self.seen.insert(&sighting).1, &mut self.spilled) {
                (false, _) => {}
                (true, None) => firsts.push(row as u32),
                (true, Some(sorter)) => sorter.push(&sighting, |out| {
                    out.push(PUT_OFF);
                    self.codec.encode(args.columns(), row, out);
                }),
            }
        }
        if let Some(sorter) = &mut self.spilled {
            sorter.settle().await?;
        }
        Ok(firsts)
    }

    pub async fn spill(&mut self, env: Env<'a, 'r>) -> Result<()> {
        let seen = std::mem::take(&mut self.seen);
        if self.spilled.is_none() {
            let sorter = self.spilled.insert(Sorter::new(env, None));
            seen.iter().for_each(|sighting| sorter.push(sighting, |_| {}));
            sorter.settle().await?;
        }
        Ok(())
    }

    pub async fn finish(self) -> Result<Option<PutOff<'a, 'r>>> {
        let Sightings { spilled: Some(sorter), codec, columns, .. } = self else { return Ok(None) };
        Ok(Some(PutOff { sorted: sorter.finish().await?, previous: Vec::new(), codec, columns }))
    }
}

/// What remains to be aggregated.
pub struct PutOff<'a, 'r> {
    sorted: Sorted<'a, 'r>,
    previous: Vec<u8>,
    codec: RowCodec,
    columns: Vec<usize>,
}

impl PutOff<'_, '_> {
    /// Some arguments, with the group of each.
    pub async fn next(&mut self) -> Result<Option<(Batch, Vec<u32>)>> {
        let Some(pairs) = self.sorted.next().await? else { return Ok(None) };
        let (mut rows, mut groups) = (Vec::new(), Vec::new());
        // The sort is stable, so a sighting that was aggregated comes before its repeats.
        for i in 0..pairs.len() {
            let sighting = pairs.key(i);
            if sighting != self.previous {
                sighting.clone_into(&mut self.previous);
                if let ([PUT_OFF, row @ ..], Some(group)) = (pairs.value(i), sighting.first_chunk())
                {
                    rows.push(row);
                    groups.push(u32::from_le_bytes(*group));
                }
            }
        }
        Ok(Some((self.codec.decode(rows, &self.columns)?, groups)))
    }
}
