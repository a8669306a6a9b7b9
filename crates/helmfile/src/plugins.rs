//! Stand-ins for the two Helm plugins that helmfile needs. helm-diff and helm-secrets would be two
//! more programs to ship, and helm-diff neither detects drift nor tolerates charts with random values.

mod diff;

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, bail};
use serde_json::json;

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
                Err(Command::new("sops").args(["decrypt", file]).exec()).context("sops")
            }
            _ => bail!("this stand-in has only `helm diff upgrade` and `helm secrets decrypt FILE`"),
        }
    }
}

/// Fills a folder for `HELM_PLUGINS`. helmfile chooses its flags by the versions.
pub(crate) fn install(folder: &Path) -> std::io::Result<()> {
    for (name, version) in [("diff", "3.13.0"), ("secrets", "4.6.0")] {
        let command = json!({"command": std::env::current_exe()?, "args": ["plugin", name]});
        let plugin = json!({
            "apiVersion": "v1", "name": name, "version": version, "type": "cli/v1", "runtime": "subprocess",
            "config": {"usage": name}, "runtimeConfig": {"platformCommand": [command]},
        });
        std::fs::create_dir_all(folder.join(name))?;
        std::fs::write(folder.join(name).join("plugin.yaml"), plugin.to_string())?;
    }
    Ok(())
}
