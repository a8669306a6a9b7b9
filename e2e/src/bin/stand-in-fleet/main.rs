//! Plays Flux's controllers and a node for `hack/demo --ui`: `stand-in-fleet DIR`, where DIR is that of a
//! `hack/control-plane`. Pods also need `stand-in-kubelet`.

mod controllers;
mod node;
mod outcome;

use std::io::{BufRead, BufReader};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Duration;

use flux_operator_e2e::api::Api;
use reqwest::Method;

fn main() {
    let folder = std::env::args_os().nth(1).expect("usage: stand-in-fleet DIR");
    let (api, (wake, woken)) = (Api::open(folder.as_ref()), sync_channel(1));
    for path in controllers::WATCHED.into_iter().chain(["/apis/apps/v1/deployments", node::PODS]) {
        let (api, wake) = (api.clone(), wake.clone());
        std::thread::spawn(move || watch(&api, path, &wake));
    }
    let (mut node, mut controllers) =
        (node::Node::start(api.clone(), folder.as_ref()), controllers::Controllers::new(api));
    loop {
        node.pass();
        controllers.pass();
        std::thread::sleep(Duration::from_millis(100));
        let _ = woken.recv_timeout(Duration::from_secs(10));
    }
}

/// It tries for ever, because Flux's kinds are served only once the operator has installed them.
fn watch(api: &Api, path: &str, wake: &SyncSender<()>) {
    loop {
        let events = api.request(Method::GET, &format!("{path}?watch=true&resourceVersion=0")).send();
        for events in events.into_iter().filter(|events| events.status().is_success()) {
            BufReader::new(events).lines().map_while(Result::ok).for_each(|_| _ = wake.try_send(()));
        }
        std::thread::sleep(Duration::from_millis(500));
    }
}
