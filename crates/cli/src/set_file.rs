//! A ResourceSet in a file, with the inputs and the providers that the command line is given for it.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use clap::Args;
use flux_operator_api::provider::{ProviderType, ResourceSetInputProviderSpec};
use flux_operator_api::set::ResourceSetSpec;
use flux_operator_api::v1::UnknownFields;
use flux_operator_api::{GROUP, Values};
use flux_operator_manifest::yaml::{self, Dialect};
use flux_operator_manifest::{Object, text, tree};
use flux_operator_resourceset::inputs;
use serde_json::json;

use crate::target::Target;
use crate::{input, terminal};

#[derive(Args)]
pub struct SetFile {
    /// A file with a ResourceSet, or - for standard input
    #[arg(short, long, visible_alias = "filename")]
    file: PathBuf,
    /// A file with a list of input sets, in place of spec.inputs
    #[arg(short, long, value_name = "FILE")]
    pub inputs_from: Option<PathBuf>,
    /// A file with Static input providers
    #[arg(long, value_name = "FILE")]
    inputs_from_provider: Option<PathBuf>,
}

impl SetFile {
    /// The file's first ResourceSet, in its namespace.
    pub async fn read(&self, target: &Target) -> anyhow::Result<(Object, ResourceSetSpec)> {
        let mut sets = input::objects(&self.file)?.into_iter().filter(|object| object.id().is(GROUP, "ResourceSet"));
        let mut set =
            sets.next().with_context(|| format!("{} holds no ResourceSet of {GROUP}/v1", input::name(&self.file)))?;
        ensure!(!set.name().is_empty(), "metadata.name is required");
        if sets.next().is_some() {
            terminal::warning(&format!("Only the first ResourceSet of {} is read", input::name(&self.file)));
        }
        match (set.namespace(), &target.namespace) {
            ("", Some(given)) => set.set_namespace(given),
            ("", None) => set.set_namespace(&target.connection.default_namespace().await),
            _ => {}
        }
        let mut spec = ResourceSetSpec::read(&set, UnknownFields::Ignore)?;
        if let Err(unknown) = ResourceSetSpec::read(&set, UnknownFields::Refuse) {
            terminal::warning(&unknown.to_string());
        }
        if let Some(path) = &self.inputs_from {
            spec.inputs = read_inputs(path).with_context(|| format!("--inputs-from: {}", input::name(path)))?;
        }
        Ok((set, spec))
    }

    /// The providers of `--inputs-from-provider` that are in this namespace, each as if it had listed its input.
    pub fn providers(&self, namespace: &str) -> anyhow::Result<Option<Vec<Object>>> {
        let Some(path) = &self.inputs_from_provider else { return Ok(None) };
        let mut providers = input::objects(path)?;
        providers.retain(|object| object.id().is(GROUP, "ResourceSetInputProvider"));
        ensure!(!providers.is_empty(), "{} holds no ResourceSetInputProvider", input::name(path));
        for provider in &mut providers {
            let spec =
                ResourceSetInputProviderSpec::read(provider, UnknownFields::Ignore).with_context(|| provider.id())?;
            if spec.kind != ProviderType::Static {
                bail!(
                    "{}: only a Static provider can be read from a file, not {:?}; give its inputs with --inputs-from",
                    provider.id(),
                    spec.kind
                );
            }
            let status = json!({"exportedInputs": [inputs::of_static(spec.default_values, provider.name())], "lastExportedRevision": "file"});
            tree::set(provider, &[], "status", status);
        }
        providers.retain(|provider| ["", namespace].contains(&provider.namespace()));
        Ok(Some(providers))
    }
}

fn read_inputs(path: &Path) -> anyhow::Result<Vec<Values>> {
    let documents = yaml::parse(&text::decode(&input::bytes(path)?)?, Dialect::Kubectl)?;
    let lists: Result<Vec<Vec<Values>>, _> = documents.into_iter().map(serde_json::from_value).collect();
    let inputs = lists.ok().context("it must be a list of maps")?.concat();
    ensure!(!inputs.is_empty(), "it holds no input set");
    Ok(inputs)
}
