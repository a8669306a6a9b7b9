//! `diff resourceset`.

use std::process::ExitCode;

use clap::Args;
use flux_operator_api::provider::ResourceSetInputProvider;
use flux_operator_cluster::Resource;
use flux_operator_resourceset::inputs::Selection;
use flux_operator_resourceset::preview::Preview;
use serde_json::json;

use super::diff::describe_change;
use crate::lookup;
use crate::output::Format;
use crate::set_file::SetFile;
use crate::target::Target;
use crate::terminal::{self, Colour, paint};

#[derive(Args)]
#[group(id = "diff-set")]
pub struct Diff {
    #[command(flatten)]
    file: SetFile,
    /// Print the plan as data, with every value whole
    #[arg(short, long)]
    output: Option<Format>,
}

impl Diff {
    pub async fn run(self, target: &Target) -> anyhow::Result<ExitCode> {
        let ((set, spec), session) = (self.file.read(target).await?, target.open().await?);
        let providers = match self.file.providers(set.namespace())? {
            None if !spec.inputs_from.is_empty() => {
                lookup::list(&session, Resource::of::<ResourceSetInputProvider>(), set.namespace()).await?
            }
            given => given.unwrap_or_default(),
        };
        let selection = Selection::new(&spec, &Vec::from_iter(&providers))?;
        let preview = Preview::compute(&session.cluster, &set, &spec, &selection).await?;
        preview.warnings.iter().for_each(|warning| terminal::warning(warning));
        match self.output {
            Some(format) => format.print(&json!(preview))?,
            None if preview.objects.is_empty() => terminal::done("Nothing would change"),
            None => terminal::print(&describe(&preview))?,
        }
        Ok(u8::from(!preview.objects.is_empty()).into())
    }
}

fn describe(preview: &Preview) -> String {
    let actions = [
        ("create", Colour::Green),
        ("adopt", Colour::Cyan),
        ("change", Colour::Yellow),
        ("replace", Colour::Red),
        ("delete", Colour::Red),
    ];
    let (mut lines, mut counts) = (String::new(), Vec::new());
    for (action, colour) in actions {
        let writes = Vec::from_iter(preview.objects.iter().filter(|write| write.action == action));
        for write in &writes {
            lines += &format!("{} {}\n", paint(colour, &format!("{action:8}")), write.object);
            lines.extend(write.changes.iter().flat_map(describe_change));
        }
        counts.push(format!("{} to {action}", writes.len()));
    }
    lines.extend(preview.held.iter().map(|why| format!("{} {why}\n", paint(Colour::Red, "held    "))));
    format!("{lines}\n{}, {} unchanged.\n", counts.join(", "), preview.unchanged)
}
