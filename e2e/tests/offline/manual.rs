//! The manual is whole: it explains every reason in the source, lists every page, and has no broken link.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use flux_operator_e2e::repository;
use regex::Regex;

const EVERY_KIND: &str = "Every kind";

/// The section of the troubleshooting page for the reasons in each part of `crates`. The first match counts.
const SECTIONS: [(&str, &str); 9] = [
    ("api/src/condition.rs", EVERY_KIND),
    ("runtime/", EVERY_KIND),
    ("operator/src/report", "FluxReport"),
    ("operator/", "FluxInstance"),
    ("render/", "FluxInstance"),
    ("health/src/lib.rs", "FluxInstance"),
    ("resourceset/src/provider", "ResourceSetInputProvider"),
    ("resourceset/", "ResourceSet"),
    ("helmfile/", "Helmfile"),
];

/// A file that has none of these neither makes a condition nor names a reason for one.
const SIGNS_OF_A_CONDITION: [&str; 8] = [
    "Readiness",
    "ConditionStatus",
    "Draft",
    "Failure::new",
    "waiting(",
    "enum Reason ",
    "enum WarningKind ",
    "enum Health ",
];

/// Words that stand near conditions and are no part of one. Any other word counts, so a new reason cannot slip by.
const OTHER_WORDS: [&str; 3] = [
    // The reasons of events.
    "ApplySucceeded DriftCorrected HealthCheckCanceled HelmReleaseAdopted InputsWarning MoveUnfinished ObjectsLeft \
     OutdatedVersion ReleasesLeft RootSyncWeakened RootSyncWithheld ShardChanged UninstallSkipped Uninstalled",
    // Kinds and types.
    "ConfigMap ExternalArtifact ExternalService FluxReport ResourceSet ResourceSetInputProvider Secret ServiceAccount \
     SelfSubjectAccessReview SelfSubjectRulesReview Static String",
    // Messages of one word, and the states of a container that starts.
    "Applying Listing ContainerCreating PodInitializing",
];

fn read(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

fn files_below(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let all = paths.flat_map(|path| if path.is_dir() { files_below(&path, extension) } else { vec![path] });
    all.filter(|path| path.extension().is_some_and(|own| own == extension)).collect()
}

/// The first group of each match.
fn find_all(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

/// The types and reasons of conditions that a file can write.
fn words_of(code: &str) -> Vec<String> {
    let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
    if !SIGNS_OF_A_CONDITION.iter().any(|sign| code.contains(sign)) {
        return Vec::new();
    }
    // A word that is only compared or looked up belongs to someone else's object.
    let read_only =
        Regex::new(r#"[=!]= "\w+"|matches!.*|(?:condition|\.is|any_version)\((?:"[^"]*"(?:, )?)+\)"#).unwrap();
    let mut words = find_all(r#""([A-Z][a-z][A-Za-z0-9]*)""#, &read_only.replace_all(code, ""));
    // serde writes these variants by their names, so they have no literal.
    for variants in find_all(r"(?s)enum Reason \{(.*?)\n\}", code) {
        words.extend(find_all(r"(?m)^ +([A-Z]\w+),", &variants));
    }
    words.retain(|word| !OTHER_WORDS.iter().flat_map(|group| group.split(' ')).any(|other| other == word));
    words
}

/// Each word with its section, and a file that has it.
fn words_in_the_source() -> BTreeMap<(&'static str, String), String> {
    let (crates, mut words) = (repository("crates"), BTreeMap::new());
    for path in files_below(&crates, "rs") {
        let name = path.strip_prefix(&crates).unwrap().to_str().unwrap();
        let is_product = name.contains("/src/") && !name.ends_with("/tests.rs") && !name.ends_with("/fixtures.rs");
        if let Some((_, section)) = SECTIONS.iter().find(|(part, _)| is_product && name.starts_with(part)) {
            words.extend(words_of(&read(&path)).into_iter().map(|word| ((*section, word), name.to_owned())));
        }
    }
    words
}

#[test]
fn the_troubleshooting_page_has_every_reason_and_no_other() {
    let (page, words) = (read(&repository("docs/troubleshooting.md")), words_in_the_source());
    let section = |name: &str| page.split("\n## ").find(|text| text.lines().next() == Some(name)).unwrap();
    // A reason needs a row of its own. A type stands in a heading, or in the cell after the reason.
    let places = Regex::new(r"(?m)^### .*|^\| (?:Reason of |The reason of )?`\w+` \|(?: `[\w=]+` \|)?").unwrap();
    let has = |name: &str, word: &str| {
        let mut found = places.find_iter(section(name));
        found.any(|place| place.as_str().split(|c: char| !c.is_alphanumeric()).any(|own| own == word))
    };
    let missing = Vec::from_iter(
        words
            .iter()
            .filter(|((name, word), _)| !has(name, word) && !has(EVERY_KIND, word))
            .map(|((name, word), file)| format!("{word}, from crates/{file}, under {name}")),
    );
    assert!(
        missing.is_empty(),
        "add these to docs/troubleshooting.md, or to OTHER_WORDS if no condition has them: {missing:#?}"
    );

    // This half also fails if the search above stops finding a reason.
    let known = BTreeSet::from_iter(words.keys().map(|(_, word)| word));
    let own_tables = page.split("\n\n").filter(|table| table.starts_with("| Reason"));
    let listed = own_tables.flat_map(|table| find_all(r"(?m)^\| `(\w+)` \|", table));
    let stale = Vec::from_iter(listed.filter(|reason| !known.contains(reason)));
    assert!(stale.is_empty(), "docs/troubleshooting.md has reasons that the source lacks: {stale:?}");
}

/// A page without its blocks of code, in which `#` starts no heading.
fn prose(page: &Path) -> String {
    read(page).split("```").step_by(2).collect()
}

fn links(page: &Path) -> Vec<String> {
    find_all(r"\]\(([^)\s]+)\)", &prose(page)).into_iter().filter(|link| !link.contains("://")).collect()
}

/// The anchors that GitHub gives to a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &String| {
        heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    find_all(r"(?m)^#+ (.+)$", &prose(page)).iter().map(anchor).collect()
}

#[test]
fn every_link_resolves() {
    let at_the_top = ["README.md", "CONTRIBUTING.md", "SECURITY.md"].map(repository);
    let below = ["docs", "charts"].into_iter().flat_map(|folder| files_below(&repository(folder), "md"));
    let mut broken = Vec::new();
    for page in below.chain(at_the_top) {
        for link in links(&page) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor = || target.is_file() && anchors(&target).iter().any(|own| own == anchor);
            if !target.exists() || !(anchor.is_empty() || has_anchor()) {
                broken.push(format!("{}: {link}", page.strip_prefix(repository("")).unwrap().display()));
            }
        }
    }
    assert!(broken.is_empty(), "these links lead nowhere: {broken:#?}");
}

#[test]
fn the_contents_list_every_page() {
    let (docs, contents) = (repository("docs"), repository("docs/README.md"));
    let listed = Vec::from_iter(links(&contents).iter().map(|link| docs.join(link)));
    let pages = files_below(&docs, "md").into_iter();
    let unlisted = Vec::from_iter(pages.filter(|page| *page != contents && !listed.contains(page)));
    assert!(unlisted.is_empty(), "docs/README.md does not list {unlisted:#?}");
}
