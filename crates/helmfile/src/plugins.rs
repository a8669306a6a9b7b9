//! Stand-ins for the two Helm plugins that helmfile needs. helm-diff and helm-secrets would be two
//! more programs to ship, and helm-diff neither detects drift nor tolerates charts with random values.

mod diff;

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, bail};
use serde_json::{Value, json};

pub(crate) use self::diff::IS_REPEAT;

/// The Helm plugins that this program stands in for.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Plugin {
    /// Compares a release with what an upgrade would make
    Diff,
    /// Decrypts files of values
    Secrets,
}

impl Plugin {
    /// Acts as the plugin would with these arguments.
    pub async fn run(self, arguments: &[String]) -> anyhow::Result<ExitCode> {
        match (self, arguments) {
            (Self::Diff, [verb, rest @ ..]) if verb == "upgrade" => diff::run(rest).await,
            (Self::Secrets, [verb, file]) if verb == "decrypt" => {
                let types = sops_type(file.as_ref())
                    .map(|kind| [format!("--input-type={kind}"), format!("--output-type={kind}")]);
                Err(Command::new("sops").arg("decrypt").args(types.into_iter().flatten()).arg(file).exec())
                    .context("sops")
            }
            _ => bail!("this stand-in has only `helm diff upgrade` and `helm secrets decrypt FILE`"),
        }
    }
}

/// The format of an encrypted file, where sops would take it for binary because of its name, as in `secrets.yaml.enc`.
pub(crate) fn sops_type(file: &Path) -> Option<&'static str> {
    let is_known =
        file.extension().is_some_and(|own| ["yaml", "yml", "json", "env", "ini"].iter().any(|known| own == *known));
    let content = std::fs::read(file).ok().filter(|_| !is_known)?;
    // What sops has encrypted as binary is JSON with these two keys alone.
    match serde_json::from_slice::<serde_json::Map<_, _>>(&content) {
        Ok(fields) => (!fields.keys().eq(["data", "sops"])).then_some("json"),
        Err(_) => Some("yaml"),
    }
}

/// Fills a folder for `HELM_PLUGINS`. helmfile chooses its flags by the versions.
pub(crate) fn install(folder: &Path) -> std::io::Result<()> {
    for (name, version) in [("diff", "3.13.0"), ("secrets", "4.6.0")] {
        let command = json!({"command": std::env::current_exe()?, "args": ["plugin", name]});
        write(folder, name, json!({"version": version, "type": "cli/v1", "config": {"usage": name}}), command)?;
    }
    Ok(())
}

/// Adds one plugin. Helm may be reading the folder, so the file appears whole.
pub(crate) fn write(folder: &Path, name: &str, mut plugin: Value, command: Value) -> std::io::Result<()> {
    for (key, value) in [
        ("apiVersion", json!("v1")),
        ("name", json!(name)),
        ("runtime", json!("subprocess")),
        ("runtimeConfig", json!({"platformCommand": [command]})),
    ] {
        flux_operator_manifest::tree::set(&mut plugin, &[], key, value);
    }
    std::fs::create_dir_all(folder.join(name))?;
    let draft = tempfile::NamedTempFile::new_in(folder.join(name))?;
    std::fs::write(&draft, plugin.to_string())?;
    Ok(draft.persist(folder.join(name).join("plugin.yaml")).map(drop)?)
}
