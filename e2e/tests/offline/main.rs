//! The command line with files and registries, and no cluster.

mod build;
mod defaults;
mod distribution;
mod identity;
mod image;
mod manual;
mod mirror;
mod platforms;
mod production;
mod registries;
mod released;
mod rights;
mod secrets;
mod shards;
mod signatures;
mod single_pod;
mod verbs;
mod why;

use std::path::PathBuf;

use flux_operator_e2e::*;
use flux_operator_manifest::yaml::{self, Dialect};

/// A user's folder, with the stand-in releases 2.8.0 and 2.9.0 in `mini`.
struct Desk(tempfile::TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        mini::write(&desk.path("mini"), &["2.8.0", "2.9.0"]);
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The arguments are split at spaces. A failure must print nothing to standard output.
    fn run(&self, arguments: &str, input: &str) -> Result<(String, String), String> {
        match process::streams(operator::cli(self.0.path()).args(arguments.split_whitespace()), input) {
            (Some(0), stdout, stderr) => Ok((stdout, stderr)),
            (code, stdout, stderr) => {
                assert!(matches!(code, Some(1 | 2)) && stdout.is_empty(), "{code:?} {stdout} {stderr}");
                Err(stderr)
            }
        }
    }

    fn build(&self, spec: &Value, flags: &str) -> Result<Vec<Object>, String> {
        let (printed, _) = self.run(&format!("build instance -f - {flags}"), &Lab::manifest(spec).to_string())?;
        Ok(yaml::parse_objects(&printed, Dialect::Kubectl).unwrap())
    }

    fn built_version(&self, spec: &Value, flags: &str) -> Result<String, String> {
        Ok(self.build(spec, flags)?[0].label("app.kubernetes.io/version").unwrap().into())
    }
}

fn version(version: &str) -> Value {
    json!({"distribution": {"version": version}})
}
