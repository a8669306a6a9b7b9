//! What surrounds every page.

use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

use super::assets::VERSION;
use crate::app::Visit;

const SECTIONS: [(&str, &str, &str); 5] = [
    ("/", "Home", "h"),
    ("/resources", "Resources", "r"),
    ("/workloads", "Workloads", "w"),
    ("/events", "Events", "e"),
    ("/favorites", "Favorites", "f"),
];

pub struct Page {
    pub title: String,
    /// The path of the section that it belongs to.
    pub section: &'static str,
    /// The query of its stream, or `None` if it never changes.
    pub follows: Option<String>,
    /// Whether it has a search field of its own.
    pub has_filters: bool,
    pub body: Markup,
}

impl Page {
    pub fn new(title: impl ToString, section: &'static str, follows: &str, body: Markup) -> Self {
        Self { title: title.to_string(), section, follows: Some(follows.into()), has_filters: false, body }
    }

    pub fn with_filters(self) -> Self {
        Self { has_filters: true, ..self }
    }

    pub fn into_response(self, visit: &Visit) -> Response {
        let asset = |name| visit.link(&format!("/_assets/{name}?{}", *VERSION));
        let stream = self.follows.map(|query| visit.link(&format!("/stream?{query}")));
        // Every link would lead to the login again.
        let is_outside = visit.config.login.is_some() && visit.viewer.login.is_none();
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) " · Flux" }
                    link rel="icon" href=(asset("icon.svg"));
                    link rel="stylesheet" href=(asset("ui.css"));
                    script src=(asset("ui.js")) {}
                }
                body data-stream=[stream] {
                    a.skip href="#main" { "Skip to the content" }
                    header.bar {
                        a.brand href=(visit.link("/")) { img src=(asset("icon.svg")) alt="" width="22" height="22"; "Flux" }
                        nav aria-label="Sections" hidden[is_outside] {
                            @for (path, name, key) in SECTIONS {
                                a href=(visit.link(path)) data-key=(key) aria-current=[(path == self.section).then_some("page")] { (name) }
                            }
                        }
                        .tools {
                            span #live .state hidden { i aria-hidden="true" {} span {} }
                            @if !is_outside && !self.has_filters {
                                form role="search" action=(visit.link("/resources")) {
                                    input #find type="search" name="name" placeholder="Search  /" aria-label="Search Flux objects";
                                }
                            }
                            button #theme type="button" aria-label="Switch between light and dark" title="Light or dark" { "◐" }
                            @if let Some(login) = &visit.viewer.login {
                                a.user href=(visit.link("/user/profile")) { @if login.shown_name.is_empty() { "Profile" } @else { (login.shown_name) } }
                            }
                        }
                    }
                    p #offline .banner role="alert" hidden {
                        strong { "Disconnected." } " This page may be out of date. It keeps trying; if that lasts, check your network and the operator's pod."
                    }
                    main #main tabindex="-1" { (self.body) }
                    p #toast role="status" hidden {}
                    footer hidden[is_outside] { "Keys: " kbd { "/" } " search · " kbd { "g" } " then " kbd { "h" } " " kbd { "r" } " " kbd { "w" } " " kbd { "e" } " " kbd { "f" } " go to a section · " kbd { "j" } " " kbd { "k" } " move through rows" }
                }
            }
        };
        Html(page.into_string()).into_response()
    }
}
