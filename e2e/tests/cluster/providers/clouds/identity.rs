//! Whose identity a provider lists with, and where its tokens may go.

use super::*;

#[test]
fn a_provider_signs_in_to_a_cloud_as_its_account() {
    let (lab, clouds) = start();
    lab.namespace("bank");
    let operator = Guarded::start(&lab, &clouds, &[], &[]);
    for part in [missing_annotations, named_accounts, google_without_impersonation, other_hosts] {
        part(&lab, &clouds);
        delete_providers(&lab);
    }
    operator.finish();

    account(&lab, NAMESPACE, "usual", json!({}));
    let operator = Guarded::start(&lab, &clouds, &["--default-workload-identity-service-account=usual"], &[]);
    default_account(&lab, &clouds);
    operator.finish();

    let operator = Guarded::start(&lab, &clouds, &["--default-service-account=usual"], &[]);
    lockdown(&lab, &clouds);
    operator.finish();
}

/// The provider must list as this account, with a role of this name.
#[track_caller]
fn assert_lists_as(clouds: &Clouds, provider: &Provider, who: &str, role: &str) {
    let page = first_page(clouds, provider);
    assert!(page.who == who && page.role.split(['/', '@']).next() == Some(role), "{}: {page:?}", provider.path);
}

/// The provider must be refused in these words, before any cloud gives it anything.
#[track_caller]
fn assert_refused(lab: &Lab, clouds: &Clouds, spec: &Value, words: &[&str]) {
    let since = Instant::now();
    let provider = provider(lab, "shop", spec);
    assert_mentions(&format!("{}: {}", provider.path, provider.says(&[])), words);
    assert_eq!(provider.values("id"), [""; 0]);
    delete_providers(lab);
    let seen = clouds.seen(since);
    assert!(seen.iter().all(|seen| seen.step == "metadata"), "{spec}: {seen:#?}");
}

/// The metadata services would give the pod's identity, which must not stand in.
fn missing_annotations(lab: &Lab, clouds: &Clouds) {
    for (kind, url, annotation) in [
        ("AWSCodeCommitBranch", CODECOMMIT, "eks.amazonaws.com/role-arn"),
        ("ECRArtifactTag", ECR, "eks.amazonaws.com/role-arn"),
        ("AzureDevOpsBranch", DEVOPS, "azure.workload.identity/client-id"),
        ("ACRArtifactTag", ACR, "azure.workload.identity/tenant-id"),
        ("GARArtifactTag", GAR, "gcp.auth.fluxcd.io/workload-identity-provider"),
    ] {
        account(lab, "shop", "partial", merged(role("partial"), &json!({annotation: null})));
        assert_refused(lab, clouds, &spec(kind, url, as_account("partial")), &["False", annotation, "partial"]);
        assert_refused(lab, clouds, &spec(kind, url, as_account("absent")), &[FAILED, "absent"]);
    }
}

fn named_accounts(lab: &Lab, clouds: &Clouds) {
    let long = "a-reader-whose-name-is-too-long-for-the-name-of-a-session";
    account(lab, "shop", long, role("long"));
    // It differs from the one in `shop` only in its namespace.
    account(lab, "bank", "reader", role("first"));
    for (kind, url) in SERVICES {
        let reader = spec(kind, url, as_account("reader"));
        account(lab, "shop", "reader", role("first"));
        let first = provider(lab, "shop", &reader);
        assert_lists_as(clouds, &first, "shop/reader", "first");
        assert_lists_as(clouds, &provider(lab, "bank", &reader), "bank/reader", "first");
        if url.contains("amazonaws") {
            assert_eq!(first_page(clouds, &first).role, "first/reader.shop.eu-west-1.fluxcd.io");
            assert_lists_as(
                clouds,
                &provider(lab, "shop", &spec(kind, url, as_account(long))),
                &format!("shop/{long}"),
                "long",
            );
        }

        let since = Instant::now();
        listed(clouds, &first);
        listed(clouds, &provider(lab, "shop", &reader));
        assert!(sign_ins(&clouds.seen(since)).is_empty(), "{kind} keeps no token: {:#?}", clouds.seen(since));

        let ignored = json!({"credential.auth.fluxcd.io/audience": "registry"});
        assert!(!first.says(&[READY]).contains("credential.auth.fluxcd.io"));
        account(lab, "shop", "reader", merged(role("second"), &ignored));
        assert_lists_as(clouds, &first, "shop/reader", "second");
        first.says(&[READY, "credential.auth.fluxcd.io"]);

        lab.api.delete("/api/v1/namespaces/shop/serviceaccounts/reader");
        assert_mentions(&first.reconcile(), &[FAILED, "reader"]);
        assert_eq!(first.inputs().len(), 3);
        delete_providers(lab);
    }
    let at_sts = |seen: &&Seen| seen.host.starts_with("sts.") && seen.host.contains("amazonaws");
    account(lab, "shop", "regional", role("regional"));
    for (url, host) in [(ECR, "sts.eu-west-1"), ("oci://public.ecr.aws/shop/charts/app", "sts.us-east-1")] {
        let since = Instant::now();
        provider(lab, "shop", &spec("ECRArtifactTag", url, as_account("regional"))).says(&[READY]);
        assert_eq!(clouds.seen(since).iter().find(at_sts).unwrap().host, format!("{host}.amazonaws.com"));
    }
}

/// The stand-in names a role after the way in.
fn google_without_impersonation(lab: &Lab, clouds: &Clouds) {
    clouds.set_on_gke(true);
    for (name, annotations, role) in [
        ("pooled", json!({"gcp.auth.fluxcd.io/workload-identity-provider": POOL_PROVIDER}), "pool"),
        ("plain", json!({}), "GKE"),
        ("bound", json!({"iam.gke.io/gcp-service-account": "bound@shop.iam.gserviceaccount.com"}), "bound"),
    ] {
        account(lab, "shop", name, annotations);
        let provider = provider(lab, "shop", &spec("GARArtifactTag", GAR, as_account(name)));
        assert_lists_as(clouds, &provider, &format!("shop/{name}"), role);
    }
}

fn other_hosts(lab: &Lab, clouds: &Clouds) {
    account(lab, "shop", "trusting", role("trusting"));
    for (kind, url) in [
        ("ECRArtifactTag", "oci://123456789012.dkr.ecr.eu-west-1.amazonaws.com.other.test/app"),
        ("ECRArtifactTag", "oci://public.ecr.aws.other.test/app"),
        ("ECRArtifactTag", "oci://other.test/123456789012.dkr.ecr.eu-west-1.amazonaws.com/app"),
        ("ECRArtifactTag", ACR),
        ("ACRArtifactTag", "oci://shop.azurecr.io.other.test/app"),
        ("ACRArtifactTag", GAR),
        ("GARArtifactTag", "oci://europe-west1-docker.pkg.dev.other.test/app"),
        ("GARArtifactTag", "oci://other.test/eu.gcr.io/app"),
        ("GARArtifactTag", ECR),
        ("AWSCodeCommitBranch", "https://git-codecommit.eu-west-1.amazonaws.com.other.test/v1/repos/app"),
        ("AWSCodeCommitPullRequest", "https://git-codecommit.eu-west-1.amazonaws.com@other.test/v1/repos/app"),
        ("AzureDevOpsBranch", "https://dev.azure.com.other.test/acme/shop/_git/app"),
        ("AzureDevOpsTag", "https://dev.azure.com@other.test/acme/shop/_git/app"),
        ("AzureDevOpsPullRequest", "https://tfs.corp.test/tfs/Main/Web%20Shop/_git/app"),
    ] {
        for credentials in [as_account("trusting"), json!({})] {
            assert_refused(lab, clouds, &spec(kind, url, credentials), &["False InvalidSpec", "spec.url"]);
        }
    }
}

fn default_account(lab: &Lab, clouds: &Clouds) {
    for (kind, url) in SERVICES {
        assert_refused(lab, clouds, &spec(kind, url, json!({})), &[FAILED, "usual"]);
    }
    account(lab, "shop", "usual", role("usual"));
    for (kind, url) in SERVICES {
        assert_lists_as(clouds, &provider(lab, "shop", &spec(kind, url, json!({}))), "shop/usual", "usual");
        assert_lists_as(clouds, &provider(lab, "bank", &spec(kind, url, as_account("reader"))), "bank/reader", "first");
    }
}

/// `--default-service-account` names no identity in a cloud, though the account `usual` has one.
fn lockdown(lab: &Lab, clouds: &Clouds) {
    for (kind, url) in SERVICES {
        let own = provider(lab, NAMESPACE, &spec(kind, url, json!({})));
        assert!(first_page(clouds, &own).who.ends_with(" node"), "{kind}");
        // Neither the pod's token nor its listing, which are both at hand now, may serve the tenant.
        assert_refused(lab, clouds, &spec(kind, url, json!({})), &["False", "spec.serviceAccountName"]);
        assert_lists_as(clouds, &provider(lab, "shop", &spec(kind, url, as_account("usual"))), "shop/usual", "usual");
    }
}
