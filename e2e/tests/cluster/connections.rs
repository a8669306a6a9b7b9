//! Kubeconfigs, proxies and networks. Each case asks kubectl first, with the same file and the same variables.

use std::time::{Duration, Instant};

use flux_operator_e2e::pki::Authority;
use flux_operator_e2e::process::{Process, output};
use flux_operator_e2e::relay::Relay;

use super::*;

/// Writes the file `config`, with these changes to the administrator's cluster and user.
fn write_config(lab: &Lab, cluster: &Value, user: &Value) {
    let cluster = merged(
        json!({"server": lab.api.server, "certificate-authority": lab.control_plane.folder.join("ca.crt")}),
        cluster,
    );
    let config = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "c",
        "clusters": [{"name": "c", "cluster": cluster}],
        "users": [{"name": "u", "user": merged(json!({"token": lab.api.token}), user)}],
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
    });
    std::fs::write(lab.path("config"), config.to_string()).unwrap();
}

/// Reads the instance with kubectl and then with our command line. `after_each` sees what each has left behind.
#[track_caller]
fn both_connect(lab: &Lab, variables: &[(&str, &str)], after_each: impl Fn(&str)) -> bool {
    let [theirs, ours] = [
        ("kubectl".into(), "-n flux-system get fluxinstance flux"),
        (operator::binary(), "-n flux-system get instance"),
    ]
    .map(|(program, arguments): (std::path::PathBuf, _)| {
        let mut tool = lab.tool(&program);
        tool.env_remove("NO_PROXY").env_remove("HTTPS_PROXY").env("KUBECONFIG", "config");
        let result = output(tool.envs(variables.iter().copied()).args(arguments.split(' ')), "");
        after_each(&format!("{} {result:?}", program.display()));
        result.map(|printed| assert_mentions(&printed, &["flux"]))
    });
    assert_eq!(ours.is_ok(), theirs.is_ok(), "{variables:?}: {ours:?}, but kubectl: {theirs:?}");
    ours.is_ok()
}

fn with_an_instance() -> Lab {
    let lab = Lab::new();
    lab.set_spec(&json!({}));
    lab
}

#[test]
fn a_proxy_is_used_where_kubectl_uses_one() {
    let lab = with_an_instance();
    let proxy = Relay::start(&lab.api.server);
    let (http, socks) = (format!("http://{}", proxy.address), format!("socks5://{}", proxy.address));
    let remote = json!({"server": "https://api.test:6443", "tls-server-name": "localhost"});
    let (tunnel, direct) = (Some("CONNECT api.test:6443"), json!({}));
    for (cluster, variables, asked) in [
        (&direct, &[("HTTPS_PROXY", &*http)][..], None),
        (&direct, &[("HTTPS_PROXY", &http), ("NO_PROXY", "127.0.0.1,")], None),
        (&remote, &[("HTTPS_PROXY", &http), ("NO_PROXY", "other.test,,")], tunnel),
        (&remote, &[("https_proxy", &proxy.address)], tunnel),
        (&remote, &[("HTTPS_PROXY", &socks)], Some("SOCKS api.test")),
        (&merged(remote.clone(), &json!({"proxy-url": socks})), &[("NO_PROXY", "*")], Some("SOCKS api.test")),
    ] {
        write_config(&lab, cluster, &json!({}));
        let check =
            |who: &str| assert_eq!(proxy.take_requests().first().map(String::as_str), asked, "{variables:?} {who}");
        assert!(both_connect(&lab, variables, check), "{variables:?}");
    }
}

#[test]
fn kubeconfigs_are_read_as_kubectl_reads_them() {
    let lab = with_an_instance();
    write_config(&lab, &json!({}), &json!({}));
    std::fs::write(lab.path("empty"), "").unwrap();
    for files in ["absent:config", "config:absent", ":config:", "empty:config"] {
        assert!(both_connect(&lab, &[("KUBECONFIG", files)], |_| {}), "{files}");
    }

    std::fs::write(lab.path("token"), format!("{}\n", lab.api.token)).unwrap();
    write_config(&lab, &json!({}), &json!({"token": null, "tokenFile": "token"}));
    assert!(both_connect(&lab, &[], |_| {}));

    let api_version = "client.authentication.k8s.io/v1";
    let answer = json!({"apiVersion": api_version, "kind": "ExecCredential", "status": {"token": lab.api.token}});
    let script = format!("echo prompt >>prompts; echo '{answer}'");
    let plugin =
        json!({"apiVersion": api_version, "command": "sh", "args": ["-c", script], "interactiveMode": "Never"});
    write_config(&lab, &json!({}), &json!({"token": null, "exec": plugin}));
    let prompted_once = |who: &str| {
        assert_eq!(std::fs::read_to_string(lab.path("prompts")).unwrap(), "prompt\n", "{who}");
        std::fs::remove_file(lab.path("prompts")).unwrap();
    };
    assert!(both_connect(&lab, &[], prompted_once));
}

#[test]
fn certificates_that_kubectl_accepts_are_accepted_and_no_others() {
    let lab = with_an_instance();
    let authority = Authority::new(&lab.path("pki"));
    ["own", "twin"].iter().for_each(|name| authority.request(name, "-addext subjectAltName=DNS:own.test"));
    authority.openssl("req -new -x509v1 -newkey rsa:2048 -nodes -subj /O=system:masters/CN=old -CA ca.crt -CAkey ca.key -config /dev/null -keyout old.key -out old.crt");
    let path = |name: &str| authority.path(name).display().to_string();
    lab.control_plane.restart_api_server_with(&format!(
        "--client-ca-file={} --tls-sni-cert-key={},{}:own.test,wrong.test",
        path("ca.crt"),
        path("own.crt"),
        path("own.key")
    ));
    for (name, trusted, works) in
        [("own.test", "own.crt", true), ("own.test", "twin.crt", false), ("wrong.test", "own.crt", false)]
    {
        write_config(&lab, &json!({"tls-server-name": name, "certificate-authority": path(trusted)}), &json!({}));
        assert_eq!(both_connect(&lab, &[], |_| {}), works, "{name} {trusted}");
    }
    let user = json!({"token": null, "client-certificate": path("old.crt"), "client-key": path("old.key")});
    write_config(&lab, &json!({"insecure-skip-tls-verify": true, "certificate-authority": null}), &user);
    assert!(both_connect(&lab, &[], |_| {}));
}

#[test]
fn a_connection_that_goes_silent_is_noticed_within_45_seconds_and_the_lease_is_kept() {
    const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/flux-system/leases/flux-operator";
    let lab = Lab::with_mini_flux();
    let balancer = Relay::start(&lab.api.server);
    let server = format!("https://{}", balancer.address);
    let mut operator = lab.operator_as("operator", &server, &[]);
    lab.converge(&json!({}));
    let mut watch = lab.tool("kubectl");
    watch.args(["get", "namespaces", "--watch", "--server", &server]);
    let mut kubectl = Process::start(&mut watch, &lab.path("kubectl.log"));
    until("kubectl's list", || std::fs::read_to_string(lab.path("kubectl.log")).unwrap().contains(NAMESPACE));
    // Only a watch may find the drift, so the passes that follow an install must be over.
    lab.reconcile();
    std::thread::sleep(Duration::from_secs(3));

    balancer.silence();
    let (silenced, renewal) = (Instant::now(), || lab.api.must_get(LEASE)["spec"]["renewTime"].clone());
    let account = "/api/v1/namespaces/flux-system/serviceaccounts/helm-controller";
    lab.api.delete(account);
    let (before, within) = (renewal(), |seconds| Duration::from_secs(seconds).saturating_sub(silenced.elapsed()));
    eventually_within(within(45), "a renewal", || (renewal() != before).then_some(()));
    eventually_within(within(45), "the repair", || lab.api.get(account));
    let ours = silenced.elapsed();
    kubectl.wait();
    eprintln!("repaired after {ours:?}; kubectl gave up its watch after {:?}", silenced.elapsed());
    assert!(operator.process.exited().is_none() && operator.metric("flux_operator_leader") == 1.0);
}
