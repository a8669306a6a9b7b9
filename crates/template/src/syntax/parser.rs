//! Parses text, blocks and definitions. Pipelines have their own module.

use std::collections::HashMap;

use super::lexer::{Kind, Token, tokenize};
use super::{Node, NodeKind, ROOT, Tree, Variable, literal};
use crate::Error;
use crate::limits::{Fault, MAX_SYNTAX_DEPTH};
use crate::text::{Taint, Text, excerpt};

pub struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    pub position: usize,
    depth: usize,
    names: HashMap<&'a str, Variable>,
    pub scope: Scope,
    definitions: HashMap<Vec<u8>, Vec<Node>>,
}

/// What is visible at one place. Each definition starts with an empty one.
#[derive(Default)]
pub struct Scope {
    declared: Vec<Variable>,
    /// How often each variable is in `declared`, so that a lookup need not search it.
    counts: HashMap<Variable, usize>,
    is_in_range: bool,
}

impl Scope {
    pub fn declare(&mut self, variable: Variable) {
        self.declared.push(variable);
        *self.counts.entry(variable).or_default() += 1;
    }

    pub fn has(&self, variable: Variable) -> bool {
        variable == ROOT || self.counts.get(&variable).is_some_and(|count| *count > 0)
    }

    fn truncate(&mut self, length: usize) {
        for variable in self.declared.drain(length..) {
            self.counts.entry(variable).and_modify(|count| *count -= 1);
        }
    }
}

/// What ends a list of nodes.
#[derive(Clone, Copy, PartialEq)]
enum Terminator {
    End,
    /// The rest of the action is still unread.
    Else,
    EndOfText,
}

pub fn parse(text: &str) -> Result<Tree, Error> {
    let mut parser = Parser {
        tokens: tokenize(text)?,
        position: 0,
        depth: 0,
        names: HashMap::from([("$", ROOT)]),
        scope: Scope::default(),
        definitions: HashMap::new(),
    };
    let body = match parser.nodes()? {
        (body, Terminator::EndOfText) => body,
        (_, Terminator::End) => return parser.fail("unexpected end"),
        (_, Terminator::Else) => return parser.fail("unexpected else"),
    };
    let mut variables = vec![String::new(); parser.names.len()];
    parser.names.iter().for_each(|(name, variable)| variables[*variable].push_str(name));
    Ok(Tree { body, definitions: parser.definitions, variables })
}

impl<'a> Parser<'a> {
    pub fn peek(&self) -> Token<'a> {
        self.tokens[self.position.min(self.tokens.len() - 1)]
    }

    pub fn peek_past_space(&mut self) -> Token<'a> {
        self.position += usize::from(self.peek().kind == Kind::Space);
        self.peek()
    }

    pub fn next_past_space(&mut self) -> Token<'a> {
        let token = self.peek_past_space();
        self.position += 1;
        token
    }

    /// An error at the token that was read last.
    pub fn fail<T>(&self, message: impl Into<String>) -> Result<T, Error> {
        let line = self.tokens[self.position.clamp(1, self.tokens.len()) - 1].line;
        Err(Error { line, message: message.into() })
    }

    pub fn unexpected<T>(&self, token: Token, context: &str) -> Result<T, Error> {
        Err(Error { line: token.line, message: format!("unexpected {} in {context}", excerpt(token.text.as_bytes())) })
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        if self.depth == MAX_SYNTAX_DEPTH {
            return self.fail(Fault::SyntaxDepth.to_string());
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    pub fn variable(&mut self, name: &'a str) -> Variable {
        let next = self.names.len();
        *self.names.entry(name).or_insert(next)
    }

    pub fn string(&self, token: Token) -> Result<Text, Error> {
        match literal::string(token.text) {
            Some(bytes) => Ok(Text::new(&bytes, Taint::None)),
            None => self.fail(format!("invalid escape in the string {}", token.text)),
        }
    }

    fn close(&mut self, context: &str) -> Result<(), Error> {
        let token = self.next_past_space();
        if token.kind == Kind::Close { Ok(()) } else { self.unexpected(token, context) }
    }

    fn nodes(&mut self) -> Result<(Vec<Node>, Terminator), Error> {
        let mut nodes = Vec::new();
        loop {
            let Token { kind, text, line } = self.next_past_space();
            let kind = match kind {
                Kind::End => return Ok((nodes, Terminator::EndOfText)),
                Kind::Text => NodeKind::Text(text.to_owned()),
                _ => match self.next_past_space().text {
                    "end" => return self.close("end").map(|()| (nodes, Terminator::End)),
                    "else" => return Ok((nodes, Terminator::Else)),
                    "define" if self.depth == 0 => {
                        self.nested(|parser| parser.define(line))?;
                        continue;
                    }
                    word => self.action(word, line)?,
                },
            };
            nodes.push(Node { line, kind });
        }
    }

    fn action(&mut self, word: &str, line: usize) -> Result<NodeKind, Error> {
        match word {
            "if" | "with" | "range" => {
                let declared = self.scope.declared.len();
                let block = self
                    .nested(|parser| if word == "range" { parser.range(line) } else { parser.conditional(word, line) });
                self.scope.truncate(declared);
                block
            }
            "break" | "continue" if !self.scope.is_in_range => self.fail(format!("{word} outside range")),
            "break" => self.close(word).map(|()| NodeKind::Break),
            "continue" => self.close(word).map(|()| NodeKind::Continue),
            "template" | "block" => self.template(word, line),
            _ => {
                self.position -= 1;
                self.pipeline("command", Kind::Close).map(NodeKind::Action)
            }
        }
    }

    /// Parses what is left of a block after its first list of nodes.
    fn otherwise(&mut self, mut terminator: Terminator, keyword: &str, line: usize) -> Result<Vec<Node>, Error> {
        let mut nodes = Vec::new();
        if terminator == Terminator::Else {
            self.close("else")?;
            (nodes, terminator) = self.nodes()?;
        }
        self.expect_end(terminator, keyword, line).map(|()| nodes)
    }

    fn expect_end(&self, terminator: Terminator, keyword: &str, line: usize) -> Result<(), Error> {
        match terminator {
            Terminator::End => Ok(()),
            Terminator::Else => self.fail(format!("unexpected else in {keyword}")),
            Terminator::EndOfText => Err(Error { line, message: format!("{keyword} has no end") }),
        }
    }

    fn conditional(&mut self, keyword: &str, line: usize) -> Result<NodeKind, Error> {
        let mut branches = Vec::new();
        loop {
            let condition = self.pipeline(keyword, Kind::Close)?;
            let (body, terminator) = self.nodes()?;
            branches.push((condition, body));
            if terminator != Terminator::Else || self.peek_past_space().text != keyword {
                let otherwise = self.otherwise(terminator, keyword, line)?;
                return Ok(NodeKind::Conditional { sets_dot: keyword == "with", branches, otherwise });
            }
            self.position += 1;
        }
    }

    fn range(&mut self, line: usize) -> Result<NodeKind, Error> {
        let pipeline = self.pipeline("range", Kind::Close)?;
        let was_in_range = std::mem::replace(&mut self.scope.is_in_range, true);
        let (body, terminator) = self.nodes()?;
        self.scope.is_in_range = was_in_range;
        Ok(NodeKind::Range { pipeline, body, otherwise: self.otherwise(terminator, "range", line)? })
    }

    fn template_name(&mut self, keyword: &str) -> Result<Text, Error> {
        let token = self.next_past_space();
        if token.kind == Kind::String { self.string(token) } else { self.unexpected(token, keyword) }
    }

    fn template(&mut self, keyword: &str, line: usize) -> Result<NodeKind, Error> {
        let name = self.template_name(keyword)?;
        if keyword == "template" && self.peek_past_space().kind == Kind::Close {
            return self.close(keyword).map(|()| NodeKind::Template { name, argument: None });
        }
        let argument = Some(self.pipeline(keyword, Kind::Close)?);
        if keyword == "block" {
            self.nested(|parser| parser.definition(&name, keyword, line))?;
        }
        Ok(NodeKind::Template { name, argument })
    }

    fn define(&mut self, line: usize) -> Result<(), Error> {
        let name = self.template_name("define")?;
        self.close("define")?;
        self.definition(&name, "define", line)
    }

    fn definition(&mut self, name: &Text, keyword: &str, line: usize) -> Result<(), Error> {
        let outer = std::mem::take(&mut self.scope);
        let (body, terminator) = self.nodes()?;
        self.scope = outer;
        self.expect_end(terminator, keyword, line)?;
        if self.definitions.get(&**name).is_none_or(|earlier| is_blank(earlier)) {
            self.definitions.insert(name.to_vec(), body);
        } else if !is_blank(&body) {
            return Err(Error { line, message: format!("multiple definitions of template {}", excerpt(name)) });
        }
        Ok(())
    }
}

fn is_blank(nodes: &[Node]) -> bool {
    nodes.iter().all(|node| matches!(&node.kind, NodeKind::Text(text) if text.trim().is_empty()))
}
