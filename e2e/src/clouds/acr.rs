//! A stand-in for the exchange of an Entra token at Azure Container Registry, as ACR's `AAD-OAuth.md` describes it.

use super::azure;
use super::ledger::Ledger;
use super::wire::{Answer, Call, Outcome, expect, field, only, require};
use crate::json;

pub fn exchange(ledger: &Ledger, call: &Call) -> Outcome {
    require(call.host.ends_with(".azurecr.io") && call.method == "POST", "a POST to ACR")?;
    let form = call.form()?;
    only(form.keys(), &["grant_type", "service", "tenant", "access_token"])?;
    expect(&form, "grant_type", "access_token")?;
    expect(&form, "service", &call.host)?;
    require(form.get("tenant").is_none_or(|tenant| tenant == azure::TENANT), "the token's tenant")?;
    let caller = ledger.holder(field(&form, "access_token"), azure::REGISTRY)?;
    let body = json!({"refresh_token": ledger.issue_jwt(&call.host, &caller)});
    Ok(Answer::json(200, &body).step("sign-in at ACR").to(&caller))
}
