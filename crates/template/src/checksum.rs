//! This module computes the checksum of which inputs' ids are made.

/// The Adler-32 checksum, of which inputs' ids are made.
pub fn adler32(bytes: &[u8]) -> u32 {
    adler2::adler32_slice(bytes)
}
