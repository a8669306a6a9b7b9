//! One run, inside its Job: fetch, list, apply and report, or uninstall.

mod cause;
mod link;
mod secrets;
mod skipped;
mod tools;

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use flux_operator_adopt::helm::ReleaseName;
use flux_operator_cluster::Cluster;
use flux_operator_manifest::names::{is_dns_label, is_dns_subdomain};
use flux_operator_manifest::tree::text;
use serde::Deserialize;
use tokio::signal::unix::{SignalKind, signal};

use self::skipped::Skipped;
use self::tools::Tools;
use crate::api::Release;
use crate::artifact::inner_path;
use crate::protocol::{self, Failure, KEY_FILE, KEY_FOLDER, ORDER, Order, Outcome, Reason, Report, Task, WORK_FOLDER};

const MAX_RELEASES: usize = 500;

struct Run<'a> {
    order: &'a Order,
    cluster: &'a Cluster,
    tools: &'a Tools,
    /// The file's releases, as they were before the run.
    releases: Vec<Release>,
    unmanaged: Vec<Release>,
    changes: Vec<String>,
}

/// A line of `helmfile list`.
#[derive(Deserialize)]
struct Listed {
    #[serde(flatten)]
    release: Release,
    enabled: bool,
    installed: bool,
}

/// Does the one run that the Job's environment describes, and reports to the controller.
pub async fn run() -> anyhow::Result<ExitCode> {
    let order: Order = serde_json::from_str(&std::env::var(ORDER).context(ORDER)?).context(ORDER)?;
    let mut terminate = signal(SignalKind::terminate())?;
    let cluster = crate::release::connect().await?;
    let tools = Tools::new(&order).context(WORK_FOLDER)?;
    let mut run = Run {
        order: &order,
        cluster: &cluster,
        tools: &tools,
        releases: Vec::new(),
        unmanaged: Vec::new(),
        changes: Vec::new(),
    };
    let timeout = Duration::from_secs(order.timeout_seconds);
    let result = tokio::select! {
        result = run.work() => result,
        () = tokio::time::sleep(timeout) => {
            Err(Reason::TimedOut.because(format!("The run took longer than spec.options.timeout, {}", flux_operator_api::duration::format(timeout))))
        }
        _ = terminate.recv() => Err(Reason::Interrupted.because("The run's pod was told to stop")),
    };
    tools.stop().await;
    run.record_changes(result.is_ok()).await;
    let code = if result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    let outcome = result
        .inspect_err(|failure| eprintln!("{}", failure.message))
        .map_or_else(Outcome::Failed, |()| Outcome::Succeeded(run.changes));
    link::report(&order, &Report { releases: run.releases, unmanaged: run.unmanaged, outcome: Some(outcome) })
        .await
        .map_err(|failure| anyhow::anyhow!(failure.message))?;
    Ok(code)
}

impl Run<'_> {
    async fn work(&mut self) -> Result<(), Failure> {
        if self.order.task == Task::Uninstall {
            return self.uninstall().await;
        }
        self.check_key()?;
        let (root, failed) =
            (protocol::folder(WORK_FOLDER).join("source"), |error| Reason::ArtifactFailed.because(error));
        flux_operator_distribution::unpack(link::artifact(self.order).await?, &root)
            .map_err(|error| failed(format!("The artifact cannot be unpacked: {error}")))?;
        let folder = inner_path(&self.order.path).map(|path| root.join(path)).filter(|folder| folder.is_dir());
        let folder =
            folder.ok_or_else(|| failed(format!("spec.path: the artifact has no folder {:?}", self.order.path)))?;
        self.tools.collect_secrets(&root).await;

        for Listed { release, enabled, installed } in self.list(&folder).await? {
            if !(enabled && installed) {
                self.unmanaged.push(release);
                continue;
            }
            let failed =
                |error: flux_operator_adopt::Error| self.tools.failure(Reason::ApplyFailed, &error.to_string());
            // Only one run is alive, so a pending revision of ours is from one that was killed.
            if self.order.releases.iter().any(|own| own.is(&release)) {
                name_of(&release).unlock(self.cluster).await.map_err(failed)?;
            }
            self.releases.push(self.describe(&release).await.map_err(failed)?.0);
        }
        self.keep_skipped(&folder).await;
        // Written ahead, so that a run that is killed loses track of nothing that it installs.
        let new = self.releases.iter().filter(|release| release.revision == 0).cloned().collect();
        link::report(self.order, &Report { releases: new, ..Report::default() }).await?;

        let verb: &[&str] = if self.order.task == Task::Sync { &["sync"] } else { &["apply", "--suppress-diff"] };
        self.tools.helmfile(&folder, verb, Reason::ApplyFailed).await.map(drop)
    }

    /// Keeps each release that is no longer listed but may be in a file that helmfile has skipped.
    async fn keep_skipped(&mut self, folder: &Path) {
        let is_listed = |own: &&Release| self.releases.iter().chain(&self.unmanaged).any(|listed| listed.is(own));
        let missing = Vec::from_iter(self.order.releases.iter().filter(|own| !is_listed(own)));
        if missing.is_empty() {
            return;
        }
        let skipped = Skipped::find(folder, self.tools.build(folder).await);
        for release in missing.into_iter().filter(|release| skipped.may_hold(&release.name)) {
            let note = format!(
                "{release} is kept as it is, because it may be in a file that helmfile skips; does each define the environment?"
            );
            eprintln!("{note}");
            self.changes.extend((!self.order.is_repeat).then_some(note));
            self.releases.push(Release { removed: false, ..release.clone() });
        }
    }

    fn check_key(&self) -> Result<(), Failure> {
        match &self.order.key_secret {
            Some(secret) if !protocol::folder(KEY_FOLDER).join(KEY_FILE).exists() => Err(Reason::DecryptionFailed
                .because(format!(
                    "spec.decryption.secretRef: the Secret {secret} does not exist, or has no key {KEY_FILE}"
                ))),
            _ => Ok(()),
        }
    }

    /// A file with no release is taken for a mistake, so that it can never prune everything.
    async fn list(&self, folder: &Path) -> Result<Vec<Listed>, Failure> {
        let printed =
            self.tools.helmfile(folder, &["list", "--skip-charts", "--output=json"], Reason::RenderFailed).await?;
        let json = printed.lines().rfind(|line| line.starts_with("[{")).ok_or_else(cause::no_releases)?;
        let refuse = |problem: &str| Reason::RenderFailed.because(format!("The helmfile {problem}"));
        let mut listed: Vec<Listed> =
            serde_json::from_str(json).map_err(|_| refuse("gives a list of releases that cannot be read"))?;
        for Listed { release, .. } in &mut listed {
            release.chart.clear();
            if release.namespace.is_empty() {
                release.namespace.clone_from(&self.order.namespace);
            }
            if !is_dns_label(&release.namespace) || !is_dns_subdomain(&release.name) {
                return Err(refuse("has a release whose name or namespace is not valid"));
            }
        }
        if listed.len() > MAX_RELEASES {
            Err(refuse(&format!("has more than the limit of {MAX_RELEASES} releases")))
        } else {
            Ok(listed)
        }
    }

    /// Uninstalls the releases newest first, because newer ones may need older ones.
    async fn uninstall(&mut self) -> Result<(), Failure> {
        for release in self.order.releases.iter().rev() {
            // Helm's own --ignore-not-found also ignores a refusal.
            let failed =
                |error: flux_operator_adopt::Error| self.tools.failure(Reason::UninstallFailed, &error.to_string());
            if name_of(release).latest(self.cluster).await.map_err(failed)?.is_some() {
                self.tools
                    .helm(
                        &["uninstall", &format!("--namespace={}", release.namespace), "--", &release.name],
                        Reason::UninstallFailed,
                    )
                    .await?;
                self.changes.push(format!("{release} uninstalled"));
            }
        }
        Ok(())
    }

    /// The release as Helm has it, and when it was first deployed.
    async fn describe(&self, release: &Release) -> Result<(Release, String), flux_operator_adopt::Error> {
        let Some(stored) = name_of(release).latest(self.cluster).await? else {
            return Ok((release.clone(), "never".into()));
        };
        let chart = &stored["chart"]["metadata"];
        let described = Release {
            chart: format!("{}-{}", text(&chart["name"]), text(&chart["version"])),
            revision: stored["version"].as_i64().unwrap_or(0),
            status: text(&stored["info"]["status"]).into(),
            ..release.clone()
        };
        Ok((described, text(&stored["info"]["first_deployed"]).into()))
    }

    async fn record_changes(&mut self, has_succeeded: bool) {
        let mut dated = Vec::new();
        for before in std::mem::take(&mut self.releases) {
            let (after, since) = self.describe(&before).await.unwrap_or_else(|_| (before.clone(), String::new()));
            if after.revision != before.revision {
                self.changes.push(format!("{after} {}", if before.revision == 0 { "installed" } else { "upgraded" }));
            }
            dated.extend(
                (has_succeeded || before.revision == 0 || after.revision != before.revision).then_some((since, after)),
            );
        }
        dated.sort_by(|(one, _), (other, _)| one.cmp(other));
        self.releases = dated.into_iter().map(|(_, release)| release).collect();
    }
}

fn name_of(release: &Release) -> ReleaseName {
    ReleaseName { namespace: release.namespace.clone(), name: release.name.clone() }
}
