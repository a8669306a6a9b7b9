//! Stand-ins for Microsoft Entra's token endpoint and for Azure's metadata service.

use super::ledger::{Caller, Ledger};
use super::wire::{Answer, Call, Outcome, expect, field, only, require};
use crate::json;

pub const HOSTS: [&str; 2] = ["login.microsoftonline.com", "login.corp.test"];
pub const TENANT: &str = "409520d4-8100-4d1d-ad47-72432ddcc120";
pub const CLIENT_SECRET: &str = "s3cr3t~of+the&client";
pub const DEVOPS: &str = "499b84ac-1321-427f-aa17-267ca6975798";
pub const REGISTRY: &str = "https://containerregistry.azure.net";

fn known(resource: &str) -> Result<&str, String> {
    require([DEVOPS, REGISTRY].contains(&resource), &format!("a known resource, not {resource:?}")).map(|()| resource)
}

/// The caller's role becomes the client's id.
pub fn entra(ledger: &Ledger, call: &Call) -> Outcome {
    call.is("POST", &format!("/{TENANT}/oauth2/v2.0/token"))?;
    let form = call.form()?;
    expect(&form, "grant_type", "client_credentials")?;
    let resource = known(field(&form, "scope").strip_suffix("/.default").ok_or("the scope lacks /.default")?)?;
    let who = if form.contains_key("client_secret") {
        only(form.keys(), &["grant_type", "scope", "client_id", "client_secret"])?;
        expect(&form, "client_secret", CLIENT_SECRET)?;
        "client secret".into()
    } else {
        only(form.keys(), &["grant_type", "scope", "client_id", "client_assertion", "client_assertion_type"])?;
        expect(&form, "client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")?;
        ledger.account(field(&form, "client_assertion"), "api://AzureADTokenExchange")?
    };
    let caller = Caller::new(&who, form.get("client_id").ok_or("no client_id")?);
    let (token, seconds) = (ledger.issue_jwt(resource, &caller), ledger.lifetime());
    let body = json!({"token_type": "Bearer", "expires_in": seconds, "ext_expires_in": seconds, "access_token": token});
    Ok(Answer::json(200, &body).step("sign-in at Entra").to(&caller))
}

/// Its numbers are strings.
pub fn metadata(ledger: &Ledger, call: &Call) -> Outcome {
    call.is("GET", "/metadata/identity/oauth2/token")?;
    expect(&call.headers, "metadata", "true")?;
    only(call.query.keys(), &["api-version", "resource", "client_id"])?;
    require(field(&call.query, "api-version") >= "2018-02-01", "an api-version of 2018-02-01 or later")?;
    let resource = known(field(&call.query, "resource"))?;
    let caller = Caller::new("Azure node", field(&call.query, "client_id"));
    let body = json!({
        "access_token": ledger.issue_jwt(resource, &caller), "refresh_token": "", "token_type": "Bearer",
        "expires_in": ledger.lifetime().to_string(), "expires_on": ledger.expiry().as_second().to_string(),
        "resource": resource,
    });
    Ok(Answer::json(200, &body).step("sign-in at IMDS").to(&caller))
}
