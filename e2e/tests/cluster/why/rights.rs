//! What `why` reads and prints. No controller of Flux runs, so the test writes stand-ins for their statuses.

use super::stage::causes;
use super::*;

const MARKER: &str = "marker-in-a-secret";

#[test]
fn why_only_reads_and_says_what_it_cannot_see() {
    let lab = Lab::with_real_flux();
    let _operator = lab.operator();
    lab.converge(&json!({}));
    let kubeconfig = lab.control_plane.kubeconfig_as("asker", &lab.api.server);
    let run = |arguments: &str| {
        let mut command = lab.tool(operator::binary());
        let (code, stdout, stderr) =
            process::streams(command.env("KUBECONFIG", &kubeconfig).args(arguments.split(' ')), "");
        let printed = stdout + &stderr;
        assert!(!printed.contains(MARKER) && !printed.contains("bWFya2VyLWluLWEtc2VjcmV0"), "{printed}");
        (code.unwrap(), printed)
    };
    let report = |question: &str| serde_json::from_str::<Value>(&run(&format!("why {question} -o json")).1).unwrap();
    let add = |kind: &str, namespace: &str, name: &str, spec: Value, reason: &str, message: &str| {
        let object = lab.api.apply(&merged(mini::flux_object(kind, namespace, name), &json!({"spec": spec})));
        let status = if reason == "Succeeded" { "True" } else { "False" };
        let ready = json!({"type": "Ready", "status": status, "reason": reason, "message": message, "observedGeneration": 1, "lastTransitionTime": "2026-01-01T00:00:00Z"});
        lab.api.patch(
            "controller",
            &format!("{}/status", api::path_of(&object)),
            &json!({"status": {"conditions": [ready]}}),
        );
    };
    assert_eq!(run("why -A"), (0, "✔ No finding in 1 Flux object in the cluster.\n".into()));
    assert!(!run("get instance").1.contains("failing"));
    for (question, words) in [
        ("ks/none", "does not exist"),
        ("gadget/one", "no kind"),
        ("web", "KIND/NAME"),
        ("-A -n shop", "--all-namespaces"),
    ] {
        let (code, printed) = run(&format!("why {question}"));
        assert!(code == 2 && printed.contains(words), "{question}: {code} {printed}");
    }

    ["shop", "platform", "sets"].iter().for_each(|name| lab.namespace(name));
    // kubectl also copies the data into an annotation.
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "git", "namespace": "platform"}, "stringData": {"password": MARKER}});
    process::output(lab.tool("kubectl").args(["apply", "-f", "-"]), &secret.to_string()).unwrap();
    let source = json!({"url": format!("https://git:{MARKER}@git.test/fleet"), "secretRef": {"name": "git"}});
    add("GitRepository", "platform", "fleet", source, "GitOperationFailed", "authentication required");
    let from = json!({"sourceRef": {"name": "fleet", "namespace": "platform"}});
    add("Kustomization", "shop", "apps", from, "ArtifactFailed", "Source artifact not found, retrying in 30s");

    let (finding, reference) = (
        report("-n shop")["findings"][0].clone(),
        |group, kind, namespace, name| json!({"group": format!("{group}.toolkit.fluxcd.io"), "kind": kind, "namespace": namespace, "name": name}),
    );
    let cause = reference("source", "GitRepository", "platform", "fleet");
    assert_eq!((&finding["cause"], text(&finding["reason"])), (&cause, "AuthenticationFailed"));
    assert_eq!(
        finding["blocks"],
        json!([merged(reference("kustomize", "Kustomization", "shop", "apps"), &json!({"via": cause}))])
    );
    assert_mentions(text(&finding["message"]), &["git.test/fleet"]);
    assert_mentions(text(&finding["fix"]), &["Secret/platform/git", "flux reconcile source git fleet -n platform"]);
    assert_eq!((run("why -A").0, run("why secret/git -n platform -o yaml").0), (1, 0));
    assert_mentions(&run("get instance").1, &["failing", "GitRepository/platform/fleet", "why -A"]);

    lab.kubectl("-n shop create role reader --verb=get,list --resource=kustomizations,gitrepositories");
    lab.kubectl("-n shop create rolebinding reader --role=reader --user=tenant");
    let as_tenant = |question: &str| {
        let mut command = lab.tool(operator::binary());
        let (code, stdout, stderr) =
            process::streams(command.args(["why", "--kube-as", "tenant"]).args(question.split(' ')), "");
        (code.unwrap(), stdout + &stderr)
    };
    until("the role", || as_tenant("-n shop").0 == 1);
    for (question, expected) in
        [("-n shop", 1), ("ks/apps -n shop", 1), ("-A", 2), ("-n platform", 2), ("gitrepo/fleet -n platform", 2)]
    {
        let (code, printed) = as_tenant(question);
        assert!(code == expected && printed.contains("cannot see"), "{question}: {code} {printed}");
        assert!(!printed.to_lowercase().contains("missing") && !printed.contains("not exist"), "{question}: {printed}");
    }

    let own = |kind: &str, spec: Value| {
        let metadata = json!({"name": "previews", "namespace": "sets"});
        api::path_of(&lab.api.apply(
            &json!({"apiVersion": "fluxcd.controlplane.io/v1", "kind": kind, "metadata": metadata, "spec": spec}),
        ))
    };
    let server = http::Server::start(|_, reply| reply.send(500, &[], ""));
    let spec = json!({"type": "OCIArtifactTag", "url": format!("oci://{}/app", server.address), "insecure": true});
    let paths = [
        own("ResourceSetInputProvider", spec),
        own(
            "ResourceSet",
            json!({"inputsFrom": [{"name": "previews"}], "resources": [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "one", "namespace": "sets"}}]}),
        ),
    ];
    for path in &paths {
        lab.api.wait_for(path, |object| object.has_condition("Ready", "False"));
    }
    let sets = eventually("the provider's failure", || Some(report("-n sets")).filter(|sets| causes(sets).len() == 1));
    eprintln!("{}", run("why -n sets").1);
    let finding = &sets["findings"][0];
    assert_eq!([&finding["cause"]["kind"], &finding["blocks"][0]["kind"]], ["ResourceSetInputProvider", "ResourceSet"]);

    cli(&lab, "suspend instance flux", "").unwrap();
    let suspended = report("-n flux-system");
    assert_eq!(causes(&suspended), ["FluxInstance/flux-system/flux Suspended"]);
    cli(&lab, text(&suspended["findings"][0]["commands"][0]).strip_prefix("flux-operator ").unwrap(), "").unwrap();
    assert_eq!(run("why -n flux-system").0, 0);

    let requests = lab.control_plane.requests("asker");
    assert!(requests.iter().any(|request| request.starts_with("get ") && request.contains("/secrets/git")));
    for request in requests {
        assert!(
            request.starts_with("get ") || (request.starts_with("list ") && !request.contains("/secrets")),
            "{request}"
        );
    }
}
