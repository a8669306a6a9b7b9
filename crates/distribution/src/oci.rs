//! Distributions in OCI registries.

mod access;
mod artifact;
mod credentials;
mod headers;
mod mirror;
mod session;
mod signatures;
mod signer;

use std::time::Duration;

use aws_lc_rs::digest;
use flux_operator_manifest::parse_version;
use flux_operator_manifest::tree::{items, text};
use oci_client::client::{Config, ImageLayer};
use oci_client::errors::OciDistributionError;
use oci_client::manifest::{OciDescriptor, OciImageManifest};
use semver::Version;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

pub use access::{Access, Proxy};
pub use artifact::Artifact;
pub use credentials::Credentials;
use session::Session;
pub use signer::Signer;

use crate::error::registry_error;
use crate::{Distribution, Error, VersionRange};

/// Thirty releases of Flux pack to under 2 MiB.
const MAX_LAYER: u64 = 32 << 20;
/// A download goes on for as long as this much arrives within each time limit.
const LEAST_PROGRESS: u64 = 1024;
const MAX_NESTED_INDEXES: usize = 3;
const CONFIG_TYPE: &str = "application/vnd.cncf.flux.config.v1+json";
const LAYER_TYPE: &str = "application/vnd.cncf.flux.content.v1.tar+gzip";

/// A downloaded artifact.
#[derive(Debug)]
pub struct Pulled {
    /// The digest of its manifest, computed from the bytes that arrived.
    pub digest: String,
    /// Its releases.
    pub distribution: Distribution,
}

impl Artifact {
    /// Downloads the artifact, unless its digest is still `known`. A signature is checked first.
    pub async fn pull(&self, access: &Access, known: Option<&str>) -> Result<Option<Pulled>, Error> {
        self.pull_with(access, known, || {}).await
    }

    /// As [`Self::pull`], and calls `on_download` if it comes to a download.
    pub async fn pull_with(
        &self,
        access: &Access,
        known: Option<&str>,
        on_download: impl FnOnce(),
    ) -> Result<Option<Pulled>, Error> {
        self.pull_expecting(access, known, on_download, None).await
    }

    /// As [`Self::pull`], for one use. It keeps the newest release in `range` in memory, which saves inflating twice.
    pub async fn pull_for(&self, access: &Access, range: &VersionRange) -> Result<Option<Pulled>, Error> {
        self.pull_expecting(access, None, || {}, Some(range)).await
    }

    async fn pull_expecting(
        &self,
        access: &Access,
        known: Option<&str>,
        on_download: impl FnOnce(),
        range: Option<&VersionRange>,
    ) -> Result<Option<Pulled>, Error> {
        if known.is_some() && self.0.digest() == known {
            return Ok(None);
        }
        let find = async {
            let mut session = Session::open(&self.0, access).await?;
            let name = self.0.digest().or(self.0.tag()).unwrap_or("latest");
            if known.is_some() && session.claimed_digest(name).await?.as_deref() == known {
                return Ok(None);
            }
            let (manifest, digest) = session.manifest(name).await?;
            if known == Some(&digest) {
                return Ok(None);
            }
            if let Some(signer) = &access.signer {
                signatures::verify(&mut session, signer, &digest).await?;
            }
            let mut manifest: Value = serde_json::from_slice(&manifest).unwrap_or_default();
            for _ in 0..MAX_NESTED_INDEXES {
                let Some(entry) = entry_of_index(&manifest) else { break };
                manifest = session.json_by_digest("manifests", entry).await?;
            }
            Ok(Some((session, first_layer(&manifest)?, digest)))
        };
        let Some((mut session, layer, digest)) = within(access.timeout, find).await? else { return Ok(None) };
        on_download();
        let file = self.download(&mut session, &layer, access.timeout).await?;
        let distribution =
            Distribution::from_archive_expecting(file, &|version| range.is_some_and(|range| range.matches(version)))?;
        Ok(Some(Pulled { digest, distribution }))
    }

    /// Spools a layer to a file that has no name, and so never outlives the process.
    async fn download(
        &self,
        session: &mut Session<'_>,
        layer: &OciDescriptor,
        timeout: Duration,
    ) -> Result<std::fs::File, Error> {
        use std::io::Write;
        if layer.urls.as_ref().is_some_and(|urls| !urls.is_empty()) {
            return Err(Error::Content("its layer lists other URLs to fetch, which is not allowed".into()));
        }
        let too_large = || {
            Error::Content(format!("its layer is larger than it says, or than the limit of {} MiB", MAX_LAYER >> 20))
        };
        let mut room = u64::try_from(layer.size).ok().filter(|size| *size <= MAX_LAYER).ok_or_else(too_large)?;
        let mut file = tempfile::tempfile().map_err(Error::at(std::env::temp_dir()))?;
        let (algorithm, expected) = match layer.digest.split_once(':') {
            Some(("sha256", hex)) => (&digest::SHA256, hex),
            Some(("sha512", hex)) => (&digest::SHA512, hex),
            _ => return Err(Error::Content("its layer's digest is neither sha256 nor sha512".into())),
        };
        let (mut response, mut hash) =
            (within(timeout, session.blob(&layer.digest)).await?, digest::Context::new(algorithm));
        let stalled =
            |_| Error::Registry(format!("the registry sent less than {LEAST_PROGRESS} bytes within {timeout:?}"));
        let (mut deadline, mut room_then) = (Instant::now() + timeout, room);
        while let Some(chunk) =
            timeout_at(deadline, response.chunk()).await.map_err(stalled)?.map_err(registry_error)?
        {
            hash.update(&chunk);
            room = room.checked_sub(chunk.len() as u64).ok_or_else(too_large)?;
            file.write_all(&chunk).map_err(Error::at(std::env::temp_dir()))?;
            if room_then - room >= LEAST_PROGRESS {
                (deadline, room_then) = (Instant::now() + timeout, room);
            }
        }
        let found = String::from_iter(hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")));
        if found == expected {
            Ok(file)
        } else {
            Err(Error::Content("what the registry sent for its layer has another digest".into()))
        }
    }

    /// The repository's tags that are versions, such as `v2.8.3`.
    pub async fn version_tags(&self, access: &Access) -> Result<Vec<Version>, Error> {
        within(access.timeout, async {
            let tags =
                Session::open(&self.0, access).await?.tags(|tag| tag.starts_with('v') && artifact::is_tag(tag)).await?;
            let mut versions = Vec::from_iter(tags.iter().filter_map(|tag| parse_version(tag)));
            versions.sort();
            Ok(versions)
        })
        .await
    }

    /// All of the repository's tags, in the registry's order.
    pub async fn tags(&self, access: &Access) -> Result<Vec<String>, Error> {
        within(access.timeout, async { Session::open(&self.0, access).await?.tags(|_| true).await }).await
    }

    /// The digest of each of these tags.
    pub async fn digests(&self, access: &Access, tags: &[String]) -> Result<Vec<String>, Error> {
        within(access.timeout, async {
            let (mut session, mut digests) = (Session::open(&self.0, access).await?, Vec::new());
            for tag in tags {
                let claimed = session.claimed_digest(tag).await?.filter(|digest| artifact::is_digest(digest));
                digests.push(match claimed {
                    Some(digest) => digest,
                    None => {
                        // A proxy's sign-in page has a digest too.
                        let (manifest, digest) = session.manifest(tag).await?;
                        let manifest: Value = serde_json::from_slice(&manifest).unwrap_or_default();
                        let refuse = || Error::Registry(format!("the registry's answer for {tag} is not a manifest"));
                        manifest["schemaVersion"].is_number().then_some(digest).ok_or_else(refuse)?
                    }
                });
            }
            Ok(digests)
        })
        .await
    }

    /// Publishes a distribution in the format of `flux push artifact`, and returns its digest.
    pub async fn push(&self, access: &Access, distribution: &Distribution) -> Result<String, Error> {
        distribution.versions()?;
        let layers = [ImageLayer::new(crate::pack(distribution)?, LAYER_TYPE.into(), None)];
        let config = Config::new(b"{}".to_vec(), CONFIG_TYPE.into(), None);
        let mut manifest = OciImageManifest::build(&layers, &config, None);
        manifest.media_type = Some(oci_client::manifest::OCI_IMAGE_MEDIA_TYPE.into());
        within(access.timeout, async {
            let mut session = Session::open_to_push(&self.0, access).await?;
            let client = session.client().await?;
            for (blob, digest) in [(&layers[0].data, layers[0].sha256_digest()), (&config.data, config.sha256_digest())]
            {
                stored(client.push_blob(&self.0, blob.clone(), &digest).await)?;
                session.check_blob(&digest).await?;
            }
            stored(client.push_manifest(&self.0, &manifest.into()).await)?;
            let (manifest, digest) = session.manifest(self.0.tag().unwrap_or("latest")).await?;
            let is_ours = first_layer(&serde_json::from_slice(&manifest).unwrap_or_default())
                .is_ok_and(|layer| layer.digest == layers[0].sha256_digest());
            if is_ours { Ok(digest) } else { Err(Error::Registry("the tag does not name what was pushed".into())) }
        })
        .await
    }
}

/// Accepts an upload whose answer has no location, as some registries give. The caller checks by reading it back.
fn stored(answer: Result<String, OciDistributionError>) -> Result<(), Error> {
    match answer {
        Ok(_) | Err(OciDistributionError::RegistryNoLocationError) => Ok(()),
        Err(error) => Err(registry_error(error)),
    }
}

/// The digest of the manifest to use, if this is an index. As with crane, one for linux/amd64 or for no platform comes first.
fn entry_of_index(index: &Value) -> Option<&str> {
    let usable =
        items(&index["manifests"]).iter().filter(|entry| entry["annotations"]["vnd.docker.reference.type"].is_null());
    let is_default =
        |platform: &Value| platform.is_null() || (platform["os"] == "linux" && platform["architecture"] == "amd64");
    usable.min_by_key(|entry| !is_default(&entry["platform"])).map(|entry| text(&entry["digest"]))
}

fn first_layer(manifest: &Value) -> Result<OciDescriptor, Error> {
    OciDescriptor::deserialize(&manifest["layers"][0])
        .map_err(|_| Error::Content("it is not an artifact with a layer".into()))
}

async fn within<T>(timeout: Duration, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let late = |_| Error::Registry(format!("the registry did not finish within {timeout:?}"));
    tokio::time::timeout(timeout, work).await.map_err(late)?
}
