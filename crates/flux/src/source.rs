//! What a source reports.

use flux_operator_manifest::Object;
use flux_operator_manifest::tree::text;

/// The revision that the source has fetched for its present spec. Flux writes conditions before the
/// rest of a status, so `Ready` alone could be paired with the artifact of an older spec.
pub fn fetched_revision(source: &Object) -> Option<&str> {
    let is_observed = source["status"]["observedGeneration"].as_i64() == source.generation();
    (is_observed && source.has_condition("Ready", "True")).then(|| text(&source["status"]["artifact"]["revision"]))
}
