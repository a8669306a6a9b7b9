//! What a kubeconfig's user signs in with, and for how long that holds.
//!
//! kube runs an `exec` plugin three times for one client, and sends a token file with its line break.

use std::io::IsTerminal;
use std::process::{Command, Stdio};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::HeaderValue;
use jiff::{SignedDuration, Timestamp};
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use crate::Error;

/// How often files are read again. The kubelet replaces a token well before it expires.
const REREAD: SignedDuration = SignedDuration::from_mins(1);

#[derive(Clone, Default)]
pub(crate) struct Credentials {
    pub authorization: Option<HeaderValue>,
    /// The client's certificate and its key, in PEM.
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
    pub expires: Option<Timestamp>,
}

fn read(path: &str) -> Result<Vec<u8>, Error> {
    std::fs::read(path).map_err(|error| Error::Config(format!("{path}: {error}")))
}

fn header(scheme: &str, value: &str) -> Result<Option<HeaderValue>, Error> {
    let header = HeaderValue::try_from(format!("{scheme} {}", value.trim()));
    let mut header = header.map_err(|_| Error::Config("the token has a character that no header may have".into()))?;
    header.set_sensitive(true);
    Ok(Some(header).filter(|_| !value.trim().is_empty()))
}

impl Credentials {
    /// It blocks while a plugin runs, which may be waiting for a person.
    pub fn of(user: &AuthInfo) -> Result<Self, Error> {
        let pem = |data: Option<&str>, path: &Option<String>| match (data.filter(|data| !data.is_empty()), path) {
            (Some(data), _) => STANDARD
                .decode(String::from_iter(data.split_whitespace()))
                .map(Some)
                .map_err(|_| Error::Config("a client certificate or its key is not in base64".into())),
            (None, path) => path.as_deref().filter(|path| !path.is_empty()).map(read).transpose(),
        };
        let certificate = pem(user.client_certificate_data.as_deref(), &user.client_certificate)?;
        let key = pem(user.client_key_data.as_ref().map(ExposeSecret::expose_secret), &user.client_key)?;
        let (token, file) = (user.token.as_ref().map(ExposeSecret::expose_secret), user.token_file.as_deref());
        let authorization = match (file.filter(|path| !path.is_empty()), token, &user.username, &user.auth_provider) {
            (Some(path), ..) => match (read(path), token) {
                (Err(_), Some(token)) => header("Bearer", token)?,
                (text, _) => header("Bearer", &String::from_utf8_lossy(&text?))?,
            },
            (_, Some(token), ..) if !token.is_empty() => header("Bearer", token)?,
            (_, _, Some(name), _) => {
                let password = user.password.as_ref().map_or("", ExposeSecret::expose_secret);
                header("Basic", &STANDARD.encode(format!("{name}:{password}")))?
            }
            (.., Some(provider)) => {
                let token = ["id-token", "access-token"].iter().find_map(|key| provider.config.get(*key));
                let none = || {
                    Error::Config(format!(
                        "the auth-provider {} has no token; run kubectl once, or use an exec plugin",
                        provider.name
                    ))
                };
                header("Bearer", token.ok_or_else(none)?)?
            }
            _ => None,
        };
        let has_files = file.is_some() || user.client_certificate.is_some();
        let own = Self {
            authorization,
            identity: certificate.zip(key),
            expires: has_files.then(|| Timestamp::now() + REREAD),
        };
        match &user.exec {
            Some(plugin) if own.authorization.is_none() && own.identity.is_none() => Self::from_plugin(plugin),
            _ => Ok(own),
        }
    }

    fn from_plugin(plugin: &ExecConfig) -> Result<Self, Error> {
        let program = plugin.command.as_deref().unwrap_or_default();
        let failed = |problem: &dyn std::fmt::Display| Error::Config(format!("the exec plugin {program:?}: {problem}"));
        let is_interactive =
            plugin.interactive_mode != Some(ExecInteractiveMode::Never) && std::io::stdin().is_terminal();
        let mut spec = json!({"interactive": is_interactive});
        if plugin.provide_cluster_info {
            flux_operator_manifest::tree::set(&mut spec, &[], "cluster", json!(plugin.cluster));
        }
        let mut command = Command::new(program);
        command.args(plugin.args.iter().flatten());
        command
            .envs(plugin.env.iter().flatten().filter_map(|variable| variable.get("name").zip(variable.get("value"))));
        command.env(
            "KUBERNETES_EXEC_INFO",
            json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec}).to_string(),
        );
        // Standard input may hold the user's manifest, and is the plugin's only at a terminal.
        command.stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() }).stderr(Stdio::inherit());
        let output = command.output().map_err(|error| failed(&error))?;
        if !output.status.success() {
            return Err(failed(&output.status));
        }
        let answer = flux_operator_manifest::yaml::parse(
            &String::from_utf8_lossy(&output.stdout),
            flux_operator_manifest::yaml::Dialect::Kubectl,
        );
        let answer = answer.ok().and_then(|mut documents| documents.pop()).unwrap_or_default();
        let field = |name: &str| Some(&answer["status"][name]).and_then(Value::as_str).filter(|text| !text.is_empty());
        let credentials = Self {
            authorization: header("Bearer", field("token").unwrap_or_default())?,
            identity: field("clientCertificateData").map(Vec::from).zip(field("clientKeyData").map(Vec::from)),
            expires: field("expirationTimestamp").and_then(|time| time.parse().ok()),
        };
        let is_empty = credentials.authorization.is_none() && credentials.identity.is_none();
        if is_empty { Err(failed(&"it printed no token and no certificate")) } else { Ok(credentials) }
    }
}
