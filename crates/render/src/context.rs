//! What every step of a render reads.

use flux_operator_api::v1::{FluxInstance, FluxInstanceSpec, Size};
use flux_operator_manifest::{Minor, Release};

use crate::Environment;

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub instance: &'a FluxInstance,
    pub spec: &'a FluxInstanceSpec,
    pub namespace: &'a str,
    pub release: &'a Release,
    pub environment: &'a Environment,
    pub size: Option<Size>,
}

impl Context<'_> {
    pub fn minor(&self) -> Minor {
        Minor::from(&self.release.version)
    }
}
