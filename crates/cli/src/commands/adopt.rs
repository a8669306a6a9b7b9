//! `adopt`: manifests for what already runs, and a check of an application's own. None of it writes.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use clap::Subcommand;
use flux_operator_adopt::Running;
use flux_operator_adopt::check::{Verdict, check};
use flux_operator_adopt::helm::{ReleaseName, TakeoverOptions};
use flux_operator_cluster::Cluster;
use flux_operator_manifest::{Release, tree, yaml};
use semver::Version;
use serde_json::json;

use crate::commands::build::Source;
use crate::output::Format;
use crate::target::Target;
use crate::{input, terminal};

#[derive(Subcommand)]
pub enum Verb {
    /// Print the FluxInstance that reproduces the running Flux, with no restart
    #[command(after_help = "Example:
  flux-operator adopt flux > flux.yaml
  flux-operator diff instance -f flux.yaml")]
    Flux {
        /// Keep only your own settings, at the price of one rolling restart
        #[arg(long)]
        minimal: bool,
        #[command(flatten)]
        source: Source,
    },
    /// Print the source and the HelmRelease that take a Helm release over in place
    #[command(
        alias = "helmrelease",
        after_help = "Example:\n  flux-operator adopt helm-release cilium -n kube-system --chart-url https://helm.cilium.io"
    )]
    HelmRelease {
        /// As `helm list` shows it
        name: String,
        /// The chart's repository, https://… or oci://…; Helm does not record it
        #[arg(long, value_name = "URL")]
        chart_url: String,
        /// Put the values into a Secret
        #[arg(long)]
        values_secret: bool,
        /// The registry speaks plain HTTP
        #[arg(long, alias = "plain-http")]
        insecure: bool,
    },
    /// Say what kustomize-controller would do to each of an application's objects
    #[command(after_help = "Examples:
  flux-operator adopt check -f apps/shop -n shop
  kustomize build apps/shop | flux-operator adopt check -f -

Here -n is the namespace of objects that name none.
It exits with 0 if nothing restarts or is refused, with 1 if something does, and with 2 on an error.")]
    Check {
        /// A file, a folder of plain manifests, or - for standard input; it may be repeated
        #[arg(short, long, visible_alias = "filename", value_name = "PATH", required = true)]
        file: Vec<PathBuf>,
        /// Print data in place of a table
        #[arg(short, long)]
        output: Option<Format>,
    },
}

impl Verb {
    pub async fn run(self, target: &Target) -> anyhow::Result<ExitCode> {
        let session = target.open().await?;
        let (objects, warnings) = match self {
            Self::Check { file, output } => return check_manifests(target, &session.cluster, &file, output).await,
            Self::Flux { minimal, source } => {
                let running = Running::find(&session.cluster, &session.namespace).await?;
                let release = find_release(&running, &source).await?;
                let mut reproduction = running.reproduce(&release, minimal).await?;
                match source.artifact_fields() {
                    Some(fields) => tree::map_at(&mut reproduction.instance, &["spec", "distribution"]).extend(fields),
                    None => reproduction.warnings.push(format!(
                        "the operator's image must hold Flux {}; if it does not, set spec.distribution.artifact",
                        release.version
                    )),
                }
                (vec![reproduction.instance], reproduction.warnings)
            }
            Self::HelmRelease { name, chart_url, values_secret, insecure } => {
                let mut options = TakeoverOptions::default();
                (options.chart_url, options.has_values_in_secret, options.is_plain_http) =
                    (chart_url, values_secret, insecure);
                let takeover =
                    ReleaseName { namespace: session.namespace, name }.take_over(&session.cluster, &options).await?;
                (takeover.objects, takeover.warnings)
            }
        };
        terminal::print(&yaml::print_all(&objects)?)?;
        warnings.iter().for_each(|warning| terminal::warning(warning));
        Ok(ExitCode::SUCCESS)
    }
}

/// Finds the running release by its images, because a chart's version label stays when its tags are overridden.
async fn find_release(running: &Running, source: &Source) -> anyhow::Result<Release> {
    let labelled = running.labelled_version();
    let (distribution, origin) = source.open_for_version(labelled.as_ref()).await?;
    let mut versions: Vec<Version> = distribution.versions().context(origin.clone())?;
    versions.sort_by_key(|version| Some(version) == labelled.as_ref());
    for version in versions.iter().rev() {
        let release = distribution.release(version).context(origin.clone())?;
        if running.runs(&release) {
            return Ok(release);
        }
    }
    let labelled = labelled.with_context(|| {
        format!("the controllers have no version label, and no release in {origin} has their images; give one that does with --distribution-dir")
    })?;
    ensure!(
        versions.contains(&labelled),
        "Flux {labelled} runs, and {origin} does not have it; add it with `flux-operator distribution import`"
    );
    distribution.release(&labelled).context(origin)
}

async fn check_manifests(
    target: &Target,
    cluster: &Cluster,
    paths: &[PathBuf],
    output: Option<Format>,
) -> anyhow::Result<ExitCode> {
    let objects: Vec<_> = paths.iter().map(|path| input::manifests(path)).collect::<anyhow::Result<_>>()?;
    let results = check(cluster, &objects.concat(), target.namespace.as_deref()).await?;
    match output {
        Some(format) => format.print(&json!(results))?,
        None => {
            let rows = results.iter().map(|result| {
                let verdict = match result.verdict {
                    Verdict::Unchanged => "unchanged",
                    Verdict::MetadataOnly => "metadata only",
                    Verdict::Created => "created",
                    Verdict::Changed => "changed",
                    Verdict::Restarts => "restarts",
                    Verdict::Refused => "would be refused",
                };
                [result.object.clone(), verdict.into(), result.detail.join(", ")]
            });
            let heading = ["OBJECT", "RESULT", "DETAIL"].map(String::from);
            terminal::print(&terminal::table(&[heading].into_iter().chain(rows).collect::<Vec<_>>()))?;
        }
    }
    Ok(u8::from(results.iter().any(|result| matches!(result.verdict, Verdict::Restarts | Verdict::Refused))).into())
}
