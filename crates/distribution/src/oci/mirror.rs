//! Copying an image, a chart or a whole index between registries. The bytes do not change, so neither does the digest.

use std::time::Duration;

use flux_operator_manifest::digest::sha256;
use flux_operator_manifest::tree::{items, text};
use oci_client::Reference;
use oci_client::manifest::{OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE};
use serde_json::Value;

use super::artifact::is_digest;
use super::session::Session;
use super::{Access, Artifact, MAX_NESTED_INDEXES, signatures, stored, within};
use crate::error::{Error, registry_error};

/// A blob is held in memory between its download and its upload.
const MAX_BLOB: usize = 1 << 30;
/// An upload gets the time that it would take at this many bytes a second.
const SLOWEST_UPLOAD: usize = 32 << 10;

impl Artifact {
    /// The digest that the address names now. If the access has a signer, its signature is checked.
    pub async fn resolve(&self, access: &Access) -> Result<String, Error> {
        within(access.timeout, async {
            let mut session = Session::open(&self.0, access).await?;
            let (_, digest) = session.manifest(self.0.digest().unwrap_or(self.tag())).await?;
            if let Some(signer) = &access.signer {
                signatures::verify(&mut session, signer, &digest).await?;
            }
            Ok(digest)
        })
        .await
    }

    /// The digest that the tag names, or `None` if the registry does not have the tag. It needs the right to push.
    pub async fn present_digest(&self, access: &Access) -> Result<Option<String>, Error> {
        within(access.timeout, async {
            let mut session = Session::open_to_push(&self.0, access).await?;
            match session.has("manifests", self.tag()).await? {
                true => Ok(Some(session.manifest(self.tag()).await?.1)),
                false => Ok(None),
            }
        })
        .await
    }

    /// Copies the manifest with this digest, and all that it lists, to another address. The tag there is written last.
    pub async fn copy(&self, access: &Access, digest: &str, to: &Artifact, to_access: &Access) -> Result<(), Error> {
        let mut copy = Copy {
            from: within(access.timeout, Session::open(&self.0, access)).await?,
            to: within(access.timeout, Session::open_to_push(&to.0, to_access)).await?,
            target: &to.0,
            timeout: access.timeout,
        };
        copy.manifest(digest, to.tag(), MAX_NESTED_INDEXES).await?;
        match within(access.timeout, copy.to.manifest(to.tag())).await?.1 {
            found if found == digest => Ok(()),
            found => Err(Error::Registry(format!("the copy has the digest {found}, not {digest}"))),
        }
    }

    /// The tag, which is `latest` if the address names none.
    pub fn tag(&self) -> &str {
        self.0.tag().unwrap_or("latest")
    }
}

struct Copy<'a> {
    from: Session<'a>,
    to: Session<'a>,
    target: &'a Reference,
    timeout: Duration,
}

impl Copy<'_> {
    async fn manifest(&mut self, digest: &str, name: &str, room: usize) -> Result<(), Error> {
        let bytes = within(self.timeout, self.from.by_digest("manifests", digest)).await?;
        let manifest: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if manifest["schemaVersion"] != 2 {
            return Err(Error::Content(format!("{digest} is not the manifest of an image or an index")));
        }
        for entry in items(&manifest["manifests"]) {
            let room = room.checked_sub(1).ok_or_else(|| Error::Content("its indexes are nested too deeply".into()))?;
            let inner = digest_of(entry)?;
            Box::pin(self.manifest(inner, inner, room)).await?;
        }
        // A layer with URLs of its own is not in the registry, and its licence may forbid a copy.
        let layers = items(&manifest["layers"]).iter().filter(|layer| items(&layer["urls"]).is_empty());
        for blob in Vec::from_iter(manifest.get("config").into_iter().chain(layers)) {
            self.blob(blob).await?;
        }
        let implied = if manifest["manifests"].is_null() { OCI_IMAGE_MEDIA_TYPE } else { OCI_IMAGE_INDEX_MEDIA_TYPE };
        let media_type = manifest["mediaType"].as_str().unwrap_or(implied);
        within(self.timeout, self.to.put_manifest(name, media_type, &bytes)).await
    }

    async fn blob(&mut self, descriptor: &Value) -> Result<(), Error> {
        let digest = digest_of(descriptor)?;
        if within(self.timeout, self.to.has("blobs", digest)).await? {
            return Ok(());
        }
        let too_large = || Error::Content(format!("{digest} is larger than it says, or than the limit of 1 GiB"));
        let size = descriptor["size"].as_u64().and_then(|size| usize::try_from(size).ok());
        let size = size.filter(|size| *size <= MAX_BLOB).ok_or_else(too_large)?;
        let (mut response, mut bytes) = (within(self.timeout, self.from.blob(digest)).await?, Vec::new());
        while let Some(chunk) = within(self.timeout, async { response.chunk().await.map_err(registry_error) }).await? {
            if bytes.len() + chunk.len() > size {
                return Err(too_large());
            }
            bytes.extend_from_slice(&chunk);
        }
        if sha256(&bytes) != digest {
            return Err(Error::Content(format!("what the registry sent for {digest} has another digest")));
        }
        within(self.timeout + Duration::from_secs((size / SLOWEST_UPLOAD) as u64), async {
            // This request renews a token that has expired during the download.
            self.to.has("blobs", digest).await?;
            stored(self.to.client().await?.push_blob(self.target, bytes, digest).await)?;
            self.to.check_blob(digest).await
        })
        .await
    }
}

/// A digest comes from the registry, and must not steer a URL.
fn digest_of(descriptor: &Value) -> Result<&str, Error> {
    let digest = Some(text(&descriptor["digest"])).filter(|digest| is_digest(digest));
    digest.ok_or_else(|| Error::Content("it lists a digest that is not sha256".into()))
}
