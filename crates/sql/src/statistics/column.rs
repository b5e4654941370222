//! The distribution of one column's values, in a few hundred bytes.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use deadpan_types::{
    Column, Type, ValueRef,
    key::{self, SortOrder},
};

const BUCKETS: usize = 32;
/// The most sampled leaves that a rare value is in.
const RARE: usize = 8;
const COMMON_VALUES: usize = 12;
/// What is assumed of a column none of whose values were sampled.
const USUAL_DISTINCT: f64 = 200.0;

/// Fractions are of all the table's rows.
#[derive(Debug)]
pub struct ColumnStatistics {
    pub nulls: f64,
    /// At least 1.
    pub distinct: f64,
    /// The hashes of values that are well above the average, with their fractions.
    common: Vec<(u64, f64)>,
    /// What every sampled key starts with.
    prefix: Vec<u8>,
    /// The ranks of evenly spaced values, from the least to the greatest.
    bounds: Vec<f64>,
}

impl ColumnStatistics {
    /// `leaves` has the leaf of each sampled value, and `rows` is the table's size.
    pub fn new(sample: &Column, leaves: &[usize], rows: f64) -> ColumnStatistics {
        let (ty, size) = (sample.ty(), sample.len().max(1) as f64);
        let present = sample.rows_where(|value| !value.is_null());
        let nulls = (sample.len() - present.len()) as f64 / size;
        let keyed = present.iter().filter(|_| ty.is_ordered()).map(|&row| row as usize);
        let mut sorted: Vec<_> =
            keyed.map(|row| (key_of(ty, sample.get(row)), leaves[row], row)).collect();
        sorted.sort_unstable();
        let (Some(first), Some(last)) = (sorted.first(), sorted.last()) else {
            let (distinct, (common, prefix, bounds)) =
                (USUAL_DISTINCT.min(rows).max(1.0), Default::default());
            return ColumnStatistics { nulls, distinct, common, prefix, bounds };
        };

        // Equal values are often neighbours, so a value counts once for each leaf that has it.
        let runs: Vec<_> = sorted.chunk_by(|a, b| a.0 == b.0).collect();
        let spread = |run: &[(_, usize, _)]| run.chunk_by(|a, b| a.1 == b.1).count();
        // Values in many leaves say nothing of those that were missed.
        let rare: Vec<_> =
            runs.iter().map(|run| spread(run)).filter(|&leaves| leaves <= RARE).collect();
        let sightings = rare.iter().sum::<usize>().max(1) as f64;
        let seen_once = rare.iter().filter(|&&leaves| leaves == 1).count() as f64;
        let sampled = (size / rows).min(1.0);
        // Haas and Stokes's estimator.
        let distinct = (runs.len() - rare.len()) as f64
            + rare.len() as f64 / (1.0 - (1.0 - sampled) * seen_once / sightings);

        let is_common = |run: &&&[(Vec<u8>, usize, usize)]| {
            run.len() as f64 > 1.25 * sorted.len() as f64 / distinct
                && (sampled == 1.0 || spread(run) > 2)
        };
        let mut common: Vec<_> = runs
            .iter()
            .filter(is_common)
            .map(|run| (hash(&run[0].0), run.len() as f64 / size))
            .collect();
        common.sort_by(|a, b| b.1.total_cmp(&a.1));
        common.truncate(COMMON_VALUES);
        common.shrink_to_fit();

        let shared = first.0.iter().zip(&last.0).take(64).take_while(|(a, b)| a == b).count();
        let prefix = first.0[..shared].to_vec();
        let bound =
            |i: usize| rank(&prefix, ty, sample.get(sorted[i * (sorted.len() - 1) / BUCKETS].2));
        let bounds = (0..=BUCKETS).map(bound).collect();
        ColumnStatistics { nulls, distinct, common, prefix, bounds }
    }

    /// The fraction that equals a value which is not known yet.
    pub fn equal_to_any(&self) -> f64 {
        (1.0 - self.nulls) / self.distinct
    }

    /// `ty` is the value's, and shares keys with the column's.
    pub fn equal_to(&self, ty: Type, value: ValueRef) -> f64 {
        if value.is_null() {
            return 0.0;
        }
        let wanted = hash(&key_of(ty, value));
        if let Some((_, fraction)) = self.common.iter().find(|(hash, _)| *hash == wanted) {
            return *fraction;
        }
        let rest = 1.0 - self.nulls - self.common.iter().map(|(_, fraction)| fraction).sum::<f64>();
        rest.max(0.0) / (self.distinct - self.common.len() as f64).max(1.0)
    }

    /// The fraction that is less than the value, or `None` if there is no telling.
    pub fn below(&self, ty: Type, value: ValueRef) -> Option<f64> {
        let rank = rank(&self.prefix, ty, value);
        let buckets = match self.bounds.partition_point(|bound| *bound < rank) {
            _ if self.bounds.is_empty() || rank.is_nan() => return None,
            0 => 0.0,
            above if above > BUCKETS => BUCKETS as f64,
            above => {
                let (low, high) = (self.bounds[above - 1], self.bounds[above]);
                let within = (rank - low) / (high - low);
                (above - 1) as f64 + if within.is_finite() { within } else { 0.5 }
            }
        };
        Some((1.0 - self.nulls) * buckets / BUCKETS as f64)
    }
}

fn key_of(ty: Type, value: ValueRef) -> Vec<u8> {
    let mut key = Vec::new();
    key::encode(ty, value, SortOrder::ASC, &mut key);
    key
}

fn hash(key: &[u8]) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(key)
}

/// A number that rises with the value, and in proportion to it where that has a meaning.
fn rank(prefix: &[u8], ty: Type, value: ValueRef) -> f64 {
    match value {
        ValueRef::Null => f64::NAN,
        ValueRef::Int(number) => number as f64,
        ValueRef::Float(number) => number,
        ValueRef::Numeric(number) => number.to_f64(),
        _ => match key_of(ty, value) {
            key if key.starts_with(prefix) => {
                let digits = key[prefix.len()..].iter().take(7).rev();
                digits.fold(0.0, |rank, &digit| (rank + f64::from(digit)) / 256.0)
            }
            key if *key < *prefix => -1.0,
            _ => 2.0,
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every 50th leaf of a table of 100,000 rows, ten to a leaf.
    fn summary(value: impl Fn(i64) -> i64) -> ColumnStatistics {
        let rows: Vec<_> = (0..100_000).filter(|row| row / 10 % 50 == 0).collect();
        let leaves: Vec<_> = rows.iter().map(|row| *row as usize / 10).collect();
        let sample = Column::from_ints(Type::Int8, rows.into_iter().map(value).collect());
        ColumnStatistics::new(&sample, &leaves, 100_000.0)
    }

    #[track_caller]
    fn assert_near(estimate: f64, truth: f64) {
        assert!((0.7..1.4).contains(&(estimate / truth)), "{estimate} is far from {truth}");
    }

    #[test]
    fn distinct_values_are_counted_whether_scattered_or_clustered() {
        assert_near(summary(|row| row).distinct, 100_000.0);
        assert_near(summary(|row| row / 5).distinct, 20_000.0);
        assert_near(summary(|row| row % 97).distinct, 97.0);
    }

    #[test]
    fn fractions_follow_skew_and_ranges() {
        let skewed = summary(|row| if row % 10 < 9 { -1 } else { row });
        assert_near(skewed.equal_to(Type::Int4, ValueRef::Int(-1)), 0.9);
        assert_near(skewed.equal_to(Type::Int4, ValueRef::Int(9)), 1e-5);
        let below = |bound| summary(|row| row).below(Type::Int4, ValueRef::Int(bound)).unwrap();
        assert_near(below(40_100) - below(40_000), 0.001);
        assert_eq!([below(-5), below(200_000)], [0.0, 1.0]);
    }
}
