//! Seeded patches and targets: mostly near what the objects hold, and sometimes wrong.

use fastrand::Rng;
use flux_operator_manifest::Object;
use serde_json::{Value, json};

/// As they are spelled in YAML, where the two dialects and the quotes matter.
const SCALARS: &[&str] = &[
    "word", "other", "7", "0644", "true", "false", "yes", "'no'", "\"12\"", "1.10", "''", "'a: b'", "null", "null",
    "500m",
];
const NEW_KEYS: &[&str] = &["extra", "hostNetwork", "example.com/a"];
/// Lists that merge, and that the objects do not have yet.
const NEW_LISTS: &[(&str, &str)] = &[
    ("initContainers", "[{name: init, env: [{name: A, value: null}, {name: A, value: b}]}]"),
    ("imagePullSecrets", "[{name: a}, {name: b}]"),
    ("imagePullSecrets", "[{name: c}, {name: a, $patch: delete}]"),
    ("hostAliases", "[{ip: 192.0.2.1, hostnames: [a]}]"),
    ("volumeDevices", "[{devicePath: /dev/a, name: a}]"),
];
const MERGE_KEYS: &[&str] = &["containerPort", "port", "mountPath", "topologyKey", "name"];

pub struct Generator<'a> {
    pub random: Rng,
    pub objects: &'a [Object],
}

impl Generator<'_> {
    /// One entry of a kustomization's `patches`.
    pub fn patch(&mut self) -> Value {
        let deployment = self.objects.iter().find(|object| object.kind() == "Deployment").unwrap();
        let object = if self.chance(50) { deployment } else { &self.objects[self.random.usize(..self.objects.len())] };
        if self.chance(40) {
            let target = (!self.chance(3)).then(|| self.target(object));
            return json!({"patch": self.operations(object), "target": target});
        }
        let target = (!self.chance(20)).then(|| self.target(object));
        let mut patch = self.merge_document(object);
        if self.chance(4) {
            patch += &format!("\n---\n{}", self.merge_document(&self.objects[1]));
        }
        json!({"patch": patch, "target": target})
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn target(&mut self, object: &Object) -> Value {
        let mut target = json!({});
        if self.chance(90) {
            target["kind"] =
                self.pick(&[object.kind(), object.kind(), object.kind(), "Service.*", "(?i)deployment|Widget"]).into();
        }
        for (field, choices) in [
            ("name", &[object.name(), "alpha-one", "alph", "a.*|root", r"\w+", "(alpha"][..]),
            ("namespace", &["home", "away", "default", "h.*", "_non_namespaceable_"]),
            ("group", &[object.group(), "apps", "rbac.*"]),
            ("version", &["v1", "v2"]),
            (
                "labelSelector",
                &["app", "!app", "app=alpha,tier!=x", "tier in (core, x)", "app notin (alpha)", "rank>2", "a in b"],
            ),
            ("annotationSelector", &["role==main", "!role", "role=", "role main"]),
        ] {
            if self.chance(7) {
                target[field] = self.pick(choices).into();
            }
        }
        target
    }

    fn merge_document(&mut self, object: &Object) -> String {
        let name = if self.chance(90) { object.name() } else { self.pick(&["alpha-one", "other"]) };
        let mut metadata = vec![format!("name: {name}")];
        if self.chance(if object.namespace().is_empty() { 10 } else { 90 }) {
            metadata.push(format!(
                "namespace: {}",
                if object.namespace().is_empty() { "home" } else { object.namespace() }
            ));
        }
        for section in ["labels", "annotations"] {
            if self.chance(20) {
                // Kustomize cannot print a label that is not a string.
                let value = if section == "labels" { self.pick(&["word", "'1'", "null"]) } else { self.pick(SCALARS) };
                metadata.push(format!("{section}: {{{}: {value}}}", self.pick(&["app", "role", "new"])));
            }
        }
        if self.chance(10) {
            metadata.push(format!(
                "finalizers: {}",
                self.pick(&["[example.com/two]", "[b, example.com/one, b]", "[]", "null"])
            ));
        }
        let mut lines =
            vec![format!("apiVersion: {}", object.api_version()), format!("metadata: {{{}}}", metadata.join(", "))];
        if !self.chance(2) {
            lines.push(format!("kind: {}", object.kind()));
        }
        if self.chance(3) {
            lines.push(format!("$patch: {}", self.pick(&["delete", "delete", "merge", "bogus"])));
        }
        for section in ["spec", "rules"] {
            if let Some(value) = object.get(section) {
                lines.push(format!("{section}: {}", self.change(value)));
            }
        }
        lines.join("\n")
    }

    /// A patch for `value`, in flow style.
    fn change(&mut self, value: &Value) -> String {
        match value {
            _ if self.chance(1) => self.pick(&["null", "null", "{}", "[]", "word"]).into(),
            Value::Object(_) => format!("{{{}}}", self.change_fields(value, &[]).join(", ")),
            Value::Array(items) => {
                let mut changed: Vec<String> = Vec::new();
                for _ in 0..self.random.usize(1..3) {
                    let item = &items[self.random.usize(..items.len())];
                    changed.push(self.change_item(item));
                }
                if items[0].is_object() && self.chance(8) {
                    changed.push(format!("{{$patch: {}}}", self.pick(&["replace", "replace", "delete", "merge"])));
                }
                format!("[{}]", changed.join(", "))
            }
            _ => self.pick(SCALARS).into(),
        }
    }

    fn change_fields(&mut self, map: &Value, fixed: &[&str]) -> Vec<String> {
        let mut fields = Vec::new();
        for (key, child) in map.as_object().unwrap().iter().filter(|(key, _)| !fixed.contains(&key.as_str())) {
            let is_deep = matches!(key.as_str(), "template" | "spec" | "containers");
            // Kustomize follows these names after the patches, and needs them to be strings.
            if key != "serviceAccountName" && self.chance(if is_deep { 85 } else { 25 }) {
                fields.push(format!("{key}: {}", self.change(child)));
            }
        }
        if self.chance(15) {
            let value = if self.chance(70) {
                self.pick(SCALARS)
            } else {
                self.pick(&["{a: null, b: {c: 1}}", "[{a: null}]", "{$patch: delete}"])
            };
            fields.push(format!("{}: {value}", self.pick(NEW_KEYS)));
        }
        if self.chance(8) {
            let (key, list) = self.pick(NEW_LISTS);
            fields.push(format!("{key}: {list}"));
        }
        if self.chance(5) {
            fields.push(format!("$patch: {}", self.pick(&["replace", "delete", "merge"])));
        }
        fields
    }

    fn change_item(&mut self, item: &Value) -> String {
        let Some(key) = MERGE_KEYS.iter().find(|key| item.get(key).is_some()) else { return self.change(item) };
        let identity = match &item[key] {
            own if self.chance(70) => own.to_string().replace('"', ""),
            Value::Number(_) => self.pick(&["53", "6060"]).into(),
            _ => self.pick(&["new", "newer"]).into(),
        };
        let mut fields = self.change_fields(item, &[key, "protocol", "whenUnsatisfiable"]);
        fields.push(format!("{key}: {identity}"));
        for (second, values) in
            [("protocol", ["TCP", "UDP"]), ("whenUnsatisfiable", ["ScheduleAnyway", "DoNotSchedule"])]
        {
            if item.get(second).is_some() && self.chance(75) {
                fields.push(format!("{second}: {}", self.pick(&values)));
            }
        }
        format!("{{{}}}", fields.join(", "))
    }

    fn operations(&mut self, object: &Object) -> String {
        let operations = (0..self.random.usize(1..3)).map(|_| {
            if self.chance(6) {
                return format!(
                    "- {{op: replace, path: /metadata/name, value: {}}}",
                    self.pick(&["renamed", "alpha-one"])
                );
            }
            if self.chance(10) {
                return format!(
                    "- op: add\n  path: /metadata/annotations/a~1b\n  value: {}",
                    self.pick(&["yes", "7", "|\n    two\n    lines\n", ">\n    folded\n"])
                );
            }
            let op = self.pick(&[
                "add", "add", "add", "replace", "replace", "replace", "remove", "remove", "copy", "move", "test",
                "append",
            ]);
            let (path, found) = self.pointer(object);
            let operand = match op {
                "copy" | "move" => format!("from: '{}'", self.pointer(object).0),
                "test" if self.chance(80) => format!("value: {found}"),
                _ if found.is_object() || found.is_array() => format!("value: {found}"),
                _ => format!("value: {}", self.pick(SCALARS)),
            };
            format!("- {{op: {op}, path: '{path}', {operand}}}")
        });
        operations.collect::<Vec<_>>().join("\n")
    }

    /// A pointer below the object's content, and what is there.
    fn pointer(&mut self, object: &Object) -> (String, Value) {
        let Some(section) = ["spec", "rules"].into_iter().find(|section| object.get(section).is_some()) else {
            return (self.pick(&["/extra", "/extra/deep"]).into(), Value::Null);
        };
        let (mut path, mut value) = (format!("/{section}"), &object[section]);
        loop {
            let (step, child) = match value {
                Value::Object(_) if self.chance(15) => {
                    (self.pick(&["extra", "extra", "extra/deep"]).to_owned(), &Value::Null)
                }
                Value::Object(map) if !map.is_empty() => {
                    let keys: Vec<&String> = map.keys().filter(|key| *key != "serviceAccountName").collect();
                    let key = if self.chance(60) {
                        keys.iter().find(|key| ["template", "spec", "containers"].contains(&key.as_str()))
                    } else {
                        None
                    };
                    let key = key.copied().unwrap_or_else(|| self.pick(&keys));
                    (key.clone(), &map[key])
                }
                Value::Array(items) if self.chance(30) => {
                    (self.pick(&["-", "-", "-1", "-3", "2", "9", "x"]).to_owned(), &items[0])
                }
                Value::Array(items) => {
                    let index = self.random.usize(..items.len());
                    (index.to_string(), &items[index])
                }
                _ => return (path, value.clone()),
            };
            (path, value) = (format!("{path}/{step}"), child);
            if self.chance(20) {
                return (path, value.clone());
            }
        }
    }
}
