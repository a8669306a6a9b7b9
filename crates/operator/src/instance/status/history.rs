//! `status.history`.

use std::collections::BTreeMap;
use std::time::Duration;

use flux_operator_api::condition::whole_seconds;
use flux_operator_api::duration;
use flux_operator_api::v1::Snapshot;
use jiff::Timestamp;

const HISTORY_LENGTH: usize = 5;

/// Counts an outcome of a revision, and moves its entry to the front.
pub fn record(history: &mut Vec<Snapshot>, revision: &str, outcome: &str, took: Duration, now: Timestamp) {
    let Some((version, digest)) = revision.split_once('@') else { return };
    let earlier = history
        .iter()
        .position(|entry| entry.digest == digest && entry.last_reconciled_status == outcome)
        .map(|index| history.remove(index));
    let now = whole_seconds(now);
    let entry = Snapshot {
        digest: digest.into(),
        first_reconciled: earlier.as_ref().map_or(now, |entry| entry.first_reconciled),
        last_reconciled: now,
        last_reconciled_duration: duration::format(Duration::new(took.as_secs(), took.subsec_millis() * 1_000_000)),
        last_reconciled_status: outcome.into(),
        total_reconciliations: earlier.map_or(1, |entry| entry.total_reconciliations.saturating_add(1)),
        metadata: BTreeMap::from([("flux".into(), version.into())]),
    };
    history.insert(0, entry);
    history.truncate(HISTORY_LENGTH);
}

#[cfg(test)]
mod tests {
    use flux_operator_api::condition::SUCCEEDED;

    use super::*;

    #[test]
    fn history_counts_repeats_and_keeps_five() {
        let mut history = Vec::new();
        for (second, digest) in [1, 2, 3, 4, 5, 6, 3].into_iter().enumerate() {
            let now = Timestamp::from_second(second as i64).unwrap();
            record(&mut history, &format!("v2.8.0@{digest}"), SUCCEEDED, Duration::from_micros(1_500_900), now);
        }
        assert_eq!(history.iter().map(|entry| entry.digest.as_str()).collect::<Vec<_>>(), ["3", "6", "5", "4", "2"]);
        let Snapshot { first_reconciled, last_reconciled, total_reconciliations, last_reconciled_duration, .. } =
            &history[0];
        assert_eq!((first_reconciled.as_second(), last_reconciled.as_second(), *total_reconciliations), (2, 6, 2));
        assert_eq!(last_reconciled_duration, "1.5s");
    }
}
