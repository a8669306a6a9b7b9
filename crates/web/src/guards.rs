//! The checks on where a request comes from, and the headers of every answer. Nothing here does I/O.

use axum::http::header::{HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderValue};
use reqwest::Url;

use crate::{Config, Options};

/// A login leaves by a link, and no form does, so forms may be held to this site.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or("?"))
}

/// Another name could be an attacker's own, pointed at this server to read its pages from a visitor's browser.
pub fn is_own_host(headers: &HeaderMap, config: &Config, options: &Options) -> bool {
    let Some(base) = &config.base_url else { return true };
    let Ok(asked) = Url::parse(&format!("http://{}", header(headers, HOST.as_str()).unwrap_or_default())) else {
        return false;
    };
    let host = asked.host_str().unwrap_or_default().trim_end_matches('.');
    let is_service = host.strip_prefix(&options.service).is_some_and(|rest| {
        rest.is_empty()
            || rest
                .strip_prefix(&format!(".{}", options.namespace))
                .is_some_and(|end| ["", ".svc", ".svc.cluster.local"].contains(&end))
    });
    let is_loopback = host == "localhost"
        || host.trim_matches(['[', ']']).parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback());
    base.host_str() == Some(host) || is_service || is_loopback
}

/// A request with neither header is not a browser's, and so carries no cookie that its sender does not have.
pub fn is_same_origin(headers: &HeaderMap, config: &Config) -> bool {
    match (header(headers, "sec-fetch-site"), header(headers, ORIGIN.as_str())) {
        (Some(site), _) => ["same-origin", "none"].contains(&site),
        (None, Some(origin)) => {
            origin.split_once("://").is_some_and(|(_, host)| Some(host) == header(headers, HOST.as_str()))
                || config.base_url.as_ref().is_some_and(|base| base.origin().ascii_serialization() == origin)
        }
        (None, None) => true,
    }
}

pub fn protect(headers: &mut HeaderMap) {
    let all = [
        ("content-security-policy", POLICY),
        ("x-content-type-options", "nosniff"),
        ("x-frame-options", "DENY"),
        ("referrer-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
        ("cache-control", "no-store"),
    ];
    all.into_iter().for_each(|(name, value)| _ = headers.entry(name).or_insert(HeaderValue::from_static(value)));
}
