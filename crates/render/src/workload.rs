//! Finding the parts of a controller's Deployment by what they are, never by their position.

use flux_operator_api::keys;
use flux_operator_api::v1::Component;
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{self, items, items_mut, text};
use serde_json::Value;

/// The path from a Deployment to its pod's spec.
pub const POD: &[&str] = &["spec", "template", "spec"];
/// The path from a Deployment to its pod's labels.
pub const POD_LABELS: &[&str] = &["spec", "template", "metadata", "labels"];
/// The path from a Deployment to its pod's annotations.
pub const POD_ANNOTATIONS: &[&str] = &["spec", "template", "metadata", "annotations"];
/// The name of the Deployment that runs all main controllers under `spec.cluster.singlePod`, and its pod's label `app`.
pub const SINGLE_POD: &str = "flux";
const CONTAINERS: &str = "/spec/template/spec/containers";

/// The controller's container: the one called `manager`, or else the first.
pub fn manager(deployment: &Object) -> Option<&Value> {
    let containers = items(deployment.pointer(CONTAINERS)?);
    containers.iter().find(|container| container["name"] == "manager").or(containers.first())
}

/// As [`manager`], for changing the container.
pub fn manager_mut(deployment: &mut Object) -> Option<&mut Value> {
    let containers = items_mut(deployment, CONTAINERS);
    let index = containers.iter().position(|container| container["name"] == "manager").unwrap_or(0);
    containers.get_mut(index)
}

/// The containers of a single pod, each with the controller that it is named after.
pub fn containers(deployment: &Object) -> impl Iterator<Item = (Component, &Value)> {
    let all = deployment.pointer(CONTAINERS).map(items).unwrap_or_default();
    all.iter().filter_map(|container| Some((Component::from_name(text(&container["name"]))?, container)))
}

/// Whether the Deployment runs its controllers as containers that are named after them, and is no one controller's.
pub fn is_single_pod(deployment: &Object) -> bool {
    containers(deployment).next().is_some()
        && Component::ALL.iter().all(|component| !deployment.name().starts_with(&component.name()))
}

/// The Deployments that a single pod's controllers would have each by itself. Any other Deployment stays as it is.
pub fn separate(deployment: &Object) -> Vec<Object> {
    if !is_single_pod(deployment) {
        return vec![deployment.clone()];
    }
    let alone = |(component, container): (Component, &Value)| {
        let mut alone = deployment.clone();
        alone.set_name(&component.name());
        tree::set(&mut alone, POD, "containers", vec![container.clone()]);
        alone
    };
    containers(deployment).map(alone).collect()
}

/// The whole image reference of a Deployment's controller.
pub fn image_reference(deployment: &Object) -> &str {
    manager(deployment).map_or("", |container| text(&container["image"]))
}

/// The value that a Deployment's controller gets for a flag. The last of a repeated flag wins.
pub fn flag_value<'a>(deployment: &'a Object, flag: &str) -> Option<&'a str> {
    let arguments = items(&manager(deployment)?["args"]).iter().map(text);
    arguments.rev().find_map(|argument| argument.strip_prefix(flag)?.strip_prefix('='))
}

/// The Flux controller that a pod runs, judged by its images.
pub fn component_of(pod_spec: &Value) -> Option<Component> {
    let images = items(&pod_spec["containers"]).iter().map(|container| Image::parse(text(&container["image"])));
    images.map(|image| image.name()).find_map(Component::from_name)
}

/// The Flux controller that a Deployment or a pod may be. Any sign counts, as mirrors rename images.
pub fn likely_component(workload: &Object) -> Option<Component> {
    let pod_spec = workload.pointer("/spec/template/spec").unwrap_or(&workload["spec"]);
    let images = items(&pod_spec["containers"]).iter().map(|container| Image::parse(text(&container["image"])).name());
    let find = |is_it: &dyn Fn(&str) -> bool| Component::ALL.into_iter().find(|component| is_it(&component.name()));
    find(&|name| workload.name().starts_with(name))
        .or_else(|| find(&|name| images.clone().any(|image| image.contains(name))))
        .or_else(|| workload.label(keys::COMPONENT).and_then(Component::from_name))
}

/// The flag of `--flag` or `--flag=value`.
pub fn flag_of(argument: &str) -> &str {
    argument.split_once('=').map_or(argument, |(flag, _)| flag)
}

pub(crate) fn push_arguments<T: Into<Value>>(container: &mut Value, arguments: impl IntoIterator<Item = T>) {
    tree::list_at(container, &[], "args").extend(arguments.into_iter().map(Into::into));
}

/// Replaces each use of the argument's flag with `argument`. Returns false if the flag is not used.
pub(crate) fn replace_argument(container: &mut Value, argument: &str) -> bool {
    let same_flag = items_mut(container, "/args").iter_mut().filter(|old| flag_of(text(old)) == flag_of(argument));
    same_flag.map(|old| *old = argument.into()).count() > 0
}

/// Puts `argument` in place of its flag, or at the end.
pub fn set_argument(container: &mut Value, argument: &str) {
    if !replace_argument(container, argument) {
        push_arguments(container, [argument]);
    }
}

/// Replaces the environment variable of the same name, or adds this one at the end.
pub(crate) fn set_variable(container: &mut Value, variable: Value) {
    let variables = tree::list_at(container, &[], "env");
    match variables.iter_mut().find(|old| old["name"] == variable["name"]) {
        Some(old) => *old = variable,
        None => variables.push(variable),
    }
}

/// An image reference in its parts.
#[derive(Debug, PartialEq)]
pub struct Image<'a> {
    /// The image without tag or digest.
    pub repository: &'a str,
    /// The tag. It is empty if there is none.
    pub tag: &'a str,
    /// The digest. It is empty if there is none.
    pub digest: &'a str,
}

impl<'a> Image<'a> {
    /// Splits a reference such as `host/name:tag@sha256:…`.
    pub fn parse(reference: &'a str) -> Self {
        let (name, digest) = reference.split_once('@').unwrap_or((reference, ""));
        // A colon before the last slash belongs to the registry's port.
        let (repository, tag) = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((name, ""));
        Self { repository, tag, digest }
    }

    /// The image of a Deployment's controller.
    pub fn of(deployment: &'a Object) -> Self {
        Self::parse(image_reference(deployment))
    }

    /// The last part of the repository, which for Flux is the controller's name.
    pub fn name(&self) -> &'a str {
        self.repository.rsplit('/').next().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_not_a_tag() {
        assert_eq!(Image::parse("r:5000/a"), Image { repository: "r:5000/a", tag: "", digest: "" });
        assert_eq!(
            Image::parse("r:5000/a:v1@sha256:0"),
            Image { repository: "r:5000/a", tag: "v1", digest: "sha256:0" }
        );
    }
}
