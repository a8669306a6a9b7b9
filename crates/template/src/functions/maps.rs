//! Functions of maps.

use super::call::Call;
use super::function::{Body, Function, fixed, variadic};
use super::parameter::Parameter::{Any, Dict, Str};
use crate::limits::{Result, invalid};
use crate::text::excerpt;
use crate::value::{ENTRY_SIZE, Element, List, Map, Value};

pub const FUNCTIONS: &[Function] = &[
    Function { name: "inputs", parameters: &[], rest: None, body: Body::Inputs },
    variadic("dict", &[], Any, |call| {
        let value = |index: usize| call.arguments.get(index + 1).cloned().unwrap_or_else(|| Value::String("".into()));
        let entries = (0..call.arguments.len()).step_by(2).map(|index| Ok((call.printed(index)?, value(index))));
        Map::collect(Element::Any, entries, call.budget)
    }),
    fixed("get", &[Dict, Str], |call| call.map(0).get(call.text(1), call.budget)?.map_or_else(|| call.string(""), Ok)),
    fixed("hasKey", &[Dict, Str], |call| Ok(Value::Bool(call.map(0).get(call.text(1), call.budget)?.is_some()))),
    fixed("set", &[Dict, Str, Any], set),
    fixed("unset", &[Dict, Str], |call| {
        let map = call.map(0);
        if map.get(call.text(1), call.budget)?.is_some() {
            map.remove(call.text(1));
        }
        Ok(Value::Map(map))
    }),
    variadic("pluck", &[Str], Dict, |call| {
        let found =
            (1..call.arguments.len()).filter_map(|index| call.map(index).get(call.text(0), call.budget).transpose());
        List::collect(Element::Any, found, call.budget)
    }),
    variadic("keys", &[], Dict, |call| {
        let keys =
            (0..call.arguments.len()).flat_map(|index| call.map(index).entries().keys().cloned().collect::<Vec<_>>());
        List::collect(Element::String, keys.map(|key| Ok(Value::String(key))), call.budget)
    }),
    fixed("values", &[Dict], |call| call.values(call.map(0).entries().values())),
    variadic("pick", &[Dict], Str, |call| {
        let map = call.map(0);
        let entry =
            |index| map.get(call.text(index), call.budget)?.map(|value| Ok((call.printed(index)?, value))).transpose();
        Map::collect(Element::Any, (1..call.arguments.len()).filter_map(|index| entry(index).transpose()), call.budget)
    }),
    variadic("omit", &[Dict], Str, omit),
    variadic("dig", &[Any, Any, Any], Any, dig),
];

fn set(call: &mut Call) -> Result<Value> {
    let (Value::Map(map), value) = (&call.arguments[0], &call.arguments[2]) else {
        return invalid("cannot set a key of nil");
    };
    if value.any(&|inner| Ok(matches!(inner, Value::Map(inner) if inner.is(map))), call.budget, 0)? {
        return invalid(format!(
            "the map would contain itself under {}, so its nesting depth would have no limit",
            excerpt(call.text(1))
        ));
    }
    if map.get(call.text(1), call.budget)?.is_none() {
        call.budget.admit(map.entries().len() * ENTRY_SIZE)?;
        call.budget.allocate(ENTRY_SIZE)?;
    }
    map.insert(call.printed(1)?, value.clone());
    Ok(Value::Map(map.clone()))
}

fn omit(call: &mut Call) -> Result<Value> {
    let omitted: std::collections::BTreeSet<_> = (1..call.arguments.len()).map(|index| call.text(index)).collect();
    let map = call.map(0);
    let entries = map.entries();
    call.budget.step(2 * entries.len() + 4 * omitted.len())?;
    let kept = entries.iter().filter(|(key, _)| !omitted.contains(&key[..]));
    Map::collect(Element::Any, kept.map(|(key, value)| Ok((key.clone(), value.clone()))), call.budget)
}

fn dig(call: &mut Call) -> Result<Value> {
    let count = call.arguments.len() - 2;
    if let Some(key) = call.arguments[..count].iter().find(|key| !matches!(key, Value::String(_))) {
        return invalid(format!("expected a string as a key, got {}", key.type_name()));
    }
    let mut value = call.arguments[count + 1].clone();
    for key in (0..count).map(|index| call.text(index)) {
        let found = match &value {
            Value::Map(map) if map.element == Element::Any => map.get(key, call.budget)?,
            _ => return invalid(format!("cannot look for key {} in {}", excerpt(key), value.type_name())),
        };
        let Some(found) = found else { return Ok(call.arguments[count].clone()) };
        value = found;
    }
    Ok(value)
}
