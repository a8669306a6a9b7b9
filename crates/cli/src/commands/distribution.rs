//! The `distribution` verbs.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Context;
use clap::Subcommand;
use flux_operator_distribution::oci::Artifact;
use flux_operator_distribution::{Distribution, import, write_release};
use flux_operator_manifest::parse_version;
use flux_operator_manifest::tree::{items, text};
use semver::Version;

use crate::commands::build::Source;
use crate::target::Target;
use crate::{input, registry, terminal};

#[derive(Subcommand)]
pub enum Verb {
    /// Add a Flux release to a distribution folder
    #[command(after_help = "Examples:
  flux install --export --components-extra=image-reflector-controller,image-automation-controller,source-watcher |
    flux-operator distribution import -f - --dir ./distribution
  flux-operator distribution import -f manifests.tar.gz --version 2.8.8 --dir ./distribution")]
    Import {
        /// The output of `flux install --export`, or a release's manifests.tar.gz; - for standard input
        #[arg(short, long)]
        file: PathBuf,
        /// The Flux version, which manifests.tar.gz does not name
        #[arg(long, value_parser = version)]
        version: Option<Version>,
        /// The distribution folder; it is made if it is missing
        #[arg(long, visible_alias = "distribution-dir")]
        dir: PathBuf,
    },
    /// List the images that an instance runs, which a mirror must have
    #[command(
        after_help = "Example:\n  flux-operator distribution images -f flux.yaml --distribution-dir ./distribution"
    )]
    Images {
        /// A file with a FluxInstance, or - for standard input
        #[arg(short, long)]
        file: PathBuf,
        #[command(flatten)]
        source: Source,
    },
    /// Publish a distribution folder as an OCI artifact, and print its address with the digest
    #[command(after_help = "Example:
  flux-operator distribution push oci://registry.example.com/flux/manifests:latest --dir ./distribution")]
    Push {
        /// Where to publish it; credentials come from your Docker config
        #[arg(value_name = "oci://…")]
        artifact: String,
        /// The distribution folder
        #[arg(long, visible_alias = "distribution-dir")]
        dir: PathBuf,
        /// Use plain HTTP to reach the registry
        #[arg(long)]
        insecure: bool,
    },
}

impl Verb {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        match self {
            Self::Import { file, version, dir } => {
                let release = import(&input::bytes(&file)?, version).with_context(|| input::name(&file))?;
                if Distribution::Folder(dir.clone())
                    .versions()
                    .is_ok_and(|versions| versions.contains(&release.version))
                {
                    terminal::warning(&format!(
                        "the folder had Flux v{} already; its files are replaced",
                        release.version
                    ));
                }
                write_release(&dir, &release)?;
                terminal::done(&format!("Flux v{} is in {}", release.version, dir.display()));
            }
            Self::Images { file, source } => {
                let objects = source.render_file(&file, target, false).await?.objects;
                let pods = objects.iter().map(|object| &object["spec"]["template"]["spec"]);
                let containers =
                    pods.flat_map(|pod| items(&pod["initContainers"]).iter().chain(items(&pod["containers"])));
                let images: BTreeSet<String> =
                    containers.map(|container| format!("{}\n", text(&container["image"]))).collect();
                terminal::print(&String::from_iter(images))?;
            }
            Self::Push { artifact, dir, insecure } => {
                let (artifact, distribution): (Artifact, _) = (artifact.parse()?, Distribution::Folder(dir));
                distribution.versions().context("--dir")?;
                let digest = artifact
                    .push(&registry::sign_in(Default::default(), &artifact, insecure)?, &distribution)
                    .await
                    .with_context(|| artifact.to_string())?;
                terminal::print(&format!("{artifact}@{digest}\n"))?;
            }
        }
        Ok(())
    }
}

fn version(text: &str) -> Result<Version, &'static str> {
    parse_version(text).ok_or("write it in full, as in 2.8.8")
}
