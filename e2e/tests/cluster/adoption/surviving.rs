//! What an adoption keeps must outlast the next upgrade, or be counted as lost in its preview.

use flux_operator_e2e::process::output;

use super::installers::write_next_release;
use super::*;

const CONTROLLERS: [&str; 3] = ["source-controller", "kustomize-controller", "helm-controller"];
/// Each flag, the values that it may get, and what a controller does without it.
const FLAGS: [(&str, [&str; 2], &str); 6] = [
    ("--watch-all-namespaces", ["true", "false"], "true"),
    ("--log-level", ["info", "debug"], "info"),
    ("--log-encoding", ["json", "console"], "json"),
    ("--enable-leader-election", ["true", "false"], "false"),
    ("--concurrent", ["4", "9"], ""),
    ("--feature-gates=CacheSecretsAndConfigMaps", ["true", "false"], ""),
];

fn customise(deployment: &mut Object, random: &mut fastrand::Rng) {
    let pod = &mut deployment["spec"]["template"]["spec"];
    let (flag, values, _) = FLAGS[random.usize(..FLAGS.len())];
    let (value, number) = (values[random.usize(..2)], random.u8(1..4));
    let arguments = pod["containers"][0]["args"].as_array_mut().unwrap();
    match random.u8(..12) {
        0..4 => arguments.push(format!("{flag}={value}").into()),
        4 => arguments.insert(0, format!("{flag}={value}").into()),
        5 => arguments.retain(|argument| !text(argument).starts_with(flag)),
        6 => arguments.extend(["a", "b"].map(|manager| format!("--override-manager={manager}").into())),
        7 => {
            let variables = pod["containers"][0]["env"].as_array_mut().unwrap();
            variables.retain(|variable| variable["name"] != "GOMEMLIMIT");
            variables.extend(random.bool().then(|| json!({"name": "GOMEMLIMIT", "value": format!("{number}GiB")})));
        }
        8 => pod["containers"][0]["resources"]["limits"] = json!({"memory": format!("{number}Gi")}),
        9 => pod["priorityClassName"] = json!(random.bool().then_some("system-node-critical")),
        10 => pod["terminationGracePeriodSeconds"] = number.into(),
        _ => pod["tolerations"] = json!([{"key": format!("pool{number}"), "operator": "Exists"}]),
    }
}

/// The settings that are in effect, of all that [`customise`] can change.
fn in_effect(deployment: &Object) -> Value {
    let pod = &deployment["spec"]["template"]["spec"];
    let container = &pod["containers"][0];
    let values = |flag: &str| {
        let given = items(&container["args"]).iter().filter_map(|argument| text(argument).strip_prefix(flag));
        Vec::from_iter(given.map(|rest| rest.strip_prefix('=').unwrap_or("true")))
    };
    json!({
        "flags": FLAGS.map(|(flag, _, default)| (flag, values(flag).pop().unwrap_or(default))),
        "list": BTreeSet::from_iter(values("--override-manager")),
        "variable": items(&container["env"]).iter().find(|variable| variable["name"] == "GOMEMLIMIT").map(|found| &found["value"]),
        "limits": [container["resources"]["limits"]["memory"], container["resources"]["limits"]["cpu"].is_null()],
        "pod": [pod["priorityClassName"], pod["terminationGracePeriodSeconds"], pod["tolerations"]],
    })
}

#[test]
fn random_customisations_of_a_flux_install_are_all_in_the_next_release() {
    let (lab, mut random) = (Lab::with_real_flux(), fastrand::Rng::with_seed(1));
    let stock = export(&lab, &[]);
    stock.iter().for_each(|object| drop(lab.api.try_apply("flux", object).unwrap()));
    write_next_release(&lab);
    for round in 0..8 {
        let mut objects = stock.clone();
        for name in CONTROLLERS {
            let deployment = find(&mut objects, "Deployment", name);
            (0..random.usize(2..9)).for_each(|_| customise(deployment, &mut random));
            lab.api.try_apply("flux", &merged(json!({}), deployment)).unwrap();
        }
        let (instance, _) = adopt_flux(&lab, "");
        let upgraded = merged(instance.0, &json!({"spec": version("2.8.99")})).to_string();
        let mut build = lab.tool(operator::binary());
        let mut next =
            parse(&output(build.args("build instance -f - --distribution-dir storage".split(' ')), &upgraded).unwrap());
        for name in CONTROLLERS {
            let live = lab.api.must_get(&api::deployment(name));
            assert_eq!(
                in_effect(find(&mut next, "Deployment", name)),
                in_effect(&live),
                "round {round}, {name}: {upgraded}"
            );
        }
    }
}

#[test]
fn an_image_that_is_kept_only_until_the_upgrade_and_a_reversed_flag_count_as_lost() {
    let lab = Lab::with_real_flux();
    let mut objects = export(&lab, &[]);
    push(&mut container(&mut objects, "source-controller")["args"], "--watch-all-namespaces=false");
    container(&mut objects, "helm-controller")["image"] = json!("ghcr.io/fluxcd/helm-controller:rc-1234");
    objects.iter().for_each(|object| drop(lab.api.try_apply("flux", object).unwrap()));
    wait_for_pods(&lab);
    let (instance, _operator) = (adopt_flux(&lab, "").0, lab.operator());
    apply_as_previewed(&lab, &instance);
    write_next_release(&lab);
    let upgraded = merged(instance.0, &json!({"spec": version("2.8.99")}));
    let lost =
        |instance| Vec::from_iter(items(&preview(&lab, instance)["lost"]).iter().map(|loss| loss["setting"].clone()));
    assert_eq!(lost(&upgraded), ["its image tag rc-1234"]);

    // The first release wrote such a patch into the spec.
    let reversed =
        merged(upgraded.clone(), &json!({"spec": adding_argument("source-controller", "--watch-all-namespaces=true")}));
    assert_eq!(lost(&reversed), ["--watch-all-namespaces", "its image tag rc-1234"]);
    apply_as_previewed(&lab, &upgraded);
    assert!(!lab.arguments("source-controller").contains("--watch-all-namespaces=true"));
}
