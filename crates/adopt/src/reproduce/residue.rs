//! From what a plan would change to the fields and patches that keep it as it is.

use flux_operator_api::v1::{Component, Sharding};
use flux_operator_apply::{Comparison, Step};
use flux_operator_kustomize::strategic_difference;
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{self, items, text};
use flux_operator_render::Rendered;
use flux_operator_render::workload::{Image, flag_of, likely_component, manager, manager_mut};
use serde_json::{Map, Value, json};

use crate::patch::{patch_for, pointer, print, target};
use crate::settings::{essence, flags, rules};

/// The parts that a running pod may lack although nobody removed them. The operator adds them at the next restart.
const HARMLESS_ADDITIONS: [&str; 6] = [
    "/metadata/labels",
    "/metadata/annotations",
    "/spec/template/metadata/labels",
    "/spec/template/metadata/annotations",
    "/spec/template/spec/nodeSelector",
    "/spec/template/spec/topologySpreadConstraints",
];

/// The stock flags that a controller reads differently when they are left out, and how it reads them then.
const WHEN_ABSENT: [(&str, &str); 3] =
    [("--enable-leader-election", "false"), ("--events-addr", ""), ("--storage-adv-addr", "")];

/// Each object as it runs, and as the spec would make it.
fn pairs(plan: &[Step]) -> impl Iterator<Item = (Object, Object)> {
    let compared = plan.iter().filter(|step| !step.id.is_namespace()).filter_map(|step| step.comparison.as_deref());
    compared.map(|Comparison { before, after }| (essence(before), essence(after)))
}

/// The entries of a live map that the spec does not give.
fn extra_entries(live: &Value, ours: &Value) -> Map<String, Value> {
    live.as_object()
        .into_iter()
        .flatten()
        .filter(|(key, value)| ours[key] != **value)
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

fn extra_items(live: &Value, ours: &Value) -> Vec<Value> {
    items(live).iter().filter(|item| !items(ours).contains(item)).cloned().collect()
}

/// The arguments that make `ours` behave as `live` does.
fn extra_arguments(live: &Object, ours: &Object) -> Vec<String> {
    let of = |deployment| manager(deployment).map(|container| flags(container, live.namespace())).unwrap_or_default();
    let (mut live, ours) = (of(live), of(ours));
    let last = |flags: &[(String, String)], flag: &str| flags.iter().rfind(|(own, _)| own == flag).cloned();
    let removed = WHEN_ABSENT.iter().filter(|(flag, _)| last(&live, flag).is_none() && last(&ours, flag).is_some());
    live.extend(Vec::from_iter(removed.map(|(flag, value)| ((*flag).into(), (*value).into()))));
    // The last of a repeated flag wins. One that the render lacks may take a list, and keeps all its values.
    let is_extra = |(index, pair): &(usize, &(String, String))| match last(&ours, &pair.0) {
        Some(own) => own != **pair && last(&live[index + 1..], &pair.0).is_none(),
        None => true,
    };
    live.iter().enumerate().filter(is_extra).map(|(_, (flag, value))| format!("{flag}={value}")).collect()
}

/// Fills in `spec.controllers`.
pub(super) fn add_typed(spec: &mut Value, plan: &[Step]) {
    let is_sharded = !spec["sharding"].is_null();
    for (live, ours) in pairs(plan).filter(|(live, _)| Component::from_name(live.name()).is_some()) {
        let fields = match live.kind() {
            "ServiceAccount" => {
                json!({"serviceAccountAnnotations": extra_entries(&live["metadata"]["annotations"], &ours["metadata"]["annotations"])})
            }
            "Deployment" => tuning(&live, &ours, is_sharded),
            _ => continue,
        };
        set_all(spec, &["controllers", live.name()], &fields);
    }
}

/// Fills in what a shard has beyond the main controllers, once those are right.
pub(super) fn add_typed_for_shards(spec: &mut Value, plan: &[Step]) {
    for (live, ours) in pairs(plan).filter(|(live, _)| live.id().is_deployment()) {
        let as_shard = |component: Component| {
            Some((component.name(), live.name().strip_prefix(&component.name())?.strip_prefix('-')?))
        };
        if let Some((component, shard)) = Component::ALL.into_iter().find_map(as_shard) {
            set_all(spec, &["sharding", "overrides", shard, "controllers", &component], &tuning(&live, &ours, true));
        }
    }
}

/// Takes `replicas` out of every controller's settings, so that it ends up in a patch.
pub(super) fn remove_replicas(section: &mut Value) {
    for (key, inner) in section.as_object_mut().into_iter().flatten() {
        match inner.as_object_mut().filter(|_| key == "controllers") {
            Some(controllers) => controllers.values_mut().for_each(|tuning| drop(tree::remove(tuning, "", "replicas"))),
            None => remove_replicas(inner),
        }
    }
}

pub(super) fn set_all(spec: &mut Value, path: &[&str], fields: &Value) {
    for (field, value) in fields.as_object().into_iter().flatten().filter(|(_, value)| !is_empty(value)) {
        tree::set(spec, path, field, value.clone());
    }
}

/// Fills in `spec.commonMetadata` with what every installed object has.
pub(super) fn add_common_metadata(spec: &mut Value, plan: &[Step]) {
    for section in ["labels", "annotations"] {
        let installed = pairs(plan).filter(|(live, _)| !live.id().is_custom());
        let extras =
            installed.map(|(live, ours)| extra_entries(&live["metadata"][section], &ours["metadata"][section]));
        let common = extras.reduce(|mut common, next| {
            common.retain(|key, value| next.get(key) == Some(value));
            common
        });
        if let Some(common) = common.filter(|common| !common.is_empty()) {
            tree::set(spec, &["commonMetadata"], section, common);
        }
    }
}

fn is_empty(value: &Value) -> bool {
    value.is_null() || *value == json!([]) || *value == json!({})
}

pub(super) fn tuning(live: &Object, ours: &Object, is_sharded: bool) -> Value {
    let (pod, our_pod) = (&live["spec"]["template"]["spec"], &ours["spec"]["template"]["spec"]);
    let [container, our_container] = [live, ours].map(|deployment| manager(deployment).unwrap_or(&Value::Null));
    let differing = |field: &str| Some(&pod[field]).filter(|value| **value != our_pod[field]);
    let mut arguments = extra_arguments(live, ours);
    arguments.retain(|argument| !is_sharded || !Sharding::OWN_FLAGS.contains(&flag_of(argument)));
    let amounts = ["requests", "limits"].map(|section| {
        (
            section.to_owned(),
            Value::from(extra_entries(&container["resources"][section], &our_container["resources"][section])),
        )
    });
    let our_limits = our_container["resources"]["limits"].as_object().into_iter().flatten().map(|(name, _)| name);
    let of_pods = |section: &str| {
        let [live, ours] = [live, ours].map(|deployment| &deployment["spec"]["template"]["metadata"][section]);
        let mut extra = extra_entries(live, ours);
        extra.remove("app");
        extra
    };
    let may_scale = likely_component(live).is_some_and(|component| !component.serves_artifacts());
    let replicas =
        Some(&live["spec"]["replicas"]).filter(|own| may_scale && **own != 0 && **own != ours["spec"]["replicas"]);
    json!({
        "replicas": replicas,
        "podLabels": of_pods("labels"),
        "podAnnotations": of_pods("annotations"),
        "removeLimits": Vec::from_iter(our_limits.filter(|name| container["resources"]["limits"][name].is_null())),
        "args": arguments,
        "env": extra_items(&container["env"], &our_container["env"]),
        "resources": amounts.into_iter().filter(|(_, amounts)| !is_empty(amounts)).collect::<Value>(),
        "nodeSelector": extra_entries(&pod["nodeSelector"], &our_pod["nodeSelector"]),
        "tolerations": extra_items(&pod["tolerations"], &our_pod["tolerations"]),
        "affinity": differing("affinity"),
        "priorityClassName": differing("priorityClassName"),
    })
}

/// Returns patches for the user's settings that have no field in the spec. Each names what it changes, so it still
/// applies after an upgrade.
pub(super) fn own_patches(plan: &[Step], is_from_chart: bool) -> Vec<Value> {
    let mut patches = Vec::new();
    for (mut live, mut ours) in pairs(plan) {
        let (our_rules, append) =
            (rules(&ours), |path: &str, value: Value| json!({"op": "add", "path": path, "value": value}));
        let mut operations: Vec<Value> = rules(&live)
            .into_iter()
            .filter(|rule| !our_rules.contains(rule))
            .map(|rule| append("/rules/-", rule))
            .collect();
        let arguments = extra_arguments(&live, &ours).into_iter();
        operations.extend(arguments.map(|argument| append("/spec/template/spec/containers/0/args/-", argument.into())));
        if !operations.is_empty() {
            patches.push(json!({"target": target(&live), "patch": print(&operations.into())}));
        }
        set_aside(&mut live, &mut ours, is_from_chart);
        patches.extend(strategic_difference(&ours, &live).map(|difference| patch_for(&live, difference)));
    }
    patches
}

/// Makes both objects equal in the parts that the strategic-merge patch must leave out. A chart has manifests of its
/// own, so a variable or a priority that its pod lacks may never have been there. Otherwise the user has removed it.
fn set_aside(live: &mut Object, ours: &mut Object, is_from_chart: bool) {
    let is_stock_image = Image::of(live).repository == Image::of(ours).repository;
    let live_variables: Vec<Value> = manager(live)
        .map_or(&[][..], |container| items(&container["env"]))
        .iter()
        .map(|variable| variable["name"].clone())
        .collect();
    tree::set(live, &[], "apiVersion", ours.api_version());
    for object in [&mut *live, &mut *ours] {
        tree::remove(object, "", "rules");
        if let Some(container) = manager_mut(object) {
            tree::map_at(container, &[]).retain(|key, _| key != "args" && (key != "image" || !is_stock_image));
            tree::list_at(container, &[], "env")
                .retain(|variable| !is_from_chart || live_variables.contains(&variable["name"]));
        }
    }
    for pointer in
        HARMLESS_ADDITIONS.into_iter().chain(is_from_chart.then_some("/spec/template/spec/priorityClassName"))
    {
        let (parent, field) = pointer.rsplit_once('/').unwrap_or_default();
        match (live.pointer(pointer), ours.pointer_mut(pointer)) {
            (None, _) => drop(tree::remove(ours, parent, field)),
            (Some(present), Some(Value::Object(added))) => added.retain(|key, _| !present[key].is_null()),
            _ => {}
        }
    }
}

/// Returns the patches that keep each pod from restarting. They cover the remaining differences: spelling, order,
/// and what the operator would add.
pub(super) fn holding_patches(plan: &[Step], rendered: &Rendered) -> Vec<Value> {
    let hold = |step: &Step| {
        let Comparison { before, after } = step.comparison.as_deref()?;
        let written = rendered.objects.iter().find(|object| object.id() == step.id)?;
        let mut operations = Vec::new();
        let place = |object: &Object| object["spec"]["template"].clone();
        restore(&place(before), &place(after), &place(written), "/spec/template", &mut operations);
        let mark = rendered.pod_marks.get(&step.id.name).filter(|_| !operations.is_empty())?;
        Some(json!({"target": target(after), "whileUnchanged": mark, "patch": print(&operations.into())}))
    };
    plan.iter().filter(|step| step.id.is_deployment()).filter_map(hold).collect()
}

/// JSON patch operations on `written` that make its result, `ours`, equal to `live`.
fn restore(live: &Value, ours: &Value, written: &Value, path: &str, operations: &mut Vec<Value>) {
    let names = |list| items(list).iter().map(|item| text(&item["name"])).collect::<Vec<_>>();
    match (live, ours, written) {
        _ if live == ours => {}
        (Value::Null, _, Value::Null) => {}
        (Value::Null, ..) => operations.push(json!({"op": "remove", "path": path})),
        (Value::Object(present), Value::Object(made), Value::Object(_)) => {
            for key in present.keys().chain(made.keys().filter(|key| !present.contains_key(*key))) {
                restore(&live[key], &ours[key], &written[key], &pointer(path, key), operations);
            }
        }
        _ if path.ends_with("/containers") && names(live) == names(ours) && names(live) == names(written) => {
            for (index, container) in items(live).iter().enumerate() {
                restore(container, &ours[index], &written[index], &format!("{path}/{index}"), operations);
            }
        }
        _ => operations.push(json!({"op": "add", "path": path, "value": live})),
    }
}
