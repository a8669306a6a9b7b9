//! What an object refers to, and what is wrong with a reference.

use flux_operator_api::{GROUP, LabelTerms};
use flux_operator_flux::group;
use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{LabelSelector, Object, ObjectId};
use serde::Deserialize;

use crate::commands::reconcile;
use crate::finding::Finding;
use crate::inquiry::{Inquiry, Lookup};
use crate::node::{Node, is_reconciled, reconciled_kinds};

pub struct Dependency {
    pub id: ObjectId,
    pub field: String,
    /// Whether it must be Ready, and not only exist or meet an expression.
    pub needs_ready: bool,
    pub expression: String,
}

pub fn dependencies(object: &Object) -> Vec<Dependency> {
    let read = |(index, entry): (usize, &serde_json::Value)| {
        let (namespace, name, expression) =
            (text(&entry["namespace"]), text(&entry["name"]), text(&entry["readyExpr"]));
        let (id, must_be_ready) = if object.kind() == "ResourceSet" {
            let group = text(&entry["apiVersion"]).split_once('/').map_or("", |(group, _)| group);
            (ObjectId::new(group, text(&entry["kind"]), namespace, name), entry["ready"] == true)
        } else {
            (
                ObjectId::new(
                    object.group(),
                    object.kind(),
                    if namespace.is_empty() { object.namespace() } else { namespace },
                    name,
                ),
                true,
            )
        };
        Dependency {
            id,
            field: format!("spec.dependsOn[{index}]"),
            needs_ready: must_be_ready && expression.is_empty(),
            expression: expression.into(),
        }
    };
    items(&object["spec"]["dependsOn"]).iter().enumerate().map(read).collect()
}

/// What an object takes its content from, each with the field that names it.
pub fn sources(inquiry: &Inquiry<'_>, object: &Object) -> Vec<(ObjectId, &'static str)> {
    let (spec, own) = (&object["spec"], |group, kind, name: &str| ObjectId::new(group, kind, object.namespace(), name));
    let field = match object.kind() {
        "ResourceSet" => {
            let selected = |reference: &serde_json::Value| {
                let terms = LabelTerms::deserialize(&reference["selector"]).ok().and_then(|terms| terms.to_text().ok());
                let Some(selector) = terms.and_then(|terms| LabelSelector::parse(&terms).ok()) else {
                    return vec![own(GROUP, "ResourceSetInputProvider", text(&reference["name"]))];
                };
                let providers = inquiry.list(GROUP, "ResourceSetInputProvider", object.namespace());
                let chosen = providers.filter(|provider| selector.matches(|key| provider.label(key).map(Into::into)));
                chosen.map(|provider| provider.id.clone()).collect()
            };
            return items(&spec["inputsFrom"]).iter().flat_map(selected).map(|id| (id, "spec.inputsFrom")).collect();
        }
        "Alert" => {
            return vec![(
                own(group::NOTIFICATION, "Provider", text(&spec["providerRef"]["name"])),
                "spec.providerRef",
            )];
        }
        "ExternalArtifact" if spec["sourceRef"]["kind"] == "ArtifactGenerator" => {
            return vec![(
                own(group::SOURCE_EXTENSIONS, "ArtifactGenerator", text(&spec["sourceRef"]["name"])),
                "spec.sourceRef",
            )];
        }
        "HelmRelease" if spec["chartRef"].is_object() => "spec.chartRef",
        "HelmRelease" => "spec.chart.spec.sourceRef",
        "GitRepository" => "spec.include",
        "ImagePolicy" => "spec.imageRepositoryRef",
        "ArtifactGenerator" => "spec.sources",
        _ => "spec.sourceRef",
    };
    flux_operator_flux::references(object).into_iter().map(|reference| (reference.id, field)).collect()
}

/// The HelmChart that helm-controller makes for a release, once it exists.
pub fn chart_of<'a>(inquiry: &Inquiry<'a>, object: &Object) -> Option<&'a Node> {
    let source = flux_operator_flux::references(object)
        .pop()
        .filter(|_| object.kind() == "HelmRelease" && object["spec"]["chart"].is_object())?;
    let name = format!("{}-{}", object.namespace(), object.name());
    inquiry.get(&ObjectId::new(group::SOURCE, "HelmChart", &source.id.namespace, &name)).found()
}

/// The first Secret or ConfigMap that an object needs, and that does not exist.
pub fn missing_data(inquiry: &Inquiry<'_>, object: &Object) -> Option<Finding> {
    let secrets = [
        "secretRef",
        "certSecretRef",
        "proxySecretRef",
        "verify/secretRef",
        "sts/secretRef",
        "decryption/secretRef",
        "kubeConfig/secretRef",
    ];
    let named = secrets
        .into_iter()
        .filter_map(|path| Some((path.into(), "Secret", object["spec"].pointer(path_of(path).as_str())?)));
    let listed = ["valuesFrom", "postBuild/substituteFrom"].into_iter().flat_map(|path| {
        let entries = object["spec"].pointer(&path_of(path)).map(items).unwrap_or_default().iter().enumerate();
        entries
            .filter(|(_, entry)| entry["optional"] != true)
            .map(move |(index, entry)| (format!("{path}[{index}]"), text(&entry["kind"]), entry))
    });
    named.chain(listed).filter(|(_, kind, _)| ["Secret", "ConfigMap"].contains(kind)).find_map(
        |(path, kind, reference): (String, _, _)| {
            let target = ObjectId::new("", kind, object.namespace(), reference["name"].as_str()?);
            matches!(inquiry.get(&target), Lookup::Missing)
                .then(|| missing(inquiry, &object.id(), &format!("spec.{}", path.replace('/', ".")), &target))
        },
    )
}

/// A sentence that starts with a space, if an edit of a release's values would not wake it.
pub fn unwatched_values(inquiry: &Inquiry<'_>, release: &Object) -> String {
    let find = |entry: &serde_json::Value| {
        inquiry.get(&ObjectId::new("", text(&entry["kind"]), release.namespace(), text(&entry["name"]))).found()
    };
    let mut values = items(&release["spec"]["valuesFrom"]).iter().filter_map(find);
    values.find(|node| node.label("reconcile.fluxcd.io/watch") != Some("Enabled")).map_or(String::new(), |node| {
        format!(" An edit of {} goes unnoticed until it has the label reconcile.fluxcd.io/watch: Enabled.", node.id)
    })
}

fn path_of(path: &str) -> String {
    format!("/{path}")
}

/// A reference to something that does not exist.
pub fn missing(inquiry: &Inquiry<'_>, referrer: &ObjectId, field: &str, target: &ObjectId) -> Finding {
    let is_dependency = field.starts_with("spec.dependsOn") && referrer.kind != "ResourceSet";
    let fix = match (inquiry.listed.get(target).and_then(|all| all.first()), near_match(inquiry, referrer, target)) {
        (Some(applier), _) => format!("{} had applied it, so reconcile that.", applier.id),
        (_, Some(near)) if near.kind != target.kind && is_dependency => format!(
            "{near} exists, but this dependsOn can name only a {}. Remove the entry, and set the order with dependsOn between Kustomizations.",
            target.kind
        ),
        // Pointing at the wrong source would prune what the right one has deployed, so a match is only a question.
        (_, Some(near)) => {
            let (part, value) = match () {
                () if near.kind != target.kind => ("kind", &near.kind),
                () if near.namespace != target.namespace => ("namespace", &near.namespace),
                () => ("name", &near.name),
            };
            format!("Create that {}. Or, if you meant {near}, set the {part} in {field} to {value}.", target.kind)
        }
        (None, None) => format!("Create that {}, or correct {field}.", target.kind),
    };
    Finding::new(referrer, "MissingReference", format!("Its {field} names {target}, which does not exist."), fix)
        .command((referrer.kind != "Alert").then(|| reconcile(referrer)))
        .grouped_by(target.to_inventory())
}

/// The one object that a reference may have meant. If several are as near, none is offered.
fn near_match(inquiry: &Inquiry<'_>, referrer: &ObjectId, target: &ObjectId) -> Option<ObjectId> {
    let mut known = inquiry.near_matches.borrow_mut();
    let ranks = known.entry(target.clone()).or_insert_with(|| candidates(inquiry, target));
    let others = ranks.iter().map(|rank| Vec::from_iter(rank.iter().filter(|id| *id != referrer)));
    others.into_iter().find(|rank| !rank.is_empty()).filter(|rank| rank.len() == 1)?.pop().cloned()
}

/// A few objects with that name in other namespaces, a few of other kinds, and a few with nearly that name.
fn candidates(inquiry: &Inquiry<'_>, target: &ObjectId) -> [Vec<ObjectId>; 3] {
    if !is_reconciled(target) {
        return Default::default();
    }
    let same_kind = |namespace| inquiry.list(&target.group, &target.kind, namespace).map(|node| &node.id);
    let is_alike =
        |group: &str| (group == group::SOURCE) == (target.group == group::SOURCE) && group != group::NOTIFICATION;
    let alike = reconciled_kinds()
        .filter(|(group, _)| is_alike(group))
        .flat_map(|(group, kind)| inquiry.graph.list(group, kind, ""));
    let is_beside =
        |id: &&ObjectId| id.name == target.name && (id.namespace == target.namespace || id.kind == "Kustomization");
    let is_misspelt = |id: &&ObjectId| strsim::osa_distance(&id.name, &target.name) <= 1 + target.name.len() / 12;
    [
        same_kind("").filter(|id| id.name == target.name).take(3).cloned().collect(),
        alike.map(|node| &node.id).filter(is_beside).take(3).cloned().collect(),
        same_kind(&target.namespace).filter(is_misspelt).take(3).cloned().collect(),
    ]
}

/// An object waits for one that may not be read.
pub fn hidden(target: &ObjectId) -> Finding {
    let fix = "Ask someone who may read it to run this command, or put it into the dump.";
    Finding::new(target, "CannotSee", "Objects wait for it, and I cannot see it.", fix)
}

pub fn cross_namespace(referrer: &ObjectId, field: &str, target: &ObjectId) -> Finding {
    let message = format!("Its {field} names {target} in another namespace, which Flux's multitenancy forbids.");
    Finding::new(
        referrer,
        "CrossNamespaceReference",
        message,
        format!("Put a {} into {}, and name that in {field}.", target.kind, referrer.namespace),
    )
}

/// The objects that an object's `spec.dependsOn` names.
pub fn dependency_ids(object: &Object) -> Vec<ObjectId> {
    dependencies(object).into_iter().map(|dependency| dependency.id).collect()
}
