//! When the next run is due. Nothing here reads a clock or the cluster.

use std::time::Duration;

use jiff::Timestamp;

use crate::api::{HelmfileSpec, HelmfileStatus};

const FIRST_RETRY: Duration = Duration::from_secs(5);

pub fn is_exhausted(spec: &HelmfileSpec, failures: i64) -> bool {
    failures > 0 && spec.options.retries.is_some_and(|limit| limit >= 0 && failures >= limit)
}

/// How long until the same inputs are run again.
pub fn time_left(spec: &HelmfileSpec, status: &HelmfileStatus, now: Timestamp) -> Duration {
    let pause = match status.failures {
        ..=0 => spec.interval(),
        failures => FIRST_RETRY.saturating_mul(1 << (failures - 1).min(20)).min(spec.interval()),
    };
    let waited =
        status.last_run_time.map_or(Duration::MAX, |last| now.duration_since(last).try_into().unwrap_or_default());
    pause.saturating_sub(waited)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn spec(retries: Option<i64>) -> HelmfileSpec {
        serde_json::from_value(
            json!({"sourceRef": {"kind": "Bucket", "name": "a"}, "interval": "1m", "options": {"retries": retries}}),
        )
        .unwrap()
    }

    #[test]
    fn retries_count_every_attempt() {
        let attempts = |retries| (1..10).find(|failures| is_exhausted(&spec(retries), *failures));
        assert_eq!([None, Some(-1), Some(0), Some(1), Some(3)].map(attempts), [None, None, Some(1), Some(1), Some(3)]);
    }

    #[test]
    fn pauses_double_up_to_the_interval() {
        let now = Timestamp::UNIX_EPOCH;
        let pause = |failures| {
            time_left(&spec(None), &HelmfileStatus { failures, last_run_time: Some(now), ..Default::default() }, now)
                .as_secs()
        };
        assert_eq!([0, 1, 2, 3, 5, i64::MAX].map(pause), [60, 5, 10, 20, 60, 60]);
    }
}
