//! This module prints a value of any type under a verb, and walks lists and maps.

use super::scalar;
use super::spec::Spec;
use crate::buffer::Buffer;
use crate::limits::{Budget, Result, invalid};
use crate::text::Text;
use crate::value::{List, Map, Value};

/// Prints a value as `%v` does.
pub fn print(out: &mut Buffer, value: &Value) -> Result<()> {
    write(out, value, 'v', Spec::default(), 0)
}

/// A string as it is, and any other value as `%v` prints it.
pub fn to_text(value: &Value, budget: &Budget) -> Result<Text> {
    if let Value::String(text) = value {
        return Ok(text.clone());
    }
    let mut out = Buffer::new(budget);
    print(&mut out, value)?;
    out.into_text()
}

pub(super) fn write(out: &mut Buffer, value: &Value, verb: char, spec: Spec, depth: usize) -> Result<()> {
    out.visit(depth)?;
    out.budget.decode(spec.width + spec.precision.unwrap_or(0))?;
    match (value, verb) {
        (Value::Nil, _) if depth > 0 => out.push(if spec.go_syntax { "interface {}(nil)" } else { "<nil>" }),
        (Value::Nil, 'v' | 'T') => spec.pad(out, "<nil>"),
        (_, 'T') => scalar::plain(out, value.type_name().as_bytes(), spec),
        (Value::List(_) | Value::Map(_), 'p') => {
            return invalid("%p would print an address, which differs in each run");
        }
        (_, 'p' | 'w') => return complain(out, value, verb, spec, depth),
        (Value::List(list), _) => return write_list(out, list, verb, spec, depth),
        (Value::Map(map), _) => return write_map(out, map, verb, spec, depth),
        _ if scalar::write(out, value, verb, spec)? => {}
        _ => return complain(out, value, verb, spec, depth),
    }
    Ok(())
}

/// A verb that does not suit its value is reported in the output.
fn complain(out: &mut Buffer, value: &Value, verb: char, spec: Spec, depth: usize) -> Result<()> {
    out.push("%!");
    out.push_char(verb);
    out.push("(");
    write_with_type(out, value, spec, depth)?;
    out.push(")");
    Ok(())
}

pub(super) fn write_with_type(out: &mut Buffer, value: &Value, spec: Spec, depth: usize) -> Result<()> {
    out.push(value.type_name());
    if value.is_nil() {
        return Ok(());
    }
    out.push("=");
    write(out, value, 'v', spec, depth)
}

fn write_list(out: &mut Buffer, list: &List, verb: char, spec: Spec, depth: usize) -> Result<()> {
    let [open, separator, close] = match spec.go_syntax {
        true if list.is_nil => ["(nil", "", ")"],
        true => ["{", ", ", "}"],
        false => ["[", " ", "]"],
    };
    if spec.go_syntax {
        out.push(Value::List(list.clone()).type_name());
    }
    out.push(open);
    for (index, item) in list.items().iter().enumerate() {
        out.push(if index > 0 { separator } else { "" });
        write(out, item, verb, spec, depth + 1)?;
    }
    out.push(close);
    Ok(())
}

fn write_map(out: &mut Buffer, map: &Map, verb: char, spec: Spec, depth: usize) -> Result<()> {
    let [name, open, separator, close] =
        if spec.go_syntax { [Value::Map(map.clone()).type_name(), "{", ", ", "}"] } else { ["map", "[", " ", "]"] };
    out.push(name);
    out.push(open);
    for (index, (key, item)) in map.entries().iter().enumerate() {
        out.push(if index > 0 { separator } else { "" });
        write(out, &Value::String(key.clone()), verb, spec, depth + 1)?;
        out.push(":");
        write(out, item, verb, spec, depth + 1)?;
    }
    out.push(close);
    Ok(())
}
