//! Reading a FluxInstance: defaults, and an error that names the field.
#![cfg(test)]

use flux_operator_api::v1::FluxInstance;
use flux_operator_api::v1::UnknownFields;
use flux_operator_manifest::yaml::{self, Dialect};

fn read(spec: &str, unknown: UnknownFields) -> Result<FluxInstance, String> {
    let distribution =
        if spec.starts_with("distribution") { "" } else { "distribution: {version: 2.x, registry: fluxcd}," };
    let text = format!(
        "{{apiVersion: fluxcd.controlplane.io/v1, kind: FluxInstance, metadata: {{name: flux}}, spec: {{{distribution} {spec}}}}}"
    );
    FluxInstance::read(&yaml::parse_objects(&text, Dialect::Kubectl).unwrap()[0], unknown).map_err(|error| error.field)
}

#[test]
fn network_policies_are_on_unless_turned_off() {
    let is_on = |spec| read(spec, UnknownFields::Refuse).unwrap().spec.cluster.network_policy;
    for spec in ["", "cluster: {}", "cluster: null", "cluster: {networkPolicy: null}", "cluster: {domain: a.b}"] {
        assert!(is_on(spec), "{spec}");
    }
    assert!(!is_on("cluster: {networkPolicy: false}"));
}

#[test]
fn a_stored_instance_may_have_fields_from_a_newer_crd() {
    assert!(read("cluster: {future: true}", UnknownFields::Ignore).is_ok());
}

#[test]
fn each_fault_names_its_field() {
    let sync = |rest| format!("sync: {{kind: GitRepository, url: u, ref: r, path: p, {rest}}}");
    let many_shards = format!("sharding: {{shards: [{}]}}", (0..101).map(|n| format!("s{n},")).collect::<String>());
    for (spec, field) in [
        ("distribution: {version: 2.8, registry: r}", "spec.distribution.version"),
        ("distribution: {version: x}", "spec.distribution"),
        ("distribution: {version: x, registry: 'https://r'}", "spec.distribution.registry"),
        ("distribution: {version: x, registry: r, artifact: r/a}", "spec.distribution.artifact"),
        ("cluster: {networkpolicy: false}", "spec.cluster.networkpolicy"),
        ("cluster: {domain: 'a --flag'}", "spec.cluster.domain"),
        ("cluster: {multitenantWorkloadIdentity: true}", "spec.cluster.multitenantWorkloadIdentity"),
        ("components: [source-controller, x]", "spec.components[1]"),
        ("kustomize: {patches: [{patch: p, target: {patch: p}}]}", "spec.kustomize.patches[0].target.patch"),
        ("commonMetadata: {labels: {a: 'b c'}}", "spec.commonMetadata.labels[a]"),
        (
            "commonMetadata: {labels: {fluxcd.controlplane.io/name: x}}",
            "spec.commonMetadata.labels[fluxcd.controlplane.io/name]",
        ),
        ("cluster: {objectIdentityRBAC: true, objectLevelWorkloadIdentity: true}", "spec.cluster.objectIdentityRBAC"),
        ("cluster: {multitenantObjectIdentity: true}", "spec.cluster.multitenantObjectIdentity"),
        ("cluster: {sourceWatcher: {namespaceManager: true}}", "spec.cluster.sourceWatcher"),
        ("spiffe: {workloadAPI: {endpoint: 'unix:///run/a.sock', csiDriver: a}}", "spec.spiffe.workloadAPI.endpoint"),
        ("controllers: {source-controller: {replicas: 2}}", "spec.controllers.source-controller.replicas"),
        ("controllers: {'*': {podLabels: {app: a}}}", "spec.controllers.*.podLabels[app]"),
        ("controllers: {'*': {removeLimits: [CPU]}}", "spec.controllers.*.removeLimits"),
        ("sync: {kind: GitRepository, url: a, path: a}", "spec.sync.ref"),
        ("sync: {kind: GitRepository, url: a, path: a, ref: a, semver: 1.x}", "spec.sync.semver"),
        ("sync: {kind: GitRepository, url: a, path: a, ref: a, timeout: 1d}", "spec.sync.timeout"),
        ("cluster: {apiServer: {host: 'https://a'}}", "spec.cluster.apiServer.host"),
        ("cluster: {proxy: {https: 'proxy:3128'}}", "spec.cluster.proxy.https"),
        ("controllers: {helm-controller: {args: [concurrent]}}", "spec.controllers.helm-controller.args[0]"),
        ("distribution: {version: x, registry: r, artifact: 'oci://a', verify: {}}", "spec.distribution.verify"),
        (
            "controllers: {helm-controller: {env: [{name: A, value: 1}]}}",
            "spec.controllers.helm-controller.env[0].value",
        ),
        ("sharding: {shards: [a, a]}", "spec.sharding.shards[1]"),
        ("sharding: {shards: []}", "spec.sharding.shards"),
        (&many_shards, "spec.sharding.shards"),
        ("sharding: {shards: [a], storage: persistent}", "spec.sharding.storage"),
        ("storage: {size: 10GB}", "spec.storage.size"),
        (&sync("interval: 5us"), "spec.sync.interval"),
        (&sync("interval: .5s"), "spec.sync.interval"),
        (&sync("provider: gcp"), "spec.sync.provider"),
    ] {
        assert_eq!(read(spec, UnknownFields::Refuse).err().as_deref(), Some(field), "{spec}");
    }
}
