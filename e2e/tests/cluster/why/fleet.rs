//! A healthy fleet gives no finding, even while it changes, and each fault in it gives one.

use super::stage::{Scene, causes};
use super::*;

const TEAMS: usize = 20;

/// Ten objects of Flux, with the HelmChart.
fn populate(scene: &Scene) {
    write_apps(scene, "1");
    scene.push();
    scene.add_charts();
    for (name, after) in
        [("infra", json!([])), ("configs", json!([{"name": "infra"}])), ("apps", json!([{"name": "configs"}]))]
    {
        scene.apply(&scene.kustomization(name, json!({"wait": true, "dependsOn": after})));
    }
    let source = json!([{"kind": "GitRepository", "name": "fleet"}]);
    scene.apply(&scene.object("Secret/hook", json!({"stringData": {"token": "any"}})));
    for (id, spec) in [
        ("Provider/chat", json!({"type": "generic", "address": format!("http://{}/", scene.stage.charts.address)})),
        ("Alert/chat", json!({"providerRef": {"name": "chat"}, "eventSources": source})),
        ("Receiver/hook", json!({"type": "generic", "secretRef": {"name": "hook"}, "resources": source})),
    ] {
        scene.apply(&scene.object(id, json!({"spec": spec})));
    }
}

fn write_apps(scene: &Scene, tag: &str) {
    let image = format!("registry.test/web:{tag}");
    scene.write("infra", &[scene.deployment("proxy", &image)]);
    scene.fill(&["configs"], tag);
    scene.write("apps", &[scene.release("web", json!({"values": {"image": image}}))]);
}

#[test]
#[ignore = "needs FLUX_CONTROLLERS_DIR"]
fn a_fleet_has_one_finding_for_each_fault_with_real_controllers() {
    let lab = Lab::with_real_controllers();
    let _operator = lab.operator();
    let spec = roomy(&["--concurrent=20"]);
    lab.converge(&spec);
    let stage = Stage::new(&lab);
    let teams = Vec::from_iter((0..TEAMS).map(|index| stage.scene(&format!("team-{index}"))));
    for team in &teams {
        populate(team);
    }
    teams.iter().for_each(|team| team.ready("Kustomization/apps"));
    stage.report("-A", |report| report["unready"] == 0);
    assert_eq!(stage.why("-A"), (0, "✔ No finding in 201 Flux objects in the cluster.\n".into()));

    let mut under_way = 0;
    for tag in ["2", "3"] {
        write_apps(&teams[0], tag);
        teams[0].push();
        until("the rollout", || {
            for question in ["-A", "deployment/web -n team-0"] {
                let (code, printed) = stage.why(question);
                assert!(code == 0 && (question != "-A" || printed.lines().count() == 1), "{printed}");
                under_way += usize::from(printed.contains("on the way"));
            }
            let get = |id| lab.api.must_get(&teams[0].url(id));
            get("Deployment/web")["spec"].to_string().contains(&format!("web:{tag}"))
                && get("Kustomization/apps").has_condition("Ready", "True")
        });
    }
    assert!(under_way > 0, "no question fell into a rollout");

    teams[1].edit("Kustomization/infra", json!({"spec": {"path": "./infrastructure"}}));
    teams[1].shows("Kustomization/infra", "path not found");
    write_apps(&teams[1], "2");
    teams[1].push();
    teams[2].edit("GitRepository/fleet", json!({"spec": {"ref": {"branch": "gone"}}}));
    teams[3].write("apps", &[teams[3].release("web", json!({"values": {"image": "registry.test/missing"}}))]);
    teams[3].push();
    teams[1].shows("Kustomization/apps", "DependencyNotReady");
    let expected = [
        "Deployment/team-3/web ImagePullBackOff",
        "GitRepository/team-2/fleet ReferenceNotFound",
        "Kustomization/team-1/infra PathNotFound",
    ];
    let mut found = causes(&stage.report("-A", |report| causes(report).len() >= 3));
    found.sort();
    eprintln!("{}", stage.why("-A").1);
    assert_eq!(found, expected);
    let (code, printed) = stage.why("deployment/web -n team-1");
    eprintln!("{printed}");
    assert_mentions(
        &printed,
        &[
            "✗ Kustomization/team-1/infra: PathNotFound",
            "Delivered by: HelmRelease/team-1/web",
            "GitRepository/team-1/fleet at",
        ],
    );
    assert_eq!((code, stage.why("deployment/web -n team-4").0), (1, 0));

    the_instance_names_the_cause(&lab, &stage.scene("shop"), &spec);
}

fn the_instance_names_the_cause(lab: &Lab, shop: &Scene, spec: &Value) {
    let says = |words: &str| {
        eventually(&format!("SyncReady to say {words}"), || {
            let message = text(&lab.api.must_get(api::INSTANCE).condition("SyncReady")?["message"]).to_owned();
            message.contains(words).then(|| eprintln!("{message}"))
        })
    };
    shop.write("apps", &[shop.deployment("web", "registry.test/missing")]);
    shop.write("root", &[shop.kustomization("apps", json!({"wait": true}))]);
    shop.push();
    let url = format!("http://{}/fleet.git", shop.stage.git.address);
    let mut spec = merged(
        spec.clone(),
        &json!({"sync": {"kind": "GitRepository", "url": url, "ref": "refs/heads/shop", "path": "./none"}}),
    );
    let wait = json!({"target": {"kind": "Kustomization"}, "patch": "- {op: add, path: /spec/wait, value: true}"});
    spec["kustomize"]["patches"].as_array_mut().unwrap().push(wait);
    lab.set_spec(&spec);
    says("Root cause: Kustomization/flux-system/flux-system: Its path ./none");
    lab.set_spec(&merged(spec, &json!({"sync": {"path": "./root"}})));
    says("Root cause: Deployment/shop/web: Its pod");
    shop.write("apps", &[shop.deployment("web", "registry.test/web")]);
    shop.push();
    // Flux would otherwise sit out the health check of the old revision.
    shop.apply(&shop.deployment("web", "registry.test/web"));
    let ready = lab.api.wait_for(api::INSTANCE, |instance| instance.has_condition("SyncReady", "True"));
    assert!(!ready["status"]["conditions"].to_string().contains("Root cause"));
}
