//! Content digests in OCI notation.

use aws_lc_rs::digest::{Context, SHA256};

/// `sha256:<hex>` of the bytes.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    sha256_of_parts([bytes])
}

/// Ten hex digits of [`sha256`], for people to copy.
pub fn short(bytes: impl AsRef<[u8]>) -> String {
    sha256(bytes)["sha256:".len()..][..10].to_owned()
}

/// `sha256:<hex>` of the parts, joined with nothing between them.
pub fn sha256_of_parts(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut context = Context::new(&SHA256);
    for part in parts {
        context.update(part.as_ref());
    }
    let digest = context.finish();
    let hex: String = digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    format!("sha256:{hex}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_the_fips_180_example() {
        let expected = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
        assert_eq!(sha256("abc"), expected);
        assert_eq!(sha256_of_parts(["a", "bc"]), expected);
    }
}
