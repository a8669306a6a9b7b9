//! The cluster and the namespace that a verb acts on.

use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use clap::Args;
use flux_operator_api::DEFAULT_NAMESPACE;
use flux_operator_api::v1::FluxInstance;
use flux_operator_cluster::{Cluster, Collection, Connection, Error, Resource};
use flux_operator_manifest::Object;
use flux_operator_runtime::parse_duration_flag;

use crate::terminal;

pub const MANAGER: &str = "flux-operator-cli";
const POLL: Duration = Duration::from_millis(250);
const CALL_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Args)]
#[command(next_help_heading = "Cluster options")]
pub struct Target {
    /// The namespace; that of the kubeconfig for all but the operator's own objects [default: flux-system]
    #[arg(short, long, global = true)]
    pub namespace: Option<String>,
    /// How long a command waits [default: 1m; 5m for install and uninstall]
    #[arg(long, global = true, value_parser = parse_duration_flag, value_name = "DURATION")]
    timeout: Option<Duration>,
    #[command(flatten)]
    pub connection: Connection,
}

/// An open connection, and the time by which the command must be done.
pub struct Session {
    pub cluster: Cluster,
    pub namespace: String,
    timeout: Duration,
}

impl Target {
    /// Gives an instance that names no namespace the one of `-n`.
    pub fn place(&self, mut instance: Object) -> anyhow::Result<Object> {
        match (instance.namespace(), self.namespace.as_deref()) {
            ("", given) => instance.set_namespace(given.unwrap_or(DEFAULT_NAMESPACE)),
            (own, Some(given)) if own != given => bail!("-n is {given}, and the instance is in {own}"),
            _ => {}
        }
        Ok(instance)
    }

    pub async fn open(&self) -> anyhow::Result<Session> {
        self.open_for(Duration::from_mins(1)).await
    }

    /// As [`Self::open`], for the objects of users, whose default namespace is that of the kubeconfig's context.
    pub async fn open_in_context(&self) -> anyhow::Result<Session> {
        let mut session = self.open().await?;
        session.namespace = self.namespace.clone().unwrap_or_else(|| session.cluster.default_namespace().into());
        Ok(session)
    }

    pub async fn open_for(&self, default_timeout: Duration) -> anyhow::Result<Session> {
        let timeout = self.timeout.unwrap_or(default_timeout);
        let cluster = self.connection.open(timeout.min(CALL_TIMEOUT)).await?.writing_as(MANAGER);
        Ok(Session { cluster, namespace: self.namespace.clone().unwrap_or(DEFAULT_NAMESPACE.into()), timeout })
    }
}

impl Session {
    pub fn instances(&self) -> Collection<'_> {
        self.cluster.collection(Resource::of::<FluxInstance>(), &self.namespace)
    }

    /// Reads an instance. Returns `None` if it does not exist, or if its CRD is not installed.
    pub async fn find_instance(&self, name: &str) -> Result<Option<Object>, Error> {
        match self.instances().get(name).await {
            Err(Error::NotServed(_)) => Ok(None),
            other => other,
        }
    }

    pub async fn instance(&self, name: &str) -> anyhow::Result<Object> {
        self.find_instance(name).await?.with_context(|| {
            format!("there is no FluxInstance {name} in {}; choose the namespace with -n", self.namespace)
        })
    }

    /// Whether it is certain that no operator runs in the namespace.
    pub async fn lacks_operator(&self) -> bool {
        flux_operator_controller::presence::is_absent(&self.cluster, &self.namespace).await
    }

    /// Repeats `check` until it returns `None`. Any other answer says what is still awaited, and is shown.
    pub async fn wait(&self, check: impl AsyncFn() -> anyhow::Result<Option<String>>) -> anyhow::Result<()> {
        let (deadline, mut shown) = (Instant::now() + self.timeout, String::new());
        loop {
            let waiting_for = match tokio::time::timeout_at(deadline.into(), check()).await {
                Ok(Ok(None)) => return Ok(()),
                Ok(Ok(Some(waiting_for))) => waiting_for,
                Ok(Err(error)) if error.downcast_ref().is_some_and(Error::is_transient) => error.to_string(),
                Ok(Err(error)) => return Err(error),
                Err(_) => shown.clone(),
            };
            if Instant::now() >= deadline {
                bail!("timed out after {}: {waiting_for}", flux_operator_api::duration::format(self.timeout));
            }
            if waiting_for != shown {
                terminal::progress(&waiting_for);
                shown = waiting_for;
            }
            tokio::time::sleep(POLL).await;
        }
    }
}
