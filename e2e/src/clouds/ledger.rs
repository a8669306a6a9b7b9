//! The tokens that the stand-ins have given out, and the check of those that Kubernetes has.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::Timestamp;

use crate::api::Api;
use crate::{json, text};

/// Whether a text has a secret in it. Each is a JWT, or has the word `s3cr3t`.
pub fn has_secret(text: &str) -> bool {
    text.contains("s3cr3t") || text.contains("eyJhbGci")
}

#[derive(Clone, Default)]
pub struct Caller {
    pub who: String,
    pub role: String,
}

impl Caller {
    pub fn new(who: &str, role: &str) -> Self {
        Self { who: who.into(), role: role.into() }
    }
}

pub struct Ledger {
    api: Api,
    /// In seconds.
    pub lifetime: AtomicI64,
    /// Each token's audience, holder and end.
    tokens: Mutex<HashMap<String, (String, Caller, Timestamp)>>,
}

impl Ledger {
    pub fn new(api: Api) -> Self {
        Self { api, lifetime: AtomicI64::new(3600), tokens: Mutex::default() }
    }

    pub fn lifetime(&self) -> i64 {
        self.lifetime.load(SeqCst)
    }

    pub fn expiry(&self) -> Timestamp {
        Timestamp::from_second(Timestamp::now().as_second() + self.lifetime()).unwrap()
    }

    /// An opaque token, with the characters that a form must escape.
    pub fn issue(&self, audience: &str, caller: &Caller) -> String {
        self.keep(format!("s3cr3t+{:x}/==", fastrand::u64(..)), audience, caller)
    }

    pub fn issue_jwt(&self, audience: &str, caller: &Caller) -> String {
        let claims = json!({"aud": audience, "exp": self.expiry().as_second(), "jti": fastrand::u64(..).to_string()});
        let [header, claims] = [json!({"alg": "RS256"}), claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string()));
        self.keep(format!("{header}.{claims}.s3cr3tAA"), audience, caller)
    }

    fn keep(&self, token: String, audience: &str, caller: &Caller) -> String {
        self.tokens.lock().unwrap().insert(token.clone(), (audience.into(), caller.clone(), self.expiry()));
        token
    }

    pub fn holder(&self, token: &str, audience: &str) -> Result<Caller, String> {
        match self.tokens.lock().unwrap().get(token) {
            None => Err(format!("nobody was given the token {token:?}")),
            Some((given, ..)) if given != audience => Err(format!("the token is for {given}, not {audience}")),
            Some((.., end)) if *end < Timestamp::now() => Err("the token has expired".into()),
            Some((_, caller, _)) => Ok(caller.clone()),
        }
    }

    /// Asks the API server whose token this is, and gives `<namespace>/<name>`. It must have this audience alone.
    pub fn account(&self, token: &str, audience: &str) -> Result<String, String> {
        let spec = json!({"token": token, "audiences": [audience]});
        let path = "/apis/authentication.k8s.io/v1/tokenreviews";
        let review = self.api.send(reqwest::Method::POST, path, "application/json", &json!({"spec": spec}));
        let status = &review.map_err(|(_, message)| message)?["status"];
        let name = text(&status["user"]["username"]).strip_prefix("system:serviceaccount:");
        let name = name.ok_or_else(|| format!("not an account's token for {audience}: {}", status["error"]))?;
        match &jwt_part(token, 1)?["aud"] {
            audiences if *audiences == json!([audience]) => Ok(name.replace(':', "/")),
            audiences => Err(format!("the token is good for more than {audience}: {audiences}")),
        }
    }
}

pub fn jwt_part(token: &str, index: usize) -> Result<crate::Value, String> {
    let part = token.split('.').nth(index).and_then(|part| URL_SAFE_NO_PAD.decode(part).ok());
    part.and_then(|part| serde_json::from_slice(&part).ok()).ok_or("not a JWT".into())
}
