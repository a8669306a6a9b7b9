//! Taking over what already runs: what that would lose, the FluxInstance that loses nothing, and
//! the same for Helm releases and plain manifests. [`portable`] is the way back out.

pub mod check;
mod copies;
mod dropped;
pub mod helm;
mod loss;
mod patch;
pub mod portable;
mod reproduce;
mod review;
mod settings;
mod switch;

pub use loss::{Harm, Loss};
pub use reproduce::{Reproduction, Running};
pub use review::Review;

/// Why something cannot be adopted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A request to the API server failed.
    #[error(transparent)]
    Cluster(#[from] flux_operator_cluster::Error),
    /// The dry run failed.
    #[error("the dry run failed: {0}")]
    Plan(#[from] flux_operator_apply::Error),
    /// What runs cannot be expressed as a valid FluxInstance.
    #[error("what runs cannot be put into a FluxInstance: {0}")]
    Spec(#[from] flux_operator_api::FieldError),
    /// What was found cannot be adopted, for the reason given.
    #[error("{0}")]
    Unfit(String),
}

impl Error {
    /// Whether a second try may well succeed.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Cluster(error) if error.is_transient() || error.is_conflict())
    }
}
