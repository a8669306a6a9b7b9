//! Stand-ins for Google's token services and its metadata server. STS and IAM Credentials follow their discovery
//! documents.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use aws_lc_rs::signature::{RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::ledger::{Caller, Ledger, jwt_part};
use super::wire::{Answer, Call, Fields, Outcome, expect, field, only, require};
use crate::pki::Authority;
use crate::{Value, items, json, text};

pub const HOSTS: [&str; 3] = ["sts.googleapis.com", "iamcredentials.googleapis.com", "oauth2.googleapis.com"];
pub const POOL_PROVIDER: &str = "projects/1234/locations/global/workloadIdentityPools/clusters/providers/lab";
/// In the ledger, the audience of an access token that registries take.
pub const GOOGLE: &str = "Google";
const GKE: &str = "identitynamespace:shop.svc.id.goog:\
    https://container.googleapis.com/v1/projects/shop/locations/europe-west1/clusters/lab";
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
/// Enough to act as a Google account, and for nothing else.
const IAM_SCOPE: &str = "https://www.googleapis.com/auth/iam";
const TOKEN_URL: &str = "https://oauth2.googleapis.com/token";
const KEY_OWNER: &str = "keyed@shop.iam.gserviceaccount.com";

#[derive(Default)]
pub struct Google {
    pub is_on_gke: AtomicBool,
    public_key: OnceLock<Vec<u8>>,
}

impl Google {
    pub fn key_file(&self, authority: &Authority) -> Value {
        authority.openssl("genpkey -algorithm RSA -out google.key");
        self.public_key.set(authority.output("rsa -in google.key -RSAPublicKey_out -outform DER -out out")).unwrap();
        json!({
            "type": "service_account", "project_id": "shop", "client_email": KEY_OWNER, "token_uri": TOKEN_URL,
            "private_key_id": "first", "private_key": authority.read("google.key"),
        })
    }

    pub fn api(&self, ledger: &Ledger, call: &Call) -> Outcome {
        match call.host.split('.').next() {
            Some("sts") => exchange(ledger, call),
            Some("iamcredentials") => impersonate(ledger, call),
            _ => self.redeem_assertion(ledger, call),
        }
    }

    fn redeem_assertion(&self, ledger: &Ledger, call: &Call) -> Outcome {
        call.is("POST", "/token")?;
        let form = call.form()?;
        only(form.keys(), &["grant_type", "assertion"])?;
        expect(&form, "grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer")?;
        let (signed, signature) = field(&form, "assertion").rsplit_once('.').ok_or("not a JWT")?;
        let key = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, self.public_key.get().ok_or("no key was made")?);
        let signature = URL_SAFE_NO_PAD.decode(signature).unwrap_or_default();
        key.verify(signed.as_bytes(), &signature).map_err(|_| "the signature is wrong")?;
        let (claims, now) = (jwt_part(signed, 1)?, jiff::Timestamp::now().as_second());
        let [start, end] = ["iat", "exp"].map(|claim| claims[claim].as_i64().unwrap_or(0));
        require(jwt_part(signed, 0)?["alg"] == "RS256", "RS256")?;
        require(claims["iss"] == KEY_OWNER && claims["aud"] == TOKEN_URL, "the key's issuer and audience")?;
        require((start..end).contains(&now) && end - start <= 3600, "a life of up to an hour")?;
        has_scope(text(&claims["scope"]).split(' '))?;
        Ok(access_token(ledger, GOOGLE, &Caller::new("key file", KEY_OWNER)).step("sign-in with a key"))
    }

    pub fn metadata(&self, ledger: &Ledger, call: &Call) -> Outcome {
        require(call.method == "GET", "GET")?;
        expect(&call.headers, "metadata-flavor", "Google")?;
        let is_on_gke = self.is_on_gke.load(SeqCst);
        let fact = |status, value| Answer::new(status, "application/text", value).step("metadata");
        let answer = match call.path.strip_prefix("/computeMetadata/v1/").unwrap_or_default() {
            "instance/service-accounts/default/token" => {
                access_token(ledger, GOOGLE, &Caller::new("Google node", "")).step("sign-in at the metadata server")
            }
            "project/project-id" => fact(200, "shop"),
            "instance/attributes/cluster-location" if is_on_gke => fact(200, "europe-west1"),
            "instance/attributes/cluster-name" if is_on_gke => fact(200, "lab"),
            _ => fact(404, "not found"),
        };
        Ok(answer.header("metadata-flavor", "Google"))
    }
}

fn has_scope<'a>(mut scopes: impl Iterator<Item = &'a str>) -> Result<(), String> {
    require(scopes.any(|scope| scope == SCOPE), SCOPE)
}

fn access_token(ledger: &Ledger, audience: &str, caller: &Caller) -> Answer {
    let token = ledger.issue(audience, caller);
    Answer::json(200, &json!({"access_token": token, "token_type": "Bearer", "expires_in": ledger.lifetime()}))
        .to(caller)
}

/// Takes the JSON of the discovery document, or the form of RFC 8693. The caller's role becomes `pool` or `GKE`.
fn exchange(ledger: &Ledger, call: &Call) -> Outcome {
    call.is("POST", "/v1/token")?;
    expect(&call.headers, "authorization", "")?;
    let in_json = ["grantType", "audience", "scope", "requestedTokenType", "subjectToken", "subjectTokenType"];
    let in_form = ["grant_type", "audience", "scope", "requested_token_type", "subject_token", "subject_token_type"];
    let form: Fields = if call.header("content-type").starts_with("application/json") {
        let body = call.json(&[in_json, in_form].concat())?;
        let value = |key: &str, other: &str| text(body.get(key).unwrap_or(&body[other])).to_owned();
        in_form.iter().zip(in_json).map(|(key, other)| (key.to_string(), value(key, other))).collect()
    } else {
        call.form()?
    };
    only(form.keys(), &in_form)?;
    expect(&form, "grant_type", "urn:ietf:params:oauth:grant-type:token-exchange")?;
    expect(&form, "requested_token_type", "urn:ietf:params:oauth:token-type:access_token")?;
    expect(&form, "subject_token_type", "urn:ietf:params:oauth:token-type:jwt")
        .or_else(|_| expect(&form, "subject_token_type", "urn:ietf:params:oauth:token-type:id_token"))?;
    let is_for_iam = field(&form, "scope") == IAM_SCOPE;
    if !is_for_iam {
        has_scope(field(&form, "scope").split(' '))?;
    }
    let (audience, role) = match field(&form, "audience") {
        GKE => ("shop.svc.id.goog", "GKE"),
        pool if pool.strip_prefix("//iam.googleapis.com/") == Some(POOL_PROVIDER) => (pool, "pool"),
        other => return Err(format!("no identity provider {other}")),
    };
    let who = ledger.account(field(&form, "subject_token"), audience)?;
    Ok(access_token(ledger, if is_for_iam { IAM_SCOPE } else { GOOGLE }, &Caller::new(&who, role))
        .step("sign-in at STS"))
}

/// The caller's role becomes the Google account's address.
fn impersonate(ledger: &Ledger, call: &Call) -> Outcome {
    let name = call.path.strip_prefix("/v1/projects/-/serviceAccounts/").filter(|_| call.method == "POST");
    let email = name.and_then(|name| name.strip_suffix(":generateAccessToken")).ok_or("no such method")?;
    require(call.header("content-type").starts_with("application/json"), "JSON")?;
    has_scope(items(&call.json(&["scope", "lifetime", "delegates"])?["scope"]).iter().map(text))?;
    let token = call.bearer().ok_or("no token")?;
    let caller = Caller::new(&ledger.holder(token, GOOGLE).or_else(|_| ledger.holder(token, IAM_SCOPE))?.who, email);
    let body = json!({"accessToken": ledger.issue(GOOGLE, &caller), "expireTime": ledger.expiry().to_string()});
    Ok(Answer::json(200, &body).step("sign-in as a Google account").to(&caller))
}
