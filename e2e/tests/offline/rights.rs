//! `build rbac`, and the chart's rules beside it.

use std::collections::BTreeSet;

use super::distribution::everything;
use super::platforms::real;
use super::*;

/// Each verb on each resource and name that the roles among `objects` grant, with the kind of the role.
fn rights(objects: &[Object]) -> BTreeSet<[String; 5]> {
    let mut all = BTreeSet::new();
    for (role, rule) in objects.iter().flat_map(|role| items(&role["rules"]).iter().map(move |rule| (role, rule))) {
        let list = |field: &str| rule[field].as_array().map_or(vec![""], |list| list.iter().map(text).collect());
        for (group, resource) in
            list("apiGroups").into_iter().flat_map(|group| list("resources").into_iter().map(move |one| (group, one)))
        {
            for (verb, name) in
                list("verbs").into_iter().flat_map(|verb| list("resourceNames").into_iter().map(move |one| (verb, one)))
            {
                all.insert([role.kind(), group, resource, verb, name].map(String::from));
            }
        }
    }
    all
}

fn printed(desk: &Desk, spec: &Value, flags: &str) -> Vec<Value> {
    let (roles, _) = desk
        .run(&format!("build rbac -f - --distribution-dir real {flags}"), &Lab::manifest(spec).to_string())
        .unwrap();
    yaml::parse(&roles, Dialect::Kubectl).unwrap()
}

fn needed(desk: &Desk, spec: &Value) -> BTreeSet<[String; 5]> {
    rights(&Vec::from_iter(printed(desk, spec, "").into_iter().map(Object)))
}

#[test]
fn the_charts_rules_are_exactly_what_some_instance_needs() {
    let desk = real();
    let sync = |kind: &str, url: &str| json!({"sync": {"kind": kind, "url": url, "ref": "a", "path": "./"}});
    let on_host = json!({"cluster": {"hostNetwork": {"enabled": true}}, "storage": {"size": "1Gi"}});
    let specs = [
        merged(everything(), &sync("GitRepository", "https://git.test/a")),
        merged(on_host, &sync("OCIRepository", "oci://registry.test/a")),
        merged(json!({"controllers": {"helm-controller": {"replicas": 2}}}), &sync("Bucket", "s3.test")),
        json!({"kustomize": {"patchesFrom": [{"configMapRef": {"name": "mine"}, "optional": true}]}, "cluster": {"trustBundle": {"configMapRef": {"name": "mine"}}}}),
    ];
    // The chart cannot know the names of a user's ConfigMaps.
    let any_config_map = |mut right: [String; 5]| {
        if right[2] == "configmaps" {
            right[4].clear();
        }
        right
    };
    let needed = BTreeSet::from_iter(specs.iter().flat_map(|spec| needed(&desk, spec)).map(any_config_map));
    let granted = rights(&minimal::roles(desk.0.path(), &json!({})));
    assert_eq!(Vec::from_iter(needed.symmetric_difference(&granted)), [&["?"; 5]; 0]);
}

#[test]
fn an_instance_gets_its_own_rules_as_roles_or_as_values() {
    let desk = real();
    let spec = json!({"components": ["source-controller"], "distribution": {"imagePullSecret": "pull"}});
    let own = needed(&desk, &spec);
    let names = Vec::from_iter(own.iter().map(|right| right[4].as_str()));
    assert!(
        names.contains(&"gitrepositories.source.toolkit.fluxcd.io")
            && !names.contains(&"helmreleases.helm.toolkit.fluxcd.io")
    );
    assert!(own.iter().all(|[_, _, resource, verb, name]| verb != "*" && (resource != "secrets" || !name.is_empty())));
    assert_eq!(rights(&minimal::roles(desk.0.path(), &printed(&desk, &spec, "-o values")[0]["rbac"])), own);
}
