//! `diff instance`: the operator's plan, for people or as JSON.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::bail;
use clap::Args;
use flux_operator_api::NAME;
use flux_operator_api::v1::{FluxInstance, UnknownFields};
use flux_operator_apply::Action;
use flux_operator_apply::changes::Change;
use flux_operator_controller::preview::{Preview, Request};
use flux_operator_manifest::text::{some_of, truncate};
use flux_operator_manifest::tree::items;
use serde_json::{Value, json};

use crate::commands::build::Source;
use crate::output::Format;
use crate::target::Target;
use crate::terminal::{self, Colour, paint};
use crate::{input, lookup, ownership};

const LONGEST_VALUE: usize = 200;
const MOST_CRITICAL: usize = 20;
const MOST_REPEATS: usize = 5;

#[derive(Args)]
pub struct Diff {
    /// A file with a FluxInstance, or - for standard input. ConfigMaps and Secrets that it lacks come from the cluster
    #[arg(short, long, visible_alias = "filename")]
    file: PathBuf,
    /// Print the plan as data, with every value whole
    #[arg(short, long)]
    output: Option<Format>,
    /// As the operator's flag of this name
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    override_manager: Vec<String>,
    #[command(flatten)]
    source: Source,
}

impl Diff {
    pub async fn run(self, target: &Target) -> anyhow::Result<ExitCode> {
        let (object, mut objects) = input::instance(&self.file, target)?;
        objects.retain(|other| input::is_beside(&object, other));
        let unknown = FluxInstance::unknown_fields(&object);
        let instance = match FluxInstance::read(&object, UnknownFields::Ignore) {
            Ok(instance) if !unknown.is_empty() => instance,
            _ => input::validate(&object)?,
        };
        let mut session = target.open().await?;
        session.namespace = instance.namespace().into();
        let live = session.find_instance(NAME).await?.unwrap_or_default();
        // A field that the cluster's CRD has taken is a newer operator's. Any other is a typo.
        let of_live = FluxInstance::unknown_fields(&live);
        if let Some(typo) = unknown.iter().find(|field| !of_live.contains(field)) {
            bail!("{typo}: unknown field; check its spelling, case and indentation");
        }
        let left_out = ownership::left_out(&live, &json!(instance.spec));
        if !left_out.is_empty() {
            terminal::warning(&format!(
                "The preview takes the file for the whole spec, but a field stays until its own writer removes it. It lacks {}",
                some_of(left_out)
            ));
        }
        lookup::add_referenced(&session, &instance, &mut objects).await?;
        let (distribution, origin) = self.source.open(&instance, &objects).await?;
        let mut request = Request::new(&object, &instance, &distribution, &origin);
        (request.referenced, request.override_managers) = (&objects, self.override_manager);
        let preview = Preview::compute(&session.cluster, request).await?;
        preview.warnings.iter().for_each(|warning| terminal::warning(warning));
        match self.output {
            Some(format) => format.print(&json!(preview))?,
            None => terminal::print(&describe(&preview).join(""))?,
        }
        if !preview.has_changes() {
            terminal::done("Nothing would change");
        }
        Ok(u8::from(preview.has_changes()).into())
    }
}

/// What matters most comes last, where a terminal still shows it.
fn describe(preview: &Preview) -> Vec<String> {
    let line =
        |colour, word: &str, rest: &dyn std::fmt::Display| format!("{} {rest}\n", paint(colour, &format!("{word:8}")));
    // Changes to the standard labels repeat on every object, and would bury the other changes.
    let is_to_metadata = |change: &&Change| change.path.starts_with(".metadata.");
    let all: Vec<&Change> = preview.objects.iter().flat_map(|write| &write.changes).filter(is_to_metadata).collect();
    let (mut lines, mut repeated) = (Vec::new(), Vec::new());
    for change in &all {
        let count = all.iter().filter(|other| *other == change).count();
        if count > MOST_REPEATS && !repeated.contains(change) {
            lines.extend(repeated.is_empty().then(|| "On many of the objects below:\n".to_owned()));
            lines.extend(describe_change(change).into_iter().map(|line| format!("{} (on {count})\n", line.trim_end())));
            repeated.push(*change);
        }
    }
    for write in &preview.objects {
        lines.push(match write.action {
            Action::Create => line(Colour::Green, "create", &write.object),
            Action::Adopt => line(Colour::Cyan, "adopt", &write.object),
            _ => line(Colour::Yellow, "change", &write.object),
        });
        let (schema, rest): (Vec<_>, Vec<_>) =
            write.changes.iter().partition(|change| change.path.contains(".schema.openAPIV3Schema"));
        let own = Vec::from_iter(rest.iter().filter(|change| !repeated.contains(change)));
        lines.extend(own.iter().flat_map(|change| describe_change(change)));
        if own.is_empty() && !rest.is_empty() {
            let paths = rest.iter().map(|change| &change.path);
            lines.push(format!("    ~ as above: {}\n", some_of(paths)));
        }
        lines.extend(
            (!schema.is_empty()).then(|| format!("    ~ {} fields of its schema; -o json lists them\n", schema.len())),
        );
    }
    lines.extend(preview.pruned.iter().map(|object| line(Colour::Red, "prune", object)));
    lines.extend(
        preview.kept.iter().map(|kept| line(Colour::Cyan, "keep", &format!("{}: {}", kept.object, kept.reason))),
    );
    for migration in &preview.migrations {
        let removed = migration.removed_versions.join(", ");
        let removed = if removed.is_empty() {
            removed
        } else {
            format!("; {removed} will no longer be served, in any namespace")
        };
        lines.push(line(
            Colour::Yellow,
            "migrate",
            &format!("{}: {} objects to {}{removed}", migration.crd, migration.objects, migration.to),
        ));
    }
    lines.extend(
        preview.disarmed.iter().map(|release| line(Colour::Cyan, "disarm", &format!("the Helm release {release}"))),
    );
    for restart in &preview.restarts {
        lines.push(line(Colour::Red, "restart", &format!("{}: {}", restart.object, restart.pods.join(", "))));
        lines.extend(restart.fields.iter().map(|field| format!("    for {field}\n")));
    }
    let unknown = |field| {
        line(
            Colour::Red,
            "unknown",
            &format!("{field}: the live instance has this field, and this operator would ignore it"),
        )
    };
    lines.extend(preview.unknown_fields.iter().map(unknown));
    lines.extend(preview.lost.iter().map(|loss| line(Colour::Red, "lose", loss)));
    if let Some(moved) = &preview.root_move {
        lines.push(line(Colour::Red, "move", &format!("the root sync, by {}", moved.causes.join(", "))));
        lines.push(format!(
            "    It holds {} objects now, and Flux prunes those that the new manifests lack.\n",
            moved.objects
        ));
        lines.push("    Pruning waits for your acceptance if that is over half of them, or any of these:\n".into());
        lines.extend(moved.critical.iter().take(MOST_CRITICAL).map(|object| format!("      {object}\n")));
        let rest = moved.critical.len().saturating_sub(MOST_CRITICAL);
        lines.extend((rest > 0).then(|| format!("      and {rest} more; -o json lists them\n")));
    }
    lines.extend(preview.held.iter().map(|why| line(Colour::Red, "held", why)));
    let count = |action| preview.objects.iter().filter(|write| write.action == action).count();
    if preview.has_changes() {
        lines.push(format!(
            "\nFlux {}: {} created, {} adopted, {} changed, {} pruned, {} unchanged. Pods that restart: {}. Settings lost: {}.{}\n",
            preview.version,
            count(Action::Create),
            count(Action::Adopt),
            count(Action::Update),
            preview.pruned.len(),
            preview.unchanged,
            preview.restarts.iter().map(|restart| restart.pods.len()).sum::<usize>(),
            preview.lost.len(),
            if preview.root_move.is_some() { " The root sync moves, and Flux may prune more." } else { "" },
        ));
    }
    lines
}

pub fn describe_change(Change { path, before, after }: &Change) -> Vec<String> {
    let show = |value: &Value| truncate(&value.to_string(), LONGEST_VALUE);
    let only_in = |one, other, colour, mark| {
        let missing = items(one).iter().filter(move |item| !items(other).contains(item));
        missing.map(move |item| format!("    {}\n", paint(colour, &format!("{mark} {path}: {}", show(item)))))
    };
    let by_item: Vec<String> =
        only_in(before, after, Colour::Red, '-').chain(only_in(after, before, Colour::Green, '+')).collect();
    let (colour, text) = match (before, after) {
        _ if !by_item.is_empty() => return by_item,
        (Value::Null, _) => (Colour::Green, format!("+ {path}: {}", show(after))),
        (_, Value::Null) => (Colour::Red, format!("- {path}: {}", show(before))),
        (Value::Array(_), Value::Array(_)) => (Colour::Yellow, format!("~ {path}: the same items in another order")),
        _ => (Colour::Yellow, format!("~ {path}: {} → {}", show(before), show(after))),
    };
    vec![format!("    {}\n", paint(colour, &text))]
}
