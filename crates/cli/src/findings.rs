//! A diagnosis as text.

use flux_operator_diagnosis::{Finding, Ref, Report, Scope, Step, ago};
use jiff::Timestamp;

use crate::terminal::{Colour, paint};

/// `-o json` has all that a cause blocks.
const MAX_TREE: usize = 12;

pub fn text(report: &Report, scope: &Scope, hidden: &[&str], now: Timestamp) -> String {
    let unseen =
        if hidden.is_empty() { String::new() } else { format!("I cannot see the kinds {}.", hidden.join(", ")) };
    let mut parts = Vec::from_iter(report.findings.iter().map(|finding| describe(finding, now)));
    if parts.is_empty() {
        let count = format!("{} Flux object{}", report.objects, if report.objects == 1 { "" } else { "s" });
        let summary = match scope {
            Scope::Object(id) if report.objects == 0 && report.delivery.iter().all(|step| step.is_seen) => {
                format!("Flux does not deliver {id}.")
            }
            Scope::Object(id) => format!("Nothing that I can see holds {id} back."),
            Scope::Namespace(_) if report.objects == 0 => {
                format!("There is no Flux object {}; -A looks everywhere.", place(scope))
            }
            _ if report.unready > 0 => {
                format!("No finding in {count} {}. Still on the way to Ready: {}.", place(scope), report.unready)
            }
            _ => format!("No finding in {count} {}.", place(scope)),
        };
        parts.push(format!("{} {summary} {unseen}", paint(Colour::Green, "✔")).trim_end().to_owned() + "\n");
    } else if !unseen.is_empty() {
        parts.push(unseen + "\n");
    }
    if report.delivery.len() > 1 {
        parts.push(field("", "Delivered by", report.delivery[1..].iter().map(|step| of_step(step, now))));
    }
    parts.join("\n")
}

pub fn place(scope: &Scope) -> String {
    if let Scope::Namespace(namespace) = scope {
        format!("in the namespace {namespace}")
    } else {
        "in the cluster".into()
    }
}

fn of_step(step: &Step, now: Timestamp) -> String {
    let revision = if step.revision.is_empty() { String::new() } else { format!(" at {}", step.revision) };
    let fetched = step.fetched_at.map_or(String::new(), |at| format!(", fetched {}", ago(at, now)));
    format!("{}{revision}{fetched}{}", name(&step.id), if step.is_seen { "" } else { ", which I cannot see" })
}

/// A name in a dump has passed no API server's checks.
fn name(id: &Ref) -> String {
    id.0.to_string().replace(char::is_control, "")
}

fn describe(finding: &Finding, now: Timestamp) -> String {
    let mut tree = Vec::new();
    branch(finding, &finding.cause, "", &mut tree);
    tree.extend((finding.blocks_count > tree.len()).then(|| format!("and {} more", finding.blocks_count - tree.len())));
    let commands = finding.commands.iter().map(|command| paint(Colour::Cyan, command));
    [
        format!("{} {}: {}\n", paint(Colour::Red, "✗"), name(&finding.cause), finding.reason),
        format!("  {}\n", finding.message),
        field("  ", "Evidence", finding.evidence.iter().cloned()),
        field("  ", "Since", finding.since.map(|since| format!("{since:.0}, {}", ago(since, now)))),
        field("  ", "Blocks", tree),
        field("  ", "Fix", [finding.advice().to_owned()].into_iter().chain(commands)),
    ]
    .concat()
}

fn branch(finding: &Finding, parent: &Ref, indent: &str, lines: &mut Vec<String>) {
    let mut children = finding.blocks.iter().filter(|blocked| blocked.via == *parent).peekable();
    while let Some(child) = children.next().filter(|_| lines.len() < MAX_TREE) {
        let (own, below) = match (*parent == finding.cause, children.peek()) {
            (true, _) => ("", ""),
            (_, Some(_)) => ("├─ ", "│  "),
            (_, None) => ("└─ ", "   "),
        };
        lines.push(format!("{indent}{own}{}", name(&child.id)));
        branch(finding, &child.id, &format!("{indent}{below}"), lines);
    }
}

fn field(indent: &str, title: &str, lines: impl IntoIterator<Item = String>) -> String {
    let (mut title, width) = (format!("{title}:"), title.len().max(8) + 1);
    lines.into_iter().map(|line| format!("{indent}{:width$} {line}\n", std::mem::take(&mut title))).collect()
}
