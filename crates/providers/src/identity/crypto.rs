//! Hashes and signatures from AWS-LC, which is linked already, in place of reqsign's own choice.

use aws_lc_rs::{digest, hmac};
use reqsign_core::crypto::CryptoProvider;
use reqsign_core::{Error, Result};
use rustls::SignatureScheme;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;

/// `None` unless the key is an RSA key in PEM, as PKCS #1 or PKCS #8.
pub(crate) fn sign_rs256(key: &[u8], message: &[u8]) -> Option<Vec<u8>> {
    let key = rustls::crypto::aws_lc_rs::sign::any_supported_type(&PrivateKeyDer::from_pem_slice(key).ok()?).ok()?;
    key.choose_scheme(&[SignatureScheme::RSA_PKCS1_SHA256])?.sign(message).ok()
}

pub(super) fn hmac_sha256(key: &[u8], input: &[u8]) -> hmac::Tag {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), input)
}

#[derive(Debug)]
pub(super) struct Crypto;

fn sized<const N: usize>(bytes: impl AsRef<[u8]>) -> Result<[u8; N]> {
    bytes.as_ref().try_into().map_err(|_| Error::unexpected("a digest has the wrong length"))
}

impl CryptoProvider for Crypto {
    fn sha1(&self, input: &[u8]) -> Result<[u8; 20]> {
        sized(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, input))
    }

    fn sha256(&self, input: &[u8]) -> Result<[u8; 32]> {
        sized(digest::digest(&digest::SHA256, input))
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> Result<[u8; 20]> {
        sized(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, key), input))
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> Result<[u8; 32]> {
        sized(hmac_sha256(key, input))
    }

    fn rsa_pkcs1v15_sha256_sign(&self, key: &[u8], message: &[u8]) -> Result<Vec<u8>> {
        sign_rs256(key, message).ok_or_else(|| Error::credential_invalid("the key is not an RSA private key in PEM"))
    }
}
