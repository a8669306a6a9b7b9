//! A request to a stand-in, and its answer.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::{Method, Url};

use crate::Value;
use crate::http::Request;

const KEPT: [&str; 5] = ["accept", "authorization", "if-none-match", "private-token", "user-agent"];

#[derive(Clone, Debug)]
pub struct Call {
    pub method: Method,
    pub url: Url,
    pub headers: BTreeMap<&'static str, String>,
    pub at: jiff::Timestamp,
}

impl Call {
    pub fn of(request: &Request) -> Self {
        let scheme = if request.header("x-forwarded-proto") == "https" { "https" } else { "http" };
        let headers = KEPT.into_iter().map(|name| (name, request.header(name).to_owned()));
        Self {
            method: request.method.clone(),
            url: format!("{scheme}://{}{}", request.header("host"), request.path).parse().unwrap(),
            headers: headers.filter(|(_, value)| !value.is_empty()).collect(),
            at: jiff::Timestamp::now(),
        }
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    /// The path and the query.
    pub fn target(&self) -> String {
        self.url.query().map_or(self.url.path().into(), |query| format!("{}?{query}", self.url.path()))
    }

    /// The parts of the path, decoded.
    pub fn segments(&self) -> Vec<String> {
        let decode = |segment| percent_encoding::percent_decode_str(segment).decode_utf8_lossy().into();
        self.url.path_segments().unwrap().map(decode).collect()
    }

    pub fn query(&self, name: &str) -> Option<String> {
        self.url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into())
    }

    pub fn page(&self) -> usize {
        self.query("page").map_or(1, |page| page.parse::<usize>().unwrap().max(1))
    }

    /// The token or password, however it was sent. It is empty for an anonymous request.
    pub fn token(&self) -> String {
        match self.header("authorization").split_once(' ') {
            Some(("Basic", pair)) => {
                String::from_utf8(STANDARD.decode(pair).unwrap()).unwrap().split_once(':').unwrap().1.into()
            }
            Some((_, token)) => token.into(),
            None => self.header("private-token").into(),
        }
    }

    /// This URL, for another page.
    pub fn with_page(&self, page: usize) -> Url {
        let mut url = self.url.clone();
        let others = self.url.query_pairs().filter(|(key, _)| key != "page");
        url.query_pairs_mut().clear().extend_pairs(others).append_pair("page", &page.to_string());
        url
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delivery {
    Whole,
    /// The connection closes half way through the body.
    Cut,
    /// The head is sent, and then nothing.
    Stalled,
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: BTreeMap<String, String>,
    pub body: String,
    pub delivery: Delivery,
}

impl Answer {
    pub fn new(status: u16, content_type: &str, body: impl Into<String>) -> Self {
        Self { status, headers: BTreeMap::new(), body: body.into(), delivery: Delivery::Whole }
            .with("content-type", content_type)
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, "application/json; charset=utf-8", body.to_string())
    }

    pub fn redirect(status: u16, location: impl ToString) -> Self {
        Self::new(status, "text/plain", "Moved").with("location", location)
    }

    /// The page of `items` that the call asks for, with a `Link` to the others, and the number of pages.
    pub fn page(call: &Call, items: Vec<Value>, default_size: usize, largest_size: usize) -> (Self, usize) {
        let size = call.query("per_page").map_or(default_size, |size| size.parse().unwrap()).min(largest_size);
        let (page, last) = (call.page(), items.len().div_ceil(size).max(1));
        let answer = Self::json(200, &items.into_iter().skip((page - 1) * size).take(size).collect());
        let links = [
            ("prev", page - 1, page > 1),
            ("next", page + 1, page < last),
            ("last", last, page < last),
            ("first", 1, page > 1),
        ];
        let links = links
            .iter()
            .filter(|link| link.2)
            .map(|(name, page, _)| format!(r#"<{}>; rel="{name}""#, call.with_page(*page)));
        let links = Vec::from_iter(links).join(", ");
        (if links.is_empty() { answer } else { answer.with("link", links) }, last)
    }

    pub fn with(mut self, header: &str, value: impl ToString) -> Self {
        self.headers.insert(header.into(), value.to_string());
        self
    }

    pub fn delivered(self, delivery: Delivery) -> Self {
        Self { delivery, ..self }
    }
}
