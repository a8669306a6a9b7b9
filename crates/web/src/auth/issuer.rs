//! Requests to an OpenID Connect provider, and the check of its tokens.
//!
//! jsonwebtoken checks the tokens. The three requests are ours, because openidconnect would bring second copies of
//! rand, sha2 and thiserror, and an RSA of its own.

use std::time::{Duration, Instant};

use flux_operator_distribution::http;
use flux_operator_distribution::oci::Access;
use flux_operator_manifest::tree::{items, text};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, RequestBuilder};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;

use crate::config::OAuth2;

const MAX_REPLY: usize = 1 << 20;
const TIMEOUT: Duration = Duration::from_secs(10);
const REMEMBERED_FOR: Duration = Duration::from_mins(5);

/// The provider's discovery document, by the issuer that it is about. It is read when first needed, so a provider that
/// is down stops no start.
#[derive(Default)]
pub struct Discovery(Mutex<Option<(String, Value, Instant)>>);

pub struct Issuer<'a> {
    oauth2: &'a OAuth2,
    client: http::Client,
    pub document: Value,
}

/// What a code or a refresh token has bought.
pub struct Grant {
    pub claims: Value,
    pub refresh_token: Option<String>,
}

/// `is_final` unless the provider could not be reached, so that trying again may help.
#[derive(Clone)]
pub struct Failure {
    pub message: String,
    pub is_final: bool,
}

fn refused(message: impl ToString) -> Failure {
    Failure { message: message.to_string(), is_final: true }
}

fn unreachable(problem: impl std::fmt::Display) -> Failure {
    Failure { message: format!("The identity provider cannot be reached: {problem}"), is_final: false }
}

/// Of several audiences, `azp` names the one that the token was issued to.
fn is_for_another(claims: &Value, client_id: &str) -> bool {
    items(&claims["aud"]).len() > 1 && claims["azp"].as_str().is_some_and(|party| party != client_id)
}

impl<'a> Issuer<'a> {
    pub async fn find(oauth2: &'a OAuth2, discovery: &Discovery) -> Result<Self, Failure> {
        let mut issuer =
            Self { oauth2, client: Access::default().client().map_err(unreachable)?, document: Value::Null };
        let known = discovery
            .0
            .lock()
            .await
            .clone()
            .filter(|(url, _, at)| *url == oauth2.issuer_url && at.elapsed() < REMEMBERED_FOR);
        if let Some((_, document, _)) = known {
            return Ok(Self { document, ..issuer });
        }
        let url = oauth2.issuer_url.trim().trim_end_matches('/');
        issuer.document = issuer.get(&format!("{url}/.well-known/openid-configuration")).await?;
        if text(&issuer.document["issuer"]).trim_end_matches('/') != url {
            return Err(refused("The identity provider calls itself by another name than oauth2.issuerURL"));
        }
        *discovery.0.lock().await = Some((oauth2.issuer_url.clone(), issuer.document.clone(), Instant::now()));
        Ok(issuer)
    }

    async fn send(&self, request: RequestBuilder) -> Result<(u16, Value), Failure> {
        let response = self
            .client
            .send(request.header("accept", "application/json").timeout(TIMEOUT))
            .await
            .map_err(unreachable)?;
        let status = response.status().as_u16();
        Ok((
            status,
            serde_json::from_slice(&http::read(response, MAX_REPLY).await.map_err(unreachable)?).unwrap_or_default(),
        ))
    }

    async fn get(&self, url: &str) -> Result<Value, Failure> {
        match self.send(self.client.request(Method::GET, url)).await? {
            (200, document) if document.is_object() => Ok(document),
            (status, _) => Err(unreachable(format!("it answered {status}"))),
        }
    }

    /// Exchanges a code or a refresh token for an ID token, and checks that.
    pub async fn exchange(&self, form: &[(&str, &str)]) -> Result<Grant, Failure> {
        let (id, secret) = (&*self.oauth2.client_id, &*self.oauth2.client_secret);
        let post = || self.client.request(Method::POST, text(&self.document["token_endpoint"]));
        const ESCAPED: &percent_encoding::AsciiSet =
            &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
        let in_header =
            post().basic_auth(utf8_percent_encode(id, ESCAPED), Some(utf8_percent_encode(secret, ESCAPED))).form(form);
        let (mut status, mut reply) = self.send(in_header).await?;
        // A client is registered for one of the two ways of showing its secret, and discovery does not say which.
        if matches!(status, 400 | 401) && reply["error"] != "invalid_grant" {
            (status, reply) =
                self.send(post().form(&[form, &[("client_id", id), ("client_secret", secret)]].concat())).await?;
        }
        match (status, reply["id_token"].as_str()) {
            (200, Some(token)) => Ok(Grant {
                claims: self.verify(token).await?,
                refresh_token: reply["refresh_token"].as_str().map(Into::into),
            }),
            (200, None) => Err(refused("The identity provider sent no ID token")),
            (429 | 500.., _) => Err(unreachable(format!("it answered {status}"))),
            _ => Err(refused(format!(
                "The identity provider refused: {}",
                flux_operator_manifest::text::truncate(text(&reply["error"]), 40)
            ))),
        }
    }

    /// The keys are read each time, which follows a rotation at once. That is one request for each login or refresh.
    async fn verify(&self, token: &str) -> Result<Value, Failure> {
        let header =
            jsonwebtoken::decode_header(token).map_err(|_| refused("The ID token is malformed, or is not signed"))?;
        if [Algorithm::HS256, Algorithm::HS384, Algorithm::HS512].contains(&header.alg) {
            return Err(refused("The ID token must be signed with a public key's algorithm"));
        }
        let mut rules = Validation::new(header.alg);
        rules.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        rules.set_audience(&[&self.oauth2.client_id]);
        rules.set_issuer(&[text(&self.document["issuer"])]);
        (rules.validate_nbf, rules.leeway) = (true, 30);
        let keys = self.get(text(&self.document["jwks_uri"])).await?;
        let fitting = items(&keys["keys"])
            .iter()
            .filter(|key| key["use"] != "enc" && header.kid.as_ref().is_none_or(|id| key["kid"] == **id));
        let mut problem = "no key of the provider has signed it".to_owned();
        for key in fitting.filter_map(|key| DecodingKey::from_jwk(&Jwk::deserialize(key).ok()?).ok()) {
            match jsonwebtoken::decode::<Value>(token, &key, &rules) {
                Ok(token) if is_for_another(&token.claims, &self.oauth2.client_id) => {
                    problem = "it was issued to another client".into()
                }
                Ok(token) => return Ok(token.claims),
                Err(error) => problem = error.to_string(),
            }
        }
        Err(refused(format!("The ID token is not valid: {problem}")))
    }
}
