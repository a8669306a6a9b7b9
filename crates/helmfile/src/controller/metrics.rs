//! The controller's metrics.

use std::sync::Arc;

use flux_operator_api::condition::READY;
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

#[derive(Clone, Default)]
pub struct Metrics {
    runs: Family<[(&'static str, String); 1], Counter>,
    states: Family<[(&'static str, String); 6], Gauge>,
}

impl Metrics {
    pub fn register(registry: &mut Registry) -> Self {
        let metrics = Self::default();
        registry.register("flux_helmfile_runs", "Runs that have ended, by the reason of Ready", metrics.runs.clone());
        registry.register("flux_helmfile_info", "The state of each Helmfile", metrics.states.clone());
        metrics
    }

    pub fn count_run(&self, reason: &str) {
        self.runs.get_or_create(&[("reason", reason.into())]).inc();
    }

    pub fn set_states(&self, helmfiles: &[Arc<Object>]) {
        self.states.clear();
        for helmfile in helmfiles {
            let (ready, reason) = helmfile
                .condition(READY)
                .map_or(("Unknown", ""), |ready| (text(&ready["status"]), text(&ready["reason"])));
            let labels = [
                ("exported_namespace", helmfile.namespace()),
                ("name", helmfile.name()),
                ("ready", ready),
                ("reason", reason),
                ("suspended", if helmfile["spec"]["suspend"] == true { "True" } else { "False" }),
                ("revision", text(&helmfile["status"]["lastAppliedRevision"])),
            ];
            self.states.get_or_create(&labels.map(|(key, value)| (key, value.into()))).set(1);
        }
    }
}
