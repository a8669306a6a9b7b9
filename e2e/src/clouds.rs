//! Stand-ins for AWS, Azure and Google Cloud, under the clouds' own host names.
//!
//! The operator reaches them through a proxy that ends TLS itself, and reaches their metadata services on loopback.
//! They refuse whatever the published descriptions do not allow, and keep a list of those complaints.

mod acr;
mod aws;
mod azure;
mod codecommit;
mod devops;
mod faults;
mod google;
mod ledger;
mod registries;
mod repository;
mod sigv4;
mod tunnel;
mod wire;

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Instant;

pub use aws::{CONTAINER_TOKEN, USER_KEY};
pub use azure::{CLIENT_SECRET, TENANT};
pub use devops::PERSONAL_TOKEN;
pub use faults::Fault;
pub use google::POOL_PROVIDER;
pub use ledger::has_secret;
pub use repository::{PullRequest, Repository, hash};

use self::ledger::Ledger;
use self::wire::{Answer, Call, Outcome};
use crate::Lab;
use crate::pki::Authority;
use crate::registry::Registry;

/// Hosts of no cloud. They answer 404, and complain of any secret.
const STRANGERS: [&str; 2] = ["other.test", "*.other.test"];

/// A request that a stand-in has answered.
#[derive(Clone, Debug)]
pub struct Seen {
    pub host: String,
    /// The same on each listing. It starts with `sign-in` where a cloud gave out credentials.
    pub step: String,
    /// The account or the credential that it all began with; the host, if the request had none.
    pub who: String,
    /// What the cloud took the caller for.
    pub role: String,
    pub fault: Option<Fault>,
    pub at: Instant,
}

struct World {
    ledger: Ledger,
    google: google::Google,
    registry: Registry,
    upstream: reqwest::blocking::Client,
    repositories: Mutex<BTreeMap<String, Repository>>,
    /// By who asks, and for which step. The flag says whether it strikes just once.
    faults: Mutex<BTreeMap<(String, String), (Fault, bool)>>,
    seen: Mutex<Vec<Seen>>,
    complaints: Mutex<Vec<String>>,
}

pub struct Clouds {
    world: Arc<World>,
    authority: Authority,
    proxy: tunnel::Listener,
    metadata: tunnel::Listener,
}

impl Clouds {
    pub fn start(lab: &Lab) -> Self {
        let world = Arc::new(World {
            ledger: Ledger::new(lab.api.clone()),
            google: Default::default(),
            registry: Registry::start(),
            upstream: crate::http::client(),
            repositories: Default::default(),
            faults: Default::default(),
            seen: Default::default(),
            complaints: Default::default(),
        });
        let hosts = [&aws::hosts()[..], &azure::HOSTS, &devops::HOSTS, &google::HOSTS, &registries::HOSTS, &STRANGERS];
        let authority = Authority::new(&lab.path("clouds"));
        authority.issue("clouds", &[&format!("subjectAltName=DNS:{}", hosts.concat().join(",DNS:"))]);
        let (for_proxy, for_metadata) = (world.clone(), world.clone());
        Self {
            proxy: tunnel::proxy(&authority, move |call| for_proxy.settle(call, for_proxy.route(call))),
            metadata: tunnel::plain(move |call| for_metadata.settle(call, for_metadata.metadata(call))),
            world,
            authority,
        }
    }

    /// What an operator needs so that it reaches the stand-ins, and tries no real address.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        vec![
            ("HTTPS_PROXY", format!("http://{}", self.proxy.address)),
            // Not 127.0.0.1: the metadata services must be reached directly whatever this says.
            ("NO_PROXY", "localhost".into()),
            ("SSL_CERT_FILE", self.authority.path("ca.crt").display().to_string()),
            ("AWS_EC2_METADATA_SERVICE_ENDPOINT", self.metadata_url()),
            ("AZURE_POD_IDENTITY_AUTHORITY_HOST", self.metadata_url()),
            ("GCE_METADATA_HOST", self.metadata.address.clone()),
        ]
    }

    pub fn metadata_url(&self) -> String {
        format!("http://{}", self.metadata.address)
    }

    /// The real registry behind those of all three clouds.
    pub fn registry(&self) -> &Registry {
        &self.world.registry
    }

    /// Changes or creates a repository, which both Azure DevOps and CodeCommit serve.
    pub fn edit(&self, name: &str, change: impl FnOnce(&mut Repository)) {
        change(self.world.repositories.lock().unwrap().entry(name.into()).or_default());
    }

    /// How long the credentials last that are given out from now on.
    pub fn set_lifetime(&self, seconds: i64) {
        self.world.ledger.lifetime.store(seconds, SeqCst);
    }

    /// Whether the metadata server tells of a GKE cluster.
    pub fn set_on_gke(&self, is_on_gke: bool) {
        self.world.google.is_on_gke.store(is_on_gke, SeqCst);
    }

    /// The key id, the secret key and the token of an AWS session.
    pub fn aws_session(&self, who: &str) -> [String; 3] {
        aws::session(&self.world.ledger, who, "")
    }

    /// The key file of a Google service account. Call it once.
    pub fn google_key_file(&self) -> crate::Value {
        self.world.google.key_file(&self.authority)
    }

    /// Spoils the answers to requests like this one, until [`Self::mend`].
    pub fn spoil(&self, like: &Seen, fault: Fault) {
        self.world.faults.lock().unwrap().insert((like.who.clone(), like.step.clone()), (fault, false));
    }

    pub fn spoil_once(&self, like: &Seen, fault: Fault) {
        self.world.faults.lock().unwrap().insert((like.who.clone(), like.step.clone()), (fault, true));
    }

    pub fn mend(&self, like: &Seen) {
        self.world.faults.lock().unwrap().remove(&(like.who.clone(), like.step.clone()));
    }

    /// The requests that have been answered since a time, oldest first.
    pub fn seen(&self, since: Instant) -> Vec<Seen> {
        self.world.seen.lock().unwrap().iter().filter(|seen| seen.at >= since).cloned().collect()
    }

    /// The requests that a real cloud would have refused, and why.
    pub fn complaints(&self) -> Vec<String> {
        self.world.complaints.lock().unwrap().clone()
    }
}

impl Drop for Clouds {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.complaints().iter().take(10).for_each(|complaint| eprintln!("a stand-in complains: {complaint}"));
        }
    }
}

impl World {
    fn route(&self, call: &Call) -> Outcome {
        let (ledger, host) = (&self.ledger, call.host.as_str());
        match aws::endpoint(host) {
            Some(("sts", _)) => aws::assume_role(ledger, call),
            Some(("ecr" | "ecr-public", _)) => aws::registry_login(ledger, call),
            Some(("git", _)) => codecommit::refs(ledger, &self.repositories.lock().unwrap(), call),
            Some(_) => codecommit::api(ledger, &self.repositories.lock().unwrap(), call),
            None if azure::HOSTS.contains(&host) => azure::entra(ledger, call),
            None if devops::HOSTS.contains(&host) => devops::api(ledger, &mut self.repositories.lock().unwrap(), call),
            None if google::HOSTS.contains(&host) => self.google.api(ledger, call),
            None if host.ends_with(".test") && call.secrets().is_empty() => Ok(Answer::text(404, "").step("stranger")),
            None if host.ends_with(".test") => Err("a secret went to a host of no cloud".into()),
            None if call.path == "/oauth2/exchange" => acr::exchange(ledger, call),
            None => registries::serve(ledger, &self.upstream, &self.registry.direct, call),
        }
    }

    fn metadata(&self, call: &Call) -> Outcome {
        match call.path.split('/').nth(1) {
            Some("latest" | "v1") => aws::metadata(&self.ledger, call),
            Some("metadata") => azure::metadata(&self.ledger, call),
            Some("computeMetadata") => self.google.metadata(&self.ledger, call),
            _ => Err("no metadata service has this path".into()),
        }
    }

    /// Records a request, and spoils its answer if that was asked for.
    fn settle(&self, call: &Call, outcome: Outcome) -> Answer {
        let answer = outcome.unwrap_or_else(|why| {
            self.complaints.lock().unwrap().push(format!("{} {}{}: {why}", call.method, call.host, call.target));
            Answer::text(400, "the stand-in refuses this").step("refused")
        });
        let who = if answer.who.is_empty() { call.host.clone() } else { answer.who.clone() };
        let key = (who, answer.step.clone());
        let mut faults = self.faults.lock().unwrap();
        let fault = faults.get(&key).copied();
        if let Some((_, true)) = fault {
            faults.remove(&key);
        }
        let (fault, (who, step), role) = (fault.map(|(fault, _)| fault), key, answer.role.clone());
        self.seen.lock().unwrap().push(Seen { host: call.host.clone(), step, who, role, fault, at: Instant::now() });
        match fault {
            Some(fault) => fault.spoil(call, answer),
            None => answer,
        }
    }
}
