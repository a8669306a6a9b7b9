//! The arguments of one call, and the means to build its result.

use std::cell::Cell;

use super::regex_cache::RegexCache;
use crate::buffer::Buffer;
use crate::limits::{Budget, Fault, Result, invalid};
use crate::text::{Taint, Text};
use crate::time::Time;
use crate::value::{Element, List, Map, Value};
use crate::{Environment, format};

/// The arguments' number and types have been checked against the function's parameters.
pub struct Call<'a> {
    pub arguments: &'a [Value],
    pub budget: &'a Budget,
    pub now: &'a Time,
    pub random: &'a mut fastrand::Rng,
    pub regexes: &'a mut RegexCache,
    /// The greatest taint of the strings read so far. The strings that the call makes inherit it.
    pub taint: Cell<Taint>,
}

impl<'a> Call<'a> {
    pub fn new(arguments: &'a [Value], environment: &'a mut Environment) -> Self {
        let Environment { budget, now, random, regexes, .. } = environment;
        Self { arguments, budget, now, random, regexes, taint: Cell::default() }
    }

    pub fn mark(&self, taint: Taint) {
        self.taint.set(self.taint.get().max(taint));
    }

    pub fn text(&self, index: usize) -> &'a [u8] {
        let Value::String(text) = &self.arguments[index] else { return &[] };
        self.mark(text.taint);
        text
    }

    /// Like [`Self::text`], for a function that looks at each character.
    pub fn decoded(&self, index: usize) -> Result<&'a [u8]> {
        let text = self.text(index);
        self.budget.step(text.len() / if text.is_ascii() { 4 } else { 1 }).map(|()| text)
    }

    /// Any argument as `%v` prints it.
    pub fn printed(&self, index: usize) -> Result<Text> {
        format::to_text(&self.arguments[index], self.budget).inspect(|text| self.mark(text.taint))
    }

    pub fn int(&self, index: usize) -> i64 {
        self.arguments[index].integer().unwrap_or_default()
    }

    pub fn map(&self, index: usize) -> Map {
        if let Value::Map(map) = &self.arguments[index] { map.clone() } else { Map::default() }
    }

    pub fn list(&self, index: usize) -> Result<&'a List> {
        match &self.arguments[index] {
            Value::List(list) => Ok(list),
            other => invalid(format!("expected a list, got {}", other.type_name())),
        }
    }

    pub fn buffer(&self) -> Buffer<'a> {
        Buffer::new(self.budget)
    }

    pub fn finish(&self, mut buffer: Buffer) -> Result<Value> {
        buffer.mark(self.taint.get());
        buffer.finish()
    }

    pub fn string(&self, bytes: impl AsRef<[u8]>) -> Result<Value> {
        Text::charged(bytes.as_ref(), self.taint.get(), self.budget).map(Value::String)
    }

    pub fn strings<'b>(&self, parts: impl IntoIterator<Item = &'b [u8]>) -> Result<Value> {
        List::collect(Element::String, parts.into_iter().map(|part| self.string(part)), self.budget)
    }

    pub fn values<'b>(&self, items: impl IntoIterator<Item = &'b Value>) -> Result<Value> {
        List::collect(Element::Any, items.into_iter().cloned().map(Ok), self.budget)
    }
}

/// Several functions differ from their `must` twins only in giving a fallback for an invalid argument.
pub fn or_fallback(result: Result<Value>, fallback: Value) -> Result<Value> {
    if matches!(result, Err(Fault::Invalid(_))) { Ok(fallback) } else { result }
}
