//! Where a Job fetches its one artifact and leaves its report. Flux's policies keep tenants from
//! source-controller, and opening that would open every tenant's artifacts.

use std::io::Read;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Path, State};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use flux_operator_cluster::{Error, Patch, Resource};
use flux_operator_manifest::Object;
use flux_operator_manifest::names::{is_dns_label, is_dns_subdomain};
use flux_operator_runtime::Listener;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Semaphore;

use super::job;
use super::options::Context;
use super::source::{self, Artifact};
use crate::api::{Helmfile, HelmfileSpec};
use crate::protocol::{Order, Report};

/// The size limit of a report, which must fit into an annotation of the Job.
const MAX_REPORT: usize = 200 << 10;
const TIMEOUT: Duration = Duration::from_mins(3);
const FETCH_TRIES: u32 = 10;
/// Limits concurrent downloads, so that the source's server is not overloaded.
static DOWNLOADS: Semaphore = Semaphore::const_new(4);
/// A namespace has one artifact on our disk at a time, however slowly its runs read.
static ARTIFACTS: Quota = Quota::of(1);
/// The requests of a namespace that are under way, so that slow ones cannot take every connection.
static REQUESTS: Quota = Quota::of(4);

/// How many of something each namespace may have at once.
struct Quota(usize, Mutex<Vec<String>>);

/// Counts against a namespace's quota until it is dropped.
struct Share(&'static Quota, String);

impl Quota {
    const fn of(limit: usize) -> Self {
        Self(limit, Mutex::new(Vec::new()))
    }

    fn take(&'static self, namespace: &str) -> Result<Share, Refusal> {
        let mut taken = self.1.lock().unwrap_or_else(PoisonError::into_inner);
        if taken.iter().filter(|own| *own == namespace).count() >= self.0 {
            return Err(Refusal(
                StatusCode::SERVICE_UNAVAILABLE,
                "Other runs of the namespace are being served".into(),
            ));
        }
        taken.push(namespace.into());
        Ok(Share(self, namespace.into()))
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut taken = self.0.1.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(index) = taken.iter().position(|own| *own == self.1) {
            taken.swap_remove(index);
        }
    }
}

/// The runner gives up on a 4xx, and tries again after a 5xx.
struct Refusal(StatusCode, String);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, error.to_string())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, self.1).into_response()
    }
}

fn forbidden() -> Refusal {
    Refusal(StatusCode::FORBIDDEN, "This is not the Helmfile's present run".into())
}

pub fn start(listener: Listener, context: Context) {
    let router =
        Router::new().route("/{namespace}/{name}", get(fetch).fallback(take_report)).fallback(async || forbidden());
    listener.serve_router(router.with_state(context), Some(TIMEOUT));
}

async fn take_report(
    State(context): State<Context>,
    Path(names): Path<(String, String)>,
    headers: HeaderMap,
    body: Body,
) -> Result<(), Refusal> {
    let (_, job, _) = admit(&context, &names, &headers).await?;
    let _share = REQUESTS.take(job.namespace())?;
    let body = to_bytes(body, MAX_REPORT).await.ok();
    let report = body.and_then(|body| serde_json::from_slice::<Report>(&body).ok());
    let report =
        report.ok_or(Refusal(StatusCode::BAD_REQUEST, "The run's report is too large, or not valid".into()))?;
    let patch = json!({"metadata": {"uid": job.uid(), "annotations": {job::REPORT: json!(report).to_string()}}});
    context.cluster.collection(job::resource(), job.namespace()).patch(job.name(), Patch::Merge(patch)).await?;
    Ok(())
}

/// The token must be that of the Helmfile's present Job. A secret in the Job itself would not do, as
/// anyone who may view the namespace could read it.
async fn admit(
    context: &Context,
    (namespace, name): &(String, String),
    headers: &HeaderMap,
) -> Result<(Object, Object, Order), Refusal> {
    let token = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let token = token
        .filter(|token| is_dns_label(namespace) && is_dns_subdomain(name) && !token.is_empty())
        .ok_or_else(forbidden)?;
    let helmfile =
        context.cluster.collection(Resource::of::<Helmfile>(), namespace).get(name).await?.ok_or_else(forbidden)?;
    let name = job::name(&helmfile, helmfile["status"]["runs"].as_i64().unwrap_or(0));
    let job = context.cluster.collection(job::resource(), namespace).get(&name).await?.ok_or_else(forbidden)?;
    let order = job::order(&job);
    let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "spec": {"token": token, "audiences": [job::audience(&name)]}});
    let reviews =
        context.cluster.collection(Resource::new("authentication.k8s.io/v1", "TokenReview", "tokenreviews"), "");
    let answer = &reviews.create(&review).await?["status"];
    let is_its_own = answer["authenticated"] == true
        && answer["audiences"] == review["spec"]["audiences"]
        && answer["user"]["username"] == format!("system:serviceaccount:{namespace}:{}", order.account);
    is_its_own.then_some((helmfile, job, order)).ok_or_else(forbidden)
}

/// The address comes from the source, never from the Job, which its tenant could have made.
async fn fetch(
    State(context): State<Context>,
    Path(names): Path<(String, String)>,
    headers: HeaderMap,
) -> Result<Body, Refusal> {
    let (helmfile, _, order) = admit(&context, &names, &headers).await?;
    let _share = REQUESTS.take(helmfile.namespace())?;
    let refuse = |message: String| Refusal(StatusCode::UNPROCESSABLE_ENTITY, message);
    let spec = HelmfileSpec::deserialize(&helmfile["spec"]).map_err(|error| refuse(error.to_string()))?;
    for _ in 0..FETCH_TRIES {
        let source = source::find(&context.cluster, helmfile.namespace(), &spec.source_ref).await?.unwrap_or_default();
        let artifact = Artifact::of(&source).filter(|artifact| artifact.digest == order.digest);
        let artifact = artifact.ok_or_else(|| refuse("The source changed before the run could fetch it".into()))?;
        let lock = ARTIFACTS.take(helmfile.namespace())?;
        let slot = DOWNLOADS.acquire().await;
        match artifact.download(&source, &context).await {
            Ok(Some(file)) => return Ok(stream(file, lock)),
            Ok(None) => drop((slot, lock)),
            Err(error) => return Err(refuse(format!("{}: {error:#}", source.id()))),
        }
        tokio::time::sleep(Duration::from_secs(2)).await;
    }
    Err(refuse(
        "The source's artifact cannot be downloaded; is its controller running, and is the host in its URL reachable? Mutual TLS between Flux's controllers (spec.spiffe.mtls) also refuses the download"
            .into(),
    ))
}

/// A read that fails cuts the body short, which the runner's own check of the digest catches.
fn stream(mut file: std::fs::File, lock: Share) -> Body {
    let chunks = std::iter::from_fn(move || {
        let _held_until_the_body_is_dropped = &lock;
        let mut chunk = vec![0; 64 << 10];
        let count = file.read(&mut chunk).ok().filter(|count| *count > 0)?;
        chunk.truncate(count);
        Some(Ok::<_, std::io::Error>(Bytes::from(chunk)))
    });
    Body::from_stream(futures::stream::iter(chunks))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_reader_holds_up_only_its_own_namespace() {
        let unread = stream(tempfile::tempfile().unwrap(), ARTIFACTS.take("slow").ok().unwrap());
        assert!(ARTIFACTS.take("slow").is_err() && ARTIFACTS.take("other").is_ok());
        drop(unread);
        assert!(ARTIFACTS.take("slow").is_ok());
    }
}
