//! The ConfigMaps and the node that a render depends on.

use flux_operator_api::condition::{Finding, Truth};
use flux_operator_api::{FieldError, FluxInstance};
use flux_operator_apply::Scope;
use flux_operator_cluster::{Deletion, Resource, Selector};
use flux_operator_manifest::ObjectId;
use flux_operator_manifest::tree::text;
use flux_operator_render::Environment;

use super::Installation;
use crate::failure::Failure;
use crate::placement;

impl Installation {
    /// Watches what the spec needs. `None` until those watches have listed.
    pub(super) fn environment(&mut self, instance: &FluxInstance) -> Result<Option<Environment>, Failure> {
        let (spec, host) = (&instance.spec, instance.spec.cluster.host_network());
        let config_map = |name| Scope {
            resource: Resource::config_maps(),
            namespace: instance.namespace().into(),
            selector: Selector::name(name),
        };
        let nodes = host.map(|_| Scope {
            resource: Resource::nodes(),
            namespace: String::new(),
            selector: Selector::default(),
        });
        self.surroundings.watch(spec.config_maps().into_iter().map(config_map).chain(nodes).collect());
        if !self.surroundings.is_complete() {
            return Ok(None);
        }
        let config_maps = self.surroundings.all(&Resource::config_maps());
        let mut environment = Environment::with_config_maps(spec, config_maps.iter().map(AsRef::as_ref));
        if let Some(name) = spec.cluster.trust_bundle.as_ref().map(|bundle| &bundle.config_map_ref.name) {
            FieldError::unless(
                environment.config_maps.contains_key(name),
                "spec.cluster.trustBundle",
                format!("ConfigMap {name} was not found"),
            )?;
        }
        if let Some(host) = host {
            let present = self.state.as_ref().and_then(|state| state.applied.inputs.node.as_ref());
            let node = placement::choose(host, &self.surroundings.all(&Resource::nodes()), present);
            environment.node = Some(node.ok_or_else(placement::no_node)?);
            environment.api_server.clone_from(&self.shared.options.api_server);
        }
        Ok(Some(environment))
    }

    /// `Recreate` starts no new pod until the old one is gone, and on an unreachable node it never
    /// goes by itself. The controllers' own leader election covers one that is in fact still alive.
    pub(super) async fn release_stranded_pods(&mut self) -> Result<(), Failure> {
        let Some(node) = self.state.as_ref().and_then(|state| state.applied.inputs.node.as_ref()) else {
            return Ok(());
        };
        self.findings.push(Finding::new(
            "HostNetwork",
            Truth::True,
            "Pinned",
            format!("The controllers run on the node {}", node.name),
        ));
        for pod in self
            .applier
            .live
            .all(&Resource::pods())
            .iter()
            .filter(|pod| pod.is_terminating() && pod["metadata"]["deletionGracePeriodSeconds"] != 0)
        {
            let home = self.surroundings.get(&ObjectId::new("", "Node", "", text(&pod["spec"]["nodeName"])));
            if home.is_some_and(|home| placement::is_unreachable(&home)) {
                self.shared
                    .cluster
                    .collection(Resource::pods(), pod.namespace())
                    .delete(pod, Deletion::WithoutGrace)
                    .await?;
            }
        }
        Ok(())
    }
}
