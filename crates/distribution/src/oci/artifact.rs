//! The address of an artifact in a registry.
//!
//! oci-client's parser compiles a pattern, which takes longer than a render and keeps megabytes of memory. So the
//! usual form of an address is taken apart here, and only the others are left to that parser.

use flux_operator_manifest::url::masked;
use oci_client::Reference;

use crate::Error;

/// The names of Docker Hub.
pub(super) const DOCKER_HUB: [&str; 3] = ["docker.io", "index.docker.io", "registry-1.docker.io"];

/// The address of an artifact.
#[derive(Clone, Debug)]
pub struct Artifact(pub(super) Reference);

impl std::str::FromStr for Artifact {
    type Err = Error;

    fn from_str(url: &str) -> Result<Self, Error> {
        let reference = url
            .strip_prefix("oci://")
            .and_then(|text| usual(text).or_else(|| at_ipv6(text)).or_else(|| text.parse().ok()));
        reference.map(Self).ok_or_else(|| Error::Reference(masked(url)))
    }
}

/// Reads `host[:port]/repository[:tag][@sha256:…]`, on any registry but Docker Hub, which has shorthands.
fn usual(text: &str) -> Option<Reference> {
    let (name, digest) = text.split_once('@').map_or((text, None), |(name, digest)| (name, Some(digest)));
    let (registry, rest) = name.split_once('/')?;
    let (repository, tag) = rest.split_once(':').map_or((rest, None), |(repository, tag)| (repository, Some(tag)));
    let (host, port) = registry.split_once(':').unwrap_or((registry, "0"));
    let is_word = |word: &str| is_made_of(word, |byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    let is_usual = registry.contains(['.', ':'])
        && !host.ends_with("docker.io")
        && host.split(['.', '-']).all(is_word)
        && is_made_of(port, u8::is_ascii_digit)
        && repository.len() <= 255
        && repository.split(['/', '.', '_', '-']).all(is_word)
        && tag.is_none_or(is_tag)
        && digest.is_none_or(is_digest);
    let (registry, repository) = (registry.into(), repository.into());
    is_usual.then(|| match (tag, digest) {
        (Some(tag), Some(digest)) => Reference::with_tag_and_digest(registry, repository, tag.into(), digest.into()),
        (None, Some(digest)) => Reference::with_digest(registry, repository, digest.into()),
        (tag, None) => Reference::with_tag(registry, repository, tag.unwrap_or("latest").into()),
    })
}

fn is_made_of(text: &str, is_allowed: fn(&u8) -> bool) -> bool {
    !text.is_empty() && text.as_bytes().iter().all(is_allowed)
}

pub(super) fn is_tag(tag: &str) -> bool {
    tag.len() <= 128
        && !tag.starts_with(['.', '-'])
        && is_made_of(tag, |byte| byte.is_ascii_alphanumeric() || b"_.-".contains(byte))
}

pub(super) fn is_digest(digest: &str) -> bool {
    digest.strip_prefix("sha256:").is_some_and(|hex| hex.len() == 64 && is_made_of(hex, u8::is_ascii_hexdigit))
}

/// Reads an address whose host is an IPv6 address in brackets, which oci-client's parser refuses.
fn at_ipv6(text: &str) -> Option<Reference> {
    let (host, rest) = text.strip_prefix('[')?.split_once(']')?;
    host.parse::<std::net::Ipv6Addr>().ok()?;
    let named = usual(&format!("host.invalid{rest}")).filter(|_| rest.starts_with([':', '/']))?;
    let (registry, repository) =
        (named.registry().replace("host.invalid", &format!("[{host}]")), named.repository().into());
    Some(match named.digest() {
        Some(digest) => Reference::with_digest(registry, repository, digest.into()),
        None => Reference::with_tag(registry, repository, named.tag()?.into()),
    })
}

impl std::fmt::Display for Artifact {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "oci://{}", self.0)
    }
}

impl Artifact {
    /// The registry's host, and its port if it has one.
    pub fn registry(&self) -> &str {
        self.0.registry()
    }

    /// The name under which Docker keeps the registry's credentials.
    pub fn credentials_key(&self) -> &str {
        if DOCKER_HUB.contains(&self.registry()) { "https://index.docker.io/v1/" } else { self.registry() }
    }

    /// The same repository under another tag.
    pub fn with_tag(&self, tag: &str) -> Self {
        Self(Reference::with_tag(self.0.registry().into(), self.0.repository().into(), tag.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_address_that_is_read_here_is_read_as_oci_client_reads_it() {
        let digest = format!("@sha256:{}", "a".repeat(64));
        let pieces = ["a", "B", "5", ".", "-", "_", ":", "/", "@", " ", "é", "r.test/", "docker.io/", &digest];
        let (mut texts, mut read) = (vec![String::new()], 0);
        for _ in 0..4 {
            texts = texts.iter().flat_map(|text| pieces.map(|piece| format!("{text}{piece}"))).collect();
            for text in
                texts.iter().flat_map(|text| [text.clone(), format!("r.test{text}/a"), format!("r.test/a{text}")])
            {
                if let Some(reference) = usual(&text) {
                    assert_eq!(text.parse().ok(), Some(reference), "{text}");
                    read += 1;
                }
            }
        }
        assert!(read > 1000 && usual("registry.test:5000/team-a/flux-manifests:v2.8.8").is_some(), "{read}");
    }
}
