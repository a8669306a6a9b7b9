//! Which controller serves an object, and whether it runs.

use std::collections::BTreeSet;

use flux_operator_api::v1::Component;
use flux_operator_api::{DEFAULT_NAMESPACE, keys};
use flux_operator_flux::Kind;
use flux_operator_manifest::text::some_of;
use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{LabelSelector, Object, ObjectId};

use crate::commands::kubectl;
use crate::finding::Finding;
use crate::graph::Want;
use crate::inquiry::Inquiry;
use crate::node::{Node, time};
use crate::workloads;

pub const SHARD: &str = "sharding.fluxcd.io/key";
/// A controller that is replaced is away for less than this many seconds.
const RESTART: i64 = 120;

pub struct Controller<'a> {
    pub node: &'a Node,
    pub component: Component,
    selector: String,
    matcher: Option<LabelSelector>,
    is_namespaced: bool,
    pub blocks_other_namespaces: bool,
    pub trouble: Option<Finding>,
}

pub struct Controllers<'a> {
    pub all: Vec<Controller<'a>>,
    /// Whether there can be no others.
    is_complete: bool,
}

impl<'a> Controllers<'a> {
    pub fn find(inquiry: &Inquiry<'a>) -> Self {
        let is_complete = inquiry.has(Want::Controllers);
        if inquiry.graph.has_read(&Want::Controllers) == Some(false) {
            inquiry.has(Want::list("apps", "Deployment", DEFAULT_NAMESPACE));
        }
        let deployments =
            inquiry.graph.list("apps", "Deployment", "").filter(|node| node.label(keys::PART_OF) == Some("flux"));
        let all = Vec::from_iter(deployments.flat_map(|node| Controller::read(inquiry, node)));
        // A dump with one controller was made to show them.
        let is_in_dump = !all.is_empty() && inquiry.graph.has_read(&Want::Controllers).is_none();
        Self { all, is_complete: is_complete || is_in_dump }
    }

    pub fn of(&self, component: Component) -> impl Iterator<Item = &Controller<'a>> {
        self.all.iter().filter(move |controller| controller.component == component)
    }

    /// The controller that reconciles an object. One that runs comes before one that does not.
    pub fn serving(&self, node: &Node) -> Option<&Controller<'a>> {
        let kind = Kind::of(&node.id.group, &node.id.kind)?;
        let serves = |one: &&Controller<'_>| {
            (!one.is_namespaced || one.node.id.namespace == node.id.namespace)
                && (!kind.is_shardable
                    || one
                        .matcher
                        .as_ref()
                        .is_none_or(|matcher| matcher.matches(|key| node.label(key).map(Into::into))))
        };
        self.of(kind.controller).filter(serves).min_by_key(|one| one.trouble.is_some())
    }

    /// Why nothing reconciles an object. Whatever its status says is then out of date.
    pub fn absence(&self, node: &Node, object: &Object) -> Option<Finding> {
        let component = Kind::of(&node.id.group, &node.id.kind)?.controller;
        if let Some(controller) = self.serving(node) {
            return controller.trouble.clone();
        }
        // Without the usual label a whole installation is out of sight, so only an object that waits proves its absence.
        let is_waiting = object.is_terminating() || node.ready.is_none();
        if !self.is_complete || (self.all.is_empty() && !is_waiting) {
            return None;
        }
        // A shard's controller does not stand in for the main one, whose selector is empty or excludes.
        let is_main = |one: &Controller<'_>| {
            one.selector.is_empty() || one.selector.contains('!') || one.selector.contains("notin")
        };
        if self.of(component).any(|one| is_main(one) || node.label(SHARD).is_some()) {
            return Some(self.no_shard(node, component));
        }
        let namespace = self.all.first().map_or(DEFAULT_NAMESPACE, |one| &one.node.id.namespace);
        let (mut fix, id) =
            (format!("Install it, or add {component} to the FluxInstance's spec.components."), component.name());
        if object.is_terminating() {
            fix += " An object that is being deleted waits for it. As a last resort remove its finalizer, which leaves behind all that it has deployed.";
        }
        let message = format!("It is not installed, so nothing reconciles or finalizes a {}.", node.id.kind);
        let finding =
            Finding::new(&ObjectId::new("apps", "Deployment", namespace, &id), "ControllerMissing", message, fix);
        Some(finding.since(time(&object["metadata"]["deletionTimestamp"])))
    }

    fn no_shard(&self, node: &Node, component: Component) -> Finding {
        let watched = |one: &Controller<'_>| match one.is_namespaced {
            true => format!("{} watches only {}", one.node.id.name, one.node.id.namespace),
            false => format!("{} watches {}", one.node.id.name, one.selector),
        };
        let shards = BTreeSet::from_iter(
            self.of(component).filter_map(|one| one.selector.strip_prefix(SHARD)?.strip_prefix('=')),
        );
        let finding = match node.label(SHARD) {
            Some(shard) => {
                let others = if shards.is_empty() {
                    "No shard exists".into()
                } else {
                    format!("These shards exist: {}", some_of(shards))
                };
                let message = format!("Its label {SHARD} is {shard}, and no {component} serves that shard.");
                Finding::new(
                    &node.id,
                    "NoShard",
                    message,
                    format!("{others}. Correct or remove the label, or add the shard."),
                )
                .grouped_by(shard)
            }
            None => {
                let fix = "Label or move it to match a controller, or widen what the controller watches.";
                Finding::new(&node.id, "NoShard", format!("No {component} watches it."), fix)
                    .grouped_by(format!("/{}", node.id.namespace))
            }
        };
        finding.evidence(some_of(self.of(component).map(watched)))
    }
}

impl<'a> Controller<'a> {
    /// One Deployment may run several controllers.
    fn read(inquiry: &Inquiry<'a>, node: &'a Node) -> Vec<Self> {
        let object = node.object();
        let containers = items(&object["spec"]["template"]["spec"]["containers"]).iter().enumerate();
        let read = |(index, container): (usize, &serde_json::Value)| {
            let image = text(&container["image"]).rsplit('/').next()?;
            let named = |name: &str| Component::ALL.into_iter().find(|component| name.contains(&component.name()));
            let component = named(image).or(named(&node.id.name).filter(|_| index == 0))?;
            let arguments = Vec::from_iter(items(&container["args"]).iter().map(text));
            let selector = flag(&arguments, "--watch-label-selector").unwrap_or_default();
            Some(Self {
                node,
                component,
                selector: selector.into(),
                matcher: LabelSelector::parse(selector).ok(),
                is_namespaced: flag(&arguments, "--watch-all-namespaces") == Some("false"),
                blocks_other_namespaces: flag(&arguments, "--no-cross-namespace-refs")
                    .is_some_and(|value| value != "false"),
                trouble: trouble(
                    inquiry,
                    node,
                    &object,
                    component,
                    flag(&arguments, "--enable-leader-election").is_some_and(|value| value != "false"),
                ),
            })
        };
        containers.filter_map(read).collect()
    }
}

/// The last value of a flag counts.
fn flag<'a>(arguments: &[&'a str], name: &str) -> Option<&'a str> {
    arguments.iter().enumerate().rev().find_map(|(index, argument)| match argument.strip_prefix(name)? {
        "" => Some(arguments.get(index + 1).filter(|next| !next.starts_with('-')).copied().unwrap_or("true")),
        rest => rest.strip_prefix('='),
    })
}

fn trouble(
    inquiry: &Inquiry<'_>,
    node: &Node,
    object: &Object,
    component: Component,
    has_lease: bool,
) -> Option<Finding> {
    let id = &node.id;
    if object["spec"]["replicas"] == 0 {
        let fix = "Remove any patch of the FluxInstance that sets its replicas, and scale it up:";
        let finding =
            Finding::new(id, "ControllerDown", "It is scaled to zero, so nothing reconciles its objects.", fix);
        return Some(finding.command(kubectl("scale", id, "--replicas=1")));
    }
    if object["status"]["availableReplicas"].as_i64().unwrap_or(0) == 0 {
        let since = object.condition("Available").and_then(|available| time(&available["lastTransitionTime"]));
        let mut finding = workloads::trouble(inquiry, node, inquiry.is_older(since, RESTART))?;
        (finding.reason, finding.message) =
            ("ControllerDown".into(), finding.message + " Nothing reconciles its objects.");
        return Some(finding.since(since));
    }
    let leases = has_lease.then(|| inquiry.list("coordination.k8s.io", "Lease", &id.namespace))?;
    let own = leases.filter(|lease| lease.id.name.starts_with(&component.name())).map(Node::object);
    let held = own.filter(|lease| text(&lease["spec"]["holderIdentity"]).starts_with(&id.name));
    let renewed = held.filter_map(|lease| time(&lease["spec"]["renewTime"])).max();
    // A new pod has yet to take the Lease over.
    let progressed = object.condition("Available").and_then(|available| time(&available["lastTransitionTime"]));
    (inquiry.is_older(renewed, RESTART) && inquiry.is_older(progressed, RESTART)).then(|| {
        Finding::new(
            id,
            "ControllerDown",
            "Its pod runs, and has stopped renewing its Lease.",
            "Read its log, and restart it:",
        )
        .since(renewed)
        .command(kubectl("rollout restart", id, ""))
    })
}
