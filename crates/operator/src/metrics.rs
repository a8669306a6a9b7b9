//! The metrics. In those about the operator itself, every label has a small, fixed set of values.

use std::time::Duration;

use flux_operator_api::report::Operator;
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::text;
use flux_operator_runtime::{Info, Series};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use crate::shards::ShardReport;

type Counters = Family<[(&'static str, String); 1], Counter>;

#[derive(Clone)]
pub struct Metrics {
    durations: Histogram,
    errors: Counters,
    repairs: Counters,
    polls: Counters,
    stranded: Family<[(&'static str, &'static str); 1], Gauge>,
    instance: Info,
    resources: Info,
}

impl Metrics {
    pub fn register(registry: &mut Registry) -> Self {
        let durations = Histogram::new([0.01, 0.05, 0.25, 1.0, 5.0, 15.0, 60.0, 300.0, 900.0]);
        let metrics = Self {
            durations,
            errors: Family::default(),
            repairs: Family::default(),
            polls: Family::default(),
            stranded: Family::default(),
            instance: Info::new("flux_instance_info", "The state of the FluxInstance.", &["registry", "revision"]),
            resources: Info::new(
                "flux_resource_info",
                "The state of each Flux object at the last report.",
                &["revision", "url", "ref", "source_name", "path"],
            ),
        };
        registry.register_collector(Box::new(metrics.instance.clone()));
        registry.register_collector(Box::new(metrics.resources.clone()));
        let (Operator { api_version, version, platform }, this) =
            (Operator::this(), Family::<[(&str, String); 3], Gauge>::default());
        this.get_or_create(&[("version", version), ("api_version", api_version), ("platform", platform)]).set(1);
        registry.register("flux_operator_info", "The operator's version", this);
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
        own.register(
            "stranded_objects",
            "Flux objects whose shard label leaves them with no controller, by reason",
            metrics.stranded.clone(),
        );
        metrics
    }

    pub fn set_stranded(&self, report: &ShardReport) {
        for (reason, count) in
            [("UnknownShard", report.without_shard), ("MissingController", report.without_controller)]
        {
            self.stranded.get_or_create(&[("reason", reason)]).set(count as i64);
        }
    }

    pub fn set_instance(&self, instance: Option<&Object>) {
        let describe = |instance: &Object| {
            let own =
                [text(&instance["spec"]["distribution"]["registry"]), text(&instance["status"]["lastAppliedRevision"])];
            Series::of(instance, &own)
        };
        self.instance.set(instance.map(describe).into_iter().collect());
    }

    pub fn set_resources(&self, series: Vec<Series>) {
        self.resources.set(series);
    }

    pub fn count_reconciliation(&self, took: Duration, failure: Option<&str>) {
        self.durations.observe(took.as_secs_f64());
        if let Some(reason) = failure {
            self.errors.get_or_create(&[("reason", reason.into())]).inc();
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
