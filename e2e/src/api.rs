//! The tests' own view of the API server. It shares no code with the operator's client.

use std::path::Path;

use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder};

use crate::{NAMESPACE, Object, Value, items, json, text};

pub const INSTANCE: &str = "/apis/fluxcd.controlplane.io/v1/namespaces/flux-system/fluxinstances/flux";
pub const REPORT: &str = "/apis/fluxcd.controlplane.io/v1/namespaces/flux-system/fluxreports/flux";
pub const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
pub const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/flux-system/deployments";
pub const PODS: &str = "/api/v1/namespaces/flux-system/pods";
pub const REPLICA_SETS: &str = "/apis/apps/v1/namespaces/flux-system/replicasets";
pub const ROOT: &str = "/apis/kustomize.toolkit.fluxcd.io/v1/namespaces/flux-system/kustomizations/flux-system";
pub const ROOT_SOURCE: &str = "/apis/source.toolkit.fluxcd.io/v1/namespaces/flux-system/gitrepositories/flux-system";

pub fn deployment(name: &str) -> String {
    format!("{DEPLOYMENTS}/{name}")
}

pub fn crd(name: &str) -> String {
    format!("{CRDS}/{name}")
}

/// The path of an object in Flux's namespace.
pub fn namespaced(api_version: &str, plural: &str, name: &str) -> String {
    let root = if api_version.contains('/') { "apis" } else { "api" };
    format!("/{root}/{api_version}/namespaces/{NAMESPACE}/{plural}/{name}").trim_end_matches('/').into()
}

/// The path of an object whose plural follows the usual rule.
pub fn path_of(object: &Value) -> String {
    let object = Object(object.clone());
    let kind = object.kind().to_lowercase();
    let plural = kind.strip_suffix('y').map_or(format!("{kind}s"), |stem| format!("{stem}ies"));
    let root = if object.group().is_empty() { "api" } else { "apis" };
    let namespace =
        if object.namespace().is_empty() { String::new() } else { format!("namespaces/{}/", object.namespace()) };
    format!("/{root}/{}/{namespace}{plural}/{}", object.api_version(), object.name())
}

#[derive(Clone)]
pub struct Api {
    pub server: String,
    pub token: String,
    http: Client,
}

impl Api {
    /// For the folder of a running `hack/control-plane`.
    pub fn open(folder: &Path) -> Self {
        let address = std::fs::read_to_string(folder.join("server")).unwrap();
        let (server, token) = address.trim().split_once(' ').unwrap();
        let authority = reqwest::Certificate::from_pem(&std::fs::read(folder.join("ca.crt")).unwrap()).unwrap();
        let http = Client::builder().no_proxy().tls_certs_only([authority]).timeout(None).build().unwrap();
        Self { server: server.into(), token: token.into(), http }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.server)).bearer_auth(&self.token)
    }

    /// The answer, or the status code and message of a refusal. No answer at all is code 0.
    pub fn send(&self, method: Method, path: &str, content_type: &str, body: &Value) -> Result<Object, (u16, String)> {
        let mut request = self.request(method, path).header("content-type", content_type);
        if !body.is_null() {
            request = request.body(body.to_string());
        }
        let response = request.send().map_err(|error| (0, error.to_string()))?;
        let status = response.status();
        let answer: Value = serde_json::from_reader(std::io::BufReader::new(response)).unwrap_or_default();
        if status.is_success() { Ok(Object(answer)) } else { Err((status.as_u16(), text(&answer["message"]).into())) }
    }

    /// Rides out a restart of the API server.
    #[track_caller]
    pub fn get(&self, path: &str) -> Option<Object> {
        crate::eventually(&format!("an answer to GET {path}"), || {
            match self.send(Method::GET, path, "", &Value::Null) {
                Err((404, _)) => Some(None),
                other => other.ok().map(Some),
            }
        })
    }

    #[track_caller]
    pub fn must_get(&self, path: &str) -> Object {
        self.get(path).unwrap_or_else(|| panic!("{path} does not exist"))
    }

    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<Object> {
        self.get(path).map(|list| items(&list["items"]).iter().cloned().map(Object).collect()).unwrap_or_default()
    }

    pub fn names(&self, path: &str) -> Vec<String> {
        self.list(path).iter().map(|object| object.name().into()).collect()
    }

    pub fn try_apply(&self, manager: &str, object: &Value) -> Result<Object, (u16, String)> {
        let path = format!("{}?fieldManager={manager}&force=true", path_of(object));
        self.send(Method::PATCH, &path, "application/apply-patch+yaml", object)
    }

    /// A server-side apply by the manager `user`.
    #[track_caller]
    pub fn apply(&self, object: &Value) -> Object {
        self.try_apply("user", object).unwrap()
    }

    pub fn try_patch(&self, manager: &str, path: &str, patch: &Value) -> Result<Object, (u16, String)> {
        self.send(Method::PATCH, &format!("{path}?fieldManager={manager}"), "application/merge-patch+json", patch)
    }

    #[track_caller]
    pub fn patch(&self, manager: &str, path: &str, patch: &Value) -> Object {
        self.try_patch(manager, path, patch).unwrap()
    }

    #[track_caller]
    pub fn set_finalizers(&self, path: &str, finalizers: &[&str]) {
        self.patch("test", path, &json!({"metadata": {"finalizers": finalizers}}));
    }

    #[track_caller]
    pub fn delete(&self, path: &str) {
        self.send(Method::DELETE, path, "", &Value::Null).unwrap();
    }

    #[track_caller]
    pub fn wait_for(&self, path: &str, check: impl Fn(&Object) -> bool) -> Object {
        crate::eventually(&format!("{path} to be as expected"), || self.get(path).filter(&check))
    }

    #[track_caller]
    pub fn wait_gone(&self, path: &str) {
        crate::until(&format!("{path} to go"), || self.get(path).is_none());
    }
}
