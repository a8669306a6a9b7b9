//! A stand-in node. The API server asks a pod's node for its log, so this one takes every pod and makes a log up.

use std::path::Path;
use std::time::{Duration, Instant};

use flux_operator_e2e::api::{Api, path_of};
use flux_operator_e2e::forges::tls_front;
use flux_operator_e2e::http::Server;
use flux_operator_e2e::pki::Authority;
use flux_operator_e2e::{Object, Value, json};
use jiff::Timestamp;
use reqwest::Method;

pub const PODS: &str = "/api/v1/pods";
const NAME: &str = "stand-in";
const JSON: &str = "application/json";
const CRASH: [&str; 4] = [
    "INFO  starting",
    "INFO  connecting to postgres://ledger-db.payments:5432/ledger",
    "ERROR migration 0042_add_currency failed: column \"currency\" already exists",
    "FATAL exiting with code 1",
];

pub struct Node {
    api: Api,
    port: u16,
    reported: Option<Instant>,
    _logs: Server,
}

impl Node {
    pub fn start(api: Api, folder: &Path) -> Self {
        let reader = api.clone();
        let logs = Server::start(move |request, reply| {
            let ["", "containerLogs", namespace, name, _] = request.path.split('/').collect::<Vec<_>>()[..] else {
                return reply.send(404, &[], "this stand-in serves only logs");
            };
            let pod = reader.get(&format!("/api/v1/namespaces/{namespace}/pods/{name}")).unwrap_or_default();
            match log(&pod, request.path.contains("previous=true")) {
                Ok(log) => reply.send(200, &[], &log),
                Err(refusal) => reply.send(400, &[], refusal),
            }
        });
        let origin = tls_front(&logs.address, &Authority::new(&folder.join("node")), false);
        api.apply(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": NAME}}));
        Self { api, port: origin.rsplit(':').next().unwrap().parse().unwrap(), reported: None, _logs: logs }
    }

    pub fn pass(&mut self) {
        if self.reported.is_none_or(|at| at.elapsed() > Duration::from_secs(60)) {
            let status = json!({
                "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
                "daemonEndpoints": {"kubeletEndpoint": {"Port": self.port}},
                "conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": format!("{:.0}", Timestamp::now())}],
            });
            self.api.patch("kubelet", &format!("/api/v1/nodes/{NAME}/status"), &json!({"status": status}));
            self.reported = Some(Instant::now());
        }
        for pod in self.api.list(PODS) {
            let path = path_of(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": pod["metadata"]}));
            if pod.is_terminating() {
                let _ = self.api.send(Method::DELETE, &format!("{path}?gracePeriodSeconds=0"), "", &Value::Null);
            } else if pod["spec"]["nodeName"].is_null() {
                let binding = json!({"apiVersion": "v1", "kind": "Binding", "metadata": {"name": pod.name()}, "target": {"name": NAME}});
                let _ = self.api.send(Method::POST, &format!("{path}/binding"), JSON, &binding);
            }
        }
    }
}

/// A running pod has a new line each second.
fn log(pod: &Object, is_previous: bool) -> Result<String, &'static str> {
    let now = Timestamp::now().as_second();
    let line = |second, text: &str| format!("{} {text}\n", Timestamp::from_second(second).unwrap());
    if pod.annotation("test/crash").is_some() {
        return Ok(CRASH.map(|text| line(now - now % 300, text)).concat());
    }
    if pod["status"]["phase"] != "Running" {
        return Err("the container is waiting to start");
    }
    if is_previous {
        return Err("previous terminated container not found");
    }
    let request = |second: i64| {
        let path = ["/", "/api/items", "/healthz", "/api/cart", "/metrics"][(second * 7 % 5) as usize];
        line(second, &format!("INFO  GET {path} status=200 took={}ms simulated=true", 2 + second * 13 % 41))
    };
    Ok((now - now % 300 - 120..=now).map(request).collect())
}
