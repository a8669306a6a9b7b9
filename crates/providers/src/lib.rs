//! Lists pull requests, branches and tags from forges and registries. Nothing here knows Kubernetes' API.
//!
//! A ResourceSet prunes what its provider no longer lists, so a listing is whole or it is an error. Start reading at
//! `source.rs`.

mod credentials;
mod error;
mod forge;
mod identity;
mod item;
mod query;
mod rate_limit;
mod reader;
mod schedule;
mod selection;
mod source;
mod tokens;

pub use credentials::{Account, Credentials, Identity, SecretData};
pub use error::Error;
pub use forge::parse_advertisement;
pub use identity::sign_in;
pub use item::Item;
pub use query::Query;
pub use schedule::Schedules;
pub use selection::{Export, Selection};
pub use source::{Attempt, Lister, Source};
pub use tokens::Tokens;
