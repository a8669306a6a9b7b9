//! Signing in to a registry, and reading from it.
//!
//! oci-client makes the uploads. For reading it lacks too much: a limit on the size of an answer, retries, a challenge at
//! the repository or with its own scope, `Link` headers, and TLS settings of the caller's.

use std::time::Duration;

use flux_operator_manifest::digest::sha256;
use flux_operator_manifest::tree::items;
use oci_client::Reference;
use oci_client::manifest::{
    IMAGE_MANIFEST_LIST_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE,
};
use oci_client::secrets::RegistryAuth;
use reqwest::header::{ACCEPT, LINK, RETRY_AFTER, WWW_AUTHENTICATE};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use serde_json::Value;

use super::headers::{self, Challenge};
use super::{Access, Credentials};
use crate::error::{Error, registry_error};

/// The OCI distribution specification's limit for a manifest.
const MAX_DOCUMENT: usize = 4 << 20;
const MAX_TAG_PAGES: usize = 500;
const MANIFEST_TYPES: [&str; 4] =
    [OCI_IMAGE_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE, IMAGE_MANIFEST_LIST_MEDIA_TYPE];
/// The pause before each further try of a request, which are crane's too.
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(3)];
/// A registry that asks for a longer pause is not waited for.
const LONGEST_PAUSE: Duration = Duration::from_secs(20);

pub(super) struct Session<'a> {
    reference: &'a Reference,
    access: &'a Access,
    actions: &'static str,
    http: reqwest::Client,
    is_plain: bool,
    auth: RegistryAuth,
}

impl<'a> Session<'a> {
    pub async fn open(reference: &'a Reference, access: &'a Access) -> Result<Self, Error> {
        Self::open_for(reference, access, "pull").await
    }

    pub async fn open_to_push(reference: &'a Reference, access: &'a Access) -> Result<Self, Error> {
        Self::open_for(reference, access, "pull,push").await
    }

    async fn open_for(reference: &'a Reference, access: &'a Access, actions: &'static str) -> Result<Self, Error> {
        let http = access.http_client()?;
        let mut session =
            Self { reference, access, actions, http, is_plain: access.insecure, auth: RegistryAuth::Anonymous };
        let greeting = match session.request(Method::GET, session.url("")?).send().await {
            Ok(greeting) => greeting,
            // Like Docker and Flux, take a registry on this machine to be safe without TLS.
            Err(error) if is_localhost(reference.registry()) && !session.is_plain => {
                session.is_plain = true;
                let plain = session.request(Method::GET, session.url("")?).send().await.ok();
                plain
                    .filter(|greeting| greeting.status() != StatusCode::BAD_REQUEST)
                    .ok_or_else(|| registry_error(error))?
            }
            Err(error) => return Err(registry_error(error)),
        };
        if greeting.status() == StatusCode::UNAUTHORIZED {
            session.sign_in(&greeting).await?;
        }
        Ok(session)
    }

    /// An oci-client that is signed in as this session is.
    pub async fn client(&self) -> Result<oci_client::Client, Error> {
        let client = self.access.oci_client(self.is_plain)?;
        client.store_auth_if_needed(self.reference.resolve_registry(), &self.auth).await;
        Ok(client)
    }

    /// What the registry says that a manifest's digest is. Asking does not count as a pull. A proxy cache does not
    /// know until the manifest has been pulled through it.
    pub async fn claimed_digest(&mut self, name: &str) -> Result<Option<String>, Error> {
        let response = self.try_send(Method::HEAD, self.in_repository(&format!("manifests/{name}"))?).await?;
        Ok(header(&response, "docker-content-digest").filter(|_| response.status().is_success()).map(str::to_owned))
    }

    /// A manifest by tag or digest, and the digest of its bytes.
    pub async fn manifest(&mut self, name: &str) -> Result<(Vec<u8>, String), Error> {
        let response = self.send(Method::GET, &format!("manifests/{name}")).await?;
        let claimed = header(&response, "docker-content-digest").filter(|claimed| claimed.starts_with("sha256:"));
        let expected = Some(name).filter(|name| name.contains(':')).or(claimed).map(str::to_owned);
        let bytes = read_document(response).await?;
        let digest = sha256(&bytes);
        match expected.filter(|expected| *expected != digest) {
            Some(expected) => Err(Error::Content(format!("its manifest has the digest {digest}, not {expected}"))),
            None => Ok((bytes, digest)),
        }
    }

    /// Starts the download of a blob.
    pub async fn blob(&mut self, digest: &str) -> Result<Response, Error> {
        self.send(Method::GET, &digest_path("blobs", digest)?).await
    }

    /// Fails if the registry would refuse the blob.
    pub async fn check_blob(&mut self, digest: &str) -> Result<(), Error> {
        self.send(Method::HEAD, &digest_path("blobs", digest)?).await.map(drop)
    }

    /// Reads a small document from the repository's `blobs` or `manifests`, and checks it against its digest.
    pub async fn by_digest(&mut self, section: &str, digest: &str) -> Result<Vec<u8>, Error> {
        let bytes = read_document(self.send(Method::GET, &digest_path(section, digest)?).await?).await?;
        if sha256(&bytes) == digest {
            Ok(bytes)
        } else {
            Err(Error::Content(format!("what the registry sent for {digest} has another digest")))
        }
    }

    /// Like [`Self::by_digest`], but parses the document. Returns null if it is not JSON.
    pub async fn json_by_digest(&mut self, section: &str, digest: &str) -> Result<Value, Error> {
        Ok(serde_json::from_slice(&self.by_digest(section, digest).await?).unwrap_or_default())
    }

    /// Reads a JSON document. Returns null if the registry does not have it, or does not know the path.
    pub async fn optional_json(&mut self, path: &str) -> Result<Value, Error> {
        let response = self.try_send(Method::GET, self.in_repository(path)?).await?;
        if matches!(response.status().as_u16(), 400 | 404 | 405 | 406) {
            Ok(Value::Null)
        } else {
            read_json(self.accept(response)?).await
        }
    }

    /// The repository's tags that start with `v`. A list that cannot be read to its end is an error.
    pub async fn tags(&mut self) -> Result<Vec<String>, Error> {
        let (mut tags, mut url) = (Vec::new(), self.in_repository("tags/list?n=1000")?);
        for _ in 0..MAX_TAG_PAGES {
            let response = self.try_send(Method::GET, url).await?;
            let link = header(&response, LINK.as_str()).filter(|link| link.contains("next"));
            let next = link.map(|link| headers::next_page(link, response.url()));
            let page = read_json(self.accept(response)?).await?;
            // Only versions are of use, and the rest can be very many.
            tags.extend(
                items(&page["tags"])
                    .iter()
                    .filter_map(Value::as_str)
                    .filter(|tag| tag.starts_with('v'))
                    .map(str::to_owned),
            );
            let Some(next) = next else { return Ok(tags) };
            url = next.ok_or_else(|| Error::Registry("the next page of its tags is on another server".into()))?;
        }
        Err(Error::Registry(format!("its tags are past the limit of {MAX_TAG_PAGES} pages")))
    }

    fn url(&self, path: &str) -> Result<Url, Error> {
        let scheme = if self.is_plain { "http" } else { "https" };
        Url::parse(&format!("{scheme}://{}/v2/{path}", self.reference.resolve_registry())).map_err(registry_error)
    }

    fn in_repository(&self, path: &str) -> Result<Url, Error> {
        self.url(&format!("{}/{path}", self.reference.repository()))
    }

    fn request(&self, method: Method, url: Url) -> RequestBuilder {
        let request = self.http.request(method, url).header(ACCEPT, MANIFEST_TYPES.join(", "));
        match &self.auth {
            RegistryAuth::Basic(username, password) => request.basic_auth(username, Some(password)),
            RegistryAuth::Bearer(token) => request.bearer_auth(token),
            RegistryAuth::Anonymous => request,
        }
    }

    async fn send(&mut self, method: Method, path: &str) -> Result<Response, Error> {
        let response = self.try_send(method, self.in_repository(path)?).await?;
        self.accept(response)
    }

    async fn try_send(&mut self, method: Method, url: Url) -> Result<Response, Error> {
        let response = retrying(|| self.request(method.clone(), url.clone())).await?;
        // Some registries ask for credentials or a scope only at a repository, and a token can expire. A refusal from
        // where a redirect has led is not the registry's, and gets no credentials.
        if response.status() != StatusCode::UNAUTHORIZED || response.url().origin() != url.origin() {
            return Ok(response);
        }
        self.sign_in(&response).await?;
        retrying(|| self.request(method.clone(), url.clone())).await
    }

    async fn sign_in(&mut self, refusal: &Response) -> Result<(), Error> {
        let all = refusal.headers().get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
        self.auth = match (headers::challenge(all), &self.access.credentials) {
            (_, Some(Credentials::Token(token))) => RegistryAuth::Bearer(token.clone()),
            (Challenge::Bearer { realm, service, scopes }, _) => {
                RegistryAuth::Bearer(self.fetch_token(&realm, service.as_deref(), scopes).await?)
            }
            (Challenge::Basic, Some(Credentials::Password { username, password })) => {
                RegistryAuth::Basic(username.clone(), password.clone())
            }
            (Challenge::Basic, _) => RegistryAuth::Anonymous,
        };
        Ok(())
    }

    /// The challenge's own scopes come first, because some token services read only one.
    async fn fetch_token(&self, realm: &str, service: Option<&str>, mut scopes: Vec<String>) -> Result<String, Error> {
        if !self.is_plain && !realm.starts_with("https://") {
            return Err(Error::Registry("the registry asks for credentials over plain HTTP".into()));
        }
        let scope = format!("repository:{}:{}", self.reference.repository(), self.actions);
        if !scopes.contains(&scope) {
            scopes.push(scope);
        }
        let service = service.map(|service| ("service", service));
        let query = Vec::from_iter(scopes.iter().map(|scope| ("scope", scope.as_str())).chain(service));
        let request = || match &self.access.credentials {
            Some(Credentials::Password { username, password }) => {
                self.http.get(realm).query(&query).basic_auth(username, Some(password))
            }
            Some(Credentials::Identity(token)) => {
                let scopes = scopes.join(" ");
                let grant = [
                    ("scope", &*scopes),
                    ("grant_type", "refresh_token"),
                    ("client_id", "flux-operator"),
                    ("refresh_token", token),
                ];
                self.http.post(realm).form(&Vec::from_iter(grant.into_iter().chain(service)))
            }
            _ => self.http.get(realm).query(&query),
        };
        let answer = read_json(self.accept(retrying(request).await?)?).await?;
        let token = answer["token"].as_str().filter(|token| !token.is_empty()).or(answer["access_token"].as_str());
        token.map(str::to_owned).ok_or_else(|| Error::Registry("the registry's token service sent no token".into()))
    }

    /// The body of a refusal is not read: it may repeat the credentials.
    fn accept(&self, response: Response) -> Result<Response, Error> {
        let hint = match response.status().as_u16() {
            200..300 => return Ok(response),
            401 | 403 if self.access.credentials.is_some() => "; it refuses the credentials",
            401 | 403 => "; it needs credentials, or the repository does not exist",
            404 => "; check the repository and the tag",
            _ => "",
        };
        Err(Error::Registry(format!("the registry answered {}{hint}", response.status())))
    }
}

/// Sends a request, and again after an answer that may pass or a connection that broke.
async fn retrying(request: impl Fn() -> RequestBuilder) -> Result<Response, Error> {
    let mut pauses = PAUSES.into_iter();
    loop {
        let result = request().send().await;
        let (may_pass, asked) = match &result {
            Ok(response) => (
                matches!(response.status().as_u16(), 408 | 429 | 499 | 500 | 502..=504 | 522),
                header(response, RETRY_AFTER.as_str())
                    .and_then(|pause| headers::retry_after(pause, jiff::Timestamp::now())),
            ),
            Err(error) => (error.is_request() && !error.is_connect(), None),
        };
        match (pauses.next(), asked) {
            _ if !may_pass => return result.map_err(registry_error),
            (pause, Some(asked)) if pause.is_none() || asked > LONGEST_PAUSE => return Err(Error::Throttled(asked)),
            (Some(pause), asked) => tokio::time::sleep(pause.max(asked.unwrap_or_default())).await,
            (None, _) => return result.map_err(registry_error),
        }
    }
}

/// A digest comes from the registry, and must not steer the URL.
fn digest_path(section: &str, digest: &str) -> Result<String, Error> {
    match digest.chars().all(|c| c.is_ascii_alphanumeric() || c == ':') {
        true => Ok(format!("{section}/{digest}")),
        false => Err(Error::Content("it names a malformed digest".into())),
    }
}

async fn read_document(mut response: Response) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(registry_error)? {
        if bytes.len() + chunk.len() > MAX_DOCUMENT {
            return Err(Error::Registry(format!(
                "the registry's answer is larger than the limit of {} MiB",
                MAX_DOCUMENT >> 20
            )));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

async fn read_json(response: Response) -> Result<Value, Error> {
    serde_json::from_slice(&read_document(response).await?)
        .map_err(|_| Error::Registry("the registry's answer is not JSON".into()))
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn is_localhost(registry: &str) -> bool {
    ["localhost", "127.0.0.1", "[::1]"]
        .iter()
        .any(|host| registry.strip_prefix(host).is_some_and(|port| port.is_empty() || port.starts_with(':')))
}
