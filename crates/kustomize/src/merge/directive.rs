//! The `$patch` directive, and the error of a merge.

use serde_json::Value;

pub(super) const DIRECTIVE: &str = "$patch";

/// Why a merge failed, and the path to the place, innermost step first.
#[derive(Debug)]
pub(crate) struct Conflict {
    pub(super) steps: Vec<String>,
    problem: String,
}

impl Conflict {
    pub(super) fn new(problem: String) -> Self {
        Self { steps: Vec::new(), problem }
    }
}

impl std::fmt::Display for Conflict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let path: Vec<&str> = self.steps.iter().rev().map(String::as_str).collect();
        write!(f, "at .{}: {}", path.join("."), self.problem)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Directive {
    Merge,
    Replace,
    Delete,
}

impl Directive {
    pub(super) fn parse(value: &Value) -> Result<Self, Conflict> {
        match value.as_str() {
            Some("merge") => Ok(Self::Merge),
            Some("replace") => Ok(Self::Replace),
            Some("delete") => Ok(Self::Delete),
            _ => Err(Conflict::new(format!("{DIRECTIVE} must be merge, replace or delete, not {value}"))),
        }
    }
}
