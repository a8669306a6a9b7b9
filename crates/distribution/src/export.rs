//! Undoes what `flux install --export` does to a release's files.

use flux_operator_manifest::names::is_dns_label;
use flux_operator_manifest::tree::{self, items, items_mut, text};
use flux_operator_manifest::yaml::{self, Dialect};
use flux_operator_manifest::{Object, Release, parse_version};
use serde_json::Value;

use crate::Error;

const COMPONENT: &str = "app.kubernetes.io/component";
const INSTANCE: &str = "app.kubernetes.io/instance";
const VERSION: &str = "app.kubernetes.io/version";
const STOCK_NAMESPACE: &str = "flux-system";

pub(crate) fn split(export: &str) -> Result<Release, Error> {
    let refuse = |problem: &str| Error::Content(format!("it is not the output of `flux install --export`: {problem}"));
    let objects = yaml::parse_objects(export, Dialect::Kustomize).map_err(|error| refuse(&error.to_string()))?;
    let controller =
        objects.iter().find(|object| object.id().is_deployment()).ok_or_else(|| refuse("it has no Deployment"))?;
    let version = controller
        .label(VERSION)
        .and_then(parse_version)
        .ok_or_else(|| refuse("its Deployment has no version label"))?;
    let namespace = controller.namespace().to_owned();

    if let Some(lacking) = lacking(export, &objects) {
        return Err(Error::Content(format!("the export is cut short: it lacks {lacking}")));
    }
    let mut release = Release::empty(version);
    for mut object in objects.into_iter().filter(|object| !object.id().is_namespace()) {
        let stem = match object.label(COMPONENT) {
            // The label becomes a file's name.
            Some(component) if !is_dns_label(component) => return Err(refuse("a component label is not a plain name")),
            Some(component) => component.to_owned(),
            None if object.kind() == "NetworkPolicy" => "policies".into(),
            None => "rbac".into(),
        };
        restore(&mut object, &namespace);
        let printed = yaml::print_all([&object]).map_err(|error| refuse(&error.to_string()))?;
        release.manifests.entry(stem).or_default().push_str(&printed);
    }
    Ok(release)
}

/// What shows that the end of an export is missing. Each controller ends in its Deployment, and that in its volumes.
fn lacking(export: &str, objects: &[Object]) -> Option<String> {
    let announced = export.lines().take(9).filter_map(|line| line.trim().strip_prefix("# Components: "));
    let mut components =
        announced.flat_map(|list| list.split(',')).chain(objects.iter().filter_map(|one| one.label(COMPONENT)));
    let is_whole = |deployment: &Object| {
        let pod = &deployment["spec"]["template"]["spec"];
        let has_volume = |mount: &Value| items(&pod["volumes"]).iter().any(|volume| volume["name"] == mount["name"]);
        !text(&pod["serviceAccountName"]).is_empty()
            && items(&pod["containers"][0]["volumeMounts"]).iter().all(has_volume)
    };
    let has_deployment =
        |name| objects.iter().any(|one| one.id().is_deployment() && one.name() == name && is_whole(one));
    components.find(|name| !has_deployment(*name)).map(|name| format!("the whole Deployment of {name}"))
}

fn restore(object: &mut Object, namespace: &str) {
    tree::remove(object, "/metadata", "namespace");
    for labels in ["/metadata/labels", "/spec/template/metadata/labels"] {
        tree::remove(object, labels, INSTANCE);
        tree::remove(object, labels, VERSION);
    }
    if object.id().is_deployment() {
        restore_pod(object, namespace);
    }
    if object.label(COMPONENT).is_none() {
        restore_shared(object, namespace);
    }
}

fn restore_shared(object: &mut Object, namespace: &str) {
    tree::remove(object, "/metadata/labels", "app.kubernetes.io/part-of");
    tree::map_at(object, &["metadata"]).retain(|_, value| value.as_object().is_none_or(|map| !map.is_empty()));
    let suffix = format!("-{namespace}");
    let suffixed = if object.kind() == "NetworkPolicy" { &[][..] } else { &["/metadata/name", "/roleRef/name"] };
    for pointer in suffixed {
        if let Some(name) = object.pointer_mut(pointer) {
            *name = text(name).strip_suffix(&suffix).unwrap_or(text(name)).into();
        }
    }
    for subject in items_mut(object, "/subjects") {
        tree::set(subject, &[], "namespace", STOCK_NAMESPACE);
    }
}

fn restore_pod(deployment: &mut Object, namespace: &str) {
    tree::remove(deployment, "/spec/template/spec", "nodeSelector");
    tree::remove(deployment, "/spec/template/spec", "imagePullSecrets");
    for container in items_mut(deployment, "/spec/template/spec/containers") {
        let image = text(&container["image"]).rsplit('/').next().unwrap_or_default();
        let image = format!("fluxcd/{image}");
        tree::set(container, &[], "image", image);
        let arguments = tree::list_at(container, &[], "args");
        arguments.retain(|argument| argument != "--feature-gates=ExternalArtifact=true");
        for argument in arguments {
            if argument == "--watch-all-namespaces=true" {
                *argument = "--watch-all-namespaces".into();
            } else if text(argument).starts_with("--events-addr=") {
                let stock = format!(".{STOCK_NAMESPACE}.svc");
                let address = text(argument).replace(".$(RUNTIME_NAMESPACE).svc", &stock);
                *argument = address.replace(&format!(".{namespace}.svc"), &stock).into();
            }
        }
    }
}
