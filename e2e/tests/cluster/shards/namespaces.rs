//! A namespace's label reaching its objects, and what could be stranded.

use std::time::{Duration, Instant};

use super::*;

fn label_writes(lab: &Lab) -> Vec<String> {
    lab.control_plane.writes("operator").into_iter().filter(|write| write.contains("flux-operator-shards")).collect()
}

#[test]
fn only_our_own_label_moves_and_it_comes_back() {
    let lab = Lab::with_real_flux();
    let operator = lab.operator();
    let on = merged(with_sync(), &sharding(json!({"blue": {}, "helm": {"components": ["helm-controller"]}})));
    let off = merged(on.clone(), &json!({"sharding": {"assignNamespaces": null}}));
    lab.converge(&off);
    lab.namespace("shop");
    let objects =
        ["HelmRelease", "Kustomization", "HelmChart", "GitRepository"].map(|kind| flux_object(kind, "shop", "app"));
    objects.iter().for_each(|object| drop(lab.api.try_apply("kustomize-controller", object).unwrap()));
    let pinned = lab.api.apply(&labelled(flux_object("HelmRelease", "shop", "pinned"), "helm")).0;
    let leaving = lab.api.apply(&finalized(flux_object("GitRepository", "shop", "leaving"))).0;
    lab.api.delete(&api::path_of(&leaving));
    let before = identities(&lab, &objects);
    [NAMESPACE, "shop"].into_iter().for_each(|namespace| assign(&lab, namespace, "blue"));
    lab.reconcile();
    let watches = || {
        let metrics = lab.api.request(reqwest::Method::GET, "/metrics").send().unwrap().text().unwrap();
        let open = metrics
            .lines()
            .find(|line| line.starts_with("apiserver_longrunning_requests") && line.contains(r#"resource="buckets""#));
        open.map_or(0, |line| line.rsplit(' ').next().unwrap().parse::<u32>().unwrap())
    };
    assert_eq!(label_writes(&lab), [""; 0]);

    lab.converge(&on);
    wait_in(&lab, &objects, Some("blue"));
    let order: Vec<String> = label_writes(&lab).iter().map(|write| write.rsplit('/').nth(1).unwrap().into()).collect();
    assert_eq!(order, ["gitrepositories", "helmcharts", "kustomizations", "helmreleases"]);
    assert_mentions(&lab.condition("NamespacesAssigned", "False", "LabelIgnored"), &["flux-system (Flux's own)"]);
    assert_eq!(
        [&pinned, &leaving, &lab.api.must_get(api::ROOT).0].map(|object| shard_of(&lab, object)),
        [Some("helm".into()), None, None]
    );
    let reapplied = lab.api.try_apply("kustomize-controller", &objects[0]).unwrap();
    assert_eq!(reapplied.label(KEY), Some("blue"));
    let watching = watches();

    let mut delays: Vec<Duration> = (0..9)
        .map(|index| {
            let (new, started) =
                (lab.api.apply(&flux_object("Kustomization", "shop", &format!("new-{index}"))).0, Instant::now());
            wait_in(&lab, &[new], Some("blue"));
            started.elapsed()
        })
        .collect();
    delays.sort();
    println!("a new object is labelled in {:?} (median of 9)", delays[4]);
    assert!(delays[4] < Duration::from_secs(1));

    lab.set_spec(&merged(off.clone(), &version("9.x")));
    lab.condition("Ready", "False", "BuildFailed");
    // An edit that is refused has not turned the feature off.
    assign(&lab, "shop", "helm");
    wait_in(&lab, &objects[..1], Some("helm"));
    wait_in(&lab, &objects[1..], None);
    lab.api.try_apply("kustomize-controller", &labelled(objects[0].clone(), "blue")).unwrap();
    lab.reconcile();
    assert_eq!(shard_of(&lab, &objects[0]).unwrap(), "blue");
    lab.api.try_apply("kustomize-controller", &objects[0]).unwrap();
    wait_in(&lab, &objects[..1], Some("helm"));

    // Turned off while no operator runs: the labels themselves are the only record.
    drop(operator);
    lab.set_spec(&off);
    let _operator = lab.operator();
    wait_in(&lab, &objects, None);
    until("the watches to end", || watches() == watching - 1);
    assert_eq!((shard_of(&lab, &pinned).unwrap().as_str(), identities(&lab, &objects)), ("helm", before));
}

fn finalized(object: Value) -> Value {
    merged(object, &json!({"metadata": {"finalizers": ["finalizers.fluxcd.io"]}}))
}

#[test]
fn killing_the_operator_in_mid_move_loses_nothing() {
    let lab = Lab::with_mini_flux();
    let mut operator = lab.operator();
    lab.converge(&sharding(json!({"blue": {}})));
    lab.namespace("shop");
    let objects: Vec<Value> =
        (0..400).map(|index| lab.api.apply(&flux_object("Kustomization", "shop", &format!("app-{index}"))).0).collect();
    let before = identities(&lab, &objects);
    let moved =
        || lab.api.list(&format!("/apis/kustomize.toolkit.fluxcd.io/v1/kustomizations?labelSelector={KEY}")).len();
    for (shard, start, end) in [(Some("blue"), 0, 400), (None, 400, 0)] {
        assign(&lab, "shop", shard);
        until("the move to begin", || moved() != start);
        drop(operator);
        assert_ne!(moved(), end, "the kill came too late to show anything");
        operator = lab.operator();
        until("the move to end", || moved() == end);
    }
    assert_eq!(identities(&lab, &objects), before);
}

#[test]
fn a_release_in_mid_upgrade_waits_for_its_end() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    lab.converge(&sharding(json!({"blue": {}})));
    let [busy, idle] = ["busy", "idle"].map(|name| lab.api.apply(&flux_object("HelmRelease", "default", name)).0);
    let report = |status: &str, message: &str| {
        let ready = json!({"type": "Ready", "status": status, "message": message, "lastTransitionTime": jiff::Timestamp::now()});
        lab.api.patch(
            "helm-controller",
            &format!("{}/status", api::path_of(&busy)),
            &json!({"status": {"conditions": [ready]}}),
        );
    };
    report("Unknown", "Running 'upgrade' action with timeout of 5m0s");
    assign(&lab, "default", "blue");
    wait_in(&lab, std::slice::from_ref(&idle), Some("blue"));
    lab.condition("NamespacesAssigned", "Unknown", "Moving");
    assert_eq!(shard_of(&lab, &busy), None);
    report("True", "Helm upgrade succeeded");
    wait_in(&lab, std::slice::from_ref(&busy), Some("blue"));
    lab.condition("NamespacesAssigned", "True", "Assigned");

    let crash = |controller: &str| {
        lab.kubectl(&format!("annotate pod -l app={controller}-blue test/crash=true"));
        lab.api.wait_for(&api::deployment(&format!("{controller}-blue")), |own| {
            own["status"]["availableReplicas"].is_null()
        });
    };
    report("Unknown", "Running 'upgrade' action with timeout of 5m0s");
    crash("source-controller");
    lab.condition("ShardsReady", "False", "CrashLoopBackOff");
    assign(&lab, "default", Value::Null);
    wait_in(&lab, &[idle], None);
    lab.condition("NamespacesAssigned", "Unknown", "Moving");
    assert_eq!(shard_of(&lab, &busy).as_deref(), Some("blue"), "its helm-controller still runs");
    crash("helm-controller");
    wait_in(&lab, &[busy], None);
}

#[test]
fn nothing_is_stranded_in_silence() {
    let lab = Lab::with_real_flux();
    let operator = lab.operator();
    let helm_only = json!({"components": ["helm-controller"]});
    lab.converge(&sharding(json!({"blue": {}, "helm": helm_only})));
    lab.namespace("shop");
    let ours = ["HelmChart", "Kustomization"].map(|kind| lab.api.apply(&flux_object(kind, "shop", "app")).0);
    let failing = json!({"type": "Ready", "status": "False", "reason": "BuildFailed", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"});
    lab.api.patch("test", &format!("{}/status", api::path_of(&ours[1])), &json!({"status": {"conditions": [failing]}}));
    lab.api.apply(&labelled(flux_object("GitRepository", "shop", "app"), "bleu"));
    lab.api.apply(&labelled(flux_object("Kustomization", "default", "lost"), "helm"));
    let pinned = lab.api.apply(&labelled(flux_object("HelmRelease", "default", "pinned"), "blue")).0;
    assign(&lab, "shop", "blue");
    wait_in(&lab, &ours, Some("blue"));

    let stranded = condition_with(&lab, "ObjectsStranded", "2 objects");
    assert_mentions(
        &stranded,
        &[r#"GitRepository/shop/app (the shard "bleu" does not exist)"#, r#""helm" has no kustomize-controller"#],
    );
    assert_eq!(
        ["UnknownShard", "MissingController"]
            .map(|reason| operator.metric(&format!("flux_operator_stranded_objects{{reason=\"{reason}\""))),
        [1.0; 2]
    );
    condition_with(&lab, "ReferencesSplit", "HelmChart/shop/app in blue needs GitRepository/shop/app in bleu");
    let blue = json!({"name": "blue", "version": "v2.8.8", "ready": true, "namespaces": 2, "objects": 3, "failing": 1});
    lab.api.wait_for(INSTANCE, |instance| instance["status"]["shards"][1] == blue);
    let (_, table, warnings) = read_only(&lab, "get shards", "");
    assert_eq!(table.lines().nth(2).unwrap(), "blue     v2.8.8    True    3         1         default, shop");
    assert_mentions(&warnings, &["bleu"]);

    let plan = apply_as_previewed(&lab, &Lab::manifest(&sharding(json!({"helm": helm_only}))));
    assert_eq!(
        (items(&plan["pruned"]).len(), &plan["kept"][0]["object"]),
        (3, &json!("Deployment/flux-system/helm-controller-blue"))
    );
    wait_in(&lab, &ours, None);
    lab.api.wait_gone(&api::namespaced("v1", "services", "source-controller-blue"));
    lab.api.wait_gone(&api::deployment("kustomize-controller-blue"));
    assert_mentions(
        &lab.condition("ShardsDraining", "True", "ObjectsRemain"),
        &["helm-controller-blue", "HelmRelease/default/pinned"],
    );
    assert!(!lab.api.must_get(&api::deployment("helm-controller-blue")).is_terminating());
    lab.api.patch("user", &api::path_of(&pinned), &json!({"metadata": {"labels": null}}));
    lab.api.wait_gone(&api::deployment("helm-controller-blue"));
}

#[test]
fn shards_that_were_made_by_hand_are_adopted() {
    let lab = Lab::with_real_flux();
    let mut objects = crate::adoption::export(&lab, &[]);
    let arguments = "/spec/template/spec/containers/0/args";
    for name in ["source-controller", "helm-controller"] {
        let main = objects.iter_mut().find(|object| object.kind() == "Deployment" && object.name() == name).unwrap();
        let app = json!({"app": format!("{name}-one")});
        let changes = json!({"metadata": {"name": app["app"]}, "spec": {"selector": {"matchLabels": app}, "template": {"metadata": {"labels": app}}}});
        let mut shard = Object(merged(main.0.clone(), &changes));
        for (deployment, selector) in [(main, format!("!{KEY}")), (&mut shard, format!("{KEY}=one"))] {
            deployment
                .pointer_mut(arguments)
                .unwrap()
                .as_array_mut()
                .unwrap()
                .push(format!("--watch-label-selector={selector}").into());
        }
        shard.pointer_mut(arguments).unwrap().as_array_mut().unwrap().push(json!("--concurrent=3"));
        objects.push(shard);
    }
    objects.iter().for_each(|object| drop(lab.api.try_apply("kustomize-controller", object).unwrap()));
    let (instance, _operator) = crate::adoption::take_over(&lab);
    assert_eq!(
        instance["spec"]["sharding"]["overrides"]["one"]["components"],
        json!(["source-controller", "helm-controller"])
    );
    assert_eq!(
        instance["spec"]["sharding"]["overrides"]["one"]["controllers"]["helm-controller"]["args"],
        json!(["--concurrent=3"])
    );
}

#[test]
fn a_listed_namespace_stays_whatever_its_label_and_each_change_is_an_event() {
    let lab = Lab::with_mini_flux();
    let operator = lab.operator();
    lab.converge(&json!({}));
    ["shop", "other"].iter().for_each(|name| lab.namespace(name));
    let [shop, other] =
        ["shop", "other"].map(|namespace| [lab.api.apply(&flux_object("GitRepository", namespace, "app")).0]);
    let listing = json!({"sharding": {"shards": ["a", "b"], "overrides": {"a": {"namespaces": ["shop"]}}}});
    ["shop", "other"].iter().for_each(|name| assign(&lab, name, "b"));
    lab.converge(&listing);
    wait_in(&lab, &shop, Some("a"));
    lab.event("ShardChanged", "from the shard (main) to a: shop");
    assert_eq!(shard_of(&lab, &other[0]), None);

    lab.converge(&merged(listing.clone(), &json!({"sharding": {"assignNamespaces": true}})));
    wait_in(&lab, &other, Some("b"));
    lab.event("ShardChanged", "from the shard (main) to b: other");
    drop(operator);
    ["shop", "other"].iter().for_each(|name| assign(&lab, name, Value::Null));
    let _operator = lab.operator();
    lab.event("ShardChanged", "from the shard b to (main): other");
    wait_in(&lab, &other, None);
    assert_eq!((shard_of(&lab, &shop[0]).as_deref(), lab.events("ShardChanged").len()), (Some("a"), 3));
    assert!(read_only(&lab, "get shards", "").1.lines().any(|line| line.starts_with("a ") && line.ends_with("shop")));

    lab.set_spec(&merged(listing, &json!({"sharding": {"overrides": {"b": {"namespaces": ["shop"]}}}})));
    assert_mentions(
        &lab.condition("Ready", "False", "BuildFailed"),
        &["overrides.a.namespaces[0]", "listed for b too"],
    );
}
