//! The styles, the script and the icon, which are part of the program.

use std::sync::LazyLock;

use axum::response::{IntoResponse, Response};
use flux_operator_manifest::digest;

const ASSETS: [(&str, &str, &str); 3] = [
    ("ui.css", "text/css; charset=utf-8", include_str!("../../assets/ui.css")),
    ("ui.js", "text/javascript; charset=utf-8", include_str!("../../assets/ui.js")),
    ("icon.svg", "image/svg+xml", include_str!("../../assets/icon.svg")),
];

/// It is in each asset's address, so that browsers may keep them for good.
pub static VERSION: LazyLock<String> = LazyLock::new(|| digest::short(ASSETS.map(|(_, _, text)| text).concat()));

pub fn find(path: &str) -> Option<Response> {
    let (_, name) = path.rsplit_once("/_assets/")?;
    let (_, kind, text) = ASSETS.into_iter().find(|(own, ..)| *own == name)?;
    Some(([("content-type", kind), ("cache-control", "public, max-age=31536000")], text).into_response())
}
