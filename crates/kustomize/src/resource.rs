//! An object together with the names that it had before, which targets still match.

use std::collections::{BTreeMap, BTreeSet};

use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{self, items_mut, text};
use serde_json::Value;

use crate::Error;

/// An object that patches are applied to.
#[derive(Clone, Debug)]
pub struct Resource {
    /// The object as it is now.
    pub object: Object,
    /// The addresses that the object had before, oldest first.
    earlier: Vec<Address>,
    /// The name before the first JSON patch, which other objects still refer to.
    unpatched_name: Option<String>,
    /// The bytes that patches have added.
    pub(crate) added: usize,
}

/// Where kustomize considers an object to be.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Address {
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

impl Address {
    pub fn of(object: &Object) -> Self {
        let namespace = match object.namespace() {
            _ if is_cluster_scoped(object) => "_non_namespaceable_",
            "" => "default",
            namespace => namespace,
        };
        Self { kind: object.kind().into(), namespace: namespace.into(), name: object.name().into() }
    }
}

/// Whether the object is of a built-in kind that has no namespace.
pub fn is_cluster_scoped(object: &Object) -> bool {
    matches!(
        (object.group(), object.kind()),
        ("", "Namespace" | "PersistentVolume")
            | ("apiextensions.k8s.io", "CustomResourceDefinition")
            | ("rbac.authorization.k8s.io", "ClusterRole" | "ClusterRoleBinding")
            | ("scheduling.k8s.io", "PriorityClass")
    )
}

impl From<Object> for Resource {
    fn from(object: Object) -> Self {
        Self { object, earlier: Vec::new(), unpatched_name: None, added: 0 }
    }
}

impl Resource {
    /// What an overlay with `namespace` and `nameSuffix` does.
    pub fn move_and_suffix(&mut self, namespace: &str, suffix: &str) {
        self.earlier.push(Address::of(&self.object));
        if !is_cluster_scoped(&self.object) {
            self.object.set_namespace(namespace);
        }
        self.earlier.push(Address::of(&self.object));
        let name = format!("{}{suffix}", self.object.name());
        self.object.set_name(&name);
    }

    pub(crate) fn remember_address(&mut self) {
        self.unpatched_name.get_or_insert_with(|| self.object.name().to_owned());
        self.earlier.push(Address::of(&self.object));
    }

    /// The first and the present address: the two that a target sees.
    pub(crate) fn first_and_present(&self) -> [Address; 2] {
        let present = Address::of(&self.object);
        [self.earlier.first().unwrap_or(&present).clone(), present]
    }

    pub(crate) fn ever_at(&self, address: &Address) -> bool {
        self.earlier.contains(address) || Address::of(&self.object) == *address
    }
}

/// Ends a build: puts the objects in `namespace`, and points references at renamed objects.
pub fn finish(resources: Vec<Resource>, namespace: &str) -> Result<Vec<Object>, Error> {
    let renames: BTreeMap<(String, String), String> = resources
        .iter()
        .filter_map(|resource| {
            let Resource { object, unpatched_name, .. } = resource;
            Some(((object.kind().to_owned(), unpatched_name.clone()?), object.name().to_owned()))
        })
        .collect();
    let mut seen = BTreeSet::new();
    let mut objects = Vec::with_capacity(resources.len());
    for Resource { mut object, .. } in resources {
        if object.annotation("config.kubernetes.io/local-config").is_some_and(|value| value != "false") {
            continue;
        }
        check_shape(&object)?;
        set_namespace(&mut object, namespace);
        follow_renames(&mut object, &renames, namespace);
        if !seen.insert(object.id()) {
            return Err(Error::Duplicate(object.id()));
        }
        objects.push(object);
    }
    Ok(objects)
}

/// Kustomize looks for references below these places, and refuses a single value on the way.
fn check_shape(object: &Object) -> Result<(), Error> {
    fn holds_maps(value: &Value, path: &str) -> bool {
        let (step, rest) = path.split_once('.').unwrap_or((path, ""));
        match value {
            Value::Array(list) => list.iter().all(|item| holds_maps(item, path)),
            Value::Object(_) => path.is_empty() || holds_maps(&value[step], rest),
            other => other.is_null(),
        }
    }
    let paths: &[&str] = match object.kind() {
        "ClusterRole" => &["rules"],
        "Deployment" => &[
            "spec.template.spec.containers.env.valueFrom",
            "spec.template.spec.initContainers.env.valueFrom",
            "spec.template.spec.containers.envFrom",
            "spec.template.spec.imagePullSecrets",
            "spec.template.spec.volumes",
        ],
        _ => &[],
    };
    match paths.iter().find(|path| !holds_maps(object, path)) {
        Some(path) => {
            Err(Error::Failed(object.id(), format!("a single value stands where a map belongs, at or above .{path}")))
        }
        None => Ok(()),
    }
}

fn set_namespace(object: &mut Object, namespace: &str) {
    if object.id().is_namespace() {
        object.set_name(namespace);
    } else if !is_cluster_scoped(object) {
        object.set_namespace(namespace);
    }
    if object.kind().ends_with("RoleBinding") {
        for subject in items_mut(object, "/subjects").iter_mut().filter(|subject| subject["name"] == "default") {
            tree::set(subject, &[], "namespace", namespace);
        }
    }
}

/// Kustomize fails to follow a ServiceAccount into a binding when some other object was written
/// with the namespace. That would cut a controller off from its role, so here it is always followed.
fn follow_renames(object: &mut Object, renames: &BTreeMap<(String, String), String>, namespace: &str) {
    let follow = |kind: &str, reference: Option<&mut Value>| {
        if let Some(reference) = reference
            && let Some(name) = renames.get(&(kind.to_owned(), text(reference).to_owned()))
        {
            *reference = name.as_str().into();
        }
    };
    if object.kind() == "Deployment" {
        follow("ServiceAccount", object.pointer_mut("/spec/template/spec/serviceAccountName"));
        for volume in items_mut(object, "/spec/template/spec/volumes") {
            follow("PersistentVolumeClaim", volume.pointer_mut("/persistentVolumeClaim/claimName"));
        }
    } else if object.kind().ends_with("RoleBinding") {
        follow("ClusterRole", object.pointer_mut("/roleRef/name"));
        for subject in items_mut(object, "/subjects") {
            if subject["kind"] == "ServiceAccount" && subject["namespace"] == namespace {
                follow("ServiceAccount", subject.get_mut("name"));
            }
        }
    }
}
