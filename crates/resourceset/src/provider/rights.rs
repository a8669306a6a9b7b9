//! Whose rights and credentials a provider lists with.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flux_operator_api::FieldError;
use flux_operator_api::provider::ResourceSetInputProviderSpec;
use flux_operator_cluster::{Cluster, Resource};
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{items, text};
use flux_operator_providers::{Account, Credentials, Error, Identity, Query, SecretData};
use serde::Deserialize;
use serde_json::json;

use crate::Options;

const FIELD: &str = "spec.serviceAccountName";
/// Annotations with which Flux signs in to any registry with an account's own token.
const UNSUPPORTED: &str = "credential.auth.fluxcd.io/";

/// The account that a provider acts as, or `None` for the operator's own rights, which no tenant gets.
pub fn account<'a>(
    named: &'a str,
    default: Option<&'a str>,
    namespace: &str,
    options: &Options,
) -> Result<Option<&'a str>, FieldError> {
    let account = Some(named).filter(|name| !name.is_empty()).or(default);
    let is_tenant = options.is_locked_down() && namespace != options.namespace;
    FieldError::unless(
        account.is_some() || !is_tenant,
        FIELD,
        "is required, because tenants may not use the operator's identity",
    )?;
    Ok(account)
}

/// Reads the Secrets and the account that a spec names, and gives warnings about them.
pub async fn credentials(
    cluster: &Cluster,
    options: &Options,
    namespace: &str,
    spec: &ResourceSetInputProviderSpec,
    query: &Query,
) -> Result<(Credentials, Vec<String>), Error> {
    let find = async |field: &str, resource: Resource, name: &str| {
        let kind = resource.kind.clone();
        let found = cluster.collection(resource, namespace).get(name).await;
        found.map_err(|error| Error::Failed(format!("{field}: {kind} {name}: {error}")))
    };
    let get = async |field: &str, resource: Resource, name: &str| {
        let missing =
            Error::Failed(format!("{field}: the provider's namespace has no {} called {name}", resource.kind));
        find(field, resource, name).await?.ok_or(missing)
    };
    let mut credentials = Credentials::default();
    if let Some(reference) = &spec.secret_ref {
        credentials.secret = Some(data(&get("spec.secretRef", Resource::secrets(), &reference.name).await?));
    }
    if let Some(reference) = &spec.cert_secret_ref {
        credentials.certificates = Some(data(&get("spec.certSecretRef", Resource::secrets(), &reference.name).await?));
    }
    let name = match query.uses_cloud_identity() {
        true => account(&spec.service_account_name, options.default_identity_account.as_deref(), namespace, options)?,
        false => {
            Some(spec.service_account_name.as_str()).filter(|name| !name.is_empty() && spec.url.starts_with("oci"))
        }
    };
    let Some(name) = name else {
        credentials.identity = query.uses_cloud_identity().then_some(Identity::Pod);
        return Ok((credentials, Vec::new()));
    };
    let object = get(FIELD, accounts(), name).await?;
    let annotations = BTreeMap::<String, String>::deserialize(&object["metadata"]["annotations"]).unwrap_or_default();
    let warning = annotations.keys().any(|key| key.starts_with(UNSUPPORTED));
    let warning = warning.then(|| format!("The annotations {UNSUPPORTED}* of ServiceAccount {name} have no effect"));
    if query.uses_cloud_identity() {
        credentials.identity = Some(identity(cluster, &object, annotations));
    } else {
        // The kubelet, too, passes over a pull Secret that does not exist.
        for reference in items(&object["imagePullSecrets"]) {
            credentials
                .pull_secrets
                .extend(find(FIELD, Resource::secrets(), text(&reference["name"])).await?.as_ref().map(data));
        }
    }
    Ok((credentials, warning.into_iter().collect()))
}

fn accounts() -> Resource {
    Resource::new("v1", "ServiceAccount", "serviceaccounts")
}

fn identity(cluster: &Cluster, account: &Object, annotations: BTreeMap<String, String>) -> Identity {
    let (cluster, id) = (cluster.clone(), account.id());
    Identity::Account(Account::new(account.namespace(), account.name(), annotations, move |audience| {
        let (cluster, id) = (cluster.clone(), id.clone());
        Box::pin(async move {
            let spec = json!({"audiences": [audience], "expirationSeconds": 600});
            let request = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": spec});
            let issued =
                cluster.collection(accounts(), &id.namespace).create_subresource(&id.name, "token", &request).await;
            issued.map(|issued| text(&issued["status"]["token"]).to_owned()).map_err(|error| error.to_string())
        })
    }))
}

fn data(secret: &Object) -> SecretData {
    let entries = secret["data"].as_object().into_iter().flatten();
    entries.filter_map(|(key, value)| Some((key.clone(), STANDARD.decode(text(value)).ok()?))).collect()
}
