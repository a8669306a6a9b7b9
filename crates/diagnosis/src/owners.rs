//! Objects that two appliers both take for their own.

use std::collections::BTreeMap;

use flux_operator_flux::group;
use flux_operator_manifest::ObjectId;
use flux_operator_manifest::tree::text;

use crate::finding::Finding;
use crate::inquiry::{Inquiry, Lookup};
use crate::node::Node;

/// One finding for each pair of appliers, with the pair.
pub fn find(inquiry: &Inquiry<'_>) -> Vec<(Finding, [ObjectId; 2])> {
    let mut shared = BTreeMap::<[&ObjectId; 2], Vec<&ObjectId>>::new();
    for (id, owners) in inquiry.listed.iter().filter(|(_, owners)| owners.len() > 1) {
        // An object that moves is in two inventories until both appliers have reconciled.
        let settled = owners.iter().filter(|owner| owner.is_ready() && owner.id.kind != "FluxInstance");
        // Charts commonly ship the same CRDs, and Helm deletes none of those in a chart's folder for them.
        let mut settled = settled.filter(|owner| !(id.is_crd() && owner.id.kind == "HelmRelease"));
        // The operator settles what two of its sets share.
        if let Some((one, other)) = settled
            .next()
            .zip(settled.next())
            .filter(|(one, other)| (&*one.id.kind, &*other.id.kind) != ("ResourceSet", "ResourceSet"))
        {
            shared.entry([&one.id, &other.id]).or_default().push(id);
        }
    }
    let contested = shared.into_iter().filter_map(|(pair, mut objects)| {
        objects.sort_by_key(|id| (id.is_namespace(), *id));
        let object = objects.iter().take(20).find(|id| !is_left_alone(inquiry, id))?;
        let others = if objects.len() > 1 { format!(" They share {} more.", objects.len() - 1) } else { String::new() };
        let message = format!("Both {} and {} apply it, and either can delete it.{others}", pair[0], pair[1]);
        let of_kind = |kind: &str| pair.iter().rev().find(|owner| owner.kind == kind);
        let protect = |owner: &ObjectId, annotation: &str| {
            format!("In {owner}, give the object the annotation {annotation}. Once that is applied, take the object out of it.")
        };
        let fix = match (of_kind("Kustomization"), of_kind("ResourceSet")) {
            (Some(owner), _) => format!("Set prune: false on {owner}, take the object out of its manifests, and once that is applied set prune: true again."),
            (_, Some(owner)) => protect(owner, "fluxcd.controlplane.io/prune: disabled"),
            _ => protect(pair[1], "helm.sh/resource-policy: keep"),
        };
        Some((Finding::new(object, "TwoOwners", message, fix), pair.map(ObjectId::clone)))
    });
    let releases = same_releases(inquiry);
    let is_explained = |pair: &[ObjectId; 2]| releases.iter().any(|(_, own)| own == pair);
    Vec::from_iter(contested.filter(|(_, pair)| !is_explained(pair))).into_iter().chain(releases).collect()
}

fn is_left_alone(inquiry: &Inquiry<'_>, id: &ObjectId) -> bool {
    let Lookup::Found(node) = inquiry.get(id) else { return false };
    let object = node.object();
    ["kustomize.toolkit.fluxcd.io/ssa", "fluxcd.controlplane.io/ssa"]
        .into_iter()
        .filter_map(|key| object.annotation(key))
        .any(|value| ["ignore", "ifnotpresent"].contains(&&*value.to_lowercase()))
}

fn same_releases(inquiry: &Inquiry<'_>) -> Vec<(Finding, [ObjectId; 2])> {
    let mut first = BTreeMap::new();
    let clash = |node: &Node| {
        let (id, object) = (&node.id, node.object());
        let field = |name: &str| Some(text(&object["spec"][name]).to_owned()).filter(|value| !value.is_empty());
        let default_name =
            field("targetNamespace").map_or(id.name.clone(), |namespace| format!("{namespace}-{}", id.name));
        let (name, storage) =
            (field("releaseName").unwrap_or(default_name), field("storageNamespace").unwrap_or(id.namespace.clone()));
        let other: &ObjectId = first.entry((node.remote.clone(), storage.clone(), name.clone())).or_insert(id.clone());
        (other != id).then(|| {
            let message = format!("It and {other} both manage the Helm release {name} in {storage}.");
            let fix = "Suspend one of them and then delete it, which leaves the release installed.";
            (Finding::new(id, "TwoOwners", message, fix), [other.clone(), id.clone()])
        })
    };
    inquiry.graph.list(group::HELM, "HelmRelease", "").filter_map(clash).collect()
}
