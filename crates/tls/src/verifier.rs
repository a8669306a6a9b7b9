//! Checking a server's certificate.

use std::sync::OnceLock;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::der::oid::db::rfc5280::{ANY_EXTENDED_KEY_USAGE, ID_KP_SERVER_AUTH};
use x509_cert::ext::pkix::ExtendedKeyUsage;

#[derive(Debug)]
pub(crate) struct Verifier {
    trusted: Vec<CertificateDer<'static>>,
    trusts_system: bool,
    skips_verification: bool,
    algorithms: WebPkiSupportedAlgorithms,
    /// They are read at the first handshake, so that a client of plain HTTP never pays for them.
    roots: OnceLock<(Vec<CertificateDer<'static>>, RootCertStore)>,
}

impl Verifier {
    pub fn new(
        trusted: Vec<CertificateDer<'static>>,
        trusts_system: bool,
        skips_verification: bool,
        algorithms: WebPkiSupportedAlgorithms,
    ) -> Self {
        Self { trusted, trusts_system, skips_verification, algorithms, roots: OnceLock::new() }
    }

    fn roots(&self) -> &(Vec<CertificateDer<'static>>, RootCertStore) {
        self.roots.get_or_init(|| {
            let (mut trusted, mut store) = (self.trusted.clone(), RootCertStore::empty());
            if self.trusts_system {
                trusted.extend(rustls_native_certs::load_native_certs().certs);
            }
            store.add_parsable_certificates(trusted.iter().cloned());
            (trusted, store)
        })
    }
}

/// What a chain's verification would check of a certificate that needs no chain: its dates and its purpose.
fn check_alone(certificate: &CertificateDer<'_>, now: UnixTime) -> Result<(), CertificateError> {
    let content = Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)?.tbs_certificate;
    let purposes = content.get::<ExtendedKeyUsage>().map_err(|_| CertificateError::BadEncoding)?;
    let is_for_servers = |(_, purposes): (bool, ExtendedKeyUsage)| {
        purposes.0.iter().any(|purpose| [ID_KP_SERVER_AUTH, ANY_EXTENDED_KEY_USAGE].contains(purpose))
    };
    match now.as_secs() {
        now if now < content.validity.not_before.to_unix_duration().as_secs() => Err(CertificateError::NotValidYet),
        now if now > content.validity.not_after.to_unix_duration().as_secs() => Err(CertificateError::Expired),
        _ if !purposes.is_none_or(is_for_servers) => Err(CertificateError::InvalidPurpose),
        _ => Ok(()),
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if !self.skips_verification {
            let (parsed, (trusted, store)) = (ParsedCertificate::try_from(own)?, self.roots());
            if trusted.contains(own) {
                check_alone(own, now)?;
            } else {
                verify_server_cert_signed_by_trust_anchor(&parsed, store, intermediates, now, self.algorithms.all)?;
            }
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match self.skips_verification {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => verify_tls12_signature(message, certificate, signature, &self.algorithms),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match self.skips_verification {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => verify_tls13_signature(message, certificate, signature, &self.algorithms),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
