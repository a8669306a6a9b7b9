//! Finding a second copy of a controller that would act on the same objects as ours. Nothing here does I/O.

use flux_operator_api::v1::Component;
use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{LabelSelector, Object};
use flux_operator_render::workload::Image;
use serde_json::Value;

use crate::settings::flags;

/// One container that runs a controller, and what it acts on.
struct Controller {
    component: Component,
    namespace: String,
    watches_all: bool,
    selector: String,
    takes_lease: bool,
}

fn controllers(deployment: &Object) -> Vec<Controller> {
    let read = |container: &Value| {
        let (image, all) = (Image::parse(text(&container["image"])).name(), flags(container, deployment.namespace()));
        let flag = |name: &str| all.iter().rfind(|(own, _)| own == name).map(|(_, value)| value.as_str());
        let is_remote = flag("--kubeconfig").is_some()
            || items(&container["env"]).iter().any(|variable| variable["name"] == "KUBECONFIG");
        let is_it = |component: &Component| {
            let name = component.name();
            image.contains(&name)
                || container["name"] == name
                || (container["name"] == "manager" && deployment.name().starts_with(&name))
        };
        Some(Controller {
            component: Component::ALL.into_iter().find(is_it).filter(|_| !is_remote)?,
            namespace: deployment.namespace().into(),
            watches_all: flag("--watch-all-namespaces") != Some("false"),
            selector: flag("--watch-label-selector").unwrap_or_default().into(),
            takes_lease: flag("--enable-leader-election") == Some("true"),
        })
    };
    let runs = deployment["spec"]["replicas"] != 0 || deployment["status"]["replicas"].as_i64() > Some(0);
    items(&deployment["spec"]["template"]["spec"]["containers"]).iter().filter(|_| runs).filter_map(read).collect()
}

impl Controller {
    fn overlaps(&self, other: &Self) -> bool {
        let is_beside = self.namespace == other.namespace;
        // A controller's Lease is in its own namespace, and is named after its selector.
        let shares_lease = is_beside && self.takes_lease && other.takes_lease && self.selector == other.selector;
        let both = [&self.selector, &other.selector].into_iter().filter(|selector| !selector.is_empty());
        let both = LabelSelector::parse(&Vec::from_iter(both.map(String::as_str)).join(","));
        self.component == other.component
            && (is_beside || self.watches_all || other.watches_all)
            && !shares_lease
            && both.ok().is_none_or(|both| both.can_match())
    }
}

/// The controller that both Deployments would run on the same objects, if there is one.
pub(crate) fn shared_controller(ours: &Object, other: &Object) -> Option<Component> {
    let theirs = controllers(other);
    controllers(ours).iter().find(|own| theirs.iter().any(|other| own.overlaps(other))).map(|own| own.component)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn deployment(namespace: &str, image: &str, arguments: &str) -> Object {
        let container = json!({"name": "a", "image": format!("r/{image}:v1"), "args": Vec::from_iter(arguments.split_whitespace())});
        Object(
            json!({"metadata": {"name": "a", "namespace": namespace}, "spec": {"template": {"spec": {"containers": [container]}}}}),
        )
    }

    #[test]
    fn two_copies_overlap_unless_a_namespace_a_selector_or_a_lease_keeps_them_apart() {
        let (lease, local) = ("--enable-leader-election", "--watch-all-namespaces=false");
        for (ours, (namespace, image, arguments), expected) in [
            (lease, ("flux", "helm-controller", ""), true),
            (lease, ("flux", "helm-controller", lease), false),
            (lease, ("other", "helm-controller", lease), true),
            (lease, ("flux", "source-controller", ""), false),
            (lease, ("other", "helm-controller", "--kubeconfig=/tenant"), false),
            (lease, ("other", "helm-controller", local), true),
            (local, ("other", "helm-controller", local), false),
            ("--watch-label-selector=!key", ("flux", "helm-controller", "--watch-label-selector=key=a"), false),
            ("--watch-label-selector=key=b", ("flux", "helm-controller", "--watch-label-selector=key=a"), false),
            ("--watch-label-selector=key=a", ("flux", "helm-controller", "--watch-label-selector=other=a"), true),
            (lease, ("flux", "helm-controller", "--enable-leader-election --watch-label-selector=key=a"), true),
        ] {
            let found = shared_controller(
                &deployment("flux", "helm-controller", ours),
                &deployment(namespace, image, arguments),
            );
            assert_eq!(found.is_some(), expected, "{ours} and {arguments} in {namespace}");
        }
    }
}
