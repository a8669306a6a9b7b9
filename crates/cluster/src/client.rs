//! Making one request.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use flux_operator_manifest::text::truncate;
use http::Method;
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER};
use kube::client::Body;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use tokio::sync::Notify;

use crate::{Error, Fence, Identity, Resource};

/// A request that accepts this gets its answer as text.
pub(crate) const ANY_TYPE: &str = "*/*";
const TRIES: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// A connection to one API server. Clones share it.
#[derive(Clone)]
pub struct Cluster {
    pub(crate) client: kube::Client,
    discovered: Arc<Mutex<Discovered>>,
    pub(crate) manager: &'static str,
    timeout: Duration,
    tries: u32,
    fence: Option<Fence>,
    is_impersonating: bool,
    /// Told of each request that is refused for lack of a right.
    pub(crate) refusals: Arc<Notify>,
}

/// The answers of discovery that are remembered.
#[derive(Default)]
pub(crate) struct Discovered {
    /// By API version.
    pub resources: HashMap<String, Vec<Served>>,
    /// By group and kind: the preferred version, and when it was asked for.
    pub preferred: HashMap<(String, String), (Resource, Instant)>,
}

/// A resource, and whether its objects live in namespaces.
pub(crate) type Served = (Resource, bool);

pub(crate) struct Request {
    pub method: Method,
    pub url: String,
    pub accept: &'static str,
    pub content_type: &'static str,
    pub body: Vec<u8>,
    /// Whether sending it twice has the effect of sending it once.
    pub is_idempotent: bool,
}

impl Request {
    pub fn new(method: Method, url: String) -> Self {
        Self {
            method,
            url,
            accept: "application/json",
            content_type: "application/json",
            body: Vec::new(),
            is_idempotent: true,
        }
    }
}

impl Cluster {
    pub(crate) fn new(client: kube::Client, timeout: Duration, is_impersonating: bool) -> Self {
        Self {
            is_impersonating,
            client,
            discovered: Arc::default(),
            manager: crate::FIELD_MANAGER,
            timeout,
            tries: TRIES,
            fence: None,
            refusals: Arc::default(),
        }
    }

    /// A client whose writes are recorded under another name than the operator's.
    pub fn writing_as(&self, manager: &'static str) -> Self {
        Self { manager, ..self.clone() }
    }

    /// The field manager under which this client's writes are recorded.
    pub fn manager(&self) -> &'static str {
        self.manager
    }

    /// A client whose requests and watches have only the rights of `identity`. It shares this one's
    /// connections and discovery. It fails if this client impersonates already, because the API
    /// server would add the groups of both identities together.
    pub fn impersonating(&self, identity: &Identity) -> Result<Self, Error> {
        if self.is_impersonating {
            return Err(Error::Config("a connection that impersonates one user cannot impersonate another".into()));
        }
        let (inner, headers) = (self.client.clone(), identity.headers.clone());
        let service = tower::service_fn(move |mut request: http::Request<Body>| {
            request.headers_mut().extend(headers.clone());
            let inner = inner.clone();
            async move { inner.send(request).await }
        });
        let client = kube::Client::new(service, "default");
        Ok(Self { client, is_impersonating: true, refusals: Arc::default(), ..self.clone() })
    }

    /// Returns once a request or a watch of this identity has been refused with 403 since the last call returned.
    pub async fn refused(&self) {
        self.refusals.notified().await;
    }

    /// Asks about this client's own rights, and returns the answer's status. `kind` is `SelfSubjectAccessReview` or
    /// `SelfSubjectRulesReview`.
    pub async fn review(&self, kind: &str, spec: Value) -> Result<Value, Error> {
        let resource = Resource::new("authorization.k8s.io/v1", kind, &format!("{}s", kind.to_lowercase()));
        let review = serde_json::json!({"apiVersion": resource.api_version(), "kind": kind, "spec": spec});
        Ok(self.collection(resource, "").create(&review).await?["status"].take())
    }

    pub(crate) fn discovered(&self) -> MutexGuard<'_, Discovered> {
        self.discovered.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The namespace of the kubeconfig's context, or of the pod.
    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    /// A client that writes only while the fence is open.
    pub fn behind(&self, fence: Fence) -> Self {
        Self { fence: Some(fence), ..self.clone() }
    }

    /// A client that tries each request once, for a caller that does its own retries.
    pub fn trying_once(&self, timeout: Duration) -> Self {
        Self { tries: 1, timeout, ..self.clone() }
    }

    /// The answer of `/version`.
    pub async fn server_version(&self) -> Result<Value, Error> {
        self.call(&Request::new(Method::GET, "/version".into())).await
    }

    /// Sends a request, and repeats it after a transient failure where that is safe.
    pub(crate) async fn call(&self, request: &Request) -> Result<Value, Error> {
        let (mut pause, mut tries_left) = (FIRST_PAUSE, self.tries);
        loop {
            if request.method != Method::GET && self.fence.as_ref().is_some_and(|fence| !fence.is_open()) {
                return Err(Error::Fenced);
            }
            if request.method != Method::GET && request.url.contains("/customresourcedefinitions") {
                self.discovered().preferred.clear();
            }
            let late = |_| Err(Error::Unreachable(format!("none within {:?}", self.timeout)));
            let result =
                tokio::time::timeout(self.timeout, self.try_once(request, &mut pause)).await.unwrap_or_else(late);
            tries_left -= 1;
            // A request that timed out may still have been carried out. One that got a 429 was not.
            let may_repeat = |error: &Error| error.has_code(429) || (error.is_transient() && request.is_idempotent);
            if tries_left == 0 || !result.as_ref().is_err_and(may_repeat) {
                return result;
            }
            tokio::time::sleep(pause.min(LONGEST_PAUSE)).await;
            pause = pause.saturating_mul(2);
        }
    }

    async fn try_once(&self, request: &Request, pause: &mut Duration) -> Result<Value, Error> {
        let built = http::Request::builder()
            .method(&request.method)
            .uri(&request.url)
            .header(ACCEPT, request.accept)
            .header(CONTENT_TYPE, request.content_type)
            .body(Body::from(request.body.clone()))
            .map_err(|_| Error::BadName(request.url.clone()))?;
        let (head, body) = self.client.send(built).await.map_err(|error| Error::unreachable(&error))?.into_parts();
        let body = body.collect_bytes().await.map_err(|error| Error::unreachable(&error))?;
        if head.status.is_success() && request.accept == ANY_TYPE {
            return Ok(String::from_utf8_lossy(&body).into());
        }
        if head.status.is_success() {
            return serde_json::from_slice(&body).map_err(|_| Error::Unreachable("it is not JSON".into()));
        }
        if let Some(seconds) = head.headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok()) {
            *pause = Duration::from_secs(seconds);
        }
        let status: Value = serde_json::from_slice(&body).unwrap_or_default();
        // Only a 404 that names an object says that the object is not there.
        if head.status == 404 && !status["details"]["name"].is_string() {
            self.discovered().preferred.clear();
            return Err(Error::NotServed(request.url.split('?').next().unwrap_or_default().into()));
        }
        if head.status == 403 {
            self.refusals.notify_one();
        }
        let message = status["message"].as_str().map_or_else(|| head.status.to_string(), shorten);
        Err(Error::Refused { code: head.status.as_u16(), message })
    }
}

/// A refusal may quote a whole spec, and give its reason only after that.
fn shorten(message: &str) -> String {
    let end = message.floor_char_boundary(message.len().saturating_sub(400));
    if message.len() <= 2000 { message.into() } else { truncate(message, 1600) + &message[end..] }
}

/// Text as one part of a path, or as a query's value.
pub fn escape(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// `/api/v1` or `/apis/<group>/<version>`.
pub(crate) fn api_root(group: &str, version: &str) -> String {
    match group {
        "" => format!("/api/{}", escape(version)),
        group => format!("/apis/{}/{}", escape(group), escape(version)),
    }
}
