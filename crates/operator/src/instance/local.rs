//! What is kept in memory for the served instance, from its creation to its deletion.

use std::time::Instant;

use flux_operator_apply::{Applier, Inventory, Migrator, Planner};
use flux_operator_cluster::{Projection, View};
use flux_operator_manifest::Object;
use flux_operator_runtime::controller::RetryState;

use super::artifact::ArtifactPoller;
use super::cause::CauseSearch;
use super::change::ChangeState;
use super::context::Context;
use super::failover::Failover;
use super::keeper::StateKeeper;
use super::needs::Needs;
use super::policy::Retained;
use super::root::guard::RootGuard;
use super::state::{Stored, StoredState};
use super::status::StatusState;
use super::{delivery, environment};
use crate::failure::Failure;
use crate::ownership;

pub struct LocalState {
    /// `None` before the first render is accepted.
    pub stored: Option<Stored>,
    pub is_loaded: bool,
    pub keeper: StateKeeper,
    pub artifact: ArtifactPoller,
    /// Watches the ConfigMaps and the nodes that the spec needs.
    pub environment: View,
    pub needs: Needs,
    pub failover: Failover,
    pub change: ChangeState,
    pub engine: Engine,
    pub retries: Retries,
    pub status: StatusState,
    pub cause: Option<CauseSearch>,
}

/// What brings the cluster to the applied render.
pub struct Engine {
    pub inventory: Inventory,
    pub applier: Applier,
    pub root_guard: RootGuard,
    pub retained: Retained,
    pub migrator: Migrator,
    /// The `forceAt` whose migration is under way.
    pub forced_at: Option<String>,
    pub marks: delivery::Marking,
}

/// The steps that are retried apart, so that one which keeps failing holds up no other.
#[derive(Clone, Copy)]
pub enum Step {
    Mark,
    Apply,
    Root,
    Prune,
    Place,
    Store,
    Restore,
    Migrate,
    RollBack,
    RootFallback,
    Uninstall,
}

pub struct Retries([RetryState<Failure>; Step::Uninstall as usize + 1]);

impl Retries {
    pub fn of(&mut self, step: Step) -> &mut RetryState<Failure> {
        &mut self.0[step as usize]
    }

    pub fn clear(&mut self) {
        self.0.iter_mut().for_each(RetryState::clear);
    }
}

impl LocalState {
    pub fn new(context: &Context, instance: &Object) -> Self {
        let (backoff, wake) = (context.options.flags.backoff(), context.wake.clone());
        let mut planner = Planner::with_policy(context.cluster.clone(), ownership::policy(instance.namespace()));
        planner.override_managers.clone_from(&context.options.override_managers);
        Self {
            stored: None,
            is_loaded: false,
            keeper: StateKeeper::new(context.view(Projection::default())),
            artifact: ArtifactPoller::new(backoff),
            environment: context.view(environment::projection()),
            needs: Needs::default(),
            failover: Failover::new(context.view(environment::projection())),
            change: ChangeState::new(backoff, instance),
            engine: Engine {
                inventory: Inventory::of(instance),
                applier: Applier::with_cache(planner, &context.cache, move || wake()),
                root_guard: RootGuard::new(context.cluster.clone(), context.view(Projection::default())),
                retained: Retained::new(context.view(Projection::default())),
                migrator: Migrator::default(),
                forced_at: None,
                marks: delivery::Marking::default(),
            },
            retries: Retries(std::array::from_fn(|_| RetryState::new(backoff))),
            status: StatusState::new(instance, None),
            cause: None,
        }
    }

    pub fn state(&self) -> Option<&StoredState> {
        self.stored.as_ref().map(|stored| &stored.state)
    }

    /// When each retry and each poll is due.
    pub fn deadlines(&self) -> impl Iterator<Item = Instant> {
        let retries = self.retries.0.iter().chain([&self.change.retry]).map(RetryState::retry_at);
        let routine = self.change.next_routine.map(|(_, due)| due);
        retries
            .chain([
                routine,
                self.artifact.deadline(),
                self.failover.deadline(),
                self.engine.retained.next_poll(),
                self.engine.root_guard.next_poll(),
                self.engine.root_guard.orphaning.resumes(),
                self.engine.marks.contention.resumes(),
                self.keeper.contention.resumes(),
            ])
            .flatten()
    }
}
