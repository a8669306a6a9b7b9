//! `status.history`.

use std::time::Duration;

use flux_operator_api::v1::Snapshot;
use jiff::Timestamp;

/// Counts an outcome of a revision, and moves its entry to the front.
pub fn record(history: &mut Vec<Snapshot>, revision: &str, outcome: &str, took: Duration, now: Timestamp) {
    let Some((version, digest)) = revision.split_once('@') else { return };
    Snapshot::new(digest, outcome, took, now, [("flux".into(), version.into())].into()).count_in(history);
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
