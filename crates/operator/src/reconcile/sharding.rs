//! The reconcile's part in sharding: the shards' health and status, and the orders for the assigner.

use std::collections::BTreeSet;

use flux_operator_api::condition::{Finding, Truth};
use flux_operator_api::instance::ShardStatus;
use flux_operator_api::keys::CRD_AHEAD;
use flux_operator_apply::crd;
use flux_operator_cluster::Resource;
use flux_operator_manifest::text::some_of;

use super::Installation;
use crate::readiness;
use crate::report::Seen;
use crate::shards::{MAIN, Moves, Orders, Population, rank_of};

const SHARDS_READY: &str = "ShardsReady";
const ASSIGNED: &str = "NamespacesAssigned";

impl Installation {
    /// The health that counts for Ready and for rollback. A canary is there to fail without harm.
    pub(super) fn main_health(&self, is_proven: bool) -> Finding {
        let canaries = self.layout.shards.values().filter(|shard| self.layout.is_canary(shard));
        let excused: BTreeSet<_> = canaries.flat_map(|shard| shard.controllers.values()).collect();
        let deployments =
            self.objects.iter().map(|desired| &desired.id).filter(|id| id.is_deployment() && !excused.contains(id));
        readiness::controllers(readiness::CONTROLLERS_READY, deployments, &self.applier.live, is_proven)
    }

    pub(super) fn tend_shards(&mut self, seen: &Seen) {
        let Some(state) = &self.state else { return };
        let was_ready = self.shared.orders.borrow().as_ref().map(|orders| orders.ready.clone()).unwrap_or_default();
        let (mut statuses, mut ready, mut trouble) = (Vec::new(), BTreeSet::new(), None);
        for (name, shard) in &self.layout.shards {
            let is_proven = state.is_proven && !self.layout.is_canary(shard);
            let health =
                readiness::controllers(SHARDS_READY, shard.controllers.values(), &self.applier.live, is_proven);
            // Until the rollout is done, main controllers that select every object may still run.
            if health.status == Truth::True && (state.is_proven || was_ready.contains(name)) {
                ready.insert(name.clone());
            }
            let tally = seen.population.shards.get(name).cloned().unwrap_or_default();
            statuses.push(ShardStatus {
                name: name.clone(),
                version: shard.version.as_ref().map(|version| format!("v{version}")).unwrap_or_default(),
                ready: health.status == Truth::True,
                namespaces: tally.namespaces.len() as i64,
                objects: tally.objects as i64,
                failing: tally.failing as i64,
            });
            if health.status != Truth::True
                && name != MAIN
                && trouble.as_ref().is_none_or(|worst: &Finding| worst.status != Truth::False)
            {
                trouble = Some(health);
            }
        }
        let is_sharded = statuses.iter().any(|status| status.name != MAIN);
        if is_sharded {
            self.findings.push(
                trouble.unwrap_or_else(|| Finding::new(SHARDS_READY, Truth::True, "Healthy", "Every shard is ready")),
            );
        }
        self.reporter.status.shards = if is_sharded { statuses } else { Vec::new() };
        self.findings.extend(self.crds_ahead());
        self.findings.extend(warnings(&seen.population));
        self.give_orders(ready, seen);
    }

    fn give_orders(&mut self, ready: BTreeSet<String>, seen: &Seen) {
        let assigns = self.state.as_ref().is_some_and(|state| state.applied.inputs.assigns_namespaces);
        let crds = self.applier.live.all(&Resource::crds());
        let served = crds
            .iter()
            .filter(|crd| crd::is_established(crd) && !crd.is_terminating())
            .map(|crd| Resource::defined_by(crd));
        let kinds = served.filter(|resource| rank_of(&resource.group, &resource.kind).is_some()).collect();
        let orders = Orders {
            layout: self.layout.clone(),
            assigns,
            ready,
            kinds,
            has_leftovers: !assigns && seen.population.has_our_labels,
        };
        self.shared.order(self.applier.live.has_listed(&Resource::crds()).then_some(orders));
        let ignored = some_of(&seen.population.ignored_namespaces);
        self.findings.extend(match &seen.moves {
            Moves::UnderWay => {
                Some(Finding::new(ASSIGNED, Truth::Unknown, "Moving", "Objects are moving between shards"))
            }
            Moves::Waiting(shard) => Some(Finding::new(
                ASSIGNED,
                Truth::False,
                "ShardNotReady",
                format!("Objects move to {shard} once it is ready"),
            )),
            Moves::Failed(message) => Some(Finding::new(ASSIGNED, Truth::False, "MoveFailed", message)),
            Moves::Done if !assigns => None,
            Moves::Done if ignored.is_empty() => {
                Some(Finding::new(ASSIGNED, Truth::True, "Assigned", "Every object is in its namespace's shard"))
            }
            Moves::Done => Some(Finding::new(
                ASSIGNED,
                Truth::False,
                "LabelIgnored",
                format!("These stay with the main controllers: {ignored}"),
            )),
        });
    }

    fn crds_ahead(&self) -> Option<Finding> {
        let crds = self.applier.live.all(&Resource::crds());
        let newest =
            crds.iter().filter(|crd| crd.annotation(CRD_AHEAD).is_some()).filter_map(|crd| crd::release(crd)).max()?;
        let message = format!(
            "The CRDs are those of Flux {newest}, for every namespace: they are cluster-wide and cannot be canaried. They stay when the canary goes"
        );
        Some(Finding::new("CRDsAhead", Truth::True, "Canary", message))
    }
}

fn warnings(population: &Population) -> impl Iterator<Item = Finding> {
    let stranded = population.without_shard + population.without_controller;
    let examples = population.stranded_examples.join(", ");
    let stranded = (stranded > 0).then(|| {
        Finding::new(
            "ObjectsStranded",
            Truth::True,
            "NoController",
            format!("No controller reconciles {stranded} objects, because of their shard label: {examples}"),
        )
    });
    let split = population.broken_references.join("; ");
    let split = (!split.is_empty()).then(|| {
        Finding::new(
            "ReferencesSplit",
            Truth::True,
            "DifferentShards",
            format!("These work only within one shard: {split}"),
        )
    });
    stranded.into_iter().chain(split)
}
