//! The ways in which real registries differ. Each case asks crane first, against the same server.

use std::os::unix::fs::PermissionsExt;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use flux_operator_e2e::http::{Request, Server};
use flux_operator_e2e::pki::Authority;
use flux_operator_e2e::registry::{PASSWORD, Registry, USER, docker_registry};

use super::*;

/// A status, its headers and its body.
type Answer = (u16, Vec<(&'static str, String)>, String);

/// A stand-in for a product's habits, in front of crane's registry, which serves what `habit` leaves unanswered.
fn front(
    registry: &Registry,
    host: &str,
    habit: impl Fn(&Request) -> Option<Answer> + Send + Sync + 'static,
) -> Server {
    let (upstream, client) = (registry.direct.clone(), http::client());
    Server::start_on(host, move |request, reply| match habit(&request) {
        Some((status, headers, body)) => {
            reply.send(status, &Vec::from_iter(headers.iter().map(|(name, value)| (*name, value.as_str()))), &body)
        }
        None => {
            let upstream = client.request(request.method.clone(), format!("http://{upstream}{}", request.path));
            reply.relay(request.forward(upstream).map_err(std::io::Error::other)?, |_| {})
        }
    })
}

fn published() -> (Desk, Registry) {
    let (desk, registry) = (Desk::new(), Registry::start());
    registry.push(&desk.path("mini"), "flux:latest");
    (desk, registry)
}

fn has_password(request: &Request) -> bool {
    request.header("authorization") == format!("Basic {}", STANDARD.encode(format!("{USER}:{PASSWORD}")))
}

fn challenge(challenges: &[&str], request: &Request) -> Answer {
    let realm = format!("http://{}/token", request.header("host"));
    (401, challenges.iter().map(|one| ("www-authenticate", one.replace("REALM", &realm))).collect(), String::new())
}

impl Desk {
    fn set_docker_config(&self, config: &Value) {
        std::fs::create_dir_all(self.path(".docker")).unwrap();
        std::fs::write(self.path(".docker/config.json"), config.to_string()).unwrap();
    }

    fn log_in(&self, address: &str, password: &str) {
        self.set_docker_config(&json!({"auths": {address: {"auth": STANDARD.encode(format!("{USER}:{password}"))}}}));
    }

    /// A program that finds credential helpers in the desk, and trusts its `trusted.pem`.
    fn tool(&self, program: impl AsRef<std::ffi::OsStr>) -> std::process::Command {
        let mut tool = process::command(program, self.0.path());
        let path = format!("{}:{}", self.0.path().display(), std::env::var("PATH").unwrap());
        tool.current_dir(self.0.path()).env("PATH", path).env("NO_PROXY", "localhost,127.0.0.0/8,::1");
        tool.envs(Some(self.path("trusted.pem")).filter(|file| file.exists()).map(|file| ("SSL_CERT_FILE", file)));
        tool
    }

    fn crane(&self, arguments: &str) -> Result<String, String> {
        process::output(self.tool("crane").args(arguments.split(' ')), "")
    }

    fn pull(&self, flag: &str, reference: &str) -> Result<String, String> {
        let arguments = ["build", "instance", "-f", "-", flag, &format!("oci://{reference}")];
        process::output(self.tool(operator::binary()).args(arguments), &Lab::manifest(&version("2.x")).to_string())
    }

    /// Whether crane can pull it, and so can we. Our error is returned.
    #[track_caller]
    fn pulls_as_crane(&self, reference: &str) -> Result<(), String> {
        let _ = std::fs::remove_dir_all(self.path("pulled"));
        let theirs = self.crane(&format!("pull --format=oci {reference} pulled"));
        let ours = self.pull("--distribution-artifact", reference).map(|built| assert_mentions(&built, &["v2.9.0"]));
        assert_eq!(ours.is_ok(), theirs.is_ok(), "{ours:?}, but crane: {theirs:?}");
        ours
    }
}

#[test]
fn each_habit_that_crane_copes_with_is_coped_with() {
    type Habit = fn(&Request) -> Option<Answer>;
    fn with_token(request: &Request, challenges: &[&str], scope: &str) -> Option<Answer> {
        if request.path.starts_with("/token") {
            let is_granted = has_password(request) && request.path.contains(scope);
            return Some((200, vec![], json!({"access_token": if is_granted { "good" } else { "bad" }}).to_string()));
        }
        (request.header("authorization") != "Bearer good").then(|| challenge(challenges, request))
    }
    let habits: [(&str, Habit); 5] = [
        ("a proxy cache knows no HEAD", |request| (request.method == "HEAD").then(|| (404, vec![], String::new()))),
        ("only the repository asks for Basic", |request| {
            (request.path != "/v2/" && !has_password(request)).then(|| challenge(&[r#"Basic realm="r""#], request))
        }),
        ("Bearer is not the first challenge", |request| {
            with_token(request, &["Negotiate", r#"Bearer realm="REALM",service="s""#], "flux")
        }),
        ("a mirror has a scope of its own", |request| match request.path.as_str() {
            "/v2/" => Some(challenge(&[r#"Bearer realm="REALM""#], request)),
            _ => with_token(request, &[r#"Bearer realm="REALM",scope="repository:cache/flux:pull""#], "cache"),
        }),
        ("the manifest is at another address", |request| {
            (request.path.ends_with("/latest"))
                .then(|| (307, vec![("location", format!("{}?moved", request.path))], String::new()))
        }),
    ];
    let (desk, registry) = published();
    for (name, habit) in habits {
        let server = front(&registry, "127.0.0.1", habit);
        desk.log_in(&server.address, PASSWORD);
        assert_eq!(desk.pulls_as_crane(&format!("{}/flux:latest", server.address)), Ok(()), "{name}");
    }
}

#[test]
fn a_passing_failure_is_tried_again_no_sooner_than_the_registry_asks() {
    let (desk, registry) = published();
    for (status, pause) in [(503, None), (429, Some(2))] {
        // Each client is refused once, and then for as long as it was told to wait.
        let refused = Mutex::new(std::collections::BTreeMap::new());
        let server = front(&registry, "127.0.0.1", move |request| {
            let (mut refused, agent) = (refused.lock().unwrap(), request.header("user-agent"));
            let wait = Duration::from_secs(pause.unwrap_or(0));
            let is_due = refused.get(agent).is_some_and(|at: &Instant| at.elapsed() >= wait);
            (request.path.contains("/manifests/") && !is_due).then(|| {
                let is_early = refused.insert(agent.to_owned(), Instant::now()).is_some();
                assert!(!is_early || !agent.starts_with("flux-operator"), "asked again too soon");
                (status, Vec::from_iter(pause.map(|pause| ("retry-after", pause.to_string()))), String::new())
            })
        });
        assert_eq!(desk.pulls_as_crane(&format!("{}/flux:latest", server.address)), Ok(()), "{status}");
    }
    let server = front(&registry, "127.0.0.1", |request| {
        (request.path != "/v2/").then(|| (429, vec![("retry-after", "600".into())], String::new()))
    });
    let refused = desk.pull("--distribution-artifact", &format!("{}/flux", server.address)).unwrap_err();
    assert_mentions(&refused, &["600"]);
}

#[test]
fn tags_are_read_to_the_last_page_that_a_link_names() {
    let (desk, registry) = published();
    registry.push(&desk.path("mini"), "flux:v2.9.0");
    let server = front(&registry, "127.0.0.1", |request| {
        let link = vec![("link", r#"</v2/flux/tags/list?last=opaque%2B>; rel="next""#.into())];
        let (headers, tags) =
            if request.path.ends_with("last=opaque%2B") { (vec![], ["v2.9.0"]) } else { (link, ["v2.8.0"]) };
        request.path.contains("/tags/list").then(|| (200, headers, json!({"tags": tags}).to_string()))
    });
    let repository = format!("{}/flux", server.address);
    assert_eq!(desk.crane(&format!("ls {repository}")).unwrap(), "v2.8.0\nv2.9.0\n");
    assert_mentions(&desk.pull("--fallback-repository", &repository).unwrap(), &["v2.9.0"]);
}

#[test]
fn a_credential_helper_comes_before_an_old_password() {
    let (desk, registry) = published();
    let server = front(&registry, "127.0.0.1", |request| {
        (!has_password(request)).then(|| challenge(&[r#"Basic realm="r""#], request))
    });
    let helper = desk.path("docker-credential-test");
    let answer = json!({"Username": USER, "Secret": PASSWORD});
    std::fs::write(&helper, format!("#!/bin/sh\ncat >/dev/null\necho '{answer}'\n")).unwrap();
    std::fs::set_permissions(&helper, std::fs::Permissions::from_mode(0o755)).unwrap();
    let old = json!({"auths": {&server.address: {"auth": STANDARD.encode(format!("{USER}:old"))}}});
    for (helpers, works) in [
        (json!({}), false),
        (json!({"credHelpers": {&server.address: "test"}}), true),
        (json!({"credsStore": "test"}), true),
    ] {
        desk.set_docker_config(&merged(old.clone(), &helpers));
        assert_eq!(desk.pulls_as_crane(&format!("{}/flux", server.address)).is_ok(), works, "{helpers}");
    }
}

#[test]
fn an_artifact_is_found_behind_an_index_and_at_an_ipv6_address() {
    let (desk, registry) = published();
    let direct = &registry.direct;
    desk.crane(&format!("index append --manifest {direct}/flux:latest --tag {direct}/flux:index")).unwrap();
    assert_eq!(desk.pulls_as_crane(&format!("{direct}/flux:index")), Ok(()));
    if std::net::TcpListener::bind("[::1]:0").is_err() {
        return eprintln!("skipped: IPv6, because this machine has no ::1");
    }
    let server = front(&registry, "::1", |_| None);
    assert_eq!(desk.pulls_as_crane(&format!("{}/flux", server.address)), Ok(()));
}

fn fill_docker_registry(desk: &Desk) {
    let (address, _open) = docker_registry(desk.0.path(), &json!({}));
    desk.run(&format!("distribution push oci://{address}/team/flux --dir mini"), "").unwrap();
}

#[test]
#[ignore = "needs DOCKER_REGISTRY_BIN"]
fn docker_registry_is_signed_in_to_with_a_password_and_with_a_token() {
    let desk = Desk::new();
    fill_docker_registry(&desk);
    // The hash is of `PASSWORD`.
    std::fs::write(
        desk.path("users"),
        format!("{USER}:$2b$04$wKr48/vOmJdo3wfj1Jr1fOhOXdobgvKiB1Bk0at5S9qxl2rHnVZc6\n"),
    )
    .unwrap();
    let authority = Authority::new(&desk.path("pki"));
    authority.openssl("req -x509 -newkey rsa:2048 -nodes -subj /CN=issuer -keyout issuer.key -out issuer.crt");
    let bundle = authority.path("issuer.crt");
    // A stand-in token service, which grants the scopes that it is asked for.
    let tokens = Server::start(move |request, reply| {
        if !has_password(&request) {
            return reply.send(401, &[], "");
        }
        let url = reqwest::Url::parse(&format!("http://tokens{}", request.path)).unwrap();
        let access = url.query_pairs().filter(|(name, _)| name == "scope").map(|(_, scope)| {
            let parts = Vec::from_iter(scope.split(':'));
            json!({"type": parts[0], "name": parts[1], "actions": Vec::from_iter(parts[2].split(','))})
        });
        let chain = [STANDARD.encode(authority.output("x509 -in issuer.crt -outform DER -out out"))];
        let expiry = jiff::Timestamp::now().as_second() + 300;
        let claims = json!({"iss": "issuer", "aud": "lab", "exp": expiry, "access": Value::from_iter(access)});
        let signed = [json!({"alg": "RS256", "x5c": chain}), claims]
            .map(|part| URL_SAFE_NO_PAD.encode(part.to_string()))
            .join(".");
        std::fs::write(authority.path("in"), &signed)?;
        let signature = URL_SAFE_NO_PAD.encode(authority.output("dgst -sha256 -sign issuer.key -out out in"));
        reply.send(200, &[], &json!({"token": format!("{signed}.{signature}")}).to_string())
    });
    let realm = format!("http://{}/token", tokens.address.replace("127.0.0.1", "localhost"));
    for auth in [
        json!({"htpasswd": {"realm": "lab", "path": desk.path("users")}}),
        json!({"token": {"realm": realm, "service": "lab", "issuer": "issuer", "rootcertbundle": bundle}}),
    ] {
        let (address, _registry) = docker_registry(desk.0.path(), &json!({"auth": auth}));
        desk.log_in(&address, "wrong");
        assert_mentions(
            &desk.pulls_as_crane(&format!("{address}/team/flux")).unwrap_err(),
            &["refuses the credentials"],
        );
        desk.log_in(&address, PASSWORD);
        assert_eq!(desk.pulls_as_crane(&format!("{address}/team/flux")), Ok(()), "{auth}");
        desk.run(&format!("distribution push oci://{address}/team/copy --dir mini"), "").unwrap();
    }
}

#[test]
#[ignore = "needs DOCKER_REGISTRY_BIN"]
fn docker_registry_may_have_a_self_signed_certificate_that_passes_every_other_check() {
    let desk = Desk::new();
    fill_docker_registry(&desk);
    let (authority, name) = (Authority::new(&desk.path("pki")), "-addext subjectAltName=IP:127.0.0.1");
    for (file, flags) in [
        ("good", name.into()),
        ("twin", name.into()),
        ("elsewhere", "-addext subjectAltName=DNS:other.test".into()),
        ("expired", format!("{name} -not_before 20200101000000Z -not_after 20210101000000Z")),
        ("client", format!("{name} -addext extendedKeyUsage=clientAuth")),
    ] {
        authority.request(file, &flags);
    }
    for (served, trusted, works) in [
        ("good", "good", true),
        ("good", "twin", false),
        ("elsewhere", "elsewhere", false),
        ("expired", "expired", false),
        ("client", "client", false),
    ] {
        let tls = json!({"certificate": authority.path(&format!("{served}.crt")), "key": authority.path(&format!("{served}.key"))});
        let (address, _registry) = docker_registry(desk.0.path(), &json!({"http": {"tls": tls}}));
        std::fs::write(desk.path("trusted.pem"), authority.read(&format!("{trusted}.crt"))).unwrap();
        let result = desk.pulls_as_crane(&format!("{address}/team/flux"));
        assert_eq!(result.is_ok(), works, "{served} {trusted} {result:?}");
        result.unwrap_or_else(|error| assert_mentions(&error, &["invalid peer certificate"]));
    }
}
