//! Takes the operator through its usual work, so that `hack/optimise` learns which functions that calls.
//!
//! Each part has an operator of its own, whose tracer writes to the file that `CALLS` names. The parts are in the order
//! of how many users have them, and their functions end up in that order.

use std::path::PathBuf;

use flux_operator_e2e::forges::{Forge, Pull, Repository, TOKEN};
use flux_operator_e2e::registry::Registry;
use flux_operator_e2e::web::Ui;
use flux_operator_e2e::*;

fn main() {
    let folder = PathBuf::from(std::env::args_os().nth(1).expect("the folder for the calls"));
    let (lab, registry) = (Lab::new(), Registry::start());
    let import = ["distribution", "import", "-f", "-", "--dir", "storage"];
    process::output(
        lab.tool(operator::binary()).args(import),
        &process::run(lab.tool("flux").args(["install", "--export"])),
    )
    .unwrap();
    // A real artifact has dozens of releases, and a set of that size takes more code than a small one.
    for (minor, patch) in (7..10).flat_map(|minor| (0..8).map(move |patch| (minor, patch))) {
        mini::write(&lab.storage(), &[&format!("2.{minor}.{patch}")]);
    }
    let digests = lab.storage().join("flux-images").join("v2.8.8");
    let image = |area| json!({"name": format!("ghcr.io/fluxcd/{area}-controller"), "newTag": "latest", "digest": format!("sha256:{:064}", 1)});
    let images = json!({"images": (["source", "kustomize", "helm", "notification"].map(image))});
    std::fs::create_dir_all(&digests).unwrap();
    std::fs::write(digests.join("upstream-alpine.yaml"), flux_operator_manifest::yaml::print(&images).unwrap())
        .unwrap();
    registry.push(&lab.storage(), "flux:latest");
    let spec = json!({"distribution": {"registry": "ghcr.io/fluxcd", "artifact": registry.url("flux:latest"), "insecure": true}});
    for (index, part) in [instance, changes, previews, viewers].iter().enumerate() {
        let mut command = Ui::command(&lab, "operator", "cluster-admin");
        // A name takes more code than an address does.
        let kubeconfig = lab.control_plane.folder.join("kubeconfig-operator");
        let by_name = std::fs::read_to_string(&kubeconfig).unwrap().replace("127.0.0.1", "localhost");
        std::fs::write(kubeconfig, by_name).unwrap();
        command.env("CALLS", folder.join(format!("calls-{index}")));
        let mut ui = Ui::start(&lab, command);
        part(&lab, &ui, &spec);
        ui.operator.process.signal("TERM");
        ui.operator.process.wait();
    }
}

fn instance(lab: &Lab, ui: &Ui, spec: &Value) {
    // The pods of this registry never start, as real ones do not at first.
    lab.set_spec(&merged(spec.clone(), &json!({"distribution": {"registry": "missing.test"}})));
    lab.condition("ControllersReady", "False", "ImagePullBackOff");
    lab.converge(spec);
    lab.condition("ControllersReady", "True", "Healthy");
    for kind in ["GitRepository", "HelmChart", "Kustomization", "HelmRelease"] {
        (0..15).for_each(|index| drop(lab.api.apply(&mini::flux_object(kind, "default", &format!("app-{index}")))));
    }
    (0..12).for_each(|_| drop(lab.reconcile()));
    lab.refresh_report("first");
    // Within this time the runtime ends an idle thread, and the client pings the API server.
    std::thread::sleep(std::time::Duration::from_secs(22));
    ui.operator.metrics();
    http::get(&format!("http://{}/readyz", ui.operator.health_address)).unwrap();
}

fn changes(lab: &Lab, _: &Ui, spec: &Value) {
    let sync =
        json!({"kind": "GitRepository", "url": "https://git.test/fleet", "ref": "refs/heads/main", "path": "./"});
    let patch =
        json!({"target": {"kind": "Deployment"}, "patch": "- {op: add, path: /spec/minReadySeconds, value: 1}"});
    let more = json!({"wait": false, "sync": sync, "kustomize": {"patches": [patch]}, "sharding": {"shards": ["a"], "assignNamespaces": true}});
    lab.converge(&merged(spec.clone(), &more));
    lab.kubectl("label namespace default sharding.fluxcd.io/key=a");
    lab.api.wait_for(api::INSTANCE, |instance| instance["status"]["shards"][1]["objects"] == 60);
    let path = api::deployment("helm-controller");
    lab.api.patch("kubectl-edit", &path, &json!({"spec": {"replicas": 0}}));
    lab.api.wait_for(&path, |deployment| deployment["spec"]["replicas"] == 1);
}

fn previews(lab: &Lab, _: &Ui, _: &Value) {
    let (forge, metadata) = (Forge::start(), json!({"name": "token", "namespace": "default"}));
    forge.put("team/shop", Repository { pulls: vec![Pull::new(1, "change", &[])], ..Repository::default() });
    lab.api.apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"username": "git", "password": TOKEN}}));
    let made = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a-<< inputs.id >>", "namespace": "default"}});
    let set = json!({"inputsFrom": [{"kind": "ResourceSetInputProvider", "name": "token"}], "resources": [made]});
    for (kind, spec) in
        [("ResourceSetInputProvider", forge.spec("GitHubPullRequest", "team/shop")), ("ResourceSet", set)]
    {
        let object = lab.api.apply(
            &json!({"apiVersion": "fluxcd.controlplane.io/v1", "kind": kind, "metadata": metadata, "spec": spec}),
        );
        lab.api.wait_for(&api::path_of(&object), |object| object.has_condition("Ready", "True"));
    }
}

fn viewers(_: &Lab, ui: &Ui, _: &Value) {
    ["/", "/resources", "/workloads", "/events"].iter().for_each(|path| drop(ui.visitor().wait_for(path, "</html>")));
}
