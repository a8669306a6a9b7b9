//! Credentials from a Docker config. `docker_credential` runs whatever helper program a config
//! names, so it must never see one that came from a Secret.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use flux_operator_manifest::{text, tree};
use serde_json::Value;

use super::Artifact;
use super::artifact::DOCKER_HUB;
use crate::Error;

/// What a registry is signed in to with.
#[derive(Clone, PartialEq)]
pub enum Credentials {
    /// A user's name and password.
    Password {
        /// The user's name.
        username: String,
        /// The password.
        password: String,
    },
    /// Sent to the registry as it is.
    Token(String),
    /// Exchanged for a token.
    Identity(String),
}

impl std::fmt::Debug for Credentials {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Credentials(..)")
    }
}

impl Credentials {
    /// The entry of `config.json` or `.dockercfg` that fits the artifact most closely. No error
    /// quotes the config.
    pub fn from_docker_config(config: &[u8], artifact: &Artifact) -> Result<Option<Self>, Error> {
        let config = text::decode(config).ok().and_then(|config| serde_json::from_str::<Value>(&config).ok());
        let config =
            config.filter(Value::is_object).ok_or_else(|| Error::Credentials("is not a JSON object".into()))?;
        let entries = config.get("auths").unwrap_or(&config).as_object().into_iter().flatten();
        let fitting = entries.filter_map(|(key, entry)| Some((closeness(key, artifact)?, entry)));
        fitting.max_by_key(|(closeness, _)| *closeness).map_or(Ok(None), |(_, entry)| Self::from_entry(entry))
    }

    fn from_entry(entry: &Value) -> Result<Option<Self>, Error> {
        let field = |name| Some(tree::text(&entry[name]).trim().to_owned()).filter(|value| !value.is_empty());
        if let Some(token) = field("registrytoken").map(Self::Token).or(field("identitytoken").map(Self::Identity)) {
            return Ok(Some(token));
        }
        let Some(auth) = field("auth") else {
            return Ok(field("username")
                .zip(field("password"))
                .map(|(username, password)| Self::Password { username, password }));
        };
        let pair =
            STANDARD_NO_PAD.decode(auth.trim_end_matches('=')).ok().and_then(|pair| String::from_utf8(pair).ok());
        // `echo user:password | base64` leaves a line break.
        let pair = pair.as_deref().and_then(|pair| pair.trim_end_matches(['\r', '\n']).split_once(':'));
        let (username, password) =
            pair.ok_or_else(|| Error::Credentials("has an `auth` that is not user:password in base64".into()))?;
        Ok(Some(Self::Password { username: username.into(), password: password.into() }))
    }
}

/// How well a key such as `https://host/v1/`, `*.host` or `host/team` fits; `None` if it does not.
fn closeness(key: &str, artifact: &Artifact) -> Option<(usize, bool)> {
    let key = key.split_once("://").map_or(key, |(_, rest)| rest).trim_end_matches('/');
    let (host, path) = key.split_once('/').unwrap_or((key, ""));
    let [host, registry] =
        [host, artifact.registry()].map(|host| if DOCKER_HUB.contains(&host) { DOCKER_HUB[0] } else { host });
    let path = if matches!(path, "v1" | "v2") { "" } else { path };
    let is_exact = host.eq_ignore_ascii_case(registry);
    let is_covered =
        host.strip_prefix("*.").is_some_and(|domain| registry.split_once('.').is_some_and(|(_, own)| own == domain));
    let has_path = path.is_empty() || format!("{}/", artifact.0.repository()).starts_with(&format!("{path}/"));
    ((is_exact || is_covered) && has_path).then_some((path.len(), is_exact))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn username(keys: &[&str], url: &str) -> Option<String> {
        let auths: Value = keys.iter().map(|key| (*key, json!({"username": key, "password": "p"}))).collect();
        match Credentials::from_docker_config(json!({"auths": auths}).to_string().as_bytes(), &url.parse().unwrap())
            .unwrap()?
        {
            Credentials::Password { username, .. } => Some(username),
            _ => None,
        }
    }

    #[test]
    fn the_closest_entry_wins() {
        let keys = ["https://index.docker.io/v1/", "r.example.com", "r.example.com/team", "*.example.com"];
        for (url, expected) in [
            ("oci://docker.io/a/b", Some(keys[0])),
            ("oci://registry-1.docker.io/a/b", Some(keys[0])),
            ("oci://r.example.com/teams/a", Some(keys[1])),
            ("oci://r.example.com/team/a", Some(keys[2])),
            ("oci://s.example.com/a", Some(keys[3])),
            ("oci://r.example.com:5000/a", None),
            ("oci://r.example.com.evil.test/a", None),
        ] {
            assert_eq!(username(&keys, url).as_deref(), expected, "{url}");
        }
    }

    #[test]
    fn a_password_may_hold_colons() {
        let config = br#"{"r.test": {"auth": "dTpwOnEK"}}"#;
        let credentials = Credentials::from_docker_config(config, &"oci://r.test/a".parse().unwrap()).unwrap();
        assert_eq!(credentials, Some(Credentials::Password { username: "u".into(), password: "p:q".into() }));
    }

    #[test]
    fn errors_quote_nothing() {
        for config in [r#""hunter2""#, r#"{"auths": {"r.test": {"auth": "hunter2!"}}}"#, r#"{"hunter2"#] {
            let error =
                Credentials::from_docker_config(config.as_bytes(), &"oci://r.test/a".parse().unwrap()).unwrap_err();
            assert!(!error.to_string().contains("hunter2"));
        }
        assert!(!"oci://u:hunter2@r.test/a".parse::<Artifact>().unwrap_err().to_string().contains("hunter2"));
    }
}
