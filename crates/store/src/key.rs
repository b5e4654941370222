//! The master key and what is derived from it.
//!
//! # Invariant
//! The master key encrypts nothing itself, and has no `Debug` or `Clone`.
//!
//! # Leaks
//! Its fingerprint, a one-way function of it, is kept in the anchor.

use std::{fs, path::Path};

use aws_lc_rs::{
    aead::{AES_256_GCM, LessSafeKey, UnboundKey},
    hmac,
};
use zeroize::Zeroizing;

use crate::{Entropy, Error, Result, Seed, error::failed, files};

const FILE_PREFIX: &str = "deadpan-key-1 ";

pub struct MasterKey(hmac::Key);

impl MasterKey {
    pub fn new(secret: &Seed) -> MasterKey {
        MasterKey(hmac::Key::new(hmac::HMAC_SHA256, secret))
    }

    pub fn load(path: &Path) -> Result<MasterKey> {
        let contents = Zeroizing::new(fs::read(path).map_err(failed("read the key file", path))?);
        let mut secret = Zeroizing::new(Seed::default());
        let digits = contents.trim_ascii().strip_prefix(FILE_PREFIX.as_bytes()).unwrap_or_default();
        hex::decode_to_slice(digits, secret.as_mut_slice()).map_err(|_| {
            Error::Setup(format!(
                "{} is not a Deadpan key file; point --key at this database's key",
                path.display()
            ))
        })?;
        Ok(MasterKey::new(&secret))
    }

    pub fn create(path: &Path, entropy: &mut dyn Entropy) -> Result<MasterKey> {
        let secret = Zeroizing::new(entropy.draw()?);
        let digits = Zeroizing::new(hex::encode(secret.as_slice()));
        let contents = Zeroizing::new([FILE_PREFIX, &digits, "\n"].concat());
        files::create_whole(path, contents.as_bytes())?;
        Ok(MasterKey::new(&secret))
    }

    /// Tells a wrong key from a damaged store.
    pub fn fingerprint(&self) -> Seed {
        let mut fingerprint = Seed::default();
        fingerprint.copy_from_slice(hmac::sign(&self.0, b"deadpan 1 fingerprint").as_ref());
        fingerprint
    }

    /// The AES-256-GCM key for `context`, which has a fixed length.
    pub(crate) fn derive(&self, context: &[&[u8]]) -> Result<LessSafeKey> {
        let mut mac = hmac::Context::with_key(&self.0);
        mac.update(b"deadpan 1 aes-256-gcm");
        context.iter().for_each(|part| mac.update(part));
        let key = UnboundKey::new(&AES_256_GCM, mac.sign().as_ref());
        key.map(LessSafeKey::new).map_err(|_| Error::Internal("key derivation failed"))
    }
}
