//! The one word for how an object is. Nothing here does I/O.

use flux_operator_diagnosis::{Node, Report};
use flux_operator_health::{Health, of_any};
use flux_operator_manifest::Object;
use flux_operator_operations::mask;
use maud::{Markup, Render, html};

/// In the order in which lists show them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Failed,
    /// It waits for a dependency. A filter counts it as progressing.
    Blocked,
    Progressing,
    Unknown,
    Suspended,
    Ready,
}

impl State {
    pub const FILTERS: [Self; 5] = [Self::Failed, Self::Progressing, Self::Suspended, Self::Unknown, Self::Ready];

    pub fn of(node: &Node) -> Self {
        match &node.ready {
            _ if node.is_suspended => Self::Suspended,
            None if flux_operator_flux::status::readiness(&node.object()).0 == "True" => Self::Ready,
            None => Self::Unknown,
            Some(ready) if ready.reason == "DependencyNotReady" => Self::Blocked,
            Some(ready) if ready.status == Some(false) && !ready.reason.starts_with("Progressing") => Self::Failed,
            Some(_) if node.is_ready() => Self::Ready,
            Some(_) => Self::Progressing,
        }
    }

    /// For a workload or a pod, with what it waits for.
    pub fn of_workload(object: &Object) -> (Self, String) {
        let trouble = (object.kind() == "Pod").then(|| flux_operator_health::pod_trouble(object)).flatten();
        match trouble.unwrap_or_else(|| of_any(object)) {
            _ if object["spec"]["suspend"] == true => (Self::Suspended, String::new()),
            Health::Failing { reason, message } => (Self::Failed, format!("{reason}: {message}")),
            Health::Waiting(message) => (Self::Progressing, message),
            _ if object["status"]["phase"] == "Failed" => (Self::Failed, "It has ended with an error".into()),
            _ => (Self::Ready, String::new()),
        }
    }

    /// A workload's own status says for ten minutes that it progresses, while the diagnosis has seen its pods fail.
    pub fn of_diagnosed(workload: &Object, report: Option<&Report>) -> (Self, String) {
        let (id, own) = (workload.id(), Self::of_workload(workload));
        let mut findings = report.iter().flat_map(|report| &report.findings).filter(|_| own.0 == Self::Progressing);
        match findings.find(|finding| finding.cause.0 == id && finding.reason != "CannotSee") {
            Some(finding) => (Self::Failed, format!("{}: {}", finding.reason, mask::text(&finding.message))),
            None => own,
        }
    }

    pub fn filter(self) -> Self {
        if self == Self::Blocked { Self::Progressing } else { self }
    }

    pub fn word(self) -> String {
        format!("{self:?}")
    }

    /// Each state has a shape of its own, so that none is told by colour alone.
    pub fn sign(self) -> &'static str {
        match self {
            Self::Failed => "✕",
            Self::Blocked => "⊘",
            Self::Progressing => "◔",
            Self::Unknown => "?",
            Self::Suspended => "‖",
            Self::Ready => "✓",
        }
    }

    pub fn class(self) -> String {
        self.word().to_lowercase()
    }
}

impl Render for State {
    fn render(&self) -> Markup {
        html! { span class={ "state " (self.class()) } { i aria-hidden="true" { (self.sign()) } (self.word()) } }
    }
}
