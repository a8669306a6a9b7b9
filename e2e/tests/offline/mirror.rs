//! `distro mirror`, between two real registries on loopback. The images are small stand-ins.

use flux_operator_e2e::registry::{Gate, PASSWORD, Registry};

use super::*;

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn crane(desk: &Desk, arguments: &str) -> Result<String, String> {
    let mut crane = process::command("crane", desk.0.path());
    process::output(crane.current_dir(desk.0.path()).args(arguments.split(' ')), "").map(|said| said.trim().into())
}

/// Publishes an image with a layer of its own, and returns its digest.
fn publish(desk: &Desk, address: &str) -> String {
    std::fs::write(desk.path("content"), fastrand::u64(..).to_string()).unwrap();
    process::run(process::command("tar", desk.0.path()).current_dir(desk.0.path()).args([
        "-cf",
        "layer.tar",
        "content",
    ]));
    crane(desk, &format!("append -f layer.tar -t {address}")).unwrap();
    crane(desk, &format!("digest {address}")).unwrap()
}

#[test]
fn a_mirror_gets_whole_indexes_and_charts_by_digest() {
    let (desk, source, mirror) = (Desk::new(), Registry::start(), Registry::start());
    let (from, to) = (&source.direct, &mirror.direct);
    let digest = |address: String| crane(&desk, &format!("digest {address}"));
    let pinned = format!("{from}/flux/source-controller");
    let images = ["amd64", "arm64"].map(|platform| publish(&desk, &format!("{pinned}:{platform}")));
    crane(&desk, &format!("index append -m {pinned}:amd64 -m {pinned}:arm64 -t {pinned}:index")).unwrap();
    let index = digest(format!("{pinned}:index")).unwrap();
    // The tag has moved since the distribution pinned it.
    publish(&desk, &format!("{pinned}:v1.8.0"));
    std::fs::create_dir_all(desk.path("mini/flux-images/v2.8.0")).unwrap();
    let list = json!({"images": [{"name": pinned, "newTag": "v1.8.0", "digest": index}]});
    std::fs::write(desk.path("mini/flux-images/v2.8.0/upstream-alpine.yaml"), list.to_string()).unwrap();
    publish(&desk, &format!("{from}/flux/helm-controller:v1.8.0"));
    publish(&desk, &format!("{from}/own/flux-operator:v9"));
    for chart in ["flux-operator", "flux-instance"] {
        let helm = || process::command("helm", desk.0.path());
        process::run(
            helm()
                .arg("package")
                .arg(repository(&format!("charts/{chart}")))
                .args(["--version", VERSION, "-d"])
                .arg(desk.0.path()),
        );
        let package = desk.path(&format!("{chart}-{VERSION}.tgz"));
        process::run(helm().arg("push").arg(package).args([&format!("oci://{from}/own/charts"), "--plain-http"]));
    }

    let (gated, destination) = (&source.gated.address, &mirror.gated.address);
    let run = |flags: &str| {
        let sources = format!(
            "--distribution-dir mini --registry {gated}/flux --image {gated}/own/flux-operator:v9 --charts {gated}/own/charts"
        );
        desk.run(&format!("distro mirror {destination}/gap --version 2.8.x {sources} {flags}"), "wrong\n")
    };
    let both = "--components source-controller,helm-controller";
    let (plan, warning) = run("--dry-run").unwrap();
    assert_eq!((plan.lines().count(), source.count("", "") + mirror.count("", "")), (7, 0), "{plan}");
    assert_mentions(&plan, &[&format!("@{index} → {destination}/gap/source-controller:v1.8.0")]);
    assert_mentions(&warning, &["lacks upstream-alpine digests"]);
    let own = ["operator-image", "operator-cli-image", "operator-chart", "instance-chart"];
    let without_own = own.map(|part| format!("--include-{part}=false")).join(" ");
    assert_eq!(run(&format!("--dry-run {without_own}")).unwrap().0.lines().count(), 4);

    // None of these writes anything.
    assert_mentions(&run("").unwrap_err(), &["kustomize-controller", "404"]);
    assert_mentions(&run("--components source-watcher").unwrap_err(), &["--components", "2.8.0"]);
    assert_mentions(&run(&format!("{both} --verify")).unwrap_err(), &["no cosign signature"]);
    source.set(Gate::Tampering("/blobs/"));
    assert_mentions(&run(both).unwrap_err(), &["another digest"]);
    source.set(Gate::Bearer);
    let refusal = run(&format!("{both} --pull-token-stdin")).unwrap_err();
    assert!(refusal.contains("refuses the credentials") && !refusal.contains("wrong"), "{refusal}");
    assert_eq!(mirror.count("PUT", ""), 0);

    source.set(Gate::AnonymousBearer);
    mirror.set(Gate::Bearer);
    std::fs::create_dir_all(desk.path(".docker")).unwrap();
    std::fs::write(desk.path(".docker/config.json"), mirror.docker_config(PASSWORD)).unwrap();
    run(both).unwrap();
    let copy = format!("{to}/gap/source-controller:v1.8.0");
    assert_eq!(digest(copy.clone()).unwrap(), index);
    for image in images {
        crane(&desk, &format!("validate --remote {to}/gap/source-controller@{image}")).unwrap();
    }
    for name in [
        "flux-operator:v9".into(),
        format!("charts/flux-operator:{VERSION}"),
        format!("charts/flux-instance:{VERSION}"),
    ] {
        assert_eq!(digest(format!("{to}/gap/{name}")).unwrap(), digest(format!("{from}/own/{name}")).unwrap());
    }
    let chart = format!("oci://{to}/gap/charts/flux-instance");
    let shown = process::run(process::command("helm", desk.0.path()).args(["show", "chart", &chart, "--plain-http"]));
    assert_mentions(&shown, &["name: flux-instance"]);
    let writes = mirror.count("PUT", "");
    run(both).unwrap();
    assert_eq!(mirror.count("PUT", ""), writes, "a second run has nothing to copy");

    let other = publish(&desk, &copy);
    run(&format!("{both} --immutable")).unwrap();
    assert_eq!(
        [digest(copy.clone()).unwrap(), digest(format!("{copy}-{}", &index[7..19])).unwrap()],
        [other, index.clone()]
    );
    run(both).unwrap();
    assert_eq!(digest(copy).unwrap(), index);
}
