//! Logins at an OpenID Connect provider. The server keeps no session, so any replica can serve any request.

pub mod claims;
pub mod cookies;
pub mod issuer;
pub mod login;
