//! YAML as kubectl and kustomize read it, and as both read back unchanged.

use serde::de::DeserializeSeed;
use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{DoubleQuoted, Options};

use crate::Object;
use crate::spelling::Spelling;

/// The largest text that is parsed. A whole Flux release is about 400 kB.
pub const MAX_BYTES: usize = 8 << 20;
/// The deepest nesting. Flux's CRDs reach about 25 levels.
pub const MAX_DEPTH: usize = 64;
/// The most nodes in one text, and the most that its aliases may repeat.
pub const MAX_NODES: usize = 250_000;
const MAX_DOCUMENTS: usize = 10_000;

/// How plain scalars are typed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// `yes`, `on` and `y` are booleans: kubectl, and kustomize's JSON patches.
    Kubectl,
    /// Only `true` and `false` are: kustomize's resources and strategic-merge patches.
    Kustomize,
}

/// Why YAML cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It is nested deeper than the limit.
    #[error("the YAML is nested deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
    /// It has more nodes than the limit.
    #[error(
        "the YAML is past the limit of {MAX_NODES} values, with its aliases written out, or of {MAX_DOCUMENTS} documents"
    )]
    TooManyNodes,
    /// Its aliases repeat more text than the limit.
    #[error("the YAML is past the limit of {} MiB, with its aliases written out", (2 * MAX_BYTES) >> 20)]
    TooMuchText,
    /// It is longer than the limit.
    #[error("the text is larger than the limit of {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    /// It is not valid YAML.
    #[error("invalid YAML: {0}")]
    Syntax(String),
    /// The document with this number is not a Kubernetes object.
    #[error("document {0}: {1}")]
    NotAnObject(usize, crate::InvalidObject),
    /// A value cannot be written as YAML.
    #[error("cannot write YAML: {0}")]
    Write(String),
}

/// The documents of a stream, without the empty ones.
pub fn parse(text: &str, dialect: Dialect) -> Result<Vec<Value>, Error> {
    parse_with(text, options(dialect))
}

/// As [`parse`], for what `kubectl get` has printed. That can be far larger than a file that someone wrote.
pub fn parse_dump(text: &str) -> Result<Vec<Value>, Error> {
    let mut options = options(Dialect::Kubectl);
    // The caller limits the text's size, and the limit on what aliases repeat stays.
    if let Some(budget) = &mut options.budget {
        (budget.max_nodes, budget.max_events, budget.max_total_scalar_bytes) =
            (usize::MAX, usize::MAX, text.len() + MAX_BYTES);
    }
    let mut documents: Vec<Value> = serde_saphyr::from_str_multiple_with_options(text, options).map_err(explain)?;
    documents.retain(|document| !document.is_null());
    Ok(documents)
}

/// As [`parse`], but the last of a repeated key wins, as it does in a chart's manifests.
pub fn parse_leniently(text: &str, dialect: Dialect) -> Result<Vec<Value>, Error> {
    let mut options = options(dialect);
    options.duplicate_keys = serde_saphyr::DuplicateKeyPolicy::LastWins;
    parse_with(text, options)
}

fn parse_with(text: &str, options: Options) -> Result<Vec<Value>, Error> {
    if text.len() > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    let mut documents: Vec<Value> = serde_saphyr::from_str_multiple_with_options(text, options).map_err(explain)?;
    documents.retain(|document| !document.is_null());
    documents.iter_mut().for_each(whole_floats_to_integers);
    Ok(documents)
}

/// Rewords the parser's errors, which are written for programmers, for users.
fn explain(error: serde_saphyr::Error) -> Error {
    use serde_saphyr::Error::{AliasError, AliasReplayLimitExceeded, Budget};
    match error {
        AliasError { error, .. }
            if matches!(*error, Budget { .. } | AliasReplayLimitExceeded { .. } | AliasError { .. }) =>
        {
            explain(*error)
        }
        Budget { breach: BudgetBreach::Depth { .. }, .. } => Error::TooDeep,
        Budget { breach: BudgetBreach::ScalarBytes { .. }, .. } => Error::TooMuchText,
        Budget { .. } | AliasReplayLimitExceeded { .. } => Error::TooManyNodes,
        other if other.to_string().contains("recursion limit") => Error::TooDeep,
        other => {
            Error::Syntax(other.to_string().replace("set DuplicateKeyPolicy in Options if acceptable", "remove one"))
        }
    }
}

/// A document that was `parsed` from `text`, with each scalar as the string that stands there.
pub fn as_written(text: &str, parsed: &Value) -> Option<Value> {
    let mut options = options(Dialect::Kustomize);
    options.null_as_string = true;
    serde_saphyr::with_deserializer_from_str_with_options(text, options, |reader| Spelling(parsed).deserialize(reader))
        .ok()
}

/// The objects of a stream, with each `List` replaced by its items.
pub fn parse_objects(text: &str, dialect: Dialect) -> Result<Vec<Object>, Error> {
    let objects = flatten_lists(parse(text, dialect)?);
    for (index, object) in objects.iter().enumerate() {
        object.validate().map_err(|error| Error::NotAnObject(index + 1, error))?;
    }
    Ok(objects)
}

/// Replaces each `List`, such as `kubectl get` prints, by its items.
pub fn flatten_lists(documents: Vec<Value>) -> Vec<Object> {
    let mut objects = Vec::new();
    for mut document in documents.into_iter().map(Object) {
        let is_list = document.kind().ends_with("List");
        match document.get_mut("items").filter(|_| is_list) {
            Some(Value::Array(items)) => objects.extend(flatten_lists(std::mem::take(items))),
            _ => objects.push(document),
        }
    }
    objects
}

/// One block-style document.
pub fn print(value: &Value) -> Result<String, Error> {
    let options = serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX, min_fold_chars: usize::MAX };
    serde_saphyr::to_string_with_options(&Printable(value), options).map_err(|error| Error::Write(error.to_string()))
}

/// A stream in which `---` starts each document.
pub fn print_all<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Result<String, Error> {
    objects.into_iter().map(|object| Ok(format!("---\n{}", print(object)?))).collect()
}

/// Whether the text would stop being a string if it lost its quotes.
pub fn needs_quotes_to_stay_text(text: &str) -> bool {
    !matches!(parse(text, Dialect::Kubectl).as_deref(), Ok([Value::String(read)]) if read == text)
}

fn options(dialect: Dialect) -> Options {
    let mut options = serde_saphyr::options! {
        legacy_octal_numbers: true,
        strict_booleans: dialect == Dialect::Kustomize,
        // A snippet could quote a Secret that shares the file.
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_nodes: MAX_NODES,
            max_documents: MAX_DOCUMENTS,
            // The limits on what aliases expand to are enough, and these would refuse ordinary files.
            enforce_alias_anchor_ratio: false,
            max_aliases: MAX_NODES,
            max_anchors: MAX_NODES,
            max_merge_keys: MAX_NODES,
            max_total_scalar_bytes: 2 * MAX_BYTES,
        },
    };
    options.alias_limits.max_total_replayed_events = MAX_NODES;
    options
}

/// Go writes the float 1000.0 as `1000`, so that is what the API server gets from other tools.
fn whole_floats_to_integers(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < 9e15) {
                *value = Value::from(whole as i64);
            }
        }
        Value::Array(list) => list.iter_mut().for_each(whole_floats_to_integers),
        Value::Object(map) => map.values_mut().for_each(whole_floats_to_integers),
        _ => {}
    }
}

/// Quotes the strings that the emitter would write in a form that Go's parsers read differently.
struct Printable<'a>(&'a Value);

impl Serialize for Printable<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::String(text) if needs_double_quotes(text) => DoubleQuoted(text).serialize(serializer),
            Value::Array(list) => serializer.collect_seq(list.iter().map(Printable)),
            Value::Object(map) => serializer.collect_map(map.iter().map(|(key, value)| (key, Printable(value)))),
            other => other.serialize(serializer),
        }
    }
}

fn needs_double_quotes(text: &str) -> bool {
    // YAML 1.1 reads dates and `1:30` as other types.
    let is_time = text.starts_with(|first: char| first.is_ascii_digit()) && text.contains([':', '-']);
    is_time
        || text.starts_with(char::is_whitespace)
        || text.ends_with("\n\n")
        || text.contains(['\t', '\r', '\u{85}', '\u{2028}', '\u{2029}', '\u{feff}'])
        || matches!(text, "=" | "<<")
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn dialects_differ_only_in_booleans() {
        let text = "{a: yes, b: 0644, c: 1e3, d: 'true', e: 1.5}";
        let expected = |a: Value| vec![json!({"a": a, "b": 420, "c": 1000, "d": "true", "e": 1.5})];
        assert_eq!(parse(text, Dialect::Kubectl).unwrap(), expected(json!(true)));
        assert_eq!(parse(text, Dialect::Kustomize).unwrap(), expected(json!("yes")));
    }

    #[test]
    fn any_string_survives_printing() {
        let pieces = [
            "y", "no", "~", "null", "0", "1", "08", "0x1", ".", "e3", "-", ":", " ", "#", "\n", "\t", "\r", "'", "\"",
            "\\", "{", "[", "&", "*", "!", "|", ">", "%", "---", "é", "\u{85}", "\u{0}", "_", "<<", "word ",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let text: String = (0..random.usize(0..6)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let value = json!({"key": text, "list": [text], "map": {text.as_str(): 1}});
            let printed = print(&value).unwrap();
            assert_eq!(parse(&printed, Dialect::Kubectl).unwrap(), [value], "{printed}");
        }
    }

    #[test]
    fn one_anchor_may_be_used_as_often_as_the_limit_on_values_allows() {
        for (item, count) in [("*a", 101), ("*a", 60_000), ("{<<: *a}", 11_000)] {
            let text = format!("a: &a {{b: c}}\nlist:\n{}", format!("- {item}\n").repeat(count));
            assert_eq!(parse(&text, Dialect::Kubectl).unwrap()[0]["list"], json!(vec![json!({"b": "c"}); count]));
        }
    }

    #[test]
    fn bombs_are_refused() {
        let deep = format!("{}{}", "[".repeat(500), "]".repeat(500));
        let mut laughs = String::from("a0: &a0 [x, x]\n");
        for level in 1..40 {
            laughs += &format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1);
        }
        for text in [deep, laughs, "#".repeat(MAX_BYTES + 1)] {
            assert!(parse(&text, Dialect::Kubectl).is_err());
        }
    }

    #[test]
    fn errors_do_not_quote_the_file() {
        let error = parse("password: hunter2\n  broken: [", Dialect::Kubectl).unwrap_err().to_string();
        assert!(error.contains("line") && !error.contains("hunter2"), "{error}");
    }
}
