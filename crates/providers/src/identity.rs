//! Workload identity on AWS, Azure and Google Cloud.
//!
//! reqsign makes the exchanges and signatures for AWS and Google, over our own HTTP client. For Azure it knows only
//! the scope of storage, and Microsoft's own crate would add 27 more, so those two requests are ours.

pub(crate) mod aws;
mod azure;
mod crypto;
mod exchange;
mod google;
pub(crate) mod hosts;

use flux_operator_api::v1::Cloud;
use flux_operator_distribution::oci::{Access, Artifact, Credentials};

pub(crate) use self::crypto::sign_rs256;
pub(crate) use self::exchange::Exchange;
use crate::credentials::Identity;
use crate::{Error, Tokens};

/// Gives `access` a login for a cloud's registry, from the identity of this process.
pub async fn sign_in(cloud: Cloud, artifact: &Artifact, access: &mut Access, tokens: &Tokens) -> Result<(), Error> {
    Exchange::new(&Identity::Pod, tokens, access)?.sign_in(cloud, artifact.registry(), access).await
}

impl Exchange<'_> {
    pub(crate) async fn sign_in(&self, cloud: Cloud, registry: &str, access: &mut Access) -> Result<(), Error> {
        hosts::check_registry(cloud, registry).map_err(Error::Failed)?;
        let login = match cloud {
            Cloud::Aws => self.ecr_login(registry).await?,
            Cloud::Azure => self.acr_login(registry).await?,
            _ => self.google_login().await?,
        };
        access.credentials = Some(Credentials::Password { username: login.user, password: login.secret });
        access.refuses_other_token_services = true;
        Ok(())
    }
}
