//! Obeying a service that asks for a pause.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use flux_operator_distribution::http::retry_after;
use jiff::Timestamp;
use reqwest::header::HeaderMap;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::Error;
use crate::query::Service;

/// GitHub's advice for a limit that names no time.
const DEFAULT_PAUSE: Duration = Duration::from_mins(1);
/// A wrong header must not stop a provider for days.
const LONGEST_PAUSE: Duration = Duration::from_hours(2);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pause {
    pub length: Duration,
    /// Whether the request that brought it was refused.
    pub is_refusal: bool,
}

/// The pause that a reply asks for.
pub(crate) fn pause(service: Service, status: u16, headers: &HeaderMap, body: &[u8], now: Timestamp) -> Option<Pause> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let until_reset = |prefix: &str| {
        header(&format!("{prefix}-remaining")).filter(|remaining| remaining.trim() == "0")?;
        let reset: i64 = header(&format!("{prefix}-reset"))?.trim().parse().ok()?;
        Some(Duration::from_secs(reset.saturating_sub(now.as_second()).max(1).unsigned_abs()))
    };
    let asked = header("retry-after").and_then(|value| retry_after(value, now)).or_else(|| match service {
        Service::GitHub => until_reset("x-ratelimit"),
        Service::GitLab => until_reset("ratelimit"),
        _ => None,
    });
    let mentions = |words: &str| String::from_utf8_lossy(body).contains(words);
    let is_refusal = match (status, service) {
        (429, _) => true,
        (403, Service::GitHub) => asked.is_some() || mentions("rate limit"),
        (400, Service::CodeCommit | Service::Registry(_)) => mentions("ThrottlingException"),
        (403 | 503, _) => asked.is_some(),
        _ => false,
    };
    let length = asked.or(is_refusal.then_some(DEFAULT_PAUSE))?;
    Some(Pause { length: length.clamp(Duration::from_secs(1), LONGEST_PAUSE), is_refusal })
}

/// The requests of one caller to one service.
pub(crate) struct Limiter {
    slots: Semaphore,
    /// The end of the pause, and whether a listing may sleep through it.
    paused: Mutex<Option<(Timestamp, bool)>>,
}

impl Limiter {
    pub fn new(service: Service) -> Self {
        // GitHub asks for one request at a time.
        let slots = if service == Service::GitHub { 1 } else { 8 };
        Self { slots: Semaphore::new(slots), paused: Mutex::default() }
    }

    fn paused(&self) -> Option<(Timestamp, bool)> {
        self.paused.lock().unwrap_or_else(PoisonError::into_inner).filter(|(until, _)| Timestamp::now() < *until)
    }

    pub fn is_paused(&self) -> bool {
        self.paused().is_some()
    }

    /// Waits for a turn to list. Whole listings take turns, because interleaved ones could all run out of time together.
    pub async fn turn(&self) -> Result<SemaphorePermit<'_>, Error> {
        self.slots.acquire().await.map_err(Error::failed)
    }

    /// Waits until a request may be sent, or fails if that is far off.
    pub async fn admit(&self) -> Result<(), Error> {
        while let Some((until, is_short)) = self.paused() {
            if !is_short {
                return Err(Error::Limited(until));
            }
            tokio::time::sleep(Timestamp::now().duration_until(until).try_into().unwrap_or_default()).await;
        }
        Ok(())
    }

    /// Starts the pause, and fails if its request was refused.
    pub fn obey(&self, pause: Pause) -> Result<(), Error> {
        let until = Timestamp::now() + pause.length.min(LONGEST_PAUSE);
        // Azure DevOps asks for a pause between the pages of a listing, which would never end if that failed it.
        let own = (until, !pause.is_refusal && pause.length <= DEFAULT_PAUSE);
        let longest = self.paused().filter(|(other, _)| *other > until).unwrap_or(own);
        *self.paused.lock().unwrap_or_else(PoisonError::into_inner) = Some(longest);
        if pause.is_refusal { Err(Error::Limited(longest.0)) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_service_is_waited_for_as_it_asks() {
        let spent = "x-ratelimit-remaining=0 x-ratelimit-reset=4600";
        for (service, status, headers, body, expected) in [
            (Service::GitHub, 403, spent, "", Some((3600, true))),
            (Service::GitHub, 200, spent, "", Some((3600, false))),
            (Service::GitHub, 429, "retry-after=7 x-ratelimit-remaining=0 x-ratelimit-reset=4600", "", Some((7, true))),
            (Service::GitHub, 403, "", "a secondary rate limit", Some((60, true))),
            (Service::GitHub, 403, "x-ratelimit-remaining=9 x-ratelimit-reset=4600", "not accessible", None),
            (Service::GitHub, 403, "x-ratelimit-remaining=0 x-ratelimit-reset=1", "", Some((1, true))),
            (Service::GitLab, 429, "retry-after=30 ratelimit-remaining=5", "", Some((30, true))),
            (Service::AzureDevOps, 200, "retry-after=2", "", Some((2, false))),
            (Service::CodeCommit, 400, "", r#"{"__type":"ThrottlingException"}"#, Some((60, true))),
            (Service::External, 503, "retry-after=99999999999", "", Some((7200, true))),
            (Service::External, 503, "", "", None),
        ] {
            let pairs = headers.split(' ').filter_map(|header| header.split_once('='));
            let map =
                pairs.map(|(name, value)| (name.parse().expect("a name"), value.parse().expect("a value"))).collect();
            let found = pause(service, status, &map, body.as_bytes(), Timestamp::from_second(1000).expect("a time"));
            assert_eq!(found.map(|pause| (pause.length.as_secs(), pause.is_refusal)), expected, "{status} {headers}");
        }
    }
}
