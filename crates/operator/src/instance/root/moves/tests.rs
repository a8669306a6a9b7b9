use flux_operator_flux::kustomization;

use super::*;

const START: Timestamp = Timestamp::UNIX_EPOCH;
const NAMESPACE: &str = "_shop__Namespace";
const CHILD: &str = "n_child_kustomize.toolkit.fluxcd.io_Kustomization";
const MAPS: [&str; 6] =
    ["n_a__ConfigMap", "n_b__ConfigMap", "n_c__ConfigMap", "n_d__ConfigMap", "n_e__ConfigMap", "n_f__ConfigMap"];

fn id(name: &str) -> ObjectId {
    kustomization::id("n", name)
}

/// Each node is a name, its parent, whether it has handled the move's request, and its inventory.
fn tree(nodes: &[(&str, &str, bool, &[&str])]) -> Tree {
    let node = |(name, parent, has_handled, inventory): &(&str, &str, bool, &[&str])| {
        let node = Node {
            parent: (!parent.is_empty()).then(|| id(parent)),
            applied_revision: Some("r".into()),
            handled_at: if *has_handled { START.to_string() } else { String::new() },
            inventory: inventory.iter().map(|entry| (entry.to_string(), "v1".into())).collect(),
            size: inventory.len(),
            ..Node::default()
        };
        (id(name), node)
    };
    Tree {
        root: Some(id("root")),
        nodes: nodes.iter().map(node).collect(),
        revisions: [(ObjectId::default(), "r".into())].into(),
    }
}

fn begun(before: &Tree) -> Move {
    let mut moving = Move::default();
    moving.begin(before, &[id("root")].into(), true, START);
    moving
}

fn decide(moving: &Move, after: &Tree, accepted: Option<&str>, now: Timestamp) -> Decision {
    let mut moving = moving.clone();
    moving.advance(after);
    moving.decide(after, moving.dropped(after), accepted, now)
}

#[test]
fn a_critical_object_or_over_half_is_held_and_the_rest_is_pruned() {
    let [a, b, c, d, e, f] = MAPS;
    for (before, after, held, pruned) in [
        (&[a, b, NAMESPACE][..], &[a, b][..], 1, 0),
        (&[a, b, CHILD], &[a, b], 1, 0),
        (&[a, b, "n_v__PersistentVolumeClaim"], &[a, b], 1, 0),
        (&[a, b, "_x.y_apiextensions.k8s.io_CustomResourceDefinition"], &[a, b], 1, 0),
        (&[a, b, "n_r_helm.toolkit.fluxcd.io_HelmRelease"], &[a, b], 1, 0),
        (&[a, b, c], &[a], 2, 0),
        (&[a, b], &[c, d, e, f], 2, 0),
        (&[a, b], &[], 2, 0),
        (&[a, b, c, d], &[a, b], 0, 2),
        (&[a, NAMESPACE], &[a, b, NAMESPACE], 0, 0),
    ] {
        let decision =
            decide(&begun(&tree(&[("root", "", false, before)])), &tree(&[("root", "", true, after)]), None, START);
        assert_eq!(
            (decision.held.len(), decision.finished.values().flatten().count()),
            (held, pruned),
            "{before:?} {after:?}"
        );
        assert_eq!(decision.finished.is_empty(), held > 0);
    }
}

#[test]
fn a_kustomization_is_asked_to_reconcile_after_all_that_can_change_it() {
    let fleet = |[root, sources]: [bool; 2]| {
        let mut fleet = tree(&[
            ("root", "", root, &[CHILD]),
            ("sources", "root", sources, &[]),
            ("child", "root", false, &[NAMESPACE]),
            ("empty", "root", false, &[]),
            ("unrelated", "", false, &["_x__Namespace"]),
        ]);
        fleet.nodes.get_mut(&id("child")).unwrap().inputs.push(id("sources"));
        fleet
    };
    let mut moving = begun(&fleet([false; 2]));
    for (handled, asked) in [([false, false], "root"), ([true, false], "sources"), ([true, true], "child")] {
        assert_eq!(moving.advance(&fleet(handled)), [id(asked)]);
    }
    let mut unfetched = fleet([true; 2]);
    unfetched.revisions.clear();
    assert!(moving.advance(&unfetched).is_empty() && moving.awaits(&id("child")) && !moving.guards(&id("unrelated")));
}

#[test]
fn a_label_stays_while_any_kustomization_may_still_drop_its_object() {
    let moving = begun(&tree(&[("root", "", false, &[CHILD, NAMESPACE]), ("child", "root", false, &[NAMESPACE])]));
    let decision =
        decide(&moving, &tree(&[("root", "", true, &[CHILD]), ("child", "root", false, &[NAMESPACE])]), None, START);
    assert!(decision.finished.contains_key(&id("root")) && decision.protected.iter().any(ObjectId::is_namespace));
    let decision =
        decide(&moving, &tree(&[("root", "", true, &[CHILD]), ("child", "root", true, &[NAMESPACE])]), None, START);
    assert!(decision.finished.len() == 2 && decision.protected.is_empty() && decision.held.is_empty());
}

#[test]
fn a_harmless_drop_waits_for_the_others_and_is_held_with_them() {
    let [a, b, ..] = MAPS;
    let moving = begun(&tree(&[("root", "", false, &[CHILD, a, b]), ("child", "root", false, &[NAMESPACE])]));
    for (has_handled, inventory, minutes, pruned, held) in [
        (false, &[NAMESPACE][..], 0, 0, 0),
        (false, &[NAMESPACE], 2, 1, 0),
        (true, &[NAMESPACE], 0, 1, 0),
        (true, &[], 2, 0, 2),
    ] {
        let after = tree(&[("root", "", true, &[CHILD, a]), ("child", "root", has_handled, inventory)]);
        let decision = decide(&moving, &after, None, START + SignedDuration::from_mins(minutes));
        assert_eq!(
            (decision.finished.values().flatten().count(), decision.held.len()),
            (pruned, held),
            "{has_handled} {minutes}"
        );
    }
}

#[test]
fn an_acceptance_frees_what_is_below_a_pruned_child_and_covers_one_move() {
    let mut moving = begun(&tree(&[("root", "", false, &[CHILD]), ("child", "root", false, &[NAMESPACE])]));
    let mut after = tree(&[("root", "", true, &[]), ("child", "root", false, &[NAMESPACE])]);
    let Decision { token, below, .. } = decide(&moving, &after, None, START);
    assert_eq!(below, ObjectId::from_inventory(NAMESPACE).into_iter().collect());
    let accepted = decide(&moving, &after, Some(&token), START);
    assert_eq!((accepted.finished.len(), accepted.held.len(), accepted.protected.len()), (2, 0, 0));

    moving.begin(&after, &BTreeSet::new(), true, Timestamp::MAX);
    after.nodes.get_mut(&id("root")).unwrap().handled_at = moving.request();
    assert_eq!(decide(&moving, &after, Some(&token), START).held.len(), 1);
}

#[test]
fn a_root_is_guarded_once_it_may_have_applied_and_while_it_is_made_again() {
    let mut empty = tree(&[("root", "", false, &[])]);
    assert!(begun(&empty).is_empty());
    empty.nodes.get_mut(&id("root")).unwrap().is_started = true;
    assert!(begun(&empty).guards(&id("root")) && decide(&begun(&empty), &tree(&[]), None, START).finished.is_empty());
}

#[test]
fn kustomizations_that_form_a_cycle_do_not_wait_for_each_other() {
    let mut looped =
        tree(&[("root", "a", true, &[CHILD]), ("a", "root", false, &[NAMESPACE]), ("b", "a", false, &[NAMESPACE])]);
    looped.nodes.get_mut(&id("a")).unwrap().inputs.push(id("b"));
    assert_eq!(begun(&looped).advance(&looped), [id("a"), id("b")]);
}
