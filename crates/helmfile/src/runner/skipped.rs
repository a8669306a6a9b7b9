//! Whether a release that helmfile no longer lists may be in a file that it has skipped.
//!
//! helmfile says nothing when it skips a nested file that does not define the environment. `helmfile build` prints each
//! file that it has loaded, with the files that this one includes, so the skipped ones are the difference.

use std::path::{Path, PathBuf};

use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::yaml::{self, Dialect};

/// The texts of the files that were skipped, or `None` if they cannot all be known.
pub struct Skipped(Option<Vec<String>>);

impl Skipped {
    /// `built` is what `helmfile build` has printed in `folder`, to each of its streams.
    pub fn find(folder: &Path, built: Option<[String; 2]>) -> Self {
        Self(
            built
                .filter(|[_, warnings]| !warnings.contains("no matches for path"))
                .and_then(|[states, _]| texts(folder, &states)),
        )
    }

    /// A file that includes others, or makes its names from a template, may hold any release.
    pub fn may_hold(&self, release: &str) -> bool {
        let is_opaque = |line: &str| {
            ["helmfiles:", "bases:"].iter().any(|key| line.starts_with(key))
                || (line.contains("{{") && line.trim_start_matches(['-', ' ']).starts_with("name:"))
                || ["readFile", "include ", "tpl "]
                    .iter()
                    .any(|function| line.starts_with("{{") && line.contains(function))
        };
        let has_name = |text: &str| {
            text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '.').any(|word| word == release)
        };
        self.0.as_ref().is_none_or(|texts| texts.iter().any(|text| has_name(text) || text.lines().any(is_opaque)))
    }
}

fn texts(folder: &Path, states: &str) -> Option<Vec<String>> {
    let has_one_file = ["helmfile.yaml", "helmfile.yaml.gotmpl"].iter().any(|name| folder.join(name).exists());
    let (mut named, mut loaded) =
        (if has_one_file { Vec::new() } else { files_at(&folder.join("helmfile.d")) }, Vec::new());
    for state in states.split("---\n#  Source: ").skip(1) {
        let (source, state) = state.split_once('\n')?;
        let state = yaml::parse_leniently(state, Dialect::Kustomize).ok()?.pop()?;
        // For a file of a folder, the comment has the path twice over.
        let own =
            Some(Path::new(text(&state["filepath"]))).filter(|path| path.is_absolute()).unwrap_or(source.as_ref());
        for nested in items(&state["helmfiles"]) {
            named.extend(files_at(&own.parent()?.join(nested.as_str().unwrap_or(text(&nested["path"])))));
        }
        loaded.push(own.canonicalize().ok()?);
    }
    named.retain(|file| !file.canonicalize().is_ok_and(|file| loaded.contains(&file)));
    named.iter().map(|file| std::fs::read_to_string(file).ok()).collect()
}

fn files_at(path: &Path) -> Vec<PathBuf> {
    let is_helmfile =
        |file: &PathBuf| file.extension().is_some_and(|end| ["yaml", "yml", "gotmpl"].iter().any(|own| end == *own));
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).filter(is_helmfile).collect(),
        Err(_) => vec![path.into()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_skipped_file_holds_what_it_names_or_may_name() {
        for (text, expected) in [
            (Some("releases:\n- name: web"), true),
            (Some("releases:\n- name: web-two"), false),
            (Some("releases:\n- name: {{ .Values.name }}"), true),
            (Some("helmfiles: [more.yaml]"), true),
            (None, true),
        ] {
            assert_eq!(Skipped(text.map(|text| vec![text.into()])).may_hold("web"), expected, "{text:?}");
        }
    }
}
