//! `migrate`: mending `metadata.managedFields`. No other field is written.

use anyhow::{Context, ensure};
use clap::Subcommand;
use flux_operator_cluster::{Cluster, FIELD_MANAGER, Resource, Selector};
use flux_operator_flux::group;
use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_operations::{steer, tree};
use serde_json::{Value, json};

use super::resource::explain;
use crate::subject::Subject;
use crate::target::{Session, Target};
use crate::terminal;

/// The field manager of each group's appliers.
const APPLIERS: [(&str, &str); 3] = [
    (group::KUSTOMIZE, "kustomize-controller"),
    (group::HELM, "helm-controller"),
    (flux_operator_api::GROUP, FIELD_MANAGER),
];

#[derive(Subcommand)]
pub enum Migrate {
    /// Move the managed fields of a kind's objects to one API version
    #[command(
        visible_alias = "resource",
        after_help = "Example:\n  flux-operator migrate resources --api-version external-secrets.io/v1 --kind ExternalSecret -A"
    )]
    Resources {
        /// The version to move to, as in external-secrets.io/v1
        #[arg(long)]
        api_version: String,
        /// The kind, as in ExternalSecret
        #[arg(long)]
        kind: String,
        /// Look in every namespace
        #[arg(short = 'A', long)]
        all_namespaces: bool,
        /// List the objects, and write nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Remove the other Flux appliers from the managed fields of the objects in an applier's inventory
    #[command(
        visible_alias = "ownership",
        after_help = "Example:\n  flux-operator migrate owner hr/web -n shop --dry-run"
    )]
    Owner {
        #[command(flatten)]
        subject: Subject,
        /// List the objects, and write nothing
        #[arg(long)]
        dry_run: bool,
    },
}

impl Migrate {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        let session = target.open_in_context().await?;
        let (Self::Resources { dry_run, .. } | Self::Owner { dry_run, .. }) = self;
        let mut run = Run { cluster: &session.cluster, dry_run, seen: 0, changed: 0, failed: 0 };
        match self {
            Self::Resources { api_version, kind, all_namespaces, .. } => {
                run.resources(&api_version, &kind, if all_namespaces { "" } else { &session.namespace }).await?
            }
            Self::Owner { subject, .. } => run.owner(&subject, &session).await?,
        }
        let Run { seen, changed, failed, .. } = run;
        ensure!(failed == 0, "{changed} of {seen} objects are migrated, and {failed} failed");
        terminal::done(&format!("{changed} of {seen} objects {} migrated", if dry_run { "would be" } else { "are" }));
        Ok(())
    }
}

struct Run<'a> {
    cluster: &'a Cluster,
    dry_run: bool,
    seen: usize,
    changed: usize,
    failed: usize,
}

impl Run<'_> {
    async fn resources(&mut self, api_version: &str, kind: &str, namespace: &str) -> anyhow::Result<()> {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let resource = self.cluster.resource(group, version, kind).await.context("--api-version and --kind")?;
        let namespace = if self.cluster.is_namespaced(&resource).await? { namespace } else { "" };
        for object in self.cluster.collection(resource.clone(), namespace).list(&Selector::metadata()).await? {
            self.edit(&resource, &object, |entries| in_version(entries, api_version)).await?;
        }
        Ok(())
    }

    async fn owner(&mut self, subject: &Subject, session: &Session) -> anyhow::Result<()> {
        let id = subject.id(session)?;
        ensure!(tree::is_applier(&id), "{id} is no Kustomization, HelmRelease, ResourceSet or FluxInstance");
        let applier = steer::read(self.cluster, &id).await.map_err(explain)?;
        ensure!(!tree::is_remote(&applier), "{id} applies to another cluster, which this command does not reach");
        ensure!(
            !applier["status"]["inventory"].is_null(),
            "{id} has no inventory; a HelmRelease has one from Flux 2.8"
        );
        for listed in tree::inventory(&applier) {
            let Some(resource) = self.cluster.any_version(&listed.group, &listed.kind).await? else { continue };
            match self.cluster.collection(resource.clone(), &listed.namespace).get_metadata(&listed.name).await {
                Ok(Some(object)) => {
                    self.edit(&resource, &object, |entries| without_others(entries, &id.group, &listed.group)).await?
                }
                Ok(None) => {}
                Err(error) => {
                    (self.seen, self.failed) = (self.seen + 1, self.failed + 1);
                    terminal::error(&format!("{listed}: {error}"));
                }
            }
        }
        Ok(())
    }

    /// `change` gives the new entries and what it has done, or `None` if nothing is due.
    async fn edit(
        &mut self,
        resource: &Resource,
        object: &Object,
        change: impl Fn(&[Value]) -> Option<(Vec<Value>, String)>,
    ) -> anyhow::Result<()> {
        self.seen += 1;
        let change = |object: &Object| change(items(&object["metadata"]["managedFields"]));
        let Some((_, what)) = change(object) else { return Ok(()) };
        let id = ObjectId::new(&resource.group, &resource.kind, object.namespace(), object.name());
        // The API server ignores an empty list, and takes one empty entry to mean none.
        let edit = |object: &Object| {
            change(object)
                .map(|(left, _)| json!({"managedFields": if left.is_empty() { vec![json!({})] } else { left }}))
        };
        let objects = self.cluster.collection(resource.clone(), object.namespace());
        if !self.dry_run
            && let Err(error) = objects.edit_metadata(object, edit).await
        {
            self.failed += 1;
            terminal::error(&format!("{id}: {error}"));
            return Ok(());
        }
        self.changed += 1;
        Ok(terminal::print(&format!("{id}: {what}\n"))?)
    }
}

/// One manager's entries in two versions become one, because the API server would keep only the last.
fn in_version(entries: &[Value], api_version: &str) -> Option<(Vec<Value>, String)> {
    let stale = entries.iter().find(|entry| entry["apiVersion"] != api_version)?;
    let mut moved: Vec<Value> = Vec::new();
    for entry in entries {
        let is_same =
            |other: &Value| ["manager", "operation", "subresource"].iter().all(|key| other[key] == entry[key]);
        match moved.iter_mut().find(|other| is_same(other)) {
            Some(same) => json_patch::merge(same, entry),
            None => moved.push(entry.clone()),
        }
    }
    moved.iter_mut().for_each(|entry| json_patch::merge(entry, &json!({"apiVersion": api_version})));
    Some((moved, format!("from {} to {api_version}", text(&stale["apiVersion"]))))
}

/// What a controller writes on an object of its own kind, such as a finalizer or the status, is not an applier's.
fn without_others(entries: &[Value], owner_group: &str, object_group: &str) -> Option<(Vec<Value>, String)> {
    let is_stale = |entry: &Value| {
        let other = APPLIERS.iter().find(|(group, manager)| *group != owner_group && entry["manager"] == *manager);
        entry["subresource"].is_null()
            && other.is_some_and(|(group, _)| entry["operation"] == "Apply" || *group != object_group)
    };
    let (stale, left): (Vec<_>, Vec<_>) = entries.iter().cloned().partition(is_stale);
    let managers = Vec::from_iter(stale.iter().map(|entry| text(&entry["manager"])));
    (!stale.is_empty()).then(|| (left, format!("without {}", managers.join(", "))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_manager_keeps_its_fields_from_both_versions() {
        let entry =
            |version, fields| json!({"manager": "a", "operation": "Update", "apiVersion": version, "fieldsV1": fields});
        let entries = [entry("x/v1", json!({"f:spec": {"f:a": {}}})), entry("x/v2", json!({"f:spec": {"f:b": {}}}))];
        assert_eq!(in_version(&entries, "x/v2").unwrap().0, [entry("x/v2", json!({"f:spec": {"f:a": {}, "f:b": {}}}))]);
        assert_eq!(in_version(&entries[1..], "x/v2"), None);
    }

    #[test]
    fn only_other_appliers_are_removed() {
        for (manager, operation, subresource, object_group, is_removed) in [
            ("helm-controller", "Update", None, "apps", true),
            ("flux-operator", "Apply", None, "apps", true),
            ("kustomize-controller", "Apply", None, "apps", false),
            ("kubectl", "Apply", None, "apps", false),
            ("helm-controller", "Update", None, group::HELM, false),
            ("helm-controller", "Apply", None, group::HELM, true),
            ("flux-operator", "Apply", Some("status"), "apps", false),
        ] {
            let entry = [json!({"manager": manager, "operation": operation, "subresource": subresource})];
            assert_eq!(without_others(&entry, group::KUSTOMIZE, object_group).is_some(), is_removed, "{entry:?}");
        }
    }
}
