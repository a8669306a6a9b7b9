//! Rewriting an instance for ControlPlane's operator, which would erase the fields that only this one has.
//!
//! The spec is cut down to the fields that both have. Whatever that changes in the render comes back as patches,
//! and a last render checks them. Nothing here does I/O.

mod difference;

use flux_operator_api::v1::{FluxInstance, Patch, UnknownFields};
use flux_operator_api::{FieldError, keys};
use flux_operator_flux::group;
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{self, items};
use flux_operator_render::{Environment, Rendered};
use serde_json::{Value, json};

use crate::patch::{patch_for, print, target};

/// The fields that both operators have. An empty list stands for the whole section.
const SHARED: [(&str, &[&str]); 11] = [
    (
        "cluster",
        &[
            "domain",
            "multitenant",
            "multitenantObjectIdentity",
            "multitenantWorkloadIdentity",
            "networkPolicy",
            "objectIdentityRBAC",
            "objectLevelWorkloadIdentity",
            "size",
            "sourceWatcher",
            "tenantDefaultDecryptionServiceAccount",
            "tenantDefaultKubeConfigServiceAccount",
            "tenantDefaultServiceAccount",
            "type",
        ],
    ),
    ("commonMetadata", &[]),
    ("components", &[]),
    ("distribution", &["artifact", "artifactPullSecret", "imagePullSecret", "registry", "variant", "version"]),
    ("kustomize", &["patches"]),
    ("migrateResources", &[]),
    ("sharding", &["key", "shards", "storage"]),
    ("spiffe", &[]),
    ("storage", &[]),
    ("sync", &["interval", "kind", "name", "path", "provider", "pullSecret", "ref", "url"]),
    ("wait", &[]),
];

/// The fields that no patch can stand in for, and what follows from that. A `*` is any key.
const LOST: [(&str, &str); 9] = [
    ("deletionPolicy", "deleting the instance uninstalls Flux, unless it is suspended"),
    ("rollback.enabled", "no change is rolled back"),
    ("distribution.verify", "the artifact's signature is not checked"),
    ("distribution.insecure", "the artifact's registry needs TLS"),
    ("distribution.certSecretRef", "the operator's own pod must trust the registry"),
    ("distribution.pinDigests", "images are named by digest wherever one is known"),
    ("sharding.assignNamespaces", "objects keep their shard labels, and new ones get none"),
    ("sharding.overrides.*.namespaces", "objects keep their shard labels, and new ones get none"),
    ("sharding.overrides.*.version", "the shard runs the main version, on older CRDs"),
];

/// The fields whose patches keep the render, and not all that the field does.
const FROZEN: [(&str, &str); 4] = [
    ("cluster.hostNetwork.enabled", "the controllers stay on their present node, even if it fails"),
    ("cluster.proxy", "the operator's own pull no longer uses it"),
    ("cluster.trustBundle", "the operator's own pull no longer uses it, and new certificates restart no pod"),
    ("kustomize.patchesFrom", "the ConfigMaps' patches are copied as they are now"),
];

/// An instance with only the fields that ControlPlane's operator has.
#[non_exhaustive]
pub struct Portable {
    /// The FluxInstance.
    pub instance: Object,
    /// What it does not carry, each with the field or the object first.
    pub not_carried: Vec<String>,
}

/// Rewrites `instance`. `render` must use the same release each time.
pub fn rewrite(
    instance: &Object,
    environment: &Environment,
    render: impl Fn(&FluxInstance, &Environment) -> Result<Rendered, FieldError>,
) -> Result<Portable, FieldError> {
    let with = |spec: &Value| {
        let mut changed = instance.clone();
        tree::set(&mut changed, &[], "spec", spec.clone());
        changed
    };
    let read = |spec: &Value| FluxInstance::read(&with(spec), UnknownFields::Ignore);
    let ours = |spec: &Value| Ok::<_, FieldError>(render(&read(spec)?, environment)?.objects);
    let theirs = |spec: &Value| Ok::<_, FieldError>(render(&read(spec)?, &Environment::default())?.objects);

    let mut spec = instance["spec"].clone();
    let mut not_carried =
        Vec::from_iter(FluxInstance::unknown_fields(instance).iter().map(|field| format!("{field}: it is not known")));
    for (path, consequence) in LOST {
        not_carried.extend(take(&mut spec, "spec", path).iter().map(|field| format!("{field}: {consequence}")));
    }
    for (path, consequence) in FROZEN {
        not_carried.extend(take(&mut spec.clone(), "spec", path).iter().map(|field| format!("{field}: {consequence}")));
    }
    if instance.annotation(keys::DELETION_POLICY).is_some() {
        not_carried.push(format!("metadata.annotations[{}]: {}", keys::DELETION_POLICY, LOST[0].1));
    }
    let (own, holding): (Vec<_>, Vec<_>) =
        users_patches(&read(&spec)?, environment)?.into_iter().partition(|patch| patch.while_unchanged.is_empty());
    if !holding.is_empty() {
        not_carried.push("the patches with whileUnchanged: a pod that they still keep as it was restarts once".into());
    }
    tree::remove(&mut spec, "", "kustomize");

    // The patches for the fields come first, because the user's own were written against their result.
    let mut portable = shared_part(&spec);
    let mut patches = patches_between(&theirs(&portable)?, &ours(&spec)?);
    patches.extend(own.iter().map(|patch| json!(patch)));
    tree::set(&mut spec, &["kustomize"], "patches", json!(own));
    let wanted = ours(&spec)?;
    tree::set(&mut portable, &["kustomize"], "patches", patches.clone());
    patches.extend(patches_between(&theirs(&portable)?, &wanted));
    patches.extend(reference_patch(&portable, &wanted));
    tree::set(&mut portable, &["kustomize"], "patches", patches.clone());

    let result = theirs(&portable)?;
    for object in wanted.iter().filter(|object| !result.contains(object)) {
        let is_made = result.iter().any(|other| other.id() == object.id());
        let problem = if is_made {
            "it differs in a way that no patch can mend"
        } else {
            "a patch cannot add an object; apply it from Git"
        };
        not_carried.push(format!("{}: {problem}", object.id()));
    }
    if patches.is_empty() {
        tree::remove(&mut portable, "", "kustomize");
    }
    Ok(Portable { instance: with(&portable), not_carried })
}

/// Removes the fields at a path, and returns the names of those that had an effect.
fn take(value: &mut Value, parent: &str, path: &str) -> Vec<String> {
    match path.split_once('.') {
        Some((step, rest)) => {
            let children = value.as_object_mut().into_iter().flatten().filter(|(key, _)| step == "*" || *key == step);
            children.flat_map(|(key, child)| take(child, &format!("{parent}.{key}"), rest)).collect()
        }
        None => {
            let inert = if path == "pinDigests" { json!(true) } else { json!(false) };
            let set = tree::remove(value, "", path).filter(|old| ![inert, json!("Uninstall"), json!([])].contains(old));
            Vec::from_iter(set.map(|_| format!("{parent}.{path}")))
        }
    }
}

fn users_patches(instance: &FluxInstance, environment: &Environment) -> Result<Vec<Patch>, FieldError> {
    let mut patches = instance.spec.patches().to_vec();
    for name in instance.spec.patches_from().iter().map(|source| &source.config_map_ref.name) {
        let field = format!("spec.kustomize.patchesFrom: ConfigMap {name}");
        let is_optional =
            instance.spec.patches_from().iter().any(|source| source.config_map_ref.name == *name && source.optional);
        let data = environment.config_maps.get(name);
        FieldError::unless(data.is_some() || is_optional, &field, "it was not found")?;
        for text in data.iter().flat_map(|data| data.values()) {
            patches.extend(Patch::read_list(&field, text)?);
        }
    }
    Ok(patches)
}

/// The spec without the fields that only this operator has. Those that the other one requires get a placeholder,
/// which a patch then replaces.
fn shared_part(spec: &Value) -> Value {
    let mut shared = json!({});
    for (section, fields) in SHARED.into_iter().filter(|(section, _)| !spec[section].is_null()) {
        let mut part = spec[section].clone();
        part.as_object_mut()
            .into_iter()
            .for_each(|part| part.retain(|key, _| fields.is_empty() || fields.contains(&key.as_str())));
        tree::set(&mut shared, &[], section, part);
    }
    let reference = if spec["sync"]["kind"] == "GitRepository" { "HEAD" } else { "latest" };
    for (section, field, placeholder) in [("sync", "ref", reference), ("storage", "class", "default")] {
        if !spec[section].is_null() && tree::text(&spec[section][field]).is_empty() {
            tree::set(&mut shared, &[section], field, placeholder);
        }
    }
    shared
}

fn patches_between(from: &[Object], to: &[Object]) -> Vec<Value> {
    let patch = |old: &Object| match to.iter().find(|new| new.id() == old.id()) {
        Some(new) => Some(difference::operations(old, new))
            .filter(|operations| !operations.is_empty())
            .map(|operations| json!({"target": target(old), "patch": print(&operations.into())})),
        None => Some(patch_for(old, json!({"apiVersion": old.api_version(), "$patch": "delete"}))),
    };
    from.iter().filter_map(patch).collect()
}

/// The other operator writes `spec.sync.ref` as it stands, where this one reads it as a branch, a range or a digest.
fn reference_patch(spec: &Value, wanted: &[Object]) -> Option<Value> {
    let source = wanted.iter().find(|object| object.group() == group::SOURCE && object.kind() != "Bucket")?;
    let (field, meant) = (if source.kind() == "GitRepository" { "name" } else { "tag" }, &source["spec"]["ref"]);
    let operation = json!([{"op": "add", "path": "/spec/ref", "value": meant}]);
    let patch = json!({"target": {"kind": source.kind()}, "patch": print(&operation)});
    let is_needed = !meant.is_null() && *meant != json!({field: spec["sync"]["ref"]});
    (is_needed && !items(&spec["kustomize"]["patches"]).contains(&patch)).then_some(patch)
}
