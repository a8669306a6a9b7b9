//! A real OCI registry (crane's), behind a stand-in gate that asks for credentials and misbehaves.

use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::http::{self, Reply, Request, Server};
use crate::operator::cli;
use crate::process::{Process, command, free_address, run};
use crate::{json, until};

pub const USER: &str = "robot";
pub const PASSWORD: &str = "correct:horse";
const TOKEN: &str = "issued-token";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Gate {
    #[default]
    Open,
    Basic,
    Bearer,
    /// A token is needed, and anyone may have one.
    AnonymousBearer,
    Down,
    Stalling,
    /// Sends each layer in five pieces, with this pause before each.
    Trickling(std::time::Duration),
    /// Changes a byte of each answer whose path has this in it.
    Tampering(&'static str),
    /// Never stops sending the answers whose path has this in it.
    Flooding(&'static str),
}

pub struct Registry {
    /// The registry itself, with no gate.
    pub direct: String,
    pub gated: Server,
    gate: Arc<Mutex<Gate>>,
    requests: Arc<Mutex<Vec<String>>>,
    home: tempfile::TempDir,
    _process: Process,
}

impl Registry {
    pub fn start() -> Self {
        Self::start_on("127.0.0.1")
    }

    pub fn start_on(host: &str) -> Self {
        let (home, direct) = (tempfile::tempdir().unwrap(), free_address());
        let mut serve = command("crane", home.path());
        let process = Process::start(serve.args(["registry", "serve", "--address", &direct]), &home.path().join("log"));
        until("the registry", || http::get(&format!("http://{direct}/v2/")).is_some());
        let (gate, requests): (Arc<Mutex<Gate>>, Arc<Mutex<Vec<String>>>) = Default::default();
        let (mode, log, upstream, client) = (gate.clone(), requests.clone(), direct.clone(), http::client());
        let gated = Server::start_on(host, move |request, reply| {
            log.lock().unwrap().push(format!("{} {}", request.method, request.path));
            let upstream = client.request(request.method.clone(), format!("http://{upstream}{}", request.path));
            let gate = *mode.lock().unwrap();
            answer(gate, &request, reply, upstream)
        });
        Self { direct, gated, gate, requests, home, _process: process }
    }

    pub fn set(&self, gate: Gate) {
        *self.gate.lock().unwrap() = gate;
    }

    /// An artifact's address through the gate.
    pub fn url(&self, name: &str) -> String {
        format!("oci://{}/{name}", self.gated.address)
    }

    /// Publishes a distribution folder, and returns its digest.
    pub fn push(&self, folder: &Path, name: &str) -> String {
        let pushed = run(cli(self.home.path())
            .args(["distribution", "push", &format!("oci://{}/{name}", self.direct), "--dir"])
            .arg(folder));
        pushed.trim().rsplit('@').next().unwrap().into()
    }

    /// Publishes any folder with the Flux CLI.
    pub fn push_with_flux(&self, folder: &Path, name: &str) {
        let mut push = command("flux", self.home.path());
        push.args([
            "push",
            "artifact",
            &format!("oci://{}/{name}", self.direct),
            "--source=test",
            "--revision=test",
            "--path",
        ]);
        run(push.arg(folder));
    }

    /// How many requests through the gate started so.
    pub fn count(&self, method: &str, part: &str) -> usize {
        self.requests
            .lock()
            .unwrap()
            .iter()
            .filter(|request| request.starts_with(method) && request.contains(part))
            .count()
    }

    pub fn docker_config(&self, password: &str) -> String {
        json!({"auths": {&self.gated.address: {"auth": STANDARD.encode(format!("{USER}:{password}"))}}}).to_string()
    }
}

/// Debian's docker-registry, which `DOCKER_REGISTRY_BIN` names. Its files are in `home`, and outlast it.
pub fn docker_registry(home: &Path, settings: &crate::Value) -> (String, Process) {
    let address = free_address();
    let storage = json!({"filesystem": {"rootdirectory": home.join("blobs")}});
    let config = crate::merged(json!({"version": "0.1", "storage": storage, "http": {"addr": address}}), settings);
    std::fs::write(home.join("registry.yaml"), config.to_string()).unwrap();
    let mut serve = command(crate::level("DOCKER_REGISTRY_BIN"), home);
    let process = Process::start(serve.arg("serve").arg(home.join("registry.yaml")), &home.join("registry.log"));
    until("the registry", || std::net::TcpStream::connect(&address).is_ok());
    (address, process)
}

fn answer(
    gate: Gate,
    request: &Request,
    mut reply: Reply,
    upstream: reqwest::blocking::RequestBuilder,
) -> std::io::Result<()> {
    let authorization = request.header("authorization");
    let has_password = authorization == format!("Basic {}", STANDARD.encode(format!("{USER}:{PASSWORD}")));
    let is_hit = |part| request.path.contains(part) && request.method == "GET";
    match gate {
        Gate::Down => Ok(()),
        Gate::Stalling => reply.hang(),
        Gate::Basic if !has_password => reply.send(401, &[("www-authenticate", r#"Basic realm="test""#)], ""),
        Gate::Trickling(pause) if is_hit("/blobs/") => {
            let layer = request.forward(upstream).and_then(|answer| answer.bytes()).map_err(std::io::Error::other)?;
            reply.start(200, &[("content-length", &layer.len().to_string())])?;
            layer.chunks(layer.len().div_ceil(5)).try_for_each(|piece| {
                std::thread::sleep(pause);
                reply.0.write_all(piece)
            })
        }
        Gate::Flooding(part) if is_hit(part) => {
            reply.start(200, &[])?;
            loop {
                reply.0.write_all(&[b' '; 1 << 16])?;
            }
        }
        Gate::Bearer if request.path.starts_with("/token") && !has_password => reply.send(401, &[], authorization),
        _ if request.path.starts_with("/token") => reply.send(200, &[], &json!({"token": TOKEN}).to_string()),
        Gate::Bearer | Gate::AnonymousBearer | Gate::Flooding(_) if authorization != format!("Bearer {TOKEN}") => {
            let challenge = format!(r#"Bearer realm="http://{}/token",service="test""#, request.header("host"));
            reply.send(401, &[("www-authenticate", &challenge)], "")
        }
        _ => reply.relay(request.forward(upstream).map_err(std::io::Error::other)?, |chunk| {
            if matches!(gate, Gate::Tampering(part) if is_hit(part)) {
                chunk[chunk.len() / 2] ^= 1;
            }
        }),
    }
}
