//! What helmfile calls in place of Helm. It makes Helm 4 deploy what Helm 3 would.
//!
//! helmfile can only give the same flags to every release, and they would replace `helmDefaults.syncArgs`.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, bail};
use flux_operator_adopt::helm::ReleaseName;
use flux_operator_cluster::{Deletion, Patch, Resource, Selector};
use flux_operator_manifest::digest;
use flux_operator_manifest::tree::{items, text};
use serde_json::{Value, json};

use crate::protocol::{self, WORK_FOLDER};
use crate::{plugins, release};

/// The name of the link under which this program is the shim.
pub(crate) const NAME: &str = "helm-shim";
const RECREATE_PODS: &str = "--recreate-pods";

/// The arguments for Helm, if this program was called as the shim.
pub fn arguments() -> Option<Vec<String>> {
    let mut all = std::env::args_os().map(|argument| argument.to_string_lossy().into_owned());
    all.next().filter(|program| Path::new(program).ends_with(NAME)).map(|_| all.collect())
}

/// Runs Helm.
pub async fn run(mut arguments: Vec<String>) -> anyhow::Result<ExitCode> {
    for index in 0..arguments.len() {
        if let Some(program) = arguments[index].strip_prefix("--post-renderer=") {
            arguments[index] = format!("--post-renderer={}", post_renderer(program)?);
        } else if index > 0 && arguments[index - 1] == "--post-renderer" {
            arguments[index] = post_renderer(&arguments[index])?;
        }
    }
    if !arguments.windows(2).any(|pair| pair == ["upgrade", "--install"]) {
        return Err(Command::new("helm").args(arguments).exec()).context("helm");
    }
    let recreates_pods = arguments.iter().any(|argument| argument == RECREATE_PODS);
    arguments.retain(|argument| argument != RECREATE_PODS);
    // If the dry run fails, the real one says why.
    let wanted = release::render(Command::new("helm").args(&arguments).args(release::DRY_RUN))?.unwrap_or_default();
    let name = ReleaseName { namespace: text(&wanted["namespace"]).into(), name: text(&wanted["name"]).into() };
    let method = apply_method(&arguments, needs_client_side(&name, &wanted).await?);
    let status = Command::new("helm").args(&arguments).args(method).status().context("helm")?;
    if status.success() && recreates_pods && wanted["version"] != 1 {
        delete_pods(&name, &wanted).await?;
    }
    Ok(ExitCode::from(status.code().map_or(1, |code| code as u8)))
}

/// Server-side apply is preferred, because only it sets back a custom resource that someone has changed.
fn apply_method(arguments: &[String], needs_client_side: bool) -> &'static [&'static str] {
    let has = |start: &str| arguments.iter().any(|argument| argument.starts_with(start));
    let replaces = has("--force-replace") || arguments.iter().any(|argument| argument == "--force");
    match () {
        () if has("--server-side=true") && !replaces => &["--force-conflicts"],
        () if has("--server-side") => &[],
        () if replaces => &["--server-side=false"],
        () if needs_client_side => &["--server-side=false", "--force-conflicts=false"],
        () => &["--server-side=true", "--force-conflicts"],
    }
}

async fn needs_client_side(name: &ReleaseName, wanted: &Value) -> anyhow::Result<bool> {
    let cluster = release::connect().await?;
    let manifests = items(&wanted["hooks"]).iter().chain([wanted]).map(|part| text(&part["manifest"]));
    for mut object in manifests.filter_map(release::objects).flatten() {
        if let Ok(objects) = release::place(&cluster, name, &mut object).await
            && let Err(error) = objects.patch(object.name(), Patch::Apply(&object.to_string())).await
            && release::needs_client_side(&error)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Does what Helm 3's `--recreate-pods` did.
async fn delete_pods(name: &ReleaseName, wanted: &Value) -> anyhow::Result<()> {
    let cluster = release::connect().await?;
    let objects = release::objects(text(&wanted["manifest"])).unwrap_or_default();
    for workload in objects.iter().filter(|object| object.group() == "apps") {
        let labels = workload["spec"]["selector"]["matchLabels"].as_object().into_iter().flatten();
        let selector = Vec::from_iter(labels.map(|(key, value)| format!("{key}={}", text(value)))).join(",");
        // A selector with expressions matches fewer pods than its labels do.
        if selector.is_empty() || !items(&workload["spec"]["selector"]["matchExpressions"]).is_empty() {
            eprintln!("recreatePods: {} is left as it is, because its selector is not plain labels", workload.id());
            continue;
        }
        let namespace = Some(workload.namespace()).filter(|own| !own.is_empty()).unwrap_or(&name.namespace);
        let pods = cluster.collection(Resource::pods(), namespace);
        for pod in pods.list(&Selector::labels(selector)).await? {
            pods.delete(&pod, Deletion::SameObject).await?;
        }
    }
    Ok(())
}

/// Helm 4 runs only a post-renderer that is a plugin, so this makes one of the program, and returns its name.
fn post_renderer(given: &str) -> anyhow::Result<String> {
    let work = protocol::folder(WORK_FOLDER);
    let program = match &scripts_called(given, &work.join("source"))[..] {
        _ if given.contains('/') => std::path::absolute(given)?,
        // helmfile cuts the path of a shell script down to its stem.
        [script] => script.clone(),
        [] => given.into(),
        _ => bail!("postRenderer: the source has several scripts called {given}.sh or {given}.bash; rename one"),
    };
    let name = format!("post-{}", digest::short(program.as_os_str().as_encoded_bytes()));
    let plugin = json!({"version": "1.0.0", "type": "postrenderer/v1"});
    plugins::write(&work.join("plugins"), &name, plugin, json!({"command": program}))?;
    Ok(name)
}

fn scripts_called(stem: &str, path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flatten().flat_map(|entry| scripts_called(stem, &entry.path())).collect(),
        Err(_) => Vec::from_iter(
            ["sh", "bash"].iter().any(|end| path.ends_with(format!("{stem}.{end}"))).then(|| path.into()),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn server_side_apply_is_forced_unless_the_user_or_an_object_rules_it_out() {
        for (given, needs_client_side, expected) in [
            ("--wait", false, "--server-side=true --force-conflicts"),
            ("--wait", true, "--server-side=false --force-conflicts=false"),
            ("--force-replace", false, "--server-side=false"),
            ("--force", false, "--server-side=false"),
            ("--force-conflicts", false, "--server-side=true --force-conflicts"),
            ("--server-side=false", false, ""),
            ("--server-side=true", true, "--force-conflicts"),
        ] {
            assert_eq!(apply_method(&[given.into()], needs_client_side).join(" "), expected, "{given}");
        }
    }
}
