//! Running the operator with the roles of the chart's `rbac.scope: minimal`, and no other.
//!
//! With `E2E_RBAC=minimal`, every [`Lab::operator`] runs so, and a test fails if RBAC has refused it anything.

use flux_operator_manifest::yaml::{self, Dialect};

use crate::process::output;
use crate::{Lab, NAMESPACE, Object, SET_IMAGE, Value, json, merged, repository};

pub fn is_everywhere() -> bool {
    std::env::var("E2E_RBAC").is_ok_and(|scope| scope == "minimal")
}

/// The chart's minimal roles and their bindings, with these values under `rbac`.
pub fn roles(home: &std::path::Path, rbac: &Value) -> Vec<Object> {
    let values = json!({"rbac": merged(json!({"scope": "minimal"}), rbac)});
    let mut helm = crate::process::command("helm", home);
    helm.args(["template", "flux-operator", "-n", NAMESPACE, SET_IMAGE, "-f", "-"])
        .arg(repository("charts/flux-operator"));
    let objects = yaml::parse_objects(&output(&mut helm, &format!("{values}\n")).unwrap(), Dialect::Kubectl).unwrap();
    objects.into_iter().filter(|object| object.name().starts_with("flux-operator-minimal")).collect()
}

/// Applies roles and bindings, with the user `operator` in place of the chart's account.
pub fn grant(lab: &Lab, objects: &[Object]) {
    for mut object in objects.iter().cloned() {
        if object.kind().ends_with("Binding") {
            object["subjects"] = json!([{"kind": "User", "name": "operator"}]);
        }
        lab.api.apply(&object);
    }
    // RBAC answers from a cache.
    let questions = ["list fluxinstances -A", "create events"]
        .map(|asked| format!("auth can-i --as operator -n {NAMESPACE} {asked}"));
    crate::until("the roles to take effect", || {
        questions.iter().all(|question| output(lab.tool("kubectl").args(question.split(' ')), "").is_ok())
    });
}
