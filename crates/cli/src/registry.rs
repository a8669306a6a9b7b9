//! Reaching a registry as the user.

use std::path::PathBuf;

use anyhow::Context;
use docker_credential::DockerCredential;
use flux_operator_distribution::oci::{Access, Artifact, Credentials};
use flux_operator_manifest::{text, tree};

/// Signs in with the user's Docker config, or with the helper program that it names.
pub fn sign_in(mut access: Access, artifact: &Artifact, insecure: bool) -> anyhow::Result<Access> {
    access.insecure |= insecure;
    let folder =
        std::env::var_os("DOCKER_CONFIG").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".docker")));
    if let Some(path) =
        folder.map(|folder| folder.join("config.json")).filter(|path| access.credentials.is_none() && path.exists())
    {
        let config = crate::input::bytes(&path)?;
        if !config.trim_ascii().is_empty() {
            let stored =
                Credentials::from_docker_config(&config, artifact).with_context(|| path.display().to_string())?;
            access.credentials = from_helper(&config, artifact).or(stored);
        }
    }
    Ok(access)
}

/// As in Docker, a helper comes before what the config itself holds. One that fails counts as having no credentials,
/// because the artifact may be public.
fn from_helper(config: &[u8], artifact: &Artifact) -> Option<Credentials> {
    let mut config: serde_json::Value = serde_json::from_str(&text::decode(config).ok()?).ok()?;
    tree::remove(&mut config, "", "auths");
    Some(
        match docker_credential::get_credential_from_reader(config.to_string().as_bytes(), artifact.credentials_key())
            .ok()?
        {
            DockerCredential::UsernamePassword(username, password) => Credentials::Password { username, password },
            DockerCredential::IdentityToken(token) => Credentials::Identity(token),
        },
    )
}
