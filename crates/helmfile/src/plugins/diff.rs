//! `helm diff upgrade`: whether a release needs an upgrade. It prints no difference, which could be a secret.

use std::io::Write;
use std::process::{Command, ExitCode};

use anyhow::{Context, ensure};
use flux_operator_adopt::helm::ReleaseName;
use flux_operator_apply::{Desired, admission, changes};
use flux_operator_cluster::{Cluster, Error, Patch};
use flux_operator_manifest::tree::{items, text};
use serde_json::Value;

use crate::release;

/// Set for the plugins when the source and the spec are those of the last good run.
pub(crate) const IS_REPEAT: &str = "FLUX_HELMFILE_REPEAT";

const CHANGED: u8 = 2;

/// The flags that `helm upgrade` has too, with a value and without.
const SHARED: [&str; 15] = [
    "--values",
    "--set",
    "--set-string",
    "--set-file",
    "--set-json",
    "--set-literal",
    "--version",
    "--repo",
    "--post-renderer",
    "--post-renderer-args",
    "--username",
    "--password",
    "--ca-file",
    "--cert-file",
    "--key-file",
];
const SHARED_SWITCHES: [&str; 9] = [
    "--devel",
    "--reset-values",
    "--reuse-values",
    "--plain-http",
    "--insecure-skip-tls-verify",
    "--skip-schema-validation",
    "--disable-openapi-validation",
    "--take-ownership",
    "--enable-dns",
];
/// helm-diff's own flags that take a value.
const OWN: [&str; 6] =
    ["--context", "--output", "--suppress", "--suppress-output-line-regex", "--api-versions", "--kube-version"];

pub async fn run(arguments: &[String]) -> anyhow::Result<ExitCode> {
    let (names, flags) = translate(arguments);
    ensure!(names.len() == 2, "expected a release and a chart");
    let release = ReleaseName { namespace: std::env::var("HELM_NAMESPACE")?, name: names[0].into() };
    let mut helm = Command::new("helm");
    helm.args(["upgrade", "--install"]).args(release::DRY_RUN).args(flags).arg("--").args(&names);
    let wanted = match release::render(&mut helm)? {
        Ok(wanted) => wanted,
        // An unknown kind counts as a change, because an earlier release of the same run may install its CRD.
        Err(failed) if String::from_utf8_lossy(&failed.stderr).contains("no matches for kind") => {
            return Ok(CHANGED.into());
        }
        Err(failed) => return Ok(std::io::stderr().write_all(&failed.stderr).map(|()| ExitCode::FAILURE)?),
    };
    let cluster = release::connect().await?;
    let why = match release.latest(&cluster).await? {
        None => Some("it is not installed".into()),
        Some(stored) => match difference(&stored, &wanted, std::env::var_os(IS_REPEAT).is_some()) {
            Some(why) => Some(why.into()),
            None => drift(&cluster, &release, text(&stored["manifest"])).await?,
        },
    };
    Ok(why.map_or(ExitCode::SUCCESS, |why| {
        eprintln!("{release} is upgraded, because {why}");
        CHANGED.into()
    }))
}

/// The release and the chart, and the flags for Helm.
fn translate(arguments: &[String]) -> (Vec<&str>, Vec<&str>) {
    let (mut names, mut flags, mut rest) = (Vec::new(), Vec::new(), arguments.iter().map(String::as_str));
    while let Some(argument) = rest.next() {
        let (flag, has_value) = argument.split_once('=').map_or((argument, false), |(flag, _)| (flag, true));
        let value = if !has_value && (SHARED.contains(&flag) || OWN.contains(&flag)) { rest.next() } else { None };
        if !argument.starts_with('-') {
            names.push(argument);
        } else if SHARED.contains(&flag) || SHARED_SWITCHES.contains(&flag) {
            flags.extend([argument].into_iter().chain(value));
        }
    }
    (names, flags)
}

/// A chart with random values or the time never renders the same twice. So the manifests count only
/// when something new may have come, such as a subchart, which Helm does not record.
fn difference(stored: &Value, wanted: &Value, is_repeat: bool) -> Option<&'static str> {
    let values = |release: &Value| release["config"].as_object().cloned().unwrap_or_default();
    let differs = |pointer: &str| stored.pointer(pointer) != wanted.pointer(pointer);
    // Helm 3 and Helm 4 write the same objects with different blank lines.
    let content = |part: &Value| release::objects(text(&part["manifest"])).ok_or(part["manifest"].clone());
    let hooks = |release: &Value| Vec::from_iter(items(&release["hooks"]).iter().map(content));
    [
        (stored["info"]["status"] != "deployed", "its last revision did not succeed"),
        (values(stored) != values(wanted), "its values have changed"),
        (differs("/chart/metadata/name") || differs("/chart/metadata/version"), "its chart has changed"),
        (!is_repeat && content(stored) != content(wanted), "it renders differently"),
        (!is_repeat && hooks(stored) != hooks(wanted), "its hooks have changed"),
    ]
    .into_iter()
    .find_map(|(holds, why)| holds.then_some(why))
}

/// Whether applying what Helm last applied would change anything.
async fn drift(cluster: &Cluster, release: &ReleaseName, manifest: &str) -> anyhow::Result<Option<String>> {
    for mut object in
        release::objects(manifest).context("the release's manifest cannot be read, so drift cannot be seen")?
    {
        let objects = match release::place(cluster, release, &mut object).await {
            Err(Error::NotServed(_)) => return Ok(Some(format!("the kind of {} is not served", object.id()))),
            other => other?,
        };
        let Some(live) = objects.get(object.name()).await? else {
            // Such a Job is meant to go, and must not run again every few minutes.
            if object["spec"]["ttlSecondsAfterFinished"].is_null() {
                return Ok(Some(format!("{} is missing", object.id())));
            }
            continue;
        };
        let drifted = match objects.patch(object.name(), Patch::Apply(&object.to_string())).await {
            // The API server drops an unknown field and may keep either of two namesakes, so neither is drift.
            Err(error) if release::needs_client_side(&error) => {
                let differing = admission::altered(&Desired::from(&object), &live).into_iter();
                Vec::from_iter(differing.filter(|change| {
                    !change.after.is_null() && !change.path.contains(".env[") && !change.path.contains(".ports")
                }))
            }
            repaired => changes::between(&live, &repaired.with_context(|| object.id())?),
        };
        if let Some(change) = drifted.first() {
            return Ok(Some(format!("{} has drifted in {}", object.id(), change.path)));
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_helms_own_flags_reach_it() {
        let given = "--allow-unreleased a ./c --context 3 --values f --set=a=b --detailed-exitcode --dry-run=server --reset-values";
        let given: Vec<String> = given.split(' ').map(Into::into).collect();
        assert_eq!(translate(&given), (vec!["a", "./c"], vec!["--values", "f", "--set=a=b", "--reset-values"]));
    }

    #[test]
    fn a_random_render_is_a_change_only_with_new_inputs() {
        let release =
            |manifest: &str, config| json!({"info": {"status": "deployed"}, "manifest": manifest, "config": config});
        let stored = release("kind: A", json!(null));
        assert_eq!(difference(&stored, &release("kind: B", json!({})), true), None);
        assert!(difference(&stored, &release("kind: B", json!({})), false).is_some());
        assert!(difference(&stored, &release("kind: A", json!({"new": 1})), true).is_some());
    }
}
