//! JSON, YAML, base 64, base 32 and digests.

use aws_lc_rs::digest::{self, SHA1_FOR_LEGACY_USE_ONLY, SHA256};
use data_encoding::{BASE32, BASE32_NOPAD, BASE64, BASE64_NOPAD, Encoding, HEXLOWER};

use super::call::{Call, or_fallback};
use super::function::{Function, fixed};
use super::parameter::Parameter::{Any, Str};
use crate::json::{self, Style};
use crate::limits::Result;
use crate::value::Value;
use crate::yaml;

pub const FUNCTIONS: &[Function] = &[
    fixed("toJson", &[Any], |call| or_empty(to_json(call, Style::Compact))),
    fixed("mustToJson", &[Any], |call| to_json(call, Style::Compact)),
    fixed("toPrettyJson", &[Any], |call| or_empty(to_json(call, Style::Indented))),
    fixed("mustToPrettyJson", &[Any], |call| to_json(call, Style::Indented)),
    fixed("toRawJson", &[Any], |call| to_json(call, Style::Raw)),
    fixed("mustToRawJson", &[Any], |call| to_json(call, Style::Raw)),
    fixed("fromJson", &[Str], |call| or_fallback(from_json(call), Value::Nil)),
    fixed("mustFromJson", &[Str], from_json),
    fixed("toYaml", &[Any], |call| or_empty(to_yaml(call))),
    fixed("mustToYaml", &[Any], to_yaml),
    fixed("b64enc", &[Str], |call| call.string(BASE64.encode(call.text(0)))),
    fixed("b32enc", &[Str], |call| call.string(BASE32.encode(call.text(0)))),
    fixed("b64dec", &[Str], |call| decode(call, 64, &BASE64_NOPAD, base64_symbols)),
    fixed("b32dec", &[Str], |call| decode(call, 32, &BASE32_NOPAD, base32_symbols)),
    fixed("sha1sum", &[Str], |call| hex_digest(call, &SHA1_FOR_LEGACY_USE_ONLY)),
    fixed("sha256sum", &[Str], |call| hex_digest(call, &SHA256)),
    fixed("adler32sum", &[Str], |call| call.string(crate::adler32(call.text(0)).to_string())),
];

fn or_empty(result: Result<Value>) -> Result<Value> {
    result.or_else(|fault| or_fallback(Err(fault), Value::String("".into())))
}

fn to_json(call: &Call, style: Style) -> Result<Value> {
    let mut out = call.buffer();
    json::write(&mut out, &call.arguments[0], style, 0).or_else(|fault| call.budget.scan(out.len()).and(Err(fault)))?;
    out.finish()
}

fn from_json(call: &mut Call) -> Result<Value> {
    json::read(&call.printed(0)?, call.budget)
}

fn to_yaml(call: &mut Call) -> Result<Value> {
    yaml::check(&call.arguments[0], call.budget)?;
    let mut out = call.buffer();
    yaml::write(&mut out, &call.arguments[0]).or_else(|fault| call.budget.scan(out.len()).and(Err(fault)))?;
    out.finish()
}

fn hex_digest(call: &Call, algorithm: &'static digest::Algorithm) -> Result<Value> {
    call.budget.step(8 + call.text(0).len() / 8)?;
    call.string(HEXLOWER.encode(digest::digest(algorithm, call.text(0)).as_ref()))
}

/// The symbols of an encoded text without its padding, or else the offset at which Go reports an error.
type Symbols = std::result::Result<Vec<u8>, usize>;

/// sprig returns Go's error as the result, so the validation is ours.
fn decode(call: &Call, base: usize, encoding: &Encoding, validate: fn(&[u8]) -> Symbols) -> Result<Value> {
    let mut symbols = match validate(call.decoded(0)?) {
        Ok(symbols) => symbols,
        Err(offset) => return call.string(format!("illegal base{base} data at input byte {offset}")),
    };
    // Go ignores the bits left over in the last symbol, which a block completed with zeros also does.
    let length = symbols.len() * encoding.bit_width() / 8;
    symbols.resize(symbols.len().next_multiple_of(8), b'A');
    call.taint.set(call.taint.get().decoded());
    let mut bytes = encoding.decode(&symbols).unwrap_or_default();
    bytes.truncate(length);
    call.string(bytes)
}

fn is_line_break(byte: &u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

fn base64_symbols(text: &[u8]) -> Symbols {
    let mut rest = text.iter().enumerate().filter(|(_, byte)| !is_line_break(byte));
    let mut symbols = Vec::with_capacity(text.len());
    while let Some((offset, byte)) = rest.next() {
        match (byte, symbols.len() % 4) {
            (b'A'..=b'Z' | b'a'..=b'z' | b'0'..=b'9' | b'+' | b'/', _) => symbols.push(*byte),
            (b'=', filled @ 2..) => {
                if filled == 2 {
                    let (offset, byte) = rest.next().ok_or(text.len())?;
                    if *byte != b'=' {
                        return Err(offset - 1);
                    }
                }
                return rest.next().map_or(Ok(symbols), |(offset, _)| Err(offset));
            }
            _ => return Err(offset),
        }
    }
    if symbols.len() % 4 == 0 { Ok(symbols) } else { Err(text.len() - symbols.len() % 4) }
}

fn base32_symbols(text: &[u8]) -> Symbols {
    let mut symbols: Vec<u8> = text.iter().copied().filter(|byte| !is_line_break(byte)).collect();
    let length = symbols.len();
    let end = symbols.iter().position(|byte| !matches!(byte, b'A'..=b'Z' | b'2'..=b'7')).unwrap_or(length);
    let filled = end % 8;
    match symbols.get(end) {
        None if filled == 0 => return Ok(symbols),
        None => return Err(length - filled),
        Some(b'=') if filled >= 2 && length - end <= 8 => {}
        Some(_) => return Err(end),
    }
    let padding = symbols.get(end..end + 8 - filled).ok_or(length)?;
    if let Some(offset) = padding.iter().position(|byte| *byte != b'=') {
        return Err(end + offset - 1);
    }
    symbols.truncate(end);
    if filled == 3 || filled == 6 { Err(end) } else { Ok(symbols) }
}
