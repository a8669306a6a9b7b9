//! TLS settings for a client that must connect wherever kubectl and crane do.
//!
//! rustls verifies every chain. It differs from Go in two things that real servers depend on, and that no crate mends:
//! it refuses a server's certificate that is itself a trusted root, and a client's certificate of X.509 version 1.

mod verifier;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use rustls::ClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};

use self::verifier::Verifier;

/// Why TLS cannot be set up. No message quotes a key.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text has no certificate, or one that is damaged.
    #[error("it does not hold PEM certificates")]
    Certificates,
    /// The text has no private key that can be used.
    #[error("it does not hold an unencrypted PEM private key of a supported kind")]
    Key,
    /// The key is not the certificate's.
    #[error("the private key is not that of the certificate")]
    Mismatch,
    /// rustls refuses the settings.
    #[error(transparent)]
    Rustls(#[from] rustls::Error),
}

/// Whom a client trusts, and who it is. The default trusts nobody.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// Whether the system's roots are trusted, which `SSL_CERT_FILE` and `SSL_CERT_DIR` can choose.
    pub trusts_system: bool,
    /// The further certificates to trust. Each may be an authority's, or a server's own.
    pub trusted: Vec<CertificateDer<'static>>,
    /// Whether any certificate is accepted.
    pub skips_verification: bool,
    /// A key never changes, so a panic cannot leave it half changed.
    identity: Option<Arc<AssertUnwindSafe<Arc<CertifiedKey>>>>,
}

/// The certificates of a PEM text, of which there must be at least one.
pub fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, Error> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
    all.ok().filter(|all| !all.is_empty()).ok_or(Error::Certificates)
}

impl Settings {
    /// Sets the client's certificate chain and its key, both in PEM.
    pub fn identify(&mut self, chain: &[u8], key: &[u8]) -> Result<(), Error> {
        let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| Error::Key)?;
        let key = rustls::crypto::aws_lc_rs::sign::any_supported_type(&key).map_err(|_| Error::Key)?;
        let identity = CertifiedKey::new(certificates(chain)?, key);
        if identity.keys_match() == Err(rustls::InconsistentKeys::KeyMismatch.into()) {
            return Err(Error::Mismatch);
        }
        self.identity = Some(Arc::new(AssertUnwindSafe(Arc::new(identity))));
        Ok(())
    }

    /// The configuration for rustls, which offers no application protocol.
    pub fn config(&self) -> Result<ClientConfig, Error> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let verifier = Verifier::new(
            self.trusted.clone(),
            self.trusts_system,
            self.skips_verification,
            provider.signature_verification_algorithms,
        );
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        Ok(match &self.identity {
            Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity.0.clone()))),
            None => builder.with_no_client_auth(),
        })
    }
}
