//! The identity of the operator's own pod, for providers that name no account and for the instance's artifact.

use flux_operator_e2e::clouds::{CLIENT_SECRET, CONTAINER_TOKEN, USER_KEY};

use super::*;

#[test]
fn with_no_account_the_pod_signs_in_to_a_cloud() {
    let (lab, clouds) = start();
    let operator = Guarded::start(&lab, &clouds, &[], &[]);
    assert_identities(&lab, &clouds, [("EC2 node", ""), ("Azure node", ""), ("Google node", "")]);
    artifacts(&lab, &clouds);
    operator.finish();

    let azure = |more: &[(&'static str, String)]| {
        [&[("AZURE_CLIENT_ID", "operator".into()), ("AZURE_TENANT_ID", TENANT.into())], more].concat()
    };
    let google =
        |credentials: Value| vec![("GOOGLE_APPLICATION_CREDENTIALS", file(&lab, "google", &credentials.to_string()))];
    let aws = |values: &[&str]| -> Vec<_> {
        let names = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
        names.into_iter().zip(values.iter().map(|value| value.to_string())).collect()
    };
    let run = |environment: [Vec<_>; 3], check: &dyn Fn()| {
        let operator = Guarded::start(&lab, &clouds, &[], &environment.concat());
        check();
        operator.finish();
    };

    let (secret, key) = (azure(&[("AZURE_CLIENT_SECRET", CLIENT_SECRET.into())]), google(clouds.google_key_file()));
    let expected = [("IAM user", ""), ("client secret", "operator"), ("key file", "keyed")];
    run([aws(&USER_KEY), secret, key], &|| assert_identities(&lab, &clouds, expected));

    // The kubelet replaces these files before their tokens expire.
    let audience = format!("//iam.googleapis.com/{POOL_PROVIDER}");
    let project = |name: &str| {
        account(&lab, NAMESPACE, name, json!({}));
        [("aws", "sts.amazonaws.com"), ("azure", "api://AzureADTokenExchange"), ("gcp", &audience)].map(
            |(cloud, audience)| file(&lab, cloud, &lab.kubectl(&format!("create token {name} --audience {audience}"))),
        )
    };
    let [for_aws, for_azure, for_google] = project("pod");
    let external = json!({
        "type": "external_account", "audience": audience, "token_url": "https://sts.googleapis.com/v1/token",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "credential_source": {"file": for_google, "format": {"type": "text"}},
    });
    let role = "arn:aws:iam::123456789012:role/operator";
    let web_identity = vec![("AWS_WEB_IDENTITY_TOKEN_FILE", for_aws), ("AWS_ROLE_ARN", role.into())];
    let authority = ("AZURE_AUTHORITY_HOST", "https://login.corp.test/".into());
    let federated = azure(&[("AZURE_FEDERATED_TOKEN_FILE", for_azure), authority]);
    run([web_identity, federated, google(external.clone())], &|| {
        let since = Instant::now();
        clouds.set_lifetime(45);
        assert_identities(&lab, &clouds, ["operator", "operator", "pool"].map(|role| ("flux-system/pod", role)));
        project("renewed");
        clouds.set_lifetime(3600);
        assert_identities(&lab, &clouds, ["operator", "operator", "pool"].map(|role| ("flux-system/renewed", role)));
        assert!(clouds.seen(since).iter().all(|seen| seen.host != "login.microsoftonline.com"));
    });

    let container = vec![
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI", format!("{}/v1/credentials", clouds.metadata_url())),
        ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", file(&lab, "container", CONTAINER_TOKEN)),
    ];
    let url = "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/\
        operator@shop.iam.gserviceaccount.com:generateAccessToken";
    let impersonating = google(merged(external, &json!({"service_account_impersonation_url": url})));
    let expected = [("EKS pod", ""), ("Azure node", "assigned"), ("flux-system/renewed", "operator")];
    let assigned = vec![("AZURE_CLIENT_ID", "assigned".into())];
    run([container, assigned, impersonating], &|| assert_identities(&lab, &clouds, expected));

    let session = aws(&clouds.aws_session("session").each_ref().map(String::as_str));
    let expected = [("session", ""), ("Azure node", ""), ("Google node", "")];
    run([session, vec![], vec![]], &|| assert_identities(&lab, &clouds, expected));
}

/// Writes a file, and gives its path.
fn file(lab: &Lab, name: &str, content: &str) -> String {
    std::fs::write(lab.path(name), content).unwrap();
    lab.path(name).display().to_string()
}

/// Each service must be listed by this caller with this role, in AWS, Azure and Google Cloud.
#[track_caller]
fn assert_identities(lab: &Lab, clouds: &Clouds, [aws, azure, google]: [(&str, &str); 3]) {
    for ((kind, url), expected) in SERVICES.into_iter().zip([aws, aws, azure, azure, google]) {
        let provider = provider(lab, "shop", &spec(kind, url, json!({})));
        provider.says(&[]);
        let page = first_page(clouds, &provider);
        assert_eq!((page.who.as_str(), page.role.split(['/', '@']).next().unwrap()), expected, "{kind}");
    }
    delete_providers(lab);
}

fn artifacts(lab: &Lab, clouds: &Clouds) {
    let from = |url: &str, tag: &str, cloud: Option<&str>| json!({"wait": false, "distribution": {"artifact": format!("{url}:{tag}"), "artifactProvider": cloud}});
    let fails = |spec: Value| {
        let since = Instant::now();
        lab.set_spec(&spec);
        let instance = lab.api.wait_for(api::INSTANCE, |instance| {
            let ready = instance.condition("Ready").cloned().unwrap_or_default();
            ready["status"] == "False" && ready["observedGeneration"].as_i64() == instance.generation()
        });
        (text(&instance.condition("Ready").unwrap()["message"]).to_owned(), clouds.seen(since))
    };
    let readers = |since, url: &str| {
        let reads =
            clouds.seen(since).into_iter().filter(|seen| seen.step.contains("/blobs/") && url.contains(&seen.host));
        reads.map(|seen| seen.who).collect::<Vec<_>>()
    };

    // The instance has a client of its own, which must use the proxy too.
    let (message, seen) = fails(from("oci://instance.other.test/flux", "latest", None));
    assert!(seen.iter().any(|seen| seen.host == "instance.other.test"), "the instance uses no proxy: {message}");
    let (message, seen) = fails(from("oci://second.other.test/flux", "latest", Some("aws")));
    assert_mentions(&message, &["spec.distribution.artifactProvider"]);
    assert!(seen.iter().all(|seen| seen.host != "second.other.test"));

    // The providers have left the pod's tokens in the cache.
    for url in [ECR, ACR, GAR] {
        let (message, seen) = fails(from(url, TAGS[0], None));
        assert!(seen.iter().any(|seen| url.contains(&seen.host)), "{message}");
        assert!(seen.iter().all(|seen| seen.who == seen.host), "the pull was not anonymous: {seen:#?}");
    }
    let digests = push_tags(lab, clouds, "shop/charts/app");
    for (index, (url, cloud, who)) in
        [(ECR, "aws", "EC2 node"), (ACR, "azure", "Azure node"), (GAR, "gcp", "Google node")].into_iter().enumerate()
    {
        let since = Instant::now();
        let instance = lab.converge(&from(url, TAGS[index], Some(cloud)));
        assert_eq!(instance["status"]["lastArtifactRevision"], *digests[index]);
        assert_eq!((applied_version(&instance), readers(since, url)), (&*format!("v2.8.{index}"), vec![who.into()]));
    }

    mini::write(&lab.path("public"), &["2.8.3"]);
    clouds.registry().push(&lab.path("public"), "shop/flux:latest");
    let (since, url) = (Instant::now(), "oci://public.ecr.aws/shop/flux");
    assert_eq!(applied_version(&lab.converge(&from(url, "latest", None))), "v2.8.3");
    assert_eq!(readers(since, url), ["public.ecr.aws"]);
    assert!(sign_ins(&clouds.seen(since)).is_empty());
    lab.uninstall();
}
