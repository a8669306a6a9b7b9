//! The chart's web values. The charts' own test lends its control plane.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flux_operator_e2e::process::run;
use flux_operator_manifest::yaml::{self, Dialect};

use super::*;

const LOOPBACK: &str = "--web-server-address=127.0.0.1";

struct Release(Vec<Object>);

impl Release {
    fn of(lab: &Lab, values: Value) -> Self {
        Self(charts::objects(lab, "flux-operator", &merged(values, &json!({"installCRDs": false}))))
    }

    fn find(&self, kind: &str, name: &str) -> Option<&Object> {
        self.0.iter().find(|object| object.kind() == kind && object.name() == name)
    }

    fn pod(&self) -> &Value {
        &self.find("Deployment", "flux-operator").unwrap()["spec"]["template"]
    }

    fn mentions(&self, words: &str) -> bool {
        self.0.iter().any(|object| object.to_string().contains(words))
    }
}

pub fn check_values(lab: &Lab) {
    let usual = Release::of(lab, json!({}));
    assert_mentions(
        &usual.pod().to_string(),
        &[r#""WEB_SERVER_PORT","value":"9080""#, r#""WEB_SERVICE_NAME","value":"flux-operator""#],
    );
    assert_eq!(usual.find("Service", "flux-operator").unwrap()["spec"]["ports"][1]["name"], "http-web");
    assert!(usual.find("NetworkPolicy", "flux-operator-web").is_some() && !usual.mentions("flux-web-edit"));
    let plain = Release(
        yaml::parse_objects(&std::fs::read_to_string(repository("config/operator.yaml")).unwrap(), Dialect::Kubectl)
            .unwrap(),
    );
    for role in ["flux-web-user", "flux-web-admin"] {
        assert_eq!(
            usual.find("ClusterRole", role).unwrap()["rules"],
            plain.find("ClusterRole", role).unwrap()["rules"]
        );
    }
    assert!(plain.pod().to_string().contains("http-web"));

    let off = Release::of(
        lab,
        json!({"web": {"enabled": false, "config": {"insecure": true}, "httpRoute": {"enabled": true}}}),
    );
    assert!(off.mentions(r#""WEB_SERVER_PORT","value":"0""#) && !off.mentions("9080") && !off.mentions("-web"));
    let bare = Release::of(
        lab,
        json!({"web": {"configSecretName": "mine", "networkPolicy": {"create": false}, "rbac": {"createRoles": false}}}),
    );
    assert!(
        bare.mentions("--web-config-secret-name=mine")
            && !bare.mentions("NetworkPolicy")
            && !bare.mentions("flux-web-")
    );
    let [first, second] = ["a", "b"].map(|name| Release::of(lab, json!({"web": {"config": anonymous(name)}})));
    let file = STANDARD
        .decode(text(&first.find("Secret", "flux-operator-web-config").unwrap()["data"]["config.yaml"]))
        .unwrap();
    let parsed = [str::from_utf8(&file).unwrap(), &flux_operator_e2e::web::config(&anonymous("a"))]
        .map(|file| yaml::parse(file, Dialect::Kubectl).unwrap());
    assert_eq!(parsed[0], parsed[1]);
    assert!(
        first.mentions("--web-config=/etc/flux-operator/web/config.yaml")
            && first.pod()["metadata"] != second.pod()["metadata"]
    );
    for (values, words) in [
        ("web: {config: {insecure: true}, configSecretName: a}", "remove one"),
        ("web: {serverOnly: true, enabled: false}", "nothing to run"),
        ("web: {ingress: {enabled: true}}", "web.ingress.hosts"),
    ] {
        assert_mentions(&charts::template(lab, "flux-operator", values).unwrap_err(), &[words]);
    }

    let alone = Release::of(lab, json!({"web": {"serverOnly": true, "serverReplicas": 2}}));
    assert_eq!(alone.find("Deployment", "flux-operator").unwrap()["spec"]["replicas"], 2);
    assert!(
        alone.mentions("--web-server-only=true") && !alone.mentions("cluster-admin") && !alone.mentions("helm.sh/hook")
    );
    assert_eq!(alone.find("ClusterRoleBinding", SERVER_ROLE).unwrap()["roleRef"]["name"], SERVER_ROLE);
    assert!(!alone.find("ClusterRole", SERVER_ROLE).unwrap().to_string().contains("patch"));
    charts::dry_run(lab, &yaml::print_all(&alone.0).unwrap()).unwrap();

    w15_on_the_host_network_it_is_on_loopback_until_opened(lab);
    values_that_are_reused_from_a_chart_with_no_ui_give_the_defaults(lab, &usual);
}

fn w15_on_the_host_network_it_is_on_loopback_until_opened(lab: &Lab) {
    let closed = Release::of(lab, json!({"hostNetwork": true, "exposeMetrics": true, "web": {"enabled": true}}));
    assert!(closed.mentions(LOOPBACK) && !closed.mentions("9080"));
    for web in [json!({"exposeOnHost": true}), json!({"httpRoute": {"enabled": true}})] {
        let open = Release::of(lab, json!({"hostNetwork": true, "web": web}));
        assert!(!open.mentions(LOOPBACK) && open.mentions("--metrics-addr=127.0.0.1"));
        assert_eq!(items(&open.find("Service", "flux-operator").unwrap()["spec"]["ports"]).len(), 1);
    }
    let instance = Lab::manifest(&json!({"cluster": {"hostNetwork": {"enabled": true}}}));
    assert_mentions(&cli(lab, "install --export --image a -f -", &instance.to_string()).unwrap(), &[LOOPBACK]);

    let ui = Ui::start(lab, Ui::command(lab, "on-loopback", "view"));
    ui.visitor().get("/user/profile").expect(200, "");
    let port: u16 = ui.address.rsplit(':').next().unwrap().parse().unwrap();
    let sockets = ["tcp", "tcp6"]
        .map(|family| std::fs::read_to_string(format!("/proc/net/{family}")).unwrap_or_default())
        .concat();
    let listening =
        sockets.lines().map(|line| Vec::from_iter(line.split_whitespace())).filter(|fields| fields[3] == "0A");
    let own = listening.filter_map(|fields| fields[1].strip_suffix(&format!(":{port:04X}")));
    assert_eq!(Vec::from_iter(own), ["0100007F"]);
}

fn values_that_are_reused_from_a_chart_with_no_ui_give_the_defaults(lab: &Lab, usual: &Release) {
    let (chart, older) = (repository("charts/flux-operator"), lab.path("stand-in-for-an-older-chart"));
    let values =
        yaml::parse(&std::fs::read_to_string(chart.join("values.yaml")).unwrap(), Dialect::Kubectl).unwrap().remove(0);
    std::fs::create_dir(&older).unwrap();
    std::fs::write(older.join("Chart.yaml"), "{apiVersion: v2, name: flux-operator, version: 0.0.1}").unwrap();
    std::fs::write(older.join("values.yaml"), merged(values, &json!({"web": null, "installCRDs": false})).to_string())
        .unwrap();
    run(lab.tool("helm").args(["install", "flux-operator", "-n", NAMESPACE, SET_IMAGE]).arg(&older));
    let upgrade = ["upgrade", "flux-operator", "-n", NAMESPACE, "--reuse-values", "--dry-run=server", "-o", "json"];
    let release: Value = serde_json::from_str(&run(lab.tool("helm").args(upgrade).arg(&chart))).unwrap();
    let upgraded = Release(yaml::parse_objects(text(&release["manifest"]), Dialect::Kubectl).unwrap());
    for object in usual.0.iter().filter(|object| object.annotation("helm.sh/hook").is_none()) {
        assert_eq!(upgraded.find(object.kind(), object.name()).map(|own| &own.0), Some(&object.0));
    }
}
