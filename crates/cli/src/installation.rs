//! The operator's own objects, as `install` and `uninstall` know them.

use std::time::Duration;

use anyhow::ensure;
use flux_operator_api::keys;
use flux_operator_cluster::{Collection, Error, Resource, Selector};
use flux_operator_manifest::yaml::{self, Dialect};
use flux_operator_manifest::{Object, tree};

use crate::target::Session;

/// A copy of `config/operator.yaml`, which a test keeps equal. Git on Windows would check a link out as text.
const OPERATOR: &str = include_str!("operator.yaml");
pub const TIMEOUT: Duration = Duration::from_mins(5);
pub const NO_IMAGE: &str = "--image: this program names no image of the operator, because it is not from a release. \
    Build one with hack/image, and pass --image REGISTRY/flux-operator:TAG";

/// The image of this version. Only a release's build knows where that is published.
pub fn published_image() -> Option<String> {
    let repository = option_env!("FLUX_OPERATOR_IMAGE_REPOSITORY").filter(|repository| !repository.is_empty())?;
    Some(format!("{repository}:v{}", env!("CARGO_PKG_VERSION")))
}

pub fn operator_objects(namespace: &str) -> anyhow::Result<Vec<Object>> {
    let mut objects = yaml::parse_objects(OPERATOR, Dialect::Kubectl)?;
    for object in &mut objects {
        if !object.namespace().is_empty() {
            object.set_namespace(namespace);
        }
        tree::items_mut(object, "/subjects")
            .iter_mut()
            .for_each(|subject| tree::set(subject, &[], "namespace", namespace));
    }
    Ok(objects)
}

/// Fails if Helm manages the operator or it runs in another namespace, because this command must not change it
/// then.
pub async fn refuse_other_installation(session: &Session, objects: &[Object]) -> anyhow::Result<()> {
    let deployments = session.cluster.collection(Resource::deployments(), &session.namespace);
    let operators = deployments.list(&Selector::labels("app.kubernetes.io/name=flux-operator")).await?;
    ensure!(
        operators.iter().all(|operator| operator.label(keys::MANAGED_BY) != Some("Helm")),
        "Helm manages the operator in {}; use helm",
        session.namespace
    );
    for binding in objects.iter().filter(|object| object.kind() == "ClusterRoleBinding") {
        if let Some(live) = collection(session, binding).await?.get(binding.name()).await? {
            let home = tree::text(&live["subjects"][0]["namespace"]);
            ensure!(home == session.namespace, "the operator is installed in {home}; choose that namespace with -n");
        }
    }
    Ok(())
}

pub async fn collection<'a>(session: &'a Session, object: &Object) -> Result<Collection<'a>, Error> {
    Ok(session.cluster.collection(
        session.cluster.resource(object.group(), object.version(), object.kind()).await?,
        object.namespace(),
    ))
}
