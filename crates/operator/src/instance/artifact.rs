//! Keeping a copy of the instance's artifact. Polls run in the background, so a slow registry
//! holds up no repair.

use std::sync::Arc;
use std::time::{Duration, Instant};

use flux_operator_api::FieldError;
use flux_operator_api::v1::{FluxInstance, Verify};
use flux_operator_cluster::{Cluster, Resource};
use flux_operator_distribution::Distribution;
use flux_operator_distribution::oci::{Access, Artifact, Pulled};
use flux_operator_runtime::{Backoff, isolate};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::context::Context;
use crate::failure::{Failure, Reason, Retry};
use crate::referenced;

const FIELD: &str = "spec.distribution.artifact";
/// How long an edit waits for a fresh poll before it is rendered from the existing copy.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

pub struct ArtifactPoller {
    /// The address that the other fields are about.
    url: String,
    /// The signature rules of the copy. When they change, the copy is dropped, because it was not checked under the
    /// new ones.
    verify: Option<Verify>,
    copy: Option<Arc<Pulled>>,
    poll: Option<Poll>,
    last: Option<Polled>,
    backoff: Backoff,
    /// The interval between polls, or `None` if routine polls are turned off.
    every: Option<Duration>,
}

struct Poll {
    task: JoinHandle<()>,
    result: oneshot::Receiver<Result<Option<Pulled>, String>>,
    /// When a requested reconciliation stops waiting for this poll. It is `None` for a routine poll.
    awaited_until: Option<Instant>,
}

impl Drop for Poll {
    fn drop(&mut self) {
        self.task.abort();
    }
}

struct Polled {
    at: Instant,
    /// Why it failed, and the pause before the next try.
    error: Option<(String, Duration)>,
}

/// What there is to render from.
pub enum ArtifactState {
    Available { pulled: Arc<Pulled>, origin: String },
    Pending,
    Unavailable(Failure),
}

impl ArtifactPoller {
    pub fn new(backoff: Backoff) -> Self {
        Self { url: String::new(), verify: None, copy: None, poll: None, last: None, backoff, every: None }
    }

    /// Starts a poll if one is due or `is_requested`, and says what there is to render from.
    pub fn poll(
        &mut self,
        context: &Context,
        instance: &FluxInstance,
        every: Option<Duration>,
        is_requested: bool,
    ) -> Result<ArtifactState, FieldError> {
        let url = instance.spec.distribution.artifact.clone().unwrap_or_default();
        if url != self.url || instance.spec.distribution.verify != self.verify {
            *self = Self {
                url,
                verify: instance.spec.distribution.verify.clone(),
                ..Self::new(context.options.flags.backoff())
            };
        }
        self.every = every;
        if self.url.is_empty() {
            let pulled = Pulled {
                digest: String::new(),
                distribution: Distribution::Folder(context.options.storage_path.clone()),
            };
            return Ok(ArtifactState::Available {
                pulled: pulled.into(),
                origin: format!("{FIELD} is not set, and the operator's --storage-path is unusable"),
            });
        }
        let artifact: Artifact = self.url.parse().map_err(|error| FieldError::new(FIELD, error))?;
        self.collect(context);
        let is_due =
            self.poll.is_none() && (self.last.is_none() || self.next_poll().is_some_and(|due| due <= Instant::now()));
        if is_requested || is_due {
            self.start(context, instance, artifact, is_requested);
        }
        Ok(match (&self.copy, self.error()) {
            _ if self.is_awaited() => ArtifactState::Pending,
            (Some(copy), _) => {
                ArtifactState::Available { pulled: copy.clone(), origin: format!("{FIELD}: {}", self.url) }
            }
            (None, Some(error)) => {
                ArtifactState::Unavailable(Failure::new(Reason::ArtifactFailed, Retry::WithBackoff, error))
            }
            (None, None) => ArtifactState::Pending,
        })
    }

    /// When the next poll is due, or the wait for a running one ends.
    pub fn deadline(&self) -> Option<Instant> {
        self.poll.as_ref().map_or_else(|| self.next_poll(), |poll| poll.awaited_until)
    }

    /// The digest of the copy, or why the last poll failed. `None` until a poll has ended.
    pub fn last_poll(&self) -> Option<Result<String, String>> {
        self.error().map(|error| Err(error.into())).or_else(|| Some(Ok(self.copy.as_ref()?.digest.clone())))
    }

    fn error(&self) -> Option<&str> {
        self.last.as_ref()?.error.as_ref().map(|(error, _)| error.as_str())
    }

    fn is_awaited(&self) -> bool {
        self.poll.as_ref().and_then(|poll| poll.awaited_until).is_some_and(|until| Instant::now() < until)
    }

    fn next_poll(&self) -> Option<Instant> {
        let last = self.last.as_ref()?;
        Some(last.at + last.error.iter().map(|(_, pause)| *pause).chain(self.every).min()?)
    }

    fn start(&mut self, context: &Context, instance: &FluxInstance, artifact: Artifact, is_requested: bool) {
        let (cluster, wake, instance) = (context.cluster.clone(), context.wake.clone(), instance.clone());
        let (known, (sender, result)) = (self.copy.as_ref().map(|copy| copy.digest.clone()), oneshot::channel());
        let pull = async move {
            let access = access(&cluster, &instance, &artifact).await.map_err(|error| error.to_string())?;
            artifact.pull(&access, known.as_deref()).await.map_err(|error| format!("{FIELD}: {artifact}: {error}"))
        };
        let task = tokio::spawn(async move {
            let _ = sender.send(
                isolate(pull)
                    .await
                    .unwrap_or_else(|| Err(format!("{FIELD}: the pull panicked; see the operator's log"))),
            );
            wake();
        });
        self.poll = Some(Poll { task, result, awaited_until: is_requested.then(|| Instant::now() + LONGEST_WAIT) });
    }

    fn collect(&mut self, context: &Context) {
        let Some(result) = self.poll.as_mut().and_then(|poll| poll.result.try_recv().ok()) else { return };
        context.metrics.count_poll(&result);
        let error = match result {
            Ok(pulled) => {
                self.copy = pulled.map(Arc::new).or(self.copy.take());
                self.backoff.reset();
                None
            }
            Err(error) => Some((error, self.backoff.fail())),
        };
        (self.poll, self.last) = (None, Some(Polled { at: Instant::now(), error }));
    }
}

async fn access(cluster: &Cluster, instance: &FluxInstance, artifact: &Artifact) -> Result<Access, FieldError> {
    let mut objects = Vec::new();
    for (field, kind, name) in referenced::objects_needed(&instance.spec) {
        let refuse = |problem: &dyn std::fmt::Display| FieldError::new(field, format!("{kind} {name}: {problem}"));
        let object = cluster
            .collection(Resource::holding_data(kind), instance.namespace())
            .get(name)
            .await
            .map_err(|error| refuse(&error))?;
        objects.push(object.ok_or_else(|| refuse(&"it does not exist in the instance's namespace"))?);
    }
    referenced::pull_access(&instance.spec, artifact, &objects)
}
