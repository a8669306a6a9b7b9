//! From a set's own inputs and its providers' to the input sets that its templates run for. Nothing here does I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;

use flux_operator_api::set::{ResourceSetSpec, Strategy};
use flux_operator_api::{FieldError, GROUP, Values};
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{items, text};
use flux_operator_template::{Inputs, Origin, adler32};
use serde_json::{Value, json};

use crate::Failure;
use crate::failure::INPUTS_NOT_READY;

const MAX_PERMUTATIONS: usize = 10_000;
/// The limit for all input sets together, as JSON. Each permutation holds a copy of its parts.
const MAX_BYTES: usize = 32 << 20;

/// The providers that a set takes its inputs from.
#[derive(Default)]
#[non_exhaustive]
pub struct Selection {
    /// The providers, by name.
    pub providers: BTreeMap<String, Object>,
    /// The selectors of `inputsFrom` as text, each with whether it matches any provider.
    pub selectors: BTreeMap<String, bool>,
}

/// One input set.
pub(crate) struct InputSet {
    pub values: Inputs,
    /// What messages call it.
    pub name: String,
    /// The `id` that Permute has given it.
    pub permutation: Option<u32>,
}

/// The set or one of its providers.
struct Source<'a> {
    kind: &'static str,
    name: &'a str,
    /// The spec of a provider, or null for the set itself.
    spec: &'a Value,
    sets: Vec<Value>,
}

/// The one input set of a Static provider. Its `id` is made from `identity`.
pub fn of_static(default_values: Option<Values>, identity: &str) -> Values {
    let mut values = default_values.unwrap_or_default();
    values.0.insert("id".into(), adler32(identity.as_bytes()).to_string().into());
    values
}

impl Selection {
    /// Chooses among the providers of the set's namespace. Each that is chosen must have listed its inputs.
    pub fn new(spec: &ResourceSetSpec, candidates: &[impl Deref<Target = Object>]) -> Result<Self, Failure> {
        let mut selection = Self::default();
        for (index, reference) in spec.inputs_from.iter().enumerate() {
            let invalid =
                |field: &str, problem: String| FieldError::new(format!("spec.inputsFrom[{index}]{field}"), problem);
            let all = candidates.iter().map(Deref::deref);
            let chosen: Vec<&Object> = match (&reference.selector, reference.name.as_str()) {
                (Some(terms), "") => {
                    let matches = terms.matcher().map_err(|problem| invalid(".selector", problem))?;
                    let chosen = Vec::from_iter(all.filter(|provider| matches(provider)));
                    selection.selectors.insert(terms.to_text().unwrap_or_default(), !chosen.is_empty());
                    chosen
                }
                (None, name) if !name.is_empty() => {
                    let missing = || invalid(".name", format!("the set's namespace has no provider called {name}"));
                    vec![all.into_iter().find(|provider| provider.name() == name).ok_or_else(missing)?]
                }
                _ => return Err(invalid("", "needs either a name or a selector".into()).into()),
            };
            selection.providers.extend(chosen.into_iter().map(|provider| (provider.name().into(), provider.clone())));
        }
        match selection.providers.values().find(|provider| text(&provider["status"]["lastExportedRevision"]).is_empty())
        {
            Some(silent) => {
                Err(Failure::new(INPUTS_NOT_READY, format!("{} has not listed its inputs yet", silent.id())))
            }
            None => Ok(selection),
        }
    }
}

/// The input sets, in the order in which templates run for them.
pub(crate) fn combine(set: &Object, spec: &ResourceSetSpec, selection: &Selection) -> Result<Vec<InputSet>, Failure> {
    let own = Vec::from_iter(spec.inputs.iter().map(|values| json!(values)));
    let own = Source { kind: "ResourceSet", name: set.name(), spec: &Value::Null, sets: own };
    let provided = selection.providers.iter().map(|(name, provider)| Source {
        kind: "ResourceSetInputProvider",
        name,
        spec: &provider["spec"],
        sets: items(&provider["status"]["exportedInputs"]).into(),
    });
    let mut sources = Vec::from_iter(Some(own).filter(|own| !own.sets.is_empty()).into_iter().chain(provided));
    for Source { kind, name, sets, .. } in &mut sources {
        let provider =
            json!({"apiVersion": format!("{GROUP}/v1"), "kind": kind, "name": name, "namespace": set.namespace()});
        sets.iter_mut().for_each(|values| flux_operator_manifest::tree::set(values, &[], "provider", provider.clone()));
    }
    let strategy = spec.input_strategy.clone().unwrap_or_default();
    if strategy.name != Strategy::Permute {
        return Ok(sources.iter().flat_map(Source::flatten).collect());
    }
    if strategy.include_empty_providers && sources.iter().any(|source| source.sets.is_empty()) {
        return Ok(Vec::new());
    }
    sources.retain(|source| !source.sets.is_empty());
    permute(&sources).map_err(|problem| FieldError::new("spec.inputStrategy", problem).into())
}

impl Source<'_> {
    fn describe(&self, index: usize) -> String {
        match (self.kind, self.sets[index]["id"].as_str()) {
            ("ResourceSet", _) => format!("spec.inputs[{index}]"),
            (_, Some(id)) => format!("the input {id} of {}", self.name),
            (_, None) => format!("input {index} of {}", self.name),
        }
    }

    fn values(&self, index: usize) -> Inputs {
        let mut values = Inputs::default();
        for (key, value) in self.sets[index].as_object().into_iter().flatten() {
            values.insert(key, value, origin(self.spec, key, value));
        }
        values
    }

    fn flatten(&self) -> impl Iterator<Item = InputSet> {
        (0..self.sets.len()).map(|index| InputSet {
            values: self.values(index),
            name: self.describe(index),
            permutation: None,
        })
    }
}

/// Who has written a value that comes from the provider with this spec.
fn origin(spec: &Value, key: &str, value: &Value) -> Origin {
    match (text(&spec["type"]), key) {
        ("" | "Static", _) => Origin::Author,
        _ if spec["defaultValues"][key] == *value => Origin::Author,
        ("ExternalService" | "ExternalArtifact", _) => Origin::Provider,
        (_, "title" | "branch" | "author" | "labels") => Origin::Stranger,
        // A tag such as 2 has always been read as a number, and a string in its place would change the objects.
        (_, "tag") if !text(value).chars().all(|c| c.is_ascii_alphanumeric() || "._-+/".contains(c)) => {
            Origin::Stranger
        }
        _ => Origin::Provider,
    }
}

fn permute(sources: &[Source<'_>]) -> Result<Vec<InputSet>, String> {
    let (keys, mut taken) = (Vec::from_iter(sources.iter().map(|source| normalise(source.name))), BTreeSet::new());
    if let Some(key) = keys.iter().find(|key| !taken.insert(*key)) {
        return Err(format!("two sources of inputs would both be inputs.{key}; rename one"));
    }
    let count = sources.iter().map(|source| source.sets.len()).reduce(usize::saturating_mul).unwrap_or(0);
    if count > MAX_PERMUTATIONS {
        return Err(format!("the inputs have more than the limit of {MAX_PERMUTATIONS} combinations"));
    }
    let bytes = sources.iter().map(|source| json!(source.sets).to_string().len() * (count / source.sets.len()));
    if bytes.sum::<usize>() > MAX_BYTES {
        return Err(format!("the combinations are larger than the limit of {} MiB", MAX_BYTES >> 20));
    }
    let combination = |number: usize| {
        let (mut values, mut path, mut names, mut stride) = (Inputs::default(), Vec::new(), Vec::new(), count);
        for (source, key) in sources.iter().zip(&keys) {
            stride /= source.sets.len();
            let index = number / stride % source.sets.len();
            values.nest(key, source.values(index));
            path.push(format!("{key}={index}"));
            names.push(source.describe(index));
        }
        let id = adler32(path.join("/").as_bytes());
        values.insert("id", &id.to_string().into(), Origin::Author);
        InputSet { values, name: names.join(" with "), permutation: Some(id) }
    };
    Ok((0..count).map(combination).collect())
}

/// The key under which Permute puts a source's values.
fn normalise(name: &str) -> String {
    let name = name.to_lowercase();
    let words = name.split(|c: char| c.is_whitespace() || c.is_ascii_punctuation());
    let words = words.map(|word| word.replace(|c: char| !c.is_ascii_alphanumeric(), ""));
    Vec::from_iter(words.filter(|word| !word.is_empty())).join("_")
}
