//! Durations in Go's syntax. kube's type accepts malformed ones and prints `1h30m` as `5400s`,
//! which would make our objects differ from those that other Flux tools write.

use std::time::Duration;

const NANOS_PER_SECOND: u128 = 1_000_000_000;
/// Where Go's durations end: about 292 years.
const MAX_NANOS: u128 = i64::MAX as u128;

/// Text that is not a duration as Go writes them.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0:?} is not a duration; write it as 90s, 10m or 1h30m")]
pub struct InvalidDuration(String);

/// Reads `300ms`, `1.5h` or `2h45m`. Negative durations are refused.
pub fn parse(text: &str) -> Result<Duration, InvalidDuration> {
    let nanos = match text.strip_prefix('+').unwrap_or(text) {
        "0" => Some(0),
        "" => None,
        terms => sum_terms(terms),
    };
    nanos
        .and_then(|nanos| u64::try_from(nanos).ok())
        .map(Duration::from_nanos)
        .ok_or_else(|| InvalidDuration(text.into()))
}

fn sum_terms(mut rest: &str) -> Option<u128> {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total = 0;
    while !rest.is_empty() {
        let (number, tail) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, tail) = tail.split_at(tail.find(is_numeric).unwrap_or(tail.len()));
        total += scale(number, unit_nanos(unit)?)?;
        rest = (total <= MAX_NANOS).then_some(tail)?;
    }
    Some(total)
}

fn unit_nanos(unit: &str) -> Option<u128> {
    Some(match unit {
        "ns" => 1,
        "us" | "µs" | "μs" => 1_000,
        "ms" => 1_000_000,
        "s" => NANOS_PER_SECOND,
        "m" => 60 * NANOS_PER_SECOND,
        "h" => 3600 * NANOS_PER_SECOND,
        _ => return None,
    })
}

fn scale(number: &str, unit: u128) -> Option<u128> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if fraction.contains('.') {
        return None;
    }
    let fraction = &fraction[..fraction.len().min(15)];
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    Some(digits.checked_mul(unit)? / 10u128.pow(fraction.len() as u32)).filter(|nanos| *nanos <= MAX_NANOS)
}

/// Writes a duration as Go does: `1h30m0s`, `1.5s`, `250ms`.
pub fn format(duration: Duration) -> String {
    let decimal = |nanos: u128, digits: usize| {
        let unit = 10u128.pow(digits as u32);
        format!("{}.{:0digits$}", nanos / unit, nanos % unit).trim_end_matches('0').trim_end_matches('.').to_owned()
    };
    let (nanos, minutes) = (duration.as_nanos(), duration.as_secs() / 60);
    let seconds = decimal(nanos % (60 * NANOS_PER_SECOND), 9);
    match nanos {
        0 => "0s".into(),
        1..1_000 => format!("{nanos}ns"),
        1_000..1_000_000 => format!("{}µs", decimal(nanos, 3)),
        1_000_000..NANOS_PER_SECOND => format!("{}ms", decimal(nanos, 6)),
        _ if minutes == 0 => format!("{seconds}s"),
        _ if minutes < 60 => format!("{minutes}m{seconds}s"),
        _ => format!("{}h{}m{seconds}s", minutes / 60, minutes % 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prints_as_go_does() {
        for (text, printed) in [
            ("1m", "1m0s"),
            ("90s", "1m30s"),
            ("1.5h", "1h30m0s"),
            ("0", "0s"),
            ("250ms", "250ms"),
            (".5s", "500ms"),
            ("1500ms", "1.5s"),
            ("10s", "10s"),
        ] {
            assert_eq!(format(parse(text).unwrap()), printed);
        }
    }

    #[test]
    fn refuses_what_is_not_a_duration() {
        for text in ["", "5", "1d", "-5s", "--5s", "s", ".s", "1..2s", "1m ", "1 m", "9999999999h", &"9".repeat(60)] {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn any_duration_survives_printing() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let duration = Duration::from_nanos(random.u64(..) >> random.u32(1..64));
            assert_eq!(parse(&format(duration)), Ok(duration));
        }
    }
}
