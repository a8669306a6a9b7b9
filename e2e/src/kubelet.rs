//! A stand-in for the scheduler and the kubelet. It runs no container; it reports what one would do.
//!
//! | A pod with | is |
//! |---|---|
//! | `missing` in its image | in ImagePullBackOff |
//! | the annotation `test/crash` | in CrashLoopBackOff |
//! | the node selector `test/absent` | unschedulable |
//! | the container `detach`, of the chart's hook | run as a process, with its own account's token |
//! | anything else | ready at once |

use std::io::{BufRead, BufReader};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use reqwest::Method;

use crate::api::{Api, path_of};
use crate::controllers::Controllers;
use crate::{Object, Value, items, json, text};

/// Stops when dropped.
pub struct Kubelet(Arc<AtomicBool>);

impl Kubelet {
    /// With `controllers`, Flux's pods get a real process each.
    pub fn start(api: Api, controllers: Option<Arc<Controllers>>) -> Self {
        let stopped = Arc::new(AtomicBool::new(false));
        let flag = stopped.clone();
        std::thread::spawn(move || {
            while !flag.load(Ordering::Relaxed) {
                follow(&api, controllers.as_deref());
                std::thread::sleep(std::time::Duration::from_millis(100));
            }
        });
        Self(stopped)
    }
}

impl Drop for Kubelet {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Returns at the first failure. The next watch starts with every pod again.
fn follow(api: &Api, controllers: Option<&Controllers>) -> Option<()> {
    let events = api.request(Method::GET, "/api/v1/pods?watch=true&resourceVersion=0").send().ok()?;
    for line in BufReader::new(events).lines() {
        let event: Value = serde_json::from_str(&line.ok()?).ok()?;
        let pod = Object(event["object"].clone());
        if pod.kind() != "Pod" || event["type"] == "DELETED" {
            continue;
        }
        if pod["spec"]["containers"][0]["name"] == "detach" {
            start_hook(api, pod);
            continue;
        }
        let (phase, is_ready, state) = fate(&pod);
        if let Some(controllers) = controllers.filter(|_| is_ready) {
            controllers.follow(api, &pod);
        }
        if pod["status"]["containerStatuses"][0]["state"] != state && !pod.is_terminating() {
            match api.try_patch("kubelet", &format!("{}/status", path_of(&pod)), &status(&pod, phase, is_ready, state))
            {
                Ok(_) | Err((404, _)) => {}
                Err(_) => return None,
            }
        }
    }
    Some(())
}

fn start_hook(api: &Api, pod: Object) {
    let (api, path) = (api.clone(), format!("{}/status", path_of(&pod)));
    let running = status(&pod, "Running", true, json!({"running": {}}));
    if pod["status"]["phase"] != "Pending" || api.try_patch("kubelet", &path, &running).is_err() {
        return;
    }
    std::thread::spawn(move || {
        let account = text(&pod["spec"]["serviceAccountName"]);
        let tokens = format!("/api/v1/namespaces/{}/serviceaccounts/{account}/token", pod.namespace());
        let token = api.send(Method::POST, &tokens, "application/json", &json!({"spec": {}})).unwrap();
        let home = tempfile::tempdir().unwrap();
        let mut hook = crate::operator::cli(home.path());
        hook.args(items(&pod["spec"]["containers"][0]["args"]).iter().map(text));
        hook.args(["--kube-server", &api.server, "--kube-insecure-skip-tls-verify", "--kube-token"]);
        let ended = crate::process::output(hook.arg(text(&token["status"]["token"])), "");
        let code = ended.inspect_err(|error| eprintln!("the hook failed: {error}")).map_or(1, |_| 0);
        let phase = if code == 0 { "Succeeded" } else { "Failed" };
        let _ = api.try_patch("kubelet", &path, &status(&pod, phase, false, json!({"terminated": {"exitCode": code}})));
    });
}

fn fate(pod: &Object) -> (&'static str, bool, Value) {
    let image = text(&pod["spec"]["containers"][0]["image"]);
    if !pod["spec"]["nodeSelector"]["test/absent"].is_null() {
        ("Pending", false, json!({"waiting": {}}))
    } else if image.contains("missing") {
        (
            "Pending",
            false,
            json!({"waiting": {"reason": "ImagePullBackOff", "message": format!("Back-off pulling image {image}")}}),
        )
    } else if pod.annotation("test/crash").is_some() {
        (
            "Running",
            false,
            json!({"waiting": {"reason": "CrashLoopBackOff", "message": "back-off restarting failed container"}}),
        )
    } else {
        ("Running", true, json!({"running": {"startedAt": pod["metadata"]["creationTimestamp"]}}))
    }
}

fn status(pod: &Object, phase: &str, is_ready: bool, state: Value) -> Value {
    // In the past, so that minReadySeconds has gone by.
    let since = format!("{:.0}", jiff::Timestamp::now() - jiff::SignedDuration::from_mins(1));
    let mut conditions =
        vec![json!({"type": "Ready", "status": if is_ready { "True" } else { "False" }, "lastTransitionTime": since})];
    if state == json!({"waiting": {}}) {
        conditions.push(json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/1 nodes match the selector"}));
    }
    let container = &pod["spec"]["containers"][0];
    let containers = json!([{"name": container["name"], "image": container["image"], "imageID": "", "ready": is_ready, "restartCount": 0, "state": state}]);
    json!({"status": {"phase": phase, "conditions": conditions, "containerStatuses": containers}})
}
