//! When a provider lists, and how old a shared listing may be. Nothing here does I/O.

use std::time::{Duration, Instant};

use flux_operator_api::provider::NextSchedule;
use flux_operator_api::v1::Settings;
use flux_operator_providers::{Error, Schedules};
use flux_operator_runtime::Backoff;
use flux_operator_runtime::controller::Now;
use jiff::Timestamp;

/// Providers that are created or fall due together share a listing of up to this age.
const TOGETHER: Duration = Duration::from_secs(5);

/// Why a provider lists. A later one needs a fresher listing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// Its interval, its schedule or a retry.
    Due,
    /// It is new, or the operator has started.
    Start,
    /// An edit, a request, or a change of what it reads.
    Change,
}

/// The earliest start of a listing that will do. `interval` is `None` under a schedule.
pub fn not_before(cause: Cause, last: Option<Instant>, interval: Option<Duration>, now: Instant) -> Instant {
    let oldest = match cause {
        Cause::Change => Duration::ZERO,
        Cause::Start => TOGETHER,
        Cause::Due => interval.unwrap_or(TOGETHER),
    };
    let after_last = last.map(|last| last + Duration::from_nanos(1));
    now.checked_sub(oldest).max(after_last).unwrap_or(now)
}

/// When the next listing is due, and the entry of the schedule that it waits for.
///
/// The interval counts from the end of the listing, whoever made it. Providers that share one thus fall due together.
pub fn after<T>(
    result: &Result<T, Error>,
    ended: Instant,
    settings: &Settings,
    schedules: &Schedules,
    backoff: &mut Backoff,
    now: Now,
) -> (Option<Instant>, Option<NextSchedule>) {
    match (result, settings.interval) {
        (Err(Error::Spec(_)), _) | (Ok(_), None) => (None, None),
        (Err(Error::Limited(until)), _) => (instant_of(*until, now).max(Some(now.instant + backoff.fail())), None),
        (Err(_), interval) => (Some(now.instant + backoff.fail().min(interval.unwrap_or(Duration::MAX))), None),
        (Ok(_), Some(interval)) => {
            backoff.reset();
            match schedules.next(now.timestamp, now.timestamp.saturating_add(interval).unwrap_or(Timestamp::MAX)) {
                Some(next) => (instant_of(next.when, now), Some(next)),
                None => (ended.checked_add(interval), None),
            }
        }
    }
}

pub fn instant_of(time: Timestamp, now: Now) -> Option<Instant> {
    now.instant.checked_add(now.timestamp.duration_until(time).try_into().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_listing_is_never_older_than_its_cause_allows() {
        let (start, seconds) = (Instant::now(), Duration::from_secs);
        for (cause, last, interval, expected) in [
            (Cause::Change, Some(0), Some(600), 1000),
            (Cause::Start, None, Some(600), 995),
            (Cause::Due, Some(100), Some(600), 400),
            (Cause::Due, Some(990), Some(600), 990),
            (Cause::Due, Some(100), None, 995),
        ] {
            let last = last.map(|last| start + seconds(last));
            let found = not_before(cause, last, interval.map(seconds), start + seconds(1000));
            assert_eq!(((found - start).as_secs(), Some(found) > last), (expected, true), "{cause:?}");
        }
    }

    #[test]
    fn the_next_listing_follows_the_result() {
        let (now, seconds) = (Now::read(), Duration::from_secs);
        let schedules = Schedules::new(&[], seconds(1), now.timestamp).expect("no schedule");
        for (result, interval, expected) in [
            (Ok(()), Some(600), Some(600)),
            (Ok(()), None, None),
            (Err(Error::Failed(String::new())), None, Some(20)),
            (Err(Error::Failed(String::new())), Some(10), Some(10)),
            (Err(Error::Limited(now.timestamp + seconds(3600))), Some(10), Some(3600)),
            (Err(Error::Limited(now.timestamp)), Some(10), Some(20)),
            (Err(flux_operator_api::FieldError::new("spec.url", "").into()), Some(10), None),
        ] {
            let settings = Settings { interval: interval.map(seconds), ..Settings::default() };
            let (due, _) =
                after(&result, now.instant, &settings, &schedules, &mut Backoff::new(seconds(20), seconds(99)), now);
            assert_eq!(due.map(|due| (due - now.instant).as_secs()), expected, "{result:?}");
        }
    }
}
