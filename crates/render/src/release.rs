//! Reading a release's files.

use flux_operator_api::FieldError;
use flux_operator_manifest::Object;
use flux_operator_manifest::yaml::{self, Dialect};

use crate::Context;

impl Context<'_> {
    /// The objects of `<stem>.yaml`.
    pub(crate) fn objects(&self, stem: &str) -> Result<Vec<Object>, FieldError> {
        let text = self.release.manifests.get(stem).ok_or_else(|| {
            self.broken(stem, "is missing; import the release again with it, or turn that part off in the spec")
        })?;
        yaml::parse_objects(text, Dialect::Kustomize).map_err(|error| self.broken(stem, &format!("is broken: {error}")))
    }

    pub(crate) fn broken(&self, stem: &str, problem: &str) -> FieldError {
        FieldError::new("spec.distribution", format!("{stem}.yaml of Flux {} {problem}", self.release.version))
    }
}
