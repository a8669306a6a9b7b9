//! A shard with a Flux version of its own.

use flux_operator_e2e::process::run;
use flux_operator_e2e::registry::Registry;

use super::*;
use crate::real_controllers::publish_chart;

fn release_of(lab: &Lab, path: &str) -> String {
    lab.api.must_get(path).label("app.kubernetes.io/version").unwrap().into()
}

#[test]
#[ignore = "needs FLUX_RELEASES_DIR"]
fn between_real_releases_a_namespace_moves_returns_and_is_promoted() {
    let lab = Lab::with_every_release();
    let _operator = lab.operator();
    lab.converge(&json!({}));
    lab.namespace("shop");
    let objects = ["GitRepository", "HelmChart", "Kustomization", "HelmRelease"]
        .map(|kind| lab.api.apply(&flux_object(kind, "shop", "app")).0);
    let before = identities(&lab, &objects);

    let canary = sharding(json!({"canary": {"version": "2.9.x"}}));
    let plan = apply_as_previewed(&lab, &Lab::manifest(&canary));
    assert_mentions(&plan["migrations"].to_string(), &["alerts.notification", r#""removedVersions":["v1beta2"]"#]);
    assert_mentions(&lab.condition("CRDsAhead", "True", "Canary"), &["2.9.4", "cannot be canaried"]);
    let releases = || {
        let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/crd-controller-flux-system".into();
        [api::deployment("helm-controller"), api::crd(mini::HELM_RELEASES), role].map(|path| release_of(&lab, &path))
    };
    assert_eq!(releases(), ["v2.8.8", "v2.9.4", "v2.9.4"]);
    assert!(
        image_of(&lab, "helm-controller").contains(":v1.5.")
            && image_of(&lab, "helm-controller-canary").contains(":v1.6.")
    );
    for shard in [Some("canary"), None, Some("canary")] {
        assign(&lab, "shop", shard);
        wait_in(&lab, &objects, shard);
    }

    lab.converge(&merged(canary.clone(), &version("2.9.x")));
    assign(&lab, "shop", Value::Null);
    wait_in(&lab, &objects, None);
    let instance = lab.converge(&version("2.9.x"));
    assert_eq!(lab.api.names(api::DEPLOYMENTS).len(), 4);
    assert!(instance.condition("CRDsAhead").is_none() && instance["status"]["shards"].is_null());
    assert_eq!((releases(), identities(&lab, &objects)), (["v2.9.4"; 3].map(String::from), before));
}

#[test]
fn a_failing_canary_stops_nothing_and_its_removal_keeps_the_crds() {
    let lab = Lab::with_mini_flux();
    let _operator = lab.operator();
    let base = merged(version("2.8.0"), &json!({"rollback": {"enabled": true}}));
    lab.converge(&base);
    lab.annotate("reconcileTimeout", "20s");
    lab.namespace("shop");
    assign(&lab, "shop", "canary");
    let objects = [lab.api.apply(&flux_object("Kustomization", "shop", "app")).0];
    let broken =
        json!({"version": "2.8.1", "controllers": {"helm-controller": {"nodeSelector": {"test/absent": "true"}}}});
    let with_canary = merged(base.clone(), &sharding(json!({"canary": broken})));
    lab.converge(&with_canary);
    assert_mentions(&lab.condition("ShardsReady", "False", "Unschedulable"), &["helm-controller-canary"]);
    lab.condition("NamespacesAssigned", "False", "ShardNotReady");
    assert_eq!(lab.refresh_report("beside a canary")["spec"]["distribution"]["version"], "v2.8.0");
    assert_eq!(shard_of(&lab, &objects[0]), None);

    let edited = lab
        .converge(&merged(with_canary, &json!({"controllers": {"source-controller": {"args": ["--concurrent=7"]}}})));
    assert_eq!(edited["status"]["lastAppliedRevision"], edited["status"]["lastAttemptedRevision"]);
    lab.api.delete(&api::deployment("source-controller"));
    lab.event("DriftCorrected", "source-controller");
    assert_mentions(&lab.arguments("source-controller"), &["--concurrent=7"]);

    for (own, crds) in [("2.8.1", "v2.8.1"), ("2.9.0", "v2.9.0")] {
        lab.converge(&merged(base.clone(), &sharding(json!({"canary": {"version": own}}))));
        wait_in(&lab, &objects, Some("canary"));
        lab.converge(&merged(base.clone(), &sharding(json!({"canary": {"size": "small"}}))));
        assert!(image_of(&lab, "helm-controller-canary").ends_with(":v1.8.0"));
        lab.converge(&base);
        wait_in(&lab, &objects, None);
        assert_eq!(release_of(&lab, &api::crd(mini::HELM_RELEASES)), crds);
    }
}

#[test]
#[ignore = "needs FLUX_CONTROLLERS_DIR"]
fn real_controllers_reconcile_only_their_own_namespaces() {
    let (lab, registry) = (Lab::with_real_controllers(), Registry::start());
    let _operator = lab.operator();
    lab.converge(&merged(
        sharding(json!({"blue": {}})),
        &json!({"components": ["source-controller", "helm-controller"]}),
    ));
    publish_chart(&lab, &registry, &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "app"}}));
    let deploy = |namespace: &str| {
        let source =
            json!({"spec": {"type": "oci", "insecure": true, "url": format!("oci://{}/charts", registry.direct)}});
        let chart = json!({"spec": {"chartRef": null, "chart": {"spec": {"chart": "app", "sourceRef": {"kind": "HelmRepository", "name": "app"}}}}});
        lab.api.apply(&merged(flux_object("HelmRepository", namespace, "app"), &source));
        let release = lab.api.apply(&merged(flux_object("HelmRelease", namespace, "app"), &chart));
        lab.api.wait_for(&api::path_of(&release), |release| release.has_condition("Ready", "True"));
        [release.0, flux_object("HelmChart", namespace, &format!("{namespace}-app"))]
    };
    ["shop", "mail"].into_iter().for_each(|namespace| lab.namespace(namespace));
    let (shop, _mail) = (deploy("shop"), deploy("mail"));

    // Which controllers log a namespace, while Flux is made to reconcile it.
    let reconcilers = |namespace: &str| {
        let logs = ["helm-controller", "source-controller", "helm-controller-blue", "source-controller-blue"];
        let mentions = |log: &str| {
            std::fs::read_to_string(lab.path(&format!("{log}.log")))
                .unwrap()
                .matches(&format!(r#""namespace":"{namespace}""#))
                .count()
        };
        let reconcile =
            || run(lab.tool("flux").args(["reconcile", "helmrelease", "app", "--with-source", "-n", namespace]));
        reconcile();
        let before = logs.map(mentions);
        reconcile();
        logs.into_iter()
            .zip(before)
            .filter(|(log, before)| mentions(log) > *before)
            .map(|(log, _)| log)
            .collect::<Vec<_>>()
    };
    assign(&lab, "shop", "blue");
    wait_in(&lab, &shop, Some("blue"));
    assert_eq!(reconcilers("shop"), ["helm-controller-blue", "source-controller-blue"]);
    assert_eq!(reconcilers("mail"), ["helm-controller", "source-controller"]);
    assign(&lab, "shop", Value::Null);
    wait_in(&lab, &shop, None);
    assert_eq!(reconcilers("shop"), ["helm-controller", "source-controller"]);
    assert_eq!(lab.api.names("/api/v1/namespaces/shop/secrets"), ["sh.helm.release.v1.app.v1"]);

    // A release that is born in a shard has a HelmChart that is born outside it.
    lab.namespace("news");
    assign(&lab, "news", "blue");
    wait_in(&lab, &deploy("news"), Some("blue"));
    assert_eq!(lab.api.names("/api/v1/namespaces/news/secrets"), ["sh.helm.release.v1.app.v1"]);
}
