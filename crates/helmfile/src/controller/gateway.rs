//! Where a Job fetches its one artifact and leaves its report. Flux's policies keep tenants from
//! source-controller, and opening that would open every tenant's artifacts.

use std::collections::BTreeSet;
use std::io::Read;
use std::sync::Mutex;
use std::time::Duration;

use flux_operator_cluster::{Error, Patch, Resource};
use flux_operator_manifest::Object;
use flux_operator_manifest::names::{is_dns_label, is_dns_subdomain};
use flux_operator_runtime::{Body, Listener};
use http_body_util::{BodyExt, Full, Limited, StreamBody};
use hyper::body::{Bytes, Frame, Incoming};
use hyper::header::AUTHORIZATION;
use hyper::{Method, Request, Response, StatusCode};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Semaphore;

use super::source::{self, Artifact};
use super::{Shared, job};
use crate::api::{Helmfile, HelmfileSpec};
use crate::protocol::{Order, Report};

/// It must fit into an annotation.
const MAX_REPORT: usize = 200 << 10;
const TIMEOUT: Duration = Duration::from_mins(3);
const FETCH_TRIES: u32 = 10;
/// Spares the source's server.
static DOWNLOADS: Semaphore = Semaphore::const_new(4);
static SERVED_NAMESPACES: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// A namespace has one artifact on our disk at a time, however slowly its runs read.
struct Turn(String);

impl Turn {
    fn take(namespace: &str) -> Option<Self> {
        SERVED_NAMESPACES.lock().ok()?.insert(namespace.into()).then(|| Self(namespace.into()))
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if let Ok(mut served) = SERVED_NAMESPACES.lock() {
            served.remove(&self.0);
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

pub fn start(listener: Listener, shared: Shared) {
    listener.serve(TIMEOUT, move |request| {
        let shared = shared.clone();
        async move {
            let (status, body) = match answer(&shared, request).await {
                Ok(body) => (StatusCode::OK, body),
                Err(Refusal(status, message)) => (status, Full::from(message).boxed()),
            };
            let mut response = Response::new(body);
            *response.status_mut() = status;
            response
        }
    });
}

async fn answer(shared: &Shared, request: Request<Incoming>) -> Result<Body, Refusal> {
    let token = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let found = admit(shared, request.uri().path(), token.unwrap_or_default()).await?;
    let (helmfile, job, order) =
        found.ok_or(Refusal(StatusCode::FORBIDDEN, "This is not the Helmfile's present run".into()))?;
    if request.method() == Method::GET {
        return fetch(shared, &helmfile, &order).await;
    }
    let body = Limited::new(request.into_body(), MAX_REPORT).collect().await.ok();
    let report = body.and_then(|body| serde_json::from_slice::<Report>(&body.to_bytes()).ok());
    let report =
        report.ok_or(Refusal(StatusCode::BAD_REQUEST, "The run's report is too large, or not valid".into()))?;
    let patch = json!({"metadata": {"uid": job.uid(), "annotations": {job::REPORT: json!(report).to_string()}}});
    shared.cluster.collection(job::resource(), job.namespace()).patch(job.name(), Patch::Merge(patch)).await?;
    Ok(Body::default())
}

/// The path is `/<namespace>/<Helmfile>`, and the token must be that of its present Job. A secret in the
/// Job itself would not do, as anyone who may view the namespace could read it.
async fn admit(shared: &Shared, path: &str, token: &str) -> Result<Option<(Object, Object, Order)>, Error> {
    let names = path.strip_prefix('/').and_then(|rest| rest.split_once('/'));
    let Some((namespace, name)) =
        names.filter(|(namespace, name)| is_dns_label(namespace) && is_dns_subdomain(name) && !token.is_empty())
    else {
        return Ok(None);
    };
    let Some(helmfile) = shared.cluster.collection(Resource::of::<Helmfile>(), namespace).get(name).await? else {
        return Ok(None);
    };
    let name = job::name(&helmfile, helmfile["status"]["runs"].as_i64().unwrap_or(0));
    let Some(job) = shared.cluster.collection(job::resource(), namespace).get(&name).await? else { return Ok(None) };
    let order = job::order(&job);
    let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "spec": {"token": token, "audiences": [job::audience(&name)]}});
    let reviews =
        shared.cluster.collection(Resource::new("authentication.k8s.io/v1", "TokenReview", "tokenreviews"), "");
    let verdict = &reviews.create(&review).await?["status"];
    let is_its_own = verdict["authenticated"] == true
        && verdict["audiences"] == review["spec"]["audiences"]
        && verdict["user"]["username"] == format!("system:serviceaccount:{namespace}:{}", order.account);
    Ok(is_its_own.then_some((helmfile, job, order)))
}

/// The address comes from the source, never from the Job, which its tenant could have made.
async fn fetch(shared: &Shared, helmfile: &Object, order: &Order) -> Result<Body, Refusal> {
    let refuse = |message: String| Refusal(StatusCode::UNPROCESSABLE_ENTITY, message);
    let spec = HelmfileSpec::deserialize(&helmfile["spec"]).map_err(|error| refuse(error.to_string()))?;
    for _ in 0..FETCH_TRIES {
        let source = source::find(&shared.cluster, helmfile.namespace(), &spec.source_ref).await?.unwrap_or_default();
        let artifact = Artifact::of(&source).filter(|artifact| artifact.digest == order.digest);
        let artifact = artifact.ok_or_else(|| refuse("The source changed before the run could fetch it".into()))?;
        let busy = || Refusal(StatusCode::SERVICE_UNAVAILABLE, "Another run of the namespace is fetching".into());
        let turn = Turn::take(helmfile.namespace()).ok_or_else(busy)?;
        let slot = DOWNLOADS.acquire().await;
        match artifact.download(&source, shared.options.source_host.as_deref()).await {
            Ok(Some(file)) => return Ok(stream(file, turn)),
            Ok(None) => drop((slot, turn)),
            Err(error) => return Err(refuse(format!("{}: {error:#}", source.id()))),
        }
        tokio::time::sleep(Duration::from_secs(2)).await;
    }
    Err(refuse(
        "The source's artifact cannot be downloaded; is its controller running, and is the host in its URL reachable?"
            .into(),
    ))
}

/// A read that fails cuts the body short, which the runner's own check of the digest catches.
fn stream(mut file: std::fs::File, turn: Turn) -> Body {
    let chunks = std::iter::from_fn(move || {
        let _held_until_the_body_is_dropped = &turn;
        let mut chunk = vec![0; 64 << 10];
        let count = file.read(&mut chunk).ok().filter(|count| *count > 0)?;
        chunk.truncate(count);
        Some(Ok(Frame::data(Bytes::from(chunk))))
    });
    StreamBody::new(futures::stream::iter(chunks)).boxed()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_reader_holds_up_only_its_own_namespace() {
        let unread = stream(tempfile::tempfile().unwrap(), Turn::take("slow").unwrap());
        assert!(Turn::take("slow").is_none() && Turn::take("other").is_some());
        drop(unread);
        assert!(Turn::take("slow").is_some());
    }
}
