//! Reading a release from the forms in which Flux hands it out.

use std::io::Cursor;

use flux_operator_manifest::Release;
use flux_operator_manifest::names::is_dns_label;
use flux_operator_manifest::yaml::MAX_BYTES;
use semver::Version;

use crate::layout::{read_text, stem};
use crate::{Error, archive, export};

/// Reads `flux install --export` output, or a release's `manifests.tar.gz`. The archive does not
/// say which version it is, so it needs `version`.
pub fn import(bytes: &[u8], version: Option<Version>) -> Result<Release, Error> {
    let mut room = MAX_BYTES;
    if !bytes.starts_with(&[0x1f, 0x8b]) {
        let release = export::split(&read_text("the file", &mut &*bytes, &mut room)?)?;
        return match version.filter(|version| *version != release.version) {
            Some(version) => {
                Err(Error::Content(format!("it holds Flux {}, not {version}; leave --version out", release.version)))
            }
            None => Ok(release),
        };
    }
    let unnamed = || Error::Content("manifests.tar.gz does not name its Flux version; give it with --version".into());
    let mut release = Release::empty(version.ok_or_else(unnamed)?);
    archive::visit(Cursor::new(bytes), &mut |path, content| {
        if let Some(stem) = stem(path).filter(|stem| is_dns_label(stem)) {
            release.manifests.insert(stem.into(), read_text(path, content, &mut room)?);
        }
        Ok(())
    })?;
    match release.manifests.contains_key("rbac") {
        true => Ok(release),
        false => Err(Error::Content("it is not a Flux release's manifests.tar.gz: it has no rbac.yaml".into())),
    }
}
