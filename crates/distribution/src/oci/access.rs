//! How to reach a registry, and whose signature its artifacts need.

use std::time::Duration;

use oci_client::client::{Certificate, CertificateEncoding, ClientConfig, ClientProtocol};

use super::{Credentials, Signer};
use crate::error::{Error, registry_error};
use crate::http::{AddressGuard, Client, USER_AGENT};

/// How to reach a registry, and what to demand of its artifacts.
#[derive(Clone)]
#[non_exhaustive]
pub struct Access {
    /// Whether the registry is reached by plain HTTP.
    pub insecure: bool,
    /// What to sign in with. Without them the pull is anonymous.
    pub credentials: Option<Credentials>,
    /// Whether the credentials are kept from a token service on another host than the registry.
    pub refuses_other_token_services: bool,
    /// The proxy to use in place of the one that the environment names.
    pub proxy: Option<Proxy>,
    /// Who must have signed an artifact for it to be pulled.
    pub signer: Option<Signer>,
    /// The time limit for a push, and for finding an artifact. A download ends only if it stalls for this long.
    pub timeout: Duration,
    /// The addresses to keep away from when reading. With a guard, even a registry on this machine needs `insecure`
    /// for plain HTTP.
    pub guard: Option<AddressGuard>,
    /// The further certificates to trust, in PEM.
    authorities: Vec<Vec<u8>>,
    tls: flux_operator_tls::Settings,
}

/// The proxies for a registry. An empty URL means no proxy for that scheme.
#[derive(Clone)]
pub struct Proxy {
    /// The proxy for `http://` addresses.
    pub http: String,
    /// The proxy for `https://` addresses.
    pub https: String,
    /// The hosts that are reached without a proxy, written as in `NO_PROXY`.
    pub exceptions: String,
}

impl Default for Access {
    fn default() -> Self {
        Self {
            insecure: false,
            credentials: None,
            refuses_other_token_services: false,
            proxy: None,
            signer: None,
            timeout: Duration::from_secs(60),
            guard: None,
            authorities: Vec::new(),
            tls: flux_operator_tls::Settings::default(),
        }
    }
}

impl Access {
    /// Trusts these PEM certificates beside the system's roots.
    pub fn trust(&mut self, pem: &[u8]) -> Result<(), Error> {
        let pem = flux_operator_manifest::text::decode(pem).unwrap_or_default();
        // oci-client reads one certificate from each text.
        let certificates: Vec<&str> = pem
            .split_inclusive("-----END CERTIFICATE-----")
            .filter(|part| part.contains("-----BEGIN CERTIFICATE-----"))
            .collect();
        self.tls.trusted.extend(flux_operator_tls::certificates(pem.as_bytes()).map_err(unusable)?);
        self.authorities.extend(certificates.into_iter().map(Vec::from));
        Ok(())
    }

    /// Shows this PEM certificate, with its key, to a registry that asks for one when it is pulled from.
    pub fn identify(&mut self, certificate: &[u8], key: &[u8]) -> Result<(), Error> {
        let [certificate, key] =
            [certificate, key].map(|pem| flux_operator_manifest::text::decode(pem).unwrap_or_default());
        self.tls.identify(certificate.as_bytes(), key.as_bytes()).map_err(unusable)
    }

    /// The client for all that is read.
    pub fn client(&self) -> Result<Client, Error> {
        let mut tls = self.tls.clone();
        tls.trusts_system = true;
        let mut client = reqwest::Client::builder().tls_backend_preconfigured(tls.config().map_err(unusable)?);
        if let Some(Proxy { http, https, exceptions }) = &self.proxy {
            let proxies = [
                (!http.is_empty()).then(|| reqwest::Proxy::http(http)),
                (!https.is_empty()).then(|| reqwest::Proxy::https(https)),
            ];
            for proxy in proxies.into_iter().flatten() {
                let proxy = proxy.map_err(|_| Error::Registry("the proxy's URL is not valid".into()))?;
                client = client.proxy(proxy.no_proxy(reqwest::NoProxy::from_string(exceptions)));
            }
        }
        Client::new(client, self.guard)
    }

    /// The client for uploads, with those of the settings that it can take.
    pub(super) fn oci_client(&self, is_plain: bool) -> Result<oci_client::Client, Error> {
        let proxy =
            |part: fn(&Proxy) -> &String| self.proxy.as_ref().map(part).filter(|text| !text.is_empty()).cloned();
        let config = ClientConfig {
            protocol: if is_plain { ClientProtocol::Http } else { ClientProtocol::Https },
            extra_root_certificates: self
                .authorities
                .iter()
                .map(|pem| Certificate { encoding: CertificateEncoding::Pem, data: pem.clone() })
                .collect(),
            http_proxy: proxy(|proxy| &proxy.http),
            https_proxy: proxy(|proxy| &proxy.https),
            no_proxy: proxy(|proxy| &proxy.exceptions),
            user_agent: USER_AGENT,
            use_monolithic_push: true,
            ..ClientConfig::default()
        };
        config.try_into().map_err(registry_error)
    }
}

fn unusable(error: flux_operator_tls::Error) -> Error {
    Error::Content(error.to_string())
}
