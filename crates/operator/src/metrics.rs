//! The operator's own metrics. Every label has a small, fixed set of values.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

type Counters = Family<[(&'static str, String); 1], Counter>;

#[derive(Clone)]
pub struct Metrics {
    durations: Histogram,
    errors: Counters,
    repairs: Counters,
    polls: Counters,
}

impl Metrics {
    pub fn register(registry: &mut Registry) -> Self {
        let durations = Histogram::new([0.01, 0.05, 0.25, 1.0, 5.0, 15.0, 60.0, 300.0, 900.0]);
        let metrics =
            Self { durations, errors: Family::default(), repairs: Family::default(), polls: Family::default() };
        let own = registry.sub_registry_with_prefix("flux_operator");
        own.register(
            "reconcile_duration_seconds",
            "Time from a trigger to its outcome, waiting for health included",
            metrics.durations.clone(),
        );
        own.register("reconcile_errors", "Reconciliations that failed, by the reason of Ready", metrics.errors.clone());
        own.register("drift_repairs", "Objects that were set back or made again, by kind", metrics.repairs.clone());
        own.register(
            "artifact_pulls",
            "Polls of the artifact, by result: downloaded, unchanged or failed",
            metrics.polls.clone(),
        );
        metrics
    }

    pub fn count_reconciliation(&self, took: Duration, failure: Option<String>) {
        self.durations.observe(took.as_secs_f64());
        if let Some(reason) = failure {
            self.errors.get_or_create(&[("reason", reason)]).inc();
        }
    }

    pub fn count_repair(&self, kind: &str) {
        self.repairs.get_or_create(&[("kind", kind.into())]).inc();
    }

    pub fn count_poll<T, E>(&self, result: &Result<Option<T>, E>) {
        let result = match result {
            Ok(Some(_)) => "downloaded",
            Ok(None) => "unchanged",
            Err(_) => "failed",
        };
        self.polls.get_or_create(&[("result", result.into())]).inc();
    }
}
