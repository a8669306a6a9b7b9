//! Keeping a copy of the instance's artifact. Polls run in the background, so a slow registry
//! holds up no repair.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use flux_operator_api::FieldError;
use flux_operator_api::v1::{self, FluxInstance, Verify};
use flux_operator_cluster::{Cluster, Resource};
use flux_operator_distribution::oci::{Access, Artifact, Pulled};
use flux_operator_distribution::{Distribution, Error, VersionRange};
use flux_operator_providers::{Tokens, sign_in};
use flux_operator_render::versions::NEWEST_KNOWN;
use flux_operator_runtime::{Backoff, isolate};
use semver::Version;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::context::Context;
use crate::failure::{Failure, Reason, Retry};
use crate::options::Options;
use crate::referenced;

const FIELD: &str = "spec.distribution.artifact";
/// How long an edit waits for a fresh poll before it is rendered from the existing copy.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// A registry that asks for a longer pause is tried again after this one.
const LONGEST_THROTTLE: Duration = Duration::from_hours(1);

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
    tokens: Arc<Tokens>,
    /// The interval between polls, or `None` if routine polls are turned off.
    every: Option<Duration>,
}

struct Poll {
    task: JoinHandle<()>,
    result: oneshot::Receiver<Result<Option<Pulled>, PollError>>,
    /// When a requested reconciliation stops waiting for this poll. It is `None` for a routine poll.
    awaited_until: Option<Instant>,
    is_downloading: Arc<AtomicBool>,
    /// Whether a request has come since it began, so that another poll must follow.
    is_outdated: bool,
}

impl Drop for Poll {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Why a poll has failed, and the pause that the registry has asked for.
type PollError = (String, Duration);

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
        Self {
            url: String::new(),
            verify: None,
            copy: None,
            poll: None,
            last: None,
            backoff,
            tokens: Arc::default(),
            every: None,
        }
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
            let origin = format!("{FIELD} is not set, and the operator's --storage-path is unusable");
            return Ok(ArtifactState::Available { pulled: own_copy(&context.options), origin });
        }
        let artifact: Artifact = self.url.parse().map_err(|error| FieldError::new(FIELD, error))?;
        let wait = is_requested.then(|| Instant::now() + LONGEST_WAIT);
        let outdated = self.collect(context).filter(|ended| ended.is_outdated);
        let is_due = self.last.is_none() || self.next_poll().is_some_and(|due| due <= Instant::now());
        match &mut self.poll {
            // A request does not end a download, or frequent ones could keep a slow one from ever finishing.
            Some(poll) if !is_requested || poll.is_downloading.load(Ordering::Relaxed) => {
                (poll.is_outdated, poll.awaited_until) = (poll.is_outdated || is_requested, wait.or(poll.awaited_until))
            }
            None if !is_requested && !is_due && outdated.is_none() => {}
            _ => self.start(context, instance, artifact, wait.or(outdated.and_then(|ended| ended.awaited_until))),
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
        Some(last.at + last.error.as_ref().map(|(_, pause)| *pause).or(self.every)?)
    }

    fn start(
        &mut self,
        context: &Context,
        instance: &FluxInstance,
        artifact: Artifact,
        awaited_until: Option<Instant>,
    ) {
        let is_downloading = Arc::new(AtomicBool::new(false));
        let flag = is_downloading.clone();
        let (cluster, wake, instance) = (context.cluster.clone(), context.wake.clone(), instance.clone());
        let (known, (sender, result)) = (self.copy.as_ref().map(|copy| copy.digest.clone()), oneshot::channel());
        let tokens = self.tokens.clone();
        let pull = async move {
            let access = access(&cluster, &instance, &artifact, &tokens)
                .await
                .map_err(|error| (error.to_string(), Duration::ZERO))?;
            artifact.pull_with(&access, known.as_deref(), || flag.store(true, Ordering::Relaxed)).await.map_err(
                |error| {
                    let asked =
                        if let Error::Throttled(pause) = error { pause.min(LONGEST_THROTTLE) } else { Duration::ZERO };
                    (format!("{FIELD}: {artifact}: {error}"), asked)
                },
            )
        };
        let task = tokio::spawn(async move {
            let _ = sender.send(isolate(pull).await.unwrap_or_else(|| {
                Err((format!("{FIELD}: the pull panicked; see the operator's log"), Duration::ZERO))
            }));
            wake();
        });
        self.poll = Some(Poll { task, result, awaited_until, is_downloading, is_outdated: false });
    }

    /// Takes in the result of a poll that has ended, and returns that poll.
    fn collect(&mut self, context: &Context) -> Option<Poll> {
        let result = self.poll.as_mut()?.result.try_recv().ok()?;
        context.metrics.count_poll(&result);
        let error = match result {
            Ok(pulled) => {
                self.copy = pulled.map(Arc::new).or(self.copy.take());
                self.backoff.reset();
                None
            }
            Err((error, asked)) => {
                Some((error, self.every.unwrap_or(Duration::MAX).min(self.backoff.fail()).max(asked)))
            }
        };
        self.last = Some(Polled { at: Instant::now(), error });
        self.poll.take()
    }
}

fn own_copy(options: &Options) -> Arc<Pulled> {
    Pulled { digest: String::new(), distribution: Distribution::Folder(options.storage_path.clone()) }.into()
}

/// The release in the operator's own distribution that may stand in for an artifact which cannot be had.
pub fn own_release(
    options: &Options,
    spec: &v1::Distribution,
    running: Option<&Version>,
) -> Option<(Arc<Pulled>, Version)> {
    let own = own_copy(options);
    let version = stand_in(spec, &own.distribution.versions().ok()?, running)?;
    Some((own, version))
}

/// A signature or a digest asks for one artifact and no other. An outage must not change the version that runs.
fn stand_in(spec: &v1::Distribution, own: &[Version], running: Option<&Version>) -> Option<Version> {
    let is_exact = spec.verify.is_some() || spec.artifact.as_ref().is_some_and(|url| url.contains('@'));
    let range: VersionRange = spec.version.parse().ok().filter(|_| !is_exact)?;
    match running.filter(|running| range.matches(running)) {
        Some(running) => own.contains(running).then(|| running.clone()),
        None => range.select(own, NEWEST_KNOWN).ok(),
    }
}

async fn access(
    cluster: &Cluster,
    instance: &FluxInstance,
    artifact: &Artifact,
    tokens: &Tokens,
) -> Result<Access, FieldError> {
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
    let mut access = referenced::pull_access(&instance.spec, artifact, &objects)?;
    if let Some(cloud) = instance.spec.distribution.artifact_provider {
        let refuse = |problem: &dyn std::fmt::Display| FieldError::new("spec.distribution.artifactProvider", problem);
        let login = tokio::time::timeout(access.timeout, Box::pin(sign_in(cloud, artifact, &mut access, tokens))).await;
        let login = login.map_err(|_| refuse(&"the cloud did not answer in time"))?;
        login.map_err(|error| refuse(&error))?;
    }
    Ok(access)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_own_release_stands_in_only_where_nothing_asks_for_another() {
        let own = ["2.8.8", "2.9.1"].map(|version| version.parse().unwrap());
        for (range, further, running, expected) in [
            ("2.8.8", json!({}), None, Some("2.8.8")),
            ("2.x", json!({}), None, Some("2.9.1")),
            ("2.8.7", json!({}), None, None),
            ("2.x", json!({}), Some("2.8.8"), Some("2.8.8")),
            ("2.x", json!({}), Some("2.9.4"), None),
            ("2.9.x", json!({}), Some("2.8.8"), Some("2.9.1")),
            ("2.8.8", json!({"verify": {"secretRef": {"name": "keys"}}}), None, None),
            ("2.8.8", json!({"artifact": "oci://r/flux@sha256:0"}), None, None),
        ] {
            let mut spec = further;
            (spec["version"], spec["registry"]) = (range.into(), "r".into());
            let running = running.map(|version| version.parse().unwrap());
            let chosen = stand_in(&serde_json::from_value(spec.clone()).unwrap(), &own, running.as_ref());
            assert_eq!(chosen.map(|version| version.to_string()).as_deref(), expected, "{spec} {running:?}");
        }
    }
}
