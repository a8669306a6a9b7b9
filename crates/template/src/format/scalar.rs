//! The verbs of booleans, integers and strings.

use super::float;
use super::quote::{can_be_raw, quote};
use super::spec::Spec;
use crate::buffer::Buffer;
use crate::limits::Result;
use crate::text::Taint;
use crate::unicode::{characters, is_printable};
use crate::value::Value;

/// Returns whether the verb suits the value. If not, nothing is written.
pub fn write(out: &mut Buffer, value: &Value, verb: char, spec: Spec) -> Result<bool> {
    out.budget.step(if matches!(value, Value::String(_)) { 0 } else { 4 })?;
    match (value, verb) {
        (Value::Bool(boolean), 't' | 'v') => spec.pad(out, if *boolean { "true" } else { "false" }),
        (Value::Byte(byte), 'v') if spec.go_syntax => integer(out, (*byte).into(), 'x', Spec { sharp: true, ..spec }),
        (_, 'v' | 'd' | 'b' | 'o' | 'O' | 'x' | 'X') if let Some(number) = value.integer() => {
            integer(out, number, verb, spec)
        }
        (_, 'c' | 'q' | 'U') if let Some(number) = value.integer() => character(out, number, verb, spec)?,
        (Value::Float(number), _) if float::VERBS.contains(verb) => float::write(out, *number, verb, spec)?,
        (Value::Complex(real, imaginary), _) if float::VERBS.contains(verb) => {
            out.push("(");
            float::write(out, *real, verb, spec)?;
            float::write(out, *imaginary, verb, Spec { plus: true, ..spec })?;
            out.push("i)");
        }
        (Value::String(text), 'v' | 's' | 'q' | 'x' | 'X') => string(out, text, text.taint, verb, spec)?,
        (Value::Time(time), 'v' | 's' | 'q' | 'x' | 'X') => {
            out.budget.step(100)?;
            string(out, time.to_string().as_bytes(), Taint::None, verb, spec)?;
        }
        _ => return Ok(false),
    }
    Ok(true)
}

fn integer(out: &mut Buffer, number: i64, verb: char, spec: Spec) {
    if spec.precision == Some(0) && number == 0 {
        return spec.pad_with_spaces(out, "");
    }
    let (sign, magnitude) = (spec.sign(number < 0), number.unsigned_abs());
    let (digits, prefix) = match verb {
        'b' => (format!("{magnitude:b}"), "0b"),
        'o' | 'O' => (format!("{magnitude:o}"), "0"),
        'x' => (format!("{magnitude:x}"), "0x"),
        'X' => (format!("{magnitude:X}"), "0X"),
        _ => (magnitude.to_string(), ""),
    };
    let padded = if spec.zero && !spec.minus { spec.width.saturating_sub(sign.len()) } else { 0 };
    let zeros = "0".repeat(spec.precision.unwrap_or(padded).saturating_sub(digits.len()));
    let has_prefix = spec.sharp && (prefix != "0" || zeros.is_empty() && number != 0);
    let parts = [sign, if verb == 'O' { "0o" } else { "" }, if has_prefix { prefix } else { "" }, &zeros, &digits];
    spec.pad_with_spaces(out, parts.concat());
}

fn character(out: &mut Buffer, number: i64, verb: char, spec: Spec) -> Result<()> {
    let valid = u32::try_from(number).ok().and_then(char::from_u32);
    let text = valid.unwrap_or(char::REPLACEMENT_CHARACTER).to_string();
    match verb {
        'c' => spec.pad(out, text),
        'q' => {
            let mut quoted = Buffer::new(out.budget);
            quote(&mut quoted, text.as_bytes(), '\'', spec.plus)?;
            spec.pad(out, &*quoted);
        }
        _ => {
            let digits = format!("{number:04X}");
            let zeros = "0".repeat(spec.precision.unwrap_or(0).saturating_sub(digits.len()));
            let shown =
                if spec.sharp && valid.is_some_and(is_printable) { format!(" '{text}'") } else { String::new() };
            spec.pad_with_spaces(out, format!("U+{zeros}{digits}{shown}"));
        }
    }
    Ok(())
}

fn truncate(text: &[u8], spec: Spec) -> &[u8] {
    spec.precision.map_or(text, |count| &text[..characters(text).take(count).map(|(_, encoded)| encoded.len()).sum()])
}

pub fn plain(out: &mut Buffer, text: &[u8], spec: Spec) {
    spec.pad(out, truncate(text, spec));
}

fn string(out: &mut Buffer, text: &[u8], taint: Taint, verb: char, spec: Spec) -> Result<()> {
    if matches!(verb, 's' | 'v') && !spec.go_syntax {
        out.mark(taint);
        plain(out, text, spec);
        return Ok(());
    }
    out.mark(taint.quoted());
    let mut encoded = Buffer::new(out.budget);
    if matches!(verb, 'x' | 'X') {
        let bytes = &text[..text.len().min(spec.precision.unwrap_or(usize::MAX))];
        out.budget.step(bytes.len() / 2)?;
        for (index, byte) in bytes.iter().enumerate() {
            encoded.push(if spec.space && index > 0 { " " } else { "" });
            encoded.push_hex(if spec.sharp && (spec.space || index == 0) { "0x" } else { "" }, (*byte).into(), 2);
        }
        spec.pad(out, if verb == 'X' { encoded.to_ascii_uppercase() } else { encoded.to_vec() });
        return Ok(());
    }
    let text = truncate(text, spec);
    if spec.sharp && can_be_raw(text) {
        // Backquotes mean nothing to YAML, and they let Unicode's line breaks through.
        out.mark(taint);
        out.budget.decode(text.len())?;
        encoded.push([b"`", text, b"`"].concat());
    } else {
        quote(&mut encoded, text, '"', spec.plus)?;
    }
    spec.pad(out, &*encoded);
    Ok(())
}
