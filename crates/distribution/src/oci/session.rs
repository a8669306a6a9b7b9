//! Signing in to a registry, and reading its small documents.
//!
//! oci-client moves the layers. It reads tokens, manifests and error bodies with no limit of size,
//! and carries on anonymously when a sign-in fails, so those requests are made here.

use flux_operator_manifest::digest::sha256;
use flux_operator_manifest::tree::items;
use oci_client::Reference;
use oci_client::manifest::{IMAGE_MANIFEST_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE};
use oci_client::secrets::RegistryAuth;
use reqwest::header::{ACCEPT, WWW_AUTHENTICATE};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde_json::Value;

use super::{Access, Credentials};
use crate::error::{Error, registry_error};

/// The OCI distribution specification's limit for a manifest.
const MAX_DOCUMENT: usize = 4 << 20;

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
        let greeting = match session.request(Method::GET, "").send().await {
            Ok(greeting) => greeting,
            // Like Docker and Flux, take a registry on this machine to be safe without TLS.
            Err(error) if is_localhost(reference.registry()) && !session.is_plain => {
                session.is_plain = true;
                let plain = session.request(Method::GET, "").send().await.ok();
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

    /// What the registry says that a manifest's digest is. Asking does not count as a pull.
    pub async fn claimed_digest(&mut self, name: &str) -> Result<Option<String>, Error> {
        let response = self.send(Method::HEAD, &format!("manifests/{name}")).await?;
        Ok(header(&response, "docker-content-digest").map(str::to_owned))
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
        let response = self.try_send(Method::GET, path).await?;
        if matches!(response.status().as_u16(), 400 | 404 | 405 | 406) {
            Ok(Value::Null)
        } else {
            read_json(self.accept(response)?).await
        }
    }

    /// One page of the repository's tags.
    pub async fn tags(&mut self, after: Option<&str>) -> Result<Vec<String>, Error> {
        let after = after.map(|last| format!("&last={last}")).unwrap_or_default();
        let page = read_json(self.send(Method::GET, &format!("tags/list?n=1000{after}")).await?).await?;
        Ok(items(&page["tags"]).iter().filter_map(Value::as_str).map(str::to_owned).collect())
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let scheme = if self.is_plain { "http" } else { "https" };
        let request = self.http.request(method, format!("{scheme}://{}/v2/{path}", self.reference.resolve_registry()));
        let request = request
            .header(ACCEPT, [OCI_IMAGE_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE].join(", "));
        match &self.auth {
            RegistryAuth::Basic(username, password) => request.basic_auth(username, Some(password)),
            RegistryAuth::Bearer(token) => request.bearer_auth(token),
            RegistryAuth::Anonymous => request,
        }
    }

    async fn send(&mut self, method: Method, path: &str) -> Result<Response, Error> {
        let response = self.try_send(method, path).await?;
        self.accept(response)
    }

    async fn try_send(&mut self, method: Method, path: &str) -> Result<Response, Error> {
        let path = format!("{}/{path}", self.reference.repository());
        let mut response = self.request(method.clone(), &path).send().await.map_err(registry_error)?;
        // Some registries ask for credentials only at a repository.
        if response.status() == StatusCode::UNAUTHORIZED && self.auth == RegistryAuth::Anonymous {
            self.sign_in(&response).await?;
            response = self.request(method, &path).send().await.map_err(registry_error)?;
        }
        Ok(response)
    }

    async fn sign_in(&mut self, refusal: &Response) -> Result<(), Error> {
        let challenge = header(refusal, WWW_AUTHENTICATE.as_str()).unwrap_or_default();
        self.auth = match (
            parameter(challenge, "realm").filter(|_| challenge.to_ascii_lowercase().starts_with("bearer")),
            &self.access.credentials,
        ) {
            (_, Some(Credentials::Token(token))) => RegistryAuth::Bearer(token.clone()),
            (Some(realm), _) => RegistryAuth::Bearer(self.fetch_token(realm, parameter(challenge, "service")).await?),
            (None, Some(Credentials::Password { username, password })) => {
                RegistryAuth::Basic(username.clone(), password.clone())
            }
            (None, _) => RegistryAuth::Anonymous,
        };
        Ok(())
    }

    async fn fetch_token(&self, realm: &str, service: Option<&str>) -> Result<String, Error> {
        if !self.is_plain && !realm.starts_with("https://") {
            return Err(Error::Registry("the registry asks for credentials over plain HTTP".into()));
        }
        let scope = format!("repository:{}:{}", self.reference.repository(), self.actions);
        let mut fields = vec![("scope", scope.as_str())];
        fields.extend(service.map(|service| ("service", service)));
        let request = match &self.access.credentials {
            Some(Credentials::Password { username, password }) => {
                self.http.get(realm).query(&fields).basic_auth(username, Some(password))
            }
            Some(Credentials::Identity(token)) => {
                fields.extend([
                    ("grant_type", "refresh_token"),
                    ("client_id", "flux-operator"),
                    ("refresh_token", token),
                ]);
                self.http.post(realm).form(&fields)
            }
            _ => self.http.get(realm).query(&fields),
        };
        let answer = read_json(self.accept(request.send().await.map_err(registry_error)?)?).await?;
        let token = answer["token"].as_str().or(answer["access_token"].as_str());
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

/// A parameter of a challenge such as `Bearer realm="https://a/token",service=a`.
fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = challenge.split_once(&format!("{name}="))?;
    match rest.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => rest.split([',', ' ']).next(),
    }
}

fn is_localhost(registry: &str) -> bool {
    ["localhost", "127.0.0.1", "[::1]"]
        .iter()
        .any(|host| registry.strip_prefix(host).is_some_and(|port| port.is_empty() || port.starts_with(':')))
}
