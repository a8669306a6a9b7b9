//! The HTTP client for registries and forges.
//!
//! It follows redirects itself. reqwest would send a header such as GitLab's token to another host, and would put
//! `Authorization` back on the second hop there.

mod guard;

use std::time::Duration;

pub use guard::AddressGuard;
use jiff::Timestamp;
use reqwest::header::{ACCEPT, LOCATION};
use reqwest::{ClientBuilder, Method, Request, RequestBuilder, Response, Url};

use crate::error::{Error, registry_error, server_error};

pub(crate) const USER_AGENT: &str = concat!("flux-operator/", env!("CARGO_PKG_VERSION"));
const MAX_REDIRECTS: usize = 10;

/// A client whose credentials never follow a change of host, port or scheme.
#[derive(Clone, Debug)]
pub struct Client {
    inner: reqwest::Client,
    guard: Option<AddressGuard>,
}

impl Client {
    pub(crate) fn new(builder: ClientBuilder, guard: Option<AddressGuard>) -> Result<Self, Error> {
        let mut builder = builder.user_agent(USER_AGENT).redirect(reqwest::redirect::Policy::none());
        if let Some(guard) = guard {
            builder = builder.dns_resolver(guard);
        }
        Ok(Self { inner: builder.build().map_err(registry_error)?, guard })
    }

    /// A client for plain HTTP, with no proxy and no guard.
    pub fn direct() -> Result<Self, Error> {
        Self::new(reqwest::Client::builder().no_proxy().tls_certs_only([]), None)
    }

    /// Starts a request, which must be sent with [`Self::send`].
    pub fn request(&self, method: Method, url: impl reqwest::IntoUrl) -> RequestBuilder {
        self.inner.request(method, url)
    }

    /// Sends a request, and follows its redirects.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Error> {
        self.try_send(request).await?.map_err(server_error)
    }

    /// The inner error is the network's, for a caller that may try again.
    pub(crate) async fn try_send(&self, request: RequestBuilder) -> Result<reqwest::Result<Response>, Error> {
        let mut request = request.build().map_err(registry_error)?;
        for _ in 0..=MAX_REDIRECTS {
            self.guard.map_or(Ok(()), |guard| guard.check_url(request.url())).map_err(Error::Registry)?;
            let again = request.try_clone();
            let response = match self.inner.execute(request).await {
                Ok(response) if matches!(response.status().as_u16(), 301..=303 | 307 | 308) => response,
                other => return Ok(other),
            };
            let location =
                response.headers().get(LOCATION).and_then(|location| str::from_utf8(location.as_bytes()).ok());
            match again.zip(location).and_then(|(again, location)| redirected(again, location)) {
                // Whoever is on the path could answer with an empty list.
                Some(next)
                    if self.guard.is_some() && (response.url().scheme(), next.url().scheme()) == ("https", "http") =>
                {
                    return Err(Error::Registry("the server redirects to plain HTTP, which is not allowed".into()));
                }
                Some(next) => request = next,
                None => return Ok(Ok(response)),
            }
        }
        Err(Error::Registry(format!("the server redirects more than {MAX_REDIRECTS} times")))
    }
}

/// `None` if the redirect is not to be followed. A body may hold credentials too, so it stays with its server.
fn redirected(mut request: Request, location: &str) -> Option<Request> {
    let target: Url = request.url().join(location).ok().filter(|url| ["http", "https"].contains(&url.scheme()))?;
    if target.origin() != request.url().origin() {
        if ![Method::GET, Method::HEAD].contains(request.method()) {
            return None;
        }
        *request.headers_mut() =
            request.headers().get(ACCEPT).map(|accept| (ACCEPT, accept.clone())).into_iter().collect();
    }
    *request.url_mut() = target;
    Some(request)
}

/// The whole body, unless it is longer than `limit` bytes.
pub async fn read(mut response: Response, limit: usize) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(registry_error)? {
        if bytes.len() + chunk.len() > limit {
            let limit = if limit >= 1 << 20 { format!("{} MiB", limit >> 20) } else { format!("{} KiB", limit >> 10) };
            return Err(Error::Registry(format!("the server's answer is larger than the limit of {limit}")));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

/// The target that a `Link` header calls the next page.
pub fn next_link(header: &str) -> Option<&str> {
    let mut links = header.split('<').filter_map(|part| part.split_once('>'));
    links.find(|(_, rest)| rest.contains("next") || !rest.contains("rel")).map(|(target, _)| target)
}

/// `Retry-After`, in seconds or as a date.
pub fn retry_after(header: &str, now: Timestamp) -> Option<Duration> {
    let until = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header).ok();
    let seconds = header.trim().parse().ok().map(Duration::from_secs);
    seconds.or_else(|| Some(until()?.duration_since(now).try_into().unwrap_or_default()))
}
