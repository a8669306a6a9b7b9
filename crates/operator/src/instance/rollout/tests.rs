use flux_operator_flux::kustomization;
use flux_operator_health::Health;
use flux_operator_render::Node;
use serde_json::json;

use super::*;
use crate::instance::fixtures::*;

fn with_rollback(enabled: bool) -> Object {
    instance(json!({"rollback": {"enabled": enabled}}))
}

#[test]
fn a_render_is_rolled_back_only_when_it_is_late_and_to_blame() {
    let now = Now::read();
    let good = healthy("2.8.0", &[], minutes_ago(now, 60));
    let [fresh, late] = [1, 6].map(|minutes| rolling_out(&good, "2.9.0", &[], minutes_ago(now, minutes)));
    let Fallback { state, objects, .. } = last_healthy(&late, "", minutes_ago(now, 6)).ok().unwrap();
    let undone = Stored::new(state, objects);
    let of_root = Failure {
        blocker: Some(kustomization::id("n", "r").into()),
        ..failure(Reason::ReconciliationFailed, Retry::WithBackoff)
    };
    let refused = |retry| Err(failure(Reason::ReconciliationFailed, retry));
    let crashed = || Rollout::RollBack("Deployment/n/helm-controller: CrashLoopBackOff".into());
    for (row, (enabled, stored, observed, applied, expected)) in [
        (true, &fresh, observed(Health::Ready), Ok(()), Rollout::Finish),
        (true, &fresh, observed(Health::Rolling), Ok(()), Rollout::Wait),
        (true, &good, observed(Health::Rolling), Ok(()), Rollout::Finish),
        (true, &fresh, observed(crashing()), Ok(()), Rollout::Wait),
        (true, &late, observed(crashing()), Ok(()), crashed()),
        (false, &late, observed(crashing()), Ok(()), Rollout::Wait),
        (true, &good, observed(crashing()), Ok(()), Rollout::Wait),
        (true, &undone, observed(crashing()), Ok(()), Rollout::Wait),
        (true, &late, Observed { has_listed_pods: false, ..observed(crashing()) }, Ok(()), Rollout::Wait),
        (true, &late, observed(Health::Ready), Err(of_root), Rollout::Finish),
        (true, &late, observed(Health::Ready), refused(Retry::WithBackoff), Rollout::RollBack("it failed".into())),
        (true, &late, observed(crashing()), refused(Retry::Soon), Rollout::Wait),
        (true, &late, observed(crashing()), Err(failure(Reason::DowngradeRefused, Retry::WithBackoff)), Rollout::Wait),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(
            decide(
                &Facts { instance: &with_rollback(enabled), stored, observed: &observed, timeout: TIMEOUT, now },
                &applied
            ),
            expected,
            "row {row}"
        );
    }
}

#[test]
fn a_failing_canary_does_not_hold_up_the_rollout() {
    let now = Now::read();
    for (version, expected) in [("2.9.0", Rollout::Finish), ("2.8.0", Rollout::Wait)] {
        let stored = healthy("2.8.0", &[deployment("helm-controller", Some("blue"), version)], now.timestamp);
        let facts = Facts {
            instance: &with_rollback(false),
            stored: &stored,
            observed: &observed(Health::Ready),
            timeout: TIMEOUT,
            now,
        };
        assert_eq!(decide(&facts, &Ok(())), expected, "{version}");
    }
}

#[test]
fn an_unsafe_rollback_is_refused_with_its_reason() {
    let then = Timestamp::UNIX_EPOCH;
    let upgrade = |from, old: &[Object], new: &[Object]| rolling_out(&healthy(from, old, then), "2.9.0", new, then);
    let (mut moved, (first, objects)) = (upgrade("2.8.0", &[], &[]), render("2.9.0", &[]));
    let node = |name: &str| Some(Node { name: name.into(), is_ipv6: false });
    (moved.state.applied.inputs.node, moved.state.fallback.as_mut().unwrap().inputs.node) = (node("new"), node("old"));
    let mut damaged = upgrade("2.8.0", &[], &[]);
    damaged.state.fallback.as_mut().unwrap().digest = "other".into();
    for (stored, expected) in [
        (upgrade("2.8.0", &root("main"), &root("main")), "Rolled back to v2.8.0"),
        (upgrade("2.8.0", &[], &root("main")), "Rolled back to v2.8.0"),
        (Stored::new(StoredState::starting(first, None, then), objects), "no other state has been healthy"),
        (damaged, "damaged"),
        (moved, "Rolled back to v2.8.0"),
        (upgrade("2.8.0", &root("main"), &root("next")), "edited or removed the root sync"),
        (upgrade("2.8.0", &root("main"), &[]), "edited or removed the root sync"),
        (upgrade("2.2.0", &[], &[]), "lose HelmRelease fields"),
    ] {
        let message =
            last_healthy(&stored, "", then).map_or_else(|failure| failure.message, |fallback| fallback.message);
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_root_that_does_not_fetch_is_given_up_when_a_fix_could_not_arrive() {
    let (now, failing) = (Now::read(), ("False", "GitOperationFailed"));
    let mut good = healthy("2.8.0", &root("main"), minutes_ago(now, 60));
    let unrecorded = healthy("2.8.0", &root("main"), minutes_ago(now, 60));
    good.state.root.last_fetched = good.root.clone();
    let [fresh, late] = [1, 6].map(|minutes| rolling_out(&good, "2.9.0", &root("mian"), minutes_ago(now, minutes)));
    let mut in_git = with_rollback(false);
    [kustomization::OWNER_NAME, kustomization::OWNER_NAMESPACE].into_iter().for_each(|key| in_git.set_label(key, "r"));
    let step = |instance: &Object, stored: &Stored, ready, is_written: bool| {
        let observed = Observed {
            root: live_root(&stored.root, ready),
            written_root: is_written.then(|| stored.root.clone()),
            ..observed(crashing())
        };
        decide_root(&Facts { instance, stored, observed: &observed, timeout: TIMEOUT, now })
    };
    for (row, (instance, stored, ready, is_written, expected)) in [
        (&with_rollback(false), &unrecorded, ("True", ""), true, "remember"),
        (&with_rollback(false), &unrecorded, ("True", ""), false, "nothing"),
        (&in_git, &good, ("True", ""), true, "nothing"),
        (&in_git, &good, failing, true, "nothing"),
        (&in_git, &fresh, failing, true, "wait"),
        (&in_git, &late, failing, true, "give up"),
        (&with_rollback(true), &late, failing, true, "give up"),
        (&with_rollback(false), &late, failing, true, "nothing"),
    ]
    .into_iter()
    .enumerate()
    {
        let found = match step(instance, stored, ready, is_written) {
            RootStep::Wait(until) => until.map_or("nothing", |_| "wait"),
            RootStep::Remember => "remember",
            RootStep::GiveUp(_) => "give up",
        };
        assert_eq!(found, expected, "row {row}");
    }

    // With the old root back, the controllers can be rolled back too, and the same render stays rejected.
    let RootStep::GiveUp(fallback) = step(&in_git, &late, failing, true) else { unreachable!() };
    let given_up = Stored::new(fallback.state, fallback.objects);
    assert_eq!((&given_up.root, given_up.state.applied.version.minor), (&good.root, 9));
    assert_eq!(
        last_healthy(&given_up, "", now.timestamp).ok().unwrap().state.rejected.unwrap().digest,
        late.state.applied.digest
    );
}

#[test]
fn objects_are_migrated_once_the_old_pods_are_gone() {
    for (is_enabled, is_forced, is_bridged, may_have_old_pods, expected) in [
        (true, false, true, false, None),
        (true, false, true, true, Some(Migration::AwaitingOldPods)),
        (true, false, false, true, None),
        (false, false, true, false, Some(Migration::Disabled("a".into()))),
        (false, false, false, false, Some(Migration::Done)),
        (false, true, true, false, None),
    ] {
        let observed = Observed {
            bridged_crds: Vec::from_iter(is_bridged.then(|| "a".into())),
            may_have_old_pods,
            ..Observed::default()
        };
        assert_eq!(migration_pause(&instance(json!({"migrateResources": is_enabled})), is_forced, &observed), expected);
    }
    for (requested, handled, under_way, expected) in
        [("t", "", None, Some("t")), ("u", "", None, None), ("t", "t", None, None), ("t", "", Some("t"), None)]
    {
        let forced = Object(json!({"metadata": {"annotations": {keys::FORCE_AT: "t", keys::REQUESTED_AT: requested}}}));
        assert_eq!(new_force(&forced, handled, under_way), expected);
    }
}
