//! Gauges that say only that an object exists, and how it is.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use flux_operator_api::condition::{PROGRESSING, READY};
use flux_operator_api::v1::is_suspended;
use flux_operator_manifest::Object;
use flux_operator_manifest::text::truncate;
use flux_operator_manifest::tree::text;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::metrics::MetricType;

const COMMON_LABELS: [&str; 7] = ["uid", "kind", "name", "exported_namespace", "ready", "reason", "suspended"];
const MAX_VALUE: usize = 512;

/// The label values of one object, in one allocation: there may be tens of thousands.
#[derive(Clone, Debug, PartialEq)]
pub struct Series(Arc<str>);

impl Series {
    /// `own` has a value for each of the metric's own labels.
    pub fn new(object: &Object, ready: &str, reason: &str, is_suspended: bool, own: &[&str]) -> Self {
        let common = [
            object.uid(),
            object.kind(),
            object.name(),
            object.namespace(),
            ready,
            reason,
            if is_suspended { "True" } else { "False" },
        ];
        let values: Vec<String> =
            common.iter().chain(own).map(|value| truncate(value, MAX_VALUE).replace('\0', "")).collect();
        Self(values.join("\0").into())
    }

    /// The series of an object of ours, whose annotation suspends it and whose `Ready` may not be there yet.
    pub fn of(object: &Object, own: &[&str]) -> Self {
        let (ready, reason) = object
            .condition(READY)
            .map_or(("Unknown", PROGRESSING), |ready| (text(&ready["status"]), text(&ready["reason"])));
        Self::new(object, ready, reason, is_suspended(object), own)
    }
}

/// A metric whose series are all replaced at once, so that none outlives its object.
#[derive(Clone, Debug)]
pub struct Info {
    name: &'static str,
    help: &'static str,
    own_labels: &'static [&'static str],
    series: Arc<Mutex<Vec<Series>>>,
}

impl Info {
    /// A metric with the labels that every object has, and these.
    pub fn new(name: &'static str, help: &'static str, own_labels: &'static [&'static str]) -> Self {
        Self { name, help, own_labels, series: Arc::default() }
    }

    /// Replaces every series.
    pub fn set(&self, series: Vec<Series>) {
        *self.series.lock().unwrap_or_else(PoisonError::into_inner) = series;
    }
}

impl Collector for Info {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let mut metric = encoder.encode_descriptor(self.name, self.help, None, MetricType::Gauge)?;
        for series in self.series.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            let labels: Vec<(&str, &str)> =
                COMMON_LABELS.iter().chain(self.own_labels).copied().zip(series.0.split('\0')).collect();
            metric.encode_family(&labels)?.encode_gauge(&1i64)?;
        }
        Ok(())
    }
}
