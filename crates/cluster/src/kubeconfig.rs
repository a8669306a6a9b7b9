//! Finding the configuration as kubectl does. kube reads each file, and differs in how it joins and completes them.

use std::path::{Path, PathBuf};

use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

use crate::{Error, proxy};

/// Stands in for a cluster's `proxy-url` while kube loads it, so that kube does not read the environment's.
const NO_PROXY: &str = "none://none";

/// A YAML error goes on to quote the file, which holds credentials.
fn explain(error: impl ToString) -> Error {
    Error::Config(error.to_string().lines().next().unwrap_or_default().into())
}

/// The files of `KUBECONFIG`. One that is missing is skipped, unless all are.
fn from_variable() -> Option<Result<Kubeconfig, KubeconfigError>> {
    let mut paths: Vec<PathBuf> = std::env::split_paths(&std::env::var_os("KUBECONFIG")?).collect();
    paths.retain(|path| !path.as_os_str().is_empty());
    let present = Vec::from_iter(paths.iter().filter(|path| path.exists()));
    if present.is_empty() {
        return paths.first().map(Kubeconfig::read_from);
    }
    Some(present.into_iter().try_fold(Kubeconfig::default(), |mut all, path| {
        all.current_context.take_if(|name| name.is_empty());
        all.merge(Kubeconfig::read_from(path)?)
    }))
}

/// The files that [`load`] would read, joined.
pub(crate) fn read(path: Option<&Path>) -> Result<Kubeconfig, Error> {
    path.map(Kubeconfig::read_from).or_else(from_variable).unwrap_or_else(Kubeconfig::read).map_err(explain)
}

/// In a pod with no kubeconfig, the API server is always reached without a proxy.
pub(crate) async fn load(path: Option<&Path>, context: Option<&str>) -> Result<Config, Error> {
    let mut file = match path.map(Kubeconfig::read_from).or_else(from_variable) {
        Some(file) => file.map_err(explain)?,
        None => match Kubeconfig::read() {
            Ok(file) if context.is_some() || file.current_context.as_ref().is_some_and(|name| !name.is_empty()) => file,
            other => {
                let none =
                    other.err().map_or("the kubeconfig has no current context".into(), |error| error.to_string());
                return Config::incluster().map_err(|error| explain(format!("not in a pod ({error}), and {none}")));
            }
        },
    };
    for cluster in file.clusters.iter_mut().filter_map(|named| named.cluster.as_mut()) {
        cluster.proxy_url = cluster.proxy_url.take().filter(|url| !url.is_empty()).or(Some(NO_PROXY.into()));
        let has_tls = cluster.certificate_authority.is_some()
            || cluster.certificate_authority_data.is_some()
            || cluster.insecure_skip_tls_verify == Some(true);
        if let Some(server) = cluster.server.as_mut().filter(|server| !server.contains("://")) {
            server.insert_str(0, if has_tls { "https://" } else { "http://" });
        }
    }
    let options = KubeConfigOptions { context: context.map(Into::into), ..KubeConfigOptions::default() };
    Config::from_custom_kubeconfig(file, &options).await.map_err(explain)
}

/// The configuration for a server that no kubeconfig names.
pub(crate) fn of_server(server: http::Uri) -> Config {
    let mut config = Config::new(server);
    config.proxy_url = Some(http::Uri::from_static(NO_PROXY));
    config
}

/// Chooses the proxy, once the server is final.
pub(crate) fn resolve_proxy(config: &mut Config) -> Result<(), Error> {
    if config.proxy_url.as_ref().is_some_and(|url| url.scheme_str() == Some("none")) {
        config.proxy_url = proxy::from_environment(&config.cluster_url, |name| std::env::var(name).ok())?;
    }
    Ok(())
}
