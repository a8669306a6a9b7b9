//! This module turns a template's text into a tree.

mod lexer;
mod literal;
mod parser;
mod tree;

pub use parser::parse;
pub use tree::{Node, NodeKind, Number, Operand, Pipeline, ROOT, Term, Tree, Variable};
