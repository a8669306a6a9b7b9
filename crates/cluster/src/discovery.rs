//! Asking the API server where a kind is served.

use std::time::{Duration, Instant};

use flux_operator_manifest::tree::{items, text};
use flux_operator_manifest::{Object, ObjectId};
use http::Method;

use crate::client::{Request, Served, api_root, escape};
use crate::resource::api_version;
use crate::{Cluster, Error, Resource, Selector};

/// How long a kind's preferred version is remembered. A watch does not report that its version has gone.
const REMEMBERED_FOR: Duration = Duration::from_secs(20);

impl Cluster {
    /// The resource of a kind in one version. Answers are remembered; a miss asks again.
    pub async fn resource(&self, group: &str, version: &str, kind: &str) -> Result<Resource, Error> {
        Ok(self.served(group, version, kind).await?.0)
    }

    async fn served(&self, group: &str, version: &str, kind: &str) -> Result<Served, Error> {
        let api_version = api_version(group, version);
        let find = |resources: &[Served]| resources.iter().find(|(resource, _)| resource.kind == kind).cloned();
        if let Some(resource) = self.discovered().resources.get(&api_version).and_then(|resources| find(resources)) {
            return Ok(resource);
        }
        let resources = self.discover(group, version).await?;
        let found = find(&resources).ok_or_else(|| Error::NotServed(format!("{kind} in {api_version}")));
        self.discovered().resources.insert(api_version, resources);
        found
    }

    /// Reads an object in any version that is served. `None` if it, or its kind, does not exist.
    pub async fn find(&self, id: &ObjectId) -> Result<Option<Object>, Error> {
        let mut is_last_try = false;
        while let Some(resource) = self.any_version(&id.group, &id.kind).await? {
            match self.collection(resource, &id.namespace).get(&id.name).await {
                Err(Error::NotServed(_)) if !is_last_try => is_last_try = true,
                Err(Error::BadName(_)) => break,
                other => return other,
            }
        }
        Ok(None)
    }

    /// Visits the objects of a kind in every namespace, in any version that is served. There are
    /// none if the kind does not exist.
    pub async fn each_of_kind(
        &self,
        group: &str,
        kind: &str,
        selector: &Selector,
        mut visit: impl FnMut(Object),
    ) -> Result<(), Error> {
        let mut is_last_try = false;
        while let Some(resource) = self.any_version(group, kind).await? {
            match self.collection(resource, "").each(selector, &mut visit).await {
                Err(Error::NotServed(_)) if !is_last_try => is_last_try = true,
                other => return other,
            }
        }
        Ok(())
    }

    /// The resource of a kind in its preferred version, or `None` if none is served. An answer is
    /// remembered briefly, or until this client writes a CRD or finds that a path is not served.
    pub async fn any_version(&self, group: &str, kind: &str) -> Result<Option<Resource>, Error> {
        let key = (group.to_owned(), kind.to_owned());
        if let Some((resource, _)) =
            self.discovered().preferred.get(&key).filter(|(_, at)| at.elapsed() < REMEMBERED_FOR)
        {
            return Ok(Some(resource.clone()));
        }
        let versions = match group {
            "" => vec!["v1".to_owned()],
            group => {
                let answer = self.call_unless_unserved(format!("/apis/{}", escape(group))).await?;
                items(&answer["versions"]).iter().map(|version| text(&version["version"]).to_owned()).collect()
            }
        };
        for version in versions {
            if let Some((resource, _)) =
                self.discover(group, &version).await?.into_iter().find(|(resource, _)| resource.kind == kind)
            {
                self.discovered().preferred.insert(key, (resource.clone(), Instant::now()));
                return Ok(Some(resource));
            }
        }
        Ok(None)
    }

    /// The resource that kubectl would take a word for: a kind, a plural or a short name, perhaps with `.group` after it.
    pub async fn resource_named(&self, word: &str) -> Result<Option<Resource>, Error> {
        let (word, wanted) = word.split_once('.').map_or((word, None), |(word, group)| (word, Some(group)));
        let all = self.call_unless_unserved("/apis".into()).await?;
        let groups = items(&all["groups"])
            .iter()
            .map(|group| (text(&group["name"]), text(&group["preferredVersion"]["version"])));
        for (group, version) in
            [("", "v1")].into_iter().chain(groups).filter(|(group, _)| wanted.is_none_or(|wanted| wanted == *group))
        {
            let answer = match self.call_unless_unserved(api_root(group, version)).await {
                // An extension server may be down.
                Err(error) if error.has_code(503) => continue,
                other => other?,
            };
            let is_named = |own: &&serde_json::Value| {
                let mut names =
                    [&own["kind"], &own["name"], &own["singularName"]].into_iter().chain(items(&own["shortNames"]));
                !text(&own["name"]).contains('/') && names.any(|name| text(name).eq_ignore_ascii_case(word))
            };
            if let Some(own) = items(&answer["resources"]).iter().find(is_named) {
                return Ok(Some(Resource::new(&api_version(group, version), text(&own["kind"]), text(&own["name"]))));
            }
        }
        Ok(None)
    }

    /// Whether its objects live in namespaces.
    pub async fn is_namespaced(&self, resource: &Resource) -> Result<bool, Error> {
        match self.served(&resource.group, &resource.version, &resource.kind).await {
            Err(Error::NotServed(_)) => Ok(false),
            other => Ok(other?.1),
        }
    }

    async fn discover(&self, group: &str, version: &str) -> Result<Vec<Served>, Error> {
        let answer = self.call_unless_unserved(api_root(group, version)).await?;
        let whole_objects =
            items(&answer["resources"]).iter().filter(|resource| !text(&resource["name"]).contains('/'));
        let api_version = api_version(group, version);
        Ok(whole_objects
            .map(|own| (Resource::new(&api_version, text(&own["kind"]), text(&own["name"])), own["namespaced"] == true))
            .collect())
    }

    async fn call_unless_unserved(&self, url: String) -> Result<serde_json::Value, Error> {
        match self.call(&Request::new(Method::GET, url)).await {
            Err(Error::NotServed(_)) => Ok(serde_json::Value::Null),
            other => other,
        }
    }
}
