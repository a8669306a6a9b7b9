//! A `Function` has a name, parameters and a body, and checks its arguments.

use super::call::Call;
use super::parameter::Parameter;
use crate::limits::{Result, invalid};
use crate::value::{Element, Value};

pub struct Function {
    pub name: &'static str,
    pub(super) parameters: &'static [Parameter],
    /// The type of any number of further arguments.
    pub(super) rest: Option<Parameter>,
    pub body: Body,
}

type EagerBody = fn(&mut Call) -> Result<Value>;

#[derive(Clone, Copy)]
pub enum Body {
    Eager(EagerBody),
    /// Evaluates arguments only until one has this truth value.
    StopsAt(bool),
    Inputs,
}

pub(super) const fn fixed(name: &'static str, parameters: &'static [Parameter], body: EagerBody) -> Function {
    Function { name, parameters, rest: None, body: Body::Eager(body) }
}

pub(super) const fn variadic(
    name: &'static str,
    parameters: &'static [Parameter],
    rest: Parameter,
    body: EagerBody,
) -> Function {
    Function { name, parameters, rest: Some(rest), body: Body::Eager(body) }
}

impl Function {
    pub fn parameter(&self, index: usize) -> Parameter {
        self.parameters.get(index).copied().or(self.rest).unwrap_or(Parameter::Any)
    }

    pub fn check_count(&self, count: usize) -> Result<()> {
        let (name, wanted) = (self.name, self.parameters.len());
        if count == wanted || count > wanted && self.rest.is_some() {
            return Ok(());
        }
        let bound = if self.rest.is_some() { "at least " } else { "" };
        invalid(format!("wrong number of arguments for {name}: want {bound}{wanted}, got {count}"))
    }

    pub fn check_type(&self, index: usize, value: &Value, map_may_be_nil: bool) -> Result<()> {
        let (suits, expected) = match self.parameter(index) {
            Parameter::Any => return Ok(()),
            Parameter::Bool => (matches!(value, Value::Bool(_)), "bool"),
            Parameter::Int => (matches!(value, Value::Int(_)), "int"),
            Parameter::Float => (matches!(value, Value::Float(_)), "float64"),
            Parameter::Str => (matches!(value, Value::String(_)), "string"),
            Parameter::Date => (matches!(value, Value::Time(_)), "time.Time"),
            Parameter::Dict => {
                let is_map = matches!(value, Value::Map(map) if map.element == Element::Any);
                (is_map || map_may_be_nil && value.is_nil(), "map[string]interface {}")
            }
        };
        if suits {
            return Ok(());
        }
        let (name, position, found) = (self.name, index + 1, value.type_name());
        let hint = if (expected, found) == ("int", "int64") { "; convert it with int" } else { "" };
        invalid(format!("wrong type for argument {position} of {name}: expected {expected}, got {found}{hint}"))
    }

    /// The length of the arguments that are declared as strings, each of which the function may scan.
    pub fn string_bytes(&self, arguments: &[Value]) -> usize {
        let length = |(index, argument): (usize, &Value)| match argument {
            Value::String(text) if self.parameter(index) == Parameter::Str => text.len(),
            _ => 0,
        };
        arguments.iter().enumerate().map(length).sum()
    }
}
