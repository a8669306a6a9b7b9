//! Why a request gets no page.

use axum::http::StatusCode;
use flux_operator_cluster::Error;

/// What went wrong, and what the visitor can do about it.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub status: StatusCode,
    pub title: &'static str,
    pub advice: String,
}

impl Refusal {
    pub fn new(status: StatusCode, title: &'static str, advice: impl ToString) -> Self {
        Self { status, title, advice: advice.to_string() }
    }

    pub fn forbidden(advice: impl ToString) -> Self {
        Self::new(StatusCode::FORBIDDEN, "Not allowed", advice)
    }

    pub fn not_found(advice: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, "Not found", advice)
    }

    pub fn unavailable(advice: impl ToString) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "Not available", advice)
    }

    pub fn login_failed(advice: impl ToString) -> Self {
        Self::new(StatusCode::FORBIDDEN, "Login failed", advice)
    }

    pub fn needs_login() -> Self {
        Self::forbidden(
            "Without a login this server shows only Flux objects and their status. An administrator can set one up with the chart's value web.config.",
        )
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match &error {
            Error::Refused { code: 403, .. } => Self::forbidden(format!(
                "{error}. Ask an administrator for a role such as flux-web-user or flux-web-admin."
            )),
            Error::NotServed(_) | Error::BadName(_) | Error::Refused { code: 404, .. } => Self::not_found(error),
            Error::Refused { code: 400 | 409 | 422, .. } => Self::new(StatusCode::CONFLICT, "Refused", error),
            _ => Self::unavailable(format!("{error}. Try again in a moment.")),
        }
    }
}

impl From<flux_operator_operations::Error> for Refusal {
    fn from(error: flux_operator_operations::Error) -> Self {
        match error {
            flux_operator_operations::Error::Cluster(error) => error.into(),
            other => Self::new(StatusCode::CONFLICT, "Refused", other),
        }
    }
}
