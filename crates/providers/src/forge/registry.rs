//! The tags in a registry.

use std::collections::HashMap;

use flux_operator_distribution::oci::{Access, Artifact, Credentials};

use super::request::Request;
use crate::query::Service;
use crate::rate_limit::Pause;
use crate::reader::Listed;
use crate::{Error, Item};

pub async fn list(request: &Request<'_>) -> Result<Listed, Error> {
    request.limiter.admit().await?;
    let (repository, access) = sign_in(request).await?;
    let tags = obeying(request, repository.tags(&access).await)?;
    // A page starts after the last tag of the one before, so no tag can move past a reader.
    Ok(Listed { items: tags.into_iter().map(Item::named).collect(), is_paged: false })
}

/// Only the tags that a provider has chosen are worth a request each.
pub async fn with_digests(
    request: &Request<'_>,
    tags: Vec<Item>,
    known: &mut HashMap<String, String>,
) -> Result<Vec<Item>, Error> {
    let unknown = Vec::from_iter(tags.iter().map(|tag| tag.name.clone()).filter(|tag| !known.contains_key(tag)));
    if !unknown.is_empty() {
        request.limiter.admit().await?;
        let (repository, access) = sign_in(request).await?;
        let digests = obeying(request, repository.digests(&access, &unknown).await)?;
        known.extend(unknown.into_iter().zip(digests));
    }
    let complete = |tag: Item| {
        let (name, digest) = (tag.name.clone(), known.get(&tag.name).cloned());
        tag.with("tag", name).with("digest", digest)
    };
    Ok(tags.into_iter().map(complete).collect())
}

async fn sign_in(request: &Request<'_>) -> Result<(Artifact, Access), Error> {
    let (repository, mut access): (Artifact, _) = (request.query.url.as_str().parse()?, request.access.clone());
    // The provider's own time limit applies.
    access.timeout = std::time::Duration::from_hours(24);
    if let Service::Registry(Some(cloud)) = request.query.service {
        request.exchange()?.sign_in(cloud, repository.registry(), &mut access).await?;
        return Ok((repository, access));
    }
    let config = |data: &crate::SecretData| data.get(".dockerconfigjson").or(data.get(".dockercfg")).cloned();
    let own = request.credentials.secret.as_ref().map(|data| {
        config(data).ok_or_else(|| Error::failed("spec.secretRef: the Secret needs the key .dockerconfigjson"))
    });
    for config in own.transpose()?.into_iter().chain(request.credentials.pull_secrets.iter().filter_map(config)) {
        if access.credentials.is_none() {
            access.credentials = Credentials::from_docker_config(&config, &repository)?;
        }
    }
    Ok((repository, access))
}

fn obeying<T>(request: &Request<'_>, result: Result<T, flux_operator_distribution::Error>) -> Result<T, Error> {
    if let Err(flux_operator_distribution::Error::Throttled(length)) = result {
        request.limiter.obey(Pause { length, is_refusal: true })?;
    }
    Ok(result?)
}
