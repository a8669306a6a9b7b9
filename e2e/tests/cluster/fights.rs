//! No other writer can make the operator write in a hot loop.

use std::time::{Duration, Instant};

use flux_operator_e2e::api::INSTANCE;

use super::*;

/// Undoes the operator's write whenever `undo` sees one, for ten seconds. Returns how many there were.
fn rounds(undo: impl Fn(usize) -> bool) -> usize {
    let (started, mut rounds) = (Instant::now(), 0);
    while started.elapsed() < Duration::from_secs(10) {
        rounds += usize::from(undo(rounds));
        std::thread::sleep(Duration::from_millis(10));
    }
    rounds
}

#[test]
fn whatever_is_fought_over_the_repairs_slow_down_and_the_last_one_comes() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    let listed = json!({"sharding": {"shards": ["a"], "assignNamespaces": true}});
    let owner = json!({"kustomize.toolkit.fluxcd.io/name": "a", "kustomize.toolkit.fluxcd.io/namespace": NAMESPACE});
    lab.converge(&merged(with_sync(), &listed));
    lab.api.patch("test", INSTANCE, &json!({"metadata": {"labels": owner}}));
    lab.api.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": {"sharding.fluxcd.io/key": "a"}}}));
    let sharded = api::path_of(&lab.api.apply(&mini::flux_object("GitRepository", "shop", "app")));
    let elsewhere =
        api::path_of(&lab.api.apply(&merged(Lab::manifest(&json!({})), &json!({"metadata": {"namespace": "shop"}}))));
    let (deployment, state) =
        (api::deployment("helm-controller"), api::namespaced("v1", "secrets", "flux-operator-state"));
    let (status, refusal) = (format!("{INSTANCE}/status"), format!("{elsewhere}/status"));
    let annotation = json!({"metadata": {"annotations": {"kustomize.toolkit.fluxcd.io/prune": null}}});
    // Each has the object, a pointer that the operator's write sets, the merge patch that undoes it, and a limit.
    let fights = [
        (
            deployment.as_str(),
            "/metadata/labels/app.kubernetes.io~1part-of",
            json!({"metadata": {"labels": {"app.kubernetes.io/part-of": "other"}}}),
            10,
        ),
        (&status, "/status/lastAppliedRevision", json!({"status": {"lastAppliedRevision": null}}), 15),
        (&refusal, "/status/conditions", json!({"status": {"conditions": null}}), 10),
        (INSTANCE, "/metadata/finalizers", json!({"metadata": {"finalizers": null}}), 10),
        (INSTANCE, "/metadata/annotations/kustomize.toolkit.fluxcd.io~1prune", annotation, 10),
        (&state, "/data/state.json", json!({"data": {"state.json": null}}), 10),
        (api::ROOT, "/spec/deletionPolicy", json!({"spec": {"deletionPolicy": null}}), 27),
        (
            &sharded,
            "/metadata/labels/sharding.fluxcd.io~1key",
            json!({"metadata": {"labels": {"sharding.fluxcd.io/key": null}}}),
            27,
        ),
    ];
    let api = &lab.api;
    let is_set = |path: &str, pointer: &str| api.must_get(path).pointer(pointer).is_some_and(|value| value != "other");
    let counts = std::thread::scope(|scope| {
        let fighting = fights.each_ref().map(|(path, pointer, patch, _)| {
            until("the first write", || is_set(path, pointer));
            let undo = move |round: usize| {
                is_set(path, pointer) && api.try_patch(["one", "two"][round % 2], path, patch).is_ok()
            };
            scope.spawn(move || rounds(undo))
        });
        fighting.map(|thread| thread.join().unwrap())
    });
    assert!(fights.iter().zip(counts).all(|((.., limit), count)| (2..=*limit).contains(&count)), "{counts:?}");
    fights.iter().for_each(|(path, pointer, ..)| until(pointer, || is_set(path, pointer)));
}
