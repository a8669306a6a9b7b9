//! Reading a gzipped tar that a stranger may have made.

use std::cell::Cell;
use std::fs;
use std::io::{self, BufReader, Read, Seek};
use std::path::{Component, Path};

use flate2::bufread::MultiGzDecoder;
use tar::EntryType;

use crate::Error;
use crate::layout::Visitor;

/// Thirty releases of Flux unpack to about 15 MiB in 400 files.
const MAX_UNPACKED: u64 = 128 << 20;
const MAX_ENTRIES: usize = 20_000;
/// `tar` reads long names and extended headers into memory, whatever size they claim.
const MAX_HEADER: u64 = 64 << 10;
/// Inflating takes a quarter less time in large pieces than in the small ones that `tar` asks for.
const BUFFER: usize = 64 << 10;

pub(crate) fn visit(file: impl Read + Seek, visitor: &mut Visitor<'_>) -> Result<(), Error> {
    each_file(file, |path, _, content| visitor(path, content))
}

/// Writes the plain files of any archive into a new folder, under the same limits as a distribution.
pub fn unpack(file: impl Read + Seek, root: &Path) -> Result<(), Error> {
    fs::create_dir(root).map_err(Error::at(root))?;
    each_file(file, |path, is_executable, content| {
        let (target, mut options) = (root.join(path), fs::File::options());
        options.write(true).create(true).truncate(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, if is_executable { 0o755 } else { 0o644 });
        #[cfg(not(unix))]
        let _ = is_executable;
        let created = fs::create_dir_all(target.parent().unwrap_or(root)).and_then(|()| options.open(&target));
        created.and_then(|mut file| io::copy(content, &mut file)).map(drop).map_err(Error::at(path))
    })
}

/// `visitor` gets each file's path, whether it is executable, and its content.
fn each_file(
    mut file: impl Read + Seek,
    mut visitor: impl FnMut(&str, bool, &mut dyn Read) -> Result<(), Error>,
) -> Result<(), Error> {
    let broken = |error: io::Error| Error::Content(format!("it is not a readable gzipped tar: {error}"));
    file.rewind().map_err(broken)?;
    let allowance = Cell::new(MAX_HEADER);
    let inflated = BufReader::with_capacity(2 * BUFFER, MultiGzDecoder::new(BufReader::with_capacity(BUFFER, file)));
    let mut archive = tar::Archive::new(Metered { inner: inflated, allowance: &allowance });
    let mut unpacked = 0u64;
    for (index, entry) in archive.entries().map_err(broken)?.enumerate() {
        let mut entry = entry.map_err(broken)?;
        let path = relative(&entry.path().map_err(broken)?)?;
        unpacked = unpacked.saturating_add(entry.size()).saturating_add(path.len() as u64);
        if unpacked > MAX_UNPACKED || index >= MAX_ENTRIES {
            return Err(Error::Content(format!(
                "it unpacks past the limit of {} MiB or {MAX_ENTRIES} files",
                MAX_UNPACKED >> 20
            )));
        }
        allowance.set(entry.size() + MAX_HEADER);
        match entry.header().entry_type() {
            EntryType::Regular => {
                visitor(&path, entry.header().mode().is_ok_and(|mode| mode & 0o100 != 0), &mut entry)?
            }
            EntryType::Directory | EntryType::XGlobalHeader => {}
            _ => {
                return Err(Error::Content(format!(
                    "{path:?} is a link or a special file; only plain files are allowed"
                )));
            }
        }
        io::copy(&mut entry, &mut io::sink()).map_err(broken)?;
        allowance.set(MAX_HEADER);
    }
    Ok(())
}

fn relative(path: &Path) -> Result<String, Error> {
    let mut parts = Vec::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => parts.push(name.to_string_lossy()),
            Component::CurDir => {}
            _ => return Err(Error::Content(format!("the path {path:?} leaves the archive"))),
        }
    }
    Ok(parts.join("/"))
}

/// Fails once more is read than is allowed at the moment.
struct Metered<'a, R> {
    inner: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(left.ok_or_else(|| io::Error::other("a header is larger than the limit"))?);
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Cursor, Write};

    use super::*;

    /// The names in an archive of one entry, whose header is written as given.
    fn list(name: &str, kind: EntryType, claimed_size: u64) -> Result<Vec<String>, String> {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(kind);
        header.set_size(claimed_size);
        header.set_cksum();
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(header.as_bytes()).unwrap();
        gzip.write_all(&vec![0; 256 << 10]).unwrap();
        let mut names = Vec::new();
        let mut collect = |path: &str, _: &mut dyn Read| {
            names.push(path.to_owned());
            Ok(())
        };
        visit(Cursor::new(gzip.finish().unwrap()), &mut collect).map_err(|error| error.to_string())?;
        Ok(names)
    }

    #[test]
    fn plain_files_are_read() {
        assert_eq!(list("./flux/a.yaml", EntryType::Regular, 100_000).unwrap(), ["flux/a.yaml"]);
    }

    #[test]
    fn links_escapes_and_bombs_are_refused() {
        for (name, kind, size, problem) in [
            ("a", EntryType::Symlink, 0, "link"),
            ("a", EntryType::Link, 0, "link"),
            ("a", EntryType::Fifo, 0, "special"),
            ("../a", EntryType::Regular, 0, "leaves"),
            ("a/../../b", EntryType::Regular, 0, "leaves"),
            ("/etc/a", EntryType::Regular, 0, "leaves"),
            ("a", EntryType::Regular, 1 << 40, "limit"),
            ("a", EntryType::GNULongName, 1 << 40, "limit"),
        ] {
            let error = list(name, kind, size).unwrap_err();
            assert!(error.contains(problem), "{name} {kind:?}: {error}");
        }
    }
}
