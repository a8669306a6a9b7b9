//! These functions match, replace and split text by regular expressions.

use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;

use regex::CaptureLocations;

use super::call::{Call, or_fallback};
use super::function::{Function, fixed};
use super::parameter::Parameter::{Int, Str};
use super::regex_cache::{MAX_GROUPS, Pattern};
use crate::buffer::Buffer;
use crate::limits::{Budget, Result};
use crate::unicode::{self, characters};
use crate::value::{Element, List, Value};

pub const FUNCTIONS: &[Function] = &[
    fixed("regexMatch", &[Str, Str], |call| or_fallback(is_match(call), Value::Bool(false))),
    fixed("mustRegexMatch", &[Str, Str], is_match),
    fixed("regexFind", &[Str, Str], find),
    fixed("mustRegexFind", &[Str, Str], find),
    fixed("regexFindAll", &[Str, Str, Int], find_all),
    fixed("mustRegexFindAll", &[Str, Str, Int], find_all),
    fixed("regexReplaceAll", &[Str, Str, Str], |call| replace(call, true)),
    fixed("mustRegexReplaceAll", &[Str, Str, Str], |call| replace(call, true)),
    fixed("regexReplaceAllLiteral", &[Str, Str, Str], |call| replace(call, false)),
    fixed("mustRegexReplaceAllLiteral", &[Str, Str, Str], |call| replace(call, false)),
    fixed("regexSplit", &[Str, Str, Int], split),
    fixed("mustRegexSplit", &[Str, Str, Int], split),
    fixed("regexQuoteMeta", &[Str], |call| {
        let mut out = call.buffer();
        for byte in call.decoded(0)? {
            out.push(if br"\.+*?()|[]{}^$".contains(byte) { "\\" } else { "" });
            out.push_byte(*byte);
        }
        call.finish(out)
    }),
];

/// The matches of a call's first argument in its second.
struct Search<'a> {
    pattern: Rc<Pattern>,
    /// Go matches an invalid byte as U+FFFD, so the search runs over a repaired copy.
    repaired: Cow<'a, str>,
    /// The offset in `repaired` of each replaced byte.
    repairs: Vec<usize>,
    groups: CaptureLocations,
    previous_end: Option<usize>,
    budget: &'a Budget,
}

impl<'a> Search<'a> {
    fn new(call: &mut Call<'a>) -> Result<Self> {
        let (source, text, budget) = (call.text(0), call.text(1), call.budget);
        let pattern = call.regexes.get(source, budget)?;
        budget.step(8 + (text.len() + 1).saturating_mul(pattern.width + 2) / 3 * 2)?;
        let (repaired, mut repairs, mut offset) = (unicode::repair(text), Vec::new(), 0);
        if repaired.len() > text.len() {
            for (character, encoded) in characters(text) {
                repairs.extend(unicode::is_invalid(character, encoded).then_some(offset));
                offset += character.len_utf8();
            }
        }
        Ok(Self { groups: pattern.regex.capture_locations(), pattern, repaired, repairs, previous_end: None, budget })
    }

    /// Where a group of the last match is in the original text.
    fn group(&self, index: usize) -> Option<Range<usize>> {
        let original = |offset: usize| offset - 2 * self.repairs.partition_point(|repair| *repair < offset);
        self.groups.get(index).map(|(start, end)| original(start)..original(end))
    }

    fn next(&mut self) -> Result<Option<Range<usize>>> {
        let mut start = self.previous_end.unwrap_or(0);
        loop {
            let Some(found) = self.pattern.regex.captures_read_at(&mut self.groups, &self.repaired, start) else {
                return Ok(None);
            };
            let reread = self.pattern.overshoot.min(self.repaired.len() - found.end());
            self.budget.step(8 + reread.saturating_mul(self.pattern.width + 2) / 2)?;
            // An empty match does not count where the last one ended.
            if self.previous_end != Some(found.end()) {
                self.previous_end = Some(found.end());
                return Ok(self.group(0));
            }
            let Some(character) = self.repaired[start..].chars().next() else { return Ok(None) };
            start += character.len_utf8();
        }
    }

    fn take(&mut self, limit: i64) -> Result<Vec<Range<usize>>> {
        std::iter::from_fn(|| self.next().transpose()).take(limit.try_into().unwrap_or(usize::MAX)).collect()
    }

    /// Writes a replacement, in which `$1`, `$name` and `${name}` stand for groups.
    fn expand(&self, out: &mut Buffer, mut rest: &[u8], text: &[u8]) -> Result<()> {
        self.budget.decode(rest.len())?;
        while let Some(dollar) = memchr::memchr(b'$', rest) {
            out.visit(0)?;
            out.push(&rest[..dollar]);
            rest = &rest[dollar + 1..];
            let brace = usize::from(rest.starts_with(b"{"));
            let letters = characters(&rest[brace..]).take_while(|(character, _)| unicode::is_word(*character));
            let end = brace + letters.map(|(_, encoded)| encoded.len()).sum::<usize>();
            if end == brace || brace == 1 && rest.get(end) != Some(&b'}') {
                out.push("$");
                rest = rest.strip_prefix(b"$").unwrap_or(rest);
                continue;
            }
            let name = String::from_utf8_lossy(&rest[brace..end]);
            let number = name.parse().ok().filter(|_| name == "0" || !name.starts_with('0'));
            let named =
                || self.pattern.regex.capture_names().position(|group| group.is_some_and(|group| group[1..] == name));
            self.budget.decode(self.groups.len())?;
            out.push(
                &text
                    [number.or_else(named).and_then(|index| self.group(index.min(MAX_GROUPS + 1))).unwrap_or_default()],
            );
            rest = &rest[end + brace..];
        }
        out.push(rest);
        Ok(())
    }
}

fn is_match(call: &mut Call) -> Result<Value> {
    let search = Search::new(call)?;
    Ok(Value::Bool(search.pattern.regex.is_match(&search.repaired)))
}

fn find(call: &mut Call) -> Result<Value> {
    let found = Search::new(call)?.next()?;
    call.string(&call.text(1)[found.unwrap_or_default()])
}

fn find_all(call: &mut Call) -> Result<Value> {
    let found = Search::new(call)?.take(call.int(2))?;
    if found.is_empty() {
        return Ok(Value::List(List::nil(Element::String)));
    }
    call.strings(found.into_iter().map(|range| &call.text(1)[range]))
}

fn replace(call: &mut Call, expands: bool) -> Result<Value> {
    let mut search = Search::new(call)?;
    let (mut out, text, replacement, mut copied) = (call.buffer(), call.text(1), call.text(2), 0);
    while let Some(found) = search.next()? {
        out.visit(0)?;
        out.push(&text[copied..found.start]);
        if expands {
            search.expand(&mut out, replacement, text)?
        } else {
            out.push(replacement)
        }
        copied = found.end;
    }
    out.push(&text[copied..]);
    call.finish(out)
}

fn split(call: &mut Call) -> Result<Value> {
    let (mut search, text, limit) = (Search::new(call)?, call.text(1), call.int(2));
    if limit == 0 {
        return Ok(Value::List(List::nil(Element::String)));
    }
    if text.is_empty() && !call.text(0).is_empty() {
        return call.strings([text]);
    }
    let (mut parts, mut last) = (Vec::new(), 0..0);
    for found in search.take(limit)? {
        if parts.len() as i64 + 1 == limit {
            break;
        }
        parts.extend((found.end > 0).then(|| &text[last.end..found.start]));
        last = found;
    }
    parts.extend((last.start < text.len()).then(|| &text[last.end..]));
    call.strings(parts)
}
