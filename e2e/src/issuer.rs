//! A stand-in for an OpenID Connect provider, which can misbehave. It asks nobody for a password.
//!
//! It checks the client's secret, the redirect address and PKCE, and takes each code and refresh token once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use aws_lc_rs::{digest, hmac, rand};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use reqwest::Url;

use crate::http::{Request, Server};
use crate::web::{Answer, Visitor};
use crate::{Value, json, merged};

pub const CLIENT_ID: &str = "flux-web";
pub const CLIENT_SECRET: &str = "stand-in-client-secret";
/// The UI's public address. Nothing is sent there: a visitor takes the path to the UI's real one.
pub const ORIGIN: &str = "https://flux.test";

#[derive(Clone, Copy, Debug, Default)]
pub enum Signing {
    #[default]
    Properly,
    /// With a key that is not published, under the ID of the one that is.
    WithAnotherKey,
    /// The algorithm `none`.
    NotAtAll,
    /// HS256, with the client's secret.
    Symmetrically,
}

type Fields = HashMap<String, String>;

pub struct State {
    /// It is merged over the usual claims of each token that is issued from now on.
    pub claims: Value,
    pub signing: Signing,
    /// Of an ID token, in seconds.
    pub lifetime: i64,
    /// It hangs up on every request.
    pub is_down: bool,
    pub refreshes: usize,
    /// Each code and token that it has handed out.
    pub issued: Vec<String>,
    /// The refresh tokens that it would take.
    pub refresh_tokens: Vec<String>,
    key: (String, EcdsaKeyPair),
    /// The query of the request that each code has answered.
    codes: HashMap<String, Fields>,
}

pub struct StandInIssuer {
    state: Arc<Mutex<State>>,
    server: Server,
}

fn new_key() -> (String, EcdsaKeyPair) {
    (fastrand::u64(..).to_string(), EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap())
}

fn fields(query: &str) -> Fields {
    Url::parse(&format!("{ORIGIN}/?{query}")).unwrap().query_pairs().into_owned().collect()
}

impl StandInIssuer {
    pub fn start() -> Self {
        let state = Arc::new(Mutex::new(State {
            claims: json!({}),
            signing: Signing::Properly,
            lifetime: 3600,
            is_down: false,
            refreshes: 0,
            issued: Vec::new(),
            refresh_tokens: Vec::new(),
            key: new_key(),
            codes: HashMap::new(),
        }));
        let shared = state.clone();
        let server = Server::start(move |request, reply| {
            let mut state = shared.lock().unwrap();
            let url = format!("http://{}", request.header("host"));
            let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
            let (status, body) = match path {
                _ if state.is_down => return Ok(()),
                "/authorize" => return reply.send(302, &[("location", &state.authorize(fields(query)))], ""),
                "/token" => {
                    state.grant(&request, &url).map_or((400, json!({"error": "invalid_grant"})), |grant| (200, grant))
                }
                "/keys" => (200, state.keys()),
                _ => (
                    200,
                    json!({
                        "issuer": url, "authorization_endpoint": format!("{url}/authorize"),
                        "token_endpoint": format!("{url}/token"), "jwks_uri": format!("{url}/keys"),
                    }),
                ),
            };
            reply.send(status, &[("content-type", "application/json")], &body.to_string())
        });
        Self { state, server }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn rotate_key(&self) {
        self.state().key = new_key();
    }

    /// The spec of a configuration that logs in here, with `changes` merged over it.
    pub fn spec(&self, changes: &Value) -> Value {
        let issuer = format!("http://{}", self.server.address);
        let oauth2 =
            json!({"provider": "OIDC", "clientID": CLIENT_ID, "clientSecret": CLIENT_SECRET, "issuerURL": issuer});
        merged(json!({"baseURL": ORIGIN, "authentication": {"type": "OAuth2", "oauth2": oauth2}}), changes)
    }

    /// Starts a login at the UI's path `start`, and gives the path that the provider sends the visitor back to.
    pub fn begin(&self, visitor: &Visitor, start: &str) -> String {
        let here = visitor.get(start).expect(303, "");
        assert!(here.header("location").starts_with(&format!("http://{}/", self.server.address)), "{here:?}");
        let there = visitor.client.get(here.header("location")).send().unwrap();
        there.headers()["location"].to_str().unwrap().strip_prefix(ORIGIN).unwrap().into()
    }

    /// The UI's answer to the end of a login with these claims.
    pub fn log_in(&self, visitor: &Visitor, claims: &Value) -> Answer {
        self.state().claims = claims.clone();
        visitor.get(&self.begin(visitor, "/oauth2/authorize"))
    }
}

impl State {
    fn issue(&mut self, secret: String) -> String {
        self.issued.push(secret.clone());
        secret
    }

    fn authorize(&mut self, query: Fields) -> String {
        let code = self.issue(format!("code-{}", fastrand::u64(..)));
        let back = format!("{}?code={code}&state={}", query["redirect_uri"], query["state"]);
        self.codes.insert(code, query);
        back
    }

    fn keys(&self) -> Value {
        let (x, y) = self.key.1.public_key().as_ref()[1..].split_at(32);
        let [x, y] = [x, y].map(|half| URL_SAFE_NO_PAD.encode(half));
        json!({"keys": [{"kty": "EC", "crv": "P-256", "use": "sig", "kid": self.key.0, "x": x, "y": y}]})
    }

    fn grant(&mut self, request: &Request, url: &str) -> Option<Value> {
        let credentials = format!("Basic {}", STANDARD.encode(format!("{CLIENT_ID}:{CLIENT_SECRET}")));
        let form = (request.header("authorization") == credentials)
            .then(|| fields(&String::from_utf8_lossy(&request.body)))?;
        let now = jiff::Timestamp::now().as_second();
        let mut claims =
            json!({"iss": url, "aud": CLIENT_ID, "sub": "someone", "iat": now, "exp": now + self.lifetime});
        if let Some(token) = form.get("refresh_token") {
            self.refresh_tokens.remove(self.refresh_tokens.iter().position(|own| own == token)?);
            self.refreshes += 1;
        } else {
            let asked = self.codes.remove(form.get("code")?)?;
            let challenge =
                URL_SAFE_NO_PAD.encode(digest::digest(&digest::SHA256, form.get("code_verifier")?.as_bytes()));
            let is_proper = *asked.get("code_challenge")? == challenge
                && asked.get("code_challenge_method")? == "S256"
                && asked.get("redirect_uri") == form.get("redirect_uri")
                && asked.get("scope")?.split(' ').any(|scope| scope == "openid");
            claims["nonce"] = is_proper.then(|| asked.get("nonce"))??.as_str().into();
        }
        let id_token = self.sign(&merged(claims, &self.claims));
        let refresh_token = self.issue(format!("refresh-{}", fastrand::u64(..)));
        self.refresh_tokens.push(refresh_token.clone());
        Some(
            json!({"id_token": self.issue(id_token), "refresh_token": refresh_token, "access_token": "unused", "token_type": "Bearer"}),
        )
    }

    fn sign(&self, claims: &Value) -> String {
        let algorithm = match self.signing {
            Signing::Properly | Signing::WithAnotherKey => "ES256",
            Signing::NotAtAll => "none",
            Signing::Symmetrically => "HS256",
        };
        let header = json!({"alg": algorithm, "kid": self.key.0});
        let signed = [&header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let with = |key: &EcdsaKeyPair| {
            URL_SAFE_NO_PAD.encode(key.sign(&rand::SystemRandom::new(), signed.as_bytes()).unwrap())
        };
        let signature = match self.signing {
            Signing::Properly => with(&self.key.1),
            Signing::WithAnotherKey => with(&new_key().1),
            Signing::NotAtAll => String::new(),
            Signing::Symmetrically => URL_SAFE_NO_PAD
                .encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, CLIENT_SECRET.as_bytes()), signed.as_bytes())),
        };
        format!("{signed}.{signature}")
    }
}
