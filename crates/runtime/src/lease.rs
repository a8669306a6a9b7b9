//! Leader election as client-go does it, so that a Go controller on the same Lease and this one
//! exclude each other. The crates for it renew without a resourceVersion, or trust other clocks.

use std::time::{Duration, Instant};

use flux_operator_cluster::{Cluster, Collection, Error, Fence, Resource};
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{self, text};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::Flags;

pub(crate) struct Lease {
    cluster: Cluster,
    namespace: String,
    name: &'static str,
    identity: String,
    duration: Duration,
    renew_deadline: Duration,
    retry_period: Duration,
    fence: Fence,
    /// The Lease as last seen, and since when by our own clock.
    seen: Option<(Object, Instant)>,
}

impl Lease {
    pub fn new(cluster: &Cluster, namespace: &str, name: &'static str, flags: &Flags, fence: Fence) -> Self {
        Self {
            cluster: cluster.trying_once(flags.leader_election_renew_deadline / 3),
            namespace: namespace.into(),
            name,
            identity: format!("{}_{:016x}", crate::host::hostname(), fastrand::u64(..)),
            duration: flags.leader_election_lease_duration,
            renew_deadline: flags.leader_election_renew_deadline,
            retry_period: flags.leader_election_retry_period,
            fence,
            seen: None,
        }
    }

    /// Returns once we lead.
    pub async fn acquire(&mut self) {
        tracing::info!(lease = self.name, identity = self.identity, "waiting for the lease");
        while self.try_to_hold().await != Some(true) {
            tokio::time::sleep(self.retry_period).await;
        }
        tracing::info!("leading");
    }

    /// Returns once we no longer lead.
    pub async fn keep(&mut self) {
        loop {
            tokio::time::sleep(self.retry_period).await;
            if !self.fence.is_open() || self.try_to_hold().await == Some(false) {
                return self.fence.close();
            }
        }
    }

    /// Lets another replica take over at its next try.
    pub async fn release(&mut self) {
        let release = async {
            let Some(mut lease) = self.leases().get(self.name).await?.filter(|lease| self.is_ours(lease)) else {
                return Ok(());
            };
            tree::set(&mut lease, &["spec"], "holderIdentity", "");
            tree::set(&mut lease, &["spec"], "leaseDurationSeconds", 1);
            self.leases().replace(&lease).await.map(drop)
        };
        if let Err::<(), Error>(error) = release.await {
            tracing::warn!(%error, "cannot release the lease");
        }
    }

    /// Whether we hold it now, or `None` if the API server did not say.
    async fn try_to_hold(&mut self) -> Option<bool> {
        // The deadline counts from before the write, so it ends before other replicas consider the Lease expired.
        let started = Instant::now();
        let holds =
            self.write_if_free().await.inspect_err(|error| tracing::warn!(%error, "cannot update the lease")).ok()?;
        if holds {
            self.fence.open_until(started + self.renew_deadline);
        }
        Some(holds)
    }

    async fn write_if_free(&mut self) -> Result<bool, Error> {
        // The leader renews without reading first; a conflict tells it that its copy is old.
        if let Some((held, _)) =
            self.seen.take_if(|(lease, _)| lease["spec"]["holderIdentity"] == self.identity.as_str())
            && let Ok(renewed) = self.leases().replace(&self.claimed(held)).await
        {
            self.seen = Some((renewed, Instant::now()));
            return Ok(true);
        }
        let written = match self.leases().get(self.name).await? {
            None => {
                let lease =
                    json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": self.name}});
                self.leases().create(&self.claimed(Object(lease))).await?
            }
            Some(lease) if self.is_ours(&lease) || self.has_lapsed(&lease) => {
                self.leases().replace(&self.claimed(lease)).await?
            }
            Some(_) => return Ok(false),
        };
        self.seen = Some((written, Instant::now()));
        Ok(true)
    }

    fn has_lapsed(&mut self, lease: &Object) -> bool {
        self.seen.take_if(|(seen, _)| seen["spec"] != lease["spec"]);
        let (_, since) = self.seen.get_or_insert_with(|| (lease.clone(), Instant::now()));
        let duration = lease["spec"]["leaseDurationSeconds"].as_u64().map_or(self.duration, Duration::from_secs);
        text(&lease["spec"]["holderIdentity"]).is_empty() || since.elapsed() > duration
    }

    fn claimed(&self, mut lease: Object) -> Object {
        let now = Value::from(format!("{:.6}", Timestamp::now()));
        if !self.is_ours(&lease) {
            let transitions = lease["spec"]["leaseTransitions"].as_i64().map_or(0, |count| count.saturating_add(1));
            tree::set(&mut lease, &["spec"], "leaseTransitions", transitions);
            tree::set(&mut lease, &["spec"], "acquireTime", now.clone());
            tree::set(&mut lease, &["spec"], "holderIdentity", self.identity.as_str());
        }
        tree::set(&mut lease, &["spec"], "renewTime", now);
        tree::set(&mut lease, &["spec"], "leaseDurationSeconds", self.duration.as_secs_f64().ceil() as u64);
        lease
    }

    fn is_ours(&self, lease: &Object) -> bool {
        lease["spec"]["holderIdentity"] == self.identity.as_str()
    }

    fn leases(&self) -> Collection<'_> {
        self.cluster.collection(Resource::new("coordination.k8s.io/v1", "Lease", "leases"), &self.namespace)
    }
}
