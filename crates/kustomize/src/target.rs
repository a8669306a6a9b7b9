//! Which objects a patch applies to.

use std::fmt;

use flux_operator_manifest::text::some_of;
use regex::{Regex, RegexBuilder};

use crate::scalars::scalar_text;
use crate::{Error, Resource};
use flux_operator_manifest::LabelSelector;

/// A patch's `target`. An empty field matches anything; the first five are anchored regular
/// expressions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Target<'a> {
    /// A pattern for the API group.
    pub group: &'a str,
    /// A pattern for the API version.
    pub version: &'a str,
    /// A pattern for the kind.
    pub kind: &'a str,
    /// A pattern for the name.
    pub name: &'a str,
    /// A pattern for the namespace.
    pub namespace: &'a str,
    /// A selector on labels.
    pub label_selector: &'a str,
    /// A selector on annotations.
    pub annotation_selector: &'a str,
}

type Test = Box<dyn Fn(&Resource) -> bool>;

/// A compiled target: one test for each field that is set.
pub(crate) struct Matcher(Vec<(&'static str, Test)>);

impl Target<'_> {
    fn fields(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let all = [
            ("kind", self.kind),
            ("group", self.group),
            ("version", self.version),
            ("name", self.name),
            ("namespace", self.namespace),
            ("labelSelector", self.label_selector),
            ("annotationSelector", self.annotation_selector),
        ];
        all.into_iter().filter(|(_, value)| !value.is_empty())
    }

    pub(crate) fn compile(&self, resources: &[Resource]) -> Result<Matcher, Error> {
        let mut matcher = Matcher(Vec::new());
        for (field, value) in self.fields() {
            match compile_field(field, value) {
                Ok(test) => matcher.0.push((field, test)),
                // Kustomize reads a selector only for an object that the other fields have let through.
                Err(_)
                    if field.ends_with("Selector") && !resources.iter().any(|resource| matcher.matches(resource)) => {}
                Err(problem) => return Err(Error::Target { field, problem }),
            }
        }
        Ok(matcher)
    }
}

impl fmt::Display for Target<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields: Vec<String> = self.fields().map(|(field, value)| format!("{field}: {value}")).collect();
        write!(f, "{{{}}}", fields.join(", "))
    }
}

fn compile_field(field: &str, value: &str) -> Result<Test, String> {
    if let Some(stem) = field.strip_suffix("Selector") {
        let (selector, section) = (LabelSelector::parse(value)?, format!("{stem}s"));
        return Ok(Box::new(move |resource| {
            selector.matches(|key| resource.object["metadata"][&section].get(key).map(scalar_text))
        }));
    }
    let regex = anchored(value)?;
    Ok(match field {
        "kind" => Box::new(move |resource| regex.is_match(resource.object.kind())),
        "group" => Box::new(move |resource| regex.is_match(resource.object.group())),
        "version" => Box::new(move |resource| regex.is_match(resource.object.version())),
        "name" => Box::new(move |resource| resource.first_and_present().iter().any(|at| regex.is_match(&at.name))),
        _ => Box::new(move |resource| resource.first_and_present().iter().any(|at| regex.is_match(&at.namespace))),
    })
}

fn anchored(pattern: &str) -> Result<Regex, String> {
    RegexBuilder::new(&format!("^(?:{pattern})$")).size_limit(1 << 20).build().map_err(|error| {
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        format!("{pattern:?} is not a regular expression: {cause}")
    })
}

impl Matcher {
    pub fn matches(&self, resource: &Resource) -> bool {
        self.0.iter().all(|(_, test)| test(resource))
    }

    /// Narrows the objects field by field, and blames the field that leaves none.
    pub fn why_nothing_matches(&self, resources: &[Resource]) -> String {
        let mut left: Vec<&Resource> = resources.iter().collect();
        for (field, test) in &self.0 {
            if !left.iter().any(|resource| test(resource)) {
                return format!("target.{field} excludes every object: {}", hint(field, &left));
            }
            left.retain(|resource| test(resource));
        }
        "there are no objects".into()
    }
}

fn hint(field: &str, candidates: &[&Resource]) -> String {
    let choices = |read: fn(&flux_operator_manifest::Object) -> &str| {
        some_of(candidates.iter().map(|resource| read(&resource.object)).collect::<std::collections::BTreeSet<_>>())
    };
    match field {
        "kind" => format!("the kinds are {}", choices(|object| object.kind())),
        "group" | "version" => format!("the API versions are {}", choices(|object| object.api_version())),
        "name" => format!("it must match a whole name, such as {}", choices(|object| object.name())),
        "namespace" => "the namespace is set after the patches, so leave it out of the target".into(),
        _ => "the operator's own labels and annotations are added after the patches".into(),
    }
}
