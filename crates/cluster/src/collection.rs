//! The verbs, on the objects of one resource in one namespace.

use flux_operator_manifest::Object;
use flux_operator_manifest::tree::text;
use http::Method;
use serde_json::{Value, json};

use crate::client::{ANY_TYPE, Request, api_root, escape};
use crate::{Cluster, Error, Resource};

const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

/// A resource in a namespace. An empty namespace means all of them, or none.
#[derive(Clone)]
pub struct Collection<'a> {
    pub(crate) cluster: &'a Cluster,
    pub(crate) resource: Resource,
    pub(crate) namespace: String,
    is_dry_run: bool,
}

/// Which objects to list or watch, and how much of each.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Selector {
    /// A label selector. Empty means any.
    pub labels: String,
    /// A field selector. Empty means any.
    pub fields: String,
    /// Whether only each object's metadata is read.
    pub metadata_only: bool,
}

impl Selector {
    /// The objects that a label selector matches.
    pub fn labels(labels: impl Into<String>) -> Self {
        Self { labels: labels.into(), ..Self::default() }
    }

    /// The one object with this name.
    pub fn name(name: &str) -> Self {
        Self { fields: format!("metadata.name={name}"), ..Self::default() }
    }

    /// Every object, with only its metadata.
    pub fn metadata() -> Self {
        Self { metadata_only: true, ..Self::default() }
    }
}

/// One part of a list.
#[derive(Debug)]
pub struct Page {
    /// Its objects.
    pub items: Vec<Object>,
    /// Where the next page starts; `None` after the last.
    pub next: Option<String>,
}

/// A change to one object.
pub enum Patch<'a> {
    /// Server-side apply of an object's JSON, with conflicts forced.
    Apply(&'a str),
    /// A JSON merge patch.
    Merge(Value),
    /// A list of JSON patch operations.
    Json(Value),
}

/// What must hold for a delete, and whether the object outlasts its dependents.
#[derive(Clone, Copy, PartialEq)]
pub enum Deletion {
    /// The object has not been replaced by another of the same name.
    SameObject,
    /// Nobody has written to the object since it was read.
    SameVersion,
    /// The same object, which then stays until its pods are gone.
    AfterDependents,
    /// The same pod, with no wait for its kubelet.
    WithoutGrace,
}

impl Cluster {
    /// The objects of a resource in a namespace. It makes no request.
    pub fn collection(&self, resource: Resource, namespace: &str) -> Collection<'_> {
        Collection { cluster: self, resource, namespace: namespace.into(), is_dry_run: false }
    }
}

impl Collection<'_> {
    /// Writes through the result are checked and admitted, but not stored.
    pub fn dry_run(self) -> Self {
        Self { is_dry_run: true, ..self }
    }

    /// Reads an object. `None` if it does not exist.
    pub async fn get(&self, name: &str) -> Result<Option<Object>, Error> {
        unless_missing(self.call(Request::new(Method::GET, self.object_url(name)?)).await)
    }

    /// Reads only an object's metadata, so that a Secret's data never leaves the API server.
    pub async fn get_metadata(&self, name: &str) -> Result<Option<Object>, Error> {
        let request = Request { accept: METADATA, ..Request::new(Method::GET, self.object_url(name)?) };
        Ok(unless_missing(self.call(request).await)?.map(|object| self.resource.label(object)))
    }

    /// The last lines of the log of a pod's container, or of its run before the last restart. It is cut at 1 MiB.
    pub async fn log(&self, pod: &str, container: &str, lines: usize, is_previous: bool) -> Result<String, Error> {
        let query =
            format!("container={}&tailLines={lines}&previous={is_previous}&limitBytes={}", escape(container), 1 << 20);
        let url = format!("{}/log?{query}", self.object_url(pod)?);
        Ok(text(&self.cluster.call(&Request { accept: ANY_TYPE, ..Request::new(Method::GET, url) }).await?).into())
    }

    /// At most `limit` objects, from the start or from an earlier page's `next`.
    pub async fn page(&self, selector: &Selector, limit: usize, from: Option<&str>) -> Result<Page, Error> {
        let mut url = format!("{}?limit={limit}", self.url());
        for (key, value) in [
            ("labelSelector", &*selector.labels),
            ("fieldSelector", &selector.fields),
            ("continue", from.unwrap_or_default()),
        ] {
            if !value.is_empty() {
                url += &format!("&{key}={}", escape(value));
            }
        }
        let mut request = Request::new(Method::GET, url);
        if selector.metadata_only {
            request.accept = METADATA_LIST;
        }
        let mut list = self.cluster.call(&request).await?;
        let next = Some(text(&list["metadata"]["continue"]).to_owned()).filter(|next| !next.is_empty());
        let items = list.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default();
        Ok(Page { items: items.into_iter().map(|item| self.resource.label(Object(item))).collect(), next })
    }

    /// Visits every object, holding one page at a time.
    pub async fn each(&self, selector: &Selector, mut visit: impl FnMut(Object)) -> Result<(), Error> {
        let mut from = None;
        loop {
            let page = self.page(selector, self.page_size(selector), from.as_deref()).await?;
            page.items.into_iter().for_each(&mut visit);
            from = page.next;
            if from.is_none() {
                return Ok(());
            }
        }
    }

    /// Bounds the memory that one page takes: a parsed CRD can be a megabyte.
    pub(crate) fn page_size(&self, selector: &Selector) -> usize {
        match self.resource.kind.as_str() {
            _ if selector.metadata_only => 200,
            "CustomResourceDefinition" => 2,
            _ => 100,
        }
    }

    /// Reads every object into memory, so it suits only kinds with few objects.
    pub async fn list(&self, selector: &Selector) -> Result<Vec<Object>, Error> {
        let mut objects = Vec::new();
        self.each(selector, |object| objects.push(object)).await?;
        Ok(objects)
    }

    /// Creates an object, and fails with a conflict if it exists.
    pub async fn create(&self, object: &Value) -> Result<Object, Error> {
        self.write(Method::POST, self.url(), object).await
    }

    /// Fails with a conflict unless the object's resourceVersion is the present one.
    pub async fn replace(&self, object: &Object) -> Result<Object, Error> {
        self.write(Method::PUT, self.object_url(object.name())?, object).await
    }

    /// Patches an object, and returns the result.
    pub async fn patch(&self, name: &str, patch: Patch<'_>) -> Result<Object, Error> {
        self.patch_at(self.object_url(name)?, patch).await
    }

    /// Patches an object's status, and returns the whole object.
    pub async fn patch_status(&self, name: &str, patch: Patch<'_>) -> Result<Object, Error> {
        self.patch_at(self.object_url(name)? + "/status", patch).await
    }

    /// Changes the metadata of the very version that was read. `edit` gives the fields to set, or
    /// `None` if there is nothing to do; after a conflict it is asked again with a fresh copy.
    /// The result is `None` if the object is gone.
    pub async fn edit_metadata(
        &self,
        object: &Object,
        edit: impl Fn(&Object) -> Option<Value>,
    ) -> Result<Option<Object>, Error> {
        let (mut current, mut tries_left) = (object.clone(), 5);
        loop {
            let Some(mut metadata) = edit(&current) else { return Ok(Some(current)) };
            flux_operator_manifest::tree::set(&mut metadata, &[], "resourceVersion", current.resource_version());
            match self.patch(object.name(), Patch::Merge(json!({"metadata": metadata}))).await {
                Err(error) if error.is_conflict() && tries_left > 0 => tries_left -= 1,
                other => return unless_missing(other),
            }
            match self.get(object.name()).await?.filter(|fresh| fresh.uid() == object.uid()) {
                Some(fresh) => current = fresh,
                None => return Ok(None),
            }
        }
    }

    /// Adds a finalizer, unless the object is being deleted. The result is `None` if the object is gone.
    pub async fn add_finalizer(&self, object: &Object, finalizer: &str) -> Result<Option<Object>, Error> {
        let with = |object: &Object| {
            let is_missing = !object.is_terminating() && object.finalizers().all(|other| other != finalizer);
            is_missing.then(|| json!({"finalizers": object.finalizers().chain([finalizer]).collect::<Vec<_>>()}))
        };
        self.edit_metadata(object, with).await
    }

    /// Takes one finalizer off an object, and leaves the others.
    pub async fn remove_finalizer(&self, object: &Object, finalizer: &str) -> Result<(), Error> {
        let without = |object: &Object| {
            let others: Vec<&str> = object.finalizers().filter(|other| *other != finalizer).collect();
            (others.len() < object.finalizers().count()).then(|| json!({"finalizers": others}))
        };
        self.edit_metadata(object, without).await.map(drop)
    }

    /// Deletes an object, and succeeds if it is gone already.
    pub async fn delete(&self, object: &Object, deletion: Deletion) -> Result<(), Error> {
        let version = (deletion == Deletion::SameVersion).then(|| object.resource_version());
        let options = json!({
            "propagationPolicy": if deletion == Deletion::AfterDependents { "Foreground" } else { "Background" },
            "preconditions": {"uid": object.uid(), "resourceVersion": version},
            "gracePeriodSeconds": (deletion == Deletion::WithoutGrace).then_some(0),
            "dryRun": self.is_dry_run.then_some(["All"]),
        });
        let request = Request {
            body: options.to_string().into(),
            ..Request::new(Method::DELETE, self.object_url(object.name())?)
        };
        unless_missing(self.call(request).await).map(drop)
    }

    async fn patch_at(&self, url: String, patch: Patch<'_>) -> Result<Object, Error> {
        let (content_type, force, body) = match patch {
            Patch::Apply(json) => ("application/apply-patch+yaml", "&force=true", json.to_owned()),
            Patch::Merge(value) => ("application/merge-patch+json", "", value.to_string()),
            Patch::Json(value) => ("application/json-patch+json", "", value.to_string()),
        };
        self.call(Request {
            content_type,
            body: body.into(),
            ..Request::new(Method::PATCH, self.with_write_options(url) + force)
        })
        .await
    }

    /// Creates a subresource of an object, such as the `token` of a ServiceAccount.
    pub async fn create_subresource(&self, name: &str, subresource: &str, body: &Value) -> Result<Object, Error> {
        self.write(Method::POST, format!("{}/{}", self.object_url(name)?, escape(subresource)), body).await
    }

    async fn write(&self, method: Method, url: String, body: &Value) -> Result<Object, Error> {
        let is_idempotent = method != Method::POST || body["metadata"]["generateName"].is_null();
        self.call(Request {
            is_idempotent,
            body: body.to_string().into(),
            ..Request::new(method, self.with_write_options(url))
        })
        .await
    }

    async fn call(&self, request: Request) -> Result<Object, Error> {
        self.cluster.call(&request).await.map(Object)
    }

    fn with_write_options(&self, url: String) -> String {
        format!("{url}?fieldManager={}{}", self.cluster.manager, if self.is_dry_run { "&dryRun=All" } else { "" })
    }

    fn url(&self) -> String {
        let (root, plural) = (api_root(&self.resource.group, &self.resource.version), escape(&self.resource.plural));
        match self.namespace.as_str() {
            "" => format!("{root}/{plural}"),
            namespace => format!("{root}/namespaces/{}/{plural}", escape(namespace)),
        }
    }

    /// An empty name would address the whole collection, and the others some other path.
    fn object_url(&self, name: &str) -> Result<String, Error> {
        if matches!(name, "" | "." | "..") || name.contains('/') || self.namespace.contains(['/', '.']) {
            return Err(Error::BadName(name.into()));
        }
        Ok(format!("{}/{}", self.url(), escape(name)))
    }
}

fn unless_missing(result: Result<Object, Error>) -> Result<Option<Object>, Error> {
    match result {
        Err(error) if error.has_code(404) => Ok(None),
        other => other.map(Some),
    }
}
