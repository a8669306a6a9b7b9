//! Asking the API server where a kind is served.

use std::sync::PoisonError;

use flux_operator_manifest::tree::{items, text};
use http::Method;

use crate::client::{Request, api_root, escape};
use crate::resource::api_version;
use crate::{Cluster, Error, Resource};

impl Cluster {
    /// The resource of a kind in one version. Answers are remembered; a miss asks again.
    pub async fn resource(&self, group: &str, version: &str, kind: &str) -> Result<Resource, Error> {
        let api_version = api_version(group, version);
        let find = |resources: &[Resource]| resources.iter().find(|resource| resource.kind == kind).cloned();
        let remembered = || self.discovered.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(resource) = remembered().get(&api_version).and_then(|resources| find(resources)) {
            return Ok(resource);
        }
        let resources = self.discover(group, version).await?;
        let found = find(&resources).ok_or_else(|| Error::NotServed(format!("{kind} in {api_version}")));
        remembered().insert(api_version, resources);
        found
    }

    /// The resource of a kind in a version that is served right now, or `None` if there is none.
    pub async fn any_version(&self, group: &str, kind: &str) -> Result<Option<Resource>, Error> {
        let versions = match group {
            "" => vec!["v1".to_owned()],
            group => {
                let answer = self.call_unless_unserved(format!("/apis/{}", escape(group))).await?;
                items(&answer["versions"]).iter().map(|version| text(&version["version"]).to_owned()).collect()
            }
        };
        for version in versions {
            if let Some(resource) =
                self.discover(group, &version).await?.into_iter().find(|resource| resource.kind == kind)
            {
                return Ok(Some(resource));
            }
        }
        Ok(None)
    }

    /// Whether its objects live in namespaces.
    pub async fn is_namespaced(&self, resource: &Resource) -> Result<bool, Error> {
        let answer = self.call_unless_unserved(api_root(&resource.group, &resource.version)).await?;
        Ok(items(&answer["resources"])
            .iter()
            .any(|own| own["name"] == resource.plural.as_str() && own["namespaced"] == true))
    }

    async fn discover(&self, group: &str, version: &str) -> Result<Vec<Resource>, Error> {
        let answer = self.call_unless_unserved(api_root(group, version)).await?;
        let whole_objects =
            items(&answer["resources"]).iter().filter(|resource| !text(&resource["name"]).contains('/'));
        let api_version = api_version(group, version);
        Ok(whole_objects
            .map(|resource| Resource::new(&api_version, text(&resource["kind"]), text(&resource["name"])))
            .collect())
    }

    async fn call_unless_unserved(&self, url: String) -> Result<serde_json::Value, Error> {
        match self.call(&Request::new(Method::GET, url)).await {
            Err(Error::NotServed(_)) => Ok(serde_json::Value::Null),
            other => other,
        }
    }
}
