//! Which file of a distribution means what.

use std::collections::BTreeSet;
use std::io::Read;

use flux_operator_manifest::yaml::MAX_BYTES;
use flux_operator_manifest::{Release, parse_version, text};
use semver::Version;

use crate::{Error, export};

pub(crate) const MANIFESTS: &str = "flux";
pub(crate) const IMAGES: &str = "flux-images";
pub(crate) const EXPORT: &str = "gotk-components.yaml";

/// Called with each file's relative path and its content.
pub(crate) type Visitor<'a> = dyn FnMut(&str, &mut dyn Read) -> Result<(), Error> + 'a;

/// The top folder, the version and the stem of `<folder>/<version>/<stem>.yaml`.
fn split(path: &str) -> Option<(&str, Version, &str)> {
    let (folder, rest) = path.split_once('/')?;
    let (version, file) = rest.split_once('/')?;
    Some((folder, parse_version(version)?, stem(file)?))
}

/// The name of a YAML file without its ending. Hidden files, such as macOS adds, have none.
pub(crate) fn stem(file: &str) -> Option<&str> {
    file.strip_suffix(".yaml").filter(|stem| !stem.contains('/') && !stem.starts_with('.'))
}

pub(crate) fn versions(visit: impl FnOnce(&mut Visitor<'_>) -> Result<(), Error>) -> Result<Vec<Version>, Error> {
    let mut versions = BTreeSet::new();
    visit(&mut |path, content| {
        if path == EXPORT {
            versions.insert(read_export(content)?.version);
        } else if let Some((MANIFESTS, version, _)) = split(path) {
            versions.insert(version);
        }
        Ok(())
    })?;
    if versions.is_empty() {
        return Err(Error::Content(format!("it holds no Flux release: neither {MANIFESTS}/<version>/ nor {EXPORT}")));
    }
    Ok(versions.into_iter().collect())
}

pub(crate) fn release(
    visit: impl FnOnce(&mut Visitor<'_>) -> Result<(), Error>,
    wanted: &Version,
) -> Result<Release, Error> {
    let mut release = Release::empty(wanted.clone());
    let mut room = MAX_BYTES;
    visit(&mut |path, content| {
        match split(path).filter(|(_, version, _)| version == wanted) {
            Some((MANIFESTS, _, stem)) => {
                drop(release.manifests.insert(stem.into(), read_text(path, content, &mut room)?))
            }
            Some((IMAGES, _, stem)) => {
                drop(release.image_lists.insert(stem.into(), read_text(path, content, &mut room)?))
            }
            None if path == EXPORT => {
                let exported = read_export(content)?;
                if exported.version == *wanted {
                    release.manifests = exported.manifests;
                }
            }
            _ => {}
        }
        Ok(())
    })?;
    Ok(release)
}

fn read_export(content: &mut dyn Read) -> Result<Release, Error> {
    export::split(&read_text(EXPORT, content, &mut { MAX_BYTES })?)
}

/// Reads a file, and takes its size from the `room` that one release may fill.
pub(crate) fn read_text(path: &str, content: &mut dyn Read, room: &mut usize) -> Result<String, Error> {
    let mut bytes = Vec::new();
    content.take(*room as u64 + 1).read_to_end(&mut bytes).map_err(Error::at(path))?;
    let too_large =
        || Error::Content(format!("{path} makes its release larger than the limit of {} MiB", MAX_BYTES >> 20));
    *room = room.checked_sub(bytes.len()).ok_or_else(too_large)?;
    text::decode(&bytes).map_err(|error| Error::Content(format!("{path}: {error}")))
}
