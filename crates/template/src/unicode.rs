//! Go's view of bytes as characters, and its classes of characters.

use std::sync::LazyLock;

use regex_syntax::hir::{Class, ClassUnicodeRange, HirKind};

/// The first character and its bytes. As in Go, an invalid byte is U+FFFD by itself.
pub fn first(bytes: &[u8]) -> Option<(char, &[u8])> {
    let width = match *bytes.first()? {
        byte @ ..0x80 => return Some((char::from(byte), &bytes[..1])),
        0x80..0xe0 => 2,
        0xe0..0xf0 => 3,
        0xf0.. => 4,
    };
    let valid = bytes.get(..width).and_then(|bytes| Some((str::from_utf8(bytes).ok()?.chars().next()?, bytes)));
    Some(valid.unwrap_or((char::REPLACEMENT_CHARACTER, &bytes[..1])))
}

/// Each character with its bytes.
pub fn characters(mut bytes: &[u8]) -> impl Iterator<Item = (char, &[u8])> {
    std::iter::from_fn(move || {
        let (character, encoded) = first(bytes)?;
        bytes = &bytes[encoded.len()..];
        Some((character, encoded))
    })
}

/// Whether a pair from [`characters`] stands for an invalid byte.
pub fn is_invalid(character: char, encoded: &[u8]) -> bool {
    character == char::REPLACEMENT_CHARACTER && encoded.len() == 1
}

/// The text with U+FFFD for each invalid byte.
pub fn repair(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| characters(bytes).map(|(character, _)| character).collect(), Into::into)
}

/// The standard library has no general categories, and the regex parser already carries them.
fn class(pattern: &str) -> Vec<ClassUnicodeRange> {
    match regex_syntax::parse(pattern).map(|parsed| parsed.into_kind()) {
        Ok(HirKind::Class(Class::Unicode(class))) => class.ranges().to_vec(),
        _ => Vec::new(),
    }
}

fn contains(ranges: &[ClassUnicodeRange], character: char) -> bool {
    ranges.get(ranges.partition_point(|range| range.end() < character)).is_some_and(|range| range.start() <= character)
}

pub fn is_printable(character: char) -> bool {
    static CLASS: LazyLock<Vec<ClassUnicodeRange>> = LazyLock::new(|| class(r"[\pL\pM\pN\pP\pS]"));
    if character.is_ascii() { !character.is_ascii_control() } else { contains(&CLASS, character) }
}

pub fn is_letter(character: char) -> bool {
    static CLASS: LazyLock<Vec<ClassUnicodeRange>> = LazyLock::new(|| class(r"\pL"));
    if character.is_ascii() { character.is_ascii_alphabetic() } else { contains(&CLASS, character) }
}

pub fn is_digit(character: char) -> bool {
    static CLASS: LazyLock<Vec<ClassUnicodeRange>> = LazyLock::new(|| class(r"\p{Nd}"));
    if character.is_ascii() { character.is_ascii_digit() } else { contains(&CLASS, character) }
}

pub fn is_word(character: char) -> bool {
    character == '_' || is_letter(character) || is_digit(character)
}

/// Unicode's simple mapping, which gives one character for one.
pub fn to_upper(character: char) -> char {
    let shifted = |by| char::from_u32(u32::from(character) + by).unwrap_or(character);
    let mut upper = character.to_uppercase();
    match character {
        // These Greek letters with an iota below have both a simple and a longer mapping.
        '\u{1f80}'..='\u{1f87}' | '\u{1f90}'..='\u{1f97}' | '\u{1fa0}'..='\u{1fa7}' => shifted(8),
        '\u{1fb3}' | '\u{1fc3}' | '\u{1ff3}' => shifted(9),
        _ if upper.len() == 1 => upper.next().unwrap_or(character),
        _ => character,
    }
}

pub fn to_lower(character: char) -> char {
    character.to_lowercase().next().unwrap_or(character)
}

/// Title case differs from upper case only for four digraphs and for Georgian.
pub fn to_title(character: char) -> char {
    match character {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        '\u{10d0}'..='\u{10ff}' => character,
        _ => to_upper(character),
    }
}

/// Removes the characters that pass the test from both ends.
pub fn trim(bytes: &[u8], is_removed: impl Fn(char) -> bool) -> &[u8] {
    let length = |(_, encoded): (char, &[u8])| encoded.len();
    let start: usize = characters(bytes).take_while(|(character, _)| is_removed(*character)).map(length).sum();
    let mut rest = &bytes[start..];
    while let Some((character, encoded)) = last(rest)
        && is_removed(character)
    {
        rest = &rest[..rest.len() - encoded.len()];
    }
    rest
}

fn last(bytes: &[u8]) -> Option<(char, &[u8])> {
    characters(&bytes[bytes.len().saturating_sub(4)..]).last()
}
