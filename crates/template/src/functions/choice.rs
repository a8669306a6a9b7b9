//! Logic, defaults, and questions about types.

use super::call::Call;
use super::function::{Body, Function, fixed, variadic};
use super::parameter::Parameter::{Any, Bool, Str};
use crate::limits::{Result, invalid};
use crate::value::Value;

pub const FUNCTIONS: &[Function] = &[
    Function { name: "and", parameters: &[Any], rest: Some(Any), body: Body::StopsAt(false) },
    Function { name: "or", parameters: &[Any], rest: Some(Any), body: Body::StopsAt(true) },
    fixed("not", &[Any], is_empty),
    fixed("empty", &[Any], is_empty),
    variadic("default", &[Any], Any, |call| {
        Ok(call.arguments.get(1).filter(|given| given.is_true()).unwrap_or(&call.arguments[0]).clone())
    }),
    variadic("coalesce", &[], Any, |call| {
        Ok(call.arguments.iter().find(|value| value.is_true()).cloned().unwrap_or_default())
    }),
    variadic("all", &[], Any, |call| Ok(Value::Bool(call.arguments.iter().all(Value::is_true)))),
    variadic("any", &[], Any, |call| Ok(Value::Bool(call.arguments.iter().any(Value::is_true)))),
    fixed("ternary", &[Any, Any, Bool], |call| Ok(call.arguments[usize::from(!call.arguments[2].is_true())].clone())),
    fixed("fail", &[Str], |call| {
        let message = call.text(0);
        invalid(String::from_utf8_lossy(&message[..message.len().min(4096)]))
    }),
    // No value is a function.
    variadic("call", &[Any], Any, |call| invalid(format!("{} is not a function", call.arguments[0].type_name()))),
    fixed("typeOf", &[Any], |call| call.string(call.arguments[0].type_name())),
    fixed("typeIs", &[Str, Any], is_type),
    fixed("typeIsLike", &[Str, Any], is_type),
    fixed("kindOf", &[Any], |call| call.string(call.arguments[0].kind())),
    fixed("kindIs", &[Str, Any], |call| Ok(Value::Bool(call.text(0) == call.arguments[1].kind().as_bytes()))),
];

fn is_empty(call: &mut Call) -> Result<Value> {
    Ok(Value::Bool(!call.arguments[0].is_true()))
}

fn is_type(call: &mut Call) -> Result<Value> {
    Ok(Value::Bool(call.text(0) == call.arguments[1].type_name().as_bytes()))
}
