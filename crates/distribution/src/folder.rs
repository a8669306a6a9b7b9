//! A distribution on disk: reading it and adding to it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use flux_operator_manifest::Release;

use crate::Error;
use crate::layout::{EXPORT, IMAGES, MANIFESTS, Visitor};

pub(crate) fn visit(root: &Path, visitor: &mut Visitor<'_>) -> Result<(), Error> {
    let mut files = Vec::new();
    for top in children(root)? {
        if top.ends_with(EXPORT) {
            files.push(top);
        } else if top.ends_with(MANIFESTS) || top.ends_with(IMAGES) {
            for release in children(&top)?.iter().filter(|release| release.is_dir()) {
                files.extend(children(release)?.into_iter().filter(|file| file.is_file()));
            }
        }
    }
    files.iter().try_for_each(|file| {
        let relative = file.strip_prefix(root).unwrap_or(file).to_string_lossy();
        visitor(&relative, &mut File::open(file).map_err(Error::at(file))?)
    })
}

fn children(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>();
    let mut paths = list().map_err(Error::at(folder))?;
    paths.sort();
    Ok(paths)
}

/// Adds a release to the folder. Files of the same version and name are replaced.
pub fn write_release(root: &Path, release: &Release) -> Result<(), Error> {
    for (top, files) in [(MANIFESTS, &release.manifests), (IMAGES, &release.image_lists)] {
        let folder = root.join(top).join(format!("v{}", release.version));
        for (stem, text) in files {
            let path = folder.join(format!("{stem}.yaml"));
            fs::create_dir_all(&folder).and_then(|()| fs::write(&path, text)).map_err(Error::at(&path))?;
        }
    }
    Ok(())
}
