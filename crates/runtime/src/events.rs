//! Events for Kubernetes and for notification-controller. kube's recorder cannot annotate an
//! event, and repeats the old text when only the message is new.

use std::collections::BTreeMap;
use std::time::Duration;

use flux_operator_cluster::{Cluster, Resource};
use flux_operator_manifest::Object;
use flux_operator_manifest::text::truncate;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::host::hostname;

/// It has room for the events of a thousand objects that change together.
const QUEUE: usize = 2048;
const MAX_KUBERNETES_MESSAGE: usize = 1024;
const MAX_FORWARDED_MESSAGE: usize = 16 << 10;
/// Annotations under this prefix go to alerts as metadata.
const METADATA_PREFIX: &str = "event.toolkit.fluxcd.io/";
const FORWARD_TIMEOUT: Duration = Duration::from_secs(5);
const FORWARD_TRIES: u32 = 5;

/// Whether an event is a warning.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Severity {
    /// Kubernetes shows it as Normal.
    Info,
    /// Kubernetes shows it as a Warning.
    Error,
}

/// Something that has happened to an object.
#[derive(Clone, Debug)]
pub struct Event {
    /// Whether an event is a warning.
    pub severity: Severity,
    /// What has happened, as a stable CamelCase word.
    pub reason: String,
    /// What has happened, for people.
    pub message: String,
    /// The event's annotations, which alerts see as metadata.
    pub metadata: BTreeMap<String, String>,
    /// The URL of notification-controller, for an event that alerts should see.
    pub forward_to: Option<String>,
}

/// Publishes in the background. When a queue is full an event is logged only, so that no receiver
/// can hold up a reconcile.
#[derive(Clone)]
pub struct Events {
    controller: &'static str,
    /// Events wait as JSON text, which is a tenth the size of a parsed tree.
    to_kubernetes: mpsc::Sender<String>,
    to_flux: mpsc::Sender<(String, String)>,
}

impl Events {
    /// Starts the tasks that publish in the name of `controller`.
    pub fn start(cluster: Cluster, controller: &'static str) -> Self {
        let ((to_kubernetes, for_kubernetes), (to_flux, for_flux)) = (mpsc::channel(QUEUE), mpsc::channel(QUEUE));
        tokio::spawn(record(cluster, for_kubernetes));
        tokio::spawn(forward(for_flux));
        Self { controller, to_kubernetes, to_flux }
    }

    /// Logs the event, and queues it for Kubernetes and, if it names one, for notification-controller.
    pub fn publish(&self, about: &Object, event: Event) {
        let Event { severity, reason, message, mut metadata, forward_to } = event;
        match severity {
            Severity::Info => tracing::info!(object = %about.id(), reason, "{message}"),
            Severity::Error => tracing::warn!(object = %about.id(), reason, "{message}"),
        }
        let annotations = about["metadata"]["annotations"].as_object().into_iter().flatten();
        let for_alerts = annotations.filter(|(key, _)| key.starts_with(METADATA_PREFIX));
        metadata.extend(for_alerts.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))));
        let now = Timestamp::now();
        let (time, is_error) = (format!("{now:.0}"), severity == Severity::Error);
        let shared = json!({
            "involvedObject": {
                "apiVersion": about.api_version(), "kind": about.kind(), "namespace": about.namespace(),
                "name": about.name(), "uid": about.uid(), "resourceVersion": about.resource_version(),
            },
            "reason": reason,
            "reportingInstance": hostname(),
        });
        let name = format!(
            "{}.{:x}{:04x}",
            truncate(about.name(), 200).trim_end_matches(['…', '.', '-']),
            now.as_nanosecond(),
            fastrand::u16(..)
        );
        let home = Some(about.namespace()).filter(|namespace| !namespace.is_empty()).unwrap_or("default");
        let recorded = joined(
            &shared,
            json!({
                "apiVersion": "v1",
                "kind": "Event",
                "metadata": {"name": name, "namespace": home, "annotations": metadata},
                "type": if is_error { "Warning" } else { "Normal" },
                "message": truncate(&message, MAX_KUBERNETES_MESSAGE),
                "source": {"component": self.controller},
                "reportingComponent": self.controller,
                "firstTimestamp": time, "lastTimestamp": time, "count": 1,
            }),
        );
        let _ = self.to_kubernetes.try_send(recorded.to_string());
        if let Some(url) = forward_to {
            let forwarded = joined(
                &shared,
                json!({
                    "severity": if is_error { "error" } else { "info" },
                    "message": truncate(&message, MAX_FORWARDED_MESSAGE),
                    "metadata": metadata,
                    "reportingController": self.controller,
                    "timestamp": time,
                }),
            );
            let _ = self.to_flux.try_send((url, forwarded.to_string()));
        }
    }
}

fn joined(shared: &Value, mut own: Value) -> Value {
    flux_operator_manifest::tree::map_at(&mut own, &[]).extend(shared.as_object().cloned().unwrap_or_default());
    own
}

async fn record(cluster: Cluster, mut queue: mpsc::Receiver<String>) {
    while let Some(event) = queue.recv().await {
        let event: Object = serde_json::from_str(&event).unwrap_or_default();
        if let Err(error) =
            cluster.collection(Resource::new("v1", "Event", "events"), event.namespace()).create(&event).await
        {
            tracing::warn!(%error, "cannot record an event");
        }
    }
}

async fn forward(mut queue: mpsc::Receiver<(String, String)>) {
    while let Some((url, event)) = queue.recv().await {
        for pause in (0..FORWARD_TRIES).map(|tries| Duration::from_secs((1 << tries) - 1)) {
            tokio::time::sleep(pause).await;
            match post(&url, &event).await {
                Ok(()) => break,
                Err(error) => tracing::debug!(error = %error.without_url(), "cannot reach notification-controller"),
            }
        }
    }
}

async fn post(url: &str, event: &str) -> Result<(), reqwest::Error> {
    let mut client = reqwest::Client::builder().timeout(FORWARD_TIMEOUT);
    if url.starts_with("http://") {
        // A plain HTTP receiver is inside the cluster, so it needs neither a proxy nor root certificates.
        client = client.no_proxy().tls_certs_only([]);
    }
    let response =
        client.build()?.post(url).header("content-type", "application/json").body(event.to_owned()).send().await?;
    // notification-controller answers 429 to a duplicate event, which is not a failure.
    if response.status() != 429 {
        response.error_for_status()?;
    }
    Ok(())
}
