//! CEL expressions, for the dependencies of a ResourceSet and for logins. Nothing here does I/O.
//!
//! The cel crate counts iterations but not memory, so what could multiply a value's size is limited beforehand.

use std::sync::Arc;
use std::time::Duration;

use cel::common::ast::{EntryExpr, Expr, IdedExpr, LiteralValue};
use cel::extractors::This;
use cel::{Context, Deadline, Env, ExecutionError, Program, RuntimeOptions, extensions};
use serde_json::Value;

const MAX_LENGTH: usize = 4096;
/// The crate recurses as deep as an expression is long, and an overflow would end the process. Unused stack costs nothing.
const STACK: usize = 128 << 20;
const MAX_ITERATIONS: u64 = 100_000;
const LONGEST_RUN: Duration = Duration::from_millis(200);
/// How many times the size of the object a value may reach.
const MAX_GROWTH: usize = 256;

/// Why an expression gives no value, or not the wanted one.
#[derive(Debug, PartialEq)]
pub enum Unmet {
    /// It could not, whatever the object.
    Invalid(String),
    /// It does not now. The text has nothing of the object in it.
    NotYet(String),
}

impl std::fmt::Display for Unmet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Invalid(problem) => write!(f, "is not valid: {problem}"),
            Self::NotYet(why) => f.write_str(why),
        }
    }
}

/// Fails if an expression could not be evaluated on any object.
pub fn check(source: &str) -> Result<(), Unmet> {
    on_large_stack(|| compile(&environment()?, source).map(drop))
}

/// Fails unless the expression is true. Each field of `object` is a variable.
pub fn holds(source: &str, object: &Value) -> Result<(), Unmet> {
    match evaluate(source, object)? {
        Value::Bool(true) => Ok(()),
        Value::Bool(false) => Err(Unmet::NotYet("is false".into())),
        _ => Err(Unmet::NotYet("does not give a boolean".into())),
    }
}

/// The expression's value. Each field of `object` is a variable.
pub fn evaluate(source: &str, object: &Value) -> Result<Value, Unmet> {
    on_large_stack(|| run(source, object))
}

fn on_large_stack<T: Send>(work: impl FnOnce() -> Result<T, Unmet> + Send) -> Result<T, Unmet> {
    let result = std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(STACK).spawn_scoped(scope, work).ok()?.join().ok()
    });
    result.unwrap_or_else(|| Err(Unmet::NotYet("could not be run".into())))
}

fn invalid(problem: &dyn std::fmt::Display) -> Unmet {
    Unmet::Invalid(problem.to_string())
}

fn environment() -> Result<Env, Unmet> {
    let mut environment = Env::stdlib();
    for extension in [extensions::strings, extensions::sets, extensions::encoders] {
        environment.add_extension(extension).map_err(|error| invalid(&error))?;
    }
    environment
        .set_options(RuntimeOptions::default().with_max_iterations(MAX_ITERATIONS).with_interrupt_check_frequency(1));
    Ok(environment)
}

fn run(source: &str, object: &Value) -> Result<Value, Unmet> {
    let environment = environment()?;
    let program = compile(&environment, source)?;
    let (deadline, mut context) = (Deadline::after(LONGEST_RUN), Context::with_env(environment.into()));
    context.set_interrupt(&deadline);
    context.add_function("matches", matches).map_err(|error| invalid(&error))?;
    for (name, field) in object.as_object().into_iter().flatten() {
        context.add_variable_from_value(name, to_cel(field));
    }
    Err(Unmet::NotYet(match program.execute(&context) {
        Ok(value) => return Ok(to_json(&value)),
        Err(ExecutionError::NoSuchKey(name) | ExecutionError::UndeclaredReference(name))
            if source.contains(name.as_str()) =>
        {
            format!("finds no {name}")
        }
        Err(_) => "cannot be evaluated on it".into(),
    }))
}

fn compile(environment: &Env, source: &str) -> Result<Program, Unmet> {
    if source.len() > MAX_LENGTH {
        return Err(Unmet::Invalid(format!("it is longer than the limit of {MAX_LENGTH} bytes")));
    }
    let program = environment.compile(source).map_err(|errors| Unmet::Invalid(errors.to_string()))?;
    match growth(program.expression()) <= MAX_GROWTH {
        true => Ok(program),
        false => Err(Unmet::Invalid(
            "it could build too large a value; use fewer of map and +, and give replace and join short literals".into(),
        )),
    }
}

/// A rough bound on how many times larger than the object any value of the expression gets.
fn growth(expression: &IdedExpr) -> usize {
    let sum = |parts: &mut dyn Iterator<Item = &IdedExpr>| parts.map(growth).fold(0, usize::saturating_add);
    match &expression.expr {
        Expr::Ident(_) => 1,
        Expr::Select(select) => growth(&select.operand),
        Expr::List(list) => sum(&mut list.elements.iter()),
        Expr::Map(map) => sum(&mut map.entries.iter().flat_map(|entry| match &entry.expr {
            EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
            EntryExpr::StructField(field) => vec![&field.value],
        })),
        Expr::Comprehension(all) => growth(&all.iter_range).max(1).saturating_mul(growth(&all.loop_step).max(1)),
        Expr::Call(call) => {
            let parts = || call.target.as_deref().into_iter().chain(&call.args);
            let inserted = |index: usize| match call.args.get(index).map(|argument| &argument.expr) {
                Some(Expr::Literal(LiteralValue::String(text))) => text.inner().len() + 1,
                Some(_) => usize::MAX,
                None => 1,
            };
            match call.func_name.as_str() {
                "replace" => sum(&mut parts()).max(1).saturating_mul(inserted(1)),
                "join" => sum(&mut parts()).max(1).saturating_mul(inserted(0)),
                "_+_" | "format" => sum(&mut parts()),
                "encode" | "quote" => sum(&mut parts()).max(1).saturating_mul(2),
                _ => parts().map(growth).max().unwrap_or(0),
            }
        }
        _ => 0,
    }
}

fn matches(This(text): This<Arc<String>>, pattern: Arc<String>) -> Result<bool, ExecutionError> {
    Ok(regex::Regex::new(&pattern).map_err(|error| ExecutionError::function_error("matches", error))?.is_match(&text))
}

/// A value that JSON has no form for becomes null.
fn to_json(value: &cel::Value) -> Value {
    match value {
        cel::Value::Bool(flag) => (*flag).into(),
        cel::Value::Int(number) => (*number).into(),
        cel::Value::UInt(number) => (*number).into(),
        cel::Value::Float(number) => (*number).into(),
        cel::Value::String(text) => text.as_str().into(),
        cel::Value::List(list) => list.iter().map(to_json).collect(),
        cel::Value::Map(map) => map.map.iter().map(|(key, value)| (key.to_string(), to_json(value))).collect(),
        _ => Value::Null,
    }
}

/// serde would make a whole number unsigned, which arithmetic does not mix with a literal.
fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Into::into),
        Value::String(text) => text.clone().into(),
        Value::Array(list) => Vec::from_iter(list.iter().map(to_cel)).into(),
        Value::Object(map) => {
            std::collections::HashMap::<_, _>::from_iter(map.iter().map(|(key, value)| (key.clone(), to_cel(value))))
                .into()
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_expression_is_met_missed_or_invalid() {
        let conditions = json!([{"type": "Ready", "status": "True"}]);
        let object =
            json!({"metadata": {"generation": 2}, "data": {"a": "aHVudGVyMg=="}, "status": {"conditions": conditions}});
        let doubling = format!("[data.a]{}.size() > 0", ".map(a, a + a)".repeat(30));
        let (nested, chained) =
            (format!("{}true{}", "(".repeat(2000), ")".repeat(2000)), format!("{}1 > 0", "1+".repeat(2000)));
        for (source, expected) in [
            ("status.conditions.filter(c, c.type == 'Ready').all(c, c.status == 'True')", "Ok"),
            ("metadata.generation - 1 == 1 && metadata.generation > 1.5", "Ok"),
            ("status.?phase.orValue('none').upperAscii().matches('^NO') && !has(status.phase)", "Ok"),
            ("string(base64.decode(data.a)).replace('2', '') == 'hunter' && sets.contains([1, 2], [1])", "Ok"),
            ("status.phase == 'Active'", r#"Err(NotYet("finds no phase"#),
            ("status[data.a]", r#"Err(NotYet("cannot be evaluated"#),
            ("data.a", r#"Err(NotYet("does not give a boolean"#),
            ("status.phase ==", "Err(Invalid"),
            ("data.a.replace('', data.a) == ''", "Err(Invalid"),
            (&doubling, "Err(Invalid"),
            (&nested, "Err(Invalid"),
            (&chained, "Err(Invalid"),
            (&format!("data{}", ".a".repeat(2000)), "Err("),
            (&format!("{}1", "1?1:".repeat(1000)), "Err("),
            (&"[".repeat(4000), "Err(Invalid"),
        ] {
            let result = format!("{:?}", holds(source, &object));
            assert!(result.starts_with(expected), "{source}: {result}");
        }
    }
}
