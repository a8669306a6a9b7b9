//! Functions of lists. Each has the same errors as its `must` twin.

use super::call::Call;
use super::function::{Function, fixed, variadic};
use super::numbers::integer;
use super::parameter::Parameter::{Any, Int};
use crate::limits::{Budget, Result, invalid};
use crate::value::{Element, List, Value};

pub const FUNCTIONS: &[Function] = &[
    fixed("len", &[Any], length),
    variadic("index", &[Any], Any, index),
    variadic("list", &[], Any, |call| call.values(call.arguments)),
    variadic("tuple", &[], Any, |call| call.values(call.arguments)),
    variadic("concat", &[], Any, concat),
    fixed("append", &[Any, Any], append),
    fixed("mustAppend", &[Any, Any], append),
    fixed("push", &[Any, Any], append),
    fixed("mustPush", &[Any, Any], append),
    fixed("prepend", &[Any, Any], prepend),
    fixed("mustPrepend", &[Any, Any], prepend),
    fixed("first", &[Any], first),
    fixed("mustFirst", &[Any], first),
    fixed("last", &[Any], last),
    fixed("mustLast", &[Any], last),
    fixed("rest", &[Any], rest),
    fixed("mustRest", &[Any], rest),
    fixed("initial", &[Any], initial),
    fixed("mustInitial", &[Any], initial),
    fixed("reverse", &[Any], reverse),
    fixed("mustReverse", &[Any], reverse),
    fixed("uniq", &[Any], unique),
    fixed("mustUniq", &[Any], unique),
    variadic("without", &[Any], Any, without),
    variadic("mustWithout", &[Any], Any, without),
    fixed("has", &[Any, Any], has),
    fixed("mustHas", &[Any, Any], has),
    fixed("compact", &[Any], compact),
    fixed("mustCompact", &[Any], compact),
    variadic("slice", &[Any], Any, slice),
    variadic("mustSlice", &[Any], Any, slice),
    fixed("chunk", &[Int, Any], chunk),
    fixed("mustChunk", &[Int, Any], chunk),
];

fn length(call: &mut Call) -> Result<Value> {
    let length = match &call.arguments[0] {
        Value::String(text) => text.len(),
        Value::List(list) => list.items().len(),
        Value::Map(map) => map.entries().len(),
        other => return invalid(format!("{} has no length", other.type_name())),
    };
    Ok(Value::Int(length as i64))
}

fn index(call: &mut Call) -> Result<Value> {
    let mut value = call.arguments[0].clone();
    if value.is_nil() {
        return invalid("cannot index nil");
    }
    for key in &call.arguments[1..] {
        let position = key.integer().map(|position| usize::try_from(position).unwrap_or(usize::MAX));
        let found = match (&value, key, position) {
            (Value::List(list), _, Some(position)) => list.items().get(position).cloned(),
            (Value::String(text), _, Some(position)) => text.get(position).copied().map(Value::Byte),
            (Value::Map(map), Value::String(key), _) => {
                let zero = || if map.element == Element::String { Value::String("".into()) } else { Value::Nil };
                Some(map.get(key, call.budget)?.unwrap_or_else(zero))
            }
            _ => return invalid(format!("cannot index {} with {}", value.type_name(), key.type_name())),
        };
        value = found
            .map_or_else(|| invalid(format!("index {} is out of range", key.integer().unwrap_or_default())), Ok)?;
    }
    Ok(value)
}

fn concat(call: &mut Call) -> Result<Value> {
    let lists = (0..call.arguments.len()).map(|index| Ok(call.list(index)?.items())).collect::<Result<Vec<_>>>()?;
    if lists.iter().all(|items| items.is_empty()) {
        return Ok(Value::List(List::nil(Element::Any)));
    }
    call.values(lists.iter().flat_map(|items| items.iter()))
}

fn append(call: &mut Call) -> Result<Value> {
    call.values(call.list(0)?.items().iter().chain(&call.arguments[1..]))
}

fn prepend(call: &mut Call) -> Result<Value> {
    call.values(call.arguments[1..].iter().chain(call.list(0)?.items().iter()))
}

fn first(call: &mut Call) -> Result<Value> {
    Ok(call.list(0)?.items().first().cloned().unwrap_or_default())
}

fn last(call: &mut Call) -> Result<Value> {
    Ok(call.list(0)?.items().last().cloned().unwrap_or_default())
}

fn rest(call: &mut Call) -> Result<Value> {
    call.list(0)?.items().split_first().map_or(Ok(Value::List(List::nil(Element::Any))), |(_, rest)| call.values(rest))
}

fn initial(call: &mut Call) -> Result<Value> {
    call.list(0)?.items().split_last().map_or(Ok(Value::List(List::nil(Element::Any))), |(_, rest)| call.values(rest))
}

fn reverse(call: &mut Call) -> Result<Value> {
    call.values(call.list(0)?.items().iter().rev())
}

fn contains<'a>(items: impl IntoIterator<Item = &'a Value>, wanted: &Value, budget: &Budget) -> Result<bool> {
    let mut comparisons = items.into_iter().map(|item| item.deep_equal(wanted, budget, 0));
    comparisons.find(|equal| !matches!(equal, Ok(false))).unwrap_or(Ok(false))
}

/// Keeps the items that pass a test, which also sees those kept so far.
fn filter(call: &Call, keeps: impl Fn(&Value, &[Value]) -> Result<bool>) -> Result<Value> {
    let mut kept = Vec::new();
    for item in call.list(0)?.items().iter() {
        call.budget.step(1)?;
        if keeps(item, &kept)? {
            kept.push(item.clone());
        }
    }
    call.values(&kept)
}

fn unique(call: &mut Call) -> Result<Value> {
    filter(call, |item, kept| Ok(!contains(kept, item, call.budget)?))
}

fn without(call: &mut Call) -> Result<Value> {
    filter(call, |item, _| Ok(!contains(&call.arguments[1..], item, call.budget)?))
}

fn compact(call: &mut Call) -> Result<Value> {
    filter(call, |item, _| Ok(item.is_true()))
}

fn has(call: &mut Call) -> Result<Value> {
    Ok(Value::Bool(
        !call.arguments[1].is_nil() && contains(call.list(1)?.items().iter(), &call.arguments[0], call.budget)?,
    ))
}

fn slice(call: &mut Call) -> Result<Value> {
    let (list, items) = (call.list(0)?, call.list(0)?.items());
    if items.is_empty() {
        return Ok(Value::Nil);
    }
    let bound = |index, default| if index < call.arguments.len() { integer(call, index) } else { Ok(default) };
    let (start, end) = (bound(1, 0)?, bound(2, items.len() as i64)?);
    if start < 0 || start > end || end > items.len() as i64 {
        return invalid(format!("bounds {start} and {end} are out of range for {} items", items.len()));
    }
    List::collect(list.element, items[start as usize..end as usize].iter().cloned().map(Ok), call.budget)
}

fn chunk(call: &mut Call) -> Result<Value> {
    let (size, items) = (call.int(0), call.list(1)?.items());
    // sprig's arithmetic finds no chunks for some negative sizes, and fails for the others.
    if size < 0 && items.len() > 1 && items.len() as u64 - 1 <= size.unsigned_abs() {
        return List::collect(Element::List, [], call.budget);
    }
    match usize::try_from(size) {
        Ok(size @ 1..) => List::collect(Element::List, items.chunks(size).map(|chunk| call.values(chunk)), call.budget),
        _ => invalid("the size must be positive"),
    }
}
