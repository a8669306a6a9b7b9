//! The pages that have one thing to say: a refusal, the login, and who the viewer is.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use flux_operator_operations::mask;
use maud::{Markup, html};

use super::layout::Page;
use crate::app::Visit;
use crate::config::Login;
use crate::refusal::Refusal;

fn page(title: &str, body: Markup) -> Page {
    Page {
        title: title.into(),
        section: "",
        follows: None,
        has_filters: false,
        body: html! { section.notice { h1 { (title) } (body) } },
    }
}

pub fn refusal(visit: &Visit, refusal: &Refusal) -> Response {
    let body =
        html! { p #advice { (mask::text(&refusal.advice)) } a.button href=(visit.link("/")) { "Go to the home page" } };
    let mut page = page(refusal.title, body);
    // An object may appear, and a server come back.
    page.follows = [StatusCode::NOT_FOUND, StatusCode::SERVICE_UNAVAILABLE]
        .contains(&refusal.status)
        .then(String::new)
        .filter(|_| !visit.here.contains("/oauth2/"));
    (refusal.status, page.into_response(visit)).into_response()
}

pub fn login(visit: &Visit, start: &str) -> Response {
    let body = html! { p #advice { "You will see what your account may see in the cluster." } a.button.primary href=(start) { "Log in" } };
    (StatusCode::UNAUTHORIZED, page("Log in to Flux", body).into_response(visit)).into_response()
}

pub fn profile(visit: &Visit) -> Page {
    let Some(login) = &visit.viewer.login else {
        return page("No login", html! { p { (Refusal::needs_login().advice) } });
    };
    let body = html! {
        p { "The cluster is asked as this user and these groups, so its role bindings must name one of them." }
        dl.facts {
            dt { "Name" } dd { (login.shown_name) }
            dt { "User" } dd { code { (login.user.username) } }
            dt { "Groups" } dd { @for group in &login.user.groups { code { (group) } " " } @if login.user.groups.is_empty() { "None" } }
        }
        @if matches!(visit.config.login, Some(Login::OAuth2(_))) {
            form method="post" action=(visit.link("/logout")) { button { "Log out" } }
        }
    };
    page("Profile", body)
}
