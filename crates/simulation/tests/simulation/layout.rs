//! What a database is created with.

use deadpan_pager::{Pace, SchemeKind, Settings};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub scheme: SchemeKind,
    pub shards: u32,
    /// Whether the store keeps named objects, and not files.
    pub objects: bool,
}

impl Layout {
    pub const DEFAULT: Layout = Layout { scheme: SchemeKind::Ring, shards: 1, objects: false };

    /// The default for four seeds in every eight, so that it meets every kind of workload.
    pub fn of(seed: u64) -> Layout {
        let rng = &mut ChaCha8Rng::seed_from_u64(!seed);
        let drawn = Layout {
            scheme: *SchemeKind::ALL.choose(rng).unwrap(),
            shards: *[1, 1, 2, 2, 3, 5].choose(rng).unwrap(),
            objects: rng.random(),
        };
        let layout = if seed % 8 < 4 { Layout::DEFAULT } else { drawn };
        Layout {
            scheme: chosen("SCHEME", layout.scheme),
            shards: chosen("SHARDS", layout.shards),
            objects: chosen("OBJECTS", layout.objects),
        }
    }

    /// `memory` is what one shard would get. Two can share that much.
    pub fn settings(self, memory: u64) -> Settings {
        Settings {
            memory: memory * u64::from(self.shards.max(2)) / 2,
            capacity: 0,
            pace: Pace::Adaptive { hold: Pace::DEFAULT_HOLD },
            scheme: Some(self.scheme),
            shards: Some(self.shards),
        }
    }
}

/// What the environment variable says, if it is set.
fn chosen<T: std::str::FromStr<Err: std::fmt::Debug>>(variable: &str, otherwise: T) -> T {
    std::env::var(variable).map_or(otherwise, |value| value.parse().expect(variable))
}
