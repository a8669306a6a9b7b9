//! Keeping a copy of the instance's artifact. Polls run in the background, so a slow registry
//! holds up no repair.

use std::sync::Arc;
use std::time::{Duration, Instant};

use flux_operator_api::condition::{Finding, Truth};
use flux_operator_api::instance::Verify;
use flux_operator_api::{FieldError, FluxInstance};
use flux_operator_cluster::Resource;
use flux_operator_distribution::Distribution;
use flux_operator_distribution::oci::{Access, Artifact, Pulled};
use flux_operator_runtime::Backoff;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use crate::failure::{Failure, Reason, Retry};
use crate::referenced;
use crate::serve::Shared;

const FIELD: &str = "spec.distribution.artifact";
/// How long an edit waits for a fresh poll before it makes do with the copy.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Source {
    /// The artifact that the rest is about.
    url: String,
    /// A copy that was checked under other rules, or not at all, does not count.
    verify: Option<Verify>,
    copy: Option<Arc<Pulled>>,
    poll: Option<Poll>,
    last: Option<Polled>,
    backoff: Backoff,
}

struct Poll {
    task: JoinHandle<()>,
    result: oneshot::Receiver<Result<Option<Pulled>, String>>,
    /// Set if someone asked for this poll, and so waits for it.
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

pub enum Supply {
    Available { pulled: Arc<Pulled>, origin: String },
    Pending,
    Unavailable(Failure),
}

impl Source {
    pub fn new(backoff: Backoff) -> Self {
        Self { url: String::new(), verify: None, copy: None, poll: None, last: None, backoff }
    }

    /// Starts a poll if one is due or `is_requested`, and says what there is to render from.
    pub fn supply(
        &mut self,
        shared: &Shared,
        instance: &FluxInstance,
        every: Option<Duration>,
        is_requested: bool,
    ) -> Result<Supply, FieldError> {
        let url = instance.spec.distribution.artifact.clone().unwrap_or_default();
        if url != self.url || instance.spec.distribution.verify != self.verify {
            *self = Self {
                url,
                verify: instance.spec.distribution.verify.clone(),
                ..Self::new(shared.options.flags.backoff())
            };
        }
        if self.url.is_empty() {
            let pulled = Pulled {
                digest: String::new(),
                distribution: Distribution::Folder(shared.options.storage_path.clone()),
            };
            return Ok(Supply::Available {
                pulled: pulled.into(),
                origin: format!("{FIELD} is not set, and the operator's --storage-path is unusable"),
            });
        }
        let artifact: Artifact = self.url.parse().map_err(|error| FieldError::new(FIELD, error))?;
        self.collect(shared);
        let is_due = self.poll.is_none()
            && (self.last.is_none() || self.next_poll(every).is_some_and(|due| due <= Instant::now()));
        if is_requested || is_due {
            self.start(shared, instance, artifact, is_requested);
        }
        Ok(match (&self.copy, self.error()) {
            _ if self.is_awaited() => Supply::Pending,
            (Some(copy), _) => Supply::Available { pulled: copy.clone(), origin: format!("{FIELD}: {}", self.url) },
            (None, Some(error)) => Supply::Unavailable(Failure::new(Reason::ArtifactFailed, Retry::WithBackoff, error)),
            (None, None) => Supply::Pending,
        })
    }

    pub fn next_wake(&self, every: Option<Duration>) -> Option<Instant> {
        self.poll.as_ref().map_or_else(|| self.next_poll(every), |poll| poll.awaited_until)
    }

    pub fn error(&self) -> Option<&str> {
        self.last.as_ref()?.error.as_ref().map(|(error, _)| error.as_str())
    }

    /// `None` for an instance with no artifact, and before the first poll has ended.
    pub fn finding(&self, is_serving: bool) -> Option<Finding> {
        Some(match (self.error(), &self.copy) {
            (Some(error), _) if is_serving => Finding::new(
                "ArtifactReady",
                Truth::False,
                "UsingLastGoodCopy",
                format!("Using the last good copy. {error}"),
            ),
            (Some(error), _) => Finding::new("ArtifactReady", Truth::False, &Reason::ArtifactFailed.name(), error),
            (None, copy) => {
                Finding::new("ArtifactReady", Truth::True, "Fetched", format!("Using {}", copy.as_ref()?.digest))
            }
        })
    }

    fn is_awaited(&self) -> bool {
        self.poll.as_ref().and_then(|poll| poll.awaited_until).is_some_and(|until| Instant::now() < until)
    }

    fn next_poll(&self, every: Option<Duration>) -> Option<Instant> {
        let last = self.last.as_ref()?;
        Some(last.at + last.error.iter().map(|(_, pause)| *pause).chain(every).min()?)
    }

    fn start(&mut self, shared: &Shared, instance: &FluxInstance, artifact: Artifact, is_requested: bool) {
        let (shared, instance, known) =
            (shared.clone(), instance.clone(), self.copy.as_ref().map(|copy| copy.digest.clone()));
        let (sender, result) = oneshot::channel();
        let task = tokio::spawn(async move {
            let pulled = match access(&shared, &instance, &artifact).await {
                Ok(access) => artifact
                    .pull(&access, known.as_deref())
                    .await
                    .map_err(|error| format!("{FIELD}: {artifact}: {error}")),
                Err(error) => Err(error.to_string()),
            };
            let _ = sender.send(pulled);
            shared.wake.notify_one();
        });
        self.poll = Some(Poll { task, result, awaited_until: is_requested.then(|| Instant::now() + PATIENCE) });
    }

    fn collect(&mut self, shared: &Shared) {
        let Some(result) = self.poll.as_mut().and_then(|poll| poll.result.try_recv().ok()) else { return };
        shared.metrics.count_poll(&result);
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

async fn access(shared: &Shared, instance: &FluxInstance, artifact: &Artifact) -> Result<Access, FieldError> {
    let mut objects = Vec::new();
    for (field, kind, name) in referenced::needed(&instance.spec) {
        let refuse = |problem: &dyn std::fmt::Display| FieldError::new(field, format!("{kind} {name}: {problem}"));
        let object = shared
            .cluster
            .collection(Resource::holding_data(kind), instance.namespace())
            .get(name)
            .await
            .map_err(|error| refuse(&error))?;
        objects.push(object.ok_or_else(|| refuse(&"it does not exist in the instance's namespace"))?);
    }
    referenced::access(&instance.spec, artifact, &objects)
}
