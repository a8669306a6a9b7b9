//! One controller's objects: the main copy, and one for each shard.

use std::collections::BTreeMap;

use flux_operator_api::v1::{Component, Storage};
use flux_operator_api::{FieldError, keys};
use flux_operator_kustomize::Resource;
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{self, items_mut, text};
use serde_json::{Value, json};

use crate::shards::{self, Shard, is_shardable};
use crate::sockets::{ARTIFACTS, Shared};
use crate::workload::{POD, POD_ANNOTATIONS, POD_LABELS, manager_mut, push_arguments, replace_argument};
use crate::{Context, host_network, network, profile, single_pod, spiffe, tuning};

/// The kinds that an Alert or a Receiver may name besides Flux's own.
const OPERATOR_KINDS: [&str; 3] = ["FluxInstance", "ResourceSet", "ResourceSetInputProvider"];

pub(crate) fn with_shards(
    main: Context<'_>,
    shards: &[Shard<'_>],
    component: Component,
) -> Result<Vec<Resource>, FieldError> {
    let newest = shards::newest(main, shards);
    let shards = || shards.iter().filter(|shard| shard.components.contains(&component));
    let mut stock = BTreeMap::new();
    for context in [newest, main].into_iter().chain(shards().map(|shard| shard.context)) {
        let version = &context.release.version;
        if !stock.contains_key(version) {
            let objects = context.objects(&component.name())?;
            stock.get(&newest.release.version).into_iter().try_for_each(|installed: &Vec<Object>| {
                shards::check_served(&objects, installed, context.release, newest.release)
            })?;
            stock.insert(version, objects);
        }
    }
    let mut resources = Vec::new();
    for shard in shards() {
        // Shards share the CRDs and the ServiceAccount.
        let own = stock[&shard.context.release.version]
            .iter()
            .filter(|object| matches!(object.kind(), "Deployment" | "Service"));
        for object in
            (Controller { context: shard.context, component, shard: Some(shard) }).configure(own.cloned().collect())
        {
            let mut resource = Resource::from(object);
            resource.move_and_suffix(main.namespace, &format!("-{}", shard.name));
            resources.push(resource);
        }
    }
    let mut objects = stock.remove(&main.release.version).unwrap_or_default();
    if let Some(newer) = stock.remove(&newest.release.version) {
        objects.retain(|object| !object.id().is_crd());
        objects.extend(newer.into_iter().filter(|object| object.id().is_crd()));
    }
    resources.extend(
        Controller { context: main, component, shard: None }.configure(objects).into_iter().map(Resource::from),
    );
    Ok(resources)
}

/// One copy of one controller.
#[derive(Clone, Copy)]
struct Controller<'a> {
    context: Context<'a>,
    component: Component,
    shard: Option<&'a Shard<'a>>,
}

impl Controller<'_> {
    fn configure(self, mut objects: Vec<Object>) -> Vec<Object> {
        objects.extend(self.storage().map(|storage| self.volume_claim(storage)));
        if let Some(shared @ Shared::Node(_)) = self.shared() {
            objects.retain(|object| object.kind() != "Service" || shared.keeps_service(self.component, object));
        }
        for object in &mut objects {
            match object.kind() {
                "Deployment" => self.configure_deployment(object),
                "Service" if self.shard.is_some() => tree::set(object, &["spec", "selector"], "app", self.name()),
                "Service" if self.shares_pod() => single_pod::configure_service(self.context, self.component, object),
                "CustomResourceDefinition" if self.component == Component::Notification => {
                    admit_kinds(object, &self.context.spec.extra_alert_kinds)
                }
                _ => {}
            }
            for (_, settings) in tuning::sections(self.context.spec, self.component, self.shard) {
                tuning::apply(settings, self.component, object);
            }
        }
        let budgets = Vec::from_iter(objects.iter_mut().filter_map(tuning::spread_replicas));
        objects.extend(budgets);
        if self.shard.is_some() {
            objects.iter_mut().for_each(|object| object.set_annotation(keys::SHARD_ROLE, "shard"));
        }
        objects
    }

    /// What the controller shares with the others. A shard always has pods of its own, on the pod network.
    fn shared(&self) -> Option<Shared<'_>> {
        Shared::of(&self.context.spec.cluster).filter(|_| self.shard.is_none())
    }

    fn shares_pod(self) -> bool {
        self.context.spec.cluster.single_pod && self.shard.is_none()
    }

    fn suffixed(self, name: &str) -> String {
        self.shard.map_or_else(|| name.to_owned(), |shard| format!("{name}-{}", shard.name))
    }

    fn name(self) -> String {
        self.suffixed(&self.component.name())
    }

    fn configure_deployment(self, deployment: &mut Object) {
        tree::set(deployment, POD_LABELS, keys::PART_OF, "flux");
        tree::set(deployment, POD_ANNOTATIONS, "cluster-autoscaler.kubernetes.io/safe-to-evict", "true");
        tree::set(deployment, POD, "nodeSelector", json!({"kubernetes.io/os": "linux"}));
        let pull_secret = &self.context.spec.distribution.image_pull_secret;
        if !pull_secret.is_empty() {
            tree::set(deployment, POD, "imagePullSecrets", json!([{"name": pull_secret}]));
        }
        if self.shard.is_some() {
            tree::set(deployment, &["spec", "selector", "matchLabels"], "app", self.name());
            tree::set(deployment, POD_LABELS, "app", self.name());
            tree::set(deployment, POD_ANNOTATIONS, keys::SHARD_ROLE, "shard");
        }
        if let Some(container) = manager_mut(deployment) {
            self.set_addresses(container);
            self.select_objects(container);
        }
        if self.storage().is_some() {
            self.mount_volume(deployment);
        }
        profile::apply(self.context, self.component, deployment);
        spiffe::configure(self.context.spec, self.component, deployment);
        if let Some(Shared::Node(host)) = self.shared() {
            host_network::configure(self.context, host, self.component, deployment);
        }
        if self.shares_pod() {
            single_pod::configure(self.context, self.component, deployment);
        }
        network::configure(self.context, matches!(self.shared(), Some(Shared::Node(_))), deployment);
    }

    fn set_addresses(self, container: &mut Value) {
        let Context { instance, spec, .. } = self.context;
        // On notification-controller the same flag is the address to listen on.
        if self.component != Component::Notification {
            let url = match self.shard {
                _ if !spec.has(Component::Notification) => String::new(),
                Some(_) => network::events_address(instance),
                None => network::events_url(instance),
            };
            replace_argument(container, &format!("--events-addr={url}"));
        }
        let advertise = |service: String| {
            let name = network::service_host(&spec.cluster, &service, "$(RUNTIME_NAMESPACE)");
            let address = match self.shared() {
                Some(Shared::Node(host)) => host_network::artifact_address(self.context, host, self.component),
                Some(shared) => format!("{name}:{}", shared.port(&ARTIFACTS, self.component)),
                None => name,
            };
            format!("--storage-adv-addr={address}")
        };
        if replace_argument(container, &advertise(self.component.name())) && self.shard.is_some() {
            // The last of a repeated flag wins.
            push_arguments(container, [advertise(self.name())]);
        }
    }

    fn select_objects(self, container: &mut Value) {
        replace_argument(container, "--watch-all-namespaces=true");
        if let Some(sharding) =
            self.context.spec.sharding.as_ref().filter(|_| is_shardable(self.context, self.component))
        {
            let key = sharding.key();
            let selector = self.shard.map_or_else(|| format!("!{key}"), |shard| format!("{key}={}", shard.name));
            push_arguments(container, [format!("--watch-label-selector={selector}")]);
        }
    }

    fn storage(&self) -> Option<&Storage> {
        let spec = self.context.spec;
        let is_wanted = self.shard.is_none() || spec.sharding.as_ref().is_some_and(|sharding| sharding.is_persistent());
        spec.storage.as_ref().filter(|_| is_wanted && self.component == Component::Source)
    }

    fn volume_claim(self, storage: &Storage) -> Object {
        let mut claim = Object(json!({
            "apiVersion": "v1",
            "kind": "PersistentVolumeClaim",
            "metadata": {"name": self.component.name()},
            "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": storage.size}}},
        }));
        if !storage.class.is_empty() {
            tree::set(&mut claim, &["spec"], "storageClassName", storage.class.as_str());
        }
        claim
    }

    fn mount_volume(self, deployment: &mut Object) {
        let name = self.suffixed(host_network::VOLUME);
        let mounts = manager_mut(deployment).map(|container| items_mut(container, "/volumeMounts")).unwrap_or_default();
        for mount in mounts.iter_mut().filter(|mount| mount["name"] == "data") {
            tree::set(mount, &[], "name", name.as_str());
        }
        let volume = json!({"name": name, "persistentVolumeClaim": {"claimName": self.name()}});
        let volumes = tree::list_at(deployment, POD, "volumes");
        // The main controller keeps its unused scratch volume, as existing installations have it.
        match volumes.iter_mut().find(|volume| self.shard.is_some() && volume["name"] == "data") {
            Some(scratch) => *scratch = volume,
            None => volumes.push(volume),
        }
    }
}

fn admit_kinds(crd: &mut Object, for_alerts: &[String]) {
    let (list, further) = match text(&crd["spec"]["names"]["kind"]) {
        "Alert" => ("eventSources", for_alerts),
        "Receiver" => ("resources", &[][..]),
        _ => return,
    };
    let pointer = format!("/schema/openAPIV3Schema/properties/spec/properties/{list}/items/properties/kind/enum");
    for version in items_mut(crd, "/spec/versions") {
        if let Some(Value::Array(kinds)) = version.pointer_mut(&pointer) {
            for kind in OPERATOR_KINDS.into_iter().chain(further.iter().map(String::as_str)).map(Value::from) {
                kinds.extend((!kinds.contains(&kind)).then_some(kind));
            }
        }
    }
}
