//! Finds Flux releases in folders and OCI artifacts.
//!
//! Two layouts are read. One holds many releases, as `flux/<version>/<file>.yaml` and
//! `flux-images/<version>/<variant>.yaml`. The other is the Flux project's, with a single
//! `gotk-components.yaml`.

mod archive;
mod error;
mod export;
mod folder;
pub mod http;
mod import;
mod layout;
pub mod oci;
mod range;

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use flux_operator_manifest::{Minor, Release};
use semver::Version;

pub use archive::unpack;
pub use error::Error;
pub use folder::write_release;
pub use import::import;
pub use range::VersionRange;

use layout::Visitor;

/// A set of Flux releases.
#[derive(Debug)]
pub enum Distribution {
    /// A folder on disk.
    Folder(PathBuf),
    /// A gzipped tar. It is read in place, so nothing in it ever becomes a file.
    Archive(Archive),
}

/// A downloaded distribution, and the versions in it.
#[derive(Debug)]
pub struct Archive {
    file: File,
    /// The versions are kept here, because finding them takes a pass over the whole file.
    versions: Vec<Version>,
    /// The release that was expected to be wanted, from that same pass.
    expected: Option<Release>,
}

impl Distribution {
    /// Fails unless the file is a gzipped tar with at least one release.
    pub fn from_archive(file: File) -> Result<Self, Error> {
        Self::from_archive_expecting(file, &|_| false)
    }

    fn from_archive_expecting(file: File, is_wanted: &dyn Fn(&Version) -> bool) -> Result<Self, Error> {
        let (versions, expected) = layout::survey(|visitor| archive::visit(&file, visitor), is_wanted)?;
        Ok(Self::Archive(Archive { file, versions, expected }))
    }

    /// The versions that it holds, oldest first. There is at least one.
    pub fn versions(&self) -> Result<Vec<Version>, Error> {
        match self {
            Self::Folder(root) => layout::versions(|visitor| folder::visit(root, visitor)),
            Self::Archive(archive) => Ok(archive.versions.clone()),
        }
    }

    /// Reads the files of one release.
    pub fn release(&self, version: &Version) -> Result<Release, Error> {
        match self {
            Self::Archive(Archive { expected: Some(release), .. }) if release.version == *version => {
                Ok(release.clone())
            }
            _ => layout::release(|visitor| self.visit(visitor), version),
        }
    }

    /// The newest release in the range; see [`VersionRange::select`].
    pub fn select(&self, range: &VersionRange, newest_known: Minor) -> Result<Release, Error> {
        self.release(&range.select(&self.versions()?, newest_known)?)
    }

    fn visit(&self, visitor: &mut Visitor<'_>) -> Result<(), Error> {
        match self {
            Self::Folder(root) => folder::visit(root, visitor),
            Self::Archive(archive) => archive::visit(&archive.file, visitor),
        }
    }
}

/// The distribution as a gzipped tar. The same files always give the same bytes, so pushing twice
/// does not look like a new artifact.
pub fn pack(distribution: &Distribution) -> Result<Vec<u8>, Error> {
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default()));
    distribution.visit(&mut |path: &str, content: &mut dyn Read| {
        let mut bytes = Vec::new();
        content.read_to_end(&mut bytes).map_err(Error::at(path))?;
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o644);
        header.set_mtime(0);
        archive.append_data(&mut header, path, bytes.as_slice()).map_err(Error::at(path))
    })?;
    archive.into_inner().and_then(flate2::write::GzEncoder::finish).map_err(Error::at("the archive"))
}
