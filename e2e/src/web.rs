//! The web UI on loopback, and a visitor who speaks plain HTTP to it.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;

use reqwest::Method;
use reqwest::blocking::Client;
use reqwest::header::HeaderMap;

use crate::operator::{Operator, cli};
use crate::process::free_address;
use crate::{Lab, NAMESPACE, Value, json, text, until};

pub struct Ui {
    pub operator: Operator,
    pub address: String,
}

/// The whole file for a configuration's spec.
pub fn config(spec: &Value) -> String {
    json!({"apiVersion": "web.fluxcd.controlplane.io/v1", "kind": "Config", "spec": spec}).to_string()
}

/// Writes a configuration, and gives the flag that names it.
pub fn config_flag(lab: &Lab, spec: &Value) -> String {
    let path = lab.path(&format!("web-{}.yaml", fastrand::u32(..)));
    std::fs::write(&path, config(spec)).unwrap();
    format!("--web-config={}", path.display())
}

/// Binds a ClusterRole in one namespace, or with an empty one in all.
pub fn bind(lab: &Lab, role: &str, namespace: &str, subject_kind: &str, subject: &str) {
    let mut metadata = json!({"name": format!("{role}-{}", fastrand::u32(..))});
    let kind = if namespace.is_empty() { "ClusterRoleBinding" } else { "RoleBinding" };
    if !namespace.is_empty() {
        metadata["namespace"] = namespace.into();
    }
    lab.api.apply(&json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": kind, "metadata": metadata,
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": subject_kind, "name": subject}],
    }));
}

fn user_of(account: &str) -> String {
    format!("system:serviceaccount:{NAMESPACE}:{account}")
}

/// A kubeconfig with the token of a new ServiceAccount. The tests' usual one impersonates, and so cannot do it again.
pub fn kubeconfig(lab: &Lab, account: &str, role: &str) -> PathBuf {
    lab.api.apply(
        &json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": account, "namespace": NAMESPACE}}),
    );
    bind(lab, role, "", "User", &user_of(account));
    let tokens = format!("/api/v1/namespaces/{NAMESPACE}/serviceaccounts/{account}/token");
    let token = lab.api.send(Method::POST, &tokens, "application/json", &json!({"spec": {}})).unwrap();
    let path = lab.control_plane.kubeconfig_as(account, &lab.api.server);
    let mut config: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    config["users"][0]["user"] = json!({"token": token["status"]["token"]});
    std::fs::write(&path, config.to_string()).unwrap();
    path
}

/// The audit log's entries for a ServiceAccount, whoever it has impersonated.
pub fn audited(lab: &Lab, account: &str) -> Vec<Value> {
    let (log, user) = (std::fs::read_to_string(lab.control_plane.folder.join("audit.log")).unwrap(), user_of(account));
    let entries =
        log.lines().filter(|line| line.contains(&user)).filter_map(|line| serde_json::from_str::<Value>(line).ok());
    entries.filter(|entry| text(&entry["user"]["username"]) == user).collect()
}

impl Ui {
    /// The operator as a ServiceAccount that has only this ClusterRole.
    pub fn command(lab: &Lab, account: &str, role: &str) -> Command {
        let mut command = cli(lab.folder.path());
        command.env("KUBECONFIG", kubeconfig(lab, account, role)).env("NOTIFICATIONS_DISABLED", "true");
        command.arg("--web-server-address=127.0.0.1").arg("--storage-path").arg(lab.storage());
        command
    }

    /// Waits until it listens.
    pub fn start(lab: &Lab, mut command: Command) -> Self {
        let address = free_address();
        let port = address.rsplit(':').next().unwrap();
        command.env("WEB_SERVER_PORT", port);
        let operator = Operator::start(command, lab.path(&format!("web-{port}.log")));
        until("the web UI to listen", || TcpStream::connect(&address).is_ok());
        Self { operator, address }
    }

    pub fn visitor(&self) -> Visitor {
        let client = Client::builder().no_proxy().tls_certs_only([]).redirect(reqwest::redirect::Policy::none());
        Visitor { address: self.address.clone(), cookies: Mutex::default(), client: client.build().unwrap() }
    }
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
    /// The size of the body as it was sent.
    pub bytes: usize,
}

impl Answer {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// The addresses of links and assets.
    pub fn links(&self) -> Vec<String> {
        let values = [" href=\"", " src=\"", " action=\""].into_iter().flat_map(|start| self.body.split(start).skip(1));
        values.map(|rest| rest.split('"').next().unwrap().replace("&amp;", "&")).collect()
    }

    #[track_caller]
    pub fn expect(self, status: u16, words: &str) -> Self {
        let main = self.body.split_once("<main").map_or(&*self.body, |(_, main)| main);
        assert!(
            self.status == status && self.body.contains(words),
            "not {status} with {words:?}: {} {main:.1500}",
            self.status
        );
        self
    }
}

/// A stand-in for a browser: it keeps cookies, follows no redirect, and runs no script.
pub struct Visitor {
    pub address: String,
    pub cookies: Mutex<BTreeMap<String, String>>,
    pub client: Client,
}

impl Visitor {
    /// The same cookies at another server, or a copy of them as they are now.
    pub fn at(&self, ui: &Ui) -> Self {
        Self { cookies: self.cookies.lock().unwrap().clone().into(), ..ui.visitor() }
    }

    fn cookie_header(&self) -> String {
        Vec::from_iter(self.cookies.lock().unwrap().iter().map(|(name, value)| format!("{name}={value}"))).join("; ")
    }

    pub fn send(&self, method: Method, path: &str, headers: &[(&str, &str)], body: &str) -> Answer {
        let request = self.client.request(method, format!("http://{}{path}", self.address));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let response = request.header("cookie", self.cookie_header()).body(body.to_owned()).send().unwrap();
        for cookie in response.headers().get_all("set-cookie").iter().map(|value| value.to_str().unwrap()) {
            let (name, value) = cookie.split(';').next().unwrap().split_once('=').unwrap();
            // A browser drops a longer one without a word.
            assert!(name.len() + value.len() <= 4096, "{name} is too long");
            let mut cookies = self.cookies.lock().unwrap();
            if cookie.contains("Max-Age=0;") {
                cookies.remove(name)
            } else {
                cookies.insert(name.into(), value.into())
            };
        }
        let (status, headers, bytes) =
            (response.status().as_u16(), response.headers().clone(), response.bytes().unwrap());
        Answer { status, headers, body: String::from_utf8_lossy(&bytes).into(), bytes: bytes.len() }
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send(Method::GET, path, &[], "")
    }

    /// Asks again until the page has these words.
    #[track_caller]
    pub fn wait_for(&self, path: &str, words: &str) -> Answer {
        crate::eventually(&format!("{words:?} at {path}"), || {
            Some(self.get(path)).filter(|page| page.body.contains(words))
        })
    }

    /// Posts the form of an action on `KIND/NAMESPACE/NAME`.
    pub fn act(&self, verb: &str, object: &str, headers: &[(&str, &str)]) -> Answer {
        let fields = ["kind", "namespace", "name"].into_iter().zip(object.splitn(3, '/'));
        let form = fields.fold(format!("verb={verb}"), |form, (field, value)| format!("{form}&{field}={value}"));
        self.send(Method::POST, "/action", headers, &form)
    }

    /// Opens a stream, or gives the status line of its refusal.
    pub fn stream(&self, path: &str) -> Result<Stream, String> {
        let (mut socket, mut status) = (TcpStream::connect(&self.address).unwrap(), String::new());
        let head = format!("GET {path} HTTP/1.1\r\nhost: {}\r\ncookie: {}\r\n\r\n", self.address, self.cookie_header());
        socket.write_all(head.as_bytes()).unwrap();
        let mut reader = BufReader::new(socket);
        reader.read_line(&mut status).unwrap();
        let mut stream = Stream(reader);
        if status.contains(" 200 ") && stream.next(Duration::from_secs(30)) == Heard::Message {
            Ok(stream)
        } else {
            Err(status)
        }
    }
}

pub struct Stream(BufReader<TcpStream>);

#[derive(Debug, PartialEq)]
pub enum Heard {
    Message,
    Silence,
    End,
}

impl Stream {
    pub fn next(&mut self, patience: Duration) -> Heard {
        self.0.get_ref().set_read_timeout(Some(patience)).unwrap();
        loop {
            let mut line = String::new();
            match self.0.read_line(&mut line) {
                Ok(0) => return Heard::End,
                Ok(_) if line.starts_with("data:") => return Heard::Message,
                Ok(_) => {}
                Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => return Heard::Silence,
                Err(_) => return Heard::End,
            }
        }
    }
}
