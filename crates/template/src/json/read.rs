//! Reads JSON. Every number becomes a float.

use crate::buffer::Buffer;
use crate::limits::{Budget, Result, invalid};
use crate::text::{Taint, Text};
use crate::unicode;
use crate::value::{Element, List, Map, Value};

struct Reader<'a> {
    rest: &'a [u8],
    length: usize,
    taint: Taint,
    budget: &'a Budget,
}

pub fn read(text: &Text, budget: &Budget) -> Result<Value> {
    budget.decode(text.len())?;
    let mut reader = Reader { rest: text, length: text.len(), taint: text.taint.decoded(), budget };
    let value = reader.value(0)?;
    reader.skip_space();
    reader.expect(reader.rest.is_empty()).map(|()| value)
}

impl Reader<'_> {
    fn fail<T>(&self) -> Result<T> {
        invalid(format!("invalid JSON at byte {}", self.length - self.rest.len()))
    }

    fn expect(&self, holds: bool) -> Result<()> {
        if holds { Ok(()) } else { self.fail() }
    }

    fn skip_while(&mut self, test: fn(&u8) -> bool) -> bool {
        let count = self.rest.iter().take_while(|byte| test(byte)).count();
        self.rest = &self.rest[count..];
        count > 0
    }

    fn skip_space(&mut self) {
        self.skip_while(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n'));
    }

    fn accept(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text.as_bytes()).map(|rest| self.rest = rest).is_some()
    }

    fn punctuation(&mut self, text: &str) -> Result<()> {
        self.skip_space();
        if self.accept(text) { Ok(()) } else { self.fail() }
    }

    fn value(&mut self, depth: usize) -> Result<Value> {
        let budget = self.budget;
        budget.visit(depth)?;
        self.skip_space();
        match () {
            () if self.accept("[") => {
                List::collect(Element::Any, self.members("]", |reader| reader.value(depth + 1)), budget)
            }
            () if self.accept("{") => {
                Map::collect(Element::Any, self.members("}", |reader| reader.entry(depth + 1)), budget)
            }
            () if self.accept("null") => Ok(Value::Nil),
            () if self.accept("true") => Ok(Value::Bool(true)),
            () if self.accept("false") => Ok(Value::Bool(false)),
            () if self.rest.starts_with(b"\"") => self.string().map(Value::String),
            () => self.number(),
        }
    }

    fn members<T>(&mut self, close: &str, read: impl Fn(&mut Self) -> Result<T>) -> impl Iterator<Item = Result<T>> {
        let mut separator = "";
        std::iter::from_fn(move || {
            self.skip_space();
            (!self.accept(close))
                .then(|| self.punctuation(std::mem::replace(&mut separator, ",")).and_then(|()| read(self)))
        })
    }

    fn entry(&mut self, depth: usize) -> Result<(Text, Value)> {
        let key = self.string()?;
        self.punctuation(":")?;
        Ok((key, self.value(depth)?))
    }

    fn number(&mut self) -> Result<Value> {
        let start = self.rest;
        self.accept("-");
        let mut is_valid = self.accept("0") || self.skip_while(u8::is_ascii_digit);
        if self.accept(".") {
            is_valid &= self.skip_while(u8::is_ascii_digit);
        }
        if self.accept("e") || self.accept("E") {
            let _ = self.accept("+") || self.accept("-");
            is_valid &= self.skip_while(u8::is_ascii_digit);
        }
        let text = String::from_utf8_lossy(&start[..start.len() - self.rest.len()]);
        match text.parse::<f64>() {
            Ok(number) if is_valid && number.is_finite() => Ok(Value::Float(number)),
            _ => self.fail(),
        }
    }

    fn string(&mut self) -> Result<Text> {
        self.punctuation("\"")?;
        let mut out = Buffer::new(self.budget);
        out.mark(self.taint);
        loop {
            match self.character() {
                Some('"') => return out.into_text(),
                Some('\\') if let Some(character) = self.escape() => out.push_char(character),
                None | Some('\\' | ..' ') => return self.fail(),
                Some(character) => out.push_char(character),
            }
        }
    }

    fn character(&mut self) -> Option<char> {
        let (character, encoded) = unicode::first(self.rest)?;
        self.rest = &self.rest[encoded.len()..];
        Some(character)
    }

    fn escape(&mut self) -> Option<char> {
        let escape = self.character()?;
        if escape != 'u' {
            return "\"\\/bfnrt".find(escape).map(|index| char::from(b"\"\\/\x08\x0c\n\r\t"[index]));
        }
        let first = self.code_unit()?;
        let after = self.rest;
        if (0xd800..0xdc00).contains(&first)
            && self.accept("\\u")
            && let Some(Ok(pair)) = char::decode_utf16([first, self.code_unit()?]).next()
        {
            return Some(pair);
        }
        self.rest = after;
        Some(char::from_u32(first.into()).unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    fn code_unit(&mut self) -> Option<u16> {
        (0..4).try_fold(0, |unit, _| Some(unit * 16 + self.character()?.to_digit(16)? as u16))
    }
}
