//! SHA-256 over several values, for ids and cache keys.

use serde::Serialize;
use sha2::{Digest as _, Sha256};

#[derive(Default)]
pub struct Digest(Sha256);

impl Digest {
    /// Adds one value. Its length goes in too, so that ("ab", "c") and ("a", "bc") differ.
    pub fn with(mut self, value: impl AsRef<[u8]>) -> Self {
        let bytes = value.as_ref();
        self.0.update((bytes.len() as u64).to_le_bytes());
        self.0.update(bytes);
        self
    }

    pub fn with_json(self, value: &impl Serialize) -> Self {
        self.with(serde_json::to_vec(value).expect("keys are plain data"))
    }

    /// The hash as a number, for choices that look random and depend on the values alone.
    pub fn number(self) -> u64 {
        self.0
            .finalize()
            .iter()
            .take(8)
            .fold(0, |number, &byte| number << 8 | u64::from(byte))
    }

    pub fn hex(self) -> String {
        hex::encode(self.0.finalize())
    }
}

/// The plain SHA-256 of `bytes`, as `sha256sum` prints it.
pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
