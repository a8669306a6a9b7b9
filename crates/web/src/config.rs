//! The UI's configuration file. Nothing here does I/O.

mod login;

use std::time::Duration;

use flux_operator_api::{FieldError, duration};
use flux_operator_manifest::yaml::{self, Dialect};
use flux_operator_manifest::{text, tree};
use reqwest::Url;
use serde::Deserialize;

use self::login::web_url;
pub(crate) use self::login::{NAMELESS, OAuth2, User};

const VERBS: [&str; 6] = ["reconcile", "suspend", "resume", "download", "restart", "delete"];

/// The UI's configuration. The default has no login, and so allows no action.
#[derive(Default)]
pub struct Config {
    pub(crate) base_url: Option<Url>,
    pub(crate) is_insecure: bool,
    pub(crate) login: Option<Login>,
    pub(crate) session: Duration,
    pub(crate) is_fine_grained: bool,
    pub(crate) audit: Vec<String>,
}

pub(crate) enum Login {
    Anonymous(User),
    OAuth2(Box<OAuth2>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct File {
    api_version: String,
    kind: String,
    #[serde(default, rename = "metadata")]
    _metadata: serde::de::IgnoredAny,
    #[serde(default)]
    spec: Spec,
}

/// The fields that start with `_` are checked, and have no effect.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default, rename_all = "camelCase")]
struct Spec {
    #[serde(rename = "baseURL")]
    base_url: String,
    insecure: bool,
    authentication: Option<Authentication>,
    user_actions: UserActions,
    #[serde(rename = "search")]
    _search: Search,
    #[serde(rename = "metrics")]
    _metrics: Metrics,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default, rename_all = "camelCase")]
struct Authentication {
    #[serde(rename = "type")]
    kind: String,
    session_duration: Option<String>,
    #[serde(rename = "userCacheSize")]
    _user_cache_size: u32,
    anonymous: Option<User>,
    oauth2: Option<OAuth2>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct UserActions {
    access: String,
    audit: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Search {
    #[serde(rename = "cached")]
    _cached: bool,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Metrics {
    #[serde(rename = "disabled")]
    _disabled: bool,
    #[serde(rename = "scrapeInterval")]
    _scrape_interval: String,
}

impl Config {
    /// Reads a file of the kind Config. An unknown field is an error, and no error quotes a value.
    pub fn parse(bytes: &[u8]) -> Result<Self, FieldError> {
        let whole = |problem: &dyn std::fmt::Display| FieldError::new("the web configuration", problem);
        let documents = yaml::parse(&text::decode(bytes).map_err(|error| whole(&error))?, Dialect::Kubectl)
            .map_err(|error| whole(&error))?;
        let [mut document] = documents.try_into().map_err(|_| whole(&"it must be one YAML document"))?;
        // A login whose settings were lost must not turn into no login.
        let is_emptied = document["spec"].get("authentication").is_some_and(serde_json::Value::is_null);
        FieldError::unless(!is_emptied, "spec.authentication", "is empty; fill it in, or remove it")?;
        tree::drop_nulls(&mut document);
        let file: File = serde_path_to_error::deserialize(document)
            .map_err(|error| FieldError::new(error.path().to_string(), without_value(&error.inner().to_string())))?;
        FieldError::unless(
            file.api_version == "web.fluxcd.controlplane.io/v1",
            "apiVersion",
            "must be web.fluxcd.controlplane.io/v1",
        )?;
        FieldError::unless(file.kind == "Config", "kind", "must be Config")?;

        let Spec { base_url, insecure, authentication, user_actions: UserActions { access, audit }, .. } = file.spec;
        let base_url = (!base_url.is_empty()).then(|| web_url(&base_url, "spec.baseURL")).transpose()?;
        FieldError::unless(
            ["", "Impersonated", "FineGrained"].contains(&&*access),
            "spec.userActions.access",
            "must be Impersonated or FineGrained",
        )?;
        let is_listed = |(index, verb): (usize, &String)| VERBS.contains(&&**verb) && !audit[..index].contains(verb);
        let problem = format!("must be [\"*\"], or some of {} with no repeat", VERBS.join(", "));
        FieldError::unless(
            audit == ["*"] || audit.iter().enumerate().all(is_listed),
            "spec.userActions.audit",
            problem,
        )?;
        let session = authentication.as_ref().and_then(|given| given.session_duration.as_deref()).unwrap_or("168h");
        let session = duration::parse(session).ok().filter(|session| !session.is_zero());
        let session = session
            .ok_or_else(|| FieldError::new("spec.authentication.sessionDuration", "must be a duration such as 8h"))?;
        let login = authentication.map(|given| given.login(base_url.is_some())).transpose()?;
        Ok(Self { base_url, is_insecure: insecure, login, session, is_fine_grained: access == "FineGrained", audit })
    }

    /// The path under which the UI is served, such as `/gitops`. It is empty at the root.
    pub(crate) fn prefix(&self) -> &str {
        self.base_url.as_ref().map_or("", |url| url.path().trim_end_matches('/'))
    }
}

/// serde's own words for a wrong type quote the value, which may be the client's secret.
fn without_value(problem: &str) -> &str {
    match problem.rsplit_once(", expected ").map_or("", |(_, expected)| expected) {
        _ if problem.starts_with("unknown field") || problem.starts_with("missing field") => problem,
        "a string" => "must be text; put quotes around one that looks like a number or a boolean",
        "a boolean" => "must be true or false, with no quotes",
        "u32" => "must be a whole number, with no quotes",
        "a sequence" => "must be a list",
        _ => "must be a map",
    }
}

impl Authentication {
    fn login(self, has_base_url: bool) -> Result<Login, FieldError> {
        match (&*self.kind, self.anonymous, self.oauth2) {
            ("Anonymous", Some(user), None) => user
                .checked()
                .map(Login::Anonymous)
                .map_err(|problem| FieldError::new("spec.authentication.anonymous", problem)),
            ("OAuth2", None, Some(oauth2)) => {
                FieldError::unless(has_base_url, "spec.baseURL", "is required for OAuth2")?;
                oauth2.check().map(|()| Login::OAuth2(oauth2.into()))
            }
            _ => Err(FieldError::new(
                "spec.authentication",
                "needs type: Anonymous with anonymous, or type: OAuth2 with oauth2, and not both",
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(spec: &str) -> Result<Config, String> {
        let file = format!("apiVersion: web.fluxcd.controlplane.io/v1\nkind: Config\nspec: {spec}");
        Config::parse(file.as_bytes()).map_err(|error| error.to_string())
    }

    #[test]
    fn a_mistake_names_its_field_and_never_means_no_login() {
        let oidc = |rest: &str| {
            format!(
                "{{baseURL: 'https://a.test', authentication: {{type: OAuth2, oauth2: {{provider: OIDC, clientID: a, issuerURL: 'https://b.test', {rest}}}}}}}"
            )
        };
        assert!(
            parse(&oidc("clientSecret: s, impersonation: {groups: 'claims.roles.map(r, r.split(\":\")[0])'}")).is_ok()
        );
        for (spec, field) in [
            ("{authentication: }".into(), "spec.authentication"),
            ("{authentication: {}}".into(), "spec.authentication"),
            ("{authenticaton: {type: OAuth2}}".into(), "authenticaton"),
            ("{authentication: {type: Anonymous, anonymous: {username: ' '}}}".into(), "spec.authentication.anonymous"),
            ("{authentication: {type: Anonymous, anonymous: {groups: ['']}}}".into(), "spec.authentication.anonymous"),
            ("{baseURL: 'https://a.test//b.test'}".into(), "spec.baseURL"),
            ("{baseURL: 'https://:424242@a.test'}".into(), "spec.baseURL"),
            ("{baseURL: 'https://a.test/#/ui'}".into(), "spec.baseURL"),
            ("{userActions: {audit: ['*', suspend]}}".into(), "spec.userActions.audit"),
            (oidc("clientSecret: 424242"), "oauth2.clientSecret: must be text"),
            ("{insecure: '424242'}".into(), "spec.insecure: must be true or false"),
            ("{userActions: {audit: '424242'}}".into(), "spec.userActions.audit: must be a list"),
            (oidc("clientSecret: s, authURLParams: {nonce: a}"), "oauth2.authURLParams"),
            (oidc("clientSecret: s, validations: [{expression: '(', message: a}]"), "oauth2.validations[0].expression"),
        ] {
            let error = parse(&spec).err().expect(&spec);
            assert!(error.contains(field) && !error.contains("424242"), "{error}");
        }
    }
}
