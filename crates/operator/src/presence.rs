//! Whether an operator runs in a namespace. A status stays as it is when its operator goes.

use flux_operator_cluster::{Cluster, Error, Resource, Selector};
use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_render::workload::{Image, manager};
use jiff::Timestamp;

const NAME: &str = "flux-operator";
/// How far the caller's clock may be from that of an operator whose pod is available, in seconds.
const CLOCK_SKEW: i64 = 300;

/// The operator's own Deployments, by their label or their image.
pub(crate) async fn deployments(cluster: &Cluster, namespace: &str) -> Result<Vec<Object>, Error> {
    let mut all = cluster.collection(Resource::deployments(), namespace).list(&Selector::default()).await?;
    all.retain(|one| one.label("app.kubernetes.io/name") == Some(NAME) || Image::of(one).name() == NAME);
    Ok(all)
}

/// Whether it is certain that no operator runs. It is false if the Lease or the Deployments cannot be read.
pub async fn is_absent(cluster: &Cluster, namespace: &str) -> bool {
    let lease = cluster.find(&ObjectId::new("coordination.k8s.io", "Lease", namespace, NAME)).await;
    match (lease, deployments(cluster, namespace).await) {
        (Ok(lease), Ok(deployments)) => shows_absence(lease.as_ref(), &deployments, Timestamp::now()),
        _ => false,
    }
}

fn shows_absence(lease: Option<&Object>, deployments: &[Object], now: Timestamp) -> bool {
    let available = deployments.iter().find(|one| one["status"]["availableReplicas"].as_i64() > Some(0));
    let takes_no_lease = available.and_then(manager).is_some_and(|container| {
        items(&container["args"]).iter().any(|argument| argument == "--enable-leader-election=false")
    });
    let Some(lease) = lease.filter(|_| !takes_no_lease).map(|lease| &lease["spec"]) else {
        return available.is_none() && !deployments.is_empty();
    };
    let allowed =
        lease["leaseDurationSeconds"].as_i64().unwrap_or(0).saturating_add(available.map_or(0, |_| CLOCK_SKEW));
    let has_lapsed = text(&lease["renewTime"]).parse().is_ok_and(|then| now.duration_since(then).as_secs() > allowed);
    text(&lease["holderIdentity"]).is_empty() || has_lapsed
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_lease_decides_and_without_one_the_deployment() {
        let lease = |holder: &str| {
            Some(Object(
                json!({"spec": {"holderIdentity": holder, "leaseDurationSeconds": 35, "renewTime": "1970-01-01T00:00:00Z"}}),
            ))
        };
        let deployment = |available: u8, argument: &str| {
            let pod = json!({"containers": [{"args": [argument]}]});
            vec![Object(json!({"spec": {"template": {"spec": pod}}, "status": {"availableReplicas": available}}))]
        };
        for (row, (lease, deployments, age, expected)) in [
            (lease("a"), vec![], 30, false),
            (lease("a"), vec![], 40, true),
            (lease("a"), deployment(1, ""), 40, false),
            (lease("a"), deployment(1, ""), 400, true),
            (lease(""), deployment(1, ""), 0, true),
            (lease(""), deployment(1, "--enable-leader-election=false"), 0, false),
            (None, deployment(0, ""), 0, true),
            (None, vec![], 0, false),
        ]
        .into_iter()
        .enumerate()
        {
            assert_eq!(
                shows_absence(lease.as_ref(), &deployments, Timestamp::from_second(age).unwrap()),
                expected,
                "row {row}"
            );
        }
    }
}
