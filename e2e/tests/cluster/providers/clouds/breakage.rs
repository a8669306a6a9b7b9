//! A short list is a delete, so no broken request may shorten one.

use std::collections::BTreeMap;
use std::time::Duration;

use flux_operator_e2e::api::Api;

use super::*;

/// A registry's client tries again after these, which takes seconds, so each gets a provider of its own there.
const SLOW: [Fault; 2] = [Fault::Status(500), Fault::Cut];
const QUICK: [Fault; 6] =
    [Fault::Status(404), Fault::Short, Fault::Page(200), Fault::EmptyObject, Fault::Echo, Fault::Redirect];

#[test]
fn no_broken_request_to_a_cloud_shrinks_the_inputs() {
    let (lab, clouds) = start();
    let operator = Guarded::start(&lab, &clouds, &[], &[]);
    // No token is used twice, so each listing has all of its exchanges.
    clouds.set_lifetime(55);
    let (mut cases, of_aws) = (Vec::new(), [&SLOW[..], &QUICK].concat());
    let of_azure = [&of_aws[..], &[Fault::Page(203)]].concat();
    let of_registries = [&QUICK[..], &[Fault::ForeignRealm]].concat();
    for item in ["Branch", "Tag", "PullRequest"] {
        cases.push((format!("AzureDevOps{item}"), DEVOPS.to_owned(), &of_azure[..]));
        cases.push((format!("AWSCodeCommit{item}"), CODECOMMIT.to_owned(), &of_aws[..]));
    }
    // The host tells whose a request with no credentials is.
    for (index, faults) in [&SLOW[..1], &SLOW[1..], &of_registries].into_iter().enumerate() {
        cases.push(("ECRArtifactTag".into(), ECR.replace("9012", &format!("900{index}")), faults));
        cases.push(("ACRArtifactTag".into(), ACR.replace("//shop", &format!("//shop{index}")), faults));
        cases.push(("GARArtifactTag".into(), GAR.replace("west1", &format!("west{index}")), faults));
    }

    let mut providers = Vec::new();
    for (index, (kind, url, faults)) in cases.iter().enumerate() {
        let name = format!("reader-{index}");
        account(&lab, "shop", &name, role(&name));
        let provider = provider(&lab, "shop", &spec(kind, url, as_account(&name)));
        assert_mentions(&provider.says(&[]), &[READY]);
        // The manifest of the middle tag stands for all three.
        let is_kept = |seen: &Seen| !seen.step.contains("/manifests/") || seen.step.ends_with(TAGS[1]);
        let steps = listed(&clouds, &provider).into_iter().filter(is_kept).map(|seen| (seen.step.clone(), seen));
        let mut steps: Vec<_> = steps.collect::<BTreeMap<_, _>>().into_values().collect();
        assert!(!sign_ins(&steps).is_empty() && provider.inputs().len() == 3, "{kind}: {steps:#?}");
        // A forge's three types sign in alike.
        if !kind.ends_with("Branch") && !kind.ends_with("ArtifactTag") {
            steps.retain(|seen| !seen.step.starts_with("sign-in"));
        }
        providers.push((provider, steps, *faults));
    }
    // With no account, a metadata service signs the pod in. IMDS answers in plain text, of which any will do.
    for (kind, url, faults) in [
        ("AWSCodeCommitBranch", CODECOMMIT, &[Fault::Status(500), Fault::Status(404), Fault::Cut][..]),
        ("AzureDevOpsBranch", DEVOPS, &of_azure),
        ("GARArtifactTag", "oci://gcr.io/shop/charts/app", &of_aws),
    ] {
        let provider = provider(&lab, "shop", &spec(kind, url, json!({})));
        assert_mentions(&provider.says(&[]), &[READY]);
        let steps: Vec<_> = sign_ins(&listed(&clouds, &provider)).into_iter().cloned().collect();
        assert!(!steps.is_empty(), "{kind}");
        providers.push((provider, steps, faults));
    }
    let wrongs: Vec<String> = std::thread::scope(|scope| {
        let threads = providers.iter().map(|(provider, steps, faults)| {
            let (api, clouds, path) = (&lab.api, &clouds, &provider.path);
            scope.spawn(move || break_each(api, clouds, path, steps, faults))
        });
        threads.collect::<Vec<_>>().into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert!(wrongs.is_empty(), "{}", wrongs.join("\n"));

    clouds.edit("app", |app| *app = Repository::default());
    for tag in TAGS {
        let url = format!("http://{}/v2/shop/charts/app/manifests/{tag}", clouds.registry().direct);
        http::client().delete(url).send().unwrap().error_for_status().unwrap();
    }
    for (provider, ..) in &providers {
        listed(&clouds, provider);
        assert_eq!(provider.values("id"), [""; 0], "{}", provider.path);
    }
    clouds.edit("app", |app| app.has_no_ref_line = true);
    for (provider, ..) in providers.iter().filter(|(provider, ..)| provider.path.contains("codecommit")) {
        listed(&clouds, provider);
    }
    operator.finish();
}

/// Gives what went wrong.
fn break_each(api: &Api, clouds: &Clouds, path: &str, steps: &[Seen], faults: &[Fault]) -> Vec<String> {
    let (mut before, mut wrongs) = (api.must_get(path)["status"]["exportedInputs"].clone(), Vec::new());
    for (step, fault) in steps.iter().flat_map(|step| faults.iter().map(move |fault| (step, *fault))) {
        let (case, since) = (format!("{fault:?} for {}", step.step), Instant::now());
        let is_slow = SLOW.contains(&fault) && path.contains("artifacttag");
        clouds.spoil(step, fault);
        api.patch("annotator", path, &json!({"metadata": {"annotations": {"reconcile.fluxcd.io/requestedAt": case}}}));
        let after = eventually(&format!("{path} to handle {case}"), || {
            // So many threads would keep the API server busy.
            std::thread::sleep(Duration::from_millis(if is_slow { 400 } else { 50 }));
            let provider = api.must_get(path);
            let is_handled = provider["status"]["lastHandledReconcileAt"] == *case;
            (is_handled && !provider.has_condition("Ready", "Unknown")).then_some(provider)
        });
        clouds.mend(step);
        if is_slow {
            // It recovers by itself. Until then, a retry would run into the next fault and delay the next case.
            api.wait_for(path, |provider| provider.has_condition("Ready", "True"));
        }
        let ready = after.condition("Ready").unwrap();
        let has_struck = |seen: &Seen| seen.who == step.who && seen.step == step.step && seen.fault == Some(fault);
        let wrong = match &after["status"]["exportedInputs"] {
            inputs if *inputs != before => format!("the inputs became {inputs}"),
            _ if has_secret(text(&ready["message"])) => "a secret shows".into(),
            _ if !clouds.seen(since).iter().any(has_struck) => "the request was not made".into(),
            // A client can do without a challenge, and without its body.
            _ if ready["reason"] != "ReconciliationFailed" && step.step != "challenge" => "it did not fail".into(),
            _ => continue,
        };
        wrongs.push(format!("{}, {case}: {wrong}: {}", after.name(), ready["message"]));
        before = after["status"]["exportedInputs"].clone();
    }
    wrongs
}
