//! Files as editors and shells save them, and text cut to fit a message.

/// Bytes in no encoding that YAML allows us to recognise.
#[derive(Debug, thiserror::Error)]
#[error("the text is not valid {0}; save it as UTF-8")]
pub struct EncodingError(&'static str);

/// Decodes UTF-8 or UTF-16, with or without a byte order mark.
pub fn decode(bytes: &[u8]) -> Result<String, EncodingError> {
    let text = match bytes {
        // Without a mark, the zero half of the first ASCII character gives the byte order.
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => decode_utf16(bytes, u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => decode_utf16(bytes, u16::from_be_bytes)?,
        _ => String::from_utf8(bytes.to_vec()).map_err(|_| EncodingError("UTF-8"))?,
    };
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, EncodingError> {
    let (pairs, []) = bytes.as_chunks::<2>() else {
        return Err(EncodingError("UTF-16"));
    };
    let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
    String::from_utf16(&units).map_err(|_| EncodingError("UTF-16"))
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
        for text in ["a: ç✓", "\u{feff}a: ç✓"] {
            let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [text.as_bytes(), &little, &big] {
                assert_eq!(decode(bytes).unwrap(), "a: ç✓");
            }
        }
    }

    #[test]
    fn broken_encodings_are_refused() {
        assert!(decode(b"a: \xe7").is_err());
        assert!(decode(b"\xff\xfea").is_err());
    }

    #[test]
    fn truncation_keeps_characters_whole() {
        assert_eq!(truncate("ççççç", 8), "çç…");
        assert_eq!(truncate("ççççç", 10), "ççççç");
        assert_eq!(some_of(1..=10), "1, 2, 3, 4, 5, 6, 7, 8 and 2 more");
    }
}
