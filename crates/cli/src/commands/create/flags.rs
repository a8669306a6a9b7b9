//! The flags of the Secrets that Flux reads, and the keys that they fill.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use clap::Args;
use clap::builder::NonEmptyStringValueParser as NotEmpty;
use flux_operator_manifest::text;
use serde_json::json;

use crate::{input, terminal};

pub const OPAQUE: &str = "Opaque";

/// A Secret's type and keys.
pub struct Content {
    pub kind: &'static str,
    pub keys: BTreeMap<String, String>,
}

impl Content {
    /// A key with no value is left out.
    pub fn new<const N: usize>(kind: &'static str, keys: [(&str, Option<String>); N]) -> Self {
        let given =
            keys.into_iter().filter_map(|(key, value)| Some((key.into(), value.filter(|value| !value.is_empty())?)));
        Self { kind, keys: given.collect() }
    }
}

pub trait Flags: Args {
    fn content(self) -> anyhow::Result<Content>;
}

/// A file's text. One with a byte order mark becomes plain UTF-8, which is all that Flux reads.
fn file(flag: &str, path: &Path) -> anyhow::Result<String> {
    let bytes = input::bytes(path).context(flag.to_owned())?;
    let text = text::decode(&bytes).with_context(|| format!("{flag}: {}", input::name(path)))?;
    ensure!(!text.trim().is_empty(), "{flag}: {} is empty", input::name(path));
    Ok(text)
}

fn optional_file(flag: &str, path: Option<PathBuf>) -> anyhow::Result<Option<String>> {
    path.map(|path| file(flag, &path)).transpose()
}

#[derive(Args)]
struct Password {
    /// The password
    #[arg(long, allow_hyphen_values = true)]
    password: Option<String>,
    /// Read the password from standard input
    #[arg(long, conflicts_with = "password")]
    password_stdin: bool,
}

impl Password {
    fn read(self) -> anyhow::Result<Option<String>> {
        let password = if self.password_stdin { Some(input::secret_line("--password-stdin")?) } else { self.password };
        if password.as_ref().is_some_and(|password| password.contains(['\r', '\n']) || password.trim() != password) {
            terminal::warning("the password has a line break, or a space at one end, and is stored with it");
        }
        Ok(password)
    }

    fn require(self) -> anyhow::Result<String> {
        self.read()?
            .filter(|password| !password.is_empty())
            .context("give a password, with --password or --password-stdin")
    }
}

#[derive(Args)]
pub struct BasicAuth {
    /// The user's name
    #[arg(long, value_parser = NotEmpty::new())]
    username: String,
    #[command(flatten)]
    password: Password,
}

impl Flags for BasicAuth {
    fn content(self) -> anyhow::Result<Content> {
        let keys = [("username", Some(self.username)), ("password", Some(self.password.require()?))];
        Ok(Content::new("kubernetes.io/basic-auth", keys))
    }
}

#[derive(Args)]
pub struct Ssh {
    /// The private key, which the password unlocks if it has one
    #[arg(long, value_name = "FILE")]
    private_key_file: PathBuf,
    /// The server's keys, as ssh-keyscan prints them
    #[arg(long, value_name = "FILE")]
    knownhosts_file: PathBuf,
    /// The public key
    #[arg(long, value_name = "FILE")]
    public_key_file: Option<PathBuf>,
    #[command(flatten)]
    password: Password,
}

impl Flags for Ssh {
    fn content(self) -> anyhow::Result<Content> {
        let keys = [
            ("identity", Some(file("--private-key-file", &self.private_key_file)?)),
            ("identity.pub", optional_file("--public-key-file", self.public_key_file)?),
            ("known_hosts", Some(file("--knownhosts-file", &self.knownhosts_file)?)),
            ("password", self.password.read()?),
        ];
        Ok(Content::new(OPAQUE, keys))
    }
}

#[derive(Args)]
pub struct GitHubApp {
    /// The app's ID
    #[arg(long, value_name = "ID", value_parser = NotEmpty::new())]
    app_id: String,
    /// The ID of its installation
    #[arg(long, value_name = "ID")]
    app_installation_id: Option<String>,
    /// The organisation or user that has installed it, in place of that ID
    #[arg(long, value_name = "OWNER")]
    app_installation_owner: Option<String>,
    /// Its private key
    #[arg(long, value_name = "FILE")]
    app_private_key_file: PathBuf,
    /// The API of a GitHub Enterprise Server
    #[arg(long, value_name = "URL")]
    app_base_url: Option<String>,
}

impl Flags for GitHubApp {
    fn content(self) -> anyhow::Result<Content> {
        let given = [&self.app_installation_id, &self.app_installation_owner].into_iter().flatten();
        ensure!(
            given.filter(|value| !value.is_empty()).count() == 1,
            "give one of --app-installation-id and --app-installation-owner"
        );
        let keys = [
            ("githubAppID", Some(self.app_id)),
            ("githubAppInstallationID", self.app_installation_id),
            ("githubAppInstallationOwner", self.app_installation_owner),
            ("githubAppPrivateKey", Some(file("--app-private-key-file", &self.app_private_key_file)?)),
            ("githubAppBaseURL", self.app_base_url),
        ];
        Ok(Content::new(OPAQUE, keys))
    }
}

#[derive(Args)]
pub struct Registry {
    /// The registry's host
    #[arg(long = "server", value_name = "HOST", value_parser = NotEmpty::new())]
    host: String,
    #[command(flatten)]
    user: BasicAuth,
}

impl Flags for Registry {
    fn content(self) -> anyhow::Result<Content> {
        let (username, password) = (self.user.username, self.user.password.require()?);
        let auth = STANDARD.encode(format!("{username}:{password}"));
        // The order and the escapes are those of ControlPlane's CLI, so that a switch changes no checksum.
        let [host, username, password, auth] = [self.host, username, password, auth].map(|value| {
            json!(value).to_string().replace('<', r"\u003c").replace('>', r"\u003e").replace('&', r"\u0026")
        });
        let entry = format!("\"username\": {username},\n      \"password\": {password},\n      \"auth\": {auth}");
        let config = format!("{{\n  \"auths\": {{\n    {host}: {{\n      {entry}\n    }}\n  }}\n}}");
        Ok(Content::new("kubernetes.io/dockerconfigjson", [(".dockerconfigjson", Some(config))]))
    }
}

#[derive(Args)]
pub struct Sops {
    /// Files with age keys
    #[arg(long, value_name = "FILE", value_delimiter = ',')]
    age_key_file: Vec<PathBuf>,
    /// Files with armoured GPG keys
    #[arg(long, value_name = "FILE", value_delimiter = ',')]
    gpg_key_file: Vec<PathBuf>,
    /// Read an age key from standard input
    #[arg(long)]
    age_key_stdin: bool,
    /// Read a GPG key from standard input
    #[arg(long, conflicts_with = "age_key_stdin")]
    gpg_key_stdin: bool,
}

impl Flags for Sops {
    fn content(self) -> anyhow::Result<Content> {
        let mut keys = BTreeMap::new();
        for (flag, ending, files, is_piped) in [
            ("--age-key", "agekey", self.age_key_file, self.age_key_stdin),
            ("--gpg-key", "asc", self.gpg_key_file, self.gpg_key_stdin),
        ] {
            let piped = is_piped.then(|| input::secret_line(&format!("{flag}-stdin")));
            for key in files.iter().map(|path| file(&format!("{flag}-file"), path)).chain(piped) {
                let key = key?;
                let name = format!("{}.{ending}", adler2::adler32_slice(key.as_bytes()));
                let is_free = keys.get(&name).is_none_or(|other| *other == key);
                ensure!(is_free, "{flag}-file: two keys would both be named {name}; add an empty line to one");
                keys.insert(name, key);
            }
        }
        ensure!(
            !keys.is_empty(),
            "give a key, with --age-key-file, --age-key-stdin, --gpg-key-file or --gpg-key-stdin"
        );
        Ok(Content { kind: OPAQUE, keys })
    }
}

#[derive(Args)]
pub struct Tls {
    /// The client's certificate
    #[arg(long, value_name = "FILE", requires = "tls_key_file")]
    tls_crt_file: Option<PathBuf>,
    /// That certificate's private key
    #[arg(long, value_name = "FILE", requires = "tls_crt_file")]
    tls_key_file: Option<PathBuf>,
    /// The certificate authority to trust
    #[arg(long, value_name = "FILE", required_unless_present = "tls_crt_file")]
    ca_crt_file: Option<PathBuf>,
}

impl Flags for Tls {
    fn content(self) -> anyhow::Result<Content> {
        let certificate = optional_file("--tls-crt-file", self.tls_crt_file)?;
        let key = optional_file("--tls-key-file", self.tls_key_file)?;
        if let Some((certificate, key)) = certificate.as_ref().zip(key.as_ref()) {
            let paired = flux_operator_tls::Settings::default().identify(certificate.as_bytes(), key.as_bytes());
            paired.context("--tls-crt-file and --tls-key-file")?;
        }
        let kind = if key.is_some() { "kubernetes.io/tls" } else { OPAQUE };
        let authority = optional_file("--ca-crt-file", self.ca_crt_file)?;
        Ok(Content::new(kind, [("tls.crt", certificate), ("tls.key", key), ("ca.crt", authority)]))
    }
}

#[derive(Args)]
pub struct Proxy {
    /// The proxy's address
    #[arg(long, value_name = "URL", value_parser = NotEmpty::new())]
    address: String,
    /// The user's name
    #[arg(long)]
    username: Option<String>,
    #[command(flatten)]
    password: Password,
}

impl Flags for Proxy {
    fn content(self) -> anyhow::Result<Content> {
        let keys = [("address", Some(self.address)), ("username", self.username), ("password", self.password.read()?)];
        Ok(Content::new(OPAQUE, keys))
    }
}
