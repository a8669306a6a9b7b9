//! A tiny stand-in for Flux, with one API that moves on as Flux's do:
//!
//! | Release | HelmRelease is stored as | and also served as |
//! |---|---|---|
//! | 2.2 to 2.7 | v2beta1 | |
//! | 2.8 | v2 | v2beta1 |
//! | 2.9 and later | v2 | |

use std::path::Path;

use flux_operator_manifest::{parse_version, yaml};

use crate::{Object, Value, json};

pub const HELM_RELEASES: &str = "helmreleases.helm.toolkit.fluxcd.io";

/// Adds releases to a distribution folder.
pub fn write(root: &Path, versions: &[&str]) {
    for version in versions {
        let folder = root.join(format!("flux/v{version}"));
        std::fs::create_dir_all(&folder).unwrap();
        let release = parse_version(version).unwrap();
        let helm_versions: &[&str] = match release.minor {
            ..=7 => &["v2beta1"],
            8 => &["v2beta1", "v2"],
            _ => &["v2"],
        };
        let tag = format!("v1.{}.{}", release.minor, release.patch);
        for (stem, objects) in [
            ("source-controller", controller("source", "GitRepository", "gitrepositories", &["v1"], &tag)),
            ("kustomize-controller", controller("kustomize", "Kustomization", "kustomizations", &["v1"], &tag)),
            ("helm-controller", controller("helm", "HelmRelease", "helmreleases", helm_versions, &tag)),
            ("notification-controller", controller("notification", "Alert", "alerts", &["v1"], &tag)),
            ("rbac", rbac()),
            (
                "policies",
                vec![object(
                    "networking.k8s.io/v1",
                    "NetworkPolicy",
                    "allow-egress",
                    json!({"spec": {"podSelector": {}, "egress": [{}]}}),
                )],
            ),
        ] {
            std::fs::write(folder.join(format!("{stem}.yaml")), yaml::print_all(&objects).unwrap()).unwrap();
        }
    }
}

/// A user's HelmRelease, with the finalizer that its controller would add.
pub fn helm_release(version: &str, namespace: &str, name: &str) -> Value {
    json!({
        "apiVersion": format!("helm.toolkit.fluxcd.io/{version}"),
        "kind": "HelmRelease",
        "metadata": {"name": name, "namespace": namespace, "finalizers": ["finalizers.fluxcd.io"]},
        "spec": {"chart": name},
    })
}

/// A small object of a source, kustomize or helm kind, which the real CRDs take too.
pub fn flux_object(kind: &str, namespace: &str, name: &str) -> Value {
    let (api_version, spec) = match kind {
        "Kustomization" => (
            "kustomize.toolkit.fluxcd.io/v1",
            json!({"prune": true, "sourceRef": {"kind": "GitRepository", "name": name}}),
        ),
        "HelmRelease" => ("helm.toolkit.fluxcd.io/v2", json!({"chartRef": {"kind": "HelmChart", "name": name}})),
        "HelmChart" => (
            "source.toolkit.fluxcd.io/v1",
            json!({"chart": name, "sourceRef": {"kind": "GitRepository", "name": name}}),
        ),
        _ => ("source.toolkit.fluxcd.io/v1", json!({"url": "https://git.test/app"})),
    };
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": crate::merged(spec, &json!({"interval": "1h"}))})
}

fn object(api_version: &str, kind: &str, name: &str, content: Value) -> Object {
    Object(crate::merged(content, &json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}})))
}

/// A CRD that takes any spec. The last of `versions` is the one stored.
pub fn crd(group: &str, kind: &str, plural: &str, versions: &[&str]) -> Object {
    let anything = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": anything, "status": anything}}});
    let version = |version: &&str| json!({"name": version, "served": true, "storage": Some(version) == versions.last(), "schema": schema, "subresources": {"status": {}}});
    let versions: Vec<Value> = versions.iter().map(version).collect();
    let definition = json!({"spec": {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": versions}});
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &format!("{plural}.{group}"), definition)
}

fn controller(area: &str, kind: &str, plural: &str, versions: &[&str], tag: &str) -> Vec<Object> {
    let (name, group) = (format!("{area}-controller"), format!("{area}.toolkit.fluxcd.io"));
    let container = json!({
        "name": "manager",
        "image": format!("fluxcd/{name}:{tag}"),
        "args": ["--events-addr=", "--watch-all-namespaces"],
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
    });
    let pod = json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [container], "volumes": [{"name": "data", "emptyDir": {}}]}});
    vec![
        crd(&group, kind, plural, versions),
        object("v1", "ServiceAccount", &name, json!({})),
        object(
            "apps/v1",
            "Deployment",
            &name,
            json!({"spec": {"replicas": 1, "selector": {"matchLabels": {"app": name}}, "template": pod}}),
        ),
    ]
}

fn rbac() -> Vec<Object> {
    let rules = json!({"rules": [{"apiGroups": [""], "resources": ["events"], "verbs": ["create"]}]});
    let binding = json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "crd-controller"},
        "subjects": [{"kind": "ServiceAccount", "name": "source-controller", "namespace": "flux-system"}],
    });
    vec![
        object("rbac.authorization.k8s.io/v1", "ClusterRole", "crd-controller", rules),
        object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "crd-controller", binding),
    ]
}
