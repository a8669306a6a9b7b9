//! Files as editors and shells save them, and text cut to fit a message.

/// The bytes are not valid in their encoding.
#[derive(Debug, thiserror::Error)]
#[error("the text is not valid {0}; save it as UTF-8")]
pub struct EncodingError(&'static str);

/// Decodes UTF-8, or UTF-16 that starts with a byte order mark, as kubectl does.
pub fn decode(bytes: &[u8]) -> Result<String, EncodingError> {
    let (text, encoding, has_errors) = encoding_rs::UTF_8.decode(bytes);
    if has_errors { Err(EncodingError(encoding.name())) } else { Ok(text.into_owned()) }
}

/// At most `limit` bytes of `text`, ending in an ellipsis where it was cut.
pub fn truncate(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let end = text.floor_char_boundary(limit.saturating_sub('…'.len_utf8()));
    format!("{}…", &text[..end])
}

/// The first few items joined by commas, and a count of the rest.
pub fn some_of(items: impl IntoIterator<Item = impl ToString>) -> String {
    const SHOWN: usize = 8;
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let marked = "\u{feff}a: ç✓";
        let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in ["a: ç✓".as_bytes(), marked.as_bytes(), &little, &big] {
            assert_eq!(decode(bytes).unwrap(), "a: ç✓");
        }
    }

    #[test]
    fn broken_encodings_are_refused() {
        assert!(decode(b"a: \xe7").is_err());
        assert!(decode(b"\xff\xfea").is_err());
        assert!(decode(b"a\0:\0\xe7\0").is_err(), "UTF-16 needs its mark");
    }

    #[test]
    fn truncation_keeps_characters_whole() {
        assert_eq!(truncate("ççççç", 8), "çç…");
        assert_eq!(truncate("ççççç", 10), "ççççç");
        assert_eq!(some_of(1..=10), "1, 2, 3, 4, 5, 6, 7, 8 and 2 more");
    }
}
