//! Every random choice of a scheme, as a fixed function of a logged seed.
//!
//! The mapping from keystream to choices is part of the storage format, since replay must repeat
//! it. That is why it is spelled out here and not left to a library's distributions.

use deadpan_store::Seed;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha20Rng;

pub(crate) struct Coins(ChaCha20Rng);

impl Coins {
    pub fn new(seed: &Seed, stream: u64) -> Coins {
        let mut keystream = ChaCha20Rng::from_seed(*seed);
        keystream.set_stream(stream);
        Coins(keystream)
    }

    pub fn word(&mut self) -> u32 {
        self.0.next_u32()
    }

    /// Uniform below `bound`, to within `bound` / 2^64.
    pub fn below(&mut self, bound: u32) -> u32 {
        ((u128::from(self.0.next_u64()) * u128::from(bound)) >> 64) as u32
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last as u32 + 1) as usize);
        }
    }
}
