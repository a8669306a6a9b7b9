//! Finding the patches that change what a field of the spec has set.

use flux_operator_api::v1::{Component, SourceKind, Tuning, word};
use flux_operator_kustomize::Resource;
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{items, text};
use serde_json::{Value, json};

use crate::shards::Shard;
use crate::sync::{KUSTOMIZATION_FIELDS, SOURCE_FIELDS};
use crate::tuning::{self, GATES};
use crate::workload::{POD, POD_ANNOTATIONS, POD_LABELS, flag_of, manager};
use crate::{Context, Warning, WarningKind};

/// A field of the spec, and where its value ends up.
pub(crate) struct Setting {
    field: String,
    kind: String,
    name: String,
    place: Place,
}

enum Place {
    Object(Vec<String>),
    /// A section and a name under the controller's `resources`.
    Amount(String, String),
    Flag(String),
    Gate(String),
    Variable(String),
}

fn at(parent: &[&str], key: &str) -> Place {
    Place::Object(parent.iter().chain([&key]).map(|step| (*step).into()).collect())
}

/// The settings that the spec has.
pub(crate) fn typed(context: Context<'_>, shards: &[Shard<'_>]) -> Vec<Setting> {
    let mut settings = of_sync(context);
    for component in context.spec.components() {
        for shard in shards.iter().filter(|shard| shard.components.contains(&component)).map(Some).chain([None]) {
            let name = shard.map_or(component.name(), |shard| format!("{component}-{}", shard.name));
            for (section, tuning) in tuning::sections(context.spec, component, shard) {
                settings.extend(of_tuning(tuning, component).into_iter().map(|(field, kind, place)| Setting {
                    field: format!("{section}.{field}"),
                    kind: kind.into(),
                    name: name.clone(),
                    place,
                }));
            }
        }
    }
    settings
}

fn of_sync(context: Context<'_>) -> Vec<Setting> {
    let Some(sync) = &context.spec.sync else { return Vec::new() };
    let (given, source) = (json!(sync), word(sync.kind));
    let (url, reference) = if sync.kind == SourceKind::Bucket { ("endpoint", "bucketName") } else { ("url", "ref") };
    let renamed = [
        ("url", url),
        ("ref", reference),
        ("semver", "ref"),
        ("pullSecret", "secretRef"),
        ("provider", "provider"),
        ("interval", "interval"),
    ];
    let of_source = SOURCE_FIELDS.map(|field| (field, field)).into_iter().chain(renamed);
    let of_kustomization = KUSTOMIZATION_FIELDS.into_iter().chain(["path"]);
    let all = of_source
        .map(|(field, key)| (source.as_str(), field, key))
        .chain(of_kustomization.map(|field| ("Kustomization", field, field)));
    // The API server fills in the default interval, so that value says nothing of what the user wrote.
    all.filter(|(_, field, _)| {
        given.get(field).is_some_and(|value| value != "" && (*field != "interval" || value != "1m"))
    })
    .map(|(kind, field, key)| Setting {
        field: format!("spec.sync.{field}"),
        kind: kind.into(),
        name: sync.name(context.namespace).into(),
        place: at(&["spec"], key),
    })
    .collect()
}

/// Each field with the kind of object that it is for, and its place there.
fn of_tuning(tuning: &Tuning, component: Component) -> Vec<(&'static str, &'static str, Place)> {
    let (given, mut places) = (json!(tuning), Vec::new());
    for argument in &tuning.args {
        match argument.strip_prefix(GATES) {
            Some(gates) => places.extend(gates.split(',').map(|gate| ("args", Place::Gate(flag_of(gate).into())))),
            None => places.push(("args", Place::Flag(flag_of(argument).into()))),
        }
    }
    places.extend(items(&given["env"]).iter().map(|variable| ("env", Place::Variable(text(&variable["name"]).into()))));
    for section in ["requests", "limits"] {
        places.extend(
            keys(&given["resources"][section]).map(|name| ("resources", Place::Amount(section.into(), name.into()))),
        );
    }
    places
        .extend(tuning.remove_limits.iter().map(|name| ("removeLimits", Place::Amount("limits".into(), name.clone()))));
    let selector = [POD, &["nodeSelector"]].concat();
    for (field, parent) in [("podLabels", POD_LABELS), ("podAnnotations", POD_ANNOTATIONS), ("nodeSelector", &selector)]
    {
        places.extend(keys(&given[field]).map(|key| (field, at(parent, key))));
    }
    let whole = ["tolerations", "affinity", "priorityClassName"].into_iter().filter(|field| !given[field].is_null());
    places.extend(whole.map(|field| (field, at(POD, field))));
    places.extend(
        tuning.replicas.filter(|_| !component.serves_artifacts()).map(|_| ("replicas", at(&["spec"], "replicas"))),
    );
    let of_account = tuning.service_account_annotations.keys();
    let of_account =
        of_account.map(|key| ("serviceAccountAnnotations", "ServiceAccount", at(&["metadata", "annotations"], key)));
    places.into_iter().map(|(field, place)| (field, "Deployment", place)).chain(of_account).collect()
}

fn keys(map: &Value) -> impl Iterator<Item = &str> {
    map.as_object().into_iter().flatten().map(|(key, _)| key.as_str())
}

impl Setting {
    /// The value that is in effect. `None` if a patch has renamed or deleted the object.
    fn read(&self, resources: &[Resource]) -> Option<Value> {
        let mut objects = resources.iter().map(|resource| &resource.object);
        let object: &Object = objects.find(|object| object.kind() == self.kind && object.name() == self.name)?;
        let container = manager(object).unwrap_or(&Value::Null);
        let mut last_first = items(&container["args"]).iter().map(text).rev();
        Some(match &self.place {
            Place::Object(path) => path.iter().fold(&object.0, |value, step| &value[step]).clone(),
            Place::Amount(section, name) => container["resources"][section][name].clone(),
            Place::Flag(flag) => json!(last_first.find(|argument| flag_of(argument) == flag)),
            Place::Gate(name) => {
                let mut gates =
                    last_first.filter_map(|argument| argument.strip_prefix(GATES)).flat_map(|gates| gates.rsplit(','));
                json!(gates.find(|gate| flag_of(gate) == name))
            }
            Place::Variable(name) => {
                json!(items(&container["env"]).iter().rfind(|variable| variable["name"] == **name))
            }
        })
    }

    /// A patch that only adds to a map or a list overrides nothing. In a reference, any addition can take precedence.
    fn survives(&self, before: &Value, after: &Value) -> bool {
        let is_reference = matches!(&self.place, Place::Object(path) if path == &["spec", "ref"]);
        before == after || (!is_reference && is_part_of(before, after))
    }
}

fn is_part_of(part: &Value, whole: &Value) -> bool {
    match part {
        Value::Object(fields) => fields.iter().all(|(key, value)| is_part_of(value, &whole[key])),
        Value::Array(list) => list.iter().all(|item| items(whole).contains(item)),
        _ => part == whole,
    }
}

/// The settings, and what each was after the last patch.
pub(crate) struct Tracker(Vec<(Setting, Option<Value>)>);

impl Tracker {
    pub fn new(settings: Vec<Setting>, resources: &[Resource]) -> Self {
        Self(
            settings
                .into_iter()
                .map(|setting| (setting.read(resources), setting))
                .map(|(value, setting)| (setting, value))
                .collect(),
        )
    }

    /// The warnings about the patch that has just been applied, one for each field.
    pub fn after_patch(&mut self, patch: &str, resources: &[Resource]) -> Vec<Warning> {
        let mut fields = Vec::new();
        for (setting, last) in &mut self.0 {
            let before = std::mem::replace(last, setting.read(resources));
            let is_overridden =
                before.zip(last.as_ref()).is_some_and(|(before, after)| !setting.survives(&before, after));
            if is_overridden && !fields.contains(&setting.field) {
                fields.push(setting.field.clone());
            }
        }
        let warn = |field: String| {
            let hint = if field == "spec.sync.ref" {
                ". A range goes in spec.sync.semver, and a digest or a commit in ref"
            } else {
                ""
            };
            let message = format!("{patch}: it overrides {field}; keep the setting in one of the two{hint}");
            Warning { kind: WarningKind::PatchOverridesField, message }
        };
        fields.into_iter().map(warn).collect()
    }
}
