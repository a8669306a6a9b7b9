//! From what a program printed to a message for status and events.
//!
//! A template can reshape a secret past any masking. So for a run that may hold secrets, a message is made
//! only of our own words, a file's name and line, and the terms of a refused request.

use flux_operator_manifest::text::truncate;
use regex::Regex;

use crate::protocol::{Failure, Order, Reason, Task};

/// What the programs print, and what it means. The first that is found counts.
const KNOWN_ERRORS: [(&[&str], Option<Reason>, &str); 13] = [
    (
        &["cluster unreachable: context"],
        Some(Reason::RenderFailed),
        "kubeContext: a run has only its own cluster; remove the field",
    ),
    (&["cannot run ssh"], Some(Reason::RenderFailed), "The run's image has no ssh; use a Git URL with https"),
    (
        &["data key", "sops metadata not found", "MAC mismatch"],
        Some(Reason::DecryptionFailed),
        "A file cannot be decrypted; check the key that spec.decryption names",
    ),
    (&["no state file found"], Some(Reason::RenderFailed), "spec.path: the folder has no helmfile.yaml or helmfile.d"),
    (
        &["map has no entry for key", "nil pointer evaluating"],
        Some(Reason::RenderFailed),
        "A template uses a value that is not set",
    ),
    (&["parse error", "template: ", "execution error"], Some(Reason::RenderFailed), "A template is broken"),
    (&[" yaml: ", "failed to read helmfile", "YAML"], Some(Reason::RenderFailed), "A file is not valid YAML"),
    (&["don't meet the specifications"], Some(Reason::RenderFailed), "The values do not fit the chart's schema"),
    (
        &["cannot be imported"],
        None,
        "An object exists and belongs to no release or another; set takeOwnership to adopt it",
    ),
    (&["hook["], None, "A hook failed"),
    (
        &["failed to download", "not a valid chart repository", "failed to fetch", "failed to perform"],
        None,
        "A chart cannot be fetched",
    ),
    (&["deadline exceeded", "timed out waiting"], None, "A release did not become ready in time"),
    (&[" is invalid", "denied the request"], None, "The API server refused an object"),
];

pub fn no_releases() -> Failure {
    Reason::NoReleases.because("The helmfile has no release; check spec.path and spec.environment. Nothing was pruned")
}

pub fn of_failure(order: &Order, reason: Reason, printed: &str, artifact_has_secrets: bool) -> Failure {
    if let Some(advice) = missing_permission(order, printed) {
        return Reason::PermissionDenied.because(advice);
    }
    let sign = KNOWN_ERRORS.iter().find(|(words, ..)| words.iter().any(|word| printed.contains(word)));
    let (reason, meaning) =
        sign.map_or((reason, "A program failed"), |(_, own, meaning)| (own.unwrap_or(reason), meaning));
    let place =
        find(r"([\w./-]+\.(?:ya?ml|gotmpl|tpl))(?:\.part\.\d+)?(:\d+)?", printed, reason == Reason::RenderFailed);
    let place = place.map(|parts| format!(", in {}", parts.concat())).unwrap_or_default();
    // An uninstall has no key, but Helm may quote what it installed.
    let may_quote = order.key_secret.is_none() && !artifact_has_secrets && order.task != Task::Uninstall;
    let last = printed.lines().rfind(|line| !line.trim().is_empty()).filter(|_| may_quote);
    reason.because(format!(
        "{meaning}{place}{}",
        last.map(|line| format!(": {}", truncate(line.trim(), 500))).unwrap_or_default()
    ))
}

/// The groups of the most telling match: one with a line number, or else the first.
fn find<'a>(pattern: &str, printed: &'a str, is_wanted: bool) -> Option<Vec<&'a str>> {
    let pattern = Regex::new(pattern).ok().filter(|_| is_wanted)?;
    let best = pattern.captures_iter(printed).min_by_key(|found| found.iter().any(|group| group.is_none()))?;
    Some(best.iter().skip(1).map(|group| group.map_or("", |group| group.as_str())).collect())
}

fn missing_permission(order: &Order, printed: &str) -> Option<String> {
    let refusal =
        r#"cannot ([a-z]+) resource "([a-z0-9/]+)" in API group "([a-z0-9.-]*)"(?: in the namespace "([a-z0-9-]+)")?"#;
    let unescaped = printed.replace("\\\"", "\"");
    let [verb, resource, group, namespace] = find(refusal, &unescaped, true)?[..] else { return None };
    let resource = if group.is_empty() { resource.into() } else { format!("{resource}.{group}") };
    let (place, binding) = match namespace {
        "" => ("across the cluster".into(), "ClusterRoleBinding"),
        _ => (format!("in the namespace {namespace}"), "RoleBinding"),
    };
    Some(format!(
        "The ServiceAccount {}/{} may not {verb} {resource} {place}. Grant that with a {binding}, or name another account in spec.serviceAccountName",
        order.namespace, order.account
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_secrets_nothing_is_quoted() {
        let printed = "in ./helmfile.yaml:\nError: execution error at (app/templates/a.yaml:3:4): 2RETNUH\n";
        let with_key = Order { key_secret: Some("key".into()), ..Order::default() };
        for (order, has_secrets) in [(&with_key, false), (&Order::default(), true)] {
            assert_eq!(
                of_failure(order, Reason::ApplyFailed, printed, has_secrets),
                Reason::RenderFailed.because("A template is broken, in app/templates/a.yaml:3")
            );
        }
        let uninstall = Order { task: Task::Uninstall, ..Order::default() };
        assert!(!of_failure(&uninstall, Reason::UninstallFailed, printed, false).message.contains("2RETNUH"));
        assert!(of_failure(&Order::default(), Reason::ApplyFailed, printed, false).message.ends_with("2RETNUH"));
    }

    #[test]
    fn a_files_name_is_no_sign_of_bad_yaml() {
        for (printed, reason) in [
            ("in ./helmfile.yaml: it broke", Reason::ApplyFailed),
            ("in ./helmfile.yaml: yaml: line 1: it broke", Reason::RenderFailed),
        ] {
            assert_eq!(of_failure(&Order::default(), Reason::ApplyFailed, printed, false).reason, reason);
        }
    }

    #[test]
    fn a_refusal_says_what_to_grant() {
        let order = Order { namespace: "shop".into(), account: "default".into(), ..Order::default() };
        let printed = r#"User \"x\" cannot create resource \"deployments\" in API group \"apps\" at the cluster scope"#;
        let message = of_failure(&order, Reason::ApplyFailed, printed, false).message;
        assert!(
            message.starts_with("The ServiceAccount shop/default may not create deployments.apps across the cluster"),
            "{message}"
        );
    }
}
