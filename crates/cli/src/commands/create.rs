//! `create secret`.

mod flags;
mod web;

use anyhow::{Context, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use clap::{Args, Subcommand};
use flux_operator_cluster::{Collection, Deletion, Patch, Resource};
use flux_operator_manifest::names::{is_dns_subdomain, is_label_key, is_label_value};
use flux_operator_manifest::{Object, yaml};
use serde_json::{Value, json};

use self::flags::{Content, Flags};
use crate::target::Target;
use crate::terminal;

/// ControlPlane's CLI applies under this name. With another, a key that it wrote could never be dropped.
const MANAGER: &str = "flux-operator-ctl";

#[derive(Subcommand)]
pub enum Create {
    /// Create or update a Secret in the form that Flux reads
    #[command(subcommand)]
    Secret(Secret),
}

#[derive(Subcommand)]
pub enum Secret {
    /// A user's name and password, for Git, Helm repositories and input providers
    #[command(
        after_help = "Example:\n  flux-operator create secret basic-auth git --username git --password-stdin <token"
    )]
    BasicAuth(With<flags::BasicAuth>),
    /// An SSH key, for Git
    #[command(
        after_help = "Example:\n  flux-operator create secret ssh git --private-key-file id --knownhosts-file known_hosts"
    )]
    Ssh(With<flags::Ssh>),
    /// A GitHub App's key
    #[command(
        after_help = "Example:\n  flux-operator create secret githubapp git --app-id 1 --app-installation-id 2 --app-private-key-file app.pem"
    )]
    Githubapp(With<flags::GitHubApp>),
    /// A Docker config, for a registry
    #[command(
        after_help = "Example:\n  flux-operator create secret registry pull --server ghcr.io --username flux --password-stdin <token"
    )]
    Registry(With<flags::Registry>),
    /// Keys that decrypt SOPS files
    #[command(after_help = "Example:\n  flux-operator create secret sops sops-age --age-key-file key.txt")]
    Sops(With<flags::Sops>),
    /// A client certificate, a certificate authority, or both
    #[command(after_help = "Example:\n  flux-operator create secret tls corporate --ca-crt-file ca.crt")]
    Tls(With<flags::Tls>),
    /// A proxy's address and credentials
    #[command(
        after_help = "Example:\n  flux-operator create secret proxy egress --address http://proxy.example.com:3128"
    )]
    Proxy(With<flags::Proxy>),
    /// The OAuth2 client of a web UI
    #[command(
        after_help = "Example:\n  flux-operator create secret web-auth client --client-id flux --client-secret-rnd"
    )]
    WebAuth(With<web::WebAuth>),
    /// A web UI's configuration, with OAuth2
    #[command(after_help = "Example:
  flux-operator create secret web-config web --base-url https://flux.example.com \\
    --issuer-url https://dex.example.com --client-id flux --client-secret-stdin <secret")]
    WebConfig(With<web::WebConfig>),
}

#[derive(Args)]
pub struct With<F: Flags> {
    /// The Secret's name
    name: String,
    #[command(flatten)]
    flags: F,
    /// Print the Secret, and touch no cluster
    #[arg(long)]
    export: bool,
    /// Make the Secret immutable
    #[arg(long)]
    immutable: bool,
    /// Labels for the Secret
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',')]
    label: Vec<String>,
    /// Annotations for the Secret
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',')]
    annotation: Vec<String>,
}

impl Create {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        let Self::Secret(secret) = self;
        let (secret, content, is_exported) = match secret {
            Secret::BasicAuth(with) => with.read(),
            Secret::Ssh(with) => with.read(),
            Secret::Githubapp(with) => with.read(),
            Secret::Registry(with) => with.read(),
            Secret::Sops(with) => with.read(),
            Secret::Tls(with) => with.read(),
            Secret::Proxy(with) => with.read(),
            Secret::WebAuth(with) => with.read(),
            Secret::WebConfig(with) => with.read(),
        }?;
        if is_exported { export(secret, content, target).await } else { apply(secret, content, target).await }
    }
}

impl<F: Flags> With<F> {
    /// The Secret without its keys, the keys, and whether to print it.
    fn read(self) -> anyhow::Result<(Object, Content, bool)> {
        ensure!(is_dns_subdomain(&self.name), "a Secret's name is lower-case letters, digits, dashes and dots");
        let mut secret = Object(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": self.name}}));
        for label in &self.label {
            let (key, value) = pair("--label", label)?;
            ensure!(
                is_label_value(value),
                "--label: the value of {key} may have up to 63 letters, digits and inner -_."
            );
            secret.set_label(key, value);
        }
        for annotation in &self.annotation {
            let (key, value) = pair("--annotation", annotation)?;
            secret.set_annotation(key, value);
        }
        if self.immutable {
            secret["immutable"] = true.into();
        }
        let content = self.flags.content()?;
        secret["type"] = content.kind.into();
        Ok((secret, content, self.export))
    }
}

fn pair<'a>(flag: &str, text: &'a str) -> anyhow::Result<(&'a str, &'a str)> {
    let pair = text.split_once('=').map(|(key, value)| (key.trim(), value.trim()));
    pair.filter(|(key, _)| is_label_key(key))
        .with_context(|| format!("{flag}: write {text:?} as KEY=VALUE, as in team=web"))
}

async fn export(mut secret: Object, content: Content, target: &Target) -> anyhow::Result<()> {
    match &target.namespace {
        Some(namespace) => secret.set_namespace(namespace),
        None => secret.set_namespace(&target.connection.default_namespace().await),
    }
    secret["stringData"] = json!(content.keys);
    Ok(terminal::print(&yaml::print_all([&secret])?)?)
}

async fn apply(mut secret: Object, content: Content, target: &Target) -> anyhow::Result<()> {
    let session = target.open_in_context().await?;
    secret.set_namespace(&session.namespace);
    // An apply owns nothing of `stringData`, so it would never drop a key.
    secret["data"] = Value::from_iter(content.keys.into_iter().map(|(key, value)| (key, STANDARD.encode(value))));
    let cluster = session.cluster.writing_as(MANAGER);
    let (secrets, body) = (|| cluster.collection(Resource::secrets(), &session.namespace), secret.to_string());
    // Someone may be allowed to write a Secret and not to read it.
    let before = secrets().get(secret.name()).await.ok().flatten().unwrap_or_default();
    let after = match secrets().patch(secret.name(), Patch::Apply(&body)).await {
        Err(refusal) if refusal.has_code(422) => {
            let live = secrets().get(secret.name()).await?;
            let live =
                live.filter(|live| live["immutable"] == true || live["type"] != secret["type"]).ok_or(refusal)?;
            check_replacement(secrets().dry_run(), &live, &secret).await?;
            secrets().delete(&live, Deletion::SameVersion).await?;
            let made = secrets().patch(secret.name(), Patch::Apply(&body)).await;
            made.context("the old Secret is deleted, and the new one could not be made; run this again")?
        }
        other => other?,
    };
    let old_keys = before["data"].as_object().into_iter().flat_map(|data| data.keys());
    let dropped = Vec::from_iter(old_keys.filter(|key| after["data"].get(key).is_none()).map(String::as_str));
    if !dropped.is_empty() {
        terminal::warning(&format!("the Secret no longer has these keys: {}", dropped.join(", ")));
    }
    terminal::done(&format!("Secret {}/{} applied", secret.namespace(), secret.name()));
    Ok(())
}

/// Fails unless the new Secret could be made once the old one is deleted.
async fn check_replacement(dry_run: Collection<'_>, live: &Object, secret: &Object) -> anyhow::Result<()> {
    ensure!(
        live.finalizers().next().is_none(),
        "{} must be replaced, and has a finalizer; remove that first",
        live.id()
    );
    match dry_run.create(secret).await {
        // The name is found to be taken only after validation and admission.
        Err(error) if !error.is_conflict() => Err(error).context("the new Secret is refused, so the old one stays"),
        _ => Ok(()),
    }
}
