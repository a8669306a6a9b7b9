//! Downloading a source's artifact into a file, within a size limit and against its digest.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use aws_lc_rs::digest;

/// The size limit of an artifact, which is the one that Flux's own controllers have.
const MAX_BYTES: usize = 100 << 20;
const TIMEOUT: Duration = Duration::from_mins(2);

/// A client for plain HTTP within the cluster.
pub fn builder() -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .redirect(reqwest::redirect::Policy::none())
        .timeout(TIMEOUT)
}

/// Saves the body to an unnamed file, checks its digest, and returns the file positioned at its start.
pub async fn save(mut response: reqwest::Response, expected: &str) -> anyhow::Result<File> {
    let (algorithm, hex) = match expected.split_once(':') {
        Some(("sha256", hex)) => (&digest::SHA256, hex),
        Some(("sha384", hex)) => (&digest::SHA384, hex),
        Some(("sha512", hex)) => (&digest::SHA512, hex),
        _ => bail!("the source's digest is not sha256, sha384 or sha512, so its artifact cannot be checked"),
    };
    let (mut file, mut hash, mut size) = (tempfile::tempfile()?, digest::Context::new(algorithm), 0);
    while let Some(chunk) =
        response.chunk().await.map_err(reqwest::Error::without_url).context("the download broke off")?
    {
        size += chunk.len();
        ensure!(
            size <= MAX_BYTES,
            "the artifact is larger than the limit of {} MiB; leave files out with the source's spec.ignore",
            MAX_BYTES >> 20
        );
        hash.update(&chunk);
        file.write_all(&chunk)?;
    }
    let actual: String = hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    ensure!(actual == hex, "the artifact does not have the digest {expected} that its source states");
    file.rewind()?;
    Ok(file)
}

/// `spec.path` below the artifact's root, or `None` if it climbs out. As in Flux, `/` is that root.
pub fn inner_path(path: &str) -> Option<PathBuf> {
    let mut inner = PathBuf::new();
    for part in Path::new(path).components() {
        match part {
            Component::Normal(name) => inner.push(name),
            Component::ParentDir => inner.pop().then_some(())?,
            _ => {}
        }
    }
    Some(inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_cannot_leave_the_artifact() {
        assert_eq!(["./a/b/", "/a/b", "a/c/../b"].map(inner_path), [(); 3].map(|()| Some("a/b".into())));
        assert_eq!(["..", "a/../../b", "/../etc"].map(inner_path), [None, None, None]);
    }

    #[tokio::test]
    async fn a_download_must_match_its_digest_and_fit() {
        let save = async |body: Vec<u8>, digest: &str| {
            save(axum::http::Response::new(body).into(), digest).await.map_err(|error| error.to_string())
        };
        let digest = flux_operator_manifest::digest::sha256("abc");
        assert_eq!(std::io::read_to_string(save(b"abc".into(), &digest).await.unwrap()).unwrap(), "abc");
        assert!(save(b"abd".into(), &digest).await.unwrap_err().contains("does not have the digest"));
        assert!(save(b"abc".into(), "").await.unwrap_err().contains("cannot be checked"));
        assert!(save(vec![0; MAX_BYTES + 1], &digest).await.unwrap_err().contains("100 MiB"));
    }
}
