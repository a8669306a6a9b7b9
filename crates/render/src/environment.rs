//! What a render needs besides the instance and the release.

use std::collections::BTreeMap;

use flux_operator_api::v1::ApiServer;
use flux_operator_api::v1::FluxInstanceSpec;
use flux_operator_manifest::{Minor, Object};
use serde::{Deserialize, Serialize};

/// What a render needs from the cluster. The default is enough for an instance with no `patchesFrom` and no host
/// network.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Environment {
    /// The data of the ConfigMaps that the spec names, by name.
    pub config_maps: BTreeMap<String, BTreeMap<String, String>>,
    /// On the host network: where the controllers run. Without it they are not pinned.
    pub node: Option<Node>,
    /// On the host network: how to reach the API server, if the spec does not say.
    pub api_server: Option<ApiServer>,
    /// The minor of Flux that runs, which a range keeps even if this operator does not know it.
    #[serde(skip)]
    pub running: Option<Minor>,
}

/// The node that controllers on the host network are pinned to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Node {
    /// The node's name.
    pub name: String,
    /// Whether the node's address is IPv6, which needs brackets in a URL.
    pub is_ipv6: bool,
}

impl Environment {
    /// Takes the ConfigMaps that the spec names from among `objects`.
    pub fn from_config_maps<'a>(spec: &FluxInstanceSpec, objects: impl IntoIterator<Item = &'a Object>) -> Self {
        let named = objects
            .into_iter()
            .filter(|object| object.id().is("", "ConfigMap") && spec.config_maps().contains(object.name()));
        let data = |object: &Object| {
            let entries = object["data"].as_object().into_iter().flatten();
            entries
                .map(|(key, value)| (key.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
                .collect()
        };
        Self { config_maps: named.map(|object| (object.name().to_owned(), data(object))).collect(), ..Self::default() }
    }
}
