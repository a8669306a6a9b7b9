//! How the controllers run.

use std::sync::Arc;
use std::time::Duration;

use flux_operator_runtime::Flags;

/// Says where events go for Flux's alerts, if anywhere.
pub type AlertsAddress = Arc<dyn Fn() -> Option<String> + Send + Sync>;

/// How the controllers run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The flags that every controller takes.
    pub flags: Flags,
    /// How many sets are reconciled at once.
    pub concurrency: u16,
    /// The ServiceAccount of a set that names none. Without one, such a set has the operator's rights.
    pub default_service_account: Option<String>,
    /// The ServiceAccount whose cloud identity a provider has if it names none. Without one, it has the operator's.
    pub default_identity_account: Option<String>,
    /// The operator's own namespace.
    pub namespace: String,
    /// The pause before a dependency that is not ready is read again.
    pub requeue_dependency: Duration,
    /// The labels of the ConfigMaps and Secrets whose changes reach the sets that read them at once.
    pub watched_labels: String,
    /// Field managers whose fields are always taken over.
    pub override_managers: Vec<String>,
}

impl Options {
    /// Whether the cluster has tenants, which either default account shows.
    pub(crate) fn is_locked_down(&self) -> bool {
        self.default_service_account.is_some() || self.default_identity_account.is_some()
    }

    /// Gives every option but the flags its default.
    pub fn new(flags: Flags) -> Self {
        Self {
            flags,
            concurrency: 10,
            default_service_account: None,
            default_identity_account: None,
            namespace: flux_operator_api::DEFAULT_NAMESPACE.into(),
            requeue_dependency: Duration::from_secs(5),
            watched_labels: "reconcile.fluxcd.io/watch=Enabled".into(),
            override_managers: Vec::new(),
        }
    }
}
