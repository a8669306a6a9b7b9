//! The fields that can be read straight from the cluster.

use std::collections::BTreeSet;

use flux_operator_api::v1::{Component, HostNetwork, Listener};
use flux_operator_cluster::Resource;
use flux_operator_flux::group;
use flux_operator_manifest::ObjectId;
use flux_operator_manifest::tree::{self, items, text};
use flux_operator_manifest::{Minor, Object};
use flux_operator_render::rules::is_token_rule;
use flux_operator_render::versions::IDENTITY_BY_RBAC;
use flux_operator_render::workload::{Image, POD, SINGLE_POD, flag_value, manager, separate};
use semver::Version;
use serde_json::{Value, json};

use super::single_pod::claim_name;
use super::{Running, add_patches, residue, sync};
use crate::Error;
use crate::patch::patch_for;
use crate::review::{ADMIN_BINDING, has_other_admin_binding};
use crate::settings::{IDENTITY_GATE, flags};

const ACCOUNT: &str = "--default-service-account";

impl Running {
    pub(super) async fn outline(&self, version: &Version, is_minimal: bool) -> Result<Value, Error> {
        let components: Vec<Component> =
            Component::ALL.into_iter().filter(|component| self.main(*component).is_some()).collect();
        let first = components.first().and_then(|component| self.main(*component));
        let first = first.ok_or_else(|| {
            Error::Unfit(
                "no controller has its usual name, such as source-controller, as its Deployment's or its container's, so none can be taken over. Write the instance by hand; it is held until those Deployments are scaled to zero".into(),
            )
        })?;
        let registry = Image::of(first).repository.rsplit_once('/').map_or("ghcr.io/fluxcd", |(registry, _)| registry);
        let mut spec = json!({
            "distribution": {
                "version": version,
                "registry": registry,
                "imagePullSecret": first["spec"]["template"]["spec"]["imagePullSecrets"][0]["name"],
                "pinDigests": (!is_minimal && Image::of(first).digest.is_empty()).then_some(false),
            },
            "components": components,
            "cluster": self.cluster_section(first, version).await?,
            "sharding": self.sharding(&components),
            "storage": self.storage().await?,
            "sync": self.sync(&components).await?,
        });
        tree::drop_nulls(&mut spec);
        add_patches(&mut spec, self.fixed_patches().await?);
        Ok(spec)
    }

    fn main(&self, component: Component) -> Option<&Object> {
        self.deployments.iter().find(|deployment| deployment.name() == component.name())
    }

    /// The flag's value on one controller.
    fn flag(&self, component: Component, flag: &str) -> Option<String> {
        let all = flags(manager(self.main(component)?)?, &self.namespace);
        all.into_iter().rev().find(|(own, _)| own == flag).map(|(_, value)| value)
    }

    pub(super) async fn get(&self, group: &str, kind: &str, name: &str) -> Result<Option<Object>, Error> {
        Ok(self.cluster.find(&ObjectId::new(group, kind, &self.namespace, name)).await?)
    }

    async fn cluster_section(&self, first: &Object, version: &Version) -> Result<Value, Error> {
        let addresses = ["--storage-adv-addr", "--events-addr"].into_iter();
        let mut addresses = addresses
            .flat_map(|flag| self.deployments.iter().filter_map(move |deployment| flag_value(deployment, flag)));
        let domain = addresses
            .find_map(|address| Some(address.split_once(".svc")?.1.split(':').next()?.trim_matches(['.', '/'])));
        // A field that would lock down more than is locked down today could stop tenants' deployments.
        let holds_on = |components: &[Component], flag: &str, value: &str| {
            let mut running = components.iter().filter(|component| self.main(**component).is_some()).peekable();
            running.peek().is_some() && running.all(|component| self.flag(*component, flag).as_deref() == Some(value))
        };
        let account = self.flag(Component::Kustomize, ACCOUNT).filter(|account| {
            holds_on(&[Component::Kustomize, Component::Helm], ACCOUNT, account)
                && holds_on(&[Component::Kustomize], "--no-remote-bases", "true")
                && holds_on(&Component::ALL[1..], "--no-cross-namespace-refs", "true")
        });
        let identity_users =
            [Component::Source, Component::Kustomize, Component::Notification, Component::ImageReflector];
        let has_gate = (Minor(2, 6)..IDENTITY_BY_RBAC).contains(&Minor::from(version))
            && identity_users.iter().any(|user| holds_on(&[*user], IDENTITY_GATE, "true"));
        let role = ObjectId::new(
            "rbac.authorization.k8s.io",
            "ClusterRole",
            "",
            &format!("crd-controller-{}", self.namespace),
        );
        let creates_tokens = Minor::from(version) >= IDENTITY_BY_RBAC
            && self.cluster.find(&role).await?.is_some_and(|role| items(&role["rules"]).iter().any(is_token_rule));
        let is_openshift = manager(first)
            .is_some_and(|container| container["securityContext"]["seccompProfile"].is_null())
            && self.cluster.any_version("security.openshift.io", "SecurityContextConstraints").await?.is_some();
        Ok(json!({
            "type": is_openshift.then_some("openshift"),
            "domain": domain.filter(|domain| !domain.is_empty()),
            "serviceNames": (domain == Some("")).then_some("Short"),
            "networkPolicy": self.get("networking.k8s.io", "NetworkPolicy", "allow-egress").await?.is_some(),
            "multitenant": account.as_ref().map(|_| true),
            "tenantDefaultServiceAccount": account.filter(|account| account != "default"),
            "objectLevelWorkloadIdentity": has_gate.then_some(true),
            "objectIdentityRBAC": creates_tokens.then_some(true),
        }))
    }

    fn sharding(&self, components: &[Component]) -> Option<Value> {
        let found = self.deployments.iter().filter_map(|deployment| {
            let selector = flag_value(deployment, "--watch-label-selector")?;
            let (key, shard) = selector.split_once('=').or_else(|| selector.strip_suffix(')')?.split_once(" in ("))?;
            let component = Component::from_name(deployment.name().strip_suffix(shard)?.strip_suffix('-')?)?;
            components.contains(&component).then_some((key, shard, component))
        });
        let found: Vec<(&str, &str, Component)> = found.collect();
        let (key, ..) = found.first()?;
        let shards: BTreeSet<&str> = found.iter().filter(|(own, ..)| own == key).map(|(_, shard, _)| *shard).collect();
        let narrowed = shards.iter().filter_map(|shard| {
            let own: BTreeSet<Component> =
                found.iter().filter(|(_, own, _)| own == shard).map(|(.., component)| *component).collect();
            let lacks_some =
                components.iter().any(|component| *component != Component::Notification && !own.contains(component));
            lacks_some.then(|| ((*shard).to_owned(), json!({"components": own})))
        });
        let overrides = Some(narrowed.collect::<Value>()).filter(|overrides| *overrides != json!({}));
        Some(json!({"key": key, "shards": shards, "overrides": overrides}))
    }

    /// A claim under any other name stays the user's, and is mounted by a patch.
    async fn storage(&self) -> Result<Option<Value>, Error> {
        let name = Component::Source.name();
        let volumes = self
            .main(Component::Source)
            .map_or(&[][..], |source| items(&source["spec"]["template"]["spec"]["volumes"]));
        if !volumes.iter().any(|volume| volume["persistentVolumeClaim"]["claimName"] == name.as_str()) {
            return Ok(None);
        }
        let claim = self
            .get("", "PersistentVolumeClaim", &name)
            .await?
            .filter(|claim| claim["spec"]["accessModes"] == json!(["ReadWriteOnce"]));
        Ok(claim.map(|claim| json!({"class": claim["spec"]["storageClassName"], "size": claim["spec"]["resources"]["requests"]["storage"]})))
    }

    /// Bootstrap names the root objects after the namespace.
    async fn sync(&self, components: &[Component]) -> Result<Option<Value>, Error> {
        let can_sync = components.starts_with(&[Component::Source, Component::Kustomize]);
        let root = self.get(group::KUSTOMIZE, "Kustomization", &self.namespace).await?;
        let Some(root) = root.filter(|_| can_sync) else { return Ok(None) };
        let reference = &root["spec"]["sourceRef"];
        let is_twin =
            reference["name"] == root.name() && reference["namespace"].as_str().is_none_or(|own| own == self.namespace);
        let source = self.get(group::SOURCE, text(&reference["kind"]), root.name()).await?;
        let Some(source) = source.filter(|source| is_twin && source.kind() != "ExternalArtifact") else {
            return Ok(None);
        };
        Ok(Some(sync::section(&source, &root)))
    }

    /// Returns the patches that a plan cannot reveal: those for immutable selectors, which would fail its dry run,
    /// and those for a grant that is absent on purpose.
    async fn fixed_patches(&self) -> Result<Vec<Value>, Error> {
        let mut patches = Vec::new();
        let in_pod = Vec::from_iter(self.single_pod.iter().flat_map(separate));
        let own_pod = self.single_pod.iter().filter(|pod| pod.name() == SINGLE_POD);
        for deployment in self.deployments.iter().filter(|one| !in_pod.contains(one)).chain(own_pod) {
            let selector = &deployment["spec"]["selector"];
            let key = if deployment.name() == SINGLE_POD { "app.kubernetes.io/name" } else { "app" };
            if *selector != json!({"matchLabels": {key: deployment.name()}}) {
                let mut labels = json!({key: null});
                tree::map_at(&mut labels, &[]).extend(selector["matchLabels"].as_object().cloned().unwrap_or_default());
                let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": selector["matchLabels"]}}});
                patches.push(patch_for(deployment, json!({"spec": spec})));
            }
        }
        let (bindings, name) = (Resource::cluster_role_bindings(), format!("{ADMIN_BINDING}-{}", self.namespace));
        if !has_other_admin_binding(&self.cluster).await?
            && self.cluster.collection(bindings.clone(), "").get(&name).await?.is_none()
        {
            let binding =
                json!({"apiVersion": bindings.api_version(), "kind": bindings.kind, "metadata": {"name": name}});
            patches.push(patch_for(&Object(binding), json!({"$patch": "delete"})));
        }
        Ok(patches)
    }
}

impl Running {
    /// Adds what the pod as a whole shows.
    pub(super) async fn outline_single_pod(&self, pod: &Object, spec: &mut Value) -> Result<(), Error> {
        let own = &pod["spec"]["template"]["spec"];
        tree::set(spec, &["cluster"], "singlePod", true);
        if own["hostNetwork"] == true {
            let mut expose = Vec::new();
            for (service, listener) in [
                ("source-controller", Listener::Artifacts),
                (SINGLE_POD, Listener::Artifacts),
                ("notification-controller", Listener::Events),
                ("webhook-receiver", Listener::Webhooks),
            ] {
                let exists = self.get("", "Service", service).await?.is_some();
                expose.extend((exists && !expose.contains(&listener)).then_some(listener));
            }
            let is_new =
                |key: &&str| *key != "node.kubernetes.io/unreachable" && !HostNetwork::BOOTSTRAP_TAINTS.contains(key);
            let tolerate =
                Vec::from_iter(items(&own["tolerations"]).iter().filter_map(|one| one["key"].as_str()).filter(is_new));
            let host =
                json!({"enabled": true, "expose": expose, "tolerate": tolerate, "nodeSelector": own["nodeSelector"]});
            residue::set_all(spec, &["cluster", "hostNetwork"], &host);
        }
        // The volume holds only a cache, so a new claim of the same kind loses nothing.
        if let Some(name) = claim_name(pod)
            && let Some(claim) = self.get("", "PersistentVolumeClaim", name).await?
        {
            let size = &claim["spec"]["resources"]["requests"]["storage"];
            residue::set_all(spec, &["storage"], &json!({"class": claim["spec"]["storageClassName"], "size": size}));
        }
        // Clouds and users' own bindings know the account by its name.
        let mut fields = json!({});
        if let Some(account) = own["serviceAccountName"].as_str().filter(|name| Component::from_name(name).is_none()) {
            tree::set(&mut fields, POD, "serviceAccountName", account);
            let mut ours = pod.clone();
            ours.set_name(SINGLE_POD);
            add_patches(spec, vec![patch_for(&ours, fields)]);
        }
        Ok(())
    }
}
