//! Reading the user's files.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use flux_operator_api::FluxInstance;
use flux_operator_api::instance::UnknownFields;
use flux_operator_manifest::yaml::{self, Dialect, MAX_BYTES};
use flux_operator_manifest::{Object, text};

/// How a path is called in a message.
pub fn name(path: &Path) -> String {
    if path == "-" { "standard input".into() } else { path.display().to_string() }
}

/// A file, or standard input for `-`.
pub fn bytes(path: &Path) -> anyhow::Result<Vec<u8>> {
    let reader: Box<dyn Read> = if path == "-" {
        Box::new(std::io::stdin())
    } else {
        Box::new(std::fs::File::open(path).with_context(|| name(path))?)
    };
    let mut bytes = Vec::new();
    reader.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).with_context(|| name(path))?;
    ensure!(bytes.len() <= MAX_BYTES, "{} is larger than the limit of {} MiB", name(path), MAX_BYTES >> 20);
    Ok(bytes)
}

/// The documents of a file, read as kubectl reads them.
pub fn objects(path: &Path) -> anyhow::Result<Vec<Object>> {
    let text = text::decode(&bytes(path)?).with_context(|| name(path))?;
    Ok(yaml::flatten_lists(yaml::parse(&text, Dialect::Kubectl).with_context(|| name(path))?))
}

/// The one FluxInstance among the objects of a file, validated.
pub fn instance(path: &Path, objects: &[Object]) -> anyhow::Result<FluxInstance> {
    Ok(FluxInstance::read(find_instance(path, objects)?, UnknownFields::Refuse)?)
}

pub fn find_instance<'a>(path: &Path, objects: &'a [Object]) -> anyhow::Result<&'a Object> {
    match objects.iter().filter(|object| FluxInstance::describes(object)).collect::<Vec<_>>()[..] {
        [object] => Ok(object),
        [] => bail!("{} holds no FluxInstance of fluxcd.controlplane.io/v1", name(path)),
        _ => bail!("{} holds more than one FluxInstance; give one at a time", name(path)),
    }
}
