//! Providers of the three clouds, against stand-ins. The incumbent cannot be pointed at those, so it takes no part.

mod breakage;
mod identity;
mod listing;
mod pod;

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Instant;

use flux_operator_e2e::clouds::{Clouds, Fault, POOL_PROVIDER, PullRequest, Repository, Seen, TENANT, has_secret};
use flux_operator_e2e::operator::Operator;

use super::*;

const PROVIDERS: &str = "/apis/fluxcd.controlplane.io/v1/resourcesetinputproviders";
const READY: &str = "True ReconciliationSucceeded";
const FAILED: &str = "False ReconciliationFailed";
const DEVOPS: &str = "https://dev.azure.com/acme/Web%20Shop/_git/app";
const CODECOMMIT: &str = "https://git-codecommit.eu-west-1.amazonaws.com/v1/repos/app";
const ECR: &str = "oci://123456789012.dkr.ecr.eu-west-1.amazonaws.com/shop/charts/app";
const ACR: &str = "oci://shop.azurecr.io/shop/charts/app";
const GAR: &str = "oci://europe-west1-docker.pkg.dev/shop/charts/app";
/// One type of each service.
const SERVICES: [(&str, &str); 5] = [
    ("AWSCodeCommitBranch", CODECOMMIT),
    ("ECRArtifactTag", ECR),
    ("AzureDevOpsBranch", DEVOPS),
    ("ACRArtifactTag", ACR),
    ("GARArtifactTag", GAR),
];
const TAGS: [&str; 3] = ["6.0.4", "1.9.0", "1.10.0"];

/// A cluster with the namespace `shop`, and clouds with the repository `app` and the artifact `shop/charts/app`.
fn start() -> (Lab, Clouds) {
    let lab = Lab::new();
    lab.namespace("shop");
    let clouds = Clouds::start(&lab);
    clouds.edit("app", |app| *app = repository_with_requests_from(1));
    push_tags(&lab, &clouds, "shop/charts/app");
    (lab, clouds)
}

/// Its open requests are, newest first, `first` plus 5, 4 and 0.
fn repository_with_requests_from(first: u32) -> Repository {
    let request = |offset: u32| PullRequest {
        number: first + offset,
        branch: format!("feat/{offset}"),
        labels: if offset == 4 { vec!["deploy", "team a"] } else { vec![] },
        is_closed: (1..4).contains(&offset),
    };
    Repository {
        branches: vec!["main", "release/1", "dev"],
        tags: vec![("1.10.0", true), ("1.9.0", false), ("6.0.4", true)],
        requests: (0..6).rev().map(request).collect(),
        ..Repository::default()
    }
}

/// Gives each of [`TAGS`] an artifact of its own, and returns their digests.
fn push_tags(lab: &Lab, clouds: &Clouds, name: &str) -> [String; 3] {
    [0, 1, 2].map(|index| {
        let folder = lab.path(&format!("artifact-{index}"));
        mini::write(&folder, &[&format!("2.8.{index}")]);
        clouds.registry().push(&folder, &format!("{name}:{}", TAGS[index]))
    })
}

/// An operator that has shown that it uses the proxy.
struct Guarded<'a> {
    lab: &'a Lab,
    clouds: &'a Clouds,
    operator: Operator,
}

impl<'a> Guarded<'a> {
    /// Stops the test unless a forge and a registry with `.test` names are reached through the proxy. No object with
    /// a cloud's host name exists until then.
    fn start(lab: &'a Lab, clouds: &'a Clouds, flags: &[&str], environment: &[(&'static str, String)]) -> Self {
        assert!(lab.api.list(PROVIDERS).is_empty() && lab.api.get(api::INSTANCE).is_none());
        let (operator, since) =
            (lab.operator_with(flags, &[environment, &clouds.environment()].concat()), Instant::now());
        secret(lab, NAMESPACE, "probe", json!({"username": "probe", "password": "probe"}));
        let forge =
            spec("AzureDevOpsBranch", "https://forge.other.test/a/b/_git/c", json!({"secretRef": {"name": "probe"}}));
        let registry = spec("OCIArtifactTag", "oci://registry.other.test/a", json!({}));
        for (name, spec) in [("forge", forge), ("registry", registry)] {
            let said = Provider::new(lab, NAMESPACE, name, &spec).says(&[]);
            let is_proxied = clouds.seen(since).iter().any(|seen| seen.host == format!("{name}.other.test"));
            assert!(is_proxied, "the operator does not use the proxy for a {name}: {said}");
        }
        delete_providers(lab);
        Self { lab, clouds, operator }
    }

    /// Checks that no request was malformed and that no secret shows, and removes the providers.
    fn finish(self) {
        assert_eq!(self.clouds.complaints(), [""; 0]);
        let objects = [PROVIDERS, "/api/v1/events", "/apis/fluxcd.controlplane.io/v1/fluxinstances"];
        let objects = objects.iter().flat_map(|path| self.lab.api.list(path)).map(|object| object.0.to_string());
        for shown in objects.chain([self.operator.log(), self.operator.metrics()]) {
            assert_eq!(shown.lines().find(|line| has_secret(line)), None);
        }
        delete_providers(self.lab);
    }
}

fn delete_providers(lab: &Lab) {
    lab.api.list(PROVIDERS).iter().for_each(|provider| lab.api.delete(&api::path_of(provider)));
    until("the providers to go", || lab.api.list(PROVIDERS).is_empty());
}

fn spec(kind: &str, url: &str, more: Value) -> Value {
    merged(json!({"type": kind, "url": url}), &more)
}

fn as_account(name: &str) -> Value {
    json!({"serviceAccountName": name})
}

/// A ServiceAccount with these annotations and no others.
fn account(lab: &Lab, namespace: &str, name: &str, annotations: Value) {
    let metadata = json!({"name": name, "namespace": namespace, "annotations": annotations});
    lab.api.apply(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}));
}

/// The annotations that give an account this role in each cloud.
fn role(name: &str) -> Value {
    json!({
        "eks.amazonaws.com/role-arn": format!("arn:aws:iam::123456789012:role/{name}"),
        "azure.workload.identity/client-id": name,
        "azure.workload.identity/tenant-id": TENANT,
        "gcp.auth.fluxcd.io/workload-identity-provider": POOL_PROVIDER,
        "iam.gke.io/gcp-service-account": format!("{name}@shop.iam.gserviceaccount.com"),
    })
}

/// A provider with a name of its own.
fn provider<'a>(lab: &'a Lab, namespace: &str, spec: &Value) -> Provider<'a> {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let name = format!("{}-{}", text(&spec["type"]).to_lowercase(), COUNT.fetch_add(1, Ordering::Relaxed));
    Provider::new(lab, namespace, &name, spec)
}

/// Asks for a listing that must succeed, and gives the requests that the clouds saw meanwhile.
#[track_caller]
fn listed(clouds: &Clouds, provider: &Provider) -> Vec<Seen> {
    let since = Instant::now();
    assert_mentions(&provider.reconcile(), &[READY]);
    clouds.seen(since)
}

/// The request for the first page of a fresh listing.
#[track_caller]
fn first_page(clouds: &Clouds, provider: &Provider) -> Seen {
    listed(clouds, provider).into_iter().find(|seen| seen.step.starts_with("list")).expect("a fresh listing")
}

fn sign_ins(seen: &[Seen]) -> Vec<&Seen> {
    seen.iter().filter(|seen| seen.step.starts_with("sign-in")).collect()
}
