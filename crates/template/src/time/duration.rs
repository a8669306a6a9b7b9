//! Go's syntax for durations, in nanoseconds. Unlike those of the API, these may be negative.

use super::moment::SECOND;

pub fn parse(text: &[u8]) -> Option<i64> {
    let text = str::from_utf8(text).ok()?;
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let is_numeric = |character: char| character.is_ascii_digit() || character == '.';
    let mut total = 0i128;
    loop {
        let (number, after) = rest.split_at(rest.find(|character| !is_numeric(character))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let unit = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1_000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => 60 * SECOND,
            "h" => 3600 * SECOND,
            _ => return None,
        };
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if whole.is_empty() && fraction.is_empty() || fraction.contains('.') {
            return None;
        }
        let digits = |text: &str| if text.is_empty() { Some(0) } else { text.parse::<u64>().ok() };
        let fraction = &fraction[..fraction.len().min(18)];
        total += i128::from(digits(whole)?) * i128::from(unit);
        total += (digits(fraction)? as f64 * (unit as f64 / 10u64.pow(fraction.len() as u32) as f64)) as i128;
        if after.is_empty() || total > u64::MAX.into() {
            return i64::try_from(if text.starts_with('-') { -total } else { total }).ok();
        }
        rest = after;
    }
}

pub fn format(nanoseconds: i64) -> String {
    let (sign, length) = (if nanoseconds < 0 { "-" } else { "" }, nanoseconds.unsigned_abs());
    let decimal = |amount: u64, places: usize| {
        let unit = 10u64.pow(places as u32);
        format!("{}.{:0places$}", amount / unit, amount % unit).trim_end_matches('0').trim_end_matches('.').to_owned()
    };
    let (minutes, seconds) = (length / (60 * SECOND as u64), decimal(length % (60 * SECOND as u64), 9));
    match length {
        1..1_000 => format!("{sign}{length}ns"),
        1_000..1_000_000 => format!("{sign}{}µs", decimal(length, 3)),
        1_000_000..1_000_000_000 => format!("{sign}{}ms", decimal(length, 6)),
        _ if minutes == 0 => format!("{sign}{seconds}s"),
        _ if minutes < 60 => format!("{sign}{minutes}m{seconds}s"),
        _ => format!("{sign}{}h{}m{seconds}s", minutes / 60, minutes % 60),
    }
}
