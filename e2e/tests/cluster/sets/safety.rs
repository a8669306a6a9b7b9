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
    provide(&lab, "one", json!({"type": "GiteaBranch", "url": format!("http://{}/a/b", process::free_address())}));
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
fn deleting_our_crds_prunes_nothing() {
    let (lab, _operator) = start();
    provide(&lab, "one", json!({"defaultValues": {"name": "a"}}));
    let set = Set::new(&lab, "apps", &from(json!({"selector": {}})));
    until("the object", || made(&lab) == ["a"]);
    set.ready();
    let [of_providers, of_sets] = ["resourcesetinputproviders", "resourcesets"]
        .map(|plural| api::crd(&format!("{plural}.fluxcd.controlplane.io")));
    lab.api.delete(&of_providers);
    set.says("Ready", &["InputsNotReady", "CRD"]);
    lab.api.wait_gone(&of_providers);
    lab.install_crds();
    set.says("Ready", &["PruneHeld"]);
    lab.api.delete(&of_sets);
    lab.api.wait_gone(&of_sets);
    assert_eq!(made(&lab), ["a"]);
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
fn a_failing_heir_deletes_what_is_left_to_it_and_a_tenant_takes_nothing_from_the_platform() {
    let (lab, _operator) = start();
    let first = Set::new(&lab, "first", &named(&["shared"]));
    first.ready();
    let heir = Set::new(&lab, "heir", &named(&["shared"]));
    heir.ready();
    heir.edit(&json!({"resourcesTemplate": "<< broken"})).says("Stalled", &["BuildFailed"]);
    first.delete();
    assert_quiet(&lab);
    heir.delete();
    assert_eq!(made(&lab), [""; 0]);

    let platform = merged(manifest("platform", &named(&["policy"])), &json!({"metadata": {"namespace": NAMESPACE}}));
    lab.api.wait_for(&api::path_of(&lab.api.apply(&platform)), |set| set.has_condition("Ready", "True"));
    Set::new(&lab, "tenant", &named(&["policy"])).says("ObjectsExclusive", &["flux-system/platform"]);
    let labels = json!({"resourceset.fluxcd.controlplane.io/name": "tenant", "resourceset.fluxcd.controlplane.io/namespace": HOME});
    lab.api.patch(
        "kubectl-edit",
        &config_map_path("policy"),
        &json!({"metadata": {"labels": labels}, "data": {"a": "x"}}),
    );
    lab.api
        .wait_for(&config_map_path("policy"), |live| live["data"]["a"] == "b" && live.to_string().contains("platform"));
}

/// Fails if a set's status is written again and again.
fn assert_quiet(lab: &Lab) {
    let writes = || {
        std::fs::read_to_string(lab.control_plane.folder.join("audit.log"))
            .unwrap()
            .matches(r#""resource":"resourcesets""#)
            .count()
    };
    let before = writes();
    std::thread::sleep(Duration::from_secs(2));
    assert!(writes() - before < 25, "{}", writes() - before);
}

#[test]
fn a_job_that_fails_and_deletes_itself_does_not_let_the_next_step_start() {
    let (lab, _operator) = start();
    let migrate = job("migrate", json!({"spec": {"ttlSecondsAfterFinished": 0}}));
    let steps =
        json!([{"name": "one", "resources": [migrate]}, {"name": "two", "resources": [config_map("a", json!({}))]}]);
    let set = Set::new(&lab, "apps", &json!({"steps": steps}));
    end_job(&lab, "migrate", "Failed");
    set.says("Ready", &["False", "Job/default/migrate"]);
    end_job(&lab, "migrate", "Failed");
    assert_eq!(made(&lab), [""; 0]);
    end_job(&lab, "migrate", "Succeeded");
    set.ready();
}

#[test]
fn force_keeps_a_protected_object_and_a_service_whose_new_address_is_taken() {
    let (lab, _operator) = start();
    let service = |name: &str, address: &Value| {
        object(
            "v1",
            "Service",
            name,
            json!({"spec": {"clusterIP": address, "type": "NodePort", "ports": [{"port": 80, "nodePort": 30000 + name.len()}]}}),
        )
    };
    let taken = lab.api.apply(&service("other", &Value::Null))["spec"]["clusterIP"].take();
    let spec = |address: &Value, value: &str| {
        let frozen = merged(json!({"immutable": true, "data": {"a": value}}), &annotated("prune", "disabled"));
        json!({"resources": [service("web", address), config_map("frozen", frozen)]})
    };
    let first = json!("10.96.0.77");
    let set = Set::new(&lab, "apps", &spec(&first, "one"));
    set.annotate("force", "enabled").ready();
    let address = || lab.api.must_get("/api/v1/namespaces/default/services/web")["spec"]["clusterIP"].take();
    set.edit(&spec(&taken, "one")).says("Ready", &["False", "may not change"]);
    set.edit(&spec(&first, "two")).says("Ready", &["False", "ConfigMap/default/frozen", "immutable"]);
    assert_eq!(address(), first);
    let headless = json!({"spec": {"clusterIP": "None", "ports": [{"port": 80}]}});
    set.edit(&json!({"resources": [object("v1", "Service", "web", headless)]})).ready();
    assert_eq!(address(), "None");
}

#[test]
fn a_namespace_does_not_take_along_what_is_wanted_protected_or_listed_and_a_moved_object_stays() {
    let (lab, _operator) = start();
    let namespace = |name: &str| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
    let inside = |name: &str| config_map(name, json!({"metadata": {"namespace": name}}));
    let mut all = Vec::from(["wanted", "protected", "listed", "empty"].map(namespace));
    let moved = config_map("moved", json!({}));
    all.extend([inside("wanted"), merged(inside("protected"), &annotated("prune", "false")), moved.clone()]);
    let set = Set::new(&lab, "apps", &json!({"resources": all}));
    set.ready();
    let other = Set::new(&lab, "other", &json!({"resources": [inside("listed")]}));
    other.ready();
    let uid = lab.api.must_get(&config_map_path("moved")).uid().to_owned();
    set.edit(&json!({"resources": [inside("wanted")]}));
    other.edit(&json!({"resources": [inside("listed"), moved]}));
    set.says("Ready", &["Namespace/listed until ResourceSet/default/other"]);
    let stays = |name: &str| lab.api.get(&api::path_of(&namespace(name))).is_some_and(|live| !live.is_terminating());
    assert_eq!(["wanted", "protected", "listed", "empty"].map(stays), [true, true, true, false]);
    assert_eq!(lab.api.must_get(&config_map_path("moved")).uid(), uid);
    other.delete();
    assert_eq!(inventory(&set.ready()), ["wanted_wanted__ConfigMap"]);
    assert_eq!(["protected", "listed"].map(stays), [true, false]);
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
    // The usual kubeconfig of tests impersonates already.
    let admin = format!("--kubeconfig={}", lab.control_plane.kubeconfig().display());
    let _operator = start_operator(&lab, &["--default-service-account=tenant", &admin]);
    let grant = || lab.kubectl("-n default create rolebinding tenant --role=tenant --serviceaccount=default:tenant");
    lab.kubectl("-n default create serviceaccount tenant");
    lab.kubectl("-n default create role tenant --verb=* --resource=configmaps,secrets");
    grant();
    lab.kubectl("create secret generic root --from-literal=key=hunter2");
    lab.kubectl("label secret root reconcile.fluxcd.io/watch=Enabled");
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
        assert_quiet(&lab);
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
                .args(["template", "-n", NAMESPACE, SET_IMAGE, "--set=installCRDs=false"])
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
