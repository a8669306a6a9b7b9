//! The real Flux controllers, one local process for each of their pods, on loopback.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::api::{Api, path_of};
use crate::process::{Process, command, free_address};
use crate::{Object, items, json, text};

/// Keeps a pod until its process has ended, as a kubelet would.
const FINALIZER: &str = "test/running";
/// After this a controller is killed, as at the end of a pod's grace period.
const GRACE: Duration = Duration::from_secs(10);
/// Flags that name an address or a path of a real pod.
const REPLACED: [&str; 4] = ["--events-addr", "--storage-path", "--storage-adv-addr", "--enable-leader-election"];

pub struct Controllers {
    programs: PathBuf,
    folder: PathBuf,
    kubeconfig: PathBuf,
    /// Where notification-controller takes events.
    pub events_address: String,
    /// Where it takes webhooks.
    pub receiver_address: String,
    storage_addresses: Mutex<HashMap<String, String>>,
    /// By the pod's UID; `None` once it has ended.
    running: Mutex<HashMap<String, Option<Process>>>,
}

impl Controllers {
    pub fn new(folder: PathBuf, kubeconfig: PathBuf) -> Self {
        Self {
            programs: crate::level("FLUX_CONTROLLERS_DIR"),
            folder,
            kubeconfig,
            events_address: free_address(),
            receiver_address: free_address(),
            storage_addresses: Mutex::default(),
            running: Mutex::default(),
        }
    }

    pub fn stop_all(&self) {
        self.running.lock().unwrap_or_else(PoisonError::into_inner).values_mut().for_each(|process| *process = None);
    }

    pub(crate) fn follow(&self, api: &Api, pod: &Object) {
        let image = text(&pod["spec"]["containers"][0]["image"]);
        let name = image.rsplit('/').next().unwrap().split([':', '@']).next().unwrap();
        if !self.programs.join(name).exists() {
            return;
        }
        let set_finalizers = |finalizers: &[&str]| {
            api.try_patch("kubelet", &path_of(pod), &json!({"metadata": {"finalizers": finalizers}}))
        };
        let mut running = self.running.lock().unwrap();
        if pod.is_terminating() {
            if let Some(Some(mut process)) = running.insert(pod.uid().into(), None) {
                process.signal("TERM");
                let deadline = Instant::now() + GRACE;
                crate::until("a controller to stop", || process.exited().is_some() || Instant::now() > deadline);
            }
            let _ = set_finalizers(&[]);
        } else if !running.contains_key(pod.uid()) && set_finalizers(&[FINALIZER]).is_ok() {
            running.insert(pod.uid().into(), Some(self.start(name, pod)));
        }
    }

    fn start(&self, name: &str, pod: &Object) -> Process {
        let home = self.folder.join(pod.name());
        std::fs::create_dir_all(home.join("data")).unwrap();
        let mut program = command(self.programs.join(name), &home);
        let given = items(&pod["spec"]["containers"][0]["args"]).iter().map(text);
        program.args(given.filter(|argument| !REPLACED.iter().any(|flag| argument.starts_with(flag))));
        program.args([format!("--metrics-addr={}", free_address()), format!("--health-addr={}", free_address())]);
        if name == "source-controller" {
            // A Service would keep the address across restarts, and artifacts' URLs hold it.
            let service = pod.label("app").unwrap_or_default().into();
            let storage = self.storage_addresses.lock().unwrap().entry(service).or_insert_with(free_address).clone();
            program.args([format!("--storage-addr={storage}"), format!("--storage-adv-addr={storage}")]);
            program.arg("--storage-path").arg(home.join("data"));
        } else if name == "notification-controller" {
            program.args([
                format!("--events-addr={}", self.events_address),
                format!("--receiverAddr={}", self.receiver_address),
            ]);
        } else {
            program.arg("--requeue-dependency=1s");
        }
        program.env("KUBECONFIG", &self.kubeconfig).env("RUNTIME_NAMESPACE", pod.namespace()).env("TMPDIR", &home);
        Process::start(&mut program, &self.folder.join(format!("{}.log", pod.label("app").unwrap_or(name))))
    }
}
