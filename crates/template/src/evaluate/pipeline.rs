//! Evaluates pipelines, fields and function calls.

use super::Evaluator;
use crate::functions::{self, Body, Call, Function, Parameter};
use crate::limits::{Result, invalid};
use crate::syntax::{Number, Operand, Pipeline, Term};
use crate::value::Value;

impl<'a> Evaluator<'a> {
    pub(super) fn pipeline(&mut self, pipeline: &'a Pipeline, dot: &Value) -> Result<Value> {
        let mut piped = None;
        for command in &pipeline.commands {
            self.line = command.line;
            if matches!(command.head.term, Term::Constant(Value::Nil)) {
                return invalid("nil is not a command");
            }
            piped = Some(self.operand(&command.head, &command.arguments, piped, dot)?);
        }
        let value = piped.unwrap_or_default();
        for variable in &pipeline.variables {
            if pipeline.is_assignment {
                *self.variable(*variable)? = value.clone();
            } else {
                self.declare(*variable, value.clone())?;
            }
        }
        Ok(value)
    }

    /// The arguments and the piped value go to the operand's last field, or else to its term.
    fn operand(
        &mut self,
        operand: &'a Operand,
        arguments: &'a [Operand],
        piped: Option<Value>,
        dot: &Value,
    ) -> Result<Value> {
        self.environment.budget.step(1)?;
        let Some((last, fields)) = operand.fields.split_last() else {
            return match operand.term {
                Term::Function(function) => self.call(function, None, arguments, piped, dot),
                _ if arguments.is_empty() && piped.is_none() => self.term(&operand.term, dot),
                _ => invalid("cannot give an argument to something that is not a function"),
            };
        };
        let mut value = self.term(&operand.term, dot)?;
        for field in fields {
            value = self.field(value, field, &[], None, dot)?;
        }
        self.field(value, last, arguments, piped, dot)
    }

    fn term(&mut self, term: &'a Term, dot: &Value) -> Result<Value> {
        match term {
            Term::Dot => Ok(dot.clone()),
            Term::Constant(value) | Term::Number(Number { untyped: Some(value), .. }) => Ok(value.clone()),
            Term::Number(_) => invalid("a constant overflows int"),
            Term::Variable(variable) => self.variable(*variable).cloned(),
            Term::Function(function) => self.call(function, None, &[], None, dot),
            Term::Pipeline(pipeline) => {
                self.descend()?;
                let value = self.pipeline(pipeline, dot);
                self.depth -= 1;
                value
            }
        }
    }

    fn field(
        &mut self,
        receiver: Value,
        name: &str,
        arguments: &'a [Operand],
        piped: Option<Value>,
        dot: &Value,
    ) -> Result<Value> {
        match &receiver {
            Value::Map(_) if !arguments.is_empty() || piped.is_some() => {
                invalid(format!("{name} is not a method but has arguments"))
            }
            Value::Map(map) => match map.get(name.as_bytes(), &self.environment.budget)? {
                Some(value) => Ok(value),
                None => invalid(format!("map has no entry for key {name:?}")),
            },
            Value::Time(_) if let Some(method) = functions::find_method(name) => {
                self.call(method, Some(receiver), arguments, piped, dot)
            }
            Value::Nil => invalid(format!("nil has no entry for key {name:?}")),
            _ => invalid(format!("cannot evaluate field {name} in type {}", receiver.type_name())),
        }
    }

    fn call(
        &mut self,
        function: &'static Function,
        receiver: Option<Value>,
        arguments: &'a [Operand],
        piped: Option<Value>,
        dot: &Value,
    ) -> Result<Value> {
        let count = arguments.len() + usize::from(piped.is_some());
        function.check_count(count)?;
        let body = match function.body {
            Body::Eager(body) => body,
            Body::Inputs => return Ok(Value::Map(self.inputs.clone())),
            Body::StopsAt(truth) => return self.short_circuit(truth, arguments, piped, dot),
        };
        let (line, mut values) = (self.line, Vec::with_capacity(count));
        self.environment.budget.step(2)?;
        for (index, argument) in arguments.iter().enumerate() {
            values.push(self.argument(function, index, argument, dot)?);
        }
        if let Some(value) = piped {
            function.check_type(count - 1, &value, true)?;
            values.push(value);
        }
        (self.line, self.function) = (line, Some(function.name));
        self.environment.budget.scan(function.string_bytes(&values))?;
        values.splice(..0, receiver);
        let value = body(&mut Call::new(&values, self.environment))?;
        self.function = None;
        Ok(value)
    }

    fn argument(&mut self, function: &Function, index: usize, operand: &'a Operand, dot: &Value) -> Result<Value> {
        let value = match (&operand.term, function.parameter(index)) {
            (Term::Number(Number { integer: Some(integer), .. }), Parameter::Int) => Value::Int(*integer),
            (Term::Number(Number { float: Some(float), .. }), Parameter::Float) => Value::Float(*float),
            _ => self.operand(operand, &[], None, dot)?,
        };
        // Go lets nil stand for an empty map, unless it comes straight from a field or a function.
        let may_be_nil = operand.fields.is_empty() && !matches!(operand.term, Term::Function(_));
        function.check_type(index, &value, may_be_nil).map(|()| value)
    }

    fn short_circuit(
        &mut self,
        truth: bool,
        arguments: &'a [Operand],
        piped: Option<Value>,
        dot: &Value,
    ) -> Result<Value> {
        let mut value = Value::Nil;
        for argument in arguments {
            value = self.operand(argument, &[], None, dot)?;
            if value.is_true() == truth {
                return Ok(value);
            }
        }
        Ok(piped.unwrap_or(value))
    }
}
