//! Writes JSON.

use crate::buffer::Buffer;
use crate::format::json_float;
use crate::limits::{Result, invalid};
use crate::text::Text;
use crate::unicode::{characters, is_invalid};
use crate::value::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Compact,
    Indented,
    /// Compact, and without escapes for `<`, `>` and `&`.
    Raw,
}

pub fn write(out: &mut Buffer, value: &Value, style: Style, depth: usize) -> Result<()> {
    out.visit(depth)?;
    out.budget.step(2)?;
    match value {
        Value::Nil => out.push("null"),
        Value::Bool(boolean) => out.push(if *boolean { "true" } else { "false" }),
        Value::Int(integer) | Value::Int64(integer) => out.push(integer.to_string()),
        Value::Byte(byte) => out.push(byte.to_string()),
        Value::Float(number) => out.budget.step(24).and(float(*number)).map(|text| out.push(text))?,
        Value::Complex(..) => return invalid("JSON has no complex numbers"),
        Value::String(text) => string(out, text, style)?,
        Value::Time(time) => out.budget.step(100).and(time.to_json()).and_then(|text| string(out, &text, style))?,
        Value::List(list) if list.is_nil => out.push("null"),
        Value::List(list) => members(out, *b"[]", &mut list.items().iter().map(|item| (None, item)), style, depth)?,
        Value::Map(map) => {
            members(out, *b"{}", &mut map.entries().iter().map(|(key, item)| (Some(key), item)), style, depth)?
        }
    }
    Ok(())
}

fn members(
    out: &mut Buffer,
    [open, close]: [u8; 2],
    members: &mut dyn Iterator<Item = (Option<&Text>, &Value)>,
    style: Style,
    depth: usize,
) -> Result<()> {
    let new_line = |out: &mut Buffer, depth: usize| {
        if style == Style::Indented {
            out.push_byte(b'\n');
            out.fill(b' ', 2 * depth);
        }
    };
    out.push_byte(open);
    let mut is_empty = true;
    for (key, item) in members {
        out.push(if std::mem::take(&mut is_empty) { "" } else { "," });
        new_line(out, depth + 1);
        if let Some(key) = key {
            string(out, key, style)?;
            out.push(if style == Style::Indented { ": " } else { ":" });
        }
        write(out, item, style, depth + 1)?;
    }
    if !is_empty {
        new_line(out, depth);
    }
    out.push_byte(close);
    Ok(())
}

pub fn float(number: f64) -> Result<String> {
    if number.is_finite() { Ok(json_float(number)) } else { invalid(format!("JSON has no {number}")) }
}

fn string(out: &mut Buffer, text: &Text, style: Style) -> Result<()> {
    out.budget.decode(text.len())?;
    out.mark(text.taint.quoted());
    out.push_byte(b'"');
    for (character, encoded) in characters(text) {
        match character {
            '"' | '\\' => out.push([b'\\', encoded[0]]),
            '\x08' | '\t' | '\n' | '\x0c' | '\r' => out.push([b'\\', b"btnvfr"[usize::from(encoded[0]) - 8]]),
            '<' | '>' | '&' if style != Style::Raw => out.push_hex("\\u", character.into(), 4),
            ..' ' | '\u{2028}' | '\u{2029}' => out.push_hex("\\u", character.into(), 4),
            _ if is_invalid(character, encoded) => out.push("\\ufffd"),
            _ => out.push_char(character),
        }
    }
    out.push_byte(b'"');
    Ok(())
}
