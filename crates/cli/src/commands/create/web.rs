//! The flags of the web UI's Secrets, and the keys that they fill.

use anyhow::{Context, ensure};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use clap::builder::NonEmptyStringValueParser as NotEmpty;
use clap::{ArgGroup, Args};
use flux_operator_template::to_yaml;
use serde_json::json;

use super::flags::{Content, Flags, OPAQUE};
use crate::input;

#[derive(Args)]
#[command(group(ArgGroup::new("secret").required(true)))]
pub struct WebAuth {
    /// The OAuth2 client's ID
    #[arg(long, value_name = "ID", value_parser = NotEmpty::new())]
    client_id: String,
    /// Its secret
    #[arg(long, group = "secret", value_name = "SECRET", allow_hyphen_values = true, value_parser = NotEmpty::new())]
    client_secret: Option<String>,
    /// Read its secret from standard input
    #[arg(long, group = "secret")]
    client_secret_stdin: bool,
    /// Make a random secret
    #[arg(long, group = "secret")]
    client_secret_rnd: bool,
}

impl WebAuth {
    fn secret(&self) -> anyhow::Result<String> {
        if self.client_secret_rnd {
            let mut bytes = [0; 32];
            aws_lc_rs::rand::fill(&mut bytes).ok().context("the system gave no random bytes")?;
            return Ok(URL_SAFE_NO_PAD.encode(bytes));
        }
        self.client_secret.clone().map_or_else(|| input::secret_line("--client-secret-stdin"), Ok)
    }
}

impl Flags for WebAuth {
    fn content(self) -> anyhow::Result<Content> {
        Ok(Content::new(OPAQUE, [("client-secret", Some(self.secret()?)), ("client-id", Some(self.client_id))]))
    }
}

#[derive(Args)]
pub struct WebConfig {
    /// Where people reach the web UI
    #[arg(long, value_name = "URL", value_parser = NotEmpty::new())]
    base_url: String,
    /// The kind of OAuth2 provider
    #[arg(long, default_value = "OIDC")]
    provider: String,
    /// The OIDC issuer
    #[arg(long, value_name = "URL")]
    issuer_url: Option<String>,
    #[command(flatten)]
    client: WebAuth,
}

impl Flags for WebConfig {
    fn content(self) -> anyhow::Result<Content> {
        let issuer = self.issuer_url.unwrap_or_default();
        ensure!(!issuer.is_empty() || self.provider != "OIDC", "the provider OIDC needs --issuer-url");
        // The empty fields are those of ControlPlane's CLI, so that a switch changes no checksum.
        let oauth2 = json!({
            "provider": self.provider, "issuerURL": issuer, "clientID": self.client.client_id, "clientSecret": self.client.secret()?,
            "authURLParams": null, "impersonation": null, "profile": null, "scopes": null, "validations": null, "variables": null,
        });
        let authentication =
            json!({"type": "OAuth2", "oauth2": oauth2, "anonymous": null, "sessionDuration": null, "userCacheSize": 0});
        let spec = json!({
            "baseURL": self.base_url, "authentication": authentication,
            "insecure": false, "metrics": null, "search": null, "userActions": null,
        });
        let config = json!({"apiVersion": "web.fluxcd.controlplane.io/v1", "kind": "Config", "spec": spec});
        Ok(Content::new(OPAQUE, [("config.yaml", Some(to_yaml(&config)))]))
    }
}
