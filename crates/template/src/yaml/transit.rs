//! What happens to strings because `sigs.k8s.io/yaml` writes JSON and reads it back as YAML.

use std::borrow::Cow;

use crate::limits::{Budget, Result, invalid};
use crate::unicode;
use crate::value::Value;

const NEXT_LINE: char = '\u{85}';

/// Refuses the characters that JSON leaves unescaped and YAML's reader does not allow.
pub fn check(value: &Value, budget: &Budget) -> Result<()> {
    let has_control = |text: &[u8]| {
        memchr::memchr3_iter(0x7f, 0xc2, 0xef, text).any(|at| {
            matches!(text[at..], [0x7f, ..] | [0xc2, 0x80..=0x84 | 0x86..=0x9f, ..] | [0xef, 0xbf, 0xbe | 0xbf, ..])
        })
    };
    // A key must fit on one line of the JSON.
    let is_bad_key = |key: &[u8]| has_control(key) || key.windows(2).any(|pair| pair == [0xc2, 0x85]);
    let is_refused = |value: &Value| match value {
        Value::String(text) => budget.scan(text.len()).map(|()| has_control(text)),
        Value::Map(map) => {
            map.entries().keys().try_fold(false, |found, key| budget.scan(key.len()).map(|()| found || is_bad_key(key)))
        }
        _ => Ok(false),
    };
    if value.any(&is_refused, budget, 0)? { invalid("control characters are not allowed in YAML") } else { Ok(()) }
}

/// Invalid bytes are replaced, and U+0085 folds like a line break inside quotes.
pub fn string(bytes: &[u8]) -> Cow<'_, str> {
    let text = unicode::repair(bytes);
    if !text.contains(NEXT_LINE) {
        return text;
    }
    let (mut folded, mut rest) = (String::new(), &*text);
    while let Some((line, after)) = rest.split_once(NEXT_LINE) {
        rest = after.trim_start_matches([' ', NEXT_LINE]);
        let blank_lines = after[..after.len() - rest.len()].matches(NEXT_LINE).count();
        folded += line.trim_end_matches(' ');
        folded += &if blank_lines == 0 { " ".to_owned() } else { "\n".repeat(blank_lines) };
    }
    (folded + rest).into()
}
