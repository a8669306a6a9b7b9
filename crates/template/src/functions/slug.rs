//! `slugify`. The `slug` crate transliterates by another table, and has neither the words nor the cut.

use super::function::{Function, fixed};
use super::parameter::Parameter::Str;
use crate::unicode::characters;

pub const FUNCTIONS: &[Function] = &[fixed("slugify", &[Str], |call| call.string(slugify(call.decoded(0)?)))];

/// The longest value of a label.
const MAX_LENGTH: usize = 63;

// `build.rs` writes these.
static LINES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/slug-lines"));
static OFFSETS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/slug-offsets"));

fn transliterate(character: char) -> &'static [u8] {
    let code = character as usize;
    let Some(offset) = OFFSETS.as_chunks().0.get(code / 16) else { return &[] };
    LINES[u32::from_le_bytes(*offset) as usize..].split(|byte| *byte == b'\n').nth(code % 16).unwrap_or_default()
}

fn slugify(text: &[u8]) -> Vec<u8> {
    let is_separator = |byte: &u8| matches!(byte, b'-' | b'_');
    let mut slug = Vec::new();
    for (character, encoded) in characters(crate::unicode::trim(text, char::is_whitespace)) {
        let replacement: &[u8] = match character {
            '&' => b"and",
            '@' => b"at",
            '"' | '\'' | '’' => b"",
            '\u{2012}'..='\u{2015}' => b"-",
            _ if character.is_ascii_alphanumeric() || character == '_' => encoded,
            _ if character.is_ascii() => b"-",
            _ => transliterate(character),
        };
        for byte in replacement {
            if slug.last().map_or(!is_separator(byte), |last| (*last, *byte) != (b'-', b'-')) {
                slug.push(byte.to_ascii_lowercase());
            }
        }
    }
    slug.truncate(slug.iter().rposition(|byte| !is_separator(byte)).map_or(0, |last| last + 1));
    if slug.len() > MAX_LENGTH {
        slug.truncate(memchr::memrchr(b'-', &slug[..=MAX_LENGTH]).unwrap_or(MAX_LENGTH));
    }
    slug
}
