//! The flags of the web UI.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, bail};
use clap::Args;
use flux_operator_cluster::Connection;
use flux_operator_controller::Options;
use flux_operator_web::{Config, ConfigSource};

use super::environment::variable;
use crate::{input, terminal};

const DEFAULT_PORT: u16 = 9080;

#[derive(Args)]
pub struct Web {
    /// The port of the web UI, or 0 for none; WEB_SERVER_PORT overrules it [default: 9080]
    #[arg(long, value_name = "PORT")]
    web_server_port: Option<u16>,
    /// The one address that the web UI listens on [default: all]
    #[arg(long, value_name = "IP")]
    web_server_address: Option<IpAddr>,
    /// The web UI's configuration, which is read once
    #[arg(long, value_name = "FILE")]
    web_config: Option<String>,
    /// A Secret whose config.yaml is the web UI's configuration, and may change; WEB_CONFIG_SECRET_NAME stands in for it
    #[arg(long, value_name = "NAME")]
    web_config_secret_name: Option<String>,
    /// Serve the web UI, and reconcile nothing
    #[arg(long, default_value_t = false, action = clap::ArgAction::Set)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub web_server_only: bool,
    /// ControlPlane's operator admits only these clients to its UI.
    #[arg(long, hide = true)]
    authorized_web_ui_client_spiffe_id: Vec<String>,
}

impl Web {
    pub async fn start(&self, options: &Options, connection: Connection) -> anyhow::Result<()> {
        let port = variable("WEB_SERVER_PORT")
            .map(|port| port.parse().context("WEB_SERVER_PORT: it is not a port"))
            .transpose()?;
        let port = port.or(self.web_server_port);
        let has_allow_list = !self.authorized_web_ui_client_spiffe_id.is_empty();
        let address = match (port.unwrap_or(DEFAULT_PORT), host(self.web_server_address, has_allow_list)) {
            (0, _) if self.web_server_only => {
                bail!("--web-server-only: the port is 0, so there would be nothing to run")
            }
            (0, _) => return Ok(()),
            (port, Some(address)) => SocketAddr::new(address, port).to_string(),
            (port, None) => format!(":{port}"),
        };
        if has_allow_list {
            terminal::warning(
                "--authorized-web-ui-client-spiffe-id cannot be checked, so the web UI listens on loopback only; set up a login and remove the flag",
            );
        }
        let mut web = flux_operator_web::Options::new(&options.namespace);
        (web.config, web.alerts) = (self.config()?, Arc::new(flux_operator_controller::alerts_address_for(options)));
        web.service = variable("WEB_SERVICE_NAME").unwrap_or(web.service);
        let timeout = options.flags.kube_api_timeout;
        match flux_operator_web::start(address, web, move || async move { connection.open(timeout).await }).await {
            // A port that nobody has asked for must not keep Flux from being installed.
            Err(error @ flux_operator_runtime::Error::Listen { .. }) if port.is_none() && !self.web_server_only => {
                terminal::warning(&format!("there is no web UI: {error}"));
                Ok(())
            }
            other => Ok(other?),
        }
    }

    fn config(&self) -> anyhow::Result<ConfigSource> {
        let given = |flag: &Option<String>| flag.clone().filter(|value| !value.is_empty());
        Ok(
            match (
                given(&self.web_config).map(PathBuf::from),
                given(&self.web_config_secret_name).or(variable("WEB_CONFIG_SECRET_NAME")),
            ) {
                (Some(_), Some(_)) => bail!("--web-config cannot stand beside --web-config-secret-name; remove one"),
                (Some(path), None) => ConfigSource::Fixed(
                    Config::parse(&input::bytes(&path)?).with_context(|| input::name(&path))?.into(),
                ),
                (None, Some(name)) => ConfigSource::Secret(name),
                (None, None) => ConfigSource::Fixed(Arc::default()),
            },
        )
    }
}

/// `None` for every address. A list of clients may be all that guards an Anonymous login, and it cannot be checked.
fn host(given: Option<IpAddr>, has_allow_list: bool) -> Option<IpAddr> {
    if has_allow_list { given.filter(IpAddr::is_loopback).or(Some(Ipv4Addr::LOCALHOST.into())) } else { given }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_list_of_clients_keeps_the_ui_on_loopback() {
        for (given, has_allow_list, expected) in [
            ("", false, ""),
            ("::", false, "::"),
            ("", true, "127.0.0.1"),
            ("::", true, "127.0.0.1"),
            ("::1", true, "::1"),
        ] {
            assert_eq!(super::host(given.parse().ok(), has_allow_list), expected.parse().ok(), "{given}");
        }
    }
}
