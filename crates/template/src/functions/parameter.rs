//! A `Parameter` names the Go type that a function expects of an argument.

/// The Go type of a parameter.
#[derive(Clone, Copy, PartialEq)]
pub enum Parameter {
    Any,
    Bool,
    Int,
    Float,
    Str,
    Dict,
    Date,
}
