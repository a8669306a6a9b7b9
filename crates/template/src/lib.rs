//! The template language of ResourceSets: Go's `text/template` between `<<` and `>>`, with slim-sprig's functions.
//!
//! What a template prints ends up in names, checksums and pod templates, so the aim is the bytes
//! that Go gives, its oddities included. `tests/differential.rs` holds us to that.
//!
//! The crates that port Go's templates have one integer type and UTF-8 strings, put no bound on
//! work or memory, and cannot tell who wrote a string. So the lexer, parser and evaluator are ours.

mod buffer;
mod evaluate;
mod format;
mod functions;
mod json;
mod limits;
mod number;
mod syntax;
mod text;
mod time;
mod unicode;
mod value;
mod yaml;

use serde_json::Value;

use buffer::Buffer;
use functions::RegexCache;
use limits::Budget;

/// Why a template cannot be parsed or run.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("line {line}: {message}")]
#[non_exhaustive]
pub struct Error {
    /// The line of the template, from 1.
    pub line: usize,
    /// What is wrong there.
    pub message: String,
}

/// One input set, which `inputs` returns. What a template does to it with `set` and `unset` lasts.
#[derive(Default)]
pub struct Inputs(value::Map);

/// Who wrote an input.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Origin {
    /// The author of the templates.
    Author,
    /// Someone else, such as whoever has opened a pull request. A line break in such a string could
    /// add fields or objects, so a template must quote, encode or indent it.
    Provider,
}

impl Inputs {
    /// Sets one top-level key.
    pub fn insert(&mut self, key: &str, value: &Value, origin: Origin) {
        self.0.insert(text::Text::input(key, origin), value::Value::from_json(value, origin));
    }
}

/// What all the templates of one render share: the limits on steps and output, the time, and chance.
pub struct Environment {
    budget: Budget,
    now: time::Time,
    random: fastrand::Rng,
    regexes: RegexCache,
}

impl Environment {
    /// `now` is for `ago` and `durationRound`, and `seed` for `randInt`.
    pub fn new(now: jiff::Timestamp, seed: u64) -> Self {
        Self {
            budget: Budget::default(),
            now: time::Time::from_nanoseconds(now.as_nanosecond()),
            random: fastrand::Rng::with_seed(seed),
            regexes: RegexCache::default(),
        }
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

/// Writes a value as `toYaml` does. The few characters that `toYaml` refuses, such as DEL, are escaped.
pub fn to_yaml(value: &Value) -> String {
    let budget = Budget::unlimited();
    let mut buffer = Buffer::new(&budget);
    // Only a limit or a number that JSON cannot hold would fail, and there is neither here.
    let _ = yaml::write(&mut buffer, &value::Value::from_json(value, Origin::Author));
    String::from_utf8_lossy(&buffer).into_owned()
}

/// The Adler-32 checksum, of which inputs' ids are made.
pub fn adler32(bytes: &[u8]) -> u32 {
    adler2::adler32_slice(bytes)
}
