//! Reading the user's files.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use flux_operator_api::v1::FluxInstance;
use flux_operator_api::v1::{Settings, UnknownFields};
use flux_operator_manifest::yaml::{self, Dialect, MAX_BYTES};
use flux_operator_manifest::{Object, text};

use crate::target::Target;
use crate::terminal;

const MAX_DUMP: usize = 64 << 20;
const MAX_FOLDER_DEPTH: usize = 32;

/// Returns the name that messages use for a path.
pub fn name(path: &Path) -> String {
    if path == "-" { "standard input".into() } else { path.display().to_string() }
}

/// Reads a file, or standard input for `-`.
pub fn bytes(path: &Path) -> anyhow::Result<Vec<u8>> {
    bytes_up_to(path, MAX_BYTES)
}

fn bytes_up_to(path: &Path, limit: usize) -> anyhow::Result<Vec<u8>> {
    let reader: Box<dyn Read> = if path == "-" {
        Box::new(std::io::stdin())
    } else {
        Box::new(std::fs::File::open(path).with_context(|| name(path))?)
    };
    let mut bytes = Vec::new();
    reader.take(limit as u64 + 1).read_to_end(&mut bytes).with_context(|| name(path))?;
    ensure!(bytes.len() <= limit, "{} is larger than the limit of {} MiB", name(path), limit >> 20);
    Ok(bytes)
}

/// A secret from standard input, without the one line ending that `echo` adds. `flag` is the one that asks for it.
pub fn secret_line(flag: &str) -> anyhow::Result<String> {
    let text = text::decode(&bytes("-".as_ref())?).with_context(|| format!("{flag}: standard input"))?;
    let line = text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(&text);
    ensure!(!line.is_empty(), "{flag}: standard input is empty");
    Ok(line.into())
}

/// The documents of a file, read as kubectl reads them.
pub fn objects(path: &Path) -> anyhow::Result<Vec<Object>> {
    let text = text::decode(&bytes(path)?).with_context(|| name(path))?;
    Ok(yaml::flatten_lists(yaml::parse(&text, Dialect::Kubectl).with_context(|| name(path))?))
}

/// The objects that `kubectl get` has printed as YAML or JSON, once or several times.
pub fn dump(path: &Path) -> anyhow::Result<Vec<Object>> {
    let text = text::decode(&bytes_up_to(path, MAX_DUMP)?).with_context(|| name(path))?;
    let json: Result<Vec<_>, _> = serde_json::Deserializer::from_str(&text).into_iter().collect();
    let objects =
        yaml::flatten_lists(json.or_else(|_| yaml::parse_dump(&separated(&text))).with_context(|| name(path))?);
    let is_dump = !objects.is_empty() && objects.iter().all(|object| object.validate().is_ok());
    ensure!(is_dump, "{} does not hold objects; make it with kubectl get -o yaml", name(path));
    Ok(objects)
}

/// kubectl prints no `---`, so in a file that it has appended to, only a second `apiVersion` marks the next document.
fn separated(text: &str) -> String {
    let (mut separated, mut has_version) = (String::with_capacity(text.len()), false);
    for line in text.split_inclusive('\n') {
        has_version &= !line.starts_with("---");
        if line.starts_with("apiVersion:") && std::mem::replace(&mut has_version, true) {
            separated += "---\n";
        }
        separated += line;
    }
    separated
}

/// The objects of a file, or of the YAML files in and below a folder, as Flux finds them.
pub fn manifests(path: &Path) -> anyhow::Result<Vec<Object>> {
    let mut found = Vec::new();
    for file in manifest_files(path, MAX_FOLDER_DEPTH)? {
        let text = text::decode(&bytes(&file)?).with_context(|| name(&file))?;
        found.extend(yaml::parse_objects(&text, Dialect::Kubectl).with_context(|| name(&file))?);
    }
    ensure!(!found.is_empty(), "{} holds no object", name(path));
    Ok(found)
}

fn manifest_files(path: &Path, depth_left: usize) -> anyhow::Result<Vec<PathBuf>> {
    let is_kustomization = path.file_name().is_some_and(|file| {
        ["kustomization.yaml", "kustomization.yml", "Kustomization"].iter().any(|own| file == *own)
    });
    let folder = path.parent().filter(|folder| *folder != "").unwrap_or(".".as_ref()).display();
    ensure!(
        !is_kustomization,
        "{} needs building: kustomize build {folder} | flux-operator adopt check -f -",
        name(path)
    );
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    ensure!(depth_left > 0, "{} is more than {MAX_FOLDER_DEPTH} folders deep", name(path));
    let entries = std::fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut children: Vec<PathBuf> = entries.with_context(|| name(path))?;
    children.retain(|child| {
        let file = child.file_name().unwrap_or_default().to_string_lossy();
        !file.starts_with('.')
            && (child.is_dir() || [".yaml", ".yml", "Kustomization"].iter().any(|end| file.ends_with(end)))
    });
    children.sort();
    Ok(children.iter().map(|child| manifest_files(child, depth_left - 1)).collect::<anyhow::Result<Vec<_>>>()?.concat())
}

/// The one FluxInstance of a file, in its namespace, and the file's other objects.
pub fn instance(path: &Path, target: &Target) -> anyhow::Result<(Object, Vec<Object>)> {
    let (mut instances, others): (Vec<_>, Vec<_>) = objects(path)?.into_iter().partition(FluxInstance::describes);
    let Some(instance) = instances.pop() else {
        bail!("{} holds no FluxInstance of fluxcd.controlplane.io/v1", name(path))
    };
    ensure!(instances.is_empty(), "{} holds more than one FluxInstance; give one at a time", name(path));
    Ok((target.place(instance)?, others))
}

/// Like [`instance`], but validates the instance, and returns only the objects that it could refer to.
pub fn valid_instance(path: &Path, target: &Target) -> anyhow::Result<(FluxInstance, Object, Vec<Object>)> {
    let (object, mut others) = instance(path, target)?;
    others.retain(|other| is_beside(&object, other));
    Ok((validate(&object)?, object, others))
}

/// Validates an instance, and prints a warning for each annotation that gets its default.
pub fn validate(object: &Object) -> anyhow::Result<FluxInstance> {
    Settings::read_with_defaults(object).1.iter().for_each(|error| terminal::warning(&error.to_string()));
    Ok(FluxInstance::read(object, UnknownFields::Refuse)?)
}

/// Whether the instance could refer to the object.
pub fn is_beside(instance: &Object, other: &Object) -> bool {
    ["", instance.namespace()].contains(&other.namespace())
}
