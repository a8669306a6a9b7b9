//! Packs the transliteration table of `slugify`.
//!
//! The `unidecode` crate holds a pointer for each of 65,536 characters, which would cost a megabyte
//! of relocated memory in every process. Packed, the table is read-only and is paged in on use.

use std::path::PathBuf;

/// Go's slugs come from another edition of Unidecode's table. These are the entries that give another slug.
fn correction(code: u32) -> Option<&'static str> {
    let letter = |letters: &'static str, first: u32| letters.get((code - first) as usize..=(code - first) as usize);
    Some(match code {
        0x2b0 | 0x212a => "k",
        0x404 => "ie",
        0x1d6c..=0x1d77 => letter("bdfmnprrstzg", 0x1d6c)?,
        0x1d7d => "p",
        0x1d80..=0x1d8a => letter("bdfgklmnprs", 0x1d80)?,
        0x1d8c..=0x1d8e => letter("vxz", 0x1d8c)?,
        0x20ac => "eu",
        0x212b => "a",
        0x2132 | 0x214e => "f",
        0x24d0..=0x24ea => letter("abcdefghijklmnopqrstuvwxyz0", 0x24d0)?,
        0x2c60..=0x2c6c => letter("lllprathhkkzz", 0x2c60)?,
        0x2c6e..=0x2c6f => letter("ma", 0x2c6e)?,
        0x3057 | 0x30b7 => "shi",
        0x3061 | 0x30c1 => "chi",
        0x3063 | 0x3064 | 0x30c3 | 0x30c4 => "tsu",
        0x2ef | 0x2f3 | 0x2fb..=0x2fe | 0x3f4..=0x3f9 | 0x3fc..=0x3fe | 0x42a | 0x44a | 0xaf1 | 0xaf9 => "-",
        0x13f5 | 0x13f8..=0x13fd | 0x1e9c | 0x1e9d | 0x1e9f | 0x1efa..=0x1efe | 0x213b..=0x213f => "-",
        0x25f4..=0x25f7 | 0x4e00 | 0xfdfc | 0xfdfd => "-",
        0x80..=0x9f | 0x2e5..=0x2eb | 0x5c0 | 0x800..=0x8ff | 0x1900..=0x1dff | 0x2122 | 0x2900..=0x2dff => "",
        0x3400..=0x4cff | 0xa500..=0xabff | 0xe000..=0xf8ff | 0xfdf0..=0xfdfb => "",
        0x12ff | 0x14ff | 0x15ff => return None,
        // That edition lacks the last entry of most pages.
        0x2ff..=0x27ff | 0x2eff..=0x4dff | 0x9fff | 0xa4ff | 0xd7ff | 0xfaff | 0xfdff if code & 0xff == 0xff => "",
        0xffff => "",
        _ => return None,
    })
}

/// Writes one line for each character of the Basic Multilingual Plane, and the offset of every 16th line.
fn main() -> std::io::Result<()> {
    let (mut lines, mut offsets) = (Vec::new(), Vec::new());
    for code in 0..=0xffff {
        if code % 16 == 0 {
            offsets.extend((lines.len() as u32).to_le_bytes());
        }
        let text = correction(code).or_else(|| char::from_u32(code).map(unidecode::unidecode_char)).unwrap_or_default();
        let in_slug =
            |byte: u8| if byte.is_ascii_alphanumeric() || byte == b'_' { byte.to_ascii_lowercase() } else { b'-' };
        let mut line: Vec<u8> = text.bytes().map(in_slug).collect();
        line.dedup_by(|a, b| (*a, *b) == (b'-', b'-'));
        lines.extend(line);
        lines.push(b'\n');
    }
    let directory = PathBuf::from(std::env::var_os("OUT_DIR").unwrap_or_default());
    std::fs::write(directory.join("slug-lines"), lines)?;
    std::fs::write(directory.join("slug-offsets"), offsets)?;
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
