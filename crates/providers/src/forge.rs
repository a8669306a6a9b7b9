//! The API of each service.
//!
//! Each is a few GET requests. The services' own client crates would bring their own HTTP clients, past our limits and
//! our guard on addresses.

mod azure_devops;
mod code_commit;
mod external;
mod gitea;
mod github;
mod gitlab;
pub(crate) mod registry;
mod request;
mod shapes;

pub use code_commit::parse_advertisement;
pub(crate) use request::Request;

use crate::query::{Query, Service};
use crate::reader::{Listed, PageCache};
use crate::{Error, Selection};

pub(crate) async fn list(request: &Request<'_>, cache: &mut PageCache) -> Result<Listed, Error> {
    match request.query.service {
        Service::GitHub => github::list(request, cache).await,
        Service::GitLab => gitlab::list(request, cache).await,
        Service::Gitea => gitea::list(request, cache).await,
        Service::AzureDevOps => azure_devops::list(request, cache).await,
        Service::CodeCommit => code_commit::list(request).await,
        Service::Registry(_) => registry::list(request).await,
        Service::External => external::list(request).await,
    }
}

/// The part of a selection that changes what is asked of the service.
pub(crate) fn server_filter(query: &Query, selection: &Selection) -> String {
    if query.service == Service::GitLab { gitlab::server_filter(query.noun, selection) } else { String::new() }
}
