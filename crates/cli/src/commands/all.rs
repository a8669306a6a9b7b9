//! `get all` and `reconcile all`.

use anyhow::ensure;
use clap::{Args, ValueEnum};
use flux_operator_operations::list::{Query, Row, State, list};
use flux_operator_operations::{Error, steer};
use serde_json::{Value, json};

use crate::output::Format;
use crate::target::{Session, Target};
use crate::{subject, terminal};

#[derive(Args)]
struct Filter {
    /// Look in every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Only those whose READY is True, False, Unknown or Suspended
    #[arg(long, value_name = "STATUS", value_parser = subject::state)]
    ready_status: Option<State>,
}

impl Filter {
    /// Fails if nothing matches.
    async fn rows(&self, session: &Session, kinds: &[String]) -> anyhow::Result<Vec<Row>> {
        let kinds = kinds.iter().map(|word| subject::own_kind(word)).collect::<Result<_, _>>()?;
        let namespace = if self.all_namespaces { "" } else { &session.namespace };
        let query = Query { kinds, namespace: namespace.into(), state: self.ready_status };
        let listing = list(&session.cluster, &query).await?;
        let place = if self.all_namespaces { "any namespace" } else { namespace };
        if !listing.hidden.is_empty() {
            terminal::warning(&format!("you may not list these kinds: {}", listing.hidden.join(", ")));
        }
        ensure!(!listing.rows.is_empty(), "no object matches in {place}");
        Ok(listing.rows)
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    Table,
    Json,
    Yaml,
}

#[derive(Args)]
pub struct Get {
    /// Only these kinds [default: all but Alert, Provider, ExternalArtifact and FluxReport]
    #[arg(long, value_delimiter = ',')]
    kind: Vec<String>,
    #[command(flatten)]
    filter: Filter,
    #[arg(short, long, default_value = "table")]
    output: Output,
}

impl Get {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        let rows = self.filter.rows(&target.open_in_context().await?, &self.kind).await?;
        let cells = rows.into_iter().map(|Row { id, state, message, last_reconciled, .. }| {
            [id.kind, format!("{}/{}", id.namespace, id.name), last_reconciled, state.word().into(), message]
        });
        let format = match self.output {
            Output::Json => Format::Json,
            Output::Yaml => Format::Yaml,
            Output::Table => {
                let heading = ["KIND", "NAME", "LAST RECONCILED", "READY", "MESSAGE"].map(String::from);
                return Ok(terminal::print(&terminal::table(&Vec::from_iter([heading].into_iter().chain(cells))))?);
            }
        };
        format.print(&Value::from_iter(cells.map(|[kind, name, time, ready, message]| {
            json!({"kind": kind, "name": name, "lastReconciled": time, "ready": ready, "message": message})
        })))
    }
}

#[derive(Args)]
pub struct Reconcile {
    /// The kind, as in ks or HelmRelease
    #[arg(long, required = true, value_delimiter = ',')]
    kind: Vec<String>,
    #[command(flatten)]
    filter: Filter,
    /// Upgrade HelmReleases even if nothing has changed, or have input providers ignore their schedules
    #[arg(long)]
    force: bool,
}

impl Reconcile {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        let session = target.open_in_context().await?;
        let (mut triggered, mut failed) = (0, 0);
        for Row { id, .. } in self.filter.rows(&session, &self.kind).await? {
            match steer::reconcile(&session.cluster, &id, self.force).await {
                Ok(_) => {
                    triggered += 1;
                    terminal::done(&format!("Reconciliation triggered for {}/{}", id.namespace, id.name));
                }
                Err(error @ (Error::Suspended(_) | Error::Missing(_))) => terminal::warning(&error.to_string()),
                Err(error) => {
                    failed += 1;
                    terminal::error(&format!("{id}: {error}"));
                }
            }
        }
        ensure!(failed == 0, "{failed} of {} requests failed", failed + triggered);
        ensure!(triggered > 0, "no reconciliation was triggered");
        Ok(())
    }
}
