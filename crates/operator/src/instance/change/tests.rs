use flux_operator_api::keys;
use flux_operator_render::{Warning, WarningKind};
use jiff::Timestamp;

use super::*;
use crate::failure::Retry;
use crate::instance::fixtures::*;
use crate::instance::state::Rejected;

fn applied() -> StoredState {
    healthy("2.8.0", &[], Timestamp::UNIX_EPOCH).state
}

fn after_rejecting(version: &str, requested_at: Option<&str>) -> StoredState {
    let (Render { inputs, digest, .. }, requested_at) = (render(version, &[]).0, requested_at.map(Into::into));
    let mut state = applied();
    state.rejected = Some(Rejected { inputs, digest, message: "undone".into(), requested_at });
    state
}

/// The memory after a try of the spec `2.8.0` and the artifact `artifact`.
fn tried(artifact: &str, retry: Option<Retry>) -> ChangeState {
    let mut memory = ChangeState::new(backoff(), &Object::default());
    memory.tried = Some(RenderInputs { spec: "2.8.0".into(), artifact: artifact.into(), ..RenderInputs::default() });
    memory.has_failed =
        memory.retry.record(retry.map_or(Ok(()), |retry| Err(failure(Reason::AdoptionHeld, retry)))).is_err();
    memory
}

fn outcome(inputs: &Inputs, memory: &ChangeState, state: Option<&StoredState>, minutes_later: u64) -> String {
    match decide(inputs, memory, state, Instant::now() + Duration::from_mins(minutes_later)) {
        Change::Render(proposal) => if proposal.is_new { "render" } else { "retry" }.into(),
        Change::None(Ok(progress)) => format!("{progress:?}"),
        Change::None(Err(failure)) => failure.reason.as_str().into(),
    }
}

#[test]
fn a_spec_is_rendered_when_its_inputs_change_or_a_retry_is_due() {
    let same = || inputs("2.8.0", available("a"));
    for (row, (inputs, memory, minutes, expected)) in [
        (same(), ChangeState::new(backoff(), &Object::default()), 0, "render"),
        (same(), tried("a", None), 0, "Applied"),
        (inputs("2.9.0", available("a")), tried("a", None), 0, "render"),
        (inputs("2.8.0", available("b")), tried("a", None), 0, "render"),
        (Inputs { trigger: Trigger::Interval, ..same() }, tried("a", None), 0, "Applied"),
        (Inputs { trigger: Trigger::Interval, ..inputs("2.8.0", available("")) }, tried("", None), 0, "render"),
        (inputs("2.8.0", available("")), tried("", None), 0, "Applied"),
        (same(), tried("a", Some(Retry::WithBackoff)), 0, "AdoptionHeld"),
        (same(), tried("a", Some(Retry::WithBackoff)), 2, "retry"),
        (same(), tried("a", Some(Retry::Stalled)), 2, "AdoptionHeld"),
        (inputs("2.9.0", available("a")), tried("a", Some(Retry::Stalled)), 0, "render"),
        (
            Inputs { blocker_version: Some("deleted".into()), ..same() },
            tried("a", Some(Retry::WithBackoff)),
            0,
            "render",
        ),
        (
            Inputs { spec: Err(failure(Reason::BuildFailed, Retry::Stalled)), ..same() },
            tried("a", None),
            0,
            "BuildFailed",
        ),
        (Inputs { spec: Ok(None), ..same() }, tried("a", None), 0, "Fetching"),
        (Inputs { spec: Ok(None), was_ready: true, ..same() }, tried("a", None), 0, "Reading"),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(outcome(&inputs, &memory, Some(&applied()), minutes), expected, "row {row}");
    }
}

#[test]
fn without_an_artifact_the_stored_state_answers_for_its_own_spec() {
    let (held, fine) = (tried("a", Some(Retry::Stalled)), tried("a", None));
    for (spec, state, memory, expected) in [
        ("2.8.0", Some(applied()), &fine, ["Checking", "Applied"]),
        ("2.9.0", Some(applied()), &fine, ["Fetching", "ArtifactFailed"]),
        ("2.8.0", None, &fine, ["Fetching", "ArtifactFailed"]),
        ("2.8.0", Some(applied()), &held, ["Fetching", "ArtifactFailed"]),
        ("2.9.0", Some(after_rejecting("2.9.0", None)), &fine, ["RolledBack", "RolledBack"]),
        ("2.8.0", Some(after_rejecting("2.9.0", None)), &fine, ["Fetching", "ArtifactFailed"]),
    ] {
        let artifacts =
            [ArtifactState::Pending, ArtifactState::Unavailable(failure(Reason::ArtifactFailed, Retry::WithBackoff))];
        assert_eq!(
            artifacts.map(|artifact| outcome(&inputs(spec, artifact), memory, state.as_ref(), 0)),
            expected,
            "{spec}"
        );
    }
}

#[test]
fn a_rejected_render_is_not_tried_again_unless_its_root_is_asked_for() {
    let (mut asking, mut warned) = (instance(serde_json::json!({})), render("2.8.0", &[]).0);
    asking.set_annotation(keys::REQUESTED_AT, "now");
    warned.warnings.push(Warning { kind: WarningKind::UnknownMinor, message: String::new() });
    let of = |version| render(version, &[]).0;
    for (render, state, expected) in [
        (of("2.8.0"), None, Comparison::Different),
        (of("2.8.0"), Some(applied()), Comparison::Same),
        (warned, Some(applied()), Comparison::SameObjects),
        (of("2.9.0"), Some(applied()), Comparison::Different),
        (of("2.9.0"), Some(after_rejecting("2.9.0", None)), Comparison::Rejected("undone".into())),
        (of("2.8.0"), Some(after_rejecting("2.9.0", None)), Comparison::Different),
        (of("2.9.0"), Some(after_rejecting("2.9.0", Some("now"))), Comparison::Rejected("undone".into())),
        (of("2.9.0"), Some(after_rejecting("2.9.0", Some("earlier"))), Comparison::Different),
    ] {
        assert_eq!(compare(&render, state.as_ref(), &asking), expected);
    }
}

#[test]
fn the_root_is_written_only_once_the_spec_is_known() {
    for (progress, expected) in [
        (Ok(Progress::Applied), RootAccess::Full),
        (Ok(Progress::Checking), RootAccess::Full),
        (Err(Failure::rolled_back("")), RootAccess::Full),
        (Ok(Progress::Reading), RootAccess::ReadOnly),
        (Ok(Progress::Fetching), RootAccess::ReadOnly),
        (Err(failure(Reason::RootChangeHeld, Retry::Stalled)), RootAccess::CreateOnly),
    ] {
        assert_eq!(root_access(&progress), expected, "{progress:?}");
    }
}

#[test]
fn a_request_counts_before_the_interval() {
    let (now, mut memory) = (Instant::now(), tried("a", None));
    assert_eq!(
        [true, false].map(|is_requested| trigger(is_requested, &memory, now)),
        [Trigger::Request, Trigger::None]
    );
    memory.next_routine = Some((Duration::ZERO, now));
    assert_eq!(
        [true, false].map(|is_requested| trigger(is_requested, &memory, now)),
        [Trigger::Request, Trigger::Interval]
    );
}
