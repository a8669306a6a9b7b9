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
    Ok(survey(visit, &|_| false)?.0)
}

/// The versions, and from the same pass the newest release that `is_wanted`. That one is left out on any doubt.
pub(crate) fn survey(
    visit: impl FnOnce(&mut Visitor<'_>) -> Result<(), Error>,
    is_wanted: &dyn Fn(&Version) -> bool,
) -> Result<(Vec<Version>, Option<Release>), Error> {
    let (mut versions, mut newest, mut is_whole) = (BTreeSet::new(), None::<(Release, usize)>, true);
    visit(&mut |path, content| {
        if path == EXPORT {
            is_whole = false;
            versions.insert(read_export(content)?.version);
        } else if let Some((folder @ (MANIFESTS | IMAGES), version, _)) = split(path) {
            versions.extend((folder == MANIFESTS).then(|| version.clone()));
            if is_wanted(&version) && newest.as_ref().is_none_or(|(release, _)| release.version < version) {
                newest = Some((Release::empty(version), MAX_BYTES));
            }
            is_whole &= newest.as_mut().is_none_or(|(release, room)| add_file(release, room, path, content).is_ok());
        }
        Ok(())
    })?;
    if versions.is_empty() {
        return Err(Error::Content(format!("it holds no Flux release: neither {MANIFESTS}/<version>/ nor {EXPORT}")));
    }
    Ok((versions.into_iter().collect(), newest.filter(|_| is_whole).map(|(release, _)| release)))
}

pub(crate) fn release(
    visit: impl FnOnce(&mut Visitor<'_>) -> Result<(), Error>,
    wanted: &Version,
) -> Result<Release, Error> {
    let mut release = Release::empty(wanted.clone());
    let mut room = MAX_BYTES;
    visit(&mut |path, content| add_file(&mut release, &mut room, path, content))?;
    Ok(release)
}

/// Reads a file into the release, if it belongs there.
fn add_file(release: &mut Release, room: &mut usize, path: &str, content: &mut dyn Read) -> Result<(), Error> {
    match split(path).filter(|(_, version, _)| *version == release.version) {
        Some((MANIFESTS, _, stem)) => drop(release.manifests.insert(stem.into(), read_text(path, content, room)?)),
        Some((IMAGES, _, stem)) => drop(release.image_lists.insert(stem.into(), read_text(path, content, room)?)),
        None if path == EXPORT => {
            let exported = read_export(content)?;
            if exported.version == release.version {
                release.manifests = exported.manifests;
            }
        }
        _ => {}
    }
    Ok(())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_pass_gives_the_release_that_a_second_would_in_any_order() {
        let mut files = [
            "flux/v2.8.1/a.yaml",
            "flux/v2.8.1/b.yaml",
            "flux-images/v2.8.1/c.yaml",
            "flux/v2.8.0/d.yaml",
            "flux/v2.9.0/e.yaml",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50 {
            random.shuffle(&mut files);
            let visit =
                |visitor: &mut Visitor<'_>| files.iter().try_for_each(|path| visitor(path, &mut path.as_bytes()));
            let (versions, found) = survey(visit, &|version| version.minor == 8).unwrap();
            let (found, expected) = (found.unwrap(), release(visit, &versions[1]).unwrap());
            assert_eq!(
                (found.manifests.len(), &found.manifests, &found.image_lists),
                (2, &expected.manifests, &expected.image_lists)
            );
        }
    }
}
