//! Splits a template into text and the tokens of its actions.

use crate::Error;
use crate::unicode::is_word;

const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Text,
    Open,
    Close,
    Space,
    Word,
    Field,
    Variable,
    Dot,
    Number,
    Character,
    String,
    Pipe,
    Comma,
    Declare,
    Assign,
    LeftParenthesis,
    RightParenthesis,
    End,
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub line: usize,
}

struct Lexer<'a> {
    rest: &'a str,
    line: usize,
    tokens: Vec<Token<'a>>,
}

/// The last token is always [`Kind::End`].
pub fn tokenize(text: &str) -> Result<Vec<Token<'_>>, Error> {
    let mut lexer = Lexer { rest: text, line: 1, tokens: Vec::new() };
    lexer.run().map_err(|message| Error { line: lexer.line, message })?;
    Ok(lexer.tokens)
}

impl<'a> Lexer<'a> {
    fn skip(&mut self, length: usize) {
        self.line += memchr::memchr_iter(b'\n', &self.rest.as_bytes()[..length]).count();
        self.rest = &self.rest[length..];
    }

    fn emit(&mut self, kind: Kind, length: usize) {
        self.tokens.push(Token { kind, text: &self.rest[..length], line: self.line });
        self.skip(length);
    }

    fn run(&mut self) -> Result<(), String> {
        while let Some(start) = self.rest.find("<<") {
            let trims = self.rest[start + 2..].strip_prefix('-').is_some_and(|rest| rest.starts_with(SPACE));
            let length = if trims { self.rest[..start].trim_end_matches(SPACE).len() } else { start };
            if length > 0 {
                self.emit(Kind::Text, length);
            }
            self.skip(start - length + if trims { 4 } else { 2 });
            if self.rest.starts_with("/*") { self.comment()? } else { self.action()? }
        }
        if !self.rest.is_empty() {
            self.emit(Kind::Text, self.rest.len());
        }
        self.emit(Kind::End, 0);
        Ok(())
    }

    fn comment(&mut self) -> Result<(), String> {
        self.skip(self.rest[2..].find("*/").ok_or("unclosed comment")? + 4);
        self.skip(closing(self.rest).ok_or("comment ends before the closing delimiter")?);
        Ok(())
    }

    fn action(&mut self) -> Result<(), String> {
        self.emit(Kind::Open, 0);
        loop {
            if let Some(length) = closing(self.rest) {
                self.tokens.push(Token { kind: Kind::Close, text: ">>", line: self.line });
                self.skip(length);
                return Ok(());
            }
            let (kind, length) = token(self.rest)?;
            self.emit(kind, length);
        }
    }
}

/// The length of the closing delimiter, with the white space that it trims.
fn closing(text: &str) -> Option<usize> {
    let trimmed = || Some(text.strip_prefix(SPACE)?.strip_prefix("->>")?.trim_start_matches(SPACE));
    text.strip_prefix(">>").or_else(trimmed).map(|rest| text.len() - rest.len())
}

fn token(text: &str) -> Result<(Kind, usize), String> {
    let first = text.chars().next().ok_or("unclosed action")?;
    let rest = &text[first.len_utf8()..];
    Ok(match first {
        _ if SPACE.contains(&first) => {
            let after = text.trim_start_matches(SPACE);
            // The last space belongs to a trim mark that follows it.
            (Kind::Space, text.len() - after.len() - usize::from(after.starts_with("->>")))
        }
        '|' => (Kind::Pipe, 1),
        ',' => (Kind::Comma, 1),
        '=' => (Kind::Assign, 1),
        ':' if rest.starts_with('=') => (Kind::Declare, 2),
        '(' => (Kind::LeftParenthesis, 1),
        ')' => (Kind::RightParenthesis, 1),
        '"' => (Kind::String, quoted(text).ok_or("unterminated quoted string")?),
        '\'' => (Kind::Character, quoted(text).ok_or("unterminated character constant")?),
        '`' => (Kind::String, rest.find('`').ok_or("unterminated raw quoted string")? + 2),
        '$' => (Kind::Variable, 1 + word(rest)?),
        '.' if !rest.starts_with(|next: char| next.is_ascii_digit()) => match word(rest)? {
            0 => (Kind::Dot, 1),
            length => (Kind::Field, 1 + length),
        },
        '.' | '+' | '-' | '0'..='9' => {
            let real = number(text)?;
            (Kind::Number, real + if text[real..].starts_with(['+', '-']) { number(&text[real..])? } else { 0 })
        }
        _ if is_word(first) => (Kind::Word, word(text)?),
        _ => return Err(format!("unexpected {first:?} in action")),
    })
}

fn quoted(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut at = 1;
    loop {
        match *bytes.get(at)? {
            b'\n' => return None,
            b'\\' if bytes.get(at + 1) != Some(&b'\n') => at += 2,
            byte if byte == bytes[0] => return Some(at + 1),
            _ => at += 1,
        }
    }
}

fn word(text: &str) -> Result<usize, String> {
    let rest = text.trim_start_matches(is_word);
    match rest.chars().next() {
        Some(next) if !SPACE.contains(&next) && !".,|:()".contains(next) && !rest.starts_with(">>") => {
            Err(format!("bad character {next:?} after {:?}", &text[..text.len() - rest.len()]))
        }
        _ => Ok(text.len() - rest.len()),
    }
}

fn number(text: &str) -> Result<usize, String> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, exponent, mut rest): (u32, &[char], &str) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &['p', 'P'], &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &[], &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &[], &unsigned[2..]),
        _ => (10, &['e', 'E'], unsigned),
    };
    let digits = |radix| move |character: char| character == '_' || character.is_digit(radix);
    rest = rest.trim_start_matches(digits(radix));
    if let Some(fraction) = rest.strip_prefix('.') {
        rest = fraction.trim_start_matches(digits(radix));
    }
    if let Some(power) = rest.strip_prefix(exponent) {
        rest = power.strip_prefix(['+', '-']).unwrap_or(power).trim_start_matches(digits(10));
    }
    rest = rest.strip_prefix('i').unwrap_or(rest);
    if rest.starts_with(is_word) {
        return Err(format!("bad number syntax: {:?}", &text[..text.len() - rest.trim_start_matches(is_word).len()]));
    }
    Ok(text.len() - rest.len())
}
