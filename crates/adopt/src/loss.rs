//! The live settings that a write would take away, and which of them are too costly to lose unasked.

use std::fmt;

use flux_operator_api::v1::Component;
use flux_operator_apply::changes::{self, Change};
use flux_operator_apply::{Comparison, crd};
use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{Object, parse_version};
use flux_operator_render::rules::is_token_rule;
use flux_operator_render::workload::Image;
use serde::Serialize;

use crate::settings::{IDENTITY_GATE, itemised};

/// A live setting that a write would remove. Its value is left out, because it may be secret.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Loss {
    /// The object's kind, namespace and name.
    pub object: String,
    /// The setting that it would lose.
    pub setting: String,
    /// Why it holds an adoption, if it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub harm: Option<Harm>,
}

/// Why a loss holds an adoption until it is accepted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Harm {
    /// A controller's image would go back.
    Downgrade,
    /// Secrets could no longer be decrypted.
    Decryption,
    /// Signatures would no longer be checked.
    Verification,
    /// A source would lose its credentials.
    Credentials,
    /// A controller would lose its cloud identity.
    CloudIdentity,
    /// Tenants would gain rights.
    Lockdown,
    /// The root sync would deploy something else, and prune the rest.
    Contents,
    /// A user's object has a field that the new CRD lacks.
    FieldDropped,
}

/// The harm of losing each field of the spec of a Flux object.
const SYNC_FIELDS: [(Harm, &[&str]); 4] = [
    (Harm::Decryption, &["decryption"]),
    (Harm::Verification, &["verify"]),
    (
        Harm::Credentials,
        &["secretRef", "certSecretRef", "proxySecretRef", "serviceAccountName", "provider", "sts", "kubeConfig"],
    ),
    (
        Harm::Contents,
        &[
            "url",
            "endpoint",
            "bucketName",
            "prefix",
            "ref",
            "include",
            "ignore",
            "recurseSubmodules",
            "sparseCheckout",
            "layerSelector",
            "sourceRef",
            "path",
            "prune",
            "deletionPolicy",
            "targetNamespace",
            "postBuild",
            "patches",
            "images",
            "components",
            "namePrefix",
            "nameSuffix",
        ],
    ),
];

/// The harm of losing a setting of a controller or its ServiceAccount, found by a part of the setting's path.
const CONTROLLER_SETTINGS: [(Harm, &[&str]); 3] = [
    (Harm::Decryption, &[".args.--sops-", ".env.SOPS_", ".env.VAULT_"]),
    (
        Harm::CloudIdentity,
        &[
            ".eks.amazonaws.com/",
            ".iam.amazonaws.com/",
            ".iam.gke.io/",
            ".azure.workload.identity/",
            ".aadpodidbinding",
            ".pod-identity.alibabacloud.com/",
            ".env.AWS_",
            ".env.AZURE_",
            ".env.GOOGLE_",
            ".envFrom",
            ".serviceAccountName",
            ".env.SPIFFE_",
            ".args.--spiffe-",
            IDENTITY_GATE,
        ],
    ),
    (
        Harm::Lockdown,
        &[
            ".args.--no-cross-namespace-refs",
            ".args.--no-remote-bases",
            ".args.--default-service-account",
            ".args.--default-decryption-service-account",
            ".args.--default-kubeconfig-service-account",
            ".args.--authorized-",
            ".args.--insecure-allow-http",
            ".args.--watch-all-namespaces",
            ".args.--watch-label-selector",
        ],
    ),
];

impl Loss {
    /// Lists what a write would lose. On an object that is ours already, a new value is an edit, and causes no
    /// hold.
    pub(crate) fn all(Comparison { before, after }: &Comparison, is_adoption: bool) -> Vec<Self> {
        let loss = |setting: String, harm| Self { object: before.id().to_string(), setting, harm };
        let lost = changes::between(&itemised(before), &itemised(after))
            .into_iter()
            .filter(|change| takes_away(change) && (is_adoption || change.after.is_null() || loosens(before, change)))
            .map(|change| loss(shorten(&change.path), harm(before, &change).filter(|_| is_adoption)));
        let downgrade = downgrade(before, after).filter(|_| is_adoption);
        downgrade.map(|setting| loss(setting, Some(Harm::Downgrade))).into_iter().chain(lost).collect()
    }
}

fn takes_away(Change { path, before, after }: &Change) -> bool {
    match before.as_array() {
        Some(list) => list.iter().any(|item| !items(after).contains(item)),
        None => !before.is_null() && before.as_object().is_none_or(|map| !map.is_empty()) && path != ".apiVersion",
    }
}

/// Whether a controller's flag that restricts it gets another value.
fn loosens(object: &Object, change: &Change) -> bool {
    !object.id().is_custom() && harm(object, change) == Some(Harm::Lockdown)
}

fn shorten(path: &str) -> String {
    match path.split_once("].args.") {
        // In a single pod the container tells whose flag it is.
        Some((start, flag)) => match start.rsplit('[').next().and_then(Component::from_name) {
            Some(component) => format!("{flag} of {component}"),
            None => flag.into(),
        },
        None => path.replace(".spec.template.spec.containers[manager]", ""),
    }
}

fn harm(object: &Object, Change { path, before, after }: &Change) -> Option<Harm> {
    if path == ".rules" {
        let has_tokens = |rules| items(rules).iter().any(is_token_rule);
        return (has_tokens(before) && !has_tokens(after)).then_some(Harm::CloudIdentity);
    }
    if !object.id().is_custom() {
        let (harm, _) = CONTROLLER_SETTINGS.iter().find(|(_, parts)| parts.iter().any(|part| path.contains(part)))?;
        let is_off = (path.contains(".args.--no-") && before == "false")
            || ((path.ends_with("-namespaces") || path.ends_with("-http")) && before == "true");
        return (!is_off).then_some(*harm);
    }
    let field = path.strip_prefix(".spec.")?.split(['.', '[']).next()?;
    let (harm, _) = SYNC_FIELDS.iter().find(|(_, fields)| fields.contains(&field))?;
    match (field, harm) {
        ("url", _) if repository(text(before)) == repository(text(after)) => None,
        ("prune", _) if after == false => None,
        ("serviceAccountName", _) if object.kind() == "Kustomization" => Some(Harm::Lockdown),
        // Replacing credentials is deliberate, whereas removing them is likely a mistake.
        (_, Harm::Credentials) if !after.is_null() => None,
        _ => Some(*harm),
    }
}

/// Returns the host and the path of a repository, which are the same over SSH and HTTPS.
fn repository(url: &str) -> (&str, &str) {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    let host = authority.rsplit('@').next().unwrap_or_default();
    (host.strip_suffix(":22").unwrap_or(host), path.trim_end_matches('/').trim_end_matches(".git"))
}

fn downgrade(before: &Object, after: &Object) -> Option<String> {
    let tag = |deployment| parse_version(Image::of(deployment).tag);
    let (old, new) = tag(before).zip(tag(after)).or_else(|| crd::release(before).zip(crd::release(after)))?;
    (before.id().is_deployment() && old > new).then(|| format!("its version {old}, for {new}"))
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} loses {}", self.object, self.setting)?;
        f.write_str(match self.harm {
            None => "",
            Some(Harm::Downgrade) => " (a downgrade)",
            Some(Harm::Decryption) => " (decryption)",
            Some(Harm::Verification) => " (verification)",
            Some(Harm::Credentials) => " (credentials)",
            Some(Harm::CloudIdentity) => " (cloud identity)",
            Some(Harm::Lockdown) => " (tenant lockdown)",
            Some(Harm::Contents) => " (Flux may prune what it has deployed)",
            Some(Harm::FieldDropped) => " (the new Flux has no such field)",
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn harms(api_version: &str, kind: &str, before: Value, after: Value) -> Vec<Option<Harm>> {
        let object =
            |spec| Object(json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}, "spec": spec}));
        Loss::all(&Comparison { before: object(before), after: object(after) }, true)
            .iter()
            .map(|loss| loss.harm)
            .collect()
    }

    #[test]
    fn another_spelling_of_the_same_source_holds_nothing() {
        let before = json!({"url": "ssh://git@git.test/fleet.git", "ref": {"branch": "main"}, "interval": "1m", "provider": "generic", "secretRef": {"name": "ssh"}});
        let after = json!({"url": "https://git.test/fleet", "ref": {"name": "refs/heads/main"}, "interval": "1m0s", "secretRef": {"name": "app"}});
        assert_eq!(harms("source.toolkit.fluxcd.io/v1", "GitRepository", before, after), [None, None]);
    }

    #[test]
    fn another_path_or_new_pruning_is_held() {
        let of = |before, after| harms("kustomize.toolkit.fluxcd.io/v1", "Kustomization", before, after);
        assert_eq!(of(json!({"path": "clusters/a/"}), json!({"path": "./clusters/a"})), []);
        assert_eq!(of(json!({}), json!({"path": "clusters/a"})), [Some(Harm::Contents)]);
        assert_eq!(of(json!({"prune": false}), json!({"prune": true})), [Some(Harm::Contents)]);
        assert_eq!(of(json!({"prune": true}), json!({"prune": false})), [None]);
    }

    #[test]
    fn only_a_flag_that_restricts_is_lockdown() {
        let pod = |args| json!({"template": {"spec": {"containers": [{"name": "manager", "args": args}]}}});
        let of = |args| harms("apps/v1", "Deployment", pod(args), pod(json!([])));
        assert_eq!(of(json!(["--no-remote-bases=false", "--watch-all-namespaces"])), [None, None]);
        assert_eq!(of(json!(["--no-remote-bases", "--watch-all-namespaces=false"])), [Some(Harm::Lockdown); 2]);
    }
}
