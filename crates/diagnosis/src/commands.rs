//! The commands that a fix prints.

use flux_operator_api::GROUP;
use flux_operator_manifest::ObjectId;

/// A name in a dump or in a message can be anything, and people paste commands into a shell.
pub fn word(text: &str) -> String {
    match text.starts_with(char::is_alphanumeric)
        && text.chars().all(|c| c.is_ascii_alphanumeric() || ".-_:/".contains(c))
    {
        true => text.into(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

fn place(id: &ObjectId) -> String {
    if id.namespace.is_empty() { String::new() } else { format!(" -n {}", word(&id.namespace)) }
}

pub fn kubectl(verb: &str, id: &ObjectId, rest: &str) -> String {
    let group = if id.is_custom() { format!(".{}", id.group) } else { String::new() };
    let object = word(&format!("{}{group}/{}", id.kind.to_lowercase(), id.name));
    format!("kubectl {verb} {object}{} {rest}", place(id)).trim_end().into()
}

/// `reconcile` or `resume`, with Flux's own command line wherever that has the verb.
pub fn verb(verb: &str, id: &ObjectId) -> String {
    let noun = match id.kind.as_str() {
        "GitRepository" => "source git",
        "OCIRepository" => "source oci",
        "HelmRepository" => "source helm",
        "HelmChart" => "source chart",
        "Bucket" => "source bucket",
        "Kustomization" => "kustomization",
        "HelmRelease" => "helmrelease",
        "ImageRepository" => "image repository",
        "ImageUpdateAutomation" => "image update",
        "Receiver" => "receiver",
        "FluxInstance" => "instance",
        "ResourceSet" => "rset",
        "ResourceSetInputProvider" => "rsip",
        kind => return format!("flux-operator {verb} resource {}{}", word(&format!("{kind}/{}", id.name)), place(id)),
    };
    format!(
        "{} {verb} {noun} {}{}",
        if id.group == GROUP { "flux-operator" } else { "flux" },
        word(&id.name),
        place(id)
    )
}

pub fn reconcile(id: &ObjectId) -> String {
    verb("reconcile", id)
}

/// Gives a HelmRelease its retries back.
pub fn reset(id: &ObjectId) -> String {
    reconcile(id) + " --reset"
}
