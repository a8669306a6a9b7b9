//! How to reach a registry, and whose signature its artifacts need.

use std::time::Duration;

use oci_client::client::{Certificate, CertificateEncoding, ClientConfig, ClientProtocol};

use super::{Credentials, Signer};
use crate::error::{Error, registry_error};

const USER_AGENT: &str = concat!("flux-operator/", env!("CARGO_PKG_VERSION"));

/// How to reach a registry, and what to demand of its artifacts.
#[derive(Clone)]
#[non_exhaustive]
pub struct Access {
    /// Whether the registry is reached by plain HTTP.
    pub insecure: bool,
    /// What to sign in with. Without them the pull is anonymous.
    pub credentials: Option<Credentials>,
    /// The proxy to use in place of the one that the environment names.
    pub proxy: Option<Proxy>,
    /// Who must have signed an artifact for it to be pulled.
    pub signer: Option<Signer>,
    /// The time limit for a push, and for finding an artifact. A download ends only if it stalls for this long.
    pub timeout: Duration,
    /// The further certificates to trust, in PEM.
    authorities: Vec<Vec<u8>>,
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
            proxy: None,
            signer: None,
            timeout: Duration::from_secs(60),
            authorities: Vec::new(),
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
        if !reqwest::Certificate::from_pem_bundle(pem.as_bytes())
            .is_ok_and(|read| !read.is_empty() && read.len() == certificates.len())
        {
            return Err(Error::Content("it does not hold PEM certificates".into()));
        }
        self.authorities.extend(certificates.into_iter().map(Vec::from));
        Ok(())
    }

    /// The client for the small documents.
    pub(super) fn http_client(&self) -> Result<reqwest::Client, Error> {
        let authorities =
            self.authorities.iter().map(|pem| reqwest::Certificate::from_pem(pem)).collect::<Result<Vec<_>, _>>();
        let mut client =
            reqwest::Client::builder().user_agent(USER_AGENT).tls_certs_merge(authorities.map_err(registry_error)?);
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
        client.build().map_err(registry_error)
    }

    /// The client for layers, with the same settings.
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
