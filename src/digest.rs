//! The one hash behind finding ids, memory keys and shard plans. Stored data depends on it.

use sha2::{Digest, Sha256};

/// SHA-256 in hex. Each part is preceded by its length, so no two lists of parts run together.
pub fn digest<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    format!("{:x}", hasher.finalize())
}
