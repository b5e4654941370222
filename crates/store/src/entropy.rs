//! The source of every salt and every tick's coins.

use rand::{TryRng, rngs::SysRng};

use crate::{Error, Result};

pub type Seed = [u8; 32];

pub trait Entropy: Send {
    fn draw(&mut self) -> Result<Seed>;
}

/// Asks the kernel each time, so that a cloned process or virtual machine repeats no salt.
pub struct SystemEntropy;

impl Entropy for SystemEntropy {
    fn draw(&mut self) -> Result<Seed> {
        let mut seed = Seed::default();
        SysRng
            .try_fill_bytes(&mut seed)
            .map_err(|cause| Error::Io(format!("the system gave no randomness: {cause}")))?;
        Ok(seed)
    }
}
