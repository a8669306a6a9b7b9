//! The parser builds a tree from text, blocks, definitions and pipelines.

use std::collections::HashMap;

use super::lexer::{Kind, Token, tokenize};
use super::literal;
use super::tree::{Command, Node, NodeKind, Operand, Pipeline, ROOT, Term, Tree, Variable};
use crate::limits::{Fault, MAX_SYNTAX_DEPTH};
use crate::text::{Taint, Text, excerpt};
use crate::value::Value;
use crate::{Error, functions};

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    position: usize,
    depth: usize,
    names: HashMap<&'a str, Variable>,
    scope: Scope,
    definitions: HashMap<Vec<u8>, Vec<Node>>,
}

/// What is visible at one place. Each definition starts with an empty one.
#[derive(Default)]
struct Scope {
    declared: Vec<Variable>,
    /// How often each variable is in `declared`, so that a lookup need not search it.
    counts: HashMap<Variable, usize>,
    is_in_range: bool,
}

impl Scope {
    fn declare(&mut self, variable: Variable) {
        self.declared.push(variable);
        *self.counts.entry(variable).or_default() += 1;
    }

    fn has(&self, variable: Variable) -> bool {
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
    fn peek(&self) -> Token<'a> {
        self.tokens[self.position.min(self.tokens.len() - 1)]
    }

    fn peek_past_space(&mut self) -> Token<'a> {
        self.position += usize::from(self.peek().kind == Kind::Space);
        self.peek()
    }

    fn next_past_space(&mut self) -> Token<'a> {
        let token = self.peek_past_space();
        self.position += 1;
        token
    }

    /// An error at the token that was read last.
    fn fail<T>(&self, message: impl Into<String>) -> Result<T, Error> {
        let line = self.tokens[self.position.clamp(1, self.tokens.len()) - 1].line;
        Err(Error { line, message: message.into() })
    }

    fn unexpected<T>(&self, token: Token, context: &str) -> Result<T, Error> {
        Err(Error { line: token.line, message: format!("unexpected {} in {context}", excerpt(token.text.as_bytes())) })
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        if self.depth == MAX_SYNTAX_DEPTH {
            return self.fail(Fault::SyntaxDepth.to_string());
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn variable(&mut self, name: &'a str) -> Variable {
        let next = self.names.len();
        *self.names.entry(name).or_insert(next)
    }

    fn string(&self, token: Token) -> Result<Text, Error> {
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

    /// Parses a pipeline and the token that ends it.
    fn pipeline(&mut self, context: &str, end: Kind) -> Result<Pipeline, Error> {
        let mut pipeline = self.declarations(context)?;
        while self.peek_past_space().kind != end {
            let command = self.command()?;
            let Operand { term, fields } = &command.head;
            let is_constant = fields.is_empty() && matches!(term, Term::Dot | Term::Constant(_) | Term::Number(_));
            if is_constant && !pipeline.commands.is_empty() {
                return self.fail(format!("non-executable command in pipeline stage {}", pipeline.commands.len() + 1));
            }
            pipeline.commands.push(command);
        }
        self.position += 1;
        if pipeline.commands.is_empty() { self.fail(format!("missing value for {context}")) } else { Ok(pipeline) }
    }

    fn declarations(&mut self, context: &str) -> Result<Pipeline, Error> {
        let mut pipeline = Pipeline { variables: Vec::new(), is_assignment: false, commands: Vec::new() };
        while self.peek_past_space().kind == Kind::Variable {
            let start = self.position;
            let name = self.next_past_space().text;
            let operator = self.next_past_space().kind;
            if !matches!(operator, Kind::Declare | Kind::Assign | Kind::Comma) {
                self.position = start;
                break;
            }
            let variable = self.variable(name);
            self.scope.declare(variable);
            pipeline.variables.push(variable);
            if operator != Kind::Comma {
                pipeline.is_assignment = operator == Kind::Assign;
                break;
            }
            if context != "range" || pipeline.variables.len() > 1 {
                return self.fail(format!("too many declarations in {context}"));
            }
            if self.peek_past_space().kind != Kind::Variable {
                return self.fail("range can only initialize variables");
            }
        }
        Ok(pipeline)
    }

    fn command(&mut self) -> Result<Command, Error> {
        let mut command = Command { line: self.peek().line, head: self.operand()?, arguments: Vec::new() };
        loop {
            let is_separated = self.peek().kind == Kind::Space;
            let token = self.peek_past_space();
            match token.kind {
                Kind::Close | Kind::RightParenthesis => return Ok(command),
                Kind::Pipe => {
                    self.position += 1;
                    return Ok(command);
                }
                _ if is_separated => command.arguments.push(self.operand()?),
                _ => return self.unexpected(token, "operand"),
            }
        }
    }

    fn operand(&mut self) -> Result<Operand, Error> {
        let token = self.peek();
        self.position += usize::from(token.kind != Kind::Field);
        let term = match token.kind {
            Kind::LeftParenthesis => {
                let pipeline = self.nested(|parser| parser.pipeline("parentheses", Kind::RightParenthesis))?;
                Term::Pipeline(Box::new(pipeline))
            }
            _ => self.term(token)?,
        };
        let mut fields = Vec::new();
        while self.peek().kind == Kind::Field {
            if token.kind == Kind::Dot || matches!(term, Term::Constant(_) | Term::Number(_)) {
                return self.fail(format!("unexpected . after {}", token.text));
            }
            fields.push(self.next_past_space().text[1..].to_owned());
        }
        Ok(Operand { term, fields })
    }

    fn term(&mut self, token: Token<'a>) -> Result<Term, Error> {
        let text = token.text;
        let (term, complaint) = match token.kind {
            Kind::Dot | Kind::Field => return Ok(Term::Dot),
            Kind::String => return Ok(Term::Constant(Value::String(self.string(token)?))),
            Kind::Word if text == "nil" => return Ok(Term::Constant(Value::Nil)),
            Kind::Word if text == "true" || text == "false" => return Ok(Term::Constant(Value::Bool(text == "true"))),
            Kind::Word => (functions::find(text).map(Term::Function), "undefined function"),
            Kind::Number => (literal::number(text).map(Term::Number), "invalid number"),
            Kind::Character => (literal::character(text).map(Term::Number), "invalid character constant"),
            Kind::Variable => {
                let variable = self.variable(text);
                (self.scope.has(variable).then_some(Term::Variable(variable)), "undefined variable")
            }
            _ => return self.unexpected(token, "command"),
        };
        term.map_or_else(|| self.fail(format!("{complaint} {text:?}")), Ok)
    }
}

fn is_blank(nodes: &[Node]) -> bool {
    nodes.iter().all(|node| matches!(&node.kind, NodeKind::Text(text) if text.trim().is_empty()))
}
