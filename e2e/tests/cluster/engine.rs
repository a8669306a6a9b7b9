//! The client, the cache and the apply engine, as a controller other than the instance's would use them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use flux_operator_apply::{Action, Applier, Desired, DesiredSet, Effect, Inventory, Planner, Policy};
use flux_operator_cluster::{Cache, Cluster, Connection, Identity, Projection, Resource, Scope, Selector};
use flux_operator_e2e::proxy::{Fault, Proxy};
use flux_operator_manifest::ObjectId;

use super::*;

/// Parses flags as a binary would.
pub fn flags<T: clap::Args + clap::FromArgMatches>(arguments: &[&str]) -> T {
    T::from_arg_matches(&T::augment_args(clap::Command::new("test").no_binary_name(true)).get_matches_from(arguments))
        .unwrap()
}

fn run(kubeconfig: std::path::PathBuf, test: impl AsyncFnOnce(Cluster)) {
    let connection: Connection = flags(&["--kubeconfig", kubeconfig.to_str().unwrap()]);
    flux_operator_runtime::block_on(async {
        test(connection.open(Duration::from_secs(10)).await.unwrap()).await;
        Ok::<_, std::io::Error>(())
    })
    .unwrap();
}

/// The tests' own client blocks, which tokio forbids on the thread of its runtime.
fn blocking<T: Send>(call: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(call).join().unwrap())
}

async fn settle(what: &str, check: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_mins(1);
    while !check() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

fn object(api_version: &str, kind: &str, namespace: Option<&str>, name: &str, content: Value) -> Value {
    merged(
        content,
        &json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace, "labels": {"owner": "previews"}}}),
    )
}

fn set_of(objects: &[&Value]) -> DesiredSet {
    objects.iter().map(|&object| Desired::from(&Object(object.clone()))).collect()
}

fn planner(cluster: Cluster) -> Planner {
    let mut policy = Policy::default();
    policy.owner_labels.insert("owner".into(), "previews".into());
    Planner::with_policy(cluster.writing_as("previews"), policy)
}

#[test]
fn a_second_owner_applies_repairs_and_prunes_under_its_own_account_and_manager() {
    let lab = Lab::new();
    lab.stand_in_crd("kustomize.toolkit.fluxcd.io", "Kustomization");
    lab.kubectl("create clusterrole previews --verb=* --resource=namespaces,configmaps,kustomizations.kustomize.toolkit.fluxcd.io");
    lab.kubectl("create clusterrolebinding previews --clusterrole=previews --serviceaccount=flux-system:previews");
    let namespace = object("v1", "Namespace", None, "preview", json!({}));
    let settings = object("v1", "ConfigMap", Some("preview"), "settings", json!({"data": {"a": "1"}}));
    let app = object(
        "kustomize.toolkit.fluxcd.io/v1",
        "Kustomization",
        Some("default"),
        "app",
        json!({"spec": {"prune": true}}),
    );
    run(lab.control_plane.kubeconfig(), async |cluster| {
        let tenant = cluster.impersonating(&Identity::service_account(NAMESPACE, "previews").unwrap()).unwrap();
        assert!(tenant.impersonating(&Identity::new("admin", &[]).unwrap()).is_err());
        let mut applier = Applier::with_cache(planner(tenant), &Cache::new(cluster), || {});
        let (set, mut inventory) = (set_of(&[&namespace, &settings, &app]), Inventory::default());
        inventory.add(&set);
        assert_eq!(applier.converge(&set, false).await.len(), 3, "{:?}", applier.first_failure());
        applier.watch([]);
        assert!(
            applier.planner.plan(&set, |_| true).await.unwrap().iter().all(|step| step.action == Action::Unchanged)
        );

        blocking(|| lab.api.patch("kubectl-edit", &api::path_of(&settings), &json!({"data": {"b": "2"}})));
        settle("the drift to be seen", || set.iter().any(|desired| applier.is_due(desired))).await;
        assert!(matches!(applier.converge(&set, true).await[0].effect, Effect::Reverted { .. }));
        let repaired = blocking(|| lab.api.must_get(&api::path_of(&settings)));
        assert_eq!((&repaired["data"], items(&repaired["metadata"]["managedFields"]).len()), (&settings["data"], 1));
        assert_eq!(repaired["metadata"]["managedFields"][0]["manager"], "previews");

        let refusal =
            applier.dry_run(&set_of(&[&object("v1", "Secret", Some("default"), "s", json!({}))])).await.unwrap_err();
        assert_mentions(&refusal.to_string(), &["system:serviceaccount:flux-system:previews", "cannot"]);

        // Unlike the instance, this owner deletes its Namespace, and lets its Kustomization prune.
        blocking(|| lab.api.set_finalizers(&api::path_of(&app), &["test/hold"]));
        applier.planner.prune(&mut inventory, &DesiredSet::default(), &mut ()).await.unwrap();
        let going = blocking(|| lab.api.must_get(&api::path_of(&app)));
        assert!(going.is_terminating() && going["spec"]["prune"] == true && inventory.entries().next().is_none());
        assert!(blocking(|| lab.api.get(&api::path_of(&namespace))).is_none_or(|namespace| namespace.is_terminating()));
    });
}

#[test]
fn a_webhook_follows_the_workload_that_serves_it() {
    let lab = Lab::new();
    let pod = json!({"metadata": {"labels": {"app": "a"}}, "spec": {"containers": [{"name": "a", "image": "a"}]}});
    let server = object(
        "apps/v1",
        "Deployment",
        Some("default"),
        "server",
        json!({"spec": {"selector": {"matchLabels": {"app": "a"}}, "template": pod}}),
    );
    let webhook = object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", None, "hook", json!({}));
    run(lab.control_plane.kubeconfig(), async |cluster| {
        let mut applier = Applier::with_cache(planner(cluster.clone()), &Cache::new(cluster), || {});
        let applied = applier.converge(&set_of(&[&webhook, &server]), false).await;
        assert_eq!(Vec::from_iter(applied.iter().map(|one| one.id.name.as_str())), ["server", "hook"]);
    });
}

/// A server that has no object stands in for the API server, so that the engine's own time shows.
#[test]
fn planning_takes_linear_time() {
    let resources = json!({"resources": [{"name": "namespaces", "kind": "Namespace"}]}).to_string();
    let server = http::Server::start(move |request, reply| match (request.method.as_str(), request.path.as_str()) {
        ("GET", "/api/v1") => reply.send(200, &[], &resources),
        ("GET", _) => reply.send(404, &[], r#"{"details": {"name": "any"}}"#),
        _ => reply.send(200, &[], "{}"),
    });
    let (folder, namespace) = (tempfile::tempdir().unwrap(), object("v1", "Namespace", None, "new", json!({})));
    let kubeconfig = json!({"current-context": "a", "contexts": [{"name": "a", "context": {"cluster": "a"}}], "clusters": [{"name": "a", "cluster": {"server": format!("http://{}", server.address)}}]});
    std::fs::write(folder.path().join("config"), kubeconfig.to_string()).unwrap();
    run(folder.path().join("config"), async |cluster| {
        let mut times = Vec::new();
        for count in [2_000, 20_000] {
            let maps = Vec::from_iter(
                (0..count).map(|index| object("v1", "ConfigMap", Some("new"), &format!("m{index}"), json!({}))),
            );
            let set = set_of(&Vec::from_iter(maps.iter().chain([&namespace])));
            let (mut applier, started) =
                (Applier::with_cache(planner(cluster.clone()), &Cache::new(cluster.clone()), || {}), Instant::now());
            let plan = applier.dry_run(&set).await.unwrap();
            assert_eq!(plan.len(), count + 1);
            applier.accept_plan(&set, plan);
            times.push(started.elapsed());
        }
        // Ten times the objects would take a hundred times as long if each scanned the rest.
        assert!(times[1] < 40 * times[0], "{times:?}");
    });
}

#[test]
fn watches_are_shared_by_scope_and_keep_apart_otherwise() {
    let lab = Lab::new();
    let [here, there] = ["default", NAMESPACE]
        .map(|namespace| lab.api.apply(&object("v1", "ConfigMap", Some(namespace), "a", json!({}))).id());
    let scope = |id: &ObjectId| Scope::new(Resource::config_maps(), &id.namespace, Selector::labels("owner"));
    let lists =
        || lab.control_plane.requests("cache").iter().filter(|request| request.contains("/default/configmaps")).count();
    run(lab.control_plane.kubeconfig_as("cache", &lab.api.server), async |cluster| {
        let (cache, changes) = (Cache::new(cluster), Arc::new(AtomicUsize::new(0)));
        let counted = changes.clone();
        let mut both = cache.view(Projection::default(), |_| {});
        let mut one = cache.view(Projection::default(), move |object| {
            _ = counted.fetch_add(usize::from(object.is_some()), Ordering::Relaxed)
        });
        one.watch([scope(&here)].into());
        both.watch([scope(&here)].into());
        settle("the first list", || both.is_complete()).await;
        both.watch([scope(&here), scope(&there)].into());
        settle("the second list", || both.is_complete() && lists() > 0).await;
        assert!(both.get(&here).is_some() && both.get(&there).is_some() && one.get(&there).is_none());
        assert_eq!((lists(), changes.load(Ordering::Relaxed)), (1, 1));

        drop((both, one));
        let mut later = cache.view(Projection::default(), |_| {});
        later.watch([scope(&here)].into());
        settle("a new watch, as the old one has ended", || lists() == 2).await;
    });
}

#[test]
fn a_create_with_a_generated_name_is_sent_once_and_discovery_is_remembered() {
    let lab = Lab::new();
    let proxy = Proxy::start(lab.api.clone());
    proxy.inject(|request| (request.method == "POST").then_some(Fault::Misreport(504)));
    run(lab.control_plane.kubeconfig_as("client", &proxy.url()), async |cluster| {
        let generated = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "run-", "labels": {"run": "a"}}});
        assert!(cluster.collection(Resource::config_maps(), "default").create(&generated).await.is_err());
        assert_eq!(blocking(|| lab.api.list("/api/v1/configmaps?labelSelector=run")).len(), 1);

        let asked = Arc::new(AtomicUsize::new(0));
        let counted = asked.clone();
        proxy.inject(move |request| {
            counted.fetch_add(usize::from(!request.path.contains("/namespaces/")), Ordering::Relaxed);
            None
        });
        let report = ObjectId::new("fluxcd.controlplane.io", "FluxReport", NAMESPACE, "flux");
        for _ in 0..3 {
            assert_eq!(cluster.find(&report).await, Ok(None));
        }
        assert_eq!(asked.load(Ordering::Relaxed), 2);
        let crd = api::crd("fluxreports.fluxcd.controlplane.io");
        blocking(|| lab.api.delete(&crd));
        blocking(|| lab.api.wait_gone(&crd));
        blocking(|| lab.api.wait_gone(api::REPORT.trim_end_matches("/flux")));
        assert_eq!(cluster.find(&report).await, Ok(None), "a kind that has gone is no error");
    });
}
