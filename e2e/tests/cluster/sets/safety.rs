//! What must never cause a delete, and what a set must not let its author do.

use std::time::{Duration, Instant};

use super::*;

fn from(reference: Value) -> Value {
    merged(named(&[""; 0]), &json!({"inputs": null, "inputsFrom": [reference]}))
}

fn uids(lab: &Lab) -> Vec<String> {
    made(lab).iter().map(|name| lab.api.must_get(&config_map_path(name)).uid().into()).collect()
}

#[test]
fn an_input_that_is_missing_failing_or_not_yet_known_prunes_nothing() {
    let (lab, _operator) = start();
    let values = |name: &str| json!({"defaultValues": {"name": name}});
    let (one, two) = (provide(&lab, "one", values("a")), provide(&lab, "two", values("b")));
    let selecting = |value: &str| from(json!({"selector": {"matchLabels": {"use": value}}}));
    let set = Set::new(&lab, "apps", &selecting("yes"));
    until("both objects", || made(&lab) == ["a", "b"]);
    let before = uids(&lab);
    set.ready();

    set.edit(&from(json!({"name": "oen"}))).says("Stalled", &["spec.inputsFrom[0].name", "oen"]);
    set.edit(&selecting("yse")).says("Ready", &["False PruneHeld", "use in (yse)", "2 of 2"]);
    set.edit(&merged(selecting("yes"), &json!({"resources": [config_map("<< inputs.absent >>", json!({}))]})))
        .says("Stalled", &["BuildFailed", "absent"]);
    // The last good render is still repaired.
    lab.api.patch("kubectl-edit", &config_map_path("a"), &json!({"data": {"a": "x"}}));
    lab.api.wait_for(&config_map_path("a"), |live| live["data"]["a"] == "b");
    set.edit(&selecting("yes")).ready();

    // A provider that is created again, and then never lists.
    lab.api.delete(&one);
    lab.api.wait_gone(&one);
    set.says("Ready", &["A provider has gone"]);
    provide(&lab, "one", json!({"type": "GiteaBranch", "url": "https://git.test/a/b"}));
    set.says("Ready", &["False InputsNotReady", "one has not listed"]);
    provide(&lab, "one", values("a"));
    set.ready();
    assert_eq!(uids(&lab), before);

    provide(&lab, "one", values("c"));
    until("the new input", || made(&lab) == ["b", "c"]);
    [one, two].iter().for_each(|provider| lab.api.delete(provider));
    until("the pruning", || made(&lab).is_empty());
    set.ready();
}

#[test]
fn a_change_past_the_limit_waits_to_be_accepted_also_across_a_restart() {
    let (lab, operator) = start();
    let limited = |names: &[&str]| merged(named(names), &json!({"pruneLimit": "25%"}));
    let set = Set::new(&lab, "apps", &limited(&["a", "b", "c", "d"]));
    set.ready();
    set.edit(&limited(&["a", "b", "c"])).ready();
    set.edit(&limited(&["a", "new"])).says("Stalled", &["PruneHeld"]);
    drop(operator);
    let _operator = start_operator(&lab, &[]);
    assert_mentions(&cli(&lab, "reconcile rset apps", "").unwrap_err(), &["PruneHeld"]);
    let held = set.says("Ready", &["2 of 3", "ConfigMap/default/b"]);
    assert_eq!(made(&lab), ["a", "b", "c"]);
    process::run(lab.tool("sh").args(["-c", held.split("To go ahead: ").nth(1).unwrap()]));
    set.ready();
    assert_eq!(made(&lab), ["a", "new"]);
}

#[test]
fn force_replaces_only_for_an_immutable_field_and_only_with_a_valid_object() {
    let (lab, _operator) = start();
    let spec = |app: &str, container: Value| json!({"resources": [deployment("web", app, container), config_map("a", json!({"data": {"app": app}}))]});
    let set = Set::new(&lab, "apps", &spec("one", json!({})));
    set.ready();
    let live = || lab.api.must_get("/apis/apps/v1/namespaces/default/deployments/web");
    let first = live();
    set.edit(&spec("two", json!({}))).says("Ready", &["False", "immutable"]);
    assert_eq!(lab.api.must_get(&config_map_path("a"))["data"]["app"], "one", "a refusal holds back the whole stage");
    set.edit(&spec("one", json!({}))).ready();
    set.annotate("force", "enabled");
    for app in ["one", "two"] {
        set.edit(&spec(app, json!({"imagePullPolicy": "Alwayz"}))).says("Ready", &["False", "Alwayz"]);
    }
    assert_eq!(live().uid(), first.uid());
    set.edit(&spec("two", json!({"imagee": "typo"}))).ready();
    set.says("FieldsKnown", &["False", "Deployment .spec.template.spec.containers.imagee"]);
    assert_ne!(live().uid(), first.uid());

    // The API server quotes a Job's whole template before it says that this is immutable.
    let with_job = |image: &str| json!({"resources": [job("migrate", json!({"spec": {"template": pod("migrate", json!({"image": image}))}}))]});
    set.edit(&with_job("app.test/a:1")).ready();
    set.edit(&with_job("app.test/a:2")).ready();
}

#[test]
fn an_object_that_two_sets_list_is_not_fought_over_and_goes_with_the_last() {
    let (lab, _operator) = start();
    let shared = |by: &str| json!({"resources": [config_map("shared", json!({"data": {"by": by}}))]});
    let first = Set::new(&lab, "first", &shared("first"));
    first.ready();
    let before = lab.api.must_get(&config_map_path("shared"));
    let second = Set::new(&lab, "second", &shared("second"));
    second.ready();
    second.says("ObjectsExclusive", &["False", "ConfigMap/default/shared (by ResourceSet/default/first)"]);
    assert_eq!(lab.api.must_get(&config_map_path("shared")), before);
    first.delete();
    assert_eq!(lab.api.wait_for(&config_map_path("shared"), |live| live["data"]["by"] == "second").uid(), before.uid());
    second.delete();
    assert_eq!(made(&lab), [""; 0]);
}

#[test]
fn an_adopted_object_loses_the_marks_by_which_its_old_owner_would_prune_it() {
    let (lab, _operator) = start();
    let bare = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}});
    let labels = json!({"kustomize.toolkit.fluxcd.io/name": "apps", "kustomize.toolkit.fluxcd.io/namespace": "a", "kept": "yes"});
    lab.api.try_apply("kustomize-controller", &merged(bare.clone(), &json!({"metadata": {"labels": labels}}))).unwrap();
    Set::new(&lab, "apps", &json!({"resources": [bare]})).ready();
    let live = lab.api.must_get("/api/v1/namespaces/shop");
    assert_eq!([live.label("kustomize.toolkit.fluxcd.io/name"), live.label("kept")], [None, Some("yes")]);
}

#[test]
fn a_tenants_set_has_only_its_accounts_rights() {
    let lab = Lab::new();
    let _operator = start_operator(&lab, &["--default-service-account=tenant"]);
    let grant = || lab.kubectl("-n default create rolebinding tenant --role=tenant --serviceaccount=default:tenant");
    lab.kubectl("-n default create serviceaccount tenant");
    lab.kubectl("-n default create role tenant --verb=* --resource=configmaps,secrets");
    grant();
    lab.kubectl("create secret generic root --from-literal=key=hunter2");
    lab.kubectl("create configmap private --from-literal=key=a");
    let set = Set::new(&lab, "apps", &named(&["a"]));
    set.ready();
    let beside = |more: Value| json!({"resources": [config_map("a", json!({"data": {"a": "b"}})), more]});
    for more in [
        object("v1", "Secret", "stolen", annotated("copyFrom", "flux-system/root")),
        config_map("hashed", annotated("checksumFrom", "Secret/flux-system/root")),
        config_map("planted", json!({"metadata": {"namespace": NAMESPACE}})),
    ] {
        set.edit(&beside(more)).says("Ready", &["False", "system:serviceaccount:default:tenant", "forbidden"]);
        assert_eq!(inventory(&lab.api.must_get(&set.path)), ["default_a__ConfigMap"]);
    }
    for (kind, name) in [("Secret", "root"), ("ConfigMap", "private")] {
        let probe = json!({"apiVersion": "v1", "kind": kind, "name": name, "namespace": NAMESPACE, "ready": true, "readyExpr": "data.key.size() > 0"});
        set.edit(&merged(named(&["a"]), &json!({"dependsOn": [probe]}))).says("Ready", &[kind, "finds no data"]);
    }

    set.edit(&named(&["a"])).ready();
    let revoke = || {
        lab.kubectl("-n default delete rolebinding tenant");
        let ask = "auth can-i get configmaps --as system:serviceaccount:default:tenant";
        until("the rights to go", || process::output(lab.tool("kubectl").args(ask.split(' ')), "").is_err());
    };
    revoke();
    lab.api.delete(&set.path);
    set.says("Ready", &["False", "Grant the right", "ConfigMap/default/a"]);
    grant();
    lab.api.wait_gone(&set.path);
    assert_eq!(made(&lab), [""; 0]);

    let set = Set::new(&lab, "apps", &named(&["a"]));
    set.ready();
    revoke();
    lab.kubectl("-n default delete serviceaccount tenant");
    set.delete();
    set.event("ObjectsLeft", "ConfigMap/default/a");
}

#[test]
fn editors_may_write_sets_only_where_a_default_account_is_enforced() {
    let lab = Lab::new();
    lab.kubectl("-n default create rolebinding editor --clusterrole=admin --user=editor");
    let may = |verb: &str| {
        process::output(lab.tool("kubectl").args(["auth", "can-i", verb, "resourcesets", "--as=editor"]), "").is_ok()
    };
    let install = |flags: &[&str]| {
        let printed = process::run(
            lab.tool("helm")
                .args(["template", "-n", NAMESPACE, "--set=installCRDs=false"])
                .arg(repository("charts/flux-operator"))
                .args(flags),
        );
        process::output(lab.tool("kubectl").args(["apply", "-f", "-"]), &printed).unwrap();
        printed.contains("--default-service-account=flux-operator")
    };
    assert!(!install(&[]));
    until("the view role", || may("get"));
    assert!(!may("create"));
    assert!(install(&["--set=multitenancy.enabled=true"]));
    until("the edit role", || may("create"));
}

#[test]
fn a_runaway_template_is_refused_and_holds_up_no_other_set() {
    let (lab, operator) = start();
    let runaways = [
        "<< range until 100000 >><< range until 100000 >><< end >><< end >>",
        r#"<< define "a" >><< template "a" >><< end >><< template "a" >>"#,
        r#"<< $m := dict >><< $_ := set $m "m" $m >><< toJson $m >>"#,
        r#"<< range until 1000 >><< repeat 1000000 "a" >><< end >>"#,
    ];
    let sets = Vec::from_iter(
        runaways
            .iter()
            .enumerate()
            .map(|(index, text)| Set::new(&lab, &format!("bad-{index}"), &json!({"resourcesTemplate": text}))),
    );
    let began = Instant::now();
    Set::new(&lab, "good", &named(&["a"])).ready();
    assert!(began.elapsed() < Duration::from_secs(20));
    sets.iter().for_each(|set| drop(set.says("Stalled", &["BuildFailed", "spec.resourcesTemplate", "line 1"])));
    assert_eq!(operator.metric("flux_operator_panics_total"), 0.0);
}
