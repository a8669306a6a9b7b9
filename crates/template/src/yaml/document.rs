//! This module lays out a value as a document of mappings, sequences and leaves.

use super::writer::Writer;
use super::{key_order, scalar, transit};
use crate::buffer::Buffer;
use crate::limits::{Budget, Result, invalid};
use crate::text::Text;
use crate::value::{List, Map, Value};
use crate::{Origin, format, json};

const INDENT: usize = 2;
/// A longer key, or one of several lines, is introduced by `?`.
const MAX_SIMPLE_KEY: usize = 128;

/// Where a node stands.
#[derive(Clone, Copy)]
struct Place {
    /// The indentation of the collection that holds the node, if any does.
    parent: Option<usize>,
    depth: usize,
}

impl Place {
    fn inside(self, indent: usize) -> Self {
        Self { parent: Some(indent), depth: self.depth + 1 }
    }

    fn collection_indent(self) -> usize {
        self.parent.map_or(0, |parent| parent + INDENT)
    }

    fn scalar_indent(self) -> usize {
        self.parent.unwrap_or(0) + INDENT
    }
}

/// Writes a value as `toYaml` does. The few characters that `toYaml` refuses, such as DEL, are escaped.
pub fn to_yaml(value: &serde_json::Value) -> String {
    let budget = Budget::unlimited();
    let mut buffer = Buffer::new(&budget);
    // Only a limit or a number that JSON cannot hold would fail, and there is neither here.
    let _ = write(&mut buffer, &Value::from_json(value, Origin::Author));
    String::from_utf8_lossy(&buffer).into_owned()
}

pub fn write(out: &mut Buffer, value: &Value) -> Result<()> {
    let mut writer = Writer { out, column: 0, is_in_indentation: true };
    writer.node(value, Place { parent: None, depth: 0 })?;
    writer.start_line(0);
    Ok(())
}

impl Writer<'_, '_> {
    fn node(&mut self, value: &Value, place: Place) -> Result<()> {
        self.out.visit(place.depth)?;
        match value {
            Value::List(list) if value.is_true() => self.sequence(list, place),
            Value::Map(map) if value.is_true() => self.mapping(map, place),
            _ => self.leaf(value, place),
        }
    }

    fn leaf(&mut self, value: &Value, place: Place) -> Result<()> {
        self.out.budget.step(3)?;
        if place.parent.is_some() {
            self.put(' ');
        }
        let text = match value {
            Value::String(text) => return self.string(text, place),
            Value::Time(time) => {
                return self.out.budget.step(100).and(time.to_json()).and_then(|text| self.string(&text, place));
            }
            Value::Nil | Value::List(List { is_nil: true, .. }) => "null".to_owned(),
            Value::List(_) => "[]".to_owned(),
            Value::Map(_) => "{}".to_owned(),
            Value::Bool(boolean) => boolean.to_string(),
            Value::Int(integer) | Value::Int64(integer) => integer.to_string(),
            Value::Byte(byte) => byte.to_string(),
            Value::Float(number) => self.out.budget.step(48).and(float(*number))?,
            Value::Complex(..) => return invalid("YAML has no complex numbers"),
        };
        self.put_all(&text);
        Ok(())
    }

    fn string(&mut self, text: &Text, place: Place) -> Result<()> {
        self.charge(text)?;
        self.scalar(&transit::string(text), place.scalar_indent(), false);
        Ok(())
    }

    fn charge(&mut self, text: &Text) -> Result<()> {
        self.out.mark(text.taint.quoted());
        // What starts with a digit is also tried as a number, and after a year as a timestamp.
        let tries = match **text {
            [b'0'..=b'9', _, _, _, b'-', ..] => 150,
            [b'0'..=b'9' | b'+' | b'-' | b'.', ..] => 12,
            _ => 2,
        };
        self.out.budget.step(tries + text.len() / 3)
    }

    fn sequence(&mut self, list: &List, place: Place) -> Result<()> {
        // A list under a simple key is not indented.
        let indent = if self.is_in_indentation { place.collection_indent() } else { place.parent.unwrap_or(0) };
        for item in list.items().iter() {
            self.indicator(indent, b'-');
            self.node(item, place.inside(indent))?;
        }
        Ok(())
    }

    fn mapping(&mut self, map: &Map, place: Place) -> Result<()> {
        let (indent, entries) = (place.collection_indent(), map.entries());
        let mut sorted = Vec::with_capacity(entries.len());
        for (key, item) in entries.iter() {
            self.charge(key)?;
            sorted.push((transit::string(key), item));
        }
        for (key, item) in key_order::sort(&sorted, self.out.budget)? {
            if key.len() <= MAX_SIMPLE_KEY && !key.contains(scalar::is_break) {
                self.start_line(indent);
                self.scalar(key, indent + INDENT, true);
                self.put(':');
            } else {
                self.indicator(indent, b'?');
                self.put(' ');
                self.scalar(key, indent + INDENT, false);
                self.indicator(indent, b':');
            }
            self.node(item, place.inside(indent))?;
        }
        Ok(())
    }
}

/// A float passes through JSON, from which a whole one is read back as an integer.
fn float(number: f64) -> Result<String> {
    Ok(match json::float(number)?.parse::<i128>() {
        Ok(integer) if (i64::MIN.into()..=u64::MAX.into()).contains(&integer) => integer.to_string(),
        _ => format::general(number, None),
    })
}
