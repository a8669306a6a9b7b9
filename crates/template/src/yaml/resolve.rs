//! Which strings go-yaml v2 would read as another type if they stood bare.

use crate::number::{parse_float, parse_literal};
use crate::time::Time;

const WORDS: &str = "~ null Null NULL y Y yes Yes YES n N no No NO true True TRUE false False FALSE on On ON off Off OFF \
                     .nan .NaN .NAN .inf .Inf .INF +.inf +.Inf +.INF -.inf -.Inf -.INF";

const TIMESTAMPS: [&str; 4] =
    ["2006-1-2T15:4:5.999999999Z07:00", "2006-1-2t15:4:5.999999999Z07:00", "2006-1-2 15:4:5.999999999", "2006-1-2"];

pub fn is_another_type(text: &str) -> bool {
    let is_word = || text.len() <= 5 && WORDS.split(' ').any(|word| word == text);
    match text.as_bytes().first() {
        None => true,
        Some(b'.') => is_word() || parse_float(text).is_some(),
        Some(b'+' | b'-' | b'0'..=b'9') => {
            is_word() || is_number(&text.replace('_', "")) || is_timestamp(text) || is_base_60(text)
        }
        Some(first) => b"~nNyYtTfFoO".contains(first) && is_word(),
    }
}

fn is_number(text: &str) -> bool {
    let fits = |integer: i128| i64::try_from(integer).is_ok() || !text.starts_with(['+', '-']);
    let is_decimal = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.' | b'e' | b'E'));
    parse_literal(text).is_some_and(fits)
        || is_decimal && parse_float(text).is_some()
        // go-yaml lets a sign follow this prefix.
        || text.strip_prefix("0b").is_some_and(|digits| i64::from_str_radix(digits, 2).is_ok())
}

fn is_timestamp(text: &str) -> bool {
    text.as_bytes().get(4) == Some(&b'-')
        && TIMESTAMPS.iter().any(|layout| Time::parse(layout.as_bytes(), text.as_bytes()).is_some())
}

/// YAML 1.1 reads `12:30` as a number. go-yaml does not, but quotes it for the sake of other readers.
fn is_base_60(text: &str) -> bool {
    let text = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
    whole.split_once(':').is_some_and(|(first, rest)| {
        first.starts_with(|digit: char| digit.is_ascii_digit())
            && is_digits(first)
            && is_digits(fraction)
            && rest.split(':').all(|part| matches!(part.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']))
    })
}
