//! `build`, and the rendering that other verbs share.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::{Args, Subcommand};
use flux_operator_api::v1::{FluxInstance, Settings};
use flux_operator_api::{NAME, keys};
use flux_operator_controller::{build_instance, referenced, rights, to_field_error};
use flux_operator_distribution::oci::Artifact;
use flux_operator_distribution::{Distribution, VersionRange};
use flux_operator_manifest::{Object, yaml};
use flux_operator_render::versions::NEWEST_KNOWN;
use flux_operator_render::{Environment, Rendered, check};
use flux_operator_resourceset::inputs::Selection;
use flux_operator_resourceset::render::render;
use flux_operator_template::to_yaml;
use semver::Version;
use serde_json::{Value, json};

use super::build_rbac::Form;
use crate::set_file::SetFile;
use crate::target::Target;
use crate::{input, registry, terminal};

#[derive(Subcommand)]
pub enum Verb {
    /// Print the objects that the operator would apply for a FluxInstance
    #[command(after_help = "Examples:
  flux-operator build instance -f flux.yaml --strict
  flux-operator build instance -f flux.yaml --distribution-dir ./distribution
  kubectl -n flux-system get fluxinstance flux -o yaml | flux-operator build instance -f -")]
    Instance {
        /// A file with a FluxInstance and the ConfigMaps and Secrets that it names, or - for standard input
        #[arg(short, long, visible_alias = "filename")]
        file: PathBuf,
        /// Fail on any warning that points at a mistake, for use in CI
        #[arg(long)]
        strict: bool,
        // ControlPlane's command has this flag, for a web UI with a SPIFFE identity.
        #[arg(long, hide = true, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
        operator_web_ui_enabled: Option<bool>,
        #[command(flatten)]
        source: Source,
    },
    /// Print the roles that the operator needs for a FluxInstance, in place of cluster-admin
    #[command(after_help = "Examples:
  flux-operator build rbac -f flux.yaml | kubectl apply -f -
  flux-operator build rbac -f flux.yaml -o values > rbac.yaml")]
    Rbac {
        /// A file with a FluxInstance and the ConfigMaps and Secrets that it names, or - for standard input
        #[arg(short, long, visible_alias = "filename")]
        file: PathBuf,
        #[command(flatten)]
        form: Form,
        #[command(flatten)]
        source: Source,
    },
    /// Print the objects that a ResourceSet renders
    #[command(
        visible_alias = "rset",
        after_help = "Examples:
  flux-operator build rset -f tenants.yaml
  flux-operator build rset -f previews.yaml --inputs-from pull-requests.yaml"
    )]
    Resourceset(SetFile),
}

/// Where Flux's manifests come from.
#[derive(Args)]
pub struct Source {
    /// Read the manifests from this folder, with no network
    #[arg(long, value_name = "DIR", conflicts_with = "distribution_artifact")]
    distribution_dir: Option<PathBuf>,
    /// Pull the manifests from this artifact, whatever the spec says
    #[arg(long, value_name = "oci://…")]
    distribution_artifact: Option<String>,
    /// With no artifact anywhere: the repository that has a tag for each Flux version
    #[arg(long, value_name = "oci://…", default_value = "oci://ghcr.io/fluxcd/flux-manifests")]
    fallback_repository: String,
    /// Use plain HTTP to reach the registry
    #[arg(long)]
    insecure: bool,
}

impl Verb {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        Ok(terminal::print(&match self {
            Self::Instance { file, strict, source, .. } => {
                yaml::print_all(&source.render_file(&file, target, strict).await?.objects)?
            }
            Self::Rbac { file, form, source } => {
                let (instance, _, beside) = input::valid_instance(&file, target)?;
                let rendered = source.render(&instance, &beside).await?;
                form.print(&rights::needed(&instance.spec, &rendered.objects), instance.namespace())?
            }
            Self::Resourceset(file) => build_set(&file, target).await?,
        })?)
    }
}

async fn build_set(file: &SetFile, target: &Target) -> anyhow::Result<String> {
    let (set, spec) = file.read(target).await?;
    let selection = match file.providers(set.namespace())? {
        Some(providers) => Selection::new(&spec, &Vec::from_iter(&providers))?,
        None => {
            let has_inputs = spec.inputs_from.is_empty() || file.inputs_from.is_some();
            ensure!(
                has_inputs,
                "spec.inputsFrom: give the inputs with --inputs-from, or Static providers with --inputs-from-provider"
            );
            Selection::default()
        }
    };
    for (selector, _) in selection.selectors.iter().filter(|(_, matches)| !**matches) {
        terminal::warning(&format!("spec.inputsFrom: the selector {selector:?} matches no provider"));
    }
    let mut printed = String::new();
    for step in render(&set, &spec, &selection, jiff::Timestamp::now(), fastrand::u64(..))?.steps {
        if !step.name.is_empty() && !step.objects.is_empty() {
            printed += &format!("# step: {}\n", step.name.escape_debug());
        }
        printed.extend(step.objects.iter().map(|desired| format!("---\n{}", to_yaml(&desired.object()))));
    }
    ensure!(!printed.is_empty(), "the set renders no object");
    Ok(printed)
}

impl Source {
    /// Renders the instance of a file with the ConfigMaps and Secrets beside it, and prints the warnings.
    pub async fn render_file(&self, file: &Path, target: &Target, is_strict: bool) -> anyhow::Result<Rendered> {
        let (instance, object, objects) = input::valid_instance(file, target)?;
        let rendered = self.render(&instance, &objects).await?;
        rendered.warnings.iter().for_each(|warning| terminal::warning(&warning.message));
        let mut problems = check::problems(&rendered.objects);
        let unknown = object.annotation(keys::UNKNOWN_VALUES).unwrap_or_default().split_whitespace();
        problems
            .extend(unknown.map(|value| format!("{value}: the chart does not know this value, so it has no effect")));
        problems.iter().for_each(|problem| terminal::warning(problem));
        let mistakes = problems.len()
            + rendered.warnings.iter().filter(|warning| warning.kind.is_mistake()).count()
            + Settings::read_with_defaults(&object).1.len();
        ensure!(!is_strict || mistakes == 0, "--strict: {mistakes} of the warnings above must be mended");
        Ok(rendered)
    }

    async fn render(&self, instance: &FluxInstance, beside: &[Object]) -> anyhow::Result<Rendered> {
        let (distribution, origin) = self.open(instance, beside).await?;
        Ok(build_instance(instance, &Environment::from_config_maps(&instance.spec, beside), &distribution, &origin)?)
    }

    /// Returns the fields of `spec.distribution` that make an instance use `--distribution-artifact` too.
    pub fn artifact_fields(&self) -> Option<Vec<(String, Value)>> {
        let artifact = ("artifact".to_owned(), self.distribution_artifact.clone()?.into());
        Some([artifact].into_iter().chain(self.insecure.then(|| ("insecure".into(), true.into()))).collect())
    }

    /// As [`Self::open`], with no instance.
    pub async fn open_for_version(&self, version: Option<&Version>) -> anyhow::Result<(Distribution, String)> {
        let distribution = json!({"version": version.map_or("2.x".into(), Version::to_string), "registry": ""});
        self.open(&FluxInstance::new(NAME, serde_json::from_value(json!({"distribution": distribution}))?), &[]).await
    }

    /// Opens the distribution, and returns it with the name that errors use for it.
    pub async fn open(&self, instance: &FluxInstance, referenced: &[Object]) -> anyhow::Result<(Distribution, String)> {
        let spec = &instance.spec.distribution;
        let range: VersionRange = spec.version.parse().map_err(|error| to_field_error(&error, ""))?;
        let (name, url) = match (&self.distribution_dir, &self.distribution_artifact, &spec.artifact) {
            (Some(folder), ..) => return Ok((Distribution::Folder(folder.clone()), "--distribution-dir".into())),
            (_, Some(url), _) => ("--distribution-artifact", url),
            (_, _, Some(url)) => ("spec.distribution.artifact", url),
            _ => ("with no artifact and no --distribution-dir, --fallback-repository", &self.fallback_repository),
        };
        let mut artifact: Artifact = url.parse().context(name)?;
        let origin = format!("{name}: {url}");
        let access = registry::sign_in(
            referenced::pull_access(&instance.spec, &artifact, referenced)?,
            &artifact,
            self.insecure,
        )?;
        if self.distribution_artifact.is_none() && spec.artifact.is_none() {
            let newest =
                artifact.version_tags(&access).await.and_then(|versions| range.select(&versions, NEWEST_KNOWN));
            artifact = artifact.with_tag(&format!("v{}", newest.map_err(|error| to_field_error(&error, &origin))?));
        }
        let pulled = artifact.pull_for(&access, &range).await.map_err(|error| to_field_error(&error, &origin))?;
        Ok((pulled.context("the registry sent nothing")?.distribution, origin))
    }
}
