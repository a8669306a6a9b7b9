//! The two root objects of a render, and how two such pairs differ.

use flux_operator_api::{NAME, keys};
use flux_operator_apply::changes::{self, Change};
use flux_operator_apply::{DesiredSet, Inventory, Step};
use flux_operator_cluster::View;
use flux_operator_flux::source::git_reference;
use flux_operator_flux::{is_flux_object, kustomization};
use flux_operator_manifest::Object;
use serde::{Deserialize, Serialize};

/// Fields that only set timing.
const TIMING: [&str; 3] = ["interval", "retryInterval", "timeout"];
/// The other fields that do not choose what is deployed. A change to any field outside these two lists counts as a
/// move.
const NOT_CONTENT: [&str; 15] = [
    "suspend",
    "wait",
    "healthChecks",
    "healthCheckExprs",
    "dependsOn",
    "force",
    "deletionPolicy",
    "decryption",
    "verify",
    "secretRef",
    "certSecretRef",
    "proxySecretRef",
    "serviceAccountName",
    "provider",
    "insecure",
];

/// The root objects. A patch can remove either.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RootPair {
    pub source: Option<Object>,
    pub kustomization: Option<Object>,
}

impl FromIterator<Object> for RootPair {
    fn from_iter<T: IntoIterator<Item = Object>>(objects: T) -> Self {
        let mut pair = Self::default();
        for object in objects.into_iter().filter(|object| is_flux_object(&object.id())) {
            let slot = if kustomization::is(&object.id()) { &mut pair.kustomization } else { &mut pair.source };
            *slot = Some(object);
        }
        pair
    }
}

impl RootPair {
    pub fn of(objects: &DesiredSet) -> Self {
        objects.iter().filter(|desired| is_flux_object(&desired.id)).map(|desired| desired.object()).collect()
    }

    /// The root of the applied render and that of a new one. With no applied render, the dry run
    /// compares the instance's own objects in the cluster instead.
    pub fn before_and_after(
        applied: Option<&DesiredSet>,
        new: &DesiredSet,
        plan: &[Step],
        inventory: &Inventory,
    ) -> (Self, Self) {
        let compared = || {
            plan.iter()
                .filter(|step| is_flux_object(&step.id) && inventory.contains(&step.id))
                .filter_map(|step| step.comparison.as_ref())
        };
        match applied {
            Some(applied) => (Self::of(applied), Self::of(new)),
            None => (
                compared().map(|both| both.before.clone()).collect(),
                compared().map(|both| both.after.clone()).collect(),
            ),
        }
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.kustomization.iter().chain(&self.source)
    }

    /// These objects as the cache has them.
    pub fn cached(&self, live: &View) -> Self {
        self.objects().filter_map(|object| live.get(&object.id())).map(|object| Object::clone(&object)).collect()
    }

    pub fn prunes(&self) -> bool {
        self.kustomization.as_ref().is_some_and(|own| own["spec"]["prune"] == true)
    }

    pub fn is_empty(&self) -> bool {
        self.objects().next().is_none()
    }

    /// The objects that `new` lacks and the fields that it changes, apart from timing. Values are
    /// left out, because a URL can hold a password.
    pub fn differences(&self, new: &Self) -> Vec<String> {
        let of_one = |old: &Object| match new.objects().find(|new| new.id() == old.id()) {
            None => vec![format!("the kind or name of {}", old.id())],
            Some(new) => {
                let changes = changes::between(old, new);
                let mut fields: Vec<_> =
                    changes.iter().filter_map(spec_field).filter(|field| !TIMING.contains(field)).collect();
                fields.dedup();
                fields.iter().map(|field| format!("spec.{field} of {}", old.id())).collect()
            }
        };
        self.objects().flat_map(of_one).collect()
    }

    /// The protections of this pair that `new` gives up.
    pub fn protections_lost(&self, new: &Self) -> Vec<String> {
        let mut lost = Vec::new();
        for (old, new) in [(&self.source, &new.source), (&self.kustomization, &new.kustomization)] {
            let (Some(old), Some(new)) = (old, new) else { continue };
            let is_dropped = |field: &&str| !old["spec"][field].is_null() && new["spec"][field].is_null();
            let dropped = ["verify", "decryption"].into_iter().filter(is_dropped);
            let starts_pruning = old["spec"]["prune"] == false && new["spec"]["prune"] == true;
            lost.extend(
                dropped
                    .chain(starts_pruning.then_some("prune: false"))
                    .map(|field| format!("{} loses spec.{field}", new.id())),
            );
        }
        lost
    }
}

/// The changes to a root object that can make Flux prune.
pub fn moves(step: &Step) -> impl Iterator<Item = &Change> {
    let is_respelt = step.comparison.as_ref().is_some_and(|both| follows_the_same(&both.before, &both.after));
    step.changes.iter().filter(move |change| is_move(change) && !(is_respelt && spec_field(change) == Some("ref")))
}

/// `flux bootstrap` writes `branch: main` where we write `name: refs/heads/main`.
fn follows_the_same(before: &Object, after: &Object) -> bool {
    let [old, new] =
        [before, after].map(|source| (git_reference(&source["spec"]["ref"]), &source["spec"]["ref"]["commit"]));
    before.kind() == "GitRepository" && old.0.is_some() && old == new
}

fn is_move(change: &Change) -> bool {
    match spec_field(change) {
        Some("prune") => change.after == true,
        field => field.is_some_and(|field| !TIMING.contains(&field) && !NOT_CONTENT.contains(&field)),
    }
}

fn spec_field(change: &Change) -> Option<&str> {
    change.path.strip_prefix(".spec.")?.split(['.', '[']).next()
}

/// The command that accepts one held change.
pub fn accept_command(namespace: &str, token: &str) -> String {
    format!("kubectl -n {namespace} annotate --overwrite fluxinstance {NAME} {}={token}", keys::ACCEPT_ROOT_CHANGE)
}

#[cfg(test)]
pub mod tests {
    use serde_json::{Value, json};

    use super::*;

    pub fn pair(source: Value, kustomization: Value) -> RootPair {
        let object = |group: &str, kind: &str, spec| {
            Object(
                json!({"apiVersion": format!("{group}.toolkit.fluxcd.io/v1"), "kind": kind, "metadata": {"name": "r", "namespace": "n", "generation": 1}, "spec": spec}),
            )
        };
        [object("source", "GitRepository", source), object("kustomize", "Kustomization", kustomization)]
            .into_iter()
            .collect()
    }

    #[test]
    fn any_field_that_may_choose_content_is_a_move() {
        for (path, after, expected) in [
            (".spec.path", json!("b"), true),
            (".spec.ref.tag", json!("v2"), true),
            (".spec.patches[a].patch", json!("x"), true),
            (".spec.fieldOfALaterFlux", json!(1), true),
            (".spec.prune", json!(true), true),
            (".spec.prune", json!(false), false),
            (".spec.interval", json!("1m"), false),
            (".spec.secretRef.name", json!("a"), false),
            (".metadata.labels.a", json!("b"), false),
        ] {
            assert_eq!(is_move(&Change { path: path.into(), before: Value::Null, after }), expected, "{path}");
        }
    }

    #[test]
    fn another_spelling_of_a_git_reference_follows_the_same() {
        let source = |reference| pair(json!({"ref": reference}), json!({})).source.unwrap();
        for (before, expected) in [
            (json!({"branch": "main"}), true),
            (json!({"tag": "main"}), false),
            (json!({"branch": "main", "semver": "1.x"}), false),
            (json!({"name": "refs/heads/main", "commit": "a"}), false),
        ] {
            assert_eq!(follows_the_same(&source(before), &source(json!({"name": "refs/heads/main"}))), expected);
        }
    }

    #[test]
    fn each_lost_protection_is_named() {
        let strict =
            pair(json!({"verify": {"mode": "HEAD"}}), json!({"decryption": {"provider": "sops"}, "prune": false}));
        let lax = pair(json!({}), json!({"prune": true}));
        let expected = [
            "GitRepository/n/r loses spec.verify",
            "Kustomization/n/r loses spec.decryption",
            "Kustomization/n/r loses spec.prune: false",
        ];
        assert_eq!(strict.protections_lost(&lax), expected);
        assert!(lax.protections_lost(&strict).is_empty() && strict.protections_lost(&RootPair::default()).is_empty());
    }
}
