//! Providers of the type ExternalArtifact.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use flux_operator_api::FieldError;
use flux_operator_api::provider::ArtifactSelector;
use flux_operator_cluster::{Cache, Cluster, Projection, Scope, Selector, View};
use flux_operator_manifest::names::{is_dns_label, is_dns_subdomain};
use flux_operator_manifest::tree::text;
use flux_operator_manifest::{Object, ObjectId};
use flux_operator_providers::{Error, Item};
use flux_operator_runtime::controller::Waker;
use serde_json::json;

/// The namespace and the selector of each list that the selectors need.
pub fn lists(selectors: &[ArtifactSelector], own_namespace: &str) -> Result<Vec<(String, Selector)>, FieldError> {
    let list = |(index, selector): (usize, &ArtifactSelector)| {
        let refuse = |problem: String| FieldError::new(format!("spec.selectors[{index}]"), problem);
        let namespace = match selector.namespace.as_str() {
            "" => own_namespace,
            "*" => "",
            name if is_dns_label(name) => name,
            name => return Err(refuse(format!("{name:?} is not the name of a namespace"))),
        };
        let selector = match selector.name.as_str() {
            "" => Selector::labels(selector.terms.to_text().map_err(refuse)?),
            name if is_dns_subdomain(name) => Selector::name(name),
            name => return Err(refuse(format!("{name:?} is not the name of an object"))),
        };
        Ok((namespace.to_owned(), selector))
    };
    selectors.iter().enumerate().map(list).collect()
}

/// Reads with the rights of `cluster`. Also gives what to watch.
pub async fn list(cluster: &Cluster, lists: Vec<(String, Selector)>) -> Result<(Vec<Item>, BTreeSet<Scope>), Error> {
    let failed = |error: flux_operator_cluster::Error| Error::Failed(error.to_string());
    let resource =
        cluster.resource(flux_operator_flux::group::SOURCE, "v1", "ExternalArtifact").await.map_err(failed)?;
    let (mut found, mut scopes) = (BTreeMap::new(), BTreeSet::new());
    for (namespace, selector) in lists {
        let keep = |artifact: Object| {
            drop(found.insert((artifact.namespace().to_owned(), artifact.name().to_owned()), item(&artifact)))
        };
        cluster.collection(resource.clone(), &namespace).each(&selector, keep).await.map_err(failed)?;
        scopes.insert(Scope::new(resource.clone(), &namespace, selector));
    }
    Ok((found.into_values().collect(), scopes))
}

fn item(artifact: &Object) -> Item {
    let mut values = artifact["metadata"]["labels"].as_object().cloned().unwrap_or_default();
    let revision = text(&artifact["status"]["artifact"]["revision"]);
    values.extend(
        [("name", artifact.name()), ("namespace", artifact.namespace())].map(|(key, value)| (key.into(), value.into())),
    );
    values.extend((!revision.is_empty()).then(|| ("revision".into(), revision.into())));
    values.remove("id");
    Item::new(format!("{}/{}", artifact.namespace(), artifact.name()), values)
}

/// Wakes a provider when one of its artifacts changes. The watch has the operator's rights, so nothing is read from it.
pub struct ArtifactWatch {
    view: View,
    scopes: BTreeSet<Scope>,
    has_changed: Arc<AtomicBool>,
}

impl ArtifactWatch {
    pub fn new(cache: &Cache, waker: Waker, provider: ObjectId) -> Self {
        let has_changed = Arc::new(AtomicBool::new(false));
        let (flag, keep) = (has_changed.clone(), |object: Object| {
            let kept =
                json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": object["metadata"]});
            (Object(kept), String::new())
        });
        let view = cache.view(Projection::new("of providers", keep).into_text(), move |_| {
            flag.store(true, Ordering::Relaxed);
            waker.wake(&provider);
        });
        Self { view, scopes: BTreeSet::new(), has_changed }
    }

    pub fn watch(&mut self, scopes: BTreeSet<Scope>) {
        // A watch that another provider has started would not report a change from just before now.
        if scopes != self.scopes {
            self.has_changed.store(true, Ordering::Relaxed);
            self.scopes.clone_from(&scopes);
            self.view.watch(scopes);
        }
    }

    /// Whether anything has changed since the last call.
    pub fn has_changed(&self) -> bool {
        self.has_changed.swap(false, Ordering::Relaxed)
    }
}
