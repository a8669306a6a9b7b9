//! Parses pipelines, commands and operands.

use super::lexer::{Kind, Token};
use super::parser::Parser;
use super::{Command, Operand, Pipeline, Term, literal};
use crate::value::Value;
use crate::{Error, functions};

impl<'a> Parser<'a> {
    /// Parses a pipeline and the token that ends it.
    pub fn pipeline(&mut self, context: &str, end: Kind) -> Result<Pipeline, Error> {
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
