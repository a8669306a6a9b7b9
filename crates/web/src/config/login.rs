//! The settings of a login, and the user that it gives. Nothing here does I/O.

use std::collections::BTreeMap;

use flux_operator_api::FieldError;
use flux_operator_cluster::Identity;
use reqwest::Url;
use serde::{Deserialize, Serialize};

/// The user that stands for a login with groups and no name. The API server takes no groups without one.
pub(crate) const NAMELESS: &str = "flux-operator:web:nameless";
/// The parameters that make a login safe, or tie it to this client.
const OWN_PARAMETERS: [&str; 7] =
    ["client_id", "redirect_uri", "response_type", "state", "nonce", "code_challenge", "code_challenge_method"];

/// Whom the API server is told that a visitor is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct User {
    pub username: String,
    pub groups: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default, rename_all = "camelCase")]
pub(crate) struct OAuth2 {
    provider: String,
    #[serde(rename = "clientID")]
    pub client_id: String,
    pub client_secret: String,
    #[serde(rename = "issuerURL")]
    pub issuer_url: String,
    pub scopes: Vec<String>,
    #[serde(rename = "authURLParams")]
    pub parameters: BTreeMap<String, String>,
    pub auto_login: bool,
    pub variables: Vec<Variable>,
    pub validations: Vec<Validation>,
    pub profile: Profile,
    pub impersonation: Impersonation,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Variable {
    pub name: String,
    pub expression: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Validation {
    pub expression: String,
    pub message: String,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Profile {
    pub name: String,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default, rename_all = "camelCase")]
pub(crate) struct Impersonation {
    pub username: String,
    pub groups: String,
    pub allow_system_names: bool,
}

pub(super) fn web_url(text: &str, field: &str) -> Result<Url, FieldError> {
    let is_plain = |url: &Url| {
        ["http", "https"].contains(&url.scheme())
            && url.username().is_empty()
            && url.password().is_none()
            && url.query().is_none()
            && url.fragment().is_none()
            && !url.path().starts_with("//")
            && !url.path().contains(';')
    };
    Url::parse(text.trim())
        .ok()
        .filter(is_plain)
        .ok_or_else(|| FieldError::new(field, "must be a URL such as https://flux.example.com"))
}

impl OAuth2 {
    /// Kubernetes gives some of the names that start with `system:` every right.
    pub fn admits(&self, user: &User) -> bool {
        self.impersonation.allow_system_names || !user.names().any(|name| name.starts_with("system:"))
    }

    pub(super) fn check(&self) -> Result<(), FieldError> {
        let field = |name: &str| format!("spec.authentication.oauth2.{name}");
        FieldError::unless(self.provider == "OIDC", &field("provider"), "must be OIDC")?;
        FieldError::unless(!self.client_id.is_empty(), &field("clientID"), "is required")?;
        FieldError::unless(!self.client_secret.is_empty(), &field("clientSecret"), "is required")?;
        web_url(&self.issuer_url, &field("issuerURL"))?;
        let is_free = self.parameters.keys().all(|name| !OWN_PARAMETERS.contains(&&**name));
        FieldError::unless(is_free, &field("authURLParams"), format!("cannot set {}", OWN_PARAMETERS.join(", ")))?;
        let variables = self
            .variables
            .iter()
            .enumerate()
            .map(|(index, one)| (format!("variables[{index}].expression"), &one.expression));
        let validations = self
            .validations
            .iter()
            .enumerate()
            .map(|(index, one)| (format!("validations[{index}].expression"), &one.expression));
        let optional = [
            ("profile.name", &self.profile.name),
            ("impersonation.username", &self.impersonation.username),
            ("impersonation.groups", &self.impersonation.groups),
        ];
        let optional = optional
            .into_iter()
            .filter(|(_, source)| !source.is_empty())
            .map(|(name, source)| (name.to_owned(), source));
        variables.chain(validations).chain(optional).try_for_each(|(name, source)| {
            flux_operator_expression::check(source).map_err(|problem| FieldError::new(field(&name), problem))
        })
    }
}

impl User {
    /// Trims the names, and refuses a user whom the API server would take for the operator itself.
    pub fn checked(self) -> Result<Self, &'static str> {
        let user = Self {
            username: self.username.trim().into(),
            groups: self.groups.iter().map(|group| group.trim().into()).collect(),
        };
        match () {
            () if user.username.is_empty() && user.groups.is_empty() => Err("there is neither a user name nor a group"),
            () if user.groups.iter().any(String::is_empty) => Err("a group's name is empty"),
            () if user.names().any(|name| name.contains(char::is_control)) => Err("a name holds a control character"),
            () if user.identity().is_err() => Err("a name has a character that cannot be sent to the API server"),
            () => Ok(user),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        [&self.username].into_iter().chain(&self.groups)
    }

    pub fn identity(&self) -> Result<Identity, flux_operator_cluster::Error> {
        let name = if self.username.is_empty() { NAMELESS } else { &self.username };
        Identity::new(name, &Vec::from_iter(self.groups.iter().map(String::as_str)))
    }
}
