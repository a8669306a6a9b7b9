//! The code flow with PKCE, and the session that it ends in.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use aws_lc_rs::digest;
use axum::http::HeaderMap;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use flux_operator_manifest::text::truncate;
use flux_operator_manifest::tree::text;
use jiff::Timestamp;
use reqwest::Url;
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, OnceCell};

use super::claims;
use super::cookies::Jar;
use super::issuer::{Discovery, Failure, Grant, Issuer};
use crate::config::User;
use crate::refusal::Refusal;

pub const SESSION: &str = "flux-session";
const PENDING: &str = "flux-login";
const TIME_TO_LOG_IN: i64 = 600;
const DEFAULT_SCOPES: [&str; 5] = ["openid", "offline_access", "profile", "email", "groups"];
/// Requests that were sent with the old cookie still arrive for this long.
const REFRESH_OVERLAP: Duration = Duration::from_secs(20);

#[derive(Clone, Serialize, Deserialize)]
pub struct Session {
    pub user: User,
    pub shown_name: String,
    subject: String,
    began: i64,
    /// When the ID token expires.
    expires: i64,
    refresh_token: Option<String>,
}

/// A login that has been sent to the provider.
#[derive(Serialize, Deserialize)]
struct Pending {
    state: String,
    nonce: String,
    verifier: String,
    path: String,
    began: i64,
}

type Refresh = Arc<OnceCell<Result<Session, Failure>>>;

#[derive(Default)]
pub struct Logins {
    discovery: Discovery,
    /// By refresh token. A provider may take a second use of one for theft.
    refreshes: Mutex<HashMap<String, (Refresh, Instant)>>,
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        if failure.is_final {
            Self::login_failed(failure.message)
        } else {
            Self::unavailable(failure.message + ". Try again in a moment.")
        }
    }
}

impl Session {
    /// When it must be checked again.
    pub fn ends(&self, length: Duration) -> i64 {
        self.expires.min(self.began.saturating_add_unsigned(length.as_secs()))
    }
}

impl Logins {
    /// The provider's page, and the cookie that ties the login to this browser.
    pub async fn begin(&self, jar: &Jar<'_>, path: &str) -> Result<(String, HeaderMap), Refusal> {
        let (oauth2, issuer) = (jar.oauth2, Issuer::find(jar.oauth2, &self.discovery).await?);
        let pending = Pending {
            state: random()?,
            nonce: random()?,
            verifier: random()?,
            path: own_path(path, jar.config.prefix()),
            began: now(),
        };
        let mut scopes = if oauth2.scopes.is_empty() {
            DEFAULT_SCOPES.to_vec()
        } else {
            oauth2.scopes.iter().map(String::as_str).collect()
        };
        if !scopes.contains(&"openid") {
            scopes.insert(0, "openid");
        }
        let url = Url::parse(text(&issuer.document["authorization_endpoint"]))
            .ok()
            .filter(|url| url.scheme().starts_with("http"));
        let mut url = url.ok_or_else(|| Refusal::unavailable("The identity provider names no page to log in at."))?;
        url.query_pairs_mut().extend_pairs(&oauth2.parameters).extend_pairs([
            ("response_type", "code"),
            ("client_id", &oauth2.client_id),
            ("redirect_uri", &callback(jar)),
            ("scope", &scopes.join(" ")),
            ("state", &pending.state),
            ("nonce", &pending.nonce),
            ("code_challenge", &URL_SAFE_NO_PAD.encode(digest::digest(&digest::SHA256, pending.verifier.as_bytes()))),
            ("code_challenge_method", "S256"),
        ]);
        Ok((url.into(), jar.seal(PENDING, &pending, TIME_TO_LOG_IN).unwrap_or_default()))
    }

    /// The page to go on to, and the session's cookies.
    pub async fn finish(&self, jar: &Jar<'_>, query: &HashMap<String, String>) -> Result<(String, HeaderMap), Refusal> {
        let pending = jar
            .open::<Pending>(PENDING)
            .filter(|pending| Some(&pending.state) == query.get("state") && now() - pending.began < TIME_TO_LOG_IN);
        let lost = "This login was not started in this browser, or took too long. Over plain HTTP, the configuration needs insecure: true.";
        let pending = pending.ok_or_else(|| Refusal::login_failed(lost))?;
        let refused = || {
            Refusal::login_failed(format!(
                "The identity provider refused: {}",
                truncate(query.get("error").map_or("", String::as_str), 60)
            ))
        };
        let (code, callback) = (query.get("code").ok_or_else(refused)?, callback(jar));
        let form = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &callback),
            ("code_verifier", &pending.verifier),
        ];
        let grant = Issuer::find(jar.oauth2, &self.discovery).await?.exchange(&form).await?;
        if grant.claims["nonce"] != *pending.nonce {
            return Err(Refusal::login_failed("The ID token belongs to another login."));
        }
        let mut cookies = store(jar, &session(jar, grant, now())?)?;
        jar.clear(PENDING).iter().for_each(|(name, value)| _ = cookies.append(name, value.clone()));
        Ok((pending.path, cookies))
    }

    /// The request's session, with new cookies if it had to be refreshed. `None` if the visitor must log in.
    pub async fn resume(&self, jar: &Jar<'_>) -> Result<Option<(Session, HeaderMap)>, Refusal> {
        let is_alive = |session: &Session| now() < session.began.saturating_add_unsigned(jar.config.session.as_secs());
        // Whoever knows the client's secret can seal a cookie, and must not become system:masters by it.
        let is_admitted = |session: &Session| jar.oauth2.admits(&session.user);
        let Some(old) = jar.open::<Session>(SESSION).filter(is_alive).filter(is_admitted) else { return Ok(None) };
        if now() < old.expires {
            return Ok(Some((old, HeaderMap::new())));
        }
        let Some(token) = &old.refresh_token else { return Ok(None) };
        let shared = {
            let mut refreshes = self.refreshes.lock().await;
            let is_useful = |refresh: &Refresh| {
                refresh.get().is_none_or(|result| result.as_ref().is_ok_and(|session| now() < session.expires))
            };
            refreshes.retain(|_, (refresh, at)| at.elapsed() < REFRESH_OVERLAP && is_useful(refresh));
            refreshes.entry(token.clone()).or_insert_with(|| (Refresh::default(), Instant::now())).0.clone()
        };
        let refresh = async || {
            let issuer = Issuer::find(jar.oauth2, &self.discovery).await?;
            let mut grant = issuer.exchange(&[("grant_type", "refresh_token"), ("refresh_token", token)]).await?;
            grant.refresh_token.get_or_insert_with(|| token.clone());
            let new = session(jar, grant, old.began)?;
            if new.subject == old.subject { Ok(new) } else { Err(Failure { message: String::new(), is_final: true }) }
        };
        match shared.get_or_init(refresh).await.clone() {
            Ok(session) => Ok(Some((session.clone(), store(jar, &session)?))),
            Err(failure) if failure.is_final => Ok(None),
            Err(failure) => Err(failure.into()),
        }
    }
}

fn session(jar: &Jar<'_>, Grant { claims, refresh_token }: Grant, began: i64) -> Result<Session, Failure> {
    let (subject, expires) = (text(&claims["sub"]).into(), claims["exp"].as_f64().unwrap_or_default() as i64);
    // The check of a token allows for clocks that differ. Its session must outlast the redirect that follows.
    let expires = expires.max(now() + 2);
    let (user, shown_name) = claims::user(jar.oauth2, claims).map_err(|message| Failure { message, is_final: true })?;
    Ok(Session { user, shown_name: truncate(&shown_name, 100), subject, began, expires, refresh_token })
}

fn store(jar: &Jar<'_>, session: &Session) -> Result<HeaderMap, Refusal> {
    let left = session.began.saturating_add_unsigned(jar.config.session.as_secs()) - now();
    let advice = "Your groups do not fit into a browser's cookies. An administrator can keep only those that matter with oauth2.impersonation.groups.";
    jar.seal(SESSION, session, left).ok_or_else(|| Refusal::login_failed(advice))
}

fn callback(jar: &Jar<'_>) -> String {
    format!("{}/oauth2/callback", jar.config.base_url.as_ref().map_or("", |url| url.as_str().trim_end_matches('/')))
}

/// The path, if no browser could take it for another site or for one outside the UI. Otherwise the home page.
pub fn own_path(path: &str, prefix: &str) -> String {
    let is_plain = path.len() < 2000 && path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    let route = path.split('?').next().unwrap_or_default().to_lowercase().replace("%2e", ".");
    let is_own = path.strip_prefix(prefix).is_some_and(|rest| rest.starts_with('/') && !rest.starts_with("/oauth2/"));
    if is_plain && is_own && !route.contains("//") && !route.contains("/.") {
        path.into()
    } else {
        format!("{prefix}/")
    }
}

fn random() -> Result<String, Refusal> {
    let mut bytes = [0; 32];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| Refusal::unavailable("The server has no source of randomness."))?;
    Ok(URL_SAFE_NO_PAD.encode(bytes))
}

fn now() -> i64 {
    Timestamp::now().as_second()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_login_leads_only_to_our_own_pages() {
        assert_eq!(super::own_path("/ui/resources?name=a*", "/ui"), "/ui/resources?name=a*");
        for path in [
            "//a.test",
            "/\\a.test",
            "/\t/a.test",
            "https://a.test",
            "/.//a.test",
            "/%2E%2e/a",
            "",
            "/oauth2/authorize",
        ] {
            assert_eq!(super::own_path(path, ""), "/", "{path}");
        }
        assert_eq!(super::own_path("/uiother", "/ui"), "/ui/");
    }
}
