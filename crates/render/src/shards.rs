//! Each shard's own release, size and controllers, and whether the releases can share one set of CRDs.

use std::collections::BTreeMap;

use flux_operator_api::FieldError;
use flux_operator_api::v1::{Component, ShardOverride};
use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{Minor, Object, Release};

use crate::{Context, Warning, versions};

/// The releases of the shards that have a version of their own, by shard.
pub type ShardReleases<'a> = BTreeMap<&'a str, &'a Release>;

pub(crate) struct Shard<'a> {
    pub name: &'a str,
    /// The render's context, with this shard's release and size.
    pub context: Context<'a>,
    pub components: Vec<Component>,
    pub overrides: Option<&'a ShardOverride>,
}

impl Shard<'_> {
    fn version_field(&self) -> String {
        format!("spec.sharding.overrides.{}.version", self.name)
    }

    pub fn has_own_release(&self, main: Context<'_>) -> bool {
        self.context.release.version != main.release.version
    }

    /// Whether the object belongs to this shard. Its selector counts too, because a patch may have renamed it.
    pub fn owns(&self, object: &Object) -> bool {
        let names = [object.name(), text(&object["spec"]["selector"]["matchLabels"]["app"])];
        names
            .iter()
            .filter_map(|name| name.strip_suffix(self.name)?.strip_suffix('-'))
            .any(|start| Component::from_name(start).is_some())
    }
}

pub(crate) fn is_shardable(context: Context<'_>, component: Component) -> bool {
    match component {
        Component::Notification => false,
        Component::SourceWatcher => context.minor() >= versions::SOURCE_WATCHER_SHARDS,
        _ => true,
    }
}

pub(crate) fn resolve<'a>(
    main: Context<'a>,
    releases: &ShardReleases<'a>,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Shard<'a>>, FieldError> {
    let Some(sharding) = &main.spec.sharding else { return Ok(Vec::new()) };
    let mut shards = Vec::new();
    for name in &sharding.shards {
        let (overrides, field) = (sharding.overrides.get(name), format!("spec.sharding.overrides.{name}"));
        let release = match overrides.filter(|own| !own.version.is_empty()) {
            Some(_) => releases.get(name.as_str()).ok_or_else(|| {
                FieldError::new(format!("{field}.version"), "its release was not given to the renderer")
            })?,
            None => main.release,
        };
        let context = Context { release, size: overrides.and_then(|own| own.size).or(main.size), ..main };
        let can_run = |component: &Component| is_shardable(main, *component) && is_shardable(context, *component);
        let listed = overrides.map_or(&[][..], |own| &own.components);
        if let Some(component) = listed.iter().find(|component| !can_run(component)) {
            let problem = format!(
                "{component} has shards only from Flux {}, in the shard and the main controllers",
                versions::SOURCE_WATCHER_SHARDS
            );
            return Err(FieldError::new(format!("{field}.components"), problem));
        }
        let components = main
            .spec
            .components()
            .into_iter()
            .filter(|component| can_run(component) && (listed.is_empty() || listed.contains(component)));
        let shard = Shard { name, context, components: components.collect(), overrides };
        if shard.has_own_release(main) {
            check_distance(main, &shard)?;
            let warning = versions::check(context).map_err(|error| FieldError::new(shard.version_field(), error))?;
            warnings.extend(warning.map(|warning| Warning {
                message: warning.message.replace("spec.distribution.version", &shard.version_field()),
                ..warning
            }));
        }
        shards.push(shard);
    }
    Ok(shards)
}

fn check_distance(main: Context<'_>, shard: &Shard<'_>) -> Result<(), FieldError> {
    let (own, theirs) = (shard.context.minor(), main.minor());
    let versions = format!("Flux {} and the main controllers' {}", shard.context.release.version, main.release.version);
    let Minor(major, minor) = own;
    FieldError::unless(
        major == theirs.0 && minor.abs_diff(theirs.1) <= 1,
        &shard.version_field(),
        format!("{versions} are more than one minor apart"),
    )?;
    FieldError::unless(
        (own < versions::HELM_RELEASE_V2) == (theirs < versions::HELM_RELEASE_V2),
        &shard.version_field(),
        format!(
            "{versions} cannot share CRDs, because the older helm-controller would lose HelmRelease fields; upgrade them together"
        ),
    )
}

/// The release that CRDs and RBAC come from.
pub(crate) fn newest<'a>(main: Context<'a>, shards: &[Shard<'a>]) -> Context<'a> {
    let releases = shards.iter().map(|shard| shard.context.release).chain([main.release]);
    Context { release: releases.max_by_key(|release| &release.version).unwrap_or(main.release), ..main }
}

/// A controller talks to each of its kinds in the version that its own release stores.
pub(crate) fn check_served(
    own: &[Object],
    installed: &[Object],
    old: &Release,
    new: &Release,
) -> Result<(), FieldError> {
    for crd in own.iter().filter(|object| object.id().is_crd()) {
        let needed = text(&crd.storage_version()["name"]);
        let offered =
            installed.iter().filter(|other| other.id() == crd.id()).flat_map(|other| items(&other["spec"]["versions"]));
        FieldError::unless(
            offered.into_iter().any(|version| version["name"] == needed && version["served"] == true),
            "spec.sharding.overrides",
            format!(
                "Flux {} needs {} {needed}, which the CRDs of Flux {} do not serve; choose versions that are closer",
                old.version,
                crd.name(),
                new.version
            ),
        )?;
    }
    Ok(())
}
