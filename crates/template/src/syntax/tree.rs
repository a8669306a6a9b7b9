//! These types make up the tree of a parsed template.

use std::collections::HashMap;

use crate::functions::Function;
use crate::text::Text;
use crate::value::Value;

pub struct Tree {
    pub body: Vec<Node>,
    pub definitions: HashMap<Vec<u8>, Vec<Node>>,
    /// The name of each [`Variable`].
    pub variables: Vec<String>,
}

/// The number of a variable's name.
pub type Variable = usize;

/// The variable `$`, which holds the template's argument.
pub const ROOT: Variable = 0;

pub struct Node {
    pub line: usize,
    pub kind: NodeKind,
}

pub enum NodeKind {
    Text(String),
    Action(Pipeline),
    /// An `if` or a `with`. Each `else if` or `else with` is one more branch.
    Conditional {
        sets_dot: bool,
        branches: Vec<(Pipeline, Vec<Node>)>,
        otherwise: Vec<Node>,
    },
    Range {
        pipeline: Pipeline,
        body: Vec<Node>,
        otherwise: Vec<Node>,
    },
    Template {
        name: Text,
        argument: Option<Pipeline>,
    },
    Break,
    Continue,
}

pub struct Pipeline {
    pub variables: Vec<Variable>,
    /// Whether the variables come before `=` and not `:=`.
    pub is_assignment: bool,
    pub commands: Vec<Command>,
}

pub struct Command {
    pub line: usize,
    pub head: Operand,
    pub arguments: Vec<Operand>,
}

/// A term and the chain of fields after it.
pub struct Operand {
    pub term: Term,
    pub fields: Vec<String>,
}

pub enum Term {
    Dot,
    /// Nil, a boolean or a string.
    Constant(Value),
    Number(Number),
    Variable(Variable),
    Function(&'static Function),
    Pipeline(Box<Pipeline>),
}

/// A numeric constant has no type until it meets a parameter, so `2.0` can be an `int`.
pub struct Number {
    /// Its value where any type will do, unless it overflows `int`.
    pub untyped: Option<Value>,
    pub integer: Option<i64>,
    pub float: Option<f64>,
}
