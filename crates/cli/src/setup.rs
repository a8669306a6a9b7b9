//! The FluxInstance, and the objects beside it, that `install`'s flags or file describe.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use clap::{ArgAction, Args};
use flux_operator_api::v1::Component;
use flux_operator_api::{GROUP, NAME};
use flux_operator_manifest::{Object, text, tree};
use serde_json::{Value, json};

use crate::target::Target;
use crate::{input, terminal};

const SECRET: &str = "flux-system";

#[derive(Args)]
#[command(next_help_heading = "Instance options")]
pub struct Setup {
    /// A file with the FluxInstance, or - for standard input; in place of the flags for its spec
    #[arg(short = 'f', long, value_name = "FILE")]
    instance_file: Option<PathBuf>,
    #[command(flatten)]
    spec: Spec,
    /// user:password for the source; stored in the Secret flux-system
    #[arg(long, value_name = "USER:PASSWORD", conflicts_with = "instance_sync_gha_app_id")]
    instance_sync_creds: Option<String>,
    /// The GitHub App that signs in to the source
    #[arg(long, value_name = "ID", requires = "instance_sync_gha_private_key_file")]
    instance_sync_gha_app_id: Option<String>,
    /// The App's private key
    #[arg(long, value_name = "FILE", requires = "instance_sync_gha_app_id")]
    instance_sync_gha_private_key_file: Option<PathBuf>,
    /// The App's installation
    #[arg(long, value_name = "ID", requires = "instance_sync_gha_app_id")]
    instance_sync_gha_installation_id: Option<String>,
    /// The organisation or user that installed the App
    #[arg(long, value_name = "OWNER", requires = "instance_sync_gha_app_id")]
    instance_sync_gha_installation_owner: Option<String>,
    /// The API of a GitHub Enterprise Server
    #[arg(long, value_name = "URL", requires = "instance_sync_gha_app_id")]
    instance_sync_gha_base_url: Option<String>,
}

#[derive(Args)]
#[group(conflicts_with = "instance_file")]
struct Spec {
    /// A Flux version or range [default: 2.x]
    #[arg(long, value_name = "RANGE")]
    instance_distribution_version: Option<String>,
    /// Where the controllers' images are [default: ghcr.io/fluxcd]
    #[arg(long, value_name = "REGISTRY")]
    instance_distribution_registry: Option<String>,
    /// An artifact with Flux's manifests [default: those in the operator's image]
    #[arg(long, value_name = "oci://…")]
    instance_distribution_artifact: Option<String>,
    /// The controllers [default: source, kustomize, helm and notification]
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    instance_components: Vec<String>,
    /// More controllers
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    instance_components_extra: Vec<String>,
    /// kubernetes, openshift, aws, azure or gcp
    #[arg(long, value_name = "TYPE")]
    instance_cluster_type: Option<String>,
    /// small, medium or large [default: medium]
    #[arg(long, value_name = "SIZE")]
    instance_cluster_size: Option<String>,
    /// The cluster's DNS domain
    #[arg(long, value_name = "DOMAIN")]
    instance_cluster_domain: Option<String>,
    /// Lock tenants down
    #[arg(long, action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    instance_cluster_multitenant: Option<bool>,
    /// Shield the controllers with network policies [default: true]
    #[arg(long, action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    instance_cluster_network_policy: Option<bool>,
    /// The Git or oci:// repository to deploy the cluster from
    #[arg(long, value_name = "URL")]
    instance_sync_url: Option<String>,
    /// A Git reference or an OCI tag [default: refs/heads/main, or latest]
    #[arg(long, value_name = "REF", requires = "instance_sync_url")]
    instance_sync_ref: Option<String>,
    /// The folder with this cluster's manifests [default: ./]
    #[arg(long, value_name = "PATH")]
    instance_sync_path: Option<String>,
}

impl Setup {
    /// Whether the input is a whole instance, as a file is. Flags only change parts of one.
    pub fn is_whole(&self) -> bool {
        self.instance_file.is_some()
    }

    /// The instance, not yet validated, and the ConfigMaps and Secrets that go with it.
    pub fn objects(&self, target: &Target, existing: Option<&Object>) -> anyhow::Result<(Object, Vec<Object>)> {
        let (mut instance, mut companions) = match &self.instance_file {
            Some(path) => read(path, target)?,
            None => {
                let instance = json!({"apiVersion": format!("{GROUP}/v1"), "kind": "FluxInstance", "metadata": {"name": NAME}, "spec": self.spec.over(existing)});
                (target.place(Object(instance))?, Vec::new())
            }
        };
        tree::drop_nulls(&mut instance);
        if self.spec.instance_sync_path.is_some() && instance["spec"]["sync"].is_null() {
            terminal::warning("--instance-sync-path has no effect without --instance-sync-url");
        }
        let Some((kind, data)) = self.credentials(&instance["spec"]["sync"])? else {
            return Ok((instance, companions));
        };
        let sync = tree::map_at(&mut instance, &["spec", "sync"]);
        let name = sync.entry("pullSecret").or_insert(SECRET.into()).clone();
        if self.instance_sync_gha_app_id.is_some() {
            sync.insert("provider".into(), "github".into());
        }
        let mut secret = Object(
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "type": kind, "stringData": data}),
        );
        tree::drop_nulls(&mut secret);
        companions.push(secret);
        Ok((instance, companions))
    }

    /// The Secret's type and data.
    fn credentials(&self, sync: &Value) -> anyhow::Result<Option<(&'static str, Value)>> {
        let is_given = self.instance_sync_creds.is_some() || self.instance_sync_gha_app_id.is_some();
        ensure!(sync.is_object() || !is_given, "credentials need a sync; give --instance-sync-url");
        if let Some(key_file) = &self.instance_sync_gha_private_key_file {
            let key = text::decode(&input::bytes(key_file)?).with_context(|| input::name(key_file))?;
            ensure!(!key.trim().is_empty(), "--instance-sync-gha-private-key-file: {} is empty", input::name(key_file));
            let data = json!({
                "githubAppID": self.instance_sync_gha_app_id,
                "githubAppInstallationID": self.instance_sync_gha_installation_id,
                "githubAppInstallationOwner": self.instance_sync_gha_installation_owner,
                "githubAppBaseURL": self.instance_sync_gha_base_url,
                "githubAppPrivateKey": key,
            });
            return Ok(Some(("Opaque", data)));
        }
        let Some(pair) = &self.instance_sync_creds else { return Ok(None) };
        let (username, password) = pair.split_once(':').context("--instance-sync-creds must be user:password")?;
        Ok(Some(match tree::text(&sync["url"]).strip_prefix("oci://").and_then(|address| address.split('/').next()) {
            Some(registry) => {
                let config = json!({"auths": {registry: {"username": username, "password": password, "auth": STANDARD.encode(pair)}}});
                ("kubernetes.io/dockerconfigjson", json!({".dockerconfigjson": config.to_string()}))
            }
            None => ("Opaque", json!({"username": username, "password": password})),
        }))
    }
}

fn read(path: &Path, target: &Target) -> anyhow::Result<(Object, Vec<Object>)> {
    ensure!(
        !path.to_string_lossy().contains("://"),
        "--instance-file takes a file; download it first, or pipe it to -f -"
    );
    let (mut instance, others) = input::instance(path, target)?;
    let (mut companions, rest): (Vec<_>, Vec<_>) = others
        .into_iter()
        .partition(|other| ["ConfigMap", "Secret"].contains(&other.kind()) && input::is_beside(&instance, other));
    if !rest.is_empty() {
        terminal::warning(&format!(
            "Of {}, these are left out: {}",
            input::name(path),
            text::some_of(rest.iter().map(Object::id))
        ));
    }
    // The file may come from `kubectl get`.
    for object in companions.iter_mut().chain([&mut instance]) {
        tree::remove(object, "", "status");
        tree::map_at(object, &["metadata"])
            .retain(|key, _| ["name", "namespace", "labels", "annotations"].contains(&key.as_str()));
    }
    Ok((instance, companions))
}

impl Spec {
    /// Defaults are only for a new instance: setting a sync's path back to `./` would make Flux prune.
    fn over(&self, existing: Option<&Object>) -> Value {
        let defaults =
            || json!({"distribution": {"version": "2.x", "registry": "ghcr.io/fluxcd"}, "cluster": {"size": "medium"}});
        let mut spec = existing.map_or_else(defaults, |instance| instance["spec"].clone());
        let mut given = json!({
            "distribution": {
                "version": self.instance_distribution_version,
                "registry": self.instance_distribution_registry,
                "artifact": self.instance_distribution_artifact,
            },
            "components": self.components(&spec["components"]),
            "cluster": {
                "type": self.instance_cluster_type,
                "size": self.instance_cluster_size,
                "domain": self.instance_cluster_domain,
                "multitenant": self.instance_cluster_multitenant,
                "networkPolicy": self.instance_cluster_network_policy,
            },
            "sync": self.sync(&spec["sync"]),
        });
        tree::drop_nulls(&mut given);
        json_patch::merge(&mut spec, &given);
        spec
    }

    fn components(&self, present: &Value) -> Vec<String> {
        let mut components = self.instance_components.clone();
        if components.is_empty() {
            components = tree::items(present).iter().map(|name| tree::text(name).into()).collect();
        }
        if components.is_empty() {
            components = Component::DEFAULT.map(Component::name).into();
        }
        let extra = self.instance_components_extra.iter().filter(|name| !components.contains(name));
        components.iter().chain(extra).cloned().collect()
    }

    fn sync(&self, present: &Value) -> Option<Value> {
        let url = self.instance_sync_url.as_deref().or(present["url"].as_str())?;
        let (kind, reference) = match url {
            _ if present["url"] == url => (tree::text(&present["kind"]), ""),
            _ if url.starts_with("oci://") => ("OCIRepository", "latest"),
            _ if present["kind"] == "Bucket" && !url.contains("://") => ("Bucket", ""),
            _ => ("GitRepository", "refs/heads/main"),
        };
        let kept = present["ref"].as_str().filter(|_| present["kind"] == kind);
        let reference = self.instance_sync_ref.as_deref().or(kept).unwrap_or(reference);
        let path = self.instance_sync_path.as_deref().or(present["path"].as_str()).unwrap_or("./");
        Some(json!({"kind": kind, "url": url, "ref": reference, "path": path}))
    }
}
