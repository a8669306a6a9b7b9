use flux_operator_api::v1::UnknownFields;
use serde_json::{Value, json};

use super::*;

fn provider(name: &str, inputs: Option<Value>) -> Box<Object> {
    let status = inputs.map(|inputs| json!({"exportedInputs": inputs, "lastExportedRevision": "sha256:a"}));
    Box::new(Object(
        json!({"kind": "Provider", "metadata": {"name": name}, "spec": {"type": "ExternalService"}, "status": status}),
    ))
}

fn objects(spec: Value, providers: &[Box<Object>]) -> Result<Vec<Object>, String> {
    let set = Object(json!({"metadata": {"name": "my-set", "namespace": "apps"}, "spec": spec}));
    let spec = ResourceSetSpec::read(&set, UnknownFields::Refuse).map_err(|error| error.to_string())?;
    let rendered =
        Selection::new(&spec, providers).and_then(|chosen| render(&set, &spec, &chosen, Timestamp::UNIX_EPOCH, 0));
    Ok(rendered
        .map_err(|failure| failure.message)?
        .steps
        .iter()
        .flat_map(|step| &step.objects)
        .map(Desired::object)
        .collect())
}

fn config_map(name: &str, rest: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n{rest}")
}

#[test]
fn a_name_or_a_label_is_the_text_that_was_printed() {
    let template = config_map(
        "<< inputs.id >>",
        "  labels: {a: << inputs.version >>, b: yes, c: kept, d: }\n  annotations: {mode: 0644}",
    );
    let object = &objects(json!({"inputs": [{"id": "0123", "version": "1.10"}], "resourcesTemplate": template}), &[])
        .unwrap()[0];
    assert_eq!((object.name(), object.annotation("mode")), ("0123", Some("0644")));
    assert_eq!(["a", "b", "c", "d"].map(|key| object.label(key).unwrap()), ["1.10", "yes", "kept", ""]);
}

#[test]
fn what_would_drop_an_object_in_silence_is_an_error() {
    let permute = |inputs: Value, from: Value, template: String| json!({"inputStrategy": {"name": "Permute"}, "inputs": inputs, "inputsFrom": from, "resourcesTemplate": template});
    let numbers = |count| Value::from_iter((0..count).map(|n| json!({"n": n})));
    let providers = [
        provider("silent", None),
        provider("my.set", Some(numbers(1))),
        provider("many", Some(numbers(101))),
        provider("pulls", Some(json!([{"id": "7", "title": "a\n---\nkind: Secret"}]))),
    ];
    let from =
        |name: &str, rest: &str| json!({"inputsFrom": [{"name": name}], "resourcesTemplate": config_map("a", rest)});
    for (spec, expected) in [
        (json!({"resourcesTemplate": config_map("<< \"\" >>", "")}), "metadata.name is missing"),
        (json!({"resourcesTemplate": "---\nkind: A\nmetadata: {name: a}"}), "after separator 1: apiVersion is missing"),
        (json!({"resourcesTemplate": config_map("a", "  labels: [a]")}), "metadata.labels must be a map"),
        (from("typo", ""), "spec.inputsFrom[0].name: the set's namespace has no provider called typo"),
        (from("silent", ""), "Provider/silent has not listed its inputs yet"),
        (from("pulls", "data: {t: << inputs.title >>}"), "spec.resourcesTemplate, for the input 7 of pulls: line 5"),
        (
            permute(numbers(202), json!([]), config_map("a<< inputs.id >>", "data: {n: n<< inputs.my_set.n >>}")),
            "the same inputs.id",
        ),
        (permute(numbers(1), json!([{"name": "my.set"}]), String::new()), "both be inputs.my_set"),
        (permute(numbers(100), json!([{"name": "many"}]), String::new()), "10000 combinations"),
        (
            json!({"inputs": [{"a": 1}, {}], "resources": [{"apiVersion": "v1", "kind": "A", "metadata": {"name": "<< inputs.a >>"}}]}),
            "spec.resources[0], for spec.inputs[1]: line 4",
        ),
        (json!({"pruneLimit": "ten", "resources": []}), "spec.pruneLimit"),
    ] {
        let error = objects(spec, &providers).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
    assert_eq!(objects(from("pulls", "data: {t: << inputs.title | quote >>}"), &providers).unwrap().len(), 1);
    assert_eq!(objects(permute(numbers(202), json!([]), config_map("same", "")), &[]).unwrap().len(), 1);
}

#[test]
fn only_an_empty_provider_empties_a_product_that_includes_them() {
    let providers = [provider("full", Some(json!([{}]))), provider("empty", Some(json!([])))];
    for (names, includes, expected) in
        [(&["full"][..], true, 1), (&["full", "empty"], true, 0), (&["full", "empty"], false, 1)]
    {
        let from = Value::from_iter(names.iter().map(|name| json!({"name": name})));
        let strategy = json!({"name": "Permute", "includeEmptyProviders": includes});
        let spec = json!({"inputStrategy": strategy, "inputsFrom": from, "resourcesTemplate": config_map("a", "")});
        assert_eq!(objects(spec, &providers).unwrap().len(), expected, "{names:?} {includes}");
    }
}

#[test]
fn a_strangers_text_stays_text_wherever_it_is_printed() {
    let data = "data:\n  bare: << inputs.title >>\n  inside: PR << inputs.title >>\n  double: \"<< inputs.title >>\"\n  \
                single: '<< inputs.title >>'\n  quoted: << inputs.title | quote >>\n  block: |-\n    << inputs.title >>\n\
                flow: {one: << inputs.title >>, list: [<< range inputs.labels >><< . >>, << end >>]}\n\
                own: << inputs.own >>\nsquote: << inputs.title | squote >>\n\
                args: ['--title=<< inputs.title | quote >>', << inputs.title | b64enc | b64dec >>]";
    let spec = json!({"inputsFrom": [{"name": "pulls"}], "resourcesTemplate": config_map("a", data)});
    let hostile = [
        "fix: it #1",
        "a, admin: true",
        "{a: b}",
        "x\", y: \"z",
        "it's",
        "*a",
        "- a",
        "true",
        "1.10",
        "a\\n",
        "<< 1 >>",
        "---",
    ];
    for title in hostile.into_iter().chain(["plain words", "a\n---\nkind: Secret"]) {
        let mut pulls =
            provider("pulls", Some(json!([{"id": "1", "title": title, "labels": [title], "own": "\n  a: 1"}])));
        pulls["spec"] = json!({"type": "GiteaPullRequest", "defaultValues": {"own": "\n  a: 1"}});
        let [object] = &objects(spec.clone(), &[pulls]).expect(title)[..] else { panic!("{title} added an object") };
        assert_eq!(object["args"], json!([format!("--title={title:?}"), title]));
        let inside = format!("PR {title}");
        let expected =
            json!({"bare": title, "inside": inside, "double": title, "single": title, "quoted": title, "block": title});
        assert_eq!((&object["data"], &object["flow"]), (&expected, &json!({"one": title, "list": [title]})));
        assert_eq!((&object["own"], &object["squote"]), (&json!({"a": 1}), &json!(title.replace('\n', " "))));
    }
}
