//! `spec.dependsOn`.

use flux_operator_api::set::Dependency;
use flux_operator_cluster::{Cluster, Error};
use flux_operator_expression::{self as expression, Unmet};
use flux_operator_health::{Health, of_any};
use flux_operator_manifest::{Object, ObjectId, tree};

use crate::Failure;
use crate::failure::{DEPENDENCY_NOT_READY, INVALID_EXPRESSION};
use crate::projection::LAST_APPLIED;

/// Dependencies are read as the operator, so that a tenant can wait for the platform.
pub struct Reader<'a> {
    pub operator: &'a Cluster,
    /// The set's own client, if that has other rights.
    pub account: Option<&'a Cluster>,
    pub namespace: &'a str,
}

impl Reader<'_> {
    pub async fn check(&self, dependencies: &[Dependency]) -> Result<(), Failure> {
        for (index, dependency) in dependencies.iter().enumerate() {
            let (group, version) = dependency.api_version.split_once('/').unwrap_or(("", &dependency.api_version));
            let id = ObjectId::new(group, &dependency.kind, &dependency.namespace, &dependency.name);
            let unmet = |problem: String| Failure::new(DEPENDENCY_NOT_READY, format!("The dependency {id} {problem}"));
            let object = match read(self.operator, &id, version).await {
                Err(error @ (Error::NotServed(_) | Error::BadName(_))) => {
                    return Err(unmet(format!("cannot be read: {error}")));
                }
                found => found?,
            };
            if dependency.ready && !dependency.ready_expr.is_empty() {
                let (source, visible) =
                    (dependency.ready_expr.clone(), self.visible(object.clone().unwrap_or_default(), version).await?);
                let verdict = tokio::task::spawn_blocking(move || expression::holds(&source, &visible)).await;
                match verdict.unwrap_or_else(|_| Err(Unmet::Invalid("evaluating it has failed".into()))) {
                    Err(Unmet::Invalid(problem)) => {
                        return Err(Failure::new(INVALID_EXPRESSION, problem)
                            .within(format!("spec.dependsOn[{index}].readyExpr")));
                    }
                    Err(Unmet::NotYet(why)) if object.is_some() => {
                        return Err(unmet(format!("is not ready: readyExpr {why}")));
                    }
                    _ => {}
                }
            }
            match object.map(|object| of_any(&object)) {
                None => return Err(unmet("does not exist".into())),
                Some(health) if health != Health::Ready && dependency.ready && dependency.ready_expr.is_empty() => {
                    return Err(unmet("is not ready".into()));
                }
                Some(_) => {}
            }
        }
        Ok(())
    }

    /// What an expression may see. Its verdicts would spell out, bit by bit, whatever it is shown.
    async fn visible(&self, mut object: Object, version: &str) -> Result<Object, Error> {
        tree::remove(&mut object, "/metadata/annotations", LAST_APPLIED);
        tree::remove(&mut object, "/metadata", "managedFields");
        if object.id().is("", "Secret") && object.namespace() != self.namespace {
            tree::remove(&mut object, "", "data");
        }
        if let Some(account) = self.account.filter(|_| !object.name().is_empty()) {
            match read(account, &object.id(), version).await {
                Err(error) if error.has_code(403) => {
                    tree::map_at(&mut object, &[])
                        .retain(|key, _| ["apiVersion", "kind", "metadata", "status"].contains(&key.as_str()));
                    tree::remove(&mut object, "/metadata", "annotations");
                }
                other => drop(other?),
            }
        }
        Ok(object)
    }
}

async fn read(cluster: &Cluster, id: &ObjectId, version: &str) -> Result<Option<Object>, Error> {
    let resource = cluster.resource(&id.group, version, &id.kind).await?;
    let namespace = match cluster.is_namespaced(&resource).await? {
        true if id.namespace.is_empty() => {
            return Err(Error::NotServed(format!(
                "{} without a namespace; give the entry of spec.dependsOn one",
                id.kind
            )));
        }
        true => &id.namespace,
        false => "",
    };
    cluster.collection(resource, namespace).get(&id.name).await
}
