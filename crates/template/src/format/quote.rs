//! Go's quoted strings and characters.

use crate::buffer::Buffer;
use crate::limits::Result;
use crate::unicode::{characters, is_invalid, is_printable};

/// Writes the text between two of `mark`, with the escapes of Go's source.
pub fn quote(out: &mut Buffer, text: &[u8], mark: char, ascii_only: bool) -> Result<()> {
    out.budget.decode(text.len())?;
    out.push_char(mark);
    for (character, encoded) in characters(text) {
        let code = u32::from(character);
        match character {
            _ if is_invalid(character, encoded) => out.push_hex("\\x", encoded[0].into(), 2),
            _ if character == mark || character == '\\' => out.push([b'\\', encoded[0]]),
            ' '..='~' => out.push_byte(encoded[0]),
            '\x07'..='\r' => out.push([b'\\', b"abtnvfr"[code as usize - 7]]),
            ..='\x7f' => out.push_hex("\\x", code, 2),
            _ if !ascii_only && is_printable(character) => out.push(encoded),
            ..='\u{ffff}' => out.push_hex("\\u", code, 4),
            _ => out.push_hex("\\U", code, 8),
        }
    }
    out.push_char(mark);
    Ok(())
}

/// Whether the text can stand between backquotes on one line.
pub fn can_be_raw(text: &[u8]) -> bool {
    characters(text).all(|(character, encoded)| {
        !is_invalid(character, encoded) && !matches!(character, '`' | '\u{feff}' | '\x7f' | ..='\x08' | '\n'..='\x1f')
    })
}
