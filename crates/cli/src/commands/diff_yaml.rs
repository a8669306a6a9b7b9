//! `diff yaml`.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::{Args, ValueEnum};
use flux_operator_manifest::yaml::{self, Dialect};
use flux_operator_manifest::{text, tree, url};
use serde_json::{Value, json};

use crate::output::Format;
use crate::{input, terminal};

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    JsonPatchYaml,
    JsonPatch,
}

#[derive(Args)]
pub struct Diff {
    /// The file that the patch applies to, or - for standard input
    source: PathBuf,
    /// The file that the patch leads to, or - for standard input
    #[arg(value_name = "TARGET")]
    wanted: PathBuf,
    #[arg(short, long, default_value = "json-patch-yaml")]
    output: Output,
}

impl Diff {
    pub fn run(self) -> anyhow::Result<()> {
        let patch = json_patch::diff(&document(&self.source)?, &document(&self.wanted)?);
        let format = match self.output {
            Output::JsonPatchYaml => Format::Yaml,
            Output::JsonPatch => Format::Json,
        };
        format.print(&if patch.is_empty() { Value::Null } else { json!(patch) })
    }
}

/// A file's first document, without its metadata and status.
fn document(path: &Path) -> anyhow::Result<Value> {
    let name = input::name(path);
    ensure!(!name.contains("://"), "{}: only files are compared; download it first", url::masked(&name));
    let text = text::decode(&input::bytes(path)?).context(name.clone())?;
    let mut documents = yaml::parse(&text, Dialect::Kubectl).context(name.clone())?.into_iter();
    let mut first = documents.next().filter(Value::is_object).with_context(|| format!("{name} holds no YAML map"))?;
    if documents.next().is_some() {
        terminal::warning(&format!("{name} has several documents, and only the first is compared"));
    }
    tree::remove(&mut first, "", "metadata");
    tree::remove(&mut first, "", "status");
    Ok(first)
}
