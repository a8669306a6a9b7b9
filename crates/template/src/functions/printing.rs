//! Functions that print values of any type, with or without quotes and escapes.

use super::call::Call;
use super::function::{Function, fixed, variadic};
use super::parameter::Parameter::{Any, Str};
use super::urls::escape_query;
use crate::buffer::Buffer;
use crate::format;
use crate::limits::Result;
use crate::text::{Taint, Text};
use crate::unicode::{characters, is_printable};
use crate::value::Value;

pub const FUNCTIONS: &[Function] = &[
    variadic("print", &[], Any, |call| print(call, call.arguments)?.finish()),
    variadic("println", &[], Any, |call| {
        let mut out = spaced(call, call.arguments.iter(), format::print)?;
        out.push("\n");
        out.finish()
    }),
    variadic("printf", &[Str], Any, |call| {
        let mut out = call.buffer();
        format::printf(&mut out, call.text(0), &call.arguments[1..])?;
        call.finish(out)
    }),
    fixed("toString", &[Any], |call| call.printed(0).map(Value::String)),
    variadic("cat", &[], Any, |call| spaced_without_nil(call, format::print)),
    variadic("quote", &[], Any, |call| spaced_without_nil(call, double_quote)),
    variadic("squote", &[], Any, |call| spaced_without_nil(call, single_quote)),
    variadic("html", &[], Any, |call| escape(call, escape_html)),
    variadic("js", &[], Any, |call| escape(call, escape_javascript)),
    variadic("urlquery", &[], Any, |call| escape(call, escape_query)),
];

type Printer = fn(&mut Buffer, &Value) -> Result<()>;

/// A space goes between two values only when neither is a string.
fn print<'a>(call: &Call<'a>, values: &[Value]) -> Result<Buffer<'a>> {
    let (mut out, mut follows_string) = (call.buffer(), true);
    for value in values {
        let is_string = matches!(value, Value::String(_));
        out.push(if is_string || follows_string { "" } else { " " });
        format::print(&mut out, value)?;
        follows_string = is_string;
    }
    Ok(out)
}

fn spaced<'a>(call: &Call<'a>, values: impl Iterator<Item = &'a Value>, printer: Printer) -> Result<Buffer<'a>> {
    let mut out = call.buffer();
    for (index, value) in values.enumerate() {
        out.push(if index > 0 { " " } else { "" });
        printer(&mut out, value)?;
    }
    Ok(out)
}

fn spaced_without_nil(call: &Call, printer: Printer) -> Result<Value> {
    spaced(call, call.arguments.iter().filter(|value| !value.is_nil()), printer)?.finish()
}

fn double_quote(out: &mut Buffer, value: &Value) -> Result<()> {
    let text = format::to_text(value, out.budget)?;
    out.mark(text.taint.quoted());
    format::quote(out, &text, '"', false)
}

fn single_quote(out: &mut Buffer, value: &Value) -> Result<()> {
    let text = format::to_text(value, out.budget)?;
    out.budget.scan(text.len())?;
    if text.taint == Taint::Syntax {
        // Go would let a stranger's quote end the scalar. Within single quotes, YAML reads a line break as a space.
        let is_break = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
        out.mark(text.taint.quoted());
        out.push(format!("'{}'", text.to_string().replace('\'', "''").replace(is_break, " ")));
        return Ok(());
    }
    // Nothing is escaped, so a quote inside would end the scalar before its line breaks.
    out.mark(if text.contains(&b'\'') { text.taint } else { text.taint.quoted() });
    out.push([b"'", &*text, b"'"].concat());
    Ok(())
}

fn escape(call: &Call, escaper: fn(&mut Buffer, &[u8])) -> Result<Value> {
    let shown = |value: &Value| if value.is_nil() { Value::String(Text::from("<no value>")) } else { value.clone() };
    let printed = print(call, &call.arguments.iter().map(shown).collect::<Vec<_>>())?;
    call.budget.admit(printed.len())?;
    call.budget.step(printed.len() / 2)?;
    let mut out = call.buffer();
    out.mark(printed.taint);
    escaper(&mut out, &printed);
    out.finish()
}

fn escape_html(out: &mut Buffer, text: &[u8]) {
    for byte in text {
        match byte {
            0 => out.push_char(char::REPLACEMENT_CHARACTER),
            b'"' => out.push("&#34;"),
            b'\'' => out.push("&#39;"),
            b'&' => out.push("&amp;"),
            b'<' => out.push("&lt;"),
            b'>' => out.push("&gt;"),
            _ => out.push_byte(*byte),
        }
    }
}

fn escape_javascript(out: &mut Buffer, text: &[u8]) {
    for (character, encoded) in characters(text) {
        match character {
            '\\' | '\'' | '"' => out.push([b'\\', encoded[0]]),
            _ if "<>&=".contains(character) || character != '\x7f' && !is_printable(character) => {
                out.push(format!("\\u{:04X}", u32::from(character)));
            }
            _ => out.push(encoded),
        }
    }
}
