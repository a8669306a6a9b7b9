//! The values of string, character and number tokens.

use super::tree::Number;
use crate::number::{parse_float, parse_literal, whole};
use crate::value::Value;

enum Unit {
    Byte(u8),
    Character(char),
}

/// Reads one character or escape from between quotes.
fn unit(text: &mut std::str::Chars, quote: char) -> Option<Unit> {
    let first = text.next()?;
    if first != '\\' {
        return Some(Unit::Character(first));
    }
    let escape = text.next()?;
    let mut digits = |start: u32, count, radix| {
        (0..count).try_fold(start, |number, _| Some(number * radix + text.next()?.to_digit(radix)?))
    };
    Some(match escape {
        'x' => Unit::Byte(digits(0, 2, 16)? as u8),
        '0'..='3' => Unit::Byte(digits(escape.to_digit(8)?, 2, 8)? as u8),
        'u' => Unit::Character(char::from_u32(digits(0, 4, 16)?)?),
        'U' => Unit::Character(char::from_u32(digits(0, 8, 16)?)?),
        _ if escape == '\\' || escape == quote => Unit::Character(escape),
        _ => Unit::Byte(7 + "abtnvfr".find(escape)? as u8),
    })
}

pub fn string(token: &str) -> Option<Vec<u8>> {
    let inner = &token[1..token.len() - 1];
    if token.starts_with('`') {
        return Some(inner.replace('\r', "").into_bytes());
    }
    let (mut bytes, mut rest) = (Vec::new(), inner.chars());
    while !rest.as_str().is_empty() {
        match unit(&mut rest, '"')? {
            Unit::Byte(byte) => bytes.push(byte),
            Unit::Character(character) => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    Some(bytes)
}

pub fn character(token: &str) -> Option<Number> {
    let mut rest = token[1..token.len() - 1].chars();
    let code = match unit(&mut rest, '\'')? {
        Unit::Byte(byte) => u32::from(byte),
        Unit::Character(character) => u32::from(character),
    };
    let number =
        Number { untyped: Some(Value::Int(code.into())), integer: Some(code.into()), float: Some(code.into()) };
    rest.next().is_none().then_some(number)
}

pub fn number(token: &str) -> Option<Number> {
    if let Some(parts) = token.strip_suffix('i') {
        let sum = |(at, _)| Some((parse_float(&parts[..at])?, parse_float(&parts[at..])?));
        let (real, imaginary) = parse_float(parts)
            .map(|imaginary| (0.0, imaginary))
            .or_else(|| parts.match_indices(['+', '-']).take(3).find_map(sum))?;
        let float = (imaginary == 0.0).then_some(real);
        return Some(Number { untyped: Some(Value::Complex(real, imaginary)), integer: float.and_then(whole), float });
    }
    let looks_like_float = token.contains(['.', 'e', 'E', 'p', 'P']);
    let is_literal = |integer: &i128| i64::try_from(*integer).is_ok() || !token.starts_with(['+', '-']);
    if let Some(literal) = parse_literal(token).filter(is_literal) {
        let (integer, float) = (i64::try_from(literal).ok(), literal as f64);
        // Go takes the `e` of a signed hexadecimal integer for an exponent.
        let is_float = looks_like_float && token.starts_with(['+', '-']);
        let untyped = if is_float { Some(Value::Float(float)) } else { integer.map(Value::Int) };
        return Some(Number { untyped, integer, float: Some(float) });
    }
    let float = parse_float(token).filter(|_| looks_like_float)?;
    Some(Number { untyped: Some(Value::Float(float)), integer: whole(float), float: Some(float) })
}
