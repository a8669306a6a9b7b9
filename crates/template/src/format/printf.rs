//! Reads the directives of a `printf` format.

use super::print::{write, write_with_type};
use super::spec::Spec;
use crate::buffer::Buffer;
use crate::limits::Result;
use crate::unicode;
use crate::value::Value;

/// Go gives up on a width, precision or index above this.
const MAX_NUMBER: usize = 1_000_000;

struct Directives<'a> {
    rest: &'a [u8],
    arguments: &'a [Value],
    next: usize,
    /// Unused arguments are no fault once a directive has named one by its index.
    is_reordered: bool,
    has_bad_index: bool,
}

pub fn printf(out: &mut Buffer, format: &[u8], arguments: &[Value]) -> Result<()> {
    out.budget.decode(format.len())?;
    let mut directives = Directives { rest: format, arguments, next: 0, is_reordered: false, has_bad_index: false };
    while let Some(start) = memchr::memchr(b'%', directives.rest) {
        out.visit(0)?;
        out.push(&directives.rest[..start]);
        directives.rest = &directives.rest[start + 1..];
        directives.write(out)?;
    }
    out.push(directives.rest);
    if !directives.is_reordered && directives.next < arguments.len() {
        for (index, argument) in arguments[directives.next..].iter().enumerate() {
            out.push(if index == 0 { "%!(EXTRA " } else { ", " });
            write_with_type(out, argument, Spec::default(), 0)?;
        }
        out.push(")");
    }
    Ok(())
}

/// Reads digits. A number that is too large consumes all of the text.
fn number(text: &mut &[u8]) -> Option<usize> {
    let mut number = None;
    while let [digit @ b'0'..=b'9', rest @ ..] = *text {
        if number > Some(MAX_NUMBER) {
            *text = &[];
            return None;
        }
        (number, *text) = (Some(number.unwrap_or(0) * 10 + usize::from(digit - b'0')), rest);
    }
    number
}

impl Directives<'_> {
    fn accept(&mut self, byte: u8) -> bool {
        self.rest.strip_prefix(&[byte]).map(|rest| self.rest = rest).is_some()
    }

    fn write(&mut self, out: &mut Buffer) -> Result<()> {
        self.has_bad_index = false;
        let mut spec = self.spec(out)?;
        let Some((verb, encoded)) = unicode::first(self.rest) else {
            out.push("%!(NOVERB)");
            return Ok(());
        };
        self.rest = &self.rest[encoded.len()..];
        match self.arguments.get(self.next) {
            _ if verb == '%' => out.push("%"),
            _ if self.has_bad_index => out.push(format!("%!{verb}(BADINDEX)")),
            None => out.push(format!("%!{verb}(MISSING)")),
            Some(argument) => {
                if verb == 'v' || verb == 'w' {
                    spec = Spec { go_syntax: spec.sharp, sharp: false, plus: false, ..spec };
                }
                self.next += 1;
                write(out, argument, verb, spec, 0)?;
            }
        }
        Ok(())
    }

    fn spec(&mut self, out: &mut Buffer) -> Result<Spec> {
        let mut spec = Spec::default();
        loop {
            *match self.rest.first() {
                Some(b'#') => &mut spec.sharp,
                Some(b'0') => &mut spec.zero,
                Some(b'+') => &mut spec.plus,
                Some(b'-') => &mut spec.minus,
                Some(b' ') => &mut spec.space,
                _ => break,
            } = true;
            self.rest = &self.rest[1..];
        }
        let mut follows_index = self.index(out)?;
        if self.accept(b'*') {
            let width = self.star();
            out.push(if width.is_none() { "%!(BADWIDTH)" } else { "" });
            spec.width = width.unwrap_or(0).unsigned_abs() as usize;
            spec.minus |= width.is_some_and(i64::is_negative);
            follows_index = false;
        } else if let Some(width) = number(&mut self.rest) {
            spec.width = width;
            self.has_bad_index |= follows_index;
        }
        if self.rest.len() > 1 && self.accept(b'.') {
            self.has_bad_index |= follows_index;
            follows_index = self.index(out)?;
            if self.accept(b'*') {
                spec.precision = self.star().and_then(|precision| precision.try_into().ok());
                out.push(if spec.precision.is_none() { "%!(BADPREC)" } else { "" });
                follows_index = false;
            } else {
                spec.precision = Some(number(&mut self.rest).unwrap_or(0));
            }
        }
        if !follows_index {
            self.index(out)?;
        }
        Ok(spec)
    }

    /// Takes a width or precision from the arguments.
    fn star(&mut self) -> Option<i64> {
        let argument = self.arguments.get(self.next)?;
        self.next += 1;
        argument.integer().filter(|number| number.unsigned_abs() <= MAX_NUMBER as u64)
    }

    /// Reads `[n]`, and returns whether it was there and well formed.
    fn index(&mut self, out: &Buffer) -> Result<bool> {
        if !self.accept(b'[') {
            return Ok(false);
        }
        self.is_reordered = true;
        out.budget.scan(self.rest.len())?;
        let index = memchr::memchr(b']', self.rest).filter(|_| self.rest.len() > 1).and_then(|end| {
            let mut digits = &self.rest[..end];
            self.rest = &self.rest[end + 1..];
            number(&mut digits).filter(|_| digits.is_empty())
        });
        match index {
            Some(index) if (1..=self.arguments.len()).contains(&index) => self.next = index - 1,
            _ => self.has_bad_index = true,
        }
        Ok(index.is_some())
    }
}
