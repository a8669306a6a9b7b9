//! `distro mirror`.

use anyhow::{Context, bail, ensure};
use clap::{ArgAction, Args, Subcommand};
use flux_operator_api::v1::{Component, FluxInstance, UnknownFields};
use flux_operator_api::{DEFAULT_NAMESPACE, GROUP, NAME};
use flux_operator_controller::build_instance;
use flux_operator_distribution::oci::{Access, Artifact, Credentials, Signer};
use flux_operator_manifest::Object;
use flux_operator_render::Environment;
use flux_operator_render::versions::NEWEST_KNOWN;
use flux_operator_render::workload::Image;
use serde_json::json;

use super::build::Source;
use super::left_out::{LICENCES, LeftOut};
use crate::{input, installation, registry, terminal};

const GITHUB_ISSUER: &str = r"^https://token\.actions\.githubusercontent\.com$";
/// Each variant, and the registry that publishes it.
const VARIANTS: [(&str, &str); 4] = [
    ("upstream-alpine", "ghcr.io/fluxcd"),
    ("enterprise-alpine", "ghcr.io/controlplaneio-fluxcd/alpine"),
    ("enterprise-distroless", "ghcr.io/controlplaneio-fluxcd/distroless"),
    ("enterprise-distroless-fips", "ghcr.io/controlplaneio-fluxcd/distroless-fips"),
];

#[derive(Subcommand)]
pub enum Distro {
    /// Copy Flux's images, and the operator's image and charts, to your registry
    #[command(after_help = "Examples:
  flux-operator distro mirror registry.example.com/flux --version 2.8.x
  flux-operator distro mirror registry.example.com/flux --distribution-dir ./distribution --dry-run")]
    Mirror(Box<Mirror>),
    #[command(aliases = ["sign", "verify", "revoke", "encrypt", "decrypt"])]
    Keygen(LeftOut),
}

impl Distro {
    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Mirror(mirror) => mirror.run().await,
            Self::Keygen(_) => bail!(LICENCES),
        }
    }
}

#[derive(Args)]
pub struct Mirror {
    /// Where to copy to; credentials come from your Docker config
    #[arg(value_name = "REGISTRY/PATH")]
    destination: String,
    /// The Flux version, or a range
    #[arg(long, default_value = "2.x")]
    version: String,
    /// Only these controllers [default: all that the release has]
    #[arg(long, value_delimiter = ',', value_parser = component)]
    components: Vec<Component>,
    /// Whose images to copy
    #[arg(long, default_value = VARIANTS[0].0, value_parser = VARIANTS.map(|(variant, _)| variant))]
    variant: String,
    /// Where the controllers' images are [default: the variant's registry]
    #[arg(long, value_name = "REGISTRY/PATH")]
    registry: Option<String>,
    /// The operator's image; a program built from source knows none [default: that of this version]
    #[arg(long)]
    image: Option<String>,
    /// Where the charts of this version are [default: charts, beside the operator's image]
    #[arg(long, value_name = "REGISTRY/PATH")]
    charts: Option<String>,
    /// List the copies, and make none
    #[arg(long)]
    dry_run: bool,
    /// Never move a tag: where it names something else, add the start of the digest to it
    #[arg(long)]
    immutable: bool,
    /// Check that the variant's publisher has signed the controllers' images, before anything is copied
    #[arg(long)]
    verify: bool,
    /// The password for the registry of the controllers' images
    #[arg(long, value_name = "TOKEN", allow_hyphen_values = true)]
    pull_token: Option<String>,
    /// Read that password from standard input
    #[arg(long, conflicts_with = "pull_token")]
    pull_token_stdin: bool,
    /// Use plain HTTP to copy from or to these registries
    #[arg(long, value_name = "HOST[:PORT]", value_delimiter = ',')]
    plain_http: Vec<String>,
    /// Copy the operator's image
    #[arg(long, default_value_t = true, action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    include_operator_image: bool,
    /// Copy the command line's image, which is the operator's
    #[arg(long, default_value_t = true, action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    include_operator_cli_image: bool,
    /// Copy the chart flux-operator
    #[arg(long, default_value_t = true, action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    include_operator_chart: bool,
    /// Copy the chart flux-instance
    #[arg(long, default_value_t = true, action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    include_instance_chart: bool,
    #[command(flatten, next_help_heading = "Where Flux's manifests come from")]
    source: Source,
}

struct Pair {
    from: Artifact,
    to: Artifact,
    is_controller: bool,
}

impl Mirror {
    async fn run(self) -> anyhow::Result<()> {
        self.place("flux", "latest")?;
        let token = if self.pull_token_stdin {
            Some(input::secret_line("--pull-token-stdin")?)
        } else {
            self.pull_token.clone()
        };
        let own = self.own()?;
        let pairs = Vec::from_iter(self.controllers().await?.into_iter().chain(own));
        if self.dry_run {
            let lines = pairs.iter().map(|Pair { from, to, .. }| format!("{} → {}\n", name(from), name(to)));
            return Ok(terminal::print(&String::from_iter(lines))?);
        }
        // Every source is found and checked first, so that a mistake leaves no half-filled mirror.
        let mut sources = Vec::new();
        for Pair { from, is_controller, .. } in &pairs {
            let mut access = Access::default();
            if *is_controller {
                access.credentials =
                    token.clone().map(|password| Credentials::Password { username: NAME.into(), password });
                access.signer = self.verify.then(|| self.signer()).transpose()?;
            }
            let access = self.sign_in(access, from)?;
            sources.push((from.resolve(&access).await.with_context(|| name(from))?, access));
        }
        for (Pair { from, to, .. }, (digest, access)) in pairs.iter().zip(&sources) {
            let to =
                self.copy(from, access, digest, to).await.with_context(|| format!("{} → {}", name(from), name(to)))?;
            terminal::print(&format!("{} → {}@{digest}\n", name(from), name(&to)))?;
        }
        terminal::done(&format!("{} images and charts are in {}", pairs.len(), self.destination));
        Ok(())
    }

    /// Returns the address of the copy.
    async fn copy(&self, from: &Artifact, access: &Access, digest: &str, to: &Artifact) -> anyhow::Result<Artifact> {
        let (mut to, to_access) = (to.clone(), self.sign_in(Access::default(), to)?);
        let is_other = |present: &Option<String>| present.as_ref().is_some_and(|present| present != digest);
        let mut present = to.present_digest(&to_access).await?;
        if self.immutable && is_other(&present) {
            terminal::warning(&format!("{} names something else, and stays as it is", name(&to)));
            to = to.with_tag(&format!("{}-{:.12}", to.tag(), digest.trim_start_matches("sha256:")));
            present = to.present_digest(&to_access).await?;
            ensure!(!is_other(&present), "--immutable: {} names something else too", name(&to));
        }
        if present.as_deref() != Some(digest) {
            terminal::progress(&format!("Copying {}", name(from)));
            from.copy(access, digest, &to, &to_access).await?;
        }
        Ok(to)
    }

    /// The images that the operator would run, with the digests that it would pin.
    async fn controllers(&self) -> anyhow::Result<Vec<Pair>> {
        let published = VARIANTS.iter().find(|(variant, _)| *variant == self.variant).map_or("", |(_, home)| home);
        let registry = self.registry.as_deref().map_or(published, bare);
        let range = self.version.parse().context("--version")?;
        let spec = json!({"distribution": {"version": self.version, "registry": registry, "variant": self.variant}});
        let metadata = json!({"name": NAME, "namespace": DEFAULT_NAMESPACE});
        let object =
            json!({"apiVersion": format!("{GROUP}/v1"), "kind": "FluxInstance", "metadata": metadata, "spec": spec});
        let mut object = Object(object);
        let (distribution, origin) =
            self.source.open(&FluxInstance::read(&object, UnknownFields::Refuse)?, &[]).await?;
        let release = distribution.select(&range, NEWEST_KNOWN).context("--version")?;
        let all = Vec::from_iter(Component::ALL.into_iter().filter(|one| release.manifests.contains_key(&one.name())));
        if let Some(absent) = self.components.iter().find(|wanted| !all.contains(wanted)) {
            bail!("--components: Flux {} has no {absent}", release.version);
        }
        object["spec"]["components"] = json!(all);
        let instance = FluxInstance::read(&object, UnknownFields::Refuse)?;
        let environment = Environment::from_config_maps(&instance.spec, &[]);
        let mut images = build_instance(&instance, &environment, &distribution, &origin)?.images;
        images.retain(|image| self.components.is_empty() || self.components.iter().any(|one| one.name() == image.name));
        if images.iter().any(|image| image.digest.is_empty()) {
            terminal::warning(&format!(
                "the distribution lacks {} digests for Flux {}, so what the tags name now is copied",
                self.variant, release.version
            ));
        }
        let pairs = images.iter().map(|image| {
            let from = artifact(&image.reference()).context("--registry")?;
            Ok(Pair { from, to: self.place(&image.name, &image.tag)?, is_controller: true })
        });
        pairs.collect()
    }

    /// The operator's image and charts.
    fn own(&self) -> anyhow::Result<Vec<Pair>> {
        let published = installation::published_image();
        let (image, mut pairs) = (self.image.as_deref().map(bare).or(published.as_deref()), Vec::new());
        if self.include_operator_image || self.include_operator_cli_image {
            let image = image.context(installation::NO_IMAGE)?;
            let from = artifact(image).context("--image")?;
            pairs.push(Pair { to: self.place(Image::parse(image).name(), from.tag())?, from, is_controller: false });
        }
        let beside = image.map(|image| {
            format!("{}/charts", Image::parse(image).repository.rsplit_once('/').map_or("", |(parent, _)| parent))
        });
        let (charts, version) = (self.charts.as_deref().map(bare).or(beside.as_deref()), env!("CARGO_PKG_VERSION"));
        let wanted = [("flux-operator", self.include_operator_chart), ("flux-instance", self.include_instance_chart)];
        for (chart, _) in wanted.into_iter().filter(|(_, is_wanted)| *is_wanted) {
            let charts = charts.context("--charts: this program is not from a release, so say where the charts are")?;
            let from = artifact(&format!("{charts}/{chart}:{version}")).context("--charts")?;
            pairs.push(Pair { from, to: self.place(&format!("charts/{chart}"), version)?, is_controller: false });
        }
        Ok(pairs)
    }

    fn place(&self, repository: &str, tag: &str) -> anyhow::Result<Artifact> {
        artifact(&format!("{}/{repository}:{tag}", bare(&self.destination))).context("the destination")
    }

    fn sign_in(&self, access: Access, artifact: &Artifact) -> anyhow::Result<Access> {
        registry::sign_in(access, artifact, self.plain_http.iter().any(|host| host == artifact.registry()))
    }

    fn signer(&self) -> anyhow::Result<Signer> {
        let owner = if self.variant == VARIANTS[0].0 { "fluxcd" } else { "controlplaneio-fluxcd" };
        Ok(Signer::identities([(GITHUB_ISSUER, &*format!(r"^https://github\.com/{owner}/.+$"))], None)?)
    }
}

fn bare(address: &str) -> &str {
    address.trim_start_matches("oci://").trim_end_matches('/')
}

/// An address with no host would mean Docker Hub, which nobody should reach by a slip.
fn artifact(address: &str) -> anyhow::Result<Artifact> {
    let host = address.split('/').next().unwrap_or_default();
    let parsed = format!("oci://{address}").parse().ok().filter(|_| host.contains(['.', ':']) || host == "localhost");
    parsed.context("write it with its registry, in lower case and with no scheme, as in registry.example.com/flux")
}

fn name(artifact: &Artifact) -> String {
    bare(&artifact.to_string()).into()
}

fn component(name: &str) -> Result<Component, String> {
    Component::from_name(name.trim())
        .ok_or_else(|| format!("they are {}", Component::ALL.map(Component::name).join(", ")))
}
