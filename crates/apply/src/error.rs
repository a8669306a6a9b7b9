//! A failure, and the object that it is about.

use flux_operator_manifest::ObjectId;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{id}: {cause}")]
pub struct Error {
    pub id: Box<ObjectId>,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    #[error(transparent)]
    Cluster(#[from] flux_operator_cluster::Error),
    #[error("the installed CRD is newer and no longer serves {0}, which these controllers need")]
    VersionDropped(String),
    #[error("the API server has not established it; its status.conditions say why")]
    NotEstablished,
}

impl Error {
    /// For `map_err`.
    pub fn on<C: Into<Cause>>(id: &ObjectId) -> impl Fn(C) -> Self {
        move |cause| Self { id: Box::new(id.clone()), cause: cause.into() }
    }
}
