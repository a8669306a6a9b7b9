//! The ways in which a patch can fail.

use flux_operator_manifest::{ObjectId, yaml};

/// The longest patch. One that replaces Flux's largest CRD whole is about 120 kB.
pub(crate) const MAX_PATCH_BYTES: usize = 256 << 10;

/// Why a patch cannot be applied.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The patch is longer than the limit.
    #[error("the patch is larger than the limit of {} KiB; split it", MAX_PATCH_BYTES >> 10)]
    TooLarge,
    /// The patch holds nothing.
    #[error("the patch is empty; write one, or remove the entry")]
    Empty,
    /// The patch is not valid YAML.
    #[error(transparent)]
    Yaml(#[from] yaml::Error),
    /// The patch starts as JSON, and is not valid JSON.
    #[error("a patch that starts with [ must be JSON: {0}")]
    Json(serde_json::Error),
    /// The patch is neither an object nor a list of operations.
    #[error("a patch must be a list of JSON operations, or an object with kind and metadata.name")]
    UnknownForm,
    /// A list of operations has no target.
    #[error("a JSON patch needs a target, such as {{kind: Deployment}}")]
    NoTarget,
    /// A patch with a target holds more than one document.
    #[error("a patch with a target must be a single document; give each its own entry")]
    SeveralDocuments,
    /// A field of the target is invalid.
    #[error("target.{field}: {problem}")]
    Target {
        /// The field.
        field: &'static str,
        /// What is wrong with it.
        problem: String,
    },
    /// The object that the patch names does not exist.
    #[error("the patch has no target and names {0}, which is not there; {1}")]
    NoSuchObject(ObjectId, &'static str),
    /// More than one object has the name that the patch gives.
    #[error(
        "the patch has no target and {0} names several objects, as shards keep their controller's name; add a target"
    )]
    Ambiguous(ObjectId),
    /// The patch does not fit this object, for the reason given.
    #[error("on {0}, {1}")]
    Failed(ObjectId, String),
    /// After the patches, two objects have this identity.
    #[error("two objects end up as {0}; give each its own name")]
    Duplicate(ObjectId),
}
