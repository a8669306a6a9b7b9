//! The rules for networks, trust, and the settings of single controllers.

use std::collections::BTreeMap;
use std::net::IpAddr;

use flux_operator_manifest::names::is_dns_subdomain;

use super::field::{Checked, FieldError, at_most, dns_label, label_key, labels, object_name, reference};
use crate::keys;
use crate::v1::{Cluster, Component, Distribution, FluxInstanceSpec, HostNetwork, Listener, Sharding, Tuning, word};

const MAX_PATCH_SOURCES: usize = 20;
const MAIN_SECTION: &str = "spec.controllers";

pub(super) fn check(spec: &FluxInstanceSpec) -> Checked {
    network(&spec.cluster)?;
    trust(&spec.distribution)?;
    spec.cluster.host_network().into_iter().try_for_each(|host| host_network(host, spec))?;
    FieldError::unless(
        !spec.cluster.single_pod || spec.spiffe.as_ref().is_none_or(|spiffe| spiffe.mutual_tls().is_none()),
        "spec.cluster.singlePod",
        "one pod has one SPIFFE identity, so its controllers cannot tell each other apart; remove spec.spiffe.mtls",
    )?;
    at_most("spec.kustomize.patchesFrom", spec.patches_from().len(), MAX_PATCH_SOURCES)?;
    for (index, source) in spec.patches_from().iter().enumerate() {
        reference(&format!("spec.kustomize.patchesFrom[{index}].configMapRef"), Some(&source.config_map_ref))?;
    }
    spec.controllers.iter().try_for_each(|(name, settings)| tuning(MAIN_SECTION, name, settings, spec))
}

fn network(cluster: &Cluster) -> Checked {
    for (index, peer) in cluster.allow_from.iter().enumerate() {
        dns_label(&format!("spec.cluster.allowFrom[{index}].namespace"), &peer.namespace)?;
        labels(&format!("spec.cluster.allowFrom[{index}].podLabels"), &peer.pod_labels)?;
    }
    if let Some(server) = &cluster.api_server {
        let is_host = server.host.parse::<IpAddr>().is_ok() || is_dns_subdomain(&server.host.to_ascii_lowercase());
        FieldError::unless(
            is_host,
            "spec.cluster.apiServer.host",
            "must be a name or an address, with no scheme or port",
        )?;
        FieldError::unless(server.port > 0, "spec.cluster.apiServer.port", "must be from 1 to 65535")?;
    }
    if let Some(proxy) = &cluster.proxy {
        // The URL is not quoted: it may hold a password.
        for (field, url) in [("http", &proxy.http), ("https", &proxy.https)] {
            let has_scheme = ["http://", "https://"]
                .iter()
                .any(|scheme| url.strip_prefix(scheme).is_some_and(|rest| !rest.is_empty()));
            let is_url = url.is_empty() || (has_scheme && !url.contains(char::is_whitespace));
            FieldError::unless(
                is_url,
                &format!("spec.cluster.proxy.{field}"),
                "must be a URL such as http://proxy.example.com:3128",
            )?;
        }
        let is_one = |entry: &String| !entry.is_empty() && !entry.contains(|c: char| c == ',' || c.is_whitespace());
        FieldError::unless(
            proxy.no_proxy.iter().all(is_one),
            "spec.cluster.proxy.noProxy",
            "give each host, domain or CIDR its own entry",
        )?;
    }
    reference(
        "spec.cluster.trustBundle.configMapRef",
        cluster.trust_bundle.as_ref().map(|bundle| &bundle.config_map_ref),
    )
}

fn trust(distribution: &Distribution) -> Checked {
    reference("spec.distribution.certSecretRef", distribution.cert_secret_ref.as_ref())?;
    let Some(verify) = &distribution.verify else { return Ok(()) };
    let field = "spec.distribution.verify";
    reference(&format!("{field}.secretRef"), verify.secret_ref.as_ref())?;
    reference(&format!("{field}.trustedRootSecretRef"), verify.trusted_root_secret_ref.as_ref())?;
    FieldError::unless(distribution.artifact.is_some(), field, "needs spec.distribution.artifact")?;
    let is_keyless = !verify.match_oidc_identity.is_empty();
    FieldError::unless(
        verify.secret_ref.is_some() != is_keyless,
        field,
        "set either secretRef or matchOIDCIdentity; anyone at all can sign without a key",
    )?;
    FieldError::unless(
        is_keyless || verify.trusted_root_secret_ref.is_none(),
        field,
        "trustedRootSecretRef goes with matchOIDCIdentity",
    )?;
    let is_whole =
        verify.match_oidc_identity.iter().all(|identity| !identity.issuer.is_empty() && !identity.subject.is_empty());
    FieldError::unless(is_whole, &format!("{field}.matchOIDCIdentity"), "each entry needs an issuer and a subject")
}

fn host_network(host: &HostNetwork, spec: &FluxInstanceSpec) -> Checked {
    let field = "spec.cluster.hostNetwork";
    FieldError::unless(
        (1024..=65500).contains(&host.base_port),
        &format!("{field}.basePort"),
        "must be from 1024 to 65500",
    )?;
    labels(&format!("{field}.nodeSelector"), &host.node_selector)?;
    host.tolerate.iter().try_for_each(|key| label_key(&format!("{field}.tolerate"), key))?;
    let has_shards = spec.sharding.as_ref().is_some_and(|sharding| !sharding.shards.is_empty());
    let needed = [(Listener::Artifacts, Component::Source), (Listener::Events, Component::Notification)];
    let closed =
        needed.into_iter().filter(|(listener, server)| has_shards && spec.has(*server) && !host.exposes(*listener));
    let closed = Vec::from_iter(closed.map(|(listener, _)| word(listener))).join(" and ");
    FieldError::unless(
        closed.is_empty(),
        &format!("{field}.expose"),
        format!(
            "shards run on the pod network, and cannot reach the node's loopback; add {closed}, or remove spec.sharding"
        ),
    )
}

pub(super) fn tuning(section: &str, name: &str, tuning: &Tuning, spec: &FluxInstanceSpec) -> Checked {
    let field = format!("{section}.{name}");
    let known = Component::ALL.map(Component::name).join(", ");
    let component = Component::from_name(name);
    FieldError::unless(component.is_some() || name == Tuning::ALL, &field, format!("is not \"*\" or one of {known}"))?;
    let (replicas, is_main) = (tuning.replicas.unwrap_or(1), section == MAIN_SECTION);
    let is_on_host = is_main && spec.cluster.host_network().is_some();
    for (is_wrong, problem) in [
        (replicas == 0, "must be at least 1; to stop a controller, take it out of spec.components"),
        (
            replicas > 1 && component.is_some_and(Component::serves_artifacts),
            "must be 1, because only the leader serves artifacts and no other pod would become ready",
        ),
        (replicas > 1 && is_on_host, "must be 1 on the host network, where a second pod would need the same ports"),
        (replicas > 1 && is_main && spec.cluster.single_pod, "must be 1 with spec.cluster.singlePod"),
    ] {
        FieldError::unless(!is_wrong, &format!("{field}.replicas"), problem)?;
    }
    labels(&format!("{field}.podLabels"), &tuning.pod_labels)?;
    for key in ["app", keys::PART_OF] {
        let problem = "the pods are found by this label; leave it out";
        FieldError::unless(!tuning.pod_labels.contains_key(key), &format!("{field}.podLabels[{key}]"), problem)?;
    }
    annotation_keys(&format!("{field}.podAnnotations"), &tuning.pod_annotations)?;
    for resource in &tuning.remove_limits {
        let is_known = ["cpu", "memory", "ephemeral-storage"].contains(&resource.as_str());
        let problem = format!("{resource:?} is not cpu, memory or ephemeral-storage");
        FieldError::unless(is_known, &format!("{field}.removeLimits"), problem)?;
    }
    for (index, argument) in tuning.args.iter().enumerate() {
        let field = format!("{field}.args[{index}]");
        FieldError::unless(
            argument.len() > 2 && argument.starts_with("--"),
            &field,
            "write it as --flag or --flag=value",
        )?;
        let breaks_shards =
            spec.sharding.is_some() && Sharding::OWN_FLAGS.iter().any(|flag| argument.starts_with(flag));
        let is_blind = argument == "--watch-all-namespaces=false"
            && spec.sharding.as_ref().is_some_and(|sharding| sharding.assign_namespaces);
        FieldError::unless(
            !is_blind,
            &field,
            "with spec.sharding.assignNamespaces, no shard would see the namespaces that it is given",
        )?;
        FieldError::unless(!breaks_shards, &field, "each shard needs its own value of this flag; leave it out")?;
    }
    let is_named = tuning
        .env
        .iter()
        .all(|variable| variable.0.get("name").and_then(|name| name.as_str()).is_some_and(|name| !name.is_empty()));
    FieldError::unless(is_named, &format!("{field}.env"), "each variable needs a name")?;
    for (index, variable) in tuning.env.iter().enumerate() {
        let is_text = variable.0.get("value").is_none_or(|value| value.is_string());
        FieldError::unless(
            is_text,
            &format!("{field}.env[{index}].value"),
            "must be a string; put the value in quotes",
        )?;
    }
    labels(&format!("{field}.nodeSelector"), &tuning.node_selector)?;
    annotation_keys(&format!("{field}.serviceAccountAnnotations"), &tuning.service_account_annotations)?;
    object_name(&format!("{field}.priorityClassName"), &tuning.priority_class_name)?;
    let is_placed = tuning.affinity.is_some() || !tuning.node_selector.is_empty();
    FieldError::unless(
        !is_placed || !is_on_host,
        &field,
        "on the host network all controllers share a node; use spec.cluster.hostNetwork.nodeSelector",
    )
}

pub(super) fn annotation_keys(field: &str, annotations: &BTreeMap<String, String>) -> Checked {
    annotations.keys().try_for_each(|key| label_key(&format!("{field}[{key}]"), &key.to_ascii_lowercase()))
}
