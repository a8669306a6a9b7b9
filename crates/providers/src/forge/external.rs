//! A web service that lists the inputs itself.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::request::Request;
use super::shapes::basic;
use crate::reader::Listed;
use crate::{Error, Item};

#[derive(Deserialize)]
struct Inputs {
    inputs: Vec<Map<String, Value>>,
}

pub async fn list(request: &Request<'_>) -> Result<Listed, Error> {
    let (credentials, mut reader) = (request.credentials, request.reader("application/json")?);
    match (&credentials.secret, credentials.value("token")) {
        (None, _) => {}
        (_, Some(token)) => reader.sign_in("authorization", &format!("Bearer {token}"))?,
        _ => {
            let pair = credentials.value("username").zip(credentials.value("password"));
            let needs = || Error::failed("spec.secretRef: the Secret needs the key token, or username and password");
            let (user, password) = pair.ok_or_else(needs)?;
            reader.sign_in("authorization", &basic(&user, &password))?;
        }
    }
    let reply = reader.send(reader.request(&request.query.url)).await?;
    let mut ids = HashSet::new();
    let item = |(index, mut values): (usize, Map<String, Value>)| {
        let id = values.get("id").and_then(Value::as_str).filter(|id| !id.is_empty()).map(str::to_owned);
        let id = id.filter(|id| ids.insert(id.clone()));
        values.values_mut().for_each(round);
        let refuse =
            || Error::Failed(format!("inputs[{index}] of the reply needs an id that is a string, and is unique"));
        Ok(Item::new(id.ok_or_else(refuse)?, values))
    };
    let items = reply.object::<Inputs>()?.inputs.into_iter().enumerate().map(item).collect::<Result<_, Error>>()?;
    Ok(Listed { items, is_paged: false })
}

/// Gives each number the value that it has after a trip through a 64-bit float, as in ControlPlane's operator.
fn round(value: &mut Value) {
    match value {
        Value::Number(number) => {
            let rounded = number.as_f64().and_then(|float| float.to_string().parse().ok());
            *number = rounded.unwrap_or(number.clone());
        }
        Value::Array(items) => items.iter_mut().for_each(round),
        Value::Object(fields) => fields.values_mut().for_each(round),
        _ => {}
    }
}
