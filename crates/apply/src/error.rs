//! A failure, and the object that it is about.

use flux_operator_manifest::ObjectId;

/// A failure to plan, apply or prune one object.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{id}: {cause}")]
pub struct Error {
    /// The object's identity.
    pub id: Box<ObjectId>,
    /// What went wrong.
    pub cause: Cause,
}

/// Why an object could not be planned, applied or pruned.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// A request to the API server failed.
    #[error(transparent)]
    Cluster(#[from] flux_operator_cluster::Error),
    /// A newer CRD is installed, and no longer serves this API version.
    #[error("the installed CRD is newer and no longer serves {0}, which these controllers need")]
    VersionDropped(String),
    /// The API server has not started to serve a new CRD in time.
    #[error("the API server has not established it; its status.conditions say why")]
    NotEstablished,
}

impl Error {
    /// A function for `map_err` that attaches the object's identity to a cause.
    pub fn on<C: Into<Cause>>(id: &ObjectId) -> impl Fn(C) -> Self {
        move |cause| Self { id: Box::new(id.clone()), cause: cause.into() }
    }
}
