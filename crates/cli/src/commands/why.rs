//! `why`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use clap::Args;
use flux_operator_diagnosis::{Graph, Report, Scope, diagnose, reconciled_kinds};
use flux_operator_manifest::ObjectId;
use flux_operator_operations::{kinds, why};
use jiff::Timestamp;
use serde_json::json;

use crate::output::Format;
use crate::target::Target;
use crate::{findings, input, terminal};

/// The short names of Kubernetes' own kinds, which a dump cannot be asked for.
const SHORT_NAMES: [(&str, &str); 7] = [
    ("deploy", "Deployment"),
    ("sts", "StatefulSet"),
    ("ds", "DaemonSet"),
    ("rs", "ReplicaSet"),
    ("po", "Pod"),
    ("svc", "Service"),
    ("cm", "ConfigMap"),
];

#[derive(Args)]
#[command(after_help = "Examples:
  flux-operator why -A
  flux-operator why deployment/web -n shop
  kubectl get ks,hr,gitrepo,ocirepo,helmrepo,hc,deploy,pod -A -o yaml | flux-operator why -f -

It exits with 0 if there is no finding, with 1 if there is one, and with 2 on an error.")]
pub struct Why {
    /// Ask about this object, of any kind, and about all that delivers it
    #[arg(value_name = "KIND/NAME", num_args = 0..=2)]
    object: Vec<String>,
    /// Look in every namespace
    #[arg(short = 'A', long, conflicts_with_all = ["object", "namespace"])]
    all_namespaces: bool,
    /// Print data in place of text
    #[arg(short, long)]
    output: Option<Format>,
    /// Read what `kubectl get -o yaml` has printed, or - for standard input, in place of a cluster
    #[arg(short, long, value_name = "DUMP")]
    filename: Option<PathBuf>,
}

/// A report, with what it is about.
struct Answer {
    report: Report,
    scope: Scope,
    now: Timestamp,
    /// The kinds that the caller may not list.
    hidden: Vec<&'static str>,
}

impl Why {
    pub async fn run(self, target: &Target) -> anyhow::Result<ExitCode> {
        let words = Vec::from_iter(self.object.iter().flat_map(|word| word.split('/')));
        let subject = match words[..] {
            [] => None,
            [kind, name] if !name.is_empty() => Some((kind, target.namespace.as_deref(), name)),
            // This is how a finding names an object.
            [kind, namespace, name] if target.namespace.as_ref().is_none_or(|given| given == namespace) => {
                Some((kind, Some(namespace), name))
            }
            _ => bail!("write the object as KIND/NAME, as in deployment/web, and give its namespace with -n"),
        };
        let Answer { report, scope, now, hidden } = match &self.filename {
            Some(path) => of_dump(Graph::of_dump(input::dump(path)?), subject, target)?,
            None => self.of_cluster(subject, target).await?,
        };
        match self.output {
            Some(format) => {
                let mut data = json!(report);
                data["cannotSee"] = json!(hidden);
                format.print(&data)?;
            }
            None => terminal::print(&findings::text(&report, &scope, &hidden, now))?,
        }
        Ok(ExitCode::from(u8::from(!report.findings.is_empty())))
    }

    async fn of_cluster(&self, subject: Option<(&str, Option<&str>, &str)>, target: &Target) -> anyhow::Result<Answer> {
        let session = target.open_in_context().await?;
        let cluster = &session.cluster;
        let scope = match subject {
            Some((kind, namespace, name)) => {
                let resource = kinds::resolve(cluster, kind)
                    .await?
                    .with_context(|| format!("the cluster has no kind {kind:?}"))?;
                let namespace =
                    if cluster.is_namespaced(&resource).await? { namespace.unwrap_or(&session.namespace) } else { "" };
                let id = ObjectId::new(&resource.group, &resource.kind, namespace, name);
                let found = cluster
                    .collection(resource, namespace)
                    .get_metadata(name)
                    .await
                    .with_context(|| format!("cannot see {id}"))?;
                ensure!(
                    found.is_some(),
                    "{id} does not exist. If Flux should have made it, ask about what delivers it, or use -A"
                );
                Scope::Object(id)
            }
            None if self.all_namespaces => Scope::All,
            None => Scope::Namespace(session.namespace.clone()),
        };
        let (report, hidden) = why::ask(cluster, &scope).await?;
        let sees_something = report.objects > 0 || hidden.is_empty() || subject.is_some();
        ensure!(
            sees_something,
            "cannot see Flux's objects {}; choose a namespace with -n, or ask for the role view",
            findings::place(&scope)
        );
        Ok(Answer { report, scope, now: Timestamp::now(), hidden })
    }
}

fn of_dump(
    (graph, now): (Graph, Timestamp),
    subject: Option<(&str, Option<&str>, &str)>,
    target: &Target,
) -> anyhow::Result<Answer> {
    let scope = match subject {
        Some((word, namespace, name)) => {
            let word = word.to_lowercase();
            let short = SHORT_NAMES
                .iter()
                .find(|(short, _)| *short == word)
                .map(|(_, kind)| *kind)
                .or(kinds::own(&word).map(|(_, kind)| kind));
            let is_kind = |id: &ObjectId| {
                short == Some(&id.kind) || kinds::is_spelled(&id.kind, word.split('.').next().unwrap_or_default())
            };
            let mut named = graph
                .nodes()
                .map(|node| &node.id)
                .filter(|id| id.name == name && is_kind(id) && namespace.is_none_or(|own| own == id.namespace));
            let id = named.next().with_context(|| format!("the dump does not hold {word}/{name}"))?;
            ensure!(named.next().is_none(), "the dump holds several of {word}/{name}; choose the namespace with -n");
            Scope::Object(id.clone())
        }
        None => target.namespace.clone().map_or(Scope::All, Scope::Namespace),
    };
    let has_flux = reconciled_kinds().any(|(group, kind)| graph.list(group, kind, "").next().is_some());
    ensure!(has_flux || subject.is_some(), "the dump holds no object of Flux");
    Ok(Answer { report: diagnose(&graph, &scope, now), scope, now, hidden: Vec::new() })
}
