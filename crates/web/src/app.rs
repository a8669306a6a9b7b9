//! What the server has for its whole life, and what it knows of one request.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flux_operator_cluster::{Cluster, Resource, escape};
use flux_operator_diagnosis::{Report, is_reconciled, reconciled_kinds};
use flux_operator_manifest::ObjectId;
use flux_operator_manifest::tree::text;
use flux_operator_runtime::Events;
use tokio::sync::{Mutex, Semaphore};

use crate::auth::login::Logins;
use crate::diagnoses::Diagnoses;
use crate::hub::{Hub, Topic};
use crate::refusal::Refusal;
use crate::viewer::{Reviews, Viewer, Visible};
use crate::{Config, ConfigSource, Options};

/// A Secret with the configuration is read again when a request finds it this old. No watch is held for it.
const CONFIG_AGE: Duration = Duration::from_secs(1);
/// The field manager of actions, and the source of their events.
pub const MANAGER: &str = "flux-operator-web";
const MAX_STREAMS: usize = 256;

pub struct App {
    pub options: Options,
    /// It has the operator's rights.
    pub cluster: Cluster,
    pub hub: Arc<Hub>,
    pub diagnoses: Arc<Diagnoses>,
    pub logins: Logins,
    pub reviews: Reviews,
    pub streams: Arc<Semaphore>,
    events: OnceLock<Events>,
    config: Mutex<Loaded>,
}

#[derive(Default)]
struct Loaded {
    at: Option<Instant>,
    /// What the Secret held at the last look, whether or not it was good.
    text: Option<String>,
    last_good: Option<Arc<Config>>,
}

impl App {
    pub fn new(options: Options, cluster: Cluster) -> Self {
        Self {
            options,
            hub: Hub::new(cluster.clone()),
            cluster,
            diagnoses: Diagnoses::new(),
            logins: Logins::default(),
            reviews: Reviews::default(),
            streams: Semaphore::new(MAX_STREAMS).into(),
            events: OnceLock::new(),
            config: Mutex::default(),
        }
    }

    pub fn events(&self) -> &Events {
        self.events.get_or_init(|| Events::start(self.cluster.clone(), MANAGER))
    }

    /// A Secret that goes or turns bad leaves the last good configuration in force. Without one, nothing is served.
    pub async fn config(&self) -> Result<Arc<Config>, Refusal> {
        let name = match &self.options.config {
            ConfigSource::Fixed(config) => return Ok(config.clone()),
            ConfigSource::Secret(name) => name,
        };
        let mut loaded = self.config.lock().await;
        if loaded.at.is_none_or(|at| at.elapsed() > CONFIG_AGE) {
            let secrets = self.cluster.trying_once(Duration::from_secs(5));
            if let Ok(Some(secret)) = secrets.collection(Resource::secrets(), &self.options.namespace).get(name).await {
                let now = text(&secret["data"]["config.yaml"]);
                if loaded.text.replace(now.into()).as_deref() != Some(now) {
                    match Config::parse(&STANDARD.decode(now).unwrap_or_default()) {
                        Ok(config) => loaded.last_good = Some(config.into()),
                        Err(error) => tracing::warn!(%error, secret = name, "the web configuration is not used"),
                    }
                }
            }
            loaded.at = Some(Instant::now());
        }
        let advice = || {
            format!(
                "The Secret {name} is missing, or has no good config.yaml. If it exists, the operator's log says what is wrong with it."
            )
        };
        loaded.last_good.clone().ok_or_else(|| Refusal::unavailable(advice()))
    }
}

/// One request that has passed the gate.
#[derive(Clone)]
pub struct Visit {
    pub app: Arc<App>,
    pub config: Arc<Config>,
    pub viewer: Viewer,
    /// The path and the query, with the prefix.
    pub here: String,
}

impl Visit {
    /// What the viewer may see of a topic, and the kinds of it that are still being read.
    pub async fn follow(&self, topic: Topic) -> Result<(Arc<Visible>, Vec<&'static str>), Refusal> {
        if topic != Topic::Flux {
            self.viewer.user()?;
        }
        let pending = self.app.hub.ready(&topic).await;
        let kinds = match topic {
            Topic::Flux => reconciled_kinds().collect(),
            Topic::Events => vec![("", "Event")],
            _ => crate::hub::WORKLOADS.to_vec(),
        };
        let resources = {
            let store = self.app.hub.store();
            let resource = |(group, kind): (&str, &str)| store.resources.get(&(group.into(), kind.into())).cloned();
            kinds.into_iter().filter_map(resource).collect()
        };
        let namespaces_of = |resource: &Resource| {
            let store = self.app.hub.store();
            let graph = if topic == Topic::Workloads { &store.workloads } else { &store.graph };
            let namespaces: BTreeSet<&String> = match resource.kind.as_str() {
                "Event" => store.events.keys().map(|id| &id.namespace).collect(),
                kind => graph.list(&resource.group, kind, "").map(|node| &node.id.namespace).collect(),
            };
            namespaces.into_iter().cloned().collect()
        };
        Ok((self.viewer.visible(resources, namespaces_of).await?.into(), pending))
    }

    /// `None` until all kinds have been listed, and the first diagnosis is made.
    pub async fn diagnosis(&self, visible: &Arc<Visible>, pending: &[&str]) -> Result<Option<Arc<Report>>, Refusal> {
        if pending.is_empty() {
            Ok(self.app.diagnoses.of(&self.app.hub, &self.viewer, visible).await?)
        } else {
            Ok(None)
        }
    }

    /// The address of one of the UI's own paths.
    pub fn link(&self, path: &str) -> String {
        format!("{}{path}", self.config.prefix())
    }

    /// The address of an object's page, if it has one.
    pub fn page_of(&self, id: &ObjectId) -> Option<String> {
        let is_workload = self.viewer.login.is_some() && crate::hub::WORKLOADS.contains(&(&id.group, &id.kind));
        let section = if is_reconciled(id) { "resource" } else { is_workload.then_some("workload")? };
        Some(self.link(&format!("/{section}/{}/{}/{}", id.kind, escape(&id.namespace), escape(&id.name))))
    }
}
