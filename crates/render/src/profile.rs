//! What `spec.cluster` does to a controller: its type, size, tenancy and workload identity.

use flux_operator_api::keys;
use flux_operator_api::v1::Component::{self, Helm, Kustomize, Source, SourceWatcher};
use flux_operator_api::v1::{Cluster, ClusterType, Size, word};
use flux_operator_manifest::{Object, tree};
use serde_json::{Value, json};

use crate::workload::{manager_mut, push_arguments};
use crate::{Context, versions};

const EXTERNAL_ARTIFACT_GATE: &str = "--feature-gates=ExternalArtifact=true";

pub(crate) fn apply(context: Context<'_>, component: Component, deployment: &mut Object) {
    let cluster = &context.spec.cluster;
    let is_openshift = cluster.kind == ClusterType::Openshift;
    if is_openshift {
        tree::remove(deployment, "/spec/template/spec", "securityContext");
    }
    if let Some(size) = context.size {
        deployment.set_annotation(keys::PROFILE, &word(size));
    }
    let Some(container) = manager_mut(deployment) else { return };
    if is_openshift {
        tree::remove(container, "/securityContext", "seccompProfile");
        tree::remove(container, "/securityContext", "runAsNonRoot");
    }
    if let Some(size) = context.size {
        resize(size, component, container);
    }
    if cluster.multitenant {
        push_arguments(container, lockdown(context, component));
    }
    if context.spec.has(SourceWatcher) && matches!(component, Kustomize | Helm) {
        push_arguments(container, [EXTERNAL_ARTIFACT_GATE]);
    }
    push_arguments(container, identity_gate(context, component));
    if cluster.has_tenant_identity() {
        push_arguments(container, tenant_identity(cluster, component));
    }
}

fn resize(size: Size, component: Component, container: &mut Value) {
    let resources = |cpu: &str, memory: &str, requested: &str| json!({"limits": {"cpu": cpu, "memory": memory}, "requests": {"cpu": "100m", "memory": requested}});
    let preset = match (size, component) {
        (Size::Small, _) => Some(resources("1000m", "512Mi", "64Mi")),
        (Size::Medium, Source | Kustomize | Helm) => Some(resources("2000m", "1Gi", "128Mi")),
        (Size::Large, Source) => Some(resources("2000m", "2Gi", "256Mi")),
        (Size::Large, Kustomize | Helm) => Some(resources("3000m", "3Gi", "256Mi")),
        _ => None,
    };
    if let Some(preset) = preset {
        tree::set(container, &[], "resources", preset);
    }
    let (appliers, requeue, sources, cached_charts) = match size {
        Size::Small => (5, "10s", None, 10),
        Size::Medium => (10, "5s", Some(5), 50),
        Size::Large => (20, "5s", Some(10), 100),
    };
    match component {
        Kustomize | Helm => {
            push_arguments(container, [format!("--concurrent={appliers}"), format!("--requeue-dependency={requeue}")])
        }
        Source => {
            push_arguments(container, [format!("--helm-cache-max-size={cached_charts}")]);
            push_arguments(container, ["--helm-cache-ttl=720m", "--helm-cache-purge-interval=60m"]);
            push_arguments(container, sources.map(|count| format!("--concurrent={count}")));
        }
        _ => {}
    }
}

fn lockdown(context: Context<'_>, component: Component) -> Vec<String> {
    let cluster = &context.spec.cluster;
    let no_references = "--no-cross-namespace-refs=true".to_owned();
    match component {
        Source => vec![],
        Kustomize => vec![no_references, "--no-remote-bases=true".into(), default_account(cluster)],
        Helm => vec![no_references, default_account(cluster)],
        SourceWatcher if context.minor() >= versions::SOURCE_WATCHER_TENANTS => {
            vec![no_references, default_account(cluster)]
        }
        _ => vec![no_references],
    }
}

fn identity_gate(context: Context<'_>, component: Component) -> Option<String> {
    let is_on = context.spec.cluster.has_object_identity();
    let has_gate = match component {
        SourceWatcher => false,
        _ if context.minor() >= versions::IDENTITY_BY_RBAC => false,
        _ if context.minor() >= versions::TENANT_IDENTITY => true,
        Helm => false,
        _ => is_on,
    };
    has_gate.then(|| format!("--feature-gates=ObjectLevelWorkloadIdentity={is_on}"))
}

fn tenant_identity(cluster: &Cluster, component: Component) -> Vec<String> {
    let kube_config = format!("--default-kubeconfig-service-account={}", cluster.tenant_kube_config_account());
    match component {
        SourceWatcher => vec![],
        Kustomize => {
            vec![format!("--default-decryption-service-account={}", cluster.tenant_decryption_account()), kube_config]
        }
        Helm => vec![kube_config],
        _ => vec![default_account(cluster)],
    }
}

fn default_account(cluster: &Cluster) -> String {
    format!("--default-service-account={}", cluster.tenant_account())
}
