//! When a provider may list. Nothing here reads a clock.

use std::time::Duration;

use croner::Cron;
use croner::parser::{CronParser, Seconds, Year};
use flux_operator_api::provider::{NextSchedule, Schedule};
use flux_operator_api::{FieldError, duration};
use jiff::Timestamp;
use jiff1::tz::{TimeZone, TimeZoneDatabase};

const MAX_ENTRIES: usize = 100;
const MAX_CRON: usize = 500;

/// The entries of `spec.schedule`.
pub struct Schedules {
    entries: Vec<Entry>,
    /// The time limit of a listing, which must end inside its window.
    timeout: Duration,
}

struct Entry {
    given: Schedule,
    trigger: Trigger,
    window: Duration,
}

enum Trigger {
    Cron(Box<Cron>, TimeZone),
    /// Each multiple of this many seconds since 1970, so that a restart does not move it.
    Every(i64),
}

impl Schedules {
    /// Fails on an entry that cannot be read, never falls due, or leaves a listing too little time.
    pub fn new(schedules: &[Schedule], timeout: Duration, now: Timestamp) -> Result<Self, FieldError> {
        FieldError::unless(
            schedules.len() <= MAX_ENTRIES,
            "spec.schedule",
            format!("the limit is {MAX_ENTRIES} entries"),
        )?;
        let read = |(index, given): (usize, &Schedule)| {
            let refuse =
                |field: &str, problem: String| FieldError::new(format!("spec.schedule[{index}].{field}"), problem);
            let name = Some(given.time_zone.as_str()).filter(|name| !["", "Local"].contains(name)).unwrap_or("UTC");
            let zone = TimeZoneDatabase::bundled().get(name).ok().filter(|zone| !zone.is_unknown());
            let zone = zone.ok_or_else(|| refuse("timeZone", "it is not a name such as Europe/Berlin".into()))?;
            let trigger = Trigger::parse(given.cron.trim(), zone).map_err(|problem| refuse("cron", problem))?;
            trigger.after(now).ok_or_else(|| refuse("cron", format!("{:?} never falls due", given.cron)))?;
            let window = Some(given.window.as_str()).filter(|window| !window.is_empty()).unwrap_or("0");
            let window = duration::parse(window).map_err(|error| refuse("window", error.to_string()))?;
            if !window.is_zero() && window < timeout * 2 {
                let timeout = duration::format(timeout);
                return Err(refuse(
                    "window",
                    format!("it must be at least twice reconcileTimeout, which is {timeout}"),
                ));
            }
            Ok(Entry { given: given.clone(), trigger, window })
        };
        Ok(Self { entries: schedules.iter().enumerate().map(read).collect::<Result<_, _>>()?, timeout })
    }

    /// Whether a listing may start at this time.
    pub fn allows(&self, now: Timestamp) -> bool {
        self.entries.is_empty() || self.entries.iter().any(|entry| entry.window.is_zero()) || self.has_window_at(now)
    }

    fn has_window_at(&self, now: Timestamp) -> bool {
        self.entries.iter().filter(|entry| !entry.window.is_zero()).any(|entry| {
            let earliest = now.checked_sub(entry.window - self.timeout).ok();
            earliest.and_then(|earliest| entry.trigger.after(earliest)).is_some_and(|opened| opened <= now)
        })
    }

    /// The entry that next falls due, if the next listing is to wait for it and not come at `by_interval`.
    pub fn next(&self, now: Timestamp, by_interval: Timestamp) -> Option<NextSchedule> {
        let due = self.entries.iter().filter_map(|entry| Some((entry.trigger.after(now)?, entry)));
        let (when, entry) = due.min_by_key(|(when, _)| *when)?;
        (when <= by_interval || !self.has_window_at(by_interval)).then(|| NextSchedule::new(entry.given.clone(), when))
    }
}

impl Trigger {
    fn parse(text: &str, zone: TimeZone) -> Result<Self, String> {
        if text.len() > MAX_CRON {
            return Err(format!("it is longer than the limit of {MAX_CRON} bytes"));
        }
        if let Some(period) = text.strip_prefix("@every ") {
            let period = duration::parse(period.trim()).map_err(|error| error.to_string())?;
            return Ok(Self::Every(period.as_secs().max(1).cast_signed()));
        }
        let parser =
            CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).sloppy_ranges(true).build();
        match parser.parse(if text == "@midnight" { "@daily" } else { text }) {
            Ok(cron) => Ok(Self::Cron(cron.into(), zone)),
            Err(error) => Err(format!("{error} Write five fields, as in 0 8 * * 1-5")),
        }
    }

    /// The first time that it falls due after this one.
    fn after(&self, time: Timestamp) -> Option<Timestamp> {
        let second = match self {
            Self::Every(period) => (time.as_second().div_euclid(*period) + 1).checked_mul(*period)?,
            Self::Cron(cron, zone) => {
                let from = jiff1::Timestamp::from_second(time.as_second()).ok()?.to_zoned_datetime(zone.clone());
                cron.find_next_occurrence(&from, false).ok()?.timestamp().as_second()
            }
        };
        Timestamp::from_second(second).ok()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn at(time: &str) -> Timestamp {
        format!("2026-{time}Z").parse().expect("a time")
    }

    fn read(entries: Value) -> Result<Schedules, String> {
        let entries: Vec<Schedule> = serde_json::from_value(entries).expect("entries");
        Schedules::new(&entries, Duration::from_mins(2), at("01-01T00:00")).map_err(|error| error.to_string())
    }

    #[test]
    fn an_entry_falls_due_in_its_time_zone() {
        for (cron, zone, now, expected) in [
            ("0 8 * * mon-fri", "Asia/Tokyo", "01-02T00:00", "01-04T23:00"),
            ("@midnight", "", "01-02T00:00", "01-03T00:00"),
            ("@weekly", "UTC", "01-01T00:00", "01-04T00:00"),
            ("@every 90m", "", "01-01T00:00", "01-01T01:30"),
            ("5/20 * ? JAN *", "", "01-01T00:05", "01-01T00:25"),
            // Either day field may match.
            ("0 0 13 * 5", "", "01-09T00:00", "01-13T00:00"),
            // 02:30 does not exist on 29 March, and comes twice on 25 October.
            ("30 2 * * *", "Europe/Berlin", "03-28T12:00", "03-29T01:00"),
            ("30 2 * * *", "Europe/Berlin", "10-24T12:00", "10-25T00:30"),
            ("30 2 * * *", "Europe/Berlin", "10-25T00:30", "10-26T01:30"),
        ] {
            let next = read(json!([{"cron": cron, "timeZone": zone}])).expect(cron).next(at(now), at(now));
            assert_eq!(next.map(|next| next.when), Some(at(expected)), "{cron} after {now}");
        }
    }

    #[test]
    fn a_listing_must_be_able_to_end_inside_a_window() {
        let window = json!({"cron": "0 8 * * *", "window": "1h"});
        let schedules = read(json!([window])).expect("a schedule");
        for (time, expected) in [("07:59:59", false), ("08:00", true), ("08:57:59", true), ("08:58", false)] {
            assert_eq!(schedules.allows(at(&format!("05-05T{time}"))), expected, "{time}");
        }
        assert_eq!(schedules.next(at("05-05T08:00"), at("05-05T08:10")), None);
        assert_eq!(schedules.next(at("05-05T08:50"), at("05-05T09:00")).map(|next| next.when), Some(at("05-06T08:00")));
        assert!(read(json!([window, {"cron": "@yearly"}])).expect("a schedule").allows(at("05-05T12:00")));
    }

    #[test]
    fn an_entry_that_cannot_work_names_its_field() {
        for (entry, field) in [
            (json!({"cron": "0 0 30 2 *"}), "cron"),
            (json!({"cron": "* * * * * *"}), "cron"),
            (json!({"cron": "@every often"}), "cron"),
            (json!({"cron": "@daily", "timeZone": "Mars/Olympus"}), "timeZone"),
            (json!({"cron": "@daily", "window": "3m"}), "window"),
        ] {
            let error = read(json!([entry])).err().expect("an error");
            assert!(error.starts_with(&format!("spec.schedule[0].{field}")), "{error}");
        }
    }
}
