//! The web UI over plain HTTP, with real role bindings and the chart's ClusterRoles. Logins are at a stand-in issuer.
//!
//! W1 to W15 are the safe behaviours that docs/web.md lists.

mod actions;
pub mod chart;
mod limits;
mod logins;
mod rights;
mod stage;

use std::time::{Duration, Instant};

use flux_operator_e2e::issuer::StandInIssuer;
use flux_operator_e2e::web::{Answer, Heard, Ui, Visitor, audited, bind, config_flag};
use reqwest::Method;

use self::stage::{SERVER_ROLE, Stage};
use super::*;

fn anonymous(username: &str) -> Value {
    json!({"authentication": {"type": "Anonymous", "anonymous": {"username": username}}})
}
