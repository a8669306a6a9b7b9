//! `export`.

use clap::Subcommand;
use flux_operator_adopt::portable;
use flux_operator_api::GROUP;
use flux_operator_api::v1::{FluxInstance, UnknownFields};
use flux_operator_controller::build_instance;
use flux_operator_controller::preview::{Request, environment_of};
use flux_operator_flux::group;
use flux_operator_manifest::tree::{self, text};
use flux_operator_manifest::{Object, parse_version};
use flux_operator_operations::steer;

use crate::commands::build::Source;
use crate::commands::resource::explain;
use crate::instance::Name;
use crate::output::Format;
use crate::subject::Subject;
use crate::target::{Session, Target};
use crate::{lookup, terminal};

/// The annotations in which a tool keeps its own records, by how their keys start.
const RECORDS: [&str; 2] = ["kubectl.kubernetes.io/last-applied-configuration", "reconcile.fluxcd.io/"];
/// The prefixes of the labels that name an object's applier.
const OWNER_GROUPS: [&str; 4] = [group::KUSTOMIZE, group::HELM, GROUP, "resourceset.fluxcd.controlplane.io"];

#[derive(Subcommand)]
pub enum Export {
    /// Print the FluxReport
    #[command(after_help = "Example:\n  flux-operator export report -o json")]
    Report {
        #[arg(short, long, default_value = "yaml")]
        output: Format,
    },
    /// Print the FluxInstance, without its status
    #[command(alias = "fluxinstance", after_help = "Example:\n  flux-operator export instance --portable > flux.yaml")]
    Instance {
        #[command(flatten)]
        instance: Name,
        /// Rewrite the fields that ControlPlane's operator lacks as patches, and name what no patch can carry
        #[arg(long)]
        portable: bool,
        #[arg(short, long, default_value = "yaml")]
        output: Format,
        #[command(flatten)]
        source: Source,
    },
    /// Print an object of Flux's or the operator's, without its status and the marks of what applied it
    #[command(after_help = "Example:\n  flux-operator export resource hr/web -n shop")]
    Resource {
        #[command(flatten)]
        subject: Subject,
        #[arg(short, long, default_value = "yaml")]
        output: Format,
    },
}

impl Export {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        let (name, portable, output, source) = match self {
            Self::Report { output } => return output.print(&lookup::report(target).await?.0),
            Self::Resource { subject, output } => {
                let session = target.open_in_context().await?;
                let mut object = steer::read(&session.cluster, &subject.id(&session)?).await.map_err(explain)?;
                for group in OWNER_GROUPS {
                    tree::remove(&mut object, "/metadata/labels", &format!("{group}/name"));
                    tree::remove(&mut object, "/metadata/labels", &format!("{group}/namespace"));
                }
                return output.print(&as_manifest(object));
            }
            Self::Instance { instance, portable, output, source } => (instance.name, portable, output, source),
        };
        let session = target.open().await?;
        let live = session.instance(&name).await?;
        output.print(&as_manifest(if portable { rewrite(&session, &live, &source).await? } else { live }))
    }
}

/// An object without what the API server and tools have added to it.
fn as_manifest(mut object: Object) -> Object {
    tree::remove(&mut object, "", "status");
    let metadata = tree::map_at(&mut object, &["metadata"]);
    if let Some(annotations) = metadata.get_mut("annotations").and_then(|all| all.as_object_mut()) {
        annotations.retain(|key, _| !RECORDS.iter().any(|start| key.starts_with(start)));
    }
    metadata.retain(|key, value| {
        ["name", "namespace", "labels", "annotations"].contains(&key.as_str()) && *value != serde_json::json!({})
    });
    object
}

async fn rewrite(session: &Session, live: &Object, source: &Source) -> anyhow::Result<Object> {
    if !live.has_condition("Ready", "True") {
        terminal::warning(
            "The instance is not ready. If a change is held or was rolled back, it is in this spec, and the other operator would apply it unguarded",
        );
    }
    // The patches must fit the release that runs, which may not be the newest in the spec's range.
    let running = parse_version(text(&live["status"]["lastAppliedRevision"]));
    let pinned = |instance: &FluxInstance| {
        let mut instance = instance.clone();
        running.iter().for_each(|version| instance.spec.distribution.version = version.to_string());
        instance
    };
    let (instance, mut referenced) = (pinned(&FluxInstance::read(live, UnknownFields::Ignore)?), Vec::new());
    lookup::add_referenced(session, &instance, &mut referenced).await?;
    let (distribution, origin) = source.open(&instance, &referenced).await?;
    let mut request = Request::new(live, &instance, &distribution, &origin);
    request.referenced = &referenced;
    let environment = environment_of(&session.cluster, &request).await?;
    let portable = portable::rewrite(live, &environment, |instance, environment| {
        build_instance(&pinned(instance), environment, &distribution, &origin)
    })?;
    portable.not_carried.iter().for_each(|loss| terminal::warning(&format!("not carried: {loss}")));
    Ok(portable.instance)
}
