//! The stand-in for how a GitHub App signs in. openssl checks the signatures.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::content::TOKEN;
use super::message::{Answer, Call};
use crate::process::{command, output, run};
use crate::{Value, json};

const ID: u32 = 42;

/// The app 42, which the organisation `team` has installed as 100, and the user `alice` as 200.
#[derive(Clone)]
pub struct App {
    folder: PathBuf,
}

impl App {
    /// Makes its key in a new folder, in the form in which GitHub hands keys out.
    pub fn new(folder: &Path) -> Self {
        std::fs::create_dir_all(folder).unwrap();
        run(command("openssl", folder).current_dir(folder).args(["genrsa", "-traditional", "-out", "key", "2048"]));
        Self { folder: folder.into() }
    }

    /// The keys of a Secret for the forge at `origin`, but for the one that names the installation.
    pub fn secret(&self, origin: &str) -> Value {
        let key = std::fs::read_to_string(self.folder.join("key")).unwrap();
        json!({"githubAppID": ID.to_string(), "githubAppPrivateKey": key, "githubAppBaseURL": format!("{origin}/api/v3")})
    }

    pub(super) fn answer(&self, call: &Call, path: &[&str]) -> Answer {
        if self.verify(call).is_none() {
            return Answer::json(401, &json!({"message": "A JSON web token could not be decoded"}));
        }
        match (call.method.as_str(), path) {
            ("GET", ["orgs", "team", "installation"]) => {
                Answer::json(200, &json!({"id": 100, "app_id": ID, "target_id": 1}))
            }
            ("GET", ["users", "alice", "installation"]) => {
                Answer::json(200, &json!({"id": 200, "app_id": ID, "target_id": 2}))
            }
            ("POST", ["app", "installations", id @ ("100" | "200"), "access_tokens"]) => {
                let expiry = jiff::Timestamp::from_second(call.at.as_second() + 3600).unwrap();
                Answer::json(201, &json!({"token": format!("{TOKEN}-of-{id}"), "expires_at": expiry}))
            }
            _ => Answer::json(404, &json!({"message": "Not Found"})),
        }
    }

    fn verify(&self, call: &Call) -> Option<()> {
        let (signed, signature) = call.header("authorization").strip_prefix("Bearer ")?.rsplit_once('.')?;
        let parse = |part| serde_json::from_slice::<Value>(&URL_SAFE_NO_PAD.decode(part).ok()?).ok();
        let (header, claims) = signed.split_once('.')?;
        let (header, claims, now) = (parse(header)?, parse(claims)?, call.at.as_second());
        let is_timely = claims["iat"].as_i64()? <= now && (now + 1..=now + 600).contains(&claims["exp"].as_i64()?);
        let is_ours = claims["iss"].to_string().trim_matches('"').parse() == Ok(ID);
        let file = tempfile::NamedTempFile::new_in(&self.folder).ok()?;
        std::fs::write(&file, URL_SAFE_NO_PAD.decode(signature).ok()?).ok()?;
        let mut openssl = command("openssl", &self.folder);
        openssl.current_dir(&self.folder).args(["dgst", "-sha256", "-prverify", "key", "-signature"]).arg(file.path());
        (header["alg"] == "RS256" && is_timely && is_ours && output(&mut openssl, signed).is_ok()).then_some(())
    }
}
