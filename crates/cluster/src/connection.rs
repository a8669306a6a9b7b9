//! Which cluster to talk to, and as whom.

use std::path::PathBuf;
use std::time::Duration;

use http::HeaderValue;
use http::header::USER_AGENT;
use kube::client::ClientBuilder;
use kube::config::{KubeConfigOptions, Kubeconfig};

use crate::{Cluster, Error};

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
    /// Makes a client. `timeout` limits each try of each request.
    pub async fn open(&self, timeout: Duration) -> Result<Cluster, Error> {
        // Installing fails only if a crypto provider is installed already.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let mut config = match (self.load().await, &self.kube_server) {
            (Err(_), Some(server)) if self.kubeconfig.is_none() && self.context.is_none() => {
                kube::Config::new(server.clone())
            }
            (loaded, _) => loaded?,
        };
        self.clone().override_in(&mut config);
        // kube's own retries would pass the fence, and can last for minutes.
        config.default_retry = false;
        config
            .headers
            .push((USER_AGENT, HeaderValue::from_static(concat!("flux-operator/", env!("CARGO_PKG_VERSION")))));
        let is_impersonating = config.auth_info.impersonate.is_some();
        let builder = ClientBuilder::try_from(config).map_err(|error| Error::Config(error.to_string()))?;
        // This bounds the wait for a watch to start, which no deadline of a call covers.
        let client = builder.with_layer(&tower::timeout::TimeoutLayer::new(timeout)).build();
        Ok(Cluster::new(client, timeout, is_impersonating))
    }

    async fn load(&self) -> Result<kube::Config, Error> {
        // A YAML error goes on to quote the file, which holds credentials.
        let explain = |error: &dyn ToString| Error::Config(error.to_string().lines().next().unwrap_or_default().into());
        let file = match (&self.kubeconfig, &self.context) {
            (Some(path), _) => Kubeconfig::read_from(path),
            (None, None) if std::env::var_os("KUBECONFIG").is_none_or(|paths| paths.is_empty()) => {
                return kube::Config::infer().await.map_err(|error| explain(&error));
            }
            (None, _) => Kubeconfig::read(),
        };
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        kube::Config::from_custom_kubeconfig(file.map_err(|error| explain(&error))?, &options)
            .await
            .map_err(|error| explain(&error))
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
