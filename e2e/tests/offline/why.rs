//! `why -f`, with the dumps that the tests with real controllers have recorded.

use std::collections::BTreeSet;

use super::*;

fn why(desk: &Desk, question: &str, dump: &str) -> (Option<i32>, String, String) {
    process::streams(operator::cli(desk.0.path()).args(["why", "-f", "-"]).args(question.split_whitespace()), dump)
}

fn incident(name: &str) -> String {
    std::fs::read_to_string(repository("e2e/tests/offline/incidents").join(name)).unwrap()
}

#[test]
fn each_recorded_incident_gives_its_cause() {
    let (desk, mut numbers) = (Desk::new(), BTreeSet::new());
    for file in std::fs::read_dir(repository("e2e/tests/offline/incidents")).unwrap() {
        let name = file.unwrap().file_name().into_string().unwrap();
        let dump = incident(&name);
        let head = |title| dump.lines().find_map(|line| line.strip_prefix(title)).unwrap();
        let (code, printed, errors) = why(&desk, &format!("{} -o json", head("# Question: ")), &dump);
        assert_eq!((code, &*errors), (Some(1), ""), "{name}: {printed}");
        let report: Value = serde_json::from_str(&printed).unwrap();
        let line = |finding: &Value| {
            let cause = ["kind", "namespace", "name"].map(|field| text(&finding["cause"][field])).join("/");
            format!("{cause} {}", text(&finding["reason"]))
        };
        assert_eq!(Vec::from_iter(items(&report["findings"]).iter().map(line)), [head("# Answer: ")], "{name}");
        numbers.insert(name[1..3].parse::<u8>().unwrap());
    }
    assert_eq!(numbers, BTreeSet::from_iter(1..=23));
}

#[test]
fn a_dump_may_be_in_any_form_that_kubectl_prints() {
    let (desk, dump) = (Desk::new(), incident("d02-wrong-path.yaml"));
    let expected = why(&desk, "", &dump);
    assert_mentions(&expected.1, &["✗ Kustomization/d02/infra: PathNotFound", "└─ Kustomization/d02/apps"]);
    let objects = yaml::parse_objects(&dump, Dialect::Kubectl).unwrap();
    let list = |objects: &[Object]| json!({"apiVersion": "v1", "items": objects, "kind": "List"});
    let (one, other) = objects.split_at(2);
    for form in [
        format!("{:#}", list(&objects)),
        format!("{:#}\n{:#}\n", list(one), list(other)),
        yaml::print(&list(&objects)).unwrap(),
        yaml::print(&list(one)).unwrap() + &yaml::print(&list(other)).unwrap(),
        format!("\u{feff}{}", dump.replace('\n', "\r\n")),
    ] {
        assert_eq!(why(&desk, "", &form), expected, "{form:.200}");
    }
    assert_eq!(why(&desk, "gitrepo/fleet", &dump).0, Some(0));
    assert_mentions(&why(&desk, "Kustomization/d02/apps", &dump).1, &["PathNotFound", "GitRepository/d02/fleet at"]);
}

#[test]
fn a_bad_dump_is_refused() {
    let (desk, good) = (Desk::new(), incident("d02-wrong-path.yaml"));
    for (question, dump, words) in [
        ("", "", "kubectl get -o yaml"),
        ("", "NAME   AGE   READY\napps   1d    False\n", "kubectl get -o yaml"),
        ("", "{apiVersion: v1, kind: List, items: []}", "kubectl get -o yaml"),
        ("", r#"{"apiVersion": "v1", "items": [{"kind": "#, "standard input"),
        ("", "{apiVersion: v1, kind: ConfigMap, metadata: {name: one}}", "no object of Flux"),
        ("ks/none", &good, "does not hold ks/none"),
    ] {
        let (code, printed, errors) = why(&desk, question, dump);
        assert_eq!((code, &*printed), (Some(2), ""), "{dump:.100}");
        assert_mentions(&errors, &[words]);
    }
    let odd =
        json!({"spec": {"dependsOn": [1, null], "sourceRef": []}, "status": {"conditions": "none", "history": 1}});
    let (code, _, errors) = why(&desk, "", &merged(mini::flux_object("Kustomization", "a", "b"), &odd).to_string());
    assert!(matches!(code, Some(0 | 1)), "{errors}");
}
