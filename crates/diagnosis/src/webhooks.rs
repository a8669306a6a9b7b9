//! An admission webhook that does not answer.

use flux_operator_manifest::ObjectId;

use crate::commands::{kubectl, reconcile};
use crate::failure::Failure;
use crate::finding::Finding;
use crate::inquiry::{Inquiry, Lookup};
use crate::workloads;

/// `None` if the failure does not name a webhook's Service.
pub fn explain(inquiry: &Inquiry<'_>, refused: &ObjectId, failure: &Failure) -> Option<Finding> {
    let webhook = failure.between("failed calling webhook \"", "\"")?;
    let (name, namespace) = failure.between("https://", ".svc")?.split_once('.')?;
    let service = ObjectId::new("", "Service", namespace, name);
    let finding = |cause: &ObjectId, problem: &str, fix: &str| {
        Finding::new(
            cause,
            "WebhookUnavailable",
            format!("The admission webhook {webhook} does not answer. {problem}"),
            fix,
        )
    };
    let found = match inquiry.get(&service) {
        Lookup::Found(node) => node,
        Lookup::Missing => {
            let fix = "Install the webhook's server, or delete its webhook configuration. Then:";
            return Some(
                failure.prove(finding(&service, "Its Service does not exist.", fix)).command(reconcile(refused)),
            );
        }
        Lookup::Hidden => {
            return Some(failure.prove(finding(&service, "I cannot see its Service.", "Ask its owner to fix it.")));
        }
    };
    let selector = &found.object()["spec"]["selector"];
    let mut servers = workloads::KINDS[..3].iter().flat_map(|(group, kind)| inquiry.list(group, kind, namespace));
    let server = servers.find(|node| {
        let labels = &node.object()["spec"]["template"]["metadata"]["labels"];
        selector.as_object().is_some_and(|all| !all.is_empty() && all.iter().all(|(key, value)| labels[key] == *value))
    });
    let found = match server.map(|node| (node, workloads::trouble(inquiry, node, true))) {
        Some((_, Some(trouble))) => Finding {
            message: format!("{} So the admission webhook {webhook} does not answer.", trouble.message),
            ..trouble
        },
        Some((node, None)) if node.object()["spec"]["replicas"] == 0 => finding(
            &node.id,
            "Its server is scaled to zero.",
            "Scale it up:",
        )
        .command(kubectl("scale", &node.id, "--replicas=1")),
        Some((node, None)) => finding(
            &node.id,
            "Its pods are ready now.",
            "Try again. If that fails, check the webhook's certificate and the network policies.",
        ),
        None => finding(
            &service,
            "I find no workload behind its Service.",
            "Install the webhook's server, or delete its webhook configuration.",
        ),
    };
    Some(failure.prove(found).command(reconcile(refused)))
}
