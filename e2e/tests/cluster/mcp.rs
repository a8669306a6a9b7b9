//! `flux-operator mcp`, driven by the protocol's own Python client. The cases are in `mcp/client.py`.

use crate::*;

#[test]
fn a_real_client_uses_every_tool() {
    let lab = Lab::new();
    let crds = [
        ("source.toolkit.fluxcd.io", "GitRepository", "gitrepositories", "v1"),
        ("source.toolkit.fluxcd.io", "HelmChart", "helmcharts", "v1"),
        ("source.toolkit.fluxcd.io", "HelmRepository", "helmrepositories", "v1"),
        ("kustomize.toolkit.fluxcd.io", "Kustomization", "kustomizations", "v1"),
        ("helm.toolkit.fluxcd.io", "HelmRelease", "helmreleases", "v2"),
        ("notification.toolkit.fluxcd.io", "Receiver", "receivers", "v1"),
        ("other.test", "Bucket", "buckets", "v3"),
    ]
    .map(|(group, kind, plural, version)| lab.api.apply(&mini::crd(group, kind, plural, &[version])));
    for crd in crds {
        lab.api.wait_for(&api::path_of(&crd), |crd| crd.has_condition("Established", "True"));
    }

    let mut client = lab.tool(repository(".tools/mcp/bin/python"));
    client.arg("-B").arg(repository("e2e/tests/cluster/mcp/client.py"));
    client.arg(operator::binary()).arg(&lab.control_plane.folder);
    process::run(&mut client);

    // `reader` has every right, so only the server's own refusal keeps it from writing.
    let requests = lab.control_plane.requests("reader");
    assert!(requests.iter().any(|request| request.contains("/pods/web/log?")), "{requests:?}");
    assert!(!requests.iter().any(|request| request.contains("escape") || request.contains("..")), "{requests:?}");
    assert_eq!(lab.control_plane.writes("reader"), [""; 0]);
    let writes = lab.control_plane.writes("writer");
    let is_ours = |write: &String| write.starts_with("patch ") && write.ends_with("fieldManager=flux-operator-mcp");
    assert!(!writes.is_empty() && writes.iter().all(is_ours), "{writes:?}");
}

#[test]
fn what_is_not_offered_is_refused_in_one_line() {
    let home = tempfile::tempdir().unwrap();
    let run = |arguments: &str| process::streams(operator::cli(home.path()).args(arguments.split(' ')), "");
    for (arguments, words) in [
        ("mcp --transport http", "--transport must be stdio"),
        ("mcp serve --transport=sse --port 8080", "--transport must be stdio"),
        ("mcp serve --mask-secrets=false", "always masked"),
        ("mcp --mask-secrets=false serve", "always masked"),
        ("mcp -n ..", "-n must be"),
    ] {
        let (code, stdout, stderr) = run(arguments);
        assert_eq!((code, &*stdout, stderr.lines().count()), (Some(1), "", 1), "{arguments}: {stderr}");
        assert_mentions(&stderr, &[words]);
    }
    // It needs no kubeconfig to start, and ends when its input does.
    let accepted = run("mcp serve --transport stdio --read-only --mask-secrets --kube-context none --timeout 5s");
    assert_eq!(accepted, (Some(0), String::new(), String::new()));
}
