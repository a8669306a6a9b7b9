//! How an operation fails.

use flux_operator_manifest::ObjectId;

/// Why an operation was not carried out.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The API server failed or refused.
    #[error(transparent)]
    Cluster(#[from] flux_operator_cluster::Error),
    /// The object does not exist, or its kind is not installed.
    #[error("{0} does not exist")]
    Missing(ObjectId),
    /// The object is suspended, so its controller would ignore a request.
    #[error("{0} is suspended; resume it first")]
    Suspended(ObjectId),
    /// The operation does not apply to this object. The text says why.
    #[error("{0} {1}")]
    Unsuitable(ObjectId, &'static str),
}
