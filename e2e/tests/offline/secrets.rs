//! `create secret --export`.

use flux_operator_e2e::pki::Authority;

use super::*;

/// Arguments, standard input, the Secret's type, and its keys.
const CASES: [(&str, &str, &str, &str); 15] = [
    (
        "basic-auth --username u --password 123 --label a=b,c=d --annotation e=f",
        "",
        "kubernetes.io/basic-auth",
        "password username",
    ),
    ("basic-auth --username u --password-stdin -n apps", "yes\n", "kubernetes.io/basic-auth", "password username"),
    ("ssh --private-key-file one.key --knownhosts-file hosts", "", "Opaque", "identity known_hosts"),
    (
        "ssh --private-key-file one.key --knownhosts-file hosts --public-key-file hosts --password p",
        "",
        "Opaque",
        "identity identity.pub known_hosts password",
    ),
    (
        "githubapp --app-id 1 --app-installation-id 2 --app-private-key-file one.key",
        "",
        "Opaque",
        "githubAppID githubAppInstallationID githubAppPrivateKey",
    ),
    (
        "githubapp --app-id 1 --app-installation-owner o --app-private-key-file one.key --app-base-url https://git.test",
        "",
        "Opaque",
        "githubAppBaseURL githubAppID githubAppInstallationOwner githubAppPrivateKey",
    ),
    (
        "registry --server r.test:5000 --username u --password p<&>\"é\\",
        "",
        "kubernetes.io/dockerconfigjson",
        ".dockerconfigjson",
    ),
    ("sops --age-key-file age --gpg-key-file hosts,age", "", "Opaque", "139133471.asc 762971287.agekey 762971287.asc"),
    ("sops --age-key-stdin", " x \n", "Opaque", "24314041.agekey"),
    ("sops --gpg-key-stdin", "a\nb\n", "Opaque", "27001038.asc"),
    (
        "tls --tls-crt-file one.crt --tls-key-file one.key --ca-crt-file ca.crt",
        "",
        "kubernetes.io/tls",
        "ca.crt tls.crt tls.key",
    ),
    ("tls --ca-crt-file ca.crt", "", "Opaque", "ca.crt"),
    ("proxy --address http://proxy.test --username u --password p", "", "Opaque", "address password username"),
    ("web-auth --client-id i --client-secret-stdin", "s\n", "Opaque", "client-id client-secret"),
    (
        "web-config --client-id i --client-secret 123 --base-url https://a.test/ --issuer-url https://b.test",
        "",
        "Opaque",
        "config.yaml",
    ),
];

fn desk() -> Desk {
    let desk = Desk::new();
    Authority::new(desk.0.path()).issue("one", &[]);
    for (name, text) in [("hosts", "hello\n"), ("age", "AGE-SECRET-KEY-1X\n"), ("empty", "")] {
        std::fs::write(desk.path(name), text).unwrap();
    }
    desk
}

fn export(desk: &Desk, arguments: &str, input: &str) -> Result<Object, String> {
    let (printed, _) = desk.run(&format!("create secret {arguments} name --export"), input)?;
    Ok(yaml::parse_objects(&printed, Dialect::Kubectl).unwrap().remove(0))
}

#[test]
fn each_type_has_its_keys() {
    let desk = desk();
    for (arguments, input, kind, keys) in CASES {
        let secret = export(&desk, arguments, input).unwrap();
        let found = Vec::from_iter(secret["stringData"].as_object().unwrap().keys().cloned());
        assert_eq!((text(&secret["type"]), &*found.join(" ")), (kind, keys), "{arguments}");
    }
    let secret = export(&desk, "basic-auth --username u --password-stdin --immutable=true", " two words \r\n").unwrap();
    assert_eq!(secret["stringData"]["password"], " two words ");
    assert_eq!((secret.namespace(), &secret["immutable"]), ("default", &json!(true)));
    let (_, warning) = desk.run("create secret proxy a --address x --password-stdin --export", "p\n\n").unwrap();
    assert_mentions(&warning, &["line break"]);
    let config = export(&desk, CASES[6].0, "").unwrap()["stringData"][".dockerconfigjson"].take();
    assert_eq!(text(&config).parse::<Value>().unwrap()["auths"]["r.test:5000"]["password"], "p<&>\"é\\");
    let random = || {
        export(&desk, "web-auth --client-id i --client-secret-rnd", "").unwrap()["stringData"]["client-secret"].take()
    };
    assert!(text(&random()).len() == 43 && random() != random());
    std::fs::write(desk.path("wide"), b"\xff\xfea\0\r\0\n\0").unwrap();
    assert_eq!(export(&desk, "tls --ca-crt-file wide", "").unwrap()["stringData"]["ca.crt"], "a\r\n");

    for (arguments, named) in [
        ("basic-auth --username u", "--password"),
        ("basic-auth --username u --password-stdin", "standard input is empty"),
        ("basic-auth --username u --password hidden --password-stdin", "--password-stdin"),
        ("basic-auth --username u --password hidden --label a", "--label"),
        ("ssh --private-key-file empty --knownhosts-file hosts", "--private-key-file: empty is empty"),
        ("ssh --private-key-file one.key --knownhosts-file absent", "--knownhosts-file: absent"),
        ("githubapp --app-id 1 --app-private-key-file one.key", "--app-installation-id"),
        ("sops", "--age-key-file"),
        ("tls --tls-crt-file one.crt --tls-key-file ca.key", "--tls-key-file"),
        ("tls --tls-crt-file one.crt", "--tls-key-file"),
        ("web-auth --client-id i --client-secret hidden --client-secret-rnd", "--client-secret-rnd"),
        ("web-config --client-id i --client-secret hidden --base-url https://a.test", "--issuer-url"),
    ] {
        let said = export(&desk, arguments, "").unwrap_err();
        assert!(said.contains(named) && !said.contains("hidden") && !said.contains("BEGIN"), "{arguments}: {said}");
    }
}

#[test]
#[ignore = "needs PEER_CLI_BIN"]
fn secrets_equal_those_of_the_peer() {
    let desk = desk();
    for (arguments, input, ..) in CASES {
        let mut peer = process::command(level("PEER_CLI_BIN"), desk.0.path());
        peer.current_dir(desk.0.path()).args(format!("create secret {arguments} name --export -n apps").split(' '));
        let theirs = yaml::parse_objects(&process::output(&mut peer, input).unwrap(), Dialect::Kubectl).unwrap();
        assert_eq!([export(&desk, &format!("{arguments} -n apps"), input).unwrap()], *theirs, "{arguments}");
    }
}
