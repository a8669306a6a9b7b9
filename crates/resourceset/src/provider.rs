//! The controller of input providers.

use flux_operator_api::condition::{self, Readiness, SUCCEEDED};
use flux_operator_api::keys;
use flux_operator_api::provider::{ProviderType, ResourceSetInputProviderSpec, ResourceSetInputProviderStatus};
use flux_operator_api::v1::UnknownFields;
use flux_operator_cluster::Error;
use flux_operator_manifest::{Object, digest};
use flux_operator_runtime::controller::{Outcome, Pass, Reconciler};
use flux_operator_runtime::{Event, Severity};
use serde::Deserialize;
use serde_json::json;

use crate::index::Index;
use crate::inputs;
use crate::options::AlertsAddress;
use crate::set::suspended;

pub struct ProviderReconciler {
    pub index: Index,
    pub alerts: AlertsAddress,
}

impl Reconciler for ProviderReconciler {
    type Local = ();
    const FINALIZER: &str = keys::FINALIZER;
    const CONCURRENCY: u16 = 10;

    fn start(&self, _: &Object) {}

    async fn reconcile(&self, pass: &mut Pass<'_>, (): &mut ()) -> Result<Outcome, Error> {
        let provider = &pass.object;
        let before = ResourceSetInputProviderStatus::deserialize(&provider["status"]).unwrap_or_default();
        let mut status = before.clone();
        // After a failure the last inputs stay, so that the sets that read them delete nothing.
        let readiness = match ResourceSetInputProviderSpec::read(provider, UnknownFields::Ignore) {
            Ok(spec) if spec.kind == ProviderType::Static => {
                status.exported_inputs = vec![inputs::of_static(spec.default_values, provider.uid())];
                status.last_exported_revision =
                    digest::sha256(flux_operator_template::to_yaml(&json!(status.exported_inputs)));
                Readiness::ready("Exported 1 input set")
            }
            Ok(spec) => {
                let message =
                    format!("spec.type: this operator cannot list {:?}. The last inputs stay as they are", spec.kind);
                Readiness::failed("UnsupportedType", message, true)
            }
            Err(error) => Readiness::failed("InvalidSpec", error.to_string(), true),
        };
        status.observed_generation = provider.generation();
        status.conditions =
            condition::stamp(&readiness.conditions(), &before.conditions, provider.generation(), pass.now.timestamp);
        let request = provider.annotation(keys::REQUESTED_AT);
        status.last_handled_reconcile_at = request.unwrap_or(&before.last_handled_reconcile_at).into();
        if let Some(forced) = provider.annotation(keys::FORCE_AT).filter(|forced| Some(*forced) == request) {
            status.last_handled_force_at = forced.into();
        }
        let mut outcome = Outcome::default();
        if status.conditions != before.conditions || status.last_exported_revision != before.last_exported_revision {
            outcome.events.push(Event {
                severity: if readiness.ready.reason == SUCCEEDED { Severity::Info } else { Severity::Error },
                forward_to: (self.alerts)()
                    .filter(|_| readiness.is_stalled || status.last_exported_revision != before.last_exported_revision),
                reason: readiness.ready.reason,
                message: readiness.ready.message,
                metadata: [(keys::REVISION.into(), status.last_exported_revision.clone())].into(),
            });
        }
        outcome.status = Some(json!(status));
        Ok(outcome)
    }

    async fn finalize(&self, _: &mut Pass<'_>, (): &mut ()) -> Result<Outcome, Error> {
        let mut outcome = Outcome::default();
        outcome.is_finalized = true;
        Ok(outcome)
    }

    fn suspend(&self, pass: &Pass<'_>, (): &mut ()) -> Option<Outcome> {
        Some(suspended(pass))
    }

    fn observe(&self, _: &flux_operator_cluster::View) {
        self.index.refresh();
    }
}
