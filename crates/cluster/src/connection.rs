//! Which cluster to talk to, and as whom.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use http::HeaderValue;
use http::header::USER_AGENT;
use kube::client::ConfigExt;

use crate::transport::Transport;
use crate::{Cluster, Error, kubeconfig};

/// With nothing set: `KUBECONFIG`, then `~/.kube/config`, then the pod's ServiceAccount.
#[derive(clap::Args, Clone, Default)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct Connection {
    /// The kubeconfig, in place of KUBECONFIG
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use
    #[arg(long, global = true, alias = "kube-context")]
    pub context: Option<String>,

    // These do what kubectl's flags without `kube-` do.
    #[arg(long, global = true, hide = true)]
    kube_as: Option<String>,
    #[arg(long, global = true, hide = true)]
    kube_as_group: Vec<String>,
    #[arg(long, global = true, hide = true)]
    kube_as_uid: Option<String>,
    #[arg(long, global = true, hide = true)]
    kube_server: Option<http::Uri>,
    #[arg(long, global = true, hide = true)]
    kube_token: Option<String>,
    #[arg(long, global = true, hide = true)]
    kube_certificate_authority: Option<PathBuf>,
    #[arg(long, global = true, hide = true, requires = "kube_client_key")]
    kube_client_certificate: Option<String>,
    #[arg(long, global = true, hide = true, requires = "kube_client_certificate")]
    kube_client_key: Option<String>,
    #[arg(long, global = true, hide = true)]
    kube_tls_server_name: Option<String>,
    #[arg(long, global = true, hide = true)]
    kube_insecure_skip_tls_verify: bool,
}

impl Connection {
    /// The namespace of the kubeconfig's context, or `default`. It makes no request.
    pub async fn default_namespace(&self) -> String {
        let loaded = kubeconfig::load(self.kubeconfig.as_deref(), self.context.as_deref()).await;
        loaded.map_or("default".into(), |config| config.default_namespace)
    }

    /// The kubeconfig that [`Self::open`] would use.
    pub fn read_kubeconfig(&self) -> Result<kube::config::Kubeconfig, Error> {
        kubeconfig::read(self.kubeconfig.as_deref())
    }

    /// Whether a flag gives the server or the credentials, so that another context would mix up two clusters.
    pub fn is_for_one_cluster(&self) -> bool {
        self.kube_server.is_some() || self.kube_token.is_some() || self.kube_client_key.is_some()
    }

    /// Makes a client. `timeout` limits each try of each request.
    pub async fn open(&self, timeout: Duration) -> Result<Cluster, Error> {
        // Installing fails only if a crypto provider is installed already.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let loaded = kubeconfig::load(self.kubeconfig.as_deref(), self.context.as_deref()).await;
        let mut config = match (loaded, &self.kube_server) {
            (Err(_), Some(server)) if self.kubeconfig.is_none() && self.context.is_none() => {
                kubeconfig::of_server(server.clone())
            }
            (loaded, _) => loaded?,
        };
        self.clone().override_in(&mut config);
        kubeconfig::resolve_proxy(&mut config)?;
        config
            .headers
            .push((USER_AGENT, HeaderValue::from_static(concat!("flux-operator/", env!("CARGO_PKG_VERSION")))));
        let headers = config.extra_headers_layer().map_err(|error| Error::Config(error.to_string()))?;
        let (base, namespace) = (config.base_uri_layer(), config.default_namespace.clone());
        let is_impersonating = config.auth_info.impersonate.is_some();
        let transport = Arc::new(Transport::open(config).await?);
        // The timeout bounds the wait for a watch to start, which no deadline of a call covers.
        let service = tower::ServiceBuilder::new().timeout(timeout).layer(base).layer(headers);
        let service = service.service_fn(move |request| transport.clone().send(request));
        Ok(Cluster::new(kube::Client::new(service, namespace), timeout, is_impersonating))
    }

    fn override_in(self, config: &mut kube::Config) {
        let user = &mut config.auth_info;
        if self.kube_token.is_some() || self.kube_client_key.is_some() {
            *user = Default::default();
            user.token = self.kube_token.map(Into::into);
            (user.client_certificate, user.client_key) = (self.kube_client_certificate, self.kube_client_key);
        }
        if self.kube_as.is_some() {
            (user.impersonate, user.impersonate_uid, user.impersonate_groups) =
                (self.kube_as, self.kube_as_uid, Some(self.kube_as_group));
        }
        if let Some(server) = self.kube_server {
            config.cluster_url = server;
        }
        config.root_cert_file = self.kube_certificate_authority.or(config.root_cert_file.take());
        config.tls_server_name = self.kube_tls_server_name.or(config.tls_server_name.take());
        config.accept_invalid_certs |= self.kube_insecure_skip_tls_verify;
    }
}
