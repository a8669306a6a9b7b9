//! Functions from strings to strings.

use memchr::memmem;

use super::call::Call;
use super::function::{Function, fixed};
use super::parameter::Parameter::{Any, Int, Str};
use crate::format;
use crate::limits::{Budget, Result, invalid};
use crate::text::{Text, has_other_line_break};
use crate::unicode::{self, characters};
use crate::value::{Element, List, Map, Value};

pub const FUNCTIONS: &[Function] = &[
    fixed("hello", &[], |call| call.string("Hello!")),
    fixed("trim", &[Str], |call| call.string(unicode::trim(call.decoded(0)?, char::is_whitespace))),
    fixed("trimAll", &[Str, Str], trim_all),
    fixed("trimall", &[Str, Str], trim_all),
    fixed("trimPrefix", &[Str, Str], |call| {
        call.string(call.text(1).strip_prefix(call.text(0)).unwrap_or(call.text(1)))
    }),
    fixed("trimSuffix", &[Str, Str], |call| {
        call.string(call.text(1).strip_suffix(call.text(0)).unwrap_or(call.text(1)))
    }),
    fixed("upper", &[Str], |call| map_characters(call, <[u8]>::to_ascii_uppercase, unicode::to_upper)),
    fixed("lower", &[Str], |call| map_characters(call, <[u8]>::to_ascii_lowercase, unicode::to_lower)),
    fixed("title", &[Str], title),
    fixed("trunc", &[Int, Str], truncate),
    fixed("substr", &[Int, Int, Str], substring),
    fixed("repeat", &[Int, Str], |call| {
        let (count, text) = (count(call)?, call.text(1));
        call.budget.admit(count.saturating_mul(text.len()))?;
        call.string(text.repeat(count))
    }),
    fixed("replace", &[Str, Str, Str], replace),
    fixed("contains", &[Str, Str], |call| Ok(Value::Bool(memmem::find(call.text(1), call.text(0)).is_some()))),
    fixed("hasPrefix", &[Str, Str], |call| Ok(Value::Bool(call.text(1).starts_with(call.text(0))))),
    fixed("hasSuffix", &[Str, Str], |call| Ok(Value::Bool(call.text(1).ends_with(call.text(0))))),
    fixed("indent", &[Int, Str], |call| indent(call, "")),
    fixed("nindent", &[Int, Str], |call| indent(call, "\n")),
    fixed("plural", &[Str, Str, Int], |call| Ok(call.arguments[usize::from(call.int(2) != 1)].clone())),
    fixed("splitList", &[Str, Str], |call| call.strings(split(call.text(1), call.text(0), usize::MAX))),
    fixed("split", &[Str, Str], |call| numbered(call, split(call.text(1), call.text(0), usize::MAX))),
    fixed("splitn", &[Str, Int, Str], |call| {
        numbered(call, split(call.text(2), call.text(0), call.int(1).try_into().unwrap_or(usize::MAX)))
    }),
    fixed("toStrings", &[Any], |call| to_strings(&call.arguments[0], call.budget)),
    fixed("join", &[Str, Any], join),
    fixed("sortAlpha", &[Any], sort),
];

fn trim_all(call: &mut Call) -> Result<Value> {
    let mut removed: Vec<char> = characters(call.decoded(0)?).map(|(character, _)| character).collect();
    removed.sort_unstable();
    call.string(unicode::trim(call.decoded(1)?, |character| removed.binary_search(&character).is_ok()))
}

fn map_characters(call: &Call, ascii: fn(&[u8]) -> Vec<u8>, map: fn(char) -> char) -> Result<Value> {
    if call.text(0).is_ascii() {
        return call.string(ascii(call.text(0)));
    }
    call.string(characters(call.decoded(0)?).map(|(character, _)| map(character)).collect::<String>())
}

fn title(call: &mut Call) -> Result<Value> {
    let (mut out, mut starts_word) = (call.buffer(), true);
    for (character, _) in characters(call.decoded(0)?) {
        out.push_char(if starts_word { unicode::to_title(character) } else { character });
        starts_word = if character.is_ascii() { !unicode::is_word(character) } else { character.is_whitespace() };
    }
    call.finish(out)
}

fn truncate(call: &mut Call) -> Result<Value> {
    let (count, text) = (call.int(0), call.text(1));
    let kept = count.unsigned_abs().min(text.len() as u64) as usize;
    call.string(if count < 0 { &text[text.len() - kept..] } else { &text[..kept] })
}

fn substring(call: &mut Call) -> Result<Value> {
    let (start, end, text) = (call.int(0), call.int(1), call.text(2));
    let length = text.len() as i64;
    let (from, to) = if start < 0 { (0, end) } else { (start, if (0..length).contains(&end) { end } else { length }) };
    if from > to || to > length {
        return invalid(format!("bounds {start} and {end} are out of range for {length} bytes"));
    }
    call.string(&text[from as usize..to as usize])
}

fn count(call: &Call) -> Result<usize> {
    usize::try_from(call.int(0)).or_else(|_| invalid("the count is negative"))
}

/// At most `limit` parts, the last of which is the rest. An empty separator splits into characters.
fn split<'a>(text: &'a [u8], separator: &'a [u8], mut limit: usize) -> impl Iterator<Item = &'a [u8]> {
    let (finder, mut rest) = (memmem::Finder::new(separator), Some(text));
    std::iter::from_fn(move || {
        let text = rest?;
        limit = limit.checked_sub(1)?;
        let end = if separator.is_empty() { Some(unicode::first(text)?.1.len()) } else { finder.find(text) };
        let end = end.filter(|_| limit > 0);
        rest = end.map(|end| &text[end + separator.len()..]);
        Some(&text[..end.unwrap_or(text.len())])
    })
}

fn numbered<'a>(call: &Call, parts: impl Iterator<Item = &'a [u8]>) -> Result<Value> {
    let entry = |(index, part)| {
        call.budget.step(4)?;
        Ok((Text::charged(format!("_{index}").as_bytes(), Default::default(), call.budget)?, call.string(part)?))
    };
    Map::collect(Element::String, parts.enumerate().map(entry), call.budget)
}

fn replace(call: &mut Call) -> Result<Value> {
    let (old, new, text) = (call.text(0), call.text(1), call.text(2));
    // An empty string also matches at both ends.
    let (mut out, end) = (call.buffer(), if old.is_empty() { new } else { &[] });
    out.push(end);
    for (index, part) in split(text, old, usize::MAX).enumerate() {
        out.visit(0)?;
        out.push(if index > 0 { new } else { &[] });
        out.push(part);
    }
    out.push(if text.is_empty() { &[] } else { end });
    call.finish(out)
}

fn indent(call: &Call, prefix: &str) -> Result<Value> {
    let (mut out, count, text) = (call.buffer(), count(call)?, call.text(1));
    for (index, line) in split(text, b"\n", usize::MAX).enumerate() {
        out.visit(0)?;
        out.push(if index == 0 { prefix } else { "\n" });
        out.fill(b' ', count);
        out.push(line);
    }
    // Only what follows a line feed is indented, so any other line break would leave the block.
    if !has_other_line_break(text) {
        call.taint.set(call.taint.get().quoted());
    }
    call.finish(out)
}

fn texts(value: &Value, budget: &Budget) -> Result<Vec<Text>> {
    let print = |items: &[Value]| {
        budget.step(items.len())?;
        items.iter().filter(|item| !item.is_nil()).map(|item| format::to_text(item, budget)).collect()
    };
    if let Value::List(list) = value { print(&list.items()) } else { print(std::slice::from_ref(value)) }
}

fn to_strings(value: &Value, budget: &Budget) -> Result<Value> {
    match value {
        Value::List(list) if list.element == Element::String => Ok(value.clone()),
        _ => List::collect(
            Element::String,
            texts(value, budget)?.into_iter().map(|text| Ok(Value::String(text))),
            budget,
        ),
    }
}

fn join(call: &mut Call) -> Result<Value> {
    let mut out = call.buffer();
    for (index, text) in texts(&call.arguments[1], call.budget)?.iter().enumerate() {
        out.push(if index > 0 { call.text(0) } else { &[] });
        out.push(&**text);
        out.mark(text.taint);
    }
    call.finish(out)
}

/// A list of strings is sorted in place, as in Go.
fn sort(call: &mut Call) -> Result<Value> {
    let value = &call.arguments[0];
    let strings =
        to_strings(&if value.is_nil() { Value::String(call.printed(0)?) } else { value.clone() }, call.budget)?;
    if let Value::List(list) = &strings {
        let mut texts = texts(&strings, call.budget)?;
        let rounds = (texts.len() + 1).ilog2() as usize;
        call.budget.step(texts.iter().map(|text| rounds * (1 + text.len() / 64)).sum())?;
        texts.sort();
        *list.items_mut() = texts.into_iter().map(Value::String).collect();
    }
    Ok(strings)
}
