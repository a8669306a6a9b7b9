//! From what a service has listed to input sets. Nothing here does I/O.

use std::collections::BTreeMap;

use flux_operator_api::provider::{Filter, ProviderType, ResourceSetInputProviderSpec};
use flux_operator_api::{FieldError, Values};
use flux_operator_distribution::VersionRange;
use flux_operator_manifest::digest;
use flux_operator_manifest::text::some_of;
use flux_operator_template::{compile_regex, to_yaml};
use regex::Regex;
use semver::{Prerelease, Version};
use serde_json::{Value, json};

use crate::Item;
use crate::query::{Noun, Service, classify};

const DEFAULT_LIMIT: usize = 100;

/// A provider's filter, limit, skip and default values.
#[derive(Clone)]
pub struct Selection {
    service: Option<Service>,
    noun: Noun,
    include: Option<Pattern>,
    exclude: Option<Pattern>,
    pub(crate) labels: Vec<String>,
    range: Option<VersionRange>,
    limit: usize,
    skip: Vec<String>,
    defaults: Values,
    warnings: Vec<String>,
}

#[derive(Clone)]
struct Pattern {
    text: String,
    regex: Regex,
}

/// The input sets of one listing.
#[derive(Debug)]
#[non_exhaustive]
pub struct Export {
    /// The input sets.
    pub inputs: Vec<Values>,
    /// Their digest.
    pub revision: String,
    /// What the user would not expect of them.
    pub warnings: Vec<String>,
}

impl Selection {
    /// Fails on a regular expression or a range that cannot be read.
    pub fn new(spec: &ResourceSetInputProviderSpec) -> Result<Self, FieldError> {
        let (service, noun) = classify(spec.kind).map_or((None, Noun::Input), |(service, noun)| (Some(service), noun));
        let (filter, mut warnings) = (spec.filter.clone().unwrap_or_default(), Vec::new());
        let Filter { include_branch, include_tag, include_environment, .. } = &filter;
        let Filter { exclude_branch, exclude_tag, exclude_environment, .. } = &filter;
        let include = pattern("include", [include_branch, include_tag, include_environment], noun, &mut warnings)?;
        let exclude = pattern("exclude", [exclude_branch, exclude_tag, exclude_environment], noun, &mut warnings)?;

        let mut applies = |field: &str, is_set: bool, has_effect: bool| {
            if is_set && !has_effect {
                warnings.push(format!("spec.{field} has no effect on the type {:?}", spec.kind));
            }
            is_set && has_effect
        };
        let has_labels = noun == Noun::Request && service != Some(Service::CodeCommit);
        let labels =
            if applies("filter.labels", !filter.labels.is_empty(), has_labels) { filter.labels } else { vec![] };
        let range =
            applies("filter.semver", !filter.semver.is_empty(), noun == Noun::Tag).then(|| filter.semver.parse());
        let range = range.transpose().map_err(|error| FieldError::new("spec.filter.semver", error))?;
        let mut skip = spec.skip.clone().unwrap_or_default().labels;
        if !applies("skip.labels", !skip.is_empty(), is_forge(service)) {
            skip.clear();
        } else if !has_labels && skip.iter().any(|label| label.starts_with('!')) {
            warnings.push(format!("spec.skip.labels skips every item, because a {:?} has no labels", spec.kind));
        }
        let limit = filter.limit.and_then(|limit| usize::try_from(limit).ok()).filter(|limit| *limit > 0);
        let limit = limit.filter(|_| spec.kind != ProviderType::Static).unwrap_or(DEFAULT_LIMIT);
        let defaults = spec.default_values.clone().unwrap_or_default();
        Ok(Self { service, noun, include, exclude, labels, range, limit, skip, defaults, warnings })
    }

    /// The text of the patterns that include and exclude.
    pub(crate) fn patterns(&self) -> [&str; 2] {
        [&self.include, &self.exclude].map(|pattern| pattern.as_ref().map_or("", |pattern| &pattern.text))
    }

    pub(crate) fn admits(&self, name: &str) -> bool {
        self.include.as_ref().is_none_or(|pattern| pattern.regex.is_match(name))
            && !self.exclude.as_ref().is_some_and(|pattern| pattern.regex.is_match(name))
    }

    /// The items that count, in order and within the limit, and how many the limit has cut.
    pub fn choose(&self, items: &[Item]) -> (Vec<Item>, usize) {
        // GitLab has matched the labels by its own rules.
        let labels = if self.service == Some(Service::GitLab) { &[][..] } else { &self.labels };
        let matches = |item: &&Item| self.admits(&item.name) && labels.iter().all(|label| item.has_label(label));
        let mut chosen = Vec::from_iter(items.iter().filter(matches));
        if let Some(range) = &self.range {
            let in_range = |item| Some((version_of(item).filter(|version| range.matches(version))?, item));
            let mut versions = Vec::from_iter(chosen.into_iter().filter_map(in_range));
            versions.sort_by(|(one, _), (other, _)| other.cmp(one));
            chosen = versions.into_iter().map(|(_, item)| item).collect();
        } else if self.noun == Noun::Tag {
            chosen.sort_by(|one, other| other.name.cmp(&one.name));
        }
        let cut = chosen.len().saturating_sub(self.limit);
        (chosen.into_iter().take(self.limit).cloned().collect(), cut)
    }

    /// The input sets for what [`Self::choose`] gave. A skipped item keeps its values from `previous`.
    pub fn export(&self, (chosen, cut): (Vec<Item>, usize), previous: &[Values]) -> Export {
        let input = |item: &Item| {
            let is_listed =
                |label: &String| label.strip_prefix('!').map_or(item.has_label(label), |l| !item.has_label(l));
            let mut values = self.defaults.0.clone();
            // A request has no commit until its forge has prepared it, and a template would fail on that.
            if self.skip.iter().any(is_listed) || (self.noun == Noun::Request && !item.has("sha")) {
                let id = Value::from(item.id());
                values.extend(previous.iter().find(|old| old.0.get("id") == Some(&id))?.0.clone());
            } else {
                values.extend(item.values());
            }
            Some(Values(values))
        };
        let inputs = Vec::from_iter(chosen.iter().filter_map(input));
        // ControlPlane's operator digests these same bytes, so a switch wakes no set.
        let listed = if inputs.is_empty() && is_forge(self.service) { Value::Null } else { json!(inputs) };

        let mut warnings = self.warnings.clone();
        // Someone who sorts tags and sets a limit wants only the first of them.
        if cut > 0 && (self.noun != Noun::Tag || self.limit == DEFAULT_LIMIT) {
            warnings.push(format!("{cut} more matched, and were cut by spec.filter.limit, which is {}", self.limit));
        }
        let mut names = BTreeMap::<String, Vec<String>>::new();
        chosen.iter().for_each(|item| names.entry(item.id()).or_default().push(format!("{:?}", item.name)));
        let shared = Vec::from_iter(names.values().filter(|names| names.len() > 1).map(|names| names.join(" and ")));
        if !shared.is_empty() {
            warnings.push(format!("{} share one id, so do not name objects by inputs.id alone", some_of(shared)));
        }
        let inputs = inputs.into_iter().map(|with_nulls| with_nulls.0.into()).collect();
        Export { revision: digest::sha256(to_yaml(&listed)), inputs, warnings }
    }
}

fn is_forge(service: Option<Service>) -> bool {
    !matches!(service, None | Some(Service::Registry(_) | Service::External))
}

/// Of the three fields of one direction, the last that is set filters whatever is listed.
fn pattern(
    direction: &str,
    texts: [&String; 3],
    noun: Noun,
    warnings: &mut Vec<String>,
) -> Result<Option<Pattern>, FieldError> {
    let fields = ["Branch", "Tag", "Environment"].map(|name| format!("spec.filter.{direction}{name}"));
    let mut set = Vec::from_iter(fields.into_iter().zip(texts).filter(|(_, text)| !text.is_empty()));
    let used = if noun == Noun::Input { None } else { set.pop() };
    warnings.extend(set.iter().map(|(field, _)| match &used {
        Some((winner, _)) => format!("{field} has no effect, because {winner} replaces it"),
        None => format!("{field} has no effect on this type"),
    }));
    let compile = |(field, text): (String, &String)| match compile_regex(text) {
        Ok(regex) => Ok(Pattern { text: text.clone(), regex }),
        Err(problem) => Err(FieldError::new(field, problem)),
    };
    used.map(compile).transpose()
}

/// A tag of three numbers, which may have leading zeros, without its build metadata.
fn version_of(tag: &Item) -> Option<Version> {
    let text = tag.name.strip_prefix('v').unwrap_or(&tag.name);
    let (text, build) = text.split_once('+').unwrap_or((text, "0"));
    semver::BuildMetadata::new(build).ok().filter(|build| !build.is_empty())?;
    let (core, pre) = match text.split_once('-') {
        Some((core, pre)) => (core, Prerelease::new(pre).ok().filter(|pre| !pre.is_empty())?),
        None => (text, Prerelease::EMPTY),
    };
    let numbers: Vec<u64> = core.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
    let [major, minor, patch] = numbers.try_into().ok()?;
    Some(Version { pre, ..Version::new(major, minor, patch) })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn export(spec: Value, items: &[Item], previous: &[Values]) -> Export {
        let selection = Selection::new(&serde_json::from_value(spec).expect("a spec")).expect("a selection");
        selection.export(selection.choose(items), previous)
    }

    fn tags(names: &str) -> Vec<Item> {
        names.split(' ').map(|name| Item::named(name).with("tag", name)).collect()
    }

    fn column(export: &Export, key: &str) -> String {
        Vec::from_iter(export.inputs.iter().filter_map(|input| input.0[key].as_str())).join(" ")
    }

    #[test]
    fn tags_are_filtered_then_ordered_then_limited() {
        let all = tags("1.9.0 1.10.0 v1.10.0 2025.02.03 3.0 latest 2.0.0-rc.1 1.2.3_4 ٣");
        for (filter, expected) in [
            (json!({"limit": 4}), "٣ v1.10.0 latest 3.0"),
            (json!({"semver": ">=1"}), "2025.02.03 1.10.0 v1.10.0 1.9.0"),
            (json!({"semver": ">=1.10.0-0 <3", "limit": 2}), "2.0.0-rc.1 1.10.0"),
            (json!({"includeTag": r"^\d", "excludeTag": "rc|_|02"}), "3.0 1.9.0 1.10.0"),
            (json!({"includeBranch": "lat", "limit": -1}), "latest"),
        ] {
            assert_eq!(column(&export(json!({"type": "GiteaTag", "filter": filter}), &all, &[]), "tag"), expected);
        }
    }

    #[test]
    fn ids_are_checksums_that_defaults_cannot_replace() {
        let spec = json!({"type": "GiteaTag", "defaultValues": {"id": "x", "tag": "y", "team": "z"}});
        let inputs = export(spec, &tags("main 6.0.4"), &[]).inputs;
        let expected =
            json!([{"id": "68878758", "tag": "main", "team": "z"}, {"id": "48955639", "tag": "6.0.4", "team": "z"}]);
        assert_eq!(json!(inputs), expected);
    }

    #[test]
    fn a_skipped_request_keeps_its_old_values_or_stays_out() {
        let request = |id: &str, sha: &str, labels: &[&str]| {
            Item::named(id).with("id", id).with("sha", sha).with("labels", labels)
        };
        let spec = json!({"type": "GiteaPullRequest", "skip": {"labels": ["hold", "!built"]}});
        let first = export(spec.clone(), &[request("1", "a", &["built"]), request("2", "b", &["built"])], &[]);
        let now = [
            request("1", "c", &["built", "hold"]),
            request("2", "d", &[]),
            request("3", "e", &[]),
            request("4", "f", &["built"]),
            request("5", "", &["built"]),
        ];
        assert_eq!(column(&export(spec, &now, &first.inputs), "sha"), "a b f");
    }

    #[test]
    fn what_would_surprise_the_user_is_a_warning() {
        let many = Vec::from_iter((0..101).map(|number| Item::named("a").with("id", number.to_string())));
        for (spec, items, expected) in [
            (json!({"type": "GiteaPullRequest"}), many, "1 more matched"),
            (json!({"type": "GiteaTag"}), tags("1.2.1 2.0.2"), r#""2.0.2" and "1.2.1" share one id"#),
            (json!({"type": "AWSCodeCommitPullRequest", "filter": {"labels": ["a"]}}), vec![], "spec.filter.labels"),
            (json!({"type": "GiteaBranch", "filter": {"semver": "nonsense"}}), vec![], "spec.filter.semver"),
            (
                json!({"type": "GiteaTag", "filter": {"includeTag": "a", "includeBranch": "b"}}),
                vec![],
                "includeBranch has no",
            ),
            (json!({"type": "ExternalService", "filter": {"excludeTag": "("}}), vec![], "excludeTag has no"),
            (json!({"type": "GiteaBranch", "skip": {"labels": ["!a"]}}), vec![], "skips every item"),
        ] {
            let warnings = export(spec, &items, &[]).warnings;
            assert!(matches!(&warnings[..], [one] if one.contains(expected)), "{warnings:?}");
        }
        assert_eq!(export(json!({"type": "GiteaTag", "filter": {"limit": 1}}), &tags("a b"), &[]).warnings, [""; 0]);
    }

    #[test]
    fn an_empty_list_has_the_revision_that_a_switch_expects() {
        assert_eq!(export(json!({"type": "GiteaTag"}), &[], &[]).revision, digest::sha256("null\n"));
        assert_eq!(export(json!({"type": "OCIArtifactTag"}), &[], &[]).revision, digest::sha256("[]\n"));
    }
}
