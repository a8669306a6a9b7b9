//! What a provider's spec asks of a service. Nothing here does I/O.

use flux_operator_api::FieldError;
use flux_operator_api::provider::{ProviderType, ResourceSetInputProviderSpec};
use flux_operator_api::v1::Cloud;
use flux_operator_distribution::oci::Artifact;
use flux_operator_manifest::digest;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use reqwest::Url;

use crate::credentials::Credentials;
use crate::identity::hosts;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Service {
    GitHub,
    GitLab,
    Gitea,
    AzureDevOps,
    CodeCommit,
    Registry(Option<Cloud>),
    External,
}

/// What is listed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Noun {
    Branch,
    Tag,
    Request,
    Environment,
    Input,
}

/// `None` for the types that call no service.
pub(crate) fn classify(kind: ProviderType) -> Option<(Service, Noun)> {
    use ProviderType::*;
    Some(match kind {
        GitHubBranch => (Service::GitHub, Noun::Branch),
        GitHubTag => (Service::GitHub, Noun::Tag),
        GitHubPullRequest => (Service::GitHub, Noun::Request),
        GitLabBranch => (Service::GitLab, Noun::Branch),
        GitLabTag => (Service::GitLab, Noun::Tag),
        GitLabMergeRequest => (Service::GitLab, Noun::Request),
        GitLabEnvironment => (Service::GitLab, Noun::Environment),
        GiteaBranch => (Service::Gitea, Noun::Branch),
        GiteaTag => (Service::Gitea, Noun::Tag),
        GiteaPullRequest => (Service::Gitea, Noun::Request),
        AzureDevOpsBranch => (Service::AzureDevOps, Noun::Branch),
        AzureDevOpsTag => (Service::AzureDevOps, Noun::Tag),
        AzureDevOpsPullRequest => (Service::AzureDevOps, Noun::Request),
        AWSCodeCommitBranch => (Service::CodeCommit, Noun::Branch),
        AWSCodeCommitTag => (Service::CodeCommit, Noun::Tag),
        AWSCodeCommitPullRequest => (Service::CodeCommit, Noun::Request),
        OCIArtifactTag => (Service::Registry(None), Noun::Tag),
        ECRArtifactTag => (Service::Registry(Some(Cloud::Aws)), Noun::Tag),
        ACRArtifactTag => (Service::Registry(Some(Cloud::Azure)), Noun::Tag),
        GARArtifactTag => (Service::Registry(Some(Cloud::Gcp)), Noun::Tag),
        ExternalService => (Service::External, Noun::Input),
        _ => return None,
    })
}

/// What a provider asks of a service.
#[derive(Clone)]
pub struct Query {
    pub(crate) service: Service,
    pub(crate) noun: Noun,
    /// For a forge, the repository in its API. For the others, `spec.url`.
    pub(crate) url: Url,
    pub(crate) is_plain: bool,
    uses_cloud_identity: bool,
}

impl Query {
    /// `None` for the types that call no service.
    pub fn new(spec: &ResourceSetInputProviderSpec) -> Result<Option<Self>, FieldError> {
        let Some((service, noun)) = classify(spec.kind) else { return Ok(None) };
        let uses_cloud_identity = match service {
            Service::AzureDevOps => spec.secret_ref.is_none(),
            other => matches!(other, Service::CodeCommit | Service::Registry(Some(_))),
        };
        let is_plain = spec.insecure && spec.cert_secret_ref.is_none() && service == Service::Registry(None);
        let url =
            address(service, spec, uses_cloud_identity).map_err(|problem| FieldError::new("spec.url", problem))?;
        Ok(Some(Self { service, noun, url, is_plain, uses_cloud_identity }))
    }

    /// Whether it signs in with a cloud's workload identity.
    pub fn uses_cloud_identity(&self) -> bool {
        self.uses_cloud_identity
    }

    /// A path below [`Self::url`], with these parameters.
    pub(crate) fn at(&self, path: &str, parameters: &[(&str, &str)]) -> Url {
        let mut url = self.url.clone();
        url.set_path(&format!("{}/{path}", self.url.path()));
        url.query_pairs_mut().extend_pairs(parameters);
        url
    }

    /// Who is charged for a request. A service counts its rate limit by this.
    pub(crate) fn caller(&self, credentials: &Credentials) -> String {
        // Many services can stand behind one gateway.
        let place = if self.service == Service::External { self.url.as_str() } else { self.url.authority() };
        format!("{:?}", (self.service, self.url.scheme(), digest::sha256(place), credentials.fingerprint()))
    }
}

/// No error quotes the URL, which may hold a password.
fn address(service: Service, spec: &ResourceSetInputProviderSpec, uses_cloud_identity: bool) -> Result<Url, String> {
    let given = spec.url.trim();
    let mut url = Url::parse(given).map_err(|error| format!("it is not a URL: {error}"))?;
    let host = url.host_str().unwrap_or_default().to_owned();
    if let Service::Registry(cloud) = service {
        let repository = given.trim_end_matches('/');
        if url.path().contains([':', '@']) || repository.parse::<Artifact>().is_err() {
            return Err("write it as oci://registry/repository, with no user, tag or digest".into());
        }
        cloud.map_or(Ok(()), |cloud| hosts::check_registry(cloud, url.authority()))?;
        return Url::parse(repository).map_err(|error| error.to_string());
    }
    match (service, url.scheme()) {
        (Service::External, "http") if !spec.insecure => return Err("an http:// URL needs spec.insecure".into()),
        (Service::External, "http" | "https") => return Ok(url),
        (_, "http" | "https") => {}
        _ => return Err("it must start with https://".into()),
    }
    let path = url.path().trim_end_matches('/');
    let path = path.strip_suffix(".git").unwrap_or(path).to_owned();
    let parts = Vec::from_iter(path.split('/').filter(|part| !part.is_empty()));
    let prefix = |parts: &[&str]| String::from_iter(parts.iter().map(|part| format!("/{part}")));
    let is_default_https = url.scheme() == "https" && url.port().is_none();
    let api = match (service, &parts[..]) {
        (Service::GitHub, [owner, name]) if host == "github.com" || host.ends_with(".ghe.com") => {
            url.set_host(Some(&format!("api.{host}"))).map_err(|error| error.to_string())?;
            format!("/repos/{owner}/{name}")
        }
        (Service::GitHub, [owner, name]) => format!("/api/v3/repos/{owner}/{name}"),
        (Service::Gitea, [root @ .., owner, name]) => format!("{}/api/v1/repos/{owner}/{name}", prefix(root)),
        (Service::GitHub | Service::Gitea, _) => return Err("write it as https://HOST/OWNER/REPOSITORY".into()),
        (Service::GitLab, [_, ..]) => {
            let project = percent_decode_str(&parts.join("/")).decode_utf8_lossy().into_owned();
            const ESCAPED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
            format!("/api/v4/projects/{}", utf8_percent_encode(&project, ESCAPED))
        }
        (Service::GitLab, _) => return Err("write it as https://HOST/GROUP/PROJECT".into()),
        (Service::AzureDevOps, _) if uses_cloud_identity && !(is_default_https && hosts::is_azure_devops(&host)) => {
            return Err(
                "workload identity is only for https://dev.azure.com; for another host set spec.secretRef".into()
            );
        }
        (Service::AzureDevOps, [project @ .., "_git", name]) if !project.is_empty() => {
            format!("{}/_apis/git/repositories/{name}", prefix(project))
        }
        (Service::AzureDevOps, _) => return Err("write it as https://HOST/ORGANIZATION/PROJECT/_git/REPOSITORY".into()),
        (_, ["v1", "repos", name]) if is_default_https && hosts::code_commit(&host).is_some() => {
            format!("/v1/repos/{name}")
        }
        _ => return Err("write it as https://git-codecommit.REGION.amazonaws.com/v1/repos/REPOSITORY".into()),
    };
    // A clone URL often names a user. Only the Secret signs in.
    let _ = (url.set_username(""), url.set_password(None));
    url.set_path(&api);
    url.set_query(None);
    url.set_fragment(None);
    Ok(url)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(kind: &str, url: &str, has_secret: bool) -> Result<String, String> {
        let spec = json!({"type": kind, "url": url, "secretRef": has_secret.then(|| json!({"name": "a"}))});
        let query = Query::new(&serde_json::from_value(spec).expect("a spec")).map_err(|error| error.to_string())?;
        Ok(query.expect("a service").url.into())
    }

    #[test]
    fn a_url_as_people_copy_it_leads_to_the_api() {
        for (kind, url, expected) in [
            ("GitHubTag", "https://github.com/o/r.git", "https://api.github.com/repos/o/r"),
            ("GitHubTag", "https://u:p@git.test:8443/o/r/?x#y", "https://git.test:8443/api/v3/repos/o/r"),
            ("GiteaTag", "http://git.test/sub/path/o/r.git/", "http://git.test/sub/path/api/v1/repos/o/r"),
            ("GitLabTag", "https://git.test/g/s/my.app.git", "https://git.test/api/v4/projects/g%2Fs%2Fmy.app"),
            (
                "AzureDevOpsTag",
                "https://o@tfs.test/t/c/a%20b/_git/r",
                "https://tfs.test/t/c/a%20b/_apis/git/repositories/r",
            ),
            ("OCIArtifactTag", "oci://registry.test:5000/a/b/", "oci://registry.test:5000/a/b"),
            ("ExternalService", "https://list.test/a/?b=c", "https://list.test/a/?b=c"),
        ] {
            assert_eq!(read(kind, url, true).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn a_url_that_cannot_work_names_its_field_and_not_its_password() {
        for (kind, url) in [
            ("GitHubTag", "https://u:hidden@git.test/only"),
            ("GitHubTag", "httpx://git.test/o/r"),
            ("GitLabTag", "https://git.test/"),
            ("AzureDevOpsTag", "https://tfs.test/o/p/_git/r"),
            ("AzureDevOpsTag", "http://dev.azure.com/o/p/_git/r"),
            ("AWSCodeCommitTag", "https://git-codecommit.eu-west-1.amazonaws.com.test/v1/repos/r"),
            ("OCIArtifactTag", "oci://registry.test/a:v1"),
            ("OCIArtifactTag", "oci://u:hidden@registry.test/a"),
            ("ACRArtifactTag", "oci://azurecr.io.test/a"),
            ("ExternalService", "http://list.test"),
        ] {
            let error = read(kind, url, false).expect_err(url);
            assert!(error.starts_with("spec.url") && !error.contains("hidden"), "{error}");
        }
    }
}
