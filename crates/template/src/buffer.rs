//! A string under construction, which cannot outgrow the limit on a value's size.

use std::ops::Deref;

use crate::limits::{Budget, Result};
use crate::text::{Taint, Text};
use crate::value::Value;

/// Writes past the limit are dropped, and [`Buffer::finish`] reports them, so writers need not check each one.
pub struct Buffer<'a> {
    bytes: Vec<u8>,
    pub taint: Taint,
    pub budget: &'a Budget,
}

impl<'a> Buffer<'a> {
    pub fn new(budget: &'a Budget) -> Self {
        Self { bytes: Vec::new(), taint: Taint::None, budget }
    }

    /// One byte more than the limit is kept, as the sign that it was exceeded.
    fn room(&self) -> usize {
        self.budget.value_size.saturating_add(1) - self.bytes.len()
    }

    pub fn push(&mut self, bytes: impl AsRef<[u8]>) {
        let bytes = bytes.as_ref();
        self.bytes.extend_from_slice(&bytes[..bytes.len().min(self.room())]);
    }

    pub fn push_byte(&mut self, byte: u8) {
        if self.room() > 0 {
            self.bytes.push(byte);
        }
    }

    pub fn push_char(&mut self, character: char) {
        if character.is_ascii() {
            self.push_byte(character as u8);
        } else {
            self.push(character.encode_utf8(&mut [0; 4]));
        }
    }

    /// Writes the low `digits` hexadecimal digits of a number after a prefix, in lower case.
    pub fn push_hex(&mut self, prefix: &str, number: u32, digits: u32) {
        self.push(prefix);
        (0..digits).rev().for_each(|digit| self.push_byte(b"0123456789abcdef"[(number >> (digit * 4)) as usize & 15]));
    }

    pub fn fill(&mut self, byte: u8, count: usize) {
        self.bytes.resize(self.bytes.len() + count.min(self.room()), byte);
    }

    /// Records that the buffer holds something with this taint.
    pub fn mark(&mut self, taint: Taint) {
        self.taint = self.taint.max(taint);
    }

    /// Charges for writing one part of a value, and stops a writer whose output is already too long.
    pub fn visit(&self, depth: usize) -> Result<()> {
        self.budget.admit(self.bytes.len())?;
        self.budget.visit(depth)
    }

    pub fn into_text(self) -> Result<Text> {
        Text::charged(&self.bytes, self.taint, self.budget)
    }

    pub fn finish(self) -> Result<Value> {
        self.into_text().map(Value::String)
    }
}

impl Deref for Buffer<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}
