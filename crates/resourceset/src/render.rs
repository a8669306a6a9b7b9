//! From a set and its inputs to objects. Nothing here does I/O.

mod documents;

use std::collections::BTreeMap;
use std::time::Duration;

use flux_operator_api::set::{self, ResourceSetSpec};
use flux_operator_api::{FieldError, duration, keys};
use flux_operator_apply::Desired;
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_template::{Environment, Inputs, Template, to_yaml};
use jiff::Timestamp;

use crate::Failure;
use crate::inputs::{self, InputSet, Selection};

/// An inventory of more objects would not fit into the set's status.
const MAX_OBJECTS: usize = 15_000;

/// What a set's templates give.
#[non_exhaustive]
pub struct Rendered {
    /// The steps. A set without any has one with no name.
    pub steps: Vec<Step>,
    /// How many input sets there were.
    pub inputs: usize,
}

/// Objects that are applied together.
#[non_exhaustive]
pub struct Step {
    /// The step's name.
    pub name: String,
    /// How long its objects may take to be ready, if it says.
    pub timeout: Option<Duration>,
    /// Its objects, in the order in which they were rendered.
    pub objects: Vec<Desired>,
}

/// Where an object came from.
struct Seen {
    step: usize,
    input: usize,
    hash: String,
}

struct Renderer<'a> {
    set: &'a Object,
    spec: &'a ResourceSetSpec,
    inputs: Vec<InputSet>,
    environment: Environment,
    seen: BTreeMap<ObjectId, Seen>,
    steps: Vec<Step>,
}

/// Runs every template for every input set. `seed` is for `randInt`.
pub fn render(
    set: &Object,
    spec: &ResourceSetSpec,
    selection: &Selection,
    now: Timestamp,
    seed: u64,
) -> Result<Rendered, Failure> {
    let mut inputs = inputs::combine(set, spec, selection)?;
    let count = inputs.len();
    if inputs.is_empty() && spec.inputs_from.is_empty() {
        inputs.push(InputSet { values: Inputs::default(), name: String::new(), permutation: None });
    }
    let environment = Environment::new(now, seed);
    let mut renderer = Renderer { set, spec, inputs, environment, seen: BTreeMap::new(), steps: Vec::new() };
    let mut only = set::Step::default();
    (only.resources, only.resources_template) = (spec.resources.clone(), spec.resources_template.clone());
    for (index, step) in spec.steps.iter().chain(spec.steps.is_empty().then_some(&only)).enumerate() {
        let field = if spec.steps.is_empty() { "spec".into() } else { format!("spec.steps[{index}]") };
        let timeout = Some(&step.timeout).filter(|text| !text.is_empty()).map(|text| duration::parse(text));
        let timeout = timeout.transpose().map_err(|error| FieldError::new(format!("{field}.timeout"), error))?;
        renderer.steps.push(Step { name: step.name.clone(), timeout, objects: Vec::new() });
        for (index, resource) in step.resources.iter().enumerate() {
            renderer.run(&format!("{field}.resources[{index}]"), &to_yaml(resource), count > 0)?;
        }
        renderer.run(&format!("{field}.resourcesTemplate"), &step.resources_template, true)?;
    }
    Ok(Rendered { steps: renderer.steps, inputs: count })
}

impl Renderer<'_> {
    /// `may_exclude` says whether an annotation can leave an object out.
    fn run(&mut self, field: &str, text: &str, may_exclude: bool) -> Result<(), Failure> {
        // An entry of `resources` runs as the YAML that it is written to, whose lines the user has never seen.
        let locate = |error: flux_operator_template::Error| match text.lines().nth(error.line.saturating_sub(1)) {
            Some(line) => format!("{error}, in `{}`", flux_operator_manifest::text::truncate(line.trim(), 200)),
            None => error.to_string(),
        };
        let template = Template::parse(text).map_err(|error| Failure::of_build(locate(error)).within(field))?;
        for input in 0..self.inputs.len() {
            let printed = template.run(&mut self.inputs[input].values, &mut self.environment).map_err(locate);
            let result =
                printed.and_then(|printed| documents::read(&printed, &self.environment)).and_then(|mut objects| {
                    objects.retain(|object| !may_exclude || object.annotation(keys::RECONCILE) != Some("disabled"));
                    objects.into_iter().try_for_each(|object| self.add(object, input))
                });
            result.map_err(|problem| match self.inputs[input].name.as_str() {
                "" => Failure::of_build(problem).within(format!("{field}, run once because the set has no inputs")),
                name => Failure::of_build(problem).within(format!("{field}, for {name}")),
            })?;
        }
        Ok(())
    }

    fn add(&mut self, mut object: Object, input: usize) -> Result<(), String> {
        if let Some(common) = &self.spec.common_metadata {
            common.labels.iter().for_each(|(key, value)| object.set_label(key, value));
            common.annotations.iter().for_each(|(key, value)| object.set_annotation(key, value));
        }
        object.set_label(keys::SET_NAME, self.set.name());
        object.set_label(keys::SET_NAMESPACE, self.set.namespace());
        let (desired, step) = (Desired::from(&object), self.steps.len() - 1);
        let collides = |first: &Seen| {
            let [one, other] = [first.input, input].map(|index| self.inputs[index].permutation);
            first.input != input && one.is_some() && one == other && first.hash != desired.hash
        };
        match self.seen.get(&desired.id) {
            Some(first) if first.step != step => {
                Err(format!("{} is rendered twice, here and in the step {}", desired.id, self.steps[first.step].name))
            }
            Some(first) if collides(first) => Err(format!(
                "{} is also rendered for {}, which has the same inputs.id; put another input into its name",
                desired.id, self.inputs[first.input].name
            )),
            Some(_) => Ok(()),
            None if self.seen.len() >= MAX_OBJECTS => {
                Err(format!("the set has more than the limit of {MAX_OBJECTS} objects"))
            }
            None => {
                self.seen.insert(desired.id.clone(), Seen { step, input, hash: desired.hash.clone() });
                self.steps[step].objects.push(desired);
                Ok(())
            }
        }
    }
}

#[cfg(test)]
mod tests;
