//! What `spec.spiffe` does to a controller.

use flux_operator_api::v1::Component::{self, Helm, Kustomize, Notification, Source, SourceWatcher};
use flux_operator_api::v1::{FluxInstanceSpec, MutualTls, Spiffe};
use flux_operator_manifest::{Object, tree};
use serde_json::json;

use crate::workload::{POD, manager_mut, push_arguments, set_variable};
use crate::{Context, Warning, WarningKind};

const VOLUME: &str = "spiffe-workload-api";

pub(crate) fn configure(spec: &FluxInstanceSpec, component: Component, deployment: &mut Object) {
    let Some(spiffe) = &spec.spiffe else { return };
    let driver = &spiffe.workload_api.csi_driver;
    if !driver.is_empty() {
        tree::list_at(deployment, POD, "volumes")
            .push(json!({"name": VOLUME, "csi": {"driver": driver, "readOnly": true}}));
    }
    let Some(container) = manager_mut(deployment) else { return };
    set_variable(container, json!({"name": "SPIFFE_ENDPOINT_SOCKET", "value": spiffe.workload_api.endpoint}));
    if !driver.is_empty() {
        let mount = json!({"name": VOLUME, "mountPath": Spiffe::MOUNT_PATH, "readOnly": true});
        tree::list_at(container, &[], "volumeMounts").push(mount);
    }
    if let Some(broker) = spiffe.broker_api.as_ref().filter(|_| component != SourceWatcher) {
        push_arguments(container, [format!("--spiffe-broker-endpoint={}", broker.endpoint)]);
        push_arguments(container, broker.ids.iter().map(|id| format!("--spiffe-broker-id={id}")));
    }
    if let Some(mtls) = spiffe.mutual_tls() {
        push_arguments(container, peers(spec, mtls, component));
    }
}

/// The flags that name whom a controller accepts. Each one turns mutual TLS on for its kind of traffic.
fn peers(spec: &FluxInstanceSpec, mtls: &MutualTls, component: Component) -> Vec<String> {
    let downloads = [Kustomize, Helm, SourceWatcher];
    let roles: [(&str, bool, &[Component], &[String]); 5] = [
        ("artifact-client", component.serves_artifacts(), &downloads, &mtls.extra_artifact_clients),
        ("artifact-server", downloads.contains(&component), &[Source, SourceWatcher], &mtls.extra_artifact_servers),
        ("event-server", component != Notification, &[Notification], &[]),
        ("notifier", component == Notification, &Component::ALL, &mtls.extra_notifiers),
        ("receiver", component == Notification, &[], &mtls.receivers),
    ];
    let mut flags = Vec::new();
    for (role, _, components, extra) in roles.into_iter().filter(|(_, applies, ..)| *applies) {
        let installed = components.iter().filter(|peer| spec.has(**peer));
        let ids = installed.map(|peer| mtls.component_id_template.replace("{component}", &peer.name()));
        for flag in ids.chain(extra.iter().cloned()).map(|id| format!("--authorized-{role}-spiffe-id={id}")) {
            if !flags.contains(&flag) {
                flags.push(flag);
            }
        }
    }
    flags
}

pub(crate) fn warning(context: Context<'_>) -> Option<Warning> {
    context.spec.spiffe.as_ref()?.mutual_tls().map(|_| Warning {
        kind: WarningKind::NoSpiffeIdentity,
        message: "spec.spiffe.mtls: this operator has no SPIFFE identity, so the controllers refuse it. Its events reach Kubernetes but not Flux's alerts, and Helmfiles cannot download their artifacts".into(),
    })
}
