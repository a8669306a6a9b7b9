//! The evaluator runs a tree: its text, blocks, template calls and pipelines.

use crate::buffer::Buffer;
use crate::functions::{self, Body, Call, Function, Parameter};
use crate::limits::{Fault, MAX_CALL_DEPTH, Result, invalid};
use crate::syntax::{Node, NodeKind, Number, Operand, Pipeline, ROOT, Term, Tree, Variable};
use crate::text::{Taint, Text, excerpt};
use crate::value::{ENTRY_SIZE, Map, Value};
use crate::{Environment, Error, format};

struct Evaluator<'a> {
    tree: &'a Tree,
    inputs: &'a Map,
    environment: &'a mut Environment,
    output: Vec<u8>,
    /// The variables in scope, the innermost last.
    variables: Vec<(Variable, Value)>,
    /// Where the running template's variables start.
    frame: usize,
    depth: usize,
    // An error leaves these as they were where it arose.
    line: usize,
    template: Option<&'a Text>,
    function: Option<&'static str>,
    /// The offset and line of each printed value that is not UTF-8 by itself.
    invalid_prints: Vec<(usize, usize)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
}

pub fn run(tree: &Tree, inputs: &Map, environment: &mut Environment) -> std::result::Result<String, Error> {
    let mut evaluator = Evaluator {
        tree,
        inputs,
        environment,
        output: Vec::new(),
        variables: vec![(ROOT, Value::Nil)],
        frame: 0,
        depth: 0,
        line: 1,
        template: None,
        function: None,
        invalid_prints: Vec::new(),
    };
    if let Err(fault) = evaluator.nodes(&tree.body, &Value::Nil) {
        let template = evaluator.template.map(|name| format!("in template {}: ", excerpt(name))).unwrap_or_default();
        let function = evaluator.function.map(|name| format!("error calling {name}: ")).unwrap_or_default();
        return Err(Error { line: evaluator.line, message: format!("{template}{function}{fault}") });
    }
    String::from_utf8(evaluator.output).map_err(|error| {
        let print = evaluator.invalid_prints.iter().rfind(|(offset, _)| *offset <= error.utf8_error().valid_up_to());
        Error { line: print.map_or(1, |(_, line)| *line), message: "the output is not valid UTF-8".to_owned() }
    })
}

impl<'a> Evaluator<'a> {
    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_CALL_DEPTH { Err(Fault::CallDepth) } else { self.environment.budget.step(1) }
    }

    fn nodes(&mut self, nodes: &'a [Node], dot: &Value) -> Result<Flow> {
        self.descend()?;
        let (declared, mut flow) = (self.variables.len(), Flow::Next);
        for node in nodes {
            flow = self.node(node, dot)?;
            if flow != Flow::Next {
                break;
            }
        }
        self.variables.truncate(declared);
        self.depth -= 1;
        Ok(flow)
    }

    fn node(&mut self, node: &'a Node, dot: &Value) -> Result<Flow> {
        self.line = node.line;
        let declared = self.variables.len();
        let flow = match &node.kind {
            NodeKind::Text(text) => return self.write(text.as_bytes()).map(|()| Flow::Next),
            NodeKind::Action(pipeline) => return self.action(pipeline, dot).map(|()| Flow::Next),
            NodeKind::Template { name, argument } => return self.call_template(name, argument.as_ref(), dot),
            NodeKind::Conditional { sets_dot, branches, otherwise } => {
                self.conditional(*sets_dot, branches, otherwise, dot)
            }
            NodeKind::Range { pipeline, body, otherwise } => self.range(pipeline, body, otherwise, dot),
            NodeKind::Break => Ok(Flow::Break),
            NodeKind::Continue => Ok(Flow::Continue),
        };
        self.variables.truncate(declared);
        flow
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.environment.budget.step(1)?;
        self.environment.budget.output(bytes.len())?;
        self.output.extend_from_slice(bytes);
        Ok(())
    }

    fn action(&mut self, pipeline: &'a Pipeline, dot: &Value) -> Result<()> {
        let text = match self.pipeline(pipeline, dot)? {
            _ if !pipeline.variables.is_empty() => return Ok(()),
            Value::Nil => return self.write(b"<no value>"),
            Value::String(text) => text,
            value => {
                let mut buffer = Buffer::new(&self.environment.budget);
                format::print(&mut buffer, &value)?;
                buffer.into_text()?
            }
        };
        if text.taint == Taint::LineBreak {
            return invalid(format!(
                "{} holds a line break from an input provider, which could add fields or objects; \
                 print it through quote, toJson or nindent",
                self.describe(pipeline)
            ));
        }
        let starts_value = || {
            let before = self.output.iter().rev().find(|byte| **byte != b' ');
            text.starts_with(b"\n") || before.is_none_or(|byte| b"\n:-[{,".contains(byte))
        };
        if !text.is_empty() && (text.taint == Taint::Syntax || (text.taint == Taint::Quoted && !starts_value())) {
            self.environment.budget.output(text.len())?;
            let placeholder = self.environment.placeholders.add(text.to_string());
            return self.write(placeholder.as_bytes());
        }
        if str::from_utf8(&text).is_err() {
            self.environment.budget.allocate(size_of::<(usize, usize)>())?;
            self.invalid_prints.push((self.output.len(), self.line));
        }
        self.write(&text)
    }

    /// Names a printed value by the first chain of fields in its pipeline.
    fn describe(&self, pipeline: &Pipeline) -> String {
        let mut operands =
            pipeline.commands.iter().flat_map(|command| std::iter::once(&command.head).chain(&command.arguments));
        let name = |Operand { term, fields }: &Operand| {
            let start = match term {
                Term::Variable(variable) => self.tree.variables[*variable].as_str(),
                _ if fields.is_empty() => return None,
                Term::Function(function) => function.name,
                _ => "",
            };
            Some(fields.iter().fold(start.to_owned(), |chain, field| chain + "." + field))
        };
        operands.find_map(name).map_or_else(|| "the value".to_owned(), |name| format!("the value made from {name}"))
    }

    fn conditional(
        &mut self,
        sets_dot: bool,
        branches: &'a [(Pipeline, Vec<Node>)],
        otherwise: &'a [Node],
        dot: &Value,
    ) -> Result<Flow> {
        for (condition, body) in branches {
            let value = self.pipeline(condition, dot)?;
            if value.is_true() {
                return self.nodes(body, if sets_dot { &value } else { dot });
            }
        }
        self.nodes(otherwise, dot)
    }

    fn range(&mut self, pipeline: &'a Pipeline, body: &'a [Node], otherwise: &'a [Node], dot: &Value) -> Result<Flow> {
        let value = self.pipeline(pipeline, dot)?;
        let mut is_empty = true;
        for (key, item) in self.iterate(value, pipeline.variables.len())? {
            is_empty = false;
            match pipeline.variables[..] {
                [only] => *self.variable(only)? = item.clone(),
                [first, second] => {
                    *self.variable(first)? = key;
                    *self.variable(second)? = item.clone();
                }
                _ => {}
            }
            if self.nodes(body, &item)? == Flow::Break {
                break;
            }
        }
        // In Go a `break` in the `else` ends only this range, while a `continue` reaches the outer one.
        Ok(if is_empty && self.nodes(otherwise, dot)? == Flow::Continue { Flow::Continue } else { Flow::Next })
    }

    fn iterate(&self, value: Value, variables: usize) -> Result<Box<dyn Iterator<Item = (Value, Value)>>> {
        self.environment.budget.step(2)?;
        Ok(match value {
            Value::Nil => Box::new(std::iter::empty()),
            Value::List(list) => Box::new(
                (0..).map_while(move |index| Some((Value::Int(index), list.items().get(index as usize)?.clone()))),
            ),
            Value::Map(map) => {
                // The body may change the map, so the loop runs over a copy.
                self.environment.budget.allocate(map.entries().len() * ENTRY_SIZE / 2)?;
                let entries = map.entries();
                let copy: Vec<_> =
                    entries.iter().map(|(key, item)| (Value::String(key.clone()), item.clone())).collect();
                Box::new(copy.into_iter())
            }
            Value::Int(_) | Value::Int64(_) | Value::Byte(_) if variables > 1 => {
                return invalid("range over an integer cannot set two variables");
            }
            Value::Int(count) => Box::new((0..count).map(|index| (Value::Nil, Value::Int(index)))),
            Value::Int64(count) => Box::new((0..count).map(|index| (Value::Nil, Value::Int64(index)))),
            Value::Byte(count) => Box::new((0..count).map(|index| (Value::Nil, Value::Byte(index)))),
            _ => return invalid(format!("range cannot iterate over a value of type {}", value.type_name())),
        })
    }

    fn call_template(&mut self, name: &'a Text, argument: Option<&'a Pipeline>, dot: &Value) -> Result<Flow> {
        self.environment.budget.step(2 + name.len() / 16)?;
        let Some(body) = self.tree.definitions.get(&**name) else {
            return invalid(format!("template {} is not defined", excerpt(name)));
        };
        let dot = argument.map_or(Ok(Value::Nil), |argument| self.pipeline(argument, dot))?;
        let caller = (self.frame, self.template);
        (self.frame, self.template) = (self.variables.len(), Some(name));
        self.variables.push((ROOT, dot.clone()));
        self.nodes(body, &dot)?;
        self.variables.truncate(self.frame);
        (self.frame, self.template) = caller;
        Ok(Flow::Next)
    }

    fn declare(&mut self, variable: Variable, value: Value) -> Result<()> {
        self.environment.budget.admit(size_of_val(self.variables.as_slice()))?;
        self.variables.push((variable, value));
        Ok(())
    }

    fn variable(&mut self, variable: Variable) -> Result<&mut Value> {
        let visible = &mut self.variables[self.frame..];
        let Some(index) = visible.iter().rposition(|(name, _)| *name == variable) else {
            return invalid(format!("undefined variable {:?}", self.tree.variables[variable]));
        };
        self.environment.budget.scan(visible.len() - index)?;
        Ok(&mut visible[index].1)
    }

    fn pipeline(&mut self, pipeline: &'a Pipeline, dot: &Value) -> Result<Value> {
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
