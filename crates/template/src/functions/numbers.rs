//! Conversions, arithmetic and sequences. Integers wrap, as in Go.

use super::call::Call;
use super::function::{Function, fixed, variadic};
use super::parameter::Parameter::{Any, Float, Int, Str};
use crate::limits::{Result, invalid};
use crate::number::{parse_float, parse_saturating, whole};
use crate::value::{Element, List, Value};

pub const FUNCTIONS: &[Function] = &[
    fixed("atoi", &[Str], |call| Ok(Value::Int(parse_saturating(call.text(0))))),
    fixed("int", &[Any], |call| integer(call, 0).map(Value::Int)),
    fixed("int64", &[Any], |call| integer(call, 0).map(Value::Int64)),
    fixed("float64", &[Any], |call| float(call, 0).map(Value::Float)),
    fixed("toDecimal", &[Any], |call| {
        Ok(Value::Int64(parse(call, &call.printed(0)?, |text| i64::from_str_radix(text, 8).ok())?))
    }),
    variadic("add", &[], Any, |call| reduce_integers(call, i64::wrapping_add)),
    fixed("add1", &[Any], |call| Ok(Value::Int64(integer(call, 0)?.wrapping_add(1)))),
    fixed("sub", &[Any, Any], |call| reduce_integers(call, i64::wrapping_sub)),
    variadic("mul", &[Any], Any, |call| reduce_integers(call, i64::wrapping_mul)),
    fixed("div", &[Any, Any], |call| divide(call, i64::wrapping_div)),
    fixed("mod", &[Any, Any], |call| divide(call, i64::wrapping_rem)),
    variadic("max", &[Any], Any, |call| reduce_integers(call, i64::max)),
    variadic("biggest", &[Any], Any, |call| reduce_integers(call, i64::max)),
    variadic("min", &[Any], Any, |call| reduce_integers(call, i64::min)),
    variadic("maxf", &[Any], Any, |call| extreme(call, 1.0)),
    variadic("minf", &[Any], Any, |call| extreme(call, -1.0)),
    fixed("ceil", &[Any], |call| Ok(Value::Float(float(call, 0)?.ceil()))),
    fixed("floor", &[Any], |call| Ok(Value::Float(float(call, 0)?.floor()))),
    variadic("round", &[Any, Int], Float, round),
    fixed("randInt", &[Int, Int], |call| match (call.int(0), call.int(1)) {
        (low, high) if high.checked_sub(low).is_some_and(i64::is_positive) => {
            Ok(Value::Int(call.random.i64(low..high)))
        }
        (low, high) => invalid(format!("cannot choose from {low} up to {high}")),
    }),
    fixed("until", &[Int], |call| integers(call, sequence(0, call.int(0), call.int(0).signum()))),
    fixed("untilStep", &[Int, Int, Int], |call| integers(call, sequence(call.int(0), call.int(1), call.int(2)))),
    variadic("seq", &[], Int, seq),
];

/// What cannot be read is zero.
fn parse<T: Default>(call: &Call, text: &[u8], read: fn(&str) -> Option<T>) -> Result<T> {
    call.budget.decode(text.len())?;
    Ok(str::from_utf8(text).ok().and_then(read).unwrap_or_default())
}

pub fn integer(call: &Call, index: usize) -> Result<i64> {
    Ok(match &call.arguments[index] {
        Value::String(text) => parse(call, text, |text| text.parse().ok())?,
        // Go leaves a float that does not fit to the processor, and this is the answer of amd64.
        Value::Float(float) => whole(float.trunc()).unwrap_or(i64::MIN),
        Value::Bool(boolean) => i64::from(*boolean),
        other => other.integer().unwrap_or_default(),
    })
}

fn float(call: &Call, index: usize) -> Result<f64> {
    match &call.arguments[index] {
        Value::String(text) => call.budget.step(4).and_then(|()| parse(call, text, parse_float)),
        Value::Float(float) => Ok(*float),
        _ => Ok(integer(call, index)? as f64),
    }
}

fn reduce_integers(call: &Call, operation: fn(i64, i64) -> i64) -> Result<Value> {
    let operands = (0..call.arguments.len()).map(|index| integer(call, index));
    operands.reduce(|a, b| Ok(operation(a?, b?))).unwrap_or(Ok(0)).map(Value::Int64)
}

fn divide(call: &Call, operation: fn(i64, i64) -> i64) -> Result<Value> {
    if integer(call, 1)? == 0 { invalid("division by zero") } else { reduce_integers(call, operation) }
}

/// The greatest number, or with a negative sign the least. An infinity beats NaN, which beats the rest.
fn extreme(call: &Call, sign: f64) -> Result<Value> {
    let mut best = f64::NEG_INFINITY;
    for index in 0..call.arguments.len() {
        let next = sign * float(call, index)?;
        best = match () {
            () if best == f64::INFINITY || next == f64::INFINITY => f64::INFINITY,
            () if best.is_nan() || next.is_nan() => f64::NAN,
            () => std::cmp::max_by(best, next, f64::total_cmp),
        };
    }
    Ok(Value::Float(sign * best))
}

fn round(call: &mut Call) -> Result<Value> {
    let threshold = if call.arguments.len() > 2 { float(call, 2)? } else { 0.5 };
    let scale = power_of_ten(call.int(1));
    let scaled = scale * float(call, 0)?;
    Ok(Value::Float(if scaled.fract() >= threshold { scaled.ceil() } else { scaled.floor() } / scale))
}

/// Repeated squaring rounds as Go's `math.Pow` does, whereas `powi` may differ between platforms.
fn power_of_ten(exponent: i64) -> f64 {
    let (mut power, mut square) = (1.0, 10.0);
    for bit in 0..i64::BITS - exponent.unsigned_abs().leading_zeros() {
        if exponent.unsigned_abs() >> bit & 1 == 1 {
            power *= square;
        }
        square *= square;
    }
    if exponent < 0 { 1.0 / power } else { power }
}

fn sequence(start: i64, stop: i64, step: i64) -> impl Iterator<Item = i64> {
    let is_before_stop = move |number: &i64| step != 0 && stop.cmp(number) == step.cmp(&0);
    std::iter::successors(Some(start), move |number| number.checked_add(step)).take_while(is_before_stop)
}

fn integers(call: &Call, numbers: impl Iterator<Item = i64>) -> Result<Value> {
    List::collect(Element::Int, numbers.map(|number| Ok(Value::Int(number))), call.budget)
}

fn seq(call: &mut Call) -> Result<Value> {
    let (start, step, end) = match call.arguments.len() {
        1 => (1, None, call.int(0)),
        2 => (call.int(0), None, call.int(1)),
        3 => (call.int(0), Some(call.int(1)), call.int(2)),
        _ => return call.string(""),
    };
    let (mut out, direction) = (call.buffer(), if end < start { -1 } else { 1 });
    for number in sequence(start, end.wrapping_add(direction), step.unwrap_or(direction)) {
        out.visit(0)?;
        call.budget.step(2)?;
        out.push(if out.is_empty() { "" } else { " " });
        out.push(number.to_string());
    }
    out.finish()
}
