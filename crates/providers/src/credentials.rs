//! What a provider signs in with.

use std::collections::BTreeMap;
use std::sync::Arc;

use flux_operator_distribution::oci::Access;
use flux_operator_manifest::{digest, text};
use futures::future::BoxFuture;

use crate::Error;

/// The keys and the decoded values of a Secret.
pub type SecretData = BTreeMap<String, Vec<u8>>;

/// What a provider signs in with. The default is anonymous.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Credentials {
    /// The data of `spec.secretRef`.
    pub secret: Option<SecretData>,
    /// The data of `spec.certSecretRef`.
    pub certificates: Option<SecretData>,
    /// The data of a ServiceAccount's `imagePullSecrets`.
    pub pull_secrets: Vec<SecretData>,
    /// Whose cloud identity is used.
    pub identity: Option<Identity>,
}

/// Whose cloud identity is used.
#[derive(Clone)]
#[non_exhaustive]
pub enum Identity {
    /// The identity of this process, which the cloud's usual variables and metadata service give.
    Pod,
    /// The identity that a ServiceAccount's annotations name.
    Account(Account),
}

type Issuer = dyn Fn(String) -> BoxFuture<'static, Result<String, String>> + Send + Sync;

/// A ServiceAccount whose tokens a cloud takes in exchange for its own.
#[derive(Clone)]
pub struct Account {
    pub(crate) namespace: String,
    pub(crate) name: String,
    annotations: BTreeMap<String, String>,
    issue: Arc<Issuer>,
}

impl Account {
    /// `issue` makes a token of the account for an audience.
    pub fn new(
        namespace: &str,
        name: &str,
        annotations: BTreeMap<String, String>,
        issue: impl Fn(String) -> BoxFuture<'static, Result<String, String>> + Send + Sync + 'static,
    ) -> Self {
        Self { namespace: namespace.into(), name: name.into(), annotations, issue: Arc::new(issue) }
    }

    pub(crate) async fn token(&self, audience: &str) -> Result<String, Error> {
        (self.issue)(audience.into()).await.map_err(|problem| self.refuse(format!("cannot get its token: {problem}")))
    }

    /// An annotation that goes into URLs, and so may hold only letters, digits and these signs.
    pub(crate) fn annotation(&self, key: &str, signs: &str) -> Result<Option<&str>, Error> {
        let value = self.annotations.get(key).map(|value| value.trim()).filter(|value| !value.is_empty());
        let is_plain = |value: &str| {
            !value.contains("..") && value.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
        };
        match value {
            Some(value) if !is_plain(value) => Err(self.refuse(format!("its annotation {key} is malformed"))),
            value => Ok(value),
        }
    }

    pub(crate) fn required(&self, key: &str, signs: &str) -> Result<&str, Error> {
        self.annotation(key, signs)?.ok_or_else(|| self.refuse(format!("it needs the annotation {key}")))
    }

    fn refuse(&self, problem: String) -> Error {
        Error::Failed(format!("ServiceAccount {}: {problem}", self.name))
    }
}

impl Identity {
    /// A text that differs whenever the identity could.
    pub(crate) fn key(&self) -> String {
        match self {
            Self::Pod => "pod".into(),
            Self::Account(account) => format!("{}/{} {:?}", account.namespace, account.name, account.annotations),
        }
    }
}

impl Credentials {
    /// Equal for two providers only if a service cannot tell them apart.
    pub(crate) fn fingerprint(&self) -> String {
        let identity = self.identity.as_ref().map(Identity::key);
        digest::sha256(format!("{:?}", (&self.secret, &self.certificates, &self.pull_secrets, identity)))
    }

    /// A key of `spec.secretRef`, without the white space that editors and `echo` leave around it.
    pub(crate) fn value(&self, key: &str) -> Option<String> {
        let value = text::decode(self.secret.as_ref()?.get(key)?).ok()?;
        Some(value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    pub(crate) fn required(&self, key: &str) -> Result<String, Error> {
        self.value(key).ok_or_else(|| Error::Failed(format!("spec.secretRef: the Secret needs the key {key}")))
    }

    /// The token for a forge, or `None` if there is no Secret.
    pub(crate) fn password(&self) -> Result<Option<String>, Error> {
        self.secret.as_ref().map(|_| self.required("password")).transpose()
    }

    /// Adds the authority and the client's certificate of `spec.certSecretRef`.
    pub(crate) fn configure_tls(&self, access: &mut Access) -> Result<(), Error> {
        let Some(data) = &self.certificates else { return Ok(()) };
        let [authority, certificate, key] = ["ca.crt", "tls.crt", "tls.key"].map(|key| data.get(key));
        let mut configure = || {
            match (certificate, key) {
                (Some(certificate), Some(key)) => access.identify(certificate, key)?,
                (None, None) if authority.is_some() => {}
                _ => return Err(Error::failed("the Secret needs ca.crt, or both tls.crt and tls.key")),
            }
            Ok(authority.map_or(Ok(()), |authority| access.trust(authority))?)
        };
        configure().map_err(|error| error.within("spec.certSecretRef"))
    }
}
