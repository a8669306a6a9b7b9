//! A `Template` is parsed once and run for each set of `Inputs`.

use serde_json::Value;

use crate::{Environment, Error, Origin, evaluate, syntax, text, value};

/// One input set, which `inputs` returns. What a template does to it with `set` and `unset` lasts.
#[derive(Default)]
pub struct Inputs(value::Map);

impl Inputs {
    /// Sets one top-level key.
    pub fn insert(&mut self, key: &str, value: &Value, origin: Origin) {
        self.0.insert(text::Text::input(key, origin), value::Value::from_json(value, origin));
    }

    /// Sets one top-level key to a whole input set.
    pub fn nest(&mut self, key: &str, inputs: Self) {
        self.0.insert(key.into(), value::Value::Map(inputs.0));
    }
}

/// A parsed template.
pub struct Template(syntax::Tree);

impl Template {
    /// Parses a template.
    pub fn parse(text: &str) -> Result<Self, Error> {
        syntax::parse(text).map(Self)
    }

    /// Runs it for one input set.
    pub fn run(&self, inputs: &mut Inputs, environment: &mut Environment) -> Result<String, Error> {
        evaluate::run(&self.0, &inputs.0, environment)
    }
}
