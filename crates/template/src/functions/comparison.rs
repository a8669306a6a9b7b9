//! Equality and order.

use std::cmp::Ordering::{self, Equal, Less};

use super::call::Call;
use super::function::{Function, fixed, variadic};
use super::parameter::Parameter::Any;
use crate::limits::{Budget, Result, invalid};
use crate::value::Value;

// Go defines `gt` and `ge` by negation, which shows with NaN.
pub const FUNCTIONS: &[Function] = &[
    variadic("eq", &[Any, Any], Any, |call| equals_any(call).map(Value::Bool)),
    fixed("ne", &[Any, Any], |call| Ok(Value::Bool(!equals_any(call)?))),
    fixed("lt", &[Any, Any], |call| Ok(Value::Bool(order(call)? == Some(Less)))),
    fixed("le", &[Any, Any], |call| Ok(Value::Bool(matches!(order(call)?, Some(Less | Equal))))),
    fixed("gt", &[Any, Any], |call| Ok(Value::Bool(!matches!(order(call)?, Some(Less | Equal))))),
    fixed("ge", &[Any, Any], |call| Ok(Value::Bool(order(call)? != Some(Less)))),
    fixed("deepEqual", &[Any, Any], |call| {
        call.arguments[0].deep_equal(&call.arguments[1], call.budget, 0).map(Value::Bool)
    }),
];

fn incomparable<T>(a: &Value, b: &Value) -> Result<T> {
    invalid(format!("cannot compare {} with {}", a.type_name(), b.type_name()))
}

fn equals_any(call: &Call) -> Result<bool> {
    for other in &call.arguments[1..] {
        if equals(&call.arguments[0], other, call.budget)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn equals(a: &Value, b: &Value, budget: &Budget) -> Result<bool> {
    let is_nil = |value: &Value| value.is_nil() || matches!(value, Value::List(list) if list.is_nil);
    match (a, b) {
        _ if let (Some(a), Some(b)) = (a.integer(), b.integer()) => Ok(a == b),
        _ if a.kind() != b.kind() && !a.is_nil() && !b.is_nil() => incomparable(a, b),
        _ if is_nil(a) || is_nil(b) => Ok(is_nil(a) == is_nil(b)),
        (Value::List(_) | Value::Map(_), _) => incomparable(a, b),
        _ => a.deep_equal(b, budget, 0),
    }
}

fn order(call: &Call) -> Result<Option<Ordering>> {
    match (&call.arguments[0], &call.arguments[1]) {
        (a, b) if let (Some(a), Some(b)) = (a.integer(), b.integer()) => Ok(Some(a.cmp(&b))),
        (Value::Float(a), Value::Float(b)) => Ok(a.partial_cmp(b)),
        (Value::String(a), Value::String(b)) => call.budget.scan(a.len().min(b.len())).map(|()| Some(a.cmp(b))),
        (a, b) => incomparable(a, b),
    }
}
